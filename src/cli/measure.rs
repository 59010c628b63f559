//! `mdlc measure`.

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use super::progress::Progress;
use crate::diagnostic::{Code, Diagnostic, render, wording};
use crate::driver::{self, Compilation};
use crate::id::OrderedSet;
use crate::import::layout::identifier;
use crate::load::{self, Disk};
use crate::measure::{self, NewModel, Report, Request, Tools};
use crate::model::InstructionId;
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// The summary of a new model shows this many differences.
const LARGEST: usize = 12;
/// The length of the progress bar.
const STEPS: u64 = 1000;

#[derive(clap::Args)]
#[command(
    after_help = "It needs LLVM's llvm-mc and a C compiler, but no performance counters and no root. A full run takes a few minutes."
)]
pub struct Arguments {
    /// An imported description of this machine's instruction set
    file: PathBuf,
    /// The CPU to start from, or to compare with, by its name or an LLVM processor name
    #[arg(long, value_name = "BASE", default_value = "native")]
    cpu: String,
    /// What to call the new CPU
    #[arg(long, value_name = "NAME", default_value = "Host", requires = "output")]
    name: String,
    /// Where to write the model. Without it, the CPU is only compared with the machine
    #[arg(short, long, value_name = "OUT.mdl")]
    output: Option<PathBuf>,
    /// Time only the instructions whose names start so; may be repeated
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    only: Vec<String>,
    /// Run the benchmarks through this command, which gets their program as its last argument
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
    /// The C compiler for that program [default: cc, or for another architecture ARCH-linux-gnu-gcc]
    #[arg(long, value_name = "COMMAND")]
    cc: Option<String>,
    /// The llvm-mc to run [default: that of the LLVM version that the description came from]
    #[arg(long, value_name = "PATH")]
    llvm_mc: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let tools =
        Tools { compiler: words("--cc", &arguments.cc)?, runner: words("--runner", &arguments.runner)? };
    let compilation = arguments.reading.load(&arguments.file, console)?;
    let base = compilation.cpu_name(&arguments.cpu, console)?;
    compilation.one_cpu(Some(&base))?;
    // No CPU can be derived from an alias.
    let model = &compilation.model;
    let base = model.names.find(&base).map_or(base, |name| model.names[model.without_alias(name)].to_owned());
    let import =
        arguments.output.as_ref().map(|output| arguments.check_output(output, compilation)).transpose()?;
    let mut options = driver::Options { ignores_lock: true, ..arguments.reading.options()? };
    options.specialize.only_cpus = vec![arguments.name.clone()];
    let compile = |text: &str| {
        let made = driver::compile(
            arguments.output.as_deref().unwrap_or(Path::new("")),
            text.into(),
            &Disk,
            &options,
        );
        match made.diagnostics.first().filter(|_| made.failed()) {
            Some(fault) => {
                let error =
                    Diagnostic::unplaced(Code::Usage, "the measured CPU does not fit into the description");
                Err(Box::new(error.note(render::human(fault, &made.sources, false).trim_end().to_owned())))
            }
            None => Ok(made),
        }
    };
    let request = Request {
        compilation,
        base: &base,
        tools,
        llvm_mc: arguments.llvm_mc.clone(),
        only: chosen(compilation, &arguments.only)?,
        model: import.as_deref().map(|import| NewModel { name: &arguments.name, import, compile: &compile }),
    };
    let report = {
        // The timer and its folder must be gone before a signal ends us.
        #[cfg(unix)]
        let _interruption = crate::output::interruption::defer();
        let progress = Progress::new(console, "{msg:24} {wide_bar} {eta} left");
        progress.0.set_length(STEPS);
        measure::measure(&request, &|stage, share| {
            let position = (share * STEPS as f64) as u64;
            if position != progress.0.position() || position == 0 {
                progress.0.set_message(stage);
                progress.0.set_position(position);
            }
        })?
    };
    if let Some((made, output)) = report.model.as_ref().zip(arguments.output.as_ref()) {
        // Somebody may have written it meanwhile.
        arguments.check_output(output, compilation)?;
        crate::output::write_if_changed(output, made.text.as_bytes())
            .map_err(|error| Stop::io("write", output, &error))?;
    }
    console::print(&summary(&report, &base, arguments))
}

fn words(option: &str, command: &Option<String>) -> Outcome<Vec<String>> {
    let Some(command) = command else { return Ok(Vec::new()) };
    let words = shlex::split(command).filter(|words| !words.is_empty());
    words.ok_or_else(|| Stop::usage(format!("`{option}` takes a command, with its quotes closed")))
}

fn chosen(compilation: &Compilation, prefixes: &[String]) -> Outcome<OrderedSet<InstructionId>> {
    let model = &compilation.model;
    let mut all = OrderedSet::default();
    for prefix in prefixes {
        let mut own =
            model.instructions.ids().filter(|&id| model.instruction_name(id).starts_with(prefix)).peekable();
        if own.peek().is_none() {
            let names = model.instructions.ids().map(|id| model.instruction_name(id));
            return Err(Stop::unknown(format!("no instruction starts with `{prefix}`"), prefix, names));
        }
        all.extend(own);
    }
    Ok(all)
}

impl Arguments {
    /// Finds now what would make the run useless. Gives the path by which the output imports the description.
    fn check_output(&self, output: &Path, compilation: &Compilation) -> Outcome<String> {
        let name = &self.name;
        if identifier(name) != *name {
            return Err(Stop::usage(format!(
                "`{}` cannot name a CPU; use letters, digits and `_`",
                name.escape_debug()
            )));
        }
        if compilation.model.cpu_named(name).is_some() {
            return Err(Stop::usage(format!(
                "the description has a CPU `{name}` already; choose another `--name`"
            )));
        }
        if console::is_dash(output) || !self.file.is_file() {
            return Err(Stop::usage("the model imports the description, so both must be files"));
        }
        console::spare_inputs(output, &compilation.sources)?;
        let is_ours =
            |bytes: Vec<u8>| bytes.is_empty() || crate::import::stamp::MEASURED.is_untouched(&bytes);
        if output.exists() && !(output.is_file() && std::fs::read(output).is_ok_and(is_ours)) {
            let message = format!("`{}` exists, and is not as `mdlc measure` wrote it", output.display());
            return Err(Diagnostic::unplaced(Code::Io, message)
                .note("remove it, or choose another name")
                .into());
        }
        let folder = output.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(folder).map_err(|error| Stop::io("write", output, &error))?;
        let path = load::relative(&load::identity(&self.file), &load::identity(folder));
        let text = path.to_str().filter(|text| !text.contains(['"', '\n', '\r']));
        text.map(str::to_owned)
            .ok_or_else(|| Stop::usage(format!("an `import` cannot spell the path `{}`", path.display())))
    }
}

fn summary(report: &Report, base: &str, arguments: &Arguments) -> String {
    let Report { timed, benchmarks, comparison, .. } = report;
    let mut text = format!(
        "timed {} in {}\n",
        wording::count(*timed, "instruction"),
        wording::count(*benchmarks, "benchmark")
    );
    for (skip, count) in &report.skipped {
        _ = writeln!(text, "  {}", skip.heading(*count));
    }
    let differing: usize = comparison.differences.iter().map(|it| it.instructions.len()).sum();
    _ = writeln!(
        text,
        "\n`{base}` is over 10% off in {differing} of {}",
        wording::count(comparison.figures, "figure")
    );
    let shown = if report.model.is_some() { LARGEST } else { usize::MAX };
    let mut rows = vec![["instruction", "figure", base, "machine", "alike"].map(str::to_owned).to_vec()];
    for it in comparison.differences.iter().take(shown) {
        let others =
            if it.instructions.len() > 1 { (it.instructions.len() - 1).to_string() } else { String::new() };
        rows.push(vec![
            it.instructions[0].clone(),
            it.figure.clone(),
            format!("{:.2}", it.model),
            format!("{:.2}", it.machine),
            others,
        ]);
    }
    if rows.len() > 1 {
        text += &console::columns(&rows);
        text += "The figures are cycles. `alike` counts the other instructions that the row stands for.\n";
    }
    if !comparison.untimed.is_empty() {
        _ = writeln!(text, "it does not time {}", wording::list(&comparison.untimed, "or"));
    }
    let errors =
        [(base, report.base_error), (&arguments.name, report.model.as_ref().and_then(|it| it.error))];
    let errors: Vec<String> = errors
        .iter()
        .filter_map(|(cpu, error)| Some(format!("{:.1}% for `{cpu}`", 100.0 * (*error)?)))
        .collect();
    if !errors.is_empty() {
        _ = writeln!(
            text,
            "\nmean error on {}: {}",
            wording::count(report.held_out_loops, "held-out loop"),
            errors.join(", ")
        );
    }
    if let Some((made, output)) = report.model.as_ref().zip(arguments.output.as_ref()) {
        let ports = wording::count(made.ports as usize, "port");
        _ = writeln!(
            text,
            "wrote {}: `{}` is {} wide, with {ports}; its last lines list what was skipped",
            output.display(),
            arguments.name,
            made.width
        );
    }
    text
}
