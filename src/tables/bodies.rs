//! Packs the body of a behavior.

use super::pool::Words;
use super::{Packer, flags, optional_field, signed_field};
use crate::id::Id;
use crate::resolve::Program;
use crate::resolve::shapes::Target;
use crate::runtime::rows::*;
use crate::specialize::{
    Access, AttributeValue, Body, Claim, ClaimKind, Constraint, Fus, Sharing, Take, UnitId,
};
use crate::syntax::ast::{ValueKind, ValueSet, Verb};
use std::sync::Arc;

impl Packer {
    pub(super) fn body(&mut self, program: &Program, unit: Option<UnitId>, body: &Body) -> usize {
        let mut accesses: Words = body.accesses.iter().map(|access| self.access(access) as u32).collect();
        accesses.dedup();
        let row = BodyRow {
            unit: optional_field(unit.map(Id::index)),
            accesses: self.accesses.numbers(&accesses),
            fus: self.fus(&body.fus),
            rest: self.rest(program, body),
        };
        self.bodies.row(row)
    }

    fn rest(&mut self, program: &Program, body: &Body) -> usize {
        if body.claims.is_empty() && body.constraints.is_empty() && body.choices.is_empty() {
            return 0;
        }
        let claims: Vec<_> = body.claims.iter().map(|claim| self.claim(claim)).collect();
        let constraints: Vec<_> =
            body.constraints.iter().map(|constraint| self.constraint(program, constraint)).collect();
        let mut choices = Vec::new();
        for choice in &body.choices {
            let mut arms = Vec::new();
            for arm in choice {
                let test = arm.test.as_ref().map(|(_, test)| self.test(program, test));
                arms.push(ArmRow { test: optional_field(test), body: self.body(program, None, &arm.body) });
            }
            choices.push(self.arms.list(arms));
        }
        let row = RestRow {
            claims: self.claims.list(claims),
            constraints: self.constraints.list(constraints),
            choices: self.numbers.indices(choices),
        };
        self.rests.row(row)
    }

    fn access(&mut self, access: &Access) -> usize {
        let (rule, verb) = (&access.rule, access.rule.verb);
        let mut row = AccessRow {
            flags: flags([
                (verb.reads(), AccessRow::READS),
                (verb.writes(), AccessRow::WRITES),
                (verb.writes() && verb != Verb::Kill, AccessRow::GIVES_VALUE),
                (verb == Verb::Predicate, AccessRow::PREDICATE),
            ]),
            operand: if let Target::Operand(index) = access.target { index as usize + 1 } else { 0 },
            phase: self.phase(&access.phase),
            protection: access.protection as usize,
            tag: optional_field(rule.tag.map(|tag| self.tags.insert_full(tag.name).0)),
            ..AccessRow::default()
        };
        if let Some((tags, cycles)) = &rule.bypass {
            let mut tags: Words = tags.iter().map(|tag| self.tags.insert_full(tag.name).0 as u32).collect();
            tags.sort_unstable();
            (row.bypass_tags, row.bypass) = (self.numbers.numbers(&tags), signed_field(*cycles));
        }
        self.accesses.row(row)
    }

    fn fus(&mut self, statements: &[Arc<Fus>]) -> usize {
        let (mut row, mut items) = (FusRow::default(), Words::new());
        for fus in statements {
            row.micro_ops = (row.micro_ops + fus.micro_ops.max(0) as usize).min(u32::MAX as usize);
            row.flags |= flags([
                (true, FusRow::PRESENT),
                (fus.flags.begin_group, FusRow::BEGIN_GROUP),
                (fus.flags.end_group, FusRow::END_GROUP),
                (fus.flags.retire_out_of_order, FusRow::RETIRE_OUT_OF_ORDER),
                (fus.micro_ops < 0, FusRow::CALLER_COUNTS),
            ]);
            for item in &fus.items {
                let Some(kind) = item.kind else { continue };
                let busy = BusyRow {
                    kind: kind.index(),
                    start: self.phase(&item.start),
                    cycles: item.cycles as usize,
                };
                items.push(self.busy.row(busy) as u32);
            }
        }
        row.items = self.busy.numbers(&items);
        self.fus.row(row)
    }

    fn claim(&mut self, claim: &Claim) -> ClaimRow {
        let (take, first_index, sizes) = match &claim.take {
            Take::All => (ClaimRow::ALL, 0, 0),
            Take::One => (ClaimRow::ONE, 0, 0),
            Take::Run { first_index, sizes } => {
                (ClaimRow::RUN, *first_index as usize, self.attribute_values(sizes))
            }
        };
        let (sharing, masks) = match &claim.sharing {
            Sharing::Never => (ClaimRow::NEVER, 0),
            Sharing::WholeValue => (ClaimRow::WHOLE_VALUE, 0),
            Sharing::Masks(masks) => (ClaimRow::MASKS, self.attribute_values(masks)),
        };
        ClaimRow {
            kind: match claim.kind {
                ClaimKind::Use => ClaimRow::USE,
                ClaimKind::Weak => ClaimRow::WEAK,
                ClaimKind::Hold => ClaimRow::HOLD,
                ClaimKind::Res => ClaimRow::RES,
            },
            phase: self.phase(&claim.phase),
            cycles: claim.cycles as usize,
            protection: claim.protection as usize,
            members: self.numbers.indices(claim.members.iter().map(|member| member.index())),
            take,
            first_index,
            sizes,
            sharing,
            masks,
            operand: optional_field(claim.operand.map(|operand| operand as usize)),
        }
    }

    fn attribute_values(&mut self, definitions: &[AttributeValue]) -> usize {
        let mut rows = Vec::new();
        for definition in definitions {
            let values: Vec<_> = definition.values.iter().map(|&value| self.constant(value)).collect();
            let set = |set: &ValueSet| match *set {
                ValueSet::Range(low, high) => {
                    ValueSetRow { is_mask: 0, low: self.constant(low), high: self.constant(high) }
                }
                ValueSet::Mask(mask) => ValueSetRow { is_mask: 1, low: self.constant(mask), high: 0 },
            };
            let sets: Vec<_> = definition.condition.iter().flat_map(|test| &test.any_of).map(set).collect();
            let kind = definition.condition.as_ref().map_or(AttributeRow::ALWAYS, |test| match test.kind {
                ValueKind::Literal => AttributeRow::LITERAL,
                ValueKind::Address => AttributeRow::ADDRESS,
                ValueKind::Label => AttributeRow::LABEL,
            });
            rows.push(AttributeRow {
                values: self.numbers.indices(values),
                kind,
                any_of: self.value_sets.list(sets),
            });
        }
        self.attributes.list(rows)
    }

    fn constraint(&mut self, program: &Program, constraint: &Constraint) -> ConstraintRow {
        let members = constraint.registers.members(program).iter().map(|register| register.index());
        let registers =
            *self.register_lists.entry(constraint.registers).or_insert_with(|| self.numbers.indices(members));
        ConstraintRow {
            operand: constraint.operand as usize,
            registers,
            satisfiable: constraint.satisfiable.into(),
        }
    }
}
