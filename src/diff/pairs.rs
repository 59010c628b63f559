//! Compares the distances that two CPUs state for pairs of instructions.

use super::{Change, Side, quote};
use crate::id::{Map, OrderedSet};
use crate::model::{Hazard, InstructionId, PairGroup};
use std::collections::BTreeMap;

/// Instructions that no statement on either side tells apart.
struct Alike<'a> {
    ids: [InstructionId; 2],
    first_name: &'a str,
    count: usize,
}

impl Alike<'_> {
    fn words(&self) -> String {
        match self.count - 1 {
            0 => quote(self.first_name),
            more => format!("{} and {more} more", quote(self.first_name)),
        }
    }
}

/// `shared` has each instruction of both descriptions, with its id in each.
pub fn compare(sides: [Side; 2], shared: &[[InstructionId; 2]]) -> Vec<Change> {
    if sides.iter().all(|side| side.cpu.machine.pair_distances.is_empty()) {
        return Vec::new();
    }
    let mut alike = BTreeMap::<[Option<PairGroup>; 2], Alike>::new();
    for &ids in shared {
        let name = sides[1].model.instruction_name(ids[1]);
        let groups = [0, 1].map(|at| sides[at].model.pair_group(ids[at]));
        let entry = alike.entry(groups).or_insert(Alike { ids, first_name: name, count: 0 });
        entry.first_name = entry.first_name.min(name);
        entry.count += 1;
    }
    let mut parts: Vec<_> = alike.into_iter().collect();
    parts.sort_by_key(|(_, part)| part.first_name);
    let mut stated = OrderedSet::<(Hazard, usize, usize)>::default();
    for (at, side) in sides.iter().enumerate() {
        let mut places: Map<Option<PairGroup>, Vec<usize>> = Map::default();
        for (place, (groups, _)) in parts.iter().enumerate() {
            places.entry(groups[at]).or_default().push(place);
        }
        let within = |group| places.get(&Some(group)).into_iter().flatten().copied();
        for &(hazard, earlier, later) in side.cpu.machine.pair_distances.keys() {
            stated.extend(
                within(earlier).flat_map(|first| within(later).map(move |second| (hazard, first, second))),
            );
        }
    }
    stated.sort_unstable();
    let change = |(hazard, first, second): (Hazard, usize, usize)| {
        let [first, second] = [&parts[first].1, &parts[second].1];
        let [old, new] = [0, 1].map(|at| {
            let Side { model, id, .. } = sides[at];
            model.stated_distance(id, hazard, first.ids[at], second.ids[at]).map(|it| it.cycles.to_string())
        });
        Change::between(
            format!("{} from {} to {}", hazard.name().replace('_', " "), first.words(), second.words()),
            old,
            new,
        )
    };
    stated.into_iter().filter_map(change).collect()
}
