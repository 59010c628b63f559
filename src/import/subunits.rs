//! Names the operands of each timing, and gathers the instructions that one set of rules can serve.

use super::layout::{WIDTH, fill};
use super::operands::{OPTIONAL_RESULT, UNKNOWN};
use super::timing::{Cpu, OperandTiming, Rules, Slot, Timing, Tree, phase_name};
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::model::{Shape, ShapeId, Target};
use crate::resolve::Program;
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{Direction, Ident, OperandRef, OperandTarget, Verb};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Reference {
    Named(Name),
    /// These serve where no name finds the operand.
    Ordinal(u32),
    Index(u32),
    Variadic(u32),
}

type Binding = (Slot, Verb, Reference);

/// Instructions that one timing serves with one set of rules.
pub struct Subunit {
    pub timing: usize,
    /// Ascending.
    pub instructions: Vec<u32>,
    bindings: OrderedSet<Binding>,
    shapes: Vec<ShapeId>,
}

/// `apart` holds the timings whose clients may share a subunit only if they name their operands alike.
pub fn gather(program: &Program, cpu: &Cpu, apart: &Set<usize>) -> Vec<Subunit> {
    let slots: Vec<OrderedSet<Slot>> = cpu
        .timings
        .iter()
        .map(|(timing, _)| {
            timing
                .tree
                .leaves()
                .iter()
                .flat_map(|rules| &rules.operands)
                .map(|operand| operand.slot)
                .collect()
        })
        .collect();
    let (mut subunits, mut of_timing, mut placed) =
        (Vec::<Subunit>::new(), vec![Vec::<usize>::new(); slots.len()], Map::default());
    for ((id, instruction), timing) in program.instructions.entries().zip(&cpu.timing_of) {
        let Some(timing) = *timing else { continue };
        let at = *placed.entry((timing, instruction.shape)).or_insert_with(|| {
            let shape = &program.shapes[instruction.shape];
            let bindings: OrderedSet<Binding> =
                slots[timing].iter().filter_map(|&slot| bind(program, shape, slot)).collect();
            let fits = |subunit: &Subunit| {
                let exact_on = |shape: ShapeId, binding: &Binding| {
                    !apart.contains(&timing) && is_harmless(program, &program.shapes[shape], binding)
                };
                subunit.bindings.difference(&bindings).all(|binding| exact_on(instruction.shape, binding))
                    && bindings
                        .difference(&subunit.bindings)
                        .all(|binding| subunit.shapes.iter().all(|&other| exact_on(other, binding)))
            };
            let at = of_timing[timing].iter().copied().find(|&at| fits(&subunits[at])).unwrap_or_else(|| {
                subunits.push(Subunit {
                    timing,
                    instructions: Vec::new(),
                    bindings: OrderedSet::default(),
                    shapes: Vec::new(),
                });
                of_timing[timing].push(subunits.len() - 1);
                subunits.len() - 1
            });
            subunits[at].bindings.extend(bindings);
            subunits[at].shapes.push(instruction.shape);
            at
        });
        subunits[at].instructions.push(id.0);
    }
    subunits
}

fn find(program: &Program, shape: &Shape, name: Name, verb: Verb) -> Option<Target> {
    let target = OperandTarget::Path(Ident { name, span: Span::START }, Vec::new());
    shape.find(program, &OperandRef { ty: None, target, span: Span::START }, Some(verb)).ok()
}

/// Whether another client's rule leaves this shape alone.
fn is_harmless(program: &Program, shape: &Shape, &(_, verb, reference): &Binding) -> bool {
    match reference {
        Reference::Named(name) => find(program, shape, name, verb).is_none(),
        Reference::Variadic(_) => !shape.variadic,
        Reference::Ordinal(_) | Reference::Index(_) => false,
    }
}

/// `None` where an itinerary's cycle belongs to no operand that carries a value.
fn bind(program: &Program, shape: &Shape, slot: Slot) -> Option<Binding> {
    let (verb, index, fallback) = match slot {
        Slot::Write(number) | Slot::Read(number) => {
            let verb = if slot == Slot::Write(number) { Verb::Def } else { Verb::Use };
            match shape.numbered(number, verb.writes()) {
                Target::Operand(index) if index as usize >= shape.leaves.len() => {
                    return Some((slot, verb, Reference::Variadic(index + 1 - shape.leaves.len() as u32)));
                }
                Target::Operand(index) => (verb, Some(index), Reference::Ordinal(number)),
                Target::Surplus(_) => (verb, None, Reference::Ordinal(number)),
            }
        }
        Slot::Position(index) => match shape.leaves.get(index as usize) {
            None => {
                return shape.variadic.then(|| {
                    (
                        slot,
                        if shape.has_variadic_results { Verb::Def } else { Verb::UseDef },
                        Reference::Variadic(index + 1 - shape.leaves.len() as u32),
                    )
                });
            }
            Some(leaf) if leaf.direction == Direction::Out => {
                (Verb::Def, Some(index), Reference::Index(index))
            }
            Some(leaf) if program.type_name(leaf.ty) == OPTIONAL_RESULT => {
                (Verb::UseDef, Some(index), Reference::Index(index))
            }
            Some(leaf) if leaf.is_register() || program.type_name(leaf.ty) == UNKNOWN => {
                (Verb::Use, Some(index), Reference::Index(index))
            }
            Some(_) => return None,
        },
    };
    let name = index
        .map(|index| (shape.leaves[index as usize].path, index))
        .filter(|&(name, index)| find(program, shape, name, verb) == Some(Target::Operand(index)));
    Some((slot, verb, name.map_or(fallback, |(name, _)| Reference::Named(name))))
}

/// The tags that a CPU's rules both give and accept; any other has no effect.
pub fn live_tags<'a>(cpu: &'a Cpu, subunits: &[Subunit]) -> Set<&'a str> {
    let mut sides: OrderedMap<&str, [bool; 2]> = OrderedMap::default();
    for subunit in subunits {
        for operand in
            cpu.timings[subunit.timing].0.tree.leaves().into_iter().flat_map(|rules| &rules.operands)
        {
            for (_, verb, _) in subunit.bindings.iter().filter(|binding| binding.0 == operand.slot) {
                let seen = sides.entry(&operand.after_write).or_default();
                *seen = [seen[0] || verb.writes(), seen[1] || verb.reads()];
            }
        }
    }
    sides
        .into_iter()
        .filter(|(_, seen)| !cpu.has_itineraries || *seen == [true; 2])
        .map(|entry| entry.0)
        .collect()
}

/// A statement, or a block of them with the text before and after it.
pub enum Statement {
    Rule(String),
    Block(Vec<(String, Vec<Statement>)>),
}

impl Subunit {
    /// The first operand that it names, which can tell it from others of its timing.
    pub fn detail<'a>(&self, program: &'a Program) -> Option<&'a str> {
        self.bindings.iter().rev().find_map(|binding| {
            if let Reference::Named(name) = binding.2 { Some(&program.names[name]) } else { None }
        })
    }

    pub fn statements(&self, program: &Program, cpu: &Cpu, live_tags: &Set<&str>) -> Vec<Statement> {
        let Timing { tree, guarded, .. } = &cpu.timings[self.timing].0;
        let statements = self.tree(program, tree, live_tags);
        if *guarded {
            vec![Statement::Block(vec![(format!("{}:", cpu.name), statements)])]
        } else {
            statements
        }
    }

    fn tree(&self, program: &Program, tree: &Tree<String, Rules>, live_tags: &Set<&str>) -> Vec<Statement> {
        let rules = match tree {
            Tree::Leaf(rules) => rules,
            Tree::Choice(arms) => {
                let arm = |(at, (test, arm)): (usize, &(Option<String>, _))| {
                    let words =
                        [(at > 0).then(|| "else".to_owned()), test.as_ref().map(|test| format!("if {test}"))];
                    (
                        words.into_iter().flatten().collect::<Vec<_>>().join(" "),
                        self.tree(program, arm, live_tags),
                    )
                };
                return vec![Statement::Block(arms.iter().enumerate().map(arm).collect())];
            }
        };
        let rule = |operand: &OperandTiming, &(_, verb, reference): &Binding| {
            let reference = match reference {
                Reference::Named(name) => format!("${}", &program.names[name]),
                Reference::Ordinal(number) => format!("@{number}"),
                Reference::Index(index) => format!("${index}"),
                Reference::Variadic(number) => format!("$${number}"),
            };
            let is_live = live_tags.contains(&*operand.after_write);
            let after_write = if verb.writes() && is_live { &*operand.after_write } else { "" };
            let after_read = if verb.reads() && is_live { &*operand.after_read } else { "" };
            format!("{}({}, {reference}){after_write}{after_read};", verb.name(), phase_name(operand.phase))
        };
        let operands = rules.operands.iter().flat_map(|operand| {
            self.bindings
                .iter()
                .filter(|binding| binding.0 == operand.slot)
                .map(|binding| rule(operand, binding))
        });
        operands.chain(rules.others.iter().cloned()).map(Statement::Rule).collect()
    }
}

pub fn on_one_line(statements: &[Statement]) -> String {
    let block = |(head, body): &(String, Vec<Statement>)| {
        if body.is_empty() { format!("{head} {{}}") } else { format!("{head} {{ {} }}", on_one_line(body)) }
    };
    let statement = |statement: &Statement| match statement {
        Statement::Rule(rule) => rule.clone(),
        Statement::Block(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join(" "),
    };
    statements.iter().map(statement).collect::<Vec<_>>().join(" ")
}

/// One statement a line; a block stays on its line if it fits.
pub fn on_lines(statements: &[Statement], indent: &str) -> String {
    let mut text = String::new();
    for statement in statements {
        let blocks = match statement {
            Statement::Rule(rule) => {
                text += &(fill(indent, rule.split(' '), " ", "") + "\n");
                continue;
            }
            Statement::Block(blocks) => blocks,
        };
        for (head, body) in blocks {
            let line = if body.is_empty() {
                format!("{indent}{head} {{}}\n")
            } else {
                format!("{indent}{head} {{ {} }}\n", on_one_line(body))
            };
            text += &if line.len() <= WIDTH + 1 {
                line
            } else {
                format!("{indent}{head} {{\n{}{indent}}}\n", on_lines(body, &format!("{indent}  ")))
            };
        }
    }
    text
}
