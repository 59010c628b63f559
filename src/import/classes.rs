//! Words the writes and reads of a per-operand model, each as a `class`.

use super::layout::identifier;
use super::predicates::Predicates;
use super::records::Record;
use super::schedule::{Class, Resolved};
use super::statements::{self};
use super::timing::Statement;
use super::timing::{OperandTiming, Rules, Slot, Tree, phase_name};
use crate::id::{Map, OrderedMap, OrderedSet};

/// Whether a rule can name it.
pub fn is_nameable(record: Record) -> bool {
    !record.is_anonymous() && identifier(record.name()) == record.name()
}

/// What a write or a read comes to on its own.
pub enum Alone {
    /// A read with no advance.
    Ordinary,
    /// One result or source, whatever the arm.
    Regular,
    /// It is unsupported, wholly or in an arm, or stands for a varying number of operands.
    Irregular,
}

fn is_exhaustive(tree: &Resolved) -> bool {
    let Tree::Choice(arms) = tree else { return true };
    arms.last().is_some_and(|(test, _)| test.is_none()) && arms.iter().all(|(_, arm)| is_exhaustive(arm))
}

pub fn judge(record: Record, tree: &Resolved) -> Alone {
    let is_single =
        |leaf: &&Option<Class>| leaf.as_ref().is_some_and(|class| class.writes.len() + class.reads == 1);
    let leaves = tree.leaves();
    if !leaves.iter().all(is_single) {
        Alone::Irregular
    } else if record.is("SchedRead")
        && leaves.iter().copied().flatten().all(|class| class.advances.is_empty())
    {
        Alone::Ordinary
    } else if is_nameable(record) && is_exhaustive(tree) {
        Alone::Regular
    } else {
        Alone::Irregular
    }
}

/// The write or read with a name of its own that a class is no more than, through an alias or an arm.
pub fn stands_for<'a>(record: Record<'a>, class: &Class<'a>) -> Option<Record<'a>> {
    let inner = match (&class.writes[..], &class.advances[..]) {
        ([(_, write)], []) if class.steps == 1 => *write,
        ([], [(_, advance)]) if advance.is("SchedRead") => *advance,
        _ => return None,
    };
    (inner != record && is_nameable(inner)).then_some(inner)
}

/// A rule that hands an operand to a class.
pub fn call(class: Record, slot: Slot) -> OperandTiming {
    OperandTiming {
        slot,
        when: class.name().to_owned(),
        after_write: String::new(),
        after_read: String::new(),
    }
}

pub fn body<'a>(
    record: Record<'a>,
    tree: &Resolved<'a>,
    tags: &Map<Record<'a>, String>,
    predicates: &mut Predicates<'a>,
) -> Vec<Statement> {
    let slot = if record.is("SchedRead") { Slot::Read(0) } else { Slot::Write(0) };
    let mut leaf = |class: &Option<Class<'a>>| match class {
        None => Rules::default(),
        Some(class) => match stands_for(record, class) {
            Some(inner) => Rules { operands: vec![call(inner, slot)], ..Rules::default() },
            None => rules(class, tags),
        },
    };
    let worded = tree.map(&mut |&predicate| predicates.name(predicate, record.name()), &mut leaf);
    statements::of_tree(&worded, &statements::for_class)
}

/// What a read advance gains from each of its writes. From LLVM 22 on, each can have an offset.
pub fn gains(advance: Record<'_>) -> OrderedMap<Record<'_>, i64> {
    let cycles = advance.number("Cycles").unwrap_or(0);
    let mut offsets = advance.numbers("CycleTunables");
    let mut gains = OrderedMap::default();
    for write in advance.records("ValidWrites") {
        gains.entry(write).or_insert(cycles.saturating_add(offsets.next().unwrap_or(0)));
    }
    gains
}

/// Writes become `def`, advances `use`, and resources `fus`.
pub fn rules<'a>(class: &Class<'a>, tags: &Map<Record<'a>, String>) -> Rules {
    let mut operands = Vec::new();
    for (number, &(latency, write)) in (0..).zip(&class.writes) {
        operands.push(OperandTiming {
            slot: Slot::Write(number),
            when: phase_name((latency >= 0).then_some(latency)),
            after_write: tags.get(&write).map_or(String::new(), |tag| format!(" as {tag}")),
            after_read: String::new(),
        });
    }
    for &(number, advance) in &class.advances {
        let mut read = |phase, after_read| {
            let when = phase_name(Some(phase));
            operands.push(OperandTiming {
                slot: Slot::Read(number),
                when,
                after_write: String::new(),
                after_read,
            });
        };
        if advance.list("ValidWrites").is_empty() {
            read(advance.number("Cycles").unwrap_or(0).saturating_add(1), String::new());
        }
        let mut by_gain: OrderedMap<i64, OrderedSet<&str>> = OrderedMap::default();
        for (write, cycles) in gains(advance) {
            if let Some(tag) = tags.get(&write).filter(|_| cycles != 0) {
                by_gain.entry(cycles).or_default().insert(tag);
            }
        }
        for (cycles, from) in by_gain {
            read(1, format!(" from {} ({cycles})", Vec::from_iter(from).join(", ")));
        }
    }
    let others = if class.writes.is_empty() { Vec::new() } else { vec![fus(class)] };
    Rules { operands, others, names_classes: false }
}

fn fus(class: &Class) -> String {
    // Like TableGen, add the release cycles of a resource that is named again.
    let mut claims: OrderedMap<Record, (i64, i64)> = OrderedMap::default();
    for &(resource, acquire, release) in
        class.resources.iter().filter(|claim| super::schedule::is_real(claim.0))
    {
        claims
            .entry(resource)
            .and_modify(|claim| claim.1 = claim.1.saturating_add(release))
            .or_insert((acquire, release));
    }
    let item = |(resource, (acquire, release)): (Record, (i64, i64))| {
        let name = identifier(resource.name());
        match (acquire, release.saturating_sub(acquire)) {
            (0, 1) => name.into_owned(),
            (0, cycles) => format!("{name}<{cycles}>"),
            (_, cycles) => format!("{name}<{}:{cycles}>", phase_name(Some(acquire.saturating_add(1)))),
        }
    };
    let units = claims.into_iter().map(item).collect::<Vec<_>>().join(" & ");
    let mut flags = Vec::from_iter(match (class.begin_group, class.end_group) {
        (true, true) => Some("SingleIssue"),
        (true, false) => Some("BeginGroup"),
        (false, true) => Some("EndGroup"),
        (false, false) => None,
    });
    if class.retire_out_of_order {
        flags.push("RetireOOO");
    }
    let micro_ops = class.micro_ops.to_string();
    let is_usual = class.micro_ops == 1 && flags.is_empty() && !units.is_empty();
    let parts = [&*units, if is_usual { "" } else { &micro_ops }].into_iter().chain(flags);
    format!("fus({});", parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "))
}
