//! Small descriptions whose figures are worked out in their comments.

use crate::common::{Sandbox, Simulation, repo};

fn case(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/running/{name}.mdl"))).unwrap()
}

/// The cycles of an iteration in the steady state.
fn rate(name: &str, listing: &str, options: &str) -> f64 {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", case(name));
    sandbox.write("code.s", listing);
    let cycles = |iterations: u32| {
        let run = sandbox.mdlc(&format!("analyze m.mdl code.s --json --iterations {iterations} {options}"));
        let json: serde_json::Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
        json["regions"][0]["cycles"].as_f64().unwrap()
    };
    (cycles(200) - cycles(100)) / 100.0
}

fn simulate(name: &str, cpu: &str, listing: &str) -> Simulation {
    Simulation::of(&Sandbox::new().write("m.mdl", case(name)), cpu, listing)
}

#[test]
fn a_rule_about_another_instruction_changes_no_figure() {
    for cpu in ["Plain", "WithRule"] {
        assert_eq!(rate("timed_as", "MODE 1\nOP r1, r1", &format!("--cpu {cpu}")), 3.0);
        assert_eq!(rate("untimed_load", "LD r1, r1", &format!("--cpu {cpu}")), 4.0);
        assert_eq!(rate("may_alias", "ST r1, r2\nLD r3, r4", &format!("--cpu {cpu} --may-alias")), 5.0);
        assert_eq!(simulate("timed_as", cpu, "MODE 1\nOP r1, r1\nOP r1, r1").cycles(), [0, 1, 4]);
    }
}

#[test]
fn distances_for_pairs_hold_in_order_and_out_of_it() {
    for cpu in ["InOrder", "OutOfOrder"] {
        assert_eq!(rate("pairs_out_of_order", "SET r0", &format!("--cpu {cpu}")), 5.0);
        assert_eq!(rate("pairs_out_of_order", "GET r0\nSET r0", &format!("--cpu {cpu}")), 8.0);
        assert_eq!(
            simulate("pairs_out_of_order", cpu, "SET r0\nSET r0\nGET r0\nSET r0").cycles(),
            [0, 5, 6, 13]
        );
    }
}

#[test]
fn a_hold_waits_for_a_res_in_order_and_out_of_it() {
    for options in ["--cpu InOrder", "--cpu OutOfOrder", "--cpu OutOfOrder --no-skip"] {
        assert_eq!(rate("holds", "START r0\nAWAIT r0", options), 10.0, "{options}");
        assert_eq!(rate("holds", "TURN", options), 9.0, "{options}");
    }
}

#[test]
fn pinned_units_share_their_slots_in_order_and_out_of_it() {
    for options in ["--cpu InOrder", "--cpu OutOfOrder"] {
        assert_eq!(rate("pinned_slots", "MUL r0\nSHIFT r1", options), 2.0, "{options}");
        assert_eq!(rate("pinned_slots", "MUL r0\nADD r1\nADD r2", options), 1.0, "{options}");
        assert_eq!(
            rate("pinned_slots", "WIDE r0\nADD r1\nADD r2\nADD r3\nADD r4", options),
            2.0,
            "{options}"
        );
    }
}

#[test]
fn a_load_reads_its_sources_when_its_rules_say() {
    assert_eq!(rate("stated_read", "LOP r0, r0, r1, r2", ""), 19.0);
    assert_eq!(rate("stated_read", "LOP r0, r1, r0, r2", ""), 10.0);
}

#[test]
fn an_instruction_that_takes_nothing_does_not_fill_a_bundle_for_ever() {
    let sandbox = Sandbox::new();
    let cpu = "cpu C { issue s; func_unit A a(); override N { fus(A, 0, BeginGroup); } }";
    sandbox.write("m.mdl", format!("phases {{ E1 }} instruction N() {{}} {cpu}"));
    assert_eq!(sandbox.mdlc("compile m.mdl -o m.h").status, 0);
}

#[test]
fn a_stepper_forwards_from_the_unit_that_it_chose() {
    let model = crate::common::model(
        "phases { E[1..4] } register r0; register_class R { r0 } instruction P(R d(O)) {} instruction Q(R a(I)) {}
         cpu Core { issue s; func_unit A a(); func_unit C c(); func_unit B b(); func_group G: A, C;
           override P { def(E4, $d); fus(G); } override Q { use(E1, $a); fus(B); } forward A -> B(2); }",
    );
    let (cpu, r0) =
        (model.cpu("Core").unwrap(), mdlc::Value::Register(model.family().register("r0").unwrap()));
    let mut stepper = cpu.stepper();
    let step = |name| stepper.step(&cpu.decode(model.opcode(name).unwrap(), [r0]).unwrap());
    assert_eq!(["P", "Q"].map(step), [Ok(0), Ok(4 - 2)]);
}

#[test]
fn a_unit_with_a_buffer_is_busy_too() {
    assert_eq!(simulate("buffered_divider", "C", "DIV r0, r1\nDIV r2, r3").json["cycles"], 40);
}

#[test]
fn an_edit_of_any_setting_appears_in_diff() {
    // Each with the value before and after.
    const TARGET: &[[&str; 3]] = &[
        ["Version", "19", "22"],
        ["Triple", "a", "b"],
        ["p.Triple", "a", "b"],
        ["p.AliasOf", "a", "b"],
        ["RegisterNumbers", "[r0, r1]", "[r1, r0]"],
        ["OptionalResults", "[R]", "[Immediate]"],
        ["SharedBits", "[r0]", "[r1]"],
        ["ConditionClasses", "[R]", "[]"],
        ["ProgramCounters", "[r0]", "[r1]"],
        ["UndeclaredResults", "[OP]", "[SLOW]"],
        ["F.Attribute", "a", "b"],
        ["F.Attribute = a; F.Processors", "[p]", "[q]"],
        ["s.Value", "1", "2"],
        ["f.Shift", "1", "2"],
        ["f.Mask", "1", "3"],
        ["f.Flip", "1", "2"],
        ["f.Offset", "1", "2"],
        ["f.Prefix", "lock", "rep"],
        ["f.AnyOperandIn", "[r0]", "[r1]"],
        ["f.OptionalResultIn", "[r0]", "[r1]"],
        ["f.FirstRegisterRepeats", "1", "2"],
        ["f.OperandOfType", "[R]", "[Immediate]"],
        ["f.OperandOfType = [R]; f.Unless", "0", "1"],
        ["OP.SetsMode", "d", "a"],
        ["SLOW.TimedAs", "[__, OP]", "[__, __]"],
        ["SLOW.McaTimedAs", "[__, OP]", "[__, __]"],
        ["c.Comment", "[A, B]", "[B, A]"],
        ["Reorderable", "true", "false"],
        ["Artificial", "[r0]", "[r1]"],
        ["Covered", "[r0]", "[r1]"],
        ["r0.Flags", "CZ", "COZ"],
        ["g.Pins = 1; g.For", "[OP]", "[SLOW]"],
        ["OP.Address", "\"$a\"", "\"$a + 4\""],
        ["Immediate.Address", "\"$0\"", "\"2 * $0\""],
        ["OP.Gives", "\"$d = $a\"", "\"$d = $a + 1\""],
        ["OP.Gives", "\"$d = $a if $a == 0\"", "\"$d = $a if $a[0-3] == 0\""],
        ["OP.PairStride", "4", "8"],
        ["OP.BaseUpdate", "[d]", "[d, a]"],
        ["OP.AlsoReads", "[r0]", "[\"r0 if MODE[1] >= 1\"]"],
        ["OP.AlsoWrites", "[r0]", "[\"$a\"]"],
        ["Stack", "[r0, r1]", "[r1, r0]"],
        ["OP.Pushes", "0", "1"],
        ["OP.Pops", "1", "2"],
        ["OP.Exchanges", "false", "true"],
        ["OP.FreeResult", "d", "a"],
        ["OP.Groups", "[\"d: 1 2\"]", "[\"d: 1 4\"]"],
        ["OP.WritesFlags", "C", "Z"],
        ["OP.ReadsFlags", "[C]", "[Z]"],
        ["OP.Condition", "d", "a"],
        ["OP.Pins", "0", "1"],
        ["OP.DelaySlot", "false", "true"],
        ["OP.Links", "false", "true"],
        ["OP.Counts", "[a]", "[b]"],
        ["OP.Waits", "[\"a: 0-3\"]", "[\"a: 0-4\"]"],
    ];
    const CPU: &[[&str; 3]] = &[
        ["Itineraries", "false", "true"],
        ["VerbatimReads", "false", "true"],
        ["MispredictPenalty", "1", "2"],
        ["LoopMicroOpBufferSize", "1", "2"],
        ["Features", "[A]", "[B]"],
    ];
    let sandbox = Sandbox::new();
    for (settings, [open, close]) in [(TARGET, ["", ""]), (CPU, ["cpu Edited : Plain {", "}"])] {
        for [key, old, new] in settings {
            for (file, value) in [("old.mdl", old), ("new.mdl", new)] {
                sandbox
                    .write(file, format!("{}{open} llvm {{ {key} = {value}; }} {close}", case("timed_as")));
            }
            let run = sandbox.mdlc("diff old.mdl new.mdl");
            assert!(run.status == 1 && !run.stdout.is_empty(), "{key}: {run:?}");
        }
    }
    // A key that is added to the target's facts must be added above.
    let source = std::fs::read_to_string(repo("src/resolve/settings.rs")).unwrap();
    let typed = source.split("const FACT_KEYS").nth(1).unwrap().split("];").next().unwrap();
    for key in typed.split('"').skip(1).step_by(2) {
        assert!(TARGET.iter().any(|it| it[0].ends_with(key)), "{key}");
    }
}
