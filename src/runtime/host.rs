//! How the compiler holds tables. Generated Rust replaces this file with statics of its own.

use super::fields::Row;
use super::stack::Room;

pub(crate) type Word = u32;
pub(crate) type Store<T> = Vec<T>;
pub(crate) type Text = String;
pub(crate) type Rows = Vec<Word>;
pub(crate) const KIND_BYTES: usize = 2;

/// A type of row as it lies in `Rows`. Generated Rust gives each field only the bytes that it needs.
pub(crate) trait Stored: Row {
    const SIZE: usize = Self::FIELDS.len();

    #[inline]
    fn load(words: &[Word]) -> Self {
        Self::read(words)
    }
}

impl<R: Row> Stored for R {}

/// Room for what an open bundle holds of each instruction, of each request of all their behaviors,
/// and of each request of the behaviors chosen; and for the scoreboard.
pub(crate) type PerInstruction<T, const N: usize> = Growing<T, N>;
pub(crate) type PerOffer<T, const N: usize> = Growing<T, N>;
pub(crate) type PerClaim<T, const N: usize> = Growing<T, N>;
pub(crate) type Board = Vec<u64>;
/// Those of a `Stepper`.
pub(crate) type Counters = Vec<i64>;

/// Generated Rust has only one set of tables, and names it here so that its sizes become constants.
pub(crate) fn constant<T>(tables: &T) -> &T {
    tables
}

impl<T: Copy + Default> Room<T> for Vec<T> {
    fn with(count: usize) -> Self {
        vec![T::default(); count]
    }
}

#[derive(Clone)]
pub(crate) struct Growing<T, const N: usize>(Vec<T>);

impl<T, const N: usize> AsRef<[T]> for Growing<T, N> {
    fn as_ref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const N: usize> AsMut<[T]> for Growing<T, N> {
    fn as_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy + Default, const N: usize> Room<T> for Growing<T, N> {
    fn with(count: usize) -> Self {
        Growing(vec![T::default(); count])
    }

    fn grow(&mut self) {
        self.0.resize(16.max(2 * self.0.len()), T::default());
    }
}
