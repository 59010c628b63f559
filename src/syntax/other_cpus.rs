//! Takes the `class` and `override` statements of CPUs that a command has not asked for out of a long file's tokens.
//! They are most of an imported model, and only their own CPU and those derived from it need them.

use super::token::{Kind, Token};
use super::{Context, Name, Names};
use std::ops::Range;

/// A `cpu` at the top level.
struct Definition {
    /// Its own, and its processors'.
    names: Vec<Name>,
    base: Option<Name>,
    timings: Vec<Range<usize>>,
}

/// An import makes a CPU of each form of a model, and its processors name only the first.
pub fn is_second_form(cpu: &str) -> bool {
    cpu.ends_with("_PerOperand")
}

/// The wanted CPUs gain their bases, which may be in a file that is read later.
pub fn shed_timings(tokens: &mut Vec<Token>, context: &mut Context, is_long: bool) {
    let Context { names, wanted_cpus, bare_cpus, .. } = context;
    let is_named = |cpu: &Definition, wanted: &[String]| {
        cpu.names.iter().any(|&own| wanted.iter().any(|it| it.eq_ignore_ascii_case(&names[own])))
    };
    let mut others = definitions(tokens, names);
    let count = others.len();
    // Each round goes one base further.
    for _ in 0..=crate::limits::NESTING {
        let kept: Vec<_> = others.extract_if(.., |cpu| is_named(cpu, wanted_cpus)).collect();
        if kept.is_empty() {
            break;
        }
        wanted_cpus.extend(kept.iter().filter_map(|cpu| cpu.base).map(|base| names[base].to_owned()));
    }
    // If none is wanted, the name may be an alias, which only the instruction file explains.
    if !is_long || others.len() == count {
        return;
    }
    bare_cpus.extend(others.iter().flat_map(|cpu| &cpu.names));
    let mut kept = Vec::new();
    let mut start = 0;
    for timing in others.iter().flat_map(|cpu| &cpu.timings) {
        kept.extend_from_slice(&tokens[start..timing.start]);
        start = timing.end;
    }
    kept.extend_from_slice(&tokens[start..]);
    *tokens = kept;
}

/// Less the second forms, which a command may need beside the CPU that it names.
fn definitions(tokens: &[Token], names: &Names) -> Vec<Definition> {
    let mut found = Vec::new();
    let mut cpu: Option<Definition> = None;
    let mut timing_start = None;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        // A timing after a lint mark stays, or the mark would pass to the next statement.
        let starts_statement =
            || matches!(tokens[at - 1].kind, Kind::OpenBrace | Kind::CloseBrace | Kind::Semicolon);
        match token.kind {
            Kind::Cpu if depth == 0 => cpu = heading(&tokens[at..]),
            Kind::Class | Kind::Override if depth == 1 && starts_statement() => timing_start = Some(at),
            Kind::Semicolon if depth == 1 => timing_start = None,
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace => {
                depth -= 1;
                if let Some((start, cpu)) =
                    timing_start.take_if(|_| depth <= 1).zip(cpu.as_mut()).filter(|_| depth == 1)
                {
                    let has_semicolon = tokens.get(at + 1).is_some_and(|next| next.kind == Kind::Semicolon);
                    cpu.timings.push(start..at + 1 + usize::from(has_semicolon));
                }
                found.extend(cpu.take_if(|_| depth == 0).filter(|cpu| !is_second_form(&names[cpu.names[0]])));
            }
            _ => {}
        }
    }
    found
}

/// `cpu Name : Base ("processor", ...) {`. `None` if anything else stands there.
fn heading(tokens: &[Token]) -> Option<Definition> {
    let mut cpu = Definition { names: Vec::new(), base: None, timings: Vec::new() };
    for pair in tokens.windows(2) {
        match (pair[0].kind, pair[1].kind) {
            (Kind::Colon, Kind::Word | Kind::Text) => cpu.base = Some(pair[1].text),
            (Kind::Cpu, Kind::Word) | (Kind::OpenParen | Kind::Comma, Kind::Text) => {
                cpu.names.push(pair[1].text)
            }
            (Kind::Word | Kind::Text | Kind::CloseParen, Kind::OpenBrace) => return Some(cpu),
            (Kind::Word | Kind::Text, Kind::Colon | Kind::OpenParen | Kind::Comma | Kind::CloseParen) => {}
            _ => break,
        }
    }
    None
}
