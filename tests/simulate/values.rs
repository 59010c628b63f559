//! Executes random listings before and after `--schedule`, and expects the same values.
//!
//! The interpreter knows the machine as bytes, and reads nothing from the description. It gives each
//! instruction the timing below, so on the pipeline that never stalls a gap that is too short shows too.

use crate::common::{Random, Sandbox};
use std::ops::Range;

const MACHINE: &str = "
    phases { E[1..4] }
    register X[0..3] { W[0..3] }, W[0..3] { L[0..3], H[0..3] }, P0 { X0, X1 }, P1 { X1, X2 };
    register clearing W[0..3];
    register constant Z;
    register_class R { X[0..3], W[0..3], L[0..3], H[0..3], P0, P1, Z }
    cpu C { issue a, b; func_unit U u[0..1](); }
    func_unit U() { subunit none(), one(), two(), four(); }
    subunit one() {{ use(E1, $a); use(E1, $b); def(E1, $d); }}
    subunit two() {{ use(E1, $a); use(E1, $b); def(E2, $d); }}
    subunit four() {{ use(E1, $a); use(E1, $b); def(E4, $d); }}
    instruction ADD(R d(O), R a(I), R b(I)) { subunit(one); effects(); }
    instruction MUL(R d(O), R a(I), R b(I)) { subunit(four); effects(); }
    instruction LOAD(R d(O), R a(I), R b(I)) { subunit(two); effects(load); }
    instruction STORE(R d(O), R a(I), R b(I)) { subunit(one); effects(store); }
    instruction SWAP(R d(O), R a(I), R b(I)) { subunit(two); effects(side_effect); }
    instruction EXIT(R d(O), R a(I), R b(I)) { subunit(one); effects(branch); }
    instruction DELAYED(R d(O), R a(I), R b(I)) { subunit(one); effects(branch); }
    register_class V { X[0..3] }
    operand Immediate() {}
    instruction SIZE(Immediate size(I), R a(I), R b(I)) { subunit(none); effects(); }
    subunit none() {{ use(E1, $a); use(E1, $b); }}
    instruction VECTOR(V d(O), V a(I), R b(I)) { subunit(four); effects(); }
    llvm { DELAYED.DelaySlot = true; SIZE.SetsMode = size; VECTOR.Groups = [\"d: 1 2\", \"a: 1 2\"]; }";

const REGISTERS: [&str; 15] =
    ["X0", "X1", "X2", "X3", "W0", "W1", "W2", "W3", "L0", "H0", "L1", "H1", "P0", "P1", "Z"];
const BYTES: usize = 32;

/// `X` has 8 bytes, `W` is its lower half, `L` and `H` are the first two, and `P` is two of `X`.
fn bytes(register: &str) -> Range<usize> {
    let start = register[1..].parse().unwrap_or(0) * 8;
    match &register[..1] {
        "X" => start..start + 8,
        "W" => start..start + 4,
        "L" => start..start + 1,
        "H" => start + 1..start + 2,
        "P" => start..start + 16,
        _ => 0..0,
    }
}

fn mix(seed: u64, value: u64) -> u64 {
    Random(seed.rotate_left(17) ^ value).below(usize::MAX) as u64
}

/// A result on its way.
struct Write<'a> {
    cycle: usize,
    register: &'a str,
    value: u64,
}

#[derive(Debug, Default, PartialEq)]
struct State {
    registers: [u8; BYTES],
    memory: [u64; 2],
    control: u64,
    /// Of all results, so that one which is later overwritten still counts.
    checksum: u64,
    /// The registers as each branch would leave them, if it were taken.
    exits: Vec<[u8; BYTES]>,
}

impl State {
    fn read(&self, register: &str) -> u64 {
        self.registers[bytes(register)].iter().fold(0, |sum, &byte| mix(sum, byte.into()))
    }

    /// Gives the result and the cycles that it takes.
    fn execute(&mut self, name: &str, a: u64, b: u64) -> (u64, usize) {
        let cell = &mut self.memory[(a % 2) as usize];
        match name {
            "ADD" | "EXIT" | "DELAYED" => (mix(a, b), 1),
            "MUL" | "VECTOR" => (mix(b, !a), 4),
            "LOAD" => (mix(*cell, b), 2),
            "STORE" => {
                *cell = mix(*cell, b);
                (a, 1)
            }
            "SWAP" => {
                self.control = mix(self.control, a ^ b);
                (self.control, 2)
            }
            _ => panic!("{name}"),
        }
    }
}

/// Lands the writes that are due by `cycle`, earliest first.
fn land(registers: &mut [u8; BYTES], pending: &[Write], cycle: usize) {
    let mut due: Vec<_> = pending.iter().filter(|write| write.cycle <= cycle).collect();
    due.sort_by_key(|write| write.cycle);
    for write in due {
        let range = bytes(write.register);
        if write.register.starts_with('W') {
            registers[range.end..range.end + 4].fill(0);
        }
        for (offset, at) in (0..).zip(range) {
            registers[at] = mix(write.value, offset) as u8;
        }
    }
}

/// The registers as the first instruction at a branch's target finds them.
fn leaving(registers: &[u8; BYTES], pending: &[Write], cycle: usize, is_timed: bool) -> [u8; BYTES] {
    let mut registers = *registers;
    land(&mut registers, pending, if is_timed { cycle + 1 } else { usize::MAX });
    registers
}

/// With `is_timed`, a packet takes one cycle and never waits. Without, it waits for all earlier results.
fn execute(listing: &str, is_timed: bool) -> State {
    let mut state = State { registers: std::array::from_fn(|at| at as u8), ..State::default() };
    let mut pending = Vec::new();
    let mut cycle = 0;
    let mut exit = None;
    let mut group = 1;
    for line in listing.lines().filter(|line| !line.starts_with("//")) {
        if !line.starts_with("||") {
            // What stands in a delay slot runs before the branch leaves.
            state
                .exits
                .extend((exit == Some(cycle)).then(|| leaving(&state.registers, &pending, cycle, is_timed)));
            cycle += if is_timed { 1 } else { 10 };
            land(&mut state.registers, &pending, cycle);
            pending.retain(|write| write.cycle > cycle);
        }
        let words: Vec<_> = line.split([' ', ',', '|']).filter(|word| !word.is_empty()).collect();
        let [name, register, a, b] = words[..] else {
            assert_eq!(words, ["-"]);
            continue;
        };
        if name == "SIZE" {
            group = if register == "1" { 2 } else { 1 };
            continue;
        }
        // A vector is one of `X`, or in mode 1 that and the next.
        let widened = |it| match it {
            "X0" if name == "VECTOR" && group == 2 => "P0",
            "X1" if name == "VECTOR" && group == 2 => "P1",
            _ => it,
        };
        let (value, latency) = state.execute(name, state.read(widened(a)), state.read(b));
        state.checksum = state.checksum.wrapping_add(value);
        pending.push(Write {
            cycle: cycle + if is_timed { latency } else { 1 },
            register: widened(register),
            value,
        });
        if name == "EXIT" || name == "DELAYED" {
            exit = Some(
                cycle
                    + if name == "EXIT" {
                        0
                    } else if is_timed {
                        1
                    } else {
                        10
                    },
            );
        }
    }
    state.exits.extend((exit >= Some(cycle)).then(|| leaving(&state.registers, &pending, cycle, is_timed)));
    land(&mut state.registers, &pending, usize::MAX);
    state
}

/// Only a pipeline that stalls has a delay slot here.
fn draw(random: &mut Random, has_slots: bool) -> String {
    // Until the size is set, no vector moves.
    let mut listing =
        if random.one_in(4) { String::new() } else { format!("SIZE {}, Z, Z\n", random.below(2)) };
    // An order that saves nothing is not printed, so most listings have few barriers. Some have many of one kind.
    let (barrier, odds) = (random.pick(&["STORE", "SWAP", "EXIT"]), random.pick(&[4, 24, 24]));
    for _ in 0..random.between(40, 80) {
        let name = if random.one_in(odds) { barrier } else { random.pick(&["ADD", "MUL", "LOAD"]) };
        let d = random.pick(&REGISTERS);
        // With fewer dependences, more can move.
        let [a, b] = [(); 2].map(|()| if random.one_in(2) { "Z" } else { random.pick(&REGISTERS) });
        listing += &match random.below(40) {
            0 => format!("SIZE {}, Z, Z\n", random.below(2)),
            1..=6 => format!("VECTOR X{}, X{}, {b}\n", random.below(2), random.below(2)),
            7 if has_slots => format!("DELAYED Z, {a}, Z\nADD {d}, {a}, {b}\n"),
            _ => format!("{name} {d}, {a}, {b}\n"),
        };
    }
    listing
}

/// The instructions, without the packets.
fn order(listing: &str) -> Vec<&str> {
    let lines = listing.lines().map(|line| line.trim_start_matches([' ', '|']));
    lines.filter(|line| line.contains(',') && !line.starts_with("//")).collect()
}

/// How many of the listings were reordered, and the seeds of those whose values changed.
fn sweep(description: &str, is_timed: bool, seeds: u64) -> (u64, Vec<u64>) {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", description);
    let mut reordered = 0;
    let mut changed = Vec::new();
    for seed in 0..seeds {
        let listing = draw(&mut Random(seed), !is_timed);
        sandbox.write("k.s", &listing);
        let run = sandbox.mdlc("simulate m.mdl k.s --schedule");
        assert_eq!((run.status, &*run.stderr), (0, ""), "{listing}");
        reordered += u64::from(order(&run.stdout) != order(&listing));
        if execute(&run.stdout, is_timed) != execute(&listing, false) {
            changed.push(seed);
        }
    }
    (reordered, changed)
}

#[test]
fn a_schedule_keeps_every_value() {
    let seeds = std::env::var("SCHEDULE_CASES").map_or(100, |count| count.parse().unwrap());
    for (protection, is_timed) in [("protected", false), ("unprotected", true)] {
        let (reordered, changed) = sweep(&format!("{protection} {MACHINE}"), is_timed, seeds);
        assert_eq!(changed, [0; 0], "{protection}");
        assert!(reordered > seeds / 2, "{protection}: only {reordered} were reordered");
    }
}

#[test]
fn the_interpreter_notices_each_fact_that_is_left_out() {
    for (fact, without) in [
        ("X[0..3] { W[0..3] },", ""),
        (", P1 { X1, X2 }", ""),
        ("DELAYED.DelaySlot = true;", ""),
        ("\"d: 1 2\", ", ""),
        ("effects(store);", "effects();"),
        ("effects(side_effect);", "effects();"),
        ("effects(branch);", "effects();"),
    ] {
        let (_, changed) = sweep(&MACHINE.replace(fact, without), false, 40);
        assert!(!changed.is_empty(), "{fact}");
    }
}

#[test]
fn with_no_effects_stated_every_value_is_kept_too() {
    let silent = regex::Regex::new(r"effects\(\w*\);").unwrap().replace_all(MACHINE, "");
    assert_eq!(sweep(&silent, false, 30), (0, Vec::new()));
}
