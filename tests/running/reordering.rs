//! What `--schedule` must leave alone, and what it may claim. Each file of `reordering/` gives its reasons.

use crate::common::{Run, Sandbox, repo};

fn file(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/running/reordering/{name}"))).unwrap()
}

fn schedule(description: &str, listing: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("code.s", listing);
    sandbox.mdlc(&format!("simulate {} code.s --schedule {options}", repo(description).display()))
}

#[test]
fn code_that_relies_on_timing_is_refused() {
    let five_slots = "B done\nMV A1, A2\nMV A1, A3\nMV A1, A4\nMV A1, A5\nMV A1, A6\n";
    for (listing, cause) in [
        (&*file("filled_delay_slot.s"), "in the delay slot"),
        (five_slots, "in the delay slot"),
        (&*file("swap_in_one_packet.s"), "before its own packet writes it"),
        ("LDW A4, 0, A0\nNOP\nMV A0, A1\n", "reads the old value"),
        ("STW A0, A4, 0\n|| LDW B4, 0, B0\n", "together with a branch, a store"),
    ] {
        let run = schedule("targets/c62x.mdl", listing, "");
        assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains(cause), "{listing}{run:?}");
    }
}

#[test]
fn what_is_not_understood_keeps_its_place() {
    for (description, listing) in [
        ("tests/running/reordering/no_effects.mdl", "MUL r1, r1\nSTINC r3, r2, r1\nLD r4, r2\n"),
        ("tests/running/reordering/nop_with_effect.mdl", "OP r0, r1\nNOP\nOP r2, r3\n"),
        // The branch leads to the second add.
        ("targets/riscv.mdl", "BEQ x1, x2, 12\nLW x3, x4, 0\nADD x5, x3, x3\nADD x6, x7, x7\n"),
    ] {
        let cpu = if description.starts_with("targets") { "--cpu cv32e40p" } else { "" };
        let run = schedule(description, listing, cpu);
        assert!(run.stdout.starts_with(listing), "{run:?}");
    }
}

#[test]
fn loads_keep_their_order() {
    assert!(
        schedule("targets/riscv.mdl", &file("volatile_loads.s"), "--cpu E31").stdout.starts_with("LW x5")
    );
}

#[test]
fn a_core_that_reorders_by_itself_saves_nothing() {
    let run = schedule("targets/out_of_order.mdl", &file("saving_out_of_order.s"), "");
    assert!(run.stdout.ends_with("// 8 cycles instead of 8: 0 saved\n"), "{run:?}");
}

#[test]
fn a_loop_holds_the_delay_slots_of_its_branch() {
    let sandbox = Sandbox::new();
    sandbox.write("code.s", "top: B top\nADD A1, A2, A1\nNOP\nNOP\n-\nMV A3, A4\nMV A5, A6\n");
    let run = sandbox.mdlc(&format!("analyze {} code.s --loops", repo("targets/c62x.mdl").display()));
    assert!(run.stdout.contains("of 5 instructions") && run.stdout.contains("packets 6.00"), "{run:?}");
}
