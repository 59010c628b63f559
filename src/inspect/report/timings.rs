//! One CPU's figures and diagrams for every class, with equal ones stored once.

use super::diagram::{self, Event};
use super::throughput::Meter;
use crate::driver::Compilation;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::lint::coverage::Coverage;
use crate::resolve::{CpuId, Program};
use crate::runtime::Opcode;
use crate::specialize::{BehaviorId, Cpu};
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

/// Coverage, latency, and a place in `schedules`.
#[derive(Serialize, PartialEq, Eq, Hash)]
struct Timing(u8, Option<u32>, usize);

/// What follows from a class's behaviors alone.
#[derive(Serialize)]
struct Schedule {
    throughput: Option<f64>,
    uops: Option<u32>,
    units: String,
    ways: Vec<Way>,
}

/// Behaviors that differ only in their unit.
#[derive(Serialize)]
struct Way {
    subunit: String,
    units: Vec<String>,
    /// Places in `Timings::events`.
    events: Vec<usize>,
}

pub fn gather(compilation: &Compilation, id: CpuId) -> Timings<'_> {
    let Compilation { program, model, .. } = compilation;
    let (cpu, queries) = (&model.cpus[id], compilation.cpu(id));
    let mut events = OrderedSet::default();
    let diagrams = cpu.behaviors.map(|behavior| {
        let shape = &program.shapes[model.ties.classes[behavior.class].shape];
        let own = diagram::events(program, &cpu.machine, shape, &behavior.body);
        own.into_iter().map(|event| events.insert_full(event).0).collect::<Vec<_>>()
    });
    let (mut timings, mut schedules, mut by_row) = (OrderedSet::default(), Vec::new(), Map::default());
    let (mut rows, mut meter) = (Vec::new(), Meter::default());
    for (class, own) in model.ties.classes.entries() {
        let (row, opcode) = (cpu.row(class), Opcode(own.members[0].0));
        let schedule = *by_row.entry(row).or_insert_with(|| {
            schedules.push(Schedule {
                throughput: meter.reciprocal(queries, cpu, row, opcode),
                uops: queries.micro_ops(opcode),
                units: units(program, cpu, row),
                ways: ways(program, cpu, row.iter().map(|&id| (id, &diagrams[id][..]))),
            });
            schedules.len() - 1
        });
        let coverage = Coverage::of(program, model, id, class) as u8;
        rows.push(timings.insert_full(Timing(coverage, queries.latency(opcode), schedule)).0);
    }
    let events: Vec<_> = events.into_iter().collect();
    Timings {
        rows,
        timings: timings.into_iter().collect(),
        schedules,
        phases: diagram::phase_names(program, &cpu.machine, &events),
        events,
    }
}

fn ways<'a>(program: &Program, cpu: &Cpu, row: impl Iterator<Item = (BehaviorId, &'a [usize])>) -> Vec<Way> {
    let mut units = OrderedMap::<_, OrderedSet<_>>::default();
    for (id, events) in row {
        let instance = &cpu.instances[cpu.behaviors[id].instance];
        units.entry((instance.site.subunit, events)).or_default().extend(instance.unit());
    }
    let ways = units.into_iter().map(|((subunit, events), units)| Way {
        subunit: subunit.map_or("default", |id| program.subunit_name(id)).to_owned(),
        units: units.into_iter().map(|unit| cpu.machine.unit_name(program, unit)).collect(),
        events: events.to_vec(),
    });
    ways.collect()
}

/// `L1 | L2` for alternatives, and `Port0 + Port23` for the kinds that one behavior's `fus` rules name.
fn units(program: &Program, cpu: &Cpu, row: &[BehaviorId]) -> String {
    let alternatives = row.iter().map(|&id| {
        let behavior = &cpu.behaviors[id];
        let unit = cpu.instances[behavior.instance].unit().map(|unit| cpu.machine.unit_name(program, unit));
        let mut names: OrderedSet<&str> = unit.as_deref().into_iter().collect();
        behavior.body.walk(&mut |body| {
            let items = body.fus.iter().flat_map(|fus| &fus.items).filter(|item| item.kind.is_some());
            names.extend(items.map(|item| &program.names[item.name]));
        });
        Vec::from_iter(names).join(" + ")
    });
    Vec::from_iter(alternatives.filter(|text| !text.is_empty()).collect::<OrderedSet<_>>()).join(" | ")
}
