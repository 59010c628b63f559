//! Ties instructions to subunits, and sorts them into classes that need specializing only once.

use super::context::{Context, Exhausted};
use super::selection::Selection;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{IdVec, Map};
use crate::model::{InstructionId, Model, SchedClass, SchedClassId, SubunitId};
use crate::pattern::{Matches, NameIndex};
use crate::resolve::{Formula, Program};
use crate::syntax::ast::Ident;
use rayon::prelude::*;

#[derive(Debug, Default)]
pub struct Ties {
    pub classes: IdVec<SchedClassId, Tied>,
    /// The classes tied to each subunit, with the subunit's place in their lists.
    pub clients: IdVec<SubunitId, Vec<(SchedClassId, u32)>>,
    /// Each class's outline, kept apart for the binder's innermost loop.
    pub outlines: IdVec<SchedClassId, u32>,
    /// What each of a subunit's patterns matches; names are instruction numbers.
    pub matches: IdVec<SubunitId, Vec<Matches>>,
}

/// What the instructions of one class are tied to.
#[derive(Debug)]
pub struct Tied {
    pub subunits: Vec<SubunitId>,
    /// Equal for classes on which every opcode test agrees.
    pub opcode_tests: u32,
    /// The classes whose behaviors it takes where it has none, by `derived(...)`.
    pub parents: Vec<SchedClassId>,
}

/// Gives the model its classes.
pub(super) fn tie(cx: &mut Context, model: &mut Model, selection: &Selection) -> Result<Ties, Exhausted> {
    let program = cx.program;
    let matches = match_patterns(cx, selection)?;
    let mut direct = program.instructions.map(|instruction| {
        instruction
            .syntax
            .subunits
            .iter()
            .filter_map(|name| program.subunits.find(name.name))
            .collect::<smallvec::SmallVec<[_; 4]>>()
    });
    for (subunit, matches) in matches.entries() {
        matches.iter().flat_map(|found| &found.names).for_each(|&id| direct[InstructionId(id)].push(subunit));
    }
    let mut derived = program.subunits.map(|_| Vec::new());
    for (subunit, bases) in
        program.subunit_bases.0.entries().filter(|&(subunit, _)| selection.subunits[subunit])
    {
        bases.iter().for_each(|&base| derived[base].push(subunit));
    }

    let opcode_tests = opcode_signatures(program);
    let mut ties = Ties { clients: program.subunits.map(|_| Vec::new()), matches, ..Ties::default() };
    let mut known = Map::default();
    let mut subunits = Vec::new();
    for (id, instruction) in program.instructions.entries() {
        let next = SchedClassId(ties.classes.len() as u32);
        let class = *known
            .entry((instruction.shape, opcode_tests[id], &direct[id], &instruction.parents))
            .or_insert(next);
        if class == next {
            subunits.clear();
            let mut add = |subunits: &mut Vec<_>, subunit: SubunitId| {
                if ties.clients[subunit].last().is_none_or(|client| client.0 != class) {
                    ties.clients[subunit].push((class, subunits.len() as u32));
                    subunits.push(subunit);
                }
            };
            direct[id].iter().for_each(|&subunit| add(&mut subunits, subunit));
            let mut visited = 0;
            while let Some(&base) = subunits.get(visited) {
                derived[base].iter().for_each(|&subunit| add(&mut subunits, subunit));
                visited += 1;
            }
            cx.spend(subunits.len() / 4, instruction.syntax.name.span)?;
            model.classes.push(SchedClass { shape: instruction.shape, members: Vec::new() });
            ties.classes.push(Tied {
                subunits: subunits.clone(),
                opcode_tests: opcode_tests[id],
                parents: Vec::new(),
            });
        }
        model.classes[class].members.push(id);
        model.class_of.push(class);
    }
    for class in ties.classes.ids() {
        let parents = &program.instructions[model.classes[class].members[0]].parents;
        ties.classes[class].parents = parents.iter().map(|&parent| model.class_of[parent]).collect();
    }
    ties.outlines = model.classes.map(|class| program.shapes[class.shape].outline);
    Ok(ties)
}

fn match_patterns(
    cx: &mut Context,
    selection: &Selection,
) -> Result<IdVec<SubunitId, Vec<Matches>>, Exhausted> {
    let program = cx.program;
    // Opcodes that only `derived` names come last, and patterns do not see them.
    let names = || {
        program
            .instructions
            .iter()
            .take_while(|instruction| instruction.defined)
            .map(|i| program.text(i.syntax.name))
    };
    let index = std::sync::LazyLock::new(|| NameIndex::new(names()));
    let search = |pattern: &Ident| {
        let text = program.text(*pattern);
        let is_plain =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        index.find(text.strip_suffix('*').filter(is_plain).unwrap_or(text))
    };
    // Patterns go in small batches, so that the expansion limit can stop a run of slow ones.
    let patterns_of = |id| if selection.subunits[id] { &program.subunits[id].patterns[..] } else { &[] };
    let patterns: Vec<Ident> = program.subunits.ids().flat_map(patterns_of).copied().collect();
    let mut results = patterns.chunks(64).flat_map(|batch| batch.par_iter().map(search).collect::<Vec<_>>());
    let mut find = |&pattern: &Ident| {
        let (text, matches) = (program.text(pattern), results.next().unwrap_or(Ok(Matches::default())));
        match &matches {
            Err(fault) => cx.out.push(Diagnostic::new(
                Code::Pattern,
                pattern.span,
                format!("this pattern is not valid: {fault}"),
            )),
            Ok(found)
                if found.names.is_empty() && !program.damage.total && program.damage.names.is_empty() =>
            {
                let mut error = Diagnostic::new(
                    Code::UnmatchedPattern,
                    pattern.span,
                    "this pattern matches no instruction",
                );
                let stem = text.trim_end_matches(['$', '*']);
                if let Some(closest) = crate::diagnostic::wording::closest(
                    stem,
                    names().take(if cx.out.len() < 100 { usize::MAX } else { 0 }),
                ) {
                    error = error.note(format!("help: did you mean `{closest}`?"));
                }
                cx.out.push(error.note(
                    "a pattern is a POSIX extended regular expression, matched from the start of the name",
                ));
            }
            Ok(_) => {}
        }
        // Finding that a pattern is too complex is itself slow.
        let refused = |fault: String| if fault.contains("too complex") { 1_500_000 } else { 10_000 };
        let matches =
            matches.unwrap_or_else(|fault| Matches { effort: refused(fault), ..Matches::default() });
        cx.spend(matches.names.len() / 2 + matches.effort, pattern.span)?;
        Ok(matches)
    };
    program.subunits.ids().map(|id| patterns_of(id).iter().map(&mut find).collect()).collect()
}

/// A number for each instruction, equal where every opcode list in every predicate agrees.
fn opcode_signatures(program: &Program) -> IdVec<InstructionId, u32> {
    let (mut signatures, mut count) = (program.instructions.map(|_| 0), 0);
    for predicate in program.predicates.iter() {
        predicate.formula.walk(&mut |formula| {
            let (Formula::Opcode(listed) | Formula::Case(listed, _)) = formula else { return };
            let mut split = Map::default();
            for &instruction in listed {
                signatures[instruction] = *split.entry(signatures[instruction]).or_insert_with(|| {
                    count += 1;
                    count
                });
            }
        });
    }
    signatures
}
