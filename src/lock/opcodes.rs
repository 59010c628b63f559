//! Says which instructions that are gone live on under another name.
//!
//! 1. Each name that is gone gets candidates among the new ones: its neighbours in the alphabet, read forwards and
//!    backwards, and those with just its operands and classes.
//! 2. A candidate scores by its name and by what it shares with the old instruction.
//! 3. The best pairs are taken first. One is a guess if the names are unlike, or if another is as good.

use super::Version;
use crate::diagnostic::wording::likeness;
use crate::id::{Map, Set};
use crate::model::InstructionId;
use rayon::prelude::*;
use std::hash::BuildHasher;

/// On each side of a name.
const NEIGHBOURS: usize = 12;
/// More instructions with one signature tell nothing of each other.
const LARGEST_FAMILY: usize = 100;
/// How alike two names must be, in percent: if all else is the same, and if only the operands' roles are.
const ALIKE: u32 = 50;
const VERY_ALIKE: u32 = 75;

pub struct Rename {
    pub old: InstructionId,
    pub new: InstructionId,
    pub is_guess: bool,
}

struct Opcode<'a> {
    id: InstructionId,
    name: &'a str,
    signature: Signature,
}

/// Hashes of the explicit operands' directions, of all operands' types and names, and of the classes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Signature {
    roles: u64,
    types: u64,
    names: u64,
    classes: u64,
}

struct Pair {
    score: u32,
    old: usize,
    new: usize,
    is_guess: bool,
}

fn describe<'a>(version: Version<'a>, id: InstructionId) -> Opcode<'a> {
    let program = version.program;
    let leaves = &program.shape_of(id).leaves;
    let hasher = rustc_hash::FxBuildHasher;
    let explicit = leaves.iter().filter(|leaf| !leaf.is_implicit());
    let signature = Signature {
        roles: hasher.hash_one(explicit.map(|leaf| (leaf.direction, leaf.is_register())).collect::<Vec<_>>()),
        types: hasher
            .hash_one(leaves.iter().map(|leaf| program.type_name(leaf.field_type)).collect::<Vec<_>>()),
        names: hasher.hash_one(leaves.iter().map(|leaf| leaf.path).collect::<Vec<_>>()),
        classes: hasher.hash_one(version.class_names(id)),
    };
    Opcode { id, name: program.instruction_name(id), signature }
}

/// `None` if the two have too little in common.
fn weigh(old: &Opcode, new: &Opcode, are_only_ones: bool) -> Option<(u32, bool)> {
    let (was, is) = (old.signature, new.signature);
    let shared =
        [was.roles == is.roles, was.types == is.types, was.names == is.names, was.classes == is.classes];
    let shared = shared.into_iter().map(u32::from).sum::<u32>();
    if shared < 2 && !are_only_ones {
        return None;
    }
    let likeness = likeness(old.name, new.name);
    let is_guess = match shared {
        4 if likeness >= ALIKE => false,
        3 if likeness >= VERY_ALIKE => false,
        4 => true,
        _ if likeness >= VERY_ALIKE => true,
        _ if are_only_ones && likeness >= ALIKE => true,
        _ => return None,
    };
    // The mnemonic comes first, and is the last thing to change.
    let same_start = super::words::shared_ends(&[old.name, new.name]).0.min(10) as u32;
    Some((likeness + 10 * shared + same_start, is_guess))
}

pub fn find_renames(versions: [Version; 2], gone: &[InstructionId], added: &[InstructionId]) -> Vec<Rename> {
    let mut gone: Vec<Opcode> = gone.iter().map(|&id| describe(versions[0], id)).collect();
    let mut added: Vec<Opcode> = added.iter().map(|&id| describe(versions[1], id)).collect();
    gone.sort_unstable_by_key(|it| it.name);
    added.sort_unstable_by_key(|it| it.name);
    let mut by_end: Vec<usize> = (0..added.len()).collect();
    by_end
        .sort_unstable_by(|&one, &other| added[one].name.bytes().rev().cmp(added[other].name.bytes().rev()));
    let mut families: Map<Signature, Vec<usize>> = Map::default();
    for (at, opcode) in added.iter().enumerate() {
        families.entry(opcode.signature).or_default().push(at);
    }
    let are_only_ones = gone.len() == 1 && added.len() == 1;
    let pairs_of = |(old, opcode): (usize, &Opcode)| {
        let around = |at: usize| at.saturating_sub(NEIGHBOURS)..added.len().min(at + NEIGHBOURS);
        let mut candidates: Vec<usize> = around(added.partition_point(|it| it.name < opcode.name)).collect();
        let at = by_end.partition_point(|&it| added[it].name.bytes().rev().lt(opcode.name.bytes().rev()));
        candidates.extend(&by_end[around(at)]);
        let family = families.get(&opcode.signature).map_or(&[][..], Vec::as_slice);
        let at = family.partition_point(|&it| added[it].name < opcode.name);
        candidates.extend(family.iter().skip(at.saturating_sub(LARGEST_FAMILY)).take(2 * LARGEST_FAMILY));
        candidates.sort_unstable();
        candidates.dedup();
        let pair = |new: usize| {
            let (score, is_guess) = weigh(opcode, &added[new], are_only_ones)?;
            // An unlike name is no evidence for one of several.
            let is_unlike = is_guess && opcode.signature == added[new].signature;
            (!is_unlike || family.len() == 1).then_some(Pair { score, old, new, is_guess })
        };
        candidates.into_iter().filter_map(pair).collect::<Vec<_>>()
    };
    let mut pairs: Vec<Pair> = gone.par_iter().enumerate().flat_map_iter(pairs_of).collect();
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.score));

    let mut renames = Vec::new();
    let (mut old_taken, mut new_taken) = (Set::default(), Set::default());
    for equals in pairs.chunk_by(|one, next| one.score == next.score) {
        let open: Vec<&Pair> =
            equals.iter().filter(|it| !old_taken.contains(&it.old) && !new_taken.contains(&it.new)).collect();
        let (mut heirs, mut forebears) = (Map::<usize, u32>::default(), Map::<usize, u32>::default());
        for pair in &open {
            *heirs.entry(pair.old).or_default() += 1;
            *forebears.entry(pair.new).or_default() += 1;
        }
        for pair in open {
            if !old_taken.contains(&pair.old) && new_taken.insert(pair.new) {
                old_taken.insert(pair.old);
                let is_guess = pair.is_guess || heirs[&pair.old] > 1 || forebears[&pair.new] > 1;
                renames.push(Rename { old: gone[pair.old].id, new: added[pair.new].id, is_guess });
            }
        }
    }
    renames
}
