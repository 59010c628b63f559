//! POSIX extended patterns, anchored at the start, matched against a list of names.
//!
//! A model can hold thousands of patterns and tens of thousands of names, so no pattern is tried on
//! each name in turn:
//!
//! 1. `posix` has `regex-syntax` parse the pattern.
//! 2. `automaton` turns that tree into steps, and lists the alternatives of each `|`.
//! 3. `walk` runs the steps down the `trie` of all names. It finds the matches, and the
//!    alternatives that they use.
//! 4. A pattern such as `.*_X$` would enter every branch. So a walk that grows long is given up, and made again
//!    on a trie of the `candidates`: the names that hold a word that the pattern needs.
//! 5. The other alternatives are dead, and `letters` finds the dead letters within brackets.
//!
//! None of them recurses, so no pattern or name can exhaust the stack.

mod automaton;
mod byte_set;
mod candidates;
mod letters;
mod memo;
mod posix;
mod substrings;
#[cfg(test)]
mod tests;
mod trie;
mod walk;
mod writer;

use crate::limits;
use automaton::Automaton;
use memo::Memo;
#[cfg(feature = "cli")]
pub use posix::brackets_length;
use posix::{Parser, Tree};
use std::ops::Range;
use std::sync::OnceLock;
use substrings::Substrings;
use trie::Trie;
use walk::{MOST_MOVES, Outcome, Usage, Walk};
pub use writer::PatternWriter;

/// The moves of a walk that count as one step of the expansion limit.
const MOVES_PER_EFFORT: usize = 128;
/// Few patterns with a fixed start take more, so most models never pay for `substrings`.
const SHORT_WALK: usize = 4096;

pub struct NameIndex<'a> {
    trie: Trie<'a>,
    parser: Parser,
    names: Vec<&'a str>,
    substrings: OnceLock<Substrings>,
    /// The moves after which a walk is given up for one of the candidates.
    short_walk: usize,
    finds_dead_letters: bool,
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
        let names: Vec<_> = names.collect();
        NameIndex {
            trie: Trie::new(&names),
            parser: Parser::default(),
            names,
            substrings: OnceLock::new(),
            short_walk: SHORT_WALK,
            finds_dead_letters: false,
            found: Memo::default(),
        }
    }

    /// An index that also finds dead letters.
    pub fn with_letters(names: impl Iterator<Item = &'a str>) -> Self {
        NameIndex { finds_dead_letters: true, ..NameIndex::new(names) }
    }

    /// The error says what is wrong with the pattern.
    pub fn find(&self, pattern: &str) -> Result<Matches, String> {
        if let Some(names) = self.look_up(pattern) {
            return Ok(Matches { names, ..Matches::default() });
        }
        self.found.get_or(pattern, || {
            let tree = self.parse(pattern)?;
            let automaton = Automaton::new(&tree)?;
            let outcome = self.walk(&tree, &automaton, Usage::Unused)?;
            let mut dead: Vec<Range<usize>> = Vec::new();
            for (text, &usage) in automaton.alternatives.iter().zip(&outcome.usage) {
                if usage == Usage::Unused && dead.last().is_none_or(|outer| outer.end < text.end) {
                    dead.push(text.clone());
                }
            }
            let mut dead_letters = Vec::new();
            if self.finds_dead_letters {
                dead_letters =
                    letters::dead(&automaton, outcome.names.iter().map(|&at| self.names[at as usize]));
            }
            Ok(Matches { names: outcome.names, dead, dead_letters, effort: outcome.moves / MOVES_PER_EFFORT })
        })
    }

    /// Only the names, which spares the search for a use of each alternative.
    #[cfg(feature = "cli")]
    pub fn matches(&self, pattern: &str) -> Result<Vec<u32>, String> {
        let tree = self.parse(pattern)?;
        Ok(self.walk(&tree, &Automaton::new(&tree)?, Usage::Used)?.names)
    }

    /// Each alternative starts with this `usage`.
    fn walk(&self, tree: &Tree, automaton: &Automaton, usage: Usage) -> Result<Outcome, String> {
        let run = |trie, most_moves| Walk::new(automaton, trie, most_moves).run(usage);
        if let Ok(outcome) = run(&self.trie, self.short_walk) {
            return Ok(outcome);
        }
        let substrings = self.substrings.get_or_init(|| Substrings::new(&self.names));
        let Some(candidates) = candidates::find(tree, substrings, self.names.len()) else {
            return Ok(run(&self.trie, MOST_MOVES)?);
        };
        let names: Vec<&str> = candidates.iter().map(|&at| self.names[at as usize]).collect();
        let trie = Trie::new(&names);
        let mut outcome = run(&trie, MOST_MOVES)?;
        for position in &mut outcome.names {
            *position = candidates[*position as usize];
        }
        outcome.moves += self.short_walk + candidates.len();
        Ok(outcome)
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

    fn parse<'p>(&self, pattern: &'p str) -> Result<Tree<'p>, String> {
        if pattern.len() > limits::PATTERN_BYTES {
            return Err(format!("it is too long; the limit is {} bytes", limits::PATTERN_BYTES));
        }
        self.parser.parse(pattern)
    }
}
