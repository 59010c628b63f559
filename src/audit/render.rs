//! The findings as text, Markdown and JSON.

use super::Group;
use crate::diagnostic::wording;
use crate::driver::Compilation;
use crate::lint::advice::{Figure, Finding};
use serde::Serialize;
use std::fmt::Write;

#[derive(Serialize)]
pub struct Report {
    format: u32,
    pub findings: Vec<Entry>,
    /// Left out, since the user has given a reason.
    pub accepted: usize,
    /// Left out, since they are of the kinds that are mostly deliberate.
    pub hidden: usize,
}

#[derive(Serialize)]
pub struct Entry {
    code: &'static str,
    cpu: String,
    processors: Vec<String>,
    message: String,
    instructions: Vec<String>,
    /// The odd figure, and then its sibling's.
    figures: Vec<Placed>,
    /// Further places with the same kind of finding.
    others: Vec<Other>,
    help: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub records: Vec<String>,
}

#[derive(Serialize)]
struct Placed {
    text: String,
    /// `None` for a target that was imported in memory.
    place: Option<String>,
}

#[derive(Serialize)]
struct Other {
    message: String,
    place: Option<String>,
}

impl Report {
    pub fn new(compilation: &Compilation, groups: &[Group], has_files: bool) -> Self {
        let Compilation { model, sources, .. } = compilation;
        let place = |figure: &Figure| has_files.then(|| sources.place(figure.span));
        let entry = |group: &Group| {
            let first = &group.0[0];
            let figures = [&first.odd].into_iter().chain(&first.sibling);
            let other =
                |finding: &Finding| Other { message: finding.message(model), place: place(&finding.odd) };
            Entry {
                code: first.code.name(),
                cpu: model.cpu_name(first.cpu).to_owned(),
                processors: model.cpus[first.cpu]
                    .machine
                    .processors
                    .iter()
                    .map(|&it| model.text(it).into())
                    .collect(),
                message: first.message(model),
                instructions: group
                    .instructions()
                    .into_iter()
                    .map(|id| model.instruction_name(id).into())
                    .collect(),
                figures: figures
                    .map(|figure| Placed { text: figure.text.clone(), place: place(figure) })
                    .collect(),
                others: group.0[1..].iter().map(other).collect(),
                help: first.fix.as_ref().map(|fix| fix.message.clone()),
                records: Vec::new(),
            }
        };
        Report { format: 1, findings: groups.iter().map(entry).collect(), accepted: 0, hidden: 0 }
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers always serialize") + "\n"
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for entry in &self.findings {
            _ = writeln!(text, "{} on {}: {}", entry.code, entry.cpu, entry.message);
            entry.details().iter().for_each(|line| _ = writeln!(text, "  {line}"));
            text.push('\n');
        }
        text + &self.total()
    }

    pub fn markdown(&self) -> String {
        let mut text = String::new();
        for (number, entry) in (1..).zip(&self.findings) {
            let head = format!("**{}** on `{}`: {}", entry.code, entry.cpu, escaped(&entry.message));
            _ = writeln!(text, "{number}. {head}");
            entry.details().iter().for_each(|line| _ = writeln!(text, "    - {}", escaped(line)));
        }
        format!("{text}\n{}", self.total())
    }

    fn total(&self) -> String {
        let mut total = wording::count(self.findings.len(), "finding");
        if self.accepted > 0 {
            total += &format!("; {} accepted", self.accepted);
        }
        if self.hidden > 0 {
            total += &format!("; `--all` adds {} that are less likely", self.hidden);
        }
        total + "\n"
    }
}

impl Entry {
    fn details(&self) -> Vec<String> {
        const MOST_NAMED: usize = 12;
        let placed = |text: &String, place: &Option<String>| match place {
            Some(place) => format!("{text} ({place})"),
            None => text.clone(),
        };
        let mut lines: Vec<_> = self.figures.iter().map(|it| placed(&it.text, &it.place)).collect();
        if !self.records.is_empty() {
            lines.push(format!("in LLVM: {}", self.records.join("; ")));
        }
        lines.extend(self.others.iter().map(|it| format!("also: {}", placed(&it.message, &it.place))));
        if self.instructions.len() > 1 {
            lines.push(format!(
                "instructions: {}",
                wording::list_up_to(MOST_NAMED, &self.instructions, "and")
            ));
        }
        lines.extend(self.help.iter().map(|help| format!("help: {help}")));
        lines
    }
}

/// Outside code spans, a pattern's or a file's punctuation must stay text.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    let mut in_code = false;
    for character in text.chars() {
        in_code ^= character == '`';
        if !in_code && "\\*_[]<>|&~$".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}
