//! Chooses among the pairs of one instruction.
//!
//! The likeliest pairs go first. Each name takes one operand, and each operand one name, so a pair that
//! conflicts with an earlier choice is dropped. A choice is certain only if no pair that could be
//! right conflicts with it.

use super::evidence::Evidence;
use super::{Finding, Lost};
use crate::model::{CpuId, SchedClassId};
use crate::source::Name;

/// A lost reference, and an operand that it may have meant.
pub struct Pair {
    pub rank: Rank,
    /// An index among the lost references.
    pub reference: usize,
    pub operand: u32,
    /// How the reference would name that operand.
    pub new_name: Name,
}

/// The lower, the likelier. The fields count in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Whether rules already time the operand.
    pub is_covered: bool,
    pub evidence: Evidence,
    /// `addr.base` more likely became `mem.base` than `mem.index`.
    pub last_step_differs: bool,
}

/// What a pair asserts. Several references can have the same name.
#[derive(Clone, Copy)]
struct Rename {
    old_name: Name,
    operand: u32,
}

impl Rename {
    fn conflicts_with(self, other: Rename) -> bool {
        (self.old_name == other.old_name) != (self.operand == other.operand)
    }
}

impl Pair {
    fn rename(&self, lost: &[Lost]) -> Rename {
        Rename { old_name: lost[self.reference].path.name, operand: self.operand }
    }

    /// Whether `other` gives the same reference another operand.
    fn has_rival(&self, other: &Pair) -> bool {
        other.reference == self.reference && other.operand != self.operand
    }

    /// Short of a near spelling, the pair is proved only if no other name could have meant its operand, and its name
    /// no other operand.
    fn is_guess(&self, all: &[Pair], lost: &[Lost]) -> bool {
        let is_possible = |pair: &Pair| {
            !pair.rank.is_covered
                && !matches!(pair.rank.evidence, Evidence::NameIsGone(misfits) if misfits.wrong_sort)
        };
        let contests = |other: &Pair| {
            let is_other_part = other.rank.last_step_differs && !self.rank.last_step_differs;
            is_possible(other) && !is_other_part && self.rename(lost).conflicts_with(other.rename(lost))
        };
        !matches!(self.rank.evidence, Evidence::NearSpelling { .. })
            && (!is_possible(self) || all.iter().any(contests))
    }
}

/// Pairs of one rank are tried in the order given.
pub fn choose<'a>(
    mut pairs: Vec<Pair>,
    lost: &[Lost<'a>],
    cpu: CpuId,
    class: SchedClassId,
) -> Vec<Finding<'a>> {
    pairs.sort_by_key(|pair| pair.rank);
    let mut taken: Vec<Rename> = Vec::new();
    let mut findings = Vec::new();
    for equals in pairs.chunk_by(|one, next| one.rank == next.rank) {
        for pair in equals {
            let rename = pair.rename(lost);
            if taken.iter().any(|&earlier| rename.conflicts_with(earlier)) {
                continue;
            }
            taken.push(rename);
            let mut rivals = Vec::new();
            let mut is_contested = false;
            for other in equals {
                if pair.has_rival(other) {
                    rivals.push(other.new_name);
                }
                is_contested |= rename.conflicts_with(other.rename(lost));
            }
            findings.push(Finding {
                lost: lost[pair.reference],
                cpu,
                class,
                operand: pair.operand,
                new_name: pair.new_name,
                evidence: pair.rank.evidence,
                certain: !is_contested && !pair.is_guess(&pairs, lost),
                rivals,
            });
        }
    }
    findings
}
