//! Lets instructions whose text repeats share one list of fields and clauses, each at its own place in the file.

use super::expr::{OperandRef, OperandTarget};
use super::facts::{ClassUse, Clause};
use crate::model::Direction;
use crate::source::{Ident, Span};
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: Ident,
    pub name: Option<Ident>,
    pub direction: Direction,
}

impl Field {
    /// Its name; an implicit operand goes by its register's.
    pub fn label(self) -> Ident {
        self.name.unwrap_or(self.ty)
    }
}

impl Span {
    fn shifted(self, bytes: u32) -> Span {
        Span { start: self.start + bytes, end: self.end + bytes, ..self }
    }
}

impl Ident {
    /// The same name, `bytes` later in the file.
    pub fn shifted(self, bytes: u32) -> Ident {
        Ident { span: self.span.shifted(bytes), ..self }
    }
}

impl OperandRef {
    fn shifted(&self, bytes: u32) -> OperandRef {
        let target = match &self.target {
            OperandTarget::Path(path, steps) => OperandTarget::Path(
                path.shifted(bytes),
                steps.iter().map(|step| step.shifted(bytes)).collect(),
            ),
            other => other.clone(),
        };
        OperandRef { ty: self.ty.map(|ty| ty.shifted(bytes)), target, span: self.span.shifted(bytes) }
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
            Clause::Class(listed) => Clause::Class(ClassUse {
                verb: listed.verb,
                class: shift(&listed.class),
                operands: listed.operands.iter().map(|operand| operand.shifted(self.shift)).collect(),
                span: listed.span.shifted(self.shift),
            }),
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
