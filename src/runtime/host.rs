//! How the compiler holds tables. Generated Rust replaces this file with statics of its own.

pub(crate) type Word = u32;
pub(crate) type Store<T> = Vec<T>;
pub(crate) type Text = String;

/// Room for what an open bundle holds of each instruction, of each request of all their behaviors,
/// and of each request of the behaviors chosen; and for the scoreboard.
pub(crate) type PerInstruction<T> = Vec<T>;
pub(crate) type PerOffer<T> = Vec<T>;
pub(crate) type PerClaim<T> = Vec<T>;
pub(crate) type Board = Vec<u64>;

/// Generated Rust has only one set of tables, and names it here so that its sizes become constants.
pub(crate) fn constant<T>(tables: &T) -> &T {
    tables
}

impl<T: Copy + Default> super::stack::Room<T> for Vec<T> {
    fn with(count: usize) -> Self {
        vec![T::default(); count]
    }

    fn grow(&mut self) {
        self.resize(16.max(2 * self.len()), T::default());
    }
}
