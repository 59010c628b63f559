//! Run-time tests in a normal form, so that naming, nesting and ordering them makes no difference.

use crate::model::{Answer, Check, Model, Shape, Test};
use std::collections::BTreeSet;

/// Only single checks are negated.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum NormalForm {
    Check(String),
    /// All of the parts, or else any. No part is joined in the same way.
    Joined {
        all: bool,
        parts: BTreeSet<NormalForm>,
    },
}

impl NormalForm {
    /// The condition that `test` gives the answer `holds`.
    pub fn new(model: &Model, shape: &Shape, test: &Test, holds: bool) -> Self {
        let each = |parts: &[Test], all| {
            Self::join(all, parts.iter().map(|part| Self::new(model, shape, part, holds)))
        };
        let check = match test {
            Test::All(parts) => return each(parts, holds),
            Test::Any(parts) => return each(parts, !holds),
            Test::Not(inner) => return Self::new(model, shape, inner, !holds),
            Test::Check(check) => check,
        };
        let text = check_text(model, shape, check);
        NormalForm::Check(if holds { text } else { format!("!{text}") })
    }

    /// The condition that all of the answers are right.
    pub fn of_answers(model: &Model, shape: &Shape, answers: &[Answer]) -> Self {
        Self::join(
            true,
            answers.iter().map(|answer| Self::new(model, shape, &answer.condition.test, answer.holds)),
        )
    }

    pub fn join(all: bool, conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = BTreeSet::new();
        for condition in conditions {
            match condition {
                NormalForm::Joined { all: alike, parts: inner } if alike == all => parts.extend(inner),
                other => _ = parts.insert(other),
            }
        }
        match parts.first() {
            Some(only) if parts.len() == 1 => only.clone(),
            _ => NormalForm::Joined { all, parts },
        }
    }

    /// Empty if there is nothing to test.
    pub fn text(&self) -> String {
        let nested = |part: &Self| match part {
            NormalForm::Check(text) => text.clone(),
            NormalForm::Joined { .. } => format!("({})", part.text()),
        };
        match self {
            NormalForm::Check(text) => text.clone(),
            NormalForm::Joined { all, parts } => {
                parts.iter().map(nested).collect::<Vec<_>>().join(if *all { " && " } else { " || " })
            }
        }
    }
}

/// Operands go by name, since their numbers differ between the two sides.
pub fn check_text(model: &Model, shape: &Shape, check: &Check<u32>) -> String {
    let test = Test::Check(check.clone());
    let name = |operand| shape.operand_name(&model.names, operand);
    match *check {
        Check::SameRegister(first, second) => {
            let (first, second) = (name(first), name(second));
            format!("CheckSameRegOperand<${}, ${}>", (&first).min(&second), (&first).max(&second))
        }
        Check::IsRegister(operand)
        | Check::IsImmediate(operand)
        | Check::IsVirtual(operand)
        | Check::MappedRegister(operand, _)
        | Check::NoRegister(operand)
        | Check::Register { operand, .. }
        | Check::Immediate { operand, .. } => {
            test.text(model).replacen(&format!("<{operand}"), &format!("<${}", name(operand)), 1)
        }
        Check::OperandCount(_) | Check::Opaque(..) => test.text(model),
    }
}
