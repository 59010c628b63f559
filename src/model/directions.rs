//! Whether an instruction reads an operand or writes it, by its mark and its rules.

use super::{CpuId, Direction, InstructionId, Model, Target};

pub struct Directions {
    pub reads: bool,
    pub writes: bool,
}

impl Directions {
    /// As the operand is marked, and as the rules use it.
    pub fn of(model: &Model, cpu: CpuId, id: InstructionId, index: usize) -> Self {
        let direction = model.shape_of(id).leaves.get(index).map_or(Direction::Unmarked, |it| it.direction);
        let mut reads = direction == Direction::In;
        let mut writes = direction == Direction::Out;
        for behavior in model.cpus[cpu].behaviors_of(model.class_of(id)) {
            behavior.body.walk(&mut |body| {
                for access in body.accesses.iter().filter(|it| it.target == Target::Operand(index as u32)) {
                    reads |= access.verb.reads();
                    writes |= access.verb.writes();
                }
            });
        }
        Directions { reads: reads || !writes, writes }
    }
}
