//! `mdlc analyze`.

mod json;
mod reading;
mod text;

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use super::progress::Progress;
use crate::code::program::Program;
use crate::code::regions::{self, Region};
use crate::code::target::TargetFacts;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Levels, wording};
use crate::driver::Compilation;
use crate::id::OrderedMap;
use crate::model::CpuId;
use crate::simulate::pipeline::{Core, Options, Queries, Report};
use rayon::prelude::*;
use reading::CodeFile;
use std::path::{Path, PathBuf};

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

/// One CPU of one description.
struct Machine {
    compilation: &'static Compilation,
    cpu: CpuId,
    /// As the user named it.
    name: String,
    /// It comes from `--against`.
    is_old: bool,
}

impl Queries for Machine {
    fn get(&self) -> crate::runtime::Cpu<'_> {
        self.compilation.cpu(self.cpu)
    }
}

/// What one machine made of the code.
struct Column<'a> {
    machine: &'a Machine,
    encoded_line: Option<usize>,
    regions: Vec<Region<'a>>,
    /// One for each region.
    reports: Vec<Report>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    if console::is_dash(&arguments.file) && console::is_dash(&arguments.code) {
        return Err(Stop::usage("only one of the description and the code can be standard input"));
    }
    let machines = machines(arguments, console)?;
    let progress = Progress::new(console, "{spinner} {msg} ({elapsed})");
    progress.0.set_message("reading the code");
    // Like the compilations, these are leaked: freeing them would only take time.
    let code = &*Box::leak(Box::new(CodeFile::open(arguments, &machines[0])?));
    let mut out = Diagnostics::default();
    let mut columns = Vec::new();
    for machine in &machines {
        let facts = reading::facts(arguments, machine);
        let program = Box::leak(Box::new(code.read(arguments, machine, &facts, &mut out)?));
        let regions =
            if out.failed() { Vec::new() } else { find_regions(arguments, code, program, &mut out) };
        if out.failed() {
            break;
        }
        let reports = analyze(arguments, machine, &facts, &regions, &progress, &mut out);
        columns.push(Column { machine, encoded_line: program.encoded_line, regions, reports });
    }
    drop(progress);
    let levels = Levels { scopes: Default::default(), ..machines[0].compilation.levels.clone() };
    console.judge(&levels.apply(out.into_vec(), &code.sources), &code.sources)?;
    if columns.iter().any(|column| column.regions.len() != columns[0].regions.len()) {
        return Err(Stop::usage(
            "the descriptions find different loops in the code; mark the regions instead",
        ));
    }
    let columns = columns.leak();
    note_caveats(code, columns, console);
    console::print(&if arguments.json { json::all(columns) } else { text::all(arguments, code, columns) })
}

/// The old description's come first.
fn machines(arguments: &Arguments, console: &Console) -> Outcome<Vec<Machine>> {
    let mut machines = Vec::new();
    let paths = arguments.against.as_deref().into_iter().chain([arguments.file.as_path()]);
    for (place, path) in paths.enumerate() {
        let compilation = arguments.reading.load_cpus(path, &arguments.cpu, console)?;
        let is_old = place == 0 && arguments.against.is_some();
        let mut names: Vec<Option<&str>> = arguments.cpu.iter().map(|name| Some(&**name)).collect();
        if names.is_empty() {
            names.push(None);
        }
        for name in names {
            let cpu = compilation.one_cpu(name).map_err(|stop| in_file(stop, path, is_old))?;
            let name = name.unwrap_or(compilation.model.cpu_name(cpu)).to_owned();
            let cpu = if arguments.llvm_mca { per_operand_twin(compilation, cpu, &name)? } else { cpu };
            machines.push(Machine { compilation, cpu, name, is_old });
        }
    }
    Ok(machines)
}

fn in_file(stop: Stop, path: &Path, is_old: bool) -> Stop {
    match stop {
        Stop::Usage(error) if is_old => error.note(format!("this is about `{}`", path.display())).into(),
        other => other,
    }
}

/// llvm-mca ignores itineraries. Where a model has both forms, the import makes a CPU of each.
fn per_operand_twin(compilation: &Compilation, cpu: CpuId, name: &str) -> Outcome<CpuId> {
    let model = &compilation.model;
    if !model.cpus[cpu].machine.itineraries {
        return Ok(cpu);
    }
    model.cpu_named(&format!("{}_PerOperand", model.cpu_name(cpu))).ok_or_else(|| {
        Stop::usage(format!("`{name}` has itineraries, which llvm-mca refuses; run it without `--llvm-mca`"))
    })
}

fn find_regions<'a>(
    arguments: &Arguments,
    code: &CodeFile,
    program: &'a Program,
    out: &mut Diagnostics,
) -> Vec<Region<'a>> {
    let regions =
        if arguments.loops { regions::innermost_loops(program, out) } else { regions::marked(program, out) };
    if regions.is_empty() && !out.failed() {
        let lacks = match (program.steps.is_empty(), arguments.loops) {
            (true, _) => "no instructions",
            (false, true) => "no loops",
            (false, false) => "no instructions between its markers",
        };
        out.push(Diagnostic::unplaced(Code::Analysis, format!("`{}` has {lacks}", code.name())));
    }
    regions
}

/// After an error the list is short.
fn analyze(
    arguments: &Arguments,
    machine: &Machine,
    facts: &TargetFacts,
    regions: &[Region],
    progress: &Progress,
    out: &mut Diagnostics,
) -> Vec<Report> {
    let options = Options {
        iterations: arguments.iterations.into(),
        may_alias: arguments.may_alias,
        llvm_mca: arguments.llvm_mca,
        timeline: arguments.timeline.unwrap_or(0).into(),
        skips_repeats: !arguments.no_skip,
    };
    let core = Core::new(facts, machine.cpu, machine, options);
    progress.0.set_position(0);
    let one = |region| {
        let mut own = Diagnostics::default();
        let report = core.analyze(region, &mut own);
        if !progress.0.is_hidden() {
            progress.0.inc(1);
            let done = progress.0.position();
            progress.0.set_message(format!(
                "running on {}: {done} of {} regions",
                machine.name,
                regions.len()
            ));
        }
        (report, own.into_vec())
    };
    progress.0.set_message(format!("running on {}", machine.name));
    let mut reports = Vec::new();
    for (report, diagnostics) in regions.par_iter().map(one).collect::<Vec<_>>() {
        reports.extend(report);
        out.extend(diagnostics);
    }
    reports
}

fn note_caveats(code: &CodeFile, columns: &[Column], console: &Console) {
    if let Some(number) = code.ignored_directive() {
        let message =
            "only the BEGIN and END comments of llvm-mca count; put a `vsetvli` in the code instead";
        console.note("ignored-comment", &format!("{}:{number}: {message}", code.name()));
    }
    if let Some(number) = columns.iter().find_map(|column| column.encoded_line) {
        let message =
            "instructions that are given by their encoding are left out; analyze the object file instead";
        console.note("encoded-instruction", &format!("{}:{number}: {message}", code.name()));
    }
    let mut guesses: OrderedMap<&str, Vec<usize>> = OrderedMap::default();
    for guess in columns.iter().flat_map(|column| &column.reports).flat_map(|report| &report.guesses) {
        guesses.entry(&guess.predicate).or_default().push(guess.line);
    }
    for (predicate, mut lines) in guesses {
        lines.sort_unstable();
        lines.dedup();
        let others = match lines.len() - 1 {
            0 => String::new(),
            more => format!(", here and on {}", wording::count(more, "more line")),
        };
        let message = format!("`{predicate}` needs the target's C++, so the slowest arm counts{others}");
        console.note("unknown-predicate", &format!("{}:{}: {message}", code.name(), lines[0]));
    }
}
