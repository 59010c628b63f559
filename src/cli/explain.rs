//! `mdlc explain`.

use super::console::{self, Console, Outcome};
use super::description::Reading;
use crate::syntax::ast::Verb;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// An instruction, or one of its results: a name, a path (`LD.addr.base`) or an index
    #[arg(value_name = "A[.OP]")]
    first: String,
    /// The operand that reads that result, or that writes the same register later
    #[arg(value_name = "B.OP")]
    second: Option<String>,
    /// The CPU, by its name, an LLVM processor name or `native`; needed if there are several
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let compilation =
        arguments.reading.load_for_tracing(&arguments.file, arguments.cpu.as_slice(), console)?;
    let name = arguments.cpu.as_deref().map(|name| compilation.cpu_name(name, console)).transpose()?;
    let cpu = compilation.one_cpu(name.as_deref())?;
    let explainer = compilation.explainer(cpu);
    let named = |text: &'_ str| -> Option<_> {
        let (instruction, operand) = text.split_once('.')?;
        Some((compilation.model.instruction_named(instruction)?, operand.to_owned()))
    };
    let pair = named(&arguments.first).zip(arguments.second.as_deref().and_then(named));
    let dependence =
        pair.and_then(|(first, second)| explainer.dependence((first.0, &first.1), (second.0, &second.1)));
    let steps = if let Some(dependence) = dependence {
        explainer.explain(dependence)
    } else if arguments.second.is_some() || arguments.first.contains('.') {
        let writer = compilation.find_operand(cpu, &arguments.first, Verb::Def)?;
        explainer.distance(
            writer,
            arguments
                .second
                .as_ref()
                .map(|reader| compilation.find_operand(cpu, reader, Verb::Use))
                .transpose()?,
        )
    } else {
        explainer.instruction(compilation.find_instruction(&arguments.first)?)
    };
    console::print(&explainer.render(&steps))
}
