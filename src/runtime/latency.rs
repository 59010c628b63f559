//! Instruction latency, and the distance from a write to a read.

use super::behaviors::{Pick, Subject, Timed};
use super::cpu::Cpu;
use super::host::Word;
use super::instruction::{Instruction, InstructionKind};
use super::outcome::{Bounds, Distance};
use super::rows::{AccessRow, BodyRow, ClaimRow, OperandRow, optional, signed};
use super::terms::{End, Pipeline, Tags};

impl Cpu<'_> {
    /// The cycles until the instruction's last result is ready, in the worst case.
    ///
    /// An instruction that the CPU does not support has the default latency of its
    /// [`InstructionKind`]. `None` if the answer depends on an immediate that is not known.
    pub fn latency<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<u32> {
        self.subject(instruction.into())?.latency()
    }

    /// The latency of one result when no reader is given: it is read in the first execute phase,
    /// with no forwarding.
    pub fn result_latency<'a>(self, writer: impl Into<Instruction<'a>>, written: usize) -> Option<Distance> {
        let writer = self.subject(writer.into())?;
        writer.can(written, AccessRow::WRITES).then_some(())?;
        let mut bounds = Bounds::new();
        writer.each_write(written, &mut bounds, &mut |bounds, write| {
            bounds.add(self.pipeline().unread::<usize>(write.phase.into()).sum(), write.access.protection)
        });
        bounds.finish()
    }

    pub(crate) fn pipeline(self) -> Pipeline {
        let row = self.row();
        Pipeline { first_execute: row.first_execute as i64, itineraries: row.itineraries != 0 }
    }

    pub(crate) fn forward(self, producer: Option<usize>, consumer: Option<usize>) -> i64 {
        let forwards = producer.and_then(|unit| self.unit_row(unit)).map_or(0, |unit| unit.forwards);
        let entry = self.tables.forwards.list(forwards).find(|forward| Some(forward.consumer) == consumer);
        entry.map_or(0, |forward| signed(forward.cycles).into())
    }
}

impl Subject<'_, '_> {
    /// Whether an operand can be read or written: by its direction, or by a `usedef`.
    pub(crate) fn can(&self, operand: usize, flag: usize) -> bool {
        let against = if flag == AccessRow::READS { OperandRow::OUT } else { OperandRow::IN };
        self.cpu.family().operand_row(self.instruction.opcode, operand).is_some_and(|row| {
            let (pick, mut possible) =
                (Pick { operand: Some(operand), flag, latest: true }, row.flags & against == 0);
            for body in self.behaviors().take(if possible { 0 } else { usize::MAX }) {
                self.parts(body, true, &mut |part, _| {
                    possible |=
                        self.cpu.tables.accesses.list(part.accesses).any(|access| pick.matches(access))
                });
            }
            possible
        })
    }

    pub(crate) fn default_latency(&self) -> i64 {
        match self.instruction.operands.kind() {
            InstructionKind::Ordinary => 1,
            InstructionKind::Transient => 0,
            InstructionKind::Load => self.cpu.row().load_latency as i64,
            InstructionKind::Slow => self.cpu.row().high_latency as i64,
        }
    }

    /// The end of an itinerary's last stage.
    fn stage_latency(&self, body: BodyRow) -> Option<i64> {
        let (tables, mut end) = (self.cpu.tables, Some(0));
        self.parts(body, true, &mut |part, _| {
            for claim in tables
                .claims
                .list(tables.rests.row(part.rest).claims)
                .filter(|claim| claim.kind <= ClaimRow::WEAK)
            {
                end = end
                    .zip(self.phase(claim.phase))
                    .map(|(end, start)| end.max(i64::from(start) + claim.cycles as i64));
            }
        });
        end
    }

    /// Adds the latency of a result that has no terms.
    pub(crate) fn add_default(&self, case: BodyRow, bounds: &mut Bounds) {
        let pipeline = self.cpu.pipeline();
        let stages_end = if pipeline.itineraries { self.stage_latency(case) } else { Some(0) };
        bounds.require(stages_end.map(drop));
        bounds.asks = true;
        bounds.add(pipeline.default_latency(self.default_latency(), stages_end.unwrap_or(0)), 0);
    }

    pub(crate) fn latency(&self) -> Option<u32> {
        if self.row == 0 {
            return u32::try_from(self.default_latency().max(0)).ok();
        }
        let pipeline = self.cpu.pipeline();
        let any_result = Pick { operand: None, flag: AccessRow::GIVES_VALUE, latest: true };
        let mut bounds = Bounds::new();
        self.each_case(&mut |case| {
            let known = if pipeline.itineraries {
                self.stage_latency(case).map(|end| bounds.add(end, 0))
            } else {
                self.candidates(case, any_result, &mut |write| {
                    let phase = write.map_or(pipeline.first_execute, |(_, phase)| phase.into());
                    bounds.add(pipeline.unread::<usize>(phase).sum(), 0);
                })
            };
            bounds.require(known);
        });
        bounds.finish().map(|latency| latency.max)
    }
}

impl<'t, 'a> Subject<'t, 'a> {
    /// Visits the access that `pick` gives in each case. Returns `None` if a phase is unknown.
    pub(crate) fn each_side(&self, pick: Pick, visit: &mut dyn FnMut(Side<'t, 'a>)) -> Option<()> {
        let unmentioned: Timed = (AccessRow::default(), self.cpu.row().first_execute as i32);
        let mut known = Some(());
        self.each_case(&mut |case| {
            known = known.and(self.candidates(case, pick, &mut |picked| {
                let (access, phase) = picked.unwrap_or(unmentioned);
                visit(Side { subject: *self, case, access, phase, flag: pick.flag });
            }));
        });
        known
    }

    pub(crate) fn flow_bounds(&self, written: usize, reader: &Self, read: usize) -> Bounds {
        let mut bounds = Bounds::new();
        self.each_write(written, &mut bounds, &mut |bounds, write| {
            let known = reader.each_read(read, &mut |read| write.add_distance(read, bounds));
            bounds.require(known);
        });
        bounds
    }

    /// Visits each def that could give an operand its value, and adds the cases where none does.
    pub(crate) fn each_write(
        &self,
        written: usize,
        bounds: &mut Bounds,
        visit: &mut dyn FnMut(&mut Bounds, Side<'t, 'a>),
    ) {
        let pick = Pick { operand: Some(written), flag: AccessRow::GIVES_VALUE, latest: true };
        let known = self.each_side(pick, &mut |write| match write.is_mentioned() {
            true => visit(bounds, write),
            false => self.add_default(write.case, bounds),
        });
        bounds.require(known);
    }

    /// Visits an operand's first use in each case. Returns `None` if a phase is unknown.
    pub(crate) fn each_read(&self, read: usize, visit: &mut dyn FnMut(Side<'t, 'a>)) -> Option<()> {
        self.each_side(Pick { operand: Some(read), flag: AccessRow::READS, latest: false }, visit)
    }
}

/// The access of an operand that counts in one case.
#[derive(Clone, Copy)]
pub(crate) struct Side<'t, 'a> {
    pub subject: Subject<'t, 'a>,
    pub case: BodyRow,
    /// Blank, and in the first execute phase, if no rule mentions the operand.
    pub access: AccessRow,
    pub phase: i32,
    /// What the accesses have that can tie with it.
    flag: usize,
}

impl<'t, 'a> Side<'t, 'a> {
    pub fn is_mentioned(&self) -> bool {
        self.access.flags != 0
    }

    /// Adds the distance from this write to a read, on every pair of units.
    #[inline]
    pub fn add_distance(&self, read: Self, bounds: &mut Bounds) {
        let pipeline = self.subject.cpu.pipeline();
        let protection = self.access.protection.max(read.access.protection);
        self.each_forward(&read, &mut |forward| {
            let write = End { phase: self.phase.into(), tags: self };
            let read = read.is_mentioned().then_some(End { phase: read.phase.into(), tags: &read });
            match pipeline.derive(write, read, forward) {
                Some(terms) => bounds.add(terms.sum(), protection),
                None => self.subject.add_default(self.case, bounds),
            }
        });
    }

    /// Visits the `forward` entry for each pair of units that this write and a read may be on.
    pub fn each_forward(&self, read: &Self, visit: &mut dyn FnMut(i64)) {
        let cpu = self.subject.cpu;
        if cpu.tables.forwards.count() == 0 {
            return visit(0);
        }
        self.subject.units(self.case, &mut |from| {
            read.subject.units(read.case, &mut |to| visit(cpu.forward(from, to)));
        });
    }

    /// Visits the access, and those that surely apply and tie with it.
    fn each_tied(&self, visit: &mut dyn FnMut(AccessRow)) {
        visit(self.access);
        self.subject.parts(self.case, true, &mut |part, certain| {
            for other in self.subject.cpu.tables.accesses.list(if certain { part.accesses } else { 0 }) {
                let is_alike = other.flags & self.flag != 0 && other.operand == self.access.operand;
                if is_alike && self.is_mentioned() && self.subject.phase(other.phase) == Some(self.phase) {
                    visit(other);
                }
            }
        });
    }
}

impl Tags for Side<'_, '_> {
    type Tag = usize;

    fn each_given(&self, visit: &mut dyn FnMut(usize)) {
        self.each_tied(&mut |write| optional(write.tag).into_iter().for_each(&mut *visit));
    }

    fn gain(&self, tag: usize) -> Option<i32> {
        let mut largest = None;
        self.each_tied(&mut |read| {
            if self.subject.cpu.tables.numbers.words(read.bypass_tags).binary_search(&(tag as Word)).is_ok() {
                largest = largest.max(Some(signed(read.bypass)));
            }
        });
        largest
    }
}
