//! Matches an `instregex` as TableGen does, which is not quite as MDL matches a pattern.
//!
//! TableGen drops a leading `^`, splits off a prefix of plain characters, and matches the rest against
//! what follows that prefix in each name. It anchors the rest with `^(...)`, but with a bare `^` if the
//! pattern had one, and that holds only the first alternative.

use crate::pattern::{NameIndex, brackets_length};
use std::rc::Rc;

/// The positions in `names`, of which `index` was made. The error says what is wrong with the pattern.
pub fn matches(index: &NameIndex, names: &[Rc<str>], pattern: &str) -> Result<Vec<u32>, String> {
    let unanchored = pattern.strip_prefix('^');
    let (prefix, rest) = split(unanchored.unwrap_or(pattern));
    let rest = respell(rest, unanchored.is_some())?;
    if prefix.is_empty() || !rest.has_anchor {
        return index.matches(&format!("{prefix}{}", rest.text));
    }
    // A `^` in the rest matches where the prefix ends.
    let candidates = index.matches(prefix)?;
    let endings = NameIndex::new(candidates.iter().map(|&at| &names[at as usize][prefix.len()..]));
    Ok(endings.matches(&rest.text)?.into_iter().map(|at| candidates[at as usize]).collect())
}

fn split(pattern: &str) -> (&str, &str) {
    let mut depth = 0;
    for character in pattern.chars() {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            '|' | '?' if depth == 0 => return ("", pattern),
            _ => {}
        }
    }
    let end = pattern.find(|c| "()^$|*+?.[]\\{}".contains(c)).unwrap_or(pattern.len());
    let is_repeated = pattern[end..].starts_with(['*', '+', '?']);
    let last = pattern[..end].char_indices().next_back().filter(|_| is_repeated);
    pattern.split_at(last.map_or(end, |(at, _)| at))
}

/// A pattern in MDL's dialect.
struct Respelled {
    text: String,
    has_anchor: bool,
}

fn respell(mut rest: &str, frees_alternatives: bool) -> Result<Respelled, String> {
    let mut out = Respelled { text: String::new(), has_anchor: false };
    let mut depth = 0;
    while let Some(character) = rest.chars().next() {
        let next = rest.chars().nth(1);
        let mut length = character.len_utf8();
        match (character, next) {
            ('\\', Some('1'..='9')) => return Err("back-references are not supported".into()),
            ('\\', Some(quoted)) => {
                length += quoted.len_utf8();
                // `\d` and `\w` are those letters.
                if !quoted.is_ascii_alphanumeric() {
                    out.text.push('\\');
                }
                out.text.push(quoted);
            }
            ('[', _) => {
                length = brackets_length(rest).unwrap_or(rest.len());
                if rest[1..length].contains("[.") || rest[1..length].contains("[=") {
                    return Err("collating elements are not supported".into());
                }
                out.text += &rest[..length];
            }
            ('{', _) if !next.is_some_and(|it| it.is_ascii_digit()) => out.text += "[{]",
            ('|', _) if depth == 0 && frees_alternatives => out.text += "|.*",
            _ => {
                depth += i32::from(character == '(') - i32::from(character == ')');
                out.has_anchor |= character == '^';
                out.text.push(character);
            }
        }
        rest = &rest[length..];
    }
    Ok(out)
}
