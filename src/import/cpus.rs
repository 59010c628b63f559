//! Finds the target's models, and writes each CPU's definition.

use super::layout::{Namespace, fill, identifier, quoted, spelled};
use super::per_operand::{self};
use super::predicates::Predicates;
use super::records::{Record, Records, natural_key};
use super::schedule::is_real;
use super::schedule::{self, Index};
use super::sets::Sets;
use super::timing::Cpu;
use super::{Losses, itineraries, processors, wording};
use crate::id::{OrderedMap, OrderedSet, Set};
use std::fmt::Write;

/// A model that has both itineraries and per-operand timing makes two CPUs; its processors select the first.
/// Unless `only` is empty, it has the names of the wanted models or of their processors.
pub fn find<'a>(
    records: &'a Records,
    only: &[String],
    sets: &mut Sets<'a>,
    predicates: &mut Predicates<'a>,
    losses: &mut Losses,
) -> Result<Vec<Cpu<'a>>, String> {
    let models = records.of_class("SchedMachineModel").filter(|model| !model.flag("NoModel"));
    let mut users: Users = models.map(|model| (model, (model, Vec::new()))).collect();
    let mut seen = Set::default();
    for processor in records.of_class("Processor").filter(|processor| seen.insert(processor.text("Name"))) {
        let Some(model) = processor.record("SchedModel") else { continue };
        if let Some(key) = timing_of(processor) {
            users.entry(key).or_insert((model, Vec::new())).1.push(processor);
        }
    }
    keep_wanted(records, &mut users, only)?;
    let index = Index::new(records);
    let instructions: Vec<_> = records.of_class("Instruction").collect();
    let mut target_classes: OrderedSet<Record> =
        instructions.iter().filter_map(|&it| super::listed::of(it)).flatten().collect();
    target_classes.extend(schedule::needing_definitions(records));
    let mut cpus = Vec::new();
    let mut names = Namespace::default();
    for (key, (model, mut processors)) in users {
        processors.sort_by_cached_key(|processor| natural_key(processor.text("Name")));
        let mut blank = |suffix| {
            let (name, processors) =
                (names.take([format!("{}{suffix}", key.name())]), std::mem::take(&mut processors));
            Cpu {
                name,
                model,
                processors,
                resources: Vec::new(),
                has_itineraries: false,
                classes: Vec::new(),
                overrides: Vec::new(),
                oddities: Vec::new(),
                core: String::new(),
            }
        };
        let table = Some(key).filter(has_entries).or(model.record("Itineraries").filter(has_entries));
        let has_writes = ["WriteRes", "SchedWriteRes", "ItinRW"]
            .into_iter()
            .any(|class| index.of(Some(key), class).next().is_some());
        if table.is_some() || !has_writes {
            let mut cpu = blank("");
            table
                .into_iter()
                .for_each(|table| itineraries::word(&mut cpu, table, &instructions, sets, losses));
            cpus.push(cpu);
        }
        if has_writes {
            let mut cpu = blank(if table.is_some() { "_PerOperand" } else { "" });
            let resolved = per_operand::resolve(&index, model, &instructions, &target_classes, sets, losses);
            for resource in resolved.resources.iter().filter(|&&resource| !is_real(resource)) {
                losses.add::<()>("resources with no units", resource.name());
            }
            cpu.resources =
                resolved.resources.iter().copied().filter(|&resource| is_real(resource)).collect();
            predicates.user = cpus.len();
            wording::word(&resolved, &mut cpu, &instructions, sets, predicates);
            cpus.push(cpu);
        }
    }
    Ok(cpus)
}

fn has_entries(itineraries: &Record) -> bool {
    !itineraries.list("IID").is_empty()
}

/// The record that names a processor's CPU: its itineraries, or else its model.
fn timing_of(processor: Record<'_>) -> Option<Record<'_>> {
    let model = processor.record("SchedModel")?;
    processor.record("ProcItin").filter(has_entries).or(Some(model).filter(|model| !model.flag("NoModel")))
}

/// The names that select a CPU: those of models, of their processors, and of the aliases of those.
pub fn cpu_names(records: &Records) -> Vec<&str> {
    let models = records.of_class("SchedMachineModel").filter(|model| !model.flag("NoModel"));
    let mut names: OrderedSet<&str> = models.map(|model| model.name()).collect();
    for processor in records.of_class("Processor") {
        if let Some(timing) = timing_of(processor) {
            names.extend([timing.name(), processor.text("Name")]);
        }
    }
    for alias in records.of_class("ProcessorAlias") {
        if names.contains(alias.text("Alias")) {
            names.insert(alias.text("Name"));
        }
    }
    names.into_iter().collect()
}

/// By the record that names the CPU: its model, and its processors.
type Users<'a> = OrderedMap<Record<'a>, (Record<'a>, Vec<Record<'a>>)>;

fn keep_wanted(records: &Records, users: &mut Users, only: &[String]) -> Result<(), String> {
    let mut wanted = Set::default();
    for name in only {
        let alias = records.of_class("ProcessorAlias").find(|alias| alias.text("Name") == name);
        let meant = alias.map_or(name.as_str(), |alias| alias.text("Alias"));
        let is_meant = |(key, (_, processors)): (&Record, &(Record, Vec<Record>))| {
            key.name() == meant.trim_end_matches("_PerOperand")
                || processors.iter().any(|it| it.text("Name") == meant)
        };
        if let Some(at) = users.iter().position(is_meant) {
            wanted.insert(at);
        } else if records.of_class("Processor").any(|processor| processor.text("Name") == meant) {
            return Err(format!("the processor `{}` has no scheduling model", name.escape_debug()));
        } else {
            let processors = users.values().flat_map(|(_, processors)| processors).map(|it| it.text("Name"));
            let known = || processors.clone().chain(users.keys().map(|key| key.name()));
            let help = match crate::diagnostic::wording::closest(name, known()) {
                Some(closest) => format!("help: did you mean `{closest}`?"),
                None => format!("it has {}", crate::diagnostic::wording::list(known(), "and")),
            };
            return Err(format!("it has no processor or model `{}`\n{help}", name.escape_debug()));
        }
    }
    let mut places = 0..;
    users.retain(|_, _| places.next().is_some_and(|at| only.is_empty() || wanted.contains(&at)));
    Ok(())
}

fn buffer(resource: Record) -> String {
    resource.number("BufferSize").filter(|&size| size >= 0).map_or(String::new(), |size| format!("<{size}>"))
}

fn numbered(name: &str, count: i64) -> String {
    if count == 1 { name.trim_end_matches('_').to_owned() } else { format!("{name}[0..{}]", count - 1) }
}

/// The first line of a CPU's definition, and then its hardware and its settings, statement by statement.
pub fn opening(cpu: &Cpu, losses: &mut Losses) -> Vec<String> {
    let model = cpu.model;
    let parameter = |field| model.number(field).filter(|&value| value >= 0);
    let mut text = match &cpu.processors[..] {
        [] => format!("cpu {} {{\n", cpu.name),
        processors => fill(
            &format!("cpu {}(", cpu.name),
            processors.iter().map(|it| quoted(it.text("Name"))),
            ", ",
            ") {\n",
        ),
    };
    let mut statements = vec![std::mem::take(&mut text).trim_end().to_owned()];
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
    let lacked = model.records("UnsupportedFeatures").filter(|it| !it.is_anonymous());
    let lacked: OrderedSet<_> = lacked.map(|it| spelled(it.name())).collect();
    if !lacked.is_empty() {
        settings.push(fill("    UnsupportedFeatures = [", lacked, ", ", "];").trim_start().to_owned());
    }
    settings.extend(cpu.oddities.iter().cloned());
    if cpu.has_itineraries {
        if !cpu.resources.is_empty() {
            text +=
                &fill("  resource ", cpu.resources.iter().map(|unit| identifier(unit.name())), ", ", ";\n");
        }
        if cpu.overrides.iter().any(|it| !it.alternatives.is_empty()) {
            let head = format!("  func_unit {}<> stages(", stages_template(cpu));
            text += &fill(&head, cpu.resources.iter().map(|unit| identifier(unit.name())), ", ", ");\n");
        }
        settings.push("Itineraries = true;".to_owned());
    } else if !cpu.times_nothing() {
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
    settings.extend(processors::settings(&cpu.processors, losses));
    text += &cpu.core;
    let line = format!("  llvm {{ {} }}\n", settings.join(" "));
    match settings.len() {
        0 => {}
        _ if line.len() <= super::layout::WIDTH => text += &line,
        _ => text += &format!("  llvm {{\n    {}\n  }}\n", settings.join("\n    ")),
    }
    for line in text.lines() {
        match statements.last_mut() {
            Some(open) if line.starts_with("   ") || line == "  }" => *open += &format!("\n{line}"),
            _ => statements.push(line.to_owned()),
        }
    }
    statements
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
