//! Unit instances that can do nothing, and pools of unlike units.

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Set;
use crate::model::Model;
use crate::resolve::Program;
use crate::syntax::ast::{self, SettingValue, StatementKind};
use crate::syntax::facts::{CoreFact, QueueSize};

pub fn check(program: &Program, model: &Model, out: &mut Diagnostics) {
    let mut named = Set::default();
    for latency in program.latencies.iter() {
        ast::walk(&latency.body, &mut |statement| {
            if let StatementKind::Fus(fus) = &statement.kind {
                named.extend(fus.items.iter().map(|item| item.name.name));
            }
        });
    }
    let parents = program
        .cpus
        .iter()
        .flat_map(|cpu| &cpu.settings)
        .filter(|setting| program.text(setting.key) == "Super");
    named.extend(parents.filter_map(|setting| {
        if let SettingValue::Text(parent) = setting.value { Some(parent.name) } else { None }
    }));
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
        if let CoreFact::LoadQueue(QueueSize::Buffer(kind)) | CoreFact::StoreQueue(QueueSize::Buffer(kind)) =
            statement.fact
        {
            named.insert(kind.name);
        }
    }
    let grouped = program
        .groups
        .entries()
        .filter(|(_, group)| named.contains(&group.name.name))
        .flat_map(|(id, _)| &program.group_templates[id]);
    let grouped: Set<_> =
        grouped.map(|&template| program.templates[template].syntax.header.name.name).collect();

    let is_idle = |name| {
        program.templates.get(name).is_some_and(|template| template.implicit)
            && !named.contains(&name)
            && !grouped.contains(&name)
    };
    for unit in program.cpus.iter().flat_map(ast::Cpu::all_clusters).flat_map(|cluster| &cluster.units) {
        if unit.kinds.iter().all(|(kind, _)| is_idle(kind.name)) {
            let kind = unit.kinds[0].0;
            let message = format!("`{}` has no definition, and no `fus` rule names it", program.text(kind));
            let defined = program
                .templates
                .iter()
                .filter(|template| !template.implicit)
                .map(|template| program.text(template.syntax.header.name));
            let warning = Diagnostic::new(Code::UnusedUnit, kind.span, message)
                .here("no instruction runs on this unit");
            out.push(warning.suggest(program.text(kind), defined));
        }
    }

    for machine in model.cpus.iter().map(|cpu| &cpu.machine) {
        for kind in
            machine.kinds.iter().filter(|kind| kind.members.is_empty() && named.contains(&kind.name.name))
        {
            let template = program.templates.find(kind.name.name);
            let differs = |unit: &&_| {
                machine.units[**unit]
                    .templates
                    .iter()
                    .any(|own| Some(own.id) == template && own.buffer != kind.buffer)
            };
            if let Some(&other) = kind.instances.iter().find(differs) {
                let message =
                    format!("the instances of `{}` differ in their buffer size", program.text(kind.name));
                let warning = Diagnostic::new(Code::MixedBuffers, machine.units[other].name.span, message);
                out.push(
                    warning.label(
                        machine.units[kind.instances[0]].name.span,
                        "`fus` uses this one's size for all",
                    ),
                );
            }
        }
    }
}
