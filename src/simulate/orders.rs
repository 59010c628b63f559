//! The earlier instructions that one must wait for although no register links them: a store to the address that it
//! loads, a fence, or those that hold up a counter.

use super::addresses::Addresses;
use crate::code::line::Line;
use crate::id::Map;
use crate::runtime::{Effects, Value};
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

/// The numbers of instructions.
type Awaited = SmallVec<[usize; 4]>;

/// For each line. In a loop they are those of a late iteration, and may reach back before the first.
pub fn find(lines: &[&Line], running: Running) -> Vec<SmallVec<[Order; 2]>> {
    /// How far back a loop is followed. What lies further has long finished.
    const INSTRUCTIONS_IN_SIGHT: usize = 192;
    const ITERATIONS_IN_SIGHT: usize = 24;
    let mut orders = vec![SmallVec::new(); lines.len()];
    let mut addresses = Addresses::new(lines);
    let mut fences = Fences { may_alias: running.may_alias, ..Fences::default() };
    let mut counters = Counters::default();
    let passes = match running.repeats {
        false => 1,
        true if addresses.is_none() && lines.iter().all(|line| line.facts.waits.is_empty()) => 2,
        true => 2 + (INSTRUCTIONS_IN_SIGHT / lines.len().max(1)).min(ITERATIONS_IN_SIGHT),
    };
    for now in 0..passes * lines.len() {
        let line = lines[now % lines.len()];
        let mut awaited = Awaited::from_iter(addresses.iter_mut().flat_map(|it| it.run(now)));
        fences.run(now, line, &mut awaited);
        counters.run(now, line, &mut awaited);
        orders[now % lines.len()] = awaited.into_iter().map(|then| Order { back: now - then }).collect();
    }
    orders
}

#[derive(Default)]
struct Fences {
    may_alias: bool,
    last_store: Option<usize>,
    load_fence: Option<usize>,
    store_fence: Option<usize>,
    loads_since_store: Vec<usize>,
    loads_since_fence: Vec<usize>,
}

impl Fences {
    fn run(&mut self, now: usize, line: &Line, awaited: &mut Awaited) {
        let loads = line.has(Effects::LOAD) || line.has(Effects::LOAD_FENCE);
        let stores = line.has(Effects::STORE) || line.has(Effects::STORE_FENCE);
        if self.may_alias && (loads || stores) {
            awaited.extend(self.last_store);
        }
        if stores {
            awaited
                .extend(self.loads_since_store.drain(..).filter(|_| self.may_alias).chain(self.store_fence));
            self.last_store = Some(now);
        }
        if line.has(Effects::LOAD_FENCE) {
            awaited.extend(self.loads_since_fence.drain(..));
        }
        if loads {
            awaited.extend(self.load_fence);
            self.loads_since_store.push(now);
            self.loads_since_fence.push(now);
        }
        self.load_fence = line.has(Effects::LOAD_FENCE).then_some(now).or(self.load_fence);
        self.store_fence = line.has(Effects::STORE_FENCE).then_some(now).or(self.store_fence);
    }
}

/// For each counter, the instructions that no wait has seen finish.
#[derive(Default)]
struct Counters<'a>(Map<&'a str, Vec<usize>>);

impl<'a> Counters<'a> {
    fn run(&mut self, now: usize, line: &Line<'a>, awaited: &mut Awaited) {
        for wait in &line.facts.waits {
            let immediate = line.values.iter().rev().find(|it| matches!(it, Value::Immediate(_)));
            let allowed = if let Some(&Value::Immediate(bits)) = immediate { wait.allowed(bits) } else { 0 };
            let open = self.0.entry(&wait.counter).or_default();
            awaited.extend(open.drain(..open.len().saturating_sub(allowed)));
        }
        for &counter in &line.facts.counters {
            self.0.entry(&line.target.model.names[counter]).or_default().push(now);
        }
    }
}
