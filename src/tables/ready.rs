//! Turns the ways to place an instruction into the masks of `runtime::ready`.
//!
//! An instruction has a form if nothing but its registers can change what it claims, and all its cells have a bit.
//! The others, and all those of an out-of-order CPU, keep the general search.

use super::reservations::{self, Reservation};
use super::scalar;
use crate::id::{Map, OrderedSet};
use crate::runtime::ready::{Choice, Form, Gate, Mask, Ready};
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::{ClaimRow, Tables};
use crate::runtime::storage::Packed;
use crate::runtime::width::Fill;
use crate::runtime::{Cpu, Family, Operands, Value};
use rayon::prelude::*;

/// Operands that pass every port.
struct Absent;

impl Operands for Absent {
    fn value(&self, _index: usize) -> Value {
        Value::NoRegister
    }
}

pub fn of_all_cpus(tables: &Tables) -> Vec<Ready> {
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    cpus.into_par_iter().map(|cpu| Ready { contested: scalar::contested(cpu), ..masks(cpu) }).collect()
}

fn masks(cpu: Cpu) -> Ready {
    let resources = cpu.layout().first_resource + cpu.tables.numbers.words(cpu.row().resources).len() as u32;
    if cpu.reorder_buffer() > 1 || cpu.row().has_weak_claims != 0 || !(1..=64).contains(&resources) {
        return Ready::default();
    }
    let mut builder = Builder {
        cpu,
        ready: Ready { resources, ..Ready::default() },
        forms: Default::default(),
        known: Map::default(),
    };
    let mut form_of_row = Map::default();
    let mut forms_of = Vec::new();
    for opcode in cpu.family().examples() {
        let resolved = cpu.resolve(opcode.with(&Absent));
        let form = resolved.and_then(|it| *form_of_row.entry(it.row).or_insert_with(|| builder.form(&it)));
        forms_of.extend(form.unwrap_or(0).to_le_bytes());
    }
    match builder.forms.is_empty() {
        true => Ready::default(),
        false => Ready { forms_of: Packed(forms_of), forms: Vec::from_iter(builder.forms), ..builder.ready },
    }
}

/// Whether only its ports can make one instruction of the class claim something else than another.
fn is_settled(resolved: &Resolved) -> bool {
    let tables = resolved.cpu.tables;
    let protection = resolved.cpu.row().execute_protection;
    let general = Resolved { instruction: resolved.instruction.opcode.into(), ..*resolved };
    let mut is_settled = true;
    for body in general.behaviors() {
        general.parts(body, true, &mut |part, _| {
            let rest = tables.rests.row(part.rest);
            is_settled &= part == body || part.fus == 0 && rest.claims == 0 && rest.constraints == 0;
            for claim in tables.claims.list(rest.claims).filter(|claim| claim.kind <= ClaimRow::WEAK) {
                is_settled &= claim.take != ClaimRow::RUN && claim.sharing == ClaimRow::NEVER;
                is_settled &= claim.protection == protection;
            }
            // The general search takes a member's place by the gates of its list.
            is_settled &= rest.constraints == 0 || tables.gates_of.get(resolved.row).unwrap_or(0) != 0;
        });
    }
    is_settled
}

struct Builder<'t> {
    cpu: Cpu<'t>,
    ready: Ready,
    forms: OrderedSet<Form>,
    /// The choices and the gates that have been laid out.
    known: Map<Vec<Vec<Reservation>>, [[u16; 2]; 2]>,
}

/// The indices of what `items` has gained since it had `start`. `None` if they are too large.
fn since<T>(start: usize, items: &[T]) -> Option<[u16; 2]> {
    Some([start.try_into().ok()?, items.len().try_into().ok()?])
}

impl Builder<'_> {
    /// Its number, from 1.
    fn form(&mut self, resolved: &Resolved) -> Option<u16> {
        is_settled(resolved).then_some(())?;
        let choices = reservations::choices(self.cpu, resolved.instruction, false)?;
        let fill_of = |way: &Reservation| Fill { micro_ops: way.micro_ops, flags: way.flags };
        let fill = fill_of(choices[0].first()?);
        let cells = choices.iter().flatten().flat_map(|way| &way.cells);
        let phases = cells.map(|cell| cell.start + cell.cycles).fold(1, u32::max);
        let has_bits = phases <= 64 / self.ready.resources
            && phases as usize <= self.cpu.row().horizon
            && choices.iter().all(|ways| (1..=64).contains(&ways.len()));
        if !has_bits || choices[0].iter().any(|way| fill_of(way) != fill) {
            return None;
        }
        self.ready.phases = self.ready.phases.max(phases);
        let [choices, gates] = match self.known.get(&choices) {
            Some(&known) => known,
            None => {
                let laid = [self.choices(&choices)?, self.gates(&choices[0])?];
                *self.known.entry(choices).or_insert(laid)
            }
        };
        let form = Form { micro_ops: fill.micro_ops, flags: fill.flags, choices, gates };
        (self.forms.insert_full(form).0 + 1).try_into().ok()
    }

    fn choices(&mut self, choices: &[Vec<Reservation>]) -> Option<[u16; 2]> {
        let start = self.ready.choices.len();
        for ways in choices {
            let first = self.ready.masks.len();
            for way in ways {
                let mask = self.mask(way)?;
                self.ready.masks.push(mask);
            }
            let cells = || self.ready.masks[first..].iter().map(|mask| mask.cells);
            let choice = Choice {
                first_mask: first.try_into().ok()?,
                open: u64::MAX >> (64 - ways.len()),
                reach: cells().fold(0, |reach, cells| reach | cells),
                size: cells().map(u64::count_ones).min()? as u8,
                is_single: cells().all(u64::is_power_of_two) && cells().is_sorted(),
            };
            self.ready.choices.push(choice);
        }
        since(start, &self.ready.choices)
    }

    fn mask(&mut self, way: &Reservation) -> Option<Mask> {
        let start = self.ready.claims.len();
        let mut cells = 0;
        for claim in &way.cells {
            for phase in claim.start..claim.start + claim.cycles {
                cells |= 1 << (phase * self.ready.resources + claim.resource);
            }
            self.ready.claims.push([claim.resource, claim.start, claim.cycles].map(|it| it as u8));
        }
        Some(Mask { cells, claims: since(start, &self.ready.claims)?, body: way.body })
    }

    fn gates(&mut self, ways: &[Reservation]) -> Option<[u16; 2]> {
        let start = self.ready.gates.len();
        for (port, masks) in reservations::gates(ways) {
            let class = self.cpu.tables.numbers.words(port.registers);
            let first = class.first().copied().unwrap_or(0);
            let has_gaps = class.last().is_some_and(|last| (last - first) as usize >= class.len());
            self.ready.gates.push(Gate {
                masks: masks.iter().fold(0, |all, nth| all | 1 << nth),
                constraint: port.constraint as u32,
                operand: port.operand as u32,
                first,
                count: if has_gaps { 0 } else { class.len() as u32 },
            });
        }
        since(start, &self.ready.gates)
    }
}
