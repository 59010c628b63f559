//! One instruction of some code, with the registers that it reads and writes.

use super::target::TargetFacts;
use crate::id::OrderedSet;
use crate::model::{CpuId, Direction, Directions, InstructionId, RegisterId, RegisterTraits, Type};
use crate::runtime::{Effects, Instruction, Opcode, Operands, Question, Register, Value};
use crate::source::Span;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Line {
    /// Counts from 1.
    pub number: usize,
    /// The instruction as written, without `||` or a comment.
    pub text: String,
    pub span: Span,
    pub opcode: Opcode,
    /// The instruction whose rules time it: itself, unless the mode in force selects another.
    pub timed_as: InstructionId,
    /// By flattened operand, implicit ones included. Lines with the same text share these lists.
    values: Arc<[Value]>,
    pub(super) answers: Vec<(String, bool)>,
    /// The registers that it reads and writes.
    pub reads: Arc<[RegisterOperand]>,
    pub writes: Arc<[RegisterOperand]>,
    /// Whether it writes an operand that the listing names.
    pub has_result: bool,
    /// `None` if the description does not say.
    pub effects: Option<Effects>,
    /// How its registers overlap others.
    pub registers: Arc<RegisterTraits>,
    /// The label among its operands, in a listing.
    pub label_operand: Option<String>,
    /// The labels before it, a line each.
    pub labels: String,
}

#[derive(Clone, Debug)]
pub struct RegisterOperand {
    pub index: usize,
    pub register: Value,
    pub name: String,
    /// Whether the instruction's `clears` names it.
    pub clears: bool,
    /// It is written although it is declared as a source, so no rule times the write.
    pub is_declared_source: bool,
}

impl Operands for Line {
    fn value(&self, index: usize) -> Value {
        self.values.get(index).copied().unwrap_or(Value::Unknown)
    }

    fn count(&self) -> Option<usize> {
        Some(self.values.len())
    }

    fn answer(&self, question: Question<'_>) -> Option<bool> {
        self.answers.iter().find(|answer| answer.0 == question.predicate).map(|answer| answer.1)
    }
}

impl Line {
    /// An instruction with its explicit operands, and no place yet. `virtuals` names the virtual registers.
    pub fn new(
        target: &TargetFacts,
        cpu: CpuId,
        id: InstructionId,
        explicit: &[Value],
        virtuals: &OrderedSet<&str>,
    ) -> Self {
        let model = target.model;
        let traits = model.traits_of(id);
        let mut values = Vec::new();
        let mut reads = Vec::new();
        let mut writes = Vec::new();
        let mut has_result = false;
        let mut explicit = explicit.iter().copied();
        for index in 0.. {
            let leaf = model.shape_of(id).leaves.get(index);
            let register = match leaf.map(|leaf| leaf.field_type) {
                Some(Type::Register(register)) => Value::Register(Register(register.0)),
                Some(_) => explicit.next().unwrap_or(Value::Unknown),
                None => match explicit.next() {
                    Some(value) => value,
                    None => break,
                },
            };
            values.push(register);
            let name = match register {
                Value::Register(register) => model.text(model.registers[RegisterId(register.0)]),
                Value::Virtual(number) => virtuals[number as usize],
                _ => continue,
            };
            let mut used = Directions::of(model, cpu, id, index);
            let is_unmarked_result = !used.writes && target.is_result_anyway(id, index);
            if is_unmarked_result {
                used = Directions { reads: false, writes: true };
            }
            let operand = RegisterOperand {
                index,
                register,
                name: name.to_owned(),
                clears: traits.clears.contains(&(index as u32)),
                is_declared_source: is_unmarked_result
                    && leaf.is_some_and(|leaf| leaf.direction == Direction::In),
            };
            if used.writes {
                has_result |= leaf.is_none_or(|leaf| !leaf.is_implicit());
                writes.push(operand.clone());
            }
            if used.reads {
                reads.push(operand);
            }
        }
        let effects = target.effects(id, &values, writes.iter().map(|write| write.name.as_str()));
        Line {
            number: 0,
            text: String::new(),
            span: Span::START,
            opcode: Opcode(id.0),
            timed_as: id,
            values: values.into(),
            answers: Vec::new(),
            reads: reads.into(),
            writes: writes.into(),
            has_result,
            effects,
            registers: model.register_traits.clone(),
            label_operand: None,
            labels: String::new(),
        }
    }

    pub fn instruction(&self) -> Instruction<'_> {
        self.opcode.with(self)
    }

    /// Whether it may do more than load and write its results.
    pub fn may_have_side_effect(&self) -> bool {
        match self.effects {
            Some(effects) => !Effects::LOAD.contains(effects),
            None => !self.has_result || self.values.contains(&Value::Label),
        }
    }

    /// Whether it may go on elsewhere.
    pub fn may_branch(&self) -> bool {
        match self.effects {
            Some(effects) => {
                [Effects::BRANCH, Effects::CALL, Effects::RETURN].iter().any(|&own| effects.contains(own))
            }
            None => self.may_have_side_effect(),
        }
    }

    /// Whether it only passes time.
    pub fn is_filler(&self) -> bool {
        self.text.eq_ignore_ascii_case("nop")
            && self.reads.is_empty()
            && self.writes.is_empty()
            && self.labels.is_empty()
    }
}
