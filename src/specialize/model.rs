//! What specialization gives: each CPU's machine, and each instruction's behaviors on it.

use super::instances::Instance;
use super::machine::Machine;
use super::ties::Ties;
use crate::id::{Id, IdVec, ids};
use crate::resolve::predicates::Check;
use crate::resolve::shapes::Target;
use crate::resolve::{ClassId, CpuId, InstructionId, Program, RegisterId, ShapeId, SubunitId};
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{self, Ident, IssueFlags, Operator, Protection, ValueTest};
use std::sync::Arc;

ids! {
    /// Instructions that behave alike on every CPU: same operands, subunits and opcode tests.
    SchedClassId,
    /// The rest are local to one CPU.
    UnitId, SlotId, ResourceId, KindId, InstanceId, BehaviorId,
}

#[derive(Debug, Default)]
pub struct Model {
    pub cpus: IdVec<CpuId, Cpu>,
    pub ties: Ties,
}

#[derive(Debug)]
pub struct SchedClass {
    pub shape: ShapeId,
    /// Never empty.
    pub members: Vec<InstructionId>,
    pub subunits: Vec<SubunitId>,
    /// Equal for classes on which every opcode test agrees.
    pub opcode_tests: u32,
    /// The classes whose behaviors it takes where it has none, by `derived(...)`.
    pub parents: Vec<SchedClassId>,
}

#[derive(Debug)]
pub struct Cpu {
    pub machine: Machine,
    pub instances: IdVec<InstanceId, Instance>,
    pub behaviors: IdVec<BehaviorId, Behavior>,
    /// Where a rule or a test finds no operand of the name that it gives, and where one misses on type.
    pub misses: Vec<(InstanceId, SchedClassId)>,
    pub type_misses: Vec<(InstanceId, SchedClassId)>,
    /// Each class's part of `row_items`.
    pub(super) rows: IdVec<SchedClassId, (u32, u32)>,
    pub(super) row_items: Vec<BehaviorId>,
}

impl Cpu {
    /// The alternative behaviors of a class; empty if the CPU does not support it.
    pub fn row(&self, class: SchedClassId) -> &[BehaviorId] {
        let (start, end) = self.rows[class];
        &self.row_items[start as usize..end as usize]
    }

    pub fn behaviors_of(&self, class: SchedClassId) -> impl Iterator<Item = &Behavior> + Clone {
        self.row(class).iter().map(|&id| &self.behaviors[id])
    }
}

impl Model {
    pub fn class_of(&self, instruction: InstructionId) -> SchedClassId {
        self.ties.class_of[instruction]
    }

    pub fn cpu_named(&self, program: &Program, name: &str) -> Option<CpuId> {
        let name = program.names.find(name)?;
        let selects = |&cpu: &CpuId| program.processors(cpu).iter().any(|processor| processor.name == name);
        program
            .cpus
            .find(name)
            .or_else(|| program.cpus.ids().find(selects))
            .filter(|cpu| cpu.index() < self.cpus.len())
    }
}

/// One way to run an instruction: a subunit instance, with its rules bound to the operands.
#[derive(Debug)]
pub struct Behavior {
    pub instance: InstanceId,
    /// The first class that has it. Its operand numbers are those of that class's shape.
    pub class: SchedClassId,
    pub body: Body,
}

/// Everything in a body applies, and of each choice, the first arm whose test holds.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// By phase; those that depend on an operand come last.
    pub accesses: Vec<Access>,
    pub claims: Vec<Claim>,
    pub fus: Vec<Arc<Fus>>,
    pub constraints: Vec<Constraint>,
    pub choices: Vec<Vec<Arm>>,
}

#[derive(Clone, Debug)]
pub struct Arm {
    /// The predicate as written, and what is left of it for run time. `None` in the last arm, only.
    pub test: Option<(Ident, Test)>,
    pub body: Body,
}

impl Body {
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
            && self.claims.is_empty()
            && self.fus.is_empty()
            && self.constraints.is_empty()
            && self.choices.is_empty()
    }

    /// Calls `visit` on this body and on those of all arms.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Body)) {
        visit(self);
        self.choices.iter().flatten().for_each(|arm| arm.body.walk(visit));
    }
}

/// A timed read or write of an operand.
#[derive(Clone, Debug)]
pub struct Access {
    /// Holds the verb, the tag and the bypass.
    pub rule: Arc<ast::Rule>,
    pub target: Target,
    pub phase: Phase,
    pub protection: Protection,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Fixed(i32),
    /// The value of an immediate operand.
    Operand(u32),
    /// At least one side depends on an operand.
    Binary(Operator, Arc<(Phase, Phase)>),
}

impl Phase {
    pub fn fixed(&self) -> Option<i32> {
        if let Phase::Fixed(value) = self { Some(*value) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClaimKind {
    Use,
    /// Conflicts only with claims that are not weak.
    Weak,
    Hold,
    Res,
}

/// A timed claim on resources. Alternatives stay a set.
#[derive(Clone, Debug)]
pub struct Claim {
    pub kind: ClaimKind,
    pub phase: Phase,
    pub cycles: u32,
    pub protection: Protection,
    /// Empty only for a stage with no unit, on a CPU with itineraries.
    pub members: Arc<[ResourceId]>,
    pub take: Take,
    /// The operand that the rule names, whose value may size or share the claim.
    pub operand: Option<u32>,
    pub sharing: Sharing,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Take {
    All,
    One,
    /// Consecutive members, starting at a pool index that their number divides. The first size that
    /// applies to the operand counts, else the largest. `first_index` is that of `members[0]`.
    Run {
        first_index: u32,
        sizes: Vec<AttributeValue>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    Never,
    /// With claims whose operand has the same value.
    WholeValue,
    /// Member by member, under the first applicable tuple that has one mask for each member.
    Masks(Vec<AttributeValue>),
}

/// One definition of an operand attribute; a literal count is one with no condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttributeValue {
    pub values: Vec<i64>,
    pub condition: Option<ValueTest>,
}

/// One `fus` statement.
#[derive(Clone, Debug)]
pub struct Fus {
    pub items: Vec<FusItem>,
    /// -1 if the caller supplies it.
    pub micro_ops: i32,
    pub flags: IssueFlags,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct FusItem {
    pub name: Name,
    /// `None` for a CPU's name, or a kind of unit that this CPU lacks.
    pub kind: Option<KindId>,
    pub start: Phase,
    pub cycles: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Registers {
    Class(ClassId),
    One(RegisterId),
}

impl Registers {
    pub fn members<'a>(&'a self, program: &'a Program) -> &'a [RegisterId] {
        match self {
            Registers::Class(class) => &program.classes[*class].members,
            Registers::One(register) => std::slice::from_ref(register),
        }
    }

    pub fn name(self, program: &Program) -> &str {
        program.text(match self {
            Registers::Class(class) => program.classes[class].name,
            Registers::One(register) => program.registers[register],
        })
    }
}

/// An operand that goes through a port must lie in the port's class.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub operand: u32,
    pub registers: Registers,
    /// Whether the operand's own class has any of them.
    pub satisfiable: bool,
    pub span: Span,
}

/// A test that is left for run time. Operands are leaf numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Check(Check<u32>),
}
