//! Builds and checks the nodes of `facts`.

use super::ast::{Item, OperandRef, Verb};
use super::builder::Builder;
use super::facts::*;
use crate::model::{EFFECTS, IdiomKind};
use crate::runtime::Effects;
use crate::source::{Ident, Span};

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

    pub fn fusion(
        &mut self,
        sides: [FusedSide; 2],
        lists: Vec<Vec<Ident>>,
        feature: Option<Ident>,
    ) -> Box<CoreFact> {
        let mut ties = Vec::new();
        for list in lists {
            if list.len() == 1 {
                self.error(
                    list[0].span,
                    "`tied` takes an operand of the first instruction, and then some of the second",
                );
            }
            ties.extend(list[1..].iter().map(|&second| [list[0], second]));
        }
        Box::new(CoreFact::Fusion { sides: Box::new(sides), ties, feature })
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
