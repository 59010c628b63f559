//! Follows a name through every description that shares a file in which it stands.

use super::symbols::{self, Occurrence};
use super::workspace::{Analysis, Cursor};
use crate::id::{OrderedSet, Set};
use crate::source::Span;
use std::path::PathBuf;

pub struct Reach<'a> {
    own: &'a Analysis,
    others: Vec<Analysis>,
    name: &'a str,
    /// A file and an offset.
    places: OrderedSet<(PathBuf, u32)>,
}

impl<'a> Reach<'a> {
    /// `None` if no name is under the cursor.
    pub fn of(cursor: Cursor<'a>) -> Option<Self> {
        let (own, chosen) = (cursor.analysis, cursor.occurrence()?);
        let name = &own.compilation.program.names[chosen.name];
        let mut reach = Reach { own, others: Vec::new(), name, places: OrderedSet::default() };
        let (mut found, mut searched) = (vec![place(own, chosen.span)], Set::default());
        loop {
            let known = reach.places.len();
            reach.places.extend(found);
            if reach.places.len() == known {
                return Some(reach);
            }
            for (path, _) in &reach.places {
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
            found = reach
                .each()
                .flat_map(|(analysis, all)| all.into_iter().map(|one| place(analysis, one.span)))
                .collect();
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

    /// Each place once, however many descriptions and meanings share it, and whether it defines the name.
    pub fn distinct(&self) -> Vec<(&Analysis, Span, bool)> {
        let (mut seen, mut distinct) = (Set::default(), Vec::new());
        for (analysis, all) in self.each() {
            for same in all.chunk_by(|one, next| one.span == next.span) {
                if seen.insert(place(analysis, same[0].span)) {
                    distinct.push((analysis, same[0].span, same.iter().any(|one| one.defines)));
                }
            }
        }
        distinct
    }
}

fn place(analysis: &Analysis, span: Span) -> (PathBuf, u32) {
    (analysis.paths[span.file].clone(), span.start)
}
