//! `mdlc latency`.

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use crate::diagnostic::{Code, Diagnostic};
use crate::driver::Compilation;
use crate::model::{CpuId, InstructionId};
use crate::runtime::{Distance, Opcode};
use crate::syntax::ast::Verb;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "With no instruction, prints a table: `-` marks an instruction that a CPU does not support, and `?` a latency that depends on an operand's value."
)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// An instruction, or one of its operands: a name, a path (`LD.addr.base`) or an index
    #[arg(value_name = "A[.OP]")]
    first: Option<String>,
    /// An operand of the instruction that follows
    #[arg(value_name = "B.OP")]
    second: Option<String>,
    /// The CPU, by its name, an LLVM processor name or `native`; may be repeated for a table
    #[arg(long = "cpu", value_name = "NAME")]
    cpus: Vec<String>,
    /// The dependence between the two operands
    #[arg(long, default_value = "raw")]
    kind: Kind,
    /// Print the best case over the choice of units, instead of the worst
    #[arg(long)]
    best: bool,
    /// Answer each line `cpu A op B op` of PATH (`-` is standard input) with a number or `?`
    #[arg(long, value_name = "PATH", conflicts_with = "first")]
    batch: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// Read after write
    Raw,
    /// Write after read
    War,
    /// Write after write
    Waw,
}

type Operand = (InstructionId, usize);

impl Kind {
    fn verbs(self) -> [Verb; 2] {
        match self {
            Kind::Raw => [Verb::Def, Verb::Use],
            Kind::War => [Verb::Use, Verb::Def],
            Kind::Waw => [Verb::Def, Verb::Def],
        }
    }
}

impl Arguments {
    fn pick(&self, distance: Distance) -> u32 {
        if self.best { distance.min } else { distance.max }
    }

    fn distance(
        &self,
        compilation: &Compilation,
        cpu: CpuId,
        (a, i): Operand,
        (b, j): Operand,
    ) -> Option<u32> {
        let (cpu, a, b) = (compilation.cpu(cpu), Opcode(a.0), Opcode(b.0));
        match self.kind {
            Kind::Raw if !self.best => cpu.operand_latency(a, i, b, j),
            Kind::Raw => cpu.read_after_write(a, i, b, j).map(|distance| distance.min),
            Kind::War => cpu.write_after_read(a, i, b, j).map(|distance| self.pick(distance)),
            Kind::Waw => cpu.write_after_write(a, i, b, j).map(|distance| self.pick(distance)),
        }
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let has_pair = arguments.second.is_some() || arguments.batch.is_some();
    let has_operand = arguments.first.as_ref().is_some_and(|first| first.contains('.'));
    if !has_pair && (arguments.kind != Kind::Raw || arguments.best && !has_operand) {
        return Err(Stop::usage(
            "`--kind` needs two operands and `--best` at least one, as in `MUL.rd ADD.rs1`",
        ));
    }
    let cpus = if arguments.batch.is_some() { &[] } else { &arguments.cpus[..] };
    let compilation = arguments.reading.load_for_queries(&arguments.file, cpus, console)?;
    if let Some(path) = &arguments.batch {
        return batch(arguments, compilation, path, console);
    }
    let mut cpus = compilation.find_cpus(&arguments.cpus, console)?;
    if cpus.is_empty() {
        cpus.extend(compilation.model.cpus.ids());
    }
    let Some(first) = &arguments.first else {
        return table(compilation, &cpus, compilation.program.instructions.ids());
    };
    let cpu = match cpus[..] {
        [only] => only,
        _ if !has_pair && !has_operand => {
            return table(compilation, &cpus, [compilation.find_instruction(first)?].into_iter());
        }
        _ if !arguments.cpus.is_empty() => {
            return Err(Stop::usage("the latency of an operand needs a single `--cpu`"));
        }
        _ => compilation.one_cpu(None)?,
    };
    let (answer, instructions) = if has_pair || has_operand {
        let named = [first].into_iter().chain(&arguments.second).zip(arguments.kind.verbs());
        let operands = named
            .map(|(text, verb)| compilation.find_operand(cpu, text, verb))
            .collect::<Outcome<Vec<_>>>()?;
        let answer = match operands[..] {
            [a, b] => arguments.distance(compilation, cpu, a, b),
            _ => compilation
                .cpu(cpu)
                .result_latency(Opcode(operands[0].0.0), operands[0].1)
                .map(|distance| arguments.pick(distance)),
        };
        (answer, operands.into_iter().map(|operand| operand.0).collect())
    } else {
        let instruction = compilation.find_instruction(first)?;
        (compilation.cpu(cpu).latency(Opcode(instruction.0)), vec![instruction])
    };
    let program = &compilation.program;
    if let Some(&id) = instructions.iter().find(|id| !compilation.cpu(cpu).supports(Opcode(id.0))) {
        console.say(&format!(
            "note: `{}` has no behavior on `{}`, so it has the default timing",
            program.instruction_name(id),
            program.cpu_name(cpu)
        ));
    }
    match answer {
        Some(cycles) => console::print(&format!("{cycles}\n")),
        None => console.judge(
            &[Diagnostic::unplaced(Code::Phase, "this latency depends on the value of an immediate operand")],
            &compilation.sources,
        ),
    }
}

fn table(
    compilation: &Compilation,
    cpus: &[CpuId],
    instructions: impl Iterator<Item = InstructionId>,
) -> Outcome {
    let program = &compilation.program;
    let subject = if program.instructions.iter().any(|instruction| instruction.defined) {
        "instruction"
    } else {
        "subunit"
    };
    let mut rows = vec![
        [subject]
            .into_iter()
            .chain(cpus.iter().map(|&cpu| program.cpu_name(cpu)))
            .map(str::to_owned)
            .collect(),
    ];
    for id in instructions {
        let cell = |&cpu: &CpuId| match (
            compilation.cpu(cpu).supports(Opcode(id.0)),
            compilation.cpu(cpu).latency(Opcode(id.0)),
        ) {
            (false, _) => "-".to_owned(),
            (true, latency) => latency.map_or("?".to_owned(), |cycles| cycles.to_string()),
        };
        rows.push(
            [program.instruction_name(id).to_owned()].into_iter().chain(cpus.iter().map(cell)).collect(),
        );
    }
    console::print(&console::columns(&rows))
}

/// A line is `cpu A op B op`, or `cpu A.op B.op`, or either without its CPU.
fn batch_line(
    arguments: &Arguments,
    compilation: &Compilation,
    default_cpu: Option<&str>,
    line: &str,
) -> Outcome<u32> {
    // Only where spaces alone separate can no name hold one.
    let is_separated = line.contains(['\t', ',', ';']);
    let split = |separators: &'static [char]| -> Vec<&str> {
        line.split(separators)
            .map(|word| word.trim().trim_matches('"'))
            .filter(|word| !word.is_empty())
            .collect()
    };
    let mut words = split(if is_separated { &['\t', ',', ';'] } else { &[' '] });
    if words.iter().skip(1).any(|word| word.contains(' ')) || words.len() < 3 {
        words = split(&['\t', ',', ';', ' ']);
    }
    let model = &compilation.model;
    let names_cpu = |word: &str| model.cpu_named(word).is_some() && model.instruction_named(word).is_none();
    let malformed = || Stop::usage("expected `cpu A op B op`, or `cpu A.op B.op`");
    let (cpu, operands) = match words[..] {
        [first, _] | [first, _, _, _] if names_cpu(first) => return Err(malformed()),
        [first, second] => (None, [first.to_owned(), second.to_owned()]),
        [cpu, first, second] => (Some(cpu), [first.to_owned(), second.to_owned()]),
        [a, i, b, j] => (None, [format!("{a}.{i}"), format!("{b}.{j}")]),
        [cpu, a, i, b, j, ..] => (Some(cpu), [format!("{a}.{i}"), format!("{b}.{j}")]),
        _ => return Err(malformed()),
    };
    let cpu = compilation.one_cpu(cpu.or(default_cpu))?;
    let verbs = arguments.kind.verbs();
    let first = compilation.find_operand(cpu, &operands[0], verbs[0])?;
    let second = compilation.find_operand(cpu, &operands[1], verbs[1])?;
    arguments
        .distance(compilation, cpu, first, second)
        .ok_or_else(|| Stop::usage("it depends on an immediate"))
}

fn batch(arguments: &Arguments, compilation: &Compilation, path: &Path, console: &Console) -> Outcome {
    if arguments.cpus.len() > 1 {
        return Err(Stop::usage("`--batch` takes one `--cpu`, for the lines that name none"));
    }
    let file = console::read_text(path)?;
    let default_cpu = compilation.cpu_names(&arguments.cpus, console)?.pop();
    let mut answers = String::new();
    for (number, line) in (1..).zip(file.text.replace("\r\n", "\n").split_terminator(['\n', '\r'])) {
        match batch_line(arguments, compilation, default_cpu.as_deref(), line) {
            Ok(cycles) => answers += &format!("{cycles}\n"),
            Err(Stop::Usage(cause)) => {
                answers += "?\n";
                let help =
                    cause.notes.iter().find_map(|note| note.strip_prefix("help:")).map(|it| format!(";{it}"));
                console.note(
                    "no-answer",
                    &format!("{}:{number}: {}{}", file.name, cause.message, help.unwrap_or_default()),
                );
            }
            Err(other) => return Err(other),
        }
    }
    console::print(&answers)
}
