//! Infers the width, the ports and each group's use of them, from the times of mixes.
//!
//! 1. The widest mix of quick instructions gives the width.
//! 2. Groups are taken from the simplest on. One that the known sets of ports cannot explain becomes a *blocker*: it
//!    gets a new set, and every other group is timed beside it. Two share ports if together they are slower than alone.
//! 3. A few members of each group are timed beside all blockers, and the group is split where they disagree.
//! 4. Each group's usage is fitted to those times, and then to those of random mixes.

use super::bench::{Bench, Outcome};
use super::blocks::{Block, Recipe};
use super::forms::{Catalog, Slot};
use super::ports::{MEMORY, Mix, PortMap, SPARE, SPARE_PORTS, Usage};
use super::survey::{self, Group};
use crate::id::{Map, OrderedMap};
use rayon::prelude::*;

const MOST_BLOCKERS: usize = 22;
/// In one set.
const MOST_PORTS: f64 = 12.0;
/// A new set must lower a group's loss by this much.
const BLOCKER_GAIN: f64 = 0.2;
/// An instruction that takes longer is only timed alone.
const SLOWEST_MIXED: f64 = 24.0;
/// One that takes longer joins no random mix.
pub const SLOWEST_COMMON: f64 = 8.0;
/// A group's time alone counts for so many mixes.
const ALONE_WEIGHT: f64 = 5.0;
const RANDOM_MIXES_EACH: usize = 4;

pub struct Units {
    pub map: PortMap,
    /// For each set, the form that showed it.
    pub blockers: Vec<Option<usize>>,
    /// Forms that together fill the width, and no unit.
    pub filler: Vec<usize>,
}

struct Inference<'a, 'b> {
    bench: &'a mut Bench<'b>,
    groups: Vec<Group>,
    group_of: Map<usize, usize>,
    map: PortMap,
    /// Each with its throughput.
    blockers: Vec<(usize, f64)>,
    filler: Vec<usize>,
}

/// `groups` may be split further.
pub fn infer(bench: &mut Bench, groups: &mut Vec<Group>) -> Outcome<Units> {
    let map = PortMap {
        width: 1,
        sets: vec![SPARE_PORTS],
        set_domains: vec![0],
        first_set: SPARE + 1,
        ..PortMap::default()
    };
    let mut inference = Inference {
        bench,
        groups: Vec::new(),
        group_of: Map::default(),
        map,
        blockers: Vec::new(),
        filler: Vec::new(),
    };
    inference.adopt(std::mem::take(groups));
    inference.find_width()?;
    inference.find_blockers()?;
    let mut mixes = inference.split_groups()?;
    inference.fit(&mixes);
    mixes.extend(inference.random_mixes()?);
    inference.fit(&mixes);
    let Inference { map, blockers, filler, .. } = inference;
    *groups = inference.groups;
    Ok(Units {
        map,
        blockers: [None].into_iter().chain(blockers.iter().map(|it| Some(it.0))).collect(),
        filler,
    })
}

/// Whether the form can stand anywhere in a block: it brings no helper, and no chain through memory.
pub fn is_plain(catalog: &Catalog, form: usize) -> bool {
    let form = &catalog.forms[form];
    let has_fixed_register =
        |slot: &Slot| matches!(slot, Slot::Implicit { bank, .. } if !catalog.banks[*bank].results.is_empty());
    !(form.loads && form.stores || form.slots.iter().any(has_fixed_register))
        && catalog.resets(form, None).is_empty()
}

/// The flags are no domain, since instructions of every kind touch them.
fn domains(catalog: &Catalog, form: usize) -> u32 {
    let form = &catalog.forms[form];
    let banks = form.slots.iter().filter(|it| !matches!(it, Slot::Base(_))).filter_map(|it| it.bank());
    let bits =
        banks.filter(|&bank| !catalog.banks[bank].results.is_empty()).fold(0, |all, bank| all | 1 << bank);
    bits.max(1) | if form.loads || form.stores { MEMORY } else { 0 }
}

/// Copies of each, such that alone they would all take equally long.
fn balanced(parts: &[(usize, f64)]) -> Recipe {
    let slowest = parts.iter().map(|it| it.1).fold(1.0, f64::max);
    parts.iter().map(|&(form, throughput)| (form, ((slowest / throughput).round() as u32).max(1))).collect()
}

fn can_mix(catalog: &Catalog, recipe: &Recipe) -> bool {
    let mut dialects = recipe.iter().map(|it| catalog.forms[it.0].dialect).filter(|&it| it != 0);
    dialects.next().is_none_or(|first| dialects.all(|it| it == first))
}

/// A form beside the filler, and beside each blocker.
fn probes(
    catalog: &Catalog,
    own: (usize, f64),
    width: u32,
    filler: &[usize],
    blockers: &[(usize, f64)],
) -> Vec<Option<Recipe>> {
    let fillers = (1.3 * f64::from(width) * own.1 / filler.len().max(1) as f64).ceil() as u32;
    let mut all: Vec<Recipe> = vec![filler.iter().map(|&form| (form, fillers)).chain([(own.0, 1)]).collect()];
    all.extend(blockers.iter().map(|&blocker| balanced(&[blocker, own])));
    all.into_iter().map(|it| (own.1 <= SLOWEST_MIXED && can_mix(catalog, &it)).then_some(it)).collect()
}

fn streams(catalog: &Catalog, recipes: &[Option<Recipe>]) -> Vec<Option<Block>> {
    recipes.iter().map(|recipe| recipe.as_ref().map(|it| catalog.stream(it))).collect()
}

impl Inference<'_, '_> {
    fn adopt(&mut self, groups: Vec<Group>) {
        let usage =
            |group: &Group| self.group_of.get(&group.members[0]).map(|&old| self.map.usages[old].clone());
        self.map.usages = groups.iter().map(|group| usage(group).unwrap_or_default()).collect();
        self.group_of = groups
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.members.iter().map(move |&form| (form, at)))
            .collect();
        self.map.domains = groups.iter().map(|group| domains(self.bench.catalog, group.members[0])).collect();
        self.groups = groups;
    }

    fn first(&self, group: usize) -> (usize, f64) {
        (self.groups[group].members[0], self.groups[group].throughput)
    }

    fn probes(&self, group: usize) -> Vec<Option<Recipe>> {
        probes(self.bench.catalog, self.first(group), self.map.width, &self.filler, &self.blockers)
    }

    /// A recipe by groups, with the helpers that its forms bring.
    fn mix(&self, recipe: &Recipe, cycles: f64, weight: f64) -> Mix {
        let catalog = self.bench.catalog;
        let mut parts = Vec::new();
        for &(form, count) in recipe {
            let helpers =
                catalog.resets(&catalog.forms[form], None).into_iter().filter_map(|it| catalog.form_of(it));
            parts.extend(helpers.chain([form]).filter_map(|form| Some((*self.group_of.get(&form)?, count))));
        }
        Mix { parts, cycles, weight }
    }

    fn mixes(&self, recipes: &[Option<Recipe>], figures: &[Option<f64>]) -> Vec<Mix> {
        let timed = recipes.iter().zip(figures).filter_map(|(recipe, cycles)| recipe.as_ref().zip(*cycles));
        timed.map(|(recipe, cycles)| self.mix(recipe, cycles, 1.0)).collect()
    }

    fn alone(&self, group: usize) -> Mix {
        let (form, throughput) = self.first(group);
        self.mix(&vec![(form, 1)], throughput, ALONE_WEIGHT)
    }

    fn time(&mut self, recipes: &[Option<Recipe>]) -> Outcome<Vec<Mix>> {
        let figures = self.bench.figures(streams(self.bench.catalog, recipes))?;
        Ok(self.mixes(recipes, &figures))
    }

    /// The groups that could be blockers, the simplest first: those on registers, then on memory, then the slow ones.
    /// Within those, wide sets come before narrow ones, and common instructions before rare ones.
    fn candidates(&self) -> Vec<usize> {
        let catalog = self.bench.catalog;
        let mut all: Vec<usize> = (0..self.groups.len()).collect();
        all.retain(|&at| {
            let (form, throughput) = (&catalog.forms[self.first(at).0], self.first(at).1);
            // What has no source is often limited by its length, and what loads and stores by much at once.
            let has_source = form.slots.iter().any(|it| it.is_source());
            has_source
                && !(form.loads && form.stores)
                && throughput <= SLOWEST_MIXED
                && capacity(throughput).is_some()
        });
        all.sort_by_cached_key(|&at| {
            let (group, form) = (&self.groups[at], &catalog.forms[self.first(at).0]);
            let (ports, cycles) = capacity(group.throughput).unwrap_or_default();
            let is_slow = cycles > 1;
            let sources = form.slots.iter().filter(|it| it.is_source()).count();
            let rank = (
                is_slow,
                form.dialect != 0,
                !is_plain(catalog, group.members[0]),
                form.loads || form.stores,
                form.stores,
            );
            let load = if form.loads { (sources, group.longest_latency().round() as u32) } else { (0, 0) };
            (
                rank,
                std::cmp::Reverse(if is_slow { 0 } else { ports }),
                load,
                std::cmp::Reverse(group.members.len()),
            )
        });
        all
    }

    fn find_width(&mut self) -> Outcome<()> {
        let catalog = self.bench.catalog;
        // The quickest of each bank, and the quickest load, are unlikely to share a unit.
        let mut quickest: OrderedMap<Option<usize>, (usize, f64)> = OrderedMap::default();
        for at in self.candidates() {
            let form = &catalog.forms[self.first(at).0];
            let is_eliminated = self.groups[at].longest_latency() < 0.5;
            if let Slot::Result { bank } = form.slots[0]
                && form.dialect == 0
                && !form.stores
                && !is_eliminated
                && is_plain(catalog, self.first(at).0)
                && self.first(at).1 < 1.1
            {
                quickest.entry((!form.loads).then_some(bank)).or_insert(self.first(at));
            }
        }
        let quickest: Vec<(usize, f64)> = quickest.into_values().take(4).collect();
        let subset = |bits: usize| -> Vec<_> {
            (0..quickest.len()).filter(|at| bits >> at & 1 == 1).map(|at| quickest[at]).collect()
        };
        let recipes: Vec<Recipe> = (1..1 << quickest.len()).map(|bits| balanced(&subset(bits))).collect();
        let figures = self.bench.figures(recipes.iter().map(|it| Some(catalog.stream(it))).collect())?;
        let rate = |(recipe, cycles): (&Recipe, Option<f64>)| {
            Some(f64::from(recipe.iter().map(|it| it.1).sum::<u32>()) / cycles?)
        };
        let widest = recipes.iter().zip(figures).filter_map(rate).fold(1.0, f64::max);
        // The loop's own instructions take a little of it.
        self.map.width = (widest * 1.03).round() as u32;
        self.filler = quickest.iter().map(|it| it.0).collect();
        Ok(())
    }

    fn find_blockers(&mut self) -> Outcome<()> {
        let candidates = self.candidates();
        self.bench.begin("finding ports", candidates.len() * MOST_BLOCKERS / 2, 0.55);
        let mut known: Vec<Mix> = Vec::new();
        let mut timed_until = 0;
        for (place, &group) in candidates.iter().enumerate() {
            // Timing many at once spreads each one's samples over time.
            if place >= timed_until {
                timed_until = candidates.len().min(place + 100 + place / 2);
                self.time(
                    &candidates[place..timed_until]
                        .iter()
                        .flat_map(|&it| self.probes(it))
                        .collect::<Vec<_>>(),
                )?;
            }
            let mut mixes = self.time(&self.probes(group))?;
            mixes.push(self.alone(group));
            let throughput = self.groups[group].throughput;
            let own: Vec<&Mix> = mixes.iter().collect();
            let (usage, loss) = self.map.fit(group, throughput, &own);

            self.map.usages[group] = usage;
            if loss < BLOCKER_GAIN || self.blockers.len() == MOST_BLOCKERS {
                continue;
            }
            let Some((trial, new_loss)) = self.with_new_set(group, &own) else { continue };
            let is_new = !self.map.sets.contains(&trial.sets[self.map.sets.len()]);
            let is_clean = new_loss < (BLOCKER_GAIN + 0.015 * own.len() as f64).max(loss / 3.0);
            if is_new && is_clean && new_loss + BLOCKER_GAIN < loss {
                self.map = trial;
                self.blockers.push(self.first(group));
                known.extend(mixes);
                self.place_sets(&known);
                timed_until = 0;
            }
        }
        Ok(())
    }

    /// The map with a new set whose size explains the group's throughput, and the group's loss on it.
    fn with_new_set(&self, group: usize, mixes: &[&Mix]) -> Option<(PortMap, f64)> {
        let throughput = self.groups[group].throughput;
        let (ports, cycles) = capacity(throughput)?;
        let used = self.map.sets.iter().fold(0, |all, it| all | it);
        if used.count_ones() + ports > u64::BITS {
            return None;
        }
        let mut map = self.map.clone();
        let set = map.sets.len();
        map.sets.push((1 << ports) - 1);
        map.set_domains.push(if map.domains[group] & MEMORY != 0 { MEMORY } else { map.domains[group] });
        map.usages[group] = Usage::default().with(set, cycles);
        map.place(set, mixes);
        let (usage, loss) = map.fit(group, throughput, mixes);
        let is_blocker = usage.claims.iter().any(|claim| claim.set == set && claim.cycles == cycles)
            && usage.micro_ops <= 2;
        map.usages[group] = usage;
        is_blocker.then_some((map, loss))
    }

    /// Each set was placed before the later ones were known.
    fn place_sets(&mut self, mixes: &[Mix]) {
        for set in 1..self.map.sets.len() {
            let takes_set = |mix: &&Mix| {
                mix.parts.iter().any(|it| self.map.usages[it.0].claims.iter().any(|it| it.set == set))
            };
            let own: Vec<&Mix> = mixes.iter().filter(takes_set).collect();
            self.map.place(set, &own);
        }
    }

    fn split_groups(&mut self) -> Outcome<Vec<Mix>> {
        let catalog = self.bench.catalog;
        self.bench.begin("timing mixes", self.groups.len() * self.blockers.len() * 3 / 2, 0.88);
        let (width, filler, blockers) = (self.map.width, self.filler.clone(), self.blockers.clone());
        let blocks = |group: &Group, form| {
            streams(catalog, &probes(catalog, (form, group.throughput), width, &filler, &blockers))
        };
        let (groups, figures): (Vec<_>, Vec<_>) =
            survey::split(self.bench, self.groups.clone(), 0.15, &blocks)?.into_iter().unzip();
        self.adopt(groups);
        let mut mixes = Vec::new();
        for (group, figures) in figures.iter().enumerate() {
            mixes.push(self.alone(group));
            mixes.extend(self.mixes(&self.probes(group), figures));
        }
        Ok(mixes)
    }

    fn random_mixes(&mut self) -> Outcome<Vec<Mix>> {
        let catalog = self.bench.catalog;
        let mut common: Vec<(usize, f64)> = (0..self.groups.len()).map(|at| self.first(at)).collect();
        common.retain(|&(form, throughput)| throughput <= SLOWEST_COMMON && is_plain(catalog, form));
        let partners: Vec<_> =
            self.blockers.iter().copied().filter(|it| it.1 < 1.1 && is_plain(catalog, it.0)).collect();
        self.bench.begin("fitting mixed blocks", common.len() * RANDOM_MIXES_EACH, 0.96);
        let mut random = fastrand::Rng::with_seed(1);
        let mut recipes = Vec::new();
        // Blockers get more, since those place the sets.
        let owners = common.iter().chain(partners.iter().cycle().take(8 * partners.len()));
        for &own in owners.flat_map(|own| [own; RANDOM_MIXES_EACH]) {
            let count = random.usize(2..=3);
            let mut parts = random.choose_multiple(partners.iter().copied(), count);
            parts.push(own);
            recipes.push(Some(balanced(&parts)).filter(|it| can_mix(catalog, it)));
        }
        self.time(&recipes)
    }

    /// Blockers and helpers go first, each on mixes of their own kind, since all others are fitted beside them.
    fn fit(&mut self, mixes: &[Mix]) {
        let mut is_reference = vec![false; self.groups.len()];
        let mut of_group: Vec<Vec<&Mix>> = vec![Vec::new(); self.groups.len()];
        for mix in mixes {
            // A mix is about its last part.
            if let Some((own, others)) = mix.parts.split_last() {
                of_group[own.0].push(mix);
                others.iter().for_each(|it| is_reference[it.0] = true);
            }
        }
        let among: Vec<Mix> =
            mixes.iter().filter(|mix| mix.parts.iter().all(|it| is_reference[it.0])).cloned().collect();
        self.map.first_set = SPARE + 1;
        for _ in 0..2 {
            for group in (0..self.groups.len()).filter(|&at| is_reference[at]) {
                let own: Vec<&Mix> =
                    among.iter().filter(|mix| mix.parts.iter().any(|it| it.0 == group)).collect();
                self.map.usages[group] = self.map.fit(group, self.groups[group].throughput, &own).0;
            }
            self.place_sets(&among);
        }
        self.map.first_set = SPARE;
        let (map, groups) = (&self.map, &self.groups);
        let fit = |at: usize| {
            if is_reference[at] {
                map.usages[at].clone()
            } else {
                map.fit(at, groups[at].throughput, &of_group[at]).0
            }
        };
        self.map.usages = (0..groups.len()).into_par_iter().map(fit).collect();
    }
}

/// The ports and the cycles on each that give a throughput, if it is that of one resource.
fn capacity(throughput: f64) -> Option<(u32, u32)> {
    let near = |value: f64, tolerance: f64| {
        ((value - value.round()).abs() <= tolerance).then_some(value.round() as u32)
    };
    if throughput < 1.1 {
        // A core rarely keeps all of its ports busy.
        let ports = (0.97 / throughput).ceil();
        (ports * throughput < 1.18 && ports <= MOST_PORTS).then_some((ports as u32, 1))
    } else if throughput < 2.4 {
        None
    } else {
        near(throughput, 0.12).map(|cycles| (1, cycles)).or_else(|| Some((2, near(2.0 * throughput, 0.24)?)))
    }
}
