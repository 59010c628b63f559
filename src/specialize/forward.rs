//! Fills a CPU's forwarding matrix.

use super::context::{Context, Exhausted};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::Map;
use crate::model::{Forward, Machine, UnitId};
use crate::source::{Ident, Span};

/// Returns each target of a statement that lost an entry, and the target that took it.
pub(super) fn fill(cx: &mut Context, machine: &mut Machine) -> Result<Map<Span, Span>, Exhausted> {
    let cpu = &cx.program.cpus[machine.cpu];
    let mut overwritten = Map::default();
    // Later statements win, and those of clusters come last.
    let clusters = cpu.clusters.iter().map(|(name, syntax)| (Some(*name), syntax));
    for (cluster, syntax) in [(None, &cpu.own)].into_iter().chain(clusters) {
        for statement in &syntax.forwards {
            let producers = units_named(cx, machine, cluster, statement.from);
            if producers.is_empty() {
                continue;
            }
            for &(target, cycles) in &statement.to {
                let consumers = units_named(cx, machine, cluster, target);
                cx.spend(16 * producers.len() * consumers.len() + machine.units.len() / 16, target.span)?;
                for &from in &producers {
                    for &to in &consumers {
                        let forward = Forward { cycles, span: target.span };
                        if let Some(earlier) = machine.forwards.insert((from, to), forward) {
                            overwritten.insert(earlier.span, target.span);
                        }
                    }
                }
            }
        }
    }
    Ok(overwritten)
}

/// A name is a template, else a group, else an instance.
fn units_named(cx: &mut Context, machine: &Machine, cluster: Option<Ident>, name: Ident) -> Vec<UnitId> {
    let program = cx.program;
    let is_kind = program.templates.find(name.name).is_some() || program.groups.find(name.name).is_some();
    let visible = |&unit: &UnitId| {
        cluster.is_none_or(|cluster| machine.units[unit].cluster.is_some_and(|own| own.name == cluster.name))
    };
    let found: Vec<UnitId> = match machine.kind_by_name.get(&name.name) {
        Some(&kind) => machine.kinds[kind].instances.iter().copied().filter(visible).collect(),
        None => machine
            .units
            .ids()
            .filter(|&unit| !is_kind && machine.units[unit].name.name == name.name)
            .filter(visible)
            .collect(),
    };
    if found.is_empty() {
        let place = cluster.map_or(format!("cpu `{}`", program.cpu_name(machine.cpu)), |name| {
            format!("cluster `{}`", program.text(name))
        });
        if is_kind || machine.units.iter().any(|unit| unit.name.name == name.name) {
            cx.out.push(Diagnostic::new(
                Code::Unknown,
                name.span,
                format!("{place} has no unit `{}`", program.text(name)),
            ));
        } else {
            let known =
                machine.units.iter().map(|unit| unit.name.name).chain(machine.kind_by_name.keys().copied());
            program.report_unknown(name, "unit template, unit group or unit instance", known, cx.out);
        }
    }
    found
}
