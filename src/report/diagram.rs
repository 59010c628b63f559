//! The lines of a behavior's pipeline diagram.

use crate::diagnostic::wording;
use crate::id::{OrderedSet, Set};
use crate::model::{Access, Body, Claim, ClaimKind, Condition, Machine, Model, Phase, Shape, Spelling, Take};
use crate::source::Name;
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

pub fn events(model: &Model, machine: &Machine, shape: &Shape, body: &Body) -> Vec<Event> {
    let (mut events, mut tests) = (Vec::new(), OrderedSet::default());
    body.walk_conditions(&mut |body, answers| {
        let when = Spelling::of(&model.names, answers);
        let accesses = body.accesses.iter().map(|own| access(model, shape, own));
        let claims = body.claims.iter().map(|own| claim(model, machine, own));
        let items = body.fus.iter().flat_map(|fus| &fus.items).filter(|item| item.kind.is_some());
        let busy = items.map(|item| {
            Event::timed("busy", "fus", model.names[item.name].to_owned(), &item.start, item.cycles)
        });
        let ports = body.constraints.iter().map(|own| {
            Event::untimed(
                "port",
                shape.operand_name(&model.names, own.operand),
                model.registers_name(own.registers).to_owned(),
            )
        });
        let unitless = body.fus.iter().filter(|fus| fus.items.iter().all(|item| item.kind.is_none()));
        let micro_ops = unitless.map(|fus| {
            let count = usize::try_from(fus.micro_ops)
                .map_or("the caller's micro-ops".into(), |it| wording::count(it, "micro-op"));
            Event { verb: "fus", cycles: 1, ..Event::untimed("busy", "no unit".into(), count) }
        });
        let own = accesses.chain(claims).chain(busy).chain(micro_ops).chain(ports);
        events.extend(own.map(|event| Event { when: when.map(|when| when.to_string()), ..event }));
        let arms = body.choices.iter().flatten().filter_map(|arm| arm.condition.as_ref());
        tests.extend(arms.map(|Condition { name, test }| {
            Event::untimed("test", model.text(*name).to_owned(), test.text(model))
        }));
    });
    events.extend(tests);
    events
}

fn access(model: &Model, shape: &Shape, access: &Access) -> Event {
    let kind = if access.verb.writes() { "write" } else { "read" };
    let name = shape.target_name(&model.names, access.target);
    let mut event = Event::timed(kind, access.verb.name(), name, &access.phase, 1);
    if let Some(tag) = access.tag {
        event.notes.push(format!("as {}", &model.names[tag]));
    }
    if let Some(bypass) = &access.bypass {
        let tags = abridge(bypass.tags.iter().map(|&tag| model.text(tag).to_owned()), ", ");
        event.notes.push(format!("bypass of {} from {tags}", bypass.cycles));
    }
    event
}

fn claim(model: &Model, machine: &Machine, claim: &Claim) -> Event {
    let names = claim.members.iter().map(|&member| machine.resources[member].full_name(&model.names));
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
pub fn phase_names<'a>(model: &'a Model, machine: &Machine, events: &[Event]) -> BTreeMap<i32, &'a str> {
    let ends = events
        .iter()
        .filter_map(|event| event.phase.map(|start| [start, start.saturating_add_unsigned(event.cycles)]));
    let ends: Set<i32> = ends.flatten().chain([machine.first_execute]).collect();
    let mut names = BTreeMap::new();
    for (&name, phase) in &machine.phases {
        let is_near = (-4..=4).any(|step| ends.contains(&phase.value.saturating_add(step)));
        if is_near && name != Name::LOAD_PHASE && name != Name::HIGH_PHASE {
            names.entry(phase.value).or_insert(&model.names[name]);
        }
    }
    names
}
