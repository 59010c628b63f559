//! Adds to and takes from lists of names and patterns.

use super::editor::Editor;
use super::tokens::{List, statement};
use crate::source::{FileId, Span};
use crate::syntax::token::{Kind, Token};
use std::ops::Range;

impl List {
    pub(super) fn write(mut self, file: FileId, editor: &mut Editor) {
        let tokens = editor.tokens(file);
        let span =
            |range: Range<usize>| Span::new(file, tokens[range.start].start, tokens[range.end - 1].end);
        let (first, end) = (self.members[0].start, self.members[self.members.len() - 1].end);
        let indent = editor.indent(span(self.head..self.head + 1));
        let separator = if self.has_colons { " : " } else { ", " };
        let mut added: Vec<String> = self.added.iter().cloned().collect();
        if self.has_colons {
            // A plain name there would be a subunit.
            added = added.into_iter().map(|name| format!("\"{name}$\"")).collect();
        }
        // What is added takes the place of the first member that goes.
        match self.is_removed.iter().position(|&is_removed| is_removed) {
            _ if added.is_empty() => {}
            Some(at) => {
                self.is_removed[at] = false;
                let place = span(self.members[at].clone());
                editor.replace(place, editor.filled(place, indent, &added, separator));
            }
            None => {
                added.insert(0, String::new());
                let place = span(first..end).after();
                editor.replace(place, editor.filled(place, indent, &added, separator));
            }
        }
        if !self.is_removed.contains(&false) {
            return self.write_emptied(file, &tokens, editor);
        }
        let mut at = 0;
        for run in self.is_removed.chunk_by(|one, next| one == next) {
            let (own, next) = (&self.members[at..at + run.len()], self.members.get(at + run.len()));
            match next {
                _ if !run[0] => {}
                Some(next) => editor.erase(span(own[0].clone()).before().to(span(next.clone()).before())),
                None => editor.erase(span(self.members[at - 1].clone()).after().to(span(first..end))),
            }
            at += run.len();
        }
        if !self.exceptions.is_empty() {
            let mut words: Vec<String> = self.exceptions.into_iter().collect();
            words[0].insert_str(0, " except ");
            let place = span(first..end).after();
            editor.replace(place, editor.filled(place, indent, &words, ", "));
        }
    }

    fn write_emptied(self, file: FileId, tokens: &[Token], editor: &mut Editor) {
        let (first, end) = (self.members[0].start, self.members[self.members.len() - 1].end);
        let whole = Span::new(file, tokens[first].start, tokens[end - 1].end);
        match tokens[first - 1].kind {
            Kind::OpenBracket | Kind::Less => editor.replace(whole, ""),
            Kind::Except => editor.replace(Span { start: tokens[first - 2].end, ..whole }, ""),
            _ if self.has_colons => editor.replace(Span { start: tokens[first - 2].end, ..whole }, ""),
            // Others may name the set, and MDL has no empty list.
            _ if tokens[self.head].kind == Kind::Set => {
                let last = statement(tokens, first).end - 1;
                editor.replace(Span { end: tokens[last].start, ..whole }, "\".\" except \".\"");
            }
            _ => editor.remove_statement(whole),
        }
    }
}

impl Editor<'_> {
    /// Removes the text, or only its tokens if there is a comment among them.
    fn erase(&mut self, span: Span) {
        let (tokens, first) = self.locate(span);
        let own = tokens[first..].iter().take_while(|token| token.end <= span.end);
        let own: Vec<Span> = own.map(|token| Span::new(span.file, token.start, token.end)).collect();
        let solid = |span: &Span| self.sources.text(*span).split_whitespace().map(str::len).sum::<usize>();
        let has_comment = solid(&span) > own.iter().map(solid).sum();
        for part in if has_comment { own } else { vec![span] } {
            self.replace(part, "");
        }
    }

    /// The list that holds `member`, and the member's position in it.
    fn list(&mut self, member: Span) -> (&mut List, usize) {
        let (tokens, at) = self.locate(member);
        let list = List::around(&tokens, at);
        let position = list.members.iter().position(|own| own.contains(&at)).unwrap_or(0);
        let first = tokens[list.members[0].start];
        (self.lists.entry(Span::new(member.file, first.start, first.end)).or_insert(list), position)
    }

    /// A statement goes with its last member.
    pub fn remove_member(&mut self, member: Span) {
        let (list, at) = self.list(member);
        list.is_removed[at] = true;
    }

    pub fn add_member(&mut self, beside: Span, name: &str) {
        self.list(beside).0.added.insert(name.to_owned());
    }

    /// Excludes `name` from the selection that includes `member`.
    pub fn add_exception(&mut self, member: Span, name: &str) {
        let tokens = self.tokens(member.file);
        let list = self.list(member).0;
        let end = list.members[list.members.len() - 1].end;
        if tokens[end].kind == Kind::Except {
            self.add_member(Span::new(member.file, tokens[end + 1].start, tokens[end + 1].end), name);
        } else {
            list.exceptions.insert(name.to_owned());
        }
    }
}
