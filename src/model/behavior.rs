//! The ways in which an instruction can run: what each reads, writes and claims, and when.

use super::condition::{Answer, Condition};
use super::ids::{ClassId, InstanceId, KindId, RegisterId, ResourceId, SchedClassId, UnitId};
use super::operands::{Leaf, Target};
use super::vocabulary::{Bypass, IssueFlags, Operator, Protection, ValueTest, Verb};
use crate::source::{Ident, Name, Span};
use std::sync::Arc;

/// One way to run an instruction: a subunit instance, with its rules bound to the operands.
#[derive(Debug)]
pub struct Behavior {
    /// `None` if `fus` rules attach it to the CPU.
    pub unit: Option<UnitId>,
    /// `None` for the default behavior of an instruction that has no subunit.
    pub subunit: Option<Ident>,
    /// Where the expansion keeps the rules that it was made from.
    pub instance: InstanceId,
    /// The first class that has it. Its operand numbers are those of that class's shape.
    pub class: SchedClassId,
    /// Whether its rules have an `if`, even one that the opcode settles.
    pub is_variant: bool,
    /// Its rules are those of the classes that the instruction lists.
    pub is_listed: bool,
    /// `None` unless its rules are those of an `override`.
    pub overriding: Option<Overriding>,
    pub body: Body,
}

/// An override has no name, so `Behavior::subunit` borrows one. This says whose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overriding {
    /// The first class that its rules call.
    WithClass,
    /// The subunit that it replaces.
    OfSubunit,
    /// The first that it selects by name, if any.
    Instructions,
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
    /// `None` in the last arm, only.
    pub condition: Option<Condition>,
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

    /// The same, with the answers under which each body applies.
    pub fn walk_conditions<'a>(&'a self, visit: &mut dyn FnMut(&'a Body, &[Answer<'a>])) {
        self.walk_under(&mut Vec::new(), visit);
    }

    fn walk_under<'a>(
        &'a self,
        answers: &mut Vec<Answer<'a>>,
        visit: &mut dyn FnMut(&'a Body, &[Answer<'a>]),
    ) {
        visit(self, answers);
        let outer = answers.len();
        for choice in &self.choices {
            for arm in choice {
                let Some(condition) = &arm.condition else {
                    arm.body.walk_under(answers, visit);
                    break;
                };
                answers.push(Answer { condition, holds: true });
                arm.body.walk_under(answers, visit);
                answers.pop();
                answers.push(Answer { condition, holds: false });
            }
            answers.truncate(outer);
        }
    }

    /// Whether a rule reads or writes the operand, as its direction demands, whichever arms are taken.
    pub fn times(&self, index: u32, leaf: &Leaf) -> bool {
        self.accesses
            .iter()
            .any(|access| access.target == Target::Operand(index) && leaf.admits(Some(access.verb)))
            || self.choices.iter().any(|choice| choice.iter().all(|arm| arm.body.times(index, leaf)))
    }

    /// The kinds of unit that its own `fus` rules name.
    pub fn kinds(&self) -> impl Iterator<Item = KindId> {
        self.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind)
    }
}

/// A timed read or write of an operand.
#[derive(Clone, Debug)]
pub struct Access {
    pub verb: Verb,
    pub target: Target,
    pub phase: Phase,
    pub protection: Protection,
    /// The tag of the value that it writes.
    pub tag: Option<Name>,
    pub bypass: Option<Arc<Bypass>>,
    pub span: Span,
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

impl ClaimKind {
    /// Whether it occupies its resource, as a stage of an itinerary does.
    pub fn is_stage(self) -> bool {
        matches!(self, ClaimKind::Use | ClaimKind::Weak)
    }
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

/// An operand that goes through a port must lie in the port's class.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub operand: u32,
    pub registers: Registers,
    /// Whether the operand's own class has any of them.
    pub satisfiable: bool,
    pub span: Span,
}
