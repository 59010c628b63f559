//! Finds the loop-carried chain that takes the most cycles an iteration.
//!
//! That is the cycle of the dependence graph with the greatest ratio of latency to iterations. With the
//! best ratio so far, weigh each edge as its latency less that ratio for every iteration that it crosses.
//! A better cycle then has a positive weight, and so shows up among the parents of a search for longest
//! paths. Take it, and search again, until the paths settle.

use super::Block;
use super::rename::{Link, Registers};
use super::waits::{Wait, earlier};

/// An edge of the dependence graph, between two places in the region.
#[derive(Clone, Copy)]
pub struct Step {
    pub producer: usize,
    pub consumer: usize,
    pub cycles: i64,
    iterations: i64,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Register(Link),
    Wait(Wait),
}

#[derive(Default)]
pub struct Chain {
    /// In the order in which the value flows, from the first instruction of the region that it passes.
    pub steps: Vec<Step>,
    pub cycles: i64,
    pub iterations: i64,
}

/// In the order of their consumers. Moves that can be eliminated are.
fn dependences(block: &Block) -> Vec<Step> {
    /// A value can pass through eliminated moves for some iterations before it is read.
    const ITERATIONS: u64 = 4;
    let length = block.ops.len() as u64;
    let mut registers = Registers::new(block);
    let mut links = Vec::new();
    let mut found = Vec::new();
    let last = if block.cells.has_moves() { ITERATIONS - 1 } else { 1 };
    for number in 0..(last + 1) * length {
        let consumer = (number % length) as usize;
        if registers.can_eliminate(consumer) {
            registers.eliminate(consumer);
            continue;
        }
        links.clear();
        registers.rename(number, consumer, &mut links);
        if number / length == last {
            found.extend(links.iter().map(|&link| Step {
                producer: link.producer.op as usize,
                consumer,
                cycles: link.distance.max(0),
                iterations: (last - link.producer.number / length) as i64,
                cause: Cause::Register(link),
            }));
            found.extend(block.waits.of_op[consumer].iter().map(|&wait| Step {
                producer: earlier(consumer, wait.back, block.ops.len()),
                consumer,
                cycles: wait.cycles.into(),
                iterations: wait.back.saturating_sub(consumer).div_ceil(block.ops.len()) as i64,
                cause: Cause::Wait(wait),
            }));
        }
    }
    found
}

/// It has no steps if nothing that takes time is carried.
pub fn longest(block: &Block) -> Chain {
    /// Real loops need a handful. This keeps the cost of a contrived one linear.
    const MOST_PASSES: usize = 200;
    let edges = dependences(block);
    let mut best = Chain { iterations: 1, ..Chain::default() };
    let mut lengths = vec![0; block.ops.len()];
    let mut parents: Vec<Option<&Step>> = vec![None; block.ops.len()];
    for _ in 0..MOST_PASSES {
        let mut has_changed = false;
        for edge in &edges {
            let weight = edge.cycles * best.iterations - best.cycles * edge.iterations;
            let length = weight.saturating_add(lengths[edge.producer]);
            if length > lengths[edge.consumer] {
                lengths[edge.consumer] = length;
                parents[edge.consumer] = Some(edge);
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
        if let Some(better) = best_cycle(&parents) {
            best = better;
            lengths.fill(0);
            parents.fill(None);
        }
    }
    best
}

fn best_cycle(parents: &[Option<&Step>]) -> Option<Chain> {
    let mut best: Option<Chain> = None;
    let mut first_reached_from = vec![None; parents.len()];
    for start in 0..parents.len() {
        let mut at = Some(start);
        while let Some(node) = at.filter(|&node| first_reached_from[node].is_none()) {
            first_reached_from[node] = Some(start);
            at = parents[node].map(|step| step.producer);
        }
        let Some(entry) = at.filter(|&node| first_reached_from[node] == Some(start)) else { continue };
        let back = |step: &&Step| parents[step.producer].filter(|_| step.producer != entry);
        let mut steps: Vec<Step> = std::iter::successors(parents[entry], back).copied().collect();
        steps.reverse();
        let first = (0..steps.len()).min_by_key(|&step| steps[step].producer).unwrap_or(0);
        steps.rotate_left(first);
        let cycles = steps.iter().map(|step| step.cycles).sum();
        let iterations = steps.iter().map(|step| step.iterations).sum();
        if best.as_ref().is_none_or(|best| cycles * best.iterations > best.cycles * iterations) {
            best = Some(Chain { steps, cycles, iterations });
        }
    }
    best
}
