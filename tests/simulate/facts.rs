//! Overlap, constant registers and effects. Cycles are worked out on paper.

use super::{assert_scheduled, simulate};
use crate::common::{Sandbox, Simulation, repo};

const MACHINE: &str = "
    phases { E[1..5] }
    register X[0..3] { W[0..3] }, W[0..3] { H[0..3] }, Pair { X0, X1 }, Odd { X1, X2 };
    register clearing W[0..3];
    register_class R { X[0..3], W[0..3], H[0..3], Pair, Odd }
    cpu C { func_unit U u(); }
    func_unit U() { subunit quick(), slow(); }
    subunit quick() {{ def(E1, $d); }}
    subunit slow() {{ def(E5, $d); }}
    instruction MOV(R d(O), R a(I)) { subunit(quick); }
    instruction MOVZ(R d(O), R a(I)) { subunit(quick); clears(d); }
    instruction MUL(R d(O), R a(I)) { subunit(slow); }
    instruction LDM(R d(O), R last(I), ...(O)) { subunit(slow); }";

fn cycles(description: &str, listing: &str) -> Vec<u64> {
    Simulation::of(&Sandbox::new().write("m.mdl", description), "C", listing).cycles()
}

#[test]
fn a_read_waits_for_each_register_that_overlaps_its_own() {
    for (written, read, cycle) in [
        ("W0", "X0", 5),
        ("X0", "H0", 5),
        ("Pair", "Odd", 5),
        ("H1", "Odd", 5),
        ("X0", "Odd", 1),
        ("W0", "W1", 1),
    ] {
        let listing = format!("MUL {written}, X3\nMOV X3, {read}");
        assert_eq!(cycles(MACHINE, &listing), [0, cycle], "{listing}");
    }
}

#[test]
fn a_clearing_write_hides_the_earlier_one() {
    // With no interlock, each write that is still in flight shows as a stale read.
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", format!("unprotected {MACHINE}"));
    for (listing, is_stale) in [
        ("MUL X0, X3\nMOV H0, X3\nMOV X3, X0", true),
        ("MUL X0, X3\nMOV W0, X3\nMOV X3, X0", false),
        ("MUL Pair, X3\nMOV W0, X3\nMOV X3, Pair", true),
        ("MUL W0, X3\nMOVZ H0, X3\nMOV X3, X0", false),
    ] {
        sandbox.write("k.s", listing);
        let said = sandbox.mdlc("simulate m.mdl k.s").stderr;
        assert_eq!(said.contains("reads the old value"), is_stale, "{listing}\n{said}");
    }
}

#[test]
fn variadic_results_are_written_and_the_source_before_them_is_read() {
    assert_eq!(cycles(MACHINE, "LDM X0, X1, X2\nMOV X3, X1"), [0, 1]);
    let timed = MACHINE.replace("def(E5, $d);", "def(E5, $d); def(E4, $$1);");
    assert_eq!(cycles(&timed, "LDM X0, X1, X2\nMOV X3, X2"), [0, 4]);
    assert_eq!(cycles(MACHINE, "MUL X1, X3\nLDM X0, X1, X2"), [0, 5]);
    // No rule times the variadic operand. As a source it would wait.
    assert_eq!(cycles(MACHINE, "MUL X2, X3\nLDM X0, X1, X2"), [0, 1]);
}

#[test]
fn a_constant_register_carries_no_dependence() {
    let cycles = |listing| Simulation::of(&repo("targets/riscv.mdl"), "E31", listing).cycles();
    assert_eq!(cycles("LB x1, x2, 0\nADD x3, x1, x1"), [0, 3]);
    assert_eq!(cycles("LB x0, x2, 0\nADD x3, x0, x0"), [0, 1]);
}

#[test]
fn nothing_sinks_below_an_indirect_jump() {
    let listing = "LW x1, x2, 0\nADD x3, x1, x1\nJALR x6, x7, 0\n";
    let run = simulate("riscv --cpu cv32e40p --schedule", listing);
    assert!(run.stdout.starts_with(listing) && run.stderr.is_empty(), "{run:?}");
}

#[test]
fn a_read_of_a_control_register_stays_below_its_write() {
    let listing = "MULH x1, x2, x2\nCSRRW x3, 0x340, x1\nCSRRS x4, 0x340, x0\n";
    let run = simulate("riscv --cpu E31 --schedule", listing);
    assert!(run.stdout.starts_with(listing) && run.stderr.is_empty(), "{run:?}");
}

#[test]
fn a_load_passes_other_work() {
    assert_scheduled(
        "riscv --cpu cv32e40p",
        "LW x1, x2, 0\nADD x3, x1, x1\nLW x4, x5, 0\n",
        "LW x1, x2, 0\nLW x4, x5, 0\nADD x3, x1, x1\n// 3 cycles instead of 5: 2 saved\n",
    );
}
