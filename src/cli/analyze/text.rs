//! What `analyze` prints for a person: each region in full, or with several machines, a table.

use super::reading::CodeFile;
use super::{Arguments, Column};
use crate::code::regions::Region;
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::simulate::pipeline::{Bottleneck, Report, Stages};
use crate::source::Span;
use rayon::prelude::*;
use std::fmt::Write;

pub fn all(arguments: &Arguments, code: &CodeFile, columns: &[Column]) -> String {
    let mut parts = Vec::new();
    if columns.len() > 1 {
        parts.push(comparison(columns));
    }
    if columns.len() == 1 || arguments.timeline.is_some() {
        for column in columns {
            let regions = column.regions.par_iter().zip(&column.reports);
            parts.par_extend(regions.map(|(region, report)| in_full(code, column, region, report)));
        }
    }
    parts.join("\n")
}

/// `file:line`, each once.
pub fn places(column: &Column, spans: &[Span]) -> Vec<String> {
    let sources = &column.machine.compilation.sources;
    spans.iter().map(|&span| sources.place(span)).collect::<OrderedSet<_>>().into_iter().collect()
}

/// `layout` has `<` or `>` for each column: the side that its cells keep to.
fn table(text: &mut String, indent: &str, layout: &str, rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..layout.len()).map(width).collect();
    for row in rows {
        text.push_str(indent);
        for ((cell, width), side) in row.iter().zip(&widths).zip(layout.chars()) {
            let padding = std::iter::repeat_n(' ', width - cell.chars().count());
            if side == '<' {
                text.push_str(cell);
                text.extend(padding);
            } else {
                text.extend(padding);
                text.push_str(cell);
            }
            text.push_str("  ");
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
}

fn heading(cells: &[&str]) -> Vec<Vec<String>> {
    vec![cells.iter().map(|&cell| cell.to_owned()).collect()]
}

fn in_full(code: &CodeFile, column: &Column, region: &Region, report: &Report) -> String {
    let place = format!("{}:{}", code.name(), region.lines[0].number);
    let title = if region.name.is_empty() { place } else { format!("{} ({place})", region.name) };
    let age = if column.machine.is_old { "the old " } else { "" };
    let mut text = format!("{title} on {age}{}\n", column.machine.name);
    _ = writeln!(
        text,
        "{:.2} cycles an iteration, of {} and {}; IPC {:.2}\n{} for {}",
        report.per_iteration(report.cycles),
        wording::count(region.lines.len(), "instruction"),
        wording::count((report.micro_ops / report.iterations) as usize, "micro-op"),
        report.instructions_per_cycle(),
        wording::count(report.cycles as usize, "cycle"),
        wording::count(report.iterations as usize, "iteration"),
    );
    if region.has_several_paths {
        text.push_str("The loop has several paths, and every one of them runs in each iteration.\n");
    }
    text.push('\n');
    bottleneck(&mut text, column, region, &report.bottleneck);

    let mut rows = heading(&["line", "micro-ops", "latency", "instruction"]);
    for (line, row) in region.lines.iter().zip(&report.rows) {
        rows.push(vec![
            line.number.to_string(),
            row.micro_ops.to_string(),
            row.latency.to_string(),
            line.text.clone(),
        ]);
    }
    text.push('\n');
    table(&mut text, "", ">>><", &rows);

    let mut rows = heading(&["unit", "count", "cycles", "busy", ""]);
    for unit in report.pressure.iter().filter(|unit| unit.cycles > 0) {
        let busy = unit.cycles as f64 / (report.cycles as f64 * unit.instances as f64);
        rows.push(vec![
            unit.name.clone(),
            unit.instances.to_string(),
            format!("{:.2}", report.per_iteration(unit.cycles)),
            format!("{:.0}%", 100.0 * busy),
            "#".repeat((20.0 * busy.min(1.0)).round() as usize),
        ]);
    }
    if rows.len() > 1 {
        text.push('\n');
        table(&mut text, "", "<>>><", &rows);
    }
    if !report.timeline.is_empty() {
        text.push('\n');
        timeline(&mut text, region, &report.timeline);
    }
    text
}

fn bottleneck(text: &mut String, column: &Column, region: &Region, found: &Bottleneck) {
    const MOST_SHOWN: usize = 20;
    _ = write!(text, "bottleneck: {}", found.summary);
    if !found.declared.is_empty() {
        _ = write!(text, " ({})", places(column, &found.declared).join(", "));
    }
    text.push('\n');
    let mut rows = Vec::new();
    for part in found.parts.iter().take(MOST_SHOWN) {
        let line = region.lines[part.op];
        let rules = places(column, &part.rules).join(", ");
        rows.push(vec![line.number.to_string(), line.text.clone(), part.what.clone(), rules]);
    }
    table(text, "  ", "><<<", &rows);
    if found.parts.len() > MOST_SHOWN {
        _ = writeln!(text, "  and {} more", found.parts.len() - MOST_SHOWN);
    }
}

fn timeline(text: &mut String, region: &Region, all: &[Stages]) {
    const MOST_CYCLES: u64 = 200;
    let shown = all.iter().take_while(|stages| stages.dispatch < MOST_CYCLES).count();
    let end = all.iter().map(|stages| stages.retire + 1).max().unwrap_or(0);
    let cycles = end.min(MOST_CYCLES);
    let mut ruler = String::new();
    for cycle in (0..cycles).step_by(10) {
        _ = write!(ruler, "{cycle:<10}");
    }
    let mut rows = heading(&["iteration", ruler.trim_end(), "instruction"]);
    for (number, stages) in all[..shown].iter().enumerate() {
        let mark = |cycle: u64| match cycle {
            _ if cycle < stages.dispatch || cycle > stages.retire => '.',
            _ if cycle == stages.dispatch => 'D',
            _ if cycle < stages.issue => '=',
            _ if cycle < stages.finish => 'e',
            _ if cycle == stages.finish => 'E',
            _ if cycle < stages.retire => '-',
            _ => 'R',
        };
        let iteration = number / region.lines.len();
        let line = region.lines[number % region.lines.len()];
        rows.push(vec![iteration.to_string(), (0..cycles).map(mark).collect(), line.text.clone()]);
    }
    table(text, "", "><<", &rows);
    text.push_str("D dispatched   = waits   e executes   E finishes   - waits to retire   R retires\n");
    if end > cycles {
        _ = writeln!(text, "The first {cycles} of {end} cycles are drawn; `--json` has them all.");
    }
}

/// A row for each region, with its cycles an iteration and its bottleneck on each machine.
fn comparison(columns: &[Column]) -> String {
    let (old, new): (Vec<&Column>, Vec<&Column>) = columns.iter().partition(|column| column.machine.is_old);
    let mut rows = heading(&["region", "line"]);
    let mut layout = "<>".to_owned();
    for column in &new {
        let name = &column.machine.name;
        if old.is_empty() {
            rows[0].push(name.clone());
        } else {
            let prefix = if new.len() > 1 { format!("{name} ") } else { String::new() };
            rows[0].extend([format!("{prefix}old"), "new".to_owned(), "change".to_owned()]);
            layout += ">>";
        }
        rows[0].push("bottleneck".to_owned());
        layout += "><";
    }
    let rate = |report: &Report| format!("{:.2}", report.per_iteration(report.cycles));
    let mut changed = 0;
    for (place, region) in new[0].regions.iter().enumerate() {
        let name = if region.name.is_empty() { "(no name)" } else { &region.name };
        let mut row = vec![name.to_owned(), region.lines[0].number.to_string()];
        let mut has_changed = false;
        for (cpu, column) in new.iter().enumerate() {
            let report = &column.reports[place];
            let Some(before) = old.get(cpu).map(|old| &old.reports[place]) else {
                row.extend([rate(report), report.bottleneck.name.clone()]);
                continue;
            };
            let mut change = String::new();
            if before.cycles != report.cycles {
                change = format!("{:+.1}%", 100.0 * (report.cycles as f64 / before.cycles as f64 - 1.0));
                has_changed = true;
            }
            let mut bottleneck = report.bottleneck.name.clone();
            if before.bottleneck.name != bottleneck {
                bottleneck = format!("{bottleneck}, was {}", before.bottleneck.name);
            }
            row.extend([rate(before), rate(report), change, bottleneck]);
        }
        changed += usize::from(has_changed);
        rows.push(row);
    }
    let mut text = String::new();
    table(&mut text, "", &layout, &rows);
    text.push_str("\nThe figures are cycles an iteration.");
    if !old.is_empty() {
        _ = write!(text, " {changed} of {} changed.", wording::count(rows.len() - 1, "region"));
    }
    text + "\n"
}
