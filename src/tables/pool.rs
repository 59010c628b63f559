//! Builds one table, storing each distinct row and list once.

use crate::id::Map;
use crate::runtime::fields::Row;
use crate::runtime::storage::{Packed, Table};
use std::hash::Hash;

#[derive(Default)]
pub struct Pool<R> {
    table: Table<R>,
    rows: Map<R, usize>,
    lists: Map<Box<[u32]>, usize>,
}

pub type Words = smallvec::SmallVec<[u32; 16]>;

impl<R: Row + Hash + Eq + Default> Pool<R> {
    /// A pool whose row 0 is the default row.
    pub fn with_blank() -> Self {
        let mut pool = Self::default();
        pool.row(R::default());
        pool
    }

    pub fn row(&mut self, row: R) -> usize {
        match self.rows.get(&row) {
            Some(&index) => index,
            None => {
                self.rows.insert(row, self.table.count());
                self.push(row)
            }
        }
    }

    /// Adds a row even if an equal one exists, where its position has a meaning.
    pub fn push(&mut self, row: R) -> usize {
        row.write(|word| self.table.rows.push(word as u32));
        self.table.count() - 1
    }

    pub fn numbers(&mut self, words: &[u32]) -> usize {
        if words.is_empty() {
            return 0;
        }
        if let Some(&start) = self.lists.get(words) {
            return start;
        }
        if self.table.lists.is_empty() {
            self.table.lists.push(0);
        }
        let start = self.table.lists.len();
        self.table.lists.push(words.len() as u32);
        self.table.lists.extend(words);
        self.lists.insert(words.into(), start);
        start
    }

    pub fn indices(&mut self, indices: impl IntoIterator<Item = usize>) -> usize {
        self.numbers(&indices.into_iter().map(|index| index as u32).collect::<Words>())
    }

    pub fn list(&mut self, rows: impl IntoIterator<Item = R>) -> usize {
        let words: Words = rows.into_iter().map(|row| self.row(row) as u32).collect();
        self.numbers(&words)
    }

    pub fn finish(self) -> Table<R> {
        self.table
    }
}

impl Packed {
    pub(crate) fn push(&mut self, word: u32) {
        self.0.extend(word.to_le_bytes());
    }
}

impl FromIterator<u32> for Packed {
    fn from_iter<I: IntoIterator<Item = u32>>(words: I) -> Self {
        Packed(words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened())
    }
}
