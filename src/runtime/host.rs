//! How the compiler holds tables. Generated Rust replaces this file with statics of its own.

pub(crate) type Word = u32;
pub(crate) type Store<T> = Vec<T>;
pub(crate) type Text = String;
