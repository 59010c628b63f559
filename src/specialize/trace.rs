//! Retraces how an instance's rules meet one instruction, for lints and explanations.

use super::fold::{Folded, Folder};
use super::instances::{BoundRule, Instance, Node};
use crate::model::{Check, InstructionId, LatencyId, PredicateId, Type};
use crate::resolve::Program;
use crate::source::Span;
use crate::syntax::ast::{Fus, Ident, OperandRef};

#[derive(Default)]
pub struct Trace<'a> {
    /// Every rule, with the predicate that rules its arm out for this instruction, if one does.
    pub rules: Vec<(&'a BoundRule, Option<Ident>)>,
    /// The `fus` rules that are not ruled out.
    pub fus: Vec<(&'a Fus, LatencyId)>,
    /// The checks that the predicates make on this instruction.
    pub checks: Vec<(&'a Check<OperandRef>, Span)>,
}

pub fn trace<'a>(program: &'a Program, instance: &'a Instance, instruction: InstructionId) -> Trace<'a> {
    let mut trace = Trace::default();
    trace.add(Folder::new(program, instruction), &instance.rules, None);
    trace
}

/// The checks that a predicate makes on an instruction.
pub fn checks(
    program: &Program,
    predicate: PredicateId,
    instruction: InstructionId,
) -> Vec<(&Check<OperandRef>, Span)> {
    let mut checks = Vec::new();
    Folder::new(program, instruction)
        .fold(&program.predicates[predicate].formula, &mut |check, span| checks.push((check, span)));
    checks
}

/// The operand that a check reads, and its type unless it is variadic.
pub fn checked_operand(
    program: &Program,
    instruction: InstructionId,
    reference: &OperandRef,
) -> Option<(u32, Option<Type>)> {
    Folder::new(program, instruction).operand(reference)
}

impl<'a> Trace<'a> {
    fn add(&mut self, folder: Folder<'a>, nodes: &'a [Node], excluded: Option<Ident>) {
        for node in nodes {
            match node {
                Node::Rule(rule) => self.rules.push((rule, excluded)),
                Node::Fus { syntax, latency, .. } => {
                    self.fus.extend(excluded.is_none().then_some((&**syntax, *latency)))
                }
                Node::If(arms) => {
                    let mut rest_excluded = excluded;
                    for arm in arms {
                        let mut arm_excluded = rest_excluded;
                        if let Some((name, id)) = arm.predicate.filter(|_| rest_excluded.is_none()) {
                            match folder.fold(&folder.program.predicates[id].formula, &mut |check, span| {
                                self.checks.push((check, span))
                            }) {
                                Folded::Known(true) => rest_excluded = Some(name),
                                Folded::Known(false) => arm_excluded = Some(name),
                                Folded::Open(_) => {}
                            }
                        }
                        self.add(folder, &arm.rules, arm_excluded);
                    }
                }
            }
        }
    }
}
