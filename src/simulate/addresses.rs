//! Finds the store that a load provably reads.
//!
//! The code is run on symbols. A register holds a sum of unknown values, each times a constant; an instruction that
//! `Gives` a sum keeps it exact, and any other write makes a new unknown. Two addresses are the same if their sums are.
//! Sums that are equal in one iteration of a loop are equal in all later ones, since each starts from unknowns.

use super::dependence::with_parts;
use crate::code::line::Line;
use crate::code::listing::integer;
use crate::code::modes::Modes;
use crate::id::{Map, OrderedSet};
use crate::model::{Formula, Slice, Term};
use crate::runtime::{Effects, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Unknown<'a> {
    /// What a register got from the instruction with this number, or had at the start.
    Written {
        by: Option<usize>,
        slot: usize,
    },
    Named(&'a str),
    /// The address of the line itself.
    Position(usize),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Sum<'a> {
    constant: i64,
    /// Sorted, and none is 0.
    terms: SmallVec<[(Unknown<'a>, i64); 2]>,
}

impl<'a> Sum<'a> {
    fn of(unknown: Unknown<'a>) -> Self {
        Sum { constant: 0, terms: smallvec::smallvec![(unknown, 1)] }
    }

    fn number(constant: i64) -> Self {
        Sum { constant, ..Sum::default() }
    }

    /// `A`, `A-8` or `8+A`, or in a linked program a number. Any other expression is an unknown of its own.
    fn of_label(label: &'a str) -> Self {
        let is_symbol = |text: &str| text.chars().all(|it| it.is_alphanumeric() || "._$@\"".contains(it));
        let with_offset = |symbol: &'a str, offset: &str| {
            let constant = integer(offset).filter(|_| is_symbol(symbol))?;
            Some(Sum { constant, ..Sum::of(Unknown::Named(symbol)) })
        };
        let trailing = || label.rfind(['+', '-']).and_then(|at| with_offset(&label[..at], &label[at..]));
        let leading = || label.split_once('+').and_then(|(offset, symbol)| with_offset(symbol, offset));
        let known = integer(label).map(Sum::number).or_else(trailing).or_else(leading);
        known.unwrap_or(Sum::of(Unknown::Named(label)))
    }

    fn add(&mut self, other: &Self, factor: i64) {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(unknown, times) in &other.terms {
            let times = times.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&unknown, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (unknown, times)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
    }
}

/// A formula of one line. Its operands count from `first`.
#[derive(Clone, Copy)]
struct Placed<'a> {
    formula: &'a Formula,
    first: usize,
}

struct Prepared<'a> {
    line: &'a Line<'a>,
    address: Option<Placed<'a>>,
    /// The slots that it writes, each with its formula if it has one.
    writes: SmallVec<[(usize, Option<Placed<'a>>); 2]>,
}

pub struct Addresses<'a> {
    lines: Vec<Prepared<'a>>,
    /// By the pieces of the registers that formulas read. Registers that overlap share a slot.
    slots: Map<Value, usize>,
    values: Vec<Sum<'a>>,
    /// The number of the last store to each address.
    stores: Map<Sum<'a>, usize>,
}

impl<'a> Addresses<'a> {
    /// `None` unless there are loads and stores to compare.
    pub fn new(lines: &[&'a Line<'a>]) -> Option<Self> {
        let has = |effect| lines.iter().any(|line| line.has(effect) && line.address().is_some());
        if !has(Effects::STORE) || !has(Effects::LOAD) {
            return None;
        }
        let address = |line: &'a Line| line.address().map(|(formula, first)| Placed { formula, first });
        let mut slots = Map::default();
        let mut smallest_pieces = OrderedSet::default();
        for &line in lines {
            let gives = line.facts.gives.as_ref().map(|it| Placed { formula: &it.sum, first: 0 });
            for Placed { formula, first } in address(line).into_iter().chain(gives) {
                let is_named = |index| {
                    formula
                        .0
                        .iter()
                        .flat_map(|it| &it.operands)
                        .any(|it| first + it.operand as usize == index)
                };
                for read in line.reads.iter().filter(|read| is_named(read.index)) {
                    let all = with_parts(line, read);
                    // The register comes first, and its parts follow in order.
                    let Some(&smallest) = all.get(1).or(all.first()) else { continue };
                    let slot = smallest_pieces.insert_full(smallest).0;
                    slots.extend(all.into_iter().map(|piece| (piece, slot)));
                }
            }
        }
        let prepare = |&line: &&'a Line<'a>| {
            let mut writes = SmallVec::new();
            for write in line.writes.iter() {
                let gives = line
                    .facts
                    .gives
                    .as_ref()
                    .filter(|it| it.result as usize == write.index && !line.is_conditional())
                    .filter(|it| line.passes(&it.tests, &Modes::default()));
                let mut own: SmallVec<[usize; 4]> =
                    with_parts(line, write).iter().filter_map(|it| slots.get(it)).copied().collect();
                own.dedup();
                writes.extend(
                    own.into_iter().map(|slot| (slot, gives.map(|it| Placed { formula: &it.sum, first: 0 }))),
                );
            }
            Prepared { line, address: address(line), writes }
        };
        let lines = lines.iter().map(prepare).collect();
        let values =
            (0..smallest_pieces.len()).map(|slot| Sum::of(Unknown::Written { by: None, slot })).collect();
        Some(Addresses { lines, slots, values, stores: Map::default() })
    }

    /// Runs the instruction with this number. If it loads, gives those of the stores whose values it gets.
    pub fn run(&mut self, number: usize) -> SmallVec<[usize; 2]> {
        let Prepared { line, address, writes } = &self.lines[number % self.lines.len()];
        let address = address.and_then(|address| self.evaluate(line, address));
        let result = |&(slot, formula): &(usize, Option<Placed<'a>>)| {
            let known = formula.and_then(|formula| self.evaluate(line, formula));
            (slot, known.unwrap_or(Sum::of(Unknown::Written { by: Some(number), slot })))
        };
        for (slot, value) in writes.iter().map(result).collect::<SmallVec<[_; 2]>>() {
            self.values[slot] = value;
        }
        let mut stores = SmallVec::new();
        let second = address
            .as_ref()
            .zip(line.facts.pair_stride)
            .map(|(first, stride)| Sum { constant: first.constant.wrapping_add(stride), ..first.clone() });
        for address in address.into_iter().chain(second) {
            stores.extend(self.stores.get(&address).copied().filter(|_| line.has(Effects::LOAD)));
            if line.has(Effects::STORE) {
                self.stores.insert(address, number);
            }
        }
        stores.dedup();
        stores
    }

    fn evaluate(&self, line: &'a Line, Placed { formula, first }: Placed<'a>) -> Option<Sum<'a>> {
        /// A longer sum is taken for an unknown, which keeps the work linear.
        const MOST_TERMS: usize = 8;
        let value_of = |slice: &Slice| match *line.values.get(first + slice.operand as usize)? {
            Value::Immediate(number) => Some(Value::Immediate(slice.bits.of(number))),
            whole => slice.bits.0.is_none().then_some(whole),
        };
        let mut sum = Sum::default();
        for Term { coefficient, operands, symbol, shift } in &formula.0 {
            let mut factor = *coefficient;
            if let Some(shift) = shift {
                let Value::Immediate(bits @ 0..64) = value_of(shift)? else {
                    return None;
                };
                factor <<= bits;
            }
            let mut variable = symbol.as_deref().map(|name| match name {
                "HERE" => position(line),
                _ => Sum::of(Unknown::Named(name)),
            });
            for operand in operands {
                let value = self.operand(line, value_of(operand)?)?;
                if value.terms.is_empty() {
                    factor = factor.wrapping_mul(value.constant);
                } else if variable.replace(value).is_some() {
                    return None;
                }
            }
            sum.add(&variable.unwrap_or(Sum::number(1)), factor);
        }
        (sum.terms.len() <= MOST_TERMS).then_some(sum)
    }

    fn operand(&self, line: &'a Line, value: Value) -> Option<Sum<'a>> {
        let label = line.label_operand.as_deref();
        Some(match value {
            Value::Immediate(number) => Sum::number(number),
            Value::Label | Value::Address => Sum::of_label(label?),
            _ if value == Value::NoRegister || line.target.is_constant(value) => Sum::default(),
            _ if line.target.is_program_counter(value) => position(line),
            _ => self.values[*self.slots.get(&value)?].clone(),
        })
    }
}

/// Beside a label, the place of the instruction only says how the address is encoded.
fn position<'a>(line: &Line) -> Sum<'a> {
    if line.label_operand.is_some() { Sum::default() } else { Sum::of(Unknown::Position(line.number)) }
}
