//! Parses a long file in pieces, in parallel. If any piece has a fault, it gives up, and the file is
//! parsed whole so that errors read the same however long it is.

use super::ast::Ident;
use super::builder::Builder;
use super::interner::Interner;
use super::recover::run;
use super::token::{Kind, Token};
use crate::limits;
use rayon::prelude::*;

const CHUNK_TOKENS: usize = 8192;

pub fn is_long(tokens: &[Token]) -> bool {
    tokens.len() >= 4 * CHUNK_TOKENS
}

/// Whether `builder` now holds the file's items.
pub fn parse(builder: &mut Builder, text: &str, tokens: &[Token]) -> bool {
    let (start, range_names) = (builder.finished, builder.range_names);
    let chunks = split(builder, text, tokens);
    let has_faulty_range = !builder.errors.is_empty();
    builder.rewind(start);
    builder.range_names = range_names;
    if has_faulty_range {
        return false;
    }
    let (file, names) = (builder.file, &*builder.names);
    let parse_alone = |chunk: &&[Token]| {
        let mut own = Builder::new(file, Interner::Shared { names, missed: false }, 0);
        let clean = run(&mut own, chunk).is_ok() && own.errors.is_empty();
        (clean && !matches!(own.names, Interner::Shared { missed: true, .. })).then_some((
            own.items,
            own.lints,
            own.range_names,
        ))
    };
    let parsed: Vec<_> = chunks.par_iter().map(parse_alone).collect();
    builder.items.reserve(parsed.iter().flatten().map(|(items, ..)| items.len()).sum());
    for (chunk, parsed) in chunks.into_iter().zip(parsed) {
        match parsed {
            Some((items, lints, made)) if builder.range_names + made <= limits::RANGE_NAMES => {
                builder.items.extend(items);
                builder.lints.extend(lints);
                builder.range_names += made;
            }
            // It makes new names, or has a fault.
            _ if run(builder, chunk).is_ok() => {}
            _ => {
                builder.rewind(start);
                builder.range_names = range_names;
                return false;
            }
        }
    }
    true
}

/// Cuts between top-level items. On the way it interns the names that the pieces cannot: those of
/// `$a.b` and `r[0..3]`.
fn split<'t>(builder: &mut Builder, text: &str, tokens: &'t [Token]) -> Vec<&'t [Token]> {
    let (mut chunks, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::OpenBrace | Kind::CloseBrace => depth += token.kind.nesting(),
            Kind::Instruction | Kind::Subunit | Kind::Latency
                if depth == 0
                    && at - start >= CHUNK_TOKENS
                    && matches!(tokens[at - 1].kind, Kind::CloseBrace | Kind::Semicolon) =>
            {
                chunks.push(&tokens[start..at]);
                start = at;
            }
            Kind::Dollar if tokens.get(at + 2).is_some_and(|next| next.kind == Kind::Dot) => {
                let steps = tokens[at + 2..].chunks_exact(2).take_while(|pair| pair[0].kind == Kind::Dot);
                if let Some(last) = steps.last() {
                    builder.names.intern(&text[tokens[at + 1].start as usize..last[1].end as usize]);
                }
            }
            Kind::DotDot if builder.errors.is_empty() => {
                if let Some(&[prefix, open, low, _, high]) = tokens.get(at.wrapping_sub(3)..at + 2)
                    && (prefix.kind, open.kind) == (Kind::Word, Kind::OpenBracket)
                    && [low.kind, high.kind] == [Kind::Number; 2]
                {
                    let [prefix, low, high] = [prefix, low, high]
                        .map(|token| Ident { name: token.text, span: builder.span(token.start, token.end) });
                    let range = (builder.number(low), builder.number(high));
                    builder.numbered(prefix, range);
                }
            }
            _ => {}
        }
    }
    chunks.push(&tokens[start..]);
    chunks
}
