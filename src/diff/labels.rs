//! Matches the units and kinds of unit of two CPUs, and gives each match one name: the new side's.

use super::{ClassPairs, Side, quote_set};
use crate::id::{IdVec, Map, Set};
use crate::model::{Behavior, KindId, UnitId};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::successors;

pub struct Labels {
    pub units: IdVec<UnitId, String>,
    /// Only for the kinds that some `fus` rule claims; the others are mere templates.
    pub kinds: Map<KindId, String>,
    /// The old side's units that were renamed and also gained or lost instructions.
    pub reassigned: Set<UnitId>,
}

pub fn assign(sides: [Side; 2], classes: &ClassPairs) -> [Labels; 2] {
    let mut labels = sides.map(|Side { model, cpu, .. }| Labels {
        units: cpu.machine.units.ids().map(|id| cpu.machine.unit_name(&model.names, id)).collect(),
        kinds: Map::default(),
        reassigned: Set::default(),
    });
    match_renamed_units(sides, classes, &mut labels);
    match_kinds(sides, &mut labels);
    labels
}

impl Labels {
    /// The instances of a kind.
    pub fn instances(&self, side: Side, kind: KindId) -> String {
        let units = side.cpu.machine.kinds[kind].instances.iter().map(|&unit| &self.units[unit]);
        quote_set(units, ", ").unwrap_or_default()
    }
}

fn claimed_kinds(behavior: &Behavior) -> Vec<KindId> {
    let mut kinds = Vec::new();
    behavior.body.walk(&mut |body| {
        kinds.extend(body.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind));
    });
    kinds
}

/// A unit that lost its name is the one with a new name that serves the same instructions, or most of them.
fn match_renamed_units(sides: [Side; 2], classes: &ClassPairs, labels: &mut [Labels; 2]) {
    let strays = [0, 1].map(|side| {
        let others: Set<_> = labels[1 - side].units.iter().collect();
        let mut own: Vec<_> = labels[side].units.entries().filter(|unit| !others.contains(unit.1)).collect();
        own.sort_by_key(|unit| unit.1);
        own.into_iter().map(|unit| unit.0).collect::<Vec<_>>()
    });
    if strays.iter().any(Vec::is_empty) {
        return;
    }
    let served = [0, 1].map(|side| {
        let cpu = sides[side].cpu;
        let units = cpu.behaviors.map(|behavior| {
            let claimed =
                claimed_kinds(behavior).into_iter().flat_map(|kind| &cpu.machine.kinds[kind].instances);
            claimed.copied().chain(behavior.unit).collect::<Vec<_>>()
        });
        let mut served = cpu.machine.units.map(|_| Vec::new());
        for (index, pair) in classes.keys().enumerate() {
            for &unit in cpu.row(pair[side]).iter().flat_map(|&behavior| &units[behavior]) {
                if served[unit].last() != Some(&index) {
                    served[unit].push(index);
                }
            }
        }
        served
    });
    let mut waiting = Map::<_, Vec<_>>::default();
    strays[1].iter().rev().for_each(|&unit| waiting.entry(&served[1][unit]).or_default().push(unit));
    let [mut lost, mut gained] = strays;
    let mut taken = Set::default();
    lost.retain(|&old| {
        let Some(new) = waiting.get_mut(&served[0][old]).and_then(Vec::pop) else { return true };
        labels[0].units[old] = labels[1].units[new].clone();
        taken.insert(new);
        false
    });
    gained.retain(|new| !taken.contains(new));
    let sizes: Vec<usize> = classes.values().map(Vec::len).collect();
    for [old, new] in likely_renames([&lost, &gained], &served, &sizes) {
        if !labels[0].reassigned.contains(&old) && taken.insert(new) {
            labels[0].units[old] = labels[1].units[new].clone();
            labels[0].reassigned.insert(old);
        }
    }
}

/// The pairs of an old and a new unit that share at least half of the instructions that either serves, best
/// first. `served` has each unit's classes in order, and `sizes` the number of instructions in each class.
fn likely_renames(
    strays: [&[UnitId]; 2],
    served: &[IdVec<UnitId, Vec<usize>>; 2],
    sizes: &[usize],
) -> Vec<[UnitId; 2]> {
    const PARTS: usize = 1_000_000;
    let size = |classes: &[usize]| classes.iter().map(|&class| sizes[class]).sum::<usize>();
    let new_sizes: Vec<_> = strays[1].iter().map(|&new| size(&served[1][new])).collect();
    let mut servers = vec![Vec::new(); sizes.len()];
    for (place, &new) in strays[1].iter().enumerate() {
        served[1][new].iter().for_each(|&class| servers[class].push(place));
    }
    let mut pairs = Vec::new();
    for &old in strays[0] {
        let mut shared = BTreeMap::<usize, usize>::new();
        for &class in &served[0][old] {
            servers[class].iter().for_each(|&place| *shared.entry(place).or_default() += sizes[class]);
        }
        let old_size = size(&served[0][old]);
        for (place, both) in shared {
            let either = old_size + new_sizes[place] - both;
            if 2 * both >= either {
                pairs.push((both * PARTS / either, [old, strays[1][place]]));
            }
        }
    }
    pairs.sort_by_key(|&(share, _)| Reverse(share));
    pairs.into_iter().map(|(_, pair)| pair).collect()
}

/// All that a claim on a kind means: its instances and buffer, then those of each `Super`.
type Meaning = Vec<(String, Option<u32>)>;

/// The claimed kinds, by meaning and then by name.
fn meanings<'a>(side: Side<'a>, labels: &Labels) -> Vec<(Meaning, BTreeMap<&'a str, KindId>)> {
    let kinds = &side.cpu.machine.kinds;
    let chain = |kind| successors(Some(kind), |&kind| kinds[kind].parent);
    let claimed: Set<_> = side.cpu.behaviors.iter().flat_map(claimed_kinds).flat_map(chain).collect();
    let mut meanings = BTreeMap::<Meaning, BTreeMap<_, _>>::new();
    for kind in claimed {
        let meaning = chain(kind).map(|kind| (labels.instances(side, kind), kinds[kind].buffer)).collect();
        meanings.entry(meaning).or_default().insert(side.model.text(kinds[kind].name), kind);
    }
    meanings.into_iter().collect()
}

fn match_kinds(sides: [Side; 2], labels: &mut [Labels; 2]) {
    let [mut old, new] = [0, 1].map(|side| meanings(sides[side], &labels[side]));
    let name = |kinds: &BTreeMap<&str, KindId>| kinds.keys().next().copied().unwrap_or_default().to_owned();
    let mut label = |side: usize, kinds: &BTreeMap<&str, KindId>, name: String| {
        labels[side].kinds.extend(kinds.values().map(|&kind| (kind, name.clone())));
    };
    new.iter().for_each(|(_, kinds)| label(1, kinds, name(kinds)));
    let mut free: Vec<_> = new.iter().collect();
    // The surest evidence first: the same meaning, the same name, the same instances.
    for round in 0..3 {
        old.retain(|(meaning, kinds)| {
            let found = free.iter().position(|(other, others)| match round {
                0 => meaning == other,
                1 => kinds.keys().any(|name| others.contains_key(name)),
                _ => meaning[0].0 == other[0].0,
            });
            found.map(|at| label(0, kinds, name(&free.remove(at).1))).is_none()
        });
    }
    for (_, kinds) in &old {
        let taken = new.iter().any(|(_, others)| name(others) == name(kinds));
        label(0, kinds, name(kinds) + if taken { " (old)" } else { "" });
    }
}
