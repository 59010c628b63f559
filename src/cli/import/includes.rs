//! Finds the `include`s in TableGen text, past comments, strings, code and `#ifdef`s.

use crate::id::Set;
use std::ops::Range;

/// The names that `#define` has given so far, in any file.
pub type Macros = Set<Vec<u8>>;

pub struct Include {
    pub name: String,
    /// From the keyword to the closing quote.
    pub range: Range<usize>,
}

pub struct Includes<'a> {
    text: &'a [u8],
    at: usize,
    /// For each open `#ifdef`, whether the current branch is the one taken.
    conditions: Vec<bool>,
    /// Whether the line has had only space and comments, so that a `#` is a directive and no paste.
    starts_line: bool,
}

impl<'a> Includes<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Includes { text, at: 0, conditions: Vec::new(), starts_line: true }
    }

    /// `macros` is lent for each call, since the included file may add to it.
    pub fn next(&mut self, macros: &mut Macros) -> Option<Include> {
        loop {
            self.skip_space();
            let start = self.at;
            let starts_line = std::mem::take(&mut self.starts_line);
            match self.rest() {
                [] => return None,
                [b'#', ..] if starts_line => self.directive(macros),
                _ if self.conditions.contains(&false) => self.skip_line(),
                [b'"', ..] => _ = self.string(),
                [b'[', b'{', ..] => {
                    self.at += memchr::memmem::find(self.rest(), b"}]").unwrap_or(self.rest().len());
                }
                _ => match self.word() {
                    b"" => self.at += 1,
                    b"include" => {
                        self.skip_space();
                        if self.rest().starts_with(b"\"") {
                            let name = self.string();
                            return Some(Include { name, range: start..self.at });
                        }
                    }
                    _ => {}
                },
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn directive(&mut self, macros: &mut Macros) {
        self.at += 1;
        match self.word() {
            keyword @ (b"ifdef" | b"ifndef") => {
                self.skip_space();
                let is_defined = macros.contains(self.word());
                self.conditions.push(is_defined == (keyword == b"ifdef"));
            }
            b"define" if !self.conditions.contains(&false) => {
                self.skip_space();
                macros.insert(self.word().to_vec());
            }
            b"else" => {
                if let Some(is_taken) = self.conditions.last_mut() {
                    *is_taken = !*is_taken;
                }
            }
            b"endif" => _ = self.conditions.pop(),
            _ => {}
        }
    }

    fn word(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length =
            rest.iter().take_while(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'$')).count();
        self.at += length;
        &rest[..length]
    }

    fn string(&mut self) -> String {
        let mut value = Vec::new();
        self.at += 1;
        loop {
            match *self.rest() {
                [] | [b'\n', ..] => break,
                [b'"', ..] => {
                    self.at += 1;
                    break;
                }
                [b'\\', quoted, ..] => {
                    value.push(if quoted == b't' { b'\t' } else { quoted });
                    self.at += 2;
                }
                [byte, ..] => {
                    value.push(byte);
                    self.at += 1;
                }
            }
        }
        String::from_utf8_lossy(&value).into_owned()
    }

    fn skip_line(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
    }

    fn skip_space(&mut self) {
        // Block comments nest.
        let mut depth = 0usize;
        loop {
            match self.rest() {
                [] => return,
                [b'/', b'*', ..] => {
                    depth += 1;
                    self.at += 2;
                }
                [b'*', b'/', ..] if depth > 0 => {
                    depth -= 1;
                    self.at += 2;
                }
                _ if depth > 0 => self.at += 1,
                [b'/', b'/', ..] => self.skip_line(),
                [b'\n' | b'\r', ..] => {
                    self.starts_line = true;
                    self.at += 1;
                }
                [b' ' | b'\t', ..] => self.at += 1,
                _ => return,
            }
        }
    }
}
