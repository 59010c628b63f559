//! Walks the program's definitions, and notes each name with the space that it is looked up in.

use super::{Occurrence, Space};
use crate::id::{Map, OrderedSet, Set};
use crate::resolve::{Program, Purpose, Selected};
use crate::source::{Sources, Span};
use crate::syntax::Name;
use crate::syntax::ast::{
    self, Count, ExprKind, Ident, LatencyKind, Narrowing, ResourceShape, Selector, SettingValue,
    StatementKind,
};
use crate::syntax::facts::{CoreFact, QueueSize};

pub fn walk(sources: &Sources, program: &Program) -> Vec<Occurrence> {
    let mut finder = Finder {
        sources,
        program,
        found: Vec::new(),
        scope: Space::Value,
        locals: Vec::new(),
        instances: Map::default(),
    };
    finder.globals();
    program.cpus.iter().for_each(|cpu| finder.cpu(cpu));
    finder.replacements();
    finder.operand_types();
    finder.templates();
    finder.selections();
    finder.found
}

struct Finder<'a> {
    sources: &'a Sources,
    program: &'a Program,
    found: Vec<Occurrence>,
    scope: Space,
    locals: Vec<Name>,
    /// The CPUs that have a unit instance of each name.
    instances: Map<Name, Vec<Space>>,
}

impl Finder<'_> {
    fn add<'i>(&mut self, space: Space, defines: bool, idents: impl IntoIterator<Item = &'i Ident>) {
        let occurrence = |ident: &Ident| Occurrence { space, name: ident.name, span: ident.span, defines };
        self.found.extend(idents.into_iter().map(occurrence));
    }

    fn declare(&mut self, ident: &Ident) {
        self.locals.push(ident.name);
        self.add(self.scope, true, [ident]);
    }

    fn values<'i>(&mut self, idents: impl IntoIterator<Item = &'i Ident>) {
        for ident in idents {
            self.add(
                if self.locals.contains(&ident.name) { self.scope } else { Space::Value },
                false,
                [ident],
            );
        }
    }

    fn guard(&mut self, guard: &ast::Guard) {
        for ident in guard {
            let cpu = self.program.cpus.find(ident.name).map(|_| Space::Cpu);
            let template = self.program.templates.find(ident.name).map(|_| Space::Unit);
            let instances = self.instances.get(&ident.name).cloned().unwrap_or_default();
            for space in cpu.into_iter().chain(template).chain(instances).chain([Space::Guard]) {
                self.add(space, false, [ident]);
            }
        }
    }

    fn enter(&mut self, span: Span) {
        (self.scope, self.locals) = (Space::Local(span.as_written()), Vec::new());
    }

    fn header(&mut self, space: Space, header: &ast::Header) {
        self.enter(header.span);
        self.add(space, true, [&header.name]);
        self.add(space, false, &header.bases);
        header.parameters.iter().for_each(|parameter| self.declare(&parameter.name));
    }

    fn resources(&mut self, resources: &[ast::Resource]) {
        for resource in resources {
            self.declare(&resource.name);
            self.phase_range(resource.phases);
            resource.open.iter().for_each(|open| self.expression(&open.formula));
            if let ResourceShape::Group(choice) = &resource.shape {
                choice.names.iter().for_each(|member| self.declare(member));
                self.add(Space::Member, true, &choice.names);
            }
        }
    }

    fn selectors(&mut self, selectors: &[Selector]) {
        for selector in selectors {
            match selector {
                Selector::Named(name, Narrowing::Member(member)) => {
                    self.values([name]);
                    self.add(Space::Member, false, [member]);
                }
                Selector::Named(name, _) => self.values([name]),
                Selector::Inline(choice) => self.values(&choice.names),
                Selector::Number(formula) => self.expression(formula),
            }
        }
    }

    fn calls(&mut self, space: Space, calls: &[ast::Call]) {
        for call in calls {
            self.guard(&call.guard);
            self.add(space, false, [&call.name]);
            self.selectors(&call.arguments);
        }
    }

    fn phases(&mut self, pipelines: &[ast::Pipeline]) {
        self.add(Space::Phase, true, pipelines.iter().flat_map(|line| &line.phases).map(|phase| &phase.name));
    }

    fn globals(&mut self) {
        let program = self.program;
        self.add(Space::Cpu, true, program.cpus.iter().map(|cpu| &cpu.name));
        self.add(Space::Predicate, true, program.predicates.iter().map(|predicate| &predicate.name));
        self.phases(&program.pipelines);
        self.resources(&program.resources);
        self.add(Space::Value, true, program.registers.iter());
        self.add(Space::Value, true, program.classes.iter().map(|class| &class.name));
        self.add(Space::Family, true, &program.family);
        self.add(Space::Cpu, false, program.expectations.iter().flat_map(|expectation| &expectation.cpus));
        for instruction in program.instructions.iter() {
            self.add(Space::Instruction, instruction.defined, [&instruction.syntax.name]);
            self.add(Space::Subunit, false, &instruction.syntax.subunits);
            self.add(Space::Instruction, false, &instruction.syntax.derived);
            self.fields(instruction.syntax.fields.iter());
            for path in instruction.syntax.fields.clauses().flat_map(|clause| clause.operands()) {
                self.operand_path(path, Some(&instruction.syntax));
            }
        }
        for group in program.groups.iter() {
            self.add(Space::Unit, true, [&group.name]);
            self.add(Space::Unit, false, &group.members);
        }
    }

    fn fields(&mut self, fields: impl Iterator<Item = ast::Field>) {
        let registers = &self.program.registers;
        for field in fields {
            self.add(Space::Value, false, [&field.ty]);
            let implicit = registers.find(field.ty.name).map(|_| &field.ty);
            self.add(Space::Operand, true, field.name.as_ref().or(implicit));
        }
    }

    /// The first step of a path that has no `$`. The later ones go by their names.
    fn operand_path(&mut self, path: Ident, instruction: Option<&ast::Instruction>) {
        let program = self.program;
        let first = program.text(path).split('.').next().unwrap_or_default();
        let Some(name) = program.names.find(first) else { return };
        let is_field = instruction
            .is_some_and(|own| own.fields.iter().any(|field| field.name.is_some_and(|own| own.name == name)));
        // An implicit operand also goes by the name of its register.
        let is_register = !is_field && program.registers.find(name).is_some();
        let span = Span { end: path.span.start + first.len() as u32, ..path.span };
        self.add(if is_register { Space::Value } else { Space::Operand }, false, [&Ident { name, span }]);
    }

    fn core_fact(&mut self, fact: &CoreFact) {
        let program = self.program;
        match fact {
            CoreFact::LoadQueue(size) | CoreFact::StoreQueue(size) => {
                if let QueueSize::Buffer(kind) = size {
                    self.add(Space::Unit, false, [kind]);
                }
            }
            CoreFact::RegisterFile { name, lists, .. } => {
                self.add(self.scope, true, [name]);
                for entry in lists.iter().flat_map(|list| &list.entries) {
                    self.add(Space::Value, false, [&entry.name]);
                }
            }
            CoreFact::Idiom { sources, instructions, predicate, .. } => {
                let first = instructions.first().and_then(|name| program.instructions.find(name.name));
                for &path in sources {
                    self.operand_path(path, first.map(|id| &program.instructions[id].syntax));
                }
                self.add(Space::Instruction, false, instructions);
                self.add(Space::Predicate, false, predicate);
            }
            CoreFact::Fusion { sides, ties, .. } => {
                for (at, side) in sides.iter().enumerate() {
                    let first =
                        side.instructions.first().and_then(|name| program.instructions.find(name.name));
                    for tie in ties {
                        self.operand_path(tie[at], first.map(|id| &program.instructions[id].syntax));
                    }
                    self.add(Space::Predicate, false, &side.predicate);
                }
            }
            CoreFact::Retire { .. } => {}
        }
    }

    fn operand_types(&mut self) {
        for ty in self.program.operand_types.iter() {
            self.add(Space::Value, true, [&ty.name]);
            self.add(Space::Value, false, &ty.bases);
            self.fields(ty.fields.iter().copied());
            for attribute in &ty.attributes {
                self.guard(&attribute.guard);
                self.add(Space::Attribute, true, [&attribute.name]);
            }
        }
    }

    fn setting(&mut self, setting: &ast::Setting) {
        let Some(owner) = &setting.owner else { return };
        self.add(Space::Unit, false, [owner]);
        match &setting.value {
            SettingValue::Text(unit) if self.program.text(setting.key) == "Super" => {
                self.add(Space::Unit, false, [unit])
            }
            SettingValue::List(units) => self.add(Space::Unit, false, units),
            _ => {}
        }
    }

    fn cpu(&mut self, cpu: &ast::Cpu) {
        self.enter(cpu.name.span);
        self.add(Space::Cpu, false, cpu.bases.first());
        self.phases(&cpu.pipelines);
        cpu.clusters.iter().for_each(|(name, _)| self.declare(name));
        for cluster in cpu.all_clusters() {
            self.resources(&cluster.resources);
            for (name, phases) in &cluster.slots {
                self.declare(name);
                self.phase_range(*phases);
            }
            for unit in &cluster.units {
                self.declare(&unit.name);
                self.instances.entry(unit.name.name).or_default().push(self.scope);
            }
        }
        cpu.settings.iter().for_each(|setting| self.setting(setting));
        cpu.core.iter().for_each(|statement| self.core_fact(&statement.fact));
        for cluster in cpu.all_clusters() {
            for unit in &cluster.units {
                self.add(Space::Unit, false, unit.kinds.iter().map(|kind| &kind.0));
                self.selectors(&unit.arguments);
                self.values(unit.pin.iter().flat_map(|pin| &pin.names));
            }
            for forward in &cluster.forwards {
                for end in forward.to.iter().map(|to| &to.0).chain([&forward.from]) {
                    self.add(
                        if self.locals.contains(&end.name) { self.scope } else { Space::Unit },
                        false,
                        [end],
                    );
                }
            }
        }
    }

    /// What a derived CPU declares replaces what has that name in a base, so the two must keep one name.
    fn replacements(&mut self) {
        let scope = |cpu: &ast::Cpu| Space::Local(cpu.name.span.as_written());
        let program = self.program;
        let mut bases: Map<Space, OrderedSet<Space>> = Map::default();
        for cpu in program.cpus.iter() {
            let own = cpu.bases.iter().filter_map(|base| program.cpus.get(base.name));
            bases.entry(scope(cpu)).or_default().extend(own.map(scope));
        }
        let declarations =
            || self.found.iter().filter(|found| found.defines && bases.contains_key(&found.space));
        let declared: Set<(Space, Name)> = declarations().map(|found| (found.space, found.name)).collect();
        let mut links = Vec::new();
        for found in declarations() {
            for &space in &bases[&found.space] {
                if declared.contains(&(space, found.name)) {
                    links.push(Occurrence { space, defines: false, ..*found });
                }
            }
        }
        self.found.extend(links);
    }

    fn templates(&mut self) {
        let program = self.program;
        for template in program.templates.iter().filter(|template| !template.implicit) {
            let template = &template.syntax;
            self.header(Space::Unit, &template.header);
            self.resources(&template.resources);
            template.ports.iter().for_each(|port| self.declare(&port.name));
            for port in template.ports.iter().chain(&template.connections) {
                self.values(port.class.iter().chain([&port.name]));
                self.selectors(&port.resources);
            }
            self.calls(Space::Subunit, &template.subunits);
        }
        for (id, subunit) in program.subunits.entries() {
            if !matches!(program.purposes[id], Purpose::Named) {
                continue;
            }
            self.header(Space::Subunit, &subunit.header);
            self.calls(Space::Latency, &subunit.latencies);
        }
        for latency in program.latencies.iter() {
            match latency.kind {
                LatencyKind::Named | LatencyKind::Inline => self.header(Space::Latency, &latency.header),
                LatencyKind::Listed => continue,
                // Their claims are on the parameters of the subunit that they replace, or on their CPU's resources.
                LatencyKind::Override | LatencyKind::Class => self.enter_owner(&latency.header),
            }
            ast::walk(&latency.body, &mut |statement| self.statement(statement));
        }
    }

    fn enter_owner(&mut self, header: &ast::Header) {
        let program = self.program;
        let replaced = header.parameters.first().and_then(|first| {
            program.subunits.iter().find(|subunit| subunit.header.span.contains(first.name.span))
        });
        if let Some(subunit) = replaced {
            self.enter(subunit.header.span);
            self.locals.extend(header.parameters.iter().map(|parameter| parameter.name.name));
            return;
        }
        let before = program
            .cpus
            .iter()
            .filter(|cpu| cpu.name.span.file == header.span.file && cpu.name.span < header.span);
        let Some(cpu) = before.max_by_key(|cpu| cpu.name.span) else { return self.enter(header.span) };
        self.enter(cpu.name.span);
        self.locals.extend(cpu.own.resources.iter().map(|resource| resource.name.name));
    }

    /// Sets, classes, and the names that select instructions.
    fn selections(&mut self) {
        let program = self.program;
        self.add(Space::Set, true, program.sets.iter().map(|set| &set.syntax.name));
        for name in program.selecting_names() {
            let is_set = matches!(program.selected(name), Some(Selected::Set(_)));
            self.add(if is_set { Space::Set } else { Space::Instruction }, false, [&name]);
        }
        self.add(Space::Subunit, false, &program.replaced_subunits);
        self.add(
            Space::Class,
            true,
            program.timed.iter().flat_map(|timed| timed.values()).map(|class| &class.name),
        );
        for id in program.instructions.ids() {
            program.listed_classes(id).for_each(|listed| self.add(Space::Class, false, [&listed.class]));
        }
        for setting in
            program.settings.iter().filter(|it| matches!(program.text(it.key), "SchedWrites" | "SchedReads"))
        {
            if let SettingValue::List(classes) = &setting.value {
                self.add(Space::Class, false, classes);
            }
        }
    }

    fn expression(&mut self, expression: &ast::Expr) {
        expression.leaves(&mut |leaf| {
            if let ExprKind::Name(name) = leaf.kind {
                // The span takes in any parentheses.
                let (text, written) = (&self.program.names[name], self.sources.text(leaf.span));
                let start = leaf.span.start + written.find(text).unwrap_or(0) as u32;
                let span = Span { start, end: leaf.span.end.min(start + text.len() as u32), ..leaf.span };
                let is_class = self.program.timed.iter().any(|timed| timed.contains_key(&name));
                let space = match name {
                    _ if self.locals.contains(&name) => self.scope,
                    _ if is_class || self.program.target_classes.contains_key(&name) => Space::Class,
                    _ => Space::Phase,
                };
                if written.contains(text) {
                    self.add(space, false, [&Ident { name, span }]);
                }
            }
        });
    }

    fn phase_range(&mut self, range: Option<ast::PhaseRange>) {
        if let Some(range) = range {
            self.add(Space::Phase, false, [&range.start].into_iter().chain(&range.end));
        }
    }

    fn statement(&mut self, statement: &ast::Statement) {
        self.guard(&statement.guard);
        match &statement.kind {
            StatementKind::Rule(rule) => {
                self.expression(&rule.phase);
                rule.open.iter().for_each(|open| self.expression(&open.formula));
                for claim in &rule.claims {
                    self.values(
                        claim.group.as_ref().map_or(std::slice::from_ref(&claim.name), |group| &group.names),
                    );
                    if let Narrowing::Member(member) = &claim.narrowing {
                        self.add(Space::Member, false, [member]);
                    }
                    if let Count::Attribute(attribute) = &claim.count {
                        self.add(Space::Attribute, false, [attribute]);
                    }
                    self.add(Space::Attribute, false, &claim.mask);
                }
                self.add(Space::Tag, true, &rule.tag);
                self.add(Space::Tag, false, rule.bypass.iter().flat_map(|bypass| &bypass.tags));
            }
            StatementKind::Fus(fus) => {
                self.add(Space::Unit, false, fus.items.iter().map(|item| &item.name));
                fus.open.iter().for_each(|open| self.expression(&open.formula));
                fus.items.iter().flat_map(|item| item.expressions()).for_each(|start| self.expression(start));
            }
            StatementKind::If(arms) => self.add(Space::Predicate, false, arms.iter().flat_map(|arm| &arm.0)),
            StatementKind::Block(_) => {}
        }
    }
}
