//! Loads that have the rule of the stores.

use super::{View, cycles, write_class};
use crate::diagnostic::Code;
use crate::id::Map;
use crate::lint::advice::{Figure, Finding, Findings, Summary, Timed};
use crate::model::InstructionId;
use crate::runtime::Effects;
use crate::source::{Name, Span};

/// What gives an instruction its timing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rule {
    Class(Name),
    /// The place of its `fus`.
    Units(Span),
}

/// The class that it lists, even if the CPU overrides that, and the rule for its units.
fn rules(view: View, id: InstructionId) -> impl Iterator<Item = Rule> {
    let units = view
        .summary(id)
        .and_then(|it| it.bodies.iter().flat_map(|body| &body.fus).next().map(|fus| fus.span));
    write_class(view.model, id).map(Rule::Class).into_iter().chain(units.map(Rule::Units))
}

/// When the loaded value is ready. `None` if the result may be an updated address, or come from a special register.
fn loaded(view: View, id: InstructionId) -> Option<Timed> {
    let traits = view.model.traits_of(id);
    if !traits.ties.is_empty() || traits.effects.is_some_and(|it| it.contains(Effects::SIDE_EFFECT)) {
        return None;
    }
    let summary = view.summary(id)?;
    let data = Summary::results(view.model.shape_of(id)).filter(|(_, leaf)| !leaf.is_implicit());
    data.filter_map(|(at, _)| summary.result(at)).max_by_key(|timed| timed.cycles)
}

pub fn check(view: View, findings: &mut Findings) {
    let by_rule = |ids: &[InstructionId]| {
        let mut users: Map<Rule, Vec<InstructionId>> = Map::default();
        for &id in ids {
            rules(view, id).for_each(|rule| users.entry(rule).or_default().push(id));
        }
        users
    };
    let (stores, loads) = (by_rule(&view.siblings.stores), by_rule(&view.siblings.loads));
    let mut odd = Vec::new();
    let mut others = Vec::new();
    for &id in &view.siblings.loads {
        let (Some(summary), Some(own)) = (view.summary(id), loaded(view, id)) else { continue };
        let mut in_force =
            rules(view, id).filter(|rule| summary.behavior.is_listed || matches!(rule, Rule::Units(_)));
        match in_force.find_map(|rule| stores.get(&rule).filter(|it| it.len() > loads[&rule].len())) {
            Some(stores) => odd.push((id, own, stores[0])),
            None => others.push((id, own)),
        }
    }
    // A plain load is among the quickest, but the very quickest may be a mistake too.
    others.sort_by_key(|(_, timed)| timed.cycles);
    let Some(&(sibling, usual)) = others.get(others.len() / 10) else { return };
    for (id, own, store) in odd.into_iter().filter(|(_, own, _)| own.cycles < usual.cycles) {
        let store = view.name(store);
        let complaint = format!("loads, but has the timing of stores such as `{store}`");
        let figure = |id, timed: Timed| {
            Figure::new(timed.span, format!("`{}` takes {}", view.name(id), cycles(timed.cycles)))
        };
        let finding =
            Finding::new(Code::TimedAsStore, complaint, figure(id, own)).beside(figure(sibling, usual));
        findings.add(0, Finding { weight: usual.cycles - own.cycles, ..finding }, [id]);
    }
}
