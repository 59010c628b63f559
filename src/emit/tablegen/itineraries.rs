//! Gives instructions their itinerary classes, and writes each CPU's `ProcessorItineraries`.

use super::demands::{Atom, Demands};
use super::operands::Layout;
use super::stages::{Cycle, Itinerary, Stage};
use super::text::{joined, line, record, reference};
use super::{Export, Table, overlay, resources};
use crate::id::{IdVec, Map, OrderedMap, OrderedSet};
use crate::model::{CpuId, InstructionId, SchedClassId};
use crate::source::Span;
use std::collections::BTreeSet;

/// The bits of LLVM's mask.
const MOST_UNITS: usize = 64;

type ByClass = IdVec<SchedClassId, Option<Itinerary>>;
/// By the name of the itinerary class.
type Entries = OrderedMap<String, Itinerary>;

#[derive(Default)]
pub struct Itineraries {
    /// The CPUs that can be written as itineraries.
    pub cpus: Map<CpuId, Entries>,
    /// In standalone output, the itinerary class that mdlc makes up for each class.
    pub own_classes: OrderedMap<SchedClassId, String>,
}

fn setting_span(export: &Export, cpu: CpuId) -> Span {
    let model = export.input.model;
    let setting = model.cpu_settings(cpu).get(None, "Itineraries");
    setting.map_or(model.cpus[cpu].machine.name.span, |setting| setting.span)
}

fn lower(export: &mut Export, cpu: CpuId, cause: &str) {
    let cause = format!("this CPU cannot be written as itineraries: {cause}");
    export.approximate(setting_span(export, cpu), &cause, "a per-operand model that understates no latency");
}

fn name<'a>(export: &Export<'a>, instruction: InstructionId) -> &'a str {
    export.input.model.text(export.input.model.instructions[instruction].name)
}

impl Itineraries {
    pub fn new(export: &mut Export, layouts: &IdVec<SchedClassId, Layout>) -> Self {
        let input = export.input;
        let (mut all, mut possible) = (Itineraries::default(), Vec::new());
        for &cpu in input.cpus.iter().filter(|&&cpu| input.model.cpus[cpu].machine.itineraries) {
            match by_class(export, cpu, layouts) {
                Ok(itineraries) => possible.push((cpu, itineraries)),
                Err(cause) => lower(export, cpu, &cause),
            }
        }
        if possible.is_empty() {
            return all;
        }
        let mut classes = OrderedMap::default();
        if export.options.standalone {
            let mut names = Map::default();
            for (id, class) in input.model.classes.entries() {
                let key: Vec<_> = possible.iter().map(|(_, itineraries)| &itineraries[id]).collect();
                if key.iter().any(|itinerary| itinerary.is_some()) {
                    let wanted = format!("{}Itinerary_{}", export.stem, name(export, class.members[0]));
                    let name = names.entry(key).or_insert_with(|| export.names.fresh(&wanted));
                    classes.entry(name.clone()).or_insert_with(|| vec![class.members[0]]);
                    all.own_classes.insert(id, name.clone());
                }
            }
        } else {
            classes = overlay::itinerary_classes(input.model);
        }
        for (cpu, itineraries) in &possible {
            match entries(export, &classes, itineraries) {
                Ok(entries) => _ = all.cpus.insert(*cpu, entries),
                Err(cause) => lower(export, *cpu, &cause),
            }
        }
        all
    }
}

fn by_class(
    export: &mut Export,
    id: CpuId,
    layouts: &IdVec<SchedClassId, Layout>,
) -> Result<ByClass, String> {
    let model = export.input.model;
    let (cpu, demands) = (&model.cpus[id], Demands::new(&model.cpus[id]));
    if !cpu.machine.forwards.is_empty() {
        return Err("it has `forward` statements".to_owned());
    }
    let of_class = |(class, layout)| {
        Itinerary::of(export, (cpu, &demands), layout, cpu.behaviors_of(class))
            .map_err(|obstacle| format!("`{}` {obstacle}", name(export, model.classes[class].members[0])))
    };
    layouts.entries().map(of_class).collect()
}

fn entries(
    export: &Export,
    classes: &OrderedMap<String, Vec<InstructionId>>,
    itineraries: &ByClass,
) -> Result<Entries, String> {
    let mut entries = Entries::default();
    for (class, members) in classes {
        let own = |&member: &InstructionId| {
            Some((member, itineraries[export.input.model.class_of(member)].as_ref()?))
        };
        let mut supported = members.iter().filter_map(own);
        let Some((first, mut merged)) = supported.next().map(|it| (it.0, it.1.clone())) else { continue };
        if let Some((odd, _)) = supported.find(|(_, other)| !merged.absorb(other)) {
            return Err(format!(
                "`{}` differs from others of the target's class `{class}`",
                name(export, odd)
            ));
        }
        if merged.has_gap() {
            return Err(format!("the class of `{}` has a result that no rule mentions", name(export, first)));
        }
        // That is what LLVM gives a class that has no entry.
        if !merged.stages.is_empty() || merged.length() > 0 || merged.micro_ops != 0 {
            entries.insert(class.clone(), merged);
        }
    }
    match units(&entries).len() {
        count if count > MOST_UNITS => Err(format!("it has {count} units, and LLVM allows {MOST_UNITS}")),
        _ => Ok(entries),
    }
}

/// Single units in the order of their declarations, and then the spare and the combined ones.
fn units(entries: &Entries) -> Vec<Vec<Atom>> {
    let choices = || entries.values().flat_map(|entry| &entry.stages).flat_map(|stage| &stage.choices);
    let single: BTreeSet<_> = choices().flatten().map(|&atom| vec![atom]).collect();
    let combined: BTreeSet<_> = choices().filter(|choice| choice.len() != 1).cloned().collect();
    single.into_iter().chain(combined).collect()
}

/// Adds the records, and returns the name of the `ProcessorItineraries`.
pub fn write(export: &mut Export, cpu: CpuId, entries: &Entries, stem: &str, text: &mut String) -> String {
    let (model, machine) = (export.input.model, &export.input.model.cpus[cpu].machine);
    let span = setting_span(export, cpu);
    let mut unit_names = OrderedMap::default();
    for unit in units(entries) {
        let parts: Vec<_> = unit.iter().map(|&atom| resources::atom_name(model, machine, atom)).collect();
        let label = if parts.is_empty() { "Idle".to_owned() } else { parts.join("_and_") };
        let name = export.names.fresh(&format!("{stem}_{label}"));
        record(text, 0, &format!("{name} : FuncUnit"), &[]);
        unit_names.insert(unit, name);
    }
    let combination = |(unit, name): (&Vec<Atom>, &String)| {
        format!("ComboFuncData<{name}, [{}]>", joined(unit.iter().map(|&atom| &unit_names[&vec![atom]])))
    };
    let combined = joined(unit_names.iter().filter(|it| it.0.len() > 1).map(combination));
    if !combined.is_empty() {
        let cause = "a stage here chooses between sets of units, which only LLVM's packetizer understands";
        export.approximate(span, cause, "`ComboFuncUnits`, which the scoreboard takes for other units");
        let name = export.names.fresh(&format!("{stem}_Combinations"));
        record(text, 0, &format!("{name} : ComboFuncUnits<[{combined}]>"), &[]);
    }
    let timed = || {
        let cycles = entries.values().flat_map(|entry| entry.operands.values());
        cycles.filter_map(|cycle| if let Cycle::At(phase, tag) = *cycle { Some((phase, tag)) } else { None })
    };
    let mut bypasses = OrderedMap::default();
    for tag in timed().filter_map(|it| it.1).collect::<OrderedSet<_>>() {
        let name = export.names.fresh(&format!("{stem}_Bypass_{}", &model.names[tag]));
        record(text, 0, &format!("{name} : Bypass"), &[]);
        bypasses.insert(tag, name);
    }
    // LLVM treats a read that comes this long after every write as one with no cycle.
    let never = timed().map(|it| it.0).max().unwrap_or(0) + 2;

    let name = export.names.fresh(&format!("{stem}_Itineraries"));
    let lists = format!("[{}], [{}]", joined(unit_names.values()), joined(bypasses.values()));
    line(text, 0, &format!("def {name} : ProcessorItineraries<{lists}, ["));
    let (mut stage_lists, mut cycle_lists) = (OrderedMap::default(), OrderedSet::default());
    for (index, (class, entry)) in entries.iter().enumerate() {
        let operand = |position| match entry.operands.get(&position) {
            Some(&Cycle::At(phase, tag)) => (phase, tag.map_or("NoBypass", |tag| &bypasses[&tag])),
            Some(_) => (never, "NoBypass"),
            None => (machine.first_execute.max(0).into(), "NoBypass"),
        };
        let operands: Vec<_> = (0..entry.length()).map(operand).collect();
        let tagged = operands.iter().rposition(|it| it.1 != "NoBypass").map_or(0, |last| last + 1);
        let stages = stage_list(&entry.stages, &unit_names);
        let mut arguments = vec![
            reference("InstrItinClass", class),
            format!("[{}]", joined(&stages)),
            format!("[{}]", joined(operands.iter().map(|it| it.0))),
            format!("[{}]", joined(operands[..tagged].iter().map(|it| it.1))),
            entry.micro_ops.to_string(),
        ];
        while arguments.len() > 2 && ["1", "[]"].contains(&&*arguments[arguments.len() - 1]) {
            arguments.pop();
        }
        let comma = if index + 1 < entries.len() { "," } else { "" };
        line(text, 2, &format!("InstrItinData<{}>{comma}", joined(arguments)));
        if entry.micro_ops > i16::MAX.into() {
            export.overflow(span, "a number of micro-ops of this CPU", i16::MAX.into());
        }
        stage_lists.insert(joined(&stages), stages.len());
        cycle_lists.insert(operands);
    }
    *text += "]>;\n\n";
    export.add_rows(span, Table::Stages, stage_lists.values().sum());
    export.add_rows(span, Table::OperandCycles, cycle_lists.iter().map(Vec::len).sum());
    name
}

fn stage_list(stages: &[Stage], unit_names: &OrderedMap<Vec<Atom>, String>) -> Vec<String> {
    let stage = |(at, stage): (usize, &Stage)| {
        let next = stages.get(at + 1).map_or(stage.cycles, |next| next.start - stage.start);
        let rest = match (next == stage.cycles, stage.weak) {
            (true, false) => String::new(),
            (false, false) => format!(", {next}"),
            (_, true) => format!(", {next}, Reserved"),
        };
        let units = joined(stage.choices.iter().map(|choice| &unit_names[choice]));
        format!("InstrStage<{}, [{units}]{rest}>", stage.cycles)
    };
    stages.iter().enumerate().map(stage).collect()
}
