//! Turns the tree of a pattern into the steps of a nondeterministic automaton, as Thompson did.
//!
//! ```text
//! a|b      Fork(b)  a  Leave(end)  b  Leave(end)
//! a?       Fork(end)  a
//! a+       a  Fork(a)
//! a*       Fork(end)  a  Fork(a)
//! a{2,3}   a  a  Fork(end)  a
//! ```
//!
//! Targets are relative, so that a counted repeat can copy its steps as they are.

use super::byte_set::ByteSet;
use super::posix::{Tree, is_word_byte};
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSet, ClassSetItem, RepetitionKind, RepetitionRange};
use regex_syntax::hir::{self, HirKind};
use std::ops::Range;

/// Only counted repeats can make this many.
const MOST_STEPS: usize = 250_000;

#[derive(Clone, Copy)]
pub enum Step {
    /// A byte of a word, but not its last. The step after it is reached in no other way.
    Letter(u8),
    Byte(u8),
    /// Any byte of this entry of `classes`.
    Class(u32),
    /// `^`.
    Start,
    /// `$`.
    End,
    /// Go on both with the next step and at the target.
    Fork(i32),
    Jump(i32),
    /// The jump that ends an entry of `alternatives`.
    Leave {
        alternative: u32,
        target: i32,
    },
    Match,
}

pub struct Automaton {
    pub steps: Vec<Step>,
    pub classes: Vec<ByteSet>,
    /// Their byte ranges, in the order in which they start, so an outer one comes before those within it.
    pub alternatives: Vec<Range<usize>>,
    /// Those that brackets list one by one, in order.
    pub letters: Vec<Letter>,
}

pub struct Letter {
    pub class: u32,
    pub byte: u8,
    /// Its place in the pattern.
    pub at: usize,
}

impl Automaton {
    pub fn new(tree: &Tree) -> Result<Self, String> {
        let steps = Vec::with_capacity(2 * tree.range(tree.root.span()).len() + 1);
        let automaton =
            Automaton { steps, classes: Vec::new(), alternatives: Vec::new(), letters: Vec::new() };
        let mut builder =
            Builder { tree, automaton, tasks: Vec::with_capacity(16), exits: Vec::with_capacity(16) };
        builder.schedule(&tree.root);
        while let Some(task) = builder.tasks.pop() {
            match task {
                Task::Sequence(nodes) => builder.sequence(nodes)?,
                Task::CloseAlternative(open) => builder.close_alternative(open),
                Task::CloseRepeat { count, first_step, first_exit } => {
                    builder.copy_repeat(count, first_step)?;
                    builder.close_exits(first_exit);
                }
            }
        }
        builder.automaton.steps.push(Step::Match);
        Ok(builder.automaton)
    }
}

struct Builder<'t> {
    tree: &'t Tree<'t>,
    automaton: Automaton,
    /// The next task is the last.
    tasks: Vec<Task<'t>>,
    /// The steps that lead to the end of a choice or a repeat that is still open.
    exits: Vec<usize>,
}

enum Task<'t> {
    /// Nodes that follow one another.
    Sequence(&'t [Ast]),
    CloseAlternative(OpenAlternative<'t>),
    CloseRepeat {
        count: Count,
        first_step: usize,
        first_exit: usize,
    },
}

struct OpenAlternative<'t> {
    choice: &'t ast::Alternation,
    /// Its place in `choice`, and in `alternatives`.
    place: usize,
    id: u32,
    first_step: usize,
    /// Where the `exits` of its choice start.
    first_exit: usize,
}

pub struct Count {
    pub least: u32,
    most: Option<u32>,
}

impl Count {
    pub fn of(repeat: &ast::Repetition) -> Self {
        use RepetitionRange::{AtLeast, Bounded, Exactly};
        match repeat.op.kind {
            RepetitionKind::ZeroOrOne => Count { least: 0, most: Some(1) },
            RepetitionKind::ZeroOrMore => Count { least: 0, most: None },
            RepetitionKind::OneOrMore => Count { least: 1, most: None },
            RepetitionKind::Range(Exactly(count)) => Count { least: count, most: Some(count) },
            RepetitionKind::Range(AtLeast(least)) => Count { least, most: None },
            RepetitionKind::Range(Bounded(least, most)) => Count { least, most: Some(most) },
        }
    }
}

impl<'t> Builder<'t> {
    fn schedule(&mut self, node: &'t Ast) {
        self.tasks.push(Task::Sequence(std::slice::from_ref(node)));
    }

    fn sequence(&mut self, nodes: &'t [Ast]) -> Result<(), String> {
        let Some((node, rest)) = nodes.split_first() else { return Ok(()) };
        if !rest.is_empty() {
            self.tasks.push(Task::Sequence(rest));
        }
        match node {
            Ast::Empty(_) => {}
            Ast::Literal(literal) => self.literal(literal),
            Ast::Assertion(assertion) => self.assertion(assertion),
            Ast::Dot(_) | Ast::ClassPerl(_) | Ast::ClassBracketed(_) => self.class(node)?,
            Ast::Group(group) => self.schedule(&group.ast),
            Ast::Concat(concat) => self.tasks.push(Task::Sequence(&concat.asts)),
            Ast::Alternation(choice) => self.open_alternative(choice, 0, self.exits.len()),
            Ast::Repetition(repeat) => self.open_repeat(repeat),
            // The respelling lets neither through.
            Ast::Flags(_) | Ast::ClassUnicode(_) => return Err("it is not POSIX".into()),
        }
        Ok(())
    }

    fn literal(&mut self, literal: &ast::Literal) {
        if let Some((&last, letters)) = self.tree.word(literal).split_last() {
            self.automaton.steps.extend(letters.iter().map(|&byte| Step::Letter(byte)));
            self.automaton.steps.push(Step::Byte(last));
        }
    }

    fn assertion(&mut self, assertion: &ast::Assertion) {
        if assertion.kind == AssertionKind::StartLine {
            self.automaton.steps.push(Step::Start);
        } else {
            self.automaton.steps.push(Step::End);
        }
    }

    fn class(&mut self, node: &Ast) -> Result<(), String> {
        let set = match plain_class(node) {
            Some(set) => set,
            None => any_class(self.tree, node)?,
        };
        if let Ast::ClassBracketed(class) = node
            && let ClassSet::Item(ClassSetItem::Union(union)) = &class.kind
            && !class.negated
        {
            for item in &union.items {
                let ClassSetItem::Literal(literal) = item else { continue };
                let Ok(byte) = u8::try_from(literal.c) else { continue };
                let class = self.automaton.classes.len() as u32;
                self.automaton.letters.push(Letter { class, byte, at: self.tree.range(&literal.span).start });
            }
        }
        self.automaton.steps.push(Step::Class(self.automaton.classes.len() as u32));
        self.automaton.classes.push(set);
        Ok(())
    }

    fn open_alternative(&mut self, choice: &'t ast::Alternation, place: usize, first_exit: usize) {
        let node = &choice.asts[place];
        let id = self.automaton.alternatives.len() as u32;
        let text = self.tree.range(node.span());
        self.automaton.alternatives.push(text);
        let first_step = self.automaton.steps.len();
        if place + 1 < choice.asts.len() {
            self.automaton.steps.push(Step::Fork(0));
        }
        self.tasks.push(Task::CloseAlternative(OpenAlternative {
            choice,
            place,
            id,
            first_step,
            first_exit,
        }));
        self.schedule(node);
    }

    fn close_alternative(&mut self, open: OpenAlternative<'t>) {
        self.push_exit(Step::Leave { alternative: open.id, target: 0 });
        if open.place + 1 < open.choice.asts.len() {
            self.aim_at_next_step(open.first_step);
            self.open_alternative(open.choice, open.place + 1, open.first_exit);
        } else {
            self.close_exits(open.first_exit);
        }
    }

    fn open_repeat(&mut self, repeat: &'t ast::Repetition) {
        let count = Count::of(repeat);
        let first_exit = self.exits.len();
        if count.most == Some(0) {
            self.push_exit(Step::Jump(0));
        } else if count.least == 0 {
            self.push_exit(Step::Fork(0));
        }
        self.tasks.push(Task::CloseRepeat { count, first_step: self.automaton.steps.len(), first_exit });
        self.schedule(&repeat.ast);
    }

    /// The steps from `first_step` on are the first round of a repeat. This adds the others.
    fn copy_repeat(&mut self, count: Count, first_step: usize) -> Result<(), String> {
        let round = first_step..self.automaton.steps.len();
        let rounds = count.most.unwrap_or(count.least);
        let added = (round.len() + 1).saturating_mul(rounds.saturating_sub(1) as usize);
        if added > MOST_STEPS.saturating_sub(round.end) {
            return Err(format!(
                "it is too complex; the limit is {MOST_STEPS} steps with its repeats written out"
            ));
        }
        for done in 1..rounds {
            if done >= count.least {
                self.push_exit(Step::Fork(0));
            }
            self.automaton.steps.extend_from_within(round.clone());
        }
        if count.most.is_none() {
            self.automaton.steps.push(Step::Fork(-(round.len() as i32)));
        }
        Ok(())
    }

    fn push_exit(&mut self, step: Step) {
        self.exits.push(self.automaton.steps.len());
        self.automaton.steps.push(step);
    }

    fn close_exits(&mut self, first_exit: usize) {
        for exit in first_exit..self.exits.len() {
            self.aim_at_next_step(self.exits[exit]);
        }
        self.exits.truncate(first_exit);
    }

    fn aim_at_next_step(&mut self, from: usize) {
        let distance = (self.automaton.steps.len() - from) as i32;
        if let Step::Fork(target) | Step::Jump(target) | Step::Leave { target, .. } =
            &mut self.automaton.steps[from]
        {
            *target = distance;
        }
    }
}

/// Brackets that list word characters are by far the commonest class, and need no translator.
fn plain_class(node: &Ast) -> Option<ByteSet> {
    let Ast::ClassBracketed(class) = node else { return None };
    let items = match &class.kind {
        _ if class.negated => return None,
        ClassSet::Item(ClassSetItem::Union(union)) => &union.items[..],
        ClassSet::Item(item) => std::slice::from_ref(item),
        ClassSet::BinaryOp(_) => return None,
    };
    let word_byte = |literal: &ast::Literal| u8::try_from(literal.c).ok().filter(|&byte| is_word_byte(byte));
    let mut set = ByteSet::default();
    for item in items {
        match item {
            ClassSetItem::Literal(literal) => set.insert(word_byte(literal)?),
            ClassSetItem::Range(range) => set.insert_range(word_byte(&range.start)?, word_byte(&range.end)?),
            _ => return None,
        }
    }
    Some(set)
}

fn any_class(tree: &Tree, node: &Ast) -> Result<ByteSet, String> {
    let mut translator = hir::translate::TranslatorBuilder::new().unicode(false).utf8(false).build();
    let class = translator.translate(tree.respelled(), node).map_err(|error| error.kind().to_string())?;
    let mut set = ByteSet::default();
    match class.kind() {
        HirKind::Class(hir::Class::Bytes(bytes)) => {
            for range in bytes.ranges() {
                set.insert_range(range.start(), range.end());
            }
        }
        // A class of one member.
        HirKind::Literal(only) => set.insert(only.0[0]),
        _ => return Err("it is not POSIX".into()),
    }
    Ok(set)
}
