//! What running and reordering code must know of an instruction, beyond its operands and its timing.

use super::operands::Shape;
use super::{Formula, Model, OperandTest, RegisterId};
use crate::source::Name;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Operands are leaf numbers.
#[derive(Clone, Debug, Default)]
pub struct CodeFacts {
    /// What it loads from or stores to. With no terms it has none, whatever its operands' types say.
    pub address: Option<Formula>,
    /// It moves two registers, the second this many bytes further on.
    pub pair_stride: Option<i64>,
    pub gives: Option<Gives>,
    /// The result that is its new base, and then the sources that this needs.
    pub base_update: Vec<u32>,
    pub also_reads: Vec<Hidden>,
    pub also_writes: Vec<Hidden>,
    /// How far it moves the stack of registers: down before it writes, and up afterwards.
    pub pushes: u32,
    pub pops: u32,
    /// It swaps the two registers of the stack that it writes.
    pub exchanges: bool,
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

/// A result that follows from the operands, if the tests pass.
#[derive(Clone, Debug)]
pub struct Gives {
    pub result: u32,
    pub sum: Formula,
    pub tests: Vec<OperandTest>,
}

/// A register that is read or written if the tests pass, although the instruction does not declare that.
#[derive(Clone, Debug)]
pub struct Hidden {
    pub register: HiddenRegister,
    pub tests: Vec<OperandTest>,
}

#[derive(Clone, Copy, Debug)]
pub enum HiddenRegister {
    Operand(u32),
    Named(RegisterId),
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

impl CodeFacts {
    /// Each fact in words. One that is not stated has none.
    pub fn words(&self, shape: &Shape, model: &Model) -> [(&'static str, String); 19] {
        let names = &model.names;
        let CodeFacts {
            address,
            pair_stride,
            gives,
            base_update,
            also_reads,
            also_writes,
            pushes,
            pops,
            exchanges,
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
        let tests = |all: &[OperandTest]| OperandTest::text_of_all(all, operand);
        let gives = gives
            .as_ref()
            .map(|it| format!("${} = {}{}", operand(it.result), it.sum.text(operand), tests(&it.tests)));
        let hidden = |all: &[Hidden]| {
            let text = |it: &Hidden| match it.register {
                HiddenRegister::Operand(index) => format!("${}{}", operand(index), tests(&it.tests)),
                HiddenRegister::Named(id) => model.text(model.registers[id]).to_owned() + &tests(&it.tests),
            };
            all.iter().map(text).collect::<Vec<_>>().join(", ")
        };
        let count = |count: u32| if count == 0 { String::new() } else { count.to_string() };
        [
            ("address", address.as_ref().map(|it| it.text(operand)).unwrap_or_default()),
            ("pair stride", pair_stride.map(|it| it.to_string()).unwrap_or_default()),
            ("gives", gives.unwrap_or_default()),
            ("base update", base_update.iter().map(|&it| operand(it)).collect::<Vec<_>>().join(", ")),
            ("also reads", hidden(also_reads)),
            ("also writes", hidden(also_writes)),
            ("pushes", count(*pushes)),
            ("pops", count(*pops)),
            ("exchanges", yes(*exchanges)),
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
