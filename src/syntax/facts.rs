//! The tree of what running code needs: register overlap, effects, and an out-of-order core.

use super::expr::{OperandRef, OperandTarget};
use crate::model::{IdiomKind, Verb};
use crate::runtime::Effects;
use crate::source::{Ident, Span};

/// One `register` line.
#[derive(Clone, Debug, Default)]
pub struct RegisterLine {
    /// Those that stand alone. Any other is declared only if no line declares it.
    pub declared: Vec<Ident>,
    pub holdings: Vec<Holding>,
    pub marked: Vec<(RegisterMark, Ident)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Holding {
    pub whole: Ident,
    pub part: Ident,
}

#[derive(Clone, Copy, Debug)]
pub enum RegisterMark {
    Constant,
    Clearing,
}

/// `X[0..3] { W[0..3] }`, as it is parsed.
pub struct Holder {
    pub names: Vec<Ident>,
    pub parts: Option<Vec<Vec<Ident>>>,
}

/// A statement of an instruction's body.
#[derive(Clone, Debug)]
pub enum Clause {
    Effects(Effects),
    Tied {
        result: Ident,
        source: Ident,
    },
    Clears(Vec<Ident>),
    /// `...(O)`.
    VariadicResults,
    Class(ClassUse),
}

/// `def(WriteIALU, $rd);`.
#[derive(Clone, Debug)]
pub struct ClassUse {
    pub verb: Verb,
    pub class: Ident,
    pub operands: Vec<OperandRef>,
    pub span: Span,
}

impl Clause {
    /// The paths of the operands that it names.
    pub fn operands(self) -> Vec<Ident> {
        match self {
            Clause::Tied { result, source } => vec![result, source],
            Clause::Clears(results) => results,
            Clause::Class(listed) => {
                let targets = listed.operands.into_iter().map(|operand| operand.target);
                targets
                    .filter_map(|it| if let OperandTarget::Path(path, _) = it { Some(path) } else { None })
                    .collect()
            }
            Clause::Effects(_) | Clause::VariadicResults => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct CoreStatement {
    pub fact: CoreFact,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum CoreFact {
    Retire {
        width: u32,
        in_flight: Option<u32>,
    },
    LoadQueue(QueueSize),
    StoreQueue(QueueSize),
    RegisterFile {
        name: Ident,
        size: u32,
        lists: Vec<RenamedList>,
    },
    Idiom {
        kind: IdiomKind,
        sources: Vec<Ident>,
        instructions: Vec<Ident>,
        predicate: Option<Ident>,
    },
    /// Each tie is an operand of the first, and one of the second.
    Fusion {
        sides: Box<[FusedSide; 2]>,
        ties: Vec<[Ident; 2]>,
        feature: Option<Ident>,
    },
}

/// The instructions that can be the first of a fused pair, or the second.
#[derive(Clone, Debug)]
pub struct FusedSide {
    pub instructions: Vec<Ident>,
    pub predicate: Option<Ident>,
}

#[derive(Clone, Copy, Debug)]
pub enum QueueSize {
    Entries(u32),
    /// Of this kind of unit.
    Buffer(Ident),
}

/// A statement of a `register_file`.
#[derive(Clone, Debug)]
pub struct RenamedList {
    pub verb: RenameVerb,
    /// Moves in a cycle; 0 for any number.
    pub limit: u32,
    pub entries: Vec<Renamed>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RenameVerb {
    Rename,
    Eliminate,
    EliminateZero,
}

#[derive(Clone, Copy, Debug)]
pub struct Renamed {
    pub name: Ident,
    pub cost: Option<u32>,
}
