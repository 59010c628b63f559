//! Fills a CPU's forwarding matrix.

use super::machine::{Forward, Machine};
use super::{Context, Exhausted, UnitId};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::{self, Ident};

pub(super) fn fill(cx: &mut Context, machine: &mut Machine, cpu: &ast::Cpu) -> Result<(), Exhausted> {
    // Later statements win, and those of clusters come last.
    for (cluster, syntax) in
        [(None, &cpu.own)].into_iter().chain(cpu.clusters.iter().map(|(name, syntax)| (Some(*name), syntax)))
    {
        for statement in &syntax.forwards {
            let producers = units_named(cx, machine, cluster, statement.from);
            for &(target, cycles) in statement.to.iter().filter(|_| !producers.is_empty()) {
                let consumers = units_named(cx, machine, cluster, target);
                cx.spend(16 * producers.len() * consumers.len() + machine.units.len() / 16, target.span)?;
                let pairs = producers.iter().flat_map(|&from| consumers.iter().map(move |&to| (from, to)));
                let earlier = pairs
                    .filter_map(|pair| machine.forwards.insert(pair, Forward { cycles, span: target.span }));
                machine.overwritten_forwards.extend(earlier.map(|forward| (forward.span, target.span)));
            }
        }
    }
    Ok(())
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
