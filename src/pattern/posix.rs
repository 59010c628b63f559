//! Parses a POSIX pattern, by respelling it in the dialect of `regex-syntax`.
//!
//! In POSIX a backslash quotes any character, and is plain inside brackets. `\d` and `\w` are left
//! undefined there, so they have their usual meaning.
//!
//! Parsing costs more than matching, so each word is respelled as a single `w`. Then `ADDr[ri]?$` and
//! `SUBm[ri]?$` are one short text and share one tree. [`Tree::word`] gives a word back.

use super::memo::Memo;
use regex_syntax::ast::{self, Ast, ErrorKind, Span};
use std::ops::Range;
use std::sync::Arc;

/// The tree of a longer text is large and seldom needed twice.
const LONGEST_KEPT: usize = 32;

pub struct Tree<'p> {
    pub root: Arc<Ast>,
    pattern: &'p str,
    respelled: Respelled,
}

struct Respelled {
    text: String,
    /// For each byte of `text`, and for its end, the place in the pattern that it stands for.
    origins: Vec<usize>,
}

#[derive(Default)]
pub struct Parser {
    /// By the respelled text.
    trees: Memo<Result<Arc<Ast>, String>>,
}

impl Parser {
    pub fn parse<'p>(&self, pattern: &'p str) -> Result<Tree<'p>, String> {
        let respelled = respell(pattern)?;
        let text = &respelled.text;
        let root =
            if text.len() <= LONGEST_KEPT { self.trees.get_or(text, || parse(text)) } else { parse(text) }?;
        Ok(Tree { root, pattern, respelled })
    }
}

fn parse(respelled: &str) -> Result<Arc<Ast>, String> {
    match ast::parse::ParserBuilder::new().nest_limit(u32::MAX).build().parse(respelled) {
        Ok(root) => Ok(Arc::new(root)),
        Err(error) if *error.kind() == ErrorKind::GroupUnopened => Err("a `)` closes nothing".into()),
        Err(error) => Err(error.kind().to_string()),
    }
}

impl<'p> Tree<'p> {
    /// Where a node stands in the pattern.
    pub fn range(&self, span: &Span) -> Range<usize> {
        self.respelled.origins[span.start.offset]..self.respelled.origins[span.end.offset]
    }

    /// The bytes that a literal stands for: a word, or one character.
    pub fn word(&self, literal: &ast::Literal) -> &'p [u8] {
        let written = &self.pattern[self.range(&literal.span)];
        written.strip_prefix('\\').unwrap_or(written).as_bytes()
    }

    /// The text that the spans of the nodes refer to.
    pub fn respelled(&self) -> &str {
        &self.respelled.text
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    const WORD_BYTES: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    WORD_BYTES[usize::from(byte)]
}

fn respell(pattern: &str) -> Result<Respelled, &'static str> {
    let capacity = pattern.len() + 1;
    let mut out = Respelled { text: String::with_capacity(capacity), origins: Vec::with_capacity(capacity) };
    // The digits of `{1,2}` are no words.
    let mut in_count = false;
    let mut at = 0;
    let mut rest = pattern;
    while let Some(character) = rest.chars().next() {
        at += match character {
            '\\' => out.push_quoted(rest, at)?,
            '[' => out.push_brackets(rest, at)?,
            // It would start a group with flags.
            '(' if rest.starts_with("(?") => return Err("a `?` has nothing to repeat"),
            '{' | '}' => {
                in_count = character == '{';
                out.push(character, at);
                1
            }
            _ if is_word_byte(rest.as_bytes()[0]) && !in_count => {
                out.push('w', at);
                word_length(rest.as_bytes())
            }
            _ => {
                out.push(character, at);
                character.len_utf8()
            }
        };
        rest = &pattern[at..];
    }
    out.origins.push(pattern.len());
    Ok(out)
}

impl Respelled {
    #[inline]
    fn push(&mut self, character: char, origin: usize) {
        self.text.push(character);
        for _ in 0..character.len_utf8() {
            self.origins.push(origin);
        }
    }

    /// Takes a backslash and what it quotes from the start of `rest`, and returns their length.
    fn push_quoted(&mut self, rest: &str, origin: usize) -> Result<usize, &'static str> {
        let quoted = rest.chars().nth(1).ok_or("it ends with a backslash")?;
        if matches!(quoted, 'd' | 'D' | 'w' | 'W') || regex_syntax::is_meta_character(quoted) {
            self.push('\\', origin);
        }
        self.push(quoted, origin);
        Ok(1 + quoted.len_utf8())
    }

    /// Takes a bracket expression from the start of `rest`, and returns its length.
    fn push_brackets(&mut self, rest: &str, origin: usize) -> Result<usize, &'static str> {
        let length = brackets_length(rest).ok_or("a `[` is never closed")?;
        for (at, character) in rest[..length].char_indices() {
            let is_plain_bracket = character == '[' && at > 0 && !rest[at..].starts_with("[:");
            if is_plain_bracket || matches!(character, '\\' | '&' | '~') {
                self.push('\\', origin + at);
            }
            self.push(character, origin + at);
        }
        Ok(length)
    }
}

/// The length of the word that starts `text`, less a last character that is repeated by itself.
fn word_length(text: &[u8]) -> usize {
    let length = text.iter().take_while(|&&byte| is_word_byte(byte)).count();
    match text.get(length) {
        Some(b'?' | b'*' | b'+' | b'{') if length > 1 => length - 1,
        _ => length,
    }
}

/// The length of the bracket expression that starts `text`. A `]` that comes first is a member.
pub fn brackets_length(text: &str) -> Option<usize> {
    let first = if text.starts_with("[^") { 2 } else { 1 };
    let mut at = first;
    loop {
        at += match text.as_bytes().get(at..)? {
            [b']', ..] if at > first => return Some(at + 1),
            [b'[', b':', ..] => text[at..].find(":]")? + 2,
            _ => 1,
        };
    }
}
