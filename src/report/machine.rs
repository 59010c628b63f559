//! What the drawing of one CPU shows: slots, units, and the wires that join units.

use crate::id::{OrderedMap, OrderedSet, Set};
use crate::model::{Behavior, Case, Cpu, Machine, Model, Path};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

type Units = BTreeSet<u32>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drawing<'a> {
    name: &'a str,
    processors: Vec<&'a str>,
    issue_width: u32,
    reorder_buffer: u32,
    first_execute: i32,
    slots: Vec<String>,
    units: Vec<Unit<'a>>,
    wires: Vec<Wire>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Unit<'a> {
    name: &'a str,
    cluster: Option<&'a str>,
    kinds: Vec<&'a str>,
    slots: Vec<u32>,
    all_slots: bool,
}

/// A `group` of the units `from` or a `resource` that they claim; or a
/// `forward` or `bypass` that saves `cycles` on the way to those `to`.
#[derive(Serialize)]
struct Wire {
    kind: &'static str,
    name: String,
    cycles: i32,
    from: Units,
    to: Units,
}

pub fn describe<'a>(model: &'a Model, cpu: &Cpu) -> Drawing<'a> {
    let machine = &cpu.machine;
    let units = machine.units.iter().map(|unit| Unit {
        name: model.text(unit.name),
        cluster: unit.cluster.map(|name| model.text(name)),
        kinds: unit.templates.iter().map(|template| model.text(template.name)).collect(),
        slots: unit.slots.iter().map(|slot| slot.0).collect(),
        all_slots: unit.needs_all_slots,
    });
    Drawing {
        name: model.cpu_name(machine.cpu),
        processors: machine.processors.iter().map(|&name| model.text(name)).collect(),
        issue_width: machine.issue_width,
        reorder_buffer: machine.reorder_buffer,
        first_execute: machine.first_execute,
        slots: machine.slots.ids().map(|id| machine.slot_name(&model.names, id)).collect(),
        units: units.collect(),
        wires: [forwards(machine), bypasses(model, cpu), resources(model, cpu), groups(model, cpu)]
            .into_iter()
            .flatten()
            .collect(),
    }
}

/// The resources that units claim. A pool is one wire.
fn resources(model: &Model, cpu: &Cpu) -> Vec<Wire> {
    let mut claimants = cpu.machine.resources.map(|_| Units::new());
    for path in cpu.behaviors.iter().flat_map(paths) {
        let units: Units = path.units(&cpu.machine).iter().map(|unit| unit.0).collect();
        path.parts.iter().map(|part| part.body).for_each(|body| {
            let members = body.claims.iter().flat_map(|claim| claim.members.iter());
            members.for_each(|&member| claimants[member].extend(&units));
        });
    }
    let mut pools = OrderedMap::<_, (usize, Units)>::default();
    for (id, resource) in cpu.machine.resources.entries() {
        let mut pool = resource.clone();
        pool.index = None;
        let (size, units) = pools.entry(pool.full_name(&model.names)).or_default();
        *size += 1;
        units.extend(&claimants[id]);
    }
    let wires = pools.into_iter().map(|(name, (size, from))| {
        let name = if size > 1 { format!("{name} ×{size}") } else { name };
        Wire { kind: "resource", name, cycles: 0, from, to: Units::new() }
    });
    wires.collect()
}

/// The groups that some `fus` rule names on this CPU.
fn groups(model: &Model, cpu: &Cpu) -> Vec<Wire> {
    let mut used = Set::default();
    for behavior in cpu.behaviors.iter() {
        behavior.body.walk(&mut |body| {
            used.extend(body.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind))
        });
    }
    let groups =
        cpu.machine.kinds.entries().filter(|(id, kind)| !kind.members.is_empty() && used.contains(id));
    let wires = groups.map(|(_, kind)| Wire {
        kind: "group",
        name: model.text(kind.name).to_owned(),
        cycles: 0,
        from: kind.instances.iter().map(|unit| unit.0).collect(),
        to: Units::new(),
    });
    wires.collect()
}

/// Producers that reach the same consumers in the same time share a wire.
fn forwards(machine: &Machine) -> Vec<Wire> {
    let mut consumers = BTreeMap::<_, Units>::new();
    for (&(from, to), forward) in machine.forwards.iter().filter(|entry| entry.1.cycles != 0) {
        consumers.entry((from.0, forward.cycles)).or_default().insert(to.0);
    }
    let mut producers = OrderedMap::<_, Units>::default();
    for ((from, cycles), to) in consumers {
        producers.entry((cycles, to)).or_default().insert(from);
    }
    let wire = |((cycles, to), from)| Wire { kind: "forward", name: "forward".into(), cycles, from, to };
    producers.into_iter().map(wire).collect()
}

/// Tags that join the same units in the same time share a wire.
fn bypasses(model: &Model, cpu: &Cpu) -> Vec<Wire> {
    let (mut writers, mut readers) = (BTreeMap::<_, Units>::new(), BTreeMap::<_, Units>::new());
    for path in cpu.behaviors.iter().flat_map(paths) {
        let units: Units = path.units(&cpu.machine).iter().map(|unit| unit.0).collect();
        path.parts.iter().map(|part| part.body).for_each(|body| {
            for access in &body.accesses {
                if let Some(tag) = access.tag {
                    writers.entry(&model.names[tag]).or_default().extend(&units);
                }
                let Some(bypass) = &access.bypass else { continue };
                for &tag in &bypass.tags {
                    readers.entry((model.text(tag), bypass.cycles)).or_default().extend(&units);
                }
            }
        });
    }
    let mut tags = OrderedMap::<_, OrderedSet<_>>::default();
    for ((tag, cycles), to) in readers {
        if let Some(from) = writers.get(tag) {
            tags.entry((cycles, from.clone(), to)).or_default().insert(tag);
        }
    }
    // A long label would be taller than the drawing, so its tags go on several wires.
    const MOST_TAGS: usize = 2;
    let mut wires = Vec::new();
    for ((cycles, from, to), tags) in tags {
        let wire = |tags: &[&str]| Wire {
            kind: "bypass",
            name: tags.join(", "),
            cycles,
            from: from.clone(),
            to: to.clone(),
        };
        wires.extend(Vec::from_iter(tags).chunks(MOST_TAGS).map(wire));
    }
    wires
}

/// One for each case, so that the arms of an `if` are not pooled.
pub fn paths(behavior: &Behavior) -> Vec<Path<'_>> {
    let cases = Case::list(&[behavior]).unwrap_or_else(|_| vec![Case::any_arm(&[behavior])]);
    cases.into_iter().flat_map(|case| case.paths).collect()
}
