//! Distances that keep two instructions in order, where no value passes between them.

use super::behaviors::{Pick, Subject, Timed};
use super::cpu::Cpu;
use super::instruction::{Instruction, Value};
use super::latency::{Cases, Dependence, Distance};
use super::rows::{AccessRow, BodyRow, KindRow, optional};

impl Cpu<'_> {
    /// How long after `first` issues `second` may, if both write one register.
    ///
    /// Where both phases are protected this is LLVM's distance; otherwise it keeps the writes in
    /// order. `None` as for [`read_after_write`](Self::read_after_write).
    pub fn write_after_write<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        first_written: usize,
        second: impl Into<Instruction<'b>>,
        second_written: usize,
    ) -> Option<Distance> {
        let (first, second) = (self.subject(first.into())?, self.subject(second.into())?);
        (first.can(first_written, AccessRow::WRITES) && second.can(second_written, AccessRow::WRITES))
            .then_some(())?;
        let mut cases = Cases::new();
        let picks = (Pick::writes(first_written, true), Pick::writes(second_written, false));
        first.each_pair(&second, picks, &mut cases, &mut |cases, (body, early), (later_body, late)| {
            match early.0.protection.max(late.0.protection) {
                0 if self.reorder_buffer() <= 1 => cases.add(1, 0),
                0 if second.may_keep_old_value(later_body, second_written) => {
                    cases.require(first.latency().map(drop));
                    cases.add(first.latency().unwrap_or(0).into(), 0);
                }
                0 => cases.add(first.uses_unbuffered_unit(body).into(), 0),
                protection => cases.add(i64::from(early.1) - i64::from(late.1) + 1, protection),
            }
        });
        cases.finish()
    }

    /// How long after `reader` issues `writer` may, if it overwrites what the reader reads.
    ///
    /// It is 0 where both phases are protected. `None` as for [`read_after_write`](Self::read_after_write).
    pub fn write_after_read<'a, 'b>(
        self,
        reader: impl Into<Instruction<'a>>,
        read: usize,
        writer: impl Into<Instruction<'b>>,
        written: usize,
    ) -> Option<Distance> {
        let (reader, writer) = (self.subject(reader.into())?, self.subject(writer.into())?);
        (reader.can(read, AccessRow::READS) && writer.can(written, AccessRow::WRITES)).then_some(())?;
        let (mut cases, reverse) = (Cases::new(), Dependence { writer, written, reader, read });
        let picks = (
            Pick { operand: Some(read), flag: AccessRow::READS, latest: true },
            Pick::writes(written, false),
        );
        reader.each_pair(&writer, picks, &mut cases, &mut |cases, (consumer, read), (producer, write)| {
            match read.0.protection.max(write.0.protection) {
                0 => cases.add(0, 0),
                protection => {
                    // Forwarding shows the new value early, so the write must wait that much longer.
                    let gap = i64::from(read.1) - i64::from(write.1)
                        + reverse.bypass((producer, write), (consumer, read));
                    writer.forwards(producer, &reader, consumer, &mut |forward| {
                        cases.add(gap + forward, protection)
                    });
                }
            }
        });
        cases.finish()
    }
}

impl Pick {
    fn writes(operand: usize, latest: bool) -> Self {
        Pick { operand: Some(operand), flag: AccessRow::WRITES, latest }
    }
}

/// An access, and the behavior that makes it.
type Placed = (BodyRow, Timed);

impl Subject<'_, '_> {
    /// Visits each pair of accesses that could be picked. One that no rule mentions is taken to
    /// be in the first execute phase.
    fn each_pair(
        &self,
        other: &Subject<'_, '_>,
        picks: (Pick, Pick),
        cases: &mut Cases,
        visit: &mut dyn FnMut(&mut Cases, Placed, Placed),
    ) {
        let unmentioned = (AccessRow::default(), self.cpu.row().first_execute as i32);
        for body in self.behaviors_or_nothing() {
            let known = self.candidates(body, picks.0, &mut |ours| {
                for other_body in other.behaviors_or_nothing() {
                    let known = other.candidates(other_body, picks.1, &mut |theirs| {
                        visit(
                            cases,
                            (body, ours.unwrap_or(unmentioned)),
                            (other_body, theirs.unwrap_or(unmentioned)),
                        );
                    });
                    cases.require(known);
                }
            });
            cases.require(known);
        }
    }

    /// Whether the instruction is predicated and does not read the register that it may write.
    fn may_keep_old_value(&self, body: BodyRow, written: usize) -> bool {
        let operands = self.instruction.operands;
        let mut predicated = operands.is_predicated();
        self.parts(body, true, &mut |part, _| {
            predicated |= self
                .cpu
                .tables
                .accesses
                .list(part.accesses)
                .any(|access| access.flags & AccessRow::PREDICATE != 0);
        });
        let register = operands.value(written);
        let is_known = matches!(register, Value::Register(_) | Value::Virtual(_));
        let reads_it = |index| {
            index != written
                && is_known
                && operands.value(index) == register
                && self.can(index, AccessRow::READS)
        };
        let mut updates = false;
        self.parts(body, true, &mut |part, certain| {
            let pick = Pick { operand: Some(written), flag: AccessRow::READS, latest: true };
            updates |=
                certain && self.cpu.tables.accesses.list(part.accesses).any(|access| pick.matches(access));
        });
        predicated
            && !updates
            && !(0..self.cpu.family().operand_names(self.instruction.opcode).len()).any(reads_it)
    }

    fn uses_unbuffered_unit(&self, body: BodyRow) -> bool {
        let (tables, kinds) = (self.cpu.tables, self.cpu.row().kinds);
        let is_unbuffered = |kind: &KindRow| optional(kind.buffer) == Some(0);
        let runs_on =
            |kind: KindRow| tables.numbers.indices(kind.instances).any(|unit| unit + 1 == body.unit);
        let mut found = tables.kinds.list(kinds).filter(is_unbuffered).any(runs_on);
        self.parts(body, true, &mut |part, _| {
            let mut named = tables
                .busy
                .list(tables.fus.row(part.fus).items)
                .filter_map(|busy| tables.kinds.nth(kinds, busy.kind));
            found |= named.any(|kind| is_unbuffered(&kind));
        });
        found
    }
}
