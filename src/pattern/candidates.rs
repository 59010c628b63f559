//! Narrows the names down to those that hold a word without which a pattern cannot match.
//!
//! Each part of the pattern gets its *clues*: places in the names, one of which any match of the part touches.
//!
//! - A word has the places where it stands. Before a `$`, only those at the end of a name count.
//! - A sequence needs all of its parts, so it takes the clues of the part that has the fewest.
//! - A choice needs any one of its parts, so it takes the clues of all.
//! - A class, an anchor and a repeat that may be empty say nothing, and nor does a choice that has such a part.

use super::automaton::Count;
use super::posix::Tree;
use super::substrings::{END, Substrings};
use regex_syntax::ast::{self, AssertionKind, Ast};
use std::convert::Infallible;

#[derive(Default)]
struct Clues<'s> {
    places: Vec<&'s [u32]>,
    count: usize,
}

/// The positions of the names that may match, ascending. `None` unless there are fewer than `most` clues.
pub fn find(tree: &Tree, substrings: &Substrings, most: usize) -> Option<Vec<u32>> {
    let Ok(clues) = ast::visit(&tree.root, Search { tree, substrings, parts: Vec::new() });
    let clues = clues.filter(|clues| clues.count < most)?;
    let mut names: Vec<u32> =
        clues.places.into_iter().flatten().map(|&place| substrings.name_at(place)).collect();
    names.sort_unstable();
    names.dedup();
    Some(names)
}

struct Search<'s> {
    tree: &'s Tree<'s>,
    substrings: &'s Substrings,
    /// The clues of each node whose parent is still open.
    parts: Vec<Option<Clues<'s>>>,
}

impl<'s> ast::Visitor for Search<'s> {
    type Output = Option<Clues<'s>>;
    type Err = Infallible;

    fn visit_post(&mut self, node: &Ast) -> Result<(), Infallible> {
        let clues = match node {
            Ast::Literal(literal) => Some(self.word(self.tree.word(literal))),
            Ast::Concat(sequence) => self.sequence(&sequence.asts),
            Ast::Alternation(choice) => self.choice(choice.asts.len()),
            Ast::Repetition(repeat) => self.parts.pop().flatten().filter(|_| Count::of(repeat).least > 0),
            Ast::Group(_) => return Ok(()),
            _ => None,
        };
        self.parts.push(clues);
        Ok(())
    }

    fn finish(mut self) -> Result<Self::Output, Infallible> {
        Ok(self.parts.pop().flatten())
    }
}

impl<'s> Search<'s> {
    fn word(&self, word: &[u8]) -> Clues<'s> {
        let places = self.substrings.places(word);
        Clues { places: vec![places], count: places.len() }
    }

    fn sequence(&mut self, nodes: &[Ast]) -> Option<Clues<'s>> {
        let mut parts = self.parts.split_off(self.parts.len() - nodes.len());
        for pair in nodes.windows(2) {
            if let [Ast::Literal(literal), Ast::Assertion(anchor)] = pair
                && anchor.kind == AssertionKind::EndLine
            {
                parts.push(Some(self.word(&[self.tree.word(literal), &[END]].concat())));
            }
        }
        parts.into_iter().flatten().min_by_key(|clues| clues.count)
    }

    fn choice(&mut self, length: usize) -> Option<Clues<'s>> {
        let mut all = Clues::default();
        for part in self.parts.split_off(self.parts.len() - length) {
            let part = part?;
            all.places.extend(part.places);
            all.count += part.count;
        }
        Some(all)
    }
}
