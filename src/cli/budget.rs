//! `mdlc budget`.

use super::console::{self, Console, Outcome, Stop};
use super::description::{self, Reading};
use crate::diagnostic::{Code, Diagnostic};
use crate::driver;
use crate::load::Disk;
use crate::rvv::budget::{Bias, Broadcast, Lmul, Tile};
use crate::rvv::budget_text;
use crate::rvv::register_file::{DEFAULT_DESCRIPTION, RegisterFile};
use clap::ValueEnum;
use std::path::{Path, PathBuf};

const LARGEST: u64 = 1_000_000;

#[derive(clap::Args)]
#[command(
    after_help = "The defaults are the cautious count: one mask, a bias live across the loop, and a splat temporary."
)]
pub struct Arguments {
    /// Bits in a vector register
    #[arg(long, value_name = "BITS", default_value_t = 128)]
    vlen: u64,
    /// Bits in an accumulator's element
    #[arg(long, value_name = "BITS", default_value_t = 32)]
    sew: u64,
    /// The accumulators' register grouping
    #[arg(long, ignore_case = true)]
    lmul: Option<Lmul>,
    /// Rows and columns, such as 4x16; needs --lmul. Without it, the largest tiles are listed
    #[arg(long, value_name = "MRxNR", value_parser = tile, requires = "lmul")]
    tile: Option<(u64, u64)>,
    /// Masks that are live in the loop
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(..=LARGEST))]
    masks: u64,
    /// What becomes of a fused bias
    #[arg(long, default_value = "across")]
    bias: Bias,
    /// How an element of A reaches the multiply
    #[arg(long, default_value = "splat")]
    broadcast: Broadcast,
    /// B's elements are half as wide as the accumulators'
    #[arg(long)]
    widen: bool,
    /// How many times the loop is unrolled
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1024))]
    unroll: u64,
    /// Take the register file from this description's classes VR, VRM2, VRM4, VRM8 and VMask
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn tile(text: &str) -> Result<(u64, u64), String> {
    let size = |part: &str| part.trim().parse().ok().filter(|size| (1..=LARGEST).contains(size));
    let sizes = text.split_once(['x', 'X', '×']).and_then(|(rows, columns)| size(rows).zip(size(columns)));
    sizes.ok_or(format!("expected rows and columns from 1 to {LARGEST}, such as 4x16"))
}

fn register_file(arguments: &Arguments, console: &Console) -> Outcome<RegisterFile> {
    let options = arguments.reading.options()?;
    let mut compilation = match &arguments.model {
        Some(path) => description::compile(path, &options)?,
        None => driver::compile(
            Path::new("rvv.mdl"),
            DEFAULT_DESCRIPTION.into(),
            &Disk,
            &driver::Options { ignores_lock: true, ..Default::default() },
        ),
    };
    // Only the registers are read, so a file may hold nothing else.
    compilation
        .diagnostics
        .retain(|diagnostic| !matches!(diagnostic.code, Code::MissingDefinition | Code::NoInstructions));
    let compilation = description::accept(compilation, console)?;
    RegisterFile::from_classes(&compilation.model).map_err(|cause| {
        let error = Diagnostic::new(
            Code::MissingDefinition,
            crate::source::Span::START,
            format!("this is no vector register file: {cause}"),
        );
        console.report(&[error], &compilation.sources);
        Stop::Failed
    })
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let file = register_file(arguments, console)?;
    let Arguments { vlen, sew, masks, bias, broadcast, widen, unroll, .. } = *arguments;
    let (rows, columns) = arguments.tile.unwrap_or((1, 1));
    let at = |lmul| Tile { vlen, sew, lmul, rows, columns, masks, bias, broadcast, widen, unroll };
    let asked = at(arguments.lmul.unwrap_or(Lmul::M1));
    asked.check(&file).map_err(Stop::usage)?;
    let each_lmul: Vec<Tile> = Lmul::value_variants()
        .iter()
        .filter(|&&lmul| arguments.lmul.is_none_or(|chosen| chosen == lmul))
        .map(|&lmul| at(lmul))
        .filter(|tile| tile.check(&file).is_ok())
        .collect();
    console::print(&match (arguments.tile, arguments.json) {
        (Some(_), true) => format!("{}\n", budget_text::json(&asked, &file)),
        (Some(_), false) => budget_text::text(&asked, &file),
        (None, false) => budget_text::largest_text(&each_lmul, &file),
        (None, true) => {
            let tiles: Vec<_> = each_lmul
                .iter()
                .flat_map(|settings| budget_text::largest(settings, &file))
                .map(|tile| budget_text::json(&tile, &file))
                .collect();
            format!("{}\n", serde_json::json!({"format": 1, "tiles": tiles}))
        }
    })
}
