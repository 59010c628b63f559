//! The timing that a model gives an instruction, with operands still known by LLVM's numbers.

use super::records::Record;
use super::sets::Term;

/// How LLVM says which operand a figure belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Write(u32),
    Read(u32),
    /// An itinerary counts all operands.
    Position(u32),
}

/// The phase that stands for LLVM's latency of -1.
pub const UNKNOWN_PHASE: i64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandTiming {
    pub slot: Slot,
    /// A phase, or a class.
    pub when: String,
    /// What follows the rule if it writes, such as ` as Mul`, and if it reads.
    pub after_write: String,
    pub after_read: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    pub operands: Vec<OperandTiming>,
    /// Claims and `fus`, as written.
    pub others: Vec<String>,
    pub names_classes: bool,
}

/// The first arm whose predicate holds applies; the last may have none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tree<P, T> {
    Leaf(T),
    Choice(Vec<(Option<P>, Tree<P, T>)>),
}

impl<P, T> Tree<P, T> {
    pub fn leaves(&self) -> Vec<&T> {
        match self {
            Tree::Leaf(leaf) => vec![leaf],
            Tree::Choice(arms) => arms.iter().flat_map(|arm| arm.1.leaves()).collect(),
        }
    }

    pub fn map<Q, U>(
        &self,
        predicate: &mut impl FnMut(&P) -> Q,
        leaf: &mut impl FnMut(&T) -> U,
    ) -> Tree<Q, U> {
        match self {
            Tree::Leaf(own) => Tree::Leaf(leaf(own)),
            Tree::Choice(arms) => Tree::Choice(
                arms.iter()
                    .map(|(test, arm)| (test.as_ref().map(&mut *predicate), arm.map(predicate, leaf)))
                    .collect(),
            ),
        }
    }
}

impl<P, T: Default> Default for Tree<P, T> {
    fn default() -> Self {
        Tree::Leaf(T::default())
    }
}

pub struct ClassDefinition {
    pub names: Vec<String>,
    pub body: Vec<Statement>,
}

/// Instructions that are timed alike, and not by their own lists.
#[derive(Default)]
pub struct Override {
    /// How LLVM names them. These may leave some out, or take in others.
    pub terms: Vec<Term>,
    /// Ascending.
    pub members: Vec<u32>,
    pub rules: Tree<String, Rules>,
    /// The classes that nothing else needs.
    pub classes: Vec<ClassDefinition>,
    /// If an itinerary chooses among sets of units, it takes a subunit. These are the arguments of its instances.
    pub alternatives: Vec<Vec<String>>,
}

/// One CPU of the model file.
pub struct Cpu<'a> {
    pub name: String,
    /// The record with the machine's parameters.
    pub model: Record<'a>,
    pub processors: Vec<Record<'a>>,
    /// Its `ProcResource`s and groups, or else the units of its itineraries.
    pub resources: Vec<Record<'a>>,
    pub has_itineraries: bool,
    pub classes: Vec<ClassDefinition>,
    pub overrides: Vec<Override>,
    /// Further settings, as written.
    pub oddities: Vec<String>,
    /// Its retirement, queues, register files and idioms, as written.
    pub core: String,
}

impl<'a> Cpu<'a> {
    pub fn times_nothing(&self) -> bool {
        self.classes.is_empty() && self.overrides.is_empty()
    }

    /// The unit or group of its definition that stands for a kind of resource.
    pub fn units_of(&self, kind: Record<'a>) -> Option<Record<'a>> {
        let units = self.resources.iter().find(|units| **units == kind || units.record("Kind") == Some(kind));
        units.copied().filter(|_| !self.has_itineraries)
    }
}

/// The phase with this value in `phases { F1, E[1..N] }`.
pub fn phase_name(value: Option<i64>) -> String {
    match value {
        None => "UNKNOWN_PHASE".to_owned(),
        Some(0) => "F1".to_owned(),
        Some(value @ ..0) => format!("F1 - {}", value.unsigned_abs()),
        Some(value) => format!("E{value}"),
    }
}

/// The greatest `n` of any `En` in a rule.
pub fn last_phase(rule: &str) -> u64 {
    let starts = rule.match_indices(['(', '<']).filter_map(|(at, _)| rule[at + 1..].strip_prefix('E'));
    starts.filter_map(|rest| rest[..rest.find([':', ',', ')'])?].parse().ok()).max().unwrap_or(0)
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Statement {
    Rule(String),
    /// The arms of an `if`, each with the words before its brace.
    Arms(Vec<(String, Vec<Statement>)>),
}
