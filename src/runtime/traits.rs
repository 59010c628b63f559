//! What holds on every CPU: how registers overlap, and what an instruction says of itself.

use super::cpu::Family;
use super::effects::Effects;
use super::instruction::{Opcode, Register};
use super::rows::{RegisterRow, TraitsRow, optional};

impl<'t> Family<'t> {
    /// What an instruction does besides writing its results; `None` if the description does not say.
    pub fn effects(self, opcode: Opcode) -> Option<Effects> {
        optional(self.traits(opcode).effects).map(|bits| Effects(bits as u16))
    }

    /// The sources that must be the same register as the operand `result`.
    pub fn tied_sources(self, opcode: Opcode, result: usize) -> impl Iterator<Item = usize> + 't {
        let ties = self.tables.ties.list(self.traits(opcode).ties);
        ties.filter(move |tie| tie.result == result).map(|tie| tie.source)
    }

    /// Whether the operand `result` clears the wider register, whichever register it names.
    pub fn clears(self, opcode: Opcode, result: usize) -> bool {
        self.tables.numbers.indices(self.traits(opcode).clears).any(|index| index == result)
    }

    /// Whether the variadic operands are results, as `...(O)` says.
    pub fn has_variadic_results(self, opcode: Opcode) -> bool {
        self.traits(opcode).has_variadic_results != 0
    }

    /// Whether the two are the same, or one holds the other, or both hold a third.
    pub fn registers_overlap(self, one: Register, other: Register) -> bool {
        let [ours, theirs] = [one, other].map(|it| self.tables.registers.words(self.register_row(it).parts));
        one == other || ours.iter().any(|part| theirs.binary_search(part).is_ok())
    }

    /// Whether writes to a register are lost, so that it carries no dependence.
    pub fn is_constant(self, register: Register) -> bool {
        self.register_row(register).flags & RegisterRow::CONSTANT != 0
    }

    /// Whether a write to a register clears the rest of the register that holds it.
    pub fn is_clearing(self, register: Register) -> bool {
        self.register_row(register).flags & RegisterRow::CLEARING != 0
    }

    fn traits(self, opcode: Opcode) -> TraitsRow {
        self.tables.traits.row(self.tables.opcode_traits.get(opcode.index()).unwrap_or(0))
    }

    fn register_row(self, register: Register) -> RegisterRow {
        self.tables.registers.row(register.index())
    }

    /// The registers that an access of `register` touches: itself and its parts, and if it `clears` those around it.
    /// Constant ones carry no dependence, and are left out.
    pub(crate) fn pieces(self, register: Register, clears: bool) -> impl Iterator<Item = usize> + 't {
        let (table, row) = (&self.tables.registers, self.register_row(register));
        let alone =
            (row.parts == 0 && register.index() < self.tables.register_count).then_some(register.index());
        let all = alone.into_iter().chain(table.indices(row.parts)).chain(table.indices(if clears {
            row.around
        } else {
            0
        }));
        all.filter(move |&piece| (row.flags | table.row(piece).flags) & RegisterRow::CONSTANT == 0)
    }
}
