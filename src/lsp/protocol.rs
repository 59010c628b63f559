//! Places, edits and diagnostics as the protocol has them. Its columns count UTF-16 units.

use super::analysis::Analysis;
use super::client::Client;
use super::messages::{
    self, Location, Position, Range, RelatedInformation, Severity, TextEdit, WorkspaceEdit,
};
use crate::diagnostic::Diagnostic;
use crate::source::{Edit, SourceFile, Span};

/// A position past the end of its line or of the file means that end.
pub fn offset(source: &SourceFile, position: Position) -> u32 {
    let Some(&start) = source.line_starts().get(position.line) else { return source.text.len() as u32 };
    let mut offset = start;
    let mut column = mark_columns(source, position.line);
    for character in source.text[start as usize..].chars() {
        if column >= position.character || matches!(character, '\r' | '\n') {
            break;
        }
        column += character.len_utf16();
        offset += character.len_utf8() as u32;
    }
    offset
}

pub fn position(source: &SourceFile, offset: u32) -> Position {
    let line = source.line_index(offset);
    let before = source.text.get(source.line_starts()[line] as usize..offset as usize).unwrap_or_default();
    let character = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
    Position { line, character: character + mark_columns(source, line) }
}

fn mark_columns(source: &SourceFile, line: usize) -> usize {
    usize::from(line == 0 && !source.mark().is_empty())
}

pub fn range(analysis: &Analysis, span: Span) -> Range {
    let source = &analysis.sources()[span.file];
    Range { start: position(source, span.start), end: position(source, span.end) }
}

pub fn location(analysis: &Analysis, span: Span) -> Location {
    Location { uri: analysis.uris[span.file].clone(), range: range(analysis, span) }
}

pub fn text_edit(analysis: &Analysis, edit: &Edit) -> TextEdit {
    TextEdit { range: range(analysis, edit.span), new_text: edit.text.clone() }
}

/// One edit from the first difference to the last.
pub fn replacement(old: &SourceFile, new: &str) -> TextEdit {
    let (before, after) = (old.text.split_inclusive('\n'), new.split_inclusive('\n'));
    let start: usize =
        before.zip(after).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum();
    let (before, after) =
        (old.text[start..].split_inclusive('\n').rev(), new[start..].split_inclusive('\n').rev());
    let end: usize = before.zip(after).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum();
    let range =
        Range { start: position(old, start as u32), end: position(old, (old.text.len() - end) as u32) };
    TextEdit { range, new_text: new[start..new.len() - end].to_owned() }
}

pub fn add_edit(all: &mut WorkspaceEdit, analysis: &Analysis, edit: &Edit) {
    let uri = analysis.uris[edit.span.file].clone();
    all.changes.entry(uri).or_default().push(text_edit(analysis, edit));
}

pub fn diagnostic(client: &Client, analysis: &Analysis, diagnostic: &Diagnostic) -> messages::Diagnostic {
    let mut lines = vec![diagnostic.message.as_str()];
    if let Some(label) = diagnostic.labels.first()
        && !label.message.is_empty()
    {
        lines.push(&label.message);
    }
    for note in &diagnostic.notes {
        lines.push(note);
    }
    if let Some(fix) = &diagnostic.fix {
        lines.push(&fix.message);
    }
    let mut message = lines.join("\n");
    let mut related_information = Vec::new();
    for label in diagnostic.labels.iter().skip(1) {
        let location = location(analysis, label.span);
        if client.takes_related_places {
            related_information.push(RelatedInformation { location, message: label.message.clone() });
        } else {
            let file = &analysis.sources()[label.span.file].name;
            message += &format!("\n{file}:{}: {}", location.range.start.line + 1, label.message);
        }
    }
    messages::Diagnostic {
        range: range(analysis, diagnostic.span().unwrap_or(Span::START)),
        severity: match diagnostic {
            Diagnostic { is_error: true, .. } => Severity::Error,
            Diagnostic { is_advice: true, .. } => Severity::Information,
            _ => Severity::Warning,
        },
        code: diagnostic.code.name(),
        source: "mdlc",
        message,
        related_information,
    }
}
