//! Turns itineraries into timings: stages become claims, operand cycles `def` and `use`, and bypasses tags.

use super::layout::identifier;
use super::records::Record;
use super::sets::Sets;
use super::sets::Term;
use super::timing::{Cpu, OperandTiming, Override, Rules, Slot, Tree, phase_name};
use crate::id::{Map, OrderedMap, OrderedSet};

/// Alternatives that the combined units of one itinerary may give.
const MOST_ALTERNATIVES: usize = 64;

pub fn word<'a>(
    cpu: &mut Cpu<'a>,
    itineraries: Record<'a>,
    instructions: &[Record<'a>],
    sets: &Sets<'a>,
    losses: &mut super::Losses,
) {
    let combined: Map<Record, Vec<Record>> = itineraries
        .records
        .of_class("ComboFuncData")
        .filter_map(|data| Some((data.record("TheComboFunc")?, data.records("FuncList").collect())))
        .collect();
    // Of two entries for a class, the last counts.
    let by_class: OrderedMap<Record, Record> =
        itineraries.records("IID").filter_map(|data| Some((data.record("TheClass")?, data))).collect();
    let mut members: Map<Option<Record>, Vec<u32>> = Map::default();
    for (number, instruction) in (0..).zip(instructions) {
        members
            .entry(instruction.record("Itinerary").filter(|class| by_class.contains_key(class)))
            .or_default()
            .push(number);
    }
    if let Some(members) = members.remove(&None) {
        let terms =
            vec![Term { text: "\".\"".to_owned(), matches: (0..instructions.len() as u32).collect() }];
        let rules = Tree::Leaf(Rules { others: vec!["fus(0);".to_owned()], ..Rules::default() });
        cpu.overrides.push(Override { terms, members, rules, ..Override::default() });
    }
    let mut units = OrderedSet::default();
    let mut alike: OrderedMap<Timing, Override> = OrderedMap::default();
    for (&class, &data) in &by_class {
        let Some(members) = members.remove(&Some(class)) else { continue };
        let entry = alike.entry(timing(data, &combined, &mut units, losses)).or_default();
        entry.terms.extend(sets.itinerary_class(class));
        entry.members.extend(members);
    }
    for (Timing { rules, alternatives }, mut entry) in alike {
        entry.members.sort_unstable();
        cpu.overrides.push(Override { rules: Tree::Leaf(rules), alternatives, ..entry });
    }
    let declared: OrderedSet<Record> =
        itineraries.records("FU").filter(|unit| units.contains(unit)).collect();
    cpu.resources = declared.union(&units).copied().collect();
    cpu.has_itineraries = true;
}

#[derive(PartialEq, Eq, Hash)]
struct Timing {
    rules: Rules,
    alternatives: Vec<Vec<String>>,
}

fn timing<'a>(
    data: Record<'a>,
    combined: &Map<Record<'a>, Vec<Record<'a>>>,
    used: &mut OrderedSet<Record<'a>>,
    losses: &mut super::Losses,
) -> Timing {
    let (mut rules, mut bypasses) = (Rules::default(), data.records("Bypasses"));
    for (position, cycle) in (0..).zip(data.numbers("OperandCycles")) {
        let bypass = bypasses
            .next()
            .filter(|bypass| bypass.name() != "NoBypass")
            .map(|bypass| identifier(bypass.name()));
        let [after_write, after_read] =
            bypass.map_or_else(Default::default, |tag| [format!(" as {tag}"), format!(" from {tag} (1)")]);
        rules.operands.push(OperandTiming {
            slot: Slot::Position(position),
            when: phase_name(Some(cycle)),
            after_write,
            after_read,
        });
    }
    let (mut start, mut instances) = (0i64, vec![Vec::new()]);
    // The text before and after each stage's units.
    let mut stages = Vec::new();
    for stage in data.records("Stages") {
        let cycles = stage.number("Cycles").unwrap_or(1);
        let length = if cycles == 1 { String::new() } else { format!(":{cycles}") };
        let weak = if stage.flag("Kind") { " weak" } else { "" };
        stages.push([format!("use({}{length}, ", phase_name(Some(start))), format!("){weak};")]);
        start = start.saturating_add(stage.number("TimeInc").filter(|&next| next >= 0).unwrap_or(cycles));

        let mut list = |units: &[Record<'a>], separator| {
            used.extend(units);
            units
                .iter()
                .map(|unit| identifier(unit.name()))
                .collect::<OrderedSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(separator)
        };
        let (together, single): (Vec<_>, Vec<_>) =
            stage.records("Units").partition(|unit| combined.contains_key(unit));
        let mut choices: Vec<String> = together.iter().map(|unit| list(&combined[unit], " & ")).collect();
        if !single.is_empty() || choices.is_empty() {
            choices.insert(0, if single.is_empty() { "__".to_owned() } else { list(&single, " | ") });
        }
        instances = instances
            .iter()
            .flat_map(|earlier| {
                choices.iter().map(move |choice| [&earlier[..], std::slice::from_ref(choice)].concat())
            })
            .collect();
        if instances.len() > MOST_ALTERNATIVES {
            instances.truncate(MOST_ALTERNATIVES);
            losses.add::<()>(
                &format!("choices of combined units past the first {MOST_ALTERNATIVES}"),
                data.record("TheClass").map_or("", Record::name),
            );
        }
    }
    let only = (instances.len() == 1).then(|| instances.remove(0));
    for (number, [before, after]) in stages.into_iter().enumerate() {
        let units = only.as_ref().map_or(format!("stage{number}"), |only| only[number].clone());
        rules.others.push(before + &units + &after);
    }
    rules.others.extend(
        data.number("NumMicroOps")
            .filter(|&count| count != 1 || rules.others.is_empty())
            .map(|count| format!("fus({});", count.max(-1))),
    );
    Timing { rules, alternatives: instances }
}
