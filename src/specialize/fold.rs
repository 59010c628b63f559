//! Works out at compile time what can be known of predicates.

use crate::model::{Check, InstructionId, Opaque, Shape, Target, Test, Type};
use crate::resolve::{Formula, Program};
use crate::source::Span;
use crate::syntax::ast::{OperandRef, OperandTarget};

pub enum Folded {
    Known(bool),
    Open(Test),
}

/// Folds predicates for one instruction.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub program: &'a Program,
    pub instruction: InstructionId,
    pub shape: &'a Shape,
    /// Leave open what an operand's type settles here but not in llc, where a register can be a frame index.
    pub is_for_llc: bool,
    /// The formula is part of a `TIIPredicate`.
    pub is_in_method: bool,
}

impl<'a> Folder<'a> {
    pub fn new(program: &'a Program, instruction: InstructionId) -> Self {
        Self {
            program,
            instruction,
            shape: program.shape_of(instruction),
            is_for_llc: false,
            is_in_method: false,
        }
    }

    /// Calls `seen` on each check of operands that the instruction reaches.
    pub fn fold(self, formula: &'a Formula, seen: &mut impl FnMut(&'a Check<OperandRef>, Span)) -> Folded {
        let listed = |opcodes: &[InstructionId]| opcodes.binary_search(&self.instruction).is_ok();
        match formula.unnamed(&self.program.predicates) {
            Formula::Constant(value) => Folded::Known(*value),
            Formula::Opcode(opcodes) => Folded::Known(listed(opcodes)),
            Formula::All(parts) => self.connective(parts, false, Test::All, seen),
            Formula::Any(parts) => self.connective(parts, true, Test::Any, seen),
            Formula::Not(inner) => match self.fold(inner, seen) {
                Folded::Known(value) => Folded::Known(!value),
                Folded::Open(Test::Not(test)) => Folded::Open(*test),
                Folded::Open(test) => Folded::Open(Test::Not(Box::new(test))),
            },
            Formula::Return(inner) => self.fold(inner, seen),
            Formula::Method(inner) => Folder { is_in_method: true, ..self }.fold(inner, seen),
            Formula::Case(opcodes, inner) if listed(opcodes) => self.fold(inner, seen),
            Formula::Switch(entries) => {
                let mut entries = entries.iter().map(|entry| entry.0.unnamed(&self.program.predicates));
                let case = entries
                    .clone()
                    .find(|entry| matches!(entry, Formula::Case(opcodes, _) if listed(opcodes)));
                case.or_else(|| entries.find(|entry| matches!(entry, Formula::Return(_))))
                    .map_or(Folded::Known(false), |entry| self.fold(entry, seen))
            }
            Formula::Check(check, span) => {
                seen(check, *span);
                self.check(check).unwrap_or(Folded::Known(false))
            }
            Formula::Case(..) | Formula::Named(_) => Folded::Known(false),
        }
    }

    /// `decisive` is the value that settles the whole.
    fn connective(
        self,
        parts: &'a [Formula],
        decisive: bool,
        join: fn(Vec<Test>) -> Test,
        seen: &mut impl FnMut(&'a Check<OperandRef>, Span),
    ) -> Folded {
        let mut open = Vec::new();
        for part in parts {
            match self.fold(part, seen) {
                Folded::Known(value) if value == decisive => return Folded::Known(decisive),
                Folded::Known(_) => {}
                Folded::Open(test) => open.push(test),
            }
        }
        match open.len() {
            0 => Folded::Known(!decisive),
            1 => Folded::Open(open.remove(0)),
            _ => Folded::Open(join(open)),
        }
    }

    /// The operand's number, and its type unless it is variadic.
    pub fn operand(self, reference: &OperandRef) -> Option<(u32, Option<Type>)> {
        let index = match (self.shape.find(self.program, reference, None), &reference.target) {
            (Ok(Target::Operand(index)), _) => index,
            (_, &OperandTarget::Index(index)) if self.shape.variadic => index,
            _ => return None,
        };
        Some((index, self.shape.leaves.get(index as usize).map(|leaf| leaf.ty)))
    }

    /// `None` if an operand is missing.
    fn check(self, check: &Check<OperandRef>) -> Option<Folded> {
        let open = |check| Folded::Open(Test::Check(check));
        Some(match check {
            Check::IsRegister(operand) => match self.operand(operand)? {
                (index, Some(Type::Class(_))) if self.is_for_llc => open(Check::IsRegister(index)),
                (index, Some(Type::Operand(_))) if self.is_for_llc && self.program.target.is_imported => {
                    open(Check::IsRegister(index))
                }
                (_, Some(ty)) => Folded::Known(!matches!(ty, Type::Operand(_))),
                (index, None) => open(Check::IsRegister(index)),
            },
            Check::IsImmediate(operand) => open(Check::IsImmediate(self.operand(operand)?.0)),
            Check::IsVirtual(operand) => open(Check::IsVirtual(self.operand(operand)?.0)),
            Check::MappedRegister(operand, function) => {
                open(Check::MappedRegister(self.operand(operand)?.0, *function))
            }
            Check::NoRegister(operand) => match self.operand(operand)? {
                (_, Some(Type::Register(_))) => Folded::Known(false),
                (index, _) => open(Check::NoRegister(index)),
            },
            Check::SameRegister(first, second) => match (self.operand(first)?, self.operand(second)?) {
                ((_, Some(Type::Operand(_))), _) | (_, (_, Some(Type::Operand(_)))) => Folded::Known(false),
                ((first, _), (second, _)) => open(Check::SameRegister(first, second)),
            },
            &Check::Register { ref operand, register, function } => match self.operand(operand)? {
                (_, Some(Type::Register(implicit))) if function.is_none() => {
                    Folded::Known(implicit == register)
                }
                (operand, _) => open(Check::Register { operand, register, function }),
            },
            &Check::Immediate { ref operand, value, function } => {
                open(Check::Immediate { operand: self.operand(operand)?.0, value, function })
            }
            &Check::OperandCount(count)
                if self.shape.variadic && count as usize >= self.fewest_operands() =>
            {
                open(Check::OperandCount(count))
            }
            &Check::OperandCount(count) => Folded::Known(count as usize == self.shape.leaves.len()),
            // LLVM gives `MI` to a `TIIPredicate` as a reference, and to other C++ as a pointer.
            &Check::Opaque(predicate, Opaque::Code(code)) if self.is_in_method => {
                open(Check::Opaque(predicate, Opaque::ReferenceCode(code)))
            }
            &Check::Opaque(predicate, opaque) => open(Check::Opaque(predicate, opaque)),
        })
    }

    /// An `MCInst` has no implicit operands.
    fn fewest_operands(self) -> usize {
        self.shape
            .leaves
            .iter()
            .filter(|leaf| !(self.program.target.is_imported && leaf.is_implicit()))
            .count()
    }
}
