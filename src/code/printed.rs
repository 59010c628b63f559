//! Reads what `llvm-mc --show-inst` prints of each instruction:
//!
//! ```text
//!     addq    %rax, %rbx    # <MCInst #617 ADD64rr
//!                           #  <MCOperand Reg:53>
//!                           #  <MCOperand Reg:51>>
//! ```

use super::line::Line;
use super::program::{Program, Step};
use super::target::TargetFacts;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::OrderedSet;
use crate::limits;
use crate::model::{CpuId, InstructionId, SettingValue};
use crate::runtime::{Operands, Register, Value};
use crate::source::Span;

/// A line of the user's file.
#[derive(Clone, Copy)]
pub struct Place {
    /// Counts from 1.
    pub number: usize,
    pub span: Span,
}

/// An instruction whose operands are still being printed.
struct Open {
    place: Place,
    text: String,
    instruction: Result<InstructionId, Box<Diagnostic>>,
    target: Option<String>,
}

pub struct Reader<'a> {
    target: &'a TargetFacts<'a>,
    cpu: CpuId,
    pub program: Program,
    open: Option<Open>,
    values: Vec<Value>,
    /// The immediate of the latest instruction that sets the mode.
    mode: Option<u64>,
    /// Where the instructions became too many.
    overflow: Option<Span>,
}

impl<'a> Reader<'a> {
    pub fn new(target: &'a TargetFacts<'a>, cpu: CpuId) -> Self {
        let program = Program::default();
        Reader { target, cpu, program, open: None, values: Vec::new(), mode: None, overflow: None }
    }

    /// Returns false for a line that belongs to no instruction. `place` is asked for each new one.
    pub fn read(&mut self, printed: &str, place: impl FnOnce(usize) -> Place) -> bool {
        let Some((text, rest)) = printed.split_once("<MC").filter(|_| !printed.starts_with("\t.")) else {
            self.close();
            return false;
        };
        if let Some(operand) = rest.strip_prefix("Operand ") {
            self.operand(operand.trim_end_matches('>'));
            return true;
        }
        self.close();
        let Some(name) = rest.strip_prefix("Inst #").and_then(|rest| rest.split([' ', '>']).nth(1)) else {
            return false;
        };
        let place = place(self.program.steps.len());
        let instruction = self.target.model.instruction_named(name).ok_or_else(|| {
            let message = format!("the description has no instruction `{name}`");
            let error = Diagnostic::new(Code::Analysis, place.span, message);
            Box::new(error.note("check `--triple`, and that `llvm-mc` is of the version that was imported"))
        });
        // The last word opens the comment.
        let mut words: Vec<&str> = text.split_whitespace().collect();
        words.pop();
        self.open = Some(Open { place, text: words.join(" "), instruction, target: None });
        true
    }

    fn operand(&mut self, printed: &str) {
        let Some(open) = &mut self.open else { return };
        let model = self.target.model;
        let value = match printed.split_once(':').unwrap_or_default() {
            ("Reg", "0" | "") => Value::NoRegister,
            ("Reg", register) => {
                let name = match register.parse::<usize>() {
                    Ok(number) => self.target.register_numbers.get(number.wrapping_sub(1)).map(|it| it.name),
                    Err(_) => model.names.find(register),
                };
                let found = name.and_then(|name| model.registers.find(name));
                if found.is_none() && open.instruction.is_ok() {
                    let message = format!("the description does not know LLVM's register `{register}`");
                    let note = "import the target again, with the LLVM that `llvm-mc` is from";
                    open.instruction =
                        Err(Box::new(Diagnostic::new(Code::Analysis, open.place.span, message).note(note)));
                }
                found.map_or(Value::Unknown, |register| Value::Register(Register(register.0)))
            }
            ("Imm", number) => number.parse().map_or(Value::Unknown, Value::Immediate),
            ("Expr", expression) => {
                let label = expression.trim_start_matches('(').trim_end_matches(')');
                open.target = Some(label.to_owned());
                Value::Label
            }
            _ => Value::Unknown,
        };
        self.values.push(value);
    }

    fn close(&mut self) {
        let Some(Open { place, text, instruction, target }) = self.open.take() else { return };
        if self.program.steps.len() == limits::CODE_INSTRUCTIONS {
            self.overflow.get_or_insert(place.span);
            return self.values.clear();
        }
        let line = instruction.map(|instruction| {
            let mut line =
                Line::new(self.target, self.cpu, instruction, &self.values, &OrderedSet::default());
            line.number = place.number;
            line.span = place.span;
            line.text = text;
            self.follow_mode(&mut line);
            line
        });
        self.values.clear();
        self.program.steps.push(Step { line, target, joins: false, idle_cycles_after: 0 });
    }

    /// RISC-V's `vsetvli` decides which pseudo-instruction times the vector instructions after it.
    fn follow_mode(&mut self, line: &mut Line) {
        let model = self.target.model;
        let name = model.instructions[line.timed_as].name.name;
        if let Some(SettingValue::Text(operand)) = self.target.get(name, "SetsMode")
            && let Some((index, _)) = model.shape_of(line.timed_as).named(operand.name).next()
            && let Value::Immediate(mode) = line.value(index as usize)
        {
            self.mode = Some(mode as u64);
        }
        if let Some(mode) = self.mode
            && let Some(choices @ [_, ..]) = self.target.list(name, "TimedAs")
            && let Some(pseudo) = model.instructions.find(choices[mode as usize % choices.len()].name)
        {
            line.timed_as = pseudo;
        }
    }

    pub fn finish(mut self) -> Result<Program, Box<Diagnostic>> {
        self.close();
        match self.overflow {
            Some(span) => Err(Box::new(too_long(span))),
            None => Ok(self.program),
        }
    }
}

pub fn too_long(span: Span) -> Diagnostic {
    Diagnostic::limit(span, "the code has too many instructions", limits::CODE_INSTRUCTIONS)
}
