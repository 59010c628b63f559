//! What the patterns of instructions and of classes share.

use super::Program;
use crate::diagnostic::{Code, Diagnostic};
use crate::pattern::{Matches, NameIndex};
use crate::source::{Ident, Span};
use std::ops::Range;

/// A plain name with one `*` is a prefix.
pub fn as_regex(text: &str) -> &str {
    let is_plain = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    text.strip_suffix('*').filter(is_plain).unwrap_or(text)
}

pub fn search(program: &Program, index: &NameIndex, pattern: Ident) -> Result<Matches, String> {
    index.find(as_regex(program.text(pattern)))
}

/// In steps of the expansion limit. Finding that a pattern is too complex is itself slow.
pub fn effort(outcome: &Result<Matches, String>) -> usize {
    match outcome {
        Ok(found) => found.names.len() / 2 + found.effort,
        Err(fault) if fault.contains("too complex") => 1_500_000,
        Err(_) => 10_000,
    }
}

pub fn invalid_pattern(pattern: Ident, fault: &str) -> Diagnostic {
    Diagnostic::new(Code::Pattern, pattern.span, format!("this pattern is not valid: {fault}"))
}

impl Program {
    pub fn part_of_pattern(&self, pattern: Ident, part: &Range<usize>) -> Span {
        let start = pattern.span.start + 1;
        // Values pasted into a pattern move its parts.
        match pattern.span.range().len() == self.text(pattern).len() + 2 && pattern.span.pass == 0 {
            true => Span { start: start + part.start as u32, end: start + part.end as u32, ..pattern.span },
            false => pattern.span,
        }
    }

    /// `what` is the kind of name that it does not match.
    pub fn dead_alternative(&self, pattern: Ident, dead: &Range<usize>, what: &str) -> Diagnostic {
        let text = self.text(pattern);
        let span = self.part_of_pattern(pattern, dead);
        let subject = match &text[dead.clone()] {
            "" => "the empty alternative".to_owned(),
            alternative => format!("the alternative `{alternative}`"),
        };
        Diagnostic::new(Code::DeadPattern, span, format!("{subject} matches no {what}"))
    }
}
