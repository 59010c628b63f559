//! Lets the pieces of one file be parsed against the same names.

use crate::source::{Name, Names};

/// The names as a parser has them: its own to add to, or shared with other parsers.
pub enum Interner<'a> {
    Own(&'a mut Names),
    /// `missed` is set once a name had to be added, which makes the parse worthless.
    Shared {
        names: &'a Names,
        missed: bool,
    },
}

impl Interner<'_> {
    pub fn intern(&mut self, text: &str) -> Name {
        match self {
            Interner::Own(names) => names.intern(text),
            Interner::Shared { names, missed } => names.find(text).unwrap_or_else(|| {
                *missed = true;
                Name::NULL
            }),
        }
    }
}

impl std::ops::Deref for Interner<'_> {
    type Target = Names;
    fn deref(&self) -> &Names {
        match self {
            Interner::Own(names) => names,
            Interner::Shared { names, .. } => names,
        }
    }
}
