//! Runs code on a CPU of a model, and says how long it takes and why. See [`Model::analyze`].

mod reading;

pub use crate::simulate::pipeline::report::{Bottleneck, Cost, Pressure, Report, Row, Share, Stages};
pub(crate) use reading::{CodeFile, assembler, start_assembler};

use crate::api::{Error, Model};
use crate::code::functions;
use crate::code::quirks::Quirks;
use crate::code::regions::{self, Region};
use crate::code::target::Subtarget;
use crate::code::{context, flow::Flow, line::Line, modes::Modes, program::Program};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::driver::Compilation;
use crate::id::OrderedMap;
use crate::model::Protection;
use crate::runtime::Cpu;
use crate::simulate::barriers;
use crate::simulate::pipeline::{self, Core};
use crate::source::Span;
use rayon::prelude::*;
use std::cell::LazyCell;
use std::path::{Path, PathBuf};

/// How to read and run the code. Each is an option of `mdlc analyze`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// By its name or an LLVM processor name. Needed if there are several.
    pub cpu: Option<String>,
    /// Run each innermost loop, instead of the marked regions.
    pub loops: bool,
    /// Run only this function, or its loops. The name is plain or demangled.
    pub function: Option<String>,
    /// Macros for the C preprocessor, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Where `#include` and `.include` look.
    pub include_dirs: Vec<PathBuf>,
    /// How often each region runs; 100 by default.
    pub iterations: u32,
    /// How many iterations to record instruction by instruction.
    pub timeline: u32,
    /// Keep loads and stores in order, as if their addresses could be equal.
    pub may_alias: bool,
    /// Take on llvm-mca's quirks, so as to give its figures.
    pub llvm_mca: bool,
    /// Run every iteration, instead of skipping the repeats of a steady state.
    pub no_skip: bool,
    /// LLVM's target triple, where the description does not give the right one.
    pub triple: Option<String>,
    /// LLVM's features for reading the code, such as `+v`.
    pub mattr: Vec<String>,
    /// The `llvm-mc` to run, in place of that of the description's version.
    pub llvm_mc: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let (cpu, triple, llvm_mc, mattr, function, defines, include_dirs) = Default::default();
        let (loops, may_alias, llvm_mca, no_skip) = Default::default();
        Options {
            iterations: 100,
            timeline: 0,
            cpu,
            loops,
            function,
            defines,
            include_dirs,
            may_alias,
            llvm_mca,
            no_skip,
            triple,
            mattr,
            llvm_mc,
        }
    }
}

impl Options {
    fn quirks(&self, version: i64) -> Quirks {
        if self.llvm_mca { Quirks::of_llvm_mca(version) } else { Quirks::default() }
    }
}

/// What one CPU makes of some code.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Analysis {
    /// In the order of the code.
    pub regions: Vec<Report>,
    /// The regions that could not run.
    pub failures: Vec<Failure>,
    /// What a reader of the figures should know, each with its code.
    pub notes: Vec<(&'static str, String)>,
}

/// A region that could not run.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The region's.
    pub name: String,
    /// Of the instruction that is at fault.
    pub line: usize,
    /// The cause.
    pub message: String,
    /// Its place among all regions.
    #[serde(skip)]
    pub(crate) place: usize,
}

impl Model {
    /// Runs `code`, as if it were the file `path`: a listing, assembly, an object file or a disassembly. It is an
    /// error only if no region runs.
    ///
    /// ```
    /// let model = mdlc::Compiler::new().compile_str(
    ///     "toy.mdl",
    ///     "phases { E[1..4] } register_class R { r[0..7] }
    ///      cpu Toy { func_unit Multiplier m(); }
    ///      subunit multiply() {{ def(E3, $d); fus(Multiplier, 1); }}
    ///      instruction MUL(R d(O), R a(I)) { subunit(multiply); }",
    /// )?;
    /// let analysis = model.analyze("square.s", "MUL r1, r1", &mdlc::analysis::Options::default())?;
    /// let bottleneck = &analysis.regions[0].bottleneck;
    /// assert_eq!((bottleneck.kind, bottleneck.cycles_per_iteration), ("chain", 3.0));
    /// # Ok::<(), mdlc::Error>(())
    /// ```
    pub fn analyze(
        &self,
        path: impl AsRef<Path>,
        code: impl Into<Vec<u8>>,
        options: &Options,
    ) -> Result<Analysis, Error> {
        let code =
            CodeFile::new(path.as_ref(), code.into(), &self.0, options).map_err(|error| Error::of(*error))?;
        let mut out = Diagnostics::default();
        let analysis = run(&self.0, &code, options, &|_| {}, &mut out).map_err(|error| Error::of(*error))?;
        if analysis.regions.is_empty() {
            Error::unless_none(&self.0.judge_code(out, &code.sources), &code.sources)?;
        }
        Ok(analysis)
    }
}

fn subtarget<'m>(compilation: &'m Compilation, options: &Options) -> Result<Subtarget<'m>, Box<Diagnostic>> {
    let model = &compilation.model;
    let cpu = compilation.choose_cpu(options.cpu.as_deref())?;
    let name = options.cpu.as_deref().unwrap_or(model.cpu_name(cpu));
    let quirks = options.quirks(model.target.version.unwrap_or(19));
    let mut target = Subtarget { quirks, ..Subtarget::new(model, cpu, name) };
    let own = Some(target.attributes.clone()).filter(|it| !it.is_empty());
    target.attributes = own.into_iter().chain(options.mattr.iter().cloned()).collect::<Vec<_>>().join(",");
    // Where a model has both forms, the import makes a CPU of each.
    if quirks.has_own_in_order_stage && model.cpus[cpu].machine.itineraries {
        let refusal = || {
            usage(format!("`{name}` has itineraries, which llvm-mca refuses; run it without `--llvm-mca`"))
        };
        target.cpu = model.cpu_named(&format!("{}_PerOperand", model.cpu_name(cpu))).ok_or_else(refusal)?;
    }
    Ok(target)
}

fn usage(message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::unplaced(Code::Usage, message))
}

/// Faults of the code go to `out`, and the result is then incomplete. `progress` is called as each region is done,
/// with their number.
pub(crate) fn run(
    compilation: &Compilation,
    code: &CodeFile,
    options: &Options,
    progress: &(dyn Fn(usize) + Sync),
    out: &mut Diagnostics,
) -> Result<Analysis, Box<Diagnostic>> {
    let target = subtarget(compilation, options)?;
    let mut program = match code.read(&target, options, out) {
        // It points into the code, which only the caller can show.
        Err(fault) if fault.span().is_some() => {
            out.push(*fault);
            return Ok(Analysis::default());
        }
        read => read?,
    };
    let ignored_comment = program.obey_comments(&target, out);
    if out.failed() {
        return Ok(Analysis::default());
    }
    let flow = LazyCell::new(|| flow(&target, &program));
    let functions =
        options.function.as_ref().map(|name| functions::named(&program, name, code.name())).transpose()?;
    let mut regions = if options.loops {
        regions::innermost_loops(&program, &flow)
    } else {
        regions::marked(&program, out)
    };
    if let Some(functions) = &functions {
        let is_marked = options.loops || !program.markers.is_empty();
        regions
            .retain(|region| is_marked && functions.iter().any(|it| it.steps.contains(&region.first_step)));
        if regions.is_empty() && !options.loops {
            regions.extend(functions.iter().filter_map(|function| regions::of_function(&program, function)));
        }
    }
    if regions.is_empty() && !out.failed() {
        let lacks = match (program.steps.is_empty(), options.loops) {
            (true, _) => "no instructions",
            (false, true) => "no loops",
            (false, false) => "no instructions between its markers",
        };
        out.push(Diagnostic::unplaced(
            Code::Analysis,
            format!("`{}` has {lacks}", options.function.as_deref().unwrap_or(code.name())),
        ));
    }
    if out.failed() {
        return Ok(Analysis::default());
    }
    let modes =
        LazyCell::new(|| Modes::reaching(&program, (!target.quirks.takes_modes_from_text).then(|| &*flow)));
    let repeats = options.iterations > 1 && !target.quirks.takes_modes_from_text;
    let adapted: Vec<_> = regions.iter().map(|region| adapted(region, &modes, repeats)).collect();
    let mut regions: Vec<Region> = regions;
    for (region, lines) in regions.iter_mut().zip(&adapted).filter(|(_, lines)| !lines.is_empty()) {
        region.lines = lines.iter().collect();
    }
    let tables = target.tables(regions.iter().flat_map(|region| &region.lines).map(|line| line.timed_as));
    let running = pipeline::Options {
        iterations: options.iterations.max(1).into(),
        may_alias: options.may_alias,
        timeline: options.timeline.into(),
        skips_repeats: !options.no_skip,
    };
    let core = Core::new(&target, Cpu { tables: &tables, index: 0 }, &compilation.sources, running);
    let cpu = options.cpu.as_deref().unwrap_or(target.model.cpu_name(target.cpu));
    let one = |region: &Region| {
        let mut own = Diagnostics::default();
        own.extend(region.fault.cloned());
        let report = if region.fault.is_none() { core.analyze(region, &mut own) } else { None };
        progress(regions.len());
        (report.map(|report| Report { cpu: cpu.to_owned(), ..report }), own.into_vec())
    };
    let mut analysis = Analysis::default();
    for (place, (report, diagnostics)) in
        regions.par_iter().map(one).collect::<Vec<_>>().into_iter().enumerate()
    {
        if let Some(cause) = diagnostics.last().filter(|_| report.is_none()) {
            let (name, line) =
                (regions[place].name.clone(), cause.span().map_or(0, |span| code.line_of(span)));
            analysis.failures.push(Failure { name, line, message: cause.message.clone(), place });
        }
        analysis.regions.extend(report);
        out.extend(diagnostics);
    }
    analysis.add_notes(code, ignored_comment);
    if target.facts.is_imported && target.facts.is_reorderable.is_none() && !options.llvm_mca {
        let message = "the instruction file says nothing of addresses, flags, register groups or delay slots, so their \
            dependences are missed; import the target again, with `--instructions-only` to keep your model";
        analysis.notes.push(("old-import", message.to_owned()));
    }
    Ok(analysis)
}

fn flow(target: &Subtarget, program: &Program) -> Flow {
    let phases = &target.model.cpus[target.cpu].machine.phases;
    if phases.values().all(|phase| phase.protection != Protection::Hard) {
        return Flow::of(program, &|_| 0);
    }
    let tables = target.tables(program.steps.iter().flat_map(|step| &step.line).map(|line| line.id));
    Flow::of(program, &|line| barriers::branch_delay(Cpu { tables: &tables, index: 0 }, line))
}

/// A region's lines as they are in that place, or none if that is as they were read.
fn adapted<'m>(
    region: &Region<'m>,
    modes: &LazyCell<Vec<Modes>, impl FnOnce() -> Vec<Modes>>,
    repeats: bool,
) -> Vec<Line<'m>> {
    if !context::is_needed(&region.lines) {
        return Vec::new();
    }
    let mut lines: Vec<Line> = region.lines.iter().copied().cloned().collect();
    if lines.iter().any(Line::depends_on_mode) {
        let mut first = modes[region.first_step].clone();
        // All iterations but the first start in the mode that the one before has left.
        lines.iter().filter(|_| repeats).for_each(|line| first.pass(line));
        context::follow_modes(lines.iter_mut(), first);
    }
    context::rename_registers(&mut lines);
    lines
}

impl Analysis {
    fn add_notes(&mut self, code: &CodeFile, ignored_comment: Option<Span>) {
        let mut note = |name, line: usize, message: &str| {
            self.notes.push((name, format!("{}:{line}: {message}", code.name())))
        };
        if let Some(span) = ignored_comment {
            note(
                "ignored-comment",
                code.line_of(span),
                "this comment for llvm-mca is neither a marker nor a part of the mode",
            );
        }
        let mut unanswered: OrderedMap<&str, std::collections::BTreeSet<usize>> = OrderedMap::default();
        for row in self.regions.iter().flat_map(|report| &report.code) {
            row.unanswered
                .iter()
                .for_each(|predicate| _ = unanswered.entry(predicate).or_default().insert(row.line));
        }
        for (predicate, mut lines) in unanswered {
            let first = lines.pop_first().unwrap_or_default();
            let others = match lines.len() {
                0 => String::new(),
                more => format!(", here and on {}", wording::count(more, "more line")),
            };
            note(
                "unknown-predicate",
                first,
                &format!("`{predicate}` needs the target's C++, so the slowest arm counts{others}"),
            );
        }
    }
}
