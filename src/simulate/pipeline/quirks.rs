//! How llvm-mca numbers and caches operands, where that departs from the model.

use super::predicates::physical;
use super::rename::Link;
use super::timing::{Op, Write};
use super::{Block, Core};
use crate::code::line::{Line, RegisterOperand};
use crate::id::Map;
use crate::model::{Direction, InstructionId, Leaf};
use crate::runtime::Operands;

/// Also that of an instruction whose latency is unknown.
pub const CALL_LATENCY: u32 = 100;

/// How many results LLVM declares. It declares the first of a list of results as an input.
fn declared_results(leaves: &[Leaf]) -> usize {
    leaves.iter().take_while(|leaf| leaf.direction == Direction::Out && !leaf.is_implicit()).count()
}

fn explicit(leaves: &[Leaf]) -> usize {
    leaves.iter().filter(|leaf| !leaf.is_implicit()).count()
}

impl Block<'_> {
    /// Once a producer has retired, llvm-mca counts a read's advance from its finish, and not from its write.
    pub(super) fn arrival_after_retirement(&self, link: Link, finish: u64) -> u64 {
        let latency = self.ops[link.producer.op as usize].writes[link.producer.write as usize].latency;
        finish.saturating_add_signed(link.distance - i64::from(latency))
    }
}

impl Core<'_> {
    fn leaves(&self, line: &Line) -> &[Leaf] {
        &self.model.shape_of(InstructionId(line.opcode.0)).leaves
    }

    /// The input that llvm-mca takes for the optional result: the last, wherever that really stands.
    fn uncounted_input(&self, line: &Line) -> Option<usize> {
        let leaves = self.leaves(line);
        let has_optional_result = leaves.iter().any(|leaf| self.facts.is_optional_result(leaf));
        explicit(leaves).checked_sub(1).filter(|_| has_optional_result)
    }

    /// llvm-mca reads the first register of a list of results, and all of one that LLVM does not declare.
    pub(super) fn is_taken_for_read(&self, line: &Line, write: &RegisterOperand) -> bool {
        let shape = self.model.shape_of(InstructionId(line.opcode.0));
        let is_among_inputs =
            (declared_results(&shape.leaves)..explicit(&shape.leaves)).contains(&write.index);
        let name = self.model.instructions[InstructionId(line.opcode.0)].name.name;
        let is_undeclared = || self.facts.undeclared_results.iter().any(|other| other.name == name);
        let is_variadic = write.index >= shape.leaves.len();
        self.has_verbatim_reads
            && shape.has_variadic_results
            && (is_among_inputs || is_variadic && is_undeclared())
    }

    /// It counts immediates too: the explicit inputs, then the implicit ones, then the variadic ones.
    pub(super) fn mca_read_number(&self, line: &Line, operand: usize) -> usize {
        let leaves = self.leaves(line);
        if operand < explicit(leaves) {
            return operand.saturating_sub(declared_results(leaves));
        }
        let before = &leaves[..operand.min(leaves.len())];
        let inputs = explicit(leaves) - declared_results(leaves);
        let implicit = before.iter().filter(|leaf| leaf.is_implicit() && leaf.direction == Direction::In);
        let uncounted = usize::from(self.uncounted_input(line).is_some());
        inputs.saturating_sub(uncounted) + implicit.count() + (operand - before.len())
    }

    /// The declared results, then the implicit ones.
    pub(super) fn mca_write_number(&self, line: &Line, operand: usize) -> usize {
        let leaves = self.leaves(line);
        let implicit =
            leaves[..operand].iter().filter(|it| it.is_implicit() && it.direction == Direction::Out);
        operand.min(declared_results(leaves)) + implicit.count()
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
            for (index, leaf) in shape.leaves.iter().enumerate() {
                if leaf.direction != Direction::Out || leaf.is_implicit() {
                    continue;
                }
                let is_lost =
                    first.writes.iter().any(|write| write.index == index && !self.carries_value(write));
                if is_lost {
                    op.writes.retain(|write| write.operand != index);
                }
                // An optional result moves to the end of the list. Like a lost one, it leaves a blank entry.
                if is_lost || self.facts.is_optional_result(leaf) {
                    self.add_blank_write(op, index);
                }
            }
        }
    }

    /// A blank entry names operand 0, with latency 0.
    fn add_blank_write(&self, op: &mut Op, index: usize) {
        let register = op.line.value(0);
        let Some(own) = physical(register).map(|register| &self.model.register_traits[register]) else {
            return;
        };
        if !own.is_constant {
            let at = op.writes.partition_point(|write| write.operand < index);
            op.writes
                .insert(at, Write { operand: 0, register, clears: own.is_clearing, rule: None, latency: 0 });
        }
    }
}
