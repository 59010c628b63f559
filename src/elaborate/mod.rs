//! Turns constants, loops and derived CPUs into plain definitions.
//!
//! 1. `constants` works out the global constants, and marks those that some CPU sets.
//! 2. `loops` writes each generic definition out as tokens, which are parsed again. A CPU in them is only
//!    noted, since its constants may come from a CPU that derives from it.
//! 3. `cpus` builds each CPU under its own constants, on top of its bases.
//!
//! Constants and parameters in rules stay as they are, for `specialize` to fill in on each CPU.

mod constants;
mod cpus;
mod draft;
mod loops;
mod micro_ops;
mod scope;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Map, OrderedSet, Set};
use crate::limits;
use crate::source::{FileId, Ident, Name, Sources, Span};
use crate::syntax::ast::Item;
use crate::syntax::generic::{Expansion, Generic};
use crate::syntax::token::Token;
use crate::syntax::{self, Context};
use constants::Constants;
use draft::Draft;
use loops::Piece;
use std::rc::Rc;

/// The names of the constants, of all CPUs too.
#[derive(Debug, Default)]
pub struct ConstantNames {
    pub defined: Vec<Ident>,
    /// All that are mentioned outside the rules.
    pub mentioned: Set<Name>,
    /// Where the variables of loops, and the constants of blocks, are defined and can be used.
    pub locals: OrderedSet<Local>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local {
    pub name: Name,
    pub defined: Span,
    pub reach: Span,
}

/// A fault has been reported, and what was being written out is given up.
struct Abandoned;

struct Elaborator<'a> {
    sources: &'a mut Sources,
    context: &'a mut Context,
    out: &'a mut Diagnostics,
    tokens: Map<FileId, Rc<[Token]>>,
    names: ConstantNames,
    /// Tokens and rows that may still be written out. `None` once the limit has been reported.
    budget: Option<usize>,
}

pub fn elaborate(
    mut items: Vec<Item>,
    sources: &mut Sources,
    context: &mut Context,
    out: &mut Diagnostics,
) -> (Vec<Item>, ConstantNames) {
    let needs_work = |item: &Item| match item {
        Item::Generic(_) => true,
        Item::Cpu(cpu) => !cpu.bases.is_empty(),
        _ => false,
    };
    let mut names = ConstantNames::default();
    if items.iter().any(needs_work) {
        let budget = Some(limits::WRITTEN_OUT);
        let mut elaborator = Elaborator { sources, context, out, tokens: Map::default(), names, budget };
        items = elaborator.run(items);
        names = elaborator.names;
    }
    micro_ops::tell_from_units(&mut items, &names.defined);
    (items, names)
}

impl Elaborator<'_> {
    fn run(&mut self, items: Vec<Item>) -> Vec<Item> {
        let globals = self.global_constants(&items);
        // A CPU's place is empty until it is built.
        let mut places: Vec<Option<Item>> = Vec::with_capacity(items.len());
        let mut drafts = Vec::new();
        for item in items {
            let pieces = match item {
                Item::Generic(generic) => self.pieces(Rc::new(*generic), &globals),
                Item::Cpu(cpu) => vec![Piece::Cpu(Box::new(Draft::parsed(cpu)))],
                item => {
                    places.push(Some(item));
                    continue;
                }
            };
            for piece in pieces {
                match piece {
                    Piece::Tokens(tokens) => {
                        places.extend(self.parse(&tokens, &globals).into_iter().map(Some))
                    }
                    Piece::Cpu(draft) => {
                        drafts.push(*draft);
                        places.push(None);
                    }
                }
            }
        }
        let mut cpus = self.build_cpus(&drafts, &globals).into_iter();
        let mut items: Vec<Item> =
            places.into_iter().filter_map(|place| place.or_else(|| cpus.next()?.map(Item::Cpu))).collect();
        for item in &mut items {
            if let Item::Settings(settings) = item {
                self.fill_settings(settings, &globals);
            }
        }
        items
    }

    fn pieces(&mut self, generic: Rc<Generic>, globals: &Constants) -> Vec<Piece> {
        self.write_out(&generic, globals).unwrap_or_else(|Abandoned| Vec::new())
    }

    fn parse(&mut self, tokens: &Expansion, constants: &Constants) -> Vec<Item> {
        let mut errors = Vec::new();
        let Some(items) = syntax::parse_again(tokens, &constants.numbers, self.context, &mut errors) else {
            // The first parse has reported text that is faulty in itself, and repaired it.
            if !self.out.has(Code::Syntax) {
                self.out.extend(errors);
            }
            self.context.damage.total = true;
            return Vec::new();
        };
        self.out.extend(errors);
        for item in &items {
            if let Item::Import(name) = item {
                self.abandon(Diagnostic::new(Code::Import, name.span, "an `import` cannot stand in a loop"));
            }
        }
        items
    }

    /// What is given up could have defined any name.
    fn abandon(&mut self, error: impl Into<Option<Diagnostic>>) -> Abandoned {
        self.out.extend(error.into());
        self.context.damage.total = true;
        Abandoned
    }

    fn spend(&mut self, steps: usize, span: Span) -> Result<(), Abandoned> {
        self.budget = self.budget.ok_or(Abandoned)?.checked_sub(steps);
        if self.budget.is_some() {
            return Ok(());
        }
        let limit = format!("{} tokens", limits::WRITTEN_OUT);
        Err(self.abandon(Diagnostic::limit(span, "the loops and derived CPUs come to too much text", limit)))
    }

    fn tokens_of(&mut self, file: FileId) -> Rc<[Token]> {
        let lex =
            || syntax::lexer::lex(file, &self.sources[file].text, &mut self.context.names).tokens.into();
        self.tokens.entry(file).or_insert_with(lex).clone()
    }
}
