//! One instruction of some code, with the registers that it reads and writes.

use super::target::{Subtarget, physical};
use crate::id::OrderedSet;
use crate::model::{
    CodeFacts, Direction, Directions, Formula, Function, InstructionId, Leaf, Shape, Target, Type,
};
use crate::runtime::{Effects, Instruction, InstructionKind, Opcode, Operands, Question, Register, Value};
use crate::source::Span;
use crate::tables::FIRST_SURPLUS;
use std::sync::Arc;

#[derive(Clone)]
pub struct Line<'m> {
    pub target: &'m Subtarget<'m>,
    /// Counts from 1.
    pub number: usize,
    /// The instruction as written, without `||` or a comment.
    pub text: String,
    pub span: Span,
    pub id: InstructionId,
    /// The instruction whose rules time it: itself, unless the mode in force selects another.
    pub timed_as: InstructionId,
    /// By flattened operand, implicit ones included. Lines with the same text share these lists.
    pub values: Arc<[Value]>,
    /// The same, by the operands of `timed_as`.
    timed_values: Arc<[Value]>,
    pub(super) answers: Vec<(String, bool)>,
    /// The registers that it reads and writes.
    pub reads: Arc<[RegisterOperand]>,
    pub writes: Arc<[RegisterOperand]>,
    /// Whether it writes an operand that the listing names.
    pub has_result: bool,
    /// `None` if the description does not say.
    pub effects: Option<Effects>,
    pub facts: &'m CodeFacts,
    /// It depends on the mode, and that could not be worked out.
    pub is_mode_unknown: bool,
    /// What comments before it say of the mode.
    pub stated_modes: Vec<ModeField>,
    /// The label among its operands.
    pub label_operand: Option<String>,
    /// The labels before it, a line each.
    pub labels: String,
}

#[derive(Clone, PartialEq)]
pub struct RegisterOperand {
    pub index: usize,
    /// Its number in the rules that time the line. `None` for a write that they cannot name.
    pub timed_by: Option<usize>,
    pub register: Value,
    pub name: String,
    /// A write of it clears the registers that hold it.
    pub clears: bool,
}

/// One digit of a mode: `mode / stride % values` is `value`. There are `count` modes in all.
#[derive(Clone, Copy)]
pub struct ModeField {
    pub stride: u32,
    pub values: u32,
    pub value: u32,
    pub count: u32,
}

/// The runtime evaluates every test and phase. This is all that it learns of the line.
impl Operands for Line<'_> {
    fn value(&self, index: usize) -> Value {
        self.timed_values.get(index).copied().unwrap_or(Value::Unknown)
    }

    fn count(&self) -> Option<usize> {
        let is_unseen = |leaf: &&Leaf| self.target.quirks.tests_like_mc && leaf.is_implicit();
        Some(self.timed_values.len() - self.shape().leaves.iter().filter(is_unseen).count())
    }

    fn kind(&self) -> InstructionKind {
        if self.has(Effects::LOAD) { InstructionKind::Load } else { InstructionKind::Ordinary }
    }

    fn answer(&self, question: Question<'_>) -> Option<bool> {
        let target = self.target;
        let given = self.answers.iter().find(|answer| answer.0 == question.predicate).map(|answer| answer.1);
        let name = target.model.names.find(question.mc_code);
        let known = || {
            target.has_feature(name?).or_else(|| Some(self.satisfies(target.facts.functions.get(&name?)?)))
        };
        given.or_else(known).or(target.quirks.tests_like_mc.then_some(false))
    }

    fn apply(&self, function: &str, value: Value) -> Value {
        let result =
            if let Value::Immediate(value) = value { self.target.apply(function, value) } else { None };
        // No test holds of an address.
        let fails = self.target.quirks.tests_like_mc || matches!(value, Value::Address | Value::Label);
        result.map_or(if fails { Value::Address } else { Value::Unknown }, Value::Immediate)
    }

    fn symbol(&self, text: &str) -> Option<i64> {
        let known = self.target.model.names.find(text).and_then(|name| self.target.facts.symbols.get(&name));
        known.copied().or(self.target.quirks.tests_like_mc.then_some(i64::MIN))
    }

    fn micro_ops(&self) -> Option<u32> {
        Some(1)
    }
}

/// What the rules of an instruction with this shape call its nth result, or source.
pub fn nth_operand(shape: &Shape, ordinal: usize, writes: bool) -> usize {
    match shape.numbered(ordinal as u32, writes) {
        Target::Operand(index) => index as usize,
        Target::Surplus(ordinal) => FIRST_SURPLUS + ordinal as usize,
    }
}

impl<'m> Line<'m> {
    /// An instruction with its explicit operands, and no place yet. `virtuals` names the virtual registers.
    pub fn new(
        target: &'m Subtarget<'m>,
        id: InstructionId,
        explicit: &[Value],
        virtuals: &OrderedSet<&str>,
    ) -> Self {
        let model = target.model;
        let (shape, traits) = (model.shape_of(id), model.traits_of(id));
        let mut values = Vec::new();
        let mut reads = Vec::new();
        let mut writes = Vec::new();
        let mut has_result = false;
        let mut explicit = explicit.iter().copied();
        for index in 0.. {
            let leaf = shape.leaves.get(index);
            let register = match leaf.map(|leaf| leaf.field_type) {
                Some(Type::Register(register)) => Value::Register(Register(register.0)),
                Some(_) => explicit.next().unwrap_or(Value::Unknown),
                None => match explicit.next() {
                    Some(value) => value,
                    None => break,
                },
            };
            values.push(register);
            let (name, is_clearing) = match (physical(register), register) {
                (Some(own), _) => (model.text(model.registers[own]), model.register_traits[own].is_clearing),
                (_, Value::Virtual(number)) => (virtuals[number as usize], false),
                _ => continue,
            };
            let mut used = Directions::of(model, target.cpu, id, index);
            let is_result_anyway =
                leaf.map_or(shape.has_variadic_results, |it| target.is_optional_result(it));
            let mut timed_by = Some(index);
            if !used.writes && is_result_anyway {
                used = Directions { reads: false, writes: true };
                timed_by = timed_by.filter(|_| leaf.is_none_or(|leaf| leaf.direction != Direction::In));
            }
            let clears = is_clearing || traits.clears.contains(&(index as u32));
            let operand = RegisterOperand { index, timed_by, register, name: name.to_owned(), clears };
            if used.writes {
                has_result |= leaf.is_none_or(|leaf| !leaf.is_implicit());
                writes.push(operand.clone());
            }
            if used.reads {
                reads.push(operand);
            }
        }
        let effects = target.effects(id, &values, writes.iter().map(|write| write.register));
        let values: Arc<[Value]> = values.into();
        let mut line = Line {
            target,
            number: 0,
            text: String::new(),
            span: Span::START,
            id,
            timed_as: id,
            timed_values: values.clone(),
            values,
            answers: Vec::new(),
            reads: reads.into(),
            writes: writes.into(),
            has_result,
            effects,
            facts: target.code_facts(id),
            is_mode_unknown: false,
            stated_modes: Vec::new(),
            label_operand: None,
            labels: String::new(),
        };
        line.add_hidden_operands();
        line
    }

    /// What the runtime resolves.
    pub fn instruction(&self) -> Instruction<'_> {
        Opcode(self.timed_as.0).with(self)
    }

    pub fn shape(&self) -> &'m Shape {
        self.target.model.shape_of(self.id)
    }

    pub fn has(&self, effect: Effects) -> bool {
        self.effects.is_some_and(|effects| effects.contains(effect))
    }

    /// Has another instruction's rules time it. Results, sources and immediates are each matched by position.
    pub fn time_as(&mut self, other: InstructionId) {
        if other == self.timed_as {
            return;
        }
        let (own, theirs) = (self.shape(), self.target.model.shape_of(other));
        let mut values = vec![Value::Unknown; theirs.leaves.len()];
        for (operands, writes) in [(&mut self.writes, true), (&mut self.reads, false)] {
            for operand in Arc::make_mut(operands) {
                let ordinal = own.ordinals(writes).position(|index| index as usize == operand.index);
                operand.timed_by = ordinal.map(|ordinal| nth_operand(theirs, ordinal, writes));
                if let Some(value) = operand.timed_by.and_then(|index| values.get_mut(index)) {
                    *value = operand.register;
                }
            }
        }
        let immediates =
            |shape: &'m Shape| (0..shape.leaves.len()).filter(|&at| !shape.leaves[at].is_register());
        for (from, to) in immediates(own).zip(immediates(theirs)) {
            values[to] = self.values[from];
        }
        self.timed_as = other;
        if !self.target.quirks.tests_like_mc {
            self.timed_values = values.into();
        }
    }

    fn satisfies(&self, function: &Function) -> bool {
        let (target, leaves) = (self.target, &self.shape().leaves);
        let mut explicit =
            (0..self.values.len()).filter(|&at| leaves.get(at).is_none_or(|it| !it.is_implicit()));
        match function {
            Function::Prefix(prefix) => {
                self.text.split_whitespace().take(3).any(|it| it == &target.model.names[*prefix])
            }
            Function::AnyOperandIn(names) => explicit.any(|at| target.is_among(self.values[at], names)),
            Function::OptionalResultIn(names) => leaves
                .iter()
                .zip(&*self.values)
                .any(|(leaf, &value)| target.is_optional_result(leaf) && target.is_among(value, names)),
            Function::FirstRegisterRepeats(from) => {
                explicit.skip(*from as usize).any(|at| self.values[at] == self.values[0])
            }
            Function::OperandOfType { types, unless } => leaves.iter().enumerate().any(|(at, leaf)| {
                let is_first_of_field = at == 0 || leaves[at - 1].field != leaf.field;
                let is_excepted = Some(self.values[at]) == unless.map(Value::Immediate);
                is_first_of_field && target.is_type_among(leaf.field_type, types) && !is_excepted
            }),
        }
    }

    /// What it loads from or stores to, and the operand from which the formula counts.
    pub fn address(&self) -> Option<(&'m Formula, usize)> {
        if !self.has(Effects::LOAD) && !self.has(Effects::STORE) {
            return None;
        }
        match &self.facts.address {
            Some(own) => (!own.0.is_empty()).then_some((own, 0)),
            None => self.address_operand(),
        }
    }

    /// The same, if exactly one of its operands is of a type that stands for an address.
    pub fn address_operand(&self) -> Option<(&'m Formula, usize)> {
        let (target, leaves) = (self.target, &self.shape().leaves);
        let starts = (0..leaves.len()).filter(|&at| at == 0 || leaves[at - 1].field != leaves[at].field);
        let mut found = starts.filter_map(|at| {
            let Type::Operand(id) = leaves[at].field_type else { return None };
            Some((target.facts.address_types.get(&target.model.operand_types[id].name)?, at))
        });
        found.next().filter(|_| found.next().is_none())
    }

    /// Says what the offset of its address stands for, which in an object file is a relocation or counts from itself.
    /// A relocation can also be a part of the sum that it gives.
    pub fn name_address(&mut self, name: &str, is_relocation: bool) {
        let given = self.facts.gives.as_ref().filter(|_| is_relocation).map(|gives| (&gives.sum, 0));
        let Some((formula, first)) = self.address().or(given).filter(|_| !self.may_branch()) else { return };
        let mut alone = formula
            .0
            .iter()
            .filter(|term| term.operands.len() == 1)
            .map(|term| first + term.operands[0].operand as usize);
        if let Some(offset) = alone.find(|&at| matches!(self.values.get(at), Some(Value::Immediate(_)))) {
            Arc::make_mut(&mut self.values)[offset] = Value::Address;
            self.label_operand = Some(name.to_owned());
        }
    }

    /// Whether it only modifies the instruction after it.
    pub fn is_prefix(&self) -> bool {
        self.facts.pins == Some(1) && self.shape().leaves.iter().all(Leaf::is_implicit)
    }

    pub fn is_conditional(&self) -> bool {
        self.target.condition(self.id, &self.values).is_some_and(|it| it != Value::NoRegister)
    }

    /// Whether it may go on elsewhere.
    pub fn may_branch(&self) -> bool {
        match self.effects {
            Some(effects) => {
                [Effects::BRANCH, Effects::CALL, Effects::RETURN].iter().any(|&own| effects.contains(own))
            }
            None => !self.has_result || self.values.contains(&Value::Label),
        }
    }

    /// Whether it only passes time.
    pub fn is_filler(&self) -> bool {
        self.text.eq_ignore_ascii_case("nop")
            && self.effects == Some(Effects::default())
            && self.reads.is_empty()
            && self.writes.is_empty()
            && self.labels.is_empty()
    }
}
