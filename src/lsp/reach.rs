//! Follows a name through every description that shares a file in which it stands.

use super::analysis::Analysis;
use super::symbols::{self, Occurrence};
use super::workspace::Cursor;
use crate::id::{OrderedSet, Set};
use crate::source::Span;
use std::path::PathBuf;

pub struct Reach<'a> {
    own: &'a Analysis,
    others: Vec<Analysis>,
    name: &'a str,
    places: OrderedSet<TextRange>,
}

/// Unlike a span, it means the same in every description.
#[derive(PartialEq, Eq, Hash)]
struct TextRange {
    path: PathBuf,
    offset: u32,
}

/// A place where the name stands, in one of the descriptions that have it.
pub struct Mention<'a> {
    pub analysis: &'a Analysis,
    pub span: Span,
    pub defines: bool,
}

impl<'a> Reach<'a> {
    /// `None` if no name is under the cursor.
    pub fn of(cursor: Cursor<'a>) -> Option<Self> {
        let own = cursor.analysis;
        let chosen = cursor.occurrence()?;
        let name = &own.compilation.program.names[chosen.name];
        let mut reach = Reach { own, others: Vec::new(), name, places: OrderedSet::default() };
        let mut found = vec![place(own, chosen.span)];
        let mut searched = Set::default();
        loop {
            let known = reach.places.len();
            reach.places.extend(found);
            if reach.places.len() == known {
                return Some(reach);
            }
            for TextRange { path, .. } in &reach.places {
                if searched.contains(path) {
                    continue;
                }
                searched.insert(path.clone());
                for root in cursor.workspace.importers().roots(path) {
                    if !reach.analyses().any(|analysis| analysis.file(&root).is_some()) {
                        reach.others.push(cursor.workspace.analyze(&root));
                    }
                }
            }
            found = Vec::new();
            for (analysis, occurrences) in reach.each() {
                for occurrence in occurrences {
                    found.push(place(analysis, occurrence.span));
                }
            }
        }
    }

    fn analyses(&self) -> impl Iterator<Item = &Analysis> {
        [self.own].into_iter().chain(&self.others)
    }

    /// Each description with the name's occurrences in it, in source order.
    pub fn each(&self) -> impl Iterator<Item = (&Analysis, Vec<Occurrence>)> {
        self.analyses().filter_map(|analysis| {
            let name = analysis.compilation.program.names.find(self.name)?;
            let is_reached = |span| self.places.contains(&place(analysis, span));
            Some((analysis, symbols::linked(analysis.occurrences(), name, is_reached)))
        })
    }

    /// Each place once, however many descriptions and meanings share it.
    pub fn distinct(&self) -> Vec<Mention<'_>> {
        let mut seen = Set::default();
        let mut distinct = Vec::new();
        for (analysis, all) in self.each() {
            for same in all.chunk_by(|one, next| one.span == next.span) {
                if seen.insert(place(analysis, same[0].span)) {
                    let defines = same.iter().any(|one| one.defines);
                    distinct.push(Mention { analysis, span: same[0].span, defines });
                }
            }
        }
        distinct
    }
}

fn place(analysis: &Analysis, span: Span) -> TextRange {
    TextRange { path: analysis.paths[span.file].clone(), offset: span.start }
}
