//! The lines of a behavior's pipeline diagram.

use crate::id::{OrderedSet, Set};
use crate::resolve::Program;
use crate::resolve::shapes::{Shape, Target};
use crate::specialize::machine::Machine;
use crate::specialize::{Access, Body, Claim, ClaimKind, Phase, Take};
use crate::syntax::Name;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, PartialEq, Eq, Hash)]
pub struct Event {
    /// `read`, `write`, `claim` or `busy`, which have a bar; `port` or `test`, which have none.
    kind: &'static str,
    verb: &'static str,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<i32>,
    cycles: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    when: Option<String>,
}

impl Event {
    fn timed(kind: &'static str, verb: &'static str, name: String, phase: &Phase, cycles: u32) -> Self {
        let notes = phase.fixed().is_none().then(|| format!("in phase {phase}")).into_iter().collect();
        Event { kind, verb, name, phase: phase.fixed(), cycles, notes, when: None }
    }

    fn untimed(kind: &'static str, name: String, note: String) -> Self {
        Event { kind, name, notes: vec![note], ..Event::default() }
    }
}

pub fn events(program: &Program, machine: &Machine, shape: &Shape, body: &Body) -> Vec<Event> {
    let (mut events, mut tests) = (Vec::new(), OrderedSet::default());
    body.walk_conditions(program, None, &mut |body, when| {
        let accesses = body.accesses.iter().map(|own| access(program, shape, own));
        let claims = body.claims.iter().map(|own| claim(program, machine, own));
        let items = body.fus.iter().flat_map(|fus| &fus.items).filter(|item| item.kind.is_some());
        let busy = items.map(|item| {
            Event::timed("busy", "fus", program.names[item.name].to_owned(), &item.start, item.cycles)
        });
        let ports = body.constraints.iter().map(|own| {
            Event::untimed(
                "port",
                shape.operand_name(program, own.operand),
                own.registers.name(program).to_owned(),
            )
        });
        let own = accesses.chain(claims).chain(busy).chain(ports);
        events.extend(own.map(|event| Event { when: when.map(str::to_owned), ..event }));
        let arms = body.choices.iter().flatten().filter_map(|arm| arm.test.as_ref());
        tests.extend(
            arms.map(|(name, test)| {
                Event::untimed("test", program.text(*name).to_owned(), test.text(program))
            }),
        );
    });
    events.extend(tests);
    events
}

fn access(program: &Program, shape: &Shape, Access { rule, target, phase, .. }: &Access) -> Event {
    let name = match *target {
        Target::Operand(index) => shape.operand_name(program, index),
        Target::Surplus(ordinal) => format!("@{ordinal}"),
    };
    let mut event =
        Event::timed(if rule.verb.writes() { "write" } else { "read" }, rule.verb.name(), name, phase, 1);
    event.notes.extend(rule.tag.map(|tag| format!("as {}", program.text(tag))));
    event.notes.extend(rule.bypass.as_ref().map(|(tags, cycles)| {
        format!(
            "bypass of {cycles} from {}",
            abridge(tags.iter().map(|&tag| program.text(tag).to_owned()), ", ")
        )
    }));
    event
}

fn claim(program: &Program, machine: &Machine, claim: &Claim) -> Event {
    let names = claim.members.iter().map(|&member| machine.resources[member].full_name(program));
    let name = abridge(names, if claim.take == Take::All { " + " } else { " | " });
    let verb = match claim.kind {
        ClaimKind::Use => "claim",
        ClaimKind::Weak => "weak",
        ClaimKind::Hold => "hold",
        ClaimKind::Res => "res",
    };
    let mut event = Event::timed("claim", verb, name, &claim.phase, claim.cycles);
    if let Take::Run { sizes, .. } = &claim.take {
        event.notes.push(format!("takes {}", abridge(sizes.iter().map(ToString::to_string), ", or ")));
    }
    event
}

fn abridge(names: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    const MOST: usize = 6;
    let rest = (names.len() > MOST).then(|| format!("{} more", names.len() - MOST));
    names.take(MOST).chain(rest).collect::<Vec<_>>().join(separator)
}

/// The names of the phases that a diagram of `events` can show: those at or near the end of a bar.
pub fn phase_names<'a>(program: &'a Program, machine: &Machine, events: &[Event]) -> BTreeMap<i32, &'a str> {
    let ends = events
        .iter()
        .filter_map(|event| event.phase.map(|start| [start, start.saturating_add_unsigned(event.cycles)]));
    let ends: Set<i32> = ends.flatten().chain([machine.first_execute]).collect();
    let mut names = BTreeMap::new();
    for (&name, phase) in &machine.phases {
        let is_near = (-4..=4).any(|step| ends.contains(&phase.value.saturating_add(step)));
        if is_near && name != Name::LOAD_PHASE && name != Name::HIGH_PHASE {
            names.entry(phase.value).or_insert(&program.names[name]);
        }
    }
    names
}
