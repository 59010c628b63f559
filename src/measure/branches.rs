//! Infers what the branch that closes a loop costs, from tight loops of every length.

use super::bench::{Bench, Outcome};
use super::blocks::Block;
use super::units::Units;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TakenBranch {
    /// From one to the next.
    pub cycles: u32,
    /// 0 if it joins the instruction before it.
    pub micro_ops: u32,
    /// Nothing after it is dispatched in its cycle.
    pub ends_cycle: bool,
}

/// `None` if no loop gave a steady figure.
pub fn infer(bench: &mut Bench, units: &Units) -> Outcome<Option<TakenBranch>> {
    let width = units.map.width;
    let recipe: Vec<(usize, u32)> = units.filler.iter().map(|&form| (form, 1)).collect();
    let filler = bench.catalog.stream(&recipe).body;
    let lengths = 0..=filler.len().min(4 * width as usize);
    let blocks =
        lengths.map(|length| Some(Block { body: filler[..length].to_vec(), parts: 1, is_tight: true }));
    let figures = bench.figures(blocks.collect())?;
    let error = |branch: &TakenBranch| {
        let mut sum = 0.0;
        for (length, measured) in (0..).zip(&figures) {
            // One more counts the trips.
            let dispatch = f64::from(length + 1 + branch.micro_ops) / f64::from(width);
            let cycles = if branch.ends_cycle { dispatch.ceil() } else { dispatch }.max(branch.cycles.into());
            sum += measured.map_or(0.0, |measured| (cycles / measured).ln().abs());
        }
        sum
    };
    let mut all = Vec::new();
    for cycles in 1..=4 {
        for micro_ops in [1, 0] {
            all.extend([false, true].map(|ends_cycle| TakenBranch { cycles, micro_ops, ends_cycle }));
        }
    }
    Ok(all
        .into_iter()
        .min_by(|a, b| error(a).total_cmp(&error(b)))
        .filter(|_| figures.iter().any(Option::is_some)))
}
