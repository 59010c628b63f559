//! Packs the body of a behavior.

use super::pool::Words;
use super::{CaseLists, FIRST_SURPLUS, PackedCase, Packer, flags, optional_field, signed_field};
use crate::id::{Id, Map, OrderedSet};
use crate::model::{
    Access, AttributeValue, Behavior, Body, Case, Claim, ClaimKind, Constraint, Cpu, Fus, Model, Path, Phase,
    Registers, Sharing, Take, Target, UnitId, ValueKind, ValueSet, Verb,
};
use crate::runtime::rows::*;
use std::sync::Arc;

impl Packer {
    pub(super) fn behavior(&mut self, model: &Model, behavior: &Behavior) -> usize {
        let cases = if behavior.body.choices.is_empty() { 0 } else { self.cases(model, behavior) };
        self.body(model, behavior.unit, &behavior.body, cases)
    }

    /// Empty if they are too many.
    fn cases(&mut self, model: &Model, behavior: &Behavior) -> usize {
        let mut rows = Vec::new();
        for case in Case::list(&[behavior]).unwrap_or_default() {
            rows.push(ArmRow {
                test: optional_field(Some(self.answers(model, &case.answers))),
                body: self.body(model, behavior.unit, &case.paths[0].flattened(), 0),
            });
        }
        self.arms.list(rows)
    }

    pub(super) fn case_lists(&mut self, model: &Model, cpu: &Cpu) -> CaseLists {
        let predicates: Map<_, _> = model.predicates.entries().map(|(id, name)| (name.name, id)).collect();
        let mut known = Map::default();
        let mut lists = CaseLists::default();
        for class in model.classes.ids() {
            if cpu.behaviors_of(class).all(|behavior| behavior.body.choices.is_empty()) {
                continue;
            }
            let mut pack = |case: &Case| {
                let body = |path: &Path| self.body(model, path.behavior.unit, &path.flattened(), 0) as u32;
                let bodies: OrderedSet<u32> = case.paths.iter().map(body).collect();
                PackedCase {
                    answers: case
                        .answers
                        .iter()
                        .map(|it| (predicates[&it.condition.name.name], it.holds))
                        .collect(),
                    bodies: self.bodies.numbers(&bodies.into_iter().collect::<Words>()) as u32,
                }
            };
            let cases = known.entry(cpu.row(class)).or_insert_with(|| {
                let cases = Case::list(&cpu.behaviors_of(class).collect::<Vec<_>>()).ok()?;
                // A case is told by named predicates alone.
                let is_named = cases.iter().flat_map(|case| &case.answers).all(|it| it.condition.has_name());
                is_named.then(|| cases.iter().map(&mut pack).collect())
            });
            lists.insert(class, cases.clone());
        }
        lists
    }

    fn body(&mut self, model: &Model, unit: Option<UnitId>, body: &Body, cases: usize) -> usize {
        let mut accesses: Words = body.accesses.iter().filter_map(|access| self.access(access)).collect();
        accesses.dedup();
        let row = BodyRow {
            unit: optional_field(unit.map(Id::index)),
            accesses: self.accesses.numbers(&accesses),
            fus: self.fus(&body.fus),
            rest: self.rest(model, body, cases),
        };
        self.bodies.row(row)
    }

    fn rest(&mut self, model: &Model, body: &Body, cases: usize) -> usize {
        if body.claims.is_empty() && body.constraints.is_empty() && body.choices.is_empty() {
            return 0;
        }
        let claims: Vec<_> = body.claims.iter().map(|claim| self.claim(claim)).collect();
        let constraints: Vec<_> =
            body.constraints.iter().map(|constraint| self.constraint(model, constraint)).collect();
        let mut choices = Vec::new();
        for choice in &body.choices {
            let mut arms = Vec::new();
            for arm in choice {
                let test = arm.condition.as_ref().map(|condition| self.test(model, &condition.test));
                arms.push(ArmRow { test: optional_field(test), body: self.body(model, None, &arm.body, 0) });
            }
            choices.push(self.arms.list(arms));
        }
        let row = RestRow {
            claims: self.claims.list(claims),
            constraints: self.constraints.list(constraints),
            choices: self.numbers.indices(choices),
            cases,
        };
        self.rests.row(row)
    }

    fn access(&mut self, access: &Access) -> Option<u32> {
        let verb = access.verb;
        let phase = match &self.running {
            Some(running)
                if verb.writes()
                    && running.unknown_phase.is_some_and(|it| access.phase == Phase::Fixed(it)) =>
            {
                &Phase::Fixed(running.substitute?)
            }
            _ => &access.phase,
        };
        let operand = match access.target {
            Target::Operand(index) => Some(index as usize),
            Target::Surplus(ordinal) => self.running.as_ref().map(|_| FIRST_SURPLUS + ordinal as usize),
        };
        let mut row = AccessRow {
            flags: flags([
                (verb.reads(), AccessRow::READS),
                (verb.writes(), AccessRow::WRITES),
                (verb.gives_value(), AccessRow::GIVES_VALUE),
                (verb == Verb::Predicate, AccessRow::PREDICATE),
            ]),
            operand: optional_field(operand),
            phase: self.phase(phase),
            protection: access.protection as usize,
            tag: optional_field(access.tag.map(|tag| self.tags.insert_full(tag).0)),
            ..AccessRow::default()
        };
        if let Some(bypass) = &access.bypass {
            let mut tags: Words =
                bypass.tags.iter().map(|tag| self.tags.insert_full(tag.name).0 as u32).collect();
            tags.sort_unstable();
            row.bypass_tags = self.numbers.numbers(&tags);
            row.bypass = signed_field(bypass.cycles);
        }
        Some(self.accesses.row(row) as u32)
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

    fn constraint(&mut self, model: &Model, constraint: &Constraint) -> ConstraintRow {
        let members = model.members(&constraint.registers).iter().map(|register| register.index());
        let registers =
            *self.register_lists.entry(constraint.registers).or_insert_with(|| self.numbers.indices(members));
        ConstraintRow {
            operand: constraint.operand as usize,
            registers,
            class: if let Registers::Class(class) = constraint.registers { class.index() + 1 } else { 0 },
            satisfiable: constraint.satisfiable.into(),
        }
    }
}
