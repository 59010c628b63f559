//! How llvm-mca numbers and caches operands, where that departs from the model.

use super::Core;
use super::op::{Op, Read, Write};
use crate::code::line::{Line, RegisterOperand, nth_operand};
use crate::code::target::physical;
use crate::id::Map;
use crate::model::{Direction, Leaf};

/// How many results LLVM declares. It declares the first of a list of results as an input.
fn declared_results(leaves: &[Leaf]) -> usize {
    leaves.iter().take_while(|leaf| leaf.direction == Direction::Out && !leaf.is_implicit()).count()
}

fn explicit(leaves: &[Leaf]) -> usize {
    leaves.iter().filter(|leaf| !leaf.is_implicit()).count()
}

/// The input that llvm-mca takes for the optional result: the last, wherever that really stands.
fn uncounted_input(line: &Line) -> Option<usize> {
    let leaves = &line.shape().leaves;
    explicit(leaves).checked_sub(1).filter(|_| leaves.iter().any(|leaf| line.target.is_optional_result(leaf)))
}

/// llvm-mca reads the first register of a list of results, and all of one that LLVM does not declare.
fn is_taken_for_read(line: &Line, write: usize) -> bool {
    let leaves = &line.shape().leaves;
    let is_among_inputs = (declared_results(leaves)..explicit(leaves)).contains(&write);
    let is_undeclared =
        || line.target.facts.undeclared_results.contains(&line.target.model.instructions[line.id].name.name);
    line.shape().has_variadic_results && (is_among_inputs || write >= leaves.len() && is_undeclared())
}

/// It counts immediates too: the explicit inputs, then the implicit ones, then the variadic ones.
fn read_number(line: &Line, operand: usize) -> usize {
    let leaves = &line.shape().leaves;
    if operand < explicit(leaves) {
        return operand.saturating_sub(declared_results(leaves));
    }
    let before = &leaves[..operand.min(leaves.len())];
    let inputs = explicit(leaves) - declared_results(leaves);
    let implicit = before.iter().filter(|leaf| leaf.is_implicit() && leaf.direction == Direction::In);
    let uncounted = usize::from(uncounted_input(line).is_some());
    inputs.saturating_sub(uncounted) + implicit.count() + (operand - before.len())
}

/// The declared results, then the implicit ones.
fn write_number(leaves: &[Leaf], operand: usize) -> usize {
    let implicit = leaves[..operand].iter().filter(|it| it.is_implicit() && it.direction == Direction::Out);
    operand.min(declared_results(leaves)) + implicit.count()
}

impl Core<'_> {
    pub(super) fn renumber_operands(&self, op: &mut Op) {
        let (line, leaves) = (op.line, &op.line.shape().leaves);
        let timing = line.target.model.shape_of(line.timed_as);
        if self.machine.has_verbatim_reads {
            op.writes.retain(|write| !is_taken_for_read(line, write.operand));
            op.reads.extend(
                line.writes.iter().filter(|write| is_taken_for_read(line, write.index)).map(Read::of),
            );
            for read in &mut op.reads {
                read.timed_by = Some(nth_operand(timing, read_number(line, read.operand), false));
            }
        }
        for write in &mut op.writes {
            if leaves.get(write.operand).is_none_or(|leaf| line.target.is_optional_result(leaf)) {
                write.timed_by = None;
            } else if self.machine.has_verbatim_reads {
                write.timed_by = Some(nth_operand(timing, write_number(leaves, write.operand), true));
            }
        }
    }

    /// llvm-mca lists an opcode's operands when it first meets it, less the constant registers.
    pub(super) fn reuse_operand_lists(&self, ops: &mut [Op]) {
        let mut firsts = Map::default();
        for op in ops {
            let line = op.line;
            let (shape, target) = (line.shape(), line.target);
            let is_lost = |operand: &RegisterOperand| target.is_constant(operand.register);
            let mut behaviors =
                target.model.cpus[target.cpu].behaviors_of(target.model.class_of(line.timed_as));
            let mut first = line;
            if !shape.variadic && !behaviors.any(|behavior| behavior.is_variant) {
                first = *firsts.entry((line.id, line.timed_as)).or_insert(line);
            }
            let uncounted = uncounted_input(line);
            op.reads.retain(|read| Some(read.operand) != uncounted);
            for lost in first.reads.iter().filter(|read| is_lost(read)) {
                op.reads.retain(|read| read.operand != lost.index);
            }
            for (index, leaf) in shape.leaves.iter().enumerate() {
                if leaf.direction != Direction::Out || leaf.is_implicit() {
                    continue;
                }
                let is_lost = first.writes.iter().any(|write| write.index == index && is_lost(write));
                if is_lost {
                    op.writes.retain(|write| write.operand != index);
                }
                // An optional result moves to the end of the list. Like a lost one, it leaves a blank entry.
                if is_lost || target.is_optional_result(leaf) {
                    self.add_blank_write(op, index);
                }
            }
        }
    }

    /// A blank entry names operand 0, with latency 0.
    fn add_blank_write(&self, op: &mut Op, index: usize) {
        let register = op.line.values[0];
        let Some(own) = physical(register).map(|register| &self.target.model.register_traits[register])
        else {
            return;
        };
        if !own.is_constant {
            let at = op.writes.partition_point(|write| write.operand < index);
            op.writes.insert(
                at,
                Write { operand: 0, register, clears: own.is_clearing, timed_by: None, latency: 0 },
            );
        }
    }
}
