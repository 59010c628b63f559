//! What running and reordering code must know of an instruction, beyond its operands and its timing.

use super::operands::Shape;
use crate::source::{Name, Names};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Operands are leaf numbers.
#[derive(Clone, Debug, Default)]
pub struct CodeFacts {
    /// What it loads from or stores to. With no terms it has none, whatever its operands' types say.
    pub address: Option<Formula>,
    /// A result that follows from the operands.
    pub gives: Option<(u32, Formula)>,
    /// A result that the front end works out, so that nothing waits for it.
    pub free_result: Option<u32>,
    pub groups: Vec<RegisterGroup>,
    /// Letters of the flags register. `None` for all of them.
    pub written_flags: Option<Name>,
    /// The same for its implicit read. With several, the operand `condition` chooses.
    pub read_flags: Vec<Name>,
    pub condition: Option<u32>,
    /// It keeps its place, and so do this many instructions after it.
    pub pins: Option<u32>,
    pub has_delay_slot: bool,
    /// A branch that is a call if it keeps its result, and else a jump.
    pub links: bool,
    /// The counters that it holds up until it has finished.
    pub counters: Vec<Name>,
    pub waits: Vec<CounterWait>,
}

/// A sum of products.
#[derive(Clone, Debug, Default)]
pub struct Formula(pub Vec<Term>);

#[derive(Clone, Debug)]
pub struct Term {
    pub coefficient: i64,
    pub operands: Vec<u32>,
    /// A factor that is not known but never changes, such as the length of a vector.
    pub symbol: Option<Box<str>>,
    /// The operand by which the product is shifted left.
    pub shift: Option<u32>,
}

/// An operand that stands for its register and the next ones of its class.
#[derive(Clone, Debug)]
pub struct RegisterGroup {
    pub operand: u32,
    /// By the mode modulo the length. Never empty.
    pub sizes: Arc<[u8]>,
}

/// The instruction waits until no more than some of those that hold the counter up are unfinished.
#[derive(Clone, Debug)]
pub struct CounterWait {
    pub counter: Box<str>,
    /// The bits of its last immediate that say how many, lowest first.
    pub bits: Vec<RangeInclusive<u32>>,
}

impl CounterWait {
    #[cfg(feature = "cli")]
    pub fn allowed(&self, immediate: i64) -> usize {
        let bits = self.bits.iter().cloned().flatten();
        bits.enumerate().map(|(place, bit)| (immediate as usize >> bit & 1) << place).sum()
    }
}

impl Formula {
    pub fn text(&self, operand: impl Fn(u32) -> String) -> String {
        let term = |Term { coefficient, operands, symbol, shift }: &Term| {
            let mut factors = Vec::from_iter((*coefficient != 1).then(|| coefficient.to_string()));
            factors.extend(symbol.as_deref().map(str::to_owned));
            factors.extend(operands.iter().map(|&it| format!("${}", operand(it))));
            factors.join(" * ") + &shift.map_or(String::new(), |it| format!(" << ${}", operand(it)))
        };
        if self.0.is_empty() {
            "none".to_owned()
        } else {
            self.0.iter().map(term).collect::<Vec<_>>().join(" + ")
        }
    }
}

impl CodeFacts {
    /// Each fact in words. One that is not stated has none.
    pub fn words(&self, shape: &Shape, names: &Names) -> [(&'static str, String); 12] {
        let CodeFacts {
            address,
            gives,
            free_result,
            groups,
            written_flags,
            read_flags,
            condition,
            pins,
            has_delay_slot,
            links,
            counters,
            waits,
        } = self;
        let operand = |index: u32| shape.operand_name(names, index);
        let list =
            |all: &[Name]| all.iter().map(|&it| format!("{:?}", &names[it])).collect::<Vec<_>>().join(", ");
        let yes = |holds: bool| if holds { "yes" } else { "" }.to_owned();
        let groups: Vec<_> =
            groups.iter().map(|it| format!("{} {:?}", operand(it.operand), it.sizes)).collect();
        let waits: Vec<_> =
            waits.iter().map(|it| format!("{} by the bits {:?}", it.counter, it.bits)).collect();
        let gives =
            gives.as_ref().map(|(result, sum)| format!("${} = {}", operand(*result), sum.text(operand)));
        [
            ("address", address.as_ref().map(|it| it.text(operand)).unwrap_or_default()),
            ("gives", gives.unwrap_or_default()),
            ("free result", free_result.map(operand).unwrap_or_default()),
            ("register groups", groups.join(", ")),
            ("writes the flags", list(written_flags.as_slice())),
            ("reads the flags", list(read_flags)),
            ("condition", condition.map(operand).unwrap_or_default()),
            ("pins", pins.map(|count| format!("itself and {count} more")).unwrap_or_default()),
            ("delay slot", yes(*has_delay_slot)),
            ("links", yes(*links)),
            ("counts in", list(counters)),
            ("waits for", waits.join(", ")),
        ]
    }
}
