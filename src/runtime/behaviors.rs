//! Walks an instruction's behaviors, following every arm that its operands leave possible.

use super::cpu::Cpu;
use super::instruction::Instruction;
use super::rows::{AccessRow, BodyRow, optional};

/// An instruction on a CPU.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'t, 'a> {
    pub cpu: Cpu<'t>,
    pub instruction: Instruction<'a>,
    /// The list of its bodies.
    pub row: usize,
}

/// Which of an operand's accesses counts.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    /// `None` for all operands together.
    pub operand: Option<usize>,
    /// One of the flags of an `AccessRow`.
    pub flag: usize,
    pub latest: bool,
}

impl Pick {
    pub fn matches(self, access: AccessRow) -> bool {
        access.flags & self.flag != 0 && (self.operand.is_none() || self.operand == optional(access.operand))
    }
}

/// An access with its phase.
pub(crate) type Timed = (AccessRow, i32);

impl<'t> Cpu<'t> {
    /// `None` for an opcode of another description, or a unit that cannot run it.
    pub(crate) fn subject<'a>(self, instruction: Instruction<'a>) -> Option<Subject<'t, 'a>> {
        let class = self.tables.opcode_classes.get(instruction.opcode.index())?;
        let row = match instruction.case {
            0 => self.tables.behaviors.get(self.index * self.tables.classes.count() + class)?,
            case => case as usize,
        };
        let subject = Subject { cpu: self, instruction, row };
        (instruction.unit.is_none() || subject.behaviors().next().is_some()).then_some(subject)
    }
}

impl Subject<'_, '_> {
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
        let tables = self.cpu.tables;
        for body in self.behaviors_or_nothing() {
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
    }

    /// Whether every operand that surely goes through a port can lie in the port's class.
    fn ports_reach(&self, case: BodyRow) -> bool {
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

    /// Visits the access that is picked in a case, or `None` if it has none. A behavior that has too
    /// many cases keeps its choices, and then each access that could be the one is visited.
    /// Returns `None` if a phase is unknown.
    pub fn candidates(&self, body: BodyRow, pick: Pick, visit: &mut dyn FnMut(Option<Timed>)) -> Option<()> {
        let accesses = |part: BodyRow| {
            self.cpu.tables.accesses.list(part.accesses).filter(move |&access| pick.matches(access))
        };
        let rank = |phase: i32| if pick.latest { i64::from(phase) } else { -i64::from(phase) };
        let mut known = true;
        let mut best_of = |part| {
            accesses(part)
                .map(|access| self.phase(access.phase))
                .inspect(|phase| known &= phase.is_some())
                .flatten()
                .map(rank)
                .max()
        };
        let guaranteed = self.fold(body, &mut best_of, Ord::max, Ord::min);
        known.then_some(())?;
        if guaranteed.is_none() {
            visit(None);
        }
        self.parts(body, true, &mut |part, _| {
            let timed = accesses(part).filter_map(|access| Some((access, self.phase(access.phase)?)));
            let best = timed.clone().map(|(_, phase)| rank(phase)).max();
            // Of accesses that tie, one will do unless they differ in a tag or a bypass.
            let mut last = None;
            for (access, phase) in timed.filter(|&(_, phase)| Some(rank(phase)) == best && best >= guaranteed)
            {
                if last.replace(access) != Some(access) {
                    visit(Some((access, phase)));
                }
            }
        });
        Some(())
    }
}
