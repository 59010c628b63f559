//! Gives each class of instructions its row of behaviors on one CPU.

use super::bind::{Binder, Missed};
use super::context::{Context, Exhausted};
use super::instances::Instance;
use super::ties::Ties;
use crate::id::{IdVec, Map};
use crate::model::{Behavior, BehaviorId, Cpu, InstanceId, Machine, Model, SchedClassId};
use crate::source::Span;
use std::collections::VecDeque;
use std::ops::Range;

/// One CPU's part of the expansion.
#[derive(Debug, Default)]
pub struct Expanded {
    pub instances: IdVec<InstanceId, Instance>,
    /// Where a rule or a test finds no operand of the name that it gives, and where one misses on type.
    pub misses: Vec<(InstanceId, SchedClassId)>,
    pub type_misses: Vec<(InstanceId, SchedClassId)>,
    /// Each target of a `forward` statement that lost an entry, and the target that took it.
    pub overwritten_forwards: Map<Span, Span>,
}

/// A behavior of a class, with its subunit's place in the class's list.
struct Entry {
    class: SchedClassId,
    place: u32,
    behavior: BehaviorId,
}

pub(super) fn bind_all(
    cx: &mut Context,
    model: &Model,
    ties: &Ties,
    machine: Machine,
    expanded: &mut Expanded,
) -> Result<Cpu, Exhausted> {
    let program = cx.program;
    cx.spend(ties.classes.len() / 4, machine.name.span)?;
    let mut behaviors = IdVec::default();
    let mut entries = Vec::new();
    // Classes that an instance cannot tell apart share one binding.
    let mut known = Map::default();
    for (id, instance) in expanded.instances.entries() {
        let clients = match instance.site.subunit {
            Some(subunit) => &ties.clients[subunit],
            None => &untied_classes(ties),
        };
        cx.spend(clients.len() / 2, machine.name.span)?;
        known.clear();
        known.shrink_to(64);
        for &(class, place) in clients {
            let key = match instance.sees_types {
                true if instance.conditional => {
                    (model.classes[class].shape.0, ties.classes[class].opcode_tests)
                }
                true => (model.classes[class].shape.0, 0),
                false => (ties.outlines[class], 0),
            };
            let (behavior, missed) = match known.get(&key) {
                Some(&outcome) => outcome,
                None => {
                    let mut binder = Binder {
                        folder: cx.folder(model.classes[class].members[0]),
                        cx,
                        model,
                        machine: &machine,
                        site: instance.site,
                        disqualified: false,
                        missed: Missed::default(),
                    };
                    let behavior = binder.bind(instance)?.map(|body| {
                        let subunit =
                            instance.site.subunit.map(|subunit| program.subunits[subunit].header.name);
                        behaviors.push(Behavior {
                            unit: instance.unit(),
                            subunit,
                            instance: id,
                            is_variant: instance.conditional,
                            class,
                            body,
                        })
                    });
                    *known.entry(key).or_insert((behavior, binder.missed))
                }
            };
            if missed.name {
                expanded.misses.push((id, class));
            }
            if missed.ty {
                expanded.type_misses.push((id, class));
            }
            if let Some(behavior) = behavior {
                entries.push(Entry { class, place, behavior });
            }
        }
    }
    let (mut rows, row_items) = sort_into_rows(ties, entries);
    inherit_rows(ties, &mut rows);
    Ok(Cpu { machine, behaviors, rows, row_items })
}

fn untied_classes(ties: &Ties) -> Vec<(SchedClassId, u32)> {
    let untied =
        ties.classes.entries().filter(|(_, class)| class.subunits.is_empty() && class.parents.is_empty());
    untied.map(|(id, _)| (id, 0)).collect()
}

type Rows = IdVec<SchedClassId, Range<u32>>;

/// A counting sort by class, since most classes have one entry.
fn sort_into_rows(ties: &Ties, entries: Vec<Entry>) -> (Rows, Vec<BehaviorId>) {
    let mut rows = ties.classes.map(|_| 0..0);
    for entry in &entries {
        rows[entry.class].end += 1;
    }
    let mut start = 0;
    for class in ties.classes.ids() {
        let count = rows[class].end;
        rows[class] = start..start;
        start += count;
    }
    let mut sorted = vec![(0, 0); entries.len()];
    for entry in entries {
        sorted[rows[entry.class].end as usize] = (entry.place, entry.behavior.0);
        rows[entry.class].end += 1;
    }
    for row in rows.iter() {
        sorted[row.start as usize..row.end as usize].sort_unstable();
    }
    (rows, sorted.into_iter().map(|(_, behavior)| BehaviorId(behavior)).collect())
}

/// Gives `derived` opcodes the behaviors of their parent, where they have none of their own.
fn inherit_rows(ties: &Ties, rows: &mut Rows) {
    let mut children: Map<SchedClassId, Vec<SchedClassId>> = Map::default();
    for (id, class) in ties.classes.entries() {
        for &parent in &class.parents {
            children.entry(parent).or_default().push(id);
        }
    }
    if children.is_empty() {
        return;
    }
    let mut givers: VecDeque<_> = rows.ids().filter(|&id| !rows[id].is_empty()).collect();
    while let Some(parent) = givers.pop_front() {
        for &child in children.get(&parent).into_iter().flatten() {
            if rows[child].is_empty() {
                rows[child] = rows[parent].clone();
                givers.push_back(child);
            }
        }
    }
}
