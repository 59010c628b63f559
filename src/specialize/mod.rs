//! Expands the templates for each CPU, then binds their rules to each class of instructions.

mod attach;
mod bind;
mod claims;
mod display;
mod fold;
mod forward;
pub mod instances;
pub mod machine;
mod model;
mod resources;
pub mod ties;
pub mod trace;

pub use model::*;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::id::Set;
use crate::limits;
use crate::resolve::{PredicateId, Program};
use crate::source::Span;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Give an instruction with no subunit a behavior that reads and writes at the first execute phase.
    pub default_behaviors: bool,
}

/// What every step of specialization reads and reports to.
struct Context<'a> {
    program: &'a Program,
    out: &'a mut Diagnostics,
    budget: usize,
    evaluated: Set<PredicateId>,
}

/// The expansion limit was reached, and reported.
struct Exhausted;

impl Context<'_> {
    /// One step stands for about 64 bytes, or a few dozen instructions.
    fn spend(&mut self, steps: usize, span: Span) -> Result<(), Exhausted> {
        self.budget = self.budget.checked_sub(steps).ok_or_else(|| {
            let error = Diagnostic::limit(
                span,
                "the templates expand too far",
                format!("{} steps", limits::EXPANSION),
            );
            self.out.push(error.note("each resource, unit, rule and behavior on each CPU takes a few steps"));
            Exhausted
        })?;
        Ok(())
    }
}

/// Past the expansion limit, the model has no CPUs.
pub fn specialize(program: &Program, options: Options, out: &mut Diagnostics) -> Model {
    let mut cx = Context { program, out, budget: limits::EXPANSION, evaluated: Set::default() };
    let model = expand(&mut cx, options).unwrap_or_default();
    let mut pending: Vec<_> = cx.evaluated.iter().copied().collect();
    pending.sort_unstable();
    while let Some(id) = pending.pop() {
        cx.out.extend(program.predicates[id].faults.iter().cloned());
        pending.extend(program.predicates[id].uses.iter().filter(|&&used| cx.evaluated.insert(used)));
    }
    model
}

fn expand(cx: &mut Context, options: Options) -> Result<Model, Exhausted> {
    let ties = ties::tie(cx)?;
    let attached = attach::by_cpu(cx)?;
    let specialize_cpu = |cpu| {
        let (mut machine, scopes) = machine::build(cx, cpu)?;
        let instances = instances::expand(cx, &mut machine, scopes, &attached[cpu], options)?;
        bind::bind_all(cx, machine, instances, &ties)
    };
    let cpus = attached.ids().map(specialize_cpu).collect::<Result<_, _>>()?;
    Ok(Model { cpus, ties })
}
