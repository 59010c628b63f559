//! Expands a CPU's units into subunit instances.

use super::context::{Context, Exhausted};
use super::instances::{Argument, Instance, argument_named, narrow};
use super::numbers::Filler;
use super::resources::{self, Binding, Declarer, Scope, Scopes};
use super::rules::{self, ClassFus, Frame};
use super::site::Site;
use crate::id::{IdVec, Map};
use crate::model::{InstanceId, Machine, Registers, SubunitId, TemplateId, UnitId};
use crate::resolve::Purpose;
use crate::syntax::Name;
use crate::syntax::ast::{self, Narrowing, ParameterKind, Selector};

/// A unit's arguments, by position.
enum UnitArgument {
    Resource(Binding),
    Class(Option<Registers>),
    Number(Option<i64>),
}

struct Expander<'a, 'b> {
    cx: &'a mut Context<'b>,
    machine: &'a mut Machine,
    scopes: &'a Scopes,
    /// For each subunit, the overrides that run where it does.
    followers: Map<SubunitId, Vec<SubunitId>>,
    instances: IdVec<InstanceId, Instance>,
    class_fus: ClassFus,
}

pub(super) fn expand(
    cx: &mut Context,
    machine: &mut Machine,
    scopes: &Scopes,
    attached: &[SubunitId],
    default_behaviors: bool,
) -> Result<IdVec<InstanceId, Instance>, Exhausted> {
    let (cpu, syntax) = (machine.cpu, &cx.program.cpus[machine.cpu]);
    let mut followers: Map<SubunitId, Vec<SubunitId>> = Map::default();
    for (id, purpose) in cx.program.purposes.entries() {
        if let &Purpose::Override { cpu: owner, replaced: Some(target) } = purpose
            && owner.is_none_or(|owner| owner == cpu)
        {
            followers.entry(target).or_default().push(id);
        }
    }
    let mut expander = Expander {
        cx,
        machine,
        scopes,
        followers,
        instances: IdVec::default(),
        class_fus: ClassFus::default(),
    };
    expander.instances.reserve(attached.len());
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
        expander.instances.push(Instance::new(
            Site { cpu, unit: None, subunit: None },
            Vec::new(),
            Vec::new(),
        ));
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
                ParameterKind::Int => {
                    let filler = Filler::of_cpu(self.cx, self.machine.cpu);
                    UnitArgument::Number(Argument::of_number(self.cx, &filler, argument).number)
                }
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
                (Some(UnitArgument::Number(_)), _) | (None, ParameterKind::Int) => {}
                (None, ParameterKind::Class) => _ = classes.insert(parameter.name.name, None),
                (None, _) => _ = scope.insert(parameter.name.name, Binding::Nothing),
            }
        }
        let number =
            |at: usize| if let Some(UnitArgument::Number(value)) = arguments.get(at) { *value } else { None };
        let filler = &Filler::of_template(self.cx, site.cpu, &template.header, number);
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
            filler,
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
                        narrow(self.cx, self.machine, site, ports.get(&name.name), (*name, *narrowing))
                    }
                    (_, ParameterKind::Int) => Argument::of_number(self.cx, filler, selector),
                    _ => {
                        let binding = resources::select(self.cx, self.machine, selector, &scopes, &|| {
                            site.trail(program, self.machine)
                        });
                        Argument::of_resource(binding)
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

    fn subunit(&mut self, site: Site, id: SubunitId, arguments: &[Argument]) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let subunit = &program.subunits[id];
        self.cx.spend(2 + subunit.latencies.len(), subunit.header.name.span)?;
        let filler = Filler::of_template(self.cx, site.cpu, &subunit.header, |at| arguments.get(at)?.number);
        let mut nodes = Vec::new();
        let mut classes = Vec::new();
        for call in &subunit.latencies {
            let Some(latency) = program.latencies.find(call.name.name) else { continue };
            if !site.passes(program, self.machine, &call.guard) {
                continue;
            }
            self.cx.spend(call.arguments.len() * (1 + arguments.len() / 16), call.name.span)?;
            let parameters = &program.latencies[latency].header.parameters;
            let mut passed = Vec::new();
            for (selector, parameter) in
                call.arguments.iter().zip(parameters).filter(|_| call.arguments.len() == parameters.len())
            {
                passed.push(match (selector, parameter.kind) {
                    (_, ParameterKind::Int) => Argument::of_number(self.cx, &filler, selector),
                    (&Selector::Named(name, narrowing), _) => {
                        let argument = argument_named(&subunit.header, arguments, name);
                        narrow(self.cx, self.machine, site, argument, (name, narrowing))
                    }
                    _ => Argument::default(),
                });
            }
            for latency in program.latency_bases.closure(latency) {
                self.cx.spend(1, call.name.span)?;
                let frame = Frame::of_latency(self.cx, site, latency, &passed);
                let mut expander = rules::Expander {
                    cx: self.cx,
                    machine: self.machine,
                    scopes: self.scopes,
                    site,
                    classes: &mut classes,
                    class_fus: &mut self.class_fus,
                };
                expander.statements(&frame, &program.latencies[latency].body, &mut nodes)?;
            }
        }
        self.instances.push(Instance::new(site, nodes, classes));
        for follower in self.followers.get(&id).cloned().unwrap_or_default() {
            self.subunit(Site { subunit: Some(follower), ..site }, follower, arguments)?;
        }
        Ok(())
    }
}
