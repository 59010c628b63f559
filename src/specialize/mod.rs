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
use crate::id::{IdVec, Set};
use crate::limits;
use crate::resolve::{CpuId, PredicateId, Program};
use crate::source::Span;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Give an instruction with no subunit a behavior that reads and writes at the first execute phase.
    pub default_behaviors: bool,
}

/// What every step of specialization reads and reports to.
struct Context<'a> {
    program: &'a Program,
    out: &'a mut Diagnostics,
    /// The steps left to all CPUs, which are specialized in parallel, and those drawn from them.
    reserve: &'a AtomicUsize,
    budget: usize,
    evaluated: Set<PredicateId>,
}

/// The expansion limit was reached, and reported.
struct Exhausted;

impl Context<'_> {
    /// One step stands for about 64 bytes, or a few dozen instructions.
    #[inline]
    fn spend(&mut self, steps: usize, span: Span) -> Result<(), Exhausted> {
        if steps > self.budget {
            self.draw(steps, span)?;
        }
        self.budget -= steps;
        Ok(())
    }

    #[cold]
    fn draw(&mut self, steps: usize, span: Span) -> Result<(), Exhausted> {
        const BATCH: usize = 1024;
        let drawn = steps.saturating_add(BATCH);
        if self
            .reserve
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(drawn))
            .is_ok()
        {
            self.budget += drawn;
            return Ok(());
        }
        // Stop the other CPUs too.
        self.reserve.store(0, Ordering::Relaxed);
        self.budget = 0;
        let error =
            Diagnostic::limit(span, "the templates expand too far", format!("{} steps", limits::EXPANSION));
        self.out.push(error.note("each resource, unit, rule and behavior on each CPU takes a few steps"));
        Err(Exhausted)
    }
}

/// Past the expansion limit, the model has no CPUs.
pub fn specialize(program: &Program, options: Options, out: &mut Diagnostics) -> Model {
    let reserve = AtomicUsize::new(limits::EXPANSION);
    let mut cx = Context { program, out, reserve: &reserve, budget: 0, evaluated: Set::default() };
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
    let (program, reserve) = (cx.program, cx.reserve);
    let specialize_cpu = |index: usize| {
        let (id, mut out) = (CpuId(index as u32), Diagnostics::default());
        let mut cx = Context { program, out: &mut out, reserve, budget: 0, evaluated: Set::default() };
        let cpu = machine::build(&mut cx, id).and_then(|(mut machine, scopes)| {
            let instances = instances::expand(&mut cx, &mut machine, scopes, &attached[id], options)?;
            bind::bind_all(&mut cx, machine, instances, &ties)
        });
        reserve.fetch_add(cx.budget, Ordering::Relaxed);
        (cpu, cx.evaluated, out)
    };
    let outcomes: Vec<_> = (0..attached.len()).into_par_iter().map(specialize_cpu).collect();
    let mut cpus = IdVec::default();
    for (cpu, evaluated, out) in outcomes {
        cx.out.extend(out.into_vec());
        cx.evaluated.extend(evaluated);
        cpus.push(cpu?);
    }
    Ok(Model { cpus, ties })
}
