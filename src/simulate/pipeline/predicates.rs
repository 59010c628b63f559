//! Answers a behavior's tests from an instruction's operands, and from what the target's `llvm { }`
//! block says of its C++ names.

use crate::code::line::Line;
use crate::code::target::TargetFacts;
use crate::model::{Check, Comparand, InstructionId, Model, Opaque, RegisterId, SettingValue, Test};
use crate::runtime::{Operands, Question, Value};
use crate::source::{Ident, Name};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub model: &'a Model,
    pub facts: &'a TargetFacts<'a>,
    pub line: &'a Line,
    /// llvm-mca does not see implicit operands, and takes C++ text for false.
    pub llvm_mca: bool,
}

impl<'a> Subject<'a> {
    /// `None` if only the target's C++ can tell.
    pub fn holds(self, test: &Test) -> Option<bool> {
        match test {
            Test::All(parts) | Test::Any(parts) => {
                let decisive = matches!(test, Test::Any(_));
                let mut result = Some(!decisive);
                for part in parts {
                    match self.holds(part) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Test::Not(inner) => self.holds(inner).map(|value| !value),
            Test::Check(check) => self.check(check),
        }
    }

    fn value(self, operand: u32) -> Value {
        self.line.value(operand as usize)
    }

    fn check(self, check: &Check<u32>) -> Option<bool> {
        let is_register = |value| matches!(value, Value::Register(_) | Value::Virtual(_) | Value::NoRegister);
        Some(match *check {
            Check::IsRegister(operand) => is_register(self.value(operand)),
            Check::IsImmediate(operand) => matches!(self.value(operand), Value::Immediate(_)),
            Check::NoRegister(operand) => self.value(operand) == Value::NoRegister,
            Check::SameRegister(first, second) => {
                is_register(self.value(first)) && self.value(first) == self.value(second)
            }
            Check::IsVirtual(operand) => matches!(self.value(operand), Value::Virtual(_)),
            Check::Register { function: Some(_), .. } | Check::MappedRegister(..) => return None,
            Check::Register { operand, register, .. } => physical(self.value(operand)) == Some(register),
            Check::Immediate { operand, value, function } => {
                let Value::Immediate(mut own) = self.value(operand) else { return Some(false) };
                if let Some(function) = function {
                    own = self.apply(function, own)?;
                }
                match value {
                    Comparand::Number(number) => own == number,
                    Comparand::Symbol(symbol) => own == self.facts.number(symbol, "Value")?,
                    Comparand::NonZero => own != 0,
                    Comparand::Below(bound) => own < bound,
                    Comparand::Above(bound) => own > bound,
                }
            }
            Check::OperandCount(count) => {
                let leaves = &self.model.shape_of(InstructionId(self.line.opcode.0)).leaves;
                let unseen = leaves.iter().filter(|leaf| leaf.is_implicit() && self.llvm_mca).count();
                self.line.count() == Some(count as usize + unseen)
            }
            Check::Opaque(predicate, opaque) => {
                let question = Question { predicate: &self.model.names[predicate], code: "" };
                return self.line.answer(question).or_else(|| self.call(opaque));
            }
        })
    }

    /// A function that takes a field out of an immediate.
    fn apply(self, function: Name, value: i64) -> Option<i64> {
        let [shift, mask, flip, offset] =
            ["Shift", "Mask", "Flip", "Offset"].map(|key| self.facts.number(function, key));
        shift.or(mask).or(flip).or(offset)?;
        let shifted = value.checked_shr(u32::try_from(shift.unwrap_or(0)).ok()?)?;
        ((shifted & mask.unwrap_or(-1)) ^ flip.unwrap_or(0)).checked_add(offset.unwrap_or(0))
    }

    /// A function on the whole instruction.
    fn call(self, opaque: Opaque) -> Option<bool> {
        let function = match opaque {
            Opaque::Function(function, _) | Opaque::FunctionWithTii(function, ..) => function,
            Opaque::Feature(feature) => return self.facts.has_feature(feature),
            Opaque::Code(_) | Opaque::ReferenceCode(_) => return self.llvm_mca.then_some(false),
        };
        let model = self.model;
        let leaves = &model.shape_of(InstructionId(self.line.opcode.0)).leaves;
        let explicit =
            (0..self.line.count()?).filter(|&at| leaves.get(at).is_none_or(|it| !it.is_implicit()));
        let mut registers = explicit.clone().filter_map(|at| physical(self.line.value(at)));
        if let Some(SettingValue::Text(prefix)) = self.facts.get(function, "Prefix") {
            let words = self.line.text.split_whitespace();
            return Some(words.take(3).any(|word| word == model.text(*prefix)));
        }
        if let Some(classes) = self.facts.list(function, "AnyOperandIn") {
            return Some(registers.any(|register| self.is_among(register, classes)));
        }
        if let Some(wanted) = self.facts.list(function, "OptionalResultIn") {
            let optional = self.line.writes.iter().filter(|write| {
                leaves.get(write.index).is_some_and(|leaf| self.facts.is_optional_result(leaf))
            });
            let mut written = optional.filter_map(|write| physical(write.register));
            return Some(written.any(|register| self.is_among(register, wanted)));
        }
        if let Some(from) = self.facts.number(function, "FirstRegisterRepeats") {
            let mut later = explicit.skip(usize::try_from(from).ok()?);
            return Some(later.any(|at| self.line.value(at) == self.line.value(0)));
        }
        let types = self.facts.list(function, "OperandOfType")?;
        let unless = self.facts.number(function, "Unless").map(Value::Immediate);
        Some(leaves.iter().enumerate().any(|(at, leaf)| {
            let is_named = |name: &Ident| model.text(*name) == model.type_name(leaf.field_type);
            let is_first_of_field = at == 0 || leaves[at - 1].field != leaf.field;
            is_first_of_field && types.iter().any(is_named) && Some(self.line.value(at)) != unless
        }))
    }

    /// `names` are those of registers or classes.
    fn is_among(self, register: RegisterId, names: &[Ident]) -> bool {
        names.iter().any(|name| match self.model.register_classes.get(name.name) {
            Some(class) => class.members.binary_search(&register).is_ok(),
            None => self.model.registers.find(name.name) == Some(register),
        })
    }
}

pub fn physical(value: Value) -> Option<RegisterId> {
    if let Value::Register(register) = value { Some(RegisterId(register.0)) } else { None }
}
