//! Carries over the comments that stand above a statement of the description, and at the end of its first line.

use super::statements::tokens;
use crate::id::Set;
use crate::source::{FileId, Sources, Span};

pub struct Comments<'a> {
    sources: &'a Sources,
    /// A statement can become several records, and only the first gets the comment.
    used: Set<(FileId, usize)>,
}

impl<'a> Comments<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Comments { sources, used: Set::default() }
    }

    /// The `//` comments between the previous line of code and the end of the line on which `span` starts.
    /// An empty one stands for the blank lines around a heading.
    pub fn of(&mut self, span: Span) -> Vec<String> {
        let file = &self.sources[span.file];
        let line = file.line_index(span.start);
        if !self.used.insert((span.file, line)) {
            return Vec::new();
        }
        let (before, rest) = file.text.split_at(file.line_starts()[line] as usize);
        let is_comment = |text: &&str| text.starts_with("//");
        let is_attribute = |line: &&str| line.starts_with("#[") && line.ends_with(']');
        let above = before.lines().rev().map(str::trim).filter(|line| !is_attribute(line));
        let mut comments: Vec<_> = above.take_while(|line| line.is_empty() || is_comment(line)).collect();
        comments.reverse();
        comments.dedup_by(|a, b| a.is_empty() && b.is_empty());
        if comments == [""] {
            comments.clear();
        }
        let own_line = rest.lines().next().filter(|line| line.contains("//"));
        comments.extend(own_line.and_then(|line| tokens(line).find(is_comment)));
        comments.into_iter().map(|line| line.trim_end().replace(char::is_control, " ")).collect()
    }
}
