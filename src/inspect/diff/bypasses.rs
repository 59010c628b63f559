//! Compares tags and bypasses by their effect: the cycles that each read gains from each write.
//!
//! Tags can be renamed, split and merged freely. Where a gain differs, the change is put down to
//! the write if it left its tag's company, and to the read if it asks for something else.

use super::facts::Described;
use super::{Change, Side, quote_set};
use crate::id::{Map, OrderedMap};
use std::collections::{BTreeMap, BTreeSet};

/// The cycles that a read gains from each tag. A write's tags stand here with 0.
type Tags<'a> = BTreeMap<&'a str, i32>;
/// One entry for each behavior that differs in nothing else.
type Ways<'a> = BTreeSet<Tags<'a>>;

/// Places, each with the number of its case.
type Users<'a> = Vec<(usize, Place<'a>)>;

/// Identifies a read or write on both sides, even if its phase changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    writes: bool,
    operand: &'a str,
    when: &'a str,
    unit: Option<&'a str>,
    /// Its place among the unit's distinct behaviors, and among the operand's phases.
    ranks: [usize; 2],
}

impl Place<'_> {
    /// Whether this is the same rule as `outer`, moved into an arm of an `if`.
    fn is_within(&self, outer: &Place) -> bool {
        let required = |term| self.when.split(" && ").any(|own| own == term);
        Place { when: outer.when, ..*self } == *outer && outer.when.split_terminator(" && ").all(required)
    }
}

fn places<'a>(side: Side<'a>, behaviors: &[&'a Described<'a>]) -> BTreeMap<Place<'a>, Ways<'a>> {
    let distinct: BTreeSet<_> = behaviors.iter().map(|one| (one.unit, &one.facts)).collect();
    let mut places = BTreeMap::<_, Ways>::new();
    for behavior in behaviors {
        let unit = behavior.unit;
        let rank = distinct.iter().filter(|other| other.0 == unit && other.1 < &behavior.facts).count();
        let mut operands = BTreeMap::<_, BTreeMap<_, Tags>>::new();
        for end in &behavior.endpoints {
            let phases = operands.entry((end.writes, &*end.operand, &*end.when)).or_default();
            let tags = phases.entry((end.phase.len(), &end.phase)).or_default();
            if end.writes {
                tags.extend(end.rule.tag.map(|tag| (side.program.text(tag), 0)));
            } else if let Some((from, cycles)) = &end.rule.bypass {
                for &tag in from {
                    let gain = tags.entry(side.program.text(tag)).or_insert(*cycles);
                    *gain = (*gain).max(*cycles);
                }
            }
        }
        for ((writes, operand, when), phases) in operands {
            for (index, tags) in phases.into_values().enumerate() {
                places
                    .entry(Place { writes, operand, when, unit, ranks: [rank, index] })
                    .or_default()
                    .insert(tags);
            }
        }
    }
    places
}

fn gains(write: &Ways, read: &Ways) -> BTreeSet<i32> {
    let gain =
        |write: &Tags, read: &Tags| write.keys().filter_map(|tag| read.get(tag)).max().map_or(0, |&it| it);
    write.iter().flat_map(|write| read.iter().map(move |read| gain(write, read))).collect()
}

fn names<'a>(ways: &Ways<'a>) -> impl Iterator<Item = &'a str> {
    ways.iter().flat_map(|tags| tags.keys().copied())
}

/// The reads and writes of all instructions, grouped by what they say on the two sides.
#[derive(Default)]
pub struct Survey<'a> {
    /// Reads, then writes.
    matched: [OrderedMap<[Ways<'a>; 2], Users<'a>>; 2],
    /// Reads, then writes, that only the old or only the new side has.
    strays: [[BTreeSet<Ways<'a>>; 2]; 2],
}

impl<'a> Survey<'a> {
    pub fn add(&mut self, case: usize, sides: [Side<'a>; 2], behaviors: &[Vec<&'a Described<'a>>; 2]) {
        let mut ends = behaviors.iter().flatten().flat_map(|one| &one.endpoints);
        if ends.all(|end| end.rule.tag.is_none() && end.rule.bypass.is_none()) {
            return;
        }
        let places = [0, 1].map(|side| places(sides[side], &behaviors[side]));
        for side in 0..2 {
            let (own, others) = (&places[side], &places[1 - side]);
            for (place, ways) in own {
                let role = usize::from(place.writes);
                let partner = others.get(place).or_else(|| {
                    let mut unmatched = others.iter().filter(|(other, _)| !own.contains_key(other));
                    unmatched.find(|(other, _)| place.is_within(other)).map(|entry| entry.1)
                });
                match partner {
                    None => _ = self.strays[role][side].insert(ways.clone()),
                    Some(_) if side == 1 && others.contains_key(place) => {}
                    Some(partner) => {
                        let mut pair = [ways.clone(), partner.clone()];
                        pair.rotate_left(side);
                        self.matched[role].entry(pair).or_default().push((case, *place));
                    }
                }
            }
        }
    }

    /// What became of each old tag: itself if any write keeps it, else what most of its writes have.
    fn successors(&self) -> Map<&'a str, &'a str> {
        let mut votes = BTreeMap::<_, BTreeMap<_, usize>>::new();
        for ([old, new], users) in &self.matched[1] {
            for (was, is) in names(old).flat_map(|was| names(new).map(move |is| (was, is))) {
                *votes.entry(was).or_default().entry(is).or_default() += users.len();
            }
        }
        // A tag that reads still ask for has lost its writes, and was not renamed.
        let asked: BTreeSet<_> = self.matched[0].keys().flat_map(|[_, new]| names(new)).collect();
        let written: BTreeSet<_> = self.matched[1].keys().flat_map(|[_, new]| names(new)).collect();
        votes.retain(|was, _| written.contains(was) || !asked.contains(was));
        let winner = |(was, votes): (&'a str, BTreeMap<&'a str, usize>)| {
            Some((was, votes.into_iter().max_by_key(|&(is, count)| (is == was, count))?.0))
        };
        votes.into_iter().filter_map(winner).collect()
    }

    /// The changes, by case. Their `when` is the text of a `Condition`.
    pub fn finish(mut self) -> Map<usize, Vec<Change>> {
        let successors = self.successors();
        let renamed = |ways: &Ways<'a>| -> Ways<'a> {
            let entry = |(&tag, &gain): (&&'a str, &i32)| (*successors.get(tag).unwrap_or(&tag), gain);
            ways.iter().map(|tags| tags.iter().map(entry).collect()).collect()
        };
        // An instruction that changed in other ways still shows what its partners' changes do.
        for (matched, [old, new]) in self.matched.iter_mut().zip(&self.strays) {
            for was in old.iter().filter(|was| new.contains(&renamed(was))) {
                matched.entry([was.clone(), renamed(was)]).or_default();
            }
        }
        let [reads, writes] = &self.matched;
        let mut retagged = vec![false; writes.len()];
        let mut changes = Map::<_, Vec<_>>::default();
        let mut report = |users: &[(usize, Place)], what: &str, old: Option<String>, new: Option<String>| {
            for (case, place) in users {
                changes.entry(*case).or_default().push(Change {
                    what: format!("{} {what}", place.operand),
                    old: old.clone(),
                    new: new.clone(),
                    unit: place.unit.map(str::to_owned),
                    when: (!place.when.is_empty()).then(|| place.when.to_owned()),
                });
            }
        };
        for ([old_read, new_read], users) in reads {
            let mut sources = BTreeMap::<_, Vec<_>>::new();
            for ([old_write, new_write], retagged) in writes.keys().zip(&mut retagged) {
                let (before, after) = (gains(old_write, old_read), gains(new_write, new_read));
                if before == after {
                    continue;
                }
                let write_differs = gains(&renamed(old_write), new_read) != after;
                let read_differs = gains(&renamed(old_write), new_read) != before
                    || gains(new_write, &renamed(old_read)) != after;
                *retagged |= write_differs;
                if read_differs || !write_differs {
                    let tags = if names(new_write).next().is_some() { new_write } else { old_write };
                    sources.entry([before, after]).or_default().extend(names(tags));
                }
            }
            for (cycles, tags) in sources {
                let [old, new] = cycles
                    .map(|gains| Some(gains.iter().map(i32::to_string).collect::<Vec<_>>().join(" or ")));
                report(
                    users,
                    &format!("bypass from {}", quote_set(tags, ", ").unwrap_or_default()),
                    old,
                    new,
                );
            }
        }
        for ((ways, users), _) in writes.iter().zip(retagged).filter(|entry| entry.1) {
            let [old, new] = ways.each_ref().map(|ways| quote_set(names(ways), ", "));
            report(users, "tagged", old, new);
        }
        changes
    }
}
