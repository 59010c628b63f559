//! TableGen's spelling: names, strings and wrapped lists.

use crate::id::{Map, Set};

pub const WIDTH: usize = 100;
const KEYWORDS: &str = "assert bit bits class code dag def defm defset deftype defvar dump else false field \
                        foreach if in include int let list multiclass string then true";

/// `text` with `_` for each character that an identifier cannot hold.
pub fn sanitized(text: &str) -> String {
    let word: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if word.starts_with(|c: char| c.is_ascii_digit()) { format!("_{word}") } else { word }
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && sanitized(text) == text && !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

pub fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace("\r\n", "\n");
    format!("\"{}\"", escaped.replace(['\n', '\r'], "\\n").replace('\t', "\\t").replace('\0', " "))
}

/// A record's name after `def`.
pub fn declared(name: &str) -> String {
    if is_identifier(name) { name.to_owned() } else { quoted(name) }
}

/// A record of `class` as a value.
pub fn reference(class: &str, name: &str) -> String {
    if is_identifier(name) { name.to_owned() } else { format!("!cast<{class}>({})", quoted(name)) }
}

pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
pub fn checksum(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// One name in 16 starts a line wherever it stands in a long list, so that adding or removing
/// another moves the line breaks only as far as the next of these.
fn is_anchor(item: &str) -> bool {
    let name = item.trim_matches([' ', ',']);
    checksum(name) >> 8 & 15 == 0 && is_identifier(name)
}

/// The parts of a statement, each up to a comma that is outside strings and short lists.
fn pieces(statement: &str) -> Vec<&str> {
    const SHORT_LIST: usize = 48;
    let (mut in_string, mut escaped) = (false, false);
    let (mut ends, mut open) = (Vec::new(), Vec::new());
    for (at, c) in statement.char_indices() {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        match c {
            _ if in_string => {}
            ',' => ends.push(at + 1),
            '[' => open.push(at),
            ']' => {
                if let Some(start) = open.pop().filter(|start| at - start <= SHORT_LIST) {
                    ends.truncate(ends.partition_point(|&end| end <= start));
                }
            }
            _ => {}
        }
    }
    let starts = [0].into_iter().chain(ends.clone());
    let all =
        starts.zip(ends.into_iter().chain([statement.len()])).map(|(start, end)| &statement[start..end]);
    all.filter(|piece| !piece.is_empty()).collect()
}

/// Adds a statement, broken after commas.
pub fn line(text: &mut String, indent: usize, statement: &str) {
    broken(text, indent, statement, statement.len() > 4 * WIDTH);
}

/// The same in full lines, which read better, for lists that no edit of the timing changes.
pub fn full_lines(text: &mut String, indent: usize, statement: &str) {
    broken(text, indent, statement, false);
}

fn broken(text: &mut String, indent: usize, statement: &str, has_anchors: bool) {
    // A break would change the value of a `[{ }]` literal.
    let has_code = statement.contains(" = [{");
    let mut start = text.len();
    text.push_str(&" ".repeat(indent));
    for (index, mut piece) in pieces(statement).into_iter().enumerate() {
        let is_due = text.len() - start + piece.len() > WIDTH || has_anchors && is_anchor(piece);
        if index > 0 && !has_code && is_due {
            text.push('\n');
            start = text.len();
            text.push_str(&" ".repeat(indent + 4));
            piece = piece.trim_start();
        }
        text.push_str(piece);
    }
    text.push('\n');
}

/// Adds whole lines. An empty one is a blank line, of which the text never gets two in a row.
pub fn comments(text: &mut String, indent: usize, lines: &[String]) {
    for comment in lines {
        if !comment.is_empty() {
            *text += &format!("{:indent$}{comment}\n", "");
        } else if text != "\n" && !text.ends_with("\n\n") {
            text.push('\n');
        }
    }
}

/// Adds `def HEAD { let FIELD; ... }`.
pub fn record(text: &mut String, indent: usize, head: &str, fields: &[String]) {
    match fields {
        [] => full_lines(text, indent, &format!("def {head};")),
        [field] if indent + head.len() + field.len() + 14 <= WIDTH => {
            full_lines(text, indent, &format!("def {head} {{ let {field}; }}"))
        }
        _ => {
            full_lines(text, indent, &format!("def {head} {{"));
            fields.iter().for_each(|field| full_lines(text, indent + 2, &format!("let {field};")));
            full_lines(text, indent, "}");
        }
    }
}

/// The one namespace that all records share.
#[derive(Default)]
pub struct Namespace {
    taken: Set<String>,
    last_suffix: Map<String, u32>,
}

impl Namespace {
    /// Whether the name was still free.
    pub fn take(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_owned())
    }

    /// `wanted` as an identifier, numbered if it is taken.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = sanitized(wanted);
        let mut name = stem.clone();
        while !self.take(&name) {
            let suffix = self.last_suffix.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }
}
