//! What `fus` rules say of an instruction: its units, micro-ops and throughput.

use super::cpu::Cpu;
use super::instruction::Instruction;
use super::outcome::Conflict;
use super::resolution::Resolved;
use super::rows::{BodyRow, BusyRow, ClaimRow, KindRow, optional};

impl Cpu<'_> {
    /// The most micro-ops that the instruction can take; 1 if no `fus` rule says.
    ///
    /// `None` if the description leaves the count to [`Operands::micro_ops`](super::Operands::micro_ops), and that gives none.
    pub fn micro_ops<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<u32> {
        let resolved = self.resolve(instruction.into())?;
        let mut most = 0;
        for body in resolved.behaviors_or_nothing() {
            most = most.max(resolved.fill(body)?.micro_ops);
        }
        Some(most)
    }

    /// LLVM's reciprocal throughput: the busiest kind of unit's cycles over its instances, or an itinerary's
    /// busiest stage, or else micro-ops over the issue width.
    pub(crate) fn llvm_throughput(self, instruction: Instruction<'_>) -> Option<f64> {
        let (resolved, tables, mut worst) = (self.resolve(instruction)?, self.tables, 0.0f64);
        let instances = |kind: KindRow| tables.numbers.words(kind.instances);
        for body in resolved.behaviors_or_nothing() {
            let mut busiest = 0.0f64;
            for (index, kind) in tables.kinds.list(self.row().kinds).enumerate() {
                // A group is charged for every claim on a part of it.
                let contains = |part: KindRow| {
                    kind.is_group != 0
                        && instances(part).iter().all(|unit| instances(kind).binary_search(unit).is_ok())
                };
                let charges = |busy: BusyRow| {
                    self.lineage(busy.kind).filter(|&(own, row)| own == index || contains(row)).count()
                };
                busiest = busiest
                    .max(f64::from(resolved.busy_cycles(body, &charges)) / instances(kind).len() as f64);
            }
            let claims = if self.row().itineraries != 0 { tables.rests.row(body.rest).claims } else { 0 };
            for stage in tables.claims.list(claims).filter(|_| self.row().is_from_llvm != 0) {
                let choices =
                    if stage.take == ClaimRow::ONE { tables.numbers.words(stage.members).len() } else { 1 };
                busiest = busiest.max(stage.cycles as f64 / choices.max(1) as f64);
            }
            worst = worst.max(if busiest > 0.0 {
                busiest
            } else {
                f64::from(resolved.fill(body)?.micro_ops) / f64::from(self.issue_width())
            });
        }
        Some(worst)
    }

    /// A kind of unit, and those that a claim on it takes along.
    fn lineage(&self, kind: usize) -> impl Iterator<Item = (usize, KindRow)> + '_ {
        let with_row = move |kind| Some((kind, self.tables.kinds.nth(self.row().kinds, kind)?));
        core::iter::successors(with_row(kind), move |(_, row)| with_row(optional(row.parent)?))
    }
}

impl Resolved<'_, '_> {
    fn busy(&self, part: BodyRow) -> impl Iterator<Item = BusyRow> + '_ {
        self.cpu.tables.busy.list(self.cpu.tables.fus.row(part.fus).items)
    }

    /// The most that the lengths of the behavior's items can add up to, each counted `charges` times.
    fn busy_cycles(&self, body: BodyRow, charges: &dyn Fn(BusyRow) -> usize) -> u32 {
        let cycles = |busy: BusyRow| (busy.cycles as u32).saturating_mul(charges(busy) as u32);
        self.fold(
            body,
            &mut |part| self.busy(part).map(cycles).fold(0, u32::saturating_add),
            u32::saturating_add,
            u32::max,
        )
    }

    /// Visits the kind of each item, and of those that it takes along, with whether it surely applies.
    pub(crate) fn each_busy(&self, body: BodyRow, visit: &mut dyn FnMut(usize, BusyRow, bool)) {
        self.parts(body, true, &mut |part, certain| {
            self.busy(part).for_each(|busy| {
                self.cpu.lineage(busy.kind).for_each(|(kind, _)| visit(kind, busy, certain))
            });
        });
    }

    /// Visits each kind of unit that the behavior occupies, with the start and the length. Items for
    /// one kind merge: the first start, and the lengths added.
    pub(crate) fn occupancy(
        &self,
        body: BodyRow,
        visit: &mut dyn FnMut(usize, u32, u32) -> Result<(), Conflict>,
    ) -> Result<(), Conflict> {
        let (mut outcome, mut position) = (Ok(()), 0);
        self.each_busy(body, &mut |kind, _, _| {
            // Under unknown tests any item up to the first certain one may be the first.
            let (mut starts, mut settled, mut first, mut seen) = (Some((u32::MAX, 0)), false, None, 0);
            self.each_busy(body, &mut |other, busy, certain| {
                if other == kind && !settled {
                    let start = self.phase(busy.start).and_then(|start| u32::try_from(start).ok());
                    starts = starts.zip(start).map(|((earliest, latest), start): ((u32, u32), u32)| {
                        (earliest.min(start), latest.max(start))
                    });
                    (first, settled) = (first.or(Some(seen)), certain);
                }
                seen += 1;
            });
            if first == Some(position) && outcome.is_ok() {
                let cycles = self.busy_cycles(body, &|busy| {
                    self.cpu.lineage(busy.kind).filter(|&(own, _)| own == kind).count()
                });
                outcome = starts.ok_or(Conflict::UnknownValue).and_then(|(earliest, latest)| {
                    visit(kind, earliest, cycles.saturating_add(latest - earliest))
                });
            }
            position += 1;
        });
        outcome
    }
}
