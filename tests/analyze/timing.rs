//! Cycles and bottlenecks that are worked out on paper.
//!
//! Out of order, the first instruction is dispatched in cycle 0 and issues in cycle 1. One that finishes in
//! cycle n retires in n + 1, and the total is one more. In order, it issues in cycle 0 and retires in n.

use super::{Case, IN_ORDER, OUT_OF_ORDER, TOY, column, cycles};
use crate::common::repo;
use serde_json::{Value, json};

fn core(parts: &str, code: &str) -> Case {
    Case::toy(&format!("{OUT_OF_ORDER} {parts}"), code)
}

/// With one piece of the description replaced.
fn edited(parts: &str, from: &str, to: &str, code: &str) -> Case {
    assert!(TOY.contains(from));
    Case::of(&TOY.replace("PARTS", parts).replace(from, to), code)
}

fn target(name: &str, code: &str) -> Case {
    Case::of(&std::fs::read_to_string(repo(&format!("targets/{name}.mdl"))).unwrap(), code)
}

#[track_caller]
fn assert_limit(case: &Case, rate: f64, kind: &str, name: &str) {
    let found = &case.region("")["bottleneck"];
    assert_eq!(
        (case.rate(""), &found["kind"], &found["name"]),
        (rate, &json!(kind), &json!(name)),
        "{found}"
    );
    if ["chain", "unit", "width"].contains(&kind) {
        assert_eq!(found["cycles_per_iteration"], rate, "{found}");
    }
}

fn stage(case: &Case, options: &str, stage: &str) -> Value {
    column(&case.region(&format!("--timeline=1 {options}"))["timeline"], stage)
}

#[test]
fn a_chain() {
    let case = core("", "MUL X0, X1, X2\nADD X5, X6, X6\nADD X1, X0, X2");
    assert_limit(&case, 4.0, "chain", "chain");
    let region = case.region("");
    assert_eq!(cycles(&region), 1 + 400 + 2);
    assert_eq!(column(&region["bottleneck"]["instructions"], "line"), json!([1, 3]));
    assert_eq!(cycles(&case.region("--iterations 1000000000")), 4_000_000_003);
}

#[test]
fn a_chain_through_two_iterations() {
    assert_limit(&core("", "MUL X2, X0, X7\nADD X0, X1, X7\nADD X1, X2, X7"), 2.5, "chain", "chain");
}

#[test]
fn a_unit() {
    let case = core("", "DIV X0, X1");
    assert_limit(&case, 5.0, "unit", "Div");
    let region = case.region("");
    assert_eq!(cycles(&region), 1 + 99 * 5 + 10 + 2);
    assert_eq!(region["pressure"], json!([{"unit": "Div", "instances": 1, "cycles": 500}]));
    assert_limit(&core("", &"LD X0, X1\n".repeat(3)), 1.5, "unit", "Mem");
}

#[test]
fn a_group() {
    assert_limit(&core("", "ROT X0, X1\nROT X2, X1\nROT X3, X1"), 1.5, "unit", "Either");
    assert_limit(&core("", "ROT X0, X1\nROT X2, X1\nROT X3, X1\nMUL X4, X1, X1"), 2.0, "unit", "Either");
}

#[test]
fn overlapping_groups_do_not_deadlock() {
    let rule = "fus(Div & Either & Other, 1); }} func_group Other: Shift, Div;";
    for parts in [OUT_OF_ORDER, IN_ORDER] {
        // It needs all of Div, Mul and Shift, which only one choice gives.
        let case = edited(parts, "fus(Either, 1); }}", rule, "ROT X0, X1");
        assert_eq!(case.rate(""), 1.0);
        assert_eq!(column(&case.region("")["pressure"], "cycles"), json!([100, 100, 100]));
    }
}

#[test]
fn claims_that_the_cpu_cannot_serve_at_once_follow_each_other() {
    let rule = "fus(Mul & Div & Either & Other, 1); }} func_group Other: Shift, Div;";
    assert_eq!(edited(OUT_OF_ORDER, "fus(Either, 1); }}", rule, "ROT X0, X1").rate(""), 2.0);
}

#[test]
fn the_width() {
    assert_limit(&core("", &"NOP\n".repeat(6)), 1.5, "width", "width");
    // Three micro-ops do not fit in the one slot that another three leave.
    assert_limit(&core("", "TRIPLE"), 1.0, "width", "width");
    assert_eq!(core("", "TRIPLE\nNOP").region("")["micro_ops"], 400);
}

#[test]
fn the_width_after_a_wide_instruction() {
    // `EndGroup` closes the cycle of dispatch. The next one pays for a micro-op, and has room for three.
    assert_limit(&core("", "LONG\nTRIPLE"), 2.0, "width", "width");
}

#[test]
fn the_retire_width() {
    assert_limit(&core("retire<2>;", &"NOP\n".repeat(3)), 1.5, "width", "retire width");
}

// SLOW holds an entry for 20 cycles: one until it issues, 18 to finish, and one to retire.

#[test]
fn the_reorder_buffer() {
    let case = Case::toy("issue slot[0..3]; reorder_buffer<4>;", "SLOW X0, X1");
    assert_limit(&case, 5.0, "buffer", "reorder buffer");
    assert_limit(&core("retire<4, 8>;", "SLOW X0, X1"), 2.5, "buffer", "reorder buffer");
}

#[test]
fn a_register_file() {
    assert_limit(&core("register_file Int<5> { rename Wide; }", "SLOW X0, X1"), 4.0, "buffer", "Int");
    assert_limit(&core("register_file Int<5> { rename Wide(2); }", "SLOW X0, X1"), 10.0, "buffer", "Int");
}

#[test]
fn the_queues() {
    assert_limit(&core("load_queue<2>;", "LD X0, X1"), (1.0 + 4.0 + 1.0) / 2.0, "buffer", "load queue");
    assert_limit(&core("store_queue<1>;", "ST X0, X1"), 1.0 + 1.0 + 1.0, "buffer", "store queue");
}

#[test]
fn a_buffer_of_size_0_holds_up_dispatch() {
    let code = "DIV X0, X1\nDIV X2, X1\nNOP";
    assert_eq!(stage(&core("", code), "", "dispatch"), json!([0, 0, 0]));
    let case = edited(OUT_OF_ORDER, "Div div", "Div<0> div", code);
    for mode in ["", "--llvm-mca"] {
        assert_eq!(stage(&case, mode, "dispatch"), json!([0, 5, 5]));
        assert_eq!(stage(&case, mode, "issue"), json!([0, 5, 6]));
    }
}

#[test]
fn a_zero_idiom() {
    let idiom = "idiom zero XOR if Same;";
    assert_eq!(core("", "XOR X0, X0, X0\nMUL X0, X0, X1").rate(""), 4.0);
    assert_limit(&core(idiom, "XOR X0, X0, X0\nMUL X0, X0, X1"), 1.0, "unit", "Mul");
    assert_eq!(core(idiom, "XOR X0, X0, X2\nMUL X0, X0, X1").rate(""), 4.0);
}

#[test]
fn an_eliminated_move() {
    let parts = "register_file Int { rename Wide; eliminate Wide; } idiom move MOV;";
    let code = "MUL X0, X1, X2\nMOV X1, X0";
    assert_eq!(core("", code).rate(""), 4.0);
    assert_limit(&core(parts, code), 3.0, "chain", "chain");
    // In llvm-mca X1 points at the register X0, and so sees the ADD's value instead of the MUL's.
    let case = core(parts, "MUL X0, X1, X2\nMOV X1, X0\nADD X0, X3, X3");
    assert_eq!(case.rate(""), 3.0);
    assert_eq!(case.rate("--llvm-mca"), 1.0);
}

#[test]
fn an_eliminated_move_takes_no_unit() {
    let parts =
        format!("{OUT_OF_ORDER} register_file Int {{ rename Wide; eliminate Wide; }} idiom move ROT;");
    let case = Case::toy(&parts, "ROT X0, X1\nROT X2, X1\nROT X3, X1\nNOP");
    assert_limit(&case, 1.0, "width", "width");
}

#[test]
fn partial_and_clearing_writes() {
    let file = "register_file Int { rename Wide; }";
    // The ADD merges with the product, 3 cycles after the MUL, and takes one more.
    assert_limit(&core(file, "MUL X0, X0, X1\nADD B0, X2, X2"), 4.0, "chain", "chain");
    assert_limit(&core(file, "MUL X0, X0, X1\nADD W0, X2, X2"), 1.0, "unit", "Mul");
    // With no file the halves are apart, and the MUL still reads its own last result.
    assert_eq!(core("", "MUL X0, X0, X1\nADD B0, X2, X2").rate(""), 3.0);
}

#[test]
fn a_constant_register() {
    assert_limit(&core("", "MUL ZERO, ZERO, X1"), 1.0, "unit", "Mul");
}

#[test]
fn aliasing() {
    let code = "LD X0, X1\nST X0, X2";
    assert_eq!(core("", code).rate(""), 1.0);
    assert_eq!(core("", code).rate("--may-alias"), 4.0 + 1.0);
    // In order, the next load shares the store's cycle unless it must wait for it.
    assert_eq!(Case::toy(IN_ORDER, code).rate(""), 4.0);
    assert_eq!(Case::toy(IN_ORDER, code).rate("--may-alias"), 5.0);
}

#[test]
fn a_fence() {
    assert_eq!(core("", "LD X0, X1\nFENCE").rate(""), 4.0 + 1.0);
}

#[test]
fn a_late_claim() {
    // It takes the divider in its fourth cycle only; llvm-mca, for all four.
    let case = core("", "LATE X0, X1");
    assert_limit(&case, 1.0, "unit", "Div");
    assert_eq!(case.rate("--llvm-mca"), 4.0);
}

#[test]
fn forwards_and_tags() {
    let code = "MUL X0, X1, X2\nADD X1, X0, X2";
    assert_limit(&core("forward Mul -> Alu(1);", code), 3.0, "chain", "chain");
    assert_limit(&core("forward Alu -> Mul(-2);", code), 6.0, "chain", "chain");
    assert_eq!(core("", "FMA X0, X0, X1").rate(""), 4.0);
    assert_eq!(core("", "FMA X0, X1, X0").rate(""), 1.0);
    // The MUL's result has no tag.
    assert_eq!(core("", "MUL X0, X0, X1\nFMA X0, X1, X0").rate(""), 3.0 + 4.0);
}

#[test]
fn dual_issue_in_order() {
    let case = Case::toy(IN_ORDER, "ADD X0, X6, X6\nADD X1, X6, X6\nADD X2, X6, X6");
    assert_limit(&case, 1.5, "width", "width");
    assert_eq!(cycles(&case.region("")), 149 + 1 + 1);
    let case = Case::toy(IN_ORDER, "LD X0, X6\nADD X1, X0, X6\nADD X2, X6, X6\nADD X3, X6, X6");
    assert_eq!(stage(&case, "", "issue"), json!([0, 4, 4, 5]));
    assert_limit(&case, 5.0, "stall", "stall at line 2");
}

#[test]
fn units_with_behaviors() {
    assert_limit(&target("r4000", "MUL_D f0, f2, f4\nMUL_D f6, f2, f4"), 8.0, "unit", "fpu.M");
    assert_limit(&target("r4000", "ADD_D f0, f0, f2"), 4.0, "chain", "chain");
    // The published repeat rate, which no single stage explains.
    assert_eq!(target("r4000", "ADD_D f0, f2, f4\nADD_D f6, f2, f4").rate(""), 6.0);
}

#[test]
fn packets_issue_as_written() {
    let case = target("c62x", "MPY A1, A2, A3\n|| MPY B1, B2, B3\n-\nADD A3, A4, A4\n|| ADD B3, B4, B4\n-");
    assert_eq!(stage(&case, "", "issue"), json!([0, 0, 2, 2]));
    assert_limit(&case, 4.0, "width", "packets");
}

#[test]
fn idle_cycles_count_between_the_markers() {
    let marked = |before: &str, body: &str, after: &str| {
        target("c62x", &format!("NOP\n{before}# LLVM-MCA-BEGIN\n{body}# LLVM-MCA-END\n{after}NOP")).rate("")
    };
    assert_eq!(marked("-\n", "NOP\n", "-\n-\n"), 1.0);
    assert_eq!(marked("", "-\n-\nNOP\n-\n", ""), 4.0);
    assert_eq!(target("c62x", "-\nNOP\n-").rate(""), 3.0);
}

#[test]
fn a_chain_does_not_limit_a_pipeline_that_never_stalls() {
    assert_limit(&target("c62x", "LDW A1, 0, A1\n-"), 2.0, "width", "packets");
}

#[test]
fn a_stale_value_is_reported_once() {
    let run = target("c62x", "MPY A1, A2, A3\nADD A3, A4, A5\n-\n-").run("--no-skip");
    assert_eq!((run.status, run.stderr.matches("warning[stale-value]").count()), (0, 1), "{}", run.stderr);
}
