//! Paths, places and diagnostics as the protocol writes them. Its columns count UTF-16 units.

use crate::diagnostic::Diagnostic;
use crate::id::OrderedMap;
use crate::source::{Edit, SourceFile, Sources, Span};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// A buffer that is no file, such as `untitled:1`, takes its URI for a path.
pub fn path_of(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    if cfg!(windows) { path.trim_start_matches('/').into() } else { path.as_ref().into() }
}

pub fn uri_of(path: &Path) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", percent_encoding::utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

/// A position past the end of its line or of the file means that end.
pub fn offset(source: &SourceFile, position: &Value) -> Option<u32> {
    let (line, mut left) = (position["line"].as_u64()?, position["character"].as_u64()?);
    let Some(&start) = source.line_starts().get(line as usize) else { return Some(source.text.len() as u32) };
    let within = |&character: &char| {
        let more = left > 0 && !matches!(character, '\r' | '\n');
        left = left.saturating_sub(character.len_utf16() as u64);
        more
    };
    let bytes: usize = source.text[start as usize..].chars().take_while(within).map(char::len_utf8).sum();
    Some(start + bytes as u32)
}

pub fn line_and_column(source: &SourceFile, offset: u32) -> (usize, usize) {
    let line = source.line_index(offset);
    let before = source.text.get(source.line_starts()[line] as usize..offset as usize).unwrap_or_default();
    (line, if before.is_ascii() { before.len() } else { before.encode_utf16().count() })
}

pub fn range(sources: &Sources, span: Span) -> Value {
    let [start, end] = [span.start, span.end].map(|offset| {
        let (line, character) = line_and_column(&sources[span.file], offset);
        json!({"line": line, "character": character})
    });
    json!({"start": start, "end": end})
}

pub fn edit(sources: &Sources, edit: &Edit) -> Value {
    json!({"range": range(sources, edit.span), "newText": edit.text})
}

/// Takes each edit with its file's URI.
pub fn workspace_edit<'a>(edits: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let mut changes: OrderedMap<&str, Vec<Value>> = OrderedMap::default();
    edits.for_each(|(uri, edit)| changes.entry(uri).or_default().push(edit));
    json!({"changes": changes.into_iter().collect::<Value>()})
}

/// `location` places the labels after the first.
pub fn diagnostic(sources: &Sources, diagnostic: &Diagnostic, location: impl Fn(Span) -> Value) -> Value {
    let label = diagnostic.labels.first().map(|label| &label.message).filter(|message| !message.is_empty());
    let lines = [&diagnostic.message].into_iter().chain(label).chain(&diagnostic.notes);
    let lines: Vec<&str> =
        lines.chain(diagnostic.fix.as_ref().map(|fix| &fix.message)).map(String::as_str).collect();
    let related = diagnostic.labels.iter().skip(1);
    json!({
        "range": range(sources, diagnostic.span().unwrap_or(Span::START)),
        "severity": if diagnostic.is_error { 1 } else { 2 },
        "code": diagnostic.code.name(),
        "source": "mdlc",
        "message": lines.join("\n"),
        "relatedInformation":
            related.map(|label| json!({"location": location(label.span), "message": label.message})).collect::<Value>(),
    })
}
