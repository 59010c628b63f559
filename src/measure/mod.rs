//! Times a machine, and makes a model of it.
//!
//! 1. `forms` picks the instructions that can be timed, and `blocks` writes benchmarks of them. All that they know of
//!    an instruction set is in `sets`.
//! 2. A `Clock` times the blocks: `machine` for real, or in tests `prediction`. `bench` repeats them until they agree.
//! 3. `survey`, `units` and `branches` ask for blocks and infer from their times. They see nothing else of the machine.
//! 4. `write` makes MDL of that, and `compare` holds a model to the machine.

mod bench;
mod blocks;
mod branches;
mod compare;
mod encoder;
mod forms;
mod machine;
mod ports;
mod prediction;
mod sets;
mod survey;
#[cfg(test)]
mod tests;
mod units;
mod write;

pub use bench::Progress;
pub use compare::Comparison;
pub use forms::Skip;
pub use machine::Tools;

use crate::analysis;
use crate::code::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::driver::Compilation;
use crate::id::OrderedSet;
use crate::model::{CpuId, InstructionId};
use bench::{Bench, Outcome};
use compare::HeldOut;
use forms::Catalog;
use std::collections::BTreeMap;
use std::path::PathBuf;

const HELD_OUT_LOOPS: usize = 400;

pub struct Request<'a> {
    pub compilation: &'a Compilation,
    /// The base, as the user named it.
    pub base: &'a str,
    pub tools: Tools,
    pub llvm_mc: Option<PathBuf>,
    /// Unless it is empty, only the instructions with these names are timed, and the helpers.
    pub only: OrderedSet<InstructionId>,
    /// Without it, the base is only compared.
    pub model: Option<NewModel<'a>>,
}

pub struct NewModel<'a> {
    pub name: &'a str,
    /// How it imports the description.
    pub import: &'a str,
    /// Compiles its text.
    pub compile: &'a dyn Fn(&str) -> Outcome<Compilation>,
}

pub struct Report {
    pub timed: usize,
    pub benchmarks: usize,
    /// Each cause, with its number of instructions.
    pub skipped: Vec<(Skip, usize)>,
    pub comparison: Comparison,
    pub held_out_loops: usize,
    pub base_error: Option<f64>,
    pub model: Option<Made>,
}

pub struct Made {
    pub text: String,
    pub error: Option<f64>,
    pub width: u32,
    pub ports: u32,
}

struct Findings {
    survey: survey::Survey,
    units: units::Units,
    branch: Option<branches::TakenBranch>,
}

pub fn measure(request: &Request, progress: Progress) -> Outcome<Report> {
    let Request { compilation, base, .. } = *request;
    let model = &compilation.model;
    let cpu = compilation.choose_cpu(Some(base))?;
    let usage = |message: String, note: &str| Box::new(Diagnostic::unplaced(Code::Usage, message).note(note));
    let family = model.family.map_or("", |family| model.text(family));
    let set = sets::of(family).ok_or_else(|| {
        usage(
            "the description's instructions cannot be measured".to_owned(),
            "`measure` takes imports of X86, AArch64 and RISCV",
        )
    })?;
    let table =
        model.target_settings().get(None, "Assembly").and_then(|it| it.value.text()).ok_or_else(|| {
            let advice = "import the target again, with `--instructions-only` to keep your model";
            usage("the instruction file does not say how instructions are spelled".to_owned(), advice)
        })?;
    let mut catalog = Catalog::new(model, set, model.text(table));
    catalog.narrow(&request.only);
    let options = analysis::Options {
        triple: Some(set.architecture.to_owned()),
        llvm_mc: request.llvm_mc.clone(),
        ..analysis::Options::default()
    };
    let mut target = Subtarget::new(model, cpu, base);
    target.attributes = set.attributes.to_owned();
    let assembler = analysis::assembler(&target, &options)?.unwrap_or_default();
    let mut machine = machine::Machine::new(&catalog, assembler, &request.tools)?;
    run(request, (cpu, target.processor), &mut Bench::new(&catalog, &mut machine, progress))
}

/// All that does not depend on what the clock is.
fn run(request: &Request, (base_cpu, processor): (CpuId, &str), bench: &mut Bench) -> Outcome<Report> {
    let Request { compilation, base, .. } = *request;
    let catalog = bench.catalog;
    let mut survey = survey::survey(bench)?;
    if survey.groups.is_empty() {
        let message = "no instruction gave a steady figure; try again when the machine is quieter";
        return Err(Box::new(Diagnostic::unplaced(Code::Io, message)));
    }
    let mut report = Report {
        timed: survey
            .groups
            .iter()
            .flat_map(|it| &it.members)
            .map(|&it| catalog.forms[it].opcode)
            .collect::<OrderedSet<_>>()
            .len(),
        benchmarks: 0,
        skipped: survey
            .skipped_instructions(catalog)
            .into_iter()
            .map(|(skip, all)| (skip, all.len()))
            .collect(),
        comparison: compare::figures(compilation, base, catalog, &survey.groups)?,
        held_out_loops: 0,
        base_error: None,
        model: None,
    };
    let units = request.model.as_ref().map(|_| units::infer(bench, &mut survey.groups)).transpose()?;
    bench.begin("timing held-out loops", HELD_OUT_LOOPS, 1.0);
    let held_out = HeldOut::time(bench, &survey.groups, HELD_OUT_LOOPS, 2)?;
    report.held_out_loops = held_out.0.len();
    report.base_error = held_out.error(compilation, base, catalog)?;
    if let Some((new, units)) = request.model.as_ref().zip(units) {
        let findings = Findings { branch: branches::infer(bench, &units)?, survey, units };
        let heading = write::Heading { name: new.name, file: new.import, base, base_cpu, processor };
        let text = write::description(catalog, &findings, &heading);
        let error = held_out.error(&(new.compile)(&text)?, new.name, catalog)?;
        let map = &findings.units.map;
        report.model = Some(Made {
            text,
            error,
            width: map.width,
            ports: map.sets[1..].iter().fold(0, |all, it| all | it).count_ones(),
        });
    }
    report.benchmarks = bench.count();
    Ok(report)
}

impl survey::Survey {
    /// By cause. All missing features count as one.
    fn skipped_instructions(&self, catalog: &Catalog) -> BTreeMap<Skip, Vec<InstructionId>> {
        let plain = self.skipped.iter().filter(|(form, _)| catalog.forms[*form].variant.is_none());
        let mut all: BTreeMap<Skip, Vec<InstructionId>> = BTreeMap::new();
        for (opcode, skip) in plain
            .map(|(form, skip)| (catalog.forms[*form].opcode, skip))
            .chain(catalog.skipped.iter().map(|it| (it.0, &it.1)))
        {
            let cause = if let Skip::Lacks(_) = skip { Skip::Lacks(String::new()) } else { skip.clone() };
            all.entry(cause).or_default().push(opcode);
        }
        all
    }

    fn missing_features(&self) -> Vec<String> {
        let lists = self
            .skipped
            .iter()
            .filter_map(|(_, skip)| if let Skip::Lacks(needs) = skip { Some(needs) } else { None });
        let required = |needs: &String| {
            needs.split(' ').filter(|it| forms::is_feature(it)).collect::<Vec<_>>().join(" + ")
        };
        lists.map(required).collect::<OrderedSet<_>>().into_iter().collect()
    }
}

impl Skip {
    pub fn heading(&self, count: usize) -> String {
        let cause = match self {
            Skip::Unsteady => "gave no steady figure",
            Skip::Hangs => "hung",
            Skip::Faults => "faulted",
            Skip::Illegal => "proved illegal on this machine",
            Skip::Unassembled => "could not be assembled",
            Skip::Operands => "had operands that no benchmark can set up",
            Skip::NeverRun => "might branch, call the system or change its state, and never ran",
            Skip::Lacks(_) => "needed features that this machine lacks",
        };
        format!("{} {cause}", wording::count(count, "instruction"))
    }
}
