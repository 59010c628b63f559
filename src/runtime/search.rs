//! Finds a place for a new instruction, moving the others if it must. The search is complete.
//!
//! First fit settles most cases. Otherwise only the variables that compete with the new one, directly
//! or through others, are searched again: the most constrained first, pruned by bipartite matching.

use super::bundle::{Bundle, Claims, Placed, Variable, Way};
use super::instruction::Resource;
use super::outcome::{Conflict, Protection};
use super::requests::Request;

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'_, S, N> {
    /// Chooses a way for a new variable. On failure the others stay as they were.
    #[inline]
    pub fn settle(&mut self, variable: usize) -> Result<(), Conflict> {
        let is_plain = self.members.last().is_some_and(|member| member.is_plain);
        if is_plain && self.fit_plainly(variable) { Ok(()) } else { self.search(variable, is_plain) }
    }

    fn search(&mut self, variable: usize, is_plain: bool) -> Result<(), Conflict> {
        let verdict = if is_plain { self.rearrange_plainly(variable) } else { None };
        if verdict == Some(true) {
            return Ok(());
        }
        let mut ways = self.variables[variable].ways.range();
        if verdict == Some(false) {
            // Only the reason is still wanted.
            ways = self.nearest_plainly(variable).map_or(ways, |way| way..way + 1);
        }
        let mut nearest: Option<(usize, Conflict)> = None;
        for way in ways {
            match self.first_fit(variable, way) {
                Ok(()) => return Ok(()),
                Err(miss)
                    if nearest.is_none_or(|nearest| miss.0 > nearest.0 || nearest.1 == Conflict::Width) =>
                {
                    nearest = Some(miss)
                }
                Err(_) => {}
            }
        }
        let conflict = nearest.map_or(Conflict::Unit, |nearest| nearest.1);
        if conflict != Conflict::Capacity && verdict.or_else(|| self.rearrange(variable)) == Some(true) {
            Ok(())
        } else {
            Err(conflict)
        }
    }

    /// The error says how many requests were met, and what stopped the next.
    #[inline]
    fn first_fit(&mut self, variable: usize, way: usize) -> Result<(), (usize, Conflict)> {
        let height = self.placed.len();
        self.variables[variable].chosen = way as u32 + 1;
        let is_behavior = self.members.last().is_some_and(|member| member.variable as usize == variable);
        let mut outcome =
            if is_behavior && self.fill().is_none() { Err((0, Conflict::Width)) } else { Ok(()) };
        for (met, at) in self.ways[way].requests.range().enumerate() {
            if outcome.is_err() {
                break;
            }
            let request = self.requests[at];
            outcome = match self.spots(&request).find(|&spot| self.obstacle(&request, spot).is_none()) {
                Some(spot) => self.place_at(variable, at, spot).ok_or((usize::MAX, Conflict::Capacity)),
                None => Err((met, self.shortage(&request))),
            };
        }
        if outcome.is_err() {
            self.placed.truncate(height);
            self.variables[variable].chosen = 0;
        }
        outcome
    }

    #[inline]
    pub fn place_at(&mut self, variable: usize, request: usize, (first, start): (u32, u32)) -> Option<()> {
        self.place(Placed {
            request: request as u32,
            variable: variable as u32,
            first,
            count: self.requests[request].count,
            start,
            filter: 0,
        })
    }

    /// Names a cell that an earlier cycle holds, if one is in the way, since waiting will free it.
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    fn shortage(&self, request: &Request) -> Conflict {
        let obstacle = self
            .spots(request)
            .filter_map(|spot| self.obstacle(request, spot))
            .min_by_key(|obstacle| obstacle.holder.is_some());
        let first_member =
            request.base + request.members(self.cpu.tables).first().map_or(0, |&member| member as u32);
        let (resource, phase, holder) = obstacle
            .map_or((first_member, request.start, Some(request.instruction)), |found| {
                (found.resource, found.phase, found.holder)
            });
        Conflict::Resource {
            resource: Resource(resource),
            phase,
            holder: holder.map(|at| at as usize),
            protection: Protection::from_field(request.protection.into()),
        }
    }

    /// `None` if there is no room to search in.
    fn rearrange(&mut self, variable: usize) -> Option<bool> {
        let (placed, variables) = (self.placed.clone(), self.variables.clone());
        self.open_rivals(variable)?;
        self.unplace(|bundle, variable| bundle.variables[variable as usize].open);
        let solved = self.matching_exists() && self.solve(&mut false);
        if solved {
            self.variables.iter_mut().for_each(|variable| variable.open = false);
        } else {
            (self.placed, self.variables) = (placed, variables);
        }
        Some(solved)
    }

    /// Opens `seed`, and every settled variable that could want a resource that an open one could.
    fn open_rivals(&mut self, seed: usize) -> Option<()> {
        let mut wanted = Claims::<u64, N>::new();
        (0..self.board.layout.words).try_for_each(|_| wanted.push(0))?;
        let (mut next, mut shares_width) = (Some(seed), false);
        while let Some(at) = next {
            self.variables[at] = Variable { open: true, chosen: 0, ..self.variables[at] };
            self.each_resource(at, |resource| {
                wanted[resource / 64] |= 1 << (resource % 64);
                false
            });
            shares_width |= self.variables[at].affects_width
                || self.members.last().is_some_and(|member| member.variable as usize == at);
            let is_rival = |other| {
                let is_wanted = |resource: usize| wanted[resource / 64] >> (resource % 64) & 1 != 0;
                // A modulo table's rows are mostly independent, and searching them together would multiply the work.
                let meets = |open: usize| self.variables[open].open && self.compete(open, other);
                self.each_resource(other, is_wanted) && (!self.mode.is_modulo() || (0..=seed).any(meets))
            };
            next = (0..seed).find(|&other| {
                let Variable { open, affects_width, .. } = self.variables[other];
                !open && (shares_width && affects_width || is_rival(other))
            });
        }
        Some(())
    }

    /// Visits what a variable could claim, until `stop` says so.
    #[inline]
    fn each_resource(&self, variable: usize, mut stop: impl FnMut(usize) -> bool) -> bool {
        self.requests_of(variable).any(|request| {
            request
                .members(self.cpu.tables)
                .iter()
                .any(|&member| stop(request.base as usize + member as usize))
        })
    }

    #[inline]
    pub fn requests_of(&self, variable: usize) -> impl Iterator<Item = &Request> {
        self.ways_of(variable).iter().flat_map(|way| &self.requests[way.requests.range()])
    }

    #[inline]
    pub fn ways_of(&self, variable: usize) -> &[Way] {
        &self.ways[self.variables[variable].ways.range()]
    }

    /// The spots left for a way's most constrained request, counted up to `enough`.
    #[inline]
    pub fn freedom(&self, way: &Way, enough: usize) -> usize {
        let free = |request: &Request| {
            self.spots(request).filter(|&spot| self.obstacle(request, spot).is_none()).take(enough).count()
        };
        self.requests[way.requests.range()].iter().map(free).min().unwrap_or(1)
    }

    /// Matching costs more than a step, so it is used only once the search has had to back up.
    fn solve(&mut self, backed_up: &mut bool) -> bool {
        let mut best = None;
        for variable in (0..self.variables.len()).filter(|&at| self.variables[at].is_undecided()) {
            let enough = best.map_or(4, |(freedom, _)| freedom);
            let freedom = self
                .ways_of(variable)
                .iter()
                .try_fold(0, |sum, way| Some(sum + self.freedom(way, enough)).filter(|&sum| sum < enough));
            if freedom.is_some() || best.is_none() {
                best = Some((freedom.unwrap_or(enough), variable));
            }
            if freedom.is_some_and(|freedom| freedom <= 1) {
                break;
            }
        }
        let Some((freedom, variable)) = best else { return true };
        if freedom > 0 && (!*backed_up || self.matching_exists()) {
            for way in self.variables[variable].ways.range() {
                self.variables[variable].chosen = way as u32 + 1;
                if self.fill().is_some() && self.meet(variable, self.ways[way].requests.range(), backed_up) {
                    return true;
                }
            }
            self.variables[variable].chosen = 0;
        }
        *backed_up = true;
        false
    }

    fn meet(&mut self, variable: usize, requests: core::ops::Range<usize>, backed_up: &mut bool) -> bool {
        let (Some(&request), height) = (self.requests[requests.clone()].first(), self.placed.len()) else {
            return self.solve(backed_up);
        };
        for spot in self.spots(&request) {
            if self.obstacle(&request, spot).is_none()
                && self.place_at(variable, requests.start, spot).is_some()
            {
                if self.meet(variable, requests.start + 1..requests.end, backed_up) {
                    return true;
                }
                let placed = self.placed[height];
                self.placed.truncate(height);
                // If it was in no one's way, another spot would fail in the same manner.
                if !self.could_hinder(&placed, requests.start + 1..requests.end) {
                    break;
                }
            }
        }
        false
    }

    /// Whether a placement blocks a spot of one of `requests`, or of an undecided variable.
    fn could_hinder(&self, placed: &Placed, requests: core::ops::Range<usize>) -> bool {
        let undecided = (0..self.variables.len()).filter(|&at| self.variables[at].is_undecided());
        let later = undecided.flat_map(|at| self.ways_of(at)).flat_map(|way| way.requests.range());
        requests.chain(later).map(|at| &self.requests[at]).any(|request| {
            self.spots(request)
                .any(|spot| placed.touches(spot.0, request.count) && self.clashes(request, spot, placed))
        })
    }
}
