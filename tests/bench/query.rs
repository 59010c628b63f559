//! query PROCESSOR FILE: times the pairs that query.cpp wrote, and prints what it prints.

use std::hint::black_box;
use std::time::{Duration, Instant};

#[allow(dead_code)]
mod tables {
    include!(env!("TABLES"));
}
use tables::{Opcode, FAMILY};

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let cpu = FAMILY.cpu(&arguments[1]).expect("a processor's name");
    let parse = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        let opcode = |at: usize| FAMILY.opcode(words[at]).expect("an opcode's name");
        let operand = |at: usize| words[at].parse().expect("an operand's index");
        (opcode(0), operand(1), opcode(2), operand(3))
    };
    let text = std::fs::read_to_string(&arguments[2]).expect("a file of pairs");
    let pairs: Vec<(Opcode, u16, Opcode, u16)> = text.lines().map(parse).collect();

    let (mut best, mut checksum) = (Duration::MAX, 0);
    for _ in 0..200 {
        let (start, mut sum) = (Instant::now(), 0);
        for &(writer, written, reader, read) in black_box(&pairs) {
            let cycles = cpu.operand_latency(writer, written.into(), reader, read.into());
            sum += u64::from(cycles.expect("a latency"));
        }
        checksum = black_box(sum);
        best = best.min(start.elapsed());
    }
    println!("{:e} {checksum}", best.as_secs_f64() / pairs.len() as f64);
}
