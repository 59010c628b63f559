//! Derives a figure step by step, each step with its place in the source. The figure comes from
//! the queries in `runtime`, and the steps are the terms that add up to it.

mod behaviors;
mod diagram;
mod distance;
mod ordering;
pub mod throughput;
mod ties;

use crate::id::Id;
use crate::model::{Answer, Behavior, Cpu, CpuId, InstructionId, Model, Spelling};
use crate::resolve::Program;
use crate::runtime::{self, Family, Opcode};
use crate::source::{Sources, Span};
use crate::specialize::Expansion;

/// An instruction and the index of one of its operands.
pub type Operand = (InstructionId, usize);

#[derive(Clone, Copy)]
pub struct Explainer<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
    pub expansion: &'a Expansion,
    pub model: &'a Model,
    pub family: Family<'a>,
    pub cpu: CpuId,
}

/// A line of an explanation, and where in the source its fact comes from.
pub struct Step {
    pub text: String,
    pub source: Option<Span>,
}

fn step(text: impl Into<String>, source: impl Into<Option<Span>>) -> Step {
    Step { text: text.into(), source: source.into() }
}

impl<'a> Explainer<'a> {
    pub fn queries(self) -> runtime::Cpu<'a> {
        runtime::Cpu { tables: self.family.tables, index: self.cpu.index() }
    }

    fn specialized(self) -> &'a Cpu {
        &self.model.cpus[self.cpu]
    }

    fn behaviors(self, instruction: InstructionId) -> impl Iterator<Item = &'a Behavior> + Clone {
        self.specialized().behaviors_of(self.model.class_of(instruction))
    }

    pub fn operand_name(self, (instruction, index): Operand) -> String {
        format!(
            "{}.{}",
            self.program.instruction_name(instruction),
            self.program.shape_of(instruction).operand_name(&self.program.names, index as u32)
        )
    }

    /// ` if A && !B`, or nothing.
    fn condition(self, answers: &[Answer]) -> String {
        Spelling::of(&self.model.names, answers).map_or(String::new(), |when| format!(" if {when}"))
    }

    /// Source text on one line.
    fn quote(self, span: Span) -> String {
        self.sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The steps with their places lined up beside them.
    pub fn render(self, steps: &[Step]) -> String {
        const WIDEST: usize = 84;
        let widths = steps.iter().filter(|step| step.source.is_some()).map(|step| step.text.chars().count());
        let width = widths.filter(|&width| width <= WIDEST).max().unwrap_or(0);
        let line = |step: &Step| match step.source {
            Some(span) => format!("{:width$}  {}\n", step.text, self.sources.place(span)),
            None => format!("{}\n", step.text.trim_end()),
        };
        steps.iter().map(line).collect()
    }
}

pub fn opcode(instruction: InstructionId) -> Opcode {
    Opcode(instruction.0)
}
