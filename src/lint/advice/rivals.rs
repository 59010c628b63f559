//! Advice on two subunits, or two overrides, that time one instruction.

use super::summary::Summary;
use super::{Figure, Finding, Findings, Reviewed};
use crate::diagnostic::{Code, Fix, wording};
use crate::id::Set;
use crate::model::{Behavior, Cpu, InstructionId, SubunitId};
use crate::resolve::Purpose;
use crate::source::{Edit, Span};

/// Each behavior is compared with this many of those before it.
const MOST_RIVALS: usize = 16;

pub(super) fn check(subject: Reviewed, cpu: &Cpu, findings: &mut Findings) {
    for (class, members) in subject.model.classes.entries().filter(|(class, _)| cpu.row(*class).len() > 1) {
        let row = cpu.row(class);
        for (at, &second) in row.iter().enumerate() {
            for &first in &row[at.saturating_sub(MOST_RIVALS)..at] {
                if let Some(finding) = rivalry(subject, cpu, [&cpu.behaviors[first], &cpu.behaviors[second]])
                {
                    findings.add(0, finding, members.members.iter().copied());
                }
            }
        }
    }
    shadowed_overrides(subject, cpu, findings);
}

fn instructions(subject: Reviewed, subunit: SubunitId) -> impl Iterator<Item = InstructionId> {
    let classes = subject.expansion.ties.clients[subunit].iter();
    classes.flat_map(move |&(class, _)| subject.model.classes[class].members.iter().copied())
}

/// Whether `wide` has every instruction of `narrow`, and more.
fn is_within(subject: Reviewed, narrow: SubunitId, wide: SubunitId) -> bool {
    let ties = &subject.expansion.ties;
    ties.clients[narrow].len() < ties.clients[wide].len()
        && ties.clients[narrow].iter().all(|&(class, _)| ties.classes[class].subunits.contains(&wide))
}

/// Alternatives are meant if the hardware tells them apart: by unit, port or resource.
fn rivalry(subject: Reviewed, cpu: &Cpu, pair: [&Behavior; 2]) -> Option<Finding> {
    let Reviewed { program, expansion, .. } = subject;
    let subunit =
        |behavior: &Behavior| expansion.cpus[cpu.machine.cpu].instances[behavior.instance].site.subunit;
    let mut subunits = [subunit(pair[0])?, subunit(pair[1])?];
    if subunits[0] == subunits[1] || pair[0].unit != pair[1].unit {
        return None;
    }
    let mut summaries = pair.map(|behavior| Summary::usual(&cpu.machine, behavior));
    if is_within(subject, subunits[1], subunits[0]) {
        subunits.reverse();
        summaries.reverse();
    }
    let timed = [summaries[0].latency()?, summaries[1].latency()?];
    let hardware = |summary: &Summary| {
        let claims = summary.bodies.iter().flat_map(|body| &body.claims).map(|claim| claim.members.clone());
        let ports = summary.bodies.iter().flat_map(|body| &body.constraints).map(|port| port.registers);
        (claims.collect::<Set<_>>(), ports.collect::<Set<_>>())
    };
    let units = |summary: &Summary| summary.units().map(|item| item.kind).collect::<Set<_>>();
    let is_narrower = is_within(subject, subunits[0], subunits[1]);
    let by_pattern = subunits.iter().all(|&id| !program.subunits[id].selection.included.patterns.is_empty());
    if timed[0].cycles == timed[1].cycles
        || hardware(&summaries[0]) != hardware(&summaries[1])
        || units(&summaries[0]) != units(&summaries[1]) && !(is_narrower && by_pattern)
    {
        return None;
    }
    let [narrow, wide] = subunits.map(|id| program.subunit_name(id));
    let figure =
        |at: usize, name| Figure::new(timed[at].span, format!("`{name}` gives {}", timed[at].cycles));
    let complaint = format!(
        "has two timings, from `{narrow}` and `{wide}`; neither replaces the other, so its latency is {}",
        timed[0].cycles.max(timed[1].cycles)
    );
    let finding = Finding::new(Code::TwoTimings, complaint, figure(0, narrow))
        .beside(figure(1, wide))
        .help("remove one of them, or make it an `override`");
    let exclusion = exclusion(subject, subunits[1], subunits[0]).filter(|_| is_narrower);
    let weight = (timed[0].cycles - timed[1].cycles).abs();
    Some(Finding { fix: exclusion.or(finding.fix), weight, ..finding })
}

/// Takes the instructions of `narrow` out of `wide`.
fn exclusion(subject: Reviewed, wide: SubunitId, narrow: SubunitId) -> Option<Fix> {
    let Reviewed { program, sources, .. } = subject;
    let own = &program.subunits[narrow];
    let mut words: Vec<&str> =
        own.selection.included.patterns.iter().map(|it| sources.text(it.span)).collect();
    let is_only_patterns =
        own.selection.names().next().is_none() && own.selection.excluded.patterns.is_empty();
    if words.is_empty() || !is_only_patterns || own.header.name.span.pass != 0 {
        words = instructions(subject, narrow).map(|id| program.instruction_name(id)).collect();
    }
    let selection = &program.subunits[wide].selection;
    let listed = selection.names().chain(selection.patterns()).map(|member| member.span);
    let end: Span = listed.max().filter(|span| span.pass == 0)?;
    let has_exceptions = !selection.excluded.names.is_empty() || !selection.excluded.patterns.is_empty();
    let text = format!("{} {}", if has_exceptions { "," } else { " except" }, words.join(", "));
    let message = format!("exclude {} from `{}`", wording::list(&words, "and"), program.subunit_name(wide));
    Some(Fix { message, edits: vec![Edit { span: end.after(), text }], certain: false })
}

/// The last override counts, so a narrow one that stands before a wide one does nothing.
fn shadowed_overrides(subject: Reviewed, cpu: &Cpu, findings: &mut Findings) {
    let Reviewed { program, expansion, .. } = subject;
    let expanded = &expansion.cpus[cpu.machine.cpu];
    let is_derived = !program.cpus[cpu.machine.cpu].bases.is_empty();
    for subunit in expanded.instances.iter().filter_map(|instance| instance.site.subunit) {
        if !matches!(program.purposes[subunit], Purpose::Override { cpu: Some(_), .. }) {
            continue;
        }
        let clients = &expansion.ties.clients[subunit];
        let mut winners =
            clients.iter().map(|&(class, _)| expanded.overrides.in_place_of(program, subunit, class));
        let Some(Some(winner)) = winners.clone().next() else { continue };
        // A derived CPU is there to replace what its bases say.
        if is_derived && winner > subunit || winners.any(|winner| winner == Some(subunit)) {
            continue;
        }
        let place = |id: SubunitId| program.subunits[id].header.name.span;
        let complaint = "has an override that never counts, since another takes all of its instructions";
        let help = if winner > subunit {
            "put the narrower override last"
        } else {
            "an override of one subunit gives way to one of all timing; drop the subunit's name"
        };
        let finding =
            Finding::new(Code::TwoTimings, complaint, Figure::new(place(subunit), "this is replaced"))
                .beside(Figure::new(place(winner), "by this"))
                .help(help);
        findings.add(0, finding, instructions(subject, subunit));
    }
}
