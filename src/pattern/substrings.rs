//! Finds the names that hold a word, with a suffix array whose parts are sorted when first needed.

use std::sync::OnceLock;

/// Suffixes are compared this far, which bounds the time to sort names that are much alike.
const LONGEST_WORD: usize = 64;
/// It follows each name, so a word that ends with it is found at the ends of names.
pub const END: u8 = b'\n';

pub struct Substrings {
    text: Vec<u8>,
    /// Where each name starts in `text`.
    starts: Vec<u32>,
    /// For each byte, its places in `text`, in the order of what follows.
    suffixes: Vec<OnceLock<Vec<u32>>>,
}

impl Substrings {
    pub fn new(names: &[&str]) -> Self {
        let mut text = Vec::new();
        let mut starts = Vec::with_capacity(names.len());
        for name in names {
            starts.push(text.len() as u32);
            text.extend_from_slice(name.as_bytes());
            text.push(END);
        }
        Substrings { text, starts, suffixes: vec![OnceLock::new(); 256] }
    }

    /// Where the word stands; for a long one, where its end does. The word is not empty.
    pub fn places(&self, word: &[u8]) -> &[u32] {
        let word = &word[word.len().saturating_sub(LONGEST_WORD)..];
        let suffixes = self.suffixes[usize::from(word[0])].get_or_init(|| self.sorted_places(word[0]));
        let first = suffixes.partition_point(|&at| self.bytes_at(at, word.len()) < word);
        let count = suffixes[first..].partition_point(|&at| self.bytes_at(at, word.len()) == word);
        &suffixes[first..first + count]
    }

    fn sorted_places(&self, byte: u8) -> Vec<u32> {
        // As a number, the start of a suffix decides most comparisons without a look at the text.
        let start_of = |at: u32| {
            let (mut padded, bytes) = ([0; 8], self.bytes_at(at, 8));
            padded[..bytes.len()].copy_from_slice(bytes);
            u64::from_be_bytes(padded)
        };
        let places = memchr::memchr_iter(byte, &self.text).map(|at| at as u32);
        let mut places: Vec<(u64, u32)> = places.map(|at| (start_of(at), at)).collect();
        places.sort_unstable_by_key(|&(start, _)| start);
        for alike in places.chunk_by_mut(|first, second| first.0 == second.0) {
            alike.sort_by_key(|&(_, at)| self.bytes_at(at, LONGEST_WORD));
        }
        places.into_iter().map(|(_, at)| at).collect()
    }

    /// The position in the list of the name that a place lies in.
    pub fn name_at(&self, place: u32) -> u32 {
        self.starts.partition_point(|&start| start <= place) as u32 - 1
    }

    fn bytes_at(&self, place: u32, most: usize) -> &[u8] {
        let rest = &self.text[place as usize..];
        &rest[..rest.len().min(most)]
    }
}
