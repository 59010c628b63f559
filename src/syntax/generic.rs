//! The tree of constants and loops.
//!
//! The parser reads a definition that has these twice. The first time it only checks the syntax, and
//! notes where the forms stand. `elaborate` then writes the tokens out, and has them parsed again.

use super::expr::Expr;
pub use super::expr::Relation;
use super::token::Token;
use crate::id::Map;
use crate::source::{Ident, Span};

/// A top-level definition that cannot be built until all constants are known.
#[derive(Clone, Debug)]
pub struct Generic {
    pub span: Span,
    pub forms: Vec<Form>,
    /// Where a keyword stands as a name, which may be a variable's. Ascending.
    pub keywords_as_names: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Form {
    pub span: Span,
    pub kind: FormKind,
    /// The forms within it, in order.
    pub inner: Vec<Form>,
}

#[derive(Clone, Debug)]
pub enum FormKind {
    Constant(Constant, Reach),
    /// With what stands between the braces.
    Loop(Loop, Span),
    Cpu {
        name: Ident,
        base: Option<Ident>,
        processors: Vec<Ident>,
    },
}

/// Where a constant can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Everywhere,
    /// In its CPU, and in the templates as that CPU expands them.
    Cpu,
    /// From its definition to the end of its block.
    Block,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: Ident,
    pub meaning: Meaning,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    One(Value),
    List(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub enum Value {
    /// A number, a name, or arithmetic on them.
    Formula(Expr),
    Text(Ident),
}

#[derive(Clone, Debug)]
pub enum Entry {
    /// A row that is only the name of a list stands for that list's rows.
    Row(Vec<Value>, Span),
    Range(Expr, Expr),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub variables: Vec<Ident>,
    pub rows: Rows,
    /// A row is taken if all of these hold.
    pub filter: Vec<Comparison>,
}

#[derive(Clone, Debug)]
pub enum Rows {
    Named(Ident),
    Listed(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub left: Expr,
    pub holds: Relation,
    pub right: Expr,
}

/// Tokens that have been written out. Token `n` stands from `2n` to `2n + 1`, since one place in the text
/// can come up many times.
#[derive(Default)]
pub struct Expansion {
    pub tokens: Vec<Token>,
    pub origins: Vec<Span>,
    /// What each `Formula` token stands for, by where it starts.
    pub formulas: Map<u32, Expr>,
}
