//! Pieces that exist only while a node is being parsed, and their assembly.

use super::Name;
use super::ast::*;
use super::facts::CoreStatement;
use super::token::Kind;
use crate::source::Span;

/// A token as the parser sees it.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme(pub Kind, pub Name);

pub struct Stage {
    pub first_execute: bool,
    pub names: Vec<Ident>,
    pub value: Option<i32>,
}

pub enum CpuPart {
    Own(Part),
    Pipeline(Box<Pipeline>),
    ReorderBuffer(u32, Span),
    Cluster(Ident, Vec<Part>),
    Class(Box<RegisterClass>),
    Group(Box<UnitGroup>),
    Core(Box<CoreStatement>),
    Settings(Vec<Setting>),
    Expectation(Box<Expected>, Span),
    Override(Box<Override>),
    Timing(Box<ClassTiming>),
    Distances(Box<PairDistances>),
}

pub enum Part {
    Resources(Vec<Resource>),
    Slots(Option<PhaseRange>, Vec<Ident>),
    Units(Vec<UnitInstance>),
    Forward(Forward),
}

pub enum UnitPart {
    Resources(Vec<Resource>),
    Subunits(Vec<Call>),
    Ports(Vec<Port>),
    Connection(Port),
}

pub enum Member {
    Name(Ident),
    Pattern(Ident),
}

pub fn members(list: Vec<Member>) -> Members {
    let mut members = Members::default();
    for member in list {
        match member {
            Member::Name(name) => members.names.push(name),
            Member::Pattern(pattern) => members.patterns.push(pattern),
        }
    }
    members
}

pub enum SubunitBody {
    Calls(Vec<Call>),
    Inline(Vec<Statement>),
}

pub enum OperandPart {
    Type(Ident),
    Attributes(Vec<Attribute>),
}

/// What follows the phase of a rule.
#[derive(Default)]
pub struct Tail {
    pub cycles: Option<Box<Expr>>,
    pub copies: Option<Box<Expr>>,
    pub step: Option<Box<Expr>>,
    pub uses: Vec<Use>,
}

pub enum Use {
    Operand(Box<OperandRef>),
    /// With its count, if that is neither `*` nor a lone name.
    Claim(Box<Claim>, Option<Box<Expr>>),
}

impl Use {
    pub fn of_every_member(mut self) -> Use {
        if let Use::Claim(claim, _) = &mut self {
            claim.count = Count::Every;
        }
        self
    }
}

pub struct Suffix {
    pub tag: Option<Ident>,
    pub bypass: Option<(Vec<Ident>, Box<Expr>)>,
    pub weak: Option<Ident>,
}

/// `K<start:cycles>`.
pub struct Busy {
    pub name: Ident,
    pub start: Option<Box<Expr>>,
    pub cycles: Option<Box<Expr>>,
}

pub enum Extent {
    Shape(ResourceShape),
    Size(Box<Expr>),
}

pub enum FieldOrEllipsis {
    Field(Field),
    Ellipsis(Span, Direction),
}

#[derive(Default)]
pub struct Fields {
    pub list: Vec<Field>,
    pub ellipsis: Option<Span>,
    pub has_variadic_results: bool,
}

impl Fields {
    /// Room for most instructions, so that the list seldom moves.
    pub fn with_capacity() -> Self {
        Fields { list: Vec::with_capacity(8), ..Fields::default() }
    }
}

/// What can stand behind a guard outside a latency.
pub trait Guardable {
    fn guard(&mut self) -> &mut Guard;
}

impl Guardable for Call {
    fn guard(&mut self) -> &mut Guard {
        &mut self.guard
    }
}

impl Guardable for Attribute {
    fn guard(&mut self) -> &mut Guard {
        &mut self.guard
    }
}

pub fn leaf(kind: ExprKind, span: Span) -> Box<Expr> {
    Box::new(Expr { kind, span, depth: 0 })
}

impl Cluster {
    fn add(&mut self, part: Part) {
        match part {
            Part::Resources(resources) => self.resources.extend(resources),
            Part::Slots(phases, names) => self.slots.extend(names.into_iter().map(|name| (name, phases))),
            Part::Units(units) => self.units.extend(units),
            Part::Forward(forward) => self.forwards.push(forward),
        }
    }
}

pub fn cpu(name: Ident, base: Option<Ident>, processors: Vec<Ident>, parts: Vec<CpuPart>) -> Box<Cpu> {
    let mut cpu = Box::new(Cpu {
        base_processor: None,
        name,
        bases: base.into_iter().collect(),
        constants: Default::default(),
        processors,
        pipelines: Vec::new(),
        core: Vec::new(),
        reorder_buffer: Vec::new(),
        classes: Vec::new(),
        groups: Vec::new(),
        settings: Vec::new(),
        expectations: Vec::new(),
        overrides: Vec::new(),
        timings: Vec::new(),
        distances: Vec::new(),
        clusters: Vec::new(),
        own: Cluster::default(),
    });
    for part in parts {
        match part {
            CpuPart::Core(statement) => cpu.core.push(*statement),
            CpuPart::Own(part) => cpu.own.add(part),
            CpuPart::Pipeline(pipeline) => cpu.pipelines.push(*pipeline),
            CpuPart::ReorderBuffer(size, span) => cpu.reorder_buffer.push((size, span)),
            CpuPart::Group(group) => cpu.groups.push(*group),
            CpuPart::Class(class) => cpu.classes.push(*class),
            CpuPart::Expectation(expected, span) => {
                cpu.expectations.push(Expectation { cpus: vec![name], expected: *expected, span })
            }
            CpuPart::Override(replacement) => cpu.overrides.push(*replacement),
            CpuPart::Timing(timing) => cpu.timings.push(ClassTiming { author: name.name, ..*timing }),
            CpuPart::Distances(distances) => cpu.distances.push(*distances),
            CpuPart::Settings(settings) => cpu.settings.extend(settings),
            CpuPart::Cluster(name, parts) => {
                let mut cluster = Cluster::default();
                parts.into_iter().for_each(|part| cluster.add(part));
                cpu.clusters.push((name, cluster));
            }
        }
    }
    cpu
}

pub fn unit_template(header: Header, parts: Vec<UnitPart>) -> Box<UnitTemplate> {
    let mut unit = Box::new(UnitTemplate::empty(header));
    for part in parts {
        match part {
            UnitPart::Resources(resources) => unit.resources.extend(resources),
            UnitPart::Subunits(calls) => unit.subunits.extend(calls),
            UnitPart::Ports(ports) => unit.ports.extend(ports),
            UnitPart::Connection(port) => unit.connections.push(port),
        }
    }
    unit
}

impl UnitTemplate {
    pub fn empty(header: Header) -> Self {
        Self {
            header,
            resources: Vec::new(),
            ports: Vec::new(),
            connections: Vec::new(),
            subunits: Vec::new(),
        }
    }
}
