//! How much of each instruction a CPU's rules account for.

use super::Model;
use super::behavior::Behavior;
use super::ids::{CpuId, SchedClassId};
use super::vocabulary::Direction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every behavior times every result.
    Modeled,
    /// It has behaviors, but some result falls to the default latency.
    Defaulted,
    /// It has no behavior.
    Unsupported,
}

impl Coverage {
    pub const ALL: [Coverage; 3] = [Coverage::Modeled, Coverage::Defaulted, Coverage::Unsupported];

    pub fn name(self) -> &'static str {
        ["modeled", "defaulted", "unsupported"][self as usize]
    }

    pub fn of(model: &Model, cpu: CpuId, class: SchedClassId) -> Self {
        let cpu = &model.cpus[cpu];
        let is_complete = |behavior: &Behavior| {
            let leaves = (0..).zip(&model.class_shape(behavior.class).leaves);
            let mut results =
                leaves.filter(|(_, leaf)| leaf.direction == Direction::Out && leaf.is_register());
            behavior.subunit.is_some() && results.all(|(index, leaf)| behavior.body.times(index, leaf))
        };
        match cpu.row(class) {
            [] => Coverage::Unsupported,
            _ if cpu.behaviors_of(class).all(is_complete) => Coverage::Modeled,
            _ => Coverage::Defaulted,
        }
    }

    /// The number of instructions of each kind, in the order of `ALL`.
    pub fn counts(model: &Model, cpu: CpuId) -> [usize; 3] {
        let mut counts = [0; 3];
        for (id, class) in model.classes.entries() {
            counts[Coverage::of(model, cpu, id) as usize] += class.members.len();
        }
        counts
    }
}
