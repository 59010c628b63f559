//! `mdlc audit`: all advice, and what shows only beside an instruction's siblings. Siblings are found from
//! effects, ties, operands and the regularities of the names; nothing here knows a target.

mod banks;
mod catch_alls;
mod forms;
mod holds;
mod late_reads;
mod load_times;
mod marks;
mod memory_forms;
mod misspelt;
pub mod render;
mod siblings;
mod stores;
mod twins;
mod untimed;
mod updates;

pub use misspelt::Pattern;

use crate::diagnostic::{Code, wording};
use crate::driver::Compilation;
use crate::id::OrderedMap;
use crate::lint::advice::{self, Finding, Findings, Reviewed, Summary};
use crate::model::{Cpu, CpuId, InstructionId, KindId, Model};
use crate::source::Name;
use rayon::prelude::*;
use siblings::Siblings;
use std::cmp::Reverse;

/// Of one code on one CPU. The weaker ones are gathered in the last.
const MOST_APART: usize = 4;

/// LLVM's models give this latency, or more, to microcode that nobody has measured.
const UNMEASURED: i64 = 100;

fn cycles(count: i64) -> String {
    wording::count(count.max(0) as usize, "cycle")
}

/// Whether it claims a unit that is, or can be, one of `kind`.
fn claims(summary: &Summary, kind: KindId) -> bool {
    let kinds = &summary.machine.kinds;
    let related = |own: KindId| std::iter::successors(Some(own), |&it| kinds[it].parent);
    let shares = |own: KindId| kinds[own].instances.iter().any(|unit| kinds[kind].instances.contains(unit));
    summary.units().filter_map(|item| item.kind).flat_map(related).any(shares)
}

/// The class that an instruction lists for its first result.
fn write_class(model: &Model, id: InstructionId) -> Option<Name> {
    model.classes[model.class_of(id)].listed.iter().find(|class| class.writes).map(|class| class.name)
}

/// Two forms of one operation. The name of the second has a mark that tells it from the first.
#[derive(Clone, Copy)]
struct Pair {
    plain: InstructionId,
    marked: InstructionId,
}

/// One CPU, as the comparisons see it.
#[derive(Clone, Copy)]
struct View<'a> {
    model: &'a Model,
    cpu: &'a Cpu,
    siblings: &'a Siblings,
}

impl<'a> View<'a> {
    /// `None` if the CPU has no rules for it.
    fn summary(self, id: InstructionId) -> Option<Summary<'a>> {
        let behavior = self.cpu.behaviors_of(self.model.class_of(id)).next()?;
        behavior.subunit.map(|_| Summary::usual(&self.cpu.machine, behavior))
    }

    fn name(self, id: InstructionId) -> &'a str {
        self.model.instruction_name(id)
    }

    fn operand(self, id: InstructionId, operand: u32) -> String {
        self.model.shape_of(id).operand_name(&self.model.names, operand)
    }
}

/// Every finding on `cpus`. `patterns` are LLVM's own, if the description was imported just now.
pub fn find(compilation: &Compilation, cpus: &[CpuId], patterns: Option<Vec<Pattern>>) -> Vec<Finding> {
    let Compilation { sources, program, expansion, model, .. } = compilation;
    let subject = Reviewed { sources, program, expansion, model };
    let compare = || {
        let siblings = Siblings::new(model);
        let families = catch_alls::families(model, &siblings);

        let on_one = |&id: &CpuId| {
            let view = View { model, cpu: &model.cpus[id], siblings: &siblings };
            let mut findings = Findings::new(id);
            let is_imported = program.is_from_llvm(id);
            let folded = memory_forms::timed(view);
            updates::check(view, &mut findings);
            memory_forms::check(view, &folded, &mut findings);
            load_times::check(view, &folded, &mut findings);
            stores::check(view, &mut findings);
            holds::check(view, &mut findings);
            catch_alls::check(view, &families, &mut findings);
            late_reads::check(view, &mut findings);
            twins::check(view, is_imported, &mut findings);
            forms::check(view, &mut findings);
            untimed::check(subject, view, &mut findings);
            findings.finish().collect::<Vec<_>>()
        };
        cpus.par_iter().flat_map(on_one).collect::<Vec<_>>()
    };
    let advise = || {
        let mut findings = advice::find(subject, None);
        let imported: Vec<CpuId> = cpus.iter().copied().filter(|&cpu| program.is_from_llvm(cpu)).collect();
        if !imported.is_empty() {
            let patterns = patterns.unwrap_or_else(|| misspelt::patterns(subject));
            findings.extend(misspelt::check(model, patterns, &imported));
        }
        findings
    };
    let (mut findings, compared) = rayon::join(advise, compare);
    findings.retain(|finding| cpus.contains(&finding.cpu));
    findings.extend(compared);
    findings
}

/// Findings that are listed as one. The first gives the words.
pub struct Group(pub Vec<Finding>);

impl Group {
    pub fn instructions(&self) -> Vec<InstructionId> {
        let all = self.0.iter().flat_map(|finding| finding.instructions.iter().copied());
        all.collect::<crate::id::OrderedSet<_>>().into_iter().collect()
    }
}

/// Strongest first: by kind, then by the size of the difference, then by the number of instructions.
pub fn rank(mut findings: Vec<Finding>) -> Vec<Group> {
    let kind = |code: Code| if code == Code::DeadPattern { Code::DeadLetter } else { code } as usize;
    findings.sort_by_key(|it| (it.is_weak, kind(it.code), Reverse((it.weight, it.instructions.len()))));
    let mut counts: OrderedMap<(Code, CpuId, bool), Vec<usize>> = OrderedMap::default();
    let mut groups: Vec<Group> = Vec::new();
    for finding in findings {
        let places = counts.entry((finding.code, finding.cpu, finding.is_weak)).or_default();
        match places.get(MOST_APART - 1) {
            Some(&last) => groups[last].0.push(finding),
            None => {
                places.push(groups.len());
                groups.push(Group(vec![finding]));
            }
        }
    }
    groups
}
