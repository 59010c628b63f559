//! Turns itineraries into timings: stages become claims, operand cycles `def` and `use`, and bypasses tags.

use super::layout::identifier;
use super::records::Record;
use super::timing::{Cpu, OperandTiming, Rules, Slot, Timing, Tree, phase_name};
use crate::id::{Map, OrderedMap, OrderedSet};

/// Alternatives that the combined units of one itinerary may give.
const MOST_ALTERNATIVES: usize = 64;

pub fn word<'a>(
    cpu: &mut Cpu<'a>,
    itineraries: Record<'a>,
    instructions: &[Record<'a>],
    losses: &mut super::Losses,
) {
    let combined: Map<Record, Vec<Record>> = itineraries
        .records
        .of_class("ComboFuncData")
        .filter_map(|data| Some((data.record("TheComboFunc")?, data.records("FuncList").collect())))
        .collect();
    // Of two entries for a class, the last counts.
    let by_class: Map<Record, Record> =
        itineraries.records("IID").filter_map(|data| Some((data.record("TheClass")?, data))).collect();
    let (mut timings, mut numbers, mut units) =
        (OrderedMap::default(), Map::default(), OrderedSet::default());
    for instruction in instructions {
        let class = instruction.record("Itinerary").filter(|class| by_class.contains_key(class));
        let number = *numbers.entry(class).or_insert_with(|| {
            let (timing, name) = match class {
                Some(class) => {
                    (timing(by_class[&class], &combined, &mut units, losses), class.name().to_owned())
                }
                None => {
                    let rules = Rules {
                        operands: Vec::new(),
                        others: vec![format!("fus({}, 0);", cpu.name)],
                        ..Rules::default()
                    };
                    (
                        Timing { tree: Tree::Leaf(rules), guarded: true, stages: None },
                        format!("{}_NoItinerary", cpu.name),
                    )
                }
            };
            let entry = timings.entry(timing);
            let number = entry.index();
            entry.or_insert_with(|| vec![name.clone(), format!("{name}_{}", cpu.name)]);
            number
        });
        cpu.timing_of.push(Some(number));
    }
    cpu.timings = timings.into_iter().collect();
    let declared: OrderedSet<Record> =
        itineraries.records("FU").filter(|unit| units.contains(unit)).collect();
    cpu.resources = declared.union(&units).copied().collect();
    cpu.has_itineraries = true;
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
            phase: Some(cycle),
            after_write,
            after_read,
        });
    }
    let (mut start, mut instances) = (0i64, vec![Vec::new()]);
    for (number, stage) in data.records("Stages").enumerate() {
        let cycles = stage.number("Cycles").unwrap_or(1);
        let length = if cycles == 1 { String::new() } else { format!(":{cycles}") };
        let weak = if stage.flag("Kind") { " weak" } else { "" };
        rules.others.push(format!("use({}{length}, stage{number}){weak};", phase_name(Some(start))));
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
    rules.others.extend(
        data.number("NumMicroOps")
            .filter(|&count| count != 1 || rules.others.is_empty())
            .map(|count| format!("fus({});", count.max(-1))),
    );
    Timing { tree: Tree::Leaf(rules), guarded: false, stages: Some(instances) }
}
