//! Behaviors as a list of cases: one for each set of answers that their conditions can have together.
//!
//! The list is the leaves of a decision tree. Starting with no answers, follow the behaviors to the
//! first condition that is still open, and go on with each answer that the earlier ones allow, "yes"
//! first. A test has one answer wherever it stands, so two `if`s on it are never taken apart.

use super::behavior::{Behavior, Body};
use super::condition::{Answer, Assumed, Condition, can_hold_together};
use super::ids::UnitId;
use super::machine::Machine;

/// Independent conditions multiply, so past this many cases a behavior stays a tree.
pub const MOST_CASES: usize = 64;

pub struct Case<'a> {
    /// Less those that follow from the others.
    pub answers: Vec<Answer<'a>>,
    /// One for each behavior.
    pub paths: Vec<Path<'a>>,
}

/// What applies of one behavior.
pub struct Path<'a> {
    pub behavior: &'a Behavior,
    /// The choices of their bodies are not to be followed.
    pub parts: Vec<Part<'a>>,
}

#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub body: &'a Body,
    /// False only in the arms of a behavior that has too many cases.
    pub is_certain: bool,
}

impl<'a> Case<'a> {
    /// The cases of an instruction's behaviors, which exclude each other and leave nothing out.
    /// If they would be too many, the error is the first condition.
    pub fn list(behaviors: &[&'a Behavior]) -> Result<Vec<Self>, &'a Condition> {
        let mut cases = Vec::new();
        let mut pending = vec![Decisions::default()];
        while let Some(mut decisions) = pending.pop() {
            let mut open = None;
            let mut paths = Vec::new();
            for &behavior in behaviors {
                let mut parts = Vec::new();
                decisions.follow(&behavior.body, &mut parts, &mut open);
                paths.push(Path { behavior, parts });
            }
            let Some(condition) = open else {
                cases.push(Case { answers: decisions.chosen, paths });
                continue;
            };
            if cases.len() + pending.len() + 2 > MOST_CASES {
                return Err(decisions.chosen.first().map_or(condition, |first| first.condition));
            }
            for holds in [false, true] {
                let mut next = decisions.clone();
                next.chosen.push(Answer { condition, holds });
                pending.push(next);
            }
        }
        Ok(cases)
    }

    /// What stands in for too many cases: one, in which any arm may apply.
    pub fn any_arm(behaviors: &[&'a Behavior]) -> Self {
        let mut paths = Vec::new();
        for &behavior in behaviors {
            let mut parts = Vec::new();
            behavior.body.walk(&mut |body| parts.push(Part { body, is_certain: parts.is_empty() }));
            paths.push(Path { behavior, parts });
        }
        Case { answers: Vec::new(), paths }
    }
}

#[derive(Clone, Default)]
struct Decisions<'a> {
    chosen: Vec<Answer<'a>>,
    /// What has been found to follow from them.
    implied: Vec<Answer<'a>>,
}

impl<'a> Decisions<'a> {
    /// Gathers the parts that the answers select, up to the first condition that they leave open.
    fn follow(&mut self, body: &'a Body, parts: &mut Vec<Part<'a>>, open: &mut Option<&'a Condition>) {
        parts.push(Part { body, is_certain: true });
        for choice in &body.choices {
            for arm in choice {
                if open.is_some() {
                    return;
                }
                match arm.condition.as_ref().map_or(Some(true), |condition| self.answer(condition)) {
                    Some(false) => continue,
                    Some(true) => self.follow(&arm.body, parts, open),
                    None => *open = arm.condition.as_ref(),
                }
                break;
            }
        }
    }

    fn answer(&mut self, condition: &'a Condition) -> Option<bool> {
        let mut known = self.chosen.iter().chain(&self.implied);
        if let Some(same) = known.find(|answer| answer.condition.test == condition.test) {
            return Some(same.holds);
        }
        for holds in [false, true] {
            let mut tests = vec![Assumed { what: &condition.test, holds: !holds }];
            tests.extend(
                self.chosen
                    .iter()
                    .map(|answer| Assumed { what: &answer.condition.test, holds: answer.holds }),
            );
            if !can_hold_together(&tests) {
                self.implied.push(Answer { condition, holds });
                return Some(holds);
            }
        }
        None
    }
}

impl Path<'_> {
    /// The behavior's own unit, or else those that its `fus` rules name. Sorted.
    pub fn units(&self, machine: &Machine) -> Vec<UnitId> {
        if let Some(unit) = self.behavior.unit {
            return vec![unit];
        }
        let mut units = Vec::new();
        for part in &self.parts {
            for kind in part.body.kinds() {
                units.extend(&machine.kinds[kind].instances);
            }
        }
        units.sort_unstable();
        units.dedup();
        units
    }

    /// False if it sends an operand through a port that none of the operand's registers can reach.
    pub fn can_run(&self) -> bool {
        let is_blocked =
            |part: &Part| part.is_certain && part.body.constraints.iter().any(|port| !port.satisfiable);
        !self.parts.iter().any(is_blocked)
    }

    /// The parts as one body without choices.
    pub fn flattened(&self) -> Body {
        let mut whole = Body::default();
        for Part { body, .. } in &self.parts {
            whole.accesses.extend_from_slice(&body.accesses);
            whole.claims.extend_from_slice(&body.claims);
            whole.fus.extend_from_slice(&body.fus);
            whole.constraints.extend_from_slice(&body.constraints);
        }
        whole
    }
}
