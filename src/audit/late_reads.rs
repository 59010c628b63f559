//! Siblings that read different operands late, or give them a bypass.

use super::View;
use crate::diagnostic::Code;
use crate::id::{Map, OrderedMap};
use crate::lint::advice::{Figure, Finding, Findings};
use crate::model::{InstructionId, Target};
use crate::runtime::Effects;
use crate::source::{Name, Span};
use smallvec::SmallVec;

/// The names of the operands that need not be ready at the start, and the place of the first one's rule.
struct Late {
    names: SmallVec<[Name; 2]>,
    span: Span,
}

fn late(view: View, id: InstructionId) -> Option<Late> {
    let shape = view.model.shape_of(id);
    let mut late: Option<Late> = None;
    for access in view.summary(id)?.accesses().filter(|access| access.verb.reads()) {
        let Target::Operand(index) = access.target else { continue };
        let is_late = access.phase.fixed() > Some(view.cpu.machine.first_execute)
            || access.bypass.as_ref().is_some_and(|bypass| bypass.cycles > 0);
        if let Some(leaf) = shape
            .leaves
            .get(index as usize)
            .filter(|leaf| is_late && leaf.is_register() && !leaf.is_implicit())
        {
            late.get_or_insert(Late { names: SmallVec::new(), span: access.span }).names.push(leaf.path);
        }
    }
    late
}

/// Each reads late an operand that the other does not, and the odd one has the sibling's too.
fn compare(view: View, odd: (InstructionId, &Late), sibling: (InstructionId, &Late)) -> Option<Finding> {
    let has = |name: Name| view.model.shape_of(odd.0).named(name).next().is_some();
    let wrong = odd.1.names.iter().find(|name| !sibling.1.names.contains(name))?;
    let right = sibling.1.names.iter().find(|&&name| !odd.1.names.contains(&name) && has(name))?;
    let [wrong, right] = [wrong, right].map(|&name| &view.model.names[name]);
    let name = view.name(sibling.0);
    let complaint =
        format!("has its late read or bypass on `{wrong}`, where its sibling `{name}` has it on `{right}`");
    let figure =
        |id, span, operand| Figure::new(span, format!("`{}` can wait for `{operand}`", view.name(id)));
    let finding = Finding::new(Code::WrongLateRead, complaint, figure(odd.0, odd.1.span, wrong));
    Some(finding.beside(figure(sibling.0, sibling.1.span, right)))
}

/// For two operands of instructions with some effects: how many read the first late, and not the second.
type Votes = Map<(Option<Effects>, Name, Name), usize>;

fn votes(view: View) -> Votes {
    let mut votes = Votes::default();
    for id in view.model.instructions.ids() {
        let Some(late) = late(view, id) else { continue };
        let shape = view.model.shape_of(id);
        let sources = shape.ordinals(false).map(|at| shape.leaves[at as usize].path);
        for early in sources.filter(|name| !late.names.contains(name)) {
            for &name in &late.names {
                *votes.entry((view.model.traits_of(id).effects, name, early)).or_default() += 1;
            }
        }
    }
    votes
}

/// How likely an instruction is to be right against a rival. The CPU's other instructions decide. If they do not, a store
/// should wait for its first source that it does not update, and anything else for a tied source, or the last.
fn strength(
    view: View,
    votes: &Votes,
    (id, own): (InstructionId, &Late),
    rival: &Late,
) -> (usize, bool, i64) {
    let traits = view.model.traits_of(id);
    let differing = |one: &Late, other: &Late| one.names.iter().copied().find(|it| !other.names.contains(it));
    let (Some(name), Some(theirs)) = (differing(own, rival), differing(rival, own)) else {
        return Default::default();
    };
    let count = votes.get(&(traits.effects, name, theirs)).copied().unwrap_or(0);
    let position = view.model.shape_of(id).named(name).next().map_or(0, |it| it.0);
    let is_tied = traits.ties.iter().any(|tie| tie.source == position);
    if traits.effects.is_some_and(|it| it.contains(Effects::STORE)) {
        (count, !is_tied, -i64::from(position))
    } else {
        (count, is_tied, i64::from(position))
    }
}

pub fn check(view: View, findings: &mut Findings) {
    let votes = std::cell::LazyCell::new(|| votes(view));
    let beats = |one: (InstructionId, &Late), other: (InstructionId, &Late)| {
        strength(view, &votes, one, other.1) > strength(view, &votes, other, one.1)
    };
    // An operand that a suffix adds shifts the others, for one cause wherever it happens.
    let mut shifted: Option<Finding> = None;
    for pair in view.siblings.suffixed.iter().flatten() {
        let Some(plain) = late(view, pair.plain) else { continue };
        let Some(marked) = late(view, pair.marked) else { continue };
        let (plain, marked) = ((pair.plain, &plain), (pair.marked, &marked));
        match (compare(view, plain, marked), compare(view, marked, plain)) {
            // Both have both operands, so the suffix has shifted nothing, and either may be the odd one.
            (Some(finding), Some(_)) if beats(marked, plain) => findings.add(0, finding, [pair.plain]),
            (Some(_), Some(finding)) => findings.add(0, finding, [pair.marked]),
            (None, Some(finding)) => shifted.get_or_insert(finding).instructions.push(pair.marked),
            (_, None) => {}
        }
    }
    if let Some(finding) = shifted {
        findings.add(1, finding, []);
    }
    for family in &view.siblings.alike {
        let mut camps: OrderedMap<SmallVec<[Name; 2]>, (Late, Vec<InstructionId>)> = OrderedMap::default();
        for &id in family {
            let Some(late) = late(view, id) else { continue };
            camps.entry(late.names.clone()).or_insert((late, Vec::new())).1.push(id);
        }
        // The larger camp is taken to be right.
        let strongest = camps.values().reduce(|best, next| {
            let wins_tie = next.1.len() == best.1.len() && beats((next.1[0], &next.0), (best.1[0], &best.0));
            if next.1.len() > best.1.len() || wins_tie { next } else { best }
        });
        let Some((usual, majority)) = strongest else { continue };
        for (own, members) in camps.values() {
            if let Some(finding) = compare(view, (members[0], own), (majority[0], usual)) {
                findings.add(0, finding, members.iter().copied());
            }
        }
    }
}
