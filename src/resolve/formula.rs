//! A predicate with its names resolved.

use crate::diagnostic::Diagnostic;
use crate::id::IdVec;
use crate::model::{Check, InstructionId, PredicateId};
use crate::source::{Ident, Span};
use crate::syntax::ast::OperandRef;

#[derive(Debug)]
pub struct Predicate {
    /// The built-in `TruePred` and `FalsePred` have an empty span.
    pub name: Ident,
    pub formula: Formula,
    /// The predicates that it names.
    pub uses: Vec<PredicateId>,
    /// The names of instructions in it, known or not.
    pub opcodes: Vec<Ident>,
    /// Errors that count only if the predicate is ever evaluated.
    pub faults: Vec<Diagnostic>,
    /// Its tests, with those of the predicates that it names.
    pub size: usize,
}

#[derive(Debug)]
pub enum Formula {
    Constant(bool),
    Named(PredicateId),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    Not(Box<Formula>),
    /// Sorted.
    Opcode(Vec<InstructionId>),
    Check(Check<OperandRef>, Span),
    /// Each entry is a case, a return, or the name of one.
    Switch(Vec<(Formula, Span)>),
    Case(Vec<InstructionId>, Box<Formula>),
    Return(Box<Formula>),
    /// The body of a `TIIPredicate`.
    Method(Box<Formula>),
}

impl Formula {
    /// Calls `visit` on this node and those inside it, without following names.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Formula)) {
        visit(self);
        match self {
            Formula::All(parts) | Formula::Any(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Formula::Switch(entries) => entries.iter().for_each(|(entry, _)| entry.walk(visit)),
            Formula::Not(inner)
            | Formula::Case(_, inner)
            | Formula::Return(inner)
            | Formula::Method(inner) => inner.walk(visit),
            Formula::Constant(_) | Formula::Named(_) | Formula::Opcode(_) | Formula::Check(..) => {}
        }
    }

    /// The formula behind any number of names.
    pub fn unnamed<'a>(&'a self, predicates: &'a IdVec<PredicateId, Predicate>) -> &'a Formula {
        match self {
            Formula::Named(id) => predicates[*id].formula.unnamed(predicates),
            _ => self,
        }
    }
}
