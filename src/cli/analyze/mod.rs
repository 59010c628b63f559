//! `mdlc analyze`.

mod text;

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use super::progress::Progress;
use crate::analysis::{self, CodeFile, Options, Report};
use crate::diagnostic::Diagnostics;
use crate::id::OrderedSet;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "CODE is assembly or an object file, which need LLVM's llvm-mc, or a listing as `simulate` reads it. Comments `LLVM-MCA-BEGIN name` and `LLVM-MCA-END` mark regions; without them the file is one region."
)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// The code; `-` is standard input
    code: PathBuf,
    /// The CPU, by its name or an LLVM processor name; needed if there are several. Repeat it to compare CPUs
    #[arg(long, value_name = "NAME")]
    cpu: Vec<String>,
    /// Compare with the same CPU of an older description
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Run each innermost loop of the code, instead of its marked regions
    #[arg(long)]
    loops: bool,
    /// How often each region runs
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000_000))]
    iterations: u32,
    /// Draw the first N iterations cycle by cycle
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "3", value_parser = clap::value_parser!(u32).range(1..=100))]
    timeline: Option<u32>,
    /// Keep loads and stores in order, as if their addresses could be equal
    #[arg(long)]
    may_alias: bool,
    /// Take on llvm-mca's quirks, so as to give its figures
    #[arg(long)]
    llvm_mca: bool,
    /// Run every iteration, instead of skipping the repeats of a steady state. No figure changes
    #[arg(long)]
    no_skip: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// LLVM's target triple, where the description does not give the right one
    #[arg(long, alias = "mtriple", value_name = "TRIPLE")]
    triple: Option<String>,
    /// LLVM's features for reading the code, as in `--mattr=+v,-c`
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The llvm-mc to run [default: that of the LLVM version that the description came from]
    #[arg(long, value_name = "PATH")]
    llvm_mc: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

/// For each CPU, its regions.
#[derive(Default)]
struct Columns {
    new: Vec<Vec<Report>>,
    /// Those of `--against`.
    old: Vec<Vec<Report>>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    if console::is_dash(&arguments.file) && console::is_dash(&arguments.code) {
        return Err(Stop::usage("only one of the description and the code can be standard input"));
    }
    let load = |path| arguments.reading.load_cpus(path, &arguments.cpu, console);
    let old = arguments.against.as_deref().map(load).transpose()?;
    let new = load(&arguments.file)?;
    let mut options: Vec<Options> = arguments.cpu.iter().map(|name| arguments.options(Some(name))).collect();
    options.extend(options.is_empty().then(|| arguments.options(None)));
    if let Some((old, path)) = old.zip(arguments.against.as_ref()) {
        for own in &options {
            old.choose_cpu(own.cpu.as_deref())
                .map_err(|error| error.note(format!("this is about `{}`", path.display())))?;
        }
    }
    let progress = Progress::new(console, "{spinner} {msg} ({elapsed})");
    progress.0.set_message("reading the code");
    let code =
        CodeFile::new(console::name_of(&arguments.code), console::read(&arguments.code)?, new, &options[0])?;
    let (mut columns, mut notes, mut out) =
        (Columns::default(), OrderedSet::default(), Diagnostics::default());
    for (compilation, list) in [(old, &mut columns.old), (Some(new), &mut columns.new)] {
        for own in &options {
            let Some(compilation) = compilation.filter(|_| !out.failed()) else { break };
            progress.0.set_position(0);
            let step = |count: usize| {
                if !progress.0.is_hidden() {
                    progress.0.inc(1);
                    progress.0.set_message(format!("running: {} of {count} regions", progress.0.position()));
                }
            };
            let analysis = analysis::run(compilation, &code, own, &step, &mut out)?;
            notes.extend(analysis.notes);
            list.push(analysis.regions);
        }
    }
    drop(progress);
    console.judge(&new.judge_code(out, &code.sources), &code.sources)?;
    if columns.old.iter().chain(&columns.new).any(|regions| regions.len() != columns.new[0].len()) {
        return Err(Stop::usage(
            "the descriptions find different loops in the code; mark the regions instead",
        ));
    }
    notes.iter().for_each(|(name, message)| console.note(name, message));
    let timeline = arguments.timeline.is_some();
    console::print(&if arguments.json { json(&columns) } else { text::all(code.name(), &columns, timeline) })
}

impl Arguments {
    fn options(&self, cpu: Option<&String>) -> Options {
        let &Arguments { loops, iterations, may_alias, llvm_mca, no_skip, .. } = self;
        let (triple, mattr, llvm_mc) = (self.triple.clone(), self.mattr.clone(), self.llvm_mc.clone());
        let timeline = self.timeline.unwrap_or(0);
        Options {
            cpu: cpu.cloned(),
            loops,
            iterations,
            timeline,
            may_alias,
            llvm_mca,
            no_skip,
            triple,
            mattr,
            llvm_mc,
        }
    }
}

fn json(columns: &Columns) -> String {
    #[derive(serde::Serialize)]
    struct Output<'a> {
        format: u32,
        regions: Vec<&'a Report>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        against: Vec<&'a Report>,
    }
    let [regions, against] = [&columns.new, &columns.old].map(|list| list.iter().flatten().collect());
    serde_json::to_string(&Output { format: 1, regions, against }).unwrap_or_default() + "\n"
}
