//! What an out-of-order core has besides its units: renaming, retirement, queues and idioms.

use super::Model;
use super::behavior::Registers;
use super::condition::Condition;
use super::ids::{InstructionId, KindId, RegisterId};
use super::vocabulary::Direction;
use crate::id::IdVec;
use crate::source::{Ident, Span};

#[derive(Debug, Default)]
pub struct OutOfOrder {
    /// Where `reorder_buffer` is stated.
    pub reorder_buffer_span: Option<Span>,
    pub retire: Option<Retire>,
    pub load_queue: Option<Queue>,
    pub store_queue: Option<Queue>,
    pub register_files: Vec<RegisterFile>,
    /// In the description's order.
    pub idioms: Vec<Idiom>,
}

#[derive(Clone, Copy, Debug)]
pub struct Retire {
    /// Instructions in a cycle; 0 for any number.
    pub width: u32,
    /// Micro-ops, in place of the reorder buffer's size.
    pub in_flight: Option<u32>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Queue {
    /// 0 for no limit.
    pub size: u32,
    /// The kind of unit whose buffer gives the size, if one does.
    pub kind: Option<KindId>,
    pub span: Span,
}

#[derive(Debug)]
pub struct RegisterFile {
    pub name: Ident,
    /// 0 for no limit.
    pub size: u32,
    pub entries: Vec<RenamedClass>,
    /// 0 for no limit.
    pub moves_per_cycle: u32,
    pub eliminates_only_zero: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct RenamedClass {
    pub registers: Registers,
    pub cost: u32,
    pub eliminates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdiomKind {
    Zero,
    Independent,
    Move,
}

impl IdiomKind {
    pub const ALL: [IdiomKind; 3] = [IdiomKind::Zero, IdiomKind::Independent, IdiomKind::Move];

    pub fn name(self) -> &'static str {
        ["zero", "independent", "move"][self as usize]
    }
}

#[derive(Debug)]
pub struct Idiom {
    pub kind: IdiomKind,
    pub instruction: InstructionId,
    /// The leaves that it ignores; empty for all explicit sources.
    pub sources: Vec<u32>,
    /// `None` if it always holds.
    pub condition: Option<Condition>,
}

impl Idiom {
    /// The declared operands that it ignores, sorted. A move ignores none.
    pub fn ignored(&self, model: &Model) -> Vec<u32> {
        let mut ignored = Vec::new();
        for (index, leaf) in (0..).zip(&model.shape_of(self.instruction).leaves) {
            let is_source = leaf.is_register() && !leaf.is_implicit() && leaf.direction != Direction::Out;
            let is_default = is_source && self.sources.is_empty() && self.kind != IdiomKind::Move;
            if is_default || self.sources.contains(&index) {
                ignored.push(index);
            }
        }
        ignored
    }
}

/// How a write to one register is renamed.
#[derive(Clone, Copy, Debug)]
pub struct Renaming {
    /// Its place among the CPU's files.
    pub file: usize,
    pub cost: u32,
    /// The register itself if a file lists it, and else the first listed one that holds it.
    pub renamed_as: RegisterId,
    pub eliminates: bool,
}

impl OutOfOrder {
    pub fn renamings(&self, model: &Model) -> IdVec<RegisterId, Option<Renaming>> {
        let mut all = model.registers.map(|_| None);
        for (file, own) in self.register_files.iter().enumerate() {
            for RenamedClass { registers, cost, eliminates } in &own.entries {
                for &register in model.members(registers) {
                    let renaming =
                        Renaming { file, cost: *cost, renamed_as: register, eliminates: *eliminates };
                    all[register] = Some(renaming);
                    for &part in &model.register_traits[register].parts {
                        all[part].get_or_insert(renaming);
                    }
                }
            }
        }
        all
    }
}
