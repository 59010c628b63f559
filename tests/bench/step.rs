//! step FILE: times a program on the E31, with the generated stepper and then with a scoreboard written for that core.
//! Prints a line for each: the seconds an instruction in the best round, and the sum of the issue cycles.

use std::hint::black_box;
use std::time::{Duration, Instant};

#[allow(dead_code)]
mod tables {
    include!(env!("TABLES"));
}
use tables::{cpu::E31, Value, FAMILY};

const NO_UNIT: u8 = 0;
const MULTIPLIER: u8 = 1;
const DIVIDER: u8 = 2;
/// Takes the writes of `x0`, so that `x0` is always ready.
const DISCARDED: u8 = 32;

struct Plain {
    rd: u8,
    rs1: u8,
    rs2: u8,
    latency: u8,
    unit: u8,
}

impl Plain {
    fn decode(words: &[&str]) -> Self {
        let [first, second, third] = [2, 3, 4].map(|at| words[at][1..].parse().unwrap_or(0));
        let (latency, unit) = match words[0] {
            "SW" | "BNE" => return Plain { rd: DISCARDED, rs1: first, rs2: second, latency: 1, unit: NO_UNIT },
            "LW" => (2, NO_UNIT),
            "LB" => (3, NO_UNIT),
            "MUL" => (5, MULTIPLIER),
            "DIV" => (33, DIVIDER),
            _ => (1, NO_UNIT),
        };
        Plain { rd: if first == 0 { DISCARDED } else { first }, rs1: second, rs2: third, latency, unit }
    }
}

/// Any byte is an index of these, so no bounds are checked.
struct Core {
    next: u64,
    ready: [u64; 256],
    free: [u64; 256],
}

impl Core {
    fn step(&mut self, op: &Plain) -> u64 {
        let mut cycle = self.next.max(self.ready[usize::from(op.rs1)]).max(self.ready[usize::from(op.rs2)]);
        if op.unit != NO_UNIT {
            cycle = cycle.max(self.free[usize::from(op.unit)]);
            self.free[usize::from(op.unit)] = cycle + u64::from(op.latency);
        }
        self.ready[usize::from(op.rd)] = cycle + u64::from(op.latency);
        self.next = cycle + 1;
        cycle
    }
}

#[inline(never)]
fn time<S, I>(program: &[I], idle: impl Fn() -> S, step: impl Fn(&mut S, &I) -> u64) {
    let (began, mut best, mut sum) = (Instant::now(), Duration::MAX, 0u64);
    while began.elapsed() < Duration::from_millis(250) {
        let mut state = idle();
        let state = black_box(&mut state);
        let start = Instant::now();
        sum = black_box(black_box(program).iter().map(|instruction| step(state, instruction)).sum());
        best = best.min(start.elapsed());
    }
    println!("{:e} {sum}", best.as_secs_f64() / program.len() as f64);
}

fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).expect("a file")).expect("a program");
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let decode = |words: &Vec<&str>| {
        let values = [2, 3, 4].map(|at| FAMILY.register(words[at]).map_or(Value::Immediate(0), Value::Register));
        E31.decode(FAMILY.opcode(words[0]).expect("an opcode"), values).expect("an instruction that can issue")
    };
    let decoded: Vec<_> = lines.iter().map(decode).collect();
    time(&decoded, || E31.stepper(), |stepper, it| stepper.step(it).expect("a cycle"));
    let plain: Vec<_> = lines.iter().map(|words| Plain::decode(words)).collect();
    time(&plain, || Core { next: 0, ready: [0; 256], free: [0; 256] }, Core::step);
}
