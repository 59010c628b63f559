//! What the compiler has worked out for one CPU's recognizer: each way to place an instruction, as a mask of cells.
//!
//! A *cell* is a resource in a phase, and its bit is `phase * resources + resource`.

use super::host::Store;
use super::storage::Packed;

#[derive(Default)]
pub(crate) struct Ready {
    pub resources: u32,
    /// 0 if the CPU has no masks.
    pub phases: u32,
    /// For each class, an optional form.
    pub forms_of: Packed<2>,
    pub forms: Store<Form>,
    pub choices: Store<Choice>,
    pub masks: Store<Mask>,
    pub gates: Store<Gate>,
    /// Each has a resource, a phase and a length.
    pub claims: Store<[u8; 3]>,
    /// `None` unless a [`Stepper`](super::Stepper) needs only the cycle in which each register and resource is next
    /// free. It has a bit for each resource that can still be busy when the next instruction issues.
    pub contested: Option<u64>,
}

/// An instruction takes one mask of each of its choices. Those of two choices never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    /// As in a `Fill`.
    pub micro_ops: u32,
    pub flags: u32,
    pub choices: [u16; 2],
    /// They shut masks of the first choice, and are sorted by operand.
    pub gates: [u16; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choice {
    pub first_mask: u16,
    /// A bit for each mask from that one on.
    pub open: u64,
    /// The cells of all those.
    pub reach: u64,
    /// The fewest cells of any.
    pub size: u8,
    /// Each has one cell, and they ascend.
    pub is_single: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mask {
    pub cells: u64,
    pub claims: [u16; 2],
    /// Optional.
    pub body: u32,
}

/// A port constraint, and a bit for each mask behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gate {
    pub masks: u64,
    pub constraint: u32,
    pub operand: u32,
    /// The port reaches `count` registers from `first`. The count is 0 if its class has gaps.
    pub first: u32,
    pub count: u32,
}

/// The items from one index up to another.
#[inline(always)]
pub(crate) fn run<T>(items: &[T], [start, end]: [u16; 2]) -> &[T] {
    items.get(start.into()..end.into()).unwrap_or(&[])
}
