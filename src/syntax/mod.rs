//! Text to syntax tree. This module opens no file.

pub mod ast;
mod builder;
mod cache;
mod chunks;
mod expr;
mod fact_builder;
pub mod facts;
#[cfg(feature = "cli")]
pub mod format;
pub mod formula;
pub mod generic;
mod interner;
pub mod lexer;
mod listed;
mod numbers;
mod operands;
mod other_cpus;
mod parts;
mod recover;
mod repeats;
mod rules;
mod shared_fields;
#[cfg(test)]
mod shortcut_tests;
#[cfg(feature = "cli")]
pub mod soft_keywords;
pub mod token;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused)]
    grammar,
    "/mdl.rs"
);

pub use crate::source::{Name, Names};
pub use builder::misplaced_group;
pub use cache::Cache;
pub use other_cpus::is_second_form;
pub use rules::for_each_operand;

use crate::diagnostic::{Code, Diagnostic, LintScope};
use crate::id::Set;
use crate::limits;
use crate::source::{FileId, Span};
use builder::Builder;
use std::collections::BTreeSet;
use token::{Kind, Token};

/// What parsing the files of one description has gathered, besides their items.
#[derive(Debug, Default)]
pub struct Context {
    pub names: Names,
    pub lints: Vec<LintScope>,
    pub damage: Damage,
    /// Unless it is empty, CPUs that have none of these names may be parsed without their timings.
    pub wanted_cpus: Vec<String>,
    /// The names of those that were.
    pub bare_cpus: Set<Name>,
    range_names: usize,
}

/// Text that could not be parsed. Later passes stay quiet about what it may have defined.
#[derive(Debug, Default)]
pub struct Damage {
    /// The names in skipped text.
    pub names: Set<Name>,
    /// Where text was skipped or guessed at.
    spans: BTreeSet<Span>,
    /// The statements whose repair is only a guess.
    guesses: Vec<Span>,
    /// A whole file, or the rest of one, is missing, so that any name could be defined there.
    pub total: bool,
}

impl Damage {
    pub fn is_any(&self) -> bool {
        self.total || !self.names.is_empty() || !self.spans.is_empty()
    }

    pub fn is_within(&self, span: Span) -> bool {
        self.spans.range(span.before()..).next().is_some_and(|&fault| span.contains(fault))
    }

    /// Whether a later pass's finding may come only from a wrong guess.
    pub fn explains(&self, finding: &Diagnostic) -> bool {
        !matches!(finding.code, Code::Syntax | Code::Character | Code::Limit | Code::Import)
            && finding.span().is_some_and(|span| self.guesses.iter().any(|guess| guess.contains(span)))
    }
}

/// Ways to parse faster. `shortcut_tests` holds each to the result that the parser gives without it.
#[derive(Clone, Copy, Debug)]
struct Shortcuts {
    take_runs: bool,
    /// The least size of a piece, if a long file is to be parsed in pieces.
    chunk_tokens: Option<usize>,
}

impl Shortcuts {
    /// `None` unless there are enough tokens for several pieces.
    fn chunk_size(self, tokens: &[Token]) -> Option<usize> {
        self.chunk_tokens.filter(|size| tokens.len() >= 4 * size)
    }
}

/// How much of a result is owed to shortcuts. The tests make sure that it is not always nothing.
#[derive(Debug, Default)]
struct Savings {
    unparsed_instructions: usize,
    parallel_chunks: usize,
}

pub fn parse(file: FileId, text: &str, context: &mut Context) -> (Vec<ast::Item>, Vec<Diagnostic>) {
    let shortcuts = Shortcuts { take_runs: true, chunk_tokens: Some(chunks::TOKENS) };
    parse_with(file, text, context, shortcuts, &mut Savings::default())
}

/// Parses tokens that were read once already. `None` if a value stands where its kind cannot.
pub fn parse_again(
    expansion: &generic::Expansion,
    constants: &formula::Numbers,
    context: &mut Context,
    errors: &mut Vec<Diagnostic>,
) -> Option<Vec<ast::Item>> {
    let mut builder =
        Builder::new(FileId(0), interner::Interner::Own(&mut context.names), context.range_names);
    builder.written_out = Some(builder::WrittenOut { expansion, constants });
    let outcome = recover::run(&mut builder, &expansion.tokens);
    if let Err(failure) = &outcome {
        errors.push(failure.in_expansion(expansion));
    }
    context.range_names = builder.range_names;
    context.damage.spans.extend(builder.errors.iter().filter_map(Diagnostic::span));
    errors.append(&mut builder.errors);
    outcome.ok().map(|()| builder.items)
}

fn parse_with(
    file: FileId,
    text: &str,
    context: &mut Context,
    shortcuts: Shortcuts,
    savings: &mut Savings,
) -> (Vec<ast::Item>, Vec<Diagnostic>) {
    let (mut lexed, repeats) = if shortcuts.take_runs {
        lexer::lex_less_repeats(file, text, &mut context.names)
    } else {
        (lexer::lex(file, text, &mut context.names), repeats::Repeats::default())
    };
    if !context.wanted_cpus.is_empty() && lexed.errors.is_empty() {
        let is_long = shortcuts.chunk_size(&lexed.tokens).is_some();
        other_cpus::shed_timings(&mut lexed.tokens, context, is_long);
    }
    if repeats.count() > 0 {
        if let Some(items) = parse_flawless(file, text, &lexed, repeats, context, shortcuts, savings) {
            return (items, Vec::new());
        }
        lexed = lexer::lex(file, text, &mut context.names);
    }
    if let Some(token) = too_deep(&lexed.tokens) {
        let span = Span::new(file, token.start, token.end);
        lexed.errors.push(Diagnostic::limit(span, "brackets are nested too deeply", limits::NESTING));
        lexed.tokens.retain(|earlier| earlier.start < span.start);
        lexed.cut_short = true;
    }
    let mut builder = Builder::new(file, interner::Interner::Own(&mut context.names), context.range_names);
    let mut errors = std::mem::take(&mut lexed.errors);
    if errors.is_empty()
        && let Some(size) = shortcuts.chunk_size(&lexed.tokens)
        && let Some(parallel_chunks) = chunks::parse(&mut builder, text, &lexed.tokens, size)
    {
        savings.parallel_chunks += parallel_chunks;
    } else {
        errors.extend(recover::parse_with_repairs(&mut builder, text, lexed, &mut context.damage));
    }
    context
        .damage
        .spans
        .extend(builder.errors.iter().filter(|error| error.is_error).filter_map(Diagnostic::span));
    errors.append(&mut builder.errors);
    context.lints.append(&mut builder.lints);
    context.range_names = builder.range_names;
    (builder.items, errors)
}

/// `None` if there is anything to report, which a repeat would have to report too.
fn parse_flawless(
    file: FileId,
    text: &str,
    lexed: &lexer::Lexed,
    repeats: repeats::Repeats,
    context: &mut Context,
    shortcuts: Shortcuts,
    savings: &mut Savings,
) -> Option<Vec<ast::Item>> {
    if !lexed.errors.is_empty() || too_deep(&lexed.tokens).is_some() {
        return None;
    }
    let mut builder = Builder::new(file, interner::Interner::Own(&mut context.names), context.range_names);
    let mut parallel_chunks = 0;
    match shortcuts.chunk_size(&lexed.tokens) {
        Some(size) => parallel_chunks = chunks::parse(&mut builder, text, &lexed.tokens, size)?,
        None => recover::run(&mut builder, &lexed.tokens).ok()?,
    }
    if !builder.errors.is_empty() {
        return None;
    }
    let unparsed_instructions = repeats.count();
    let items = repeats.restore(builder.items)?;
    context.lints.append(&mut builder.lints);
    context.range_names = builder.range_names;
    savings.unparsed_instructions += unparsed_instructions;
    savings.parallel_chunks += parallel_chunks;
    Some(items)
}

/// The tree is walked recursively, so its depth is bounded here.
fn too_deep(tokens: &[Token]) -> Option<Token> {
    // Recovery drops stray closers, so one shape of bracket must not make up for another.
    let mut depths = [0; 4];
    tokens.iter().copied().find(|token| {
        let depth = &mut depths[match token.kind {
            Kind::OpenParen | Kind::CloseParen => 0,
            Kind::OpenBrace | Kind::CloseBrace => 1,
            Kind::OpenBracket | Kind::CloseBracket => 2,
            Kind::Less | Kind::Greater => 3,
            _ => return false,
        }];
        *depth = (*depth + token.kind.nesting()).max(0);
        depths.iter().sum::<i32>() as usize > limits::NESTING
    })
}

fn too_many_errors(span: Span) -> Diagnostic {
    Diagnostic::limit(
        span,
        "too many syntax errors, so the rest of the file was not read",
        limits::SYNTAX_ERRORS,
    )
}
