//! The open bundle: what its instructions ask for, and where each request stands now.
//!
//! Each instruction is one variable for the choice of its behavior, and one more for each request
//! that all its behaviors share, so that the search can move those on their own.

use super::behaviors::Subject;
use super::cpu::Cpu;
use super::host::{PerClaim, PerInstruction, PerOffer};
use super::outcome::Conflict;
use super::requests::{Ports, Request};
use super::rows::{BodyRow, optional};
use super::scoreboard::{Fill, Scoreboard};
use super::stack::Stack;
use core::ops::Range;

#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn of(range: Range<usize>) -> Self {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Member {
    /// The variable that chooses its behavior.
    pub variable: u32,
    /// Its first request.
    pub request: u32,
    /// In a modulo table, its row and the caller's number for it.
    pub row: u32,
    pub id: usize,
    /// The least that any of its behaviors takes of the cycle.
    pub least: Fill,
    /// Whether the bundle up to here is plain: see `plain`.
    pub is_plain: bool,
}

/// One value of a variable: a behavior, or a shared request.
#[derive(Clone, Copy, Default)]
pub(crate) struct Way {
    pub requests: Span,
    /// Optional.
    pub body: u32,
    pub fill: Fill,
    /// Set by the matching test: each of its requests has a spot left.
    pub possible: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Variable {
    pub ways: Span,
    /// Optional.
    pub chosen: u32,
    /// Whether its ways differ in what they take of the cycle.
    pub affects_width: bool,
    /// Whether the current search may change it.
    pub open: bool,
}

impl Variable {
    #[inline]
    pub fn is_undecided(&self) -> bool {
        self.open && self.chosen == 0
    }
}

/// A request with its members chosen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placed {
    pub request: u32,
    pub variable: u32,
    pub first: u32,
    pub count: u32,
    pub start: u32,
    /// A bit for each resource, modulo 64, of this entry and all those below it.
    pub filter: u64,
}

impl Placed {
    /// Whether it has one of the `count` resources from `first`.
    #[inline]
    pub fn touches(&self, first: u32, count: u32) -> bool {
        self.first < first + count && first < self.first + self.count
    }
}

pub(crate) type Claims<T, const N: usize> = Stack<T, PerClaim<T, N>>;

/// `N` multiplies the room that it has.
#[derive(Clone)]
pub(crate) struct Bundle<'t, S, const N: usize = 1> {
    pub cpu: Cpu<'t>,
    pub board: Scoreboard<S>,
    pub width: u32,
    pub strict: bool,
    /// In a modulo table, the row of the next member.
    pub row: Option<u32>,
    /// The cycle with the least that the members can take of it.
    pub least: Fill,
    pub members: Stack<Member, PerInstruction<Member, N>>,
    pub variables: Claims<Variable, N>,
    pub ways: Stack<Way, PerOffer<Way, N>>,
    pub requests: Stack<Request, PerOffer<Request, N>>,
    pub placed: Claims<Placed, N>,
}

/// What is in a request's way.
#[derive(Clone, Copy)]
pub(crate) struct Obstacle {
    pub resource: u32,
    pub phase: u32,
    /// The position of the instruction in the bundle; `None` for an earlier cycle.
    pub holder: Option<u32>,
}

#[inline]
fn filter_bits(first: u32, count: u32) -> u64 {
    (u64::MAX >> (64 - count.clamp(1, 64))).rotate_left(first % 64)
}

impl<'t, S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'t, S, N> {
    /// Appends the instruction's variables, none of them chosen.
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    pub fn offer(&mut self, subject: &Subject<'_, '_>) -> Result<(), Conflict> {
        let (first_way, mut refusal) = (self.ways.len(), Conflict::Unit);
        let mut has_room = false;
        let first_request = self.requests.len() as u32;
        let row = self.row.unwrap_or(0);
        let protection = self.cpu.row().execute_protection as u8;
        let blank = Request {
            count: 1,
            cycles: 1,
            instruction: self.members.len() as u32,
            protection,
            ..Request::default()
        };
        let (mut least, mut affects_width) = (None::<Fill>, false);
        let (tables, mut ports) = (self.cpu.tables, Ports::default());
        let mut is_plain = self.members.last().is_none_or(|member| member.is_plain);
        // Plain indexing, since this loop is most of the cost of adding an instruction.
        let bodies = tables.bodies.words(subject.row);
        for nth in 0..bodies.len().max(1) {
            let body = bodies.get(nth).map_or(BodyRow::default(), |&body| tables.bodies.row(body as usize));
            if !subject.admits(body) {
                continue;
            }
            let mut fill = subject.fill(body).ok_or(Conflict::UnknownValue)?;
            if self.board.backward {
                fill = fill.mirrored();
            }
            if let Some(operand) = subject.misfit(body, &mut ports) {
                refusal = if refusal == Conflict::Unit { Conflict::Port { operand } } else { refusal };
                continue;
            }
            let joined = self.least.join(fill, self.width);
            if joined.is_some_and(|joined| self.board.has_room_for_spill(joined, self.width)) {
                has_room = true;
            } else {
                refusal = if self.least.is_grouped_against(fill) { Conflict::Group } else { Conflict::Width };
                // Beside other behaviors it is kept, since a removal may make room for it.
                if bodies.len() <= 1 {
                    continue;
                }
            }
            let (first, requests, board) = (self.requests.len(), &mut self.requests, &self.board);
            let mut repeatable = 0;
            subject.requests(body, board.layout, blank, self.strict, &mut |request: Request| {
                let request =
                    Request { start: request.start.saturating_add(row), ..request }.with_mask(tables);
                // An instruction's repeats of a resource may count once, which masks cannot say.
                let own =
                    if request.flags & (Request::FIXED | Request::UNIT) == 0 { 0 } else { request.mask };
                is_plain &= request.mask != 0 && own & repeatable == 0;
                repeatable |= own;
                let in_sight =
                    board.modulo || u64::from(request.start) + u64::from(request.cycles) <= board.rows.into();
                in_sight.then(|| requests.push(request)).flatten().ok_or(Conflict::Capacity)
            })?;
            self.ways
                .push(Way {
                    requests: Span::of(first..self.requests.len()),
                    body: bodies.get(nth).map_or(0, |&body| body as u32 + 1),
                    fill,
                    possible: true,
                })
                .ok_or(Conflict::Capacity)?;
            affects_width |= least.is_some_and(|least| least != fill);
            least = Some(least.map_or(fill, |least| Fill {
                micro_ops: least.micro_ops.min(fill.micro_ops),
                flags: least.flags & fill.flags,
            }));
        }
        let member = Member {
            variable: self.variables.len() as u32,
            request: first_request,
            row,
            id: 0,
            least: least.filter(|_| has_room).ok_or(refusal)?,
            is_plain: is_plain && !affects_width,
        };
        let ways = Span::of(first_way..self.ways.len());
        self.members
            .push(member)
            .and(self.variables.push(Variable { ways, affects_width, ..Variable::default() }))
            .ok_or(Conflict::Capacity)?;
        self.least = self.least.join(member.least, self.width).unwrap_or(self.least);
        self.split_off_shared(ways).ok_or(Conflict::Capacity)
    }

    /// Gives each request that every way has a variable of its own.
    fn split_off_shared(&mut self, ways: Span) -> Option<()> {
        if let [only] = &mut self.ways[ways.range()] {
            // The behavior's own variable can keep one request.
            let shared = only.requests.start..only.requests.end.saturating_sub(1);
            only.requests.start = shared.start.max(shared.end);
            return shared.rev().try_for_each(|at| self.push_shared(at as usize));
        }
        for at in self.ways[ways.start as usize].requests.range().rev() {
            let request = self.requests[at];
            if !self.ways[ways.range()][1..]
                .iter()
                .all(|way| self.requests[way.requests.range()].contains(&request))
            {
                continue;
            }
            for way in &mut self.ways[ways.range()] {
                let own = &mut self.requests[way.requests.range()];
                own.swap(own.iter().rposition(|other| *other == request)?, own.len() - 1);
                way.requests.end -= 1;
            }
            self.push_shared(self.ways[ways.start as usize].requests.end as usize)?;
        }
        Some(())
    }

    #[inline]
    fn push_shared(&mut self, request: usize) -> Option<()> {
        let ways = Span::of(self.ways.len()..self.ways.len() + 1);
        self.variables.push(Variable { ways, ..Variable::default() })?;
        self.ways.push(Way { requests: Span::of(request..request + 1), ..Way::default() })
    }

    /// The first resource and the start of each way to meet a request.
    #[inline]
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    pub fn spots(&self, request: &Request) -> impl Iterator<Item = (u32, u32)> + Clone + use<'t, S, N> {
        let (cpu, Request { base, start, flags, count, .. }) = (self.cpu, *request);
        let members = request.members(cpu.tables);
        members[..(members.len() + 1).saturating_sub(count as usize)]
            .iter()
            .step_by(count.max(1) as usize)
            .map(move |&member| {
                let own_phase = || {
                    cpu.tables.slots.nth(cpu.row().slots, member as usize).map_or(0, |slot| slot.phase as u32)
                };
                (
                    base + member as u32,
                    if flags & Request::SLOT_PHASES == 0 { start } else { start + own_phase() },
                )
            })
    }

    #[inline]
    pub fn obstacle(&self, request: &Request, (first, start): (u32, u32)) -> Option<Obstacle> {
        let weak = request.flags & Request::WEAK != 0;
        if self.board.modulo && request.cycles > self.board.rows && !weak {
            return Some(Obstacle {
                resource: first,
                phase: start.saturating_add(self.board.rows),
                holder: Some(request.instruction),
            });
        }
        for phase in start..start.saturating_add(request.cycles.min(self.board.rows)) {
            if let Some(resource) =
                (first..first + request.count).find(|&resource| self.board.is_taken(resource, phase, weak))
            {
                return Some(Obstacle { resource, phase, holder: None });
            }
        }
        if self.placed.last().is_none_or(|top| top.filter & filter_bits(first, request.count) == 0) {
            return None;
        }
        let mut near = self.placed.iter().filter(|placed| placed.touches(first, request.count));
        near.find(|placed| self.clashes(request, (first, start), placed)).map(|placed| Obstacle {
            resource: first.max(placed.first),
            phase: start.max(placed.start),
            holder: Some(self.requests[placed.request as usize].instruction),
        })
    }

    /// Whether two requests that have a resource in common cannot both be met there.
    pub fn clashes(&self, request: &Request, (first, start): (u32, u32), placed: &Placed) -> bool {
        let other = &self.requests[placed.request as usize];
        let [ours, theirs] = [(start, request.cycles), (placed.start, other.cycles)]
            .map(|(start, cycles)| i64::from(start)..i64::from(start) + i64::from(cycles));
        let period = if self.board.modulo { i64::from(self.board.rows) } else { i64::MAX };
        let comes_round = ours.end.max(theirs.end) - ours.start.min(theirs.start) > period;
        let overlaps = match comes_round {
            false => ours.start < theirs.end && theirs.start < ours.end,
            true => {
                (theirs.start - ours.start).rem_euclid(period) < request.cycles.into()
                    || (ours.start - theirs.start).rem_euclid(period) < other.cycles.into()
            }
        };
        let both = request.flags & other.flags;
        let same_instruction = request.instruction == other.instruction;
        if !overlaps
            || both & Request::WEAK != 0
            || same_instruction && request.arm.0 == other.arm.0 && request.arm.1 != other.arm.1
        {
            return false;
        }
        let mut common = first.max(placed.first)..(first + request.count).min(placed.first + placed.count);
        let same_bits = |member| {
            request.piece(self.cpu.tables, member - first)
                == other.piece(self.cpu.tables, member - placed.first)
        };
        comes_round
            || !(same_instruction && both & (Request::FIXED | Request::UNIT) != 0
                || both & Request::SHARES != 0 && common.all(same_bits))
    }

    #[inline]
    pub fn place(&mut self, placed: Placed) -> Option<()> {
        let below = self.placed.last().map_or(0, |top| top.filter);
        self.placed.push(Placed { filter: below | filter_bits(placed.first, placed.count), ..placed })
    }

    /// Takes back the placements of the variables that `leaves` picks.
    pub fn unplace(&mut self, leaves: impl Fn(&Self, u32) -> bool) {
        let (mut kept, mut filter) = (0, 0);
        for at in 0..self.placed.len() {
            let placed = self.placed[at];
            if !leaves(self, placed.variable) {
                filter |= filter_bits(placed.first, placed.count);
                self.placed[kept] = Placed { filter, ..placed };
                kept += 1;
            }
        }
        self.placed.truncate(kept);
    }

    /// The cycle with the behaviors chosen so far, or `None` if they overfill it.
    pub fn fill(&self) -> Option<Fill> {
        if self.row.is_some() {
            let is_settled = !self.variables.iter().any(|variable| variable.affects_width);
            return (is_settled || self.rows_fit(true)).then(Fill::default);
        }
        let fill = |member: &Member| {
            optional(self.variables[member.variable as usize].chosen as usize)
                .map_or(member.least, |way| self.ways[way].fill)
        };
        let total = self
            .members
            .iter()
            .try_fold(self.board.fill(0), |total, member| total.join(fill(member), self.width))?;
        self.board.has_room_for_spill(total, self.width).then_some(total)
    }
}
