//! Run-time tests in a normal form, so that naming, nesting and ordering them makes no difference.

use crate::resolve::Program;
use crate::resolve::predicates::Check;
use crate::resolve::shapes::Shape;
use crate::specialize::Test;
use std::collections::BTreeSet;

/// Only single checks are negated.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Check(String),
    /// All of the parts, or else any. No part is joined in the same way.
    Joined {
        all: bool,
        parts: BTreeSet<Condition>,
    },
}

impl Condition {
    /// The condition that `test` gives the answer `holds`.
    pub fn new(program: &Program, shape: &Shape, test: &Test, holds: bool) -> Self {
        let each = |parts: &[Test], all| {
            Self::join(all, parts.iter().map(|part| Self::new(program, shape, part, holds)))
        };
        let check = match test {
            Test::All(parts) => return each(parts, holds),
            Test::Any(parts) => return each(parts, !holds),
            Test::Not(inner) => return Self::new(program, shape, inner, !holds),
            Test::Check(check) => check,
        };
        let name = |operand| shape.operand_name(program, operand);
        let text = match *check {
            Check::SameRegister(first, second) => {
                let (first, second) = (name(first), name(second));
                format!("CheckSameRegOperand<${}, ${}>", (&first).min(&second), (&first).max(&second))
            }
            Check::IsRegister(operand)
            | Check::IsImmediate(operand)
            | Check::NoRegister(operand)
            | Check::Register { operand, .. }
            | Check::Immediate { operand, .. } => {
                test.text(program).replacen(&format!("<{operand}"), &format!("<${}", name(operand)), 1)
            }
            Check::OperandCount(_) | Check::Opaque(..) => test.text(program),
        };
        Condition::Check(if holds { text } else { format!("!{text}") })
    }

    pub fn join(all: bool, conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = BTreeSet::new();
        for condition in conditions {
            match condition {
                Condition::Joined { all: alike, parts: inner } if alike == all => parts.extend(inner),
                other => _ = parts.insert(other),
            }
        }
        match parts.first() {
            Some(only) if parts.len() == 1 => only.clone(),
            _ => Condition::Joined { all, parts },
        }
    }

    /// Empty if there is nothing to test.
    pub fn text(&self) -> String {
        let nested = |part: &Self| match part {
            Condition::Check(text) => text.clone(),
            Condition::Joined { .. } => format!("({})", part.text()),
        };
        match self {
            Condition::Check(text) => text.clone(),
            Condition::Joined { all, parts } => {
                parts.iter().map(nested).collect::<Vec<_>>().join(if *all { " && " } else { " || " })
            }
        }
    }
}
