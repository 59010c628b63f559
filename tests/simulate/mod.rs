//! `mdlc simulate`. Cycles are worked out on paper from the descriptions in `targets/`.

mod facts;
mod random;
mod values;

use crate::common::{Run, Sandbox, Simulation, mdlc, repo, run};
use serde_json::json;

/// `command` is the name of a target, then options.
fn simulate(command: &str, listing: &str) -> Run {
    let (sandbox, mut words) = (Sandbox::new(), command.split(' '));
    sandbox.write("k.s", listing);
    let target = repo(&format!("targets/{}.mdl", words.next().unwrap()));
    let options = ["k.s", "--message-format=short"];
    run(mdlc().current_dir(sandbox.path("")).arg("simulate").arg(target).args(options).args(words))
}

fn tile(listing: &str) -> Simulation {
    Simulation::of(&repo("targets/accelerator.mdl"), "Tile", listing)
}

#[track_caller]
fn assert_scheduled(target: &str, listing: &str, expected: &str) {
    let run = simulate(&format!("{target} --schedule"), listing);
    assert_eq!((run.status, &run.stderr[..], &run.stdout[..]), (0, "", expected));
}

#[test]
fn table_timeline_and_total() {
    let run = simulate("riscv --cpu E31", "LB x1, x2, 0\nMUL x3, x1, x1\nMUL x4, x2, x2\n");
    let expected = "\
line  cycle  unit     slot  instruction
   1      0  execute  -     LB x1, x2, 0
             stall 2: waits for `x1` from line 1
   2      3  execute  -     MUL x3, x1, x1
             stall 4: waits for `multiplier`, which line 2 holds
   3      8  execute  -     MUL x4, x2, x2

cycle           0         10
LB x1, x2, 0    I=W..........
MUL x3, x1, x1  .ssI===W.....
MUL x4, x2, x2  ....ssssI===W
s stalled   I issues   = executes   W last cycle of a longer latency

total: 13 cycles until the last result; 9 to issue, 6 stalled
";
    assert_eq!((run.status, &run.stdout[..]), (0, expected));
}

#[test]
fn json_has_slots_claims_and_stalls() {
    let run = tile("VLOAD v0, r1, 0\nVSUM r2, v0\n");
    let totals = ["cycles", "issue_cycles", "stalled"].map(|key| run.json[key].as_u64().unwrap());
    assert_eq!(totals, [3 + 4, 4, 2]);
    let sum = &run.json["instructions"][1];
    assert_eq!((&sum["unit"], &sum["slots"]), (&json!("reducer"), &json!(["s0", "s1"])));
    assert_eq!(sum["stalls"], json!([{"cycles": 2, "cause": "waits for `v0` from line 1", "line": 1}]));
    assert!(
        sum["claims"].as_array().unwrap().contains(&json!({"resource": "lane[7]", "cycle": 4, "cycles": 3}))
    );
}

#[test]
fn comments_labels_numbers_and_virtual_registers() {
    let run = tile("top: // start\n\n  VLOAD %v, r1, #-0x10 ; load\r\n# note\n-\nend: VADD v1 %v %v 0b10\n");
    assert_eq!((run.cycles(), run.codes.len()), (vec![0, 3], 0));
    assert_eq!(tile("").json["cycles"], 0);
}

#[test]
fn pools_and_shared_constants() {
    for (first, second, legal) in [
        ("MOVI r1, 0x12345678", "MOVI r2, 0x12345678", true),
        ("MOVI r1, 0x12345678", "MOVI r2, 0x5678", true),
        ("MOVI r1, 0x12345678", "MOVI r2, -16", true),
        ("MOVI r1, 0x12345678", "MOVI r2, 0x1235", false),
        ("MOVI r1, 0x1234", "MOVI r2, 0x1235", true),
        ("MOVI r1, table", "MOVI r2, table", false),
        ("VADD v1, v0, v0, 4", "VADD v2, v0, v0, 4", true),
        ("VADD v1, v0, v0, 5", "VADD v2, v0, v0, 1", false),
        ("VSUM r1, v0", "VADD v2, v0, v0, 1", false),
        ("VSUM r1, v0", "MOVI r2, 1", true),
    ] {
        let codes = tile(&format!("{first}\n|| {second}")).codes;
        assert_eq!(codes, ["illegal-packet"][..usize::from(!legal)], "{first} || {second}");
    }
    assert_eq!(tile("VSUM r1, v0\nVADD v1, v0, v0, 4\nVADD v2, v0, v0, 8").cycles(), [0, 1, 3]);
    assert_eq!(tile("FETCH r1\nFETCH r2\nMOVI r3, 0\nWAIT").cycles(), [0, 1, 2, 1 + 8]);
}

#[test]
fn faults_name_their_place_and_end_with_status_1() {
    for (listing, start) in [
        ("NOP\nMPI A1, A2, A3", "k.s:2:1: error[invalid-listing]: there is no instruction `MPI`"),
        ("MV A1", "k.s:1:1: error[invalid-listing]: `MV` takes 2 operands, but has 1"),
        ("MV A1, A16", "k.s:1:8: error[invalid-listing]: there is no register `A16`"),
        ("MV A1, AMR", "k.s:1:8: error[invalid-listing]: `AMR` is not in the register class `Reg`"),
        ("MVK 1x, A1", "k.s:1:5: error[invalid-listing]: `1x` is not a 64-bit integer"),
        ("|| NOP", "k.s:1:1: error[invalid-listing]"),
        ("NOP if Taken", "k.s:1:8: error[invalid-listing]: there is no predicate `Taken`"),
        ("NOP if", "k.s:1:5: error[invalid-listing]"),
        ("ADD B0, B1, A1", "k.s:1:1: error[illegal-packet]: no unit can reach"),
        ("MV B0, A0\n|| MV B1, A1", "k.s:2:4: error[illegal-packet]: this packet runs out of `Side1.X1`"),
        ("MPY A0, A1, A2\nMV A3, A2", "k.s:2:1: error[collision]: two writes to `A2` land in the same cycle"),
    ] {
        let run = simulate("c62x", listing);
        assert_eq!(
            (run.status, &run.stdout[..], run.stderr.lines().count()),
            (1, "", 1),
            "{listing}: {run:?}"
        );
        assert!(run.stderr.starts_with(start), "{listing}: {}", run.stderr);
    }
}

#[test]
fn an_old_value_is_a_warning_that_can_be_denied() {
    let listing = "LDW A4, 0, A1\nMV A1, A2";
    let run = simulate("c62x", listing);
    assert_eq!(run.stderr, "k.s:2:1: warning[stale-value]: this reads the old value of `A1`\n");
    assert_eq!((run.status, simulate("c62x -D stale-value", listing).status), (0, 1));
    assert_eq!(simulate("c62x -A stale-value", listing).stderr, "");
}

#[test]
fn an_unprotected_resource_collides_where_a_protected_one_stalls() {
    let sandbox = Sandbox::new();
    let run = |protection: &str| {
        let text = format!(
            "{protection} phases {{ E[1..3] }} cpu C {{ func_unit U u(); }}
             func_unit U() {{ resource bus; subunit s(bus); }} subunit s(resource bus) {{{{ use(E1:3, bus); }}}}
             instruction I() {{ subunit(s); }}"
        );
        Simulation::of(&sandbox.write("m.mdl", text), "C", "I\nI")
    };
    assert_eq!(run("protected").cycles(), [0, 3]);
    let exposed = run("unprotected");
    assert_eq!((exposed.status, exposed.codes), (1, vec!["collision".to_owned()]));
}

#[test]
fn wrong_usage_ends_with_status_2() {
    assert_eq!(simulate("riscv", "ECALL").status, 2);
    assert_eq!(simulate("riscv --cpu E32", "ECALL").status, 2);
    assert_eq!(run(mdlc().arg("simulate").arg(repo("targets/c62x.mdl")).arg(repo("absent.s"))).status, 2);
}

#[test]
fn a_schedule_fills_a_load_s_shadow() {
    assert_scheduled(
        "riscv --cpu cv32e40p",
        "LW x1, x2, 0\nADD x3, x1, x1\nADD x4, x5, x5\n",
        "LW x1, x2, 0\nADD x4, x5, x5\nADD x3, x1, x1\n// 3 cycles instead of 4: 1 saved\n",
    );
}

#[test]
fn a_listing_that_ignores_delay_slots_is_padded_before_it_is_compared() {
    let run = simulate("c62x --schedule --json", "MPY A0, A0, A1\nMV A1, A2\nMV B0, B1\n");
    let json: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(json["listing"], "   MPY A0, A0, A1\n|| MV B0, B1\n   NOP\n   MV A1, A2\n");
    assert_eq!(json!([json["padded"], json["cycles_before"], json["cycles_saved"]]), json!([true, 4, 1]));
}

#[test]
fn nothing_crosses_a_store_a_label_or_a_call() {
    for (middle, cycles) in [("SW x6, x7, 0", 5), ("next:\nADD x6, x7, x7", 5), ("JAL x6, function", 6)] {
        let listing = format!("LW x1, x2, 0\nADD x3, x1, x1\n{middle}\nADD x4, x5, x5\nend:\n");
        let expected = format!("{listing}// {cycles} cycles instead of {cycles}: 0 saved\n");
        assert_scheduled("riscv --cpu cv32e40p", &listing, &expected);
    }
}

#[test]
fn what_follows_a_branch_stays_out_of_its_delay_slots() {
    let slots = "NOP\n".repeat(5);
    let expected = format!("B done\n{slots}B top\n{slots}// 12 cycles");
    let run = simulate("c62x --schedule", "B done\nB top\n");
    assert!(run.stdout.starts_with(&expected), "{}", run.stdout);
}
