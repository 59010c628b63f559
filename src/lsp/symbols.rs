//! Says what each name in the text stands for.

use crate::id::Map;
use crate::resolve::Program;
use crate::source::{Sources, Span};
use crate::syntax::ast::{self, ExprKind, Ident, Narrowing, ResourceShape, Selector, StatementKind};
use crate::syntax::token::Kind;
use crate::syntax::{Name, Names, lexer};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Cpu,
    /// Unit templates and groups.
    Unit,
    Subunit,
    Latency,
    Instruction,
    Predicate,
    Phase,
    Tag,
    Operand,
    /// Registers, their classes, operand types and global resources.
    Value,
    /// Parameters, ports, resources, slots and units, of the definition that the span stands for.
    Local(Span),
}

#[derive(Clone, Copy)]
pub struct Occurrence {
    pub space: Space,
    pub name: Name,
    /// For a name that a range such as `E[1..4]` makes, the range.
    pub span: Span,
    pub defines: bool,
}

impl Occurrence {
    pub fn means(&self, other: &Occurrence) -> bool {
        (self.space, self.name) == (other.space, other.name)
    }
}

pub fn find(sources: &Sources, program: &Program) -> Vec<Occurrence> {
    let mut finder = Finder { program, found: Vec::new(), scope: Space::Value, locals: Vec::new() };
    finder.globals();
    program.cpus.iter().for_each(|cpu| finder.cpu(cpu));
    finder.templates();
    let mut found = finder.found;
    found.retain(|occurrence| occurrence.span.start < occurrence.span.end);
    let mut spaces: Map<Name, Space> = Map::default();
    for occurrence in found.iter().filter(|occurrence| occurrence.defines) {
        if !matches!(occurrence.space, Space::Local(_) | Space::Operand) {
            spaces.entry(occurrence.name).or_insert(occurrence.space);
        }
    }
    // What the walk leaves out (guards, field types, predicates, settings and expectations) goes by its name.
    for (file, source) in sources.entries() {
        let tokens = lexer::lex(file, &source.text, &mut Names::default()).tokens;
        for pair in tokens.windows(2).filter(|pair| pair[1].kind.is_name()) {
            let span = Span { file, start: pair[1].start, end: pair[1].end };
            let Some(name) = program.names.find(sources.text(span)) else { continue };
            let space = match pair[0].kind {
                Kind::Dollar => Some(Space::Operand),
                _ if pair[1].kind.is_keyword() => None,
                Kind::Dot => Some(Space::Operand),
                _ => spaces.get(&name).copied(),
            };
            found.extend(space.map(|space| Occurrence { space, name, span, defines: false }));
        }
    }
    // The sort is stable, so the first to claim a place keeps it.
    found.sort_by_key(|occurrence| occurrence.span);
    found.dedup_by_key(|occurrence| (occurrence.span, occurrence.name));
    found
}

struct Finder<'a> {
    program: &'a Program,
    found: Vec<Occurrence>,
    scope: Space,
    locals: Vec<Name>,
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

    fn enter(&mut self, span: Span) {
        (self.scope, self.locals) = (Space::Local(span), Vec::new());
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
            if let ResourceShape::Group(choice) = &resource.shape {
                choice.names.iter().for_each(|member| self.declare(member));
            }
        }
    }

    fn selectors(&mut self, selectors: &[Selector]) {
        for selector in selectors {
            match selector {
                Selector::Named(name, Narrowing::Member(member)) => self.values([name, member]),
                Selector::Named(name, _) => self.values([name]),
                Selector::Inline(choice) => self.values(&choice.names),
            }
        }
    }

    fn calls(&mut self, space: Space, calls: &[ast::Call]) {
        for call in calls {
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
        for ty in program.operand_types.iter() {
            self.add(Space::Value, true, [&ty.name]);
            self.fields(&ty.fields);
        }
        for instruction in program.instructions.iter() {
            self.add(Space::Instruction, instruction.defined, [&instruction.syntax.name]);
            self.add(Space::Subunit, false, &instruction.syntax.subunits);
            self.fields(&instruction.syntax.fields);
        }
        for group in program.groups.iter() {
            self.add(Space::Unit, true, [&group.name]);
            self.add(Space::Unit, false, &group.members);
        }
    }

    fn fields(&mut self, fields: &[ast::Field]) {
        self.add(Space::Value, false, fields.iter().map(|field| &field.ty));
        self.add(Space::Operand, true, fields.iter().flat_map(|field| &field.name));
    }

    fn cpu(&mut self, cpu: &ast::Cpu) {
        self.enter(cpu.name.span);
        self.phases(&cpu.pipelines);
        cpu.clusters.iter().for_each(|(name, _)| self.declare(name));
        for cluster in cpu.all_clusters() {
            self.resources(&cluster.resources);
            cluster.slots.iter().for_each(|(name, _)| self.declare(name));
            cluster.units.iter().for_each(|unit| self.declare(&unit.name));
        }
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
        for subunit in program.subunits.iter() {
            self.header(Space::Subunit, &subunit.header);
            self.calls(Space::Latency, &subunit.latencies);
        }
        for latency in program.latencies.iter() {
            self.header(if latency.inline { Space::Subunit } else { Space::Latency }, &latency.header);
            ast::walk(&latency.body, &mut |statement| self.statement(&statement.kind));
        }
    }

    fn statement(&mut self, statement: &StatementKind) {
        match statement {
            StatementKind::Rule(rule) => {
                rule.phase.leaves(&mut |leaf| {
                    if let ExprKind::Phase(name) = leaf.kind {
                        self.add(Space::Phase, false, [&Ident { name, span: leaf.span }]);
                    }
                });
                self.values(rule.claims.iter().map(|claim| &claim.name));
                self.add(Space::Tag, true, &rule.tag);
                self.add(Space::Tag, false, rule.bypass.iter().flat_map(|bypass| &bypass.0));
            }
            StatementKind::Fus(fus) => self.add(Space::Unit, false, fus.items.iter().map(|item| &item.name)),
            StatementKind::If(arms) => self.add(Space::Predicate, false, arms.iter().flat_map(|arm| &arm.0)),
            StatementKind::Block(_) => {}
        }
    }
}
