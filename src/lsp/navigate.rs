//! The requests that follow names: definitions, references, renaming, the outline and highlighting.

use super::symbols::{Occurrence, Space};
use super::workspace::Cursor;
use super::{Answer, assist, protocol};
use crate::diagnostic::Code;
use crate::id::{Map, Set};
use crate::source::{Edit, Span};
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
        Space::Local(_) => ("variable", None),
    }
}

/// Every occurrence of the name under the cursor.
fn alike(cursor: Cursor<'_>) -> impl Iterator<Item = &Occurrence> + Clone {
    let chosen = cursor.occurrence();
    cursor.analysis.occurrences().iter().filter(move |other| chosen.is_some_and(|chosen| chosen.means(other)))
}

pub fn definition(cursor: Cursor, _: &Value) -> Answer {
    // Many instructions share an operand's name; a rule means those that it serves.
    let served: Option<Set<Span>> = assist::clients(cursor).map(|clients| {
        let instructions = &cursor.analysis.compilation.program.instructions;
        clients
            .iter()
            .flat_map(|&id| &instructions[id].syntax.fields)
            .filter_map(|field| Some(field.name?.span))
            .collect()
    });
    let is_meant = |found: &Occurrence| {
        found.space != Space::Operand || served.as_ref().is_none_or(|served| served.contains(&found.span))
    };
    let definitions = alike(cursor).filter(|found| found.defines && is_meant(found));
    Ok(definitions.map(|found| cursor.analysis.location(found.span)).collect())
}

pub fn references(cursor: Cursor, params: &Value) -> Answer {
    let wanted =
        alike(cursor).filter(|found| !found.defines || params["context"]["includeDeclaration"] == true);
    Ok(wanted.map(|found| cursor.analysis.location(found.span)).collect())
}

pub fn rename(cursor: Cursor, params: &Value) -> Answer {
    let (analysis, new) = (cursor.analysis, params["newName"].as_str().unwrap_or_default());
    let (before, chosen) = (&analysis.compilation, cursor.occurrence().ok_or("there is no name here")?);
    let old = &before.program.names[chosen.name];
    let tokens = lexer::lex(cursor.at.file, new, &mut Names::default()).tokens;
    if !matches!(tokens[..], [only] if only.kind == Kind::Word && (only.end - only.start) as usize == new.len())
    {
        return Err(format!("`{new}` is no name, or is a keyword"));
    }
    if chosen.space == Space::Instruction {
        return Err(
            "an instruction's name also decides which patterns match it, so change it in the text".into()
        );
    }
    if alike(cursor).any(|found| analysis.sources().text(found.span) != old) {
        return Err(format!("`{old}` comes from a range of names, so change it in the text"));
    }
    let is_value = |space| matches!(space, Space::Value | Space::Local(_));
    let hides = |other: Space| {
        other == chosen.space
            || is_value(other) && is_value(chosen.space) && [other, chosen.space].contains(&Space::Value)
    };
    if analysis
        .occurrences()
        .iter()
        .any(|other| hides(other.space) && &before.program.names[other.name] == new)
    {
        return Err(format!("`{new}` is already in use"));
    }
    let edits: Vec<_> = alike(cursor).map(|found| Edit { span: found.span, text: new.into() }).collect();
    let mut known: Map<Code, isize> = Map::default();
    before.diagnostics.iter().for_each(|diagnostic| *known.entry(diagnostic.code).or_default() += 1);
    for diagnostic in cursor.workspace.preview(analysis, &edits).diagnostics {
        let left = known.entry(diagnostic.code).or_default();
        *left -= 1;
        if *left < 0 {
            return Err(format!("the rename would bring a new fault: {}", diagnostic.message));
        }
    }
    Ok(analysis.workspace_edit(&edits))
}

pub fn outline(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let program = &analysis.compilation.program;
    let is_register =
        |found: &Occurrence| found.space == Space::Value && program.registers.find(found.name).is_some();
    let own = analysis.occurrences().iter().filter(|found| found.defines && found.span.file == at.file);
    let entry = |found: &Occurrence| {
        let (name, kind) = (&program.names[found.name], looks(found.space).1?);
        Some(json!({"name": name, "kind": kind, "location": analysis.location(found.span)}))
    };
    Ok(own.filter(|found| !is_register(found)).filter_map(entry).collect())
}

pub fn highlight(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let source = &analysis.sources()[at.file];
    let own = analysis.occurrences().iter().filter(|found| found.span.file == at.file);
    let spaces: Map<u32, Space> = own.map(|found| (found.span.start, found.space)).collect();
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
