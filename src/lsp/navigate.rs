//! The requests that follow names: definitions, references, the outline and highlighting.

use super::reach::Reach;
use super::symbols::{Occurrence, Space};
use super::workspace::Cursor;
use super::{Answer, assist, protocol};
use crate::id::{Map, OrderedSet, Set};
use crate::source::Span;
use crate::syntax::token::Kind;
use crate::syntax::{Names, lexer};
use serde_json::{Value, json};

pub const TOKEN_TYPES: [&str; 11] = [
    "keyword",
    "comment",
    "string",
    "number",
    "class",
    "function",
    "macro",
    "enumMember",
    "parameter",
    "type",
    "variable",
];

/// The token type, and the protocol's `SymbolKind` for what an outline shows.
fn looks(space: Space) -> (&'static str, Option<u8>) {
    match space {
        Space::Cpu => ("class", Some(2)),
        Space::Unit => ("class", Some(5)),
        Space::Subunit => ("function", Some(6)),
        Space::Latency => ("function", Some(12)),
        Space::Instruction => ("macro", Some(14)),
        Space::Predicate => ("function", Some(17)),
        Space::Value => ("type", Some(23)),
        Space::Phase | Space::Tag => ("enumMember", None),
        Space::Operand => ("parameter", None),
        Space::Family => ("class", None),
        Space::Local(_) | Space::Member | Space::Attribute | Space::Guard => ("variable", None),
    }
}

pub fn definition(cursor: Cursor, _: &Value) -> Answer {
    let analysis = cursor.analysis;
    if let Some(&(_, file)) = analysis.compilation.imports.iter().find(|line| line.0.span.contains(cursor.at))
    {
        return Ok(json!([analysis.location(Span { file, start: 0, end: 0 })]));
    }
    let Some(chosen) = cursor.occurrence() else { return Ok(json!([])) };
    let alike = || analysis.occurrences().iter().filter(|found| found.name == chosen.name);
    let spaces: Set<Space> =
        alike().filter(|found| found.span == chosen.span).map(|found| found.space).collect();
    // Many instructions share an operand's name; a rule means those that it serves.
    let clients = spaces.contains(&Space::Operand).then(|| assist::clients(cursor)).flatten();
    let served: Option<Set<Span>> = clients.map(|clients| {
        let instructions = &cursor.analysis.compilation.program.instructions;
        let fields = clients.iter().flat_map(|&id| instructions[id].syntax.fields.iter());
        // The parts of an operand type are shared by all who have it.
        let types = analysis.compilation.program.operand_types.iter().flat_map(|ty| &ty.fields);
        fields.chain(types.copied()).map(|field| field.label().span).collect()
    });
    let is_meant = |found: &Occurrence| {
        found.space != Space::Operand || served.as_ref().is_none_or(|served| served.contains(&found.span))
    };
    let definitions =
        alike().filter(|found| found.defines && spaces.contains(&found.space) && is_meant(found));
    let places: OrderedSet<Span> = definitions.map(|found| found.span).collect();
    Ok(places.into_iter().map(|span| analysis.location(span)).collect())
}

pub fn references(cursor: Cursor, params: &Value) -> Answer {
    let Some(reach) = Reach::of(cursor) else { return Ok(json!([])) };
    let wanted = |defines: bool| !defines || params["context"]["includeDeclaration"] == true;
    let places = reach.distinct().into_iter().filter(|place| wanted(place.2));
    Ok(places.map(|(analysis, span, _)| analysis.location(span)).collect())
}

pub fn outline(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let program = &analysis.compilation.program;
    let is_register =
        |found: &Occurrence| found.space == Space::Value && program.registers.find(found.name).is_some();
    let places = analysis.occurrences().chunk_by(|one, next| (one.span, one.name) == (next.span, next.name));
    let own = places.map(|meanings| &meanings[0]).filter(|found| found.defines && found.span.file == at.file);
    let entry = |found: &Occurrence| {
        let (name, kind) = (&program.names[found.name], looks(found.space).1?);
        Some(json!({"name": name, "kind": kind, "location": analysis.location(found.span)}))
    };
    Ok(own.filter(|found| !is_register(found)).filter_map(entry).collect())
}

pub fn highlight(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let source = &analysis.sources()[at.file];
    let own = analysis.occurrences().iter().filter(|found| found.span.file == at.file);
    // Of a place's meanings, the first decides.
    let spaces: Map<u32, Space> = own.rev().map(|found| (found.span.start, found.space)).collect();
    let lexed = lexer::lex(at.file, &source.text, &mut Names::default());
    let tokens = lexed.tokens.iter().filter_map(|token| {
        let look = match token.kind {
            Kind::Text | Kind::Code => "string",
            Kind::Number => "number",
            Kind::Lint | Kind::FileLint => "macro",
            kind if !kind.is_name() => return None,
            kind => spaces
                .get(&token.start)
                .map(|&space| looks(space).0)
                .or(kind.is_keyword().then_some("keyword"))?,
        };
        Some((token.start, token.end, look))
    });
    let mut pieces: Vec<_> =
        tokens.chain(lexed.comments.iter().map(|span| (span.start, span.end, "comment"))).collect();
    pieces.sort_unstable();
    // Five numbers a token, placed relative to the one before; no token may span lines.
    let (mut data, mut last) = (Vec::new(), (0, 0));
    for (mut start, end, look) in pieces {
        let kind = TOKEN_TYPES.iter().position(|&known| known == look).unwrap_or_default();
        for text in source.text[start as usize..end as usize].split(['\r', '\n']) {
            if !text.is_empty() {
                let (line, column) = protocol::line_and_column(source, start);
                let step = column.saturating_sub(if line == last.0 { last.1 } else { 0 });
                data.extend([line.saturating_sub(last.0), step, text.encode_utf16().count(), kind, 0]);
                last = (line, column);
            }
            start += text.len() as u32 + 1;
        }
    }
    Ok(json!({"data": data}))
}
