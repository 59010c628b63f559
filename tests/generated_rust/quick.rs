//! Holds the matrices to the general queries, on every pair of operands that differ in their rules. An argument
//! `N` takes only each Nth pair. The test adds `general` and `rules` to the runtime.

#[allow(dead_code)]
mod tables;
use std::collections::HashSet;
use tables::{FAMILY, Instruction, InstructionKind, Opcode, Operands, Value, general, rules};

struct Predicated;

impl Operands for Predicated {
    fn value(&self, index: usize) -> Value {
        Value::Immediate(index as i64 % 2)
    }

    fn is_predicated(&self) -> bool {
        true
    }
}

fn main() {
    let step: usize = std::env::args().nth(1).map_or(1, |step| step.parse().unwrap());
    let mut count = 0usize;
    for cpu in FAMILY.cpus() {
        let mut seen = HashSet::new();
        let mut operands: Vec<(Opcode, usize)> = Vec::new();
        for opcode in FAMILY.opcodes() {
            let all = 0..FAMILY.operand_names(opcode).len() + 1;
            operands.extend(all.filter(|&at| seen.insert(rules(cpu, opcode, at))).map(|at| (opcode, at)));
        }
        let units: Vec<_> = cpu.units().collect();
        for pair in (0..operands.len() * operands.len()).step_by(step) {
            let (a, i) = operands[pair / operands.len()];
            let (b, j) = operands[pair % operands.len()];
            count += 1;
            let check = |a: Instruction, b: Instruction| {
                let quick = [cpu.read_after_write(a, i, b, j), cpu.write_after_write(a, i, b, j), cpu.write_after_read(a, i, b, j)];
                assert_eq!(quick, general(cpu, a, i, b, j), "{a:?} {i} {b:?} {j} on {cpu:?}");
                quick
            };
            let by_handles = [
                cpu.result(a, i).zip(cpu.source(b, j)).and_then(|(a, b)| cpu.flow_distance(a, b)),
                cpu.result(a, i).zip(cpu.result(b, j)).and_then(|(a, b)| cpu.output_distance(a, b)),
                cpu.source(a, i).zip(cpu.result(b, j)).and_then(|(a, b)| cpu.anti_distance(a, b)),
            ];
            assert_eq!(check(a.into(), b.into()), by_handles);
            match units.get(count / 3 % units.len().max(1)) {
                Some(&unit) if count % 3 == 0 => check(a.on(unit), b.into()),
                _ if count % 2 == 0 => check(a.with(&InstructionKind::Load), b.with(&[Value::Immediate(0); 4])),
                _ => check(a.with(&Predicated), b.with(&Predicated)),
            };
        }
    }
    println!("{count}");
}
