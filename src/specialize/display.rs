//! Run-time phases, tests and attribute values, written as MDL. Operands appear by number.

use super::{AttributeValue, Phase, Test};
use crate::resolve::Program;
use crate::resolve::predicates::{Check, Comparand, Opaque};
use crate::syntax::Name;
use crate::syntax::ast::{Operator, ValueKind, ValueSet};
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
    pub fn text(&self, program: &Program) -> String {
        let list =
            |parts: &[Test]| parts.iter().map(|part| part.text(program)).collect::<Vec<_>>().join(", ");
        let quoted = |name: Name| format!("\"{}\"", &program.names[name]);
        let last = |name: Option<Name>| name.map_or(String::new(), |name| format!(", {}", quoted(name)));
        let check = match self {
            Test::All(parts) => return format!("CheckAll<{}>", list(parts)),
            Test::Any(parts) => return format!("CheckAny<{}>", list(parts)),
            Test::Not(inner) => return format!("CheckNot<{}>", inner.text(program)),
            Test::Check(check) => check,
        };
        match *check {
            Check::IsRegister(operand) => format!("CheckIsRegOperand<{operand}>"),
            Check::IsImmediate(operand) => format!("CheckIsImmOperand<{operand}>"),
            Check::NoRegister(operand) => format!("CheckInvalidRegOperand<{operand}>"),
            Check::SameRegister(first, second) => format!("CheckSameRegOperand<{first}, {second}>"),
            Check::Register { operand, register, function } => {
                format!(
                    "CheckRegOperand<{operand}, {}{}>",
                    program.text(program.registers[register]),
                    last(function)
                )
            }
            Check::Immediate { operand, value, function } => {
                let value = match value {
                    Comparand::Number(number) => number.to_string(),
                    Comparand::Symbol(text) => quoted(text),
                    Comparand::NonZero => "\"\"".to_owned(),
                };
                format!("CheckImmOperand<{operand}, {value}{}>", last(function))
            }
            Check::OperandCount(count) => format!("CheckNumOperands<{count}>"),
            Check::Opaque(_, Opaque::Code(code)) => format!("[{{{}}}]", &program.names[code]),
            Check::Opaque(_, Opaque::Function(mc, mi)) => {
                format!("CheckFunctionPredicate<{}, {}>", quoted(mc), quoted(mi))
            }
            Check::Opaque(_, Opaque::FunctionWithTii(mc, mi, tii)) => {
                format!("CheckFunctionPredicateWithTII<{}, {}{}>", quoted(mc), quoted(mi), last(tii))
            }
        }
    }
}

impl super::Body {
    /// Calls `visit` on this body and on each arm, with the condition under which it applies, such
    /// as `!IsZero && IsSmall`.
    pub fn walk_conditions<'a>(
        &'a self,
        program: &Program,
        when: Option<&str>,
        visit: &mut impl FnMut(&'a Self, Option<&str>),
    ) {
        visit(self, when);
        for choice in &self.choices {
            let mut terms: Vec<String> = when.map(str::to_owned).into_iter().collect();
            for arm in choice {
                let name = arm.test.as_ref().map(|(name, _)| program.text(*name));
                let condition = terms.iter().map(String::as_str).chain(name).collect::<Vec<_>>().join(" && ");
                arm.body.walk_conditions(program, Some(&condition), visit);
                terms.extend(name.map(|name| format!("!{name}")));
            }
        }
    }
}
