//! A description with its names resolved: the syntax tree, filed by kind, and tables beside it.

use super::classes::{TargetClass, Timed};
use super::formula::Predicate;
use super::overrides::Purpose;
use super::sets::NamedSet;
use crate::elaborate::ConstantNames;
use crate::id::{Id, IdVec, Map, OrderedMap, Set};
use crate::model::{
    ClassId, CpuId, GroupId, InstructionId, LatencyId, OperandTypeId, PredicateId, RegisterClass, RegisterId,
    RegisterTraits, SetId, Shape, ShapeId, SubunitId, Table, TemplateId, Traits, TraitsId, Type,
};
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::syntax::facts::RegisterLine;
use crate::syntax::{Damage, Name, Names};
use std::sync::Arc;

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
pub struct Instruction {
    /// An opcode that only `derived(...)` names has no fields, and the shape of its parent.
    pub syntax: ast::Instruction,
    pub shape: ShapeId,
    pub traits: TraitsId,
    /// The instructions whose `derived(...)` names this one.
    pub parents: Vec<InstructionId>,
    /// False if only `derived(...)` names it.
    pub defined: bool,
    /// The subunit that stands for the classes that it lists, if some CPU times classes.
    pub listed: Option<SubunitId>,
}

#[derive(Debug, Default)]
pub struct Program {
    /// The model shares the names and the shapes.
    pub names: Arc<Names>,
    pub damage: Damage,
    pub family: Option<Ident>,
    pub pipelines: Vec<ast::Pipeline>,
    pub resources: Vec<ast::Resource>,
    /// The top-level `llvm { }` blocks: facts about the LLVM target.
    pub settings: Vec<ast::Setting>,
    /// Its instructions are those of an LLVM target.
    pub target: Arc<crate::model::TargetFacts>,
    pub expectations: Vec<ast::Expectation>,
    pub cpus: Table<CpuId, ast::Cpu>,
    /// For each name of a CPU, that CPU and those derived from it.
    pub heirs: Map<Name, Vec<CpuId>>,
    pub constants: ConstantNames,
    /// The first definition of each.
    pub constant_names: OrderedMap<Name, Ident>,
    pub sets: Table<SetId, NamedSet>,
    /// Each set after those that it names.
    pub set_order: Vec<SetId>,
    /// Empty unless some CPU times classes.
    pub target_classes: OrderedMap<Name, TargetClass>,
    pub timed: IdVec<CpuId, OrderedMap<Name, Timed>>,
    /// The classes that stand after an `except`.
    pub excepted_classes: Vec<Ident>,
    pub templates: Table<TemplateId, Template>,
    pub template_bases: Links<TemplateId>,
    pub groups: Table<GroupId, ast::UnitGroup>,
    /// Those of them that stand in a CPU.
    pub own_groups: crate::id::Map<(Option<CpuId>, Name), GroupId>,
    /// Each group's templates, through nested groups.
    pub group_templates: IdVec<GroupId, Vec<TemplateId>>,
    pub subunits: Table<SubunitId, ast::Subunit>,
    pub purposes: IdVec<SubunitId, Purpose>,
    /// The names before the `:` of overrides.
    pub replaced_subunits: Vec<Ident>,
    pub subunit_bases: Links<SubunitId>,
    pub latencies: Table<LatencyId, ast::Latency>,
    pub latency_bases: Links<LatencyId>,
    pub instructions: Table<InstructionId, Instruction>,
    pub shapes: Arc<IdVec<ShapeId, Shape>>,
    pub operand_types: Table<OperandTypeId, ast::OperandType>,
    pub operand_bases: Links<OperandTypeId>,
    /// Declared registers, and then those that only classes name.
    pub registers: Table<RegisterId, Ident>,
    pub register_lines: Vec<RegisterLine>,
    pub register_traits: Arc<RegisterTraits>,
    /// The first is that of an instruction with no clauses.
    pub traits: IdVec<TraitsId, Traits>,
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

    /// Whether `import` wrote the CPU, by the settings that it leaves. Such a CPU keeps LLVM's habits.
    pub fn is_from_llvm(&self, cpu: CpuId) -> bool {
        let settings = crate::model::Settings { names: &self.names, all: &self.cpus[cpu].settings };
        self.target.is_imported
            && ["VerbatimReads", "Itineraries"].iter().any(|key| settings.is_on(None, key))
    }

    pub fn type_name(&self, ty: Type) -> &str {
        match ty {
            Type::Operand(id) => self.text(self.operand_types[id].name),
            Type::Class(id) => self.text(self.classes[id].name),
            Type::Register(id) => self.text(self.registers[id]),
            Type::Any => "_",
        }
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
    /// Whether this is its name, or that of one of its bases.
    pub fn answers_to(&self, name: Name) -> bool {
        self.name.name == name || self.bases.iter().any(|base| base.name == name)
    }

    /// The named clusters, then what stands outside them.
    pub fn all_clusters(&self) -> impl Iterator<Item = &ast::Cluster> {
        self.clusters.iter().map(|(_, cluster)| cluster).chain([&self.own])
    }
}

impl ast::Header {
    pub fn parameters_of(&self, kind: ast::ParameterKind) -> impl Iterator<Item = Name> + Clone {
        self.parameters
            .iter()
            .filter(move |parameter| parameter.kind == kind)
            .map(|parameter| parameter.name.name)
    }
}
