//! The options of every command that reads MDL, and the reading itself.

use super::console::{self, Console, Outcome, Stop};
use crate::diagnostic::{Code, Diagnostic, Level};
use crate::driver::{self, Compilation, Options};
use crate::host::NATIVE;
use crate::load::{Disk, Loaded};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading MDL")]
pub struct Reading {
    /// Also look for imports in DIR
    #[arg(short = 'I', long = "import-dir", alias = "import_dir", value_name = "DIR")]
    pub import_dirs: Vec<PathBuf>,
    /// Do not report LINT
    #[arg(short = 'A', long, value_name = "LINT", value_delimiter = ',')]
    allow: Vec<String>,
    /// Report LINT as a warning
    #[arg(short = 'W', long, value_name = "LINT", value_delimiter = ',')]
    warn: Vec<String>,
    /// Report LINT as an error; `advice` names all advice
    #[arg(short = 'D', long, value_name = "LINT", value_delimiter = ',')]
    deny: Vec<String>,
    /// Make every warning an error
    #[arg(long, aliases = ["fatal_warnings", "fatal-warnings"])]
    deny_warnings: bool,
    /// Warn of every register operand that no rule times, and every instruction that no CPU supports
    #[arg(long, alias = "check_usage")]
    check_usage: bool,
    /// The same, for immediate operands too
    #[arg(long, alias = "check_all_operands")]
    check_all_operands: bool,
    /// Upstream's switch; warnings are always shown
    #[arg(long, hide = true)]
    warnings: bool,
    /// Give an instruction that has no subunit a behavior that reads and writes in the first execute phase
    #[arg(long, alias = "gen_missing_info")]
    gen_missing_info: bool,
}

impl Reading {
    pub fn options(&self) -> Outcome<Options> {
        let mut options = Options { import_dirs: self.import_dirs.clone(), ..Options::default() };
        options.levels.deny_warnings = self.deny_warnings;
        options.specialize.default_behaviors = self.gen_missing_info;
        let usage = self.check_usage || self.check_all_operands;
        let asked = [
            (Code::UntimedOperand, usage),
            (Code::UnsupportedInstruction, usage),
            (Code::UntimedImmediate, self.check_all_operands),
        ];
        options
            .levels
            .chosen
            .extend(asked.into_iter().filter(|entry| entry.1).map(|(code, _)| (code, Level::Warn)));
        for (names, level) in
            [(&self.allow, Level::Allow), (&self.warn, Level::Warn), (&self.deny, Level::Deny)]
        {
            for name in names {
                let codes = Code::lints_named(name);
                if codes.is_empty() {
                    let known = Code::ALL.iter().filter(|code| code.lint_level().is_some());
                    let known = known.map(|code| code.name()).chain(["advice"]);
                    return Err(Stop::unknown(format!("there is no lint `{name}`"), name, known));
                }
                options.levels.chosen.extend(codes.into_iter().map(|code| (code, level)));
            }
        }
        Ok(options)
    }

    /// Compiles a description that must have no errors, and prints its warnings.
    pub fn load(&self, path: &Path, console: &Console) -> Outcome<&'static Compilation> {
        accept(compile(path, &self.options()?)?, console)
    }

    /// The same, but quicker: only `cpus` are compiled, or all if it is empty.
    pub fn load_cpus(
        &self,
        path: &Path,
        cpus: &[String],
        once_parsed: &mut dyn FnMut(&Loaded),
        console: &Console,
    ) -> Outcome<&'static Compilation> {
        accept(compile_cpus(path, cpus, &self.options()?, once_parsed)?, console)
    }

    /// The same, for a command that asks about instructions: with none, subunits stand in for them.
    pub fn load_for_queries(
        &self,
        path: &Path,
        cpus: &[String],
        console: &Console,
    ) -> Outcome<&'static Compilation> {
        accept(compile_for_queries(path, cpus, &self.query_options()?)?, console)
    }

    /// The same, for a command that traces a failed expectation, which so must not stand in the way.
    pub fn load_for_tracing(
        &self,
        path: &Path,
        cpus: &[String],
        console: &Console,
    ) -> Outcome<&'static Compilation> {
        let mut options = self.query_options()?;
        options.levels.chosen.entry(Code::Expectation).or_insert(Level::Warn);
        accept(compile_for_queries(path, cpus, &options)?, console)
    }

    fn query_options(&self) -> Outcome<Options> {
        let mut options = self.options()?;
        options.resolve.subunits_stand_in = true;
        Ok(options)
    }
}

pub fn compile(path: &Path, options: &Options) -> Outcome<Compilation> {
    Ok(driver::compile(console::name_of(path), console::read(path)?, &Disk, options))
}

fn compile_cpus(
    path: &Path,
    cpus: &[String],
    options: &Options,
    once_parsed: &mut dyn FnMut(&Loaded),
) -> Outcome<Compilation> {
    // Which CPU is native depends on what the description has.
    let has_native = cpus.iter().any(|name| name.eq_ignore_ascii_case(NATIVE));
    if !cpus.is_empty() && !has_native && path.is_file() {
        let mut few = Options { sheds_timings: true, ..options.clone() };
        few.specialize.only_cpus = cpus.to_vec();
        let compilation =
            driver::compile_and_watch(console::name_of(path), console::read(path)?, &Disk, &few, once_parsed);
        let mut names = compilation.model.names_for_cpus();
        names.retain(|name| cpus.iter().any(|cpu| cpu.eq_ignore_ascii_case(name)));
        let is_whole = names
            .iter()
            .filter_map(|name| compilation.model.cpu_named(name))
            .all(|cpu| compilation.has_timings(cpu));
        // What looks wrong on a few CPUs may be explained by the others.
        if compilation.diagnostics.is_empty() && is_whole {
            return Ok(compilation);
        }
    }
    compile(path, options)
}

/// An author asks while writing, and wants every warning. So CPUs are left out only where they would cost a wait.
fn compile_for_queries(path: &Path, cpus: &[String], options: &Options) -> Outcome<Compilation> {
    const LONG_BYTES: u64 = 64 << 10;
    let is_long = path.metadata().is_ok_and(|file| file.len() > LONG_BYTES);
    compile_cpus(path, if is_long { cpus } else { &[] }, options, &mut |_| {})
}

/// Prints the diagnostics of a `driver::bind`, and fails if one is an error.
pub fn show_faults(compilation: &Compilation, faults: &[Diagnostic], console: &Console) -> Outcome {
    console.judge(&compilation.levels.apply(faults.to_vec(), &compilation.sources), &compilation.sources)
}

/// The compilation is leaked: the process is about to end, and freeing it would only take time.
pub fn accept(compilation: Compilation, console: &Console) -> Outcome<&'static Compilation> {
    let compilation = Box::leak(Box::new(compilation));
    console.judge(&compilation.diagnostics, &compilation.sources)?;
    Ok(compilation)
}
