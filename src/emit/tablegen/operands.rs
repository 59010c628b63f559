//! Turns a class's operands into LLVM's positions.

use crate::emit::Input;
use crate::id::{IdVec, OrderedSet, Set};
use crate::model::{Direction, SchedClassId, Shape, Target};

/// Leaves in LLVM's order. One with no `(I)` or `(O)` mark can be in both lists.
pub struct Layout<'a> {
    pub shape: &'a Shape,
    pub outs: Vec<u32>,
    /// Immediates too.
    pub ins: Vec<u32>,
    pub implicit_defs: Vec<u32>,
    pub implicit_uses: Vec<u32>,
    /// The target declares the operands as the description does, in which a list of results comes last.
    is_in_order: bool,
    /// Layouts that give every leaf the same kind and the same numbers have the same.
    pub numbering: usize,
}

impl<'a> Layout<'a> {
    pub fn all(input: Input<'a>, is_in_order: bool) -> IdVec<SchedClassId, Self> {
        let mut numberings = OrderedSet::default();
        let numbered = |class| {
            let layout = Layout::new(input, class, is_in_order);
            let Layout { shape, outs, ins, implicit_defs, implicit_uses, is_in_order, numbering: _ } =
                &layout;
            let kinds: Vec<_> =
                shape.leaves.iter().map(|leaf| (leaf.is_register(), leaf.is_implicit())).collect();
            let lists = [outs, ins, implicit_defs, implicit_uses].map(Vec::clone);
            Layout { numbering: numberings.insert_full((kinds, lists, *is_in_order)).0, ..layout }
        };
        input.model.classes.ids().map(numbered).collect()
    }

    fn new(input: Input<'a>, class: SchedClassId, is_in_order: bool) -> Self {
        let shape = &input.model.shapes[input.model.classes[class].shape];
        let (mut written, mut read) = (Set::default(), Set::default());
        if shape.leaves.iter().any(|leaf| leaf.direction == Direction::Unmarked) {
            for behavior in input.model.cpus.iter().flat_map(|cpu| cpu.behaviors_of(class)) {
                behavior.body.walk(&mut |body| {
                    for access in &body.accesses {
                        written.extend(access.verb.writes().then_some(access.target));
                        read.extend(access.verb.reads().then_some(access.target));
                    }
                });
            }
        }
        let list = |implicit: bool, writes: bool| {
            let belongs = |index: u32, direction| {
                let is_written = written.contains(&Target::Operand(index));
                match direction {
                    Direction::Out => writes,
                    Direction::In => !writes,
                    Direction::Unmarked if implicit => false,
                    Direction::Unmarked if writes => is_written,
                    Direction::Unmarked => !is_written || read.contains(&Target::Operand(index)),
                }
            };
            (0..)
                .zip(&shape.leaves)
                .filter(|(index, leaf)| leaf.is_implicit() == implicit && belongs(*index, leaf.direction))
                .map(|(index, _)| index)
                .collect()
        };
        Layout {
            shape,
            outs: list(false, true),
            ins: list(false, false),
            implicit_defs: list(true, true),
            implicit_uses: list(true, false),
            is_in_order: is_in_order && shape.has_variadic_results,
            numbering: 0,
        }
    }

    /// The leaves that llc numbers as writes, or as reads.
    pub fn slots(&self, writes: bool) -> Vec<u32> {
        if writes {
            return [&self.outs[..], &self.implicit_defs].concat();
        }
        let all = self.ins.iter().chain(&self.implicit_uses).copied();
        all.filter(|&leaf| self.shape.leaves[leaf as usize].is_register()).collect()
    }

    /// `None` for an immediate, or an operand that goes the other way.
    pub fn slot(&self, target: Target, writes: bool) -> Option<usize> {
        let slots = self.slots(writes);
        let implicit = if writes { &self.implicit_defs } else { &self.implicit_uses };
        match target {
            Target::Surplus(slot) => Some(slot as usize),
            Target::Operand(leaf) => match (leaf as usize).checked_sub(self.shape.leaves.len()) {
                Some(variadic) => Some(slots.len() - implicit.len() + variadic),
                None => slots.iter().position(|&other| other == leaf),
            },
        }
    }

    /// The slot in which llvm-mca, which counts immediates, looks for each of llc's reads.
    pub fn mca_slots(&self) -> Vec<usize> {
        let all = self.ins.iter().chain(&self.implicit_uses).enumerate();
        all.filter(|(_, leaf)| self.shape.leaves[**leaf as usize].is_register()).map(|(at, _)| at).collect()
    }

    /// The index that `getOperand` takes.
    pub fn index(&self, leaf: u32) -> usize {
        if self.keeps_place(leaf) {
            return leaf as usize;
        }
        let lists = [&self.outs, &self.ins, &self.implicit_defs, &self.implicit_uses];
        let variadic = (leaf as usize).saturating_sub(self.shape.leaves.len());
        let found = lists.into_iter().flatten().position(|&other| other == leaf);
        found.unwrap_or(self.outs.len() + self.ins.len() + variadic)
    }

    /// The index of a leaf's cycle in an itinerary.
    pub fn position(&self, leaf: u32, writes: bool) -> usize {
        if self.keeps_place(leaf) {
            return leaf as usize;
        }
        let all = [&self.outs[..], &self.ins, &self.implicit_defs, &self.implicit_uses].concat();
        let is_leaf = |&other: &u32| other == leaf;
        let found = if writes { all.iter().position(is_leaf) } else { all.iter().rposition(is_leaf) };
        found.unwrap_or(all.len() + (leaf as usize).saturating_sub(self.shape.leaves.len()))
    }

    fn keeps_place(&self, leaf: u32) -> bool {
        self.is_in_order && self.shape.leaves.get(leaf as usize).is_some_and(|leaf| !leaf.is_implicit())
    }

    /// How many operands are listed twice.
    pub fn tied(&self) -> usize {
        self.outs.iter().filter(|leaf| self.ins.contains(leaf)).count()
    }
}
