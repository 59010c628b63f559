//! Handles on the tables, and look-up by name.

use super::instruction::{Opcode, Register, Resource, Unit};
use super::rows::{ClassRow, CpuRow, OperandRow, Tables, UnitRow};
use core::cmp::Ordering;

/// All the CPUs and instructions of one description.
#[derive(Clone, Copy)]
pub struct Family<'t> {
    pub(crate) tables: &'t Tables,
}

/// One CPU's tables. Take it once and copy it freely.
#[derive(Clone, Copy)]
pub struct Cpu<'t> {
    pub(crate) tables: &'t Tables,
    pub(crate) index: usize,
}

impl<'t> Family<'t> {
    /// Every CPU, in the order of the description.
    pub fn cpus(self) -> impl ExactSizeIterator<Item = Cpu<'t>> + Clone {
        (0..self.tables.cpus.count()).map(move |index| Cpu { tables: self.tables, index })
    }

    /// The CPU with this name, or with this LLVM processor name.
    pub fn cpu(self, name: &str) -> Option<Cpu<'t>> {
        let by_processor = || self.cpus().find(|cpu| cpu.processors().any(|processor| processor == name));
        self.cpus().find(|cpu| cpu.name() == name).or_else(by_processor)
    }

    /// Every opcode, in the order of the description.
    pub fn opcodes(self) -> impl ExactSizeIterator<Item = Opcode> + Clone {
        (0..self.tables.opcode_classes.len() as u32).map(Opcode)
    }

    /// The opcode with this name.
    pub fn opcode(self, name: &str) -> Option<Opcode> {
        let (mut low, mut high) = (0, self.tables.opcodes_by_name.len());
        while low < high {
            let middle = (low + high) / 2;
            let opcode = self.tables.opcodes_by_name.get(middle)?;
            match self.tables.name(opcode).cmp(name) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(Opcode(opcode as u32)),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// An opcode's name.
    pub fn opcode_name(self, opcode: Opcode) -> Option<&'t str> {
        self.class(opcode).map(|_| self.tables.name(opcode.index()))
    }

    /// The paths of an instruction's flattened operands, such as `addr.base`, in the order of their indices.
    pub fn operand_names(self, opcode: Opcode) -> impl ExactSizeIterator<Item = &'t str> + Clone {
        let list = self.tables.operand_names.get(opcode.index()).unwrap_or(0);
        self.tables.name_lists.indices(list).map(move |name| self.tables.name(name))
    }

    /// The index of the first operand with this path.
    pub fn operand(self, opcode: Opcode, path: &str) -> Option<usize> {
        self.operand_names(opcode).position(|name| name == path)
    }

    /// The register with this name.
    pub fn register(self, name: &str) -> Option<Register> {
        (0..self.tables.register_count as u32)
            .map(Register)
            .find(|&register| self.register_name(register) == Some(name))
    }

    /// A register's name.
    pub fn register_name(self, register: Register) -> Option<&'t str> {
        let name = self.tables.opcode_classes.len() + register.index();
        (register.index() < self.tables.register_count).then(|| self.tables.name(name))
    }

    /// The first opcode of each class. Classes are numbered in that order.
    pub(crate) fn examples(self) -> impl Iterator<Item = Opcode> + 't {
        let mut next_class = 0;
        self.opcodes().zip(self.tables.opcode_classes.iter()).filter_map(move |(opcode, class)| {
            let is_first = class == next_class;
            next_class += usize::from(is_first);
            is_first.then_some(opcode)
        })
    }

    pub(crate) fn class(self, opcode: Opcode) -> Option<ClassRow> {
        self.tables.opcode_classes.get(opcode.index()).map(|class| self.tables.classes.row(class))
    }

    /// A variadic operand has no direction.
    pub(crate) fn operand_row(self, opcode: Opcode, index: usize) -> Option<OperandRow> {
        let class = self.class(opcode)?;
        let variadic = (class.variadic != 0).then_some(OperandRow::default());
        self.tables.operands.nth(class.operands, index).or(variadic)
    }
}

impl<'t> Cpu<'t> {
    /// The description that this CPU is part of.
    pub fn family(self) -> Family<'t> {
        Family { tables: self.tables }
    }

    /// Its name in the description.
    pub fn name(self) -> &'t str {
        self.tables.name(self.row().name)
    }

    /// The LLVM processor names that select it.
    pub fn processors(self) -> impl ExactSizeIterator<Item = &'t str> + Clone {
        self.tables.numbers.indices(self.row().processors).map(move |name| self.tables.name(name))
    }

    /// How many micro-ops can issue in one cycle.
    pub fn issue_width(self) -> u32 {
        self.row().issue_width as u32
    }

    /// The size of its reorder buffer; 0 or 1 on an in-order CPU.
    pub fn reorder_buffer(self) -> u32 {
        self.row().reorder_buffer as u32
    }

    /// Whether a pipeline waits for a busy unit that is declared with a buffer. In order, nothing can pass it there.
    pub(crate) fn waits_for_buffered_units(self) -> bool {
        let mut kinds = self.tables.kinds.list(self.row().kinds);
        self.reorder_buffer() <= 1 && kinds.any(|kind| super::rows::optional(kind.buffer) != Some(0))
    }

    /// Every unit instance.
    pub fn units(self) -> impl ExactSizeIterator<Item = Unit> + Clone {
        (0..self.tables.units.words(self.row().units).len() as u32).map(Unit)
    }

    /// The unit with this name; `cluster.name` where several clusters use the name.
    pub fn unit(self, name: &str) -> Option<Unit> {
        self.units().find(|&unit| self.unit_name(unit) == Some(name))
    }

    /// A unit's name.
    pub fn unit_name(self, unit: Unit) -> Option<&'t str> {
        self.unit_row(unit.0 as usize).map(|row| self.tables.name(row.name))
    }

    /// A resource's name, such as `alu`, `side1.bus` or `imm[2]`.
    pub fn resource_name(self, resource: Resource) -> Option<&'t str> {
        let layout = self.layout();
        let name = match (
            resource.0.checked_sub(layout.first_resource),
            resource.0.checked_sub(layout.first_slot),
        ) {
            (Some(declared), _) => {
                self.tables.numbers.indices(self.row().resources).nth(declared as usize)?
            }
            (None, Some(slot)) => self.tables.slots.nth(self.row().slots, slot as usize)?.name,
            (None, None) => self.unit_row(resource.0 as usize)?.name,
        };
        Some(self.tables.name(name))
    }

    /// Whether a resource is an issue slot.
    pub fn is_slot(self, resource: Resource) -> bool {
        (self.layout().first_slot..self.layout().first_resource).contains(&resource.0)
    }

    #[inline]
    pub(crate) fn row(self) -> CpuRow {
        self.tables.cpus.row(self.index)
    }

    pub(crate) fn unit_row(self, unit: usize) -> Option<UnitRow> {
        self.tables.units.nth(self.row().units, unit)
    }
}

impl core::fmt::Debug for Family<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_list().entries(self.cpus()).finish()
    }
}

impl core::fmt::Debug for Cpu<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Cpu").field(&self.name()).finish()
    }
}

impl PartialEq for Cpu<'_> {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.tables, other.tables) && self.index == other.index
    }
}

impl Eq for Cpu<'_> {}
