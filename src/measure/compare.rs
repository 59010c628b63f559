//! Holds a model to the machine: figure by figure, and on random loops that nothing was fitted to.

use super::bench::{Bench, Outcome};
use super::blocks::Block;
use super::forms::Catalog;
use super::prediction::predict;
use super::survey::{Bridges, Group};
use super::units::{SLOWEST_COMMON, is_plain};
use crate::driver::Compilation;

/// A smaller difference is not listed.
const TOLERANCE: f64 = 0.1;
const LONGEST_LOOP: usize = 24;

/// One figure of the instructions of a group.
pub struct Difference {
    pub instructions: Vec<String>,
    /// `throughput`, or a source and a result.
    pub figure: String,
    pub model: f64,
    pub machine: f64,
}

pub struct Comparison {
    pub figures: usize,
    /// The largest first.
    pub differences: Vec<Difference>,
    /// What the machine runs, and the model does not time.
    pub untimed: Vec<String>,
}

impl Difference {
    fn size(&self) -> f64 {
        // The offset keeps the figures of eliminated moves from outranking all.
        ((self.model + 0.25) / (self.machine + 0.25)).ln().abs()
    }
}

/// The model runs the very benchmarks that the machine ran.
pub fn figures(
    compilation: &Compilation,
    cpu: &str,
    catalog: &Catalog,
    groups: &[Group],
) -> Outcome<Comparison> {
    let model = catalog.model;
    let mut blocks = Vec::new();
    for group in groups {
        blocks.push(catalog.stream(&[(group.members[0], 1)]));
        blocks.extend(group.latencies.iter().filter_map(|it| catalog.chain(group.members[0], it.link)));
    }
    let mut predicted = predict(compilation, cpu, catalog, &blocks.iter().collect::<Vec<_>>())?.into_iter();
    let bridges = Bridges::new(catalog, |block| {
        Ok(predict(compilation, cpu, catalog, &Vec::from_iter(&block))?.pop().flatten())
    })?;
    let mut comparison = Comparison { figures: 0, differences: Vec::new(), untimed: Vec::new() };
    for group in groups {
        let own: Vec<Option<f64>> = predicted.by_ref().take(1 + group.latencies.len()).collect();
        let form = &catalog.forms[group.members[0]];
        let variant =
            form.variant.map_or(String::new(), |it| format!(" ({})", catalog.set.variants[it].name));
        let instructions: Vec<String> =
            group.members.iter().map(|&it| format!("{}{variant}", catalog.name(it))).collect();
        let Some(throughput) = own[0] else {
            comparison.untimed.extend(instructions);
            continue;
        };
        let operand = |at: usize| model.shape_of(form.opcode).operand_name(&model.names, at as u32);
        let mut figures = vec![("throughput".to_owned(), throughput, group.throughput)];
        for (latency, chain) in group.latencies.iter().zip(&own[1..]) {
            let name = format!("{} -> {}", operand(latency.link.source), operand(latency.link.result));
            let cycles =
                chain.and_then(|chain| bridges.latency(catalog, group.members[0], latency.link, chain));
            figures.extend(cycles.map(|cycles| (name, cycles, latency.cycles)));
        }
        comparison.figures += figures.len() * instructions.len();
        for (figure, model, machine) in figures {
            if (model - machine).abs() > TOLERANCE * machine.max(0.5) {
                comparison.differences.push(Difference {
                    instructions: instructions.clone(),
                    figure,
                    model,
                    machine,
                });
            }
        }
    }
    comparison.differences.sort_by(|a, b| b.size().total_cmp(&a.size()));
    Ok(comparison)
}

/// Random loops with dependences, and their cycles on the machine.
pub struct HeldOut(pub Vec<(Block, f64)>);

impl HeldOut {
    pub fn time(bench: &mut Bench, groups: &[Group], count: usize, seed: u64) -> Outcome<Self> {
        let catalog = bench.catalog;
        let quick =
            groups.iter().filter(|group| group.throughput <= SLOWEST_COMMON).flat_map(|group| &group.members);
        let forms: Vec<usize> = quick.copied().filter(|&form| is_plain(catalog, form)).collect();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut blocks = Vec::new();
        for _ in 0..count {
            let Some(&first) = random.choice(&forms) else { break };
            let dialect = catalog.forms[first].dialect;
            let fitting: Vec<usize> = forms
                .iter()
                .copied()
                .filter(|&it| [0, dialect].contains(&catalog.forms[it].dialect))
                .collect();
            let chosen: Vec<usize> = (0..random.usize(3..=LONGEST_LOOP))
                .filter_map(|_| random.choice(&fitting).copied())
                .collect();
            blocks.push(catalog.tangle(&chosen, &mut random));
        }
        let timings = bench.time(&blocks)?;
        Ok(HeldOut(
            blocks
                .into_iter()
                .zip(timings)
                .filter_map(|(block, timing)| Some((block, timing.ok()?)))
                .collect(),
        ))
    }

    /// The mean error over the loops that the CPU times, if there are any.
    pub fn error(&self, compilation: &Compilation, cpu: &str, catalog: &Catalog) -> Outcome<Option<f64>> {
        let predicted =
            predict(compilation, cpu, catalog, &self.0.iter().map(|it| &it.0).collect::<Vec<_>>())?;
        let errors: Vec<f64> = predicted
            .iter()
            .zip(&self.0)
            .filter_map(|(model, it)| Some(((*model)? / it.1 - 1.0).abs()))
            .collect();
        Ok((!errors.is_empty()).then(|| errors.iter().sum::<f64>() / errors.len() as f64))
    }
}
