//! Takes runs of instructions out of the parser's way. It gets only the first of a run, which proves that the
//! run stands at the top level. `listed` reads the others, and one that repeats an earlier one in all but its
//! name is copied. They are put back once the rest has been parsed without a fault.

use super::ast::{Ident, Instruction, Item};
use super::interner::Words;
use super::listed;
use crate::id::Map;
use crate::limits;
use crate::source::{FileId, Span};
use std::collections::hash_map::Entry;
use std::ops::Range;

const LONGEST: usize = 1000;

#[derive(Default)]
pub struct Repeats<'t> {
    taken: Vec<Instruction>,
    /// By the text after the name, an index into `taken`.
    seen: Map<&'t [u8], u32>,
    leaders: Vec<Leader>,
    /// The end of the last instruction.
    end: usize,
}

/// An instruction that the parser gets.
struct Leader {
    name_start: u32,
    /// How many were taken between it and the next leader.
    followers: usize,
}

/// The name of the instruction at `start`, and the rest of it.
fn split(text: &[u8], start: usize) -> Option<(Range<usize>, &[u8])> {
    const KEYWORD: &[u8] = b"instruction ";
    let near = text[start..text.len().min(start + LONGEST.min(limits::NAME_BYTES))].strip_prefix(KEYWORD)?;
    let length = listed::end_of_word(near, 0);
    let rest = &near[length..=memchr::memchr(b'}', near)?];
    let name = start + KEYWORD.len();
    (length > 0 && rest[0] == b'(').then_some((name..name + length, rest))
}

impl<'t> Repeats<'t> {
    pub fn for_text(text: &str) -> Self {
        let mut repeats = Repeats { taken: Vec::with_capacity(text.len() / 128), ..Repeats::default() };
        repeats.seen.reserve(text.len() / 256);
        repeats
    }

    /// How many instructions the lexer has passed over.
    pub fn count(&self) -> usize {
        self.taken.len()
    }

    /// At the keyword `instruction`: where to go on, if some were taken.
    pub fn skip(&mut self, file: FileId, text: &'t str, start: usize, words: &mut Words) -> Option<usize> {
        // Only straight after another instruction is it sure to stand at the top level.
        let mut follows = !self.leaders.is_empty()
            && text.get(self.end..start).is_some_and(|gap| gap.trim_ascii_end().is_empty());
        let mut next = start;
        while let Some((name, rest)) = split(text.as_bytes(), next) {
            let end = name.end + rest.len();
            let after = text.as_bytes()[end..].trim_ascii_start();
            // A `;` after it would pass to the one before, and a comment or a Unicode space could hide one.
            follows &= after.first().is_none_or(|&byte| byte.is_ascii_alphabetic() || byte == b'#');
            let span = Span::new(file, name.start as u32, name.end as u32);
            if !follows || self.take(span, rest, text, words).is_none() {
                // A comment could hide the brace.
                if next == start && !rest.contains(&b'/') {
                    self.leaders.push(Leader { name_start: span.start, followers: 0 });
                    self.end = end;
                }
                break;
            }
            self.end = end;
            next = text.len() - after.len();
        }
        (next != start).then_some(next)
    }

    fn take(&mut self, span: Span, rest: &'t [u8], text: &str, words: &mut Words) -> Option<()> {
        let name = Ident { name: words.names.intern(&text[span.range()]), span };
        let instruction = match self.seen.entry(rest) {
            Entry::Occupied(original) => renamed(&self.taken[*original.get() as usize], name),
            Entry::Vacant(place) => {
                let instruction = listed::read(name, text, words)?;
                place.insert(self.taken.len() as u32);
                instruction
            }
        };
        self.leaders.last_mut()?.followers += 1;
        self.taken.push(instruction);
        Some(())
    }

    /// `None` if what looked like an instruction was none.
    pub fn restore(self, parsed: Vec<Item>) -> Option<Vec<Item>> {
        let mut items = Vec::with_capacity(parsed.len() + self.taken.len());
        let mut leaders = self.leaders.into_iter().peekable();
        let mut taken = self.taken.into_iter().map(Item::Instruction);
        for item in parsed {
            let is_it = |leader: &Leader| matches!(&item, Item::Instruction(parsed) if parsed.name.span.start == leader.name_start);
            let followers = leaders.next_if(is_it).map_or(0, |leader| leader.followers);
            items.push(item);
            items.extend(taken.by_ref().take(followers));
        }
        leaders.next().is_none().then_some(items)
    }
}

fn renamed(original: &Instruction, name: Ident) -> Instruction {
    let shift = name.span.end - original.name.span.end;
    let moved = |idents: &[Ident]| idents.iter().map(|ident| ident.shifted(shift)).collect();
    Instruction {
        name,
        fields: original.fields.shifted(shift),
        variadic: original.variadic,
        subunits: moved(&original.subunits),
        derived: moved(&original.derived),
    }
}
