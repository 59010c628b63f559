//! The leaves of the tree: expressions, and references to operands.

use crate::model::Operator;
use crate::source::{Ident, Name, Span};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i64),
    /// A phase, a class, a constant or a parameter.
    Name(Name),
    Operand(Box<OperandRef>),
    /// `-e` is `0 - e`.
    Binary(Operator, Box<(Expr, Expr)>),
    Call(Function, Box<[Expr]>),
}

impl Expr {
    /// Calls `visit` on the numbers, phases and operands, left to right.
    pub fn leaves<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Binary(_, sides) => {
                [&sides.0, &sides.1].into_iter().for_each(|side| side.leaves(visit))
            }
            ExprKind::Call(_, arguments) => arguments.iter().for_each(|argument| argument.leaves(visit)),
            _ => visit(self),
        }
    }

    pub fn of_name(name: Ident) -> Expr {
        Expr { kind: ExprKind::Name(name.name), span: name.span, depth: 0 }
    }

    /// The name that is all of it.
    pub fn name(&self) -> Option<Ident> {
        if let ExprKind::Name(name) = self.kind { Some(Ident { name, span: self.span }) } else { None }
    }

    pub fn names(&self) -> Vec<Ident> {
        let mut names = Vec::new();
        self.leaves(&mut |leaf| names.extend(leaf.name()));
        names
    }

    /// A copy with each leaf as `convert` makes it.
    pub fn map_leaves(&self, convert: &mut impl FnMut(&Expr) -> Expr) -> Expr {
        let (kind, deepest) = match &self.kind {
            ExprKind::Binary(operator, sides) => {
                let sides = (sides.0.map_leaves(convert), sides.1.map_leaves(convert));
                let deepest = sides.0.depth.max(sides.1.depth);
                (ExprKind::Binary(*operator, Box::new(sides)), deepest)
            }
            ExprKind::Call(function, arguments) => {
                let arguments: Box<[Expr]> = arguments.iter().map(|it| it.map_leaves(convert)).collect();
                let deepest = arguments.iter().map(|it| it.depth).max().unwrap_or(0);
                (ExprKind::Call(*function, arguments), deepest)
            }
            _ => return convert(self),
        };
        Expr { kind, span: self.span, depth: deepest + 1 }
    }

    pub fn has_operand(&self) -> bool {
        let mut found = false;
        self.operands(&mut |_| found = true);
        found
    }

    pub fn operands<'a>(&'a self, visit: &mut impl FnMut(&'a OperandRef)) {
        self.leaves(&mut |leaf| {
            if let ExprKind::Operand(reference) = &leaf.kind {
                visit(reference);
            }
        });
    }
}

#[derive(Clone, Debug)]
pub struct OperandRef {
    /// The `T` of `T:$x`.
    pub ty: Option<Ident>,
    pub target: OperandTarget,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum OperandTarget {
    /// `$a.b`: the name `a.b` without the `$`, and the steps after the first.
    Path(Ident, Vec<Ident>),
    /// `$2`.
    Index(u32),
    /// `$$1`.
    Variadic(u32),
    /// `@0`.
    Ordinal(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Min,
    Max,
    Log2,
    CeilDiv,
    RoundUp,
    /// Its first argument is the name of a list.
    Entry,
    /// Its arguments are the two sides of the comparison, and the two values.
    If(Relation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    AtMost,
    AtLeast,
    Same,
    Unlike,
}

impl Relation {
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Relation::AtMost => left <= right,
            Relation::AtLeast => left >= right,
            Relation::Same => left == right,
            Relation::Unlike => left != right,
        }
    }
}
