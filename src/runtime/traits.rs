//! What holds on every CPU: how registers overlap, and what an instruction says of itself.

use super::cpu::Family;
use super::effects::Effects;
use super::instruction::{Opcode, Register};
use super::rows::{RegisterFlags, TraitsRow, optional};
use core::cmp::Ordering;
use core::ops::Range;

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
        let mut ours = self.smallest_parts(one);
        let mut theirs = self.smallest_parts(other);
        let part = |at: usize| self.tables.register_parts.get(at);
        while !ours.is_empty() && !theirs.is_empty() {
            match part(ours.start).cmp(&part(theirs.start)) {
                Ordering::Less => ours.start += 1,
                Ordering::Equal => return true,
                Ordering::Greater => theirs.start += 1,
            }
        }
        one == other
    }

    /// Whether writes to a register are lost, so that it carries no dependence.
    pub fn is_constant(self, register: Register) -> bool {
        self.register_word(register.index()) & RegisterFlags::CONSTANT != 0
    }

    /// Whether a write to a register clears the rest of the register that holds it.
    pub fn is_clearing(self, register: Register) -> bool {
        self.register_word(register.index()) & RegisterFlags::CLEARING != 0
    }

    fn traits(self, opcode: Opcode) -> TraitsRow {
        self.tables.traits.row(self.tables.opcode_traits.get(opcode.index()).unwrap_or(0))
    }

    fn register_word(self, index: usize) -> usize {
        self.tables.registers.get(index).unwrap_or(0)
    }

    /// A range of `register_parts`.
    fn smallest_parts(self, register: Register) -> Range<usize> {
        let end = |index: usize| self.register_word(index) >> RegisterFlags::BITS;
        optional(register.index()).map_or(0, end)..end(register.index())
    }
}
