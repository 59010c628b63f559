//! Operands that no rule times, and rules and tests that meet an operand of the wrong kind.

use super::Linter;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Level, wording};
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{Behavior, Check, Cpu, InstructionId, Leaf, SchedClassId, Target, Type};
use crate::resolve::Miss;
use crate::source::Span;
use crate::specialize::Expanded;
use crate::specialize::trace::{checked_operand, trace};
use crate::syntax::ast::{Direction, OperandRef, OperandTarget, Protection};

/// Gathers the instructions that share a cause, which is a place in the model and a complaint.
#[derive(Default)]
struct Causes(OrderedMap<(Code, Span, String), Cause>);

#[derive(Default)]
struct Cause {
    instructions: OrderedSet<InstructionId>,
    operand: Option<u32>,
    note: &'static str,
}

impl Causes {
    /// `complaint` follows the instruction's name.
    fn add(
        &mut self,
        linter: &Linter,
        (code, span, complaint): (Code, Span, String),
        class: SchedClassId,
        operand: Option<u32>,
        note: &'static str,
    ) {
        let reported = |id: &&InstructionId| {
            linter.levels.at(code, [span, linter.program.instructions[**id].syntax.name.span].into_iter())
                != Level::Allow
        };
        let mut members = linter.model.classes[class].members.iter().filter(reported).peekable();
        if members.peek().is_some() {
            self.0
                .entry((code, span, complaint))
                .or_insert(Cause { operand, note, ..Cause::default() })
                .instructions
                .extend(members);
        }
    }
}

pub fn check(linter: &Linter, out: &mut Diagnostics) {
    let (program, mut causes) = (linter.program, Causes::default());
    for (cpu, expanded) in linter.model.cpus.iter().zip(linter.expansion.cpus.iter()) {
        untimed(linter, cpu, &mut causes);
        if linter.levels.wants(Code::OperandType) {
            mistyped(linter, expanded, &mut causes);
        }
        if linter.levels.wants(Code::PredicateOperand) {
            mistested(linter, expanded, &mut causes);
        }
    }
    for ((code, span, complaint), Cause { instructions, operand, note }) in causes.0 {
        let (first, syntax) = (instructions[0], &program.instructions[instructions[0]].syntax);
        let declared = operand.map_or(syntax.name.span, |operand| program.operand_span(first, operand));
        let mut warning =
            Diagnostic::new(code, span, format!("`{}` {complaint}", program.instruction_name(first)))
                .label(declared, "declared here");
        if instructions.len() > 1 {
            warning = warning.note(format!(
                "the same goes for {}",
                wording::list(instructions.iter().skip(1).map(|&id| program.instruction_name(id)), "and")
            ));
        }
        out.push(warning.note(note));
    }
}

fn untimed(linter: &Linter, cpu: &Cpu, causes: &mut Causes) {
    let (program, ties) = (linter.program, &linter.expansion.ties);
    let exposed_phases = cpu.machine.phases.values().any(|phase| phase.protection != Protection::Protected);
    if !(linter.levels.wants(Code::UntimedOperand)
        || linter.levels.wants(Code::UntimedImmediate)
        || exposed_phases)
    {
        return;
    }
    let at_first_execute =
        || cpu.machine.phases.values().filter(|phase| phase.value == cpu.machine.first_execute);
    let default_is_exposed = at_first_execute().any(|phase| phase.protection != Protection::Protected);
    // A subunit that times no read at all has plainly chosen the default for them.
    let is_exposed = |behavior: &Behavior, leaf: &Leaf| {
        let (mut exposed, mut times_reads) = (default_is_exposed, false);
        behavior.body.walk(&mut |body| {
            exposed |= body.accesses.iter().any(|access| access.protection == Protection::Unprotected);
            times_reads |= body.accesses.iter().any(|access| access.verb.reads());
        });
        exposed && (times_reads || leaf.direction == Direction::Out)
    };
    for (id, class) in linter.model.classes.entries() {
        for behavior in
            cpu.behaviors_of(id).filter(|behavior| ties.outlines[behavior.class] == ties.outlines[id])
        {
            let Some(subunit) = behavior.subunit else { continue };
            for (index, leaf) in (0..).zip(&program.shapes[class.shape].leaves) {
                let never_timed = leaf.is_implicit() && leaf.direction == Direction::Unmarked;
                if never_timed
                    || behavior.body.times(index, leaf)
                    || linter.renamed_operands.contains(&(class.shape, index))
                {
                    continue;
                }
                let (code, note) = match leaf.direction {
                    _ if !leaf.is_register() => {
                        (Code::UntimedImmediate, "an immediate needs a rule only to claim a resource")
                    }
                    _ if is_exposed(behavior, leaf) && linter.levels.wants(Code::UntimedUnprotected) => (
                        Code::UntimedUnprotected,
                        "this pipeline does not stall, so code scheduled by a wrong default would compute wrong values",
                    ),
                    Direction::Out => (Code::UntimedOperand, "it gets the default latency of 1"),
                    _ => (Code::UntimedOperand, "it is taken to be read in the first execute phase"),
                };
                if linter.levels.wants(code) {
                    let complaint = format!(
                        "has no rule for its operand `{}` in `{}`",
                        &program.names[leaf.path],
                        program.text(subunit)
                    );
                    causes.add(linter, (code, subunit.span, complaint), id, Some(index), note);
                }
            }
        }
    }
}

fn mistyped(linter: &Linter, cpu: &Expanded, causes: &mut Causes) {
    let program = linter.program;
    for &(instance, class) in &cpu.type_misses {
        let instruction = linter.model.classes[class].members[0];
        let (shape, traced) =
            (program.shape_of(instruction), trace(program, &cpu.instances[instance], instruction));
        let outcomes = || {
            traced.rules.iter().filter(|(_, excluded)| excluded.is_none()).filter_map(|(rule, _)| {
                let reference = rule.operand()?;
                Some((reference, rule.syntax.verb, shape.find(program, reference, Some(rule.syntax.verb))))
            })
        };
        for (reference, verb, outcome) in outcomes() {
            let (Err(Miss::Type(index)), Some(ty)) = (outcome, reference.ty) else { continue };
            let leaf = &shape.leaves[index as usize];
            let covered = outcomes().any(|(_, other, found)| {
                found == Ok(Target::Operand(index)) && other.writes() == verb.writes()
            });
            if leaf.is_register() && leaf.admits(Some(verb)) && !covered {
                let complaint = format!(
                    "has `{}` of type `{}`, which `{}` does not cover",
                    &program.names[leaf.path],
                    program.type_name(leaf.field_type),
                    program.text(ty)
                );
                causes.add(
                    linter,
                    (Code::OperandType, reference.span, complaint),
                    class,
                    Some(index),
                    "the rule is dropped, and no other one times the operand",
                );
            }
        }
    }
}

fn mistested(linter: &Linter, cpu: &Expanded, causes: &mut Causes) {
    let (program, ties) = (linter.program, &linter.expansion.ties);
    for instance in cpu.instances.iter().filter(|instance| instance.conditional) {
        for &(class, _) in instance.site.subunit.map_or(&[][..], |subunit| &ties.clients[subunit]) {
            let instruction = linter.model.classes[class].members[0];
            let checks = trace(program, instance, instruction).checks;
            let operand = |reference: &OperandRef| checked_operand(program, instruction, reference);
            let asks_kind = |index| {
                checks.iter().any(|(check, _)| matches!(check, Check::IsImmediate(asked) if operand(asked).is_some_and(|found| found.0 == index)))
            };
            for &(check, span) in &checks {
                for reference in
                    check.operands().filter(|reference| !linter.renamed_references.contains(&reference.span))
                {
                    let name = |index| program.shape_of(instruction).operand_name(&program.names, index);
                    let complaint = match (check, operand(reference), &reference.target) {
                        (_, None, OperandTarget::Path(path, _)) => {
                            let mut shapes = linter.clients.shapes(linter.clients.holder_of_check(span));
                            if shapes.any(|shape| program.shapes[shape].named(path.name).next().is_some()) {
                                continue;
                            }
                            format!("has no operand `{}` for this test to read", program.text(*path))
                        }
                        (Check::IsRegister(_) | Check::IsImmediate(_), ..) => continue,
                        (_, None, _) => format!(
                            "has no operand {} for this test to read",
                            linter.sources.text(reference.span)
                        ),
                        (
                            Check::Immediate { .. },
                            Some((index, Some(Type::Class(_) | Type::Register(_)))),
                            _,
                        ) if !asks_kind(index) => {
                            format!("has the register `{}` where this test reads an immediate", name(index))
                        }
                        (
                            Check::Register { .. }
                            | Check::NoRegister(_)
                            | Check::SameRegister(..)
                            | Check::IsVirtual(_)
                            | Check::MappedRegister(..),
                            Some((index, Some(Type::Operand(_)))),
                            _,
                        ) => {
                            format!("has `{}`, which is no register, where this test reads one", name(index))
                        }
                        _ => continue,
                    };
                    let index = operand(reference).map(|found| found.0);
                    causes.add(
                        linter,
                        (Code::PredicateOperand, reference.span, complaint),
                        class,
                        index,
                        "the test can never hold for this instruction",
                    );
                }
            }
        }
    }
}
