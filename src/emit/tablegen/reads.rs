//! Chooses each read's `SchedReadAdvance`, once all of a CPU's writes are known.

use super::Export;
use super::timing::{self, Event, Events};
use crate::id::OrderedMap;
use crate::model::Machine;
use crate::source::Span;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Advance {
    pub cycles: i64,
    /// The writes that it is for, each with what it adds to `cycles`. Empty for all.
    pub writes: Vec<(usize, i64)>,
}

impl Advance {
    /// Its rows in LLVM's table.
    pub fn entries(&self) -> usize {
        self.writes.len().max(usize::from(self.cycles != 0))
    }
}

/// The writes that a read can depend on, by their timing.
pub type Producers<'a> = OrderedMap<&'a Events, Vec<usize>>;

pub fn advance(
    export: &mut Export,
    machine: &Machine,
    producers: &Producers,
    read: &[Event],
    span: Span,
) -> Advance {
    let mut values: Vec<_> =
        producers.iter().map(|(write, users)| (timing::advance(machine, write, read), users)).collect();
    if values.iter().any(|value| value.0.abs() > i16::MAX.into()) {
        export.overflow(span, "a read advance of this subunit", i16::MAX.into());
    }
    if values.iter().all(|value| value.0 == values[0].0) {
        let plain = || {
            read.iter()
                .filter_map(|event| event.phase)
                .min()
                .map_or(0, |phase| phase - i64::from(machine.first_execute))
        };
        return Advance { cycles: values.first().map_or_else(plain, |value| value.0), writes: Vec::new() };
    }
    values.retain(|value| value.0 != 0);
    let cycles = values.iter().map(|value| value.0).min().unwrap_or(0);
    let has_offsets = export.llvm().is_some_and(|version| version >= 22);
    if !has_offsets && values.iter().any(|value| value.0 != cycles) {
        let cause = "a read here has different advances for different producers, and LLVM 19 allows one";
        export.approximate(span, cause, "the smallest; with `--llvm 22` it is exact");
        // Leaving a producer out gives it 0, which is nearer than a negative advance.
        values.retain(|value| (value.0 < 0) == (cycles < 0));
        values.iter_mut().for_each(|value| value.0 = cycles);
        if values.len() == producers.len() {
            values.clear();
        }
    }
    let mut writes: Vec<_> = values
        .iter()
        .flat_map(|&(value, users)| users.iter().map(move |&user| (user, value - cycles)))
        .collect();
    writes.sort_unstable();
    Advance { cycles, writes }
}

/// Copies reads to the slots in which llvm-mca looks for them. False if llc needs one for another.
pub fn fill_for_mca(
    reads: &mut Vec<usize>,
    mca_slots: &[usize],
    are_alike: impl Fn(usize, usize) -> bool,
) -> bool {
    let (llc, mut agreed) = (reads.clone(), true);
    for (&read, &slot) in llc.iter().zip(mca_slots) {
        match llc.get(slot) {
            Some(&other) => agreed &= are_alike(other, read),
            None => {
                reads.resize(slot, 0);
                reads.push(read);
            }
        }
    }
    agreed
}
