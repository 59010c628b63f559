//! Run-time phases, tests and attribute values, written as MDL. Operands appear by number.

use super::Model;
use super::behavior::{AttributeValue, Phase};
use super::condition::{Answer, Check, Comparand, Condition, Opaque, Test};
use super::vocabulary::{Operator, ValueKind, ValueSet};
use crate::source::{Name, Names};
use std::borrow::Cow;
use std::fmt;

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (operator, (left, right)) = match self {
            Phase::Fixed(value) => return write!(f, "{value}"),
            Phase::Operand(index) => return write!(f, "${index}"),
            Phase::Binary(operator, sides) => (operator, &**sides),
        };
        match operator {
            Operator::Add => write!(f, "({left} + {right})"),
            Operator::Subtract => write!(f, "({left} - {right})"),
            Operator::Multiply => write!(f, "({left} * {right})"),
            Operator::Divide => write!(f, "({left} / {right})"),
            Operator::Maximum => write!(f, "{{{right}}}"),
        }
    }
}

impl fmt::Display for AttributeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.values[..] {
            [only] => write!(f, "{only}")?,
            _ => write!(f, "{:?}", self.values)?,
        }
        let Some(test) = &self.condition else { return Ok(()) };
        f.write_str(match test.kind {
            ValueKind::Literal => " if lit",
            ValueKind::Address => " if address",
            ValueKind::Label => " if label",
        })?;
        let set = |set: &ValueSet| match *set {
            ValueSet::Range(low, high) if low == high => low.to_string(),
            ValueSet::Range(low, high) => format!("{low}..{high}"),
            ValueSet::Mask(mask) => format!("{{{mask:#x}}}"),
        };
        let sets: Vec<_> = test.any_of.iter().map(set).collect();
        if sets.is_empty() { Ok(()) } else { write!(f, " [{}]", sets.join(", ")) }
    }
}

impl Test {
    pub fn text(&self, model: &Model) -> String {
        let list = |parts: &[Test]| parts.iter().map(|part| part.text(model)).collect::<Vec<_>>().join(", ");
        let quoted = |name: Name| format!("\"{}\"", &model.names[name]);
        let last = |name: Option<Name>| name.map_or(String::new(), |name| format!(", {}", quoted(name)));
        let check = match self {
            Test::All(parts) => return format!("CheckAll<{}>", list(parts)),
            Test::Any(parts) => return format!("CheckAny<{}>", list(parts)),
            Test::Not(inner) => return format!("CheckNot<{}>", inner.text(model)),
            Test::Check(check) => check,
        };
        match *check {
            Check::IsRegister(operand) => format!("CheckIsRegOperand<{operand}>"),
            Check::IsImmediate(operand) => format!("CheckIsImmOperand<{operand}>"),
            Check::IsVirtual(operand) => format!("CheckIsVRegOperand<{operand}>"),
            Check::MappedRegister(operand, function) => {
                format!("CheckRegOperandSimple<{operand}, {}>", quoted(function))
            }
            Check::NoRegister(operand) => format!("CheckInvalidRegOperand<{operand}>"),
            Check::SameRegister(first, second) => format!("CheckSameRegOperand<{first}, {second}>"),
            Check::Register { operand, register, function } => {
                format!(
                    "CheckRegOperand<{operand}, {}{}>",
                    model.text(model.registers[register]),
                    last(function)
                )
            }
            Check::Immediate { operand, value, function } => {
                let (suffix, value) = match value {
                    Comparand::Number(number) => ("", number.to_string()),
                    Comparand::Symbol(text) => ("", quoted(text)),
                    Comparand::NonZero => ("", "\"\"".to_owned()),
                    Comparand::Below(bound) => ("LT", bound.to_string()),
                    Comparand::Above(bound) => ("GT", bound.to_string()),
                };
                format!("CheckImmOperand{suffix}<{operand}, {value}{}>", last(function))
            }
            Check::OperandCount(count) => format!("CheckNumOperands<{count}>"),
            Check::Opaque(_, Opaque::Code(code) | Opaque::ReferenceCode(code)) => {
                format!("[{{{}}}]", &model.names[code])
            }
            Check::Opaque(_, Opaque::Feature(feature)) => {
                format!("FeatureSchedPredicate<{}>", &model.names[feature])
            }
            Check::Opaque(_, Opaque::Function(mc, mi)) => {
                format!("CheckFunctionPredicate<{}, {}>", quoted(mc), quoted(mi))
            }
            Check::Opaque(_, Opaque::FunctionWithTii(mc, mi, tii)) => {
                format!("CheckFunctionPredicateWithTII<{}, {}{}>", quoted(mc), quoted(mi), last(tii))
            }
        }
    }
}

impl Condition {
    pub fn has_name(&self) -> bool {
        self.name.name != Name::NULL
    }

    /// `IsZero` or `!IsZero`; without a name, `$2 < 5` or `$2 >= 5`.
    pub fn spelling<'a>(&self, names: &'a Names, holds: bool) -> Cow<'a, str> {
        match self.test {
            Test::Check(Check::Immediate { operand, value: Comparand::Below(bound), .. })
                if !self.has_name() =>
            {
                format!("${operand} {} {bound}", if holds { "<" } else { ">=" }).into()
            }
            _ if holds => names.text(self.name).into(),
            _ => format!("!{}", names.text(self.name)).into(),
        }
    }
}

/// Answers as a description would spell them: `!IsZero && IsSmall`.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    names: &'a Names,
    answers: &'a [Answer<'a>],
}

impl<'a> Spelling<'a> {
    /// `None` if there are no answers.
    pub fn of(names: &'a Names, answers: &'a [Answer<'a>]) -> Option<Self> {
        (!answers.is_empty()).then_some(Spelling { names, answers })
    }
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut joint = "";
        for (index, answer) in self.answers.iter().enumerate() {
            // Of the steps that a busy time has passed, the last says it all.
            let is_passed = |it: &Answer| !it.holds && !it.condition.has_name();
            let follows =
                |next: &Answer| is_passed(next) && next.condition.name.span == answer.condition.name.span;
            if !(is_passed(answer) && self.answers.get(index + 1).is_some_and(follows)) {
                write!(f, "{joint}{}", answer.condition.spelling(self.names, answer.holds))?;
                joint = " && ";
            }
        }
        Ok(())
    }
}
