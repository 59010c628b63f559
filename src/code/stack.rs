//! Follows a stack of registers, such as x87's, whose operands count from the top.
//!
//! Each place of the stack is given a register, and keeps it as the top moves.

use super::line::{Line, RegisterOperand};
use super::target::physical;
use crate::model::RegisterId;
use crate::runtime::{Register, Value};
use std::sync::Arc;

pub fn is_moved_by(line: &Line) -> bool {
    (line.facts.pushes > 0 || line.facts.pops > 0) && !line.target.quirks.misses_hidden_operands
}

/// The lines run in order.
pub fn follow(lines: Vec<&mut Line>) {
    let Some(target) = lines.iter().find(|line| is_moved_by(line)).map(|line| line.target) else { return };
    let stack = &target.facts.stack[..];
    let size = stack.len().max(1);
    let mut holders = stack.to_vec();
    for line in lines {
        rename(&mut line.reads, stack, &holders);
        holders.rotate_right(line.facts.pushes as usize % size);
        rename(&mut line.writes, stack, &holders);
        holders.rotate_left(line.facts.pops as usize % size);
    }
}

/// `holders` has the register that now stands for each of `stack`.
fn rename(operands: &mut Arc<[RegisterOperand]>, stack: &[RegisterId], holders: &[RegisterId]) {
    for operand in Arc::make_mut(operands) {
        if let Some(depth) = stack.iter().position(|&own| Some(own) == physical(operand.register)) {
            operand.register = Value::Register(Register(holders[depth].0));
        }
    }
}
