//! Expands a CPU's units into subunit instances, whose rules know their resources but no operands.

use super::claims::{self, Request};
use super::context::{Context, Exhausted};
use super::resources::{self, Binding, Declarer, Scope, Scopes};
use super::site::Site;
use crate::id::{IdVec, Map};
use crate::model::{
    Fus, FusItem, InstanceId, LatencyId, Machine, Phase, PredicateId, Registers, SubunitId, TemplateId,
    UnitId,
};
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{
    self, Ident, Narrowing, ParameterKind, Protection, Selector, Statement, StatementKind,
};
use std::sync::Arc;

#[derive(Debug)]
pub struct Instance {
    pub site: Site,
    pub rules: Vec<Node>,
    /// Whether it has an `if`, and so may treat two opcodes of one shape differently.
    pub conditional: bool,
    /// Whether an operand's class or type can matter. If not, one binding serves all shapes of an outline.
    pub sees_types: bool,
}

#[derive(Debug)]
pub enum Node {
    Rule(BoundRule),
    /// `bound` is given if no start depends on an operand.
    Fus {
        syntax: Arc<ast::Fus>,
        latency: LatencyId,
        bound: Option<Arc<Fus>>,
    },
    If(Vec<BoundArm>),
}

#[derive(Debug)]
pub struct BoundArm {
    pub predicate: Option<(Ident, PredicateId)>,
    pub rules: Vec<Node>,
}

#[derive(Debug)]
pub struct BoundRule {
    pub syntax: Arc<ast::Rule>,
    pub latency: LatencyId,
    /// Given if it is a valid constant; otherwise it is worked out, or reported, once the rule applies.
    pub phase: Option<(i32, Protection)>,
    pub requests: Vec<Request>,
    /// The classes of the ports that it names.
    pub classes: Vec<(Registers, Span)>,
}

/// Calls `visit` on every node, in all arms.
fn walk<'a>(nodes: &'a [Node], visit: &mut impl FnMut(&'a Node)) {
    for node in nodes {
        visit(node);
        if let Node::If(arms) = node {
            arms.iter().for_each(|arm| walk(&arm.rules, visit));
        }
    }
}

impl Instance {
    pub fn unit(&self) -> Option<UnitId> {
        self.site.unit.map(|unit| unit.0)
    }
}

/// What a parameter of a subunit or latency stands for. A resource is a port with no class.
#[derive(Clone, Debug, Default)]
struct Argument {
    class: Option<Registers>,
    resources: Vec<Binding>,
}

/// A unit's arguments, by position.
enum UnitArgument {
    Resource(Binding),
    Class(Option<Registers>),
}

struct Expander<'a, 'b> {
    cx: &'a mut Context<'b>,
    machine: &'a mut Machine,
    instances: IdVec<InstanceId, Instance>,
}

pub(super) fn expand(
    cx: &mut Context,
    machine: &mut Machine,
    scopes: Scopes,
    attached: &[SubunitId],
    default_behaviors: bool,
) -> Result<IdVec<InstanceId, Instance>, Exhausted> {
    let (cpu, syntax) = (machine.cpu, &cx.program.cpus[machine.cpu]);
    let mut expander = Expander { cx, machine, instances: IdVec::default() };
    let units = syntax
        .all_clusters()
        .enumerate()
        .flat_map(|(index, cluster)| cluster.units.iter().map(move |unit| (index, unit)));
    for (id, (cluster, unit)) in units.enumerate() {
        let outer: Vec<&Scope> = scopes.clusters.get(cluster).into_iter().chain([&scopes.cpu]).collect();
        expander.unit(UnitId(id as u32), unit, &outer)?;
    }
    for &subunit in attached {
        expander.subunit(Site { cpu, unit: None, subunit: Some(subunit) }, subunit, &[])?;
    }
    if default_behaviors {
        expander.instances.push(Instance {
            site: Site { cpu, unit: None, subunit: None },
            rules: Vec::new(),
            conditional: false,
            sees_types: false,
        });
    }
    Ok(expander.instances)
}

impl Expander<'_, '_> {
    fn unit(&mut self, id: UnitId, syntax: &ast::UnitInstance, outer: &[&Scope]) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let templates = self.machine.units[id].templates.clone();
        let parameters =
            templates.first().map_or(&[][..], |first| &program.templates[first.id].syntax.header.parameters);
        let mut arguments = Vec::new();
        // With a wrong count, which has been reported, no argument can be trusted.
        for (argument, parameter) in
            syntax.arguments.iter().zip(parameters).filter(|_| parameters.len() == syntax.arguments.len())
        {
            arguments.push(match parameter.kind {
                ParameterKind::Class => UnitArgument::Class(self.class_argument(argument)),
                _ => {
                    UnitArgument::Resource(resources::select(self.cx, self.machine, argument, outer, &|| {
                        self.machine.trail(program)
                    }))
                }
            });
        }
        templates.into_iter().try_for_each(|template| self.template(id, template.id, &arguments, outer))
    }

    fn class_argument(&mut self, argument: &Selector) -> Option<Registers> {
        let (program, cpu) = (self.cx.program, self.machine.cpu);
        let Selector::Named(name, Narrowing::Whole) = *argument else {
            let error = crate::diagnostic::Diagnostic::new(
                crate::diagnostic::Code::Arguments,
                argument.span(),
                "expected a register class or a register here",
            );
            self.cx.out.push(error);
            return None;
        };
        program.registers_named(cpu, name, self.cx.out)
    }

    fn template(
        &mut self,
        unit: UnitId,
        id: TemplateId,
        arguments: &[UnitArgument],
        outer: &[&Scope],
    ) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let template = &program.templates[id].syntax;
        if program.templates[id].implicit {
            return Ok(());
        }
        let size = template.header.parameters.len()
            + template.ports.len()
            + template.connections.len()
            + template.subunits.len();
        self.cx.spend(2 + size, template.header.name.span)?;
        let mut site =
            Site { cpu: self.machine.cpu, unit: Some((unit, id, template.header.name.span)), subunit: None };
        let (mut scope, mut classes) = (Scope::default(), Map::default());
        for (index, parameter) in template.header.parameters.iter().enumerate() {
            match (arguments.get(index), parameter.kind) {
                (Some(UnitArgument::Resource(binding)), _) => {
                    _ = scope.insert(parameter.name.name, binding.clone())
                }
                (Some(UnitArgument::Class(class)), _) => _ = classes.insert(parameter.name.name, *class),
                (None, ParameterKind::Class) => _ = classes.insert(parameter.name.name, None),
                (None, _) => _ = scope.insert(parameter.name.name, Binding::Nothing),
            }
        }
        let calls: Vec<_> =
            template.subunits.iter().filter(|call| site.passes(program, self.machine, &call.guard)).collect();
        let mut owner = self.machine.unit_name(&program.names, unit);
        if self.machine.units[unit].templates[0].id != id {
            owner = format!("{owner}.{}", program.text(template.header.name));
        }
        let mut declarer = Declarer {
            cx: self.cx,
            machine: self.machine,
            scope: &mut scope,
            outer: None,
            owner: owner.into(),
        };
        declarer.declare(template.resources.iter())?;
        calls.iter().try_for_each(|call| declarer.declare_inline(&call.arguments))?;

        let mut ports: Map<Name, Argument> = Map::default();
        for port in template.ports.iter().chain(&template.connections) {
            let entry = ports.entry(port.name.name).or_default();
            if let Some(class) = port.class {
                entry.class = classes
                    .get(&class.name)
                    .copied()
                    .unwrap_or(program.classes.find(class.name).map(Registers::Class));
            }
            if !port.resources.is_empty() {
                let trail = || site.trail(program, self.machine);
                entry.resources = port
                    .resources
                    .iter()
                    .map(|selector| resources::select(self.cx, self.machine, selector, &[&scope], &trail))
                    .collect();
            }
        }
        let scopes: Vec<&Scope> = [&scope].into_iter().chain(outer.iter().copied()).collect();
        for call in calls {
            let Some(subunit) = program.subunits.find(call.name.name) else { continue };
            let parameters = &program.subunits[subunit].header.parameters;
            self.cx.spend(call.arguments.len(), call.name.span)?;
            site.subunit = None;
            let mut arguments = Vec::new();
            for (selector, parameter) in
                call.arguments.iter().zip(parameters).filter(|_| parameters.len() == call.arguments.len())
            {
                arguments.push(match (selector, parameter.kind) {
                    (Selector::Named(name, narrowing), ParameterKind::Port) => {
                        self.narrow(site, ports.get(&name.name), (*name, *narrowing))
                    }
                    _ => {
                        let binding = resources::select(self.cx, self.machine, selector, &scopes, &|| {
                            site.trail(program, self.machine)
                        });
                        Argument { class: None, resources: vec![binding] }
                    }
                });
            }
            self.subunit(
                Site { unit: Some((unit, id, call.name.span)), subunit: Some(subunit), ..site },
                subunit,
                &arguments,
            )?;
        }
        Ok(())
    }

    fn narrow(&mut self, site: Site, argument: Option<&Argument>, selection: (Ident, Narrowing)) -> Argument {
        let (program, Some(argument)) = (self.cx.program, argument) else { return Argument::default() };
        let trail = || site.trail(program, self.machine);
        let resources = argument
            .resources
            .iter()
            .map(|binding| resources::narrow(self.cx, self.machine, binding, selection, &trail));
        Argument { class: argument.class, resources: resources.collect() }
    }

    fn subunit(&mut self, site: Site, id: SubunitId, arguments: &[Argument]) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let subunit = &program.subunits[id];
        self.cx.spend(2 + subunit.latencies.len(), subunit.header.name.span)?;
        let mut instance = Instance { site, rules: Vec::new(), conditional: false, sees_types: false };
        for call in &subunit.latencies {
            let Some(latency) = program.latencies.find(call.name.name) else { continue };
            if !site.passes(program, self.machine, &call.guard) {
                continue;
            }
            self.cx.spend(call.arguments.len() * (1 + arguments.len() / 16), call.name.span)?;
            let mut passed = Vec::new();
            for selector in call
                .arguments
                .iter()
                .filter(|_| call.arguments.len() == program.latencies[latency].header.parameters.len())
            {
                let Selector::Named(name, narrowing) = *selector else { continue };
                passed.push(self.narrow(
                    site,
                    argument_named(&subunit.header, arguments, name),
                    (name, narrowing),
                ));
            }
            for latency in program.latency_bases.closure(latency) {
                self.cx.spend(1, call.name.span)?;
                self.statements(
                    site,
                    latency,
                    &passed,
                    &program.latencies[latency].body,
                    &mut instance.rules,
                )?;
            }
        }
        instance.conditional = instance.rules.iter().any(|node| matches!(node, Node::If(_)));
        walk(&instance.rules, &mut |node| match node {
            Node::Rule(rule) => {
                instance.sees_types |= !rule.syntax.claims.is_empty() && rule.syntax.operand.is_some();
                rule.syntax.references(&mut |reference, _| instance.sees_types |= reference.ty.is_some());
            }
            Node::Fus { bound, .. } => instance.sees_types |= bound.is_none(),
            Node::If(_) => instance.sees_types = true,
        });
        self.instances.push(instance);
        Ok(())
    }

    fn statements(
        &mut self,
        site: Site,
        latency: LatencyId,
        arguments: &[Argument],
        statements: &[Statement],
        nodes: &mut Vec<Node>,
    ) -> Result<(), Exhausted> {
        let program = self.cx.program;
        self.cx.spend(statements.len() / 4, program.latencies[latency].header.name.span)?;
        if nodes.is_empty() {
            nodes.reserve_exact(statements.iter().filter(|statement| statement.guard.is_empty()).count());
        }
        for statement in statements {
            if !site.passes(program, self.machine, &statement.guard) {
                continue;
            }
            self.cx.spend(2, statement.span)?;
            match &statement.kind {
                StatementKind::Rule(rule) => {
                    nodes.push(Node::Rule(self.rule(site, latency, arguments, rule)?))
                }
                StatementKind::Fus(fus) => {
                    self.cx.spend(fus.items.len(), statement.span)?;
                    let constant = |start: &ast::Expr| {
                        self.machine
                            .constant(start)
                            .filter(|phase| phase.0 >= 0)
                            .map(|phase| Phase::Fixed(phase.0))
                    };
                    nodes.push(Node::Fus {
                        syntax: fus.clone(),
                        latency,
                        bound: self.machine.fus(fus, constant).map(Arc::new),
                    });
                }
                StatementKind::Block(body) => self.statements(site, latency, arguments, body, nodes)?,
                StatementKind::If(arms) => {
                    let mut bound = Vec::new();
                    for (name, body) in arms {
                        let mut rules = Vec::new();
                        self.cx.spend(1, statement.span)?;
                        self.statements(site, latency, arguments, body, &mut rules)?;
                        // An unknown name has been reported; `TruePred` stands in for it.
                        let predicate = name
                            .map(|name| (name, program.predicates.find(name.name).unwrap_or(PredicateId(0))));
                        bound.push(BoundArm { predicate, rules });
                    }
                    nodes.push(Node::If(bound));
                }
            }
        }
        Ok(())
    }

    fn rule(
        &mut self,
        site: Site,
        latency: LatencyId,
        arguments: &[Argument],
        syntax: &Arc<ast::Rule>,
    ) -> Result<BoundRule, Exhausted> {
        let program = self.cx.program;
        let phase = self.machine.constant(&syntax.phase);
        let mut rule =
            BoundRule { syntax: syntax.clone(), latency, phase, requests: Vec::new(), classes: Vec::new() };
        for claim in &syntax.claims {
            let argument = argument_named(&program.latencies[latency].header, arguments, claim.name);
            let mut argument = self.narrow(site, argument, (claim.name, claim.narrowing));
            rule.classes.extend(argument.class.map(|class| (class, claim.span)));
            if argument.resources.is_empty() {
                argument.resources.push(Binding::Nothing);
            }
            for binding in &argument.resources {
                let request = claims::request(self.cx, self.machine, site, syntax, claim, binding);
                self.cx
                    .spend(2 + request.as_ref().map_or(0, |request| request.members.len() / 8), claim.span)?;
                rule.requests.extend(request);
            }
        }
        Ok(rule)
    }
}

/// A base's parameters are a prefix of the derived template's, so positions agree.
fn argument_named<'a>(header: &ast::Header, arguments: &'a [Argument], name: Ident) -> Option<&'a Argument> {
    arguments.get(header.parameters.iter().position(|parameter| parameter.name.name == name.name)?)
}

impl Machine {
    /// `None` if `start` gives no phase for one of the items.
    pub(super) fn fus(
        &self,
        syntax: &ast::Fus,
        mut start: impl FnMut(&ast::Expr) -> Option<Phase>,
    ) -> Option<Fus> {
        let item = |item: &ast::FusItem| {
            let start = item.start.as_ref().map_or(Some(Phase::Fixed(self.first_execute)), &mut start)?;
            let kind = self.kind_by_name.get(&item.name.name).copied();
            let name = kind.map_or(item.name, |kind| self.kinds[kind].name).name;
            Some(FusItem { name, kind, start, cycles: item.cycles })
        };
        let items = syntax.items.iter().map(item).collect::<Option<_>>()?;
        Some(Fus { items, micro_ops: syntax.micro_ops, flags: syntax.flags, span: syntax.span })
    }
}
