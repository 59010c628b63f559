//! What real cores need: fusion, busy times, lists, choices and groups; and which override counts.

use super::{bare, compile, errors};
use crate::common::Sandbox;
use crate::common::Simulation;
use mdlc::analysis::Options;
use mdlc::{Compiler, Model, TableGenOptions};

fn latencies(model: &Model, instruction: &str) -> Vec<Option<u32>> {
    let opcode = model.opcode(instruction).unwrap();
    model.family().cpus().map(|cpu| cpu.supports(opcode).then(|| cpu.latency(opcode).unwrap())).collect()
}

fn issues(sandbox: &Sandbox, cpu: &str, listing: &str) -> Vec<u64> {
    Simulation::of(&sandbox.path("m.mdl"), cpu, listing).cycles()
}

fn holding(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", text);
    sandbox
}

fn cycles_an_iteration(model: &Model, cpu: &str, listing: &str, is_llvm_mca: bool) -> f64 {
    let mut options = Options::default();
    (options.cpu, options.iterations, options.llvm_mca) = (Some(cpu.to_owned()), 1000, is_llvm_mca);
    let report = model.analyze("code.s", listing, &options).unwrap().regions.remove(0);
    (report.cycles_per_iteration * 10.0).round() / 10.0
}

/// Each output takes the description, and `fmt` leaves its meaning alone.
fn passes_every_command(text: &str, cpu: &str, instruction: &str) {
    let sandbox = holding(text);
    sandbox.write("old.mdl", text);
    for line in [
        "compile m.mdl -o m.rs",
        "compile m.mdl -o m.h",
        "compile m.mdl -o m.json",
        "compile m.mdl --standalone -o m.td",
        "report m.mdl -o m.html",
        &format!("explain m.mdl --cpu {cpu} {instruction}"),
        "fmt m.mdl",
        "diff old.mdl m.mdl",
    ] {
        let run = sandbox.mdlc(line);
        assert_eq!(run.status, 0, "{line}: {run:?}");
    }
}

#[test]
fn a_range_of_one_replaces_the_range_of_the_base() {
    // Its `expect` lines hold the figures.
    assert_eq!(
        bare(include_str!("cases/pool_shrunk_to_one.mdl")).model.cpu("Tiny").unwrap().units().len(),
        1
    );
}

#[test]
fn an_empty_override_takes_a_derived_opcode_away() {
    let model = bare(include_str!("cases/empty_override_of_derived.mdl")).model;
    assert_eq!(latencies(&model, "MULW"), [Some(3), None]);
    assert_eq!(latencies(&model, "MUL"), [Some(3), Some(3)]);
}

#[test]
fn the_own_override_of_a_cpu_wins_wherever_it_stands() {
    let mut lines: Vec<_> = include_str!("cases/override_order.mdl").lines().collect();
    for _ in 0..2 {
        assert_eq!(latencies(&bare(&lines.join("\n")).model, "MULW"), [Some(2)]);
        let last = lines.len() - 1;
        lines.swap(last - 1, last);
    }
    let text = include_str!("cases/unrelated_override.mdl");
    let without: Vec<_> = text.lines().filter(|line| !line.contains("override DIV")).collect();
    for text in [text, &without.join("\n")] {
        assert_eq!(latencies(&bare(text).model, "MUL"), [Some(2), Some(6)]);
    }
}

#[test]
fn a_unit_that_is_named_twice_is_never_silent() {
    let model = bare(include_str!("cases/same_unit_twice.mdl")).model;
    assert_eq!(Vec::from_iter(model.warnings().iter().map(|it| it.code())), ["repeated-unit"]);
}

const SHIFTER: &str = "phases { F, E1 } register_class R { r[0..7] } operand Imm() {}
    instruction SHL(R d(O), R a(I), Imm n(I)) { subunit(shift); }
    subunit shift() {{ use(E1, $a); def(E1, $d); fus(Shifter<min($n, 31)>); }}
    cpu Core { func_unit Shifter<0> s(); }";

#[test]
fn a_busy_time_follows_its_operand() {
    let listing = "SHL r1, r0, 5\nSHL r2, r0, 1\nSHL r3, r0, 3\n";
    assert_eq!(issues(&holding(SHIFTER), "Core", listing), [0, 5, 6]);
    let model = bare(SHIFTER).model;
    assert_eq!(cycles_an_iteration(&model, "Core", listing, false), 9.0);
    assert_eq!(model.cpu("Core").unwrap().reciprocal_throughput(model.opcode("SHL").unwrap()), Some(31.0));
    assert!(model.to_json().contains("$2 >= 4 && $2 < 5"));
    passes_every_command(SHIFTER, "Core", "SHL");
    let unbounded = Compiler::new().compile_str("m.mdl", &SHIFTER.replace("min($n, 31)", "$n"));
    assert!(unbounded.unwrap_err().to_string().contains("needs a bound"));
}

#[test]
fn each_cpu_takes_its_own_entry_of_a_list() {
    let text = "const DIVIDES = [(8, 6), (16, 9), (32, 14), (64, 23)];
        instruction DIV(R d(O)) { subunit(divide); }
        subunit divide() {{ def(F + entry(DIVIDES, WIDTH), $d); fus(Div); }}
        cpu Narrow { const WIDTH = 32; func_unit Div d(); }
        cpu Wide : Narrow { const WIDTH = 64; }";
    assert_eq!(latencies(&compile(text).model, "DIV"), [Some(14), Some(23)]);
    passes_every_command(&format!("{} {text}", super::PRELUDE), "Wide", "DIV");
    let error = Compiler::new()
        .compile_str("m.mdl", &format!("{} {}", super::PRELUDE, text.replace("= 64", "= 128")));
    assert!(error.unwrap_err().to_string().contains("the list `DIVIDES` has no entry for 128"));
}

#[test]
fn a_formula_can_choose() {
    let text = "const DLEN = 128; instruction VADD(R d(O)) { subunit(add); }
        subunit add() {{ def(F + VLEN / DLEN + if(VLEN / DLEN >= 3, 2, 0), $d); fus(Vector); }}
        cpu A { const VLEN = 128; func_unit Vector v(); } cpu B : A { const VLEN = 256; }
        cpu C : A { const VLEN = 512; } cpu D : A { const VLEN = 1024; }";
    assert_eq!(latencies(&compile(text).model, "VADD"), [1, 2, 6, 10].map(Some));
    passes_every_command(&format!("{} {text}", super::PRELUDE), "D", "VADD");
    assert_eq!(errors(&format!("const N = if(1 >= 0, 1 / 0, 2); {text}")), "invalid-number");
}

#[test]
fn each_cpu_has_its_own_members_of_a_group() {
    let text = "phases { F, E1 } register_class R { r[0..7] }
        instruction ADD(R d(O)) { subunit(add); }
        subunit add() {{ def(E1, $d); fus(Integer); }}
        cpu Small { issue s[0..3]; func_unit P0<0> a(); func_unit P1<0> b(); func_group Integer : P0, P1; }
        cpu Mid : Small { func_unit P2<0> c(); }
        cpu Big : Mid { func_group Integer : P0, P1, P2; }";
    let model = bare(text).model;
    let add = model.opcode("ADD").unwrap();
    let rates = model.family().cpus().map(|cpu| (1.0 / cpu.reciprocal_throughput(add).unwrap()).round());
    assert_eq!(Vec::from_iter(rates), [2.0, 2.0, 3.0]);
    let tablegen = model.to_tablegen(&TableGenOptions::default().standalone(true)).unwrap().0;
    let groups = tablegen.lines().filter(|line| line.contains("ProcResGroup"));
    let mut sizes: Vec<_> = groups.map(|line| line.matches(',').count() + 1).collect();
    sizes.sort_unstable();
    sizes.dedup();
    assert_eq!(sizes, [2, 3], "{tablegen}");
    passes_every_command(text, "Big", "ADD");
}

const FUSING: &str = "phases { F, E1 } register_class R { r[0..7] } operand Imm() {}
    instruction LUI(R d(O), Imm n(I)) { subunit(alu); }
    instruction ADDI(R d(O), R a(I), Imm n(I)) { subunit(alu); }
    subunit alu() {{ use(E1, $a); def(E1, $d); fus(Alu, 1); }}
    predicate InPlace : CheckSameRegOperand<$d, $a>;
    cpu Plain { issue s; func_unit Alu alu(); }
    cpu InOrder : Plain { fuse LUI -> ADDI if InPlace tied(d, a); }
    cpu OutOfOrder : InOrder { reorder_buffer<32>; }";

#[test]
fn a_fused_pair_issues_as_one() {
    let (sandbox, model) = (holding(FUSING), bare(FUSING).model);
    let pair = "LUI r1, 4\nADDI r1, r1, 2\n";
    assert_eq!(cycles_an_iteration(&model, "Plain", pair, false), 2.0);
    // `simulate` takes the packets as written.
    assert_eq!(issues(&sandbox, "InOrder", pair), [0, 1]);
    // The tie fails in the first, and the condition in the second.
    for apart in ["LUI r1, 4\nADDI r2, r2, 2\n", "LUI r1, 4\nADDI r2, r1, 2\n"] {
        assert_eq!(cycles_an_iteration(&model, "InOrder", apart, false), 2.0);
        assert_eq!(cycles_an_iteration(&model, "OutOfOrder", apart, false), 2.0);
    }
    assert_eq!(cycles_an_iteration(&model, "InOrder", pair, false), 1.0);
    assert_eq!(cycles_an_iteration(&model, "OutOfOrder", pair, false), 1.0);
    assert_eq!(cycles_an_iteration(&model, "OutOfOrder", pair, true), 2.0);
    passes_every_command(FUSING, "InOrder", "LUI");
    sandbox.write("new.mdl", FUSING.replace(" if InPlace", ""));
    assert!(sandbox.mdlc("diff m.mdl new.mdl").stdout.contains("fus"));
}
