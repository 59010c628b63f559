//! Instructions that a change of the list has left with no timing. `coverage-gap` finds those with a timed mnemonic.

use super::View;
use crate::diagnostic::Code;
use crate::id::{Map, OrderedMap};
use crate::lint::advice::{Figure, Finding, Findings, Reviewed};
use crate::model::InstructionId;

/// With fewer timed instructions of its form, an untimed one is no exception.
const FEWEST_TIMED: usize = 3;

pub fn check(subject: Reviewed, view: View, findings: &mut Findings) {
    let model = view.model;
    let is_timed = |id: &InstructionId| !view.cpu.row(model.class_of(*id)).is_empty();
    let is_gap = |id: &InstructionId| !is_timed(id) && !subject.is_withheld(view.cpu, model.class_of(*id));
    let mut report = |id: InstructionId, sibling: InstructionId, complaint: String| {
        let machine = &view.cpu.machine;
        let place = view.summary(sibling).map_or(machine.name.span, |summary| summary.span());
        let finding =
            Finding::new(Code::LeftUntimed, complaint, Figure::new(machine.name.span, "on this CPU"))
                .beside(Figure::new(place, format!("this times `{}`", view.name(sibling))))
                .help("time it, or say that the CPU lacks it with an empty `override`");
        // An imported model says what it lacks in ways that MDL does not keep.
        findings.add(sibling.0, Finding { is_weak: machine.is_from_llvm, ..finding }, [id]);
    };

    // A class that was split off keeps the old one's name at the start of its own.
    let write_class = |id| super::write_class(model, id).map(|class| &model.names[class]);
    let mut timed_classes: Map<&str, InstructionId> = Map::default();
    for id in model.instructions.ids().filter(is_timed) {
        if let Some(class) = write_class(id) {
            timed_classes.entry(class).or_insert(id);
        }
    }
    let mut forms: OrderedMap<_, Vec<InstructionId>> = OrderedMap::default();
    for id in model.instructions.ids() {
        if let Some(class) = write_class(id).filter(|class| is_gap(&id) && !timed_classes.contains_key(class))
        {
            let mut starts = (1..class.len()).rev().filter_map(|end| class.get(..end));
            if let Some((old, &sibling)) = starts.find_map(|start| timed_classes.get_key_value(start))
                && model.shape_of(sibling).outline == model.shape_of(id).outline
            {
                report(id, sibling, format!("has no timing, since the CPU times `{old}` but not `{class}`"));
                continue;
            }
        }
        forms.entry((model.instructions[id].shape, model.traits_of(id).effects)).or_default().push(id);
    }

    // A CPU may lack an instruction, but one that all lack was probably forgotten.
    for form in forms.values() {
        let (timed, untimed): (Vec<InstructionId>, Vec<InstructionId>) =
            form.iter().partition(|id| is_timed(id));
        if timed.len() < FEWEST_TIMED * untimed.len() {
            continue;
        }
        for id in untimed.into_iter().filter(is_gap) {
            if model.cpus.iter().all(|cpu| cpu.row(model.class_of(id)).is_empty()) {
                let complaint =
                    format!("has no timing on any CPU, though {} others with its operands have", timed.len());
                report(id, timed[0], complaint);
            }
        }
    }
}
