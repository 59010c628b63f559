//! Arranges a diff for a reader: each CPU's timing first, then what changed in the target.

use super::entry::Entry;
use super::instructions::OPERANDS;
use super::traits::Alike;
use super::{Change, CpuDiff, Diff, quote, shorten, summary};
use crate::diagnostic::wording::count;
use crate::id::OrderedMap;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Long lists show only what they gained and lost, and long sections on the target are summed up.
    Brief,
    Full,
}

pub struct Outline<'a> {
    pub sections: Vec<Section<'a>>,
    /// Whether anything was left out that `Detail::Full` shows.
    pub is_cut: bool,
}

pub struct Section<'a> {
    pub title: Title,
    pub entries: Vec<Entry<'a>>,
}

pub enum Title {
    /// With the CPU's name in backticks.
    Cpu(String),
    PartOfCpu(&'static str),
    Target(&'static str),
}

struct Arranger<'a> {
    detail: Detail,
    outline: Outline<'a>,
}

pub fn arrange<'a>(diff: &Diff<'a>, detail: Detail) -> Outline<'a> {
    let mut arranger = Arranger { detail, outline: Outline { sections: Vec::new(), is_cut: false } };
    diff.cpus.iter().for_each(|cpu| arranger.cpu(cpu));
    arranger.list("Added CPUs", &diff.added_cpus, Detail::Full);
    arranger.list("Removed CPUs", &diff.removed_cpus, Detail::Full);
    arranger.target("Operands", &operand_changes(diff));
    arranger.target("Registers", &diff.registers);
    arranger.target("Effects and ties", &diff.clauses);
    arranger.target("Reading code", &diff.target);
    arranger.list("Added instructions", &diff.added_instructions, detail);
    arranger.list("Removed instructions", &diff.removed_instructions, detail);
    arranger.outline
}

/// The CPU's groups without their changes of operands, so that more of them are alike. Latencies come first.
fn timing_changes<'a>(cpu: &CpuDiff<'a>) -> Vec<Alike<'a>> {
    let mut alike = OrderedMap::<Vec<Change>, Vec<&str>>::default();
    for group in &cpu.groups {
        let changes: Vec<_> =
            group.changes.iter().filter(|change| change.what != OPERANDS).cloned().collect();
        if !changes.is_empty() {
            alike.entry(changes).or_default().extend(&group.instructions);
        }
    }
    let mut groups = Vec::new();
    for (changes, mut names) in alike {
        names.sort_unstable();
        groups.push(Alike { names, changes });
    }
    groups
        .sort_by_key(|group| (!group.changes.iter().any(|change| change.what == "latency"), group.names[0]));
    groups
}

/// Operands belong to the target, so each change is told once for all CPUs.
fn operand_changes<'a>(diff: &Diff<'a>) -> Vec<Alike<'a>> {
    let mut alike = OrderedMap::<&Change, BTreeSet<&str>>::default();
    for group in diff.cpus.iter().flat_map(|cpu| &cpu.groups) {
        for change in group.changes.iter().filter(|change| change.what == OPERANDS) {
            alike.entry(change).or_default().extend(&group.instructions);
        }
    }
    let by_names: BTreeMap<_, _> = alike.into_iter().map(|(change, names)| (names, change)).collect();
    let group = |(names, change): (BTreeSet<_>, &Change)| Alike {
        names: Vec::from_iter(names),
        changes: vec![change.clone()],
    };
    by_names.into_iter().map(group).collect()
}

impl<'a> Arranger<'a> {
    fn add(&mut self, title: Title, entries: Vec<Entry<'a>>) {
        self.outline.sections.push(Section { title, entries });
    }

    fn entry(&mut self, names: &[&'a str], changes: &[Change]) -> Entry<'a> {
        let mut lines = Vec::new();
        for change in changes {
            let short = if self.detail == Detail::Brief { shorten::difference(change) } else { None };
            self.outline.is_cut |= short.is_some();
            lines.push(short.unwrap_or_else(|| change.to_string()));
        }
        Entry { names: names.to_vec(), more: 0, lines }
    }

    fn cpu(&mut self, cpu: &CpuDiff<'a>) {
        let groups = timing_changes(cpu);
        let was = if cpu.old == cpu.new { String::new() } else { quote(cpu.old) + " -> " };
        let changed = count(groups.iter().map(|group| group.names.len()).sum(), "instruction");
        let entries = groups.iter().map(|group| self.entry(&group.names, &group.changes)).collect();
        self.add(Title::Cpu(format!("CPU {was}{}: {changed} changed", quote(cpu.new))), entries);

        let mut parameters = shorten::merge_subjects(&cpu.parameters);
        if self.detail == Detail::Brief {
            for change in parameters.iter_mut().filter(|change| change.what.starts_with("LLVM's")) {
                self.outline.is_cut |= shorten::cut_lone_list(change);
            }
        }
        for (title, changes) in [("Forwards", &cpu.forwards), ("Machine", &parameters)] {
            if !changes.is_empty() {
                let entry = self.entry(&[], changes);
                self.add(Title::PartOfCpu(title), vec![entry]);
            }
        }
    }

    fn target(&mut self, title: &'static str, groups: &[Alike<'a>]) {
        if groups.is_empty() {
            return;
        }
        let mut entries: Vec<_> =
            groups.iter().map(|group| self.entry(&group.names, &group.changes)).collect();
        if self.detail == Detail::Brief && summary::is_long(&entries) {
            self.outline.is_cut = true;
            entries = summary::by_topic(groups);
        }
        self.add(Title::Target(title), entries);
    }

    fn list(&mut self, title: &'static str, names: &[&'a str], detail: Detail) {
        if names.is_empty() {
            return;
        }
        let mut entries = vec![self.entry(names, &[])];
        if detail == Detail::Brief && summary::is_long(&entries) {
            self.outline.is_cut = true;
            entries = vec![summary::sample(names, Vec::new())];
        }
        self.add(Title::Target(title), entries);
    }
}
