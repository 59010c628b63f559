//! Which instructions are forms of one another, whatever the CPU.

use super::Pair;
use super::banks::{Bank, Banks};
use super::marks::Marks;
use crate::id::{Map, OrderedMap, Set};
use crate::lint::advice::{Summary, stem};
use crate::model::{Direction, InstructionId, Leaf, Model, Shape, Type};
use crate::runtime::Effects;
use crate::source::Name;

/// The most letters by which the names of two forms differ.
const LONGEST_MARK: usize = 5;

pub struct Siblings {
    /// A register form, and the form that loads one of its sources.
    pub memory_forms: Vec<Pair>,
    /// For each suffix, the names that it extends.
    pub suffixed: Vec<Vec<Pair>>,
    /// Instructions with the same first letters and the same names of operands. Sources may change places.
    pub alike: Vec<Vec<InstructionId>>,
    /// Loads that update an address, with that result.
    pub updates: Vec<(InstructionId, u32)>,
    /// Those that load and do not store.
    pub loads: Vec<InstructionId>,
    /// Those that store and do not load.
    pub stores: Vec<InstructionId>,

    pub banks: Banks,
    pub marks: Marks,
}

fn has(model: &Model, id: InstructionId, effect: Effects) -> Option<bool> {
    model.traits_of(id).effects.map(|effects| effects.contains(effect))
}

impl Siblings {
    pub fn new(model: &Model) -> Self {
        let banks = Banks::new(model);
        let ((memory_forms, suffixed), (marks, alike)) = rayon::join(
            || (memory_forms(model), suffixed(model)),
            || (Marks::new(model, &banks), alike(model)),
        );
        let only = |effect| model.instructions.ids().filter(|&id| only(model, id, effect)).collect();
        Siblings {
            memory_forms,
            suffixed,
            alike,
            updates: updates(model),
            loads: only(Effects::LOAD),
            stores: only(Effects::STORE),

            banks,
            marks,
        }
    }

    /// That of the first result.
    pub fn result_bank(&self, shape: &Shape) -> Option<Bank> {
        self.banks.of(Summary::results(shape).next()?.1.ty)
    }
}

/// Whether it has this one of loading and storing, and not the other.
fn only(model: &Model, id: InstructionId, effect: Effects) -> bool {
    [Effects::LOAD, Effects::STORE].into_iter().all(|it| has(model, id, it) == Some(it == effect))
}

/// An address is of a type that some store updates, if any does.
fn updates(model: &Model) -> Vec<(InstructionId, u32)> {
    let tied = |id: InstructionId| {
        let ties = model.traits_of(id).ties.iter();
        ties.filter_map(move |tie| Some((tie.result, model.shape_of(id).leaves.get(tie.result as usize)?.ty)))
    };
    let is_store = |id: &InstructionId| only(model, *id, Effects::STORE);
    let addresses: Set<Type> =
        model.instructions.ids().filter(is_store).flat_map(tied).map(|it| it.1).collect();
    let mut updates = Vec::new();
    for id in model.instructions.ids().filter(|&id| has(model, id, Effects::LOAD) == Some(true)) {
        let mut candidates = tied(id).filter(|(_, ty)| addresses.is_empty() || addresses.contains(ty));
        let (Some((result, _)), None) = (candidates.next(), candidates.next()) else { continue };
        // A gather's mask is tied too, but its address is in another operand.
        let shape = model.shape_of(id);
        let source = model.traits_of(id).ties.iter().find(|tie| tie.result == result).map(|tie| tie.source);
        let is_part =
            source.and_then(|at| shape.leaves.get(at as usize)).is_some_and(|it| it.parent.is_some());
        if is_part || sources(shape)[1] == 0 {
            updates.push((id, result));
        }
    }
    updates
}

/// The number of explicit sources that are one register, and of those that have parts.
fn sources(shape: &Shape) -> [usize; 2] {
    let mut counts = [0, 0];
    for field in shape.leaves.chunk_by(|one, next| one.field == next.field) {
        if field[0].direction != Direction::Out
            && !field[0].is_implicit()
            && field.iter().any(|it| it.is_register())
        {
            counts[usize::from(field.len() > 1)] += 1;
        }
    }
    counts
}

/// The two names differ in one letter, or in their endings. Only differences that are common count.
fn memory_forms(model: &Model) -> Vec<Pair> {
    let counts = model.shapes.map(sources);
    let count = |id: InstructionId| counts[model.instructions[id].shape];
    // Each way to cut a mark out of a name, as what stays before it and after it.
    let cuts = |id: InstructionId| {
        let name = model.instruction_name(id);
        let letters = (2..name.len()).map(move |at| [&name[..at], &name[at..at + 1], &name[at + 1..]]);
        let endings =
            (name.len().saturating_sub(3).max(2)..=name.len()).map(move |at| [&name[..at], &name[at..], ""]);
        letters.chain(endings.filter(|cut| cut[1].len() != 1))
    };
    let is_folded = |id: &InstructionId| match has(model, *id, Effects::LOAD) {
        Some(loads) => loads && has(model, *id, Effects::STORE) == Some(false) && count(*id)[1] <= 1,
        None => count(*id)[1] == 1,
    };
    let mut folded: Map<[&str; 2], Vec<(&str, InstructionId)>> = Map::default();
    for id in model.instructions.ids().filter(is_folded) {
        cuts(id).for_each(|[head, mark, tail]| folded.entry([head, tail]).or_default().push((mark, id)));
    }
    let results = |id| Summary::results(model.shape_of(id)).map(|(_, leaf)| leaf.ty);
    let replaces_a_source = |plain: InstructionId, marked: InstructionId| match count(marked) {
        // The address is a plain register, so only the effects tell the forms apart.
        [registers, 0] => {
            registers > 1 && count(plain)[0] == registers && has(model, plain, Effects::LOAD) != Some(true)
        }
        [registers, _] => count(plain)[0] == registers + 1,
    };
    let mut by_marks: OrderedMap<[&str; 2], Vec<Pair>> = OrderedMap::default();
    for plain in model.instructions.ids().filter(|&id| !folded.is_empty() && count(id)[1] == 0) {
        for [head, own, tail] in cuts(plain) {
            for &(mark, marked) in folded.get(&[head, tail]).into_iter().flatten().take(32) {
                let is_shortest = own.is_empty() || own.bytes().next() != mark.bytes().next();
                if is_shortest && replaces_a_source(plain, marked) && results(plain).eq(results(marked)) {
                    by_marks.entry([own, mark]).or_default().push(Pair { plain, marked });
                }
            }
        }
    }
    let most = by_marks.values().map(Vec::len).max().unwrap_or(0);
    // One pair alone may be chance, unless it says that it loads.
    let is_common = |pairs: &Vec<Pair>| {
        pairs.len() >= 2.max(most / 4)
            || most == 1 && has(model, pairs[0].marked, Effects::LOAD) == Some(true)
    };
    by_marks.into_values().filter(is_common).flatten().collect()
}

/// A suffix starts with `_` or a small letter and has no digit, so it is no width and no other mnemonic.
fn suffixed(model: &Model) -> Vec<Vec<Pair>> {
    let mut by_suffix: OrderedMap<&str, Vec<Pair>> = OrderedMap::default();
    for marked in model.instructions.ids() {
        let name = model.instruction_name(marked);
        for at in (name.len().saturating_sub(LONGEST_MARK).max(2)..name.len()).rev() {
            let first = name.as_bytes()[at];
            if first.is_ascii_digit() {
                break;
            }
            let plain =
                (first == b'_' || first.is_ascii_lowercase()).then(|| model.instruction_named(&name[..at]));
            if let Some(Some(plain)) = plain
                && model.traits_of(plain).effects.unwrap_or_default()
                    == model.traits_of(marked).effects.unwrap_or_default()
            {
                by_suffix.entry(&name[at..]).or_default().push(Pair { plain, marked });
            }
        }
    }
    by_suffix.into_values().collect()
}

fn alike(model: &Model) -> Vec<Vec<InstructionId>> {
    let mut lists: Map<Vec<(Name, Option<usize>)>, usize> = Map::default();
    let list_of = model.shapes.map(|shape| {
        let next = lists.len();
        let placed =
            |(at, leaf): (usize, &Leaf)| (leaf.path, (leaf.direction == Direction::Out).then_some(at));
        let mut list: Vec<_> = shape.leaves.iter().enumerate().map(placed).collect();
        list.sort_by_key(|&(name, place)| (&model.names[name], place));
        *lists.entry(list).or_insert(next)
    });
    let mut families: OrderedMap<(&str, usize), Vec<InstructionId>> = OrderedMap::default();
    for (id, instruction) in model.instructions.entries() {
        // Among thousands of instructions, only a whole mnemonic makes a family.
        let stem = stem(model.text(instruction.name));
        let start = if model.instructions.len() > 1000 { stem } else { &stem[..stem.len().min(2)] };
        // Stores do the same work, whatever they are called.
        let start = if only(model, id, Effects::STORE) { "" } else { start };
        families.entry((start, list_of[instruction.shape])).or_default().push(id);
    }
    families.into_values().filter(|family| family.len() > 1).collect()
}
