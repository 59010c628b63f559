//! Writes the registers: which hold which, which are constant or clearing, and how LLVM numbers them.
//!
//! A register holds its `SubRegs` and all that they hold. One that its parts cover, as any tuple, also
//! holds each other such register whose two or more parts are all among its own. Two registers that only `Aliases`
//! joins both hold a made-up part, which stands for the bits that they share.

use super::Losses;
use super::layout::{Namespace, fill, identifier, split_number, with_ranges};
use super::records::{Record, Records, natural_key};
use super::sets::{Names, Sets};
use super::targets::Target;
use crate::id::{OrderedMap, OrderedSet, Set};
use std::cmp::Reverse;
use std::rc::Rc;

#[derive(Clone)]
struct Register {
    parts: Vec<Rc<str>>,
    shared_bits: Vec<String>,
    is_covered: bool,
    is_artificial: bool,
    is_constant: bool,
    position: i64,
    /// 0, or which `RegisterTuples` record makes it, from 1.
    batch: usize,
}

pub struct Registers(OrderedMap<Rc<str>, Register>);

/// A register, and the fewest parts from which the rest follow.
struct Holder {
    name: String,
    parts: Vec<String>,
}

impl Registers {
    pub fn find<'a>(records: &'a Records, sets: &mut Sets<'a>, losses: &mut Losses) -> Self {
        let mut all: OrderedMap<Rc<str>, Register> = OrderedMap::default();
        for record in records.of_class("Register") {
            let register = Register {
                parts: record.records("SubRegs").map(|part| part.name().into()).collect(),
                shared_bits: Vec::new(),
                is_covered: record.flag("CoveredBySubRegs"),
                is_artificial: record.flag("isArtificial"),
                is_constant: record.flag("isConstant"),
                position: record.number("PositionOrder").unwrap_or(0),
                batch: 0,
            };
            all.insert(record.name().into(), register);
        }
        let mut names = Namespace::default();
        for name in all.keys() {
            names.take([name.to_string()]);
        }
        let mut joined = Set::default();
        for record in records.of_class("Register") {
            for other in record.records("Aliases") {
                let mut pair = [record.name(), other.name()];
                pair.sort_unstable();
                if pair[0] != pair[1] && joined.insert(pair) {
                    let part = names.take([pair.join("_and_")]);
                    for name in pair {
                        all.entry(name.into()).and_modify(|register| register.shared_bits.push(part.clone()));
                    }
                }
            }
        }
        for (batch, record) in (1..).zip(records.of_class("RegisterTuples")) {
            let tuples = sets.tuples(record).unwrap_or_else(|fault| lose_list(&fault, record, losses));
            for parts in tuples {
                // A tuple takes after its first part.
                let first = all.get(&parts[0]);
                let register = Register {
                    shared_bits: Vec::new(),
                    is_covered: true,
                    is_artificial: false,
                    is_constant: first.is_some_and(|first| first.is_constant),
                    position: first.map_or(0, |first| first.position),
                    parts,
                    batch,
                };
                all.entry(register.parts.join("_").into()).or_insert(register);
            }
        }
        Registers(all)
    }

    /// `clearing` holds the registers whose writes clear the wider one.
    pub fn declarations(&self, clearing: &Names) -> String {
        let mut holders = self.holders();
        holders.sort_by_cached_key(|holder| natural_key(&holder.name));
        let (plain, holding): (Vec<_>, Vec<_>) =
            holders.into_iter().partition(|holder| holder.parts.is_empty());
        let constant = self.0.iter().filter(|(_, register)| register.is_constant).map(|(name, _)| name);
        let lines = [
            ("register ", with_ranges(plain.iter().map(|holder| &*holder.name))),
            ("register ", holding.chunk_by(Holder::precedes).flat_map(write_run).collect()),
            ("register constant ", ranges(constant)),
            ("register clearing ", ranges(clearing.iter())),
        ];
        let mut text = String::new();
        for (head, words) in lines {
            if !words.is_empty() {
                text += &fill(head, words, ", ", ";\n\n");
            }
        }
        text
    }

    /// The made-up parts.
    pub fn shared_bits(&self) -> OrderedSet<&String> {
        self.0.values().flat_map(|register| &register.shared_bits).collect()
    }

    /// Those that have no bits beside those of their parts, all of which instructions can name.
    pub fn covered(&self) -> Vec<String> {
        let is_named = |part| self.0.get(part).is_some_and(|part: &Register| !part.is_artificial);
        let all = self
            .0
            .iter()
            .filter(|(_, it)| it.is_covered && it.parts.len() > 1 && it.parts.iter().all(is_named));
        all.map(|(name, _)| identifier(name).into_owned()).collect()
    }

    /// In the order of LLVM's enumeration, where the first is 1.
    pub fn numbered(&self, target: &Target) -> Vec<String> {
        let mut order: Vec<_> = self.0.iter().collect();
        order.sort_by_cached_key(|&(name, register)| {
            let runs: Vec<_> =
                name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect();
            let letters: Vec<_> = runs.iter().copied().step_by(2).collect();
            let numbers: Vec<_> =
                runs.iter().skip(1).step_by(2).map(|&digits| (digits.len(), digits)).collect();
            let batch = if target.sorts_tuples_in { 0 } else { register.batch };
            (batch, register.position, runs.len(), letters, numbers)
        });
        order.into_iter().map(|(name, _)| identifier(name).into_owned()).collect()
    }

    fn holders(&self) -> Vec<Holder> {
        let place = |name: &Rc<str>| self.0.get_index_of(name);
        let stated: Vec<Vec<usize>> =
            self.0.values().map(|register| register.parts.iter().filter_map(place).collect()).collect();
        let mut held: Vec<Vec<usize>> = (0..stated.len()).map(|whole| closure(&stated, whole)).collect();
        // A register only ever gains smaller ones, so no two come to hold each other.
        let sizes: Vec<usize> = held.iter().map(Vec::len).collect();
        let mut led_by = vec![Vec::new(); stated.len()];
        for (whole, parts) in stated.iter().enumerate() {
            if self.0[whole].is_covered && parts.len() > 1 {
                led_by[parts[0]].push(whole);
            }
        }
        for whole in (0..stated.len()).filter(|&whole| self.0[whole].is_covered) {
            let mut known: Set<usize> = held[whole].iter().copied().collect();
            let mut next = 0;
            while let Some(&part) = held[whole].get(next) {
                next += 1;
                for &inner in &led_by[part] {
                    let fits =
                        sizes[inner] < sizes[whole] && stated[inner].iter().all(|it| known.contains(it));
                    if fits && known.insert(inner) {
                        held[whole].push(inner);
                    }
                }
            }
        }
        let name = |at: usize| identifier(self.0.get_index(at).map_or("", |entry| entry.0)).into_owned();
        let mut holders = Vec::new();
        for (whole, parts) in held.iter().enumerate() {
            let mut largest_first = parts.clone();
            largest_first.sort_by_key(|&part| Reverse(sizes[part]));
            let mut implied: Set<usize> = Set::default();
            let mut parts = Vec::new();
            for part in largest_first {
                if implied.insert(part) {
                    implied.extend(&held[part]);
                    parts.push(name(part));
                }
            }
            parts.extend_from_slice(&self.0[whole].shared_bits);
            holders.push(Holder { name: name(whole), parts });
        }
        holders
    }
}

/// All that `whole` holds, nearest first.
fn closure(stated: &[Vec<usize>], whole: usize) -> Vec<usize> {
    let mut seen = Set::from_iter([whole]);
    let mut found = vec![whole];
    let mut next = 0;
    while let Some(&register) = found.get(next) {
        next += 1;
        found.extend(stated[register].iter().filter(|&&part| seen.insert(part)));
    }
    found.split_off(1)
}

impl Holder {
    fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.parts).map(String::as_str)
    }

    /// Whether `next` is the same but for each number being one more.
    fn precedes(&self, next: &Holder) -> bool {
        let counts_on = |(name, next)| match (split_number(name), split_number(next)) {
            (Some((prefix, number)), Some(next)) => next == (prefix, number + 1),
            _ => false,
        };
        self.parts.len() == next.parts.len() && self.names().zip(next.names()).all(counts_on)
    }
}

/// Writes `X0 { W0 }, X1 { W1 }, X2 { W2 }` as `X[0..2] { W[0..2] }`.
fn write_run(run: &[Holder]) -> Vec<String> {
    if run.len() < 3 {
        return run
            .iter()
            .map(|holder| format!("{} {{ {} }}", holder.name, holder.parts.join(", ")))
            .collect();
    }
    let names = with_ranges(run.iter().map(|holder| &*holder.name));
    let column = |at: usize| with_ranges(run.iter().map(|holder| &*holder.parts[at]));
    let parts: Vec<String> = (0..run[0].parts.len()).flat_map(column).collect();
    vec![format!("{} {{ {} }}", names[0], parts.join(", "))]
}

/// The names in order, with runs as ranges.
pub fn ranges<'a>(names: impl Iterator<Item = &'a Rc<str>>) -> Vec<String> {
    let mut names: Vec<_> = names.map(|name| identifier(name)).collect();
    names.sort_by_cached_key(|name| natural_key(name));
    with_ranges(names.iter().map(|name| &**name))
}

pub fn lose_list<T: Default>(fault: &str, record: Record, losses: &mut Losses) -> T {
    losses.add(&format!("register lists where {fault}"), record.name())
}
