//! LLVM's records to MDL text: an instruction file, and a model file that imports it.
//!
//! The importer compiles what it writes. That gives it the compiler's own view of each operand, and
//! shows where LLVM's model trips a lint.

mod assembly;
mod classes;
mod code_facts;
mod cpus;
mod effects;
mod facts;
mod fusions;
mod instregex;
mod instructions;
mod itineraries;
pub mod layout;
mod listed;
mod model;
mod naming;
mod operands;
mod out_of_order;
mod overrides;
mod per_operand;
mod predicates;
mod processors;
pub mod records;
mod registers;
mod schedule;
mod sets;
pub mod stamp;
mod statements;
pub mod stubs;
mod targets;
mod timing;
mod wording;

pub use cpus::cpu_names;

use crate::diagnostic::{Code, Diagnostic, render};
use crate::driver::{self, Compilation};
use crate::id::{OrderedMap, OrderedSet, Set};
use crate::load::Files;
use crate::lock;
use crate::source::FileId;
use records::Records;
use std::path::Path;

pub struct Imported {
    pub instructions: String,
    /// `None` if only the instructions were asked for.
    pub model: Option<String>,
    /// The model's lock, or nothing.
    pub lock: String,
    pub instruction_count: usize,
    pub cpu_count: usize,
    /// One for each kind of thing that was not carried over.
    pub losses: Vec<Diagnostic>,
}

/// What could not be carried over: for each kind, the records concerned.
#[derive(Default)]
pub struct Losses(OrderedMap<String, OrderedSet<String>>);

impl Losses {
    /// Returns what the caller can go on with.
    fn add<T: Default>(&mut self, what: &str, name: &str) -> T {
        self.0.entry(what.to_owned()).or_default().insert(name.to_owned());
        T::default()
    }

    fn sentences(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(what, names)| {
            format!(
                "{what}: {}",
                crate::diagnostic::wording::list(names.iter().map(|name| name.escape_debug()), "and")
            )
        })
    }
}

/// Answers every `import` with one text.
pub struct InstructionFile<'a>(pub &'a str);

impl Files for InstructionFile<'_> {
    fn read(&self, _: &Path) -> std::io::Result<Vec<u8>> {
        Ok(self.0.into())
    }
}

fn compile(text: &str, instructions: &str) -> Compilation {
    let mut options = driver::Options { advises: true, ignores_lock: true, ..driver::Options::default() };
    options.resolve.allow_instructions_alone = true;
    driver::compile(Path::new("<imported>"), text.into(), &InstructionFile(instructions), &options)
}

/// Fails if the compiler refuses what the records say, as past one of its limits.
fn require_no_errors(compilation: &Compilation) -> Result<(), String> {
    match compilation.diagnostics.iter().find(|diagnostic| diagnostic.code.lint_level().is_none()) {
        Some(error) => Err(format!(
            "MDL cannot hold what it says:\n{}",
            render::human(error, &compilation.sources, false).trim_end()
        )),
        None => Ok(()),
    }
}

/// An `InstRW`, as LLVM has it.
pub struct InstRw {
    pub record: String,
    pub model: String,
    pub writes_and_reads: Vec<String>,
    pub patterns: Vec<String>,
    pub instructions: Vec<std::rc::Rc<str>>,
}

pub fn inst_rws(records: &Records) -> Vec<InstRw> {
    let mut sets = sets::Sets::new(records);
    let describe = |record: records::Record| InstRw {
        record: record.name().to_owned(),
        model: record.record("SchedModel").map_or("", |model| model.name()).to_owned(),
        writes_and_reads: record.records("OperandReadWrites").map(|it| it.name().to_owned()).collect(),
        patterns: sets::patterns(record.value("Instrs")),
        instructions: Vec::new(),
    };
    let mut all = Vec::new();
    for record in records.of_class("InstRW") {
        let instructions = sets.members(record).unwrap_or_default().into_iter().collect();
        all.push(InstRw { instructions, ..describe(record) });
    }
    all
}

pub struct Options<'a> {
    /// The name by which the model is to import the instructions.
    pub instruction_file: &'a str,
    pub with_model: bool,
    /// Unless it is empty, only the CPUs with one of these names, or processor names.
    pub cpus: &'a [String],
    /// The major version of the LLVM that the records come from, which they do not say themselves.
    pub version: Option<u32>,
}

pub fn import(records: &Records, options: &Options) -> Result<Imported, String> {
    let Options { instruction_file, with_model, version, .. } = *options;
    let instruction_count = records.of_class("Instruction").count();
    if instruction_count == 0 {
        return Err("it defines no instructions; name the target's top file, such as `RISCV.td`".into());
    }
    let (mut sets, mut losses) = (sets::Sets::new(records), Losses::default());
    let draft = instructions::write(records, version, &mut sets, &mut losses);
    let compiled = compile(&draft.text(&[]), "");
    require_no_errors(&compiled)?;
    let instructions = draft.text(&listed::clauses(records, &compiled.program));
    let (mut model, mut lock, mut cpu_count) = (None, String::new(), 0);
    if with_model {
        let mut predicates = predicates::Predicates::default();
        let mut cpus = cpus::find(records, options.cpus, &mut sets, &mut predicates, &mut losses)?;
        let mut cores = out_of_order::Writer {
            program: &compiled.program,
            instructions: records.of_class("Instruction").zip(compiled.program.instructions.ids()).collect(),
            predicates: &mut predicates,
            losses: &mut losses,
        };
        for (at, cpu) in cpus.iter_mut().enumerate() {
            cores.predicates.user = at;
            cpu.core = cores.statements(cpu);
        }
        predicates
            .opaque
            .iter()
            .for_each(|name| losses.add("kinds of predicate that mdlc does not know", name));
        let source =
            model::Source::new(records, &compiled.program, instruction_file, &cpus, &predicates.definitions);
        let (text, compilation) = checked_model(&source, &instructions, &mut losses)?;
        lock = lock::write(&compilation.program, &[]);
        let notes: String =
            losses.sentences().map(|sentence| format!("// Not carried over: {sentence}\n")).collect();
        (model, cpu_count) = (
            Some(stamp::IMPORTED.add(&(notes + &text))),
            cpus.len() + usize::from(cpus.iter().all(timing::Cpu::times_nothing)),
        );
    }
    let losses = losses
        .sentences()
        .map(|sentence| Diagnostic::unplaced(Code::NotImported, format!("not carried over: {sentence}")))
        .collect();
    Ok(Imported {
        instructions: stamp::IMPORTED.add(&instructions),
        model,
        lock,
        instruction_count,
        cpu_count,
        losses,
    })
}

/// Writes the model so that it checks clean. Rules that look like a rename number their operands, so that
/// the check stays on; any other lint that LLVM's model trips is allowed for the item concerned.
fn checked_model(
    source: &model::Source,
    instructions: &str,
    losses: &mut Losses,
) -> Result<(String, Compilation), String> {
    let mut numbered = Set::default();
    loop {
        let mut items = source.items(&numbered, losses);
        let join =
            |items: &[model::Item]| items.iter().flat_map(|item| [&item.text, "\n"]).collect::<String>();
        let compilation = compile(&join(&items), instructions);
        require_no_errors(&compilation)?;
        let ends: Vec<usize> = items
            .iter()
            .scan(0, |end, item| Some(*end + item.text.len() + 1).inspect(|next| *end = *next))
            .collect();
        let item_at = |span: crate::source::Span| {
            (span.file == FileId(0)).then(|| ends.partition_point(|&end| end <= span.start as usize))
        };
        let known = numbered.len();
        numbered.extend(compilation.renamed.iter().filter_map(|&span| items[item_at(span)?].piece));
        if numbered.len() > known {
            continue;
        }
        let mut allowed: OrderedMap<usize, OrderedSet<&str>> = OrderedMap::default();
        for diagnostic in &compilation.diagnostics {
            diagnostic
                .span()
                .and_then(item_at)
                .into_iter()
                .for_each(|at| _ = allowed.entry(at).or_default().insert(diagnostic.code.name()));
        }
        for (at, codes) in allowed {
            items[at]
                .text
                .insert_str(0, &format!("#[allow({})]\n", codes.into_iter().collect::<Vec<_>>().join(", ")));
        }
        return Ok((formatted(join(&items)), compilation));
    }
}

pub fn formatted(text: String) -> String {
    let edits = crate::syntax::format::edits(FileId(0), &text).unwrap_or_default();
    let source = crate::source::SourceFile::new(Default::default(), text.into_bytes());
    String::from_utf8_lossy(&source.rewrite(&edits)).into_owned()
}
