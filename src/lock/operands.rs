//! Says which of an instruction's operands became which.
//!
//! There are two readings. *By name*, an operand is the one with its name, and those that are left pair up by
//! likeness. *By place*, it is the one at its position. Where they differ, the one under which more types, ties
//! and classes stay the same is taken. If nothing tells them apart, the other is kept as a rival, so that a person
//! can be asked wherever it would give another timing.

use super::Version;
use crate::model::{InstructionId, Leaf, Target};
use crate::source::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandMap {
    /// For each old operand, the new one.
    pub successors: Vec<Option<u32>>,
    pub new_count: u32,
    /// Another reading that is as likely.
    pub rival: Option<Box<OperandMap>>,
    /// Some pair is only the likeliest: it could as well be one operand removed and another inserted.
    pub is_guess: bool,
}

impl OperandMap {
    pub fn unchanged(count: usize) -> Self {
        Self::new((0..count as u32).map(Some).collect(), count)
    }

    fn new(successors: Vec<Option<u32>>, new_count: usize) -> Self {
        OperandMap { successors, new_count: new_count as u32, rival: None, is_guess: false }
    }

    /// Variadic operands follow the declared ones.
    pub fn successor(&self, old: u32) -> Option<u32> {
        let variadic = || Some(old - self.successors.len() as u32 + self.new_count);
        self.successors.get(old as usize).map_or_else(variadic, |&new| new)
    }

    pub fn predecessor(&self, new: u32) -> Option<u32> {
        match new.checked_sub(self.new_count) {
            Some(variadic) => Some(self.successors.len() as u32 + variadic),
            None => self.successors.iter().position(|&own| own == Some(new)).map(|old| old as u32),
        }
    }
}

/// An operand, with all that helps to recognize it.
struct Operand<'a> {
    leaf: &'a Leaf,
    path: &'a str,
    ty: &'a str,
    is_tied: bool,
    class: Option<Name>,
}

fn operands<'a>(version: Version<'a>, id: InstructionId) -> Vec<Operand<'a>> {
    let program = version.program;
    let ties = &version.model.traits_of(id).ties;
    let classes = version.operand_classes(id);
    let describe = |(index, leaf): (u32, &'a Leaf)| Operand {
        leaf,
        path: &program.names[leaf.path],
        ty: program.type_name(leaf.ty),
        is_tied: ties.iter().any(|tie| tie.source == index || tie.result == index),
        class: classes.iter().find(|it| it.operand == Target::Operand(index)).map(|it| it.class),
    };
    (0..).zip(&program.shape_of(id).leaves).map(describe).collect()
}

impl Operand<'_> {
    fn can_become(&self, new: &Operand) -> bool {
        let (old, new) = (self.leaf, new.leaf);
        old.direction == new.direction
            && old.is_register() == new.is_register()
            && old.is_implicit() == new.is_implicit()
    }

    fn likeness(&self, new: &Operand) -> u32 {
        let last_step = |path: &'_ str| path.rsplit_once('.').map(|(_, last)| last.to_owned());
        let is_same_part = last_step(self.path).is_some() && last_step(self.path) == last_step(new.path);
        4 * u32::from(is_same_part)
            + 2 * u32::from(self.ty == new.ty)
            + u32::from(self.is_tied == new.is_tied)
            + u32::from(self.class == new.class)
    }
}

pub fn align(versions: [Version; 2], ids: [InstructionId; 2]) -> OperandMap {
    let [old, new] = [0, 1].map(|at| operands(versions[at], ids[at]));
    let by_name = by_name(&old, &new);
    let fits_by_place = old.len() == new.len()
        && old.iter().zip(&new).all(|(old, new)| old.can_become(new))
        && old.iter().zip(&new).all(|(old, new)| !old.leaf.is_implicit() || old.path == new.path);
    let by_place = OperandMap::unchanged(old.len());
    if !fits_by_place || by_name.successors == by_place.successors {
        return by_name;
    }
    // LLVM lists classes by position, so those that stay in their places prove nothing.
    let score = |map: &OperandMap, counts_classes: bool| -> u32 {
        let pairs = old.iter().zip(&map.successors).filter_map(|(old, &to)| Some((old, &new[to? as usize])));
        let agreements = pairs.map(|(old, new)| {
            [old.ty == new.ty, old.is_tied == new.is_tied, !counts_classes || old.class == new.class]
        });
        agreements.flatten().map(u32::from).sum()
    };
    if score(&by_place, false) > score(&by_name, false) {
        return by_place;
    }
    if score(&by_name, true) > score(&by_place, true) {
        return by_name;
    }
    let keeps_names = old.iter().all(|old| new.iter().any(|new| old.path == new.path));
    let (chosen, rival) = if keeps_names { (by_name, by_place) } else { (by_place, by_name) };
    OperandMap { rival: Some(Box::new(rival)), is_guess: false, ..chosen }
}

fn by_name(old: &[Operand], new: &[Operand]) -> OperandMap {
    let mut map = OperandMap::new(vec![None; old.len()], new.len());
    let mut is_taken = vec![false; new.len()];
    // An implicit register can be listed once for each direction, so those that keep theirs go first.
    for keeps_direction in [true, false] {
        for (from, operand) in old.iter().enumerate() {
            let is_namesake = |&to: &usize| {
                let same_way = new[to].leaf.direction == operand.leaf.direction;
                !is_taken[to]
                    && new[to].path == operand.path
                    && (same_way || !keeps_direction && !operand.leaf.is_implicit())
            };
            if let (None, Some(to)) = (map.successors[from], (0..new.len()).find(is_namesake)) {
                (map.successors[from], is_taken[to]) = (Some(to as u32), true);
            }
        }
    }
    let named = map.clone();
    // The gap between the operands that kept their names, in which one stands.
    let old_gap = |from: usize| named.successors[..from].iter().flatten().count();
    let new_gap = |to: usize| named.successors.iter().flatten().filter(|&&own| (own as usize) < to).count();
    let mut pairs = Vec::new();
    for from in (0..old.len()).filter(|&from| named.successors[from].is_none()) {
        for to in (0..new.len()).filter(|&to| !is_taken[to] && old[from].can_become(&new[to])) {
            let likeness = 2 * old[from].likeness(&new[to]) + u32::from(old_gap(from) == new_gap(to));
            pairs.push(Candidate { likeness, from, to });
        }
    }
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.likeness));
    for pair in &pairs {
        if map.successors[pair.from].is_some() || is_taken[pair.to] {
            continue;
        }
        let as_likely = || pairs.iter().filter(|other| other.likeness == pair.likeness);
        let heirs = as_likely().filter(|other| other.from == pair.from && !is_taken[other.to]).count();
        let forebears =
            as_likely().filter(|other| other.to == pair.to && map.successors[other.from].is_none()).count();
        // As many old ones as new ones, in one gap, pair up in their order.
        map.is_guess |= heirs != forebears || old_gap(pair.from) != new_gap(pair.to);
        (map.successors[pair.from], is_taken[pair.to]) = (Some(pair.to as u32), true);
    }
    map
}

struct Candidate {
    likeness: u32,
    from: usize,
    to: usize,
}
