//! Advice on instructions that a CPU does not time.

use super::summary::Summary;
use super::{Figure, Finding, Findings, Reviewed};
use crate::diagnostic::Code;
use crate::id::{OrderedMap, Set};
use crate::model::{Cpu, InstructionId, Protection};

/// The mnemonic that starts a name: its first letters, up to a digit, a `_` or a small letter after capitals.
pub fn stem(name: &str) -> &str {
    let bytes = name.as_bytes();
    let ends = |at: &usize| {
        !bytes[*at].is_ascii_alphabetic()
            || *at > 1 && bytes[*at].is_ascii_lowercase() && bytes[*at - 1].is_ascii_uppercase()
    };
    &name[..(1..bytes.len()).find(ends).unwrap_or(bytes.len())]
}

pub(super) fn check(subject: Reviewed, cpu: &Cpu, wants: &dyn Fn(Code) -> bool, findings: &mut Findings) {
    let Reviewed { program, model, .. } = subject;
    let machine = &cpu.machine;
    // An imported model says what it lacks in ways that MDL does not keep, so its gaps are mostly meant.
    let is_weak = program.is_from_llvm(machine.cpu);
    let is_complete = model.cpu_settings(machine.cpu).is_on(None, "CompleteModel");
    let is_exposed = machine.phases.values().any(|phase| phase.protection != Protection::Protected);
    if !(is_exposed || is_complete && wants(Code::IncompleteModel) || wants(Code::CoverageGap)) {
        return;
    }
    let untimed: Vec<_> =
        model.classes.ids().filter(|&it| cpu.row(it).is_empty() && !subject.is_withheld(cpu, it)).collect();
    let name = model.text(machine.name);
    let nowhere = |id: &InstructionId| model.cpus.iter().all(|cpu| cpu.row(model.class_of(*id)).is_empty());
    let mut report = |finding: Finding, members: Vec<InstructionId>| {
        if !members.is_empty() {
            findings.add(0, finding, members);
        }
    };
    if is_complete {
        let setting = model.cpu_settings(machine.cpu).get(None, "CompleteModel").map(|setting| setting.span);
        let odd = Figure::new(setting.unwrap_or(machine.name.span), "claimed here");
        let finding = Finding::new(
            Code::IncompleteModel,
            format!("has no timing on `{name}`, which claims to be complete"),
            odd,
        )
        .help("time it, or say that the CPU lacks it with an empty `override`");
        return report(Finding { is_weak, ..finding }, subject.members(&untimed).collect());
    }
    let mut reported = Set::default();
    if is_exposed {
        let has_result = |id: &InstructionId| Summary::results(model.shape_of(*id)).next().is_some();
        let members: Vec<_> = subject.members(&untimed).filter(has_result).filter(nowhere).collect();
        reported.extend(members.iter().copied());
        let complaint = format!("has no timing, and the pipeline of `{name}` does not stall");
        let odd = Figure::new(machine.name.span, "its results are taken to be ready after 1 cycle");
        let finding = Finding::new(Code::UntimedExposed, complaint, odd)
            .help("time it, or say that the CPU lacks it with an empty `override`");
        report(finding, members);
    }
    if !wants(Code::CoverageGap) {
        return;
    }
    // A family is the instructions with one mnemonic and one outline of operands.
    let family = |id| (stem(model.instruction_name(id)), model.shape_of(id).outline);
    let mut families: OrderedMap<_, Family> = OrderedMap::default();
    for id in subject.members(&untimed).filter(|id| !reported.contains(id)) {
        families.entry(family(id)).or_default().untimed.push(id);
    }
    for id in model.instructions.ids().filter(|&id| !cpu.row(model.class_of(id)).is_empty()) {
        if let Some(family) = families.get_mut(&family(id)) {
            family.timed.push(id);
        }
    }
    for (at, Family { timed, untimed }) in (0..).zip(families.into_values()) {
        if timed.len() <= untimed.len() {
            continue;
        }
        let behavior = cpu.behaviors_of(model.class_of(timed[0])).next();
        let place = behavior.and_then(|it| it.subunit).map_or(machine.name.span, |name| name.span);
        let sibling = model.instruction_name(timed[0]);
        let complaint =
            format!("has no timing on `{name}`, which times {} others of its family", timed.len());
        let finding =
            Finding::new(Code::CoverageGap, complaint, Figure::new(machine.name.span, "on this CPU"))
                .beside(Figure::new(place, format!("this times `{sibling}`")))
                .help("add it there, or say that the CPU lacks it with an empty `override`");
        findings.add(at, Finding { is_weak, weight: timed.len() as i64, ..finding }, untimed);
    }
}

#[derive(Default)]
struct Family {
    timed: Vec<InstructionId>,
    untimed: Vec<InstructionId>,
}
