//! Compares the resolved timing of two descriptions, or of two CPUs.
//!
//! Both sides are put into words that owe nothing to templates or order, and the words are compared.
//! JSON is the result as it stands; for text and Markdown, `outline` arranges it.

mod bypasses;
mod cases;
mod conditions;
mod entry;
mod facts;
mod instructions;
mod labels;
mod out_of_order;
mod outline;
mod pairs;
mod parameters;
pub mod render;
mod shorten;
mod summary;
mod traits;

pub use outline::Detail;

use crate::id::{Map, OrderedMap};
use crate::model::{Cpu, CpuId, InstructionId, Model, SchedClassId};
use crate::runtime::{self, rows::Tables};
use crate::tables;
use rayon::prelude::*;
use serde::Serialize;
use std::fmt::Display;

/// Every list is in an order that depends on names alone.
#[derive(Default, Serialize)]
pub struct Diff<'a> {
    /// Those that differ.
    cpus: Vec<CpuDiff<'a>>,
    added_cpus: Vec<&'a str>,
    removed_cpus: Vec<&'a str>,
    added_instructions: Vec<&'a str>,
    removed_instructions: Vec<&'a str>,
    /// What changed for every CPU.
    registers: Vec<traits::Alike<'a>>,
    clauses: Vec<traits::Alike<'a>>,
    target: Vec<traits::Alike<'a>>,
}

#[derive(Serialize)]
struct CpuDiff<'a> {
    old: &'a str,
    new: &'a str,
    groups: Vec<Group<'a>>,
    forwards: Vec<Change>,
    parameters: Vec<Change>,
}

/// Instructions that changed in the same way.
#[derive(Serialize)]
struct Group<'a> {
    instructions: Vec<&'a str>,
    changes: Vec<Change>,
}

/// Whatever comes from a description is inside `quote`'s backticks.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Change {
    what: String,
    old: Option<String>,
    new: Option<String>,
    /// The unit, if the change is not the same on all.
    unit: Option<String>,
    when: Option<String>,
}

impl Change {
    /// `None` if the two are equal.
    fn between(what: impl Into<String>, old: Option<String>, new: Option<String>) -> Option<Self> {
        (old != new).then(|| Change { what: what.into(), old, new, unit: None, when: None })
    }
}

/// A description, ready to be compared.
pub struct Version<'a> {
    model: &'a Model,
    tables: Tables,
}

impl<'a> Version<'a> {
    pub fn new(model: &'a Model) -> Self {
        Version { model, tables: tables::pack_without_matrices(model) }
    }
}

/// One CPU of one description.
#[derive(Clone, Copy)]
struct Side<'a> {
    queries: runtime::Cpu<'a>,
    id: CpuId,
    model: &'a Model,
    cpu: &'a Cpu,
}

impl<'a> Side<'a> {
    fn new(Version { model, tables }: &'a Version, id: CpuId) -> Self {
        Side { queries: runtime::Cpu { tables, index: id.0 as usize }, id, model, cpu: &model.cpus[id] }
    }
}

/// The instructions that both descriptions have, by their class in each.
type ClassPairs<'a> = OrderedMap<[SchedClassId; 2], Vec<&'a str>>;

impl Diff<'_> {
    pub fn is_empty(&self) -> bool {
        let lists =
            [&self.added_cpus, &self.removed_cpus, &self.added_instructions, &self.removed_instructions];
        self.cpus.is_empty()
            && self.registers.is_empty()
            && self.clauses.is_empty()
            && self.target.is_empty()
            && lists.iter().all(|list| list.is_empty())
    }
}

/// Every CPU of either description, beside the one of its name in the other.
pub fn cpus_by_name(models: [&Model; 2]) -> Vec<[Option<CpuId>; 2]> {
    let mut pairs = std::collections::BTreeMap::<_, [_; 2]>::new();
    for (side, model) in models.into_iter().enumerate() {
        model.cpus.ids().for_each(|id| pairs.entry(model.cpu_name(id)).or_default()[side] = Some(id));
    }
    pairs.into_values().collect()
}

/// Compares each pair of `cpus`. One with no partner was added or removed.
pub fn compare<'a>([old, new]: &'a [Version; 2], cpus: &[[Option<CpuId>; 2]]) -> Diff<'a> {
    let mut diff = Diff::default();
    let named = |model: &'a Model| model.instructions.ids().map(|id| (model.instruction_name(id), id));
    let mut unmatched: Map<&str, InstructionId> = named(old.model).collect();
    let mut classes = ClassPairs::default();
    let mut shared = Vec::new();
    for (name, id) in named(new.model) {
        match unmatched.remove(name) {
            Some(was) => {
                shared.push([was, id]);
                classes.entry([old.model.class_of(was), new.model.class_of(id)]).or_default().push(name)
            }
            None => diff.added_instructions.push(name),
        }
    }
    diff.removed_instructions.extend(unmatched.into_keys());
    diff.removed_instructions.sort_unstable();
    diff.added_instructions.sort_unstable();
    diff.registers = traits::registers([old.model, new.model]);
    diff.clauses = traits::instructions([old.model, new.model], &shared);

    diff.target = traits::target([old.model, new.model]);
    let mut pairs = Vec::new();
    for pair in cpus {
        match *pair {
            [Some(was), Some(is)] => pairs.push([Side::new(old, was), Side::new(new, is)]),
            [was, is] => {
                diff.removed_cpus.extend(was.map(|id| old.model.cpu_name(id)));
                diff.added_cpus.extend(is.map(|id| new.model.cpu_name(id)));
            }
        }
    }
    diff.cpus = pairs.into_par_iter().filter_map(|sides| compare_cpus(sides, &classes, &shared)).collect();
    diff
}

fn compare_cpus<'a>(
    sides: [Side<'a>; 2],
    classes: &ClassPairs<'a>,
    shared: &[[InstructionId; 2]],
) -> Option<CpuDiff<'a>> {
    let [old, new] = sides.map(|side| side.model.cpu_name(side.id));
    let labels = labels::assign(sides, classes);
    let groups = instructions::compare(sides, &labels, classes);
    let forwards = parameters::forwards(sides, &labels);
    let mut parameters = parameters::compare(sides, &labels);
    parameters.extend(out_of_order::compare(sides));
    parameters.extend(pairs::compare(sides, shared));
    let differs = !(groups.is_empty() && forwards.is_empty() && parameters.is_empty());
    differs.then_some(CpuDiff { old, new, groups, forwards, parameters })
}

/// One line between backticks, which is also a Markdown code span.
fn quote(text: impl Display) -> String {
    let text = text.to_string();
    if !text.is_empty()
        && !text.contains(|letter: char| letter == '`' || letter.is_control() || letter == ' ')
    {
        return format!("`{text}`");
    }
    let mut quoted = String::from("`");
    for letter in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        match letter == '`' || letter.is_control() {
            true => quoted.extend(letter.escape_unicode()),
            false => quoted.push(letter),
        }
    }
    quoted + if text.trim().is_empty() { " `" } else { "`" }
}

/// The names as a set: quoted, sorted, each once. `None` if there are none.
fn quote_set<T: Display>(names: impl IntoIterator<Item = T>, separator: &str) -> Option<String> {
    let mut names: Vec<_> = names.into_iter().map(quote).collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| names.join(separator))
}
