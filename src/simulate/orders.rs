//! The earlier instructions that one must wait for although no register links them.

use crate::code::line::Line;
use crate::runtime::Effects;
use smallvec::SmallVec;

/// The instruction waits until the one that ran `back` instructions before it has finished.
#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    pub back: usize,
}

/// How some lines run.
#[derive(Clone, Copy, Default)]
pub struct Running {
    /// Over and over, as a loop.
    pub repeats: bool,
    /// Any load and store could have one address.
    pub may_alias: bool,
}

/// For each line. In a loop they are those of a late iteration, and may reach back before the first.
pub fn find(lines: &[&Line], running: Running) -> Vec<SmallVec<[Order; 2]>> {
    let mut orders = vec![SmallVec::new(); lines.len()];
    let (mut last_store, mut load_fence, mut store_fence) = (None, None, None);
    let (mut loads_since_store, mut loads_since_fence) = (Vec::new(), Vec::new());
    let passes = if running.repeats { 2 } else { 1 };
    for now in 0..passes * lines.len() {
        let line = lines[now % lines.len()];
        let loads = line.has(Effects::LOAD) || line.has(Effects::LOAD_FENCE);
        let stores = line.has(Effects::STORE) || line.has(Effects::STORE_FENCE);
        let mut awaited: SmallVec<[usize; 4]> = SmallVec::new();
        if running.may_alias && (loads || stores) {
            awaited.extend(last_store);
        }
        if stores {
            awaited.extend(loads_since_store.drain(..).filter(|_| running.may_alias).chain(store_fence));
            last_store = Some(now);
        }
        if line.has(Effects::LOAD_FENCE) {
            awaited.extend(loads_since_fence.drain(..));
        }
        if loads {
            awaited.extend(load_fence);
            loads_since_store.push(now);
            loads_since_fence.push(now);
        }
        load_fence = line.has(Effects::LOAD_FENCE).then_some(now).or(load_fence);
        store_fence = line.has(Effects::STORE_FENCE).then_some(now).or(store_fence);
        orders[now % lines.len()] = awaited.into_iter().map(|then| Order { back: now - then }).collect();
    }
    orders
}
