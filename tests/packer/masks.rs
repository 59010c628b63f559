//! The recognizer on its ready masks, against the general search.

use super::{compile, generate, print};
use crate::common::{self, Random};
use mdlc::{Compiler, Conflict, Cpu, Opcode, Value};

/// A refusal may name any one of the resources that stand in the way.
fn verdict(outcome: Result<(), Conflict>) -> Result<(), std::mem::Discriminant<Conflict>> {
    outcome.map_err(|conflict| std::mem::discriminant(&conflict))
}

fn operands(cpu: Cpu, opcode: Opcode, random: &mut Random) -> [Value; 8] {
    let family = cpu.family();
    std::array::from_fn(|at| {
        let class = family.operand_class(opcode, at);
        let registers: Vec<_> = class.into_iter().flat_map(|it| family.class_registers(it)).collect();
        match random.below(12) {
            0 => Value::Virtual(3),
            _ if registers.is_empty() => Value::Immediate(random.below(3) as i64),
            _ => Value::Register(random.pick(&registers)),
        }
    })
}

/// Gives how many offers were taken, and how many refused.
fn compare(cpu: Cpu, random: &mut Random, steps: usize, context: &str) -> [usize; 2] {
    let opcodes: Vec<Opcode> = cpu.family().opcodes().collect();
    let (mut fast, mut general) = (cpu.hazards(), cpu.hazards().without_masks());
    let mut tally = [0; 2];
    for step in 0..steps {
        let opcode = random.pick(&opcodes);
        let values = operands(cpu, opcode, random);
        let instruction = opcode.with(&values);
        match random.below(12) {
            0 => {
                let position = random.below(4);
                assert_eq!(fast.remove(position), general.remove(position), "step {step} of {context}");
            }
            1 => assert_eq!(
                fast.can_issue(instruction),
                general.can_issue(instruction),
                "step {step} of {context}"
            ),
            2 | 3 => {
                // Two legal assignments can leave different cells to later cycles.
                let later_cells = |hazards: &mdlc::Hazards| {
                    let later = hazards.claims().filter(|claim| claim.phase + claim.cycles > 1);
                    let mut cells: Vec<_> =
                        later.map(|it| (it.resource, it.phase, it.cycles, it.weak)).collect();
                    cells.sort_by_key(|it| format!("{it:?}"));
                    cells
                };
                if later_cells(&fast) != later_cells(&general) {
                    fast.clear();
                    general.clear();
                }
                fast.advance();
                general.advance();
            }
            _ => {
                let outcome = fast.issue(instruction);
                let wanted = general.issue(instruction);
                assert_eq!(
                    verdict(outcome),
                    verdict(wanted),
                    "{outcome:?}, {wanted:?} in step {step} of {context}"
                );
                tally[usize::from(outcome.is_err())] += 1;
            }
        }
        assert_eq!(fast.len(), general.len(), "step {step} of {context}");
    }
    tally
}

#[test]
fn masks_give_the_general_verdicts_on_random_machines() {
    let mut tally = [0; 2];
    for seed in 0..300 {
        let mut random = Random(seed);
        let text = print::description(&generate::machine(&mut random));
        let model = compile(&text);
        let [taken, refused] =
            compare(model.cpu("C").unwrap(), &mut random, 200, &format!("seed {seed}\n{text}"));
        tally = [tally[0] + taken, tally[1] + refused];
    }
    assert!(tally.iter().all(|&count| count > 5000), "{tally:?}");
}

#[test]
fn masks_give_the_general_verdicts_on_the_targets() {
    for path in common::targets() {
        let model = Compiler::new().compile_file(&path).unwrap();
        for cpu in model.family().cpus() {
            let [taken, refused] = compare(cpu, &mut Random(7), 3000, cpu.name());
            assert!(taken > 0 && taken + refused > 1500, "{}", cpu.name());
        }
    }
}
