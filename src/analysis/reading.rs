//! Decides what form the code has, and has it read.

use super::{Options, subtarget, usage};
use crate::code::llvm::{self, Assembler};
use crate::code::program::{self, Program};
use crate::code::target::Subtarget;
use crate::code::{assembly, listing, object};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::driver::Compilation;
use crate::model::Model;
use crate::source::{FileId, SourceFile, Sources};
use std::path::Path;

type Outcome<T> = Result<T, Box<Diagnostic>>;

pub struct CodeFile {
    /// The code alone; for an object file, its disassembly.
    pub sources: Sources,
    is_object: bool,
}

const NO_TRIPLE: &str = "the description does not say what LLVM calls its target; give that with `--triple`";

impl CodeFile {
    pub fn new(path: &Path, bytes: Vec<u8>, compilation: &Compilation, options: &Options) -> Outcome<Self> {
        let is_object = object::is_object(&bytes);
        let file = if !is_object {
            crate::load::text_file(path, bytes)?
        } else if !path.is_file() {
            return Err(usage("an object file cannot come from standard input; name the file"));
        } else {
            let assembler =
                assembler(&subtarget(compilation, options)?, options)?.ok_or_else(|| usage(NO_TRIPLE))?;
            object::disassemble(&assembler, path, &[])?
        };
        if file.text.contains('\0') {
            return Err(usage(format!("`{}` is neither text nor an object file", file.name)));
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
    pub fn read<'m>(
        &self,
        target: &'m Subtarget,
        options: &Options,
        out: &mut Diagnostics,
    ) -> Outcome<Program<'m>> {
        let file = self.file();
        let starts_as_listing = !self.is_object && starts_with_opcode(target.model, &file.text);
        let has_triple = options.triple.is_some() || target.triple().is_some();
        let mut as_listing = Diagnostics::default();
        if starts_as_listing || !has_triple && !self.is_object {
            let listing = listing::read(target, file, &mut as_listing);
            // An instruction with no behavior is an error, and only where it is to run.
            as_listing.retain(|diagnostic| diagnostic.code != Code::DefaultTiming);
            if !as_listing.failed() {
                return Ok(Program::of_listing(listing, file));
            }
        }
        let mut as_assembly = Diagnostics::default();
        let read = if self.is_object { object::read } else { assembly::read };
        let program = assembler(target, options).and_then(|assembler| {
            let read = |it| read(target, it, file, &mut as_assembly);
            assembler.as_ref().map(read).transpose()
        });
        match program {
            Ok(Some(program)) if !starts_as_listing || !as_assembly.failed() => {
                out.extend(as_assembly.into_vec());
                Ok(program)
            }
            Err(stop) if !starts_as_listing => Err(stop),
            _ if self.is_object => Err(usage(NO_TRIPLE)),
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

/// `None` if the triple is not known.
fn assembler(target: &Subtarget, options: &Options) -> Outcome<Option<Assembler>> {
    let Some(triple) = options.triple.as_deref().or(target.triple()) else { return Ok(None) };
    let numbered = llvm::numbered("llvm-mc", target.facts.version).filter(|_| options.llvm_mc.is_none());
    let is_known_version = numbered.is_some();
    let assembler = Assembler {
        executable: numbered.or(options.llvm_mc.clone()).unwrap_or("llvm-mc".into()),
        triple: triple.to_owned(),
        processor: target.processor.to_owned(),
        features: target.attributes.clone(),
        version: target.facts.version,
    };
    if !is_known_version {
        assembler.check_version()?;
    }
    Ok(Some(assembler))
}
