//! Finds the CPUs on which each subunit runs without a unit: by its `fus` rules, as their own `override`, or
//! because they time its classes.

use super::context::{Context, Exhausted};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::IdVec;
use crate::model::{CpuId, SubunitId, TemplateId};
use crate::resolve::{Program, Purpose};
use crate::source::Ident;
use crate::syntax::ast::{Fus, Guard, Statement, StatementKind};

/// A `fus` rule, and the CPUs that the guards around it let through; `None` if there is no guard.
type Guarded<'a> = (&'a Fus, Option<Vec<CpuId>>);

pub(super) fn by_cpu(cx: &mut Context) -> Result<IdVec<CpuId, Vec<SubunitId>>, Exhausted> {
    let program = cx.program;
    let mut holders = program.templates.map(|_| Vec::new());
    for (id, cpu) in program.cpus.entries() {
        let kinds = cpu.all_clusters().flat_map(|cluster| &cluster.units).flat_map(|unit| &unit.kinds);
        let named = kinds.filter_map(|kind| program.templates.find(kind.0.name));
        for template in named.flat_map(|template| program.template_bases.closure(template)) {
            cx.spend(1, cpu.name.span)?;
            if program.templates[template].implicit && holders[template].last() != Some(&id) {
                holders[template].push(id);
            }
        }
    }
    let mut attached = program.cpus.map(|_| Vec::new());
    let (mut rules, mut candidates) = (Vec::new(), Vec::new());
    for (id, subunit) in program.subunits.entries() {
        match &program.purposes[id] {
            Purpose::Named | Purpose::Override { cpu: None, replaced: None } => {}
            Purpose::Override { replaced: Some(_), .. } => continue,
            &Purpose::Override { cpu: Some(cpu), .. } => {
                attached[cpu].push(id);
                continue;
            }
            Purpose::Listed(classes) => {
                cx.spend(program.cpus.len() * classes.len() / 8, subunit.header.name.span)?;
                for (cpu, timed) in program.timed.entries() {
                    if classes.iter().all(|class| !class.writes || timed.contains_key(&class.name)) {
                        attached[cpu].push(id);
                    }
                }
                continue;
            }
        }
        rules.clear();
        for call in &subunit.latencies {
            let latencies =
                program.latencies.find(call.name.name).map(|latency| program.latency_bases.closure(latency));
            for latency in latencies.into_iter().flatten() {
                let body = &program.latencies[latency].body;
                cx.spend(1 + body.len() / 8, call.name.span)?;
                collect(program, body, &narrowed(program, &None, &call.guard), &mut rules);
            }
        }
        if rules.is_empty() && matches!(program.purposes[id], Purpose::Override { .. }) {
            cx.spend(program.cpus.len(), subunit.header.name.span)?;
            program.cpus.ids().for_each(|cpu| attached[cpu].push(id));
        }
        candidates.clear();
        for (fus, guarded) in &rules {
            let first = fus.items.iter().flat_map(|item| templates(program, item.name.name)).next();
            match (guarded, first) {
                (Some(cpus), _) => candidates.extend(cpus),
                (None, Some(template)) if program.own_groups.is_empty() => {
                    candidates.extend(&holders[template])
                }
                (None, _) => candidates.extend(program.cpus.ids()),
            }
            candidates
                .extend(fus.items.iter().filter_map(|item| program.heirs.get(&item.name.name)).flatten());
        }
        candidates.sort_unstable();
        candidates.dedup();
        cx.spend(candidates.len() * rules.len() / 16, subunit.header.name.span)?;
        for &cpu in &candidates {
            let applying =
                rules.iter().filter(|(_, guarded)| guarded.as_ref().is_none_or(|cpus| cpus.contains(&cpu)));
            let names = applying.flat_map(|(fus, _)| &fus.items).map(|item| item.name);
            let Some(first) = names.clone().next() else { continue };
            let held = |template: TemplateId| holders[template].binary_search(&cpu).is_ok();
            let has =
                |name: Ident| match (program.templates.find(name.name), program.group_on(cpu, name.name)) {
                    (Some(template), _) => held(template),
                    (None, Some(group)) => program.templates_on(cpu, group).iter().copied().all(held),
                    (None, None) => program.groups.find(name.name).is_none(),
                };
            if !names.clone().any(|name| program.cpus[cpu].answers_to(name.name)) && !names.clone().all(has) {
                continue;
            }
            if let Some(parameter) = subunit.header.parameters.first() {
                let message = format!(
                    "`{}` is attached to a CPU by `fus`, so it cannot take parameters",
                    program.subunit_name(id)
                );
                let error = Diagnostic::new(Code::Fus, parameter.name.span, message)
                    .label(first.span, "this attaches it");
                cx.out.push(error.note("no unit instantiates it there, so nothing could pass the arguments"));
                break;
            }
            attached[cpu].push(id);
        }
    }
    Ok(attached)
}

/// The templates that a `fus` item names; none for a CPU.
fn templates(program: &Program, name: crate::syntax::Name) -> impl Iterator<Item = TemplateId> {
    let template = program.templates.find(name);
    let group = template.is_none().then(|| program.groups.find(name)).flatten();
    template
        .into_iter()
        .chain(group.into_iter().flat_map(|group| program.group_templates[group].iter().copied()))
}

fn narrowed(program: &Program, outer: &Option<Vec<CpuId>>, guard: &Guard) -> Option<Vec<CpuId>> {
    if guard.is_empty() {
        return outer.clone();
    }
    let named = guard.iter().filter_map(|name| program.heirs.get(&name.name)).flatten().copied();
    Some(named.filter(|cpu| outer.as_ref().is_none_or(|outer| outer.contains(cpu))).collect())
}

fn collect<'a>(
    program: &Program,
    statements: &'a [Statement],
    outer: &Option<Vec<CpuId>>,
    rules: &mut Vec<Guarded<'a>>,
) {
    for statement in statements {
        let guarded = || narrowed(program, outer, &statement.guard);
        match &statement.kind {
            StatementKind::Fus(fus) if !fus.items.is_empty() => rules.push((fus, guarded())),
            StatementKind::If(arms) => {
                arms.iter().for_each(|(_, body)| collect(program, body, &guarded(), rules))
            }
            StatementKind::Block(body) => collect(program, body, &guarded(), rules),
            StatementKind::Fus(_) | StatementKind::Rule(_) => {}
        }
    }
}
