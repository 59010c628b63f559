//! Gives each class of instructions its row of behaviors on one CPU.

use super::bind::{Binder, Missed};
use super::context::{Context, Exhausted};
use super::instances::{Instance, Node};
use super::overrides::Overrides;
use super::resources::Scopes;
use super::rules;
use super::ties::Ties;
use crate::id::{IdVec, Map};
use crate::model::{
    Behavior, BehaviorId, ClassTiming, Cpu, InstanceId, InstructionId, ListedClass, Machine, Model,
    SchedClassId,
};
use crate::resolve::Purpose;
use crate::source::Span;
use std::collections::VecDeque;
use std::ops::Range;

/// One CPU's part of the expansion.
#[derive(Debug, Default)]
pub struct Expanded {
    pub instances: IdVec<InstanceId, Instance>,
    pub overrides: Overrides,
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
    behaviors.reserve(expanded.instances.len());
    let mut entries = Vec::with_capacity(ties.classes.len());
    // Classes that an instance cannot tell apart share one binding.
    let mut known = Map::default();
    expanded.overrides = Overrides::new(cx, model, ties, &expanded.instances);
    for (id, instance) in expanded.instances.entries() {
        let clients = match instance.site.subunit {
            Some(subunit) => &ties.clients[subunit],
            None => &untied_classes(ties),
        };
        cx.spend(clients.len() / 2, machine.name.span)?;
        let purpose = instance.site.subunit.map(|subunit| &program.purposes[subunit]);
        known.clear();
        known.shrink_to(64);
        for &(class, place) in clients {
            let displaced =
                |subunit| expanded.overrides.in_place_of(program, subunit, class) != Some(subunit);
            if instance.site.subunit.is_some_and(displaced) {
                continue;
            }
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
                            is_listed: matches!(purpose, Some(Purpose::Listed(_))),
                            overriding: instance.site.overriding(program),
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
    inherit_rows(ties, &expanded.overrides, &mut rows);
    Ok(Cpu { machine, behaviors, rows, row_items, class_timings: Vec::new(), outline: Default::default() })
}

/// Binds each of the target's classes alone, to the first instruction that lists it.
pub(super) fn time_classes(
    cx: &mut Context,
    model: &Model,
    machine: &mut Machine,
    scopes: &Scopes,
) -> Result<Vec<ClassTiming>, Exhausted> {
    let program = cx.program;
    let mut timings = Vec::new();
    for (&name, timed) in &program.timed[machine.cpu] {
        let Some(target) = program.target_classes.get(&name).filter(|_| !model.instructions.is_empty())
        else {
            continue;
        };
        let example = target.example.unwrap_or(InstructionId(0));
        let instance = rules::class_alone(cx, machine, scopes, timed.name, target.writes)?;
        let mut binder = Binder {
            folder: cx.folder(example),
            cx,
            model,
            machine,
            site: instance.site,
            disqualified: false,
            missed: Missed::default(),
        };
        let is_plain = |node: &Node| match node {
            Node::Rule(rule) => rule.caller.is_some() && rule.phase.is_some(),
            Node::Fus { bound, .. } => bound.is_some(),
            Node::If(_) => false,
        };
        let behavior = Behavior {
            unit: None,
            subunit: Some(timed.name),
            instance: InstanceId(0),
            class: model.class_of(example),
            is_variant: instance.conditional,
            is_listed: true,
            overriding: None,
            body: binder.body(&instance.rules, false)?,
        };
        let class = ListedClass { name, writes: target.writes };
        timings.push(ClassTiming { class, behavior, is_plain: instance.rules.iter().all(is_plain) });
    }
    Ok(timings)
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
fn inherit_rows(ties: &Ties, overrides: &Overrides, rows: &mut Rows) {
    let mut children: Map<SchedClassId, Vec<SchedClassId>> = Map::default();
    for (id, class) in ties.classes.entries().filter(|(id, _)| !overrides.takes(*id)) {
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
