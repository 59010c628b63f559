//! Finds the statement, or the list, that holds a token.

use crate::id::OrderedSet;
use crate::syntax::token::{Kind, Token};
use std::ops::Range;

/// The tokens of the statement whose head holds token `at`.
pub fn statement(tokens: &[Token], at: usize) -> Range<usize> {
    let is_boundary = |token: &Token| {
        matches!(
            token.kind,
            Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace | Kind::Lint | Kind::FileLint
        )
    };
    let start = tokens[..at].iter().rposition(is_boundary).map_or(0, |before| before + 1);
    let mut depth = 0;
    for (end, token) in tokens.iter().enumerate().skip(at) {
        match token.kind {
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace if depth > 1 => depth -= 1,
            Kind::CloseBrace if depth == 0 => return start..end,
            Kind::CloseBrace => {
                let has_semicolon = tokens.get(end + 1).is_some_and(|next| next.kind == Kind::Semicolon);
                return start..end + 1 + usize::from(has_semicolon);
            }
            Kind::Semicolon if depth == 0 => return start..end + 1,
            _ => {}
        }
    }
    start..tokens.len()
}

pub struct List {
    /// The tokens of each member.
    pub members: Vec<Range<usize>>,
    /// The first token of its statement.
    pub head: usize,
    /// The bases of a subunit each follow a colon.
    pub has_colons: bool,
    pub is_removed: Vec<bool>,
    pub added: OrderedSet<String>,
    /// To follow it, if it has no `except` yet.
    pub exceptions: OrderedSet<String>,
}

impl List {
    pub fn around(tokens: &[Token], at: usize) -> List {
        let head = statement(tokens, at).start;
        let kind = |at: usize| tokens.get(at).map(|token| token.kind);
        let is_subunit = tokens[head].kind == Kind::Subunit;
        let has_colons = is_subunit && tokens[head..at].iter().all(|token| token.kind != Kind::Except);
        let separator = Some(if has_colons { Kind::Colon } else { Kind::Comma });
        // A distance or a cost belongs to the name before it.
        let end_of = |start: usize| match kind(start + 1) {
            Some(Kind::OpenParen) if !is_subunit => partner(tokens, start + 1) + 1,
            _ => start + 1,
        };
        let mut first = at;
        while first > head + 1 && kind(first - 1) == separator && !(has_colons && first == head + 3) {
            first = if kind(first - 2) == Some(Kind::CloseParen) {
                partner(tokens, first - 2) - 1
            } else {
                first - 2
            };
        }
        let mut members = Vec::from_iter(Some(first..end_of(first)));
        while let Some(end) = members.last().map(|last| last.end).filter(|&end| kind(end) == separator) {
            if !kind(end + 1).is_some_and(|next| next.is_name() || next == Kind::Text) {
                break;
            }
            members.push(end + 1..end_of(end + 1));
        }
        let is_removed = vec![false; members.len()];
        List {
            members,
            head,
            has_colons,
            is_removed,
            added: OrderedSet::default(),
            exceptions: OrderedSet::default(),
        }
    }
}

/// The parenthesis that closes or opens the one at `at`.
fn partner(tokens: &[Token], mut at: usize) -> usize {
    let is_forward = tokens[at].kind == Kind::OpenParen;
    let mut depth = 0;
    loop {
        depth +=
            i32::from(tokens[at].kind == Kind::OpenParen) - i32::from(tokens[at].kind == Kind::CloseParen);
        if depth == 0 {
            return at;
        }
        at = if is_forward { at + 1 } else { at - 1 };
    }
}
