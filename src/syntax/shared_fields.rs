//! Lets instructions whose text repeats share one list of fields and clauses, each at its own place in the file.

use super::ast::{Field, Ident};
use super::facts::Clause;
use crate::source::Span;
use std::sync::Arc;

impl Ident {
    /// The same name, `bytes` later in the file.
    pub fn shifted(self, bytes: u32) -> Ident {
        Ident {
            span: Span { start: self.span.start + bytes, end: self.span.end + bytes, ..self.span },
            ..self
        }
    }
}

/// An instruction's fields and clauses, shared with those whose text repeats it.
#[derive(Clone, Default)]
pub struct SharedFields {
    declared: Arc<Declared>,
    shift: u32,
}

#[derive(Default)]
struct Declared {
    fields: Box<[Field]>,
    clauses: Vec<Clause>,
}

impl SharedFields {
    pub fn new(fields: Vec<Field>, clauses: Vec<Clause>) -> Self {
        SharedFields { declared: Arc::new(Declared { fields: fields.into(), clauses }), shift: 0 }
    }

    pub fn shifted(&self, bytes: u32) -> Self {
        SharedFields { declared: self.declared.clone(), shift: self.shift + bytes }
    }

    pub fn iter(&self) -> impl Iterator<Item = Field> {
        let shift = |ident: Ident| ident.shifted(self.shift);
        self.declared.fields.iter().map(move |field| Field {
            ty: shift(field.ty),
            name: field.name.map(shift),
            ..*field
        })
    }

    pub fn has_clauses(&self) -> bool {
        !self.declared.clauses.is_empty()
    }

    pub fn clauses(&self) -> impl Iterator<Item = Clause> {
        let shift = |ident: &Ident| ident.shifted(self.shift);
        self.declared.clauses.iter().map(move |clause| match clause {
            Clause::Tied { result, source } => Clause::Tied { result: shift(result), source: shift(source) },
            Clause::Clears(results) => Clause::Clears(results.iter().map(shift).collect()),
            Clause::Effects(_) | Clause::VariadicResults => clause.clone(),
        })
    }

    /// Equal only for fields that are shared.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.declared).addr()
    }
}

impl std::fmt::Debug for SharedFields {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.iter()).entries(self.clauses()).finish()
    }
}
