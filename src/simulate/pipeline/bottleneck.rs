//! Names what limits a region.
//!
//! The width, each set of units and the longest loop-carried chain each put a floor under the cycles of
//! an iteration. If the highest floor is near the measured rate, it is the bottleneck. Otherwise the stall
//! that cost the most is, and failing that the highest floor after all.

use super::demands::{Way, places};
use super::kinds::Unit;
use super::rename::Link;
use super::report::{Bottleneck, Part, Pressure};
use super::timing::Op;
use super::{Block, Core, Run, Stall, Wait, chain};
use crate::code::regions::Region;
use crate::diagnostic::wording;
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{KindId, Queue};
use crate::source::Span;

/// The share of the rate that a floor must reach to explain it.
const NEAR: f64 = 0.85;
/// The share of the rate that a stall must cost to be named.
const COSTLY: f64 = 0.1;

pub fn find(block: &Block, region: &Region, run: &Run, pressure: &[Pressure]) -> Bottleneck {
    let is_packed = block.is_packed;
    let iterations = block.core.options.iterations;
    // The first iteration also pays for filling the pipeline.
    let rate = match iterations {
        1 => run.cycles as f64,
        _ => (run.cycles - run.first_iteration) as f64 / (iterations - 1) as f64,
    };
    let mut floors = Vec::new();
    floors.extend(carried_chain(block, run));
    floors.extend(if is_packed { busiest_resource(block, pressure) } else { busiest_units(block, run) });
    floors.extend(retire_width(block));
    let mut best = width(block);
    if is_packed && super::packed::is_as_written(block, region) {
        best = packets(region);
    }
    for floor in floors.into_iter().rev() {
        if floor.cycles >= best.cycles {
            best = floor;
        }
    }
    if best.cycles >= NEAR * rate {
        return best;
    }
    let costliest = run.causes.iter().zip(&run.tally.stalls).rev().max_by_key(|&(_, cycles)| cycles);
    if let Some((cause, &cycles)) = costliest {
        let cycles = cycles as f64 / iterations as f64;
        if cycles >= COSTLY * rate {
            return stall(block, run, cause, cycles);
        }
    }
    best.summary += "; the rest is lost to conflicts, in which nothing stands out";
    best
}

fn floor(kind: &'static str, name: &str, cause: &str, cycles: f64) -> Bottleneck {
    let summary = format!("{cause} needs {cycles:.2} cycles an iteration");
    Bottleneck { kind, name: name.to_owned(), summary, cycles, declared: Vec::new(), parts: Vec::new() }
}

fn fus_spans(op: &Op) -> Vec<Span> {
    op.paths[0].parts.iter().flat_map(|part| &part.body.fus).map(|fus| fus.span).collect()
}

fn claim_spans(op: &Op) -> Vec<Span> {
    let path = &op.paths[0];
    let mut spans = fus_spans(op);
    spans.extend(path.parts.iter().flat_map(|part| &part.body.claims).map(|claim| claim.span));
    if spans.is_empty() {
        spans.extend(path.behavior.subunit.map(|subunit| subunit.span));
    }
    spans
}

/// The state of a cycle that is being filled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    left: u32,
    /// It is too late for an instruction that must come first.
    is_begun: bool,
}

impl Group {
    /// Adds an instruction that waits for nothing else, and gives the cycles that this moves on.
    fn add(&mut self, core: &Core, op: &Op) -> u64 {
        let width = core.width();
        let is_wide = op.micro_ops > width;
        let needed = if core.is_out_of_order() {
            op.micro_ops.clamp(1, width)
        } else if is_wide {
            1
        } else {
            op.micro_ops
        };
        let mut cycles = 0;
        if needed > self.left || op.flags.begin_group && self.is_begun {
            cycles += 1;
            *self = Group { left: width, is_begun: false };
        }
        if is_wide {
            let excess = op.micro_ops - self.left;
            let paying = excess.div_ceil(width);
            cycles += paying;
            *self = Group { left: paying * width - excess, is_begun: core.is_out_of_order() };
        } else {
            self.left -= op.micro_ops;
            self.is_begun |= op.micro_ops > 0;
        }
        // Out of order, a wide instruction closes only the cycle in which it starts.
        if op.flags.end_group && !(is_wide && core.is_out_of_order()) {
            self.left = 0;
        }
        cycles.into()
    }
}

/// The cycles of an iteration if only the width counted. It runs until one starts as an earlier one did.
fn width_rate(block: &Block) -> f64 {
    /// Past this, the average so far is near enough.
    const MOST_ITERATIONS: usize = 256;
    let mut group = Group { left: block.core.width(), is_begun: false };
    let mut starts: OrderedMap<Group, u64> = OrderedMap::default();
    let mut now = 0;
    while starts.len() < MOST_ITERATIONS {
        if let Some((iteration, _, &then)) = starts.get_full(&group) {
            return (now - then) as f64 / (starts.len() - iteration) as f64;
        }
        starts.insert(group, now);
        for op in &block.ops {
            now += group.add(block.core, op);
        }
    }
    now as f64 / MOST_ITERATIONS as f64
}

fn width(block: &Block) -> Bottleneck {
    let machine = &block.core.cpu.machine;
    let width = block.core.width();
    let cycles = width_rate(block);
    let stage = if block.core.is_out_of_order() { "dispatch" } else { "issue" };
    let cause = format!("the {stage} width of {}", wording::count(width as usize, "micro-op"));
    let mut found = floor("width", "width", &cause, cycles);
    found.declared.push(machine.slots.first().map_or(machine.name.span, |slot| slot.name.span));
    for (place, op) in block.ops.iter().enumerate() {
        let is_alone = op.flags.begin_group || op.flags.end_group;
        if op.micro_ops > 1 || is_alone {
            let count = wording::count(op.micro_ops as usize, "micro-op");
            let what = if is_alone { format!("{count}, at the edge of a group") } else { count };
            found.parts.push(Part { op: place, what, rules: fus_spans(op) });
        }
    }
    found
}

fn packets(region: &Region) -> Bottleneck {
    floor(
        "width",
        "packets",
        "issuing the code's own packets, one a cycle,",
        region.packet_sizes.len() as f64,
    )
}

fn retire_width(block: &Block) -> Option<Bottleneck> {
    let retire = block.core.cpu.machine.out_of_order.retire;
    let retire = retire.filter(|retire| retire.width > 0 && block.core.is_out_of_order())?;
    let cause = format!("the retire width of {}", wording::count(retire.width as usize, "instruction"));
    let cycles = block.ops.len() as f64 / f64::from(retire.width);
    Some(Bottleneck { declared: vec![retire.span], ..floor("width", "retire width", &cause, cycles) })
}

/// The producer's share in a dependence.
fn link_part(block: &Block, link: Link, consumer: usize) -> Part {
    let producer = &block.ops[link.producer.op as usize];
    let consumer = &block.ops[consumer];
    let write = &producer.writes[link.producer.write as usize];
    let written = producer.line.writes.iter().find(|operand| operand.index == write.operand);
    let mut rules: Vec<Span> = write.rule.iter().map(|rule| rule.span).collect();
    if rules.is_empty() {
        rules.extend(producer.paths[0].behavior.subunit.map(|subunit| subunit.span));
    }
    if link.distance != i64::from(write.latency) {
        let read = link.read.and_then(|read| consumer.reads[read as usize].rule.as_ref());
        rules.extend(read.map(|rule| rule.span));
        let forwards = &block.core.cpu.machine.forwards;
        let pairs = producer.units.iter().flat_map(|&from| consumer.units.iter().map(move |&to| (from, to)));
        rules.extend(
            pairs.filter_map(|pair| forwards.get(&pair)).min_by_key(|it| it.cycles).map(|it| it.span),
        );
    }
    let what = format!(
        "`{}` {} line {} after {}",
        written.map_or("", |operand| &operand.name),
        if link.read.is_some() { "reaches" } else { "merges into" },
        consumer.line.number,
        wording::count(link.distance.max(0) as usize, "cycle")
    );
    Part { op: link.producer.op as usize, what, rules }
}

fn carried_chain(block: &Block, run: &Run) -> Option<Bottleneck> {
    let chain = chain::longest(block);
    // A pipeline that does not stall can outrun a chain, and so can the quicker of two behaviors.
    let rounds = (block.core.options.iterations - 1) / chain.iterations as u64;
    if chain.steps.is_empty() || rounds.saturating_mul(chain.cycles as u64) > run.cycles {
        return None;
    }
    let cause = format!("a loop-carried chain of {}", wording::count(chain.steps.len(), "instruction"));
    let mut found = floor("chain", "chain", &cause, chain.cycles as f64 / chain.iterations as f64);
    found.parts = chain.steps.iter().map(|step| link_part(block, step.link, step.consumer)).collect();
    Some(found)
}

/// What can run out: a set of units, or a group's lock.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Supply {
    Units(u64),
    Lock(usize),
}

impl Supply {
    /// The cycles that an instruction takes of it, whichever way it goes.
    fn taken(self, ways: &[Way]) -> u64 {
        let of_way = |way: &Way| {
            let entries = way.entries.iter().filter(|entry| match self {
                Supply::Units(units) => entry.lock.is_none() && entry.members & !units == 0,
                Supply::Lock(lock) => entry.lock == Some(lock),
            });
            entries.map(|entry| u64::from(entry.cycles)).sum()
        };
        ways.iter().map(of_way).min().unwrap_or(0)
    }
}

fn busiest_units(block: &Block, run: &Run) -> Option<Bottleneck> {
    let Block { core, demands, ops, .. } = block;
    let iterations = core.options.iterations;
    // An eliminated move takes no unit.
    let issues = |place: usize| iterations - run.tally.eliminations.get(place).unwrap_or(&0);
    let mut counts = vec![0; demands.all.len()];
    for (place, &demand) in demands.of_op.iter().enumerate() {
        counts[demand] += u128::from(issues(place));
    }
    let mut sets = OrderedSet::default();
    for demand in &demands.all {
        sets.extend(demand.ways.iter().flat_map(|way| &way.entries).map(|entry| entry.members));
        sets.insert(
            demand.ways.iter().filter_map(|way| way.entries.first()).fold(0, |all, it| all | it.members),
        );
    }
    // Sets that overlap can run out together, before either does alone.
    let named = sets.len();
    for first in 0..named {
        for second in 0..first {
            if sets[first] & sets[second] != 0 {
                sets.insert(sets[first] | sets[second]);
            }
        }
    }
    let supplies = sets.iter().filter(|&&set| set != 0).map(|&set| Supply::Units(set));
    let units_of = |set| places(set).map(|place| demands.units[place]);
    let mut best: Option<(Supply, f64)> = None;
    for supply in supplies.chain((0..demands.locks.len()).map(Supply::Lock)) {
        let taken: u128 = demands
            .all
            .iter()
            .zip(&counts)
            .map(|(it, count)| u128::from(supply.taken(&it.ways)) * count)
            .sum();
        let capacity = match supply {
            Supply::Units(set) => units_of(set).map(|unit| core.kinds.instances(unit)).sum(),
            Supply::Lock(_) => 1,
        };
        let cycles = taken as f64 / iterations as f64 / capacity as f64;
        if best.is_none_or(|(_, most)| cycles > most) {
            best = Some((supply, cycles));
        }
    }
    let (supply, cycles) = best?;
    let mut found = match supply {
        Supply::Lock(lock) => kind_floor(block, demands.locks[lock], "the whole of the group", cycles),
        Supply::Units(set) => {
            let group = demands.groups.iter().find(|group| group.members == set && set.count_ones() > 1);
            match group.and_then(|group| group.kind) {
                Some(kind) => kind_floor(block, kind, "the unit group", cycles),
                None => units_floor(block, &units_of(set).collect::<Vec<_>>(), cycles),
            }
        }
    };
    for (place, op) in ops.iter().enumerate() {
        let taken = supply.taken(&demands.all[demands.of_op[place]].ways);
        if taken > 0 && issues(place) > 0 {
            let what = format!("takes it for {}", wording::count(taken as usize, "cycle"));
            found.parts.push(Part { op: place, what, rules: claim_spans(op) });
        }
    }
    Some(found)
}

fn kind_floor(block: &Block, kind: KindId, noun: &str, cycles: f64) -> Bottleneck {
    let kinds = &block.core.kinds;
    let name = kinds.kind_name(kind);
    let cause = format!("{noun} `{name}`, of {},", kinds.machine.kinds[kind].instances.len());
    Bottleneck { declared: vec![kinds.kind_span(kind)], ..floor("unit", name, &cause, cycles) }
}

fn units_floor(block: &Block, units: &[Unit], cycles: f64) -> Bottleneck {
    let kinds = &block.core.kinds;
    let names: Vec<String> = units.iter().map(|&unit| kinds.name(unit)).collect();
    let instances: usize = units.iter().map(|&unit| kinds.instances(unit)).sum();
    let cause = match instances {
        1 => format!("the unit `{}`", names[0]),
        _ => format!("the pool of {instances} units, {},", wording::list(&names, "and")),
    };
    let declared = units.iter().map(|&unit| kinds.span(unit)).collect();
    Bottleneck { declared, ..floor("unit", &names.join("+"), &cause, cycles) }
}

/// Where the hazard recognizer has chosen the units, what it chose is the measure.
fn busiest_resource(block: &Block, pressure: &[Pressure]) -> Option<Bottleneck> {
    let core = block.core;
    let machine = &core.cpu.machine;
    let busiest = pressure.iter().rev().max_by_key(|own| own.cycles)?;
    let cycles = busiest.cycles as f64 / core.options.iterations as f64;
    let mut found = floor("unit", &busiest.name, &format!("the unit `{}`", busiest.name), cycles);
    let mut all = machine.units.ids().map(Unit::Own).chain(machine.resources.ids().map(Unit::Resource));
    let unit = all.find(|&unit| core.kinds.name(unit) == busiest.name);
    found.declared.extend(unit.map(|unit| core.kinds.span(unit)));
    for &place in &busiest.users {
        let op = &block.ops[place];
        let mut rules = claim_spans(op);
        if let Some(Unit::Resource(resource)) = unit {
            let claims = op.paths.iter().flat_map(|path| &path.parts).flat_map(|part| &part.body.claims);
            rules =
                claims.filter(|claim| claim.members.contains(&resource)).map(|claim| claim.span).collect();
        }
        found.parts.push(Part { op: place, what: "takes it".to_owned(), rules });
    }
    Some(found)
}

fn stall(block: &Block, run: &Run, cause: &Stall, cycles: f64) -> Bottleneck {
    let machine = &block.core.cpu.machine;
    let facts = &machine.out_of_order;
    let full = |name: &str, noun: &str, size: u32, span: Option<Span>| Bottleneck {
        kind: "buffer",
        name: name.to_owned(),
        summary: format!("{noun}, of {size}, is full for {cycles:.2} cycles an iteration"),
        cycles,
        declared: span.into_iter().collect(),
        parts: Vec::new(),
    };
    let queue = |name: &str, queue: Option<Queue>| {
        full(name, &format!("the {name}"), queue.map_or(0, |it| it.size), queue.map(|it| it.span))
    };
    let held = |op: usize, what: &str, part: Part| {
        let number = block.ops[op].line.number;
        let summary = format!("line {number} {what}, which costs {cycles:.2} cycles an iteration");
        let name = format!("stall at line {number}");
        Bottleneck { kind: "stall", name, summary, cycles, declared: Vec::new(), parts: vec![part] }
    };
    let timed = |op: usize| {
        let rules = block.ops[op].writes.iter().filter_map(|write| Some(write.rule.as_ref()?.span));
        let what = format!("has a latency of {}", block.ops[op].latency);
        Part { op, what, rules: rules.chain(claim_spans(&block.ops[op])).collect() }
    };
    match *cause {
        Stall::ReorderBuffer => {
            let stated = facts.retire.filter(|retire| retire.in_flight.is_some()).map(|retire| retire.span);
            full(
                "reorder buffer",
                "the reorder buffer",
                block.core.in_flight(),
                stated.or(facts.reorder_buffer_span),
            )
        }
        Stall::LoadQueue => queue("load queue", facts.load_queue),
        Stall::StoreQueue => queue("store queue", facts.store_queue),
        Stall::RegisterFile(file) => {
            let file = &facts.register_files[file];
            let name = block.core.model.text(file.name);
            full(name, &format!("the register file `{name}`"), file.size, Some(file.name.span))
        }
        Stall::Buffer(kind) => {
            let name = block.core.kinds.kind_name(kind);
            let size = machine.kinds[kind].buffer.unwrap_or(0);
            let span = Some(block.core.kinds.kind_span(kind));
            full(&format!("{name} buffer"), &format!("the buffer of `{name}`"), size, span)
        }
        Stall::Issue { op, wait } => match (wait, run.awaited[op]) {
            (Wait::Value, Some(link)) => held(op, "waits for a value", link_part(block, link, op)),
            (Wait::Memory, _) => held(op, "waits for an earlier load or store", timed(op)),
            (Wait::WriteOrder, _) => held(op, "waits so that its write lands in order", timed(op)),
            _ => {
                let part =
                    Part { op, what: "finds its unit busy".to_owned(), rules: claim_spans(&block.ops[op]) };
                held(op, "waits for a unit", part)
            }
        },
        Stall::Packet { op, ref cause, on } => held(op, cause, timed(on.unwrap_or(op))),
    }
}
