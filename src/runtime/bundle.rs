//! The open bundle: what its instructions ask for, and where each request stands now.
//!
//! Each instruction is one variable for the choice of its behavior, and one more for each request
//! that all its behaviors share, so that the search can move those on their own.

use super::cpu::Cpu;
use super::host::{PerClaim, PerInstruction, PerOffer};
use super::requests::Request;
use super::rows::optional;
use super::scoreboard::Scoreboard;
use super::stack::Stack;
use super::width::Fill;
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

/// How the recognizer runs.
#[derive(Clone, Copy)]
pub(crate) struct Mode {
    /// Every `fus` item blocks its unit, and not only those on a `<0>` unit.
    pub is_strict: bool,
    pub time: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Time {
    Forward,
    /// Each instruction goes before those that are there. `next` is how far ahead the nearest cycle with an
    /// instruction is, and how full.
    Backward {
        next: Option<(u32, Fill)>,
    },
    /// The bundle spans all rows of an interval. `row` is that of the next member.
    Modulo {
        row: u32,
    },
}

impl Mode {
    #[inline]
    pub fn is_modulo(self) -> bool {
        matches!(self.time, Time::Modulo { .. })
    }

    #[inline]
    pub fn is_backward(self) -> bool {
        matches!(self.time, Time::Backward { .. })
    }

    #[inline]
    pub fn row(self) -> u32 {
        if let Time::Modulo { row } = self.time { row } else { 0 }
    }
}

pub(crate) type Claims<T, const N: usize> = Stack<T, PerClaim<T, N>>;

/// `N` multiplies the room that it has.
#[derive(Clone)]
pub(crate) struct Bundle<'t, S, const N: usize = 1> {
    pub cpu: Cpu<'t>,
    pub board: Scoreboard<S>,
    pub width: u32,
    pub mode: Mode,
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
        if self.mode.is_modulo() && request.cycles > self.board.rows && !weak {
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
        let period = if self.mode.is_modulo() { i64::from(self.board.rows) } else { i64::MAX };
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
        if self.mode.is_modulo() {
            let is_settled = !self.variables.iter().any(|variable| variable.affects_width);
            return (is_settled || self.rows_fit(|member| self.chosen_fill(member))).then(Fill::default);
        }
        let mut total = self.board.carried();
        for member in self.members.iter() {
            total = total.join(self.chosen_fill(member), self.width)?;
        }
        self.leaves_room(total).then_some(total)
    }

    fn chosen_fill(&self, member: &Member) -> Fill {
        let chosen = optional(self.variables[member.variable as usize].chosen as usize);
        chosen.map_or(member.least, |way| self.ways[way].fill)
    }

    /// Going backward, a wide instruction must leave room for those that have been issued after it.
    #[inline]
    pub fn leaves_room(&self, fill: Fill) -> bool {
        match self.mode.time {
            Time::Backward { next: Some((distance, next)) } if fill.micro_ops > self.width => {
                next.join(fill.carried(distance, self.width), self.width).is_some()
            }
            _ => true,
        }
    }
}
