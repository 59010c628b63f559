//! Names that clash in one scope.

use super::Program;
use super::report::{Scope, check_distinct};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::syntax::ast::{self, Ident, ResourceShape, Selector};

pub fn check(
    program: &Program,
    classes: &[ast::RegisterClass],
    predicates: &[ast::Predicate],
    out: &mut Diagnostics,
) {
    check_distinct(program, program.cpus.iter().map(|cpu| cpu.name), "CPU", out);
    check_distinct(
        program,
        program.cpus.iter().flat_map(|cpu| cpu.processors.iter().copied()),
        "processor name",
        out,
    );
    check_distinct(program, program.subunits.iter().map(|subunit| subunit.header.name), "subunit", out);
    let is_inline = |latency: &ast::Latency| latency.kind == ast::LatencyKind::Inline;
    let mut latencies = Scope::default();
    for (id, latency) in program.latencies.entries() {
        // Two subunits of one name have been reported as such.
        let first = program.latencies.find(latency.header.name.name).unwrap_or(id);
        if first == id || !(is_inline(latency) && is_inline(&program.latencies[first])) {
            latencies.declare(
                program,
                latency.header.name,
                if is_inline(latency) { "`{{ }}` latency" } else { "latency" },
                out,
            );
        }
    }
    for (id, instruction) in program.instructions.entries() {
        if let Some(first) =
            program.instructions.find(instruction.syntax.name.name).filter(|&first| first != id)
        {
            let named = |id| (program.instructions[id].syntax.name, "instruction");
            out.push(program.duplicate(named(first), named(id)));
        }
    }
    let user_defined = |name: &Ident| !matches!(program.text(*name), "TruePred" | "FalsePred");
    check_distinct(
        program,
        predicates.iter().map(|predicate| predicate.name).filter(user_defined),
        "predicate",
        out,
    );
    check_pipelines(program, &program.pipelines, out);

    let mut units = Scope::default();
    units.declare_all(
        program,
        program.templates.iter().map(|unit| unit.syntax.header.name),
        "unit template",
        out,
    );
    units.declare_all(
        program,
        program
            .groups
            .entries()
            .filter(|(id, group)| group.cpu.is_none() || program.groups.find(group.name.name) == Some(*id))
            .map(|(_, group)| group.name),
        "unit group",
        out,
    );

    let mut globals = Scope::default();
    globals.declare_all(program, program.registers.iter().copied(), "register", out);
    globals.declare_all(program, classes.iter().map(|class| class.name), "register class", out);
    check_distinct(program, program.operand_types.iter().map(|operand| operand.name), "operand type", out);
    for operand in program.operand_types.iter() {
        globals.forbid(program, operand.name, "operand type", out);
    }
    declare_resources(program, &mut globals, &[], &program.resources, out);

    for cpu in program.cpus.iter() {
        check_cpu(program, cpu, &globals, out);
    }
    for unit in program.templates.iter().map(|template| &template.syntax) {
        let mut scope = Scope::default();
        scope.declare_all(
            program,
            unit.header.parameters.iter().map(|parameter| parameter.name),
            "parameter",
            out,
        );
        declare_resources(program, &mut scope, &[], &unit.resources, out);
        scope.declare_all(program, unit.ports.iter().map(|port| port.name), "port", out);
        unit.subunits.iter().for_each(|call| check_inline_groups(program, &call.arguments, out));
    }
    let explicit =
        program.latencies.iter().filter(|latency| !is_inline(latency)).map(|latency| &latency.header);
    for header in program.subunits.iter().map(|subunit| &subunit.header).chain(explicit) {
        check_distinct(program, header.parameters.iter().map(|parameter| parameter.name), "parameter", out);
    }
}

fn check_pipelines(program: &Program, pipelines: &[ast::Pipeline], out: &mut Diagnostics) {
    check_distinct(program, pipelines.iter().filter_map(|pipeline| pipeline.name), "phase block", out);
    check_distinct(
        program,
        pipelines.iter().flat_map(|pipeline| &pipeline.phases).map(|phase| phase.name),
        "phase",
        out,
    );
}

fn declare(
    program: &Program,
    scope: &mut Scope,
    outer: &[&Scope],
    (name, what): (Ident, &'static str),
    out: &mut Diagnostics,
) {
    if !outer.iter().any(|outer| outer.forbid(program, name, what, out)) {
        scope.declare(program, name, what, out);
    }
}

fn declare_resources(
    program: &Program,
    scope: &mut Scope,
    outer: &[&Scope],
    resources: &[ast::Resource],
    out: &mut Diagnostics,
) {
    for resource in resources {
        declare(program, scope, outer, (resource.name, "resource"), out);
        if let ResourceShape::Group(group) = &resource.shape {
            check_distinct(program, group.names.iter().copied(), "group member", out);
        }
    }
}

fn check_inline_groups(program: &Program, arguments: &[Selector], out: &mut Diagnostics) {
    for argument in arguments {
        if let Selector::Inline(group) = argument {
            check_distinct(program, group.names.iter().copied(), "group member", out);
        }
    }
}

fn check_cpu(program: &Program, cpu: &ast::Cpu, globals: &Scope, out: &mut Diagnostics) {
    check_pipelines(program, &cpu.pipelines, out);
    if let [(_, first), (_, second), ..] = cpu.reorder_buffer[..] {
        out.push(
            Diagnostic::new(Code::Duplicate, second, "a CPU has only one `reorder_buffer`")
                .label(first, "the first"),
        );
    }
    let mut resources = Scope::default();
    declare_resources(program, &mut resources, &[globals], &cpu.own.resources, out);
    for class in &cpu.classes {
        declare(program, &mut resources, &[globals], (class.name, "register class"), out);
    }
    let mut clusters = Scope::default();
    clusters.declare_all(program, cpu.clusters.iter().map(|(name, _)| *name), "cluster", out);
    check_units(program, &cpu.own, &[&resources, &clusters], &resources, out);
    for (_, cluster) in &cpu.clusters {
        let mut own = Scope::default();
        declare_resources(program, &mut own, &[globals, &resources], &cluster.resources, out);
        check_units(program, cluster, &[], &own, out);
    }
}

fn check_units(
    program: &Program,
    cluster: &ast::Cluster,
    outer: &[&Scope],
    resources: &Scope,
    out: &mut Diagnostics,
) {
    let mut scope = Scope::default();
    for unit in &cluster.units {
        declare(program, &mut scope, outer, (unit.name, "unit instance"), out);
        check_inline_groups(program, &unit.arguments, out);
    }
    for &(slot, _) in &cluster.slots {
        if !resources.forbid(program, slot, "issue slot", out) {
            declare(program, &mut scope, outer, (slot, "issue slot"), out);
        }
    }
}
