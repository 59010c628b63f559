//! Enters an instruction in the bundle: a way for each behavior that it can take, with that way's requests.

use super::bundle::{Bundle, Member, Span, Variable, Way};
use super::outcome::Conflict;
use super::plain::bits;
use super::requests::{Ports, Request};
use super::resolution::Resolved;
use super::rows::BodyRow;
use super::width::Fill;

/// What the ways so far have made of an instruction.
struct Offer {
    /// What all its requests share.
    blank: Request,
    /// The least that any way takes of the cycle.
    least: Option<Fill>,
    affects_width: bool,
    /// Whether the cycle is wide enough for some way.
    has_room: bool,
    is_plain: bool,
    /// The reason to give if it has no room.
    refusal: Conflict,
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'_, S, N> {
    /// Appends the instruction's variables, none of them chosen.
    pub fn offer(&mut self, resolved: &Resolved<'_, '_>) -> Result<(), Conflict> {
        let first_way = self.ways.len();
        let first_request = self.requests.len() as u32;
        let mut offer = Offer {
            blank: Request {
                count: 1,
                cycles: 1,
                instruction: self.members.len() as u32,
                protection: self.cpu.row().execute_protection as u8,
                ..Request::default()
            },
            least: None,
            affects_width: false,
            has_room: false,
            is_plain: self.members.last().is_none_or(|member| member.is_plain),
            refusal: Conflict::Unit,
        };
        self.add_ways(resolved, &mut offer)?;
        let member = Member {
            variable: self.variables.len() as u32,
            request: first_request,
            row: self.mode.row(),
            id: 0,
            least: offer.least.filter(|_| offer.has_room).ok_or(offer.refusal)?,
            is_plain: offer.is_plain && !offer.affects_width,
        };
        let ways = Span::of(first_way..self.ways.len());
        let variable = Variable { ways, affects_width: offer.affects_width, ..Variable::default() };
        self.members.push(member).and(self.variables.push(variable)).ok_or(Conflict::Capacity)?;
        self.least = self.least.join(member.least, self.width).unwrap_or(self.least);
        self.split_off_shared(ways).ok_or(Conflict::Capacity)
    }

    #[inline(always)]
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    fn add_ways(&mut self, resolved: &Resolved<'_, '_>, offer: &mut Offer) -> Result<(), Conflict> {
        let table = &self.cpu.tables.bodies;
        let bodies = table.words(resolved.row);
        // If the gates let none pass, each behavior is tested on its own, which names the operand.
        let passed = resolved.past_the_gates(bodies.len());
        let mut positions = bits(passed);
        let count = if passed == 0 { bodies.len().max(1) } else { passed.count_ones() as usize };
        let mut ports = Ports::default();
        for nth in 0..count {
            let index = bodies.get(positions.next().map_or(nth, |position| position as usize));
            let body = index.map_or(BodyRow::default(), |&index| table.row(index as usize));
            if !resolved.admits(body) {
                continue;
            }
            let mut fill = resolved.fill(body).ok_or(Conflict::UnknownValue)?;
            if self.mode.is_backward() {
                fill = fill.backward();
            }
            let misfit = if passed == 0 { resolved.misfit(body, &mut ports) } else { None };
            if let Some(operand) = misfit {
                if offer.refusal == Conflict::Unit {
                    offer.refusal = Conflict::Port { operand };
                }
                continue;
            }
            let joined = self.least.join(fill, self.width);
            if joined.is_some_and(|joined| self.leaves_room(joined)) {
                offer.has_room = true;
            } else {
                let is_grouped = self.least.is_grouped_against(fill);
                offer.refusal = if is_grouped { Conflict::Group } else { Conflict::Width };
                // Beside other behaviors it is kept, since a removal may make room for it.
                if bodies.len() <= 1 {
                    continue;
                }
            }
            let requests = self.add_requests(resolved, body, offer)?;
            let body = index.map_or(0, |&index| index as u32 + 1);
            self.ways.push(Way { requests, body, fill, possible: true }).ok_or(Conflict::Capacity)?;
            offer.affects_width |= offer.least.is_some_and(|least| least != fill);
            offer.least = Some(offer.least.map_or(fill, |least| Fill {
                micro_ops: least.micro_ops.min(fill.micro_ops),
                flags: least.flags & fill.flags,
            }));
        }
        Ok(())
    }

    #[inline(always)]
    fn add_requests(
        &mut self,
        resolved: &Resolved<'_, '_>,
        body: BodyRow,
        offer: &mut Offer,
    ) -> Result<Span, Conflict> {
        let tables = self.cpu.tables;
        let row = self.mode.row();
        let first = self.requests.len();
        let requests = &mut self.requests;
        let (board, mode) = (&self.board, self.mode);
        let mut repeatable = 0;
        resolved.requests(body, board.layout, offer.blank, mode.is_strict, &mut |request: Request| {
            let request = Request { start: request.start.saturating_add(row), ..request }.with_mask(tables);
            // An instruction's repeats of a resource may count once, which masks cannot say.
            let own = if request.flags & (Request::FIXED | Request::UNIT) == 0 { 0 } else { request.mask };
            offer.is_plain &= request.mask != 0 && own & repeatable == 0;
            repeatable |= own;
            let in_sight =
                mode.is_modulo() || u64::from(request.start) + u64::from(request.cycles) <= board.rows.into();
            in_sight.then(|| requests.push(request)).flatten().ok_or(Conflict::Capacity)
        })?;
        Ok(Span::of(first..self.requests.len()))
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
}
