//! Lays out the ways to place each instruction, for the header's packing.
//!
//! A choice is *plain* if it has at most 64 ways, and all its claims are strong, for the issue cycle alone, and of
//! resources that have a bit. The header then needs only each way's mask of cells.

use super::pool::Runs;
use super::text;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::runtime::Cpu;
use crate::tables::reservations::{self, Port, Reservation, Reserved};

/// The resources that have a bit of their own. The last bit of a word stands for the issue width.
const CELLS: u32 = 63;

#[derive(Default)]
pub struct Ways {
    choices: Runs<8, u64>,
    ways: Runs<5, u64>,
    claims: Runs<6, u64>,
    /// The last column is a place in `guarded_ways`.
    ports: Runs<3>,
    guarded_ways: OrderedSet<Vec<usize>>,
    /// Sets of registers, as bits after one for none.
    bits: Runs<1>,
    register_sets: Map<usize, u32>,
    /// The sizes of the scoreboard.
    rows: u32,
    words: u32,
    choices_each: usize,
    most_guarded_ways: usize,
}

fn cell(claim: &Reserved) -> u64 {
    if claim.resource < CELLS { 1 << claim.resource } else { 0 }
}

/// Those of the issue cycle.
fn cells(way: &Reservation) -> u64 {
    way.cells.iter().filter(|claim| claim.start == 0).fold(0, |all, claim| all | cell(claim))
}

impl Ways {
    /// With `shares_width`, the choices of behavior all compete, since some differ in their micro-ops.
    pub fn choices(&mut self, cpu: Cpu, choices: &[Vec<Reservation>], shares_width: bool) -> u32 {
        let mut rows = Vec::new();
        for (at, ways) in choices.iter().enumerate() {
            let claims = || ways.iter().flat_map(|way| &way.cells);
            let width = u64::from(shares_width && at == 0) << CELLS;
            let reach = claims().fold(width, |all, it| all | 1 << (it.resource % CELLS));
            let is_alike = ways.iter().all(|way| way.ports.is_empty() && way.flags == 0 && !shares_width);
            let is_plain = !shares_width
                && (1..=64).contains(&ways.len())
                && claims().all(|it| (it.start, it.cycles) == (0, 1) && !it.is_weak && it.resource < CELLS);
            let ports = reservations::gates(ways);
            let laid = ways.iter().map(|way| self.way(way)).collect();
            let mut port_rows = Vec::new();
            for (port, guarded) in &ports {
                self.most_guarded_ways = self.most_guarded_ways.max(ways.len());
                let guarded = self.guarded_ways.insert_full(guarded.clone()).0 as u32;
                port_rows.push([port.operand as u32, self.register_set(cpu, port), guarded]);
            }
            rows.push([
                self.ways.start(laid).into(),
                ways.len() as u64,
                reach,
                ways.iter().map(|way| cells(way).count_ones()).min().unwrap_or(0).into(),
                is_alike.into(),
                is_plain.into(),
                self.ports.start(port_rows).into(),
                ports.len() as u64,
            ]);
        }
        self.choices_each = self.choices_each.max(rows.len());
        self.choices.start(rows)
    }

    /// A strong claim sets a resource's first bit, and needs both clear; a weak one sets the second, and needs the first.
    fn way(&mut self, way: &Reservation) -> [u64; 5] {
        let mut claims: OrderedMap<[u32; 3], [u64; 3]> = OrderedMap::default();
        for claim in &way.cells {
            let bit = 1 << (claim.resource % 16 * 2);
            let [sets, needs, cells] =
                claims.entry([claim.start, claim.cycles, claim.resource / 16]).or_default();
            *sets |= if claim.is_weak { bit << 1 } else { bit };
            *needs |= if claim.is_weak { bit } else { bit | bit << 1 };
            *cells |= cell(claim);
            self.rows = self.rows.max(claim.start + claim.cycles);
            self.words = self.words.max(claim.resource / 16 + 1);
        }
        let count = claims.len() as u64;
        let row = |(place, [sets, needs, cells]): ([u32; 3], [u64; 3])| {
            let [start, cycles, word] = place.map(u64::from);
            [start, cycles, word, sets, needs, cells]
        };
        let claims = self.claims.start(claims.into_iter().map(row).collect());
        [way.micro_ops.into(), way.flags.into(), cells(way), claims.into(), count]
    }

    fn register_set(&mut self, cpu: Cpu, port: &Port) -> u32 {
        *self.register_sets.entry(port.registers).or_insert_with(|| {
            let members = cpu.tables.numbers.indices(port.registers).map(|register| register + 1);
            let words = words_of(members.chain([0]), (cpu.tables.register_count + 1).div_ceil(32));
            self.bits.start(words.into_iter().map(|word| [word]).collect())
        })
    }

    fn way_words(&self) -> usize {
        self.most_guarded_ways.div_ceil(64).max(1)
    }

    pub fn sizes(&self) -> [(&'static str, usize); 5] {
        [
            ("ROWS_", self.rows.next_power_of_two() as usize),
            ("WORDS_", self.words.max(1) as usize),
            ("CHOICES_EACH_", self.choices_each.max(1)),
            ("HAS_PORTS_", (self.most_guarded_ways > 0).into()),
            ("WAY_WORDS_", self.way_words()),
        ]
    }

    pub fn write(&self, out: &mut String) {
        let fields = ["ways", "way_count", "reach", "size", "is_alike", "is_plain", "ports", "port_count"];
        text::columns(out, "choice", fields, &self.choices.rows);
        text::columns(out, "way", ["micro_ops", "flags", "cells", "claims", "claim_count"], &self.ways.rows);
        text::columns(out, "claim", ["start", "cycles", "word", "sets", "needs", "cells"], &self.claims.rows);
        let mut ports = Vec::new();
        let mut guarded = Vec::new();
        for &[operand, registers, ways] in &self.ports.rows {
            ports.push([operand, registers]);
            let halves = words_of(self.guarded_ways[ways as usize].iter().copied(), 2 * self.way_words());
            guarded.extend(halves.chunks(2).map(|it| u64::from(it[0]) | u64::from(it[1]) << 32));
        }
        text::columns(out, "port", ["operand", "registers"], &ports);
        text::numbers(out, "port_ways", &guarded);
        text::numbers(out, "bits", self.bits.rows.as_flattened());
    }
}

fn words_of(bits: impl Iterator<Item = usize>, length: usize) -> Vec<u32> {
    let mut words = vec![0; length];
    bits.for_each(|bit| words[bit / 32] |= 1 << (bit % 32));
    words
}
