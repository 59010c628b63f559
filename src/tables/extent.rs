//! Figures that hold for a whole CPU: how early and late it reads, how far ahead it claims, and how
//! much room its largest bundle needs.

use super::{optional_field, signed_field};
use crate::id::IdVec;
use crate::model::{Behavior, BehaviorId, ClaimKind, Cpu, KindId, Machine, Model, Protection, Take};
use crate::runtime::rows::{CpuRow, Room};

/// The default scoreboard's length where claims are computed or do not block, and its greatest.
const SHORT_HORIZON: u64 = 256;
const LONG_HORIZON: u64 = 8192;
/// Instructions with no micro-ops take no room in the cycle, so a bundle can outgrow the issue width.
const SPARE_INSTRUCTIONS: usize = 16;

pub struct Extent<'a> {
    machine: &'a Machine,
    /// For each kind of unit, how many a claim on it takes, and whether one of them blocks.
    lineages: IdVec<KindId, (usize, bool)>,
    /// The earliest and latest read, bypasses included; `None` if one is computed.
    reads: Option<(i32, i32)>,
    read_protection: Protection,
    protection: Protection,
    horizon: u64,
    /// A stepper then waits for any busy unit.
    is_in_order: bool,
    has_weak_claims: bool,
    has_free_instructions: bool,
    execute_protection: Protection,
    room: Room,
}

impl<'a> Extent<'a> {
    pub fn of(model: &Model, cpu: &'a Cpu, is_wanted: impl Fn(BehaviorId) -> bool) -> Self {
        let machine = &cpu.machine;
        let lineage = |kind| std::iter::successors(Some(kind), |&kind: &KindId| machine.kinds[kind].parent);
        let lineages = machine
            .kinds
            .ids()
            .map(|kind| {
                (lineage(kind).count(), lineage(kind).any(|kind| machine.kinds[kind].buffer == Some(0)))
            })
            .collect();
        let execute = machine
            .phases
            .values()
            .find(|phase| phase.value == machine.first_execute)
            .map_or(Protection::Protected, |phase| phase.protection);
        let mut extent = Extent {
            machine,
            lineages,
            reads: Some((machine.first_execute, machine.first_execute)),
            read_protection: Protection::Protected,
            protection: execute,
            horizon: machine.slots.iter().map(|slot| slot.phase as u64 + 1).max().unwrap_or(1),
            is_in_order: machine.reorder_buffer <= 1,
            has_weak_claims: false,
            has_free_instructions: false,
            execute_protection: execute,
            room: Room::default(),
        };
        let size = |(id, behavior)| if is_wanted(id) { extent.behavior(behavior) } else { (0, 1) };
        let sizes: IdVec<BehaviorId, _> = cpu.behaviors.entries().map(size).collect();
        let offers = model
            .classes
            .ids()
            .map(|class| cpu.row(class).iter().map(|&behavior| sizes[behavior].0).sum::<usize>())
            .max()
            .unwrap_or(0);
        let instructions = machine.issue_width as usize
            + if extent.has_free_instructions { SPARE_INSTRUCTIONS } else { 0 }
            + 1;
        let resource_words =
            (machine.units.len() + machine.slots.len() + machine.resources.len()).div_ceil(64);
        let claims = sizes.iter().map(|size| size.1).max().unwrap_or(1);
        extent.room = Room {
            instructions,
            offers: instructions.saturating_mul(offers.max(1)),
            claims: instructions.saturating_mul(claims).max(resource_words),
        };
        extent
    }

    /// Fills in the CPU's row, and widens `room` to serve it.
    pub fn complete(self, row: CpuRow, room: &mut Room) -> CpuRow {
        room.instructions = room.instructions.max(self.room.instructions);
        room.offers = room.offers.max(self.room.offers);
        room.claims = room.claims.max(self.room.claims);
        let machine = self.machine;
        let common_slot_phase = machine.slots.first().map_or(Some(0), |first| {
            machine.slots.iter().all(|slot| slot.phase == first.phase).then_some(first.phase as usize)
        });
        CpuRow {
            earliest_read: optional_field(self.reads.map(|reads| signed_field(reads.0))),
            latest_read: optional_field(self.reads.map(|reads| signed_field(reads.1))),
            read_protection: self.read_protection as usize,
            execute_protection: self.execute_protection as usize,
            protection: self.protection as usize,
            slot_phase: optional_field(common_slot_phase),
            horizon: self.horizon.min(LONG_HORIZON) as usize,
            has_weak_claims: self.has_weak_claims.into(),
            has_unbuffered_units: self.lineages.iter().any(|lineage| lineage.1).into(),
            ..row
        }
    }

    /// Returns the most requests that the behavior can make, and the most members that they can
    /// take; each plus 1 for the behavior itself.
    fn behavior(&mut self, behavior: &Behavior) -> (usize, usize) {
        let unit = behavior.unit.map(|unit| &self.machine.units[unit]);
        let mut requests = 1 + unit.map_or(0, |unit| {
            usize::from(unit.reserved)
                + if unit.needs_all_slots { unit.slots.len() } else { unit.slots.len().min(1) }
        });
        let (mut run_members, mut last_start, mut busy, mut blocks) = (0, 0, 0, false);
        behavior.body.walk(&mut |body| {
            for access in &body.accesses {
                self.protection = self.protection.max(access.protection);
                if access.verb.reads() {
                    let bypass = access.bypass.as_ref().map_or(0, |bypass| bypass.cycles);
                    let reads = self.reads.zip(access.phase.fixed());
                    self.reads = reads.map(|((earliest, latest), phase)| {
                        (earliest.min(phase + bypass.min(0)), latest.max(phase + bypass.max(0)))
                    });
                    self.read_protection = self.read_protection.max(access.protection);
                }
            }
            for claim in &body.claims {
                self.protection = self.protection.max(claim.protection);
                self.has_weak_claims |= claim.kind == ClaimKind::Weak;
                if claim.kind.is_stage() {
                    self.horizon = self.horizon.max(
                        claim.phase.fixed().map_or(SHORT_HORIZON, |start| start as u64)
                            + u64::from(claim.cycles),
                    );
                    requests += if claim.take == Take::All { claim.members.len() } else { 1 };
                    if let Take::Run { sizes, .. } = &claim.take {
                        run_members += sizes.iter().map(|size| size.values[0] as usize).max().unwrap_or(0);
                    }
                }
            }
            for fus in &body.fus {
                self.has_free_instructions |= fus.micro_ops <= 0;
                for (item, (kinds, blocking)) in
                    fus.items.iter().filter_map(|item| Some((item, self.lineages[item.kind?])))
                {
                    last_start =
                        last_start.max(item.start.fixed().map_or(SHORT_HORIZON, |start| start as u64));
                    (requests, busy, blocks) =
                        (requests + kinds, busy + u64::from(item.cycles), blocks || blocking);
                }
            }
        });
        self.horizon = self.horizon.max((last_start + busy).min(if blocks || self.is_in_order {
            LONG_HORIZON
        } else {
            SHORT_HORIZON
        }));
        (requests, requests + run_members)
    }
}
