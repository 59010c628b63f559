//! The constants and parameters that templates use.

use super::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{OrderedMap, Set};
use crate::source::{Ident, Name};
use crate::syntax::ast::{self, Count, Expr, Header, ParameterKind, Selector, StatementKind};

/// Calls `visit` on each name in a template that is, or may be, a number's. It gets the template, if
/// that can have parameters, and whether the name can be nothing else.
pub fn each_use<'a>(program: &'a Program, visit: &mut dyn FnMut(Ident, Option<&'a Header>, bool)) {
    let mut formula = |formula: &Expr, header, is_number| {
        formula.leaves(&mut |leaf| leaf.name().into_iter().for_each(|name| visit(name, header, is_number)));
    };
    let clusters = || program.cpus.iter().flat_map(ast::Cpu::all_clusters);
    let mut resources: Vec<_> = program.resources.iter().map(|resource| (resource, None)).collect();
    resources.extend(clusters().flat_map(|cluster| &cluster.resources).map(|resource| (resource, None)));
    // Each call's arguments, with the template that takes them and the one that passes them.
    let mut calls = Vec::new();
    for unit in clusters().flat_map(|cluster| &cluster.units) {
        let template = program.templates.get(unit.kinds[0].0.name);
        calls.push((&unit.arguments, template.map(|it| &it.syntax.header), None));
    }
    for unit in program.templates.iter().map(|template| &template.syntax) {
        resources.extend(unit.resources.iter().map(|resource| (resource, Some(&unit.header))));
        for call in &unit.subunits {
            calls.push((
                &call.arguments,
                program.subunits.get(call.name.name).map(|it| &it.header),
                Some(&unit.header),
            ));
        }
    }
    for subunit in program.subunits.iter() {
        for call in subunit.latencies.iter().filter(|call| !call.arguments.is_empty()) {
            let callee = program.latencies.get(call.name.name).map(|it| &it.header);
            calls.push((&call.arguments, callee, Some(&subunit.header)));
        }
    }
    for (resource, header) in resources {
        resource.open.iter().for_each(|open| formula(&open.formula, header, true));
    }
    for (arguments, callee, caller) in calls {
        let parameters = callee.map_or(&[][..], |callee| &callee.parameters);
        for (argument, parameter) in arguments.iter().zip(parameters) {
            if let (Some(number), ParameterKind::Int) = (argument.formula(), parameter.kind) {
                formula(&number, caller, true);
            }
        }
    }
    for value in program.expectations.iter().filter_map(|expectation| expectation.expected.value()) {
        formula(value, None, false);
    }
    for latency in program.latencies.iter() {
        let header = Some(&latency.header);
        ast::walk(&latency.body, &mut |statement| match &statement.kind {
            StatementKind::Rule(rule) => {
                formula(&rule.phase, header, false);
                rule.open.iter().for_each(|open| formula(&open.formula, header, true));
                for claim in &rule.claims {
                    if let Count::Attribute(name) = claim.count {
                        formula(&Expr::of_name(name), header, false);
                    }
                }
            }
            StatementKind::Fus(fus) => {
                fus.items.iter().flat_map(|item| &item.start).for_each(|start| formula(start, header, false));
                fus.items
                    .iter()
                    .flat_map(|item| &item.by_operand)
                    .for_each(|cycles| formula(cycles, header, true));
                fus.open.iter().for_each(|open| formula(&open.formula, header, true));
            }
            StatementKind::If(_) | StatementKind::Block(_) => {}
        });
    }
}

impl Selector {
    /// An argument as a number.
    pub fn formula(&self) -> Option<Expr> {
        match self {
            Selector::Named(name, ast::Narrowing::Whole) => Some(Expr::of_name(*name)),
            Selector::Number(formula) => Some(Expr::clone(formula)),
            _ => None,
        }
    }
}

impl Program {
    /// Whether a name in a template is that of a constant or of an `int` parameter.
    pub fn is_number(&self, name: Name, header: &Header) -> bool {
        self.constant_names.contains_key(&name)
            || header.parameters_of(ParameterKind::Int).any(|it| it == name)
    }
}

pub(super) fn check(program: &mut Program, out: &mut Diagnostics) {
    let defined = program.constants.defined.iter().rev();
    program.constant_names = defined.map(|&constant| (constant.name, constant)).collect::<OrderedMap<_, _>>();
    let mut used = Set::default();
    each_use(program, &mut |name, header, is_number| {
        let parameters = || header.into_iter().flat_map(|it| it.parameters_of(ParameterKind::Int));
        if parameters().any(|parameter| parameter == name.name) {
            return;
        }
        if program.constant_names.contains_key(&name.name) {
            used.insert(name.name);
        } else if is_number {
            let known = parameters().chain(program.constant_names.keys().copied());
            program.report_unknown(name, "constant or `int` parameter", known, out);
        }
    });
    program.constants.mentioned.extend(used);

    let pipelines = program.cpus.iter().flat_map(|cpu| &cpu.pipelines).chain(&program.pipelines);
    let mut others: Vec<(Ident, &str)> =
        pipelines.flat_map(|it| &it.phases).map(|it| (it.name, "phase")).collect();
    others.extend(program.templates.iter().map(|template| (template.syntax.header.name, "unit template")));
    others.extend(program.groups.iter().map(|group| (group.name, "unit group")));
    others.extend(program.timed.iter().flat_map(|timed| timed.values()).map(|class| (class.name, "class")));
    others
        .extend(program.operand_types.iter().flat_map(|it| &it.attributes).map(|it| (it.name, "attribute")));
    for other in others {
        if let Some(&constant) = program.constant_names.get(&other.0.name) {
            out.push(program.duplicate(other, (constant, "constant")));
        }
    }
}

/// Reports each argument that is a number where none is wanted, or the other way round.
pub(super) fn check_arguments(arguments: &[Selector], header: &Header, out: &mut Diagnostics) {
    for (argument, parameter) in arguments.iter().zip(&header.parameters) {
        let (message, label) = match (argument, parameter.kind) {
            (_, ParameterKind::Int) if argument.formula().is_some() => continue,
            (_, ParameterKind::Int) => ("expected a number here", "this parameter is an `int`"),
            (Selector::Number(_), _) => ("a number cannot be passed here", "this parameter is no `int`"),
            _ => continue,
        };
        out.push(
            Diagnostic::new(Code::Arguments, argument.span(), message).label(parameter.name.span, label),
        );
    }
}
