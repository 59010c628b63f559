//! Writes a diff as text, Markdown or JSON.

use super::traits::Alike;
use super::{Change, CpuDiff, Diff, quote};
use crate::diagnostic::wording::count;
use std::fmt;

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.old.as_deref(), self.new.as_deref()) {
            (Some(old), Some(new)) => write!(f, "{} {old} -> {new}", self.what)?,
            (None, Some("present")) => write!(f, "added: {}", self.what)?,
            (Some("present"), None) => write!(f, "removed: {}", self.what)?,
            (None, new) => write!(f, "added: {} {}", self.what, new.unwrap_or_default())?,
            (Some(old), None) => write!(f, "removed: {} {old}", self.what)?,
        }
        self.unit.iter().try_for_each(|unit| write!(f, ", on {unit}"))?;
        self.when.iter().try_for_each(|when| write!(f, ", when {when}"))
    }
}

impl CpuDiff<'_> {
    fn title(&self, name: impl Fn(&str) -> String) -> String {
        let was = if self.old == self.new { String::new() } else { name(self.old) + " -> " };
        let changed = self.groups.iter().map(|group| group.instructions.len()).sum();
        format!("{was}{}: {} changed", name(self.new), count(changed, "instruction"))
    }

    fn sections(&self) -> impl Iterator<Item = (&str, &Vec<Change>)> {
        [("Forwards", &self.forwards), ("Machine", &self.parameters)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
    }
}

impl Diff<'_> {
    fn sections(&self) -> impl Iterator<Item = (&str, &Vec<Alike<'_>>)> {
        let sections = [
            ("Registers", &self.registers),
            ("Effects and ties", &self.clauses),
            ("Reading code", &self.target),
        ];
        sections.into_iter().filter(|section| !section.1.is_empty())
    }

    fn lists(&self) -> impl Iterator<Item = (&str, &Vec<&str>)> {
        let lists = [
            ("Added CPUs", &self.added_cpus),
            ("Removed CPUs", &self.removed_cpus),
            ("Added instructions", &self.added_instructions),
            ("Removed instructions", &self.removed_instructions),
        ];
        lists.into_iter().filter(|list| !list.1.is_empty())
    }
}

/// Indented lines of names, none left out.
fn wrap(names: &[&str]) -> String {
    const WIDTH: usize = 100;
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() < WIDTH) {
            Some(line) => line.extend([" ", name]),
            None => lines.push(format!("  {name}")),
        }
    }
    lines.join("\n") + "\n"
}

fn bullets(changes: &[Change], bullet: &str) -> String {
    changes.iter().map(|change| format!("{bullet}{change}\n")).collect()
}

pub fn text(diff: &Diff) -> String {
    let mut blocks = Vec::new();
    for cpu in &diff.cpus {
        blocks.push(format!("CPU {}\n", cpu.title(str::to_owned)));
        blocks.extend(
            cpu.groups.iter().map(|group| wrap(&group.instructions) + &bullets(&group.changes, "    ")),
        );
        blocks.extend(
            cpu.sections().map(|(title, changes)| format!("  {title}:\n{}", bullets(changes, "    "))),
        );
    }
    for (title, groups) in diff.sections() {
        blocks.push(format!("{title}:\n"));
        blocks.extend(groups.iter().map(|group| wrap(&group.names) + &bullets(&group.changes, "    ")));
    }
    blocks.extend(diff.lists().map(|(title, names)| format!("{title}:\n{}", wrap(names))));
    blocks.join("\n")
}

pub fn markdown(diff: &Diff) -> String {
    let names = |names: &[&str]| names.iter().map(quote).collect::<Vec<_>>().join(", ") + "\n";
    let mut blocks = Vec::new();
    for cpu in &diff.cpus {
        blocks.push(format!("## CPU {}\n", cpu.title(|name| quote(name))));
        for group in &cpu.groups {
            blocks.extend([names(&group.instructions), bullets(&group.changes, "- ")]);
        }
        blocks.extend(
            cpu.sections().map(|(title, changes)| format!("### {title}\n\n{}", bullets(changes, "- "))),
        );
    }
    for (title, groups) in diff.sections() {
        blocks.push(format!("## {title}\n"));
        for group in groups {
            blocks.extend([names(&group.names), bullets(&group.changes, "- ")]);
        }
    }
    blocks.extend(diff.lists().map(|(title, list)| format!("## {title}\n\n{}", names(list))));
    blocks.join("\n")
}

pub fn json(diff: &Diff) -> String {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        format: u32,
        #[serde(flatten)]
        diff: &'a Diff<'a>,
    }
    serde_json::to_string_pretty(&Document { format: 1, diff }).expect("every key is a string") + "\n"
}
