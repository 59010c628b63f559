//! Collects edits to a description's text, which keep to its layout.

use super::tokens::{List, statement};
use crate::id::{Map, OrderedMap};
use crate::resolve::Program;
use crate::source::{Edit, FileId, Names, Sources, Span};
use crate::syntax::token::{Kind, Token};
use crate::syntax::{lexer, soft_keywords};
use std::ops::Range;
use std::rc::Rc;

/// That of `mdlc fmt` and of imported files.
const WIDTH: usize = 120;

pub struct Editor<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
    tokens: Map<FileId, Rc<[Token]>>,
    edits: Vec<Edit>,
    /// By the place of their first member. They become edits last, when all that they gain and lose is known.
    pub(super) lists: OrderedMap<Span, List>,
}

impl<'a> Editor<'a> {
    pub fn new(sources: &'a Sources, program: &'a Program) -> Self {
        Editor { sources, program, tokens: Map::default(), edits: Vec::new(), lists: OrderedMap::default() }
    }

    /// Writes an attribute before the statement that holds `place`.
    pub fn mark(&mut self, place: Span, attribute: &str) {
        let (tokens, at) = self.locate(place);
        let head = tokens[statement(&tokens, at).start];
        self.replace(Span::new(place.file, head.start, head.start), attribute);
    }

    pub fn is_untouched(&self) -> bool {
        self.edits.is_empty() && self.lists.is_empty()
    }

    pub fn tokens(&mut self, file: FileId) -> Rc<[Token]> {
        let lex = || {
            let mut tokens = lexer::lex(file, &self.sources[file].text, &mut Names::default()).tokens;
            soft_keywords::demote(&mut tokens);
            tokens.into()
        };
        self.tokens.entry(file).or_insert_with(lex).clone()
    }

    /// The tokens of a span's file, and the index of its first.
    pub fn locate(&mut self, span: Span) -> (Rc<[Token]>, usize) {
        let tokens = self.tokens(span.file);
        let at = tokens.partition_point(|token| token.end <= span.start);
        (tokens, at)
    }

    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        let first_line = self.sources[span.file].text.split('\n').next().unwrap_or_default();
        let newline = if first_line.ends_with('\r') { "\r\n" } else { "\n" };
        let text = text.into();
        let text = if text.contains('\n') { text.replace("\r\n", "\n").replace('\n', newline) } else { text };
        self.edits.push(Edit { span: span.as_written(), text });
    }

    pub fn is_replaced(&self, span: Span) -> bool {
        self.edits.iter().any(|edit| edit.span == span.as_written())
    }

    /// The text of `span` after the edits so far, and after `more`, which take the place of those that they overlap.
    pub fn edited_text(&self, span: Span, mut more: Vec<Edit>) -> String {
        more.extend(self.edits.iter().filter(|edit| span.contains(edit.span)).cloned());
        let mut text = self.sources.text(span).to_owned();
        for edit in disjoint(more).into_iter().rev() {
            text.replace_range(
                (edit.span.start - span.start) as usize..(edit.span.end - span.start) as usize,
                &edit.text,
            );
        }
        text
    }

    /// What stands before `at` on its line.
    fn line_before(&self, at: Span) -> &'a str {
        self.sources[at.file].text[..at.start as usize].rsplit(['\n', '\r']).next().unwrap_or_default()
    }

    pub fn indent(&self, at: Span) -> &'a str {
        let line = self.line_before(at);
        &line[..line.len() - line.trim_start().len()]
    }

    /// `words` with `separator` between them, as they should continue the line of `at`.
    pub fn filled(&self, at: Span, indent: &str, words: &[String], separator: &str) -> String {
        fill(self.line_before(at).len(), &format!("{indent}    "), words, separator)
    }

    /// Removes the statement that holds `place`, with its attributes, and with its lines if it has them to itself.
    pub fn remove_statement(&mut self, place: Span) {
        let (tokens, at) = self.locate(place);
        let Range { mut start, end } = statement(&tokens, at);
        while start > 0 && tokens[start - 1].kind == Kind::Lint {
            start -= 1;
        }
        self.remove_lines(Span::new(place.file, tokens[start].start, tokens[end - 1].end));
    }

    fn remove_lines(&mut self, mut span: Span) {
        let text = &self.sources[span.file].text;
        let (before, after) = (self.line_before(span), &text[span.end as usize..]);
        let rest = after.trim_start_matches([' ', '\t']);
        let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| rest.starts_with(end));
        span.end += (after.len() - rest.len()) as u32;
        if let Some(line_end) = line_end {
            span.start -= (before.len() - before.trim_end().len()) as u32;
            span.end += if before.trim().is_empty() { line_end.len() as u32 } else { 0 };
        }
        self.replace(span, "");
    }

    /// Adds a statement at the end of the CPU whose name is at `name`.
    pub fn add_to_cpu(&mut self, name: Span, lines: &str) {
        let (tokens, at) = self.locate(name);
        let close =
            (at..statement(&tokens, at).end).rfind(|&at| tokens[at].kind == Kind::CloseBrace).unwrap_or(at);
        let close = Span::new(name.file, tokens[close].start, tokens[close].start);
        let before = self.line_before(close);
        if before.trim().is_empty() {
            let start =
                Span::new(name.file, close.start - before.len() as u32, close.start - before.len() as u32);
            self.replace(start, lines.lines().map(|line| format!("{before}  {line}\n")).collect::<String>());
        } else {
            self.replace(close, format!("{lines} "));
        }
    }

    pub fn add_to_file(&mut self, file: FileId, lines: &str) {
        let text = &self.sources[file].text;
        let gap = if text.ends_with(['\n', '\r']) { "" } else { "\n" };
        self.replace(Span::new(file, text.len() as u32, text.len() as u32), format!("{gap}{lines}\n"));
    }

    /// In order, and none in a file that only lists instructions.
    pub fn finish(mut self) -> Vec<Edit> {
        for (place, list) in std::mem::take(&mut self.lists) {
            list.write(place.file, &mut self);
        }
        let mut is_generated = Map::default();
        let program = self.program;
        self.edits.retain(|edit| {
            !*is_generated
                .entry(edit.span.file)
                .or_insert_with(|| program.only_lists_instructions(edit.span.file))
        });
        self.edits.retain(|edit| edit.text != self.sources.text(edit.span));
        disjoint(self.edits)
    }
}

/// Sorted, without repeats, and without those that lie within another.
fn disjoint(mut edits: Vec<Edit>) -> Vec<Edit> {
    // An insertion goes before a replacement that starts at its place, and of two replacements the longer counts.
    edits.sort_by_key(|it| {
        (it.span.file, it.span.start, it.span.start != it.span.end, std::cmp::Reverse(it.span.end))
    });
    let mut kept: Vec<Edit> = Vec::new();
    for edit in edits {
        let mut same_place = kept.iter().rev().take_while(|last| last.span == edit.span);
        let is_inside = kept
            .last()
            .is_some_and(|last| last.span.file == edit.span.file && edit.span.start < last.span.end);
        if !is_inside && !same_place.any(|last| last.text == edit.text) {
            kept.push(edit);
        }
    }
    kept
}

/// Joins words from `column` on, and starts a line with `indent` wherever the next would not fit.
pub fn fill(mut column: usize, indent: &str, words: &[String], separator: &str) -> String {
    let mut text = String::new();
    for (at, word) in words.iter().enumerate() {
        if at > 0 && column + separator.len() + word.len() >= WIDTH {
            text.extend([separator.trim_end(), "\n", indent]);
            column = indent.len();
        } else if at > 0 {
            text.push_str(separator);
            column += separator.len();
        }
        text.push_str(word);
        column += word.len();
    }
    text
}
