//! Arranges a write's resources so that TableGen's sums come out right.
//!
//! TableGen charges each listed resource, and then each `Super` and group around one. When it charges a
//! record again, it keeps the first acquire cycle and adds the release cycles. That total is right only
//! if every later charge starts in cycle 0, and a build with assertions aborts if one does not.

use super::Export;
use super::demands::Demand;
use super::resources::Resources;
use crate::id::Set;
use crate::source::Span;
use std::cmp::Reverse;

/// An entry of a write's list.
pub struct Use<'a> {
    pub name: &'a str,
    pub acquire: i64,
    pub release: i64,
}

pub fn list<'a>(
    export: &mut Export,
    resources: &'a Resources,
    demands: &[Demand],
    span: Span,
) -> Vec<Use<'a>> {
    let all = demands.iter().flat_map(|demand| resources.uses(demand));
    let mut uses: Vec<_> = all.map(|(name, acquire, release)| Use { name, acquire, release }).collect();
    if uses.len() < 2 || uses.iter().all(|it| it.acquire == 0) {
        return uses;
    }
    merge_repeats(export, &mut uses, span);
    if overcharging(resources, &uses).is_empty() {
        return uses;
    }
    // The first charge may start late, so the latest gains most from being first.
    uses.sort_by_key(|it| Reverse(it.acquire));
    for at in overcharging(resources, &uses) {
        let cause = "LLVM cannot add a claim that starts late to another in one group or `Super`";
        export.approximate(
            span,
            cause,
            "a claim from cycle 0, and the sum of their last cycles on the whole",
        );
        uses[at].acquire = 0;
    }
    uses
}

/// Leaves one entry for a resource that is listed again and starts late. Their cycles add up.
fn merge_repeats(export: &mut Export, uses: &mut Vec<Use>, span: Span) {
    let late: Set<&str> = uses.iter().filter(|it| it.acquire > 0).map(|it| it.name).collect();
    let mut seen = Set::default();
    if uses.iter().all(|it| !late.contains(it.name) || seen.insert(it.name)) {
        return;
    }
    uses.sort_by_key(|it| it.acquire);
    for next in std::mem::take(uses) {
        let Some(earlier) = uses.iter_mut().find(|it| it.name == next.name) else {
            uses.push(next);
            continue;
        };
        if earlier.release < next.acquire {
            let cause = "LLVM cannot claim a resource twice with a gap between";
            export.approximate(span, cause, "one claim that covers both");
        }
        earlier.release = earlier.release.max(next.acquire) + next.release - next.acquire;
    }
}

/// The positions of the entries that start late, and charge a record that is charged already.
fn overcharging(resources: &Resources, uses: &[Use]) -> Vec<usize> {
    let mut charged: Set<&str> = uses.iter().map(|it| it.name).collect();
    let mut found = Vec::new();
    for (at, entry) in uses.iter().enumerate() {
        let mut is_repeat = false;
        for name in resources.implied(entry.name) {
            is_repeat |= !charged.insert(name);
        }
        if is_repeat && entry.acquire > 0 {
            found.push(at);
        }
    }
    found
}
