//! In an imported list, most instructions repeat an earlier one in all but the name. The lexer passes
//! over those, and they are copied once the rest has been parsed without a fault.

use super::Names;
use super::ast::{Ident, Instruction, Item};
use crate::id::Map;
use crate::limits;
use crate::source::{FileId, Span};
use std::ops::Range;

const LONGEST: usize = 1000;

#[derive(Default)]
pub struct Repeats<'t> {
    /// By the text after the name, an index into `kept`.
    seen: Map<&'t [u8], usize>,
    /// Where the names start of the instructions that the parser gets.
    kept: Vec<u32>,
    copies: Vec<Repeat>,
    /// The end of the last instruction.
    end: usize,
}

struct Repeat {
    name: Ident,
    /// Indices into `kept`.
    original: u32,
    follows: u32,
}

/// The name of the instruction at `start`, and the rest of it.
fn split(text: &[u8], start: usize) -> Option<(Range<usize>, &[u8])> {
    const KEYWORD: &[u8] = b"instruction ";
    let near = text[start..text.len().min(start + LONGEST.min(limits::NAME_BYTES))].strip_prefix(KEYWORD)?;
    let length = near.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    let rest = &near[length..=memchr::memchr(b'}', near)?];
    let name = start + KEYWORD.len();
    (length > 0 && !near[0].is_ascii_digit() && rest[0] == b'(').then_some((name..name + length, rest))
}

impl<'t> Repeats<'t> {
    /// How many instructions the lexer has passed over.
    pub fn count(&self) -> usize {
        self.copies.len()
    }

    /// At the keyword `instruction`: where to go on, if repeats start here.
    pub fn skip(&mut self, file: FileId, text: &'t str, start: usize, names: &mut Names) -> Option<usize> {
        let (name, rest) = split(text.as_bytes(), start)?;
        // Only straight after another instruction is it sure to stand at the top level.
        let follows = text.get(self.end..start).is_some_and(|gap| gap.trim_ascii_end().is_empty());
        let end = name.end + rest.len();
        // A `;` after it would pass to the one before, and a comment or a Unicode space could hide one.
        let next = text.as_bytes()[end..].trim_ascii_start().first();
        let is_complete = next.is_none_or(|&byte| byte.is_ascii_alphabetic() || byte == b'#');
        if let Some(&original) = self.seen.get(rest).filter(|_| follows && is_complete) {
            let span = Span::new(file, name.start as u32, name.end as u32);
            let name = Ident { name: names.intern(&text[name]), span };
            self.copies.push(Repeat { name, original: original as u32, follows: self.kept.len() as u32 - 1 });
            self.end = end;
            return Some(end);
        }
        // A comment could hide the brace.
        if !rest.contains(&b'/') {
            self.seen.entry(rest).or_insert(self.kept.len());
            self.kept.push(name.start as u32);
            self.end = end;
        }
        None
    }

    /// `None` if what looked like an instruction was none.
    pub fn restore(self, parsed: Vec<Item>) -> Option<Vec<Item>> {
        let mut items = Vec::with_capacity(parsed.len() + self.copies.len());
        // Where each of `kept` stands in `items`.
        let mut places = Vec::with_capacity(self.kept.len());
        let mut copies = self.copies.into_iter().peekable();
        for item in parsed {
            let next = self.kept.get(places.len());
            if matches!(&item, Item::Instruction(kept) if Some(&kept.name.span.start) == next) {
                places.push(items.len());
            }
            items.push(item);
            while let Some(copy) = copies.next_if(|copy| copy.follows as usize + 1 == places.len()) {
                let Item::Instruction(original) = &items[places[copy.original as usize]] else { return None };
                items.push(Item::Instruction(renamed(original, copy.name)));
            }
        }
        (places.len() == self.kept.len()).then_some(items)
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
