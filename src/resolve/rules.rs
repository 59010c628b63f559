//! The names inside latencies, and in guards.

use super::Program;
use super::operand_types::check_reference;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Set;
use crate::syntax::Name;
use crate::syntax::ast::{self, Expr, ExprKind, Guard, Header, LatencyKind, ParameterKind, StatementKind};

pub fn check(program: &Program, out: &mut Diagnostics) {
    let units = program.cpus.iter().flat_map(ast::Cpu::all_clusters).flat_map(|cluster| &cluster.units);
    let testable: Set<Name> = units
        .map(|unit| unit.name.name)
        .chain(program.cpus.names())
        .chain(program.templates.names())
        .collect();
    let calls = program.templates.iter().flat_map(|unit| &unit.syntax.subunits);
    let calls = calls.chain(program.subunits.iter().flat_map(|subunit| &subunit.latencies));
    let attributes = program.operand_types.iter().flat_map(|operand| &operand.attributes);
    for guard in calls.map(|call| &call.guard).chain(attributes.map(|attribute| &attribute.guard)) {
        check_guard(program, guard, &testable, out);
    }
    for latency in program.latencies.iter() {
        ast::walk(&latency.body, &mut |statement| {
            check_guard(program, &statement.guard, &testable, out);
            match &statement.kind {
                StatementKind::Rule(rule) => check_rule(program, rule, latency, out),
                StatementKind::Fus(fus) => check_fus(program, fus, &latency.header, out),
                StatementKind::If(arms) => {
                    for name in arms
                        .iter()
                        .filter_map(|arm| arm.0)
                        .filter(|name| program.predicates.find(name.name).is_none())
                    {
                        program.report_unknown(name, "predicate", program.predicates.names(), out);
                    }
                }
                StatementKind::Block(_) => {}
            }
        });
    }
    for range in program.resources.iter().filter_map(|resource| resource.phases) {
        let global =
            || program.pipelines.iter().flat_map(|pipeline| &pipeline.phases).map(|phase| phase.name.name);
        for name in [range.start]
            .into_iter()
            .chain(range.end)
            .filter(|name| !global().any(|known| known == name.name))
        {
            let error = program.unknown(name, "global phase", global(), out);
            out.extend(error.map(|error| error.trail("a global resource can name only global phases")));
        }
    }
}

fn check_guard(program: &Program, guard: &Guard, testable: &Set<Name>, out: &mut Diagnostics) {
    for &name in guard.iter().filter(|name| !testable.contains(&name.name)) {
        let written = program.text(name);
        if program.predicates.find(name.name).is_some() {
            let error = Diagnostic::new(
                Code::Guard,
                name.span,
                format!("a guard cannot test the predicate `{written}`"),
            );
            out.push(error.note(format!(
                "write `if {written} {{ ... }}`; a guard tests CPUs, unit instances and unit templates"
            )));
        } else if let Some(unknown) =
            program.unknown(name, "CPU, unit instance or unit template", testable.iter().copied(), out)
        {
            let mut warning = Diagnostic::new(Code::UnknownGuard, name.span, unknown.message)
                .here("this name never matches");
            warning.fix = unknown.fix;
            out.push(warning);
        }
    }
}

fn check_phase(program: &Program, phase: &Expr, header: &Header, out: &mut Diagnostics) {
    let mut named = phase.depth as usize > crate::limits::NESTING;
    phase.leaves(&mut |leaf| match leaf.kind {
        ExprKind::Name(name) => named |= !program.is_number(name, header),
        ExprKind::Number(value) if i32::try_from(value).is_err() => {
            out.push(Diagnostic::limit(leaf.span, "this number in a phase expression is too large", i32::MAX))
        }
        _ => {}
    });
    phase.operands(&mut |reference| check_reference(program, reference, out));
    if !named {
        let error = Diagnostic::new(Code::Phase, phase.span, "a phase expression must name a phase");
        out.push(error.note("count from a named phase, as in `E1 + 2`"));
    }
}

fn check_rule(program: &Program, rule: &ast::Rule, latency: &ast::Latency, out: &mut Diagnostics) {
    let header = &latency.header;
    check_phase(program, &rule.phase, header, out);
    rule.operand.iter().for_each(|reference| check_reference(program, reference, out));
    if rule.is_for_class() && latency.kind != LatencyKind::Class {
        let error = Diagnostic::new(Code::Syntax, rule.span, "this rule names no operand and no resource");
        out.push(
            error.note(
                "write one after the phase, as in `def(E1, $x)`; only the rules of a `class` go without",
            ),
        );
    }
    // Each CPU looks the claims of these up among its own resources.
    if matches!(latency.kind, LatencyKind::Override | LatencyKind::Class) {
        return;
    }
    let claimable = || header.parameters.iter().filter(|parameter| parameter.kind != ParameterKind::Int);
    let parameters = || claimable().map(|parameter| parameter.name.name);
    for claim in rule.claims.iter().filter(|claim| claim.name.name != Name::NULL) {
        if claim.group.is_some() {
            out.push(crate::syntax::misplaced_group(claim.span, "a rule"));
        }
        if !parameters().any(|known| known == claim.name.name)
            && let Some(error) = program.unknown(claim.name, "resource or port", parameters(), out)
        {
            let (name, latency) = (program.text(claim.name), program.text(header.name));
            out.push(match rule.operand {
                None if error.fix.is_none() => error.note(format!(
                    "write `${name}` for an operand; a resource must be a parameter of `{latency}`"
                )),
                _ => error.note(format!("a rule can claim only the parameters of `{latency}`")),
            });
        }
    }
}

fn check_fus(program: &Program, fus: &ast::Fus, header: &Header, out: &mut Diagnostics) {
    for item in &fus.items {
        item.start.iter().for_each(|start| check_phase(program, start, header, out));
        let name = item.name.name;
        match program.templates.get(name) {
            Some(template) if !template.implicit => {
                let message =
                    format!("`fus` names `{}`, a unit template with a definition", program.text(item.name));
                let warning = Diagnostic::new(Code::FusOnTemplate, item.name.span, message)
                    .label(template.syntax.header.name.span, "defined here");
                out.push(
                    warning.note("`fus` attaches a subunit to a CPU only through templates that have none"),
                );
            }
            None if program.groups.find(name).is_none() && program.cpus.find(name).is_none() => {
                let known =
                    program.templates.names().chain(program.groups.names()).chain(program.cpus.names());
                let error = program.unknown(item.name, "unit template, unit group or CPU", known, out);
                out.extend(error.map(|error| error.note("`fus` names kinds of unit, never instances")));
            }
            _ => {}
        }
    }
}
