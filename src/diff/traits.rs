//! Compares what holds on every CPU: how registers overlap, and what instructions say of themselves.

use super::{Change, quote, quote_set};
use crate::id::{Map, OrderedMap};
use crate::model::{InstructionId, Model, RegisterId, effect_names};
use serde::Serialize;
use std::collections::BTreeMap;

/// Registers or instructions that changed in the same way.
#[derive(Serialize)]
pub struct Alike<'a> {
    pub names: Vec<&'a str>,
    pub(super) changes: Vec<Change>,
}

#[derive(Default)]
struct Grouper<'a>(OrderedMap<Vec<Change>, Vec<&'a str>>);

impl<'a> Grouper<'a> {
    fn add(&mut self, name: &'a str, changes: Vec<Change>) {
        if !changes.is_empty() {
            self.0.entry(changes).or_default().push(name);
        }
    }

    fn finish(self) -> Vec<Alike<'a>> {
        let mut groups = Vec::new();
        for (changes, mut names) in self.0 {
            names.sort_unstable();
            groups.push(Alike { names, changes });
        }
        groups.sort_by(|one, other| one.names.cmp(&other.names));
        groups
    }
}

/// One fact in words; `None` if it is not stated.
struct Stated {
    what: &'static str,
    value: Option<String>,
}

fn changes(old: Vec<Stated>, new: Vec<Stated>) -> Vec<Change> {
    old.into_iter()
        .zip(new)
        .filter_map(|(old, new)| Change::between(old.what, old.value, new.value))
        .collect()
}

fn mark(what: &'static str, is_set: bool) -> Stated {
    Stated { what, value: is_set.then(|| "present".to_owned()) }
}

/// A register that only one description has counts as a plain one in the other.
fn register(model: &Model, id: Option<RegisterId>) -> Vec<Stated> {
    let own = id.map(|id| model.register_traits[id].clone()).unwrap_or_default();
    let parts = own.parts.iter().map(|&part| model.text(model.registers[part]));
    vec![
        Stated { what: "parts", value: quote_set(parts, " ") },
        mark("constant", own.is_constant),
        mark("clearing", own.is_clearing),
    ]
}

pub fn registers<'a>(models: [&'a Model; 2]) -> Vec<Alike<'a>> {
    let mut pairs: Map<&str, [Option<RegisterId>; 2]> = Map::default();
    for (side, model) in models.into_iter().enumerate() {
        for (id, _) in model.register_traits.entries().filter(|(_, own)| !own.is_plain()) {
            pairs.entry(model.text(model.registers[id])).or_default()[side] = Some(id);
        }
    }
    let mut grouper = Grouper::default();
    for (name, [old, new]) in pairs {
        grouper.add(name, changes(register(models[0], old), register(models[1], new)));
    }
    grouper.finish()
}

fn instruction(model: &Model, id: InstructionId) -> Vec<Stated> {
    let traits = model.traits_of(id);
    let name = |leaf: u32| model.shape_of(id).operand_name(&model.names, leaf);
    let effects = traits.effects.map(|own| quote_set(effect_names(own), " ").unwrap_or("none".to_owned()));
    let ties = traits.ties.iter().map(|tie| format!("{} = {}", name(tie.result), name(tie.source)));
    vec![
        Stated { what: "effects", value: effects },
        Stated { what: "tied", value: quote_set(ties, ", ") },
        Stated { what: "clears", value: quote_set(traits.clears.iter().map(|&leaf| name(leaf)), ", ") },
        mark("variadic results", traits.has_variadic_results),
    ]
}

/// `pairs` are the instructions that both descriptions have.
pub fn instructions<'a>([old, new]: [&'a Model; 2], pairs: &[[InstructionId; 2]]) -> Vec<Alike<'a>> {
    let mut known: Map<_, Vec<Change>> = Map::default();
    let mut grouper = Grouper::default();
    for &[was, is] in pairs {
        let key = [&old.instructions[was], &new.instructions[is]].map(|own| (own.shape, own.traits));
        let found = known.entry(key).or_insert_with(|| changes(instruction(old, was), instruction(new, is)));
        grouper.add(new.instruction_name(is), found.clone());
    }
    grouper.finish()
}

/// What the descriptions say of the target's code. Instructions that only one has are left out.
pub fn target<'a>(models: [&'a Model; 2]) -> Vec<Alike<'a>> {
    let mut facts: BTreeMap<&str, BTreeMap<&str, [Option<String>; 2]>> = BTreeMap::new();
    for (side, model) in models.into_iter().enumerate() {
        for statement in model.target_statements() {
            let owner = statement.owner.map_or("target", |name| &model.names[name]);
            if model.instruction_named(owner).is_none() || models[1 - side].instruction_named(owner).is_some()
            {
                facts.entry(owner).or_default().entry(statement.what).or_default()[side] =
                    Some(quote(statement.value));
            }
        }
    }
    let mut grouper = Grouper::default();
    for (owner, own) in facts {
        let change = |(what, [old, new]): (&str, [Option<String>; 2])| match what {
            // One new register moves all the later ones.
            "number" => Change::between("number in LLVM", None, (old != new).then(|| "changed".to_owned())),
            _ => Change::between(what, old, new),
        };
        grouper.add(owner, own.into_iter().filter_map(change).collect());
    }
    grouper.finish()
}
