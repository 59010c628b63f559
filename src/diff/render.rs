//! Writes a diff as text, Markdown or JSON.

use super::entry::{Entry, WIDTH};
use super::outline::{self, Detail, Section, Title};
use super::{Diff, quote};

const WHAT_WAS_CUT: &str = "Long lists are summed up; `--full` shows them whole.\n";

/// Fills lines with words. `indents` has that of the first line, and that of the others.
fn wrap<'a>(words: impl IntoIterator<Item = &'a str>, indents: [&str; 2]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        let indent = indents[lines.len().min(1)];
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Splits at the spaces outside backticks.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    line.split(move |letter| {
        is_quoted ^= letter == '`';
        letter == ' ' && !is_quoted
    })
}

fn text_entry(entry: &Entry) -> String {
    let rest = entry.rest();
    let mut text = wrap(entry.names.iter().copied().chain(rest.as_deref()), ["  ", "  "]);
    text.extend(entry.lines.iter().map(|line| wrap(words(line), ["    ", "        "])));
    text
}

pub fn text(diff: &Diff, detail: Detail) -> String {
    let outline = outline::arrange(diff, detail);
    let mut blocks = Vec::new();
    for Section { title, entries } in &outline.sections {
        let title = match title {
            Title::Cpu(title) => title.replace('`', "") + "\n",
            Title::PartOfCpu(title) => format!("  {title}:\n"),
            Title::Target(title) => format!("{title}:\n"),
        };
        match &entries[..] {
            [only] if only.names.is_empty() || only.lines.is_empty() => {
                blocks.push(title + &text_entry(only))
            }
            _ => {
                blocks.push(title);
                blocks.extend(entries.iter().map(text_entry));
            }
        }
    }
    blocks.extend(outline.is_cut.then(|| WHAT_WAS_CUT.to_owned()));
    blocks.join("\n")
}

pub fn markdown(diff: &Diff, detail: Detail) -> String {
    let outline = outline::arrange(diff, detail);
    let mut blocks = Vec::new();
    for Section { title, entries } in &outline.sections {
        blocks.push(match title {
            Title::Cpu(title) => format!("## {title}\n"),
            Title::PartOfCpu(title) => format!("### {title}\n"),
            Title::Target(title) => format!("## {title}\n"),
        });
        for entry in entries {
            if !entry.names.is_empty() {
                let names: Vec<_> = entry.names.iter().map(quote).chain(entry.rest()).collect();
                blocks.push(names.join(", ") + "\n");
            }
            if !entry.lines.is_empty() {
                blocks.push(entry.lines.iter().map(|line| format!("- {line}\n")).collect());
            }
        }
    }
    blocks.extend(outline.is_cut.then(|| WHAT_WAS_CUT.to_owned()));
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
