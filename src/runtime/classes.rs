//! The directions and register classes of operands, for a scheduler that runs before register allocation.

use super::cpu::{Cpu, Family};
use super::instruction::{Instruction, Opcode, Register, RegisterClassId};
use super::rows::{OperandRow, optional};

/// Whether an instruction reads an operand or writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OperandDirection {
    /// It is marked `(I)`.
    In,
    /// It is marked `(O)`.
    Out,
    /// It has no mark, or is variadic.
    Unmarked,
}

impl<'t> Family<'t> {
    /// `None` if the operand does not exist.
    pub fn operand_direction(self, opcode: Opcode, operand: usize) -> Option<OperandDirection> {
        self.operand_row(opcode, operand).map(|row| match row.flags {
            OperandRow::IN => OperandDirection::In,
            OperandRow::OUT => OperandDirection::Out,
            _ => OperandDirection::Unmarked,
        })
    }

    /// The class that the operand is declared with. `None` if it has none, as an immediate or an implicit register.
    pub fn operand_class(self, opcode: Opcode, operand: usize) -> Option<RegisterClassId> {
        let class = self.operand_type(opcode, operand)?;
        (class < self.tables.register_classes.count()).then_some(RegisterClassId(class as u32))
    }

    pub(crate) fn implicit_register(self, opcode: Opcode, operand: usize) -> Option<Register> {
        let register =
            self.operand_type(opcode, operand)?.checked_sub(self.tables.register_classes.count())?;
        Some(Register(register as u32))
    }

    fn operand_type(self, opcode: Opcode, operand: usize) -> Option<usize> {
        let list = self.tables.operand_classes.get(opcode.index())?;
        optional(*self.tables.name_lists.words(list).get(operand)? as usize)
    }

    /// Every register class, in the order of the description.
    pub fn register_classes(self) -> impl ExactSizeIterator<Item = RegisterClassId> + Clone {
        (0..self.tables.register_classes.count() as u32).map(RegisterClassId)
    }

    /// The first register class with this name.
    pub fn register_class(self, name: &str) -> Option<RegisterClassId> {
        self.register_classes().find(|&class| self.register_class_name(class) == Some(name))
    }

    /// A register class's name.
    pub fn register_class_name(self, class: RegisterClassId) -> Option<&'t str> {
        let classes = &self.tables.register_classes;
        (class.index() < classes.count()).then(|| self.tables.name(classes.row(class.index()).name))
    }

    /// The registers of a class, in ascending order.
    pub fn class_registers(
        self,
        class: RegisterClassId,
    ) -> impl ExactSizeIterator<Item = Register> + Clone + 't {
        let list = self.tables.register_classes.row(class.index()).registers;
        self.tables.numbers.indices(list).map(|register| Register(register as u32))
    }
}

impl<'t> Cpu<'t> {
    /// The classes in which an operand can lie, on the instruction's unit if it has been given one: that of
    /// its port in each behavior, or else its own.
    pub fn reachable_classes<'a, I: Into<Instruction<'a>>>(
        self,
        instruction: I,
        operand: usize,
    ) -> impl Iterator<Item = RegisterClassId> + use<'t, 'a, I> {
        let tables = self.tables;
        let resolved = self.resolve(instruction.into());
        let own = resolved.and_then(|it| self.family().operand_class(it.instruction.opcode, operand));
        self.family().register_classes().filter(move |&class| {
            let Some(resolved) = &resolved else { return false };
            let mut reaches = false;
            resolved.each_case(&mut |case| {
                let mut has_port = false;
                resolved.parts(case, true, &mut |part, _| {
                    let ports = tables.constraints.list(tables.rests.row(part.rest).constraints);
                    for port in ports.filter(|port| port.operand == operand) {
                        has_port = true;
                        reaches |= optional(port.class) == Some(class.index());
                    }
                });
                reaches |= !has_port && resolved.row != 0 && own == Some(class);
            });
            reaches
        })
    }
}
