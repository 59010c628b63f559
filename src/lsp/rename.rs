//! Renames in every description that shares the name, or refuses: a rename never changes timing.

use super::analysis::Analysis;
use super::messages::{Range, WorkspaceEdit};
use super::reach::Reach;
use super::symbols::{Occurrence, Space};
use super::workspace::Cursor;
use super::{Answer, protocol};
use crate::diagnostic::Code;
use crate::driver::Compilation;
use crate::id::{Map, OrderedSet};
use crate::source::{Edit, FileId};
use crate::syntax::token::Kind;
use crate::syntax::{Names, lexer, soft_keywords};

const NO_NAME: &str = "there is no name here";

pub fn prepare(cursor: Cursor) -> Answer<Range> {
    let chosen = cursor.occurrence().ok_or(NO_NAME)?;
    for (analysis, occurrences) in Reach::of(cursor).ok_or(NO_NAME)?.each() {
        check_old_name(analysis, &occurrences)?;
    }
    Ok(protocol::range(cursor.analysis, chosen.span))
}

pub fn rename(cursor: Cursor, new: &str) -> Answer<WorkspaceEdit> {
    let mut tokens = lexer::lex(FileId(0), new, &mut Names::default()).tokens;
    soft_keywords::demote(&mut tokens);
    if !matches!(tokens[..], [only] if only.kind == Kind::Word && (only.end - only.start) as usize == new.len())
    {
        return Err(format!("`{new}` is no name, or is a keyword"));
    }
    let reach = Reach::of(cursor).ok_or(NO_NAME)?;
    let edit = |span| Edit { span, text: new.into() };
    for (analysis, occurrences) in reach.each() {
        let mut edits: Vec<_> = occurrences.iter().map(|found| edit(found.span)).collect();
        edits.dedup();
        check_old_name(analysis, &occurrences)?;
        let verdict = check_new_name(analysis, &occurrences, new)
            .and_then(|()| check_outcome(&analysis.compilation, &cursor.workspace.preview(analysis, &edits)));
        if let Err(reason) = verdict {
            if std::ptr::eq(analysis, cursor.analysis) {
                return Err(reason);
            }
            return Err(format!("in {}, {reason}", analysis.sources()[FileId(0)].name));
        }
    }
    let mut edits = WorkspaceEdit::default();
    for mention in reach.distinct() {
        protocol::add_edit(&mut edits, mention.analysis, &edit(mention.span));
    }
    Ok(edits)
}

fn check_old_name(analysis: &Analysis, occurrences: &[Occurrence]) -> Result<(), String> {
    let program = &analysis.compilation.program;
    for found in occurrences {
        let old = &program.names[found.name];
        if analysis.sources().text(found.span) != old {
            return Err(format!("`{old}` comes from a range, a loop or a pattern, so change it in the text"));
        }
        if program.may_be_lost(found.name) {
            let root = &analysis.sources()[FileId(0)].name;
            return Err(format!("`{old}` may stand in text that {root} cannot read, so fix that first"));
        }
        check_not_reserved(found.space, old)?;
    }
    Ok(())
}

fn check_not_reserved(space: Space, name: &str) -> Result<(), String> {
    let meaning = match (space, name) {
        (_, "__") => "the argument that binds nothing",
        (Space::Phase, "E1") => "the first execute phase, unless `#` marks another",
        (Space::Phase, "LOAD_PHASE" | "HIGH_PHASE") => "a default latency",
        (Space::Phase, "UNKNOWN_PHASE") => "LLVM's unknown latency",
        (Space::Predicate, "TruePred" | "FalsePred") => "a built-in test",
        _ => return Ok(()),
    };
    Err(format!("the name `{name}` itself means {meaning}"))
}

fn check_new_name(analysis: &Analysis, occurrences: &[Occurrence], new: &str) -> Result<(), String> {
    let name = analysis.compilation.program.names.find(new);
    let holders: Vec<_> = analysis.occurrences().iter().filter(|other| Some(other.name) == name).collect();
    let spaces: OrderedSet<Space> = occurrences.iter().map(|found| found.space).collect();
    for space in spaces {
        check_not_reserved(space, new)?;
        if holders.iter().any(|other| space.clashes_with(other.space) || other.space.clashes_with(space)) {
            return Err(format!("`{new}` is already in use"));
        }
    }
    Ok(())
}

fn check_outcome(before: &Compilation, after: &Compilation) -> Result<(), String> {
    let mut known: Map<Code, usize> = Map::default();
    for diagnostic in &before.diagnostics {
        *known.entry(diagnostic.code).or_default() += 1;
    }
    for diagnostic in &after.diagnostics {
        let left = known.entry(diagnostic.code).or_default();
        *left = left
            .checked_sub(1)
            .ok_or_else(|| format!("the rename would bring a new fault: {}", diagnostic.message))?;
    }
    // A class declares its members, so a range in one would bring the old name back.
    if before.program.registers.len() != after.program.registers.len() {
        return Err("a range of registers also has this name, so change it in the text".into());
    }
    let [old, new] = [before, after].map(|compilation| &compilation.expansion.ties.members.matches);
    match old.iter().zip(new.values()).find(|((_, old), new)| old.names != new.names) {
        Some(((&pattern, _), _)) => {
            Err(format!("the rename would change what \"{}\" matches", &before.program.names[pattern]))
        }
        None => Ok(()),
    }
}
