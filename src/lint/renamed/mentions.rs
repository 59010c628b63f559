//! What an instance's rules and tests say of one instruction: the operands they cover, and the names they lose.

use super::Lost;
use crate::lint::Linter;
use crate::lint::clients::Holder;
use crate::model::{Check, Leaf, Shape, Target};
use crate::resolve::{Miss, Program};
use crate::source::Span;
use crate::specialize::trace::Trace;
use crate::syntax::ast::{Direction, Ident, OperandRef, OperandTarget, Verb};
use smallvec::SmallVec;

pub struct Mentions<'a> {
    /// By operand.
    pub operands: SmallVec<[Cover; 16]>,
    pub lost: Vec<Lost<'a>>,
    /// The references in tests that are not about an immediate.
    register_tests: Vec<Span>,
}

/// How one operand is mentioned.
#[derive(Clone, Copy, Default)]
pub struct Cover {
    read: bool,
    written: bool,
    /// In a phase expression, a predicate, a `hold` or a `res`.
    pub otherwise: bool,
}

impl Cover {
    /// Whether the operand already has what a reference with `verb` would give it.
    pub fn serves(self, leaf: &Leaf, verb: Option<Verb>) -> bool {
        match (verb, leaf.direction) {
            (Some(Verb::Hold | Verb::Res), _) => self.otherwise,
            (None, _) | (_, Direction::Unmarked) => self.read || self.written || self.otherwise,
            (Some(verb), _) => verb.reads() && self.read || verb.writes() && self.written,
        }
    }

    fn add(&mut self, verb: Option<Verb>) {
        self.read |= verb.is_some_and(Verb::reads);
        self.written |= verb.is_some_and(Verb::writes);
        self.otherwise |= matches!(verb, None | Some(Verb::Hold | Verb::Res));
    }
}

impl<'a> Mentions<'a> {
    pub fn of(linter: &Linter, shape: &Shape, trace: &Trace<'a>) -> Self {
        let program = linter.program;
        let operands = SmallVec::from_elem(Cover::default(), shape.leaves.len());
        let mut mentions = Mentions { operands, lost: Vec::new(), register_tests: Vec::new() };
        for &(rule, excluded_by) in &trace.rules {
            rule.references(&mut |reference, verb| {
                // A rule that a predicate rules out still covers its operands, but loses nothing.
                if let Some(path) = mentions.follow(program, shape, reference, verb)
                    && excluded_by.is_none()
                {
                    let holder = Holder::Latency(rule.latency);
                    mentions.lost.push(Lost { reference, path, verb, holder, rule: Some(rule) });
                }
            });
        }
        for &(fus, latency) in &trace.fus {
            for start in fus.items.iter().flat_map(|item| item.expressions()) {
                start.operands(&mut |reference| {
                    if let Some(path) = mentions.follow(program, shape, reference, None) {
                        let holder = Holder::Latency(latency);
                        mentions.lost.push(Lost { reference, path, verb: None, holder, rule: None });
                    }
                });
            }
        }
        for &(check, span) in &trace.checks {
            for reference in check.operands() {
                if let Some(path) = mentions.follow(program, shape, reference, None) {
                    let holder = linter.clients.holder_of_check(span);
                    mentions.lost.push(Lost { reference, path, verb: None, holder, rule: None });
                }
                if !matches!(check, Check::Immediate { .. } | Check::IsImmediate(_)) {
                    mentions.register_tests.push(reference.span);
                }
            }
        }
        mentions
    }

    /// Covers the operand that `reference` finds. If there is none of its name, gives that name.
    fn follow(
        &mut self,
        program: &Program,
        shape: &Shape,
        reference: &OperandRef,
        verb: Option<Verb>,
    ) -> Option<Ident> {
        match (shape.find(program, reference, verb), &reference.target) {
            (Ok(Target::Operand(index)) | Err(Miss::Type(index)), _) => {
                // A variadic operand lies past the leaves.
                if let Some(cover) = self.operands.get_mut(index as usize) {
                    cover.add(verb);
                }
                None
            }
            (Err(Miss::Absent), &OperandTarget::Path(path, _)) => Some(path),
            _ => None,
        }
    }

    /// A phase expression, or a test of an immediate, does not.
    pub fn wants_register(&self, lost: &Lost) -> bool {
        lost.verb.is_some() || self.register_tests.contains(&lost.reference.span)
    }
}
