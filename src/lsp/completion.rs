//! Offers the names that fit the place. It goes by the tokens before the cursor, since the text is unfinished.

use super::messages::{CompletionItem, CompletionKind, TextEdit};
use super::symbols::Space;
use super::workspace::Cursor;
use super::{assist, protocol};
use crate::diagnostic::wording;
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{EFFECTS, IdiomKind};
use crate::source::Span;
use crate::syntax::ast::Verb;
use crate::syntax::token::{Kind, Token};
use crate::syntax::{Names, lexer};

pub fn complete(cursor: Cursor) -> Vec<CompletionItem> {
    let Cursor { analysis, at, .. } = cursor;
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
        return Vec::new();
    }
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let before = &text[..at.start as usize];
    let before_path = before.trim_end_matches(|c| is_word(c) || c == '.');
    if before_path.ends_with('$') {
        return operands(cursor, Span { start: before_path.len() as u32, ..at });
    }
    let word_start = before.trim_end_matches(is_word).len() as u32;
    let earlier = &lexed.tokens[..lexed.tokens.partition_point(|token| token.end <= word_start)];
    if let Some(words) = fixed_words(earlier) {
        return words.into_iter().map(|word| word_item(word, CompletionKind::Keyword)).collect();
    }
    let wanted = wanted_space(earlier, &names);
    let mut items = Vec::new();
    for name in fitting_names(cursor, wanted) {
        items.push(word_item(name, CompletionKind::Reference));
    }
    if wanted.is_none() {
        for keyword in keywords() {
            items.push(word_item(keyword, CompletionKind::Keyword));
        }
    }
    items
}

fn word_item(word: &str, kind: CompletionKind) -> CompletionItem {
    CompletionItem { label: word.into(), kind, detail: None, text_edit: None }
}

fn fitting_names<'a>(Cursor { analysis, at, .. }: Cursor<'a>, wanted: Option<Space>) -> OrderedSet<&'a str> {
    let mut names = OrderedSet::default();
    for found in analysis.occurrences() {
        let fits = match (wanted, found.space) {
            // The unfinished word is no offer.
            _ if found.span.contains(at) => false,
            // A unit template needs no definition.
            (Some(Space::Unit), space) => space == Space::Unit,
            (Some(Space::Phase), Space::Class | Space::Constant) | (Some(Space::Instruction), Space::Set) => {
                found.defines
            }
            (Some(Space::Phase) | None, Space::Variable(defined)) => {
                let locals = &analysis.compilation.program.constants.locals;
                found.defines
                    && locals.iter().any(|local| local.defined == defined && local.reach.contains(at))
            }
            (Some(Space::Class), Space::Class) => true,
            (Some(wanted), space) => wanted == space && found.defines,
            (None, Space::Operand | Space::Instruction | Space::Family) => false,
            (None, Space::Local(scope)) => scope.contains(at),
            (None, _) => found.defines,
        };
        if fits {
            names.insert(&analysis.compilation.program.names[found.name]);
        }
    }
    names
}

fn keywords() -> OrderedSet<&'static str> {
    let mut words = OrderedSet::default();
    for kind in Kind::KEYWORDS {
        if let Some(word) = kind.spelling() {
            words.insert(word);
        }
    }
    for (word, _) in Verb::SPELLINGS {
        words.insert(word);
    }
    words
}

/// The statement that `tokens` end in, if it is one of a block and begins with `keyword`.
fn statement_of(tokens: &[Token], keyword: Kind) -> Option<&[Token]> {
    let is_boundary =
        |token: &Token| matches!(token.kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace);
    let statement = &tokens[tokens.iter().rposition(is_boundary)? + 1..];
    (statement.first()?.kind == keyword).then_some(statement)
}

/// The words that can follow `tokens`, where no name can.
fn fixed_words(tokens: &[Token]) -> Option<Vec<&'static str>> {
    if statement_of(tokens, Kind::Effects).is_some_and(|statement| statement.len() > 1) {
        return Some(EFFECTS.map(|(word, _)| word).to_vec());
    }
    // What follows `as` is a feature of LLVM's.
    if statement_of(tokens, Kind::Fuse).and_then(<[Token]>::last).is_some_and(|last| last.kind == Kind::As) {
        return Some(Vec::new());
    }
    let idiom = statement_of(tokens, Kind::Idiom)?;
    (idiom.len() == 1).then(|| IdiomKind::ALL.map(IdiomKind::name).to_vec())
}

/// The one kind of name that can follow `tokens`, if there is just one.
fn wanted_space(tokens: &[Token], names: &Names) -> Option<Space> {
    let ends_statement = |token: &Token| matches!(token.kind, Kind::Semicolon | Kind::CloseBrace);
    let statement = &tokens[tokens.iter().rposition(ends_statement).map_or(0, |end| end + 1)..];
    let last = statement.last()?;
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
    let in_idiom = statement_of(tokens, Kind::Idiom).is_some();
    match (last.kind, head.map(|token| &names[token.text])) {
        (Kind::FuncUnit, _) | (Kind::OpenParen | Kind::And, Some("fus")) => Some(Space::Unit),
        (Kind::Colon | Kind::Comma, _) if statement_of(tokens, Kind::FuncGroup).is_some() => {
            Some(Space::Unit)
        }
        (Kind::Subunit, _) | (_, Some("subunit")) => Some(Space::Subunit),
        (Kind::Latency, _) => Some(Space::Latency),
        (Kind::Override | Kind::Except, _) => Some(Space::Instruction),
        (Kind::Class, None) => Some(Space::Class),
        (Kind::If, _) if statement.iter().any(|token| token.kind == Kind::For) => None,
        (Kind::If, _) => Some(Space::Predicate),
        (Kind::From, _) => Some(Space::Tag),
        (_, Some("tied" | "clears")) => Some(Space::Operand),
        (_, Some("zero" | "independent")) if in_idiom => Some(Space::Operand),
        _ if in_idiom || statement_of(tokens, Kind::Fuse).is_some() => Some(Space::Instruction),
        (Kind::LoadQueue | Kind::StoreQueue, _) => Some(Space::Unit),
        (_, Some("derived" | "CheckOpcode" | "OpcodeSwitchCase")) => Some(Space::Instruction),
        (_, Some(verb)) if in_first_argument && Verb::SPELLINGS.iter().any(|known| known.0 == verb) => {
            Some(Space::Phase)
        }
        _ => None,
    }
}

/// Those of the rule's clients; of all instructions, if it has none yet. `typed` is what follows the `$`.
fn operands(cursor: Cursor, typed: Span) -> Vec<CompletionItem> {
    let program = &cursor.analysis.compilation.program;
    let clients = assist::clients(cursor).filter(|clients| !clients.is_empty());
    let clients = clients.unwrap_or_else(|| program.instructions.ids().collect());
    let mut holders: OrderedMap<_, usize> = OrderedMap::default();
    for &id in &clients {
        let paths: OrderedSet<_> = program.shape_of(id).leaves.iter().map(|leaf| leaf.path).collect();
        for path in paths {
            *holders.entry(&program.names[path]).or_default() += 1;
        }
    }
    let all = wording::count(clients.len(), "instruction");
    let range = protocol::range(cursor.analysis, typed);
    let mut items = Vec::new();
    for (path, count) in holders {
        if !path.is_empty() {
            items.push(CompletionItem {
                label: path.into(),
                kind: CompletionKind::Field,
                detail: Some(format!("in {count} of {all}")),
                text_edit: Some(TextEdit { range, new_text: path.into() }),
            });
        }
    }
    items
}
