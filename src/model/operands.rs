//! An instruction's operands, flattened.

use super::ids::{ClassId, OperandTypeId, RegisterId};
use super::vocabulary::{Direction, Verb};
use crate::source::{Name, Names};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Operand(OperandTypeId),
    Class(ClassId),
    Register(RegisterId),
    /// Matches every type: the operand of a stand-in, or one whose type was an error.
    Any,
}

/// One flattened operand.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    /// `addr.base`.
    pub path: Name,
    /// The path without its last step.
    pub parent: Option<Name>,
    /// The register of an implicit operand, by which rules can name it too.
    pub register: Option<Name>,
    pub direction: Direction,
    pub ty: Type,
    /// The top-level field that holds it.
    pub field: u32,
    pub field_type: Type,
}

impl Leaf {
    pub fn is_register(&self) -> bool {
        !matches!(self.ty, Type::Operand(_))
    }

    pub fn is_implicit(&self) -> bool {
        matches!(self.field_type, Type::Register(_))
    }

    /// `verb` is `None` in a phase expression or a predicate.
    pub fn admits(&self, verb: Option<Verb>) -> bool {
        match (verb, self.direction) {
            (None | Some(Verb::Hold | Verb::Res), _) => true,
            (Some(_), Direction::Unmarked) => !self.is_implicit(),
            (Some(verb), Direction::In) => verb.reads(),
            (Some(verb), Direction::Out) => verb.writes(),
        }
    }
}

/// The operands of an instruction. Instructions that declare the same fields share one.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub leaves: Vec<Leaf>,
    pub variadic: bool,
    /// It ends in `...(O)`.
    pub has_variadic_results: bool,
    /// A field was an error, so a rule may miss for that reason alone.
    pub faulty: bool,
    /// The first shape that differs from this one at most in which classes and operand types it names.
    pub outline: u32,
}

/// What a reference means on one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A leaf, or past the last leaf, a variadic operand.
    Operand(u32),
    /// An `@n` past the instruction's writes or reads.
    Surplus(u32),
}

impl Shape {
    /// The leaves that LLVM counts as writes, or as reads, in its order: implicit ones last.
    pub fn ordinals(&self, writes: bool) -> impl Iterator<Item = u32> {
        let counts = move |leaf: &Leaf| match leaf.direction {
            Direction::Out => writes,
            Direction::In => !writes && leaf.is_register(),
            Direction::Unmarked => !writes && leaf.is_register() && !leaf.is_implicit(),
        };
        let pass = move |implicit| {
            (0..).zip(&self.leaves).filter(move |(_, leaf)| leaf.is_implicit() == implicit && counts(leaf))
        };
        pass(false).chain(pass(true)).map(|(index, _)| index)
    }

    /// What llc means by the write, or the read, with this number. Variadic operands come before the
    /// implicit ones, which so have no fixed number.
    pub fn numbered(&self, number: u32, writes: bool) -> Target {
        let explicit =
            self.ordinals(writes).filter(|&leaf| !self.leaves[leaf as usize].is_implicit()).count() as u32;
        if self.variadic && self.has_variadic_results == writes && number >= explicit {
            return Target::Operand(self.leaves.len() as u32 + number - explicit);
        }
        self.ordinals(writes).nth(number as usize).map_or(Target::Surplus(number), Target::Operand)
    }

    /// The leaves that `$name` could mean, in order.
    pub fn named(&self, name: Name) -> impl Iterator<Item = (u32, &Leaf)> + Clone {
        (0..).zip(&self.leaves).filter(move |(_, leaf)| {
            leaf.path == name
                || leaf.parent == Some(name) && leaf.is_register()
                || leaf.register == Some(name)
        })
    }

    /// A leaf's path, or `$$n` for a variadic operand.
    pub fn operand_name(&self, names: &Names, index: u32) -> String {
        match self.leaves.get(index as usize) {
            Some(leaf) => names[leaf.path].to_owned(),
            None => format!("$${}", index as usize + 1 - self.leaves.len()),
        }
    }

    pub fn target_name(&self, names: &Names, target: Target) -> String {
        match target {
            Target::Operand(index) => self.operand_name(names, index),
            Target::Surplus(ordinal) => format!("@{ordinal}"),
        }
    }
}
