//! A CPU that waits for its constants.

use super::scope::Scope;
use crate::id::OrderedMap;
use crate::source::{Ident, Name};
use crate::syntax::ast::Cpu;
use crate::syntax::generic::{Constant, Form, Generic};
use std::rc::Rc;

/// A CPU as it was written.
pub(super) struct Draft {
    pub name: Ident,
    pub base: Option<Ident>,
    pub processors: Vec<Ident>,
    pub constants: OrderedMap<Name, Constant>,
    pub body: Body,
}

pub(super) enum Body {
    /// Nothing outside its rules depends on a constant.
    Parsed(Box<Cpu>),
    Text {
        generic: Rc<Generic>,
        form: Form,
        scope: Scope,
    },
}

impl Draft {
    pub fn parsed(cpu: Box<Cpu>) -> Self {
        let base = cpu.bases.first().copied();
        Draft {
            name: cpu.name,
            base,
            processors: cpu.processors.clone(),
            constants: OrderedMap::default(),
            body: Body::Parsed(cpu),
        }
    }
}
