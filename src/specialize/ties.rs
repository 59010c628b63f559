//! Ties instructions to subunits, and sorts them into classes that need specializing only once.

use super::context::{Context, Exhausted};
use super::members::Members;
use super::selection::Selection;
use crate::id::{IdVec, Map};
use crate::model::{InstructionId, Model, SchedClass, SchedClassId, SubunitId};
use crate::resolve::{Formula, Program, Purpose};
use smallvec::SmallVec;

#[derive(Debug, Default)]
pub struct Ties {
    pub classes: IdVec<SchedClassId, Tied>,
    /// The classes tied to each subunit, with the subunit's place in their lists.
    pub clients: IdVec<SubunitId, Vec<(SchedClassId, u32)>>,
    /// Each class's outline, kept apart for the binder's innermost loop.
    pub outlines: IdVec<SchedClassId, u32>,
    pub members: Members,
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
    let selected = || program.subunits.entries().filter(|&(id, _)| selection.subunits[id]);
    let mut patterns: Vec<_> = selected().flat_map(|(_, subunit)| subunit.selection.patterns()).collect();
    patterns.extend(program.loose_patterns());
    let members = Members::find(cx, &patterns)?;
    let mut direct = program.instructions.map(|instruction| {
        let named = instruction.syntax.subunits.iter().filter_map(|name| program.subunits.find(name.name));
        named.chain(instruction.listed).collect::<SmallVec<[_; 4]>>()
    });
    // The subunits whose `except` keeps an instruction from coming to them through a base.
    let mut barred: Map<InstructionId, Vec<SubunitId>> = Map::default();
    for (subunit, syntax) in selected() {
        for id in members.of_list(cx, &syntax.selection.included)? {
            direct[InstructionId(id)].push(subunit);
        }
        for id in members.of_list(cx, &syntax.selection.excluded)?.into_iter().map(InstructionId) {
            direct[id].retain(|own| *own != subunit);
            if !syntax.header.bases.is_empty() {
                barred.entry(id).or_default().push(subunit);
            }
        }
    }
    let mut derived = program.subunits.map(|_| Vec::new());
    for (subunit, bases) in
        program.subunit_bases.0.entries().filter(|&(subunit, _)| selection.subunits[subunit])
    {
        bases.iter().for_each(|&base| derived[base].push(subunit));
    }

    let opcode_tests = opcode_signatures(program);
    let mut ties = Ties { clients: program.subunits.map(|_| Vec::new()), members, ..Ties::default() };
    let mut known = Map::default();
    known.reserve(program.instructions.len() / 2);
    let mut subunits = Vec::new();
    for (id, instruction) in program.instructions.entries() {
        let next = SchedClassId(ties.classes.len() as u32);
        let barred = barred.get(&id).map_or(&[][..], Vec::as_slice);
        let class = *known
            .entry((instruction.shape, opcode_tests[id], &direct[id], barred, &instruction.parents))
            .or_insert(next);
        if class == next {
            subunits.clear();
            let mut add = |subunits: &mut Vec<_>, subunit: SubunitId| {
                if ties.clients[subunit].last().is_none_or(|client| client.0 != class)
                    && !barred.contains(&subunit)
                {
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
            let listed = match instruction.listed.map(|subunit| &program.purposes[subunit]) {
                Some(Purpose::Listed(classes)) => classes.clone(),
                _ => Default::default(),
            };
            model.classes.push(SchedClass { shape: instruction.shape, members: Vec::new(), listed });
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
