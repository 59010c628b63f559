//! Siblings that read different operands late, or give them a bypass.

use super::View;
use crate::diagnostic::Code;
use crate::id::OrderedMap;
use crate::lint::advice::{Figure, Finding, Findings};
use crate::model::{InstructionId, Target};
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

pub fn check(view: View, findings: &mut Findings) {
    // An operand that a suffix adds shifts the others, for one cause wherever it happens.
    let mut shifted: Option<Finding> = None;
    for pair in view.siblings.suffixed.iter().flatten() {
        let Some(plain) = late(view, pair.plain) else { continue };
        let Some(marked) = late(view, pair.marked) else { continue };
        if let Some(finding) = compare(view, (pair.marked, &marked), (pair.plain, &plain)) {
            shifted.get_or_insert(finding).instructions.push(pair.marked);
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
        // The larger camp is taken to be right, and of equals the one that waits for a tied source, or the last.
        let strength = |(late, members): &&(Late, Vec<InstructionId>)| {
            let position = view.model.shape_of(members[0]).named(late.names[0]).next().map(|it| it.0);
            let is_tied =
                view.model.traits_of(members[0]).ties.iter().any(|tie| Some(tie.source) == position);
            (members.len(), is_tied, position)
        };
        let Some((usual, majority)) = camps.values().max_by_key(strength) else { continue };
        for (own, members) in camps.values() {
            if let Some(finding) = compare(view, (members[0], own), (majority[0], usual)) {
                findings.add(0, finding, members.iter().copied());
            }
        }
    }
}
