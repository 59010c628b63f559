//! Gives a line the registers that it reads or writes although no operand says so.

use super::line::{Line, RegisterOperand};
use super::modes::Modes;
use super::target::physical;
use crate::model::{Hidden, HiddenRegister, OperandTest};
use crate::runtime::{Register, Value};

impl Line<'_> {
    /// Those that its operands decide.
    pub(super) fn add_hidden_operands(&mut self) {
        if self.target.quirks.misses_hidden_operands {
            return;
        }
        let (target, leaves) = (self.target, &self.shape().leaves);
        let is_implicit = |it: &RegisterOperand| leaves.get(it.index).is_some_and(|leaf| leaf.is_implicit());
        // ARM's `adc` lists the flags twice, and only its optional result says whether it sets them.
        if let Some((flags, _)) = target.facts.flags
            && leaves.iter().any(|leaf| target.is_optional_result(leaf))
        {
            let is_repeat = |it: &RegisterOperand| is_implicit(it) && physical(it.register) == Some(flags);
            self.writes = self.writes.iter().filter(|it| !is_repeat(it)).cloned().collect();
        }
        for hidden in &self.facts.also_writes {
            let Some(operand) = self.hidden_operand(hidden, &Modes::default()) else { continue };
            self.reads = self.reads.iter().filter(|read| read.index != operand.index).cloned().collect();
            self.writes = self.writes.iter().cloned().chain([operand]).collect();
        }
        // If its condition fails, each result has its old value.
        if self.is_conditional() {
            for write in self.writes.clone().iter() {
                if !is_implicit(write) && !target.is_program_counter(write.register) {
                    self.add_read(RegisterOperand { timed_by: None, ..write.clone() });
                }
            }
        }
        self.add_hidden_reads(&Modes::default());
    }

    /// Those whose tests hold in one of `modes`.
    pub(super) fn add_hidden_reads(&mut self, modes: &Modes) {
        for hidden in self.facts.also_reads.iter().filter(|_| !self.target.quirks.misses_hidden_operands) {
            if let Some(operand) = self.hidden_operand(hidden, modes) {
                self.add_read(operand);
            }
        }
    }

    fn add_read(&mut self, operand: RegisterOperand) {
        if !self.reads.iter().any(|read| (read.index, read.register) == (operand.index, operand.register)) {
            self.reads = self.reads.iter().cloned().chain([operand]).collect();
        }
    }

    fn hidden_operand(&self, hidden: &Hidden, modes: &Modes) -> Option<RegisterOperand> {
        if !self.passes(&hidden.tests, modes) {
            return None;
        }
        let model = self.target.model;
        match hidden.register {
            HiddenRegister::Operand(index) => {
                let stated =
                    self.reads.iter().chain(self.writes.iter()).find(|it| it.index == index as usize)?;
                Some(RegisterOperand { timed_by: None, ..stated.clone() })
            }
            HiddenRegister::Named(register) => Some(RegisterOperand {
                // Past its operands, and one for each register.
                index: self.values.len() + register.0 as usize,
                timed_by: None,
                register: Value::Register(Register(register.0)),
                name: model.text(model.registers[register]).to_owned(),
                clears: model.register_traits[register].is_clearing,
            }),
        }
    }

    /// A register counts as 1, and as 0 if it is absent or constant. A value that is not known fails.
    pub fn passes(&self, tests: &[OperandTest], modes: &Modes) -> bool {
        tests.iter().all(|test| {
            let Some(operand) = test.operand else { return modes.any(|mode| test.passes(mode.into())) };
            match self.values[operand as usize] {
                Value::Immediate(value) => test.passes(value),
                Value::NoRegister => test.passes(0),
                register @ (Value::Register(_) | Value::Virtual(_)) => {
                    test.passes((!self.target.is_constant(register)).into())
                }
                _ => false,
            }
        })
    }
}
