//! The three distances, from matrices that the compiler has filled. What they do not hold goes the general way.
//!
//! ```text
//! opcode -> a span of operand ids -> the CPU's kind for the id -> a cell
//! ```

use super::cpu::Cpu;
use super::host;
use super::instruction::{Instruction, InstructionKind, Opcode, Operands};
use super::outcome::{Distance, Protection};
use super::resolution::Resolved;
use super::rows::AccessRow;
use super::storage::Quick;

/// A cell below `OTHER` is a protected distance that no operand changes. With this bit, it holds only
/// for an ordinary writer, or a second write that is not predicated.
pub(crate) const ASKS: usize = 1 << 14;
/// From here, a cell is an entry of `Quick::others`.
pub(crate) const OTHER: usize = 1 << 15;
pub(crate) const GENERAL: usize = 0xFFFF;

/// A result of an opcode on one CPU, resolved by [`Cpu::result`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResultHandle(Handle);

/// A source of an opcode on one CPU, resolved by [`Cpu::source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceHandle(Handle);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Handle {
    opcode: Opcode,
    operand: u16,
    kind: u16,
}

#[derive(Clone, Copy)]
pub(crate) enum Hazard {
    Flow,
    Output,
    Anti,
}

impl Hazard {
    /// Whether the two are as the compiler took them, where a cell asks.
    #[inline(always)]
    fn is_usual(self, first: Instruction<'_>, second: Instruction<'_>) -> bool {
        match self {
            Hazard::Flow => first.operands.kind() == InstructionKind::Ordinary,
            _ => !second.operands.is_predicated(),
        }
    }
}

#[inline(always)]
fn plain(cell: usize) -> Distance {
    let cycles = (cell & (ASKS - 1)) as u32;
    Distance { min: cycles, max: cycles, protection: Protection::Protected }
}

impl<'t> Cpu<'t> {
    /// The worst case of [`read_after_write`](Self::read_after_write).
    #[inline(always)]
    pub fn operand_latency<'a, 'b>(
        self,
        writer: impl Into<Instruction<'a>>,
        written: usize,
        reader: impl Into<Instruction<'b>>,
        read: usize,
    ) -> Option<u32> {
        self.read_after_write(writer, written, reader, read).map(|distance| distance.max)
    }

    /// How long after `writer` issues `reader` may, if its operand `read` takes the value of the
    /// writer's operand `written`. Only behaviors that the known registers and units allow count.
    ///
    /// `None` if an operand does not exist or goes the other way, if an instruction cannot run on
    /// the unit it was given, or if the answer depends on an immediate that is not known.
    #[inline(always)]
    pub fn read_after_write<'a, 'b>(
        self,
        writer: impl Into<Instruction<'a>>,
        written: usize,
        reader: impl Into<Instruction<'b>>,
        read: usize,
    ) -> Option<Distance> {
        self.between(Hazard::Flow, writer.into(), written, reader.into(), read)
    }

    /// How long after `first` issues `second` may, if both write one register.
    ///
    /// Unless the description states it for the pair, this is LLVM's distance where both phases are
    /// protected; otherwise it keeps the writes in order. `None` as for [`read_after_write`](Self::read_after_write).
    #[inline(always)]
    pub fn write_after_write<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        first_written: usize,
        second: impl Into<Instruction<'b>>,
        second_written: usize,
    ) -> Option<Distance> {
        self.between(Hazard::Output, first.into(), first_written, second.into(), second_written)
    }

    /// How long after `reader` issues `writer` may, if it overwrites what the reader reads.
    ///
    /// Unless the description states it for the pair, it is 0 where both phases are protected. `None` as for
    /// [`read_after_write`](Self::read_after_write).
    #[inline(always)]
    pub fn write_after_read<'a, 'b>(
        self,
        reader: impl Into<Instruction<'a>>,
        read: usize,
        writer: impl Into<Instruction<'b>>,
        written: usize,
    ) -> Option<Distance> {
        self.between(Hazard::Anti, reader.into(), read, writer.into(), written)
    }

    /// Resolves a result once, for many queries on this CPU. `None` if the opcode cannot write that operand.
    pub fn result(self, opcode: Opcode, operand: usize) -> Option<ResultHandle> {
        self.handle(opcode, operand, self.result_kind(opcode, operand), AccessRow::WRITES).map(ResultHandle)
    }

    /// The same for a source. `None` if the opcode cannot read that operand.
    pub fn source(self, opcode: Opcode, operand: usize) -> Option<SourceHandle> {
        self.handle(opcode, operand, self.source_kind(opcode, operand), AccessRow::READS).map(SourceHandle)
    }

    /// [`read_after_write`](Self::read_after_write), for handles that this CPU gave.
    #[inline(always)]
    pub fn flow_distance(self, written: ResultHandle, read: SourceHandle) -> Option<Distance> {
        self.between_handles(Hazard::Flow, written.0, read.0)
    }

    /// [`write_after_write`](Self::write_after_write), for handles that this CPU gave.
    #[inline(always)]
    pub fn output_distance(self, first: ResultHandle, second: ResultHandle) -> Option<Distance> {
        self.between_handles(Hazard::Output, first.0, second.0)
    }

    /// [`write_after_read`](Self::write_after_read), for handles that this CPU gave.
    #[inline(always)]
    pub fn anti_distance(self, read: SourceHandle, written: ResultHandle) -> Option<Distance> {
        self.between_handles(Hazard::Anti, read.0, written.0)
    }

    fn handle(self, opcode: Opcode, operand: usize, kind: Option<usize>, flag: usize) -> Option<Handle> {
        let kind = kind.unwrap_or(0) as u16;
        let is_possible = kind != 0 || self.resolve(opcode.into())?.can(operand, flag);
        is_possible.then_some(Handle { opcode, operand: u16::try_from(operand).ok()?, kind })
    }

    #[inline(always)]
    fn quick(self) -> Option<&'t Quick> {
        host::constant(self.tables).quick.get(self.index)
    }

    #[inline(always)]
    fn operand_id(self, opcode: Opcode, operand: usize) -> Option<usize> {
        let tables = host::constant(self.tables);
        let [start, count] = tables.operand_spans.pair(opcode.index())?;
        if operand < count { tables.operand_ids.get(start + operand) } else { None }
    }

    #[inline(always)]
    fn result_kind(self, opcode: Opcode, operand: usize) -> Option<usize> {
        self.quick()?.results.get(self.operand_id(opcode, operand)?)
    }

    #[inline(always)]
    fn source_kind(self, opcode: Opcode, operand: usize) -> Option<usize> {
        let first = host::constant(self.tables).first_source as u32;
        self.quick()?.sources.get((self.operand_id(opcode, operand)? as u32).wrapping_sub(first) as usize)
    }

    #[inline(always)]
    fn cell(self, hazard: Hazard, first: usize, second: usize) -> Option<usize> {
        let quick = self.quick()?;
        let order = &quick.result_order;
        match hazard {
            Hazard::Flow => quick.flow.cell(first, second),
            Hazard::Output => quick.output.cell(order.get(first)?, order.get(second)?),
            Hazard::Anti => quick.anti.cell(quick.source_order.get(first)?, order.get(second)?),
        }
    }

    #[inline(always)]
    fn cell_of(self, hazard: Hazard, first: Opcode, i: usize, second: Opcode, j: usize) -> Option<usize> {
        match hazard {
            Hazard::Flow => self.cell(hazard, self.result_kind(first, i)?, self.source_kind(second, j)?),
            Hazard::Output => self.cell(hazard, self.result_kind(first, i)?, self.result_kind(second, j)?),
            Hazard::Anti => self.cell(hazard, self.source_kind(first, i)?, self.result_kind(second, j)?),
        }
    }

    #[inline(always)]
    fn between_handles(self, hazard: Hazard, first: Handle, second: Handle) -> Option<Distance> {
        match self.cell(hazard, first.kind.into(), second.kind.into()) {
            Some(cell) if cell < OTHER => Some(plain(cell)),
            _ => self.bare(hazard, first.opcode, first.operand.into(), second.opcode, second.operand.into()),
        }
    }

    #[inline(always)]
    fn between(
        self,
        hazard: Hazard,
        first: Instruction<'_>,
        i: usize,
        second: Instruction<'_>,
        j: usize,
    ) -> Option<Distance> {
        let is_placed = first.unit.is_some() || second.unit.is_some();
        match self.cell_of(hazard, first.opcode, i, second.opcode, j) {
            Some(cell) if cell < OTHER && !is_placed && (cell < ASKS || hazard.is_usual(first, second)) => {
                Some(plain(cell))
            }
            // These two take the parts, so that the caller need not build the instructions on the common path.
            _ if first.is_bare && second.is_bare => self.bare(hazard, first.opcode, i, second.opcode, j),
            _ if first.is_unplaced() && second.is_unplaced() => {
                let opcodes = [first.opcode, second.opcode];
                self.with_operands(hazard, opcodes, first.operands, i, second.operands, j)
            }
            _ => self.uncommon(hazard, first, i, second, j),
        }
    }

    #[cold]
    #[inline(never)]
    fn bare(self, hazard: Hazard, first: Opcode, i: usize, second: Opcode, j: usize) -> Option<Distance> {
        self.uncommon(hazard, first.into(), i, second.into(), j)
    }

    #[cold]
    #[inline(never)]
    fn with_operands(
        self,
        hazard: Hazard,
        opcodes: [Opcode; 2],
        first: &dyn Operands,
        i: usize,
        second: &dyn Operands,
        j: usize,
    ) -> Option<Distance> {
        self.uncommon(hazard, opcodes[0].with(first), i, opcodes[1].with(second), j)
    }

    #[cold]
    #[inline(never)]
    fn uncommon(
        self,
        hazard: Hazard,
        first: Instruction<'_>,
        i: usize,
        second: Instruction<'_>,
        j: usize,
    ) -> Option<Distance> {
        let cell = self.cell_of(hazard, first.opcode, i, second.opcode, j).unwrap_or(GENERAL);
        let (distance, is_fixed, asks) = match cell.checked_sub(OTHER) {
            None => (plain(cell), true, cell >= ASKS),
            Some(at) => match self.quick()?.others.get(at).filter(|_| cell != GENERAL) {
                None => return self.derived(hazard, first, i, second, j),
                Some(&[min, max, flags]) => {
                    let protection = Protection::from_field(flags as usize & 3);
                    (Distance { min, max, protection }, flags & 4 != 0, flags & 8 != 0)
                }
            },
        };
        if first.is_bare && second.is_bare {
            return Some(distance);
        }
        if !is_fixed || asks && !hazard.is_usual(first, second) {
            return self.derived(hazard, first, i, second, j);
        }
        // A unit changes nothing, if the instruction can run on it.
        self.runnable(first).and(self.runnable(second)).map(|_| distance)
    }

    /// `None` also on a unit that it names only in cases that cannot occur.
    fn runnable<'a>(self, instruction: Instruction<'a>) -> Option<Resolved<'t, 'a>> {
        let resolved = self.resolve(instruction)?;
        let mut has_case = instruction.unit.is_none();
        if !has_case {
            resolved.each_possible_case(&mut |_| has_case = true);
        }
        has_case.then_some(resolved)
    }

    /// The general way, by which the compiler has filled the matrices.
    pub(crate) fn derived(
        self,
        hazard: Hazard,
        first: Instruction<'_>,
        i: usize,
        second: Instruction<'_>,
        j: usize,
    ) -> Option<Distance> {
        const READS: usize = AccessRow::READS;
        const WRITES: usize = AccessRow::WRITES;
        let first = self.runnable(first)?;
        let second = self.runnable(second)?;
        match hazard {
            Hazard::Flow if first.can(i, WRITES) && second.can(j, READS) => first.flow_bounds(i, &second, j),
            Hazard::Output if first.can(i, WRITES) && second.can(j, WRITES) => {
                first.output_bounds(i, &second, j)
            }
            Hazard::Anti if first.can(i, READS) && second.can(j, WRITES) => first.anti_bounds(i, &second, j),
            _ => return None,
        }
        .finish()
    }
}
