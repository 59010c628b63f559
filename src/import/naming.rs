//! Names the operands that LLVM knows only by number.

use super::operands::{OPTIONAL_RESULT, UNKNOWN};
use super::timing::Slot;
use crate::id::OrderedSet;
use crate::model::{Shape, Target};
use crate::resolve::Program;
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{Direction, Ident, OperandRef, OperandTarget, Verb};

/// A rule with more names than this for one operand reads better with its number.
const MOST_NAMES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Named(Name),
    /// These serve where no name finds the operand.
    Ordinal(u32),
    Index(u32),
    Variadic(u32),
}

impl Reference {
    pub fn text(self, program: &Program) -> String {
        match self {
            Reference::Named(name) => format!("${}", &program.names[name]),
            Reference::Ordinal(number) => format!("@{number}"),
            Reference::Index(index) => format!("${index}"),
            Reference::Variadic(number) => format!("$${number}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub verb: Verb,
    pub reference: Reference,
}

fn find(program: &Program, shape: &Shape, name: Name, verb: Verb) -> Option<Target> {
    let target = OperandTarget::Path(Ident { name, span: Span::START }, Vec::new());
    shape.find(program, &OperandRef { ty: None, target, span: Span::START }, Some(verb)).ok()
}

fn by_number(slot: Slot) -> Reference {
    match slot {
        Slot::Write(number) | Slot::Read(number) => Reference::Ordinal(number),
        Slot::Position(index) => Reference::Index(index),
    }
}

/// `None` where an itinerary's cycle belongs to no operand that carries a value.
pub fn bind(program: &Program, shape: &Shape, slot: Slot) -> Option<Binding> {
    let (verb, target) = match slot {
        Slot::Write(number) => (Verb::Def, shape.numbered(number, true)),
        Slot::Read(number) => (Verb::Use, shape.numbered(number, false)),
        Slot::Position(index) => {
            let verb = match shape.leaves.get(index as usize) {
                None if !shape.variadic => return None,
                None if shape.has_variadic_results => Verb::Def,
                None => Verb::UseDef,
                Some(leaf) if leaf.direction == Direction::Out => Verb::Def,
                Some(leaf) if program.type_name(leaf.ty) == OPTIONAL_RESULT => Verb::UseDef,
                Some(leaf) if leaf.is_register() || program.type_name(leaf.ty) == UNKNOWN => Verb::Use,
                Some(_) => return None,
            };
            (verb, Target::Operand(index))
        }
    };
    let reference = match target {
        Target::Operand(index) => match shape.leaves.get(index as usize) {
            None => Reference::Variadic(index + 1 - shape.leaves.len() as u32),
            Some(leaf) if find(program, shape, leaf.path, verb) == Some(target) => {
                Reference::Named(leaf.path)
            }
            Some(_) => by_number(slot),
        },
        Target::Surplus(_) => by_number(slot),
    };
    Some(Binding { verb, reference })
}

/// What a number cannot say of an operand: that it is variadic, or goes both ways. Instructions that agree in
/// this for each slot can share rules.
pub fn peculiarity(program: &Program, shape: &Shape, slot: Slot) -> Option<Binding> {
    let binding = bind(program, shape, slot)?;
    match binding.reference {
        Reference::Variadic(_) => Some(binding),
        _ => (binding.verb == Verb::UseDef).then(|| Binding { reference: by_number(slot), ..binding }),
    }
}

/// The references that find a slot in each of `shapes`, and nothing else: its names if those can do, or else
/// its number. The shapes must agree in their `peculiarity`.
pub fn bind_all(program: &Program, shapes: &[&Shape], slot: Slot, wants_names: bool) -> OrderedSet<Binding> {
    let own: Vec<Option<Binding>> = shapes.iter().map(|shape| bind(program, shape, slot)).collect();
    let all: OrderedSet<Binding> = own.iter().flatten().copied().collect();
    let is_exact = |binding: &Binding| {
        let Reference::Named(name) = binding.reference else { return false };
        let leaves_alone = |shape: &Shape| find(program, shape, name, binding.verb).is_none();
        shapes.iter().zip(&own).all(|(shape, own)| *own == Some(*binding) || leaves_alone(shape))
    };
    if wants_names && all.len() <= MOST_NAMES && all.iter().all(is_exact) {
        return all;
    }
    let numbered = |binding: &Binding| match binding.reference {
        Reference::Variadic(_) => *binding,
        _ => Binding { reference: by_number(slot), ..*binding },
    };
    all.iter().map(numbered).collect()
}
