//! Warns of each thing that the header leaves out.

use super::forms::Tabulated;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::emit::Input;
use crate::id::Set;
use crate::model::{Body, Cpu, InstructionId, Sharing, Take};
use crate::runtime::Protection;
use crate::source::Span;
use crate::tables::reservations::{MOST_CYCLES, MOST_WAYS};

fn warn(out: &mut Diagnostics, span: Span, cause: &str, instead: &str) {
    out.push(Diagnostic::new(Code::Approximation, span, cause).note(format!("in the header, {instead}")));
}

pub fn report(input: Input, tabulated: &[Tabulated], out: &mut Diagnostics) {
    let model = input.model;
    for (&id, own) in input.cpus.iter().zip(tabulated) {
        let cpu = &model.cpus[id];
        let place = |example: InstructionId| {
            let behavior = cpu.behaviors_of(model.class_of(example)).next();
            behavior.and_then(|it| it.subunit).unwrap_or(cpu.machine.name).span
        };
        for behavior in cpu.behaviors.iter() {
            behavior.body.walk(&mut |body| rules(body, out));
        }
        for &example in &own.unlisted {
            warn(
                out,
                place(example),
                "these conditions make too many cases to tabulate",
                "the worst case stands for all",
            );
        }
        for work in
            own.work.iter().filter(|work| work.choices.is_none() && !is_computed(cpu, work.example, input))
        {
            let cause =
                format!("this can be placed in over {MOST_WAYS} ways, or claims past cycle {MOST_CYCLES}");
            warn(out, place(work.example), &cause, "the scoreboard gives -1 for it");
        }
        if !own.distances.is_complete {
            let message = "this CPU has too many unlike operands for its distances to be tabulated";
            out.push(Diagnostic::new(Code::Export, cpu.machine.name.span, message));
        }
        if let Some(example) = depends_on_placement(own) {
            let cause = "a distance here depends on the unit or the behavior that an instruction is given";
            warn(out, place(example), cause, "the queries give both bounds, but a stall is the worst case");
        }
    }
}

fn is_computed(cpu: &Cpu, example: InstructionId, input: Input) -> bool {
    let mut faults = Diagnostics::default();
    for behavior in cpu.behaviors_of(input.model.class_of(example)) {
        behavior.body.walk(&mut |body| computed_claims(body, &mut faults));
    }
    faults.len() > 0
}

fn computed_claims(body: &Body, out: &mut Diagnostics) {
    let computed = "this phase depends on an operand";
    for claim in body.claims.iter().filter(|claim| claim.phase.fixed().is_none()) {
        warn(out, claim.span, computed, "the scoreboard gives -1 for the instruction");
    }
    for fus in &body.fus {
        if fus.items.iter().any(|item| item.start.fixed().is_none()) {
            warn(out, fus.span, computed, "the scoreboard may give -1 for the instruction");
        }
        if fus.micro_ops < 0 {
            warn(
                out,
                fus.span,
                "these micro-ops are the caller's to count",
                "they are -1, as is the scoreboard's answer",
            );
        }
    }
}

fn rules(body: &Body, out: &mut Diagnostics) {
    computed_claims(body, out);
    for access in body.accesses.iter().filter(|access| access.phase.fixed().is_none()) {
        warn(out, access.span, "this phase depends on an operand", "each figure that needs it is -1");
    }
    for claim in &body.claims {
        let is_sized =
            matches!(&claim.take, Take::Run { sizes, .. } if sizes.iter().any(|it| it.condition.is_some()));
        if claim.kind.is_stage() && (claim.sharing != Sharing::Never || is_sized) {
            warn(
                out,
                claim.span,
                "this claim depends on an operand's value",
                "it has its largest size, and is never shared",
            );
        }
    }
}

/// An instruction whose distance to another still has two values when every condition is answered.
fn depends_on_placement(own: &Tabulated) -> Option<InstructionId> {
    let distances = &own.distances;
    let settled = || own.groups.iter().flat_map(|group| &group[usize::from(group.len() > 1)..]);
    let settled = || settled().filter(|form| !own.unlisted.contains(&own.work[form.work].example));
    let operands = || settled().flat_map(|form| &form.operands);
    let sources: Set<usize> = operands().map(|it| it.kinds.source as usize).collect();
    let results: Set<usize> = operands().map(|it| it.kinds.result as usize).collect();
    let is_open = |cell: u32| {
        let cell = distances.cells[cell as usize];
        cell.distance
            .is_some_and(|it| it.min != it.max || !cell.is_fixed && it.protection != Protection::Protected)
    };
    let order = |kind: usize| distances.result_order[kind] as usize;
    let varies = |&result: &usize| {
        sources.iter().any(|&source| is_open(distances.flow[result][source]))
            || results.iter().any(|&second| is_open(distances.output[order(result)][order(second)]))
            || sources
                .iter()
                .any(|&it| is_open(distances.anti[distances.source_order[it] as usize][order(result)]))
    };
    let varying: Set<usize> = results.iter().copied().filter(varies).collect();
    let form = settled()
        .find(|form| form.operands.iter().any(|it| varying.contains(&(it.kinds.result as usize))))?;
    Some(own.work[form.work].example)
}
