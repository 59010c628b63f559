//! Follows a stack of registers, such as x87's, whose operands count from the top.
//!
//! Each place of the stack is given a register, and keeps it as the top moves. An exchange then only swaps two
//! names, as it does in hardware. A loop must end with the names that it began with; if it does not, its
//! exchanges move the values instead.

use super::line::{Line, RegisterOperand};
use super::target::physical;
use crate::model::RegisterId;
use crate::runtime::{Register, Value};
use std::sync::Arc;

pub fn is_moved_by(line: &Line) -> bool {
    let facts = line.facts;
    (facts.pushes > 0 || facts.pops > 0 || facts.exchanges) && !line.target.quirks.misses_hidden_operands
}

/// The lines run in order.
pub fn follow<'a, 'm: 'a>(lines: impl IntoIterator<Item = &'a mut Line<'m>>) {
    let mut lines: Vec<&mut Line> = lines.into_iter().collect();
    let Some(target) = lines.iter().find(|line| is_moved_by(line)).map(|line| line.target) else { return };
    let stack = &target.facts.stack[..];
    let mut trial = Top { stack, holders: stack.to_vec(), renames: true };
    lines.iter().for_each(|line| trial.pass(&mut (**line).clone()));
    let mut top = Top { stack, holders: stack.to_vec(), renames: trial.holders == stack };
    lines.iter_mut().for_each(|line| top.pass(line));
}

struct Top<'a> {
    /// The registers as instructions name them, from the top down.
    stack: &'a [RegisterId],
    /// The register that stands for each of those now.
    holders: Vec<RegisterId>,
    /// An exchange swaps names, and not values.
    renames: bool,
}

impl Top<'_> {
    fn depth(&self, operand: &RegisterOperand) -> Option<usize> {
        self.stack.iter().position(|&own| Some(own) == physical(operand.register))
    }

    fn pass(&mut self, line: &mut Line) {
        if line.facts.exchanges && self.renames {
            if let [first, second] =
                line.writes.iter().filter_map(|it| self.depth(it)).collect::<Vec<_>>()[..]
            {
                self.holders.swap(first, second);
            }
            for operands in [&mut line.reads, &mut line.writes] {
                *operands = operands.iter().filter(|it| self.depth(it).is_none()).cloned().collect();
            }
            return;
        }
        let size = self.stack.len().max(1);
        self.rename(&mut line.reads);
        self.holders.rotate_right(line.facts.pushes as usize % size);
        self.rename(&mut line.writes);
        self.holders.rotate_left(line.facts.pops as usize % size);
    }

    fn rename(&self, operands: &mut Arc<[RegisterOperand]>) {
        for operand in Arc::make_mut(operands) {
            if let Some(depth) = self.depth(operand) {
                operand.register = Value::Register(Register(self.holders[depth].0));
            }
        }
    }
}
