//! Reads what `llvm-mc --show-inst` prints of each instruction:
//!
//! ```text
//!     addq    %rax, %rbx    # <MCInst #617 ADD64rr
//!                           #  <MCOperand Reg:53>
//!                           #  <MCOperand Reg:51>>
//! ```

use super::line::Line;
use super::program::Step;
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::OrderedSet;
use crate::limits;
use crate::model::{Direction, InstructionId, Model, RegisterId, Type};
use crate::runtime::{Register, Value};
use crate::source::Span;

/// A line of the user's file.
#[derive(Clone, Copy)]
pub struct SourceLine {
    /// Counts from 1.
    pub number: usize,
    pub span: Span,
}

/// An instruction whose operands are still being printed.
struct Open {
    place: SourceLine,
    text: String,
    instruction: Result<InstructionId, Box<Diagnostic>>,
    target: Option<String>,
}

pub struct Reader<'a> {
    target: &'a Subtarget<'a>,
    open: Option<Open>,
    values: Vec<Value>,
    /// The numbers of the open instruction's registers, in order, where the description does not list LLVM's.
    numbers: OrderedSet<usize>,
}

/// What one printed line comes to.
pub struct Read<'a> {
    /// The instruction before it, which is now known to be complete.
    pub finished: Option<Step<'a>>,
    /// The line belongs to an instruction.
    pub is_taken: bool,
}

impl<'a> Reader<'a> {
    pub fn new(target: &'a Subtarget<'a>) -> Self {
        Reader { target, open: None, values: Vec::new(), numbers: OrderedSet::default() }
    }

    /// `place` is asked for each new instruction.
    pub fn read(&mut self, printed: &str, place: impl FnOnce() -> SourceLine) -> Read<'a> {
        let is_directive = printed.starts_with("\t.") && !printed.starts_with("\t.set");
        let is_start = |&at: &usize| printed[at..].starts_with("<MC") && !is_directive;
        let Some(start) = memchr::memchr_iter(b'<', printed.as_bytes()).find(is_start) else {
            return Read { finished: self.close(), is_taken: false };
        };
        let rest = &printed[start + "<MC".len()..];
        if let Some(operand) = rest.strip_prefix("Operand ") {
            self.operand(operand.trim_end_matches('>'));
            return Read { finished: None, is_taken: true };
        }
        let finished = self.close();
        let Some(name) = rest.strip_prefix("Inst #").and_then(|rest| rest.split([' ', '>']).nth(1)) else {
            return Read { finished, is_taken: false };
        };
        let place = place();
        let instruction = self.target.model.instruction_named(name).ok_or_else(|| {
            let message = format!("the description has no instruction `{name}`");
            let error = Diagnostic::new(Code::Analysis, place.span, message);
            Box::new(error.note("check `--triple`, and that `llvm-mc` is of the version that was imported"))
        });
        // The last word opens the comment.
        let code =
            printed[..start].trim_ascii_end().trim_end_matches(|last: char| !last.is_ascii_whitespace());
        let mut text = String::with_capacity(code.len());
        for word in code.split_ascii_whitespace() {
            text.extend([word, " "]);
        }
        text.pop();
        self.open = Some(Open { place, text, instruction, target: None });
        Read { finished, is_taken: true }
    }

    fn operand(&mut self, printed: &str) {
        let Some(open) = &mut self.open else { return };
        let model = self.target.model;
        let value = match printed.split_once(':').unwrap_or_default() {
            ("Reg", "0" | "") => Value::NoRegister,
            ("Reg", register) => {
                let numbered = &self.target.facts.register_numbers;
                let found = match register.parse::<usize>() {
                    Ok(number) if numbered.is_empty() => {
                        // The text names the same registers, in the order in which they first occur.
                        let words =
                            open.text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').skip(1);
                        let named: OrderedSet<_> =
                            words.filter_map(|word| register_named(model, word)).collect();
                        named
                            .get_index(self.numbers.insert_full(number).0)
                            .copied()
                            .filter(|_| !self.target.facts.is_imported)
                    }
                    Ok(number) => {
                        numbered.get(number.wrapping_sub(1)).and_then(|&name| model.registers.find(name))
                    }
                    Err(_) => register_named(model, register),
                };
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
                let label =
                    expression.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(expression);
                open.target = Some(label.to_owned());
                Value::Label
            }
            _ => Value::Unknown,
        };
        self.values.push(value);
    }

    pub fn close(&mut self) -> Option<Step<'a>> {
        let Open { place, text, instruction, target } = self.open.take()?;
        let line = instruction.map(|instruction| {
            self.fill_placeholders(instruction);
            let mut line = Line::new(self.target, instruction, &self.values, &OrderedSet::default());
            line.number = place.number;
            line.span = place.span;
            line.text = text;
            line.label_operand = target.clone();
            line
        });
        self.values.clear();
        self.numbers.clear();
        Some(Step { target, ..Step::of(line) })
    }

    /// ARM's assembler leaves an immediate where a result is implied, as the base of `vld1 {d0}, [r0]!` is.
    fn fill_placeholders(&mut self, instruction: InstructionId) {
        let model = self.target.model;
        let leaves = &model.shape_of(instruction).leaves;
        let is_register = |value: &Value| matches!(value, Value::Register(_) | Value::NoRegister);
        let results =
            leaves.iter().take_while(|leaf| leaf.direction == Direction::Out && !leaf.is_implicit());
        let results = results.count().min(self.values.len());
        if self.values[..results].iter().all(is_register) {
            return;
        }
        let registers: Vec<Value> = self.values.iter().copied().filter(is_register).collect();
        for (index, leaf) in leaves[..results].iter().enumerate() {
            let tie = model.traits_of(instruction).ties.iter().find(|tie| tie.result as usize == index);
            let implied = match (tie, leaf.ty) {
                _ if self.target.quirks.shifts_results => registers.get(index).copied(),
                _ if is_register(&self.values[index]) => None,
                (Some(tie), _) => self.values.get(tie.source as usize).copied(),
                (None, Type::Class(class)) => match model.register_classes[class].members[..] {
                    [only] => Some(Value::Register(Register(only.0))),
                    _ => None,
                },
                (None, _) => None,
            };
            self.values[index] = implied.unwrap_or(self.values[index]);
        }
    }
}

fn register_named(model: &Model, word: &str) -> Option<RegisterId> {
    let find = |word: &str| model.registers.find(model.names.find(word)?);
    find(word).or_else(|| find(&word.to_ascii_lowercase())).or_else(|| find(&word.to_ascii_uppercase()))
}

pub fn too_long(span: Span) -> Diagnostic {
    Diagnostic::limit(span, "the code has too many instructions", limits::CODE_INSTRUCTIONS)
}
