//! llvm-mca's order among loads and stores. Addresses are never compared.
//!
//! Each store stands alone. Loads that follow each other form a group, within which they are free to
//! pass; a store, a fence, or the issue of the whole group closes it.

use super::Block;
use super::steady::State;
use super::window::Window;
use crate::code::line::Line;
use crate::runtime::Effects;

/// An earlier instruction that a later one must follow.
#[derive(Clone, Copy)]
pub struct Order {
    pub on: u64,
    /// It must have finished, and not just issued.
    pub until_finished: bool,
}

#[derive(Default)]
pub struct Memory {
    may_alias: bool,
    /// With no store and no fence in the region, nothing is ordered.
    is_needed: bool,
    loads: Vec<u64>,
    are_loads_open: bool,
    store: Option<u64>,
    load_fence: Option<u64>,
    store_fence: Option<u64>,
}

impl Memory {
    pub fn new(block: &Block) -> Self {
        let ordering = [Effects::STORE, Effects::LOAD_FENCE, Effects::STORE_FENCE];
        let has_order = block.ops.iter().any(|op| ordering.iter().any(|&effect| op.line.has(effect)));
        let is_needed = has_order && block.core.quirks.groups_memory;
        Memory { may_alias: block.core.options.may_alias, is_needed, ..Memory::default() }
    }

    /// Adds an instruction, and lists what it must follow. `has_issued` is asked of earlier ones.
    pub fn add(
        &mut self,
        number: u64,
        line: &Line,
        has_issued: impl Fn(u64) -> bool,
        orders: &mut Vec<Order>,
    ) {
        let is_load_fence = line.has(Effects::LOAD_FENCE);
        let is_store_fence = line.has(Effects::STORE_FENCE);
        let loads = line.has(Effects::LOAD) || is_load_fence;
        let stores = line.has(Effects::STORE) || is_store_fence;
        if !self.is_needed || !(loads || stores) {
            return;
        }
        let mut follow = |earlier: &[u64], until_finished| {
            orders.extend(earlier.iter().map(|&on| Order { on, until_finished }));
        };
        if stores {
            follow(&self.loads, self.may_alias);
            follow(self.store.as_slice(), self.may_alias);
            follow(self.store_fence.as_slice(), true);
            self.store = Some(number);
        } else {
            if self.may_alias {
                follow(self.store.as_slice(), true);
            }
            follow(if is_load_fence { &self.loads } else { self.load_fence.as_slice() }, true);
        }
        let is_plain_load = !stores && !is_load_fence;
        if loads {
            let joins =
                is_plain_load && self.are_loads_open && !self.loads.iter().rev().all(|&it| has_issued(it));
            if !joins {
                self.loads.clear();
            }
            self.loads.push(number);
        }
        self.are_loads_open = is_plain_load;
        if is_load_fence {
            self.load_fence = Some(number);
        }
        if is_store_fence {
            self.store_fence = Some(number);
        }
    }

    pub fn record(&self, window: &Window, state: &mut State) {
        state.push(self.are_loads_open.into());
        for number in [self.store, self.load_fence, self.store_fence] {
            window.record_reference(number, state);
        }
        for &load in &self.loads {
            if window.matters(load, state.now) {
                window.record_reference(Some(load), state);
            }
        }
        window.record_reference(None, state);
    }
}
