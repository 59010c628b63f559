//! One CPU's figures and diagrams for every class, with equal ones stored once.

use super::diagram::{self, Event};
use crate::driver::Compilation;
use crate::explain::throughput::Meter;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::model::coverage::Coverage;
use crate::model::{Behavior, BehaviorId, Cpu, CpuId, Direction, Leaf, Model, Overriding, SchedClassId};
use crate::runtime::Opcode;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Timings<'a> {
    /// Each class's place in `timings`.
    rows: Vec<usize>,
    timings: Vec<Timing>,
    schedules: Vec<Schedule>,
    events: Vec<Event>,
    phases: BTreeMap<i32, &'a str>,
}

/// Coverage, latency, a place in `schedules`, and the results that are defaulted.
#[derive(Serialize, PartialEq, Eq, Hash)]
struct Timing(u8, Option<u32>, usize, String);

/// What follows from a class's behaviors alone.
#[derive(Serialize)]
struct Schedule {
    throughput: Option<f64>,
    uops: Option<u32>,
    units: String,
    ways: Vec<Alternative>,
}

/// Behaviors that differ only in their unit.
#[derive(Serialize)]
struct Alternative {
    /// What the rules are, in words that `names` may go on from: `subunit`, `override with class`, ...
    origin: &'static str,
    names: String,
    units: Vec<String>,
    /// Places in `Timings::events`.
    events: Vec<usize>,
}

pub fn gather(compilation: &Compilation, id: CpuId) -> Timings<'_> {
    let Compilation { model, .. } = compilation;
    let (cpu, queries) = (&model.cpus[id], compilation.cpu(id));
    let mut events = OrderedSet::default();
    let diagrams = cpu.behaviors.map(|behavior| {
        let shape = model.class_shape(behavior.class);
        let own = diagram::events(model, &cpu.machine, shape, &behavior.body);
        own.into_iter().map(|event| events.insert_full(event).0).collect::<Vec<_>>()
    });
    let (mut timings, mut schedules, mut by_row) = (OrderedSet::default(), Vec::new(), Map::default());
    let (mut rows, mut meter) = (Vec::new(), Meter::default());
    for (class, own) in model.classes.entries() {
        let (row, opcode) = (cpu.row(class), Opcode(own.members[0].0));
        let schedule = *by_row.entry(row).or_insert_with(|| {
            schedules.push(Schedule {
                throughput: meter.reciprocal(queries, cpu, row, opcode),
                uops: queries.micro_ops(opcode),
                units: units(model, cpu, row),
                ways: ways(model, cpu, row.iter().map(|&id| (id, &diagrams[id][..]))),
            });
            schedules.len() - 1
        });
        let coverage = Coverage::of(model, id, class) as u8;
        rows.push(
            timings
                .insert_full(Timing(
                    coverage,
                    queries.latency(opcode),
                    schedule,
                    defaulted(model, cpu, class),
                ))
                .0,
        );
    }
    let events: Vec<_> = events.into_iter().collect();
    Timings {
        rows,
        timings: timings.into_iter().collect(),
        schedules,
        phases: diagram::phase_names(model, &cpu.machine, &events),
        events,
    }
}

fn ways<'a>(
    model: &Model,
    cpu: &Cpu,
    row: impl Iterator<Item = (BehaviorId, &'a [usize])>,
) -> Vec<Alternative> {
    let mut units = OrderedMap::<_, OrderedSet<_>>::default();
    for (id, events) in row {
        let behavior = &cpu.behaviors[id];
        units.entry((origin(model, behavior), events)).or_default().extend(behavior.unit);
    }
    let ways = units.into_iter().map(|(((origin, names), events), units)| Alternative {
        origin,
        names,
        units: units.into_iter().map(|unit| cpu.machine.unit_name(&model.names, unit)).collect(),
        events: events.to_vec(),
    });
    ways.collect()
}

/// What kind of text a behavior's rules come from, and the names that go with it.
fn origin(model: &Model, behavior: &Behavior) -> (&'static str, String) {
    let Some(name) = behavior.subunit else { return ("default rules", String::new()) };
    if behavior.is_listed {
        let classes = model.classes[behavior.class].listed.iter().map(|class| &model.names[class.name]);
        let classes = Vec::from_iter(classes.collect::<OrderedSet<_>>());
        return (if classes.len() == 1 { "class" } else { "classes" }, classes.join(", "));
    }
    let name = model.text(name).to_owned();
    match behavior.overriding {
        None => ("subunit", name),
        Some(Overriding::WithClass) => ("override with class", name),
        Some(Overriding::OfSubunit) => ("override of subunit", name),
        Some(Overriding::Instructions) => ("override", String::new()),
    }
}

/// `L1 | L2` for alternatives and cases, and `Port0 + Port23` for the kinds that one case's `fus` rules name.
fn units(model: &Model, cpu: &Cpu, row: &[BehaviorId]) -> String {
    let mut alternatives = OrderedSet::default();
    for behavior in row.iter().map(|&id| &cpu.behaviors[id]) {
        let unit = behavior.unit.map(|unit| cpu.machine.unit_name(&model.names, unit));
        for path in super::machine::paths(behavior) {
            let items = path.parts.iter().flat_map(|part| &part.body.fus).flat_map(|fus| &fus.items);
            let kinds = items.filter(|item| item.kind.is_some()).map(|item| &model.names[item.name]);
            let names: OrderedSet<&str> = unit.as_deref().into_iter().chain(kinds).collect();
            alternatives.insert(Vec::from_iter(names).join(" + "));
        }
    }
    Vec::from_iter(alternatives.into_iter().filter(|text| !text.is_empty())).join(" | ")
}

/// The results that some behavior leaves to the default latency.
fn defaulted(model: &Model, cpu: &Cpu, class: SchedClassId) -> String {
    let is_untimed = |&(index, leaf): &(u32, &Leaf)| {
        let times = |behavior: &Behavior| behavior.subunit.is_some() && behavior.body.times(index, leaf);
        leaf.direction == Direction::Out && leaf.is_register() && !cpu.behaviors_of(class).all(times)
    };
    let results = (0..).zip(&model.class_shape(class).leaves).filter(is_untimed);
    results.map(|(_, leaf)| &model.names[leaf.path]).collect::<Vec<_>>().join(", ")
}
