//! Decides what form the code has, and has it read.

use super::{Arguments, Machine};
use crate::cli::console::{self, Outcome, Stop};
use crate::code::llvm::{self, Assembler};
use crate::code::program::{self, Program};
use crate::code::target::TargetFacts;
use crate::code::{assembly, listing, object};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::model::Model;
use crate::source::{FileId, SourceFile, Sources};

pub struct CodeFile {
    /// The code alone; for an object file, its disassembly.
    pub sources: Sources,
    is_object: bool,
}

const NO_TRIPLE: &str = "the description does not say what LLVM calls its target; give that with `--triple`";

impl CodeFile {
    pub fn open(arguments: &Arguments, machine: &Machine) -> Outcome<Self> {
        let path = &arguments.code;
        let bytes = console::read(path)?;
        let is_object = object::is_object(&bytes);
        let file = if !is_object {
            console::decode(path, bytes)?
        } else if console::is_dash(path) {
            return Err(Stop::usage("an object file cannot come from standard input; name the file"));
        } else {
            let facts = facts(arguments, machine);
            let assembler = assembler(arguments, &facts)?.ok_or_else(|| Stop::usage(NO_TRIPLE))?;
            object::disassemble(&assembler, path, &[]).map_err(Stop::Usage)?
        };
        if file.text.contains('\0') {
            return Err(Stop::usage(format!("`{}` is neither text nor an object file", file.name)));
        }
        Ok(CodeFile { sources: [file].into_iter().collect(), is_object })
    }

    fn file(&self) -> &SourceFile {
        &self.sources[FileId(0)]
    }

    pub fn name(&self) -> &str {
        &self.file().name
    }

    /// The first line with an `LLVM-MCA-` comment that is no marker.
    pub fn ignored_directive(&self) -> Option<usize> {
        let mut directives = program::directives(self.file());
        let (_, span) =
            directives.find(|(rest, _)| !rest.starts_with("BEGIN") && !rest.starts_with("END"))?;
        Some(self.file().line_index(span.start) + 1)
    }

    /// Text is a listing if it starts with one of the description's instructions and reads as one, or if
    /// there is no triple to assemble it for.
    pub fn read(
        &self,
        arguments: &Arguments,
        machine: &Machine,
        facts: &TargetFacts,
        out: &mut Diagnostics,
    ) -> Outcome<Program> {
        let file = self.file();
        let starts_as_listing = !self.is_object && starts_with_opcode(facts.model, &file.text);
        let has_triple = arguments.triple.is_some() || facts.triple(&machine.name).is_some();
        let mut as_listing = Diagnostics::default();
        if starts_as_listing || !has_triple && !self.is_object {
            let listing = listing::read(facts.model, machine.cpu, file, &mut as_listing);
            // An instruction with no behavior is an error, and only where it is to run.
            as_listing.retain(|diagnostic| diagnostic.code != Code::DefaultTiming);
            if !as_listing.failed() {
                let mut program = Program::of_listing(listing, file);
                program.follow_modes(facts);
                return Ok(program);
            }
        }
        let mut as_assembly = Diagnostics::default();
        let read = if self.is_object { object::read } else { assembly::read };
        let program = assembler(arguments, facts).and_then(|assembler| {
            let read = |it| read(facts, machine.cpu, it, file, &mut as_assembly).map_err(Stop::Usage);
            assembler.as_ref().map(read).transpose()
        });
        match program {
            Ok(Some(program)) if !starts_as_listing || !as_assembly.failed() => {
                out.extend(as_assembly.into_vec());
                Ok(program)
            }
            Err(stop) if !starts_as_listing => Err(stop),
            _ if self.is_object => Err(Stop::usage(NO_TRIPLE)),
            _ if starts_as_listing => {
                out.extend(as_listing.into_vec());
                Ok(Program::default())
            }
            _ => {
                let note = |error: Diagnostic| error.note(format!("if this is assembly: {NO_TRIPLE}"));
                out.extend(as_listing.into_vec().into_iter().take(1).map(note));
                Ok(Program::default())
            }
        }
    }
}

fn starts_with_opcode(model: &Model, text: &str) -> bool {
    let first_word = |line| {
        let mut words = str::split_whitespace(line).skip_while(|word| word.ends_with(':') || *word == "-");
        words.next().filter(|word| !word.starts_with(['#', ';', '/']))
    };
    let first = text.split(['\n', '\r']).find_map(first_word);
    first.is_some_and(|word| model.instruction_named(word).is_some())
}

pub fn facts(arguments: &Arguments, machine: &Machine) -> TargetFacts<'static> {
    let model = &machine.compilation.model;
    // LLVM knows the CPU by one of its processor names, if at all.
    let own = model.cpu_named(&machine.name).unwrap_or(machine.cpu);
    let own = &model.cpus[own].machine;
    let mut processors =
        own.processors.iter().filter(|it| it.span != own.name.span).map(|&it| model.text(it));
    let asked = model.names.find(&machine.name).map(|name| &model.names[model.without_alias(name)]);
    let processor = processors.clone().find(|&name| Some(name) == asked).or(processors.next());
    let processor = processor.unwrap_or_default();
    let mut facts = TargetFacts::new(model);
    facts.processor = processor;
    facts.attributes = arguments.mattr.join(",");
    facts
}

/// `None` if the triple is not known.
fn assembler(arguments: &Arguments, facts: &TargetFacts) -> Outcome<Option<Assembler>> {
    let processor = facts.processor;
    let Some(triple) = arguments.triple.as_deref().or(facts.triple(processor)) else { return Ok(None) };
    let numbered = llvm::numbered("llvm-mc", facts.version).filter(|_| arguments.llvm_mc.is_none());
    let is_known_version = numbered.is_some();
    let assembler = Assembler {
        executable: numbered.or(arguments.llvm_mc.clone()).unwrap_or("llvm-mc".into()),
        triple: triple.to_owned(),
        processor: processor.to_owned(),
        features: facts.attributes.clone(),
        version: facts.version,
        is_like_mca: arguments.llvm_mca,
    };
    if !is_known_version {
        assembler.check_version().map_err(Stop::Usage)?;
    }
    Ok(Some(assembler))
}
