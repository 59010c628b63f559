//! Named sets of instructions, and the names in every selection.

use super::report::check_distinct;
use super::{Program, graph};
use crate::diagnostic::Diagnostics;
use crate::model::{InstructionId, SetId};
use crate::source::Ident;
use crate::syntax::ast::{InstructionSet, Members, Selection, SettingValue};

#[derive(Debug)]
pub struct NamedSet {
    pub syntax: InstructionSet,
    /// An itinerary class of an imported target.
    pub implicit: bool,
}

/// What a name in a selection stands for.
#[derive(Clone, Copy)]
pub enum Selected {
    One(InstructionId),
    Set(SetId),
}

impl Program {
    pub fn selected(&self, name: Ident) -> Option<Selected> {
        let instruction = self.instructions.find(name.name).map(Selected::One);
        instruction.or_else(|| self.sets.find(name.name).map(Selected::Set))
    }

    pub fn report_unselectable(&self, name: Ident, out: &mut Diagnostics) {
        self.report_unknown(
            name,
            "instruction or set",
            self.sets.names().chain(self.instructions.names()),
            out,
        );
    }

    /// Every name that selects instructions, outside expectations.
    pub fn selecting_names(&self) -> Vec<Ident> {
        let own_sets = self.sets.iter().filter(|set| !set.implicit).map(|set| &set.syntax.selection);
        let selections = own_sets.chain(self.subunits.iter().map(|subunit| &subunit.selection));
        let mut names: Vec<Ident> = selections.flat_map(Selection::names).collect();
        for statement in self.cpus.iter().flat_map(|cpu| &cpu.core) {
            if let crate::syntax::facts::CoreFact::Fusion { sides, .. } = &statement.fact {
                names.extend(sides.iter().flat_map(|side| &side.instructions));
            }
        }
        for statement in self.cpus.iter().flat_map(|cpu| &cpu.distances) {
            names.extend(&statement.earlier);
            names.extend(statement.later.iter().map(|&(name, _)| name));
        }
        names
    }

    /// The patterns of sets and expectations. Subunits have the others.
    pub fn loose_patterns(&self) -> Vec<Ident> {
        let subjects = self.expectations.iter().flat_map(|expectation| expectation.expected.subjects());
        let expected = subjects.filter(|subject| subject.is_pattern).map(|subject| subject.instruction);
        self.sets.iter().flat_map(|set| set.syntax.selection.patterns()).chain(expected).collect()
    }
}

pub(super) fn resolve(program: &mut Program, out: &mut Diagnostics) {
    check_distinct(program, program.sets.iter().map(|set| set.syntax.name), "set", out);
    for set in program.sets.iter() {
        if let Some(instruction) = program.instructions.get(set.syntax.name.name) {
            out.push(program.duplicate((instruction.syntax.name, "instruction"), (set.syntax.name, "set")));
        }
    }
    add_itinerary_classes(program);
    for id in program.subunits.ids() {
        let is_set = |base: &&Ident| {
            program.subunits.find(base.name).is_none() && program.sets.find(base.name).is_some()
        };
        let (sets, bases): (Vec<Ident>, Vec<Ident>) =
            program.subunits[id].header.bases.iter().partition(is_set);
        if !sets.is_empty() {
            program.subunits.items[id].header.bases = bases;
            program.subunits.items[id].selection.included.names = sets;
        }
    }
    for name in program.selecting_names() {
        if program.selected(name).is_none() {
            program.report_unselectable(name, out);
        }
    }
    let inner = program.sets.map(|set| {
        let selected = set.syntax.selection.names().filter_map(|name| program.selected(name));
        selected.filter_map(|it| if let Selected::Set(id) = it { Some(id) } else { None }).collect()
    });
    program.set_order =
        graph::check(program, inner, |id| program.sets[id].syntax.name, ("set", "contains"), out).order;
}

fn add_itinerary_classes(program: &mut Program) {
    for setting in &program.settings {
        let (Some(name), SettingValue::List(listed)) = (setting.owner, &setting.value) else { continue };
        if program.text(setting.key) != "Instructions" || program.selected(name).is_some() {
            continue;
        }
        let names =
            listed.iter().copied().filter(|it| program.instructions.find(it.name).is_some()).collect();
        let selection =
            Selection { included: Members { names, patterns: Vec::new() }, ..Selection::default() };
        program.sets.add(name.name, NamedSet { syntax: InstructionSet { name, selection }, implicit: true });
    }
}
