//! Compares the bypass term of distances: the cycles that each read gains from each write.
//!
//! Tags can be renamed, split and merged freely, so only their effect counts.
//!
//! 1. For each operand in each pair of cases, note the tags of the rules that count, old and new.
//!    Operands that say the same are grouped.
//! 2. Work out the term, on both sides, for each group of reads with the groups of writes that share a tag with it.
//! 3. Where it differs, put the change down to the write if that left its tag's company, and to the
//!    read if that asks for something else.

use super::cases::CasePair;
use super::facts::{self, Fact};
use super::labels::Labels;
use super::{Change, Side, quote, quote_set};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::model::{Path, Role, Tie, Verb};
use crate::runtime::{Protection, terms};
use std::collections::{BTreeMap, BTreeSet};

/// The tags of one tie, sorted: a write's with 0, a read's with their gains.
type Tags<'a> = Vec<(&'a str, i32)>;
/// One entry for each behavior that differs in nothing else.
type Ways<'a> = BTreeSet<Tags<'a>>;

/// Identifies a read or write on both sides, even if its phase changes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct OperandAt<'a> {
    operand: String,
    unit: Option<&'a str>,
    /// Its behavior's place among the unit's distinct ones.
    behavior: usize,
    /// Counts the operand's computed phases from 1.
    computed: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Versions<'a> {
    old: Ways<'a>,
    new: Ways<'a>,
}

struct User<'a> {
    /// The caller's number for the instructions, and the pair of cases among theirs.
    subject: usize,
    case: usize,
    place: OperandAt<'a>,
}

/// The reads, or the writes, of all instructions.
struct Ends<'a> {
    role: Role,
    groups: OrderedMap<Versions<'a>, Vec<User<'a>>>,
    /// Those that only the old side has, and those that only the new one has.
    strays: [BTreeSet<Ways<'a>>; 2],
}

/// The two ends of one kind of distance.
struct Link<'a> {
    writes: Ends<'a>,
    reads: Ends<'a>,
}

pub struct Bypasses<'a> {
    sides: [Side<'a>; 2],
    labels: &'a [Labels; 2],
    dependences: Vec<Link<'a>>,
}

/// By the caller's number: each change, with the pairs of cases in which it holds.
pub type Changes = Map<usize, OrderedMap<Change, BTreeSet<usize>>>;

impl<'a> Bypasses<'a> {
    pub fn new(sides: [Side<'a>; 2], labels: &'a [Labels; 2]) -> Self {
        let ends = |role| Ends { role, groups: OrderedMap::default(), strays: Default::default() };
        let mut dependences = vec![Link { writes: ends(Role::PRODUCER), reads: ends(Role::CONSUMER) }];
        // Where nothing stalls, a bypass also lengthens a write after a read.
        if sides.iter().any(|side| side.queries.protection() != Protection::Protected) {
            dependences.push(Link {
                writes: ends(Role { admits: Verb::writes, writes: true, latest: false }),
                reads: ends(Role { latest: true, ..Role::CONSUMER }),
            });
        }
        Bypasses { sides, labels, dependences }
    }

    /// With `arms_alone`, the pairs are of arms, so a rule that one side lacks may show in no other way.
    pub fn add(&mut self, subject: usize, pairs: &[CasePair<'a>], arms_alone: bool) {
        for (case, pair) in pairs.iter().enumerate() {
            let ranks = [0, 1].map(|at| ranks(self.sides[at], &self.labels[at], &pair.paths[at]));
            for ends in self.dependences.iter_mut().flat_map(|it| [&mut it.writes, &mut it.reads]) {
                let [mut old, mut new] = [0, 1].map(|at| {
                    places(self.sides[at], &self.labels[at], &pair.paths[at], &ranks[at], ends.role)
                });
                if arms_alone {
                    for place in old.keys().chain(new.keys()).cloned().collect::<Vec<_>>() {
                        old.entry(place.clone()).or_insert_with(|| Ways::from([Tags::new()]));
                        new.entry(place).or_insert_with(|| Ways::from([Tags::new()]));
                    }
                }
                for (place, old) in old {
                    match new.remove(&place) {
                        Some(new) => ends.groups.entry(Versions { old, new }).or_default().push(User {
                            subject,
                            case,
                            place,
                        }),
                        None => _ = ends.strays[0].insert(old),
                    }
                }
                ends.strays[1].extend(new.into_values());
            }
        }
    }

    pub fn finish(self) -> Changes {
        let mut changes = Changes::default();
        for dependence in self.dependences {
            dependence.compare(&mut changes);
        }
        changes
    }
}

/// Each path's place among the distinct ones of its unit.
fn ranks(side: Side, labels: &Labels, paths: &[Path]) -> Vec<usize> {
    if paths.len() == 1 {
        return vec![0];
    }
    let described = paths.iter().map(|path| facts::describe(side, labels, path.behavior, &path.flattened()));
    let keys: Vec<(Option<&str>, Vec<Fact>)> = described.map(|one| (one.unit, one.facts)).collect();
    let distinct: BTreeSet<_> = keys.iter().collect();
    let rank = |own: &(Option<&str>, Vec<Fact>)| {
        distinct.iter().filter(|other| other.0 == own.0 && other.1 < own.1).count()
    };
    keys.iter().map(rank).collect()
}

fn places<'a>(
    side: Side<'a>,
    labels: &'a Labels,
    paths: &[Path],
    ranks: &[usize],
    role: Role,
) -> BTreeMap<OperandAt<'a>, Ways<'a>> {
    let names = &*side.model.names;
    let mut places = BTreeMap::<_, Ways>::new();
    for (path, &behavior) in paths.iter().zip(ranks) {
        let shape = side.model.class_shape(path.behavior.class);
        let unit = path.behavior.unit.map(|unit| labels.units[unit].as_str());
        let accesses =
            path.parts.iter().flat_map(|part| &part.body.accesses).filter(|it| (role.admits)(it.verb));
        for target in accesses.clone().map(|access| access.target).collect::<OrderedSet<_>>() {
            // Which of its computed phases counts is not known, so each is compared on its own.
            let own =
                accesses.clone().filter(|access| access.target == target && access.phase.fixed().is_none());
            let computed: OrderedSet<_> = own.map(|access| &access.phase).collect();
            let mut ties = path.ties(target, role, &mut |access| access.phase.fixed().map(i64::from));
            for &phase in &computed {
                ties.extend(path.ties(target, role, &mut |access| (access.phase == *phase).then_some(0)));
            }
            for (computed, tie) in ties.iter().enumerate() {
                let Some(tie) = tie else { continue };
                let place =
                    OperandAt { operand: quote(shape.target_name(names, target)), unit, behavior, computed };
                places.entry(place).or_default().insert(tags(side, tie, role));
            }
        }
    }
    places
}

fn tags<'a>(side: Side<'a>, tie: &Tie, role: Role) -> Tags<'a> {
    sorted(tie.tags(role).into_iter().map(|(tag, gain)| (&side.model.names[tag], gain)))
}

fn sorted<'a>(tags: impl Iterator<Item = (&'a str, i32)>) -> Tags<'a> {
    Vec::from_iter(tags.collect::<BTreeSet<_>>())
}

/// The values that the term can have.
fn gains(write: &Ways, read: &Ways) -> BTreeSet<i32> {
    let mut gains = BTreeSet::new();
    for write in write {
        for read in read {
            gains.insert(terms::bypass(&write[..], &read[..]).map_or(0, |gain| gain.cycles));
        }
    }
    gains
}

fn names<'a>(ways: &Ways<'a>) -> impl Iterator<Item = &'a str> {
    ways.iter().flatten().map(|&(tag, _)| tag)
}

/// What became of each old tag.
struct Successors<'a>(Map<&'a str, &'a str>);

impl<'a> Successors<'a> {
    fn rename(&self, ways: &Ways<'a>) -> Ways<'a> {
        let entry = |&(tag, gain): &(&'a str, i32)| (*self.0.get(tag).unwrap_or(&tag), gain);
        ways.iter().map(|tags| sorted(tags.iter().map(entry))).collect()
    }
}

/// The groups of writes by their tags, on each side. A read gains nothing from a write whose tags it does not name.
struct Writers<'a> {
    all: [Map<&'a str, Vec<usize>>; 2],
    /// Only those whose two versions differ.
    changed: [Map<&'a str, Vec<usize>>; 2],
}

impl<'a> Writers<'a> {
    fn new(writes: &Ends<'a>) -> Self {
        let mut writers = Writers { all: Default::default(), changed: Default::default() };
        for (group, write) in writes.groups.keys().enumerate() {
            for (side, ways) in [&write.old, &write.new].into_iter().enumerate() {
                for tag in names(ways) {
                    writers.all[side].entry(tag).or_default().push(group);
                    if write.old != write.new {
                        writers.changed[side].entry(tag).or_default().push(group);
                    }
                }
            }
        }
        writers
    }

    /// Those from which the read's gain may have changed.
    fn partners(&self, read: &Versions<'a>) -> BTreeSet<usize> {
        let by_tag = if read.old == read.new { &self.changed } else { &self.all };
        let mut groups = BTreeSet::new();
        for (by_tag, ways) in by_tag.iter().zip([&read.old, &read.new]) {
            groups.extend(names(ways).filter_map(|tag| by_tag.get(tag)).flatten());
        }
        groups
    }
}

impl<'a> Link<'a> {
    /// A tag stays itself if any write keeps it, and else becomes what most of its writes have.
    fn successors(&self) -> Successors<'a> {
        let mut votes = OrderedMap::<_, OrderedMap<_, usize>>::default();
        for (versions, users) in &self.writes.groups {
            for was in names(&versions.old) {
                for is in names(&versions.new) {
                    *votes.entry(was).or_default().entry(is).or_default() += users.len();
                }
            }
        }
        let in_use =
            |ends: &Ends<'a>| ends.groups.keys().flat_map(|it| names(&it.new)).collect::<OrderedSet<_>>();
        let asked = in_use(&self.reads);
        let written = in_use(&self.writes);
        let mut successors = Map::default();
        for (was, votes) in votes {
            // A tag that reads still ask for has lost its writes, and was not renamed.
            if written.contains(was) || !asked.contains(was) {
                let winner = votes.into_iter().max_by_key(|&(is, count)| (is == was, count, is));
                successors.extend(winner.map(|(is, _)| (was, is)));
            }
        }
        Successors(successors)
    }

    fn compare(mut self, changes: &mut Changes) {
        let successors = self.successors();
        // An instruction that changed in other ways still shows what its partners' changes do.
        for ends in [&mut self.writes, &mut self.reads] {
            for old in &ends.strays[0] {
                let new = successors.rename(old);
                if ends.strays[1].contains(&new) {
                    ends.groups.entry(Versions { old: old.clone(), new }).or_default();
                }
            }
        }
        let mut retagged = vec![false; self.writes.groups.len()];
        let writes: Vec<_> = self.writes.groups.keys().collect();
        let writers = Writers::new(&self.writes);
        for (read, users) in &self.reads.groups {
            let mut sources = BTreeMap::<_, Vec<_>>::new();
            for group in writers.partners(read) {
                let write = writes[group];
                let before = gains(&write.old, &read.old);
                let after = gains(&write.new, &read.new);
                if before == after {
                    continue;
                }
                let with_old_write = gains(&successors.rename(&write.old), &read.new);
                let with_old_read = gains(&write.new, &successors.rename(&read.old));
                let write_differs = with_old_write != after;
                retagged[group] |= write_differs;
                if !write_differs || with_old_write != before || with_old_read != after {
                    let tags = if names(&write.new).next().is_some() { &write.new } else { &write.old };
                    sources.entry([before, after]).or_default().extend(names(tags));
                }
            }
            for (cycles, tags) in sources {
                let values = cycles
                    .map(|gains| Some(gains.iter().map(i32::to_string).collect::<Vec<_>>().join(" or ")));
                let what = format!("bypass from {}", quote_set(tags, ", ").unwrap_or_default());
                report(users, &what, values, changes);
            }
        }
        for ((write, users), retagged) in self.writes.groups.iter().zip(retagged) {
            if retagged {
                let values = [&write.old, &write.new].map(|ways| quote_set(names(ways), ", "));
                report(users, "tagged", values, changes);
            }
        }
    }
}

fn report(users: &[User], what: &str, [old, new]: [Option<String>; 2], changes: &mut Changes) {
    for User { subject, case, place } in users {
        let change = Change {
            what: format!("{} {what}", place.operand),
            old: old.clone(),
            new: new.clone(),
            unit: place.unit.map(str::to_owned),
            when: None,
        };
        changes.entry(*subject).or_default().entry(change).or_default().insert(*case);
    }
}
