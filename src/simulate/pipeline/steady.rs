//! Finds the period of a steady state, so that its repeats need not be run.
//!
//! Now and then the machine writes down all that its future depends on, with cycles counted from the
//! present one and instructions from the next one. Two equal states prove that what happened between
//! them repeats until the code runs out. So whole periods are taken off the work that is left, and
//! their cycles and counts are added to the tally. The machine itself is not touched.

use crate::id::Map;

/// What is counted while the code runs.
#[derive(Clone, Default)]
pub struct Tally {
    /// The cycles that were claimed of each unit.
    pub busy: Vec<u64>,
    /// The cycles that were lost to each cause of a stall.
    pub stalls: Vec<u64>,
    /// How often each instruction was eliminated. Empty unless the region has a move that can be.
    pub eliminations: Vec<u64>,
    pub skipped_cycles: u64,
}

pub struct State {
    pub now: u64,
    words: Vec<u64>,
}

impl State {
    pub fn push(&mut self, word: u64) {
        self.words.push(word);
    }

    pub fn extend(&mut self, words: impl IntoIterator<Item = u64>) {
        self.words.extend(words);
    }

    /// A cycle that matters only while it is still to come.
    pub fn push_wait(&mut self, cycle: u64) {
        self.words.push(cycle.saturating_sub(self.now));
    }
}

struct Sighting {
    instructions: u64,
    cycle: u64,
    tally: Tally,
}

pub struct Steady {
    /// How many instructions are to run, less those that were skipped.
    pub total: u64,
    per_iteration: u64,
    /// A state is wanted once this many instructions have started.
    next_look: u64,
    /// The fewest iterations between two looks.
    stride: u64,
    seen: Map<Vec<u64>, Sighting>,
    words_kept: usize,
}

impl Steady {
    pub fn new(per_iteration: u64, iterations: u64, skips: bool) -> Self {
        let next_look = if skips { per_iteration } else { u64::MAX };
        let total = per_iteration * iterations;
        Steady { total, per_iteration, next_look, stride: 1, seen: Map::default(), words_kept: 0 }
    }

    pub fn is_due(&self, instructions: u64) -> bool {
        instructions >= self.next_look && instructions < self.total
    }

    /// Looks again after the next iteration.
    pub fn put_off(&mut self, instructions: u64) {
        self.next_look = (instructions / self.per_iteration + 1) * self.per_iteration;
    }

    /// `instructions` is how many have started.
    pub fn look(&mut self, instructions: u64, now: u64, tally: &mut Tally, record: impl FnOnce(&mut State)) {
        /// Past this the states are forgotten, so memory does not grow with the iterations.
        const MOST_WORDS: usize = 1 << 18;
        /// Writing this many words costs about as much as running an instruction.
        const WORDS_AN_INSTRUCTION: u64 = 16;
        let mut state = State { now, words: Vec::with_capacity(256) };
        state.push(instructions % self.per_iteration);
        record(&mut state);
        if let Some(earlier) = self.seen.get(&state.words) {
            let period = instructions - earlier.instructions;
            // One instruction is left over, so that no skipped cycle could have met the end of the code.
            let repeats = (self.total - instructions - 1) / period;
            self.total -= repeats * period;
            tally.skipped_cycles += repeats * (now - earlier.cycle);
            let counts = tally.busy.iter_mut().chain(&mut tally.stalls).chain(&mut tally.eliminations);
            let Tally { busy, stalls, eliminations, .. } = &earlier.tally;
            for (count, before) in counts.zip(busy.iter().chain(stalls).chain(eliminations)) {
                *count += repeats * (*count - before);
            }
            self.next_look = u64::MAX;
            return;
        }
        let size = state.words.len() + tally.busy.len() + tally.stalls.len() + tally.eliminations.len();
        if self.words_kept > MOST_WORDS && self.seen.len() > 8 {
            self.seen.clear();
            self.words_kept = 0;
            self.stride *= 2;
        }
        self.words_kept += size;
        self.seen.insert(state.words, Sighting { instructions, cycle: now, tally: tally.clone() });
        let worth = (size as u64).div_ceil(WORDS_AN_INSTRUCTION * self.per_iteration);
        self.next_look = (instructions / self.per_iteration + self.stride * worth) * self.per_iteration;
    }
}
