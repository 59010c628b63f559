//! Traces what the runtime has resolved back to the model, for the places of its rules. No figure comes from here.

use super::op::Op;
use crate::model::{Body, Part, Path, Role, Target};
use crate::runtime::rows::{BodyRow, optional};
use crate::source::{Ident, Span};
use crate::tables::FIRST_SURPLUS;

pub struct Provenance<'a> {
    /// One for each behavior.
    pub paths: Vec<Path<'a>>,
    /// A predicate that could not be answered, so that the worst case counts.
    pub unanswered: Option<Ident>,
}

impl<'a> Provenance<'a> {
    pub fn of(op: &Op<'a>) -> Self {
        let target = op.line.target;
        let behaviors = target.model.cpus[target.cpu].behaviors_of(target.model.class_of(op.line.timed_as));
        let mut provenance = Provenance { paths: Vec::new(), unanswered: None };
        for (behavior, row) in behaviors.zip(op.resolved.behaviors()) {
            let mut parts = Vec::new();
            provenance.follow(op, row, &behavior.body, &mut parts);
            provenance.paths.push(Path { behavior, parts });
        }
        provenance
    }

    fn follow(&mut self, op: &Op, row: BodyRow, body: &'a Body, parts: &mut Vec<Part<'a>>) {
        let tables = op.resolved.cpu.tables;
        parts.push(Part { body, is_certain: true });
        for (choice, arms) in op.resolved.choices(row).zip(&body.choices) {
            for (row, arm) in tables.arms.list(choice).zip(arms) {
                let holds = optional(row.test).map_or(Some(true), |test| op.resolved.test(test));
                if holds != Some(false) {
                    self.follow(op, tables.bodies.row(row.body), &arm.body, parts);
                }
                match holds {
                    Some(true) => break,
                    Some(false) => {}
                    None => self.unanswered = self.unanswered.or(arm.condition.as_ref().map(|it| it.name)),
                }
            }
        }
    }

    pub fn subunit(&self) -> Option<Span> {
        self.paths[0].behavior.subunit.map(|subunit| subunit.span)
    }

    /// The rule that counts for an operand.
    pub fn rule(&self, timed_by: Option<usize>, role: Role) -> Option<Span> {
        let number = timed_by?;
        let surplus = number.checked_sub(FIRST_SURPLUS);
        let target =
            surplus.map_or(Target::Operand(number as u32), |ordinal| Target::Surplus(ordinal as u32));
        let tie = self.paths[0]
            .ties(target, role, &mut |it| Some(it.phase.fixed().unwrap_or(0).into()))
            .pop()??;
        Some(tie.accesses[0].span)
    }

    pub fn fus(&self) -> Vec<Span> {
        self.paths[0].parts.iter().flat_map(|part| &part.body.fus).map(|fus| fus.span).collect()
    }

    /// Its `fus` rules and claims, or failing those its subunit.
    pub fn claims(&self) -> Vec<Span> {
        let mut spans = self.fus();
        spans.extend(self.paths[0].parts.iter().flat_map(|part| &part.body.claims).map(|claim| claim.span));
        spans.extend(self.subunit().filter(|_| spans.is_empty()));
        spans
    }
}
