//! Weighs whether a lost reference meant a given operand.
//!
//! The witnesses are the *siblings*: the other clients of the rule, which still have the old name.
//!
//! 1. If a sibling has both names side by side, they are different operands, and nothing else counts.
//! 2. If the names are spelt nearly alike, that is the strongest evidence.
//! 3. If there are siblings, one of them must have the old name where this instruction has the new one.
//! 4. If there are none, the name is gone, and any operand may be it. Each is ranked by its misfits.

use super::Lost;
use crate::diagnostic::wording::spelling_distance;
use crate::id::{Map, Set};
use crate::lint::Linter;
use crate::lint::clients::Holder;
use crate::model::{Leaf, Shape};
use crate::source::Name;
use crate::syntax::ast::Direction;
use std::hash::BuildHasher;

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    NearSpelling {
        distance: usize,
    },
    /// No client has the name. Several operands may fit.
    NameIsGone(Misfits),
    /// A sibling has the name, and otherwise the same operands.
    SameOtherOperands,
    /// A sibling has the name in the same place and direction.
    SamePlace,
}

/// What speaks against an operand as the bearer of a name that is gone, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Misfits {
    /// It is a register where an immediate is wanted, or the reverse.
    pub wrong_sort: bool,
    /// It is implicit though the old name is no register's, or the reverse.
    wrong_implicitness: bool,
    /// Every client has it, so the rules may leave it out on purpose.
    in_every_client: bool,
}

/// What the clients that do have a name show about it.
#[derive(Default)]
struct Siblings {
    /// The names of all their operands.
    companions: Set<Name>,
    kinds: Set<Kind>,
    places: Set<(Kind, Anchor)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    direction: Direction,
    is_register: bool,
    is_implicit: bool,
}

/// A way to say where an operand stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Anchor {
    /// A digest of the other operands, in any order.
    Beside(u64),
    Index(u32),
    AmongItsDirection(usize),
    /// Immediates keep their order when instructions differ in their registers.
    AmongImmediates(usize),
}

/// Remembers what it has learnt of each rule's clients, since many instructions ask the same.
pub struct Judge<'a, 'b> {
    linter: &'b Linter<'a>,
    siblings: Map<(Holder, Name), Siblings>,
    /// The operand names that every client has.
    common_names: Map<Holder, Set<Name>>,
    /// Each operand name in the description, and whether it is always a register's.
    register_names: Option<Map<Name, bool>>,
}

impl<'a, 'b> Judge<'a, 'b> {
    pub fn new(linter: &'b Linter<'a>) -> Self {
        Judge { linter, siblings: Map::default(), common_names: Map::default(), register_names: None }
    }

    /// The evidence that `lost` meant `operand`, which it would now call `new_name`.
    pub fn evidence(
        &mut self,
        lost: &Lost,
        shape: &Shape,
        operand: u32,
        new_name: Name,
        wants_register: bool,
    ) -> Option<Evidence> {
        let program = self.linter.program;
        let leaf = &shape.leaves[operand as usize];
        let siblings = self.siblings(lost);
        if siblings.companions.contains(&leaf.path) {
            return None;
        }
        if let Some(distance) = near_spelling(program.text(lost.path), &program.names[new_name])
            && siblings.allow_sort_of(leaf)
        {
            return Some(Evidence::NearSpelling { distance });
        }
        if siblings.exist() {
            return siblings.shared_place(shape, operand);
        }
        // Other instructions may still show what sort of operand the name stood for.
        if !leaf.is_register() && self.is_always_a_register(lost.path.name) {
            return None;
        }
        let was_implicit = program.registers.find(lost.path.name).is_some();
        Some(Evidence::NameIsGone(Misfits {
            wrong_sort: leaf.is_register() != wants_register,
            wrong_implicitness: leaf.is_implicit() != was_implicit,
            in_every_client: self.common_names(lost.holder).contains(&leaf.path),
        }))
    }

    /// Whether `evidence` is enough even for an operand that rules cover.
    pub fn outweighs_cover(&mut self, lost: &Lost, evidence: Evidence) -> bool {
        match evidence {
            Evidence::NearSpelling { .. } => !self.siblings(lost).exist(),
            Evidence::NameIsGone(misfits) => !misfits.wrong_sort,
            Evidence::SameOtherOperands | Evidence::SamePlace => false,
        }
    }

    fn siblings(&mut self, lost: &Lost) -> &Siblings {
        let name = lost.path.name;
        self.siblings
            .entry((lost.holder, name))
            .or_insert_with(|| Siblings::of(self.linter, lost.holder, name))
    }

    fn common_names(&mut self, holder: Holder) -> &Set<Name> {
        let Linter { program, clients, .. } = self.linter;
        self.common_names.entry(holder).or_insert_with(|| {
            let mut common: Option<Set<Name>> = None;
            for shape in clients.distinct_shapes(holder) {
                let mut shared = Set::default();
                for leaf in &program.shapes[shape].leaves {
                    if common.as_ref().is_none_or(|common| common.contains(&leaf.path)) {
                        shared.insert(leaf.path);
                    }
                }
                common = Some(shared);
            }
            common.unwrap_or_default()
        })
    }

    fn is_always_a_register(&mut self, name: Name) -> bool {
        let names = self.register_names.get_or_insert_with(|| {
            let mut names = Map::default();
            for shape in self.linter.program.shapes.iter() {
                for leaf in &shape.leaves {
                    *names.entry(leaf.path).or_insert(true) &= leaf.is_register();
                }
            }
            names
        });
        names.get(&name) == Some(&true)
    }
}

impl Siblings {
    fn of(linter: &Linter, holder: Holder, name: Name) -> Self {
        let mut siblings = Siblings::default();
        for shape in linter.clients.distinct_shapes(holder) {
            let shape = &linter.program.shapes[shape];
            for (operand, leaf) in shape.named(name) {
                for companion in &shape.leaves {
                    siblings.companions.insert(companion.path);
                }
                let kind = Kind::of(leaf);
                siblings.kinds.insert(kind);
                for place in Anchor::all(shape, operand) {
                    siblings.places.insert((kind, place));
                }
            }
        }
        siblings
    }

    fn exist(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// False if they have the name only for registers and `leaf` is an immediate, or the reverse.
    fn allow_sort_of(&self, leaf: &Leaf) -> bool {
        !self.exist() || self.kinds.iter().any(|kind| kind.is_register == leaf.is_register())
    }

    fn shared_place(&self, shape: &Shape, operand: u32) -> Option<Evidence> {
        let kind = Kind::of(&shape.leaves[operand as usize]);
        match Anchor::all(shape, operand).into_iter().find(|&place| self.places.contains(&(kind, place)))? {
            Anchor::Beside(_) => Some(Evidence::SameOtherOperands),
            _ => Some(Evidence::SamePlace),
        }
    }
}

impl Kind {
    fn of(leaf: &Leaf) -> Kind {
        Kind { direction: leaf.direction, is_register: leaf.is_register(), is_implicit: leaf.is_implicit() }
    }
}

impl Anchor {
    /// Every way to say where `operand` stands, the most telling first.
    fn all(shape: &Shape, operand: u32) -> [Anchor; 4] {
        let leaf = &shape.leaves[operand as usize];
        let mut digest: u64 = 0;
        for other in &shape.leaves {
            if other.field != leaf.field {
                // The hash is nearly linear, so without the cube different lists could have one sum.
                let hash = rustc_hash::FxBuildHasher.hash_one((other.path, other.direction));
                digest = digest.wrapping_add(hash.wrapping_pow(3));
            }
        }
        let mut within_field = 0;
        let mut within_direction = 0;
        let mut within_kind = 0;
        for earlier in &shape.leaves[..operand as usize] {
            within_field += u64::from(earlier.field == leaf.field);
            within_direction += usize::from(earlier.direction == leaf.direction);
            within_kind += usize::from(Kind::of(earlier) == Kind::of(leaf));
        }
        [
            Anchor::Beside(digest.wrapping_add(within_field)),
            Anchor::Index(operand),
            Anchor::AmongItsDirection(within_direction),
            if leaf.is_register() { Anchor::Index(operand) } else { Anchor::AmongImmediates(within_kind) },
        ]
    }
}

/// The distance between two names, if one could be a misspelling of the other.
fn near_spelling(old: &str, new: &str) -> Option<usize> {
    let (old, new) = super::renamed_part(old, new);
    // Names that differ only in a final number, as `src1` and `src2`, are a series.
    let is_digit = |character: char| character.is_ascii_digit();
    if old.trim_end_matches(is_digit) == new.trim_end_matches(is_digit) {
        return None;
    }
    // A parent that they share must not make short names seem close.
    let shared = match old.rfind('.') {
        Some(dot) if new.starts_with(&old[..=dot]) => dot + 1,
        _ => 0,
    };
    spelling_distance(&old[shared..], &new[shared..])
}
