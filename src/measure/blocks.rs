//! Writes the benchmarks: streams of independent instructions, chains, and random blocks.

use super::forms::{Catalog, Form, Instance, InstanceId, Slot, value};
use crate::model::RegisterId;

/// A stream has at least this many instructions, so that it goes round each bank's registers several times.
const SHORTEST_STREAM: usize = 36;
/// A stream with no result goes round this many addresses.
const ADDRESSES: usize = 12;
/// A chain moves through this many registers, so that what it does not probe has slack.
const CHAIN_REGISTERS: usize = 3;

/// The body of a loop.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
pub struct Block {
    pub body: Vec<InstanceId>,
    /// The time is wanted for one of so many equal parts.
    pub parts: u32,
    /// The loop's own instructions count. Otherwise it is unrolled until they do not.
    pub is_tight: bool,
}

/// A result and a source, as flattened operands, and which of the result's bridges joins them if they need one.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    pub result: usize,
    pub source: usize,
    pub bridge: Option<usize>,
}

/// Forms, each with its number of copies.
pub type Recipe = Vec<(usize, u32)>;

impl Form<'_> {
    /// Every way from a source to a result.
    pub fn links(&self, catalog: &Catalog) -> Vec<Link> {
        let mut links = Vec::new();
        for (result, &written) in self.slots.iter().enumerate().filter(|(_, it)| it.is_result()) {
            for (source, &read) in self.slots.iter().enumerate().filter(|(_, it)| it.is_source()) {
                let is_direct = match (written, read) {
                    (
                        Slot::Result { bank },
                        Slot::Source { bank: other } | Slot::Tied { bank: other, .. },
                    ) => bank == other,
                    (Slot::Implicit { register, .. }, Slot::Implicit { register: other, .. }) => {
                        register == other
                    }
                    _ => false,
                };
                let bridges = written.bank().map_or(0, |bank| catalog.set.banks[bank].out.len());
                if is_direct {
                    links.push(Link { result, source, bridge: None });
                } else {
                    links.extend((0..bridges).map(|bridge| Link { result, source, bridge: Some(bridge) }));
                }
            }
        }
        links
    }

    /// Its only two sources, if they can be one register with its result.
    pub fn twin_sources(&self) -> Option<[usize; 2]> {
        let Slot::Result { bank } = self.slots[0] else { return None };
        let is_explicit =
            |at: &usize| self.slots[*at].is_source() && !matches!(self.slots[*at], Slot::Implicit { .. });
        let sources: Vec<usize> = (0..self.slots.len()).filter(is_explicit).collect();
        let is_alike = sources.iter().all(|&at| self.slots[at].bank() == Some(bank));
        sources.try_into().ok().filter(|_| is_alike && !self.loads && !self.stores)
    }

    /// The operand whose register a slot takes.
    fn owner(&self, at: usize) -> usize {
        if let Slot::Tied { result, .. } = self.slots[at] { result } else { at }
    }
}

impl Catalog<'_> {
    /// `choose` gives the register of each result, and of those sources that are not to be constant.
    /// `turn` picks the address.
    fn fill(
        &self,
        form: &Form,
        turn: usize,
        choose: &mut dyn FnMut(usize, usize) -> Option<RegisterId>,
    ) -> InstanceId {
        let leaves = &self.model.shape_of(form.opcode).leaves;
        let mut instance = Instance { opcode: form.opcode, values: Default::default() };
        let mut chosen = vec![None; leaves.len()];
        let mut constants = vec![0; self.banks.len()];
        for (at, &slot) in form.slots.iter().enumerate() {
            chosen[at] = match slot {
                Slot::Result { bank } => choose(at, bank),
                Slot::Source { bank } => choose(at, bank).or_else(|| {
                    constants[bank] += 1;
                    self.banks[bank].sources.iter().cycle().nth(constants[bank] - 1).copied()
                }),
                Slot::Tied { result, .. } => chosen[result],
                Slot::Base(register) => Some(register),
                _ => None,
            };
            instance.values.extend(match slot {
                Slot::Offset { first, step } => {
                    Some(crate::runtime::Value::Immediate(first + step * turn as i64))
                }
                Slot::Fixed(value) => Some(value),
                _ => chosen[at].and_then(|it| self.part_for(&leaves[at], it)).map(value),
            });
        }
        self.intern(instance)
    }

    /// The helpers that cut the chains through the implicit registers that it both reads and writes.
    pub fn resets(&self, form: &Form, spared: Option<Slot>) -> Vec<InstanceId> {
        let mut helpers = Vec::new();
        for &slot in form.slots.iter().filter(|&&slot| Some(slot) != spared) {
            if let Slot::Implicit { bank, entry, register, is_result: false } = slot
                && form.slots.contains(&Slot::Implicit { bank, entry, register, is_result: true })
            {
                helpers
                    .extend(self.helpers(self.set.banks[bank].implicit[entry].1, None).unwrap_or_default());
            }
        }
        helpers
    }

    /// The recipe over and over, evenly shuffled, with no instruction waiting for a near one.
    pub fn stream(&self, recipe: &[(usize, u32)]) -> Block {
        let mut order: Vec<(f64, usize)> = Vec::new();
        for &(form, count) in recipe {
            order.extend((0..count).map(|copy| ((f64::from(copy) + 0.5) / f64::from(count), form)));
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let parts = SHORTEST_STREAM.div_ceil(order.len().max(1));
        let mut block = Block { parts: parts as u32, ..Block::default() };
        let mut written = vec![0; self.banks.len()];
        let mut others = 0;
        for &(_, form) in order.iter().cycle().take(parts * order.len()) {
            let form = &self.forms[form];
            // An address goes with a register, so that there are few distinct instructions to assemble.
            let turn = match form.slots[0] {
                Slot::Result { bank } => written[bank] % self.banks[bank].results.len(),
                _ if form.loads || form.stores => {
                    others += 1;
                    (others - 1) % ADDRESSES
                }
                _ => 0,
            };
            block.body.extend(self.resets(form, None));
            block.body.push(self.fill(form, turn, &mut |at, bank| {
                let results = &self.banks[bank].results;
                form.slots[at].is_result().then(|| {
                    written[bank] += 1;
                    results[(written[bank] - 1) % results.len()]
                })
            }));
        }
        block
    }

    /// Copies of a form in which each one's source waits for the result of the one before.
    pub fn chain(&self, form: usize, link: Link) -> Option<Block> {
        let form = &self.forms[form];
        let (written, read) = (form.slots[link.result], form.slots[link.source]);
        let reader = form.owner(link.source);
        let register = |at: usize, copy: usize| {
            let results = &self.banks[form.slots[at].bank()?].results;
            let place = match form.slots[at] {
                Slot::Implicit { register, .. } | Slot::Base(register) => return Some(register),
                _ if at == link.result && at == reader && link.bridge.is_none() => 0,
                _ if at == link.result => copy % CHAIN_REGISTERS,
                _ if at == reader && link.bridge.is_none() => (copy + CHAIN_REGISTERS - 1) % CHAIN_REGISTERS,
                _ if at == reader => CHAIN_REGISTERS + copy % 2,
                Slot::Result { .. } => CHAIN_REGISTERS + 2 + copy % 2,
                _ => return None,
            };
            Some(results[place % results.len()])
        };
        let copies = 2 * CHAIN_REGISTERS;
        let mut block = Block { parts: copies as u32, ..Block::default() };
        for copy in 0..copies {
            block.body.extend(self.resets(form, Some(read)));
            block.body.push(self.fill(form, copy, &mut |at, _| register(at, copy)));
            if let Some(bridge) = link.bridge {
                let out = self.set.banks[written.bank()?].out[bridge];
                block.body.extend(self.helpers(out, register(link.result, copy))?);
                block
                    .body
                    .extend(self.helpers(self.set.banks[read.bank()?].into, register(reader, copy + 1))?);
            }
        }
        Some(block)
    }

    /// One copy, with one register for all its operands and one address.
    pub fn knot(&self, form: usize) -> Block {
        let form = &self.forms[form];
        let mut body = self.resets(form, None);
        body.push(self.fill(form, 0, &mut |_, bank| Some(self.banks[bank].results[0])));
        Block { body, parts: 1, is_tight: false }
    }

    /// Helpers that serve the bank's first register.
    pub fn round_trip(&self, bank: usize, first: &str, second: &str) -> Option<Block> {
        let served = self.banks[bank].results.first().copied();
        let body = [self.helpers(first, served)?, self.helpers(second, served)?].concat();
        Some(Block { body, parts: 1, is_tight: false })
    }

    /// A loop of these forms. About half of the sources are results of the loop.
    pub fn tangle(&self, forms: &[usize], random: &mut fastrand::Rng) -> Block {
        let mut block = Block { body: Vec::new(), parts: 1, is_tight: true };
        for (turn, &form) in forms.iter().enumerate() {
            let form = &self.forms[form];
            block.body.push(self.fill(form, turn % ADDRESSES, &mut |at, bank| {
                (form.slots[at].is_result() || random.bool())
                    .then(|| random.choice(&self.banks[bank].results))
                    .flatten()
                    .copied()
            }));
        }
        block
    }

    /// As a listing, with the loop's own instructions if they count.
    pub fn block_listing(&self, block: &Block) -> String {
        let closing =
            [self.set.count, self.set.branch].map(|line| self.helpers(line, None).filter(|_| block.is_tight));
        let all = block.body.iter().chain(closing.iter().flatten().flatten());
        all.map(|&id| self.listing(id) + "\n").collect()
    }
}
