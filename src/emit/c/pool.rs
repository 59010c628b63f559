//! Runs of rows, in which equal runs are stored once.

use crate::id::Map;
use std::hash::Hash;

/// Rows of `N` numbers.
pub struct Runs<const N: usize, T = u32> {
    pub rows: Vec<[T; N]>,
    starts: Map<Vec<[T; N]>, u32>,
}

impl<const N: usize, T> Default for Runs<N, T> {
    fn default() -> Self {
        Runs { rows: Vec::new(), starts: Map::default() }
    }
}

impl<const N: usize, T: Copy + Eq + Hash> Runs<N, T> {
    pub fn start(&mut self, run: Vec<[T; N]>) -> u32 {
        *self.starts.entry(run).or_insert_with_key(|run| {
            self.rows.extend(run);
            (self.rows.len() - run.len()) as u32
        })
    }
}

impl Runs<1> {
    /// Its length comes first.
    pub fn list(&mut self, items: impl IntoIterator<Item = u32>) -> u32 {
        let mut run: Vec<_> = [0].into_iter().chain(items).map(|item| [item]).collect();
        run[0][0] = run.len() as u32 - 1;
        self.start(run)
    }
}
