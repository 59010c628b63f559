//! Times blocks on a model, as `analyze` does.

use super::bench::Outcome;
use super::blocks::Block;
use super::forms::Catalog;
use crate::analysis::{self, CodeFile, Options};
use crate::diagnostic::Diagnostics;
use crate::driver::Compilation;
use std::fmt::Write;
use std::path::Path;

/// Enough that filling the pipeline is under a percent of a short loop.
const ITERATIONS: u32 = 2000;

/// `None` for a block that the CPU does not time.
pub fn predict(
    compilation: &Compilation,
    cpu: &str,
    catalog: &Catalog,
    blocks: &[&Block],
) -> Outcome<Vec<Option<f64>>> {
    let mut cycles = vec![None; blocks.len()];
    if blocks.is_empty() {
        return Ok(cycles);
    }
    let mut text = catalog.set.mode_comments.to_owned();
    for (at, block) in blocks.iter().enumerate() {
        _ = writeln!(text, "# LLVM-MCA-BEGIN {at}\n{}# LLVM-MCA-END", catalog.block_listing(block));
    }
    let options = Options { cpu: Some(cpu.to_owned()), iterations: ITERATIONS, ..Options::default() };
    let code = CodeFile::new(Path::new("benchmarks"), text.into(), compilation, &options)?;
    let mut faults = Diagnostics::default();
    let analysis = analysis::run(compilation, &code, &options, &|_| {}, &mut faults)?;
    if analysis.regions.is_empty()
        && analysis.failures.is_empty()
        && let Some(fault) = faults.into_vec().pop()
    {
        return Err(Box::new(crate::diagnostic::Diagnostic::unplaced(
            fault.code,
            format!("in a benchmark: {}", fault.message),
        )));
    }
    for report in analysis.regions {
        if let Ok(at) = report.name.parse::<usize>() {
            cycles[at] = Some(report.cycles_per_iteration / f64::from(blocks[at].parts));
        }
    }
    Ok(cycles)
}
