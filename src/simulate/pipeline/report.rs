//! What the run of one region comes to.

use crate::source::Span;

/// The counts cover all iterations.
pub struct Report {
    pub iterations: u64,
    pub instructions: u64,
    pub micro_ops: u64,
    pub cycles: u64,
    /// One for each instruction of the region.
    pub rows: Vec<Row>,
    pub pressure: Vec<Pressure>,
    pub bottleneck: Bottleneck,
    /// The instructions of the first iterations.
    pub timeline: Vec<Stages>,
    pub guesses: Vec<Guess>,
}

impl Report {
    pub fn per_iteration(&self, count: u64) -> f64 {
        count as f64 / self.iterations as f64
    }

    pub fn instructions_per_cycle(&self) -> f64 {
        self.instructions as f64 / self.cycles as f64
    }
}

pub struct Row {
    pub micro_ops: u32,
    pub latency: u32,
}

pub struct Pressure {
    pub name: String,
    pub instances: usize,
    /// Summed over its instances.
    pub cycles: u64,
    /// The places in the region of those that claimed it. Only the hazard recognizer fills this in.
    pub(super) users: Vec<usize>,
}

/// The cycles in which one instruction passes each stage.
#[derive(Clone, Copy, Default)]
pub struct Stages {
    pub dispatch: u64,
    pub issue: u64,
    pub finish: u64,
    pub retire: u64,
}

/// A predicate that only the target's C++ can answer, so that the slowest arm was taken.
pub struct Guess {
    pub line: usize,
    pub predicate: String,
}

pub struct Bottleneck {
    /// `chain`, `unit`, `width`, `buffer` or `stall`.
    pub kind: &'static str,
    /// Short, for a table.
    pub name: String,
    pub summary: String,
    /// The cycles an iteration that it alone demands, or that are lost to it.
    pub cycles: f64,
    /// Where the CPU states it.
    pub declared: Vec<Span>,
    pub parts: Vec<Part>,
}

/// One instruction's share in a bottleneck.
pub struct Part {
    /// Its place in the region.
    pub op: usize,
    pub what: String,
    pub rules: Vec<Span>,
}
