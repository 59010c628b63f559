//! Names what limits a region.
//!
//! The width, each set of units and the longest loop-carried chain each put a floor under the cycles of
//! an iteration. If the highest floor is near the measured rate, it is the bottleneck. Otherwise the stall
//! that cost the most is, and failing that the highest floor after all. The floors and the stalls are always listed.

use super::chain::{self, Cause, Step};
use super::demands::{Needs, places};
use super::kinds::Unit;
use super::provenance::Provenance;
use super::report::{Bottleneck, Cost, Share};
use super::waits::Reason;
use super::{Block, Run, Stall};
use crate::code::regions::Region;
use crate::diagnostic::wording;
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{KindId, Queue, Role};
use crate::runtime::width::Fill;
use crate::source::Span;

/// The share of the rate that a floor must reach to explain it.
const NEAR: f64 = 0.85;
/// The share of the rate that a stall must cost to be named.
const COSTLY: f64 = 0.1;

/// A floor that reaches this share of the rate leaves nothing to explain.
const EXACT: f64 = 0.97;
const MOST_STALLS: usize = 5;

pub struct Diagnosis {
    pub bottleneck: Bottleneck,
    pub bounds: Vec<Cost>,
    pub stalls: Vec<Cost>,
}

pub fn find(block: &Block, region: &Region, run: &Run) -> Diagnosis {
    let iterations = block.core.options.iterations;
    // The first iteration also pays for filling the pipeline.
    let rate = match iterations {
        1 => run.cycles as f64,
        _ => (run.cycles - run.first_iteration) as f64 / (iterations - 1) as f64,
    };
    let mut floors = Vec::new();
    floors.extend(carried_chain(block, run));
    let has_only_fus =
        block.demands.units.iter().all(|unit| matches!(unit, Unit::Pool(_))) && !block.demands.all.is_empty();
    let uses_recognizer = block.core.uses_recognizer();
    floors.extend(if uses_recognizer && !has_only_fus {
        busiest_resource(block, run)
    } else {
        busiest_units(block, run)
    });
    floors.extend(retire_width(block));
    let is_as_written = uses_recognizer && region.runs_as_written(block.core.cpu);
    floors.push(if is_as_written { packets(region) } else { width(block, rate) });
    let bounds = floors.iter().rev().map(cost).collect();
    // Of equal floors the first is named.
    let highest =
        floors.into_iter().rev().max_by(|a, b| a.cycles_per_iteration.total_cmp(&b.cycles_per_iteration));
    let mut bottleneck = highest.unwrap_or_else(|| width(block, rate));
    let explained = bottleneck.cycles_per_iteration;
    if explained >= EXACT * rate {
        return Diagnosis { bottleneck, bounds, stalls: Vec::new() };
    }
    let mut causes: Vec<_> =
        run.causes.iter().zip(&run.tally.stalls).filter(|(_, cycles)| **cycles > 0).collect();
    causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
    let described =
        |&(cause, &cycles): &(&Stall, &u64)| stall(block, cause, cycles as f64 / iterations as f64);
    let mut stalls: Vec<Cost> = causes.iter().take(MOST_STALLS).map(|it| cost(&described(it))).collect();
    stalls.retain(|stall| stall.cycles_per_iteration >= 0.01);
    if explained < NEAR * rate {
        // Some instruction always queues for a unit that is nearly full, so that is named last.
        let is_costly = |it: &&(&Stall, &u64)| *it.1 as f64 >= COSTLY * rate * iterations as f64;
        let costly = || causes.iter().filter(is_costly);
        match costly().find(|it| !matches!(it.0, Stall::Contention(_))).or(costly().next()) {
            Some(cause) => bottleneck = described(cause),
            None if iterations == 1 => bottleneck.message += "; the rest is the latency of one pass",
            None => bottleneck.message += &format!("; short waits make up the other {:.2}", rate - explained),
        }
    }
    Diagnosis { bottleneck, bounds, stalls }
}

fn cost(found: &Bottleneck) -> Cost {
    let Bottleneck { kind, name, message, cycles_per_iteration, .. } = found;
    Cost { kind, name: name.clone(), message: message.clone(), cycles_per_iteration: *cycles_per_iteration }
}

fn floor(kind: &'static str, name: &str, cause: &str, cycles: f64) -> Bottleneck {
    let message = format!("{cause} needs {cycles:.2} cycles an iteration");
    Bottleneck {
        kind,
        name: name.to_owned(),
        message,
        cycles_per_iteration: cycles,
        declared: Vec::new(),
        instructions: Vec::new(),
    }
}

impl Block<'_> {
    /// `file:line`, each once.
    fn places(&self, spans: impl IntoIterator<Item = Span>) -> Vec<String> {
        let places: OrderedSet<String> =
            spans.into_iter().map(|span| self.core.sources.place(span)).collect();
        places.into_iter().collect()
    }

    fn share(&self, place: usize, message: String, rules: Vec<Span>) -> Share {
        let op = &self.ops[place];
        Share { row: op.row, line: op.line.number, message, rules: self.places(rules) }
    }

    fn provenance(&self, op: usize) -> Provenance<'_> {
        Provenance::of(&self.ops[op])
    }
}

/// The cycles of an iteration if only the width counted. It runs until one starts as an earlier one did.
fn width_rate(block: &Block) -> f64 {
    /// Past this, the average so far is near enough.
    const MOST_ITERATIONS: usize = 256;
    let width = block.core.width();
    let mut fill = Fill::default();
    let mut starts: OrderedMap<Fill, u64> = OrderedMap::default();
    let mut now = 0;
    while starts.len() < MOST_ITERATIONS {
        if let Some((iteration, _, &then)) = starts.get_full(&fill) {
            return (now - then) as f64 / (starts.len() - iteration) as f64;
        }
        starts.insert(fill, now);
        for op in &block.ops {
            while fill.join(op.fill, width).is_none() {
                let later = (fill.micro_ops / width).max(1);
                fill = fill.carried(later, width);
                now += u64::from(later);
            }
            fill = fill.join(op.fill, width).unwrap_or(fill);
        }
    }
    now as f64 / MOST_ITERATIONS as f64
}

fn width(block: &Block, rate: f64) -> Bottleneck {
    let core = block.core;
    // llvm-mca's own rule is looser.
    let is_loose = !core.is_out_of_order() && core.quirks.has_own_in_order_stage;
    let cycles = if is_loose { width_rate(block).min(rate) } else { width_rate(block) };
    let stage = if core.is_out_of_order() { "dispatch" } else { "issue" };
    let cause = format!("the {stage} width of {}", wording::count(core.width() as usize, "micro-op"));
    let mut found = floor("width", "width", &cause, cycles);
    found.declared =
        block.places([core.machine.slots.first().map_or(core.machine.name.span, |slot| slot.name.span)]);
    for (place, op) in
        block.ops.iter().enumerate().filter(|(_, op)| op.fill.micro_ops > 1 || op.fill.flags != 0)
    {
        let count = wording::count(op.fill.micro_ops as usize, "micro-op");
        let what = if op.fill.flags != 0 { format!("{count}, at the edge of a group") } else { count };
        found.instructions.push(block.share(place, what, block.provenance(place).fus()));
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
    let retire = block.core.machine.out_of_order.retire;
    let retire = retire.filter(|retire| retire.width > 0 && block.core.is_out_of_order())?;
    let cause = format!("the retire width of {}", wording::count(retire.width as usize, "instruction"));
    let cycles = block.ops.len() as f64 / f64::from(retire.width);
    Some(Bottleneck {
        declared: block.places([retire.span]),
        ..floor("width", "retire width", &cause, cycles)
    })
}

/// The producer's share in a dependence.
fn step_share(block: &Block, step: &Step) -> Share {
    let (producer, consumer) = (&block.ops[step.producer], &block.ops[step.consumer]);
    let [source, reader] = [step.producer, step.consumer].map(|op| block.provenance(op));
    let after =
        format!("line {} after {}", consumer.line.number, wording::count(step.cycles as usize, "cycle"));
    let link = match step.cause {
        Cause::Register(link) => link,
        Cause::Wait(wait) => {
            let rules = match wait.reason {
                Reason::Order => Vec::from_iter(source.subunit()),
                Reason::Pair(stated) => vec![stated],
                Reason::Hold => source.claims(),
            };
            return block.share(step.producer, format!("it lets go of {after}"), rules);
        }
    };
    let write = &producer.writes[link.producer.write as usize];
    let mut rules = Vec::from_iter(source.rule(write.timed_by, Role::PRODUCER).or(source.subunit()));
    if link.distance != i64::from(write.latency) {
        rules.extend(
            link.read.and_then(|read| reader.rule(consumer.reads[read as usize].timed_by, Role::CONSUMER)),
        );
        let machine = block.core.machine;
        let [from, to] = [&source, &reader]
            .map(|it| it.paths.iter().flat_map(|path| path.units(machine)).collect::<Vec<_>>());
        let forwards =
            machine.forwards.iter().filter(|(pair, _)| from.contains(&pair.0) && to.contains(&pair.1));
        rules.extend(forwards.min_by_key(|it| it.1.cycles).map(|it| it.1.span));
    }
    let written = producer.line.writes.iter().find(|operand| operand.index == write.operand);
    let verb = if link.read.is_some() { "reaches" } else { "merges into" };
    block.share(step.producer, format!("`{}` {verb} {after}", written.map_or("", |it| &it.name)), rules)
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
    found.instructions = chain.steps.iter().map(|step| step_share(block, step)).collect();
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
    fn taken(self, ways: &[Needs]) -> u64 {
        let of_way = |way: &Needs| {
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
    for place in 0..ops.len() {
        let taken = supply.taken(&demands.all[demands.of_op[place]].ways);
        if taken > 0 && issues(place) > 0 {
            let what = format!("takes it for {}", wording::count(taken as usize, "cycle"));
            found.instructions.push(block.share(place, what, block.provenance(place).claims()));
        }
    }
    Some(found)
}

fn kind_floor(block: &Block, kind: KindId, noun: &str, cycles: f64) -> Bottleneck {
    let kinds = &block.core.kinds;
    let name = kinds.kind_name(kind);
    let cause = format!("{noun} `{name}`, of {},", kinds.machine.kinds[kind].instances.len());
    Bottleneck { declared: block.places([kinds.kind_span(kind)]), ..floor("unit", name, &cause, cycles) }
}

fn units_floor(block: &Block, units: &[Unit], cycles: f64) -> Bottleneck {
    let kinds = &block.core.kinds;
    let names: Vec<String> = units.iter().map(|&unit| kinds.name(unit)).collect();
    let instances: usize = units.iter().map(|&unit| kinds.instances(unit)).sum();
    let noun = if units.iter().all(|unit| matches!(unit, Unit::Slot(_))) { "slot" } else { "unit" };
    let cause = match instances {
        1 => format!("the {noun} `{}`", names[0]),
        _ => format!("the pool of {instances} {noun}s, {},", wording::list(&names, "and")),
    };
    let declared = block.places(units.iter().map(|&unit| kinds.span(unit)));
    Bottleneck { declared, ..floor("unit", &names.join("+"), &cause, cycles) }
}

/// Where the hazard recognizer has chosen the units, what it chose is the measure.
fn busiest_resource(block: &Block, run: &Run) -> Option<Bottleneck> {
    let cycles_of = |at: usize, unit| run.tally.busy[at] as f64 / block.core.kinds.instances(unit) as f64;
    let all = run.units.iter().enumerate().map(|(at, (&unit, users))| (cycles_of(at, unit), unit, users));
    let (cycles, unit, users) =
        all.max_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)))?;
    let mut found = units_floor(block, &[unit], cycles / block.core.options.iterations as f64);
    for &place in users {
        let provenance = block.provenance(place);
        let mut rules = provenance.claims();
        if let Unit::Resource(resource) = unit {
            let claims =
                provenance.paths.iter().flat_map(|path| &path.parts).flat_map(|part| &part.body.claims);
            rules =
                claims.filter(|claim| claim.members.contains(&resource)).map(|claim| claim.span).collect();
        }
        found.instructions.push(block.share(place, "takes it".to_owned(), rules));
    }
    Some(found)
}

fn stall(block: &Block, cause: &Stall, cycles: f64) -> Bottleneck {
    let machine = block.core.machine;
    let facts = &machine.out_of_order;
    let full = |name: &str, noun: &str, size: u32, span: Option<Span>| Bottleneck {
        message: format!("{noun}, of {size}, is full for {cycles:.2} cycles an iteration"),
        declared: block.places(span),
        ..floor("buffer", name, "", cycles)
    };
    let queue = |name: &str, queue: Option<Queue>| {
        full(name, &format!("the {name}"), queue.map_or(0, |it| it.size), queue.map(|it| it.span))
    };
    match *cause {
        Stall::ReorderBuffer => {
            let stated = facts.retire.filter(|retire| retire.in_flight.is_some()).map(|retire| retire.span);
            full(
                "reorder buffer",
                "the reorder buffer",
                machine.micro_ops_in_flight(),
                stated.or(facts.reorder_buffer_span),
            )
        }
        Stall::LoadQueue => queue("load queue", facts.load_queue),
        Stall::StoreQueue => queue("store queue", facts.store_queue),
        Stall::RegisterFile(file) => {
            let file = &facts.register_files[file];
            let name = block.core.target.model.text(file.name);
            full(name, &format!("the register file `{name}`"), file.size, Some(file.name.span))
        }
        Stall::Buffer(kind) => {
            let name = block.core.kinds.kind_name(kind);
            let size = machine.kinds[kind].buffer.unwrap_or(0);
            let span = Some(block.core.kinds.kind_span(kind));
            full(&format!("{name} buffer"), &format!("the buffer of `{name}`"), size, span)
        }
        Stall::Contention(op) => {
            let number = block.ops[op].line.number;
            Bottleneck {
                message: format!(
                    "line {number} is ready but finds its units busy for {cycles:.2} cycles an iteration"
                ),
                instructions: vec![block.share(
                    op,
                    "waits for a unit".to_owned(),
                    block.provenance(op).claims(),
                )],
                ..floor("stall", &format!("stall at line {number}"), "", cycles)
            }
        }
        Stall::Issue { op, ref cause, on } => {
            let (number, awaited) = (block.ops[op].line.number, on.unwrap_or(op));
            let provenance = block.provenance(awaited);
            let rules = block.ops[awaited]
                .writes
                .iter()
                .filter_map(|it| provenance.rule(it.timed_by, Role::PRODUCER));
            let what = format!("has a latency of {}", block.ops[awaited].latency);
            Bottleneck {
                message: format!("line {number} {cause}, which costs {cycles:.2} cycles an iteration"),
                instructions: vec![block.share(awaited, what, rules.chain(provenance.claims()).collect())],
                ..floor("stall", &format!("stall at line {number}"), "", cycles)
            }
        }
    }
}
