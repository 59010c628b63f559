//! Instructions that are left in a class of many mnemonics, while overrides time the others of their own.

use super::{UNMEASURED, View, cycles};
use crate::diagnostic::Code;
use crate::id::{Map, OrderedMap, Set};
use crate::lint::advice::{Figure, Finding, Findings, Timed, stem};
use crate::model::{ClassId, InstructionId};
use crate::source::Name;

/// A class that times fewer mnemonics was probably written for them.
const FEWEST_MNEMONICS: usize = 8;

#[derive(Clone, Copy)]
struct Member {
    id: InstructionId,
    latency: Timed,
    /// The class that it lists for its first result.
    class: Name,
    is_overridden: bool,
}

impl Member {
    fn of(view: View, id: InstructionId) -> Option<Self> {
        let class = view.write_class(id)?;
        let summary = view.summary(id)?;
        let latency = summary.latency().filter(|timed| timed.cycles < UNMEASURED)?;
        Some(Member { id, latency, class, is_overridden: !summary.behavior.is_listed })
    }
}

pub fn check(view: View, findings: &mut Findings) {
    let mut mnemonics_left: Map<Name, Set<&str>> = Map::default();
    let mut families: OrderedMap<_, Vec<Member>> = OrderedMap::default();
    for member in view.model.instructions.ids().filter_map(|id| Member::of(view, id)) {
        let mnemonic = mnemonic(view.name(member.id));
        if !member.is_overridden {
            mnemonics_left.entry(member.class).or_default().insert(mnemonic);
        }
        let effects = view.model.traits_of(member.id).effects.unwrap_or_default();
        let has_source = view.model.shape_of(member.id).ordinals(false).next().is_some();
        families
            .entry((mnemonic, member.class, effects, has_source, files(view, member.id)))
            .or_default()
            .push(member);
    }
    let mut found = Vec::new();
    for family in families.values() {
        let overridden = family.iter().filter(|it| it.is_overridden);
        let Some(&quickest) = overridden.min_by_key(|it| it.latency.cycles) else { continue };
        for &odd in family.iter().filter(|it| it.latency.cycles < quickest.latency.cycles) {
            if mnemonics_left[&odd.class].len() >= FEWEST_MNEMONICS {
                found.push((odd, quickest));
            }
        }
    }
    // The first of a class gives the words for all.
    found.sort_by_key(|(odd, sibling)| odd.latency.cycles - sibling.latency.cycles);
    for (odd, sibling) in found {
        findings.add(0, finding(view, odd, sibling), [odd.id]);
    }
}

/// A first word that is shorter than the next may only name an extension.
fn mnemonic(name: &str) -> &str {
    let first = stem(name);
    match name[first.len()..].strip_prefix('_').map(stem) {
        Some(next) if next.len() > first.len() => &name[..first.len() + 1 + next.len()],
        _ => first,
    }
}

/// The register files that its operands lie in. To move a value between two is other work than to stay in one.
fn files(view: View, id: InstructionId) -> Vec<ClassId> {
    let banks = view.model.shape_of(id).leaves.iter().filter_map(|leaf| view.siblings.banks.of(leaf.ty));
    let mut files: Vec<ClassId> = banks.map(|bank| bank.file).collect();
    files.sort_unstable();
    files.dedup();
    files
}

fn finding(view: View, odd: Member, sibling: Member) -> Finding {
    let (class, name) = (&view.model.names[odd.class], view.name(sibling.id));
    let complaint =
        format!("is left in the class `{class}`, while an override makes its sibling `{name}` slower");
    let figure = |it: Member| {
        Figure::new(it.latency.span, format!("`{}` takes {}", view.name(it.id), cycles(it.latency.cycles)))
    };
    let finding = Finding::new(Code::LeftInClass, complaint, figure(odd)).beside(figure(sibling));
    Finding { weight: sibling.latency.cycles - odd.latency.cycles, ..finding }
}
