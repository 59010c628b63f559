//! `mdlc spills` on listings as people bring them. `spills/README.md` says what each holds.

use crate::common::{Sandbox, repo};
use serde_json::{Value, json};

fn inner(listing: &str) -> (i32, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", listing);
    let run = sandbox.mdlc("spills k.s --json --deny");
    let inner = serde_json::from_str::<Value>(&run.stdout).unwrap()["functions"][0]["inner"].take();
    (run.status, json!([inner["spills"], inner["reloads"]]))
}

fn case(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/spills/{name}"))).unwrap()
}

#[test]
fn each_case_is_denied_with_its_count() {
    for (name, counts) in [
        ("gcc_reload.s", [0, 1]),
        ("element_spill.s", [1, 1]),
        // The jump may lead back to the store too, so its place is unknown and it counts.
        ("jump_table.s", [1, 1]),
        ("whole.txt", [3, 3]),
        ("excerpt.txt", [3, 3]),
        ("visualize_jumps.txt", [3, 3]),
    ] {
        assert_eq!(inner(&case(name)), (1, json!(counts)), "{name}");
    }
}

#[test]
fn a_buffer_that_a_loop_streams_through_is_data() {
    let fixed = case("element_spill.s").replace("(sp)", "(a1)").replace(".Loop:", "mv a1, sp\n.Loop:");
    assert_eq!(inner(&fixed), (1, json!([1, 1])));
    for step in ["addi a1, a1, 64", "addi a2, a1, 64; mv a1, a2", "add a1, sp, a0"] {
        assert_eq!(inner(&fixed.replace("bnez", &format!("{step}\nbnez"))), (0, json!([0, 0])), "{step}");
    }
}

#[test]
fn what_is_not_understood_is_denied() {
    let clean = "f:\n1: vadd.vv v1, v1, v2\n addi a0, a0, -1\n addi a1, a1, 1\n addi a2, a2, 1\n bnez a0, 1b\n jr t1\n";
    assert_eq!(inner(clean).0, 0);
    for line in [".include \"body.s\"", "VL8R.V v8, (sp)"] {
        assert_eq!(inner(&clean.replace(" bnez", &format!("{line}\n bnez"))).0, 1, "{line}");
    }
    // The pointer may have been set before the excerpt starts.
    assert_eq!(inner("10: e2888407 vl8r.v v8, (a7)\n14: fe051ee3 bnez a0, 0x10 <f+0x10>\n").0, 1);
}
