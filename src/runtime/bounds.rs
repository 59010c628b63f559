//! Colliding writes, `hold` and `res`, and bounds for when the other instruction is not known.

use super::cpu::Cpu;
use super::ends::Pick;
use super::instruction::Instruction;
use super::outcome::{Bounds, Distance, Protection};
use super::resolution::Resolved;
use super::rows::{AccessRow, BodyRow, ClaimRow, optional, signed};
use super::terms::Terms;
use core::ops::Range;

impl Cpu<'_> {
    /// Whether two writes to one register could land in the same cycle, if `second` issues
    /// `distance` cycles after `first`. `None` as for [`read_after_write`](Self::read_after_write).
    pub fn writes_collide<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        first_written: usize,
        second: impl Into<Instruction<'b>>,
        second_written: usize,
        distance: u32,
    ) -> Option<bool> {
        let mut collide = false;
        self.each_collision((first.into(), first_written), (second.into(), second_written), &mut |own| {
            collide |= own == distance
        })?;
        Some(collide)
    }

    /// The smallest range of distances that holds all those at which [`writes_collide`](Self::writes_collide).
    /// It is empty if the second write always lands later.
    pub fn write_collision<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        first_written: usize,
        second: impl Into<Instruction<'b>>,
        second_written: usize,
    ) -> Option<Range<u32>> {
        let mut range: Option<Range<u32>> = None;
        self.each_collision(
            (first.into(), first_written),
            (second.into(), second_written),
            &mut |distance| {
                let so_far = range.clone().unwrap_or(distance..distance);
                range = Some(so_far.start.min(distance)..so_far.end.max(distance.saturating_add(1)));
            },
        )?;
        Some(range.unwrap_or(0..0))
    }

    fn each_collision(
        self,
        first: (Instruction<'_>, usize),
        second: (Instruction<'_>, usize),
        visit: &mut dyn FnMut(u32),
    ) -> Option<()> {
        let (earlier, later, mut known) = (self.resolve(first.0)?, self.resolve(second.0)?, Some(()));
        earlier.each_landing(first.1, &mut |ours| {
            known = known.and(later.each_landing(second.1, &mut |theirs| {
                u32::try_from(i64::from(ours) - i64::from(theirs)).into_iter().for_each(&mut *visit)
            }));
        })?;
        known
    }

    /// How long after `first` issues `second` may, if it waits with `hold` for a resource that the
    /// first reserves with `res`.
    ///
    /// `Some(None)` if they have no such resource, which leaves them free to swap. `None` if a phase
    /// depends on an unknown immediate, or an instruction cannot run on the unit it was given.
    pub fn hold_distance<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        second: impl Into<Instruction<'b>>,
    ) -> Option<Option<Distance>> {
        self.resolve(first.into())?.hold_distance(&self.resolve(second.into())?)
    }

    /// Bounds on the distance from a result to any read of it on this CPU, for a reader that is not
    /// known, as at the end of a block. `None` also if some read's phase depends on an immediate.
    pub fn result_bound<'a>(self, writer: impl Into<Instruction<'a>>, written: usize) -> Option<Distance> {
        let (writer, row) = (self.resolve(writer.into())?, self.row());
        let (earliest, latest) = (signed(optional(row.earliest_read)?), signed(optional(row.latest_read)?));
        writer.can(written, AccessRow::WRITES).then_some(())?;
        let mut bounds = Bounds::new();
        writer.each_write(written, &mut bounds, &mut |bounds, write| {
            let protection = write.access.protection.max(row.read_protection);
            // The bounds of the reads have their bypasses in them.
            let sum = |read: i32, forward: i32| {
                Terms::<usize> {
                    write: write.phase.into(),
                    read: read.into(),
                    forward: forward.into(),
                    bypass: None,
                }
                .sum()
            };
            writer.units(write.case, &mut |unit| {
                let list = unit.and_then(|unit| self.unit_row(unit)).map_or(0, |unit| unit.forwards);
                let forwards = self.tables.forwards.list(list).map(|forward| signed(forward.cycles));
                bounds.add(sum(earliest, forwards.clone().fold(0, i32::min)), protection);
                bounds.add(sum(latest, forwards.fold(0, i32::max)), protection);
            });
            if row.itineraries != 0 {
                writer.add_default(write.case, bounds);
            }
        });
        bounds.finish()
    }

    /// No read-after-write distance on this CPU is greater, default latencies of loads and slow
    /// instructions aside. `None` if one depends on an immediate.
    ///
    /// This looks at every instruction, so keep the answer.
    pub fn latency_bound(self) -> Option<u32> {
        let mut bound = 0;
        for opcode in self.family().examples() {
            let (resolved, mut last) =
                (self.resolve(opcode.into())?, self.family().operand_names(opcode).len());
            for body in resolved.behaviors() {
                resolved.each_access(body, &mut |access, _| last = last.max(access.operand));
            }
            for written in (0..last).filter(|&operand| resolved.can(operand, AccessRow::WRITES)) {
                bound = bound.max(self.result_bound(opcode, written)?.max);
            }
        }
        Some(bound)
    }

    /// The cycles from an instruction's issue until its last read, write or claim is over.
    pub fn depth<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<u32> {
        let resolved = self.resolve(instruction.into())?;
        let slot_phases = self.tables.slots.list(self.row().slots).map(|slot| slot.phase);
        let mut end = Some(slot_phases.fold(self.row().first_execute, usize::max) as i64 + 1);
        let mut reach = |start: Option<i32>, cycles: usize| {
            end = end.zip(start).map(|(end, start)| end.max(i64::from(start) + cycles as i64))
        };
        for body in resolved.behaviors() {
            resolved.each_access(body, &mut |access, _| reach(resolved.phase(access.phase), 1));
            resolved.each_claim(body, &mut |claim, _| reach(resolved.phase(claim.phase), claim.cycles));
            let occupied = resolved.occupancy(body, &mut |_, start, cycles| {
                reach(i32::try_from(start).ok(), cycles as usize);
                Ok(())
            });
            occupied.ok()?;
        }
        u32::try_from(end?).ok()
    }

    /// How long after its last result an instruction can still be waited for: by an early read, a slow forward, or
    /// a distance for a pair.
    pub(crate) fn longest_wait_after_finish(self) -> u64 {
        const IF_COMPUTED: i64 = 1 << 10;
        let row = self.row();
        let earliness = |read| row.first_execute as i64 - i64::from(signed(read));
        let forwards = (0..self.tables.forwards.count())
            .map(|at| -i64::from(signed(self.tables.forwards.row(at).cycles)));
        let late = optional(row.earliest_read).map_or(IF_COMPUTED, earliness) + forwards.fold(0, i64::max);
        self.tables.pairs.list(row.pairs).map(|pair| pair.cycles as u64).fold(late as u64, u64::max)
    }

    /// The weakest guarantee among the phases that this CPU's rules use. If it is
    /// [`Protected`](Protection::Protected), no order of instructions can give a wrong result.
    pub fn protection(self) -> Protection {
        Protection::from_field(self.row().protection)
    }
}

impl Resolved<'_, '_> {
    pub(crate) fn hold_distance(&self, second: &Self) -> Option<Option<Distance>> {
        let mut bounds = Bounds::new();
        let mut depends = false;
        self.each_case(&mut |reserving| {
            second
                .each_case(&mut |waiting| depends |= self.add_hold(reserving, second, waiting, &mut bounds));
        });
        bounds.finish().map(|distance| depends.then_some(distance))
    }

    /// Adds how long a case of `other` must wait for this one's `res`. False if it has no `hold` on it.
    fn add_hold(
        &self,
        reserving: BodyRow,
        other: &Resolved<'_, '_>,
        waiting: BodyRow,
        bounds: &mut Bounds,
    ) -> bool {
        let members = |claim: ClaimRow| self.cpu.tables.numbers.words(claim.members);
        let mut surely = 0;
        let mut possibly = 0;
        let mut protection = 0;
        let mut depends = false;
        self.each_claim(reserving, &mut |reserve, reserves_surely| {
            if reserve.kind != ClaimRow::RES {
                return;
            }
            other.each_claim(waiting, &mut |hold, holds_surely| {
                let shares = || members(hold).iter().any(|member| members(reserve).contains(member));
                if hold.kind != ClaimRow::HOLD || !shares() {
                    return;
                }
                let phases = self.phase(reserve.phase).zip(other.phase(hold.phase));
                bounds.require(phases.map(drop));
                let wait = phases.map_or(0, |(until, at)| i64::from(until) - i64::from(at) + 1);
                if reserves_surely && holds_surely {
                    surely = surely.max(wait);
                }
                possibly = possibly.max(wait);
                protection = protection.max(reserve.protection).max(hold.protection);
                depends = true;
            });
        });
        bounds.add(surely, protection);
        bounds.add(possibly, protection);
        depends
    }

    /// Visits each phase in which an operand may be written; the first execute phase if no rule says.
    fn each_landing(&self, written: usize, visit: &mut dyn FnMut(i32)) -> Option<()> {
        let pick = Pick::last(written, AccessRow::WRITES);
        let mut known = self.can(written, AccessRow::WRITES).then_some(());
        let picked = self.each_side(pick, &mut |write| {
            if !write.is_mentioned() {
                visit(write.phase);
            }
        });
        self.each_case(&mut |case| {
            self.each_access(case, &mut |write, _| {
                if pick.matches(write) {
                    known = known.and(self.phase(write.phase).map(&mut *visit));
                }
            });
        });
        known.and(picked)
    }
}
