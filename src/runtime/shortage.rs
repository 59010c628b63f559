//! A necessary condition for the undecided variables to be settled: each of their demands can have a
//! cell of its own. It exposes any shortage of like units, slots or pool elements without trying
//! their permutations.
//!
//! A demand is the nth member that a variable takes, whichever way it goes, in its first cycle.
//! Requests that may share a cell with another are left out, which only weakens the test.

use super::bundle::{Bundle, Claims};
use super::matching::Matching;
use super::requests::Request;

#[derive(Clone, Copy, Default)]
struct Demand {
    variable: u32,
    nth: u32,
    /// The resource and the phase.
    cell: Option<(u32, u32)>,
    /// How many demands there were when it was last asked to move.
    asked: u32,
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'_, S, N> {
    pub fn matching_exists(&mut self) -> bool {
        let mut demands = Claims::<Demand, N>::new();
        for variable in 0..self.variables.len() {
            if !self.variables[variable].is_undecided() {
                continue;
            }
            let Some(needed) = self.count_demands(variable) else { return false };
            for nth in 0..needed {
                if demands.push(Demand { variable: variable as u32, nth, cell: None, asked: 0 }).is_none() {
                    return true;
                }
                let newest = demands.len() - 1;
                if !(Cells { bundle: self, demands: &mut demands }).augment(newest) {
                    return false;
                }
            }
        }
        true
    }

    /// Marks a variable's possible ways and exclusive requests. `None` if no way is possible.
    fn count_demands(&mut self, variable: usize) -> Option<u32> {
        let mut least = None;
        for way in self.variables[variable].ways.range() {
            self.ways[way].possible = self.freedom(&self.ways[way], 1) > 0;
            if !self.ways[way].possible {
                continue;
            }
            let (requests, mut needed) = (self.ways[way].requests.range(), 0);
            for at in requests.clone() {
                let exclusive =
                    if self.is_exclusive(variable, requests.start, at) { Request::EXCLUSIVE } else { 0 };
                self.requests[at].flags = self.requests[at].flags & !Request::EXCLUSIVE | exclusive;
                needed += if exclusive == 0 { 0 } else { self.requests[at].count };
            }
            least = Some(least.map_or(needed, |least: u32| least.min(needed)));
        }
        least
    }

    #[inline]
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    fn is_exclusive(&self, variable: usize, first_of_way: usize, at: usize) -> bool {
        let (request, tables) = (&self.requests[at], self.cpu.tables);
        let meets = |other: &Request| {
            let theirs = other.members(tables);
            other.start == request.start
                && request.members(tables).iter().any(|&own| {
                    theirs.iter().any(|&member| request.base + own as u32 == other.base + member as u32)
                })
        };
        let may_share = |other: &Request| {
            let same_piece = |own| {
                (0..other.count).any(|theirs| request.piece(tables, own) == other.piece(tables, theirs))
            };
            // Runs of one length are aligned alike, so they overlap wholly or not at all.
            let same_run =
                || (0..request.count).all(|nth| request.piece(tables, nth) == other.piece(tables, nth));
            request.flags & other.flags & Request::SHARES != 0
                && if request.count == other.count { same_run() } else { (0..request.count).any(same_piece) }
                && meets(other)
        };
        let may_repeat = |other: &Request| {
            other.instruction == request.instruction
                && request.flags & other.flags & (Request::FIXED | Request::UNIT) != 0
                && meets(other)
        };
        if request.flags & Request::WEAK != 0 || request.arm.0 != 0 {
            return false;
        }
        if request.flags & (Request::SHARES | Request::FIXED | Request::UNIT) == 0 {
            return true;
        }
        // Of the same variable, only the same way can be chosen along with it.
        let first = if request.flags & Request::SHARES != 0 {
            0
        } else {
            self.members[request.instruction as usize].variable as usize
        };
        let earlier = (first..variable)
            .filter(|&other| self.variables[other].is_undecided())
            .flat_map(|other| self.ways_of(other));
        let mut before = earlier
            .flat_map(|way| &self.requests[way.requests.range()])
            .chain(&self.requests[first_of_way..at]);
        !before.any(|other| may_share(other) || may_repeat(other))
    }

    /// Visits the cells that a demand could have, until `stop` says so.
    fn each_cell(&self, demand: Demand, stop: &mut dyn FnMut((u32, u32)) -> bool) -> bool {
        self.ways_of(demand.variable as usize).iter().filter(|way| way.possible).any(|way| {
            let mut passed = 0;
            let request = self.requests[way.requests.range()]
                .iter()
                .filter(|request| request.flags & Request::EXCLUSIVE != 0)
                .find(|request| {
                    passed += request.count;
                    passed > demand.nth
                });
            request.is_some_and(|request| {
                let mut spots = self.spots(request).filter(|&spot| self.obstacle(request, spot).is_none());
                spots.any(|(first, start)| {
                    (first..first + request.count).any(|resource| stop((resource, start)))
                })
            })
        })
    }
}

struct Cells<'b, 't, S, const N: usize> {
    bundle: &'b Bundle<'t, S, N>,
    demands: &'b mut [Demand],
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Matching for Cells<'_, '_, S, N> {
    type Seat = (u32, u32);

    fn any_seat(&mut self, demand: usize, mut accepts: impl FnMut(&mut Self, Self::Seat) -> bool) -> bool {
        self.bundle.each_cell(self.demands[demand], &mut |cell| accepts(self, cell))
    }

    fn holder(&self, cell: Self::Seat) -> Option<usize> {
        self.demands.iter().position(|demand| demand.cell == Some(cell))
    }

    fn assign(&mut self, demand: usize, cell: Self::Seat) {
        self.demands[demand].cell = Some(cell);
    }

    fn ask(&mut self, demand: usize) -> bool {
        let round = self.demands.len() as u32;
        core::mem::replace(&mut self.demands[demand].asked, round) != round
    }
}
