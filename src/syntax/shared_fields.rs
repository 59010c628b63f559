//! Lets instructions whose text repeats share one list of fields, each at its own place in the file.

use super::ast::{Field, Ident};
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

/// An instruction's fields, shared with those whose text repeats it.
#[derive(Clone, Default)]
pub struct SharedFields {
    list: Arc<[Field]>,
    shift: u32,
}

impl SharedFields {
    pub fn new(list: Vec<Field>) -> Self {
        SharedFields { list: list.into(), shift: 0 }
    }

    pub fn shifted(&self, bytes: u32) -> Self {
        SharedFields { list: self.list.clone(), shift: self.shift + bytes }
    }

    pub fn iter(&self) -> impl Iterator<Item = Field> {
        let shift = |ident: Ident| ident.shifted(self.shift);
        self.list.iter().map(move |field| Field {
            ty: shift(field.ty),
            name: field.name.map(shift),
            ..*field
        })
    }

    /// Equal only for fields that are shared.
    pub fn identity(&self) -> usize {
        self.list.as_ptr().addr()
    }
}

impl std::fmt::Debug for SharedFields {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
