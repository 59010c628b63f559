//! The statements of a model, kept apart until it is known which of them several CPUs share.

use super::text::{WIDTH, comments, line};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Write,
    Read,
}

impl Side {
    pub fn word(self) -> &'static str {
        match self {
            Side::Write => "Write",
            Side::Read => "Read",
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Side::Write => "SchedWrite",
            Side::Read => "SchedRead",
        }
    }
}

/// A write or a read that a statement defines.
pub struct Defined {
    /// The CPU's stem, `_` and a label. Other statements call it so.
    pub name: String,
    /// The description's name, if the record may have that instead.
    pub kept: Option<String>,
    pub side: Side,
}

#[derive(Default)]
pub struct Statement {
    /// Whole lines to go before it. An empty one parts two sections.
    pub comments: Vec<String>,
    pub defined: Option<Defined>,
    /// What follows `def NAME : `, if it defines a name. It breaks at each `\n` unless it fits one line.
    pub text: String,
}

impl Statement {
    pub fn new(text: String) -> Self {
        Statement { text, ..Statement::default() }
    }

    /// Its lines, with `name` after the `def`, and with the words that `rename` knows replaced.
    pub fn lines<'a>(&self, name: Option<&str>, rename: impl Fn(&str) -> Option<&'a str>) -> String {
        let mut lines = String::new();
        comments(&mut lines, 2, &self.comments);
        let head = name.map_or(String::new(), |name| format!("def {name} : "));
        let text = head + &renamed(&self.text, rename);
        if text.len() + 2 <= WIDTH {
            line(&mut lines, 2, &text.replace("[\n", "[").replace('\n', " "));
            return lines;
        }
        for (at, part) in text.lines().enumerate() {
            line(&mut lines, if at == 0 { 2 } else { 4 }, part);
        }
        lines
    }
}

/// The text in pieces, of which each word, string and comment is one.
pub fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let first = rest.chars().next()?;
        let length = if is_letter(first) {
            rest.find(|c| !is_letter(c))
        } else if first == '"' {
            let mut is_escaped = true;
            let is_end = |c| {
                let ends = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                ends
            };
            rest.find(is_end).map(|end| end + 1)
        } else if rest.starts_with("//") {
            rest.find('\n')
        } else {
            Some(first.len_utf8())
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some(token)
    })
}

pub fn renamed<'a>(text: &str, rename: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut result = String::new();
    for token in tokens(text) {
        result += rename(token).unwrap_or(token);
    }
    result
}
