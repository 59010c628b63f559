//! The definitions of one file, each within the one that holds it.

use super::messages::{DocumentSymbol, SymbolInformation, SymbolKind};
use super::protocol;
use super::symbols::Space;
use super::workspace::Cursor;
use crate::source::Span;
use crate::syntax::token::Kind;
use crate::syntax::{Names, lexer};

struct Entry {
    name: String,
    kind: SymbolKind,
    span: Span,
    is_local: bool,
}

/// `None` for what an outline leaves out.
fn symbol_kind(space: Space) -> Option<SymbolKind> {
    match space {
        Space::Cpu => Some(SymbolKind::Module),
        Space::Unit | Space::Class => Some(SymbolKind::Class),
        Space::Subunit => Some(SymbolKind::Method),
        Space::Latency => Some(SymbolKind::Function),
        Space::Instruction | Space::Constant => Some(SymbolKind::Constant),
        Space::Predicate => Some(SymbolKind::Boolean),
        Space::Value | Space::Set => Some(SymbolKind::Struct),
        Space::Local(_) | Space::Operand => Some(SymbolKind::Field),
        _ => None,
    }
}

fn entries(Cursor { workspace, analysis, at }: Cursor) -> Vec<Entry> {
    let program = &analysis.compilation.program;
    let mut entries = Vec::new();
    for meanings in
        analysis.occurrences().chunk_by(|one, next| one.span == next.span && one.name == next.name)
    {
        let found = &meanings[0];
        let is_register = found.space == Space::Value && program.registers.find(found.name).is_some();
        if found.defines
            && found.span.file == at.file
            && !is_register
            && let Some(kind) = symbol_kind(found.space)
        {
            let name = program.names[found.name].to_owned();
            let kind = workspace.client.symbol_kind(kind);
            entries.push(Entry { name, kind, span: found.span, is_local: matches!(kind, SymbolKind::Field) });
        }
    }
    entries.sort_by_key(|entry| entry.span.start);
    entries
}

/// For a client that cannot nest them.
pub fn flat(cursor: Cursor) -> Vec<SymbolInformation> {
    let symbol = |Entry { name, kind, span, .. }| SymbolInformation {
        name,
        kind,
        location: protocol::location(cursor.analysis, span),
    };
    entries(cursor).into_iter().filter(|entry| !entry.is_local).map(symbol).collect()
}

/// The start of each token outside parentheses, with the statement that it stands in. A statement ends at its `;`,
/// or at the `}` of its block.
fn statements(Cursor { analysis, at, .. }: Cursor) -> Vec<(u32, Span)> {
    let tokens = lexer::lex(at.file, &analysis.sources()[at.file].text, &mut Names::default()).tokens;
    let mut extents = vec![Span::new(at.file, 0, 0); tokens.len()];
    // The tokens of each unfinished statement, the innermost last.
    let mut open: Vec<Vec<usize>> = vec![Vec::new()];
    let mut parentheses = 0u32;
    let mut close = |members: Vec<usize>, end: u32| {
        for &member in &members {
            extents[member] = Span::new(at.file, tokens[members[0]].start, end);
        }
    };
    for (index, token) in tokens.iter().enumerate() {
        if token.kind == Kind::CloseBrace && open.len() > 1 {
            close(open.pop().unwrap_or_default(), tokens[index - 1].end);
        }
        let Some(members) = open.last_mut() else { break };
        match token.kind {
            Kind::OpenParen => parentheses += 1,
            _ if parentheses == 0 => members.push(index),
            Kind::CloseParen => parentheses -= 1,
            _ => {}
        }
        match token.kind {
            Kind::OpenBrace => open.push(Vec::new()),
            Kind::Semicolon | Kind::CloseBrace if parentheses == 0 => {
                close(std::mem::take(members), token.end)
            }
            _ => {}
        }
    }
    tokens.iter().map(|token| token.start).zip(extents).collect()
}

pub fn nested(cursor: Cursor) -> Vec<DocumentSymbol> {
    let statements = statements(cursor);
    let mut top = Vec::new();
    // The symbols that can still gain children, the innermost last.
    let mut open: Vec<(Span, DocumentSymbol)> = Vec::new();
    let mut finish = |open: &mut Vec<(Span, DocumentSymbol)>| {
        if let Some((_, symbol)) = open.pop() {
            open.last_mut().map_or(&mut top, |parent| &mut parent.1.children).push(symbol);
        }
    };
    for Entry { name, kind, span, .. } in entries(cursor) {
        let span = span.as_written();
        let found = statements.binary_search_by_key(&span.start, |token| token.0);
        let extent = found.ok().map(|at| statements[at].1).filter(|it| it.contains(span)).unwrap_or(span);
        while open.last().is_some_and(|parent| !parent.0.contains(extent) || parent.0 == extent) {
            finish(&mut open);
        }
        let [range, selection_range] = [extent, span].map(|span| protocol::range(cursor.analysis, span));
        open.push((extent, DocumentSymbol { name, kind, range, selection_range, children: Vec::new() }));
    }
    while !open.is_empty() {
        finish(&mut open);
    }
    top
}
