//! The tree of what running code needs: register overlap, effects, and an out-of-order core.

use super::ast::{Item, OperandRef, OperandTarget, Verb};
use super::builder::Builder;
use crate::model::{EFFECTS, IdiomKind};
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
    Retire { width: u32, in_flight: Option<u32> },
    LoadQueue(QueueSize),
    StoreQueue(QueueSize),
    RegisterFile { name: Ident, size: u32, lists: Vec<RenamedList> },
    Idiom { kind: IdiomKind, sources: Vec<Ident>, instructions: Vec<Ident>, predicate: Option<Ident> },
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

impl Builder<'_> {
    pub fn registers(&mut self, holders: Vec<Holder>) -> Item {
        let mut line = RegisterLine::default();
        for Holder { names, parts } in holders {
            let Some(parts) = parts else {
                line.declared.extend(names);
                continue;
            };
            for range in parts {
                match names[..] {
                    [whole] => line.holdings.extend(range.into_iter().map(|part| Holding { whole, part })),
                    _ if names.len() == range.len() => line
                        .holdings
                        .extend(names.iter().zip(range).map(|(&whole, part)| Holding { whole, part })),
                    // A faulty range has been reported.
                    _ if names.is_empty() || range.is_empty() => {}
                    _ => {
                        let message =
                            format!("this needs one part for each of the {} registers", names.len());
                        self.error(range[0].span, message);
                    }
                }
            }
        }
        Item::Registers(Box::new(line))
    }

    pub fn marked_registers(&mut self, mark: RegisterMark, names: Vec<Ident>) -> Item {
        let marked = names.into_iter().map(|name| (mark, name)).collect();
        Item::Registers(Box::new(RegisterLine { marked, ..RegisterLine::default() }))
    }

    pub fn effects(&mut self, words: Vec<Ident>) -> Clause {
        let mut all = Effects::default();
        for word in words {
            all.0 |= self.one_of(word, "an effect", &EFFECTS).unwrap_or_default().0;
        }
        Clause::Effects(all)
    }

    pub fn class_use(&mut self, word: Ident, class: Ident, operands: Vec<OperandRef>, span: Span) -> Clause {
        let known = [("def", Verb::Def), ("use", Verb::Use)];
        let verb = self.one_of(word, "a statement of an instruction", &known).unwrap_or(Verb::Use);
        Clause::Class(ClassUse { verb, class, operands, span })
    }

    pub fn idiom(
        &mut self,
        kind: Ident,
        sources: Vec<Ident>,
        instructions: Vec<Ident>,
        predicate: Option<Ident>,
    ) -> Box<CoreFact> {
        let known = IdiomKind::ALL.map(|kind| (kind.name(), kind));
        let kind = self.one_of(kind, "a kind of idiom", &known).unwrap_or(IdiomKind::Independent);
        if let (IdiomKind::Move, Some(first)) = (kind, sources.first()) {
            self.error(first.span, "a move ignores none of its sources");
        }
        Box::new(CoreFact::Idiom { kind, sources, instructions, predicate })
    }

    pub fn renamed_list(&mut self, word: Ident, limit: u32, entries: Vec<Renamed>) -> RenamedList {
        let known = [
            ("rename", RenameVerb::Rename),
            ("eliminate", RenameVerb::Eliminate),
            ("eliminate_zero", RenameVerb::EliminateZero),
        ];
        let verb = self.one_of(word, "a statement of a register file", &known);
        if verb == Some(RenameVerb::Rename) && limit != 0 {
            self.error(word.span, "`rename` takes no number; the file's size follows its name");
        }
        let costed = entries.iter().find(|entry| entry.cost.is_some());
        if let (Some(RenameVerb::Eliminate | RenameVerb::EliminateZero), Some(entry)) = (verb, costed) {
            self.error(entry.name.span, "a cost belongs in `rename`");
        }
        RenamedList { verb: verb.unwrap_or(RenameVerb::Rename), limit, entries, span: word.span }
    }
}
