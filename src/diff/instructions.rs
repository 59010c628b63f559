//! Finds the instructions whose own timing changed, and groups those that changed alike.

use super::bypasses::Bypasses;
use super::cases::{self, CasePair};
use super::facts::{self, Described, Fact};
use super::labels::Labels;
use super::{Change, ClassPairs, Group, Side, quote, quote_set};
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{Direction, SchedClassId};
use crate::runtime::Opcode;
use std::collections::{BTreeMap, BTreeSet};

/// The one topic of a group that belongs to the target, and not to the CPU.
pub const OPERANDS: &str = "operands";

type Behaviors<'a> = [Vec<&'a Described<'a>>; 2];

/// Instructions that have the same behaviors and operand names as each other, on both sides.
struct Peers<'a> {
    classes: [SchedClassId; 2],
    names: Vec<&'a str>,
    /// Only if it has tags.
    cases: Vec<CasePair<'a>>,
}

pub fn compare<'a>(sides: [Side<'a>; 2], labels: &[Labels; 2], classes: &ClassPairs<'a>) -> Vec<Group<'a>> {
    let mut subjects = OrderedMap::default();
    for (&classes, names) in classes {
        let key = [0, 1]
            .map(|at| (sides[at].cpu.row(classes[at]), sides[at].model.class_shape(classes[at]).outline));
        if key.iter().any(|(row, _)| !row.is_empty()) {
            let subject =
                subjects.entry(key).or_insert(Peers { classes, names: Vec::new(), cases: Vec::new() });
            subject.names.extend(names);
        }
    }
    let mut bypasses = Bypasses::new(sides, labels);
    for (number, subject) in subjects.values_mut().enumerate() {
        if (0..2).any(|at| has_tags(sides[at], subject.classes[at])) {
            let pairs = cases::pairs(sides, subject.classes);
            let arms_alone = pairs.is_none();
            subject.cases = pairs.unwrap_or_else(|| cases::arm_pairs(sides, subject.classes));
            bypasses.add(number, &subject.cases, arms_alone);
        }
    }
    let mut bypasses = bypasses.finish();

    let described = [0, 1]
        .map(|at| sides[at].cpu.behaviors.map(|one| facts::describe(sides[at], &labels[at], one, &one.body)));
    let mut groups = OrderedMap::<_, Vec<_>>::default();
    for (number, subject) in subjects.into_values().enumerate() {
        let mut behaviors: Behaviors = [0, 1]
            .map(|at| sides[at].cpu.row(subject.classes[at]).iter().map(|&id| &described[at][id]).collect());
        let names = renamed_operands(sides, subject.classes);
        let renamed: Vec<_>;
        if !names.is_empty() {
            renamed = behaviors[0].iter().map(|it| it.renamed(&names)).collect();
            behaviors[0] = renamed.iter().collect();
        }
        let mut of_bypasses = Vec::new();
        for (change, cases) in bypasses.remove(&number).unwrap_or_default() {
            for when in conditions(&subject.cases, &cases) {
                of_bypasses.push(Change { when, ..change.clone() });
            }
        }
        let changes = changes(sides, labels, subject.classes, &behaviors, of_bypasses);
        if !changes.is_empty() {
            groups.entry(changes).or_default().extend(subject.names);
        }
    }
    groups.values_mut().for_each(|names| names.sort_unstable());
    groups.sort_by(|_, one, _, other| one.cmp(other));
    groups.into_iter().map(|(changes, instructions)| Group { instructions, changes }).collect()
}

/// The operands that have kept their place and direction, under a name that is new.
fn renamed_operands<'a>(sides: [Side<'a>; 2], classes: [SchedClassId; 2]) -> Vec<[&'a str; 2]> {
    let [old, new] = [0, 1].map(|at| {
        let leaves = sides[at].model.class_shape(classes[at]).leaves.iter();
        leaves.map(|leaf| (&sides[at].model.names[leaf.path], leaf.direction)).collect::<Vec<_>>()
    });
    let lacks = |all: &[(&str, Direction)], name: &str| all.iter().all(|it| it.0 != name);
    if old.len() != new.len() {
        return Vec::new();
    }
    let pairs =
        old.iter().zip(&new).filter(|(was, is)| was.1 == is.1 && lacks(&new, was.0) && lacks(&old, is.0));
    pairs.map(|(was, is)| [was.0, is.0]).collect()
}

fn has_tags(side: Side, class: SchedClassId) -> bool {
    let mut found = false;
    for behavior in side.cpu.behaviors_of(class) {
        behavior.body.walk(&mut |body| {
            found |= body.accesses.iter().any(|access| access.tag.is_some() || access.bypass.is_some());
        });
    }
    found
}

/// When the `chosen` cases occur: by the answers that they share if no other case has those, or else
/// one by one. `None` is always.
fn conditions(cases: &[CasePair], chosen: &BTreeSet<usize>) -> Vec<Option<String>> {
    let spell = |answers: &[String]| (!answers.is_empty()).then(|| quote(answers.join(" && ")));
    let mut shared = chosen.first().map_or(Vec::new(), |&first| cases[first].answers.clone());
    shared.retain(|answer| chosen.iter().all(|&case| cases[case].answers.contains(answer)));
    let having = cases.iter().filter(|case| shared.iter().all(|answer| case.answers.contains(answer)));
    if having.count() == chosen.len() {
        return vec![spell(&shared)];
    }
    chosen.iter().map(|&case| spell(&cases[case].answers)).collect()
}

/// Whether the rules are only arranged in other `if`s, and say the same whatever the answers.
fn agree_in_every_case(sides: [Side; 2], labels: &[Labels; 2], classes: [SchedClassId; 2]) -> bool {
    let agrees = |pair: &CasePair| {
        let [old, new] = [0, 1].map(|at| {
            let paths = pair.paths[at].iter();
            let described =
                paths.map(|path| facts::describe(sides[at], &labels[at], path.behavior, &path.flattened()));
            described.map(|one| (one.unit, one.facts)).collect::<BTreeSet<_>>()
        });
        old == new
    };
    cases::pairs(sides, classes).is_some_and(|pairs| pairs.iter().all(agrees))
}

fn changes(
    sides: [Side; 2],
    labels: &[Labels; 2],
    pair: [SchedClassId; 2],
    behaviors: &Behaviors,
    bypasses: Vec<Change>,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut compare = |what: &str, value: &dyn Fn(usize) -> Option<String>| {
        changes.extend(Change::between(what, value(0), value(1)));
    };
    compare("supported", &|side| Some(if behaviors[side].is_empty() { "no" } else { "yes" }.to_owned()));
    compare("latency", &|side| {
        let Side { queries, model, .. } = sides[side];
        let latency = queries.latency(Opcode(model.classes[pair[side]].members[0].0));
        (!behaviors[side].is_empty()).then(|| latency.map_or("variable".into(), |cycles| cycles.to_string()))
    });
    if behaviors.iter().any(Vec::is_empty) {
        return changes;
    }
    let units = behaviors.each_ref().map(|own| own.iter().map(|one| one.unit).collect::<BTreeSet<_>>());
    if units[0] != units[1] {
        compare("units", &|side| {
            let names = units[side].iter().map(|unit| unit.map_or("no unit".into(), quote));
            Some(names.collect::<Vec<_>>().join(", "))
        });
    }
    let operands = [0, 1].map(|side| operands(sides[side], pair[side]));
    compare(OPERANDS, &|side| {
        quote_set(
            operands[side].difference(&operands[1 - side]).map(|(name, mark)| format!("{name}{mark}")),
            ", ",
        )
    });

    // Each unit is compared with itself; one that is new, with all the old ones.
    let on = |side: usize, unit| -> Vec<_> {
        let known = units[side].contains(&unit);
        behaviors[side].iter().copied().filter(|one| !known || one.unit == unit).collect()
    };
    let mut found = OrderedMap::<Change, BTreeSet<_>>::default();
    for &unit in &units[1] {
        for change in alternatives([on(0, unit), on(1, unit)]) {
            found.entry(change).or_default().insert(unit);
        }
    }
    if !found.is_empty() && agree_in_every_case(sides, labels, pair) {
        found.clear();
    }
    for mut change in bypasses {
        let unit = change.unit.take();
        let unit = units[1].iter().find(|own| **own == unit.as_deref());
        found.entry(change).or_default().extend(unit);
    }
    changes.extend(found.into_iter().map(|(change, own)| Change {
        unit: quote_set(own.iter().flatten(), ", ").filter(|_| own != units[1]),
        ..change
    }));
    changes
}

fn operands<'a>(side: Side<'a>, class: SchedClassId) -> BTreeSet<(&'a str, &'static str)> {
    let shape = side.model.class_shape(class);
    let leaves = shape.leaves.iter().map(|leaf| {
        let mark = match leaf.direction {
            Direction::In => "(I)",
            Direction::Out => "(O)",
            Direction::Unmarked => "",
        };
        (&side.model.names[leaf.path], mark)
    });
    leaves.chain(shape.variadic.then_some(("...", ""))).collect()
}

/// Compares two sets of behaviors, leaving aside those that both have.
fn alternatives(behaviors: Behaviors) -> OrderedSet<Change> {
    let sets =
        behaviors.each_ref().map(|own| own.iter().map(|&one| (&one.facts, one)).collect::<BTreeMap<_, _>>());
    let [old, new] = [0, 1].map(|side| {
        let own = sets[side].iter().filter(|(facts, _)| !sets[1 - side].contains_key(*facts));
        own.map(|entry| *entry.1).collect::<Vec<_>>()
    });
    let mut changes: OrderedSet<_> =
        old.iter().zip(&new).flat_map(|(&old, &new)| differences([old, new])).collect();
    let summary = |one: &&Described| {
        let fact = |fact: &Fact| match one.spellings.get(&fact.when) {
            Some(when) => format!("{} {} when {}", fact.what, fact.value, quote(when)),
            None => format!("{} {}", fact.what, fact.value),
        };
        Some(format!("({})", one.facts.iter().map(fact).collect::<Vec<_>>().join("; ")))
    };
    changes.extend(
        old.iter().skip(new.len()).flat_map(|one| Change::between("alternative", summary(one), None)),
    );
    changes.extend(
        new.iter().skip(old.len()).flat_map(|one| Change::between("alternative", None, summary(one))),
    );
    changes
}

fn differences([old, new]: [&Described; 2]) -> Vec<Change> {
    // A condition that kept its spelling but not its meaning is one change, not one for each rule.
    let mut redefined = BTreeMap::new();
    for (was, name) in old.spellings.iter().filter(|(was, _)| !new.spellings.contains_key(*was)) {
        let found = new.spellings.iter().find(|(is, own)| *own == name && !old.spellings.contains_key(*is));
        redefined.extend(found.map(|(is, _)| (was, is)));
    }
    let test = |(&was, &is): (&&String, &&String)| {
        Change::between(format!("test {}", quote(&old.spellings[was])), Some(quote(was)), Some(quote(is)))
    };
    let used = |entry: &(&&String, &&String)| old.facts.iter().any(|fact| fact.when == **entry.0);
    let mut changes: Vec<_> = redefined.iter().filter(used).filter_map(test).collect();
    let mut topics = BTreeMap::<_, [Vec<&str>; 2]>::new();
    for (side, own) in [old, new].into_iter().enumerate() {
        for fact in &own.facts {
            let when = redefined.get(&fact.when).copied().unwrap_or(&fact.when);
            topics.entry((when, &fact.what)).or_default()[side].push(&fact.value);
        }
    }
    for ((when, what), values) in topics {
        let [was, is] = values.map(|values| (!values.is_empty()).then(|| values.join(", ")));
        let when = new.spellings.get(when).or(old.spellings.get(when)).map(quote);
        changes.extend(Change::between(what, was, is).map(|change| Change { when, ..change }));
    }
    changes
}
