//! Bases, unit groups, and the arguments that templates pass to each other.

use super::{Links, Program, graph};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::{Id, IdVec, OrderedSet, Set};
use crate::limits;
use crate::model::CpuId;
use crate::model::{GroupId, Table, TemplateId};
use crate::syntax::Name;
use crate::syntax::ast::{self, Header, Ident, ParameterKind, Selector};
use std::borrow::Cow;

pub fn resolve(program: &mut Program, out: &mut Diagnostics) {
    program.template_bases =
        bases(program, &program.templates, |unit| &unit.syntax.header, "unit template", out);
    program.subunit_bases = bases(program, &program.subunits, |subunit| &subunit.header, "subunit", out);
    program.latency_bases = bases(program, &program.latencies, |latency| &latency.header, "latency", out);
    program.group_templates = groups(program, out);
    check_repeated_subunit_bases(program, out);
    for unit in program.cpus.iter().flat_map(ast::Cpu::all_clusters).flat_map(|cluster| &cluster.units) {
        for &(kind, _) in &unit.kinds {
            match program.templates.get(kind.name) {
                Some(template) if template.implicit && !unit.arguments.is_empty() => {
                    let defined = program.templates.iter().filter(|other| !other.implicit);
                    program.report_unknown(
                        kind,
                        "unit template",
                        defined.map(|other| other.syntax.header.name.name),
                        out,
                    );
                }
                Some(template)
                    if program.check_argument_count(
                        kind,
                        unit.arguments.len(),
                        &template.syntax.header,
                        out,
                    ) =>
                {
                    super::constants::check_arguments(&unit.arguments, &template.syntax.header, out)
                }
                _ => {}
            }
        }
    }
    program.templates.iter().for_each(|template| check_unit(program, &template.syntax, out));
    program.subunits.iter().for_each(|subunit| check_subunit(program, subunit, out));
}

fn bases<I: Id, T>(
    program: &Program,
    table: &Table<I, T>,
    header: impl Fn(&T) -> &Header,
    what: &str,
    out: &mut Diagnostics,
) -> Links<I> {
    let edges = table.map(|item| {
        let usable = |&base: &Ident| {
            let Some(id) = table.find(base.name) else {
                let sets = program.sets.names().filter(|_| what == "subunit");
                program.report_unknown(base, what, table.names().chain(sets), out);
                return None;
            };
            // A subunit takes its bases' instructions, and nothing else from them.
            (what == "subunit" || parameters_fit(program, header(item), header(&table[id]), base, out))
                .then_some(id)
        };
        header(item).bases.iter().filter_map(usable).collect()
    });
    graph::check(program, edges, |id| header(&table[id]).name, (what, "is a base of"), out).links
}

fn parameters_fit(
    program: &Program,
    derived: &Header,
    base: &Header,
    named: Ident,
    out: &mut Diagnostics,
) -> bool {
    let (own, name) = (program.text(derived.name), program.text(named));
    let mut pairs = derived.parameters.iter().zip(&base.parameters);
    let error = if let Some((ours, theirs)) =
        pairs.find(|(a, b)| a.kind != b.kind || a.name.name != b.name.name)
    {
        let how = if ours.kind == theirs.kind { "name" } else { "kind" };
        let message = format!("this parameter of `{own}` differs in {how} from that of its base `{name}`");
        Diagnostic::new(Code::Base, ours.name.span, message).label(theirs.name.span, "the base's parameter")
    } else if base.parameters.len() > derived.parameters.len() {
        let wanted = wording::count(base.parameters.len(), "parameter");
        let message =
            format!("the base `{name}` takes {wanted}, but `{own}` takes {}", derived.parameters.len());
        Diagnostic::new(Code::Base, named.span, message).label(base.name.span, "defined here")
    } else {
        return true;
    };
    out.push(error.note("a template's parameters must start with those of each base"));
    false
}

fn check_repeated_subunit_bases(program: &Program, out: &mut Diagnostics) {
    let (mut seen, mut stack, mut budget) = (Set::default(), Vec::new(), limits::LINKS);
    for (id, subunit) in program.subunits.entries() {
        seen.clear();
        stack.clone_from(&program.subunit_bases.0[id]);
        while let Some(base) = stack.pop() {
            if !seen.insert(base) {
                let message = format!(
                    "`{}` reaches its base `{}` twice",
                    program.subunit_name(id),
                    program.subunit_name(base)
                );
                out.push(Diagnostic::new(Code::Base, subunit.header.name.span, message));
                break;
            }
            stack.extend(&program.subunit_bases.0[base]);
        }
        let Some(left) = budget.checked_sub(seen.len()) else {
            return out.push(Diagnostic::limit(
                subunit.header.name.span,
                "the subunits have too many bases in all",
                limits::LINKS,
            ));
        };
        budget = left;
    }
}

fn groups(program: &Program, out: &mut Diagnostics) -> IdVec<GroupId, Vec<TemplateId>> {
    let nested = program.groups.map(|group| {
        let inner = |&member: &Ident| match program.templates.find(member.name) {
            Some(_) => None,
            None => program.groups.find(member.name).or_else(|| {
                program.report_unknown(
                    member,
                    "unit template or group",
                    program.templates.names().chain(program.groups.names()),
                    out,
                );
                None
            }),
        };
        group.members.iter().filter_map(inner).collect()
    });
    let checked =
        graph::check(program, nested, |id| program.groups[id].name, ("unit group", "contains"), out);
    let (mut templates, mut total) = (program.groups.map(|_| Vec::new()), 0);
    for id in checked.order {
        let mut members = OrderedSet::default();
        for member in &program.groups[id].members {
            match (program.templates.find(member.name), program.groups.find(member.name)) {
                (Some(template), _) => _ = members.insert(template),
                (None, Some(group)) => members.extend(templates[group].iter().copied()),
                (None, None) => {}
            }
        }
        total += members.len();
        if total > limits::LINKS {
            out.push(Diagnostic::limit(
                program.groups[id].name.span,
                "the unit groups have too many members in all",
                limits::LINKS,
            ));
            break;
        }
        templates[id] = members.into_iter().collect();
    }
    templates
}

fn require(
    program: &Program,
    name: Ident,
    what: &str,
    mut known: impl Iterator<Item = Name> + Clone,
    out: &mut Diagnostics,
) {
    let all = known.clone();
    if name.name != Name::NULL && !known.any(|known| known == name.name) {
        program.report_unknown(name, what, all, out);
    }
}

fn check_unit(program: &Program, unit: &ast::UnitTemplate, out: &mut Diagnostics) {
    let ports = unit.ports.iter().map(|port| port.name.name);
    for port in unit.ports.iter().chain(&unit.connections) {
        require(program, port.name, "port", ports.clone(), out);
        if let Some(class) = port.class.filter(|class| program.classes.find(class.name).is_none()) {
            let global =
                program.classes.iter().filter(|class| class.cpu.is_none()).map(|class| class.name.name);
            require(
                program,
                class,
                "register class",
                unit.header.parameters_of(ParameterKind::Class).chain(global),
                out,
            );
        }
    }
    for call in &unit.subunits {
        match program.subunits.get(call.name.name) {
            Some(subunit) => check_call(program, call, &subunit.header, "port", ports.clone(), out),
            None => program.report_unknown(call.name, "subunit", program.subunits.names(), out),
        }
    }
}

fn check_subunit(program: &Program, subunit: &ast::Subunit, out: &mut Diagnostics) {
    for call in &subunit.latencies {
        let Some(latency) = program.latencies.get(call.name.name) else {
            program.report_unknown(call.name, "latency", program.latencies.names(), out);
            continue;
        };
        if call.name.span == subunit.header.name.span {
            continue;
        }
        check_call(
            program,
            call,
            &latency.header,
            "port parameter",
            subunit.header.parameters_of(ParameterKind::Port),
            out,
        );
        for (argument, parameter) in call.arguments.iter().zip(&latency.header.parameters) {
            if let (Selector::Named(name, _), ParameterKind::Resource) = (argument, parameter.kind)
                && call.arguments.len() == latency.header.parameters.len()
            {
                require(
                    program,
                    *name,
                    "resource parameter",
                    subunit.header.parameters_of(ParameterKind::Resource),
                    out,
                );
            }
        }
    }
}

/// Checks the count and the ports. A unit's resource arguments can only be checked on a CPU.
fn check_call(
    program: &Program,
    call: &ast::Call,
    header: &Header,
    what: &str,
    ports: impl Iterator<Item = Name> + Clone,
    out: &mut Diagnostics,
) {
    if !program.check_argument_count(call.name, call.arguments.len(), header, out) {
        return;
    }
    super::constants::check_arguments(&call.arguments, header, out);
    for (argument, parameter) in call.arguments.iter().zip(&header.parameters) {
        match (argument, parameter.kind) {
            (Selector::Named(name, _), ParameterKind::Port) => {
                require(program, *name, what, ports.clone(), out);
            }
            (Selector::Inline(_), ParameterKind::Port) => out.push(
                Diagnostic::new(
                    Code::Arguments,
                    argument.span(),
                    "a group of resources cannot be passed as a port",
                )
                .label(parameter.name.span, "this parameter is a port"),
            ),
            _ => {}
        }
    }
}

impl Program {
    /// The group that a name means on a CPU: its own, or else that of the top level.
    pub fn group_on(&self, cpu: CpuId, name: Name) -> Option<GroupId> {
        let shared = || self.groups.find(name).filter(|&id| self.groups[id].cpu.is_none());
        self.own_groups.get(&(Some(cpu), name)).copied().or_else(shared)
    }

    /// The templates of a group on a CPU, through nested groups.
    pub fn templates_on(&self, cpu: CpuId, group: GroupId) -> Cow<'_, [TemplateId]> {
        if self.own_groups.is_empty() {
            return Cow::Borrowed(&self.group_templates[group]);
        }
        let mut templates = OrderedSet::default();
        let mut groups = OrderedSet::from_iter([group]);
        let mut next = 0;
        while let Some(&group) = groups.get_index(next) {
            for member in &self.groups[group].members {
                match self.templates.find(member.name) {
                    Some(template) => _ = templates.insert(template),
                    None => groups.extend(self.group_on(cpu, member.name)),
                }
            }
            next += 1;
        }
        templates.into_iter().collect()
    }
}
