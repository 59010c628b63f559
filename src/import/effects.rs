//! What each instruction does besides writing its results.
//!
//! A record may leave `mayLoad`, `mayStore` and `hasSideEffects` open. TableGen then takes them from the
//! first pattern that selects the instruction alone: its own, or else a `Pattern` record in name order.
//! With no such pattern it assumes side effects.

use super::records::{Record, Records, Value};
use super::targets::Target;
use crate::id::Map;
use crate::limits;

#[derive(Clone, Copy, Default)]
struct Flags {
    loads: bool,
    stores: bool,
    has_side_effects: bool,
}

impl std::ops::BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.loads |= other.loads;
        self.stores |= other.stores;
        self.has_side_effects |= other.has_side_effects;
    }
}

/// The instructions in the result of a pattern.
#[derive(Clone, Copy)]
enum Selected<'a> {
    Nothing,
    One(Record<'a>),
    Several,
}

impl<'a> Selected<'a> {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Selected::Nothing, only) | (only, Selected::Nothing) => only,
            _ => Selected::Several,
        }
    }
}

pub struct Effects<'a> {
    records: &'a Records,
    target: &'static Target,
    /// By instruction.
    inferred: Map<Record<'a>, Flags>,
    /// By fragment, for the source side of patterns. `None` if it matches nothing.
    fragment_flags: Map<Record<'a>, Option<Flags>>,
    /// By fragment, for the result side.
    fragment_results: Map<Record<'a>, Selected<'a>>,
}

impl<'a> Effects<'a> {
    pub fn new(records: &'a Records, target: &'static Target) -> Self {
        let mut effects = Effects {
            records,
            target,
            inferred: Map::default(),
            fragment_flags: Map::default(),
            fragment_results: Map::default(),
        };
        for instruction in records.of_class("Instruction") {
            let trees: Vec<_> =
                instruction.list("Pattern").iter().map(|tree| effects.flags(tree, 0)).collect();
            if !trees.is_empty() && trees.iter().all(Option::is_some) {
                effects.inferred.insert(instruction, trees[0].unwrap_or_default());
            }
        }
        for pattern in records.of_class("Pattern") {
            let Some(result) = pattern.list("ResultInstrs").first() else { continue };
            if let Selected::One(instruction) = effects.selected(result, 0)
                && !effects.inferred.contains_key(&instruction)
                && let Some(flags) = effects.flags(pattern.value("PatternToMatch"), 0)
            {
                effects.inferred.insert(instruction, flags);
            }
        }
        effects
    }

    /// The words of its `effects(...)`.
    pub fn of(&self, instruction: Record<'a>) -> Vec<&'static str> {
        let mut flags = Flags {
            loads: instruction.flag("mayLoad"),
            stores: instruction.flag("mayStore"),
            has_side_effects: instruction.flag("hasSideEffects"),
        };
        let is_open = |field| instruction.number(field).is_none();
        match self.inferred.get(&instruction) {
            Some(&inferred) if ["mayLoad", "mayStore", "hasSideEffects"].into_iter().any(is_open) => {
                flags |= inferred
            }
            Some(_) => {}
            None => flags.has_side_effects |= is_open("hasSideEffects"),
        }
        let branches = instruction.flag("isBranch") || instruction.flag("isIndirectBranch");
        let is_barrier = instruction.flag("isBarrier");
        let stated = [
            ("load", flags.loads),
            ("store", flags.stores),
            ("branch", branches && !is_barrier),
            ("jump", branches && is_barrier),
            ("call", instruction.flag("isCall")),
            ("return", instruction.flag("isReturn")),
            ("side_effect", flags.has_side_effects),
        ];
        let mut words: Vec<_> =
            stated.into_iter().filter_map(|(word, holds)| holds.then_some(word)).collect();
        for known in self.target.effects {
            if known.instruction == instruction.name() && !words.contains(&known.effect) {
                words.push(known.effect);
            }
        }
        words
    }

    /// What the source side of a pattern does. `None` if it matches nothing.
    fn flags(&mut self, tree: &'a Value, depth: usize) -> Option<Flags> {
        match tree {
            _ if depth > limits::NESTING => None,
            Value::Record(id) => match self.records.get(*id) {
                leaf if leaf.is("ComplexPattern") => Some(node_flags(leaf)),
                leaf if leaf.is("Intrinsic") => Some(Flags::default()),
                leaf => self.operator_flags(leaf, depth),
            },
            Value::Dag(operator, arguments) => {
                let mut flags = self.operator_flags(self.records.get(*operator), depth)?;
                for (argument, _) in arguments {
                    flags |= self.flags(argument, depth + 1)?;
                }
                Some(flags)
            }
            _ => Some(Flags::default()),
        }
    }

    fn operator_flags(&mut self, operator: Record<'a>, depth: usize) -> Option<Flags> {
        if operator.name() == "null_frag" {
            None
        } else if operator.is("SDNode") {
            Some(node_flags(operator))
        } else if operator.is("Intrinsic") {
            Some(intrinsic_flags(operator))
        } else if !operator.is("PatFrags") {
            Some(Flags::default())
        } else if let Some(&known) = self.fragment_flags.get(&operator) {
            known
        } else {
            // This also ends a fragment that names itself.
            self.fragment_flags.insert(operator, None);
            let flags = operator.list("Fragments").iter().find_map(|tree| self.flags(tree, depth + 1));
            self.fragment_flags.insert(operator, flags);
            flags
        }
    }

    fn selected(&mut self, tree: &'a Value, depth: usize) -> Selected<'a> {
        match tree {
            _ if depth > limits::NESTING => Selected::Several,
            Value::Record(id) => self.selected_in_fragment(self.records.get(*id), depth),
            Value::Dag(operator, arguments) => {
                let operator = self.records.get(*operator);
                let mut selected = if operator.is("Instruction") {
                    Selected::One(operator)
                } else {
                    self.selected_in_fragment(operator, depth)
                };
                for (argument, _) in arguments {
                    selected = selected.and(self.selected(argument, depth + 1));
                }
                selected
            }
            _ => Selected::Nothing,
        }
    }

    fn selected_in_fragment(&mut self, fragment: Record<'a>, depth: usize) -> Selected<'a> {
        let Some(tree) = fragment.list("Fragments").first() else { return Selected::Nothing };
        if let Some(&known) = self.fragment_results.get(&fragment) {
            return known;
        }
        self.fragment_results.insert(fragment, Selected::Several);
        let selected = self.selected(tree, depth + 1);
        self.fragment_results.insert(fragment, selected);
        selected
    }
}

fn node_flags(node: Record) -> Flags {
    let has = |name| node.records("Properties").any(|property| property.name() == name);
    Flags { loads: has("SDNPMayLoad"), stores: has("SDNPMayStore"), has_side_effects: has("SDNPSideEffect") }
}

/// An intrinsic may do anything to memory, less what its properties rule out.
fn intrinsic_flags(intrinsic: Record) -> Flags {
    const LIMITS: [&str; 6] = [
        "IntrNoMem",
        "IntrReadMem",
        "IntrWriteMem",
        "IntrArgMemOnly",
        "IntrInaccessibleMemOnly",
        "IntrInaccessibleMemOrArgMemOnly",
    ];
    let has = |name| intrinsic.records("IntrProperties").any(|property| property.name() == name);
    let mut flags = node_flags(intrinsic);
    flags |= Flags {
        loads: !has("IntrNoMem") && !has("IntrWriteMem"),
        stores: !has("IntrNoMem") && !has("IntrReadMem"),
        has_side_effects: has("IntrHasSideEffects") || !LIMITS.into_iter().any(has),
    };
    flags
}
