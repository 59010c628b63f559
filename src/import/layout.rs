//! Names and lines for the MDL that the importer writes.

use crate::id::Set;
use std::borrow::Cow;

pub const WIDTH: usize = 120;

/// The nearest MDL name. TableGen allows any text as a record's name.
pub fn identifier(name: &str) -> Cow<'_, str> {
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    if name.chars().all(is_word) && name.starts_with(|first: char| !first.is_ascii_digit()) && name != "__" {
        return name.into();
    }
    format!(
        "x{}",
        name.chars().map(|character| if is_word(character) { character } else { '_' }).collect::<String>()
    )
    .into()
}

/// The name as it is, in quotes unless it is an MDL name.
pub fn spelled(name: &str) -> String {
    if identifier(name) == name { name.to_owned() } else { quoted(name) }
}

/// The names given out in one namespace.
#[derive(Default)]
pub struct Namespace(Set<String>);

impl Namespace {
    /// The first of `wishes` that is free, else the last with a number.
    pub fn take(&mut self, wishes: impl IntoIterator<Item = String>) -> String {
        let mut last = String::new();
        for wish in wishes {
            last = identifier(&wish).into_owned();
            if self.0.insert(last.clone()) {
                return last;
            }
        }
        (2..)
            .map(|number| format!("{last}_{number}"))
            .find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }
}

/// `head`, the words with `separator` between them, and `tail`, on as few lines as fit.
pub fn fill<S: AsRef<str>>(
    head: &str,
    words: impl IntoIterator<Item = S>,
    separator: &str,
    tail: &str,
) -> String {
    let indent = " ".repeat(head.len() - head.trim_start().len() + 4);
    let (mut text, mut line_start) = (head.to_owned(), 0);
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let after = if words.peek().is_some() { separator } else { tail };
        if text.len() - line_start + word.as_ref().len() + after.trim_end().len() > WIDTH
            && text.ends_with(' ')
        {
            text.truncate(text.trim_end().len());
            line_start = text.len() + 1;
            text.extend(["\n", &indent]);
        }
        text.extend([word.as_ref(), if words.peek().is_some() { separator } else { "" }]);
    }
    text + tail
}

/// `r12` as `r` and 12, if a range could stand for it.
pub fn split_number(name: &str) -> Option<(&str, u32)> {
    let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let digits = &name[prefix.len()..];
    let number = digits.parse::<u16>().ok().filter(|_| digits == "0" || !digits.starts_with('0'))?;
    Some((prefix, number.into()))
}

/// Writes runs such as `r0, r1, r2` as `r[0..2]`.
pub fn with_ranges<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let split = |name: &'a str| match split_number(name) {
        Some((prefix, number)) => (name, prefix, Some(number)),
        None => (name, name, None),
    };
    let parts: Vec<_> = names.into_iter().map(split).collect();
    let runs = parts.chunk_by(|a, b| a.1 == b.1 && a.2.is_some() && a.2.map(|number| number + 1) == b.2);
    let write = |run: &[(&str, &str, Option<u32>)]| match run {
        [(_, prefix, Some(first)), _, .., (_, _, Some(last))] => vec![format!("{prefix}[{first}..{last}]")],
        _ => run.iter().map(|part| part.0.to_owned()).collect(),
    };
    runs.flat_map(write).collect()
}

/// A string literal. MDL has no escapes, so what one cannot hold is left out.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(['"', '\n', '\r'], ""))
}
