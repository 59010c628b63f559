//! Advice: the kinds of mistake that real scheduling models have had, and that one description shows.

mod finding;
mod gaps;
mod patterns;
mod rivals;
mod rules;
mod summary;

pub use finding::{Figure, Finding, Findings};
#[cfg(feature = "cli")]
pub use {gaps::stem, summary::Summary, summary::Timed};

use crate::diagnostic::{Code, Diagnostics, Level, Levels};
use crate::id::IdVec;
use crate::model::{BehaviorId, Cpu, InstructionId, Model, SchedClassId};
use crate::resolve::{Program, Purpose};
use crate::source::Sources;
use crate::specialize::Expansion;
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
    pub expansion: &'a Expansion,
    pub model: &'a Model,
}

impl<'a> Reviewed<'a> {
    fn members(self, classes: &'a [SchedClassId]) -> impl Iterator<Item = InstructionId> + Clone {
        classes.iter().flat_map(move |&class| self.model.classes[class].members.iter().copied())
    }

    /// Whether an override takes the class on this CPU. If that gives it no timing, the CPU is meant to lack it.
    pub fn is_withheld(self, cpu: &Cpu, class: SchedClassId) -> bool {
        self.expansion.ties.classes[class].subunits.iter().any(|&subunit| {
            match self.program.purposes[subunit] {
                Purpose::Override { cpu: own, .. } => own.is_none_or(|own| own == cpu.machine.cpu),
                _ => false,
            }
        })
    }

    /// The classes that have each behavior.
    fn users(self, cpu: &Cpu) -> Users {
        let mut ends = cpu.behaviors.map(|_| 0);
        cpu.row_items.iter().for_each(|&behavior| ends[behavior] += 1);
        let mut total = 0;
        for behavior in cpu.behaviors.ids() {
            total += std::mem::replace(&mut ends[behavior], total);
        }
        let mut classes = vec![SchedClassId(0); total];
        // A class that inherits its row shares the items, and counts as its parent.
        let mut is_filed = vec![false; total];
        for (class, row) in cpu.rows.entries() {
            for at in row.start as usize..row.end as usize {
                if !std::mem::replace(&mut is_filed[at], true) {
                    classes[ends[cpu.row_items[at]]] = class;
                    ends[cpu.row_items[at]] += 1;
                }
            }
        }
        Users { classes, ends }
    }
}

struct Users {
    classes: Vec<SchedClassId>,
    ends: IdVec<BehaviorId, usize>,
}

impl Users {
    fn of(&self, behavior: BehaviorId) -> &[SchedClassId] {
        let start = behavior.0.checked_sub(1).map_or(0, |before| self.ends[BehaviorId(before)]);
        &self.classes[start..self.ends[behavior]]
    }
}

/// Every finding, whatever its level; but with `levels`, no time goes to gaps that would not be shown.
pub fn find(subject: Reviewed, levels: Option<&Levels>) -> Vec<Finding> {
    let cpus: Vec<&Cpu> = subject.model.cpus.iter().collect();
    let on_one = |cpu: &&Cpu| {
        let wants = |code| {
            levels.is_none_or(|levels| {
                let is_allowed = levels.at(code, [cpu.machine.name.span].into_iter()) == Level::Allow;
                levels.is_raised(code) || !is_allowed && !subject.program.is_from_llvm(cpu.machine.cpu)
            })
        };
        let mut findings = Findings::new(cpu.machine.cpu);
        let users = subject.users(cpu);
        let sightings = rules::check(subject, cpu, &users, &mut findings);
        rivals::check(subject, cpu, &mut findings);
        gaps::check(subject, cpu, &wants, &mut findings);
        patterns::check(subject, cpu, &mut findings);
        (findings, sightings)
    };
    let (mut findings, sightings): (Vec<Findings>, Vec<_>) = cpus.par_iter().map(on_one).unzip();
    rules::check_across(subject, &sightings, &mut findings);
    findings.into_iter().flat_map(Findings::finish).collect()
}

pub fn check(subject: Reviewed, levels: &Levels, out: &mut Diagnostics) {
    for finding in find(subject, Some(levels)) {
        // Those that `check` has always reported, and those that are mostly deliberate, are for `audit`.
        if finding.code == Code::DeadPattern || finding.is_weak && !levels.is_raised(finding.code) {
            continue;
        }
        let level = |code, spans: &[_]| levels.at(code, spans.iter().copied()) == Level::Allow;
        out.extend(
            finding.without(subject.model, &level).map(|finding| finding.diagnostic(subject.model, levels)),
        );
    }
}
