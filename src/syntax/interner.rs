//! The names, as the lexer and the parsers of one file's pieces hold them.

use crate::source::{Name, Names};
use std::ops::Range;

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

const RECENT_WORDS: usize = 1024;

/// The names, behind the short words seen lately. Packed into a number, those spare most look-ups.
pub struct Words<'a> {
    pub names: &'a mut Names,
    recent: Vec<(u128, Name)>,
}

impl<'a> Words<'a> {
    pub fn new(names: &'a mut Names) -> Self {
        Words { names, recent: vec![(0, Name::NULL); RECENT_WORDS] }
    }

    /// `word` must not be empty.
    #[inline]
    pub fn intern(&mut self, text: &str, word: Range<usize>) -> Name {
        let ahead = text.as_bytes()[word.start..].first_chunk::<16>();
        let Some(&bytes) = ahead.filter(|_| word.len() <= 16) else { return self.names.intern(&text[word]) };
        let packed = u128::from_le_bytes(bytes) & u128::MAX >> (128 - 8 * word.len());
        let digest = (packed as u64 ^ (packed >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let entry = &mut self.recent[(digest >> (64 - RECENT_WORDS.ilog2())) as usize];
        if entry.0 != packed {
            *entry = (packed, self.names.intern(&text[word]));
        }
        entry.1
    }
}
