//! The waits of a region that are no reads of a register: for memory, and for the distances of pairs.

use super::Core;
use super::op::Op;
use crate::code::regions::Region;
use crate::model::Hazard;
use crate::simulate::dependence::{Dependence, Kind, dependences};
use crate::simulate::orders::{self, Running};
use crate::source::Span;
use smallvec::SmallVec;

/// An instruction issues no sooner than `cycles` after the one that ran `back` instructions before it.
#[derive(Clone, Copy)]
pub struct Wait {
    pub back: usize,
    pub cycles: u32,
    /// Where a distance for the pair is stated. Without one, the earlier instruction must finish.
    pub stated: Option<Span>,
}

pub struct Waits {
    pub of_op: Vec<SmallVec<[Wait; 1]>>,
    /// The furthest that one goes back.
    pub reach: usize,
}

impl Waits {
    pub fn new(core: &Core, region: &Region, ops: &[Op]) -> Self {
        let mut waits = Waits { of_op: vec![SmallVec::new(); ops.len()], reach: 0 };
        if !core.quirks.groups_memory {
            let running = Running { repeats: true, may_alias: core.options.may_alias };
            for (place, orders) in orders::find(&region.lines, running).into_iter().enumerate() {
                for order in orders {
                    let cycles = ops[earlier(place, order.back, ops.len())].latency + ops[place].lead;
                    waits.add(place, Wait { back: order.back, cycles, stated: None });
                }
            }
            waits.add_pairs(core, region, ops);
        }
        waits
    }

    fn add(&mut self, place: usize, wait: Wait) {
        self.reach = self.reach.max(wait.back);
        self.of_op[place].push(wait);
    }

    fn add_pairs(&mut self, core: &Core, region: &Region, ops: &[Op]) {
        /// A distance that has passed can still be part of a chain, which the diagnosis should see.
        const LEAST_SIGHT: u32 = 128;
        let Some(longest) = core.machine.pair_distances.values().map(|it| it.cycles).max() else { return };
        let (lines, target) = (&region.lines, core.target);
        // Any instruction further back has retired, and its distance has passed.
        let in_sight = core.machine.micro_ops_in_flight() as usize
            + longest.max(LEAST_SIGHT) as usize * core.width() as usize;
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
                    // The distance is between their starts, and a load that runs ahead starts before the issue.
                    let cycles = (stated.cycles + ops[place].lead).saturating_sub(ops[first].lead);
                    self.add(place, Wait { back, cycles, stated: Some(stated.span) });
                }
            }
        }
    }
}

/// The place of the instruction that ran `back` before the one at `place`, in a loop of `length`.
pub fn earlier(place: usize, back: usize, length: usize) -> usize {
    (place + length - back % length) % length
}
