//! The requests that follow names: definitions, references and highlighting.

use super::analysis::Analysis;
use super::messages::{Location, Position, SemanticTokens, TokenType};
use super::reach::Reach;
use super::symbols::Space;
use super::workspace::Cursor;
use super::{assist, protocol};
use crate::id::{Map, OrderedSet, Set};
use crate::model::InstructionId;
use crate::source::{FileId, Ident, Span};
use crate::syntax::facts::CoreFact;
use crate::syntax::token::Kind;
use crate::syntax::{Names, lexer, soft_keywords};

pub fn definition(cursor: Cursor) -> Vec<Location> {
    let analysis = cursor.analysis;
    for &(written, file) in &analysis.compilation.imports {
        if written.span.contains(cursor.at) {
            return vec![protocol::location(analysis, Span::new(file, 0, 0))];
        }
    }
    let Some(chosen) = cursor.occurrence() else { return Vec::new() };
    let mut spaces = Set::default();
    for found in analysis.occurrences() {
        if found.name == chosen.name && found.span == chosen.span {
            spaces.insert(found.space);
        }
    }
    // Many instructions share an operand's name; a rule means those that it serves.
    let served = if spaces.contains(&Space::Operand) { served_operands(cursor) } else { None };
    let mut places = OrderedSet::default();
    for found in analysis.occurrences() {
        if found.name != chosen.name || !found.defines || !spaces.contains(&found.space) {
            continue;
        }
        if found.space != Space::Operand || served.as_ref().is_none_or(|served| served.contains(&found.span))
        {
            places.insert(found.span);
        }
    }
    places.iter().map(|&span| protocol::location(analysis, span)).collect()
}

/// The instruction whose clause names an operand at the cursor, or those of the idiom that does.
fn instructions_of_clause(Cursor { analysis, at, .. }: Cursor) -> Option<Vec<InstructionId>> {
    let program = &analysis.compilation.program;
    let is_here = |paths: &[Ident]| paths.iter().any(|path| path.span.contains(at));
    for (id, instruction) in program.instructions.entries() {
        if instruction.syntax.fields.clauses().any(|clause| is_here(&clause.operands())) {
            return Some(vec![id]);
        }
    }
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
        if let CoreFact::Idiom { sources, instructions, .. } = &statement.fact
            && is_here(sources)
        {
            return Some(
                instructions.iter().filter_map(|name| program.instructions.find(name.name)).collect(),
            );
        }
    }
    None
}

/// Where the operands that the clause or the rules around the cursor can name are defined; `None` elsewhere.
fn served_operands(cursor: Cursor) -> Option<Set<Span>> {
    let program = &cursor.analysis.compilation.program;
    let mut places = Set::default();
    for client in
        instructions_of_clause(cursor).or_else(|| Some(assist::clients(cursor)?.into_iter().collect()))?
    {
        for field in program.instructions[client].syntax.fields.iter() {
            places.insert(field.label().span);
        }
    }
    // The parts of an operand type are shared by all who have it.
    for ty in program.operand_types.iter() {
        for field in &ty.fields {
            places.insert(field.label().span);
        }
    }
    Some(places)
}

pub fn references(cursor: Cursor, with_definitions: bool) -> Vec<Location> {
    let Some(reach) = Reach::of(cursor) else { return Vec::new() };
    let mut locations = Vec::new();
    for mention in reach.distinct() {
        if with_definitions || !mention.defines {
            locations.push(protocol::location(mention.analysis, mention.span));
        }
    }
    locations
}

pub fn highlight(Cursor { workspace, analysis, at }: Cursor) -> SemanticTokens {
    const NO_MODIFIERS: usize = 0;
    let source = &analysis.sources()[at.file];
    // Five numbers a token, placed relative to the one before; no token may span lines.
    let mut data = Vec::new();
    let mut last = Position::default();
    for Coloured { span, token_type } in coloured_text(analysis, at.file) {
        if !workspace.client.colours(token_type) {
            continue;
        }
        let mut start = span.start;
        for text in source.text[span.range()].split(['\r', '\n']) {
            if !text.is_empty() {
                let here = protocol::position(source, start);
                let lines = here.line.saturating_sub(last.line);
                let columns =
                    here.character.saturating_sub(if here.line == last.line { last.character } else { 0 });
                data.extend([lines, columns, text.encode_utf16().count(), token_type as usize, NO_MODIFIERS]);
                last = here;
            }
            start += text.len() as u32 + 1;
        }
    }
    SemanticTokens { data }
}

struct Coloured {
    span: Span,
    token_type: TokenType,
}

/// The tokens and comments of a file that have a colour, in order.
fn coloured_text(analysis: &Analysis, file: FileId) -> Vec<Coloured> {
    // Of a place's meanings, the first decides.
    let mut spaces: Map<u32, Space> = Map::default();
    for found in analysis.occurrences() {
        if found.span.file == file {
            spaces.entry(found.span.start).or_insert(found.space);
        }
    }
    let mut lexed = lexer::lex(file, &analysis.sources()[file].text, &mut Names::default());
    soft_keywords::demote(&mut lexed.tokens);
    let mut comments = lexed.comments.iter().peekable();
    let mut pieces = Vec::new();
    for token in &lexed.tokens {
        while let Some(&span) = comments.next_if(|comment| comment.start < token.start) {
            pieces.push(Coloured { span, token_type: TokenType::Comment });
        }
        let token_type = match token.kind {
            Kind::Text | Kind::Code => TokenType::String,
            Kind::Number => TokenType::Number,
            Kind::Lint | Kind::FileLint => TokenType::Macro,
            kind if !kind.is_name() => continue,
            kind => match spaces.get(&token.start) {
                Some(&space) => token_type(space),
                None if kind.is_keyword() => TokenType::Keyword,
                None => continue,
            },
        };
        pieces.push(Coloured { span: Span::new(file, token.start, token.end), token_type });
    }
    for &span in comments {
        pieces.push(Coloured { span, token_type: TokenType::Comment });
    }
    pieces
}

fn token_type(space: Space) -> TokenType {
    match space {
        Space::Cpu | Space::Unit | Space::Family => TokenType::Class,
        Space::Subunit | Space::Latency | Space::Predicate | Space::Class => TokenType::Function,
        Space::Instruction => TokenType::Macro,
        Space::Value | Space::Set => TokenType::Type,
        Space::Phase | Space::Tag | Space::Constant => TokenType::EnumMember,
        Space::Operand => TokenType::Parameter,
        Space::Local(_) | Space::Variable(_) | Space::Member | Space::Attribute | Space::Guard => {
            TokenType::Variable
        }
    }
}
