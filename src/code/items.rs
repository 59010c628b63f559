//! Makes a program of what a reader has found, whichever form the code had.
//!
//! 1. The byte sequences by which IACA and OSACA mark a region become markers.
//! 2. Bytes are decoded where the code can reach them. Others are data.
//! 3. Labels that start a function are told from those inside one.

use super::decode::{self, Encoded};
use super::flow::Exits;
use super::llvm::Assembler;
use super::printed::too_long;
use super::program::{Label, Marker, MarkerKind, Program, Step};
use super::target::Subtarget;
use crate::diagnostic::Diagnostic;
use crate::id::Set;
use crate::limits;
use crate::runtime::{Effects, Value};
use std::sync::Arc;

pub enum Item<'m> {
    Step(Step<'m>),
    Encoded(Encoded),
    Label {
        name: String,
        is_declared_function: bool,
    },
    Marker(Marker),
    /// `file:line` of the program's own source, for what follows.
    Source(Arc<str>),
    /// Nothing falls through: a section ends, or data stands here.
    Gap,
}

pub fn is_local(label: &str) -> bool {
    label.starts_with(['.', '$'])
        || ["LBB", "Ltmp", "LCPI", "L0 ", "L0\u{1}"].iter().any(|start| label.starts_with(start))
}

/// `items` are in the order of their sections.
pub fn program<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    mut items: Vec<Item<'m>>,
) -> Result<Program<'m>, Box<Diagnostic>> {
    if items.iter().any(|item| matches!(item, Item::Encoded(_))) {
        drop_data(&mut items);
        decode::fill_in_bytes(assembler, items.iter_mut().filter_map(Item::encoded).collect())?;
        let encoded: Vec<&Encoded> = items.iter_mut().filter_map(Item::encoded).map(|it| &*it).collect();
        if let Some(extra) = encoded.get(limits::CODE_INSTRUCTIONS) {
            return Err(Box::new(too_long(extra.place.span)));
        }
        let mut decoded = decode::all(target, assembler, &encoded)?.into_iter();
        for item in std::mem::take(&mut items) {
            let Item::Encoded(encoded) = item else {
                items.push(item);
                continue;
            };
            let steps = decoded.next().unwrap_or_default();
            if !mark(&mut items, &encoded) {
                items.extend(steps.into_iter().map(Item::Step));
            }
        }
    }
    Ok(flatten(target, items))
}

impl Item<'_> {
    fn encoded(&mut self) -> Option<&mut Encoded> {
        if let Item::Encoded(encoded) = self { Some(encoded) } else { None }
    }
}

/// Takes an exported label for a function if it stands at bytes that run on into an instruction. A table does not:
/// its section ends, or another function starts.
pub fn declare_encoded_entries(items: &mut [Item], globals: &Set<String>) {
    let callee = |item: &Item| match item {
        Item::Step(step) if step.line.as_ref().is_ok_and(|line| line.has(Effects::CALL)) => {
            step.target.clone()
        }
        _ => None,
    };
    let callees: Set<String> = items.iter().filter_map(callee).collect();
    let (mut is_at_bytes, mut runs_on) = (false, false);
    for item in items.iter_mut().rev() {
        match item {
            Item::Encoded(encoded) if encoded.may_be_data => is_at_bytes = true,
            Item::Step(_) | Item::Encoded(_) => (is_at_bytes, runs_on) = (false, true),
            Item::Label { name, is_declared_function } => {
                *is_declared_function |= is_at_bytes && runs_on && globals.contains(name);
                runs_on &= !(*is_declared_function || globals.contains(name) || callees.contains(name));
            }
            Item::Gap => runs_on = false,
            Item::Marker(_) | Item::Source(_) => {}
        }
    }
}

fn drop_data(items: &mut [Item]) {
    let mut targets = Set::default();
    for item in &*items {
        if let Item::Step(step) = item
            && step.line.as_ref().is_ok_and(|line| line.may_branch())
        {
            targets.extend(step.target.clone());
        }
    }
    let mut is_reached = false;
    for item in items {
        match item {
            Item::Step(step) => is_reached = Exits::of(step).falls_through || step.has_delay_slot(),
            Item::Label { name, is_declared_function } => {
                is_reached |= *is_declared_function || targets.contains(name)
            }
            Item::Encoded(encoded) if encoded.may_be_data && !is_reached => *item = Item::Gap,
            Item::Encoded(_) => is_reached = true,
            Item::Gap => is_reached = false,
            Item::Marker(marker) => is_reached |= marker.kind == MarkerKind::Begin,
            Item::Source(_) => {}
        }
    }
}

/// Whether the bytes, and a move of 111 or 222 before them, are a marker. That then takes the move's place.
fn mark(items: &mut [Item], encoded: &Encoded) -> bool {
    const SIGNATURES: [&[u8]; 3] = [&[100, 103, 144], &[213, 3, 32, 31], &[19, 0, 0, 0]];
    let last = items.iter_mut().rfind(|item| !matches!(item, Item::Source(_)));
    let Some(last) = last.filter(|_| SIGNATURES.contains(&&*encoded.bytes)) else { return false };
    let Item::Step(Step { line: Ok(line), .. }) = last else { return false };
    let kind = match [111, 222].map(|number| line.values.contains(&Value::Immediate(number))) {
        _ if !line.reads.iter().all(|read| line.target.is_constant(read.register)) => return false,
        [true, _] => MarkerKind::Begin,
        [_, true] => MarkerKind::End,
        _ => return false,
    };
    *last = Item::Marker(Marker { kind, name: String::new(), span: line.span, step: 0 });
    true
}

fn flatten<'m>(target: &Subtarget, items: Vec<Item<'m>>) -> Program<'m> {
    let mut program = Program { steps: Vec::with_capacity(items.len()), ..Program::default() };
    let mut source = None;
    let mut prefixes = String::new();
    // Of the function so far: the labels that it branches to, and whether it goes on here.
    let mut targets: Set<String> = Set::default();
    let mut is_reached = false;
    for item in items {
        let step = program.steps.len();
        match item {
            Item::Step(Step { line: Ok(line), .. }) if line.is_prefix() && !target.quirks.keeps_prefixes => {
                prefixes.extend([&*line.text, " "]);
            }
            Item::Step(mut own) => {
                if let Some(line) = own.line.as_mut().ok().filter(|_| !prefixes.is_empty()) {
                    line.text.insert_str(0, &prefixes);
                }
                prefixes.clear();
                let exits = Exits::of(&own);
                is_reached &= exits.falls_through;
                targets.extend(own.target.clone().filter(|name| exits.branches && !is_local(name)));
                own.source.clone_from(&source);
                program.steps.push(own);
            }
            Item::Label { name, is_declared_function } => {
                let is_inside = is_local(&name) || is_reached || targets.contains(&name);
                let starts_function = is_declared_function || !is_inside;
                if starts_function {
                    targets.clear();
                }
                // An unused label, such as one for the debugger, does not bring padding to life.
                is_reached |= starts_function
                    || !is_local(&name)
                    || name.starts_with(".LBB")
                    || name.starts_with(".L@");
                program.labels.push(Label { name, step, starts_function });
            }
            Item::Marker(marker) => program.markers.push(Marker { step, ..marker }),
            Item::Source(place) => source = Some(place),
            Item::Gap | Item::Encoded(_) => {
                program.steps.last_mut().into_iter().for_each(|last| last.is_last = true);
                is_reached = false;
            }
        }
    }
    program
}
