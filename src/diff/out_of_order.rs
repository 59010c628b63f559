//! Compares two cores' retirement, queues, register files and idioms.

use super::{Change, Side, quote, quote_set};
use crate::model::{Fusion, Idiom, IdiomKind, Model, OutOfOrder, Queue};
use std::collections::{BTreeMap, BTreeSet};

/// Each topic in words, by what it is said of: a register, an instruction, or "" for the CPU.
type Facts<'a> = BTreeMap<(String, &'a str), String>;

pub fn compare(sides: [Side; 2]) -> Vec<Change> {
    let [old, new] = sides.map(facts);
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (topic, subject) = key;
        if old.get(key) != new.get(key) {
            alike.entry((topic, old.get(key), new.get(key))).or_default().push(subject);
        }
    }
    let mut changes = Vec::new();
    for ((topic, was, is), subjects) in alike {
        let what = match quote_set(subjects.into_iter().filter(|subject| !subject.is_empty()), " ") {
            Some(subjects) => format!("{topic} {subjects}"),
            None => topic.clone(),
        };
        changes.extend(Change::between(what, was.cloned(), is.cloned()));
    }
    changes
}

fn limit(most: u32) -> String {
    if most == 0 { "unlimited".to_owned() } else { most.to_string() }
}

fn facts<'a>(Side { model, cpu, .. }: Side<'a>) -> Facts<'a> {
    let core = &cpu.machine.out_of_order;
    let mut facts = Facts::new();
    let mut set = |topic: &str, value: String| facts.insert((topic.to_owned(), ""), value);
    let size = |queue: Option<Queue>| limit(queue.map_or(0, |queue| queue.size));
    set("retire width", limit(core.retire.map_or(0, |retire| retire.width)));
    set("load queue", size(core.load_queue));
    set("store queue", size(core.store_queue));
    let in_flight = cpu.machine.micro_ops_in_flight();
    if in_flight != cpu.machine.reorder_buffer {
        set("micro-ops in flight", in_flight.to_string());
    }
    for file in &core.register_files {
        let name = quote(model.text(file.name));
        set(&format!("register file {name} size"), limit(file.size));
        if file.entries.iter().any(|entry| entry.eliminates) {
            let only = if file.eliminates_only_zero { ", of zero only" } else { "" };
            set(&format!("register file {name} moves a cycle"), limit(file.moves_per_cycle) + only);
        }
    }
    if !core.register_files.is_empty() {
        add_renamings(model, core, &mut facts);
    }
    for Fusion { sides: [firsts, seconds], .. } in &cpu.machine.fusions {
        let seconds = quote_set(seconds.iter().map(|it| it.text(model)), " ").unwrap_or_default();
        for first in firsts {
            let name = model.instruction_name(first.instruction);
            let value =
                format!("{} with {seconds}", first.text(model).trim_start_matches(name)).trim().to_owned();
            facts
                .entry(("fusion".to_owned(), name))
                .and_modify(|it| *it += &format!("; {value}"))
                .or_insert(value);
        }
    }
    add_idioms(model, &core.idioms, &mut facts);
    facts
}

fn add_renamings<'a>(model: &'a Model, core: &OutOfOrder, facts: &mut Facts<'a>) {
    for (register, renaming) in core.renamings(model).entries() {
        let Some(renaming) = renaming else { continue };
        let file = quote(model.text(core.register_files[renaming.file].name));
        let mut value = format!("in {file} at cost {}", renaming.cost);
        if renaming.renamed_as != register {
            value += ", as part of a wider register";
        }
        if renaming.eliminates {
            value += ", with moves eliminated";
        }
        facts.insert(("renaming of".to_owned(), model.text(model.registers[register])), value);
    }
}

fn add_idioms<'a>(model: &'a Model, idioms: &[Idiom], facts: &mut Facts<'a>) {
    // An idiom that always holds hides the later ones of its kind.
    let mut settled = BTreeSet::new();
    for idiom in idioms {
        let key = (format!("{} idiom", idiom.kind.name()), model.instruction_name(idiom.instruction));
        if settled.contains(&key) {
            continue;
        }
        let mut value = match &idiom.condition {
            Some(condition) => format!("if {}", quote(condition.test.text(model))),
            None => {
                settled.insert(key.clone());
                "always".to_owned()
            }
        };
        if idiom.kind != IdiomKind::Move {
            let shape = model.shape_of(idiom.instruction);
            let names = idiom.ignored(model).into_iter().map(|leaf| shape.operand_name(&model.names, leaf));
            value += &format!(", ignoring {}", quote_set(names, " ").unwrap_or("nothing".to_owned()));
        }
        facts.entry(key).and_modify(|earlier| *earlier += &format!("; else {value}")).or_insert(value);
    }
}
