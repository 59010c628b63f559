//! How llvm-mca numbers and caches operands, where that departs from the model.

use super::Core;
use super::timing::{Op, Write};
use crate::code::line::Line;
use crate::id::Map;
use crate::model::{Direction, InstructionId, Leaf};
use crate::runtime::Operands;

/// Also that of an instruction whose latency is unknown.
pub const CALL_LATENCY: u32 = 100;

fn is_explicit_input(leaf: &Leaf) -> bool {
    leaf.direction != Direction::Out && !leaf.is_implicit()
}

impl Core<'_> {
    fn leaves(&self, line: &Line) -> &[Leaf] {
        &self.model.shape_of(InstructionId(line.opcode.0)).leaves
    }

    /// The input that llvm-mca takes for the optional result: the last, wherever that really stands.
    fn uncounted_input(&self, line: &Line) -> Option<usize> {
        let leaves = self.leaves(line);
        let has_optional_result = leaves.iter().any(|leaf| self.facts.is_optional_result(leaf));
        leaves.iter().rposition(is_explicit_input).filter(|_| has_optional_result)
    }

    /// It counts immediates too: the explicit inputs, then the implicit ones, then the variadic ones.
    pub(super) fn mca_read_number(&self, line: &Line, operand: usize) -> usize {
        let leaves = self.leaves(line);
        let before = &leaves[..operand.min(leaves.len())];
        if leaves.get(operand).is_some_and(is_explicit_input) {
            return before.iter().filter(|leaf| is_explicit_input(leaf)).count();
        }
        let explicit = leaves.iter().filter(|leaf| is_explicit_input(leaf)).count();
        let implicit = before.iter().filter(|leaf| leaf.is_implicit() && leaf.direction == Direction::In);
        let uncounted = usize::from(self.uncounted_input(line).is_some());
        explicit - uncounted + implicit.count() + (operand - before.len())
    }

    /// llvm-mca lists an opcode's operands when it first meets it, less the constant registers.
    pub(super) fn reuse_operand_lists(&self, ops: &mut [Op]) {
        let mut firsts = Map::default();
        for op in ops {
            let line = op.line;
            let shape = self.model.shape_of(InstructionId(line.opcode.0));
            let mut first = line;
            if !shape.variadic && !op.paths[0].behavior.is_variant {
                first = *firsts.entry((line.opcode, line.timed_as)).or_insert(line);
            }
            let uncounted = self.uncounted_input(line);
            op.reads.retain(|read| Some(read.operand) != uncounted);
            for lost in first.reads.iter().filter(|read| !self.carries_value(read)) {
                op.reads.retain(|read| read.operand != lost.index);
            }
            for lost in first.writes.iter().filter(|write| !self.carries_value(write)) {
                if shape.leaves.get(lost.index).is_none_or(Leaf::is_implicit) {
                    continue;
                }
                // The blank entry that is left in its place names operand 0.
                let clears = op.writes.iter().find(|write| write.operand == 0).map(|write| write.clears);
                op.writes.retain(|write| write.operand != lost.index);
                if let Some(clears) = clears {
                    let at = op.writes.partition_point(|write| write.operand < lost.index);
                    let blank = Write { operand: 0, register: line.value(0), clears, rule: None, latency: 0 };
                    op.writes.insert(at, blank);
                }
            }
        }
    }
}
