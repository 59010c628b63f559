//! Says what each name in the text stands for.

mod finder;

use crate::id::{Map, Set};
use crate::resolve::Program;
use crate::source::{Sources, Span};
use crate::syntax::facts::CoreFact;
use crate::syntax::token::Kind;
use crate::syntax::{Name, Names, lexer, soft_keywords};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Cpu,
    /// Unit templates and groups.
    Unit,
    Subunit,
    Latency,
    Instruction,
    Predicate,
    Phase,
    Tag,
    Operand,
    /// Registers, their classes, operand types and global resources.
    Value,
    /// Parameters, ports, resources, slots and units, of the definition that the span stands for.
    Local(Span),
    /// What follows the dot in `group.member`. A parameter can stand for any group.
    Member,
    Attribute,
    Family,
    Constant,
    /// A loop's variable, or a constant of a block, by the place that defines it.
    Variable(Span),
    Set,
    /// A scheduling class.
    Class,
    /// A name in a guard. The same place also has each meaning that the guard tests.
    Guard,
}

impl Space {
    /// Whether one name in both spaces could be taken for the other.
    pub fn clashes_with(self, other: Space) -> bool {
        self == other
            || matches!(
                (self, other),
                (Space::Constant | Space::Variable(_), _)
                    | (Space::Set, Space::Instruction | Space::Subunit)
                    | (Space::Class, Space::Phase)
                    | (Space::Value, Space::Local(_))
                    | (Space::Guard, Space::Cpu | Space::Unit | Space::Local(_))
            )
    }
}

/// A place can have several: the `sp` of `sp(I)` uses a register and defines an operand.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub space: Space,
    pub name: Name,
    /// For a name that a range such as `E[1..4]` makes, the range.
    pub span: Span,
    pub defines: bool,
}

/// The occurrences of `name` that must change together with those at the places that `is_chosen`.
pub fn linked(all: &[Occurrence], name: Name, is_chosen: impl Fn(Span) -> bool) -> Vec<Occurrence> {
    let mut alike: Vec<Occurrence> = all.iter().filter(|found| found.name == name).copied().collect();
    let mut spaces: Set<Space> =
        alike.iter().filter(|found| is_chosen(found.span)).map(|found| found.space).collect();
    loop {
        let known = spaces.len();
        for place in alike.chunk_by(|one, next| one.span == next.span) {
            if place.iter().any(|found| spaces.contains(&found.space)) {
                spaces.extend(place.iter().map(|found| found.space));
            }
        }
        if spaces.len() == known {
            alike.retain(|found| spaces.contains(&found.space));
            return alike;
        }
    }
}

/// In source order.
pub fn find(sources: &Sources, program: &Program) -> Vec<Occurrence> {
    let mut found = variables(sources, program);
    // What a loop made of a variable is no name in the text.
    let taken: Set<Span> = found.iter().map(|occurrence| occurrence.span).collect();
    let mut seen = Set::default();
    for Occurrence { space, name, span, defines } in finder::walk(sources, program) {
        let span = span.as_written();
        let is_new = seen.insert((space, name, span));
        if span.start < span.end && is_new && (defines || !taken.contains(&span)) {
            found.push(Occurrence { space, name, span, defines });
        }
    }
    add_by_name(sources, program, &mut found);
    // The sort is stable, so a place's main meaning stays first.
    found.sort_by_key(|occurrence| occurrence.span);
    found
}

/// Constants and the variables of loops, also within names and strings.
fn variables(sources: &Sources, program: &Program) -> Vec<Occurrence> {
    let constants = &program.constants;
    let mut found = Vec::new();
    if constants.defined.is_empty() && constants.locals.is_empty() {
        return found;
    }
    let definitions: Set<Span> = constants.defined.iter().map(|it| it.span.as_written()).collect();
    let mut locals: Map<Name, Vec<_>> = Map::default();
    constants.locals.iter().for_each(|local| locals.entry(local.name).or_default().push(local));
    let mut add = |span: Span| {
        let Some(name) = program.names.find(sources.text(span)) else { return };
        let around = locals
            .get(&name)
            .into_iter()
            .flatten()
            .filter(|it| it.defined == span || it.reach.contains(span));
        if let Some(local) = around.max_by_key(|local| local.defined.start) {
            found.push(Occurrence {
                space: Space::Variable(local.defined),
                name,
                span,
                defines: local.defined == span,
            });
        } else if program.constant_names.contains_key(&name) {
            found.push(Occurrence {
                space: Space::Constant,
                name,
                span,
                defines: definitions.contains(&span),
            });
        }
    };
    for (file, source) in sources.entries() {
        let mut tokens = lexer::lex(file, &source.text, &mut Names::default()).tokens;
        soft_keywords::demote(&mut tokens);
        for (at, token) in tokens.iter().enumerate().skip(1) {
            let span = Span::new(file, token.start, token.end);
            // A keyword that is followed by a name, or opens something, is no variable.
            let opens = tokens.get(at + 1).is_some_and(|next| {
                next.kind.is_name() && next.kind != Kind::In || next.kind == Kind::OpenParen
            });
            if matches!(token.kind, Kind::Pasted | Kind::Text) {
                for (offset, _) in sources.text(span).match_indices("${") {
                    let start = span.start + offset as u32 + 2;
                    let length = sources.text(Span { start, ..span }).find('}').unwrap_or(0);
                    add(Span::new(file, start, start + length as u32));
                }
            } else if token.kind.is_name()
                && !matches!(tokens[at - 1].kind, Kind::Dollar | Kind::Dot)
                && !(token.kind.is_keyword() && opens)
            {
                add(span);
            }
        }
    }
    // A declared operand can have the name of a constant.
    let fields = program.instructions.iter().flat_map(|it| it.syntax.fields.iter());
    let fields = fields.chain(program.operand_types.iter().flat_map(|ty| ty.fields.iter().copied()));
    let operands: Set<Span> = fields.map(|field| field.label().span).collect();
    found.retain(|occurrence| occurrence.space != Space::Constant || !operands.contains(&occurrence.span));
    found
}

/// What the walk leaves out (operands in rules, class members, predicates and expectations) goes by its name.
fn add_by_name(sources: &Sources, program: &Program, found: &mut Vec<Occurrence>) {
    let mut spaces: Map<Name, Space> = Map::default();
    let mut claimed: Set<Span> = found.iter().map(|occurrence| occurrence.span).collect();
    for space in [Space::Value, Space::Instruction, Space::Predicate, Space::Set] {
        for occurrence in found.iter().filter(|occurrence| occurrence.defines && occurrence.space == space) {
            spaces.entry(occurrence.name).or_insert(space);
        }
    }
    let settings = program.cpus.iter().flat_map(|cpu| &cpu.settings).chain(&program.settings);
    claimed.extend(settings.map(|setting| setting.key.span));
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
        match &statement.fact {
            CoreFact::RegisterFile { lists, .. } => claimed.extend(lists.iter().map(|list| list.span)),
            // It is LLVM's name, whatever else is spelled like it.
            CoreFact::Fusion { feature, .. } => claimed.extend(feature.map(|feature| feature.span)),
            _ => {}
        }
    }
    for (file, source) in sources.entries() {
        let mut tokens = lexer::lex(file, &source.text, &mut Names::default()).tokens;
        soft_keywords::demote(&mut tokens);
        let mut in_effects = false;
        for pair in tokens.windows(2) {
            // The `load` of `effects(load)` and the `zero` of `idiom zero` name nothing.
            in_effects = pair[0].kind == Kind::Effects || in_effects && pair[0].kind != Kind::Semicolon;
            if !pair[1].kind.is_name() || in_effects || pair[0].kind == Kind::Idiom {
                continue;
            }
            let span = Span::new(file, pair[1].start, pair[1].end);
            let name = program.names.find(sources.text(span)).filter(|_| !claimed.contains(&span));
            let Some(name) = name else { continue };
            let space = match pair[0].kind {
                Kind::Dollar | Kind::Dot => Some(Space::Operand),
                _ if pair[1].kind.is_keyword() => None,
                _ => spaces.get(&name).copied(),
            };
            found.extend(space.map(|space| Occurrence { space, name, span, defines: false }));
        }
    }
}
