//! Interned names and strings. An interner lives as long as its compilation.

use super::Span;
use crate::id::OrderedSet;

/// Its number depends on the order of the text, so no output may be sorted by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);

/// A name, or the contents of a string.
#[derive(Clone, Copy, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

macro_rules! well_known {
    ($($constant:ident $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum WellKnown { $($constant,)* }

        impl Name {
            $(pub const $constant: Name = Name(WellKnown::$constant as u32);)*
        }

        const WELL_KNOWN: &[&str] = &[$($text,)*];
    };
}

well_known! {
    NULL "__",
    E1 "E1",
    LOAD_PHASE "LOAD_PHASE",
    HIGH_PHASE "HIGH_PHASE",
    UNKNOWN_PHASE "UNKNOWN_PHASE",
}

#[derive(Clone, Debug)]
pub struct Names(OrderedSet<Box<str>>);

impl Default for Names {
    fn default() -> Self {
        Self(WELL_KNOWN.iter().map(|&text| text.into()).collect())
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| Name(self.0.insert_full(text.into()).0 as u32))
    }

    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    pub fn text(&self, ident: Ident) -> &str {
        &self[ident.name]
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.0.get_index_of(text).map(|index| Name(index as u32))
    }
}

impl std::ops::Index<Name> for Names {
    type Output = str;
    fn index(&self, name: Name) -> &str {
        &self.0[name.0 as usize]
    }
}
