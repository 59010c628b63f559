//! The search on bit masks, for a plain bundle: one in which every request wants one resource, for
//! itself, in the issue cycle alone. Most bundles are.
//!
//! What it cannot decide quickly, it leaves to the general search.

use super::bundle::{Bundle, Placed, Span};
use super::matching::Matching;
use super::requests::Request;

/// Backtracking has no pruning here, so it gives up before like units can make it slow.
const STEPS: u32 = 256;

#[inline]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// Matches the entries of `placed` to resources. It serves where each of their ways has one request.
struct Moves<'b, 't, S, const N: usize> {
    bundle: &'b mut Bundle<'t, S, N>,
    /// The resources of the bundle, and a bit for each entry that has been asked to move.
    held: u64,
    asked: u64,
    /// Whether failure proves that there is no assignment.
    is_conclusive: bool,
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Matching for Moves<'_, '_, S, N> {
    type Seat = u32;

    #[inline]
    fn any_seat(&mut self, entry: usize, mut accepts: impl FnMut(&mut Self, u32) -> bool) -> bool {
        let mut options = 0;
        for way in self.bundle.ways_of(self.bundle.placed[entry].variable as usize) {
            let [request] = &self.bundle.requests[way.requests.range()] else {
                self.is_conclusive = false;
                return false;
            };
            options |= request.mask;
        }
        bits(options & !self.bundle.board.taken_in(0)).any(|resource| accepts(self, resource))
    }

    #[inline]
    fn holder(&self, resource: u32) -> Option<usize> {
        let is_held = self.held >> resource & 1 != 0;
        is_held.then(|| self.bundle.placed.iter().position(|placed| placed.first == resource))?
    }

    fn assign(&mut self, entry: usize, resource: u32) {
        let Bundle { placed, variables, ways, requests, .. } = self.bundle;
        let placed = &mut placed[entry];
        let variable = &mut variables[placed.variable as usize];
        for way in variable.ways.range().rev() {
            let request = ways[way].requests.start;
            if requests[request as usize].mask >> resource & 1 != 0 {
                (variable.chosen, placed.request, placed.first) = (way as u32 + 1, request, resource);
            }
        }
    }

    #[inline]
    fn ask(&mut self, entry: usize) -> bool {
        // Each entry has one of 64 resources, so only the newest can lack a bit, and nothing asks it twice.
        let bit = 1u64.checked_shl(entry as u32).unwrap_or(0);
        let is_new = self.asked & bit == 0;
        self.asked |= bit;
        is_new
    }
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'_, S, N> {
    #[inline]
    fn held(&self) -> u64 {
        self.placed.last().map_or(0, |top| top.filter)
    }

    /// Takes the first way that fits beside the others, if there is one.
    #[inline]
    pub fn fit_plainly(&mut self, variable: usize) -> bool {
        let (before, height) = (self.board.taken_in(0) | self.held(), self.placed.len());
        for way in self.variables[variable].ways.range() {
            let mut taken = before;
            let fits = self.ways[way].requests.range().all(|request| {
                let free = self.requests[request].mask & !taken;
                taken |= free & free.wrapping_neg();
                free != 0 && self.place_at(variable, request, (free.trailing_zeros(), 0)).is_some()
            });
            if fits {
                self.variables[variable].chosen = way as u32 + 1;
                return true;
            }
            self.placed.truncate(height);
        }
        false
    }

    /// The first of the ways that get furthest beside the others.
    pub fn nearest_plainly(&self, variable: usize) -> Option<usize> {
        let before = self.board.taken_in(0) | self.held();
        let met = |way: usize| {
            let mut taken = before;
            let requests = self.requests[self.ways[way].requests.range()].iter();
            let is_met = |request: &&Request| {
                let free = request.mask & !taken;
                taken |= free & free.wrapping_neg();
                free != 0
            };
            requests.take_while(is_met).count()
        };
        self.variables[variable].ways.range().rev().max_by_key(|&way| met(way))
    }

    /// Whether moving others makes room for `variable`, which is then settled. `None` if undecided.
    pub fn rearrange_plainly(&mut self, variable: usize) -> Option<bool> {
        let (held, entry) = (self.held(), self.placed.len());
        self.placed.push(Placed {
            variable: variable as u32,
            first: u32::MAX,
            count: 1,
            ..Placed::default()
        })?;
        let mut moves = Moves { bundle: self, held, asked: 0, is_conclusive: true };
        if moves.augment(entry) {
            // The filters are out of date.
            self.unplace(|_, _| false);
            return Some(true);
        }
        let is_conclusive = moves.is_conclusive;
        self.placed.truncate(entry);
        if is_conclusive {
            return Some(false);
        }
        let (rivals, mut steps) = (self.rivals(variable)?, STEPS);
        let solved = self.descend(rivals, rivals, self.board.taken_in(0), &mut steps);
        (solved || steps > 0).then_some(solved)
    }

    /// A bit for `seed`, and for each variable that competes with it, directly or through others.
    fn rivals(&self, seed: usize) -> Option<u64> {
        let reach = |variable| self.requests_of(variable).fold(0, |reach, request| reach | request.mask);
        let (mut rivals, mut wanted) = (1u64.checked_shl(seed as u32)?, reach(seed));
        loop {
            let before = wanted;
            for other in bits(!rivals & ((1 << seed) - 1)) {
                let theirs = reach(other as usize);
                if theirs & wanted != 0 {
                    (rivals, wanted) = (rivals | 1 << other, wanted | theirs);
                }
            }
            if wanted == before {
                return Some(rivals);
            }
        }
    }

    /// Settles the variables `left`, newest first. Nothing changes until all of `rivals` are known to fit.
    fn descend(&mut self, rivals: u64, left: u64, taken: u64, steps: &mut u32) -> bool {
        let Some(variable) = left.checked_ilog2().map(|newest| newest as usize) else {
            self.unplace(|_, variable| rivals.checked_shr(variable).is_some_and(|bits| bits & 1 != 0));
            return true;
        };
        self.variables[variable].ways.range().any(|way| {
            let solved = self.descend_way(rivals, left, self.ways[way].requests, taken, steps);
            if solved {
                self.variables[variable].chosen = way as u32 + 1;
            }
            solved
        })
    }

    /// Meets some requests of the newest variable `left`, and then settles the others.
    fn descend_way(&mut self, rivals: u64, left: u64, requests: Span, taken: u64, steps: &mut u32) -> bool {
        let variable = left.ilog2() as usize;
        let Some(request) = requests.range().next() else {
            return self.descend(rivals, left & !(1 << variable), taken, steps);
        };
        let rest = Span { start: requests.start + 1, ..requests };
        let found = bits(self.requests[request].mask & !taken).find(|&resource| {
            *steps = steps.saturating_sub(1);
            *steps > 0 && self.descend_way(rivals, left, rest, taken | 1 << resource, steps)
        });
        // There is room for the largest behavior of every member.
        found.and_then(|resource| self.place_at(variable, request, (resource, 0))).is_some()
    }
}
