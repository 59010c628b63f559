//! Boils a region's registers down to *cells*: registers that every write treats alike share one.
//!
//! A write sets its register, the parts of it and, if it clears, the registers around it. A read sees
//! its register and the parts of it. So each distinct write marks the registers that it sets, and
//! those with the same marks become a cell. A register with no marks is never written, and has none.

use super::Core;
use super::op::{Op, Write};
use crate::code::target::physical;
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{RegisterId, Renaming};
use crate::runtime::{Register, Value};
use smallvec::SmallVec;

pub type CellList = SmallVec<[u32; 4]>;

/// What a read of one register sees.
pub struct View {
    /// The cell of the register itself.
    pub own: Option<u32>,
    pub cells: CellList,
}

/// The registers that one write sets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reach {
    register: Value,
    clears: bool,
}

pub struct Store {
    /// The write's place in its instruction.
    pub write: u32,
    /// Places in `Cells::lists`: the cells that get its value, and those that it marks as zero or not.
    pub values: usize,
    pub zeros: usize,
    /// The view of its register.
    pub view: usize,
    /// It merges with the old value of the register that it is renamed as.
    pub is_partial: bool,
}

/// Physical registers of one file.
#[derive(Clone, Copy)]
pub struct Cost {
    pub file: usize,
    /// Those that must be free at dispatch, and those that are then held until retirement.
    pub needed: u32,
    pub held: u32,
}

/// One source and destination of a move that can be eliminated.
pub struct Transfer {
    /// The views of the source, and of the register that it is renamed as.
    pub source: usize,
    pub renamed_source: usize,
    /// Places in `Cells::lists`: the destination with its parts, and all that its write sets.
    pub aliases: usize,
    pub values: usize,
}

#[derive(Default)]
pub struct Operands {
    /// The view of each read.
    pub views: SmallVec<[usize; 4]>,
    pub stores: Vec<Store>,
    pub costs: SmallVec<[Cost; 2]>,
    /// Empty unless it is a move that `move_file` may eliminate.
    pub transfers: Vec<Transfer>,
    pub move_file: usize,
    /// The views of two registers that change places.
    pub swap: Option<[usize; 2]>,
}

pub struct Cells {
    pub count: usize,
    pub views: Vec<View>,
    pub lists: Vec<CellList>,
    pub of_op: Vec<Operands>,
}

struct Builder<'c, 'a> {
    core: &'c Core<'a>,
    viewed: OrderedSet<Value>,
    reaches: OrderedSet<Reach>,
}

fn value_of(register: RegisterId) -> Value {
    Value::Register(Register(register.0))
}

impl Cells {
    /// Whether a register file may eliminate one of the instructions, or one swaps registers.
    pub fn has_moves(&self) -> bool {
        self.of_op.iter().any(|operands| !operands.transfers.is_empty() || operands.swap.is_some())
    }

    pub fn new(core: &Core, ops: &[Op]) -> Self {
        let mut builder = Builder { core, viewed: OrderedSet::default(), reaches: OrderedSet::default() };
        let of_op = ops.iter().map(|op| builder.operands(op)).collect();
        let mut marks: OrderedMap<Value, CellList> = OrderedMap::default();
        for &register in &builder.viewed {
            marks.extend(builder.with_parts(register).map(|part| (part, CellList::new())));
        }
        for (mark, &Reach { register, clears }) in builder.reaches.iter().enumerate() {
            let around = physical(register).filter(|_| clears).map_or(&[][..], |own| &core.holders[own]);
            for set in builder.with_parts(register).chain(around.iter().copied().map(value_of)) {
                if let Some(marks) = marks.get_mut(&set) {
                    marks.push(mark as u32);
                }
            }
        }
        let cells: OrderedSet<&CellList> = marks.values().filter(|marks| !marks.is_empty()).collect();
        let mut lists = vec![CellList::new(); builder.reaches.len()];
        for (cell, marks) in cells.iter().enumerate() {
            for &mark in marks.iter() {
                lists[mark as usize].push(cell as u32);
            }
        }
        let cell_of = |register: Value| cells.get_index_of(&marks[&register]).map(|cell| cell as u32);
        let mut views = Vec::new();
        for &register in &builder.viewed {
            let seen = builder.with_parts(register).filter(|&part| !core.target.is_covered(part));
            let mut cells: CellList = seen.filter_map(cell_of).collect();
            cells.sort_unstable();
            cells.dedup();
            views.push(View { own: cell_of(register), cells });
        }
        Cells { count: cells.len(), views, lists, of_op }
    }
}

impl<'a> Builder<'_, 'a> {
    fn with_parts(&self, register: Value) -> impl Iterator<Item = Value> + use<'a> {
        let traits = &self.core.target.model.register_traits;
        let parts = physical(register).map_or(&[][..], |own| &traits[own].parts);
        let target = self.core.target;
        let is_seen = move |part: &RegisterId| !target.is_padding(*part);
        std::iter::once(register).chain(parts.iter().copied().filter(is_seen).map(value_of))
    }

    fn renaming(&self, register: Value) -> Option<Renaming> {
        self.core.renamings[physical(register)?].filter(|_| self.core.is_out_of_order())
    }

    fn renamed(&self, register: Value) -> Value {
        self.renaming(register).map_or(register, |renaming| value_of(renaming.renamed_as))
    }

    fn is_partial(&self, write: &Write) -> bool {
        !write.clears && self.renamed(write.register) != write.register
    }

    fn view(&mut self, register: Value) -> usize {
        self.viewed.insert_full(register).0
    }

    fn list(&mut self, register: Value, clears: bool) -> usize {
        self.reaches.insert_full(Reach { register, clears }).0
    }

    /// Whether `write` sets the register.
    fn sets(&self, write: &Write, register: Value) -> bool {
        let written = self.renamed(write.register);
        let Some((written, register)) = physical(written).zip(physical(register)) else {
            return written == register;
        };
        let traits = &self.core.target.model.register_traits;
        traits.holds(written, register) || write.clears && traits.holds(register, written)
    }

    fn operands(&mut self, op: &Op) -> Operands {
        let mut operands = Operands::default();
        for read in &op.reads {
            operands.views.push(self.view(read.register));
        }
        for (place, write) in op.writes.iter().enumerate() {
            let renamed = self.renamed(write.register);
            let is_partial = self.is_partial(write);
            if let Some(Renaming { file, cost, .. }) = self.renaming(write.register) {
                let held = if is_partial || op.is_zero_idiom { 0 } else { cost };
                let needed = if self.core.quirks.needs_register_per_write { cost } else { held };
                match operands.costs.iter_mut().find(|own| own.file == file) {
                    Some(own) => *own = Cost { file, needed: own.needed + needed, held: own.held + held },
                    None => operands.costs.push(Cost { file, needed, held }),
                }
            }
            // Of two writes to one register, the slower stays.
            let mut earlier = operands.stores.iter().rev().map(|store| &op.writes[store.write as usize]);
            if earlier.find(|other| self.sets(other, renamed)).is_some_and(|it| it.latency > write.latency) {
                continue;
            }
            let values = self.list(renamed, write.clears);
            let zeros = if is_partial { self.list(write.register, false) } else { values };
            let view = self.view(renamed);
            operands.stores.push(Store { write: place as u32, values, zeros, view, is_partial });
        }
        operands.swap = op.swaps.map(|registers| {
            registers.map(|register| {
                // That gives it a cell of its own.
                self.list(register, false);
                self.view(register)
            })
        });
        if let Some(file) = self.move_file(op) {
            operands.move_file = file;
            // A swap pairs its operands crosswise.
            for (read, write) in op.reads.iter().zip(op.writes.iter().rev()) {
                let destination = self.renamed(write.register);
                operands.transfers.push(Transfer {
                    source: self.view(read.register),
                    renamed_source: self.view(self.renamed(read.register)),
                    aliases: self.list(destination, false),
                    values: self.list(destination, write.clears),
                });
            }
        }
        operands
    }

    /// The file that may eliminate the instruction.
    fn move_file(&self, op: &Op) -> Option<usize> {
        if !op.is_move || op.reads.len() != op.writes.len() || op.writes.len() > 2 {
            return None;
        }
        let file = self.renaming(op.writes.first()?.register)?.file;
        let in_file = |register| self.renaming(register).filter(|renaming| renaming.file == file);
        let is_allowed = |write: &Write| {
            in_file(write.register).is_some_and(|it| it.eliminates) && !self.is_partial(write)
        };
        let are_sources_in_file = op.reads.iter().all(|read| in_file(read.register).is_some());
        (are_sources_in_file && op.writes.iter().all(is_allowed)).then_some(file)
    }
}
