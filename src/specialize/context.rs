//! What every step of specialization reads and reports to, and the expansion limit.

use super::fold::Folder;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::id::Set;
use crate::limits;
use crate::model::{InstructionId, PredicateId};
use crate::resolve::Program;
use crate::source::Span;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Context<'a> {
    pub program: &'a Program,
    pub out: &'a mut Diagnostics,
    /// The predicates that some instruction has reached.
    pub evaluated: Set<PredicateId>,
    /// The steps that are this context's own.
    pub budget: usize,
    /// Where more steps are drawn from, while CPUs are specialized side by side.
    pub reserve: Option<&'a AtomicUsize>,
    pub is_for_llc: bool,
}

/// The expansion limit was reached, and reported.
pub struct Exhausted;

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, out: &'a mut Diagnostics) -> Self {
        Context { program, out, evaluated: Set::default(), budget: 0, reserve: None, is_for_llc: false }
    }

    pub fn folder(&self, instruction: InstructionId) -> Folder<'a> {
        Folder { is_for_llc: self.is_for_llc, ..Folder::new(self.program, instruction) }
    }

    /// One step stands for about 64 bytes, or a few dozen instructions.
    #[inline]
    pub fn spend(&mut self, steps: usize, span: Span) -> Result<(), Exhausted> {
        if steps > self.budget {
            self.draw(steps, span)?;
        }
        self.budget -= steps;
        Ok(())
    }

    #[cold]
    fn draw(&mut self, steps: usize, span: Span) -> Result<(), Exhausted> {
        const BATCH: usize = 1024;
        if let Some(reserve) = self.reserve {
            let drawn = steps.saturating_add(BATCH);
            if reserve
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(drawn))
                .is_ok()
            {
                self.budget += drawn;
                return Ok(());
            }
            // Stop the other CPUs too.
            reserve.store(0, Ordering::Relaxed);
        }
        self.budget = 0;
        let error =
            Diagnostic::limit(span, "the templates expand too far", format!("{} steps", limits::EXPANSION));
        self.out.push(error.note("each resource, unit, rule and behavior on each CPU takes a few steps"));
        Err(Exhausted)
    }
}
