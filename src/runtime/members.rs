//! Adding an instruction to a bundle, taking one out, and reading the assignment.

use super::bundle::{Bundle, Mode, Span, Time};
use super::cpu::Cpu;
use super::instruction::{Instruction, Resource, Unit};
use super::outcome::{Claim, Conflict};
use super::requests::Request;
use super::rows::optional;
use super::scoreboard::Scoreboard;
use super::stack::Stack;
use super::width::Fill;

impl<'t, S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'t, S, N> {
    pub fn new(cpu: Cpu<'t>, mut words: S, rows: u32, time: Time) -> Self {
        words.as_mut().fill(0);
        Bundle {
            cpu,
            board: Scoreboard { words, layout: cpu.layout(), rows, head: 0 },
            width: cpu.issue_width(),
            mode: Mode { is_strict: false, time },
            least: Fill::default(),
            members: Stack::new(),
            variables: Stack::new(),
            ways: Stack::new(),
            requests: Stack::new(),
            placed: Stack::new(),
        }
    }

    /// Adds the instruction if the whole bundle then fits, and takes it out again unless `keep`.
    pub fn attempt(&mut self, instruction: Instruction<'_>, keep: bool) -> Result<(), Conflict> {
        let resolved = self.cpu.resolve(instruction).ok_or(Conflict::Unit)?;
        let members = self.members.len();
        let variables = self.variables.len();
        let ways = self.ways.len();
        let requests = self.requests.len();
        let least = self.least;
        let outcome = self.offer(&resolved).and_then(|()| {
            if self.mode.is_modulo() && !self.rows_fit(|member| member.least) {
                return Err(Conflict::Width);
            }
            (variables..self.variables.len()).try_for_each(|variable| self.settle(variable))
        });
        if outcome.is_err() || !keep {
            if self.variables.len() > variables {
                self.unplace(|_, variable| variable as usize >= variables);
            }
            self.members.truncate(members);
            self.variables.truncate(variables);
            self.ways.truncate(ways);
            self.requests.truncate(requests);
            self.least = least;
        }
        outcome
    }

    /// A member's variables, ways and requests each lie together, so the later ones only move down.
    pub fn remove(&mut self, position: usize) -> bool {
        let Some(&member) = self.members.get(position) else { return false };
        let next = self.members.get(position + 1).copied();
        let first_way = |variable: u32| self.variables[variable as usize].ways.start;
        let variables =
            Span { start: member.variable, end: next.map_or(self.variables.len() as u32, |it| it.variable) };
        let ways = Span {
            start: first_way(member.variable),
            end: next.map_or(self.ways.len() as u32, |it| first_way(it.variable)),
        };
        let requests =
            Span { start: member.request, end: next.map_or(self.requests.len() as u32, |it| it.request) };
        self.unplace(|_, variable| variables.range().contains(&(variable as usize)));
        self.members.remove(position..position + 1);
        self.variables.remove(variables.range());
        self.ways.remove(ways.range());
        self.requests.remove(requests.range());
        let lower = |index: &mut u32, gone: Span| *index -= gone.end - gone.start;
        for later in &mut self.members[position..] {
            lower(&mut later.variable, variables);
            lower(&mut later.request, requests);
        }
        for later in &mut self.variables[variables.start as usize..] {
            for index in [&mut later.ways.start, &mut later.ways.end, &mut later.chosen] {
                lower(index, ways);
            }
        }
        for later in &mut self.ways[ways.start as usize..] {
            lower(&mut later.requests.start, requests);
            lower(&mut later.requests.end, requests);
        }
        self.requests[requests.start as usize..].iter_mut().for_each(|later| later.instruction -= 1);
        for later in self.placed.iter_mut().filter(|placed| placed.variable >= variables.end) {
            lower(&mut later.variable, variables);
            lower(&mut later.request, requests);
        }
        let join = |total: Fill, member: &super::bundle::Member| {
            total.join(member.least, self.width).unwrap_or(total)
        };
        self.least = self.members.iter().fold(self.board.carried(), join);
        true
    }

    /// The unit of the instruction at `position`, from its optional body and all the claims.
    pub fn unit_among(
        &self,
        claims: impl Iterator<Item = Claim>,
        position: usize,
        body: u32,
    ) -> Option<Unit> {
        let body = optional(body as usize).map(|body| self.cpu.tables.bodies.row(body));
        let blocked = || {
            claims
                .filter(|claim| {
                    claim.instruction == position && claim.resource.0 < self.board.layout.first_slot
                })
                .min_by_key(|claim| (claim.phase, claim.resource))
        };
        body.and_then(|body| (body.unit as u32).checked_sub(1))
            .or_else(|| blocked().map(|claim| claim.resource.0))
            .map(Unit)
    }

    /// The optional body of the behavior that the instruction at `position` has been given.
    pub fn behavior(&self, position: usize) -> Option<u32> {
        let variable = self.variables.get(self.members.get(position)?.variable as usize)?;
        Some(self.ways.get(optional(variable.chosen as usize)?)?.body)
    }

    pub fn claims(&self) -> impl Iterator<Item = Claim> + '_ {
        self.placed.iter().flat_map(move |placed| {
            let Request { instruction, cycles, flags, .. } = self.requests[placed.request as usize];
            (placed.first..placed.first + placed.count).map(move |resource| Claim {
                instruction: instruction as usize,
                resource: Resource(resource),
                phase: placed.start,
                cycles,
                weak: flags & Request::WEAK != 0,
            })
        })
    }
}
