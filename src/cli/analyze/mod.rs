//! `mdlc analyze`.

mod text;

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use super::progress::Progress;
use crate::analysis::{self, Analysis, CodeFile, Failure, Options, Report};
use crate::diagnostic::Diagnostics;
use crate::id::{OrderedSet, Set};
use crate::load::Loaded;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "CODE is assembly, a .S file, an object file, a program or what objdump prints, which need LLVM's llvm-mc, or a listing as `simulate` reads it. Comments `LLVM-MCA-BEGIN name` and `LLVM-MCA-END` mark regions; without them the file is one region."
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
    /// Run only this function, by its plain or demangled name; with --loops, its loops
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Define a macro for the C preprocessor; -I adds a folder of headers
    #[arg(long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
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
    failures: Vec<Failure>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    if console::is_dash(&arguments.file) && console::is_dash(&arguments.code) {
        return Err(Stop::usage("only one of the description and the code can be standard input"));
    }
    let Arguments { reading, cpu: cpus, .. } = arguments;
    let old = arguments
        .against
        .as_deref()
        .map(|path| reading.load_cpus(path, cpus, &mut |_| {}, console))
        .transpose()?;
    let code_path = console::name_of(&arguments.code);
    let mut standby = None;
    let mut start_assembler = |loaded: &Loaded| {
        standby = analysis::start_assembler(loaded, code_path, &arguments.options(cpus.first()))
    };
    let new = reading.load_cpus(&arguments.file, cpus, &mut start_assembler, console)?;
    let mut options: Vec<Options> =
        new.cpu_names(&arguments.cpu, console)?.iter().map(|name| arguments.options(Some(name))).collect();
    options.extend(options.is_empty().then(|| arguments.options(None)));
    if let Some((old, path)) = old.zip(arguments.against.as_ref()) {
        for own in &options {
            old.choose_cpu(own.cpu.as_deref())
                .map_err(|error| error.note(format!("this is about `{}`", path.display())))?;
        }
    }
    let progress = Progress::new(console, "{spinner} {msg} ({elapsed})");
    progress.0.set_message("reading the code");
    let mut code = CodeFile::new(code_path, console::read(&arguments.code)?, new, &options[0])?;
    code.standby = standby.unwrap_or_default();
    let mut analyses = Vec::new();
    let mut out = Diagnostics::default();
    for (compilation, own) in
        old.into_iter().chain([new]).flat_map(|it| options.iter().map(move |own| (it, own)))
    {
        progress.0.set_position(0);
        let analysis = analysis::run(
            compilation,
            &code,
            own,
            &|count| progress.step("running regions", count),
            &mut out,
        )?;
        let is_empty = analysis.regions.is_empty();
        analyses.push(analysis);
        if is_empty {
            break;
        }
    }
    drop(progress);
    let verdict = console.judge(&new.judge_code(out, &code.sources), &code.sources);
    let notes: OrderedSet<_> = analyses.iter().flat_map(|analysis| analysis.notes.clone()).collect();
    let has_failures = analyses.iter().any(|analysis| !analysis.failures.is_empty());
    let columns = Columns::new(analyses, if old.is_some() { options.len() } else { 0 })?;
    if columns.new.first().is_none_or(Vec::is_empty) || verdict.is_err() && !has_failures {
        return verdict.and(Err(Stop::Failed));
    }
    notes.iter().for_each(|(name, message)| console.note(name, message));
    let layout = text::Layout {
        has_timeline: arguments.timeline.is_some(),
        lists_loops: arguments.loops && arguments.function.is_none(),
    };
    console::print(&if arguments.json { json(&columns) } else { text::all(code.name(), &columns, layout) })?;
    verdict
}

impl Columns {
    /// The first `old` are those of `--against`. A region that fails in one is left out of all.
    fn new(analyses: Vec<Analysis>, old: usize) -> Outcome<Self> {
        let count = |analysis: &Analysis| analysis.regions.len() + analysis.failures.len();
        if analyses.iter().any(|it| !it.regions.is_empty() && count(it) != count(&analyses[0])) {
            return Err(Stop::usage(
                "the descriptions find different loops in the code; mark the regions instead",
            ));
        }
        let failed: Set<usize> = analyses.iter().flat_map(|it| &it.failures).map(|it| it.place).collect();
        let is_complete = analyses.iter().all(|it| !it.regions.is_empty());
        let mut columns = Columns::default();
        for (at, Analysis { regions, failures, .. }) in
            analyses.into_iter().enumerate().filter(|_| is_complete)
        {
            let own: Set<usize> = failures.iter().map(|it| it.place).collect();
            let places = (0..).filter(|place| !own.contains(place));
            let kept =
                regions.into_iter().zip(places).filter(|(_, place)| !failed.contains(place)).map(|it| it.0);
            (if at < old { &mut columns.old } else { &mut columns.new }).push(kept.collect());
            columns.failures.extend(failures);
        }
        Ok(columns)
    }
}

impl Arguments {
    fn options(&self, cpu: Option<&String>) -> Options {
        let &Arguments { loops, iterations, may_alias, llvm_mca, no_skip, .. } = self;
        let (triple, mattr, llvm_mc) = (self.triple.clone(), self.mattr.clone(), self.llvm_mc.clone());
        let timeline = self.timeline.unwrap_or(0);
        Options {
            cpu: cpu.cloned(),
            loops,
            function: self.function.clone(),
            defines: self.define.clone(),
            include_dirs: self.reading.import_dirs.clone(),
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
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        failed: &'a [Failure],
    }
    let [regions, against] = [&columns.new, &columns.old].map(|list| list.iter().flatten().collect());
    serde_json::to_string(&Output { format: 1, regions, against, failed: &columns.failures })
        .unwrap_or_default()
        + "\n"
}
