//! Finds what the machine can run, and sorts it into groups of equal throughput and latencies.

use super::bench::{Bench, Outcome};
use super::blocks::{Block, Link};
use super::forms::{Catalog, Skip, Slot};
use crate::id::OrderedMap;

/// So many members of a feature are tried before all of it is given up.
const FEATURE_SAMPLE: usize = 6;
/// A stage samples as many members of each group as this many benchmarks allow, and at least `LEAST_SAMPLE`.
const BUDGET: usize = 30_000;
const LEAST_SAMPLE: usize = 2;

/// Forms that the machine times alike. They have the same operands.
#[derive(Clone, Default)]
pub struct Group {
    /// The first stands for all.
    pub members: Vec<usize>,
    /// Cycles from one to the next, if none waits.
    pub throughput: f64,
    /// One for each pair of operands that gave a figure.
    pub latencies: Vec<Latency>,
    /// For a store: the cycles until a load of its address can start.
    pub store_latency: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Latency {
    pub link: Link,

    pub cycles: f64,
}

impl Group {
    pub fn longest_latency(&self) -> f64 {
        self.latencies.iter().map(|it| it.cycles).fold(0.0, f64::max)
    }
}

#[derive(Default)]
pub struct Survey {
    pub groups: Vec<Group>,
    pub skipped: Vec<(usize, Skip)>,
    /// The forms that wait for neither source if both are one register, with their cycles then.
    pub idioms: OrderedMap<usize, f64>,
}

pub fn survey(bench: &mut Bench) -> Outcome<Survey> {
    let mut survey = Survey::default();
    let present = survey.find_features(bench)?;
    survey.time_streams(bench, &present)?;
    survey.time_chains(bench)?;
    survey.time_stores(bench)?;
    survey.find_idioms(bench)?;
    Ok(survey)
}

/// Up to `count` of them, evenly spaced from the first on.
fn spread(members: &[usize], count: usize) -> Vec<usize> {
    let count = count.min(members.len());
    (0..count).map(|at| members[at * members.len() / count]).collect()
}

fn agree(one: f64, other: f64, tolerance: f64) -> bool {
    one.max(other) <= one.min(other) * (1.0 + tolerance)
}

pub type Figures = Vec<Option<f64>>;

/// Runs `probes` on a few members of each group. Where they differ by more than `tolerance`, all members are run
/// and the group is split. Gives each group that results, with the figures of its first member.
pub fn split(
    bench: &mut Bench,
    groups: Vec<Group>,
    tolerance: f64,
    probes: &dyn Fn(&Group, usize) -> Vec<Option<Block>>,
) -> Outcome<Vec<(Group, Figures)>> {
    let sizes: Vec<usize> = groups.iter().map(|group| probes(group, group.members[0]).len()).collect();
    let cost = |count: usize| {
        groups.iter().zip(&sizes).map(|(it, size)| it.members.len().min(count) * size).sum::<usize>()
    };
    let count = (LEAST_SAMPLE..64).take_while(|&count| cost(count) <= BUDGET).last().unwrap_or(LEAST_SAMPLE);
    let are_alike = |one: &Figures, other: &Figures| {
        one.iter()
            .zip(other)
            .all(|(one, other)| one.zip(*other).is_none_or(|(one, other)| agree(one, other, tolerance)))
    };
    let mut run = |chosen: &[Vec<usize>]| {
        let blocks = groups
            .iter()
            .zip(chosen)
            .flat_map(|(group, forms)| forms.iter().flat_map(|&form| probes(group, form)));
        let mut figures = bench.figures(blocks.collect())?.into_iter();
        let of_group = |(forms, &size): (&Vec<usize>, &usize)| -> Vec<Figures> {
            forms.iter().map(|_| figures.by_ref().take(size).collect()).collect()
        };
        Outcome::Ok(chosen.iter().zip(&sizes).map(of_group).collect::<Vec<_>>())
    };
    let samples = run(&groups.iter().map(|group| spread(&group.members, count)).collect::<Vec<_>>())?;
    let doubted = |(group, sample): (&Group, &Vec<Figures>)| {
        if sample.iter().all(|it| are_alike(it, &sample[0])) { Vec::new() } else { group.members.clone() }
    };
    let wholes = run(&groups.iter().zip(&samples).map(doubted).collect::<Vec<_>>())?;
    let mut all = Vec::new();
    for ((group, mut sample), whole) in groups.iter().zip(samples).zip(wholes) {
        let first = all.len();
        if whole.is_empty() {
            all.push((group.clone(), sample.swap_remove(0)));
        }
        for (&form, figures) in group.members.iter().zip(whole) {
            match all[first..].iter_mut().find(|(_, known)| are_alike(known, &figures)) {
                Some((alike, _)) => alike.members.push(form),
                None => all.push((Group { members: vec![form], ..group.clone() }, figures)),
            }
        }
    }
    Ok(all)
}

impl Survey {
    /// The forms whose features the machine seems to have.
    fn find_features(&mut self, bench: &mut Bench) -> Outcome<Vec<usize>> {
        let catalog = bench.catalog;
        let mut by_needs: OrderedMap<&str, Vec<usize>> = OrderedMap::default();
        for (at, form) in catalog.forms.iter().enumerate() {
            by_needs.entry(form.needs).or_default().push(at);
        }
        bench.begin("finding features", by_needs.len() * FEATURE_SAMPLE, 0.02);
        let samples: Vec<Vec<usize>> = by_needs.values().map(|forms| spread(forms, FEATURE_SAMPLE)).collect();
        let blocks: Vec<Block> = samples.iter().flatten().map(|&form| catalog.stream(&[(form, 1)])).collect();
        let mut timings = bench.time(&blocks)?.into_iter();
        let mut present = Vec::new();
        for ((needs, forms), sample) in by_needs.into_iter().zip(samples) {
            let mut own: Vec<_> = timings.by_ref().take(sample.len()).collect();
            own.retain(|timing| *timing != Err(Skip::Unassembled));
            let is_required = needs.split(' ').any(super::forms::is_feature);
            if is_required && !own.is_empty() && own.iter().all(|timing| *timing == Err(Skip::Illegal)) {
                self.skipped.extend(forms.into_iter().map(|form| (form, Skip::Lacks(needs.to_owned()))));
            } else {
                present.extend(forms);
            }
        }
        present.sort_by_key(|&form| catalog.forms[form].opcode);
        Ok(present)
    }

    /// Every form gets this one benchmark, since any can fault. The groups start from the base's classes.
    fn time_streams(&mut self, bench: &mut Bench, forms: &[usize]) -> Outcome<()> {
        let (catalog, model) = (bench.catalog, bench.catalog.model);
        bench.begin("timing throughput", forms.len(), 0.1);
        let timings =
            bench.time(&forms.iter().map(|&form| catalog.stream(&[(form, 1)])).collect::<Vec<_>>())?;
        let mut classes: OrderedMap<_, Vec<Group>> = OrderedMap::default();
        for (&at, timing) in forms.iter().zip(timings) {
            let form = &catalog.forms[at];
            let throughput = match timing {
                Ok(cycles) => cycles,
                Err(skip) => {
                    self.skipped.push((at, skip));
                    continue;
                }
            };
            let shape = model.instructions[form.opcode].shape;
            let key = (model.class_of(form.timed_as), shape, form.variant, form.dialect);
            let groups = classes.entry(key).or_default();
            let is_alike = |group: &&mut Group| {
                agree(group.throughput, throughput, 0.06)
                    && catalog.forms[group.members[0]].slots == form.slots
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.members.push(at),
                None => groups.push(Group { members: vec![at], throughput, ..Group::default() }),
            }
        }
        self.groups = classes.into_values().flatten().collect();
        Ok(())
    }

    fn time_chains(&mut self, bench: &mut Bench) -> Outcome<()> {
        let catalog = bench.catalog;
        let links = |form: usize| catalog.forms[form].links(catalog);
        let count: usize = self.groups.iter().map(|it| it.members.len() * links(it.members[0]).len()).sum();
        bench.begin("timing latencies", count.min(BUDGET), 0.28);
        let bridges = Bridges::new(catalog, |block| Ok(bench.figures(vec![block])?[0]))?;
        let probes =
            |_: &Group, form| links(form).into_iter().map(|link| catalog.chain(form, link)).collect();
        for (mut group, figures) in split(bench, std::mem::take(&mut self.groups), 0.06, &probes)? {
            let form = group.members[0];
            for (link, chain) in links(form).into_iter().zip(figures) {
                let Some(cycles) = chain.and_then(|chain| bridges.latency(catalog, form, link, chain)) else {
                    continue;
                };
                let latency = Latency { link, cycles };
                let is_pair =
                    |it: &&mut Latency| (it.link.result, it.link.source) == (link.result, link.source);
                match group.latencies.iter_mut().find(is_pair) {
                    Some(known) if known.cycles < latency.cycles - 0.5 => *known = latency,
                    Some(_) => {}
                    None => group.latencies.push(latency),
                }
            }
            let has_figure = |link: &Link| group.latencies.iter().any(|it| it.link.result == link.result);
            if links(form).iter().all(has_figure) {
                self.groups.push(group);
            } else {
                self.skipped.extend(group.members.iter().map(|&form| (form, Skip::Unsteady)));
            }
        }
        Ok(())
    }

    pub fn group_of(&self, form: usize) -> Option<usize> {
        self.groups.iter().position(|group| group.members.contains(&form))
    }

    /// A plain store takes what a spill of its bank takes beyond the load. One that also loads has its own chain.
    fn time_stores(&mut self, bench: &mut Bench) -> Outcome<()> {
        let catalog = bench.catalog;
        let mut by_bank = Vec::new();
        for (bank, own) in catalog.set.banks.iter().enumerate() {
            let block = own.spill.and_then(|(store, load)| catalog.round_trip(bank, store, load));
            let load = block.as_ref().and_then(|it| self.group_of(catalog.form_of(*it.body.last()?)?));
            let whole = bench.figures(vec![block])?[0];
            by_bank.push(
                whole.zip(load).map(|(whole, load)| (whole - self.groups[load].longest_latency()).max(0.0)),
            );
        }
        let form = |group: &Group| &catalog.forms[group.members[0]];
        let knots = self
            .groups
            .iter()
            .map(|it| (form(it).loads && form(it).stores).then(|| catalog.knot(it.members[0])));
        let knots = bench.figures(knots.collect())?;
        for (group, knot) in self.groups.iter_mut().zip(knots).filter(|(group, _)| form(group).stores) {
            let stored = form(group).slots.iter().rev().find(|it| matches!(it, Slot::Source { .. }));
            group.store_latency =
                knot.or(by_bank[stored.and_then(|it| it.bank()).unwrap_or(0)]).or(Some(1.0));
        }
        Ok(())
    }

    /// Members of one group differ in this, as `xor` and `or` do, so each is tried.
    fn find_idioms(&mut self, bench: &mut Bench) -> Outcome<()> {
        let catalog = bench.catalog;
        let mut tried = Vec::new();
        for group in self.groups.iter().filter(|it| it.throughput < 0.75 * it.longest_latency()) {
            let form = &catalog.forms[group.members[0]];
            let Some(sources) = form.twin_sources().filter(|_| form.variant.is_none()) else { continue };
            let own =
                group.latencies.iter().filter(|it| it.link.result == 0 && sources.contains(&it.link.source));
            let shortest = own.map(|it| it.cycles).fold(f64::MAX, f64::min);
            tried.extend(group.members.iter().map(|&form| (form, shortest)));
        }
        bench.begin("finding idioms", tried.len(), 0.3);
        let figures = bench.figures(tried.iter().map(|&(form, _)| Some(catalog.knot(form))).collect())?;
        for ((form, latency), cycles) in tried.into_iter().zip(figures) {
            self.idioms.extend(cycles.filter(|&it| it < 0.75 * latency.min(1.0)).map(|it| (form, it)));
        }
        Ok(())
    }
}

/// The cycles of the helpers that lead out of each bank and into it.
///
/// Only a round trip can be timed. Any way of sharing it out gives every cycle of dependences the same sum, so the
/// two crossings get half each.
pub struct Bridges {
    /// By bank, and then by bridge.
    round_trips: Vec<Figures>,
}

impl Bridges {
    pub fn new(
        catalog: &Catalog,
        mut time: impl FnMut(Option<Block>) -> Outcome<Option<f64>>,
    ) -> Outcome<Self> {
        let mut round_trips = Vec::new();
        for (bank, own) in catalog.set.banks.iter().enumerate() {
            round_trips.push(
                own.out
                    .iter()
                    .map(|out| time(catalog.round_trip(bank, own.into, out)))
                    .collect::<Outcome<_>>()?,
            );
        }
        Ok(Bridges { round_trips })
    }

    /// The instruction's part in a chain.
    pub fn latency(&self, catalog: &Catalog, form: usize, link: Link, chain: f64) -> Option<f64> {
        // Only a move can be eliminated, so less than a cycle across a bridge shows no dependence.
        let least = if link.bridge.is_some() { 1.0 } else { 0.0 };
        Some((chain - self.cycles(catalog, form, link)?).max(least))
    }

    fn cycles(&self, catalog: &Catalog, form: usize, link: Link) -> Option<f64> {
        let Some(bridge) = link.bridge else { return Some(0.0) };
        let slots = &catalog.forms[form].slots;
        let round_trip = |bank: usize, bridge: usize| Some(self.round_trips[bank][bridge]?.round());
        // Every way out ends in the first bank's.
        let last_step = (round_trip(0, 0)? / 2.0).floor();
        let into = |bank: usize| {
            Some(if bank == 0 {
                round_trip(0, 0)? - last_step
            } else {
                ((round_trip(bank, 0)? - last_step) / 2.0).floor()
            })
        };
        let from = slots[link.result].bank()?;
        Some(round_trip(from, bridge)? - into(from)? + into(slots[link.source].bank()?)?)
    }
}
