//! The two ends of a distance in one case: the accesses that count, with their ties merged.
//!
//! `runtime::terms` turns a pair of ends into the terms of a distance.

use super::behavior::{Access, Body, Claim};
use super::cases::Path;
use super::operands::Target;
use super::vocabulary::Verb;
use crate::source::Name;

/// Which of an operand's accesses counts.
#[derive(Clone, Copy)]
pub struct Role {
    pub admits: fn(Verb) -> bool,
    pub writes: bool,
    /// The latest counts, or else the earliest.
    pub latest: bool,
}

impl Role {
    pub const PRODUCER: Role = Role { admits: Verb::gives_value, writes: true, latest: true };
    pub const CONSUMER: Role = Role { admits: Verb::reads, writes: false, latest: false };

    /// The access with the highest rank counts.
    fn rank(self, phase: i64) -> i64 {
        if self.latest { phase } else { -phase }
    }
}

/// Accesses of one operand that tie in phase, and so act as one.
#[derive(Clone)]
pub struct Tie<'a> {
    pub phase: i64,
    /// Never empty.
    pub accesses: Vec<&'a Access>,
}

impl Tie<'_> {
    /// For writes their tags, each with 0; for reads the tags that they accept, each with its gain.
    pub fn tags(&self, role: Role) -> Vec<(Name, i32)> {
        let mut tags = Vec::new();
        for access in &self.accesses {
            if role.writes {
                tags.extend(access.tag.map(|tag| (tag, 0)));
            } else if let Some(bypass) = &access.bypass {
                tags.extend(bypass.tags.iter().map(|tag| (tag.name, bypass.cycles)));
            }
        }
        tags
    }
}

/// Gives an access's phase, or `None` to leave the access out.
pub type PhaseOf<'f> = dyn FnMut(&Access) -> Option<i64> + 'f;

impl<'a> Path<'a> {
    /// The tie that counts for an operand, or `None` if no rule mentions it. Where parts are not
    /// certain there are several, any of which may count.
    pub fn ties(&self, target: Target, role: Role, phase_of: &mut PhaseOf) -> Vec<Option<Tie<'a>>> {
        let mut add = |best: &mut Option<Tie<'a>>, body: &'a Body| {
            let mut changed = false;
            for access in
                body.accesses.iter().filter(|access| access.target == target && (role.admits)(access.verb))
            {
                let Some(phase) = phase_of(access) else { continue };
                match best {
                    Some(tie) if tie.phase == phase => tie.accesses.push(access),
                    Some(tie) if role.rank(tie.phase) > role.rank(phase) => continue,
                    _ => *best = Some(Tie { phase, accesses: vec![access] }),
                }
                changed = true;
            }
            changed
        };
        let mut certain = None;
        for part in self.parts.iter().filter(|part| part.is_certain) {
            add(&mut certain, part.body);
        }
        let mut ties = Vec::new();
        for part in self.parts.iter().filter(|part| !part.is_certain) {
            let mut possible = certain.clone();
            if add(&mut possible, part.body) {
                ties.push(possible);
            }
        }
        ties.push(certain);
        ties
    }

    /// The stage of an itinerary that ends last, with its end.
    pub fn last_stage(&self, start_of: &mut dyn FnMut(&Claim) -> i64) -> Option<(&Claim, i64)> {
        let claims = self.parts.iter().flat_map(|part| &part.body.claims);
        let stages = claims.filter(|claim| claim.kind.is_stage());
        stages.map(|claim| (claim, start_of(claim) + i64::from(claim.cycles))).max_by_key(|&(_, end)| end)
    }
}
