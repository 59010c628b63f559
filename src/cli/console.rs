//! Results to stdout, diagnostics to stderr, and the ways a command can end.

use crate::diagnostic::{Code, Diagnostic, json, render, wording};
use crate::load::{self, Disk, Files};
use crate::source::Sources;
use crate::{lock, output};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MessageFormat {
    /// With the source quoted
    Human,
    /// One line each
    Short,
    /// One JSON object a line
    Json,
}

pub enum Stop {
    /// The input has errors, or the answer is no. The reason has been printed.
    Failed,
    /// Wrong usage, or a named file cannot be read or written.
    Usage(Box<Diagnostic>),
    /// Whoever read the output has seen enough.
    PipeClosed,
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn usage(message: impl Into<String>) -> Self {
        Diagnostic::unplaced(Code::Usage, message).into()
    }

    pub fn unknown<'a>(message: String, written: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        Diagnostic::unplaced(Code::Usage, message).offer(written, known).into()
    }

    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        Diagnostic::unplaced(
            Code::Io,
            format!("cannot {verb} `{}`: {}", path.display(), wording::cause(error)),
        )
        .into()
    }
}

impl From<Box<Diagnostic>> for Stop {
    fn from(error: Box<Diagnostic>) -> Self {
        Stop::Usage(error)
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Stop::Usage(Box::new(error))
    }
}

pub struct Console {
    pub format: MessageFormat,
    colour: bool,
}

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether to colour what goes to `stream`.
pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    let unset = |name| std::env::var_os(name).is_none_or(|value| value.is_empty());
    stream.is_terminal() && unset("NO_COLOR") && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Reads a file named on the command line; `-` is standard input.
pub fn read(path: &Path) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match is_dash(path) {
        true => io::stdin().take(crate::limits::FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes),
        false => Disk.read(path),
    };
    read.map_err(|error| Stop::io("read", path, &error))
}

/// Reads a text file that is not MDL, in any encoding that MDL may have.
pub fn read_text(path: &Path) -> Outcome<crate::source::SourceFile> {
    decode(path, read(path)?)
}

pub fn decode(path: &Path, bytes: Vec<u8>) -> Outcome<crate::source::SourceFile> {
    Ok(load::text_file(name_of(path), bytes)?)
}

/// What messages call a file.
pub fn name_of(path: &Path) -> &Path {
    if is_dash(path) { Path::new("<stdin>") } else { path }
}

pub fn print(text: &str) -> Outcome {
    print_bytes(text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Stop::PipeClosed,
        _ => Stop::io("write", Path::new("standard output"), &error),
    })
}

/// Writes a result to a file, or to standard output for `-`. It never replaces one of `inputs`.
pub fn write(path: &Path, text: &str, inputs: &Sources) -> Outcome {
    if is_dash(path) {
        return print(text);
    }
    spare_inputs(path, inputs)?;
    if inputs.first().is_some_and(|file| load::is_same_file(&lock::path_for(&file.path), path)) {
        return Err(Stop::usage(format!("`{}` is the lock, so it cannot be the output", path.display())));
    }
    spare_description(path, "the output")?;
    output::write_if_changed(path, text.as_bytes()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Stop::PipeClosed,
        _ => Stop::io("write", path, &error),
    })
}

/// The same for a lock.
pub fn write_lock(path: &Path, text: &str, inputs: &Sources) -> Outcome {
    spare_inputs(path, inputs)?;
    output::write_if_changed(path, text.as_bytes()).map_err(|error| Stop::io("write", path, &error))
}

pub fn spare_inputs(path: &Path, inputs: &Sources) -> Outcome {
    if inputs.iter().any(|input| load::is_same_file(&input.path, path)) {
        return Err(Stop::usage(format!("`{}` is an input, so it cannot be the output", path.display())));
    }
    Ok(())
}

/// Refuses to make an existing MDL file serve as `role`.
pub fn spare_description(path: &Path, role: &str) -> Outcome {
    let is_mdl = |path: &Path| path.extension().is_some_and(|own| own.eq_ignore_ascii_case("mdl"));
    if path.is_file() && (is_mdl(path) || is_mdl(&load::identity(path))) {
        return Err(Stop::usage(format!("`{}` is a description, so it cannot be {role}", path.display())));
    }
    Ok(())
}

/// The user did not choose this name, so it may replace only an earlier output.
pub fn default_output(input: &Path, extension: &str, folder: Option<&Path>) -> Outcome<PathBuf> {
    if is_dash(input) {
        return Ok("-".into());
    }
    let name = input.with_extension(extension);
    let path = folder.unwrap_or(Path::new("")).join(name.file_name().unwrap_or_default());
    let mut start = Vec::new();
    let is_ours = path.is_file()
        && std::fs::File::open(&path).and_then(|file| file.take(200).read_to_end(&mut start)).is_ok()
        && (crate::emit::is_generated(&start) || crate::report::is_page(&start));
    if path.symlink_metadata().is_ok() && !is_ours {
        let error = Diagnostic::unplaced(
            Code::Io,
            format!("`{}` exists, and mdlc did not generate it", path.display()),
        );
        return Err(error.note("name the output with `-o`").into());
    }
    Ok(path)
}

/// Lines up cells in columns, the first to the left and the others to the right.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let mut text = String::new();
    for row in rows {
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let padding = " ".repeat(width - cell.chars().count());
            text.extend(if column == 0 { [cell, &padding, ""] } else { ["  ", &padding, cell] });
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    text
}

impl Console {
    pub fn new(format: MessageFormat) -> Self {
        Self { format, colour: wants_colour(&io::stderr()) }
    }

    /// Prints diagnostics, and fails if one is an error.
    pub fn judge(&self, diagnostics: &[Diagnostic], sources: &Sources) -> Outcome {
        self.report(diagnostics, sources);
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error) { Err(Stop::Failed) } else { Ok(()) }
    }

    pub fn report(&self, diagnostics: &[Diagnostic], sources: &Sources) {
        /// More would scroll the first ones, which matter most, out of reach.
        const MOST_SHOWN: usize = 1000;
        let mut text = String::new();
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error).count();
        let advice = diagnostics.iter().filter(|diagnostic| diagnostic.is_advice).count();
        // For advice, warnings and errors.
        let mut room =
            [diagnostics.len() - advice, errors, 0].map(|graver| MOST_SHOWN.saturating_sub(graver));
        for diagnostic in diagnostics {
            let left = &mut room[usize::from(!diagnostic.is_advice) + usize::from(diagnostic.is_error)];
            if *left == 0 {
                continue;
            }
            *left -= 1;
            text += &match self.format {
                MessageFormat::Human => render::human(diagnostic, sources, self.colour),
                MessageFormat::Short => render::short(diagnostic, sources),
                MessageFormat::Json => json::line(diagnostic, sources),
            };
        }
        // There is nowhere left to report a failure of stderr.
        _ = io::stderr().write_all(text.as_bytes());
        if diagnostics.len() > 1 {
            let counts = [(errors, "error"), (diagnostics.len() - errors - advice, "warning")];
            let counts = counts.into_iter().filter(|count| count.0 > 0);
            let mut counts: Vec<_> = counts.map(|(number, noun)| wording::count(number, noun)).collect();
            counts.extend((advice > 0).then(|| wording::count(advice, "piece") + " of advice"));
            let cut = if diagnostics.len() > MOST_SHOWN {
                format!("; {MOST_SHOWN} are shown")
            } else {
                String::new()
            };
            self.say(&(wording::join(counts, "and") + &cut));
        }
    }

    /// A caveat, which no lint level can turn into a failure.
    pub fn note(&self, code: &str, message: &str) {
        let text = match self.format {
            MessageFormat::Human | MessageFormat::Short => format!("note[{code}]: {message}\n"),
            MessageFormat::Json => json::note(code, message),
        };
        _ = io::stderr().write_all(text.as_bytes());
    }

    /// A remark for a person, left out when a program reads the messages.
    pub fn say(&self, remark: &str) {
        if self.format == MessageFormat::Human {
            _ = writeln!(io::stderr(), "{remark}");
        }
    }
}
