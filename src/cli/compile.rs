//! `mdlc compile`.

use super::console::{self, Console, Outcome, Stop};
use super::depfile::Depfile;
use super::description::{self, Reading};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::driver::{Compilation, LockState, Options};
use crate::emit::{self, rust::RustPart};
use crate::load;
use crate::lock;
use crate::source::{FileId, Sources};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// What to write [default: by the extension of -o, else rust]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Where to write it; `-` is standard output [default: FILE's stem, with .rs, .td, .json or .h]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The folder for the default output name, instead of the current one
    #[arg(long, alias = "output_dir", value_name = "DIR", conflicts_with = "output")]
    output_dir: Option<PathBuf>,
    /// Only this CPU, by its name, an LLVM processor name or `native`; may be repeated
    #[arg(long = "cpu", value_name = "NAME")]
    cpus: Vec<String>,
    /// Also write a rule for Make or Ninja, with the files that were read
    #[arg(long, value_name = "PATH")]
    depfile: Option<PathBuf>,
    /// Write nothing, and fail if the output is not up to date
    #[arg(long, conflicts_with = "depfile")]
    check: bool,
    /// Do not write the lock, and fail if it would change
    #[arg(long)]
    locked: bool,
    /// Leave these parts out of the Rust
    #[arg(long, value_name = "PART", value_delimiter = ',', help_heading = "Rust")]
    omit: Vec<Part>,
    /// Add registers, instructions and a Target, so that the file stands alone
    #[arg(long, help_heading = "TableGen")]
    standalone: bool,
    /// Put PREFIX before every processor name in TableGen, or every name in C [default for C: FILE's stem and `_`]
    #[arg(long, allow_hyphen_values = true)]
    prefix: Option<String>,
    /// Give CPUs, units and register files the description's names, which llvm-mca prints
    #[arg(long, help_heading = "TableGen")]
    keep_names: bool,
    /// Write for this major version of LLVM [default: what 19 and 22 both accept]
    #[arg(long, value_name = "VERSION", help_heading = "TableGen", value_parser = clap::value_parser!(u32).range(19..))]
    llvm: Option<u32>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Rust,
    Tablegen,
    Json,
    C,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Recognizer,
    Opcodes,
    Operands,
    Registers,
}

/// In the order of `Part`.
const PARTS: [RustPart; 4] =
    [RustPart::Recognizer, RustPart::Opcodes, RustPart::Operands, RustPart::Registers];

/// The first of each format is its default.
const EXTENSIONS: [(Format, &str); 11] = [
    (Format::Rust, "rs"),
    (Format::Tablegen, "td"),
    (Format::Json, "json"),
    (Format::C, "h"),
    (Format::C, "hpp"),
    (Format::C, "hh"),
    (Format::C, "hxx"),
    (Format::C, "c"),
    (Format::C, "cc"),
    (Format::C, "cpp"),
    (Format::C, "cxx"),
];

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let extension = arguments.output.as_deref().and_then(Path::extension);
    let implied =
        EXTENSIONS.into_iter().find(|entry| extension.is_some_and(|own| own.eq_ignore_ascii_case(entry.1)));
    let format = arguments.emit.or(implied.map(|entry| entry.0)).unwrap_or(Format::Rust);
    if format != Format::Tablegen && (arguments.standalone || arguments.llvm.is_some()) {
        return Err(Stop::usage("`--standalone` and `--llvm` go with `--emit tablegen`"));
    }
    match (format, &arguments.prefix) {
        (Format::C, Some(prefix)) => emit::c::check_prefix(prefix).map_err(Stop::Usage)?,
        (Format::Rust | Format::Json, Some(_)) => {
            return Err(Stop::usage("`--prefix` can go with `--emit tablegen` or `--emit c`"));
        }
        _ => {}
    }
    if format != Format::Tablegen && arguments.keep_names {
        return Err(Stop::usage("`--keep-names` goes with `--emit tablegen`"));
    }
    if format != Format::Rust && !arguments.omit.is_empty() {
        return Err(Stop::usage("`--omit` goes with `--emit rust`"));
    }
    let options = Options {
        pack_early: arguments.cpus.is_empty() && format != Format::C,
        ..arguments.reading.options()?
    };
    let compilation = description::accept(description::compile(&arguments.file, &options)?, console)?;
    let path = arguments.output.clone().map_or_else(
        || {
            console::default_output(
                &arguments.file,
                EXTENSIONS[format as usize].1,
                arguments.output_dir.as_deref(),
            )
        },
        Ok,
    )?;
    let mut out = Diagnostics::default();
    let mut notes = Vec::new();
    let cpus = compilation.find_cpus(&arguments.cpus, console)?;
    let text = match format {
        Format::Rust => compilation.emit(&cpus, |input| {
            for (&cpu, _) in
                input.cpus.iter().zip(&input.tables.quick).filter(|(_, quick)| !quick.is_complete)
            {
                let name = input.model.cpu_name(cpu);
                let message =
                    format!("`{name}` has too many unlike operands to tabulate, so its distances are slow");
                console.note("slow-queries", &message);
            }
            let mut parts = emit::rust::Options::default();
            arguments.omit.iter().for_each(|&part| parts.omit(PARTS[part as usize]));
            emit::rust::emit(input, parts)
        }),
        Format::Json => compilation.emit(&cpus, emit::json::emit).unwrap_or_else(|| {
            out.push(emit::json::too_large().note("help: write fewer CPUs at a time, with `--cpu`"));
            String::new()
        }),
        Format::C => compilation.c_header(&cpus, arguments.prefix.as_deref(), &mut out),
        Format::Tablegen => {
            let prefix = arguments.prefix.clone().unwrap_or_default();
            let options = emit::tablegen::Options {
                standalone: arguments.standalone,
                prefix,
                llvm: arguments.llvm,
                keep_names: arguments.keep_names,
            };
            compilation.tablegen(&cpus, &options, &mut out, &mut notes)
        }
    };
    console.judge(&compilation.levels.apply(out.into_vec(), &compilation.sources), &compilation.sources)?;
    for note in notes {
        console.note(note.code, &note.message);
    }
    let lock_path = lock::path_for(&arguments.file);
    let needs_lock = !console::is_dash(&arguments.file) && needs_new_lock(compilation);
    if needs_lock && arguments.locked {
        let fault = if compilation.lock == LockState::Absent { "does not exist" } else { "is out of date" };
        let error = Diagnostic::unplaced(Code::StaleLock, format!("`{}` {fault}", lock_path.display()));
        let help = format!("help: run `mdlc lock {}`, and commit the file", arguments.file.display());
        return console.judge(&[error.note(help)], &Sources::default());
    }
    if arguments.check {
        return check(&path, &text, console);
    }
    // Standard input is no file to depend on.
    let inputs = compilation.sources.iter().skip(console::is_dash(&arguments.file).into());
    let inputs: Vec<_> = inputs.map(|source| source.path.as_path()).collect();
    let depfile = arguments.depfile.as_ref().map(|own| Depfile::new(own, &[&path], &inputs)).transpose()?;
    if arguments.depfile.as_ref().is_some_and(|own| load::is_same_file(own, &lock_path)) {
        return Err(Stop::usage(format!(
            "`{}` is the lock, so it cannot be the depfile",
            lock_path.display()
        )));
    }
    if let Some(folder) = &arguments.output_dir {
        std::fs::create_dir_all(folder).map_err(|error| Stop::io("create", folder, &error))?;
    }
    if let Some(depfile) = depfile {
        depfile.write()?;
    }
    console::write(&path, &text, &compilation.sources)?;
    if needs_lock {
        let text = lock::write(&compilation.program, &lock::moves_of(&compilation.sources[FileId(0)].path));
        // A source tree may well be read-only.
        if let Err(Stop::Usage(error)) = console::write_lock(&lock_path, &text, &compilation.sources) {
            console.note(
                "no-lock",
                &format!("{}, so a later change of the instructions may go unseen", error.message),
            );
        }
    }
    if arguments.output.is_none()
        && !console::is_dash(&path)
        && std::io::IsTerminal::is_terminal(&std::io::stderr())
    {
        console.say(&format!("wrote {}", path.display()));
    }
    Ok(())
}

/// A lock is kept up, and is started where the instructions can change without the rules.
fn needs_new_lock(compilation: &Compilation) -> bool {
    let is_warned = || compilation.diagnostics.iter().any(|it| it.code == Code::NewInstruction);
    match compilation.lock {
        LockState::Absent => {
            compilation.program.instructions.iter().any(|it| it.syntax.name.span.file != FileId(0))
        }
        LockState::Current => false,
        LockState::Outdated | LockState::Undecided | LockState::Changed => !is_warned(),
    }
}

/// Fails unless the file holds `text`. A checkout may have changed its line endings.
fn check(path: &Path, text: &str, console: &Console) -> Outcome {
    if console::is_dash(path) {
        return Err(Stop::usage("`--check` needs an output file; name one with `-o`"));
    }
    let fault = match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => "does not exist".to_owned(),
        Ok(entry) if !entry.is_file() => {
            return Err(Stop::io("read", path, &std::io::Error::other("it is not a file")));
        }
        _ => {
            let old = std::fs::read(path).map_err(|error| Stop::io("read", path, &error))?;
            let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
            let new = text.replace("\r\n", "\n");
            if old == new {
                return Ok(());
            }
            let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
            format!("is out of date, from line {}", same + 1)
        }
    };
    let error = Diagnostic::unplaced(Code::StaleOutput, format!("`{}` {fault}", path.display()));
    console.judge(&[error.note("help: run the same command without `--check`")], &Sources::default())
}
