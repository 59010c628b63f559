//! Reads assembly through `llvm-mc`.
//!
//! A `.loc` directive goes before each line. `llvm-mc` prints them back among the instructions, which
//! ties each to its line even through macros, aliases and expansions.

use super::llvm::{Assembler, Ending};
use super::plain;
use super::printed::{Reader, SourceLine};
use super::program::{self, Label, Marker, Program, line_span};
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::source::{SourceFile, Span};
use std::fmt::Write;
use std::path::Path;

/// The text that `llvm-mc` gets.
struct Input {
    text: String,
    /// For each of its lines, the index of the user's line that it stands for.
    origins: Vec<usize>,
}

impl Input {
    fn new(file: &SourceFile, markers: &Map<usize, Marker>) -> Self {
        let mut input = Input { text: ".file 1 \"input\"\n".to_owned(), origins: vec![0] };
        for index in 0..file.line_starts().len() {
            let code = &file.text[line_span(file, index).range()];
            let mut words = code.split_whitespace();
            let is_line_table = match words.next() {
                Some(".file") => words.next().is_some_and(|number| number.parse::<u32>().is_ok()),
                // The preprocessor's `# 7 "a.S"` would renumber the lines of messages.
                Some("#") => {
                    words.next().is_some_and(|number| number.parse::<u32>().is_ok())
                        && words.next().is_some_and(|name| name.starts_with('"'))
                }
                first => first.is_none_or(|first| first == ".loc"),
            };
            if !is_line_table {
                _ = writeln!(input.text, ".loc 1 {}\n{code}", index + 1);
                input.origins.extend([index; 2]);
            }
            // A column of 1 stands for the marker of that line.
            if markers.contains_key(&index) {
                _ = writeln!(input.text, ".loc 1 {} 1", index + 1);
                input.origins.push(index);
            }
        }
        input
    }
}

/// The error is that the program could not be run. Faults of the code go to `out`.
pub fn read<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let read_cleanly = |part: &SourceFile| {
        let mut own = Diagnostics::default();
        read_whole(target, assembler, part, &mut own).ok().filter(|_| !own.failed())
    };
    plain::read(file, &read_cleanly).map_or_else(|| read_whole(target, assembler, file, out), Ok)
}

fn read_whole<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let markers: Map<usize, Marker> =
        program::markers(file).map(|marker| (file.line_index(marker.span.start), marker)).collect();
    let input = Input::new(file, &markers);
    let mut command = assembler.command(&assembler.executable);
    let folder = file.path.parent().filter(|folder| !folder.as_os_str().is_empty());
    command.args(["--show-inst", "-I"]).arg(Path::new(".").join(folder.unwrap_or(Path::new("."))));
    if target.quirks.reads_masm_integers {
        command.arg("--masm-integers");
    }
    let mut reader = Reader::new(target);
    let mut index = 0;
    let mut follows_code = false;
    let ending = assembler.run(&mut command, input.text.as_bytes(), &mut |printed| {
        if reader.read(printed, |_| SourceLine { number: index + 1, span: line_span(file, index) }) {
            follows_code = true;
            return;
        }
        match printed.split_ascii_whitespace().next().unwrap_or_default() {
            ".inst" | ".inst.n" | ".inst.w" | ".insn" => {
                _ = reader.code.encoded_line.get_or_insert(index + 1)
            }
            // Real data has a label or a section before it.
            ".byte" | ".short" | ".half" | ".hword" | ".word" | ".long" if follows_code => {
                reader.code.encoded_line.get_or_insert(index + 1);
            }
            "" | ".loc" => {}
            _ => follows_code = false,
        }
        let step = reader.code.steps.len();
        if let Some(rest) = printed.strip_prefix("\t.loc\t1 ") {
            let mut numbers = rest.split_whitespace().map_while(|number| number.parse::<usize>().ok());
            index = numbers.next().map_or(index, |number| number.saturating_sub(1));
            if let Some(marker) = markers.get(&index).filter(|_| numbers.next() == Some(1)) {
                reader.code.markers.push(Marker { step, ..marker.clone() });
            }
        } else if let Some(name) = printed.split('\t').next().and_then(|label| label.strip_suffix(':')) {
            reader.code.labels.push(Label { name: name.to_owned(), step });
        }
    })?;
    let origin = |line: usize| Some(line_span(file, *input.origins.get(line.checked_sub(1)?)?));
    report(assembler, &ending, &origin, out)?;
    Ok(reader.finish().unwrap_or_else(|error| {
        out.push(*error);
        Program::default()
    }))
}

/// Turns `llvm-mc`'s complaints into diagnostics. `origin` takes the number of a line that it was given.
pub(super) fn report(
    assembler: &Assembler,
    ending: &Ending,
    origin: &dyn Fn(usize) -> Option<Span>,
    out: &mut Diagnostics,
) -> Result<(), Box<Diagnostic>> {
    let Assembler { executable: program, triple, processor, .. } = assembler;
    // It only warns of an unknown processor or feature, and then reads the code for another machine.
    if let Some(complaint) = ending.complaints.lines().find(|line| line.contains("is not a recognized")) {
        let cause = complaint.split(" (ignoring").next().unwrap_or_default();
        let error = Diagnostic::unplaced(Code::Usage, format!("`{}` says that {cause}", program.display()));
        return Err(Box::new(error.note(format!("check `--mattr`, and the triple, which is `{triple}`"))));
    }
    let place = |line: &str| origin(line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()?);
    let mut has_reported = false;
    // An error in a macro or an included file is placed by the note that follows it.
    let mut unplaced = None;
    for line in ending.complaints.lines() {
        let is_undecoded = line.ends_with("warning: invalid instruction encoding");
        let message = line.split_once(if is_undecoded { "warning: " } else { "error: " });
        unplaced = message.map(|(_, message)| message).or(unplaced);
        let Some(span) = place(line) else { continue };
        let Some(message) = unplaced.take() else { continue };
        let machine = if processor.is_empty() { String::new() } else { format!(" on `{processor}`") };
        let note =
            format!("it was read as `{triple}`{machine}; `--triple`, `--cpu` and `--mattr` change that");
        out.push(Diagnostic::new(Code::Assembly, span, message).note(note));
        has_reported = true;
    }
    if ending.succeeded || has_reported {
        return Ok(());
    }
    let complaints: Vec<&str> = ending.complaints.lines().take(10).collect();
    let error = Diagnostic::unplaced(Code::Assembly, format!("`{}` failed on `{triple}`", program.display()));
    Err(Box::new(if complaints.is_empty() { error } else { error.note(complaints.join("\n")) }))
}
