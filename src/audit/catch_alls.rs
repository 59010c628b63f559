//! Instructions that are left in a class of many mnemonics, while overrides time the others of their own.

use super::siblings::Siblings;
use super::{UNMEASURED, View, cycles, write_class};
use crate::diagnostic::Code;
use crate::id::{Map, OrderedMap, Set};
use crate::lint::advice::{Figure, Finding, Findings, Timed, stem};
use crate::model::{ClassId, InstructionId, Model};
use crate::source::Name;

/// A class that times fewer mnemonics was probably written for them.
const FEWEST_MNEMONICS: usize = 8;

/// Instructions that do one operation on the same register files, and list one class for it.
pub struct Family<'a> {
    mnemonic: &'a str,
    class: Name,
    members: Vec<InstructionId>,
}

pub fn families<'a>(model: &'a Model, siblings: &Siblings) -> Vec<Family<'a>> {
    // To move a value between two register files, or to have no source, is other work than to stay in one.
    let operands = model.shapes.map(|shape| {
        let banks = shape.leaves.iter().filter_map(|leaf| siblings.banks.of(leaf.ty));
        let mut files: Vec<ClassId> = banks.map(|bank| bank.file).collect();
        files.sort_unstable();
        files.dedup();
        (files, shape.ordinals(false).next().is_some())
    });
    let mut families: OrderedMap<_, Family> = OrderedMap::default();
    for (id, instruction) in model.instructions.entries() {
        let Some(class) = write_class(model, id) else { continue };
        let mnemonic = mnemonic(model.instruction_name(id));
        let key =
            (mnemonic, class, model.traits_of(id).effects.unwrap_or_default(), &operands[instruction.shape]);
        families.entry(key).or_insert(Family { mnemonic, class, members: Vec::new() }).members.push(id);
    }
    families.into_values().collect()
}

/// A first word that is shorter than the next may only name an extension.
fn mnemonic(name: &str) -> &str {
    let first = stem(name);
    match name[first.len()..].strip_prefix('_').map(stem) {
        Some(next) if next.len() > first.len() => &name[..first.len() + 1 + next.len()],
        _ => first,
    }
}

#[derive(Clone, Copy)]
struct Member {
    id: InstructionId,
    latency: Timed,
    is_overridden: bool,
}

impl Member {
    fn of(view: View, id: InstructionId) -> Option<Self> {
        let summary = view.summary(id)?;
        let latency = summary.latency().filter(|timed| timed.cycles < UNMEASURED)?;
        Some(Member { id, latency, is_overridden: !summary.behavior.is_listed })
    }
}

pub fn check(view: View, families: &[Family], findings: &mut Findings) {
    let mut mnemonics_left: Map<Name, Set<&str>> = Map::default();
    let mut found = Vec::new();
    for family in families {
        let members: Vec<Member> = family.members.iter().filter_map(|&id| Member::of(view, id)).collect();
        if members.iter().any(|it| !it.is_overridden) {
            mnemonics_left.entry(family.class).or_default().insert(family.mnemonic);
        }
        let overridden = members.iter().filter(|it| it.is_overridden);
        let Some(&sibling) = overridden.min_by_key(|it| it.latency.cycles) else { continue };
        for &odd in members.iter().filter(|it| it.latency.cycles < sibling.latency.cycles) {
            found.push((family.class, odd, sibling));
        }
    }
    found.retain(|(class, ..)| mnemonics_left[class].len() >= FEWEST_MNEMONICS);
    // The first of a class gives the words for all.
    found.sort_by_key(|(_, odd, sibling)| odd.latency.cycles - sibling.latency.cycles);
    for (class, odd, sibling) in found {
        findings.add(0, finding(view, class, odd, sibling), [odd.id]);
    }
}

fn finding(view: View, class: Name, odd: Member, sibling: Member) -> Finding {
    let (class, name) = (&view.model.names[class], view.name(sibling.id));
    let complaint =
        format!("is left in the class `{class}`, while an override makes its sibling `{name}` slower");
    let figure = |it: Member| {
        Figure::new(it.latency.span, format!("`{}` takes {}", view.name(it.id), cycles(it.latency.cycles)))
    };
    let finding = Finding::new(Code::LeftInClass, complaint, figure(odd)).beside(figure(sibling));
    Finding { weight: sibling.latency.cycles - odd.latency.cycles, ..finding }
}
