//! Lists every way in which the recognizer could place one instruction, in the order that it tries them.

use crate::id::OrderedMap;
use crate::runtime::bundle::{Bundle, Time};
use crate::runtime::rows::{ConstraintRow, optional};
use crate::runtime::{Conflict, Cpu, Instruction};
use std::collections::BTreeMap;
use std::ops::Range;

/// Of one choice.
pub const MOST_WAYS: usize = 4096;
/// No claim may end later.
pub const MOST_CYCLES: u32 = 1 << 16;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Reservation {
    pub micro_ops: u32,
    pub flags: u32,
    pub ports: Vec<Port>,
    pub cells: Vec<Reserved>,
    /// Optional: the body of the first behavior that has this way.
    pub body: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub operand: usize,
    pub constraint: usize,
    /// A list of `Tables::numbers`.
    pub registers: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reserved {
    pub start: u32,
    pub cycles: u32,
    pub resource: u32,
    pub is_weak: bool,
}

/// The instruction takes one way of each choice, and the ways of two choices never meet. The first choice has
/// the micro-ops. `None` if they depend on an operand, or are too many.
/// With `is_strict`, every `fus` item blocks its unit.
pub fn choices(cpu: Cpu, instruction: Instruction, is_strict: bool) -> Option<Vec<Vec<Reservation>>> {
    let resolved = cpu.resolve(instruction)?;
    let mut bundle: Bundle<[u64; 0]> = Bundle::new(cpu, [], MOST_CYCLES, Time::Forward);
    bundle.mode.is_strict = is_strict;
    match bundle.offer(&resolved) {
        Ok(()) => {}
        Err(Conflict::Port { .. }) => return Some(vec![Vec::new()]),
        Err(_) => return None,
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for variable in 0..bundle.variables.len() {
        let meets = |group: &Vec<usize>| group.iter().any(|&other| bundle.compete(other, variable));
        let (met, apart): (Vec<_>, Vec<_>) = groups.into_iter().partition(meets);
        let mut joined = [met.concat(), vec![variable]].concat();
        joined.sort_unstable();
        groups = apart;
        groups.push(joined);
    }
    groups.sort();
    let mut search = Search { bundle, found: Vec::new(), steps_left: 64 * MOST_WAYS };
    let mut choices = Vec::new();
    for group in groups {
        search.variables(&group)?;
        let mut ways = OrderedMap::default();
        for (behavior, cells) in std::mem::take(&mut search.found) {
            let mut way = Reservation { cells, ..Reservation::default() };
            let mut own_body = 0;
            if group[0] == 0 {
                let chosen = search.bundle.ways[behavior];
                way.micro_ops = chosen.fill.micro_ops;
                way.flags = chosen.fill.flags;
                own_body = chosen.body;
                let body = optional(chosen.body as usize).map(|body| cpu.tables.bodies.row(body));
                resolved.parts(body.unwrap_or_default(), true, &mut |part, _| {
                    for constraint in
                        cpu.tables.constraints.indices(cpu.tables.rests.row(part.rest).constraints)
                    {
                        let ConstraintRow { operand, registers, .. } = cpu.tables.constraints.row(constraint);
                        way.ports.push(Port { operand, constraint, registers });
                    }
                });
            }
            ways.entry(way).or_insert(own_body);
        }
        (ways.len() <= MOST_WAYS).then_some(())?;
        choices.push(ways.into_iter().map(|(way, body)| Reservation { body, ..way }).collect());
    }
    Some(choices)
}

/// Each port of some ways, in the order of the operands, with the positions of those that go through it.
pub fn gates(ways: &[Reservation]) -> BTreeMap<Port, Vec<usize>> {
    let mut gates: BTreeMap<Port, Vec<usize>> = BTreeMap::new();
    for (position, way) in ways.iter().enumerate() {
        way.ports.iter().for_each(|&port| gates.entry(port).or_default().push(position));
    }
    gates
}

struct Search<'t> {
    bundle: Bundle<'t, [u64; 0]>,
    /// Each with the way of the behavior.
    found: Vec<(usize, Vec<Reserved>)>,
    steps_left: usize,
}

impl Search<'_> {
    fn variables(&mut self, left: &[usize]) -> Option<()> {
        let Some((&variable, rest)) = left.split_first() else {
            let reserved = |claim: crate::runtime::Claim| Reserved {
                start: claim.phase,
                cycles: claim.cycles,
                resource: claim.resource.0,
                is_weak: claim.weak,
            };
            let mut cells: Vec<_> = self.bundle.claims().map(reserved).collect();
            cells.sort_unstable();
            self.found.push(((self.bundle.variables[0].chosen as usize).saturating_sub(1), cells));
            return Some(());
        };
        for way in self.bundle.variables[variable].ways.range() {
            self.bundle.variables[variable].chosen = way as u32 + 1;
            self.requests(variable, self.bundle.ways[way].requests.range(), rest)?;
        }
        Some(())
    }

    fn requests(&mut self, variable: usize, requests: Range<usize>, rest: &[usize]) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        if requests.is_empty() {
            return self.variables(rest);
        }
        let request = self.bundle.requests[requests.start];
        let height = self.bundle.placed.len();
        for spot in self.bundle.spots(&request) {
            if self.bundle.obstacle(&request, spot).is_none() {
                self.bundle.place_at(variable, requests.start, spot)?;
                self.requests(variable, requests.start + 1..requests.end, rest)?;
                self.bundle.placed.truncate(height);
            }
        }
        Some(())
    }
}
