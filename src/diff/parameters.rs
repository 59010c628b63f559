//! Compares what belongs to the CPU and to no instruction: forwards, and the machine's parameters.

use super::facts::resource_name;
use super::labels::Labels;
use super::{Change, Side, quote, quote_set};
use crate::id::{Map, OrderedMap};
use crate::model::{Setting, SettingValue};
use crate::source::Ident;
use std::collections::BTreeMap;

pub fn forwards(sides: [Side; 2], labels: &[Labels; 2]) -> Vec<Change> {
    let mut pairs = BTreeMap::<_, [i32; 2]>::new();
    for (side, Labels { units, .. }) in labels.iter().enumerate() {
        for (&(from, to), forward) in &sides[side].cpu.machine.forwards {
            pairs.entry((&units[from], &units[to])).or_default()[side] = forward.cycles;
        }
    }
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    pairs.into_iter().for_each(|((from, to), cycles)| alike.entry((from, cycles)).or_default().push(to));
    let change = |((from, cycles), to): ((_, [i32; 2]), Vec<_>)| {
        let [old, new] = cycles.map(|cycles| Some(cycles.to_string()));
        Change::between(format!("from {} to {}", quote(from), quote_set(to, ", ")?), old, new)
    };
    alike.into_iter().filter_map(change).collect()
}

const OF_PROCESSORS: [&str; 4] = ["Features", "TuneFeatures", "ProcessorClass", "ProcessorArguments"];

/// By the part of the machine that they describe, then by property. The CPU itself is the part "".
type Parameters = BTreeMap<String, OrderedMap<String, Option<String>>>;

pub fn compare(sides: [Side; 2], labels: &[Labels; 2]) -> Vec<Change> {
    let same_cpu = sides[0].model.cpu_name(sides[0].id) == sides[1].model.cpu_name(sides[1].id);
    let [old, new] = [0, 1].map(|side| parameters(sides[side], &labels[side], same_cpu));
    let mut changes = Vec::new();
    for part in old.keys().chain(new.keys()).collect::<std::collections::BTreeSet<_>>() {
        match (old.get(part), new.get(part)) {
            (Some(old), Some(new)) => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                    let [was, is] = [old, new].map(|own| own.get(key).cloned().flatten());
                    changes.extend(Change::between(format!("{part} {key}").trim(), was, is));
                }
            }
            // A kind comes and goes with the instructions that claim it, and they are listed.
            _ if part.starts_with("kind") => {}
            (old, new) => {
                let state = |own: Option<_>| own.map(|_| "present".to_owned());
                changes.extend(Change::between(part, state(old), state(new)));
            }
        }
    }
    changes.extend(renamed_units(sides, labels));
    changes
}

/// A unit that is named after its template, as imported ones are, may be renamed with it in silence.
/// Not so one that also changed its work: the instructions that left it are listed under its new name.
fn renamed_units(sides: [Side; 2], labels: &[Labels; 2]) -> Vec<Change> {
    let follows_template = |Side { model, cpu, .. }: Side, unit| {
        let unit: &crate::model::Unit = &cpu.machine.units[unit];
        let stem = |name| model.text(name).trim_end_matches(|it: char| it == '_' || it.is_ascii_digit());
        !cpu.behaviors.iter().any(|one| one.unit.is_some())
            && unit
                .templates
                .iter()
                .map(|template| stem(template.name))
                .any(|name| name.eq_ignore_ascii_case(stem(unit.name)))
    };
    let new_units: Map<_, _> = labels[1].units.entries().map(|(id, label)| (label, id)).collect();
    let renamed = labels[0].units.entries().filter_map(|(id, label)| {
        let name = sides[0].cpu.machine.unit_name(&sides[0].model.names, id);
        let change = Change::between("unit renamed", Some(quote(name)), Some(quote(label)))?;
        let is_silent = !labels[0].reassigned.contains(&id)
            && follows_template(sides[0], id)
            && follows_template(sides[1], new_units[label]);
        (!is_silent).then_some(change)
    });
    let mut renamed: Vec<_> = renamed.collect();
    renamed.sort_by(|one, other| one.old.cmp(&other.old));
    renamed
}

fn parameters(side: Side, labels: &Labels, with_processors: bool) -> Parameters {
    let (model, machine) = (side.model, &side.cpu.machine);
    let mut all = Parameters::new();
    let mut set = |part: &str, key: &str, value: Option<String>| {
        all.entry(part.to_owned()).or_default().insert(key.to_owned(), value);
    };
    for (key, value) in [
        ("first execute phase", i64::from(machine.first_execute)),
        ("issue width", machine.issue_width.into()),
        ("reorder buffer", machine.reorder_buffer.into()),
        ("default load latency", machine.load_latency.into()),
        ("default high latency", machine.high_latency.into()),
    ] {
        set("", key, Some(value.to_string()));
    }
    let processors = model.cpus[side.id].machine.processors.iter().map(|&name| model.text(name));
    set("", "processor names", quote_set(processors, ", ").filter(|_| with_processors));
    for (id, slot) in machine.slots.entries() {
        set(
            &format!("slot {}", quote(machine.slot_name(&model.names, id))),
            "phase",
            Some(slot.phase.to_string()),
        );
    }
    for (id, unit) in machine.units.entries() {
        let part = format!("unit {}", quote(&labels.units[id]));
        let slots = unit.slots.iter().map(|&slot| machine.slot_name(&model.names, slot));
        set(&part, "slots", quote_set(slots, if unit.needs_all_slots { " & " } else { " | " }));
        set(&part, "taken at issue", Some(if unit.reserved { "yes" } else { "no" }.to_owned()));
        let buffers: std::collections::BTreeSet<_> =
            unit.templates.iter().filter_map(|template| template.buffer).collect();
        let buffers: Vec<_> = buffers.iter().map(u32::to_string).collect();
        set(&part, "buffer", (!buffers.is_empty()).then(|| buffers.join(", ")));
    }
    for (id, kind) in machine.kinds.entries() {
        let Some(label) = labels.kinds.get(&id) else { continue };
        let part = format!("kind {}", quote(label));
        set(&part, "units", Some(labels.instances(side, id)));
        set(&part, "buffer", kind.buffer.map(|size| size.to_string()));
        set(&part, "super", kind.parent.map(|parent| quote(&labels.kinds[&parent])));
    }
    for (id, resource) in machine.resources.entries() {
        let part = format!("resource {}", quote(resource_name(side, labels, id)));
        set(&part, "bits", resource.bits.map(|bits| bits.to_string()));
    }

    // Settings name kinds by their templates, so here the instances stand for them.
    let kind = |name: Ident| machine.kind_by_name.get(&name.name).map(|&kind| labels.instances(side, kind));
    let settings = model.cpu_settings(side.id);
    let mut entries = BTreeMap::new();
    let spelled = |setting: &Setting| {
        let number = settings.number(setting.owner.map(|owner| owner.name), model.text(setting.key));
        match &setting.value {
            _ if number.is_some() => number.map(|number| number.to_string()),
            SettingValue::List(names) if setting.owner.and_then(kind).is_some() => {
                let mut kinds: Vec<_> = names.iter().filter_map(|&name| kind(name)).collect();
                kinds.sort_unstable();
                Some(kinds.join("; "))
            }
            SettingValue::List(names) => quote_set(names.iter().map(|&name| model.text(name)), ", "),
            SettingValue::Text(text) => Some(quote(model.text(*text))),
            SettingValue::Number(number) => Some(number.to_string()),
        }
    };
    let is_processor = |owner: Ident| machine.processors.iter().any(|it| it.name == owner.name);
    for setting in settings.all.iter().filter(|setting| model.text(setting.key) != "Super") {
        let key = model.text(setting.key);
        let mut state = |owner: Option<String>, setting| {
            let owner = owner.map_or(String::new(), |owner| format!(" of {owner}"));
            entries.insert(format!("LLVM's {}{owner}", quote(key)), spelled(setting));
        };
        match setting.owner {
            // Each processor has these, from the CPU unless it sets its own.
            None if with_processors && OF_PROCESSORS.contains(&key) => {
                for &processor in &machine.processors {
                    state(
                        Some(quote(model.text(processor))),
                        settings.get(Some(processor.name), key).unwrap_or(setting),
                    );
                }
            }
            None => state(None, setting),
            Some(owner) if is_processor(owner) && !with_processors => {}
            Some(owner) => state(Some(kind(owner).unwrap_or_else(|| quote(model.text(owner)))), setting),
        }
    }
    entries.into_iter().for_each(|(key, value)| set("", &key, value));
    all
}
