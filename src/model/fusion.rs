//! Pairs of instructions that issue as one.

use super::Model;
use super::condition::Condition;
use super::ids::InstructionId;
use crate::source::{Ident, Span};

#[derive(Debug)]
pub struct Fusion {
    /// Those that can come first, and second. Each list is sorted.
    pub sides: [Vec<Fused>; 2],
    /// The feature of LLVM that stands for it.
    pub feature: Option<Ident>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Fused {
    pub instruction: InstructionId,
    /// `None` if it always holds.
    pub condition: Option<Condition>,
    /// Each leaf must be the register of the one at its place in the other instruction's list.
    pub tied: Vec<u32>,
}

impl Fusion {
    pub fn member(&self, side: usize, instruction: InstructionId) -> Option<&Fused> {
        let all = &self.sides[side];
        all.binary_search_by_key(&instruction, |it| it.instruction).ok().map(|at| &all[at])
    }
}

impl Fused {
    /// Its name, and what it demands of its operands.
    pub fn text(&self, model: &Model) -> String {
        let mut text = model.instruction_name(self.instruction).to_owned();
        if !self.tied.is_empty() {
            let name = |&leaf: &u32| model.shape_of(self.instruction).operand_name(&model.names, leaf);
            text += &format!("({})", self.tied.iter().map(name).collect::<Vec<_>>().join(", "));
        }
        if let Some(condition) = &self.condition {
            text += &format!(" if {}", condition.test.text(model));
        }
        text
    }
}
