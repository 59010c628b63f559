//! How much of each instruction a CPU's rules account for.

use crate::resolve::shapes::{Leaf, Target};
use crate::resolve::{CpuId, Program};
use crate::specialize::{Body, Model, SchedClassId};
use crate::syntax::ast::Direction;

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

    pub fn of(program: &Program, model: &Model, cpu: CpuId, class: SchedClassId) -> Self {
        let cpu = &model.cpus[cpu];
        let is_complete = |behavior: &crate::specialize::Behavior| {
            let leaves = (0..).zip(&program.shapes[model.ties.classes[behavior.class].shape].leaves);
            let mut results =
                leaves.filter(|(_, leaf)| leaf.direction == Direction::Out && leaf.is_register());
            cpu.instances[behavior.instance].site.subunit.is_some()
                && results.all(|(index, leaf)| is_timed(&behavior.body, index, leaf))
        };
        match cpu.row(class) {
            [] => Coverage::Unsupported,
            _ if cpu.behaviors_of(class).all(is_complete) => Coverage::Modeled,
            _ => Coverage::Defaulted,
        }
    }

    /// The number of instructions of each kind, in the order of `ALL`.
    pub fn counts(program: &Program, model: &Model, cpu: CpuId) -> [usize; 3] {
        let mut counts = [0; 3];
        for (id, class) in model.ties.classes.entries() {
            counts[Coverage::of(program, model, cpu, id) as usize] += class.members.len();
        }
        counts
    }
}

/// Whether a rule reads or writes the operand, as its direction demands, whichever arms are taken.
pub(super) fn is_timed(body: &Body, index: u32, leaf: &Leaf) -> bool {
    body.accesses
        .iter()
        .any(|access| access.target == Target::Operand(index) && leaf.admits(Some(access.rule.verb)))
        || body.choices.iter().any(|choice| choice.iter().all(|arm| is_timed(&arm.body, index, leaf)))
}
