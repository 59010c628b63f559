//! POSIX extended patterns, anchored at the start, matched against a list of names.
//!
//! A model can hold thousands of patterns and tens of thousands of names, so no pattern is tried on
//! each name in turn:
//!
//! 1. `posix` has `regex-syntax` parse the pattern.
//! 2. `automaton` turns that tree into steps, and lists the alternatives of each `|`.
//! 3. `walk` runs the steps down the `trie` of all names. It finds the matches, and the
//!    alternatives that they use.
//! 4. The other alternatives are dead, and `letters` finds the dead letters within brackets.
//!
//! None of them recurses, so no pattern or name can exhaust the stack.

mod automaton;
mod byte_set;
mod letters;
mod memo;
mod posix;
#[cfg(test)]
mod tests;
mod trie;
mod walk;

use crate::limits;
use automaton::Automaton;
use memo::Memo;
use posix::Parser;
#[cfg(feature = "cli")]
pub use posix::brackets_length;
use std::ops::Range;
use trie::Trie;
use walk::{Usage, Walk};

/// The moves of a walk that count as one step of the expansion limit.
const MOVES_PER_EFFORT: usize = 128;

pub struct NameIndex<'a> {
    trie: Trie<'a>,
    parser: Parser,
    /// Empty unless dead letters are wanted.
    names: Vec<&'a str>,
    /// The CPUs of a family repeat each other's patterns.
    found: Memo<Result<Matches, String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Matches {
    /// Positions in the list that the index was built from, ascending.
    pub names: Vec<u32>,
    /// The byte ranges of alternatives that match nothing, outermost only.
    pub dead: Vec<Range<usize>>,
    pub dead_letters: Vec<Range<usize>>,
    /// The work that the match took, in steps of the expansion limit.
    pub effort: usize,
}

impl<'a> NameIndex<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let trie = Trie::new(names.collect());
        NameIndex { trie, parser: Parser::default(), names: Vec::new(), found: Memo::default() }
    }

    /// An index that also finds dead letters.
    pub fn with_letters(names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.collect();
        let index = NameIndex::new(names.iter().copied());
        NameIndex { names, ..index }
    }

    /// The error says what is wrong with the pattern.
    pub fn find(&self, pattern: &str) -> Result<Matches, String> {
        if let Some(names) = self.look_up(pattern) {
            return Ok(Matches { names, ..Matches::default() });
        }
        self.found.get_or(pattern, || {
            let automaton = self.compile(pattern)?;
            let mut walk = Walk::new(&automaton, &self.trie);
            let outcome = walk.run(vec![Usage::Unused; automaton.alternatives.len()])?;
            let mut dead: Vec<Range<usize>> = Vec::new();
            for (text, &usage) in automaton.alternatives.iter().zip(&outcome.usage) {
                if usage == Usage::Unused && dead.last().is_none_or(|outer| outer.end < text.end) {
                    dead.push(text.clone());
                }
            }
            let matched = outcome.names.iter().filter_map(|&at| self.names.get(at as usize).copied());
            let dead_letters = letters::dead(&automaton, matched);
            Ok(Matches { names: outcome.names, dead, dead_letters, effort: walk.moves / MOVES_PER_EFFORT })
        })
    }

    /// Only the names, which spares the search for a use of each alternative.
    #[cfg(feature = "cli")]
    pub fn matches(&self, pattern: &str) -> Result<Vec<u32>, String> {
        let automaton = self.compile(pattern)?;
        let usage = vec![Usage::Used; automaton.alternatives.len()];
        Ok(Walk::new(&automaton, &self.trie).run(usage)?.names)
    }

    /// The matches of a pattern that is only a name or the start of one, as a third of them are.
    fn look_up(&self, pattern: &str) -> Option<Vec<u32>> {
        let word = pattern.strip_suffix('$').unwrap_or(pattern);
        if pattern.len() > limits::PATTERN_BYTES || !word.bytes().all(posix::is_word_byte) {
            return None;
        }
        let mut names = match self.trie.find(word.as_bytes()) {
            Some(place) if word == pattern => self.trie.names_under(place.node).to_vec(),
            Some(place) if place.unread.is_empty() => self.trie.names_ending_at(place.node).to_vec(),
            _ => Vec::new(),
        };
        names.sort_unstable();
        Some(names)
    }

    fn compile(&self, pattern: &str) -> Result<Automaton, String> {
        if pattern.len() > limits::PATTERN_BYTES {
            return Err(format!("it is too long; the limit is {} bytes", limits::PATTERN_BYTES));
        }
        Automaton::new(&self.parser.parse(pattern)?)
    }
}
