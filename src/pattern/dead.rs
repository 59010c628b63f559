//! Chooses which unused alternatives to report.
//!
//! A description that has passed `--deny-warnings` must go on passing, so the lint may not grow.
//! It takes every unused alternative of a plain pattern. In any other pattern it spares:
//!
//! - all of them, if the pattern has more than `MOST_ALTERNATIVES`;
//! - one whose outermost choice is repeated, or whose outermost alternative holds a repeated group;
//! - one in an optional part that some match does without.

use super::automaton::{Alternative, Automaton};
use super::walk::{TooComplex, Usage, Walk};
use std::ops::Range;

const MOST_ALTERNATIVES: usize = 64;
/// A pattern that takes more moves is too broad to count as plain.
const MOST_PLAIN_MOVES: usize = 100_000;

/// Byte ranges of the pattern, none within another. `usage` is what `walk` has found.
pub fn to_report(
    pattern: &str,
    automaton: &Automaton,
    usage: &[Usage],
    walk: &mut Walk,
) -> Vec<Range<usize>> {
    let alternatives = &automaton.alternatives;
    let is_plain = automaton.is_plain && walk.moves <= MOST_PLAIN_MOVES;
    let mut reported: Vec<Range<usize>> = Vec::new();
    if !is_plain && alternatives.len() > MOST_ALTERNATIVES {
        return reported;
    }
    for (alternative, &usage) in alternatives.iter().zip(usage) {
        if usage == Usage::Used || reported.last().is_some_and(|outer| holds(outer, &alternative.text)) {
            continue;
        }
        if is_plain
            || !(is_near_repeat(pattern, alternatives, alternative)
                || is_optional(alternatives, alternative, walk))
        {
            reported.push(alternative.text.clone());
        }
    }
    reported
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn is_near_repeat(pattern: &str, alternatives: &[Alternative], unused: &Alternative) -> bool {
    let outermost = alternatives.iter().find(|outer| holds(&outer.text, &unused.text)).unwrap_or(unused);
    let text = &pattern[outermost.text.clone()];
    let choice_is_repeated =
        matches!(pattern.as_bytes()[outermost.choice.end..], [b')', b'*' | b'+' | b'{', ..]);
    choice_is_repeated || text.contains(")*") || text.contains(")+")
}

/// Whether a name still matches when each choice on the way to `unused` may only lead there.
fn is_optional(alternatives: &[Alternative], unused: &Alternative, walk: &mut Walk) -> bool {
    let usage = alternatives.iter().map(|other| {
        let leads_elsewhere = holds(&other.choice, &unused.text) && !holds(&other.text, &unused.text);
        if leads_elsewhere { Usage::Barred } else { Usage::Used }
    });
    match walk.run(usage.collect()) {
        Ok(outcome) => !outcome.names.is_empty(),
        Err(TooComplex) => true,
    }
}
