//! The syntax tree. Ranges such as `r[0..3]` in name lists are already written out.

use super::Name;
pub use super::expr::*;
use super::facts::{CoreStatement, RegisterLine};
use super::formula::{Numbers, Open};
use super::generic::Generic;
pub use super::shared_fields::{Field, SharedFields};
pub use crate::model::{
    Bypass, Direction, Hazard, IssueFlags, Operator, Protection, Setting, SettingValue, ValueKind, ValueSet,
    ValueTest, Verb,
};
pub use crate::source::Ident;
use crate::source::Span;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub value: i128,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Item {
    Family(Ident),
    Import(Ident),
    Phases(Box<Pipeline>),
    Resources(Vec<Resource>),
    Cpu(Box<Cpu>),
    Unit(Box<UnitTemplate>),
    Group(Box<UnitGroup>),
    Subunit(Box<Subunit>),
    Latency(Box<Latency>),
    Instruction(Instruction),
    Operand(Box<OperandType>),
    Registers(Box<RegisterLine>),
    Class(Box<RegisterClass>),
    Predicate(Box<Predicate>),
    Settings(Vec<Setting>),
    Expectation(Box<Expectation>),
    Set(Box<InstructionSet>),
    Override(Box<Override>),
    /// Until `elaborate` replaces it.
    Generic(Box<Generic>),
}

/// `A, "B" except C`.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub included: Members,
    pub excluded: Members,
}

#[derive(Clone, Debug, Default)]
pub struct Members {
    pub names: Vec<Ident>,
    pub patterns: Vec<Ident>,
}

impl Selection {
    pub fn names(&self) -> impl Iterator<Item = Ident> {
        self.included.names.iter().chain(&self.excluded.names).copied()
    }

    pub fn patterns(&self) -> impl Iterator<Item = Ident> {
        self.included.patterns.iter().chain(&self.excluded.patterns).copied()
    }
}

#[derive(Clone, Debug)]
pub struct InstructionSet {
    pub name: Ident,
    pub selection: Selection,
}

#[derive(Clone, Debug)]
pub struct Override {
    /// The subunit whose timing it replaces; with none, it replaces all.
    pub replaced: Option<Ident>,
    pub selection: Selection,
    pub body: Vec<Statement>,
    pub span: Span,
}

/// `class WriteIALU { ... }`.
#[derive(Clone, Debug)]
pub struct ClassTiming {
    pub classes: Selection,
    pub body: Vec<Statement>,
    pub span: Span,
    /// The CPU that wrote it, which may be a base.
    pub author: Name,
}

/// `write_after_write A, B -> C(6), D(9);`.
#[derive(Clone, Debug)]
pub struct PairDistances {
    pub hazard: Hazard,
    pub earlier: Vec<Ident>,
    pub later: Vec<(Ident, u32)>,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub name: Option<Ident>,
    pub protection: Protection,
    pub phases: Vec<Phase>,
}

#[derive(Clone, Copy, Debug)]
pub struct Phase {
    pub name: Ident,
    pub value: i32,
    /// Marked `#`.
    pub first_execute: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PhaseRange {
    pub start: Ident,
    pub end: Option<Ident>,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub name: Ident,
    pub phases: Option<PhaseRange>,
    pub bits: Option<u32>,
    pub shape: ResourceShape,
    pub open: Vec<Open>,
}

#[derive(Clone, Debug)]
pub enum ResourceShape {
    Single,
    /// The first and last index.
    Pool(u32, u32),
    Group(Choice),
}

/// `a | b`, or with `all`, `a & b`.
#[derive(Clone, Debug)]
pub struct Choice {
    pub names: Vec<Ident>,
    pub all: bool,
}

#[derive(Clone, Debug)]
pub enum Selector {
    Named(Ident, Narrowing),
    Inline(Choice),
    /// An argument that is arithmetic. A lone name is `Named`, whatever it turns out to be.
    Number(Box<Expr>),
}

#[derive(Clone, Copy, Debug)]
pub enum Narrowing {
    Whole,
    Member(Ident),
    Range(u32, u32, Span),
}

impl Selector {
    pub fn span(&self) -> Span {
        match self {
            Selector::Named(name, Narrowing::Whole) => name.span,
            Selector::Named(name, Narrowing::Member(Ident { span, .. }) | Narrowing::Range(.., span)) => {
                name.span.to(*span)
            }
            Selector::Inline(choice) => choice.names[0].span.to(choice.names[choice.names.len() - 1].span),
            Selector::Number(formula) => formula.span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Cpu {
    pub name: Ident,
    /// As written, its base. After `elaborate`, which merges them in, also the bases of that.
    pub bases: Vec<Ident>,
    /// The nearest of those that was named by a processor, under that name. Only `elaborate` sets it.
    pub base_processor: Option<Name>,
    /// Every constant as it stands on this CPU. `elaborate` fills it in.
    pub constants: Numbers,
    pub processors: Vec<Ident>,
    pub pipelines: Vec<Pipeline>,
    pub core: Vec<CoreStatement>,
    pub reorder_buffer: Vec<(u32, Span)>,
    pub classes: Vec<RegisterClass>,
    pub settings: Vec<Setting>,
    /// These four, until the resolver files them with the others.
    pub groups: Vec<UnitGroup>,
    pub expectations: Vec<Expectation>,
    pub overrides: Vec<Override>,
    pub timings: Vec<ClassTiming>,
    pub distances: Vec<PairDistances>,
    pub clusters: Vec<(Ident, Cluster)>,
    /// What stands outside every cluster.
    pub own: Cluster,
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub resources: Vec<Resource>,
    pub slots: Vec<(Ident, Option<PhaseRange>)>,
    pub units: Vec<UnitInstance>,
    pub forwards: Vec<Forward>,
}

#[derive(Clone, Debug)]
pub struct UnitInstance {
    pub is_of_range: bool,
    /// More than one in a compound unit.
    pub kinds: Vec<(Ident, Buffer)>,
    pub name: Ident,
    pub arguments: Vec<Selector>,
    pub pin: Option<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Unstated,
    /// `<>`.
    Unreserved,
    Size(u32),
}

#[derive(Clone, Debug)]
pub struct Forward {
    pub from: Ident,
    pub to: Vec<(Ident, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Resource,
    Port,
    Class,
    Int,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub kind: ParameterKind,
    pub name: Ident,
}

/// What the three kinds of template share.
#[derive(Clone, Debug)]
pub struct Header {
    pub name: Ident,
    pub bases: Vec<Ident>,
    pub parameters: Vec<Parameter>,
    /// The whole definition.
    pub span: Span,
}

/// The names before a `:`; empty if there is no guard.
pub type Guard = Vec<Ident>;

#[derive(Clone, Debug)]
pub struct UnitTemplate {
    pub header: Header,
    pub resources: Vec<Resource>,
    pub ports: Vec<Port>,
    pub connections: Vec<Port>,
    pub subunits: Vec<Call>,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: Ident,
    pub class: Option<Ident>,
    pub resources: Vec<Selector>,
}

/// An instance of a subunit or a latency.
#[derive(Clone, Debug)]
pub struct Call {
    pub guard: Guard,
    pub name: Ident,
    pub arguments: Vec<Selector>,
}

#[derive(Clone, Debug)]
pub struct UnitGroup {
    pub name: Ident,
    pub buffer: Option<u32>,
    pub members: Vec<Ident>,
    /// The CPU whose own it is. `resolve` fills it in.
    pub cpu: Option<crate::model::CpuId>,
}

#[derive(Clone, Debug)]
pub struct Subunit {
    pub header: Header,
    /// Its patterns. The resolver adds the bases that are sets.
    pub selection: Selection,
    pub latencies: Vec<Call>,
    /// The latency that `{{ }}` defines, until the resolver files it with the others.
    pub inline: Option<Latency>,
}

#[derive(Clone, Debug)]
pub struct Latency {
    pub header: Header,
    pub body: Vec<Statement>,
    pub kind: LatencyKind,
}

/// What a list of rules was written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LatencyKind {
    Named,
    /// `{{ }}`.
    Inline,
    Override,
    /// The timing of a class.
    Class,
    /// The classes that an instruction lists.
    Listed,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub guard: Guard,
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Rule(Arc<Rule>),
    Fus(Arc<Fus>),
    /// The arms of `if … else if … else`; only the last can lack a predicate.
    If(Vec<(Option<Ident>, Vec<Statement>)>),
    Block(Vec<Statement>),
}

/// Calls `visit` on every statement, nested ones too, outermost first.
pub fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        match &statement.kind {
            StatementKind::If(arms) => arms.iter().for_each(|(_, body)| walk(body, visit)),
            StatementKind::Block(body) => walk(body, visit),
            StatementKind::Rule(_) | StatementKind::Fus(_) => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub verb: Verb,
    pub phase: Expr,
    /// How long its claims last.
    pub cycles: u32,
    /// How many copies, and the phases between them.
    pub repeat: (u32, u32),
    pub operand: Option<OperandRef>,
    pub claims: Vec<Claim>,
    pub tag: Option<Ident>,
    pub bypass: Option<Arc<Bypass>>,
    pub weak: bool,
    pub open: Vec<Open>,
    pub sibling: Sibling,
    pub span: Span,
}

/// A rule that names several operands becomes one rule for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sibling {
    Only,
    First,
    Further,
}

impl Rule {
    /// As `def(E3)` is. Such a rule is for whichever operand has the class that it times.
    pub fn is_for_class(&self) -> bool {
        self.operand.is_none() && self.claims.is_empty()
    }

    /// Calls `visit` on the rule's operand with its verb, then on those of its phase with none.
    pub fn references<'a>(&'a self, visit: &mut impl FnMut(&'a OperandRef, Option<Verb>)) {
        self.operand.iter().for_each(|operand| visit(operand, Some(self.verb)));
        self.phase.operands(&mut |operand| visit(operand, None));
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub name: Ident,
    pub narrowing: Narrowing,
    /// `a | b`, whose first member is `name`.
    pub group: Option<Box<Choice>>,
    pub count: Count,
    pub mask: Option<Ident>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Count {
    Unstated,
    Every,
    Literal(u32),
    Attribute(Ident),
}

#[derive(Clone, Debug)]
pub struct Fus {
    pub items: Vec<FusItem>,
    pub micro_ops: i32,
    pub flags: IssueFlags,
    pub open: Vec<Open>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct FusItem {
    pub name: Ident,
    pub start: Option<Expr>,
    pub cycles: u32,
    /// In place of `cycles`, if they depend on an immediate.
    pub by_operand: Option<Expr>,
}

impl FusItem {
    /// The expressions that can name operands.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.start.iter().chain(&self.by_operand)
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub name: Ident,
    pub fields: SharedFields,
    pub variadic: bool,
    pub subunits: Vec<Ident>,
    pub derived: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct OperandType {
    pub name: Ident,
    pub fields: Vec<Field>,
    /// Only a derived operand has bases.
    pub bases: Vec<Ident>,
    pub value_type: Option<Ident>,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub guard: Guard,
    pub name: Ident,
    pub values: Vec<i64>,
    pub condition: Option<ValueTest>,
}

#[derive(Clone, Debug)]
pub struct RegisterClass {
    pub name: Ident,
    pub members: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub name: Ident,
    pub test: Option<Term>,
}

/// A test or one of its arguments; the resolver tells them apart.
#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    Name(Ident),
    Apply(Ident, Vec<Term>),
    Code(Name),
    Number(i128),
    Text(Name),
    Operand(OperandRef),
    List(Vec<Ident>),
}

#[derive(Clone, Debug)]
pub struct Expectation {
    /// Empty for every CPU.
    pub cpus: Vec<Ident>,
    pub expected: Expected,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Expected {
    /// Or, if the value is the name of an instruction, that both are timed alike.
    Latency(Subject, Expr),
    /// From one operand to another; without operands, from one issue to the next.
    Distance(Subject, Subject, Expr),
    /// Instructions in a cycle. The value can be a fraction.
    Throughput(Subject, Expr),
    Bundle {
        legal: bool,
        instructions: Vec<Issued>,
    },
}

impl Expected {
    pub fn subjects(&self) -> Vec<&Subject> {
        match self {
            Expected::Latency(subject, _) | Expected::Throughput(subject, _) => vec![subject],
            Expected::Distance(first, second, _) => vec![first, second],
            Expected::Bundle { .. } => Vec::new(),
        }
    }

    pub fn value(&self) -> Option<&Expr> {
        match self {
            Expected::Latency(_, value) | Expected::Throughput(_, value) | Expected::Distance(.., value) => {
                Some(value)
            }
            Expected::Bundle { .. } => None,
        }
    }
}

/// `MUL`, or `MUL.rd`.
#[derive(Clone, Debug)]
pub struct Subject {
    /// An instruction, a set or a pattern.
    pub instruction: Ident,
    pub is_pattern: bool,
    pub operand: Option<Ident>,
}

/// `ADD(r1, r2, 5) @ 2`.
#[derive(Clone, Debug)]
pub struct Issued {
    pub instruction: Ident,
    pub values: Vec<ListedValue>,
    pub cycle: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum ListedValue {
    Name(Ident),
    Number(i64),
}
