//! Which instructions are one operation in two encodings, or at two widths, whatever the CPU.
//!
//! 1. Instructions are grouped by their effects, and by the register files of their operands.
//! 2. Within a group, two names that differ in one short mark make a pair, which is filed under its two marks.
//! 3. The marks stand for widths where the operands of one name are wider. They stand for encodings where the widths are
//!    the same, but most pairs differ in their ties or in which registers they can name.

use super::Pair;
use super::banks::Banks;
use crate::id::{Map, OrderedMap, Set};
use crate::lint::advice::stem;
use crate::model::{InstructionId, Leaf, Model, Shape, Type};
use std::cmp::{Ordering, Reverse};

/// The most letters of a mark before the mnemonic, and of one after it.
const LONGEST_PREFIX: usize = 2;
const LONGEST_MARK: usize = 5;

/// A place in a name that takes more marks than this holds something else, such as the operation.
const MOST_MARKS: usize = 12;

/// With fewer pairs, two marks show no habit.
const FEWEST_PAIRS: usize = 6;

/// Each list has the pairs of two marks.
pub struct Marks {
    pub encodings: Vec<Vec<Pair>>,
    /// The marked one is the wider.
    pub widths: Vec<Vec<Pair>>,
}

impl Marks {
    pub fn new(model: &Model, banks: &Banks) -> Self {
        let mut alike: OrderedMap<_, Vec<Pair>> = OrderedMap::default();
        let mut wider: OrderedMap<_, Vec<Pair>> = OrderedMap::default();
        for Variants { is_prefix, marks } in variants(model, banks) {
            for (at, &(short, plain)) in marks.iter().enumerate() {
                // Two prefixes are more often two operations than two forms of one.
                for &(long, marked) in marks[at + 1..].iter().filter(|_| !is_prefix || short.is_empty()) {
                    let (lists, key, pair) =
                        match widths(banks, model.shape_of(plain), model.shape_of(marked)) {
                            Some(Ordering::Equal) => (&mut alike, [short, long], Pair { plain, marked }),
                            Some(Ordering::Less) => (&mut wider, [short, long], Pair { plain, marked }),
                            Some(Ordering::Greater) => {
                                (&mut wider, [long, short], Pair { plain: marked, marked: plain })
                            }
                            None => continue,
                        };
                    lists.entry((is_prefix, key)).or_default().push(pair);
                }
            }
        }
        // To merge a narrow result into its register is work that the wide form is spared.
        let is_whole = |pair: &Pair| !explicit(model.shape_of(pair.plain)).any(|leaf| banks.merges(leaf.ty));
        wider.values_mut().for_each(|pairs| pairs.retain(is_whole));
        // A longer mark may change the type of the elements too.
        wider.retain(|(_, marks), pairs| {
            marks.iter().all(|it| is_one_word(it)) && pairs.len() >= FEWEST_PAIRS
        });
        Marks {
            encodings: encodings(model, alike.into_values().collect()),
            widths: wider.into_values().collect(),
        }
    }
}

/// Those of `lists` whose marks stand for encodings.
fn encodings(model: &Model, mut lists: Vec<Vec<Pair>>) -> Vec<Vec<Pair>> {
    let choices = |id| {
        explicit(model.shape_of(id)).map(|leaf| match leaf.ty {
            Type::Class(class) => model.register_classes[class].members.len(),
            _ => 0,
        })
    };
    let is_constrained = |pair: &&Pair| {
        model.traits_of(pair.plain).ties != model.traits_of(pair.marked).ties
            || !choices(pair.plain).eq(choices(pair.marked))
    };
    lists.retain(|pairs| {
        pairs.len() >= FEWEST_PAIRS && 2 * pairs.iter().filter(is_constrained).count() > pairs.len()
    });
    // Rarer marks that pair the same names again change something else besides the encoding.
    lists.sort_by_key(|pairs| Reverse(pairs.len()));
    let (mut plain, mut marked) = (Set::default(), Set::default());
    lists.retain(|pairs| {
        let taken =
            pairs.iter().filter(|it| plain.contains(&it.plain) || marked.contains(&it.marked)).count();
        let is_new = 4 * taken < pairs.len();
        if is_new {
            plain.extend(pairs.iter().map(|pair| pair.plain));
            marked.extend(pairs.iter().map(|pair| pair.marked));
        }
        is_new
    });
    lists
}

/// Capitals, small letters, digits and `_` are the kinds of character in a name.
fn kind(character: u8) -> [bool; 3] {
    [character.is_ascii_digit(), character.is_ascii_lowercase(), character == b'_']
}

fn is_one_word(mark: &str) -> bool {
    mark.as_bytes().windows(2).all(|it| kind(it[0]) == kind(it[1]))
}

fn explicit(shape: &Shape) -> impl Iterator<Item = &Leaf> {
    shape.leaves.iter().filter(|leaf| !leaf.is_implicit())
}

/// `None` if some operands are narrower and others wider, or if only the type of an address differs.
fn widths(banks: &Banks, one: &Shape, other: &Shape) -> Option<Ordering> {
    let mut order = Ordering::Equal;
    let mut has_same_address = true;
    for (own, theirs) in explicit(one).zip(explicit(other)) {
        if own.parent.is_some() {
            has_same_address &= own.field_type == theirs.field_type;
        } else if let (Some(own), Some(theirs)) = (banks.of(own.ty), banks.of(theirs.ty)) {
            let next = own.width.cmp(&theirs.width);
            if next.is_ne() && next == order.reverse() {
                return None;
            }
            order = order.then(next);
        }
    }
    (order.is_ne() || has_same_address).then_some(order)
}

/// Instructions of one group whose names differ only in one place.
struct Variants<'a> {
    is_prefix: bool,
    /// The shortest comes first.
    marks: Vec<(&'a str, InstructionId)>,
}

fn variants<'a>(model: &'a Model, banks: &Banks) -> Vec<Variants<'a>> {
    let mut signatures = Map::default();
    let signature_of = model.shapes.map(|shape| {
        let operand =
            |leaf: &Leaf| (leaf.direction, leaf.parent.is_some(), banks.of(leaf.ty).map(|it| it.file));
        let next = signatures.len();
        *signatures.entry(explicit(shape).map(operand).collect::<Vec<_>>()).or_insert(next)
    });
    let mut groups: OrderedMap<_, Vec<InstructionId>> = OrderedMap::default();
    for (id, instruction) in model.instructions.entries() {
        let effects = model.traits_of(id).effects.unwrap_or_default();
        groups.entry((signature_of[instruction.shape], effects)).or_default().push(id);
    }
    let mut variants = Vec::new();
    for group in groups.values() {
        let mut all = Vec::new();
        for &id in group {
            cut(model.instruction_name(id), |head, mark, tail| {
                all.push(((head, tail), mark.len(), mark, id))
            });
        }
        all.sort_unstable();
        for same in
            all.chunk_by(|one, next| one.0 == next.0).filter(|it| (2..=MOST_MARKS).contains(&it.len()))
        {
            let ((head, _), ..) = same[0];
            let marks = same.iter().map(|&(_, _, mark, id)| (mark, id)).collect();
            variants.push(Variants { is_prefix: head.is_empty(), marks });
        }
    }
    variants
}

/// Calls `visit` for each way to cut a mark out of a name, with what stays before it, the mark, and what stays after it.
fn cut<'a>(name: &'a str, mut visit: impl FnMut(&'a str, &'a str, &'a str)) {
    for end in 0..=LONGEST_PREFIX.min(name.len().saturating_sub(2)) {
        visit("", &name[..end], &name[end..]);
    }
    let bytes = name.as_bytes();
    let kind = |at: usize| kind(bytes[at]);
    // A mark starts and ends where the kind of character changes, or before the last of several capitals.
    let is_edge = |&at: &usize| {
        let is_last_capital =
            || bytes[at].is_ascii_uppercase() && (at + 1 == name.len() || kind(at) != kind(at + 1));
        at == name.len() || kind(at - 1) != kind(at) || is_last_capital()
    };
    let first = stem(name).len().saturating_sub(1).max(3);
    for start in (first..=name.len()).filter(is_edge) {
        for end in (start..=name.len().min(start + LONGEST_MARK)).filter(is_edge) {
            visit(&name[..start], &name[start..end], &name[end..]);
        }
    }
}
