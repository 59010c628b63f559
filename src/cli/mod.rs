//! The command line. It is no part of the library's API.

mod analyze;
mod audit;
mod budget;
mod check;
mod compile;
mod console;
mod depfile;
mod description;
mod diff;
mod explain;
mod fmt;
mod import;
mod latency;
mod lookup;
mod lsp;
mod measure;
mod progress;
mod report;
mod shell;
mod simulate;
mod spills;
mod upgrade;

use clap::{CommandFactory, Parser, Subcommand};
use console::{Console, MessageFormat, Stop};
use std::process::ExitCode;

/// Compiles MDL processor descriptions to scheduling tables.
#[derive(Parser)]
#[command(
    name = "mdlc",
    version,
    max_term_width = 100,
    after_help = "Exit status: 0 on success; 1 if the input has errors or the answer is no; 2 for wrong usage, or a file that cannot be read or written."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How to print diagnostics
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human", display_order = 100)]
    message_format: MessageFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Write scheduling tables as Rust, C, TableGen or JSON
    Compile(compile::Arguments),
    /// Report errors and warnings, and write nothing
    Check(check::Arguments),
    /// Edit a description so that every instruction keeps its timing after the instructions have changed
    Upgrade(upgrade::Arguments),
    /// Record the instructions as they are now in FILE's lock, and so accept whatever has changed
    Lock(upgrade::LockArguments),
    /// List the timings that look wrong, in a description or in an LLVM target
    Audit(audit::Arguments),
    /// Print the latency of instructions, or between two operands
    Latency(latency::Arguments),
    /// Print what changed in resolved timing between two descriptions, or two CPUs
    Diff(diff::Arguments),
    /// Derive a latency step by step, with the place of each step in the source
    Explain(explain::Arguments),
    /// Print the issue cycles, units and stalls of a listing, or reorder it
    Simulate(simulate::Arguments),
    /// Run assembly, an object file or a listing on a CPU, and name the bottleneck
    Analyze(analyze::Arguments),
    /// Time this machine, and write a model of it or compare it with one
    Measure(measure::Arguments),
    /// Write one HTML page with the CPUs, instruction timing and coverage
    Report(report::Arguments),
    /// Turn an LLVM target's instructions and scheduling models into MDL
    Import(import::Arguments),
    /// Count the RISC-V vector registers that a GEMM tile needs
    Budget(budget::Arguments),
    /// Find vector spills and reloads in compiled RISC-V code
    Spills(spills::Arguments),
    /// Lay descriptions out in the one style
    Fmt(fmt::Arguments),
    /// Serve an editor, by the Language Server Protocol
    Lsp(lsp::Arguments),
    /// Print a script of shell completions
    Completions(shell::Completions),
    /// Print a man page
    Man(shell::Man),
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    #[cfg(unix)]
    crate::output::interruption::allow_deferring();
    let console = Console::new(arguments.message_format);
    let outcome = match &arguments.command {
        Command::Compile(arguments) => compile::run(arguments, &console),
        Command::Budget(arguments) => budget::run(arguments, &console),
        Command::Spills(arguments) => spills::run(arguments, &console),
        Command::Fmt(arguments) => fmt::run(arguments, &console),
        Command::Completions(arguments) => shell::completions(arguments, Arguments::command()),
        Command::Man(arguments) => shell::man(arguments, Arguments::command()),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Check(arguments) => check::run(arguments, &console),
        Command::Upgrade(arguments) => upgrade::run(arguments, &console),
        Command::Lock(arguments) => upgrade::lock(arguments, &console),
        Command::Audit(arguments) => audit::run(arguments, &console),
        Command::Diff(arguments) => diff::run(arguments, &console),
        Command::Import(arguments) => import::run(arguments, &console),
        Command::Report(arguments) => report::run(arguments, &console),
        Command::Simulate(arguments) => simulate::run(arguments, &console),
        Command::Analyze(arguments) => analyze::run(arguments, &console),
        Command::Measure(arguments) => measure::run(arguments, &console),
        Command::Explain(arguments) => explain::run(arguments, &console),
        Command::Latency(arguments) => latency::run(arguments, &console),
    };
    match outcome {
        Ok(()) | Err(Stop::PipeClosed) => ExitCode::SUCCESS,
        Err(Stop::Failed) => ExitCode::from(1),
        Err(Stop::Usage(error)) => {
            console.report(&[*error], &Default::default());
            ExitCode::from(2)
        }
    }
}
