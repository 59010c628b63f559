//! Offers the names that fit the place. It goes by the tokens before the cursor, since the text is unfinished.

use super::symbols::Space;
use super::workspace::Cursor;
use super::{Answer, assist, protocol};
use crate::diagnostic::wording;
use crate::id::{OrderedMap, OrderedSet};
use crate::source::Span;
use crate::syntax::ast::Verb;
use crate::syntax::token::{Kind, Token};
use crate::syntax::{Names, lexer};
use serde_json::{Value, json};

const FIELD: u8 = 5;
const KEYWORD: u8 = 14;
const REFERENCE: u8 = 18;

pub fn complete(cursor: Cursor, _: &Value) -> Answer {
    let (analysis, at) = (cursor.analysis, cursor.at);
    let text = &analysis.sources()[at.file].text;
    let mut names = Names::default();
    let lexed = lexer::lex(at.file, text, &mut names);
    let in_comment = lexed.comments.iter().any(|comment| {
        comment.start < at.start
            && at.start < comment.end + u32::from(text[comment.range()].starts_with("//"))
    });
    let in_text = |token: &Token| {
        matches!(token.kind, Kind::Text | Kind::Code) && token.start < at.start && at.start < token.end
    };
    if in_comment || lexed.tokens.iter().any(in_text) {
        return Ok(json!([]));
    }
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let before = &text[..at.start as usize];
    let before_path = before.trim_end_matches(|c| is_word(c) || c == '.');
    if before_path.ends_with('$') {
        return Ok(operands(cursor, Span { start: before_path.len() as u32, ..at }));
    }
    let word_start = before.trim_end_matches(is_word).len() as u32;
    let earlier = &lexed.tokens[..lexed.tokens.partition_point(|token| token.end <= word_start)];
    let wanted = wanted_space(earlier, &names);
    let fits = analysis.occurrences().iter().filter(|found| match (wanted, found.space) {
        // The unfinished word is no offer.
        _ if found.span.contains(at) => false,
        // A unit template needs no definition.
        (Some(Space::Unit), space) => space == Space::Unit,
        (Some(wanted), space) => wanted == space && found.defines,
        (None, Space::Operand | Space::Instruction | Space::Family) => false,
        (None, Space::Local(scope)) => scope.contains(at),
        (None, _) => found.defines,
    });
    let offers: OrderedSet<&str> =
        fits.map(|found| &analysis.compilation.program.names[found.name]).collect();
    let keywords = Kind::KEYWORDS.iter().filter_map(|kind| kind.spelling());
    let keywords: OrderedSet<&str> =
        keywords.chain(Verb::SPELLINGS.map(|verb| verb.0)).filter(|_| wanted.is_none()).collect();
    let items =
        offers.iter().map(|name| (name, REFERENCE)).chain(keywords.iter().map(|word| (word, KEYWORD)));
    Ok(items.map(|(label, kind)| json!({"label": label, "kind": kind})).collect())
}

/// The one kind of name that can follow `tokens`, if there is just one.
fn wanted_space(tokens: &[Token], names: &Names) -> Option<Space> {
    let ends_statement = |token: &Token| matches!(token.kind, Kind::Semicolon | Kind::CloseBrace);
    let statement = &tokens[tokens.iter().rposition(ends_statement).map_or(0, |end| end + 1)..];
    let (last, word) = (statement.last()?, |token: &Token| &names[token.text]);
    if statement.iter().any(|token| token.kind == Kind::Expect) {
        return Some(if last.kind == Kind::Dot { Space::Operand } else { Space::Instruction });
    }
    let mut depth = 0;
    let bracket = statement.iter().rposition(|token| {
        depth += token.kind.nesting();
        depth > 0
    });
    let head = bracket.and_then(|bracket| statement.get(bracket.checked_sub(1)?));
    let in_first_argument =
        bracket.is_some_and(|bracket| statement[bracket..].iter().all(|token| token.kind != Kind::Comma));
    match (last.kind, head.map(word)) {
        (Kind::FuncUnit, _) | (Kind::OpenParen | Kind::And, Some("fus")) => Some(Space::Unit),
        (Kind::Subunit, _) | (_, Some("subunit")) => Some(Space::Subunit),
        (Kind::Latency, _) => Some(Space::Latency),
        (Kind::If, _) => Some(Space::Predicate),
        (Kind::From, _) => Some(Space::Tag),
        (_, Some("derived" | "CheckOpcode" | "OpcodeSwitchCase")) => Some(Space::Instruction),
        (_, Some(verb)) if in_first_argument && Verb::SPELLINGS.iter().any(|known| known.0 == verb) => {
            Some(Space::Phase)
        }
        _ => None,
    }
}

/// Those of the rule's clients; of all instructions, if it has none yet. `typed` is what follows the `$`.
fn operands(cursor: Cursor, typed: Span) -> Value {
    let program = &cursor.analysis.compilation.program;
    let clients = assist::clients(cursor).filter(|clients| !clients.is_empty());
    let clients = clients.unwrap_or_else(|| program.instructions.ids().collect());
    let mut holders: OrderedMap<_, usize> = OrderedMap::default();
    for &id in &clients {
        let paths: OrderedSet<_> = program.shape_of(id).leaves.iter().map(|leaf| leaf.path).collect();
        paths.into_iter().for_each(|path| *holders.entry(&program.names[path]).or_default() += 1);
    }
    let (all, range) =
        (wording::count(clients.len(), "instruction"), protocol::range(cursor.analysis.sources(), typed));
    let item = |(path, count)| {
        let edit = json!({"range": range, "newText": path});
        json!({"label": path, "kind": FIELD, "detail": format!("in {count} of {all}"), "textEdit": edit})
    };
    holders.into_iter().filter(|(path, _)| !path.is_empty()).map(item).collect()
}
