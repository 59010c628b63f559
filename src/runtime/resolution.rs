//! Resolves an instruction on a CPU: the behaviors and cases that its operands and its unit leave possible.
//!
//! This is the one place where an instruction's timing is decided. From a `Resolved`, `evaluate` answers the tests,
//! `ends` gives the two ends of each distance, and `requests` and `occupancy` the claims. Every query, the
//! recognizer, and all that runs code start from it.

use super::cpu::Cpu;
use super::instruction::Instruction;
use super::rows::{AccessRow, BodyRow, ClaimRow, optional};

/// An instruction on a CPU.
#[derive(Clone, Copy)]
pub(crate) struct Resolved<'t, 'a> {
    pub cpu: Cpu<'t>,
    pub instruction: Instruction<'a>,
    /// The list of its bodies.
    pub row: usize,
}

impl<'t> Cpu<'t> {
    /// `None` for an opcode of another description, or a unit that cannot run it.
    pub(crate) fn resolve<'a>(self, instruction: Instruction<'a>) -> Option<Resolved<'t, 'a>> {
        let class = self.tables.opcode_classes.get(instruction.opcode.index())?;
        let row = match instruction.case {
            0 => self.tables.behaviors.get(self.index * self.tables.classes.count() + class)?,
            case => case as usize,
        };
        let resolved = Resolved { cpu: self, instruction, row };
        (instruction.unit.is_none() || resolved.behaviors().next().is_some()).then_some(resolved)
    }
}

impl Resolved<'_, '_> {
    /// The behaviors that the instruction's unit and placement leave it.
    pub fn behaviors(&self) -> impl Iterator<Item = BodyRow> + Clone + '_ {
        self.cpu.tables.bodies.list(self.row).filter(move |&body| self.admits(body))
    }

    #[inline]
    pub fn admits(&self, body: BodyRow) -> bool {
        let is_like = |given: u32| self.take_the_same(body, self.cpu.tables.bodies.row(given as usize));
        (self.instruction.unit.is_none() || self.has_unit(body))
            && self.instruction.behavior.into_iter().all(is_like)
    }

    /// Whether two behaviors ask for the same resources, so that the machine cannot tell which it runs.
    fn take_the_same(&self, one: BodyRow, other: BodyRow) -> bool {
        let rests = &self.cpu.tables.rests;
        let arms_with_claims = |body: BodyRow| {
            let mut claim = false;
            for (arm, _) in self.choices(body).flat_map(|choice| self.arms(choice)) {
                self.parts(arm, true, &mut |part, _| {
                    claim |= part.fus != 0 || rests.row(part.rest).claims != 0
                });
            }
            if claim { rests.row(body.rest).choices } else { 0 }
        };
        let takes =
            |body: BodyRow| [body.unit, body.fus, rests.row(body.rest).claims, arms_with_claims(body)];
        takes(one) == takes(other)
    }

    /// Visits each case of each behavior that can really run, by all that is known of the operands and
    /// the unit. An unsupported instruction has one case, with no rules.
    pub fn each_case(&self, visit: &mut dyn FnMut(BodyRow)) {
        let mut found = false;
        self.each_possible_case(&mut |case| {
            if self.ports_reach(case) {
                found = true;
                visit(case);
            }
        });
        // Registers that no unit reaches are the recognizer's to refuse.
        if !found {
            self.each_possible_case(visit);
        }
    }

    pub fn each_possible_case(&self, visit: &mut dyn FnMut(BodyRow)) {
        for body in self.behaviors_or_nothing() {
            self.each_case_of(body, visit);
        }
    }

    pub fn each_case_of(&self, body: BodyRow, visit: &mut dyn FnMut(BodyRow)) {
        let tables = self.cpu.tables;
        let cases = tables.rests.row(body.rest).cases;
        if cases == 0 {
            visit(body);
        }
        for case in tables.arms.list(cases) {
            let is_refuted = optional(case.test).and_then(|test| self.test(test)) == Some(false);
            let flat = tables.bodies.row(case.body);
            if !is_refuted && (self.instruction.unit.is_none() || self.has_unit(flat)) {
                visit(flat);
            }
        }
    }

    /// Whether every operand that surely goes through a port can lie in the port's class.
    pub fn ports_reach(&self, case: BodyRow) -> bool {
        let tables = self.cpu.tables;
        let mut reach = true;
        self.parts(case, true, &mut |part, certain| {
            let mut ports = tables.constraints.list(tables.rests.row(part.rest).constraints);
            reach &= !certain || ports.all(|port| self.satisfies(port));
        });
        reach
    }

    /// An unsupported instruction is timed like a behavior with no rules.
    pub(crate) fn behaviors_or_nothing(&self) -> impl Iterator<Item = BodyRow> + '_ {
        self.behaviors().chain((self.row == 0).then(BodyRow::default))
    }

    /// Whether [`units`](Self::units) finds any.
    pub fn has_unit(&self, body: BodyRow) -> bool {
        let mut found = false;
        self.units(body, &mut |unit| found |= unit.is_some());
        found
    }

    /// The units that a behavior may run on: its own, or else those that its `fus` rules name.
    /// Visits `None` if there is no such unit.
    pub fn units(&self, body: BodyRow, visit: &mut dyn FnMut(Option<usize>)) {
        let (tables, mut found) = (self.cpu.tables, false);
        let mut offer = |unit: usize| {
            if self.instruction.unit.is_none_or(|assigned| assigned.0 as usize == unit) {
                found = true;
                visit(Some(unit));
            }
        };
        match optional(body.unit) {
            Some(unit) => offer(unit),
            None => self.parts(body, true, &mut |part, _| {
                for busy in tables.busy.list(tables.fus.row(part.fus).items) {
                    let kind = tables.kinds.nth(self.cpu.row().kinds, busy.kind).unwrap_or_default();
                    tables.numbers.indices(kind.instances).for_each(&mut offer);
                }
            }),
        }
        if !found {
            visit(None);
        }
    }

    /// The arms of a choice that may be taken, each with whether it surely is.
    pub fn arms(&self, choice: usize) -> impl Iterator<Item = (BodyRow, bool)> + '_ {
        let (tables, mut open, mut alone) = (self.cpu.tables, true, true);
        tables.arms.list(choice).filter_map(move |arm| {
            let holds = if open {
                optional(arm.test).map_or(Some(true), |test| self.test(test))
            } else {
                Some(false)
            };
            open &= holds != Some(true);
            alone &= holds.is_some();
            (holds != Some(false)).then(|| (tables.bodies.row(arm.body), alone))
        })
    }

    pub fn choices(&self, body: BodyRow) -> impl Iterator<Item = usize> + '_ {
        self.cpu.tables.numbers.indices(self.cpu.tables.rests.row(body.rest).choices)
    }

    /// Visits a body and the arms that may be taken, each with whether it surely applies.
    pub fn parts(&self, body: BodyRow, certain: bool, visit: &mut dyn FnMut(BodyRow, bool)) {
        visit(body, certain);
        for (arm, taken) in self.choices(body).flat_map(|choice| self.arms(choice)) {
            self.parts(arm, certain && taken, visit);
        }
    }

    /// Visits the accesses of all those parts, each with whether it surely applies.
    pub fn each_access(&self, body: BodyRow, visit: &mut dyn FnMut(AccessRow, bool)) {
        self.parts(body, true, &mut |part, certain| {
            self.cpu.tables.accesses.list(part.accesses).for_each(|access| visit(access, certain))
        });
    }

    pub fn each_claim(&self, body: BodyRow, visit: &mut dyn FnMut(ClaimRow, bool)) {
        let tables = self.cpu.tables;
        self.parts(body, true, &mut |part, certain| {
            tables.claims.list(tables.rests.row(part.rest).claims).for_each(|claim| visit(claim, certain))
        });
    }

    /// Measures each part. `both` joins parts that apply together, `either` arms of which one does.
    pub fn fold<T>(
        &self,
        body: BodyRow,
        measure: &mut dyn FnMut(BodyRow) -> T,
        both: fn(T, T) -> T,
        either: fn(T, T) -> T,
    ) -> T {
        let mut total = measure(body);
        for choice in self.choices(body) {
            if let Some(chosen) =
                self.arms(choice).map(|(arm, _)| self.fold(arm, measure, both, either)).reduce(either)
            {
                total = both(total, chosen);
            }
        }
        total
    }
}
