//! Makes the model: expands the templates for each CPU, then binds their rules to each class of
//! instructions.

mod attach;
mod behaviors;
mod bind;
mod busy;
mod claims;
mod context;
mod fold;
mod forward;
mod fusions;
pub mod instances;
mod machine;
mod members;
mod numbers;
mod out_of_order;
mod outline;
mod overrides;
mod pairs;
mod phases;
mod resources;
mod rules;
mod selection;
mod site;
mod ties;
pub mod trace;
mod units;

pub use behaviors::Expanded;
pub use numbers::evaluate_on;

use crate::diagnostic::Diagnostics;
use crate::id::{Id, IdVec};
use crate::limits;
use crate::model::{Cpu, CpuId, Instruction, Model, SubunitId};
use crate::resolve::Program;
use context::{Context, Exhausted};
use rayon::prelude::*;
use selection::Selection;
use std::sync::atomic::{AtomicUsize, Ordering};
use ties::Ties;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Give an instruction with no subunit a behavior that reads and writes at the first execute phase.
    pub default_behaviors: bool,
    /// Unless it is empty, only the CPUs with one of these names, or processor names, get behaviors.
    pub only_cpus: Vec<String>,
    /// Keep the tests of an operand's kind that only llc can fail, and time the target's classes on their own.
    pub is_for_llc: bool,
}

/// How the model came from the templates. Lints and explanations read it; no output does.
#[derive(Debug, Default)]
pub struct Expansion {
    pub ties: Ties,
    pub cpus: IdVec<CpuId, Expanded>,
}

/// Past the expansion limit, the model has no classes and no CPUs.
pub fn specialize(program: &Program, options: &Options, out: &mut Diagnostics) -> (Model, Expansion) {
    let mut cx =
        Context { budget: limits::EXPANSION, is_for_llc: options.is_for_llc, ..Context::new(program, out) };
    let outcome =
        expand(&mut cx, options).unwrap_or_else(|_| (instruction_set(program), Expansion::default()));
    let mut pending: Vec<_> = program.predicates.ids().filter(|id| cx.evaluated.contains(id)).collect();
    while let Some(id) = pending.pop() {
        cx.out.extend(program.predicates[id].faults.iter().cloned());
        pending.extend(program.predicates[id].uses.iter().filter(|&&used| cx.evaluated.insert(used)));
    }
    outcome
}

/// The part of the model that is the same on every CPU.
fn instruction_set(program: &Program) -> Model {
    Model {
        names: program.names.clone(),
        family: program.family,
        settings: program.settings.clone(),
        target: program.target.clone(),
        registers: program.registers.clone(),
        register_traits: program.register_traits.clone(),
        traits: program.traits.clone(),
        register_classes: program.classes.clone(),
        operand_types: program.operand_types.map(|operand| operand.name),
        predicates: program.predicates.map(|predicate| predicate.name),
        shapes: program.shapes.clone(),
        instructions: program.instructions.convert(|own| Instruction {
            name: own.syntax.name,
            shape: own.shape,
            traits: own.traits,
        }),
        ..Model::default()
    }
}

fn expand(cx: &mut Context, options: &Options) -> Result<(Model, Expansion), Exhausted> {
    let mut model = instruction_set(cx.program);
    let attached = attach::by_cpu(cx)?;
    let selection = Selection::new(cx.program, &model, &options.only_cpus, &attached);
    let ties = ties::tie(cx, &mut model, &selection)?;
    model.pair_groups = pairs::groups(cx, &ties.members)?;
    let shared = Shared { model: &model, ties: &ties, attached: &attached, selection: &selection, options };
    // Which CPU runs out of steps first depends on the threads, so one thread then decides.
    let cpus = match shared.side_by_side(cx) {
        Some(cpus) => cpus,
        None => cx.program.cpus.ids().map(|id| shared.cpu(cx, id)).collect::<Result<_, _>>()?,
    };
    let mut expansion = Expansion { ties, cpus: IdVec::default() };
    for (cpu, expanded) in cpus {
        model.cpus.push(cpu);
        expansion.cpus.push(expanded);
    }
    Ok((model, expansion))
}

/// What the specialization of every CPU reads.
struct Shared<'a> {
    model: &'a Model,
    ties: &'a Ties,
    attached: &'a IdVec<CpuId, Vec<SubunitId>>,
    selection: &'a Selection,
    options: &'a Options,
}

impl Shared<'_> {
    fn cpu(&self, cx: &mut Context, id: CpuId) -> Result<(Cpu, Expanded), Exhausted> {
        let mut machine = machine::build(cx, id)?;
        if !self.selection.cpus[id] {
            let rows = self.model.classes.map(|_| 0..0);
            let cpu = Cpu {
                machine,
                behaviors: IdVec::default(),
                rows,
                row_items: Vec::new(),
                class_timings: Vec::new(),
                outline: Default::default(),
            };
            return Ok((cpu, Expanded::default()));
        }
        let overwritten_forwards = forward::fill(cx, &mut machine)?;
        machine.out_of_order = out_of_order::build(cx, &machine)?;
        machine.fusions = fusions::build(cx, id, &self.ties.members)?;
        pairs::fill(cx, &mut machine, &self.ties.members, &self.model.pair_groups)?;
        let scopes = resources::declare_cpu(cx, &mut machine)?;
        let instances =
            units::expand(cx, &mut machine, &scopes, &self.attached[id], self.options.default_behaviors)?;
        let (mut class_timings, mut outline) = Default::default();
        if self.options.is_for_llc {
            class_timings = behaviors::time_classes(cx, self.model, &mut machine, &scopes)?;
            outline = outline::new(cx.program, id, &instances);
        }
        let mut expanded = Expanded { instances, overwritten_forwards, ..Expanded::default() };
        let cpu = Cpu {
            class_timings,
            outline,
            ..behaviors::bind_all(cx, self.model, self.ties, machine, &mut expanded)?
        };
        Ok((cpu, expanded))
    }

    /// `None`, with nothing reported, if the steps run out.
    fn side_by_side(&self, cx: &mut Context) -> Option<Vec<(Cpu, Expanded)>> {
        let program = cx.program;
        let suggests = cx.out.has_room_to_suggest();
        let reserve = AtomicUsize::new(cx.budget);
        let alone = |index: usize| {
            let mut out = Diagnostics::suggesting(suggests);
            let mut own = Context {
                reserve: Some(&reserve),
                is_for_llc: self.options.is_for_llc,
                ..Context::new(program, &mut out)
            };
            let cpu = self.cpu(&mut own, CpuId::new(index)).ok()?;
            reserve.fetch_add(own.budget, Ordering::Relaxed);
            Some((cpu, own.evaluated, out))
        };
        let outcomes = (0..program.cpus.len()).into_par_iter().map(alone).collect::<Vec<_>>();
        let mut cpus = Vec::new();
        for (cpu, evaluated, out) in outcomes.into_iter().collect::<Option<Vec<_>>>()? {
            cx.out.extend(out.into_vec());
            cx.evaluated.extend(evaluated);
            cpus.push(cpu);
        }
        Some(cpus)
    }
}
