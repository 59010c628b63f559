//! Tests that are left for run time, and which of their answers can go together.

use super::ids::RegisterId;
use crate::source::{Ident, Name};
use std::ops::RangeInclusive;

/// The predicate of an `if`.
#[derive(Clone, Debug)]
pub struct Condition {
    /// `Name::NULL` for a step of a busy time that depends on an immediate.
    pub name: Ident,
    /// What the opcode alone does not settle of it.
    pub test: Test,
}

/// A condition, taken to hold or not.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    pub condition: &'a Condition,
    pub holds: bool,
}

/// In a behavior, the operands of its checks are leaf numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test<C = Check<u32>> {
    All(Vec<Test<C>>),
    Any(Vec<Test<C>>),
    Not(Box<Test<C>>),
    Check(C),
}

/// A test of an instruction's operands. `function` is C++ that maps the operand first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Check<O> {
    IsRegister(O),
    IsImmediate(O),
    /// A register that has not been allocated.
    IsVirtual(O),
    /// Register number 0.
    NoRegister(O),
    SameRegister(O, O),
    Register {
        operand: O,
        register: RegisterId,
        function: Option<Name>,
    },
    Immediate {
        operand: O,
        value: Comparand,
        function: Option<Name>,
    },
    /// The function gives something other than 0 for the register.
    MappedRegister(O, Name),
    OperandCount(u32),
    /// C++ that only the caller can answer, and the predicate that holds it.
    Opaque(Name, Opaque),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparand {
    Number(i64),
    /// C++ text.
    Symbol(Name),
    NonZero,
    Below(i64),
    Above(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opaque {
    /// C++ in which `MI` is a pointer, and in which it is a reference.
    Code(Name),
    ReferenceCode(Name),
    /// The record of a subtarget's feature.
    Feature(Name),
    /// The functions on an `MCInst` and on a `MachineInstr`.
    Function(Name, Name),
    /// The same, with the name of the `TargetInstrInfo` pointer if it is not the usual one.
    FunctionWithTii(Name, Name, Option<Name>),
}

impl<O> Check<O> {
    pub fn operands(&self) -> impl Iterator<Item = &O> {
        let (first, second) = match self {
            Check::IsRegister(operand)
            | Check::IsImmediate(operand)
            | Check::IsVirtual(operand)
            | Check::NoRegister(operand)
            | Check::MappedRegister(operand, _) => (Some(operand), None),
            Check::Register { operand, .. } | Check::Immediate { operand, .. } => (Some(operand), None),
            Check::SameRegister(first, second) => (Some(first), Some(second)),
            Check::OperandCount(_) | Check::Opaque(..) => (None, None),
        };
        first.into_iter().chain(second)
    }
}

impl Check<u32> {
    /// The operand that it compares with one constant or register, if it does.
    pub fn pinned_operand(&self) -> Option<u32> {
        match *self {
            Check::Immediate { operand, value: Comparand::Number(_), function: None }
            | Check::Register { operand, function: None, .. }
            | Check::NoRegister(operand) => Some(operand),
            _ => None,
        }
    }

    /// The immediate that it confines, with the values that it leaves.
    fn interval(&self) -> Option<(u32, RangeInclusive<i128>)> {
        let Check::Immediate { operand, value, function: None } = *self else { return None };
        let values = match value {
            Comparand::Number(number) => number.into()..=number.into(),
            Comparand::Below(bound) => i128::MIN..=i128::from(bound) - 1,
            Comparand::Above(bound) => i128::from(bound) + 1..=i128::MAX,
            Comparand::Symbol(_) | Comparand::NonZero => return None,
        };
        Some((operand, values))
    }
}

/// The smallest part of a test.
pub trait Atom: PartialEq {
    /// Whether the two cannot both hold.
    fn excludes(&self, other: &Self) -> bool;
}

impl Atom for Check<u32> {
    fn excludes(&self, other: &Self) -> bool {
        if let Some((operand, own)) = self.interval()
            && let Some((other_operand, others)) = other.interval()
        {
            return operand == other_operand && (own.end() < others.start() || others.end() < own.start());
        }
        self.pinned_operand().is_some() && self.pinned_operand() == other.pinned_operand() && self != other
    }
}

/// A test or an atom, with the value that it is to have.
pub struct Assumed<'a, T> {
    pub what: &'a T,
    pub holds: bool,
}

impl<C: Atom> Test<C> {
    /// The error is an atom that the value depends on, and that `known` leaves open.
    fn value(&self, known: &[Assumed<C>], steps: &mut usize) -> Result<bool, &C> {
        match self {
            Test::All(parts) | Test::Any(parts) => {
                let decisive = matches!(self, Test::Any(_));
                let mut value = Ok(!decisive);
                for part in parts {
                    match part.value(known, steps) {
                        Ok(own) if own == decisive => return Ok(decisive),
                        Ok(_) => {}
                        Err(open) => value = value.and(Err(open)),
                    }
                }
                value
            }
            Test::Not(inner) => inner.value(known, steps).map(|value| !value),
            Test::Check(atom) => {
                *steps = steps.saturating_sub(1 + known.len());
                for fact in known {
                    if fact.what == atom {
                        return Ok(fact.holds);
                    }
                    if fact.holds && fact.what.excludes(atom) {
                        return Ok(false);
                    }
                }
                Err(atom)
            }
        }
    }
}

/// Whether the tests can all have their values at once. A search that takes too long answers yes,
/// which at worst keeps a case that never occurs.
pub fn can_hold_together<C: Atom>(tests: &[Assumed<Test<C>>]) -> bool {
    const MOST_STEPS: usize = 1 << 14;
    search(tests, &mut Vec::new(), &mut { MOST_STEPS })
}

fn search<'a, C: Atom>(
    tests: &[Assumed<'a, Test<C>>],
    known: &mut Vec<Assumed<'a, C>>,
    steps: &mut usize,
) -> bool {
    let mut open = None;
    for test in tests {
        match test.what.value(known, steps) {
            Ok(value) if value == test.holds => {}
            Ok(_) => return false,
            Err(atom) => open = open.or(Some(atom)),
        }
    }
    let Some(atom) = open.filter(|_| *steps > 0) else { return true };
    for holds in [false, true] {
        known.push(Assumed { what: atom, holds });
        if search(tests, known, steps) {
            return true;
        }
        known.pop();
    }
    false
}
