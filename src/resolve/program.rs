//! A description with its names resolved: the syntax tree, filed by kind, and tables beside it.

use super::predicates::Predicate;
use super::shapes::Shape;
use crate::id::{Id, IdVec, Map, Set, ids};
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::syntax::{Damage, Name, Names};

ids!(
    CpuId,
    TemplateId,
    GroupId,
    SubunitId,
    LatencyId,
    InstructionId,
    OperandTypeId,
    ClassId,
    RegisterId,
    PredicateId,
    ShapeId
);

/// The definitions of one namespace, in source order.
#[derive(Debug)]
pub struct Table<I, T> {
    pub items: IdVec<I, T>,
    by_name: Map<Name, I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { items: IdVec::default(), by_name: Map::default() }
    }
}

impl<I: Id, T> Table<I, T> {
    /// A repeated name keeps its first meaning; the item is still filed, so that it is checked.
    pub(super) fn add(&mut self, name: Name, item: T) -> I {
        let id = self.items.push(item);
        self.by_name.entry(name).or_insert(id);
        id
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
        self.by_name.reserve(more);
    }

    pub fn find(&self, name: Name) -> Option<I> {
        self.by_name.get(&name).copied()
    }

    pub fn get(&self, name: Name) -> Option<&T> {
        self.find(name).map(|id| &self.items[id])
    }

    /// In no particular order.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.by_name.keys().copied()
    }
}

impl<I, T> std::ops::Deref for Table<I, T> {
    type Target = IdVec<I, T>;
    fn deref(&self) -> &IdVec<I, T> {
        &self.items
    }
}

/// Each definition's direct bases or members, less those that were errors. It has no cycle.
#[derive(Debug)]
pub struct Links<I>(pub IdVec<I, Vec<I>>);

impl<I> Default for Links<I> {
    fn default() -> Self {
        Self(IdVec::default())
    }
}

impl<I: Id + Eq + std::hash::Hash> Links<I> {
    /// `start` and all that it reaches, depth first, each once.
    pub fn closure(&self, start: I) -> smallvec::SmallVec<[I; 4]> {
        if self.0[start].is_empty() {
            return smallvec::smallvec![start];
        }
        let (mut order, mut seen, mut stack) = (smallvec::SmallVec::new(), Set::default(), vec![start]);
        while let Some(next) = stack.pop() {
            if seen.insert(next) {
                order.push(next);
                stack.extend(self.0[next].iter().rev());
            }
        }
        order
    }
}

#[derive(Debug)]
pub struct Template {
    pub syntax: ast::UnitTemplate,
    /// Named by an instance, but never defined.
    pub implicit: bool,
}

#[derive(Debug)]
pub struct RegisterClass {
    pub name: Ident,
    /// Sorted.
    pub members: Vec<RegisterId>,
    /// The CPU that declares it, if it is not global.
    pub cpu: Option<CpuId>,
}

#[derive(Debug)]
pub struct Instruction {
    /// An opcode that only `derived(...)` names has no fields, and the shape of its parent.
    pub syntax: ast::Instruction,
    pub shape: ShapeId,
    /// The instructions whose `derived(...)` names this one.
    pub parents: Vec<InstructionId>,
    /// False if only `derived(...)` names it.
    pub defined: bool,
}

#[derive(Debug, Default)]
pub struct Program {
    pub names: Names,
    pub damage: Damage,
    pub family: Option<Ident>,
    pub pipelines: Vec<ast::Pipeline>,
    pub resources: Vec<ast::Resource>,
    /// The top-level `llvm { }` blocks: facts about the LLVM target.
    pub settings: Vec<ast::Setting>,
    pub expectations: Vec<ast::Expectation>,
    pub cpus: Table<CpuId, ast::Cpu>,
    pub templates: Table<TemplateId, Template>,
    pub template_bases: Links<TemplateId>,
    pub groups: Table<GroupId, ast::UnitGroup>,
    /// Each group's templates, through nested groups.
    pub group_templates: IdVec<GroupId, Vec<TemplateId>>,
    pub subunits: Table<SubunitId, ast::Subunit>,
    pub subunit_bases: Links<SubunitId>,
    pub latencies: Table<LatencyId, ast::Latency>,
    pub latency_bases: Links<LatencyId>,
    pub instructions: Table<InstructionId, Instruction>,
    pub shapes: IdVec<ShapeId, Shape>,
    pub operand_types: Table<OperandTypeId, ast::OperandType>,
    pub operand_bases: Links<OperandTypeId>,
    /// Declared registers, and then those that only classes name.
    pub registers: Table<RegisterId, Ident>,
    /// Look-up by name finds only the global ones.
    pub classes: Table<ClassId, RegisterClass>,
    pub predicates: Table<PredicateId, Predicate>,
}

impl Program {
    pub fn text(&self, ident: Ident) -> &str {
        &self.names[ident.name]
    }

    pub fn instruction_name(&self, id: InstructionId) -> &str {
        self.text(self.instructions[id].syntax.name)
    }

    pub fn subunit_name(&self, id: SubunitId) -> &str {
        self.text(self.subunits[id].header.name)
    }

    pub fn cpu_name(&self, id: CpuId) -> &str {
        self.text(self.cpus[id].name)
    }

    /// The LLVM processor names that select a CPU.
    pub fn processors(&self, id: CpuId) -> &[Ident] {
        let cpu = &self.cpus[id];
        if cpu.processors.is_empty() { std::slice::from_ref(&cpu.name) } else { &cpu.processors }
    }

    pub fn shape_of(&self, id: InstructionId) -> &Shape {
        &self.shapes[self.instructions[id].shape]
    }

    /// Where the field that holds an operand is named; where the instruction is, if it has no such field.
    pub fn operand_span(&self, id: InstructionId, operand: u32) -> Span {
        let (syntax, leaf) = (&self.instructions[id].syntax, self.shape_of(id).leaves.get(operand as usize));
        let field = leaf.and_then(|leaf| syntax.fields.iter().nth(leaf.field as usize));
        field.map_or(syntax.name, ast::Field::label).span
    }

    /// Whether text that could not be read may have defined `name`.
    pub fn may_be_lost(&self, name: Name) -> bool {
        self.damage.total || self.damage.names.contains(&name)
    }

    /// Whether an error was found in the definition that `span` covers.
    pub fn is_damaged(&self, span: Span) -> bool {
        self.damage.is_within(span)
    }
}

impl ast::Cpu {
    /// The named clusters, then what stands outside them.
    pub fn all_clusters(&self) -> impl Iterator<Item = &ast::Cluster> {
        self.clusters.iter().map(|(_, cluster)| cluster).chain([&self.own])
    }
}
