//! Parses a long file in pieces, in parallel.
//!
//! 1. The tokens are cut between top-level items.
//! 2. Each piece is parsed alone, with names that it can read but not add to.
//! 3. The results are joined in order. A piece that needed a new name, had something to report or
//!    would pass the limit on ranges is parsed again in its turn, as it would be in the whole file.
//!
//! At a syntax error it gives up, and the file is parsed whole, so that errors read the same however
//! long it is. Only the numbers of names can differ from those of a plain parse.

use super::Names;
use super::ast::{Ident, Item};
use super::builder::Builder;
use super::interner::Interner;
use super::recover::run;
use super::token::{Kind, Token};
use crate::diagnostic::LintScope;
use crate::limits;
use crate::source::FileId;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The least size of a piece.
pub const TOKENS: usize = 8192;

struct Parsed {
    items: Vec<Item>,
    lints: Vec<LintScope>,
    range_names: usize,
}

/// Gives `builder` the file's items, and returns how many pieces were parsed only in parallel. After
/// `None`, `builder` is as it was.
pub fn parse(builder: &mut Builder, text: &str, tokens: &[Token], size: usize) -> Option<usize> {
    let start = builder.finished;
    let range_names = builder.range_names;
    let restore = |builder: &mut Builder| {
        builder.rewind(start);
        builder.range_names = range_names;
    };
    let chunks = split(builder, text, tokens, size);
    let has_faulty_range = !builder.errors.is_empty();
    restore(builder);
    if has_faulty_range {
        return None;
    }
    let parallel_chunks = join(builder, &chunks);
    if parallel_chunks.is_none() {
        restore(builder);
    }
    parallel_chunks
}

fn join(builder: &mut Builder, chunks: &[&[Token]]) -> Option<usize> {
    let all_range_names = AtomicUsize::new(builder.range_names);
    let parsed: Vec<_> = chunks
        .par_iter()
        .map(|chunk| parse_alone(builder.file, &builder.names, chunk, &all_range_names))
        .collect();
    builder.items.reserve(parsed.iter().flatten().map(|parsed| parsed.items.len()).sum());
    let mut parallel_chunks = 0;
    for (chunk, parsed) in chunks.iter().zip(parsed) {
        match parsed {
            Some(parsed) if builder.range_names + parsed.range_names <= limits::RANGE_NAMES => {
                builder.items.extend(parsed.items);
                builder.lints.extend(parsed.lints);
                builder.range_names += parsed.range_names;
                parallel_chunks += 1;
            }
            _ => run(builder, chunk).ok()?,
        }
    }
    Some(parallel_chunks)
}

/// `None` if the piece has to be parsed in its turn.
fn parse_alone(
    file: FileId,
    names: &Names,
    chunk: &[Token],
    all_range_names: &AtomicUsize,
) -> Option<Parsed> {
    // Otherwise each piece could spend the time and memory that the limit allows the whole.
    if all_range_names.load(Ordering::Relaxed) > limits::RANGE_NAMES {
        return None;
    }
    let mut own = Builder::new(file, Interner::Shared { names, missed: false }, 0);
    let outcome = run(&mut own, chunk);
    all_range_names.fetch_add(own.range_names, Ordering::Relaxed);
    if outcome.is_err()
        || !own.errors.is_empty()
        || matches!(own.names, Interner::Shared { missed: true, .. })
    {
        return None;
    }
    Some(Parsed { items: own.items, lints: own.lints, range_names: own.range_names })
}

/// Cuts between top-level items. On the way it interns the names that the pieces cannot: those of
/// `$a.b`, `tied(a.b, c.d)` and `r[0..3]`.
fn split<'t>(builder: &mut Builder, text: &str, tokens: &'t [Token], size: usize) -> Vec<&'t [Token]> {
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::OpenBrace | Kind::CloseBrace => depth += token.kind.nesting(),
            Kind::Instruction | Kind::Subunit | Kind::Latency | Kind::Cpu
                if depth == 0
                    && at - start >= size
                    && matches!(tokens[at - 1].kind, Kind::CloseBrace | Kind::Semicolon) =>
            {
                chunks.push(&tokens[start..at]);
                start = at;
            }
            Kind::Dollar | Kind::OpenParen | Kind::Comma
                if tokens.get(at + 2).is_some_and(|next| next.kind == Kind::Dot) =>
            {
                let steps = tokens[at + 2..].chunks_exact(2).take_while(|pair| pair[0].kind == Kind::Dot);
                if let Some(last) = steps.last() {
                    builder.names.intern(&text[tokens[at + 1].start as usize..last[1].end as usize]);
                }
            }
            Kind::DotDot if builder.errors.is_empty() => {
                if let Some(&[prefix, open, low, _, high]) = tokens.get(at.wrapping_sub(3)..at + 2)
                    && prefix.kind.is_name()
                    && open.kind == Kind::OpenBracket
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
