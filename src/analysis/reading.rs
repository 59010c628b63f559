//! Decides what form the code has, and has it read.

use super::{Options, subtarget, usage};
use crate::code::llvm::{self, Assembler};
use crate::code::preprocess::Preprocessing;
use crate::code::program::Program;
use crate::code::standby::Standby;
use crate::code::target::Subtarget;
use crate::code::{assembly, disassembly, listing, objdump, object};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::driver::Compilation;
use crate::load::Loaded;
use crate::model::{Model, Setting, Settings};
use crate::source::{FileId, SourceFile, Sources, Span};
use crate::syntax::ast::Item;
use std::borrow::Cow;
use std::path::Path;

type Outcome<T> = Result<T, Box<Diagnostic>>;

pub struct CodeFile {
    /// The code alone; for an object file, its disassembly.
    pub sources: Sources,
    /// `None` unless it is an object file or a disassembly.
    tables: Option<object::Tables>,
    pub standby: Standby,
}

const NO_TRIPLE: &str = "the description does not say what LLVM calls its target; give that with `--triple`";

impl CodeFile {
    pub fn new(path: &Path, bytes: Vec<u8>, compilation: &Compilation, options: &Options) -> Outcome<Self> {
        if !object::is_object(&bytes) {
            let file = crate::load::text_file(path, bytes)?;
            // A compiler's comments can hold any byte, so only the start tells.
            if file.text.bytes().take(256).any(|byte| byte == 0) {
                return Err(usage(format!("`{}` is neither text nor an object file", file.name)));
            }
            let is_source = |extension: &std::ffi::OsStr| {
                ["c", "cc", "cpp", "cxx", "rs"].iter().any(|it| extension == *it)
            };
            if path.extension().is_some_and(is_source) {
                let error = usage(format!(
                    "`{}` is source code, and `analyze` reads what a compiler makes of that",
                    file.name
                ));
                return Err(Box::new(
                    error.note("help: compile it to assembly or an object, as with `cc -O2 -S`"),
                ));
            }
            let plain = objdump::plain(&file.text);
            let tables = objdump::is_disassembly(&plain).then(object::Tables::default);
            let file = match plain {
                Cow::Owned(text) if tables.is_some() => SourceFile::new(file.path, text.into_bytes()),
                _ => file,
            };
            return Ok(CodeFile {
                sources: [file].into_iter().collect(),
                tables,
                standby: Standby::default(),
            });
        }
        if !path.is_file() {
            return Err(usage("an object file cannot come from standard input; name the file"));
        }
        let assembler =
            assembler(&subtarget(compilation, options)?, options)?.ok_or_else(|| usage(NO_TRIPLE))?;
        let tables = object::Tables::read(path, &bytes)?;
        let file =
            object::disassemble(&assembler, path, if tables.has_lines { &["--line-numbers"] } else { &[] })?;
        Ok(CodeFile {
            sources: [file].into_iter().collect(),
            tables: Some(tables),
            standby: Standby::default(),
        })
    }

    fn file(&self) -> &SourceFile {
        &self.sources[FileId(0)]
    }

    pub fn name(&self) -> &str {
        &self.file().name
    }

    pub fn line_of(&self, span: Span) -> usize {
        self.file().line_index(span.start) + 1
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
        if let Some(tables) = &self.tables {
            let assembler = assembler(target, options)?.ok_or_else(|| usage(NO_TRIPLE))?;
            return disassembly::read(target, &assembler, file, tables, out);
        }
        let starts_as_listing = starts_with_opcode(target.model, &file.text);
        let has_triple = options.triple.is_some() || target.triple().is_some();
        let mut as_listing = Diagnostics::default();
        if starts_as_listing || !has_triple {
            let listing = listing::read(target, file, &mut as_listing);
            // An instruction with no behavior is an error, and only where it is to run.
            as_listing.retain(|diagnostic| diagnostic.code != Code::DefaultTiming);
            if !as_listing.failed() {
                return Ok(Program::of_listing(listing, file));
            }
            if as_listing.has(Code::Limit) {
                out.extend(as_listing.into_vec());
                return Ok(Program::default());
            }
        }
        let mut as_assembly = Diagnostics::default();
        let preprocessing = Preprocessing { defines: &options.defines, include_dirs: &options.include_dirs };
        let program = assembler(target, options).and_then(|assembler| {
            let assembler = assembler.map(|it| Assembler { standby: self.standby.clone(), ..it });
            let read = |it| assembly::read(target, it, file, preprocessing, &mut as_assembly);
            assembler.as_ref().map(read).transpose()
        });
        match program {
            Ok(Some(program)) if !starts_as_listing || !as_assembly.failed() => {
                out.extend(as_assembly.into_vec());
                Ok(program)
            }
            Err(stop) if !starts_as_listing => Err(stop),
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
pub fn assembler(target: &Subtarget, options: &Options) -> Outcome<Option<Assembler>> {
    let Some(triple) = options.triple.as_deref().or(target.triple()) else { return Ok(None) };
    let numbered = llvm::numbered("llvm-mc", target.facts.version).filter(|_| options.llvm_mc.is_none());
    let is_known_version = numbered.is_some();
    let assembler = Assembler {
        executable: numbered.or(options.llvm_mc.clone()).unwrap_or("llvm-mc".into()),
        triple: triple.to_owned(),
        // LLVM need not know the processors of a description that was written.
        processor: if target.facts.is_imported { target.processor.to_owned() } else { String::new() },
        include_dirs: options.include_dirs.clone(),
        features: target.attributes.clone(),
        version: target.facts.version,
        standby: Standby::default(),
    };
    if !is_known_version {
        assembler.check_version()?;
    }
    Ok(Some(assembler))
}

/// Starts the `llvm-mc` that `assembler` will most likely name, for an imported description that is only parsed so far.
/// A wrong guess costs nothing but that process.
pub fn start_assembler(loaded: &Loaded, code: &Path, options: &Options) -> Option<Standby> {
    let names = &loaded.context.names;
    let is_needed = |setting: &&Setting| ["Version", "Triple"].contains(&names.text(setting.key));
    let blocks =
        loaded.items.iter().filter_map(|item| if let Item::Settings(all) = item { Some(all) } else { None });
    let all: Vec<Setting> = blocks.flat_map(|block| block.iter().filter(is_needed).cloned()).collect();
    let settings = Settings { names, all: &all };
    let version = settings.number(None, "Version")?;
    let processor = options.cpu.clone().filter(|_| options.llvm_mc.is_none())?;
    let stated = settings.get(names.find(&processor), "Triple").or_else(|| settings.get(None, "Triple"));
    let assembler = Assembler {
        executable: llvm::numbered("llvm-mc", Some(version))?,
        triple: options.triple.clone().or_else(|| Some(names.text(stated?.value.text()?).to_owned()))?,
        processor,
        features: options.mattr.join(","),
        include_dirs: options.include_dirs.clone(),
        ..Assembler::default()
    };
    Some(Standby::start(assembler.showing(code, &[], options.quirks(version))))
}
