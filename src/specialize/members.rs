//! Finds the instructions of each pattern, set and selection. All lists are ascending.

use super::context::{Context, Exhausted};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::id::{IdVec, Map, OrderedMap};
use crate::model::SetId;
use crate::pattern::{Matches, NameIndex};
use crate::resolve::{self, Program, Selected};
use crate::source::{Ident, Name};
use crate::syntax::ast::{self, Selection};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Instructions go by their numbers.
#[derive(Debug, Default)]
pub struct Members {
    /// By the text of the pattern.
    pub matches: OrderedMap<Name, Matches>,
    sets: IdVec<SetId, Vec<u32>>,
}

impl Members {
    pub(super) fn find(cx: &mut Context, patterns: &[Ident]) -> Result<Self, Exhausted> {
        let program = cx.program;
        let mut members =
            Members { matches: match_patterns(cx, patterns)?, sets: program.sets.map(|_| Vec::new()) };
        for &id in &program.set_order {
            let set = &program.sets[id].syntax;
            members.sets[id] = members.of_selection(cx, &set.selection)?;
        }
        Ok(members)
    }

    pub fn of_subject(&self, program: &Program, subject: &crate::syntax::ast::Subject) -> Vec<u32> {
        match subject.is_pattern {
            true => self.of_pattern(subject.instruction).to_vec(),
            false => self.of_name(program, subject.instruction).to_vec(),
        }
    }

    pub fn of_pattern(&self, pattern: Ident) -> &[u32] {
        self.matches.get(&pattern.name).map_or(&[], |found| &found.names)
    }

    pub fn of_name(&self, program: &Program, name: Ident) -> smallvec::SmallVec<[u32; 1]> {
        match program.selected(name) {
            Some(Selected::One(id)) => [id.0].into(),
            Some(Selected::Set(id)) => self.sets[id][..].into(),
            None => Default::default(),
        }
    }

    pub(super) fn of_list(&self, cx: &mut Context, list: &ast::Members) -> Result<Vec<u32>, Exhausted> {
        let mut all = Vec::new();
        for &name in &list.names {
            let own = self.of_name(cx.program, name);
            cx.spend(own.len() / 2, name.span)?;
            all.extend(own);
        }
        for &pattern in &list.patterns {
            all.extend(self.of_pattern(pattern));
        }
        if list.names.len() + list.patterns.len() > 1 {
            all.sort_unstable();
            all.dedup();
        }
        Ok(all)
    }

    fn of_selection(&self, cx: &mut Context, selection: &Selection) -> Result<Vec<u32>, Exhausted> {
        let excluded = self.of_list(cx, &selection.excluded)?;
        let mut all = self.of_list(cx, &selection.included)?;
        all.retain(|id| excluded.binary_search(id).is_err());
        Ok(all)
    }
}

fn match_patterns(cx: &mut Context, patterns: &[Ident]) -> Result<OrderedMap<Name, Matches>, Exhausted> {
    let program = cx.program;
    // Opcodes that only `derived` names come last, and patterns do not see them.
    let names =
        || program.instructions.iter().take_while(|it| it.defined).map(|it| program.text(it.syntax.name));
    let index = std::sync::LazyLock::new(|| match program.cpus.ids().all(|cpu| program.is_from_llvm(cpu)) {
        true => NameIndex::new(names()),
        false => NameIndex::with_letters(names()),
    });
    let texts: OrderedMap<Name, Ident> = patterns.iter().map(|&pattern| (pattern.name, pattern)).collect();
    let texts: Vec<Ident> = texts.into_values().collect();
    // The threads stop at the expansion limit. What they leave is matched in its turn, if the steps last.
    let spent = AtomicUsize::new(0);
    let search = |&pattern: &Ident| {
        (spent.load(Ordering::Relaxed) <= cx.budget).then_some(())?;
        let outcome = resolve::search(program, &index, pattern);
        spent.fetch_add(resolve::effort(&outcome), Ordering::Relaxed);
        Some((pattern.name, outcome))
    };
    let mut outcomes: Map<Name, _> = texts.par_iter().filter_map(search).collect();
    let mut matches = OrderedMap::default();
    for &pattern in patterns {
        let outcome =
            outcomes.entry(pattern.name).or_insert_with(|| resolve::search(program, &index, pattern));
        let effort = resolve::effort(outcome);
        match outcome {
            Err(fault) => cx.out.push(resolve::invalid_pattern(pattern, fault)),
            Ok(found) if !found.names.is_empty() => {
                matches.entry(pattern.name).or_insert_with(|| found.clone());
            }
            Ok(_) if program.damage.total || !program.damage.names.is_empty() => {}
            Ok(_) => {
                let searched = if cx.out.has_room_to_suggest() { usize::MAX } else { 0 };
                cx.out.push(unmatched(program, pattern, names().take(searched)));
            }
        }
        cx.spend(effort, pattern.span)?;
    }
    Ok(matches)
}

fn unmatched<'a>(program: &Program, pattern: Ident, names: impl Iterator<Item = &'a str>) -> Diagnostic {
    let mut error =
        Diagnostic::new(Code::UnmatchedPattern, pattern.span, "this pattern matches no instruction");
    if let Some(closest) = wording::closest(program.text(pattern).trim_end_matches(['$', '*']), names) {
        error = error.note(format!("help: did you mean `{closest}`?"));
    }
    error.note("a pattern is a POSIX extended regular expression, matched from the start of the name")
}
