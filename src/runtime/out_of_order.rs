//! What an out-of-order core has besides its units: renaming, retirement, queues and idioms.

use super::cpu::Cpu;
use super::instruction::{Instruction, Opcode, Register, Value};
use super::rows::{IdiomRow, optional};

/// Physical registers for renaming.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterFile<'t> {
    /// Its name in the description.
    pub name: &'t str,
    /// How many there are; `None` for no limit.
    pub size: Option<u32>,
    /// How many moves it can eliminate in a cycle; `None` for no limit.
    pub moves_per_cycle: Option<u32>,
    /// Whether it eliminates a move only if the source is known to be zero.
    pub eliminates_only_zero: bool,
}

/// How a write to one register is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Renaming {
    /// A position in [`Cpu::register_files`].
    pub file: usize,
    /// The physical registers that it takes.
    pub cost: u32,
    /// The register itself if a file lists it, and else the listed one that holds it.
    pub renamed_as: Register,
    /// Whether a move to it can be eliminated.
    pub eliminates_moves: bool,
}

fn limit(field: usize) -> Option<u32> {
    Some(field as u32).filter(|&most| most != 0)
}

impl<'t> Cpu<'t> {
    /// How many instructions can retire in a cycle; `None` for no limit.
    pub fn retire_width(self) -> Option<u32> {
        limit(self.row().retire_width)
    }

    /// How many micro-ops can await retirement: the reorder buffer, unless `retire` gives a size.
    pub fn micro_ops_in_flight(self) -> u32 {
        self.row().in_flight as u32
    }

    /// How many loads can await retirement; `None` for no limit.
    pub fn load_queue(self) -> Option<u32> {
        limit(self.row().load_queue)
    }

    /// How many stores can await retirement; `None` for no limit.
    pub fn store_queue(self) -> Option<u32> {
        limit(self.row().store_queue)
    }

    /// Its register files, in the order of the description.
    pub fn register_files(self) -> impl ExactSizeIterator<Item = RegisterFile<'t>> + Clone {
        self.tables.register_files.list(self.row().register_files).map(move |row| RegisterFile {
            name: self.tables.name(row.name),
            size: limit(row.size),
            moves_per_cycle: limit(row.moves_per_cycle),
            eliminates_only_zero: row.eliminates_only_zero != 0,
        })
    }

    /// `None` if no file lists the register, or one that holds it.
    pub fn renaming(self, register: Register) -> Option<Renaming> {
        let table = &self.tables.renamings;
        let list = table.words(self.row().renamings);
        let at =
            list.binary_search_by_key(&register.index(), |&row| table.row(row as usize).register).ok()?;
        let row = table.row(*list.get(at)? as usize);
        Some(Renaming {
            file: row.file,
            cost: row.cost as u32,
            renamed_as: Register(row.renamed_as as u32),
            eliminates_moves: row.eliminates != 0,
        })
    }

    /// Whether it gives zero whatever its sources hold. `None` if that depends on what is not known.
    pub fn is_zero_idiom<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<bool> {
        self.first_idiom(instruction.into(), IdiomRow::ZERO..=IdiomRow::ZERO, None)
    }

    /// Whether it is a move that a register file may eliminate. `None` if that depends on what is not known.
    pub fn is_move_idiom<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<bool> {
        self.first_idiom(instruction.into(), IdiomRow::MOVE..=IdiomRow::MOVE, None)
    }

    /// Whether an idiom frees it from waiting for the operand `read`. `None` if that depends on what is not known.
    pub fn ignores_read<'a>(self, instruction: impl Into<Instruction<'a>>, read: usize) -> Option<bool> {
        self.first_idiom(instruction.into(), IdiomRow::ZERO..=IdiomRow::INDEPENDENT, Some(read))
    }

    /// Whether `second` issues as one with `first`, if it comes straight after it. `None` if that depends on what is not known.
    pub fn fuses<'a, 'b>(
        self,
        first: impl Into<Instruction<'a>>,
        second: impl Into<Instruction<'b>>,
    ) -> Option<bool> {
        self.fuses_by(first.into(), second.into(), &|_| true)
    }

    /// The same, among the fusions whose numbers are `allowed`.
    pub(crate) fn fuses_by(
        self,
        first: Instruction,
        second: Instruction,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Option<bool> {
        let holds = |instruction: Instruction, row: IdiomRow| match optional(row.test) {
            Some(test) => self.resolve(Instruction { unit: None, ..instruction })?.test(test),
            None => Some(true),
        };
        let register = |instruction: Instruction, operand: usize| {
            Some(instruction.operands.value(operand)).filter(|&value| value != Value::Unknown)
        };
        let mut answer = Some(false);
        for one in self.idioms_of(first.opcode).filter(|row| row.kind >= IdiomRow::FUSED && row.kind % 2 == 0)
        {
            let other = self.idioms_of(second.opcode).find(|row| row.kind == one.kind + 1);
            let Some(other) = other.filter(|_| allowed((one.kind - IdiomRow::FUSED) / 2)) else { continue };
            let ties =
                self.tables.numbers.indices(one.sources).zip(self.tables.numbers.indices(other.sources));
            let ties = ties.map(|(a, b)| Some(register(first, a)? == register(second, b)?));
            let (mut fails, mut is_open) = (false, false);
            for verdict in ties.chain([holds(first, one), holds(second, other)]) {
                fails |= verdict == Some(false);
                is_open |= verdict.is_none();
            }
            match (fails, is_open) {
                (true, _) => {}
                (false, true) => answer = None,
                (false, false) => return Some(true),
            }
        }
        answer
    }

    fn idioms_of(self, opcode: Opcode) -> impl Iterator<Item = IdiomRow> + 't {
        let table = &self.tables.idioms;
        let opcode = opcode.index();
        let list = table.words(self.row().idioms);
        let first = list.partition_point(|&row| table.row(row as usize).opcode < opcode);
        list.iter()
            .skip(first)
            .map(move |&row| table.row(row as usize))
            .take_while(move |row| row.opcode == opcode)
    }

    /// Whether an idiom of these kinds holds, and if there is a `read`, the first that does ignores it.
    fn first_idiom(
        self,
        instruction: Instruction,
        kinds: core::ops::RangeInclusive<usize>,
        read: Option<usize>,
    ) -> Option<bool> {
        let Some(resolved) = self.resolve(Instruction { unit: None, ..instruction }) else {
            return Some(false);
        };
        let own = self.idioms_of(instruction.opcode);
        // The answer of the idioms that may hold, as long as they agree.
        let mut so_far = None;
        for row in own.filter(|row| kinds.contains(&row.kind)) {
            let holds = optional(row.test).map_or(Some(true), |test| resolved.test(test));
            if holds == Some(false) {
                continue;
            }
            let answer = read.into_iter().all(|read| {
                self.tables.numbers.indices(row.sources).any(|source| source == read)
                    || optional(row.first_variadic).is_some_and(|first| read >= first)
            });
            if *so_far.get_or_insert(answer) != answer {
                return None;
            }
            if holds == Some(true) {
                return Some(answer);
            }
        }
        if so_far == Some(true) { None } else { Some(false) }
    }
}
