//! Writes a CPU's `override` statements, with LLVM's own names and patterns wherever those are exact.
//!
//! 1. Each wanted override is split where its instructions cannot share rules.
//! 2. From the last to the first, each gets a selection. It may take in instructions that a later one has.
//! 3. Its rules name the operands, or number them where names would be ambiguous.

use super::naming::{self, Binding};
use super::sets::Term;
use super::statements::{self, with_commas};
use super::timing::Statement;
use super::timing::{Cpu, OperandTiming, Override, Slot};
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::model::{InstructionId, Shape, ShapeId};
use crate::pattern::PatternWriter;
use crate::resolve::Program;

/// One statement.
pub struct Piece<'a> {
    pub source: &'a Override,
    shapes: Vec<&'a Shape>,
    members: Vec<u32>,
    included: Vec<String>,
    excluded: Vec<String>,
}

fn slots(source: &Override) -> OrderedSet<Slot> {
    source.rules.leaves().iter().flat_map(|rules| &rules.operands).map(|operand| operand.slot).collect()
}

pub fn pieces<'a>(program: &'a Program, cpu: &'a Cpu, writer: &PatternWriter) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = cpu.overrides.iter().flat_map(|source| split(program, source)).collect();
    let mut taken_later = vec![false; program.instructions.len()];
    for piece in pieces.iter_mut().rev() {
        select(piece, &taken_later, writer);
        // A subunit is no override, so it takes nothing from one that comes before it.
        if piece.source.alternatives.is_empty() {
            piece.members.iter().for_each(|&member| taken_later[member as usize] = true);
        }
    }
    pieces
}

/// The largest part comes first.
fn split<'a>(program: &'a Program, source: &'a Override) -> Vec<Piece<'a>> {
    let slots = slots(source);
    let mut parts: OrderedMap<Vec<Option<Binding>>, Piece> = OrderedMap::default();
    let mut part_of: Map<ShapeId, usize> = Map::default();
    for &member in &source.members {
        let id = program.instructions[InstructionId(member)].shape;
        let at = *part_of.entry(id).or_insert_with(|| {
            let shape = &program.shapes[id];
            let entry =
                parts.entry(slots.iter().map(|&slot| naming::peculiarity(program, shape, slot)).collect());
            let at = entry.index();
            let blank = Piece {
                source,
                shapes: Vec::new(),
                members: Vec::new(),
                included: Vec::new(),
                excluded: Vec::new(),
            };
            entry.or_insert(blank).shapes.push(shape);
            at
        });
        parts[at].members.push(member);
    }
    let mut parts: Vec<Piece> = parts.into_values().collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.members.len()));
    parts
}

fn select(piece: &mut Piece, taken_later: &[bool], writer: &PatternWriter) {
    let is_member = |id: &u32| piece.members.binary_search(id).is_ok();
    let terms: Vec<&Term> =
        piece.source.terms.iter().filter(|term| term.matches.iter().any(is_member)).collect();
    let covered: Set<u32> = terms.iter().flat_map(|term| &term.matches).copied().collect();
    let is_subunit = !piece.source.alternatives.is_empty();
    let surplus =
        covered.iter().copied().filter(|id| !is_member(id) && (is_subunit || !taken_later[*id as usize]));
    let excluded = writer.write(surplus);
    let mut included: OrderedSet<String> = terms.iter().map(|term| term.text.clone()).collect();
    included.extend(writer.write(piece.members.iter().copied().filter(|id| !covered.contains(id))));
    piece.included = included.into_iter().collect();
    if excluded.is_empty() {
        return;
    }
    let spelled_out = writer.write(piece.members.iter().copied());
    let length = |words: &[String]| words.iter().map(String::len).sum::<usize>();
    if length(&spelled_out) <= length(&piece.included) + length(&excluded) {
        piece.included = spelled_out;
    } else {
        piece.excluded = excluded;
    }
}

impl Piece<'_> {
    fn bindings(&self, program: &Program, wants_names: bool) -> Map<Slot, OrderedSet<Binding>> {
        let bound = |slot| (slot, naming::bind_all(program, &self.shapes, slot, wants_names));
        slots(self.source).into_iter().map(bound).collect()
    }

    pub fn body(&self, program: &Program, wants_names: bool, dead_tags: &Set<&str>) -> Vec<Statement> {
        let bindings = self.bindings(program, wants_names);
        let keeps_tags = |operand: &OperandTiming| !dead_tags.contains(&*operand.after_write);
        statements::of_tree(&self.source.rules, &|rules| {
            statements::for_operands(program, rules, &bindings, &keeps_tags)
        })
    }

    /// `separator` follows each included word but the last.
    pub fn selection(&self, separator: &str) -> Vec<String> {
        let mut words = self.included.clone();
        let last = words.len() - 1;
        words[..last].iter_mut().for_each(|word| word.push_str(separator));
        let mut excluded = with_commas(self.excluded.iter().cloned());
        if let Some(first) = excluded.first_mut() {
            first.insert_str(0, "except ");
        }
        words.extend(excluded);
        words
    }
}

/// An itinerary's bypasses that only writes or only reads have, which so have no effect.
pub fn dead_tags<'a>(program: &Program, pieces: &[Piece<'a>]) -> Set<&'a str> {
    let mut written = Set::default();
    let mut read = Set::default();
    for piece in pieces {
        let operands = piece.source.rules.leaves().into_iter().flat_map(|rules| &rules.operands);
        for operand in
            operands.filter(|it| matches!(it.slot, Slot::Position(_)) && !it.after_write.is_empty())
        {
            for Binding { verb, .. } in naming::bind_all(program, &piece.shapes, operand.slot, false) {
                written.extend(verb.writes().then_some(&*operand.after_write));
                read.extend(verb.reads().then_some(&*operand.after_write));
            }
        }
    }
    written.symmetric_difference(&read).copied().collect()
}
