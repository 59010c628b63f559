//! Repeats each benchmark until its figures agree, and remembers them.

use super::blocks::Block;
use super::forms::{Catalog, Skip};
use crate::diagnostic::Diagnostic;
use crate::id::{Map, OrderedSet};
use std::cell::Cell;

pub type Outcome<T> = Result<T, Box<Diagnostic>>;
/// Cycles for one of a block's parts.
pub type Timing = Result<f64, Skip>;

const LEAST_PASSES: usize = 3;
const MOST_PASSES: usize = 12;
/// Two figures agree if they are this close.
const AGREEMENT: f64 = 1.02;

/// A machine, or a model of one.
pub trait Clock {
    /// Times each block once. `tick` is called as each is done.
    fn pass(&mut self, catalog: &Catalog, blocks: &[&Block], tick: &dyn Fn()) -> Outcome<Vec<Timing>>;
}

/// What is being done, and the share of the whole that is done.
pub type Progress<'a> = &'a dyn Fn(&'static str, f64);

pub struct Bench<'a> {
    pub catalog: &'a Catalog<'a>,
    clock: &'a mut dyn Clock,
    known: Map<Block, Timing>,
    progress: Progress<'a>,
    stage: Stage,
}

#[derive(Default)]
struct Stage {
    name: &'static str,
    /// Its share of the whole is from `start` to `end`.
    start: f64,
    end: f64,
    expected_runs: usize,
    runs: Cell<usize>,
}

impl<'a> Bench<'a> {
    pub fn new(catalog: &'a Catalog<'a>, clock: &'a mut dyn Clock, progress: Progress<'a>) -> Self {
        Bench { catalog, clock, known: Map::default(), progress, stage: Stage::default() }
    }

    /// Starts a stage of about so many blocks, after which `end` of the whole is done.
    pub fn begin(&mut self, name: &'static str, blocks: usize, end: f64) {
        let expected_runs = blocks.max(1) * (LEAST_PASSES + 1);
        self.stage = Stage { name, start: self.stage.end, end, expected_runs, runs: Cell::new(0) };
        (self.progress)(name, self.stage.start);
    }

    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Each pass goes over all that are still open, so that a block's samples are spread over time.
    pub fn time(&mut self, blocks: &[Block]) -> Outcome<Vec<Timing>> {
        let new: OrderedSet<&Block> = blocks.iter().filter(|block| !self.known.contains_key(block)).collect();
        let mut open: Vec<(&Block, Vec<f64>)> = new.into_iter().map(|block| (block, Vec::new())).collect();
        let (Stage { name, start, end, expected_runs, runs }, progress) = (&self.stage, self.progress);
        let tick = || {
            runs.set(runs.get() + 1);
            progress(name, start + (end - start) * (runs.get() as f64 / *expected_runs as f64).min(1.0));
        };
        while !open.is_empty() {
            let timings =
                self.clock.pass(self.catalog, &open.iter().map(|it| it.0).collect::<Vec<_>>(), &tick)?;
            let mut timings = timings.into_iter();
            open.retain_mut(|(block, samples)| {
                let verdict = match timings.next().unwrap_or(Err(Skip::Faults)) {
                    Ok(sample) => {
                        samples.insert(samples.partition_point(|&it| it < sample), sample);
                        settled(samples)
                    }
                    Err(skip) => Some(Err(skip)),
                };
                verdict.map(|timing| self.known.insert(block.clone(), timing)).is_none()
            });
        }
        Ok(blocks.iter().map(|block| self.known[block].clone()).collect())
    }

    /// The same for blocks that may be missing, where the cause of a failure does not matter.
    pub fn figures(&mut self, blocks: Vec<Option<Block>>) -> Outcome<Vec<Option<f64>>> {
        let exists: Vec<bool> = blocks.iter().map(Option::is_some).collect();
        let mut timings = self.time(&blocks.into_iter().flatten().collect::<Vec<_>>())?.into_iter();
        Ok(exists.into_iter().map(|exists| exists.then(|| timings.next()?.ok()).flatten()).collect())
    }
}

/// Noise slows a loop, so the fastest two that agree count. But it can also slow the yardstick, so with more
/// samples a few may be too fast. `samples` are sorted.
fn settled(samples: &[f64]) -> Option<Timing> {
    let mut pairs = samples.windows(2).take(1 + (samples.len() - 1) / LEAST_PASSES);
    match pairs.find(|pair| pair[0] > 0.0 && pair[1] <= pair[0] * AGREEMENT) {
        Some(pair) if samples.len() >= LEAST_PASSES => Some(Ok((pair[0] + pair[1]) / 2.0)),
        _ => (samples.len() >= MOST_PASSES).then_some(Err(Skip::Unsteady)),
    }
}
