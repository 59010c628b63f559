//! Spells the instructions of an `InstRW`: with the description's patterns where those are exact, and the rest
//! by name or with patterns made for them.

use super::Export;
use super::text::{is_identifier, joined, quoted};
use crate::id::{OrderedSet, Set};
use crate::model::{InstructionId, Model};
use crate::pattern::{NameIndex, PatternWriter};
use crate::source::Ident;

/// So many names read better than a pattern.
const FEW: usize = 4;

/// Only an imported target has one, since a pattern is exact only if all the instructions are known.
pub struct Selector<'a> {
    index: NameIndex<'a>,
    writer: PatternWriter<'a>,
}

impl<'a> Selector<'a> {
    pub fn new(model: &'a Model) -> Self {
        let names: Vec<_> = model.instructions.ids().map(|id| model.instruction_name(id)).collect();
        Selector { index: NameIndex::new(names.iter().copied()), writer: PatternWriter::new(names) }
    }
}

/// `members` is sorted, and `stated` has the patterns that the description chose them with.
pub fn dag(export: &Export, members: &[InstructionId], stated: &[Ident]) -> String {
    let model = export.input.model;
    let by_name = || format!("(instrs {})", joined(members.iter().map(|&id| export.records.instruction(id))));
    let is_plain = |&id: &InstructionId| is_identifier(model.instruction_name(id));
    let Some(selector) = export.selector.as_ref().filter(|_| members.iter().all(is_plain)) else {
        return by_name();
    };
    let mut patterns = OrderedSet::default();
    let mut covered = Set::default();
    for pattern in stated.iter().map(|&it| model.text(it)).filter(|it| means_the_same(it)) {
        let matches = selector.index.find(pattern).map_or(Vec::new(), |found| found.names);
        let is_member = |&at: &u32| members.binary_search(&InstructionId(at)).is_ok();
        if matches.iter().all(is_member) && matches.iter().any(|at| !covered.contains(at)) {
            patterns.insert(quoted(pattern));
            covered.extend(matches);
        }
    }
    if patterns.is_empty() && members.len() <= FEW {
        return by_name();
    }
    patterns.extend(selector.writer.write(members.iter().map(|id| id.0).filter(|at| !covered.contains(at))));
    let by_pattern = format!("(instregex {})", joined(patterns));
    if covered.is_empty() { std::cmp::min_by_key(by_name(), by_pattern, String::len) } else { by_pattern }
}

/// Whether TableGen matches the pattern as MDL does. It has its own way with `^`, `{` and `\`, and it refuses
/// an empty alternative and a repeat of a repeat.
fn means_the_same(pattern: &str) -> bool {
    let mut previous = '(';
    let mut is_in_brackets = false;
    for letter in pattern.chars() {
        let follows_item = previous.is_ascii_alphanumeric() || "_.)]".contains(previous);
        let is_allowed = match letter {
            _ if letter.is_ascii_alphanumeric() || letter == '_' => true,
            '^' => previous == '[',
            '-' => is_in_brackets && previous.is_ascii_alphanumeric(),
            ']' => std::mem::take(&mut is_in_brackets) && follows_item,
            _ if is_in_brackets => false,
            '[' => {
                is_in_brackets = true;
                true
            }
            '(' | '.' | '$' => true,
            '*' | '+' | '?' => follows_item,
            '|' | ')' => !"(|".contains(previous),
            _ => false,
        };
        if !is_allowed {
            return false;
        }
        previous = letter;
    }
    !"(|".contains(previous)
}

#[test]
fn patterns_that_tablegen_reads_otherwise_are_refused() {
    for pattern in ["ADD", "(ADD|SUB)S?[WX]r[^x]$", "LD[1-4].*_POST$", "A$|B"] {
        assert!(means_the_same(pattern), "{pattern}");
    }
    for pattern in ["", "^A|B", "A(^B|8)", "AB{2}", r"A\d", "A(B|)", "A|", "A*?", "A[|]", "A[[:digit:]]"] {
        assert!(!means_the_same(pattern), "{pattern}");
    }
}
