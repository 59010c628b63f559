//! Instruction latency, and the distance from a write to a read.

use super::behaviors::{Pick, Subject, Timed};
use super::cpu::Cpu;
use super::host::{self, Word};
use super::instruction::{Instruction, InstructionKind, Opcode};
use super::rows::{AccessRow, BodyRow, ClaimRow, OperandRow, Packed, Quick, optional, signed};

/// What the hardware does when an instruction issues too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Protection {
    /// It stalls, so a short distance only costs time.
    Protected,
    /// It does not stall: an early read sees the old value.
    Unprotected,
    /// The effect lands exactly in its phase, so the distance is exact and not a minimum.
    Hard,
}

impl Protection {
    pub(crate) fn from_field(field: usize) -> Self {
        match field {
            0 => Protection::Protected,
            1 => Protection::Unprotected,
            _ => Protection::Hard,
        }
    }
}

/// The cycles from one instruction's issue to the next one's, over all the choices still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Distance {
    /// The best case.
    pub min: u32,
    /// The worst case, which is always safe.
    pub max: u32,
    /// The weakest guarantee among the phases involved.
    pub protection: Protection,
}

/// Gathers a `Distance` case by case.
#[derive(Clone)]
pub(crate) struct Cases {
    found: Option<Distance>,
    unknown: bool,
}

impl Cases {
    pub fn new() -> Self {
        Cases { found: None, unknown: false }
    }

    pub fn add(&mut self, cycles: i64, protection: usize) {
        let protection = Protection::from_field(protection);
        let cycles = u32::try_from(cycles.max(0)).unwrap_or_else(|_| {
            self.unknown = true;
            0
        });
        let so_far = self.found.unwrap_or(Distance { min: cycles, max: cycles, protection });
        self.found = Some(Distance {
            min: so_far.min.min(cycles),
            max: so_far.max.max(cycles),
            protection: so_far.protection.max(protection),
        });
    }

    /// Takes the outcome of a step that needs a phase.
    pub fn require(&mut self, known: Option<()>) {
        self.unknown |= known.is_none();
    }

    pub fn finish(self) -> Option<Distance> {
        self.found.filter(|_| !self.unknown)
    }
}

impl Cpu<'_> {
    /// The cycles until the instruction's last result is ready, in the worst case.
    ///
    /// An instruction that the CPU does not support has the default latency of its
    /// [`InstructionKind`]. `None` if the answer depends on an immediate that is not known.
    pub fn latency<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<u32> {
        self.subject(instruction.into())?.latency()
    }

    /// The worst case of [`read_after_write`](Self::read_after_write).
    #[inline(always)]
    pub fn operand_latency<'a, 'b>(
        self,
        writer: impl Into<Instruction<'a>>,
        written: usize,
        reader: impl Into<Instruction<'b>>,
        read: usize,
    ) -> Option<u32> {
        let (writer, reader) = (writer.into(), reader.into());
        if !(writer.is_bare && reader.is_bare) {
            return self.read_after_write(writer, written, reader, read).map(|distance| distance.max);
        }
        match self.quick_latency(writer.opcode, written, reader.opcode, read) {
            Some(cycles) => Some(cycles),
            None => self.general_latency(writer.opcode, written, reader.opcode, read),
        }
    }

    /// The answer that the compiler worked out, if it did.
    #[inline(always)]
    fn quick_latency(self, writer: Opcode, written: usize, reader: Opcode, read: usize) -> Option<u32> {
        let number = |starts: &Packed, lists: &[u8], opcode: Opcode, operand: usize| {
            // A window of fixed size needs only one check of bounds.
            let start = starts.get(opcode.index())?;
            let list = lists.get(start..start + 1 + Quick::MOST_OPERANDS)?;
            (operand < usize::from(list[0])).then(|| list[1 + operand % Quick::MOST_OPERANDS])
        };
        let tables = host::constant(self.tables);
        let quick = tables.quick.get(self.index)?;
        let row = number(&tables.quick_writers, &quick.rows, writer, written)?;
        let column = number(&tables.quick_readers, &quick.columns, reader, read)?;
        let cycles = quick.cells.get(usize::from(row) * usize::from(quick.stride) + usize::from(column))?;
        (cycles != usize::from(Quick::UNKNOWN)).then_some(cycles as u32)
    }

    #[cold]
    #[inline(never)]
    fn general_latency(self, writer: Opcode, written: usize, reader: Opcode, read: usize) -> Option<u32> {
        self.read_after_write(writer, written, reader, read).map(|distance| distance.max)
    }

    /// How long after `writer` issues `reader` may, if its operand `read` takes the value of the
    /// writer's operand `written`.
    ///
    /// `None` if an operand does not exist or goes the other way, if an instruction cannot run on
    /// the unit it was given, or if the answer depends on an immediate that is not known.
    pub fn read_after_write<'a, 'b>(
        self,
        writer: impl Into<Instruction<'a>>,
        written: usize,
        reader: impl Into<Instruction<'b>>,
        read: usize,
    ) -> Option<Distance> {
        let (writer, reader) = (self.subject(writer.into())?, self.subject(reader.into())?);
        (writer.can(written, AccessRow::WRITES) && reader.can(read, AccessRow::READS)).then_some(())?;
        Dependence { writer, written, reader, read }.distance()
    }

    /// The latency of one result when no reader is given: it is read in the first execute phase,
    /// with no forwarding.
    pub fn result_latency<'a>(self, writer: impl Into<Instruction<'a>>, written: usize) -> Option<Distance> {
        self.subject(writer.into())?.result_distance(written, self.row().first_execute as i64)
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

    /// The latency of a result for which the formula lacks a phase.
    pub(crate) fn fallback(&self, body: BodyRow, cases: &mut Cases) {
        let stages = if self.cpu.row().itineraries != 0 { self.stage_latency(body) } else { Some(0) };
        cases.require(stages.map(drop));
        cases.add(stages.unwrap_or(0).max(self.default_latency()), 0);
    }

    pub(crate) fn latency(&self) -> Option<u32> {
        let cpu = self.cpu.row();
        let (mut latest, mut always_writes, mut supported) = (None, false, false);
        for body in self.behaviors() {
            let mut writes = true;
            if cpu.itineraries != 0 {
                latest = latest.max(Some(self.stage_latency(body)?));
            } else {
                self.candidates(
                    body,
                    Pick { operand: None, flag: AccessRow::GIVES_VALUE, latest: true },
                    &mut |write| match write {
                        Some((_, phase)) => {
                            latest = latest.max(Some(i64::from(phase) - cpu.first_execute as i64 + 1))
                        }
                        None => writes = false,
                    },
                )?;
            }
            (always_writes, supported) = (always_writes || writes, true);
        }
        let without_writes = if !supported { self.default_latency() } else { i64::from(!always_writes) };
        u32::try_from(latest.unwrap_or(0).max(without_writes)).ok()
    }

    /// The distance to a read in phase `read`, counting any forwarding into that phase.
    pub(crate) fn result_distance(&self, written: usize, read: i64) -> Option<Distance> {
        self.can(written, AccessRow::WRITES).then_some(())?;
        let mut cases = Cases::new();
        self.each_write(written, &mut cases, &mut |cases, _, (write, phase)| {
            cases.add(i64::from(phase) - read + 1, write.protection)
        });
        cases.finish()
    }

    /// Visits each def that could give an operand its value, and adds the cases where none does.
    pub(crate) fn each_write(
        &self,
        written: usize,
        cases: &mut Cases,
        visit: &mut dyn FnMut(&mut Cases, BodyRow, Timed),
    ) {
        let pick = Pick { operand: Some(written), flag: AccessRow::GIVES_VALUE, latest: true };
        for body in self.behaviors_or_nothing() {
            let known = self.candidates(body, pick, &mut |write| match write {
                Some(write) => visit(cases, body, write),
                None => self.fallback(body, cases),
            });
            cases.require(known);
        }
    }

    /// Visits each use that could be an operand's first, or `None` where there could be none.
    /// Returns `None` if a phase is unknown.
    pub(crate) fn each_read(&self, read: usize, visit: &mut dyn FnMut(BodyRow, Option<Timed>)) -> Option<()> {
        let pick = Pick { operand: Some(read), flag: AccessRow::READS, latest: false };
        self.behaviors_or_nothing()
            .try_for_each(|body| self.candidates(body, pick, &mut |read| visit(body, read)))
    }

    /// An unsupported instruction is timed like a behavior with no rules.
    pub(crate) fn behaviors_or_nothing(&self) -> impl Iterator<Item = BodyRow> + '_ {
        self.behaviors().chain((self.row == 0).then(BodyRow::default))
    }

    /// Visits `chosen`, and the accesses that surely apply and tie with it.
    fn ties(&self, body: BodyRow, (chosen, phase): Timed, flag: usize, visit: &mut dyn FnMut(AccessRow)) {
        visit(chosen);
        self.parts(body, true, &mut |part, certain| {
            let ties = |other: &AccessRow| {
                other.flags & flag != 0
                    && other.operand == chosen.operand
                    && self.phase(other.phase) == Some(phase)
            };
            self.cpu
                .tables
                .accesses
                .list(if certain { part.accesses } else { 0 })
                .filter(ties)
                .for_each(&mut *visit);
        });
    }
}

pub(crate) struct Dependence<'t, 'a, 'b> {
    pub writer: Subject<'t, 'a>,
    pub written: usize,
    pub reader: Subject<'t, 'b>,
    pub read: usize,
}

impl Dependence<'_, '_, '_> {
    fn distance(&self) -> Option<Distance> {
        let mut cases = Cases::new();
        self.writer.each_write(self.written, &mut cases, &mut |cases, producer, write| {
            let known = self.reader.each_read(self.read, &mut |consumer, read| {
                self.add_case(cases, (producer, write), (consumer, read))
            });
            cases.require(known);
        });
        cases.finish()
    }

    /// `max(0, D - U + 1 - F)` for one write and one read, on every pair of units.
    #[inline]
    pub fn add_case(
        &self,
        cases: &mut Cases,
        (producer, write): (BodyRow, Timed),
        (consumer, read): (BodyRow, Option<Timed>),
    ) {
        let cpu = self.writer.cpu.row();
        let gap = i64::from(write.1) - read.map_or(cpu.first_execute as i64, |read| read.1.into()) + 1;
        if cpu.itineraries != 0 && (read.is_none() || gap < 0) {
            return self.writer.fallback(producer, cases);
        }
        let bypass = read.map_or(0, |read| self.bypass((producer, write), (consumer, read)));
        let protection = write.0.protection.max(read.map_or(0, |read| read.0.protection));
        self.writer.forwards(producer, &self.reader, consumer, &mut |forward| {
            cases.add(gap - bypass - forward, protection)
        });
    }

    /// Rules that tie in phase act together, so the largest bypass that any pair of them has counts.
    pub fn bypass(&self, (producer, write): (BodyRow, Timed), (consumer, read): (BodyRow, Timed)) -> i64 {
        let mut largest = None;
        self.reader.ties(consumer, read, AccessRow::READS, &mut |read| {
            let accepted = self.reader.cpu.tables.numbers.words(read.bypass_tags);
            if !accepted.is_empty() {
                self.writer.ties(producer, write, AccessRow::GIVES_VALUE, &mut |write| {
                    if optional(write.tag).is_some_and(|tag| accepted.binary_search(&(tag as Word)).is_ok()) {
                        largest = largest.max(Some(signed(read.bypass)));
                    }
                });
            }
        });
        largest.unwrap_or(0).into()
    }
}

impl Subject<'_, '_> {
    /// Visits the `forward` entry for each pair of units that the two behaviors may run on.
    pub(crate) fn forwards(
        &self,
        producer: BodyRow,
        reader: &Subject<'_, '_>,
        consumer: BodyRow,
        visit: &mut dyn FnMut(i64),
    ) {
        if self.cpu.tables.forwards.count() == 0 {
            return visit(0);
        }
        self.units(producer, &mut |from| reader.units(consumer, &mut |to| visit(self.cpu.forward(from, to))));
    }
}
