//! Parses past syntax errors.
//!
//! At an error, every one-token repair nearby is tried by parsing the item again, and the one that
//! gets furthest becomes the suggested fix. If none works, the statement is skipped; failing that,
//! the item.

use super::builder::Builder;
use super::generic::Expansion;
use super::grammar::FileParser;
use super::lexer::Lexed;
use super::parts::Lexeme;
use super::token::{Kind, Token};
use super::{Damage, Name};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::limits;
use crate::source::{Edit, Span};
use lalrpop_util::ParseError;
use std::ops::Range;

/// A repair is judged on this many tokens past the error.
const LOOKAHEAD: usize = 200;
/// Tokens that trial parses may read in one file. After that, broken items are only skipped.
const TRIAL_BUDGET: usize = 3_000_000;

/// The index of the token that the parser refused (the length at the end), and what it wanted.
pub struct Failure {
    at: usize,
    expected: Vec<String>,
}

impl Failure {
    pub fn in_expansion(&self, expansion: &Expansion) -> Diagnostic {
        let at = self.at.min(expansion.tokens.len() - 1);
        let found = match expansion.tokens[at].kind {
            Kind::Text => "a string",
            Kind::Number | Kind::Formula => "a number",
            _ => "a name",
        };
        let message = format!("expected {}, but this stands for {found}", describe_expected(&self.expected));
        Diagnostic::new(Code::Syntax, expansion.origins[at], message)
    }
}

#[derive(Clone)]
struct Repair {
    remove: Range<usize>,
    insert: Option<Kind>,
}

struct Recovery<'a, 'b> {
    builder: &'a mut Builder<'b>,
    text: &'a str,
    tokens: Vec<Token>,
    /// The first token of the item that failed.
    start: usize,
    budget: usize,
}

pub fn parse_with_repairs(
    builder: &mut Builder,
    text: &str,
    lexed: Lexed,
    damage: &mut Damage,
) -> Vec<Diagnostic> {
    let mut recovery = Recovery { builder, text, tokens: lexed.tokens, start: 0, budget: TRIAL_BUDGET };
    let mut errors = Vec::new();
    damage.total |= lexed.cut_short;
    for round in 0.. {
        let Err(mut failure) = run(recovery.builder, &recovery.tokens[recovery.start..]) else { break };
        failure.at += recovery.start;
        let finished = recovery.builder.finished;
        recovery.builder.rewind(finished);
        recovery.start =
            recovery.tokens.partition_point(|token| token.start < finished.offset).min(failure.at);
        let (before, found) = (recovery.span(failure.at.saturating_sub(1)), recovery.span(failure.at));
        if failure.at == recovery.tokens.len() && lexed.cut_short {
            break;
        }
        if round == limits::SYNTAX_ERRORS {
            errors.push(super::too_many_errors(found));
            damage.total = true;
            break;
        }
        let (mut error, repair) = recovery.diagnose(&failure, damage);
        if failure.at == recovery.tokens.len() && error.fix.is_none() {
            error = error.label(recovery.span(recovery.start), "this definition is unfinished");
            // The file may have been cut, and the rest could have defined anything.
            damage.total = true;
        }
        // A stray character that stood for a token has been reported already.
        if !lexed.skipped.iter().any(|offset| (before.start..found.end).contains(offset)) {
            errors.push(error);
        }
        let inserted = recovery.inserted(&repair);
        recovery.tokens.splice(repair.remove, inserted);
    }
    errors
}

pub fn run(builder: &mut Builder, tokens: &[Token]) -> Result<(), Failure> {
    let mut read = 0;
    let stream = tokens.iter().map(|token| {
        read += 1;
        (token.start, Lexeme(token.kind, token.text), token.end)
    });
    FileParser::new().parse(builder, stream).map_err(|error| match error {
        ParseError::UnrecognizedEof { expected, .. } => Failure { at: tokens.len(), expected },
        ParseError::UnrecognizedToken { expected, .. } => Failure { at: read - 1, expected },
        _ => Failure { at: read - 1, expected: Vec::new() },
    })
}

impl Recovery<'_, '_> {
    fn span(&self, at: usize) -> Span {
        match (self.tokens.get(at), self.tokens.last()) {
            (Some(token), _) => self.builder.span(token.start, token.end),
            (None, last) => self.builder.span(last.map_or(0, |token| token.end), 0),
        }
    }

    fn inserted(&self, repair: &Repair) -> Option<Token> {
        let span = self.repair_span(repair);
        repair.insert.map(|kind| Token { kind, text: Name::NULL, start: span.start, end: span.end })
    }

    fn repair_span(&self, Repair { remove, insert }: &Repair) -> Span {
        match (remove.is_empty(), insert) {
            (false, _) => self.span(remove.start).to(self.span(remove.end - 1)),
            (true, Some(Kind::Dollar)) => self.span(remove.start).before(),
            (true, _) if remove.start == 0 => self.span(0).before(),
            (true, _) => self.span(remove.start - 1).after(),
        }
    }

    /// How many tokens past `at` the parser gets with the repair; `LOOKAHEAD` if it finds no fault.
    fn progress(&mut self, repair: &Repair, at: usize) -> usize {
        let end = self.tokens.len().min(at.max(repair.remove.end) + LOOKAHEAD);
        let Some(left) = self.budget.checked_sub(end - self.start) else { return 0 };
        self.budget = left;
        let mut trial = self.tokens[self.start..repair.remove.start].to_vec();
        trial.extend(self.inserted(repair));
        let resumed = trial.len();
        trial.extend(&self.tokens[repair.remove.end..end]);
        let (checkpoint, range_names) = (self.builder.finished, self.builder.range_names);
        let outcome = run(self.builder, &trial);
        self.builder.rewind(checkpoint);
        self.budget = self.budget.saturating_sub(self.builder.range_names - range_names);
        self.builder.range_names = range_names;
        match outcome {
            Err(failure) if failure.at < trial.len() || end == self.tokens.len() => {
                let reached = (failure.at + repair.remove.end).saturating_sub(resumed);
                if failure.at < resumed { 0 } else { reached.saturating_sub(at).min(LOOKAHEAD - 1) }
            }
            _ => LOOKAHEAD,
        }
    }

    fn diagnose(&mut self, failure: &Failure, damage: &mut Damage) -> (Diagnostic, Repair) {
        let at = failure.at;
        // A repair must at least carry the parser through the statement.
        let ends_statement = |token: &Token| matches!(token.kind, Kind::Semicolon | Kind::CloseBrace);
        let needed = self.tokens[at..]
            .iter()
            .position(ends_statement)
            .map_or(LOOKAHEAD, |end| (end + 2).clamp(3, LOOKAHEAD));
        // In `(class a, resource b)` the keyword was read as a name, and the fault is the comma before it.
        if let [.., comma, keyword] = &self.tokens[self.start..at]
            && comma.kind == Kind::Comma
            && matches!(
                keyword.kind,
                Kind::Class | Kind::RegisterClass | Kind::Resource | Kind::Port | Kind::Int
            )
        {
            let repair = Repair { remove: at - 2..at - 1, insert: Some(Kind::Semicolon) };
            if self.progress(&repair, at) >= needed {
                return (self.explain(&repair, failure, true), repair);
            }
        }
        let mut working: Vec<(usize, Repair)> = Vec::new();
        for repair in self.candidates(at) {
            working.push((self.progress(&repair, at), repair));
        }
        let best = working.iter().map(|trial| trial.0).max().unwrap_or(0).max(needed);
        working.retain(|trial| trial.0 == best);
        let Some((_, repair)) = working.first().cloned() else {
            if self.lacks_semicolon(failure) {
                let repair = Repair { remove: at..at, insert: Some(Kind::Semicolon) };
                return (self.explain(&repair, failure, false), repair);
            }
            let remove = self.skippable(at);
            damage.names.extend(self.tokens[remove.clone()].iter().map(|token| token.text));
            damage.total |= self.tokens[remove.clone()].iter().any(|token| token.kind == Kind::Import);
            damage.spans.insert(self.span(at));
            return (
                self.unexpected(at, &describe_expected(&failure.expected)),
                Repair { remove, insert: None },
            );
        };
        let certain = working.len() == 1 && self.has_no_rival(&repair, at, best)
            || (repair.insert == Some(Kind::Semicolon) && self.starts_line(at));
        if !certain {
            damage.names.extend(self.tokens[repair.remove.clone()].iter().map(|token| token.text));
            damage.spans.insert(self.span(at));
            let last = (at..self.tokens.len()).find(|&index| separates(&self.tokens[index])).unwrap_or(at);
            damage.guesses.push(self.span(self.statement_start(at)).to(self.span(last)));
        }
        (self.explain(&repair, failure, certain), repair)
    }

    fn statement_start(&self, at: usize) -> usize {
        (self.start..at).rfind(|&index| separates(&self.tokens[index])).map_or(self.start, |index| index + 1)
    }

    /// Whether a line lacks its `;` although the next one, which starts like a statement, is broken too.
    fn lacks_semicolon(&self, Failure { at, expected }: &Failure) -> bool {
        let keywords = Kind::KEYWORDS.iter().filter_map(|kind| kind.spelling());
        expected.iter().any(|terminal| terminal == "\";\"")
            && self.starts_line(*at)
            && !separates(&self.tokens[at - 1])
            && self.tokens.get(*at).is_some_and(|token| {
                token.kind.is_keyword()
                    || wording::closest(&self.text[self.span(*at).range()], keywords).is_some()
            })
    }

    /// Brackets go wrong long before the parser notices, so the only repair nearby may not be the only one.
    fn has_no_rival(&mut self, repair: &Repair, at: usize, best: usize) -> bool {
        const FARTHEST: usize = 40;
        // A bracket may be of the wrong shape, but a stray one may be the half that is right.
        if let Some(bracket) =
            self.tokens[repair.remove.clone()].iter().find(|token| token.kind.nesting() != 0)
        {
            return repair.insert.is_some_and(|kind| kind.nesting() == bracket.kind.nesting());
        }
        let first = self.statement_start(at).max(at.saturating_sub(FARTHEST));
        repair.insert.is_none_or(|kind| kind.nesting() == 0)
            || (first..repair.remove.start)
                .rev()
                // Beside another of its kind, either place gives the same text.
                .skip_while(|&index| Some(self.tokens[index].kind) == repair.insert)
                .collect::<Vec<_>>()
                .into_iter()
                .all(|index| self.progress(&Repair { remove: index..index, ..*repair }, at) < best)
    }

    fn starts_line(&self, at: usize) -> bool {
        at > 0
            && self.text[self.span(at - 1).end as usize..self.span(at).start as usize].contains(['\n', '\r'])
    }

    /// The likeliest come first, and win ties.
    fn candidates(&self, at: usize) -> Vec<Repair> {
        // Operators would change the meaning of a rule, so they are never guessed.
        const GUESSED: [Kind; 15] = [
            Kind::Semicolon,
            Kind::Comma,
            Kind::CloseParen,
            Kind::CloseBrace,
            Kind::OpenParen,
            Kind::OpenBrace,
            Kind::CloseBracket,
            Kind::OpenBracket,
            Kind::Greater,
            Kind::Less,
            Kind::Colon,
            Kind::Equals,
            Kind::Arrow,
            Kind::DotDot,
            Kind::Dollar,
        ];
        let mut repairs = Vec::new();
        for near in at.saturating_sub(1).max(self.start)..self.tokens.len().min(at + 1) {
            let word = &self.text[self.span(near).range()];
            let alike = |kind: &&Kind| {
                wording::spelling_distance(word, kind.spelling().unwrap_or_default()).is_some()
            };
            if self.tokens[near].kind.is_name() {
                repairs.extend(
                    Kind::KEYWORDS
                        .iter()
                        .filter(alike)
                        .map(|&kind| Repair { remove: near..near + 1, insert: Some(kind) }),
                );
            }
        }
        // An unindented definition most likely follows a block that was left open.
        let unindented = (self.start + 1..at).rev().take(LOOKAHEAD).filter(|&index| {
            let token = self.tokens[index];
            starts_item(token.kind) && self.text[..token.start as usize].ends_with(['\n', '\r'])
        });
        repairs.extend(
            unindented.take(3).map(|index| Repair { remove: index..index, insert: Some(Kind::CloseBrace) }),
        );
        if self.tokens.get(at).is_some_and(|token| token.kind == Kind::Dollar) {
            repairs.push(Repair { remove: at..at, insert: Some(Kind::TypeColon) });
        }
        repairs.extend(GUESSED.map(|kind| Repair { remove: at..at, insert: Some(kind) }));
        if let Some(found) = self.tokens.get(at).filter(|token| Kind::MARKS.contains(&token.kind)) {
            repairs.push(Repair { remove: at..at + 1, insert: None });
            let others = GUESSED.into_iter().filter(|&kind| kind != found.kind);
            repairs.extend(others.map(|kind| Repair { remove: at..at + 1, insert: Some(kind) }));
        }
        if at > self.start {
            // The parser can read one token too far, as in `resource a \n func_unit`.
            repairs.extend(
                [Kind::Semicolon, Kind::CloseBrace]
                    .map(|kind| Repair { remove: at - 1..at - 1, insert: Some(kind) }),
            );
        }
        repairs
    }

    /// The statement around token `at` if the parser can go on without it, else the whole item.
    fn skippable(&mut self, at: usize) -> Range<usize> {
        let starts = (self.start..at).rev().filter(|&index| separates(&self.tokens[index])).take(2);
        for first in starts.map(|index| index + 1).collect::<Vec<_>>() {
            let ends = (at..self.tokens.len()).filter(|&index| separates(&self.tokens[index])).take(3);
            for end in
                ends.flat_map(|index| [index, index + 1]).filter(|&end| end > first).collect::<Vec<_>>()
            {
                let repair = Repair { remove: first..end, insert: None };
                if self.progress(&repair, end) >= 4 {
                    return repair.remove;
                }
            }
        }
        // The failure may lie just past a good item, which was not yet known to be complete.
        let complete = at > self.start && {
            let rest = self.tokens.len();
            self.progress(&Repair { remove: at..rest, insert: None }, rest) == LOOKAHEAD
        };
        let first = if complete { at } else { self.start };
        let mut depth: i32 = self.tokens[first..at].iter().map(brace_nesting).sum();
        let end = (at..self.tokens.len()).find(|&index| {
            let token = self.tokens[index];
            let unindented = self.text[..token.start as usize].ends_with(['\n', '\r']);
            let follows_item =
                index > 0 && depth <= 0 && (separates(&self.tokens[index - 1]) || self.starts_line(index));
            depth += brace_nesting(&token);
            index > first
                && starts_item(token.kind)
                && (follows_item || unindented && only_starts_items(token.kind))
        });
        first..end.unwrap_or(self.tokens.len())
    }

    fn unexpected(&self, at: usize, expected: &str) -> Diagnostic {
        let span = self.span(at);
        let found = match self.tokens.get(at).map(|token| token.kind) {
            None => "the end of the file".to_owned(),
            Some(Kind::Code) => "C++ text".to_owned(),
            Some(Kind::Text) => "a string".to_owned(),
            Some(_) => format!("`{}`", self.text[span.range()].chars().take(60).collect::<String>()),
        };
        Diagnostic::new(Code::Syntax, span, format!("expected {expected}, found {found}"))
    }

    fn explain(&self, repair: &Repair, failure: &Failure, certain: bool) -> Diagnostic {
        let span = self.repair_span(repair);
        let (old, new) =
            (&self.text[span.range()], repair.insert.and_then(Kind::spelling).unwrap_or_default());
        let (mut error, help) = if repair.insert.is_none() {
            (
                self.unexpected(failure.at, &describe_expected(&failure.expected)),
                format!("remove this `{old}`"),
            )
        } else if repair.remove.is_empty() {
            let mut error = self.unexpected(repair.remove.start, &format!("`{new}`"));
            error.labels[0].span = span;
            (error, format!("add `{new}`"))
        } else {
            (
                self.unexpected(repair.remove.start, &format!("`{new}`")),
                format!("replace `{old}` with `{new}`"),
            )
        };
        // Which block lacks its end is a guess, even when only one place parses.
        let certain = certain && !(repair.remove.is_empty() && repair.insert == Some(Kind::CloseBrace));
        error = error.fix(help, vec![Edit { span, text: new.to_owned() }], certain);
        error
    }
}

fn separates(token: &Token) -> bool {
    matches!(token.kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace)
}

fn brace_nesting(token: &Token) -> i32 {
    if matches!(token.kind, Kind::OpenBrace | Kind::CloseBrace) { token.kind.nesting() } else { 0 }
}

fn only_starts_items(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Family | Import | Cpu | Instruction | Operand | Register | FuncGroup | FileLint)
}

fn starts_item(kind: Kind) -> bool {
    use Kind::*;
    only_starts_items(kind)
        || matches!(kind, Phases | Protected | Unprotected | Hard | Resource | FuncUnit | Subunit | Latency)
        || matches!(kind, RegisterClass | Predicate | Llvm | Expect | Lint | Const | For | Set | Override)
}

/// Words the parser's list of terminals for a person.
fn describe_expected(terminals: &[String]) -> String {
    let has = |terminal: &str| terminals.iter().any(|known| known.trim_matches('"') == terminal);
    let any_name = has("WORD") && has("cpu");
    if !any_name && has("instruction") {
        return "a definition such as `cpu`, `func_unit`, `subunit`, `latency` or `instruction`".to_owned();
    }
    let words = terminals.iter().filter_map(|terminal| match terminal.as_str() {
        "WORD" if has("fus") && !any_name => Some("a rule such as `def(E1, $x)`".to_owned()),
        "WORD" => Some("a name".to_owned()),
        "INT" => Some("a number".to_owned()),
        "STR" => Some("a string".to_owned()),
        "CODE" => Some("C++ in `[{ }]`".to_owned()),
        quoted => {
            let spelling = quoted.strip_prefix('"')?.strip_suffix('"')?;
            // Wherever a word can stand, so can most keywords, as names.
            let is_only_a_name =
                any_name || has("WORD") && !matches!(spelling, "fus" | "if" | "latency" | "subunit");
            (!is_only_a_name || !spelling.starts_with(char::is_alphabetic)).then(|| format!("`{spelling}`"))
        }
    });
    Some(wording::join(words.collect(), "or"))
        .filter(|words| !words.is_empty())
        .unwrap_or("something else".to_owned())
}
