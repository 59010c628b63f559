//! Advice on the rules of one behavior: results left out or timed twice, work on no unit, and rules with no effect.

use super::summary::Summary;
use super::{Figure, Finding, Findings, Reviewed, Users};
use crate::diagnostic::{Code, wording};
use crate::id::{OrderedMap, Set};
use crate::model::{Access, Body, Cpu, InstructionId, SchedClassId, Shape, Target, Verb};
use crate::runtime::Effects;
use crate::source::{Ident, Name, Span};

/// What one CPU shows of the rules that CPUs can share, for which another may have a use.
#[derive(Default)]
pub(super) struct Sightings {
    /// The tags of a read that nothing writes, by their places.
    unfed: OrderedMap<Span, (Ident, Vec<SchedClassId>)>,
    fed: Set<Span>,
    /// The tags of reads that have no other tag which is written.
    starved: Set<Span>,
    /// The rules whose `@n` names no operand.
    surplus: OrderedMap<Span, (u32, Vec<SchedClassId>)>,
    /// The rules that name one.
    bound: Set<Span>,
    written: Set<Name>,
}

struct Checker<'a> {
    subject: Reviewed<'a>,
    summary: Summary<'a>,
    shape: &'a Shape,
    classes: &'a [SchedClassId],
}

pub(super) fn check(subject: Reviewed, cpu: &Cpu, users: &Users, findings: &mut Findings) -> Sightings {
    let mut sightings = Sightings::default();
    let mut reads = Vec::new();
    // LLVM's models number past the operands on purpose, for llvm-mca.
    let minds_positions = !subject.program.is_from_llvm(cpu.machine.cpu);
    let names_units = cpu.behaviors.iter().any(|behavior| behavior.body.kinds().next().is_some());
    for (id, behavior) in cpu.behaviors.entries() {
        let classes = users.of(id);
        if classes.is_empty() || behavior.subunit.is_none() {
            continue;
        }
        let shape = subject.model.class_shape(behavior.class);
        let checker = Checker { subject, summary: Summary::usual(&cpu.machine, behavior), shape, classes };
        if !cpu.machine.itineraries {
            checker.untimed_results(findings);
            if names_units {
                checker.no_unit(findings);
            }
        }
        behavior.body.walk(&mut |body| {
            checker.two_defs(body, findings);
            for access in &body.accesses {
                sightings.written.extend(access.tag);
                reads.extend(access.bypass.as_ref().map(|bypass| (&**bypass, classes)));
                match access.target {
                    _ if !minds_positions => {}
                    Target::Operand(_) => _ = sightings.bound.insert(access.span),
                    Target::Surplus(number) => {
                        sightings.surplus.entry(access.span).or_insert((number, Vec::new())).1.extend(classes)
                    }
                }
            }
        });
    }
    for (bypass, classes) in reads {
        if !bypass.tags.iter().any(|tag| sightings.written.contains(&tag.name)) {
            sightings.starved.extend(bypass.tags.iter().map(|tag| tag.span));
        }
        for &tag in &bypass.tags {
            if sightings.written.contains(&tag.name) {
                sightings.fed.insert(tag.span);
            } else {
                sightings.unfed.entry(tag.span).or_insert((tag, Vec::new())).1.extend(classes);
            }
        }
    }
    sightings
}

pub(super) fn check_across(subject: Reviewed, all: &[Sightings], findings: &mut [Findings]) {
    let model = subject.model;
    for ((own, findings), cpu) in all.iter().zip(findings).zip(model.cpus.ids()) {
        for (span, (tag, classes)) in &own.unfed {
            // A tag that no CPU writes is `unused-tag`.
            let writer = model.cpus.ids().zip(all).find(|(_, other)| other.written.contains(&tag.name));
            // A read that CPUs share may list a tag for each.
            let serves_another =
                !own.starved.contains(span) && all.iter().any(|other| other.fed.contains(span));
            let Some((writer, _)) = writer.filter(|_| !serves_another) else { continue };
            let is_weak = subject.program.is_from_llvm(cpu);
            let tag = model.text(*tag);
            let cpu = model.cpu_name(cpu);
            let complaint = format!("has a bypass from `{tag}`, which nothing on `{cpu}` writes");
            let finding =
                Finding::new(Code::UnfedBypass, complaint, Figure::new(*span, "there this never applies"))
                    .help(format!(
                        "`{}` writes it; add `as {tag}` to a producer on `{cpu}`",
                        model.cpu_name(writer)
                    ));
            findings.add(0, Finding { is_weak, ..finding }, subject.members(classes));
        }
        for (span, (number, classes)) in &own.surplus {
            if all.iter().any(|other| other.bound.contains(span)) {
                continue;
            }
            let complaint = format!("has no operand at the position `@{number}`");
            let odd = Figure::new(*span, "no instruction that this rule serves has one");
            let finding = Finding::new(Code::SurplusPosition, complaint, odd)
                .help("positions count registers from 0, results and sources apart; name the operand, or drop the rule");
            findings.add(0, finding, subject.members(classes));
        }
    }
}

impl Checker<'_> {
    fn members(&self) -> impl Iterator<Item = InstructionId> + Clone {
        self.subject.members(self.classes)
    }

    fn name(&self, operand: u32) -> String {
        self.shape.operand_name(&self.subject.model.names, operand)
    }

    fn effects(&self, id: InstructionId) -> Effects {
        self.subject.model.traits_of(id).effects.unwrap_or_default()
    }

    /// The default of one cycle is a fault only where the behavior shows that its work takes longer.
    fn untimed_results(&self, findings: &mut Findings) {
        let Checker { subject, summary, .. } = self;
        let body = &summary.behavior.body;
        for (index, leaf) in Summary::results(self.shape) {
            if body.times(index, leaf) || leaf.is_implicit() && subject.program.target.is_imported {
                continue;
            }
            let mut own: Option<&Access> = None;
            let mut slowest: Option<&Access> = None;
            body.walk(&mut |body| {
                for access in body.accesses.iter().filter(|access| access.verb.gives_value()) {
                    let best = if access.target == Target::Operand(index) { &mut own } else { &mut slowest };
                    if best.is_none_or(|best| best.phase.fixed() < access.phase.fixed()) {
                        *best = Some(access);
                    }
                }
            });
            let Some(timed) = own.or(slowest) else { continue };
            let Some(cycles) = timed.phase.fixed().map(|phase| summary.machine.latency_of(phase.into()))
            else {
                continue;
            };
            if cycles <= 1 {
                continue;
            }
            let name = self.name(index);
            let other = self.shape.target_name(&subject.model.names, timed.target);
            let takes = wording::count(cycles as usize, "cycle");
            let (complaint, help) = match own {
                Some(_) => (
                    format!(
                        "has no rule for its result `{name}` in one case of an `if`, so there it takes 1 cycle"
                    ),
                    format!("add an `else` that has a `def` of `${name}`"),
                ),
                None => (
                    format!(
                        "has no rule for its result `{name}`, which so takes 1 cycle while `{other}` takes {cycles}"
                    ),
                    format!("add `${name}` to that rule, or give it one of its own"),
                ),
            };
            // A class that the instruction lists is not at fault for the result that has none.
            let place = summary.behavior.subunit.filter(|_| !summary.behavior.is_listed);
            let odd = Figure::new(place.map_or(timed.span, |it| it.span), format!("`{name}` takes 1 cycle"));
            let finding = Finding::new(Code::UntimedResult, complaint, odd)
                .beside(Figure::new(timed.span, format!("`{other}` takes {takes}")))
                .help(help);
            // An updated address is often ready after one cycle.
            let is_address = |id: &InstructionId| {
                own.is_none()
                    && [Effects::LOAD, Effects::STORE].iter().any(|&it| self.effects(*id).contains(it))
                    && subject.model.traits_of(*id).ties.iter().any(|tie| tie.result == index)
            };
            let members: Vec<_> = self.members().filter(|id| !is_address(id)).collect();
            if !members.is_empty() {
                findings.add(u32::from(own.is_some()), Finding { weight: cycles, ..finding }, members);
            }
        }
    }

    fn two_defs(&self, body: &Body, findings: &mut Findings) {
        let is_def = |access: &&Access| access.verb == Verb::Def && access.phase.fixed().is_some();
        let defs = body.accesses.iter().filter(is_def);
        // They are sorted by phase, so the one that counts comes last.
        for (at, early) in defs.clone().enumerate().take(64) {
            let is_rival = |late: &&Access| late.target == early.target && late.span != early.span;
            let Some(late) = defs.clone().skip(at + 1).filter(is_rival).last() else { continue };
            let cycles =
                |access: &Access| self.summary.machine.latency_of(access.phase.fixed().unwrap_or(0).into());
            if cycles(early) == cycles(late) {
                continue;
            }
            let name = self.shape.target_name(&self.subject.model.names, early.target);
            let complaint =
                format!("writes `{name}` twice, in different phases, and only the later gives its latency");
            let odd = Figure::new(early.span, format!("this would give {}", cycles(early)));
            let finding = Finding::new(Code::TwoTimings, complaint, odd)
                .beside(Figure::new(late.span, format!("this gives {}", cycles(late))))
                .help("remove one; a base's rules are added to, and only an `override` replaces");
            findings.add(0, finding, self.members());
        }
    }

    fn no_unit(&self, findings: &mut Findings) {
        let summary = &self.summary;
        if summary.behavior.unit.is_some()
            || summary.units().next().is_some()
            || summary.bodies.iter().any(|body| !body.claims.is_empty())
        {
            return;
        }
        let latency = summary.latency().map(|timed| timed.cycles);
        let has_result = Summary::results(self.shape).any(|(_, leaf)| !leaf.is_implicit());
        let does_work = |id: &InstructionId| {
            let effects = self.effects(*id);
            let uses_memory = effects.contains(Effects::LOAD) || effects.contains(Effects::STORE);
            !effects.contains(Effects::SIDE_EFFECT)
                && (uses_memory || has_result && latency.is_some_and(|cycles| cycles >= 1))
        };
        let members: Vec<_> = self.members().filter(does_work).collect();
        if members.is_empty() {
            return;
        }
        let complaint = "does work but claims no unit, so any number of them can run at once";
        let finding =
            Finding::new(Code::NoUnit, complaint, Figure::new(summary.span(), "no `fus` names a unit"))
                .help("name the unit that runs it, as in `fus(Unit)`");
        // LLVM's models give no unit to pseudos, to atomics, or to the microcode that they time at 100 cycles.
        let is_operation = latency.is_some_and(|cycles| (2..100).contains(&cycles))
            && self.shape.ordinals(false).next().is_some()
            && members.iter().all(|&id| self.effects(id) == Effects::default());
        let is_weak = !is_operation && self.subject.program.is_from_llvm(summary.machine.cpu);
        findings.add(is_weak.into(), Finding { weight: latency.unwrap_or(0), is_weak, ..finding }, members);
    }
}
