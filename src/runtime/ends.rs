//! The two ends of a distance: in each case, the write or the read of an operand that counts.

use super::host::Word;
use super::outcome::Bounds;
use super::resolution::Resolved;
use super::rows::{AccessRow, BodyRow, OperandRow, optional, signed};
use super::terms::{End, Tags};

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
    pub fn last(operand: usize, flag: usize) -> Self {
        Pick { operand: Some(operand), flag, latest: true }
    }

    pub fn first(operand: usize, flag: usize) -> Self {
        Pick { operand: Some(operand), flag, latest: false }
    }

    pub fn matches(self, access: AccessRow) -> bool {
        access.flags & self.flag != 0 && (self.operand.is_none() || self.operand == optional(access.operand))
    }

    /// The access with the highest rank counts.
    fn rank(self, phase: i32) -> i64 {
        if self.latest { phase.into() } else { -i64::from(phase) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Directions {
    pub reads: bool,
    pub writes: bool,
}

/// The access of an operand that counts in one case.
#[derive(Clone, Copy)]
pub(crate) struct Side<'t, 'a> {
    pub resolved: Resolved<'t, 'a>,
    pub case: BodyRow,
    /// Blank, and in the first execute phase, if no rule mentions the operand.
    pub access: AccessRow,
    pub phase: i32,
    /// What the accesses have that can tie with it.
    flag: usize,
}

impl<'t, 'a> Resolved<'t, 'a> {
    /// Whether an operand can be read or written: by its direction, or by a `usedef`.
    pub(crate) fn can(&self, operand: usize, flag: usize) -> bool {
        let Some(row) = self.cpu.family().operand_row(self.instruction.opcode, operand) else { return false };
        let against = if flag == AccessRow::READS { OperandRow::OUT } else { OperandRow::IN };
        if row.flags & against == 0 {
            return true;
        }
        self.has_rule(operand, flag)
    }

    fn has_rule(&self, operand: usize, flag: usize) -> bool {
        let mut has_rule = false;
        for body in self.behaviors() {
            self.each_access(body, &mut |access, _| has_rule |= Pick::last(operand, flag).matches(access));
        }
        has_rule
    }

    /// What running code does with an operand: as it is marked, and as the rules use it.
    pub(crate) fn directions(&self, operand: usize) -> Directions {
        let flags =
            self.cpu.family().operand_row(self.instruction.opcode, operand).map_or(0, |row| row.flags);
        let writes = flags == OperandRow::OUT || self.has_rule(operand, AccessRow::WRITES);
        Directions {
            reads: !writes || flags == OperandRow::IN || self.has_rule(operand, AccessRow::READS),
            writes,
        }
    }

    /// Visits the access that `pick` gives in each case that can make a distance differ. Returns `None` if a phase is unknown.
    pub(crate) fn each_side(&self, pick: Pick, visit: &mut dyn FnMut(Side<'t, 'a>)) -> Option<()> {
        let mut known = Some(());
        let (tables, cpu) = (self.cpu.tables, self.cpu.row());
        let minds_units = tables.forwards.count() != 0
            || cpu.itineraries != 0
            || cpu.reorder_buffer > 1 && cpu.has_unbuffered_units != 0;
        let mut last = None;
        self.each_case(&mut |case| {
            // Like units give many cases with the same accesses, and a distance takes a step for each pair.
            let accesses =
                (!minds_units && tables.rests.row(case.rest).choices == 0).then_some(case.accesses);
            if accesses.is_none() || accesses != last {
                known = known.and(self.each_side_in(case, pick, visit));
            }
            last = accesses;
        });
        known
    }

    /// The same for one case. A behavior that has too many cases keeps its choices, and then each access that
    /// could be the one is visited.
    pub(crate) fn each_side_in(
        &self,
        case: BodyRow,
        pick: Pick,
        visit: &mut dyn FnMut(Side<'t, 'a>),
    ) -> Option<()> {
        let side = |access, phase| Side { resolved: *self, case, access, phase, flag: pick.flag };
        let picked =
            |part: BodyRow| self.cpu.tables.accesses.list(part.accesses).filter(|&it| pick.matches(it));
        // `None` if a phase is unknown, and `Some(None)` if the part has no such access.
        let best_of = |part: BodyRow| {
            picked(part).try_fold(None, |best: Option<i64>, it| {
                Some(best.max(Some(pick.rank(self.phase(it.phase)?))))
            })
        };
        let mut known = Some(());
        let mut measure = |part| {
            let best = best_of(part);
            known = known.and(best.map(drop));
            best.flatten()
        };
        let guaranteed = self.fold(case, &mut measure, Ord::max, Ord::min);
        known?;
        if guaranteed.is_none() {
            visit(side(AccessRow::default(), self.cpu.row().first_execute as i32));
        }
        self.parts(case, true, &mut |part, _| {
            let best = best_of(part).flatten();
            // Of accesses that tie, one will do unless they differ in a tag or a bypass.
            let mut last = None;
            for access in picked(part) {
                let phase = self.phase(access.phase).unwrap_or_default();
                if Some(pick.rank(phase)) == best
                    && best >= guaranteed
                    && last.replace(access) != Some(access)
                {
                    visit(side(access, phase));
                }
            }
        });
        Some(())
    }

    /// Visits each def that could give an operand its value, and adds the cases where none does.
    pub(crate) fn each_write(
        &self,
        written: usize,
        bounds: &mut Bounds,
        visit: &mut dyn FnMut(&mut Bounds, Side<'t, 'a>),
    ) {
        let known = self.each_side(Pick::last(written, AccessRow::GIVES_VALUE), &mut |write| {
            if write.is_mentioned() { visit(bounds, write) } else { self.add_default(write.case, bounds) }
        });
        bounds.require(known);
    }

    /// Visits an operand's first use in each case. Returns `None` if a phase is unknown.
    pub(crate) fn each_read(&self, read: usize, visit: &mut dyn FnMut(Side<'t, 'a>)) -> Option<()> {
        self.each_side(Pick::first(read, AccessRow::READS), visit)
    }
}

impl Side<'_, '_> {
    pub fn is_mentioned(&self) -> bool {
        self.access.flags != 0
    }

    /// Adds the distance from this write to a read, on every pair of units.
    #[inline]
    pub fn add_distance(&self, read: Self, bounds: &mut Bounds) {
        let pipeline = self.resolved.cpu.pipeline();
        let protection = self.access.protection.max(read.access.protection);
        self.each_forward(&read, &mut |forward| {
            let write = End { phase: self.phase.into(), tags: self };
            let read = read.is_mentioned().then_some(End { phase: read.phase.into(), tags: &read });
            match pipeline.derive(write, read, forward) {
                Some(terms) => bounds.add(terms.sum(), protection),
                None => self.resolved.add_default(self.case, bounds),
            }
        });
    }

    /// Visits the `forward` entry for each pair of units that this write and a read may be on.
    pub fn each_forward(&self, read: &Self, visit: &mut dyn FnMut(i64)) {
        let cpu = self.resolved.cpu;
        if cpu.tables.forwards.count() == 0 {
            return visit(0);
        }
        self.resolved.units(self.case, &mut |producer| {
            let list = producer.and_then(|unit| cpu.unit_row(unit)).map_or(0, |unit| unit.forwards);
            read.resolved.units(read.case, &mut |consumer| {
                let entry = cpu.tables.forwards.list(list).find(|it| Some(it.consumer) == consumer);
                visit(entry.map_or(0, |forward| signed(forward.cycles).into()));
            });
        });
    }

    /// Visits the access, and those that surely apply and tie with it.
    fn each_tied(&self, visit: &mut dyn FnMut(AccessRow)) {
        visit(self.access);
        if !self.is_mentioned() {
            return;
        }
        self.resolved.each_access(self.case, &mut |other, certain| {
            let is_alike = other.flags & self.flag != 0 && other.operand == self.access.operand;
            if certain && is_alike && self.resolved.phase(other.phase) == Some(self.phase) {
                visit(other);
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
            let accepted = self.resolved.cpu.tables.numbers.words(read.bypass_tags);
            if accepted.binary_search(&(tag as Word)).is_ok() {
                largest = largest.max(Some(signed(read.bypass)));
            }
        });
        largest
    }
}
