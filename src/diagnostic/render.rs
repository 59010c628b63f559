//! Diagnostics as annotated source, and as one line.

use super::Diagnostic;
use crate::source::{FileId, SourceFile, Sources, Span};
use codespan_reporting::diagnostic::{self as codespan, LabelStyle, Severity};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{self, termcolor::Buffer};
use std::ops::Range;

/// Quoting a longer line would bury the message, and repeating it could fill a disk.
const LONGEST_QUOTED_LINE: usize = 2000;

pub(super) fn level(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic {
        Diagnostic { is_error: true, .. } => "error",
        Diagnostic { is_advice: true, .. } => "advice",
        _ => "warning",
    }
}

pub(super) fn notes(diagnostic: &Diagnostic) -> impl Iterator<Item = String> {
    let help = diagnostic.fix.as_ref().map(|fix| match fix.certain {
        true => format!("help: {} (`mdlc check --fix` does this)", fix.message),
        false => format!("help: {}", fix.message),
    });
    diagnostic.notes.iter().cloned().chain(help)
}

pub fn human(diagnostic: &Diagnostic, sources: &Sources, colour: bool) -> String {
    let quotable = |span: Span| {
        let line = |offset| line_range(&sources[span.file], sources[span.file].line_index(offset));
        line(span.start).len().max(line(span.end).len()) <= LONGEST_QUOTED_LINE
    };
    if !diagnostic.labels.iter().all(|label| quotable(label.span)) {
        return short(diagnostic, sources);
    }
    let labels = diagnostic.labels.iter().enumerate().map(|(index, label)| {
        let style = if index == 0 { LabelStyle::Primary } else { LabelStyle::Secondary };
        codespan::Label::new(style, label.span.file, label.span.range()).with_message(&label.message)
    });
    let report =
        codespan::Diagnostic::new(if diagnostic.is_error { Severity::Error } else { Severity::Warning })
            .with_code(diagnostic.code.name())
            .with_message(&diagnostic.message)
            .with_labels_iter(labels)
            .with_notes_iter(notes(diagnostic));
    let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
    match term::emit_to_write_style(&mut buffer, &term::Config::default(), sources, &report) {
        // The renderer has no such level.
        Ok(()) if diagnostic.is_advice => {
            String::from_utf8_lossy(buffer.as_slice()).replacen("warning", "advice", 1)
        }
        Ok(()) => String::from_utf8_lossy(buffer.as_slice()).into_owned(),
        Err(_) => short(diagnostic, sources),
    }
}

pub fn short(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let place = diagnostic.span().map_or(String::new(), |span| {
        let (line, column) = sources[span.file].position(span.start);
        format!("{}:{line}:{column}: ", sources[span.file].name)
    });
    format!("{place}{}[{}]: {}\n", level(diagnostic), diagnostic.code.name(), diagnostic.message)
}

fn line_range(file: &SourceFile, line: usize) -> Range<usize> {
    let start = |line| file.line_starts().get(line).map_or(file.text.len(), |&start: &u32| start as usize);
    start(line)..start(line + 1)
}

impl<'a> Files<'a> for Sources {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self[file].name)
    }

    fn source(&'a self, file: FileId) -> Result<&'a str, Error> {
        Ok(&self[file].text)
    }

    fn line_index(&'a self, file: FileId, offset: usize) -> Result<usize, Error> {
        Ok(self[file].line_index(offset as u32))
    }

    fn line_range(&'a self, file: FileId, line: usize) -> Result<Range<usize>, Error> {
        Ok(line_range(&self[file], line))
    }
}
