//! The containers that the tables are made of.

use super::host::{KIND_BYTES, Rows, Store, Stored, Word};
use core::marker::PhantomData;

/// Rows of one type, and lists of them. A list is named by where it starts in `lists`, and starts
/// with its length. List 0 is empty.
#[derive(Default)]
pub(crate) struct Table<R> {
    pub rows: Rows,
    pub lists: Store<Word>,
    pub row_type: PhantomData<R>,
}

impl<R: Stored> Table<R> {
    #[inline]
    pub fn row(&self, index: usize) -> R {
        R::load(self.rows.get(index * R::SIZE..(index + 1) * R::SIZE).unwrap_or(&[]))
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.rows.len() / R::SIZE
    }

    #[inline]
    pub fn words(&self, list: usize) -> &[Word] {
        match self.lists.get(list..) {
            Some([length, rest @ ..]) => rest.get(..*length as usize).unwrap_or(&[]),
            _ => &[],
        }
    }

    #[inline]
    pub fn indices(&self, list: usize) -> impl ExactSizeIterator<Item = usize> + Clone + '_ {
        self.words(list).iter().map(|&word| word as usize)
    }

    #[inline]
    pub fn list(&self, list: usize) -> impl ExactSizeIterator<Item = R> + Clone + '_ {
        self.indices(list).map(move |index| self.row(index))
    }

    #[inline]
    pub fn nth(&self, list: usize, position: usize) -> Option<R> {
        self.words(list).get(position).map(|&index| self.row(index as usize))
    }
}

/// An array as little-endian bytes, since rustc reads a byte string far faster than a list of numbers.
#[derive(Default)]
pub(crate) struct Packed<const BYTES: usize = { core::mem::size_of::<Word>() }>(pub Store<u8>);

impl<const BYTES: usize> Packed<BYTES> {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() / BYTES
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<usize> {
        self.0.as_chunks().0.get(index).map(Self::number)
    }

    /// The numbers at `2 * index` and after it.
    #[inline(always)]
    pub fn pair(&self, index: usize) -> Option<[usize; 2]> {
        let [first, second] = self.0.as_chunks().0.as_chunks().0.get(index)?;
        Some([Self::number(first), Self::number(second)])
    }

    #[inline(always)]
    fn number(bytes: &[u8; BYTES]) -> usize {
        let mut word = [0; 4];
        word[..BYTES].copy_from_slice(bytes);
        u32::from_le_bytes(word) as usize
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.len()).filter_map(move |index| self.get(index))
    }
}

#[derive(Default)]
pub(crate) struct Matrix {
    pub stride: usize,
    pub cells: Packed<2>,
}

impl Matrix {
    #[inline(always)]
    pub fn cell(&self, row: usize, column: usize) -> Option<usize> {
        self.cells.get(row * self.stride + column)
    }
}

/// One CPU's distances. Row 0 and column 0 hold only `GENERAL`.
#[derive(Default)]
pub(crate) struct Quick {
    /// The kind of each id; for sources, from `Tables::first_source` on.
    pub results: Packed<KIND_BYTES>,
    pub sources: Packed<KIND_BYTES>,
    /// Each kind's row and column in `output` and `anti`.
    pub result_order: Packed<KIND_BYTES>,
    pub source_order: Packed<KIND_BYTES>,
    pub flow: Matrix,
    pub output: Matrix,
    pub anti: Matrix,
    /// The best case, the worst, and flags: two bits of protection, whether it is fixed, and whether it asks.
    pub others: Store<[u32; 3]>,
    pub is_complete: bool,
}
