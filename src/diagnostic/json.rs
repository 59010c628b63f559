//! Diagnostics as JSON, one object a line.

use super::Diagnostic;
use super::render::{level, notes};
use crate::source::{Sources, Span};
use serde::Serialize;

#[derive(Serialize)]
struct Json<'a> {
    level: &'a str,
    code: &'a str,
    message: &'a str,
    notes: Vec<String>,
    labels: Vec<JsonLabel<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<JsonFix<'a>>,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
struct JsonLabel<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    primary: bool,
    message: &'a str,
}

#[derive(Serialize)]
struct JsonFix<'a> {
    message: &'a str,
    certain: bool,
    edits: Vec<JsonEdit<'a>>,
}

#[derive(Serialize)]
struct JsonEdit<'a> {
    #[serde(flatten)]
    place: JsonPlace<'a>,
    text: &'a str,
}

pub fn line(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let place = |span: Span| {
        let file = &sources[span.file];
        let ((line, column), (end_line, end_column)) = (file.position(span.start), file.position(span.end));
        JsonPlace { file: &file.name, line, column, end_line, end_column }
    };
    let labels = diagnostic.labels.iter().enumerate();
    let json = Json {
        level: level(diagnostic),
        code: diagnostic.code.name(),
        message: &diagnostic.message,
        notes: notes(diagnostic).collect(),
        labels: labels
            .map(|(at, l)| JsonLabel { place: place(l.span), primary: at == 0, message: &l.message })
            .collect(),
        fix: diagnostic.fix.as_ref().map(|fix| JsonFix {
            message: &fix.message,
            certain: fix.certain,
            edits: fix
                .edits
                .iter()
                .map(|edit| JsonEdit { place: place(edit.span), text: &edit.text })
                .collect(),
        }),
    };
    serde_json::to_string(&json).expect("strings and numbers always serialize") + "\n"
}

pub fn note(code: &str, message: &str) -> String {
    let json = Json { level: "note", code, message, notes: Vec::new(), labels: Vec::new(), fix: None };
    serde_json::to_string(&json).expect("strings always serialize") + "\n"
}
