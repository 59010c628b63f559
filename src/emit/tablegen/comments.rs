//! Carries over the comment that stands straight above a statement of the description.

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

    /// The `//` lines above the line on which `span` starts.
    pub fn above(&mut self, span: Span) -> Vec<String> {
        let file = &self.sources[span.file];
        let line = file.line_index(span.start);
        if !self.used.insert((span.file, line)) {
            return Vec::new();
        }
        let before = file.text[..file.line_starts()[line] as usize].lines().rev().map(str::trim);
        let is_attribute = |line: &&str| line.starts_with("#[") && line.ends_with(']');
        let comments = before.filter(|line| !is_attribute(line)).take_while(|line| line.starts_with("//"));
        let mut comments: Vec<_> = comments.map(|line| line.replace(char::is_control, " ")).collect();
        comments.reverse();
        comments
    }
}
