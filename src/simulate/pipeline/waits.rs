//! The waits of a region that are no reads of a register: for memory, for the distances of pairs, and for a `res`.

use super::Core;
use super::op::Op;
use crate::code::regions::Region;
use crate::model::Hazard;
use crate::runtime::rows::ClaimRow;
use crate::simulate::dependence::{Dependence, Kind, dependences, has_claim};
use crate::simulate::orders::{self, Running};
use crate::source::Span;
use smallvec::SmallVec;

/// An instruction issues no sooner than `cycles` after the one that ran `back` instructions before it.
#[derive(Clone, Copy)]
pub struct Wait {
    pub back: usize,
    pub cycles: u32,
    pub reason: Reason,
}

#[derive(Clone, Copy)]
pub enum Reason {
    /// The earlier instruction must finish.
    Order,
    /// A distance for the pair is stated there.
    Pair(Span),
    /// It has a `hold` on what the earlier instruction reserves.
    Hold,
}

pub struct Waits {
    pub of_op: Vec<SmallVec<[Wait; 1]>>,
    /// The furthest that one goes back.
    pub reach: usize,
    /// How long after its finish an instruction can still be waited for.
    pub slack: u64,
}

impl Waits {
    pub fn new(core: &Core, region: &Region, ops: &[Op]) -> Self {
        let mut waits = Waits { of_op: vec![SmallVec::new(); ops.len()], reach: 0, slack: 0 };
        if !core.quirks.groups_memory {
            let running = Running { repeats: true, may_alias: core.options.may_alias };
            for (place, orders) in orders::find(&region.lines, running).into_iter().enumerate() {
                for order in orders {
                    let cycles = ops[earlier(place, order.back, ops.len())].latency + ops[place].lead;
                    waits.add(place, Wait { back: order.back, cycles, reason: Reason::Order });
                }
            }
            waits.add_pairs(core, region, ops);
            waits.add_holds(core, ops);
        }
        waits
    }

    /// Moves each instruction to its place among `length` ops.
    pub fn spread(&mut self, places: &[usize], length: usize) {
        let all = std::mem::replace(&mut self.of_op, vec![SmallVec::new(); length]);
        for (old, own) in all.into_iter().enumerate() {
            for wait in own {
                let iterations = wait.back.saturating_sub(old).div_ceil(places.len());
                let back = iterations * length + places[old] - places[earlier(old, wait.back, places.len())];
                self.add(places[old], Wait { back, ..wait });
            }
        }
    }

    fn add(&mut self, place: usize, wait: Wait) {
        self.reach = self.reach.max(wait.back);
        self.of_op[place].push(wait);
    }

    fn add_pairs(&mut self, core: &Core, region: &Region, ops: &[Op]) {
        let Some(longest) = core.machine.pair_distances.values().map(|it| it.cycles).max() else { return };
        let (lines, target) = (&region.lines, core.target);
        let in_sight = sight(core, longest);
        for (place, &line) in lines.iter().enumerate() {
            let before = (1..=lines.len().min(in_sight))
                .rev()
                .map(|back| (back, lines[earlier(place, back, lines.len())]));
            for Dependence { on: back, kind } in dependences(line, before) {
                let hazard = match kind {
                    Kind::WriteAfterWrite(..) => Hazard::WriteAfterWrite,
                    Kind::WriteAfterRead(..) => Hazard::WriteAfterRead,
                    _ => continue,
                };
                let first = earlier(place, back, lines.len());
                if let Some(stated) =
                    target.model.stated_distance(target.cpu, hazard, lines[first].timed_as, line.timed_as)
                {
                    let cycles = between_issues(stated.cycles, &ops[first], &ops[place]);
                    self.add(place, Wait { back, cycles, reason: Reason::Pair(stated.span) });
                }
            }
        }
    }

    fn add_holds(&mut self, core: &Core, ops: &[Op]) {
        let reserves: Vec<bool> = ops.iter().map(|op| has_claim(&op.resolved, ClaimRow::RES)).collect();
        let reserving = ops.iter().zip(&reserves).filter(|(_, reserves)| **reserves);
        let depths = reserving.filter_map(|(op, _)| core.cpu.depth(op.line.instruction()));
        let Some(longest) = depths.max() else { return };
        for (place, op) in ops.iter().enumerate().filter(|(_, op)| has_claim(&op.resolved, ClaimRow::HOLD)) {
            for back in 1..=ops.len().min(sight(core, longest)) {
                let first = earlier(place, back, ops.len());
                let is_fused = back == 1 && ops[first].leads_pair;
                if reserves[first]
                    && !is_fused
                    && let Some(distance) = ops[first].resolved.hold_distance(&op.resolved).flatten()
                {
                    // In order, the recognizer may choose the best behaviors.
                    let cycles = if core.uses_recognizer() { distance.min } else { distance.max };
                    let cycles = between_issues(cycles, &ops[first], op);
                    self.slack = self.slack.max(cycles.saturating_sub(ops[first].latency).into());
                    self.add(place, Wait { back, cycles, reason: Reason::Hold });
                }
            }
        }
    }
}

/// Any instruction further back than this has retired, and a distance of `longest` from it has passed.
fn sight(core: &Core, longest: u32) -> usize {
    /// A distance that has passed can still be part of a chain, which the diagnosis should see.
    const LEAST_SIGHT: u32 = 128;
    core.machine.micro_ops_in_flight() as usize + longest.max(LEAST_SIGHT) as usize * core.width() as usize
}

/// A distance is between two starts, and a load that runs ahead starts before its issue.
fn between_issues(distance: u32, first: &Op, second: &Op) -> u32 {
    (distance + second.lead).saturating_sub(first.lead)
}

/// The place of the instruction that ran `back` before the one at `place`, in a loop of `length`.
pub fn earlier(place: usize, back: usize, length: usize) -> usize {
    (place + length - back % length) % length
}
