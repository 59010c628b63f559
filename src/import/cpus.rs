//! Finds the target's models, and writes each CPU's definition.

use super::layout::{Namespace, fill, identifier, quoted};
use super::per_operand::{self, is_real};
use super::predicates::Predicates;
use super::records::{Record, Records, natural_key};
use super::schedule::Index;
use super::sets::Sets;
use super::timing::Cpu;
use super::{Losses, itineraries};
use crate::id::{OrderedMap, OrderedSet, Set};
use std::fmt::Write;

/// A model that has both itineraries and per-operand timing makes two CPUs; its processors select the first.
pub fn find<'a>(
    records: &'a Records,
    sets: &mut Sets<'a>,
    predicates: &mut Predicates<'a>,
    losses: &mut Losses,
) -> Vec<Cpu<'a>> {
    let has_entries = |itineraries: &Record| !itineraries.list("IID").is_empty();
    let models = records.of_class("SchedMachineModel").filter(|model| !model.flag("NoModel"));
    let mut users: OrderedMap<Record, (Record, Vec<&str>)> =
        models.map(|model| (model, (model, Vec::new()))).collect();
    let mut seen = Set::default();
    for processor in records.of_class("Processor").filter(|processor| seen.insert(processor.text("Name"))) {
        let Some(model) = processor.record("SchedModel") else { continue };
        if let Some(key) = processor
            .record("ProcItin")
            .filter(has_entries)
            .or(Some(model).filter(|model| !model.flag("NoModel")))
        {
            users.entry(key).or_insert((model, Vec::new())).1.push(processor.text("Name"));
        }
    }
    let (index, instructions) = (Index::new(records), records.of_class("Instruction").collect::<Vec<_>>());
    let (mut cpus, mut per_operand, mut names) = (Vec::new(), Vec::new(), Namespace::default());
    for (key, (model, mut processors)) in users {
        processors.sort_by_cached_key(|name| natural_key(name));
        let mut blank = |suffix| {
            let (name, processors) =
                (names.take([format!("{}{suffix}", key.name())]), std::mem::take(&mut processors));
            Cpu {
                name,
                model,
                processors,
                resources: Vec::new(),
                has_itineraries: false,
                timings: Vec::new(),
                timing_of: Vec::new(),
                core: String::new(),
            }
        };
        let table = Some(key).filter(has_entries).or(model.record("Itineraries").filter(has_entries));
        let has_writes = ["WriteRes", "SchedWriteRes", "ItinRW"]
            .into_iter()
            .any(|class| index.of(Some(key), class).next().is_some());
        if table.is_some() || !has_writes {
            let mut cpu = blank("");
            table.into_iter().for_each(|table| itineraries::word(&mut cpu, table, &instructions, losses));
            cpus.push(cpu);
        }
        if has_writes {
            per_operand.push((cpus.len(), per_operand::resolve(&index, model, &instructions, sets, losses)));
            cpus.push(blank(if table.is_some() { "_PerOperand" } else { "" }));
        }
    }
    let (mut seen, mut shared) = (Set::default(), Set::default());
    for &resource in per_operand.iter().flat_map(|(_, model)| &model.resources) {
        // A group belongs to every CPU that has its members.
        shared.extend((!seen.insert(resource)).then_some(resource));
        if !is_real(resource) {
            losses.add::<()>("resources with no units", resource.name());
        }
    }
    let groups: Vec<Record> = seen
        .iter()
        .copied()
        .filter(|group| {
            group.is("ProcResGroup") && group.records("Resources").all(|member| shared.contains(&member))
        })
        .collect();
    shared.extend(groups);
    per_operand.iter().for_each(|(at, model)| model.word(&mut cpus[*at], &index, &shared, predicates));
    cpus
}

/// The settings that keep what TableGen output would otherwise put right.
fn oddities(cpu: &Cpu) -> Vec<String> {
    let mut settings = Vec::new();
    let leaves: Vec<_> = cpu.timings.iter().map(|timing| timing.0.tree.leaves()).collect();
    if !cpu.model.flag("EnableIntervals") && leaves.iter().flatten().any(|rules| rules.starts_late) {
        settings.push("EnableIntervals = false;".to_owned());
    }
    if leaves.iter().flatten().all(|rules| rules.unknown_latency.is_none()) {
        return settings;
    }
    for (instruction, timing) in cpu.model.records.of_class("Instruction").zip(&cpu.timing_of) {
        if let Some(latency) = timing.and_then(|at| leaves[at].iter().find_map(|rules| rules.unknown_latency))
        {
            settings.push(format!("{}.UnknownLatency = {latency};", identifier(instruction.name())));
        }
    }
    settings
}

fn buffer(resource: Record) -> String {
    resource.number("BufferSize").filter(|&size| size >= 0).map_or(String::new(), |size| format!("<{size}>"))
}

fn numbered(name: &str, count: i64) -> String {
    if count == 1 { name.trim_end_matches('_').to_owned() } else { format!("{name}[0..{}]", count - 1) }
}

pub fn definition(cpu: &Cpu, losses: &mut Losses) -> String {
    let model = cpu.model;
    let parameter = |field| model.number(field).filter(|&value| value >= 0);
    let mut text = match &cpu.processors[..] {
        [] => format!("cpu {} {{\n", cpu.name),
        processors => {
            fill(&format!("cpu {}(", cpu.name), processors.iter().map(|name| quoted(name)), ", ", ") {\n")
        }
    };
    let defaults = [("LOAD_PHASE", "LoadLatency"), ("HIGH_PHASE", "HighLatency")];
    let defaults: Vec<_> = defaults
        .iter()
        .filter_map(|(phase, field)| Some(format!("{phase} = {}", parameter(field)?)))
        .collect();
    if !defaults.is_empty() {
        _ = writeln!(text, "  phases defaults {{ {} }}", defaults.join(", "));
    }
    if parameter("IssueWidth") == Some(0) {
        losses.add::<()>("an `IssueWidth` of 0, which became 1", model.name());
    }
    _ = writeln!(text, "  issue {};", numbered("issue_slot", parameter("IssueWidth").unwrap_or(1).max(1)));
    if let Some(size @ 1..) = parameter("MicroOpBufferSize") {
        _ = writeln!(text, "  reorder_buffer<{size}>;");
    }
    let mut settings: Vec<String> = ["MispredictPenalty", "LoopMicroOpBufferSize"]
        .iter()
        .filter_map(|key| Some(format!("{key} = {};", parameter(key)?)))
        .collect();
    settings.extend(
        ["PostRAScheduler", "CompleteModel", "EnableIntervals"]
            .iter()
            .filter(|key| model.flag(key))
            .map(|key| format!("{key} = true;")),
    );
    settings.extend(oddities(cpu));
    if cpu.has_itineraries {
        _ = writeln!(text, "  func_unit {}<> stages();", stages_template(cpu));
        settings.push("Itineraries = true;".to_owned());
    } else if !cpu.timings.is_empty() {
        settings.push("VerbatimReads = true;".to_owned());
    }
    for &resource in cpu.resources.iter().filter(|_| !cpu.has_itineraries) {
        let name = identifier(resource.name());
        if let Some(units) = resource.number("NumUnits") {
            _ = writeln!(
                text,
                "  func_unit {name}{} {}();",
                buffer(resource),
                numbered(&format!("{name}_"), units)
            );
        } else if members(resource).len() == 1 {
            settings.push(format!("{name}.ProcResGroup = true;"));
        }
        let mut seen = Set::default();
        let repeats = resource.records("Resources").filter(|&member| is_real(member) && !seen.insert(member));
        let repeats: Vec<_> = repeats.map(|member| identifier(member.name())).collect();
        if !repeats.is_empty() {
            settings.push(format!("{name}.Repeats = [{}];", repeats.join(", ")));
        }
        let parent = resource.record("Super").and_then(|kind| cpu.units_of(kind));
        settings.extend(parent.map(|parent| format!("{name}.Super = {};", identifier(parent.name()))));
    }
    text += &cpu.core;
    let line = format!("  llvm {{ {} }}\n", settings.join(" "));
    match settings.len() {
        0 => {}
        _ if line.len() <= super::layout::WIDTH => text += &line,
        _ => text += &format!("  llvm {{\n    {}\n  }}\n", settings.join("\n    ")),
    }
    text + "}"
}

pub fn stages_template(cpu: &Cpu) -> String {
    format!("{}_Stages", cpu.name)
}

fn members(group: Record<'_>) -> OrderedSet<std::borrow::Cow<'_, str>> {
    group
        .records("Resources")
        .filter(|&member| is_real(member))
        .map(|member| identifier(member.name()))
        .collect()
}

pub fn group_definition(group: Record) -> String {
    fill(&format!("func_group {}{} : ", identifier(group.name()), buffer(group)), members(group), ", ", ";")
}
