//! What `analyze` prints for a person: each region in full, or with several machines, a table.

use super::Columns;
use crate::analysis::{Cost, Report, Stages};
use crate::diagnostic::wording;
use rayon::prelude::*;
use std::fmt::Write;

pub struct Layout {
    pub has_timeline: bool,
    pub lists_loops: bool,
}

pub fn all(file: &str, columns: &Columns, Layout { has_timeline, lists_loops }: Layout) -> String {
    let compares = columns.old.len() + columns.new.len() > 1;
    let mut parts = Vec::from_iter(compares.then(|| comparison(columns)));
    parts.extend((lists_loops && !compares).then(|| loops(&columns.new[0])));
    if !compares || has_timeline {
        for (list, age) in [(&columns.old, "the old "), (&columns.new, "")] {
            parts.par_extend(list.par_iter().flatten().map(|report| in_full(file, age, report)));
        }
    }
    if !columns.failures.is_empty() {
        let failed =
            columns.failures.iter().map(|it| format!("  {} (line {}): {}\n", it.name, it.line, it.message));
        parts.push(format!(
            "{} failed:\n{}",
            wording::count(columns.failures.len(), "region"),
            failed.collect::<String>()
        ));
    }
    parts.join("\n")
}

fn rate(report: &Report) -> String {
    let doubt = if report.code.iter().any(|row| row.is_mode_unknown) { "?" } else { "" };
    let more = if report.call_line.is_some() { "+" } else { "" };
    format!("{:.2}{more}{doubt}", report.cycles_per_iteration)
}

/// A C++ name can fill a screen.
fn shortened(name: &str) -> String {
    const MOST_SHOWN: usize = 60;
    const MARK: &str = "...";
    if name.chars().count() <= MOST_SHOWN {
        return name.to_owned();
    }
    name.chars().take(MOST_SHOWN - MARK.len()).chain(MARK.chars()).collect()
}

/// A row for each loop.
fn loops(reports: &[Report]) -> String {
    let mut rows = heading(&["function", "line", "source", "instructions", "cycles", "bottleneck"]);
    for report in reports {
        rows.push(vec![
            shortened(report.function.as_deref().unwrap_or(&report.name)),
            report.code[0].line.to_string(),
            report
                .source
                .as_deref()
                .and_then(|it| it.rsplit(['/', '\\']).next())
                .unwrap_or_default()
                .to_owned(),
            report.code.len().to_string(),
            rate(report),
            report.bottleneck.name.clone(),
        ]);
    }
    if reports.iter().all(|report| report.source.is_none()) {
        rows.iter_mut().for_each(|row| _ = row.remove(2));
    }
    let mut text = String::new();
    table(&mut text, "", if rows[0].len() == 6 { "<><>><" } else { "<>>><" }, &rows);
    text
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

fn in_full(file: &str, age: &str, report: &Report) -> String {
    let place = format!("{file}:{}", report.code[0].line);
    let title = if report.name.is_empty() { place } else { format!("{} ({place})", report.name) };
    let mut text = format!("{title} on {age}{}\n", report.cpu);
    _ = writeln!(
        text,
        "{:.2} cycles an iteration, of {} and {}; IPC {:.2}\n{} for {}",
        report.cycles_per_iteration,
        wording::count(report.code.len(), "instruction"),
        wording::count((report.micro_ops / report.iterations) as usize, "micro-op"),
        report.ipc,
        wording::count(report.cycles as usize, "cycle"),
        wording::count(report.iterations as usize, "iteration"),
    );
    if report.has_several_paths {
        text.push_str("The loop has several paths, and every one of them runs in each iteration.\n");
    }
    if let Some(line) = report.call_line {
        _ = writeln!(
            text,
            "Line {line} is a call, and the time of what it calls comes on top of these figures."
        );
    }
    if let Some(row) = report.code.iter().find(|row| row.is_mode_unknown) {
        _ = writeln!(
            text,
            "The mode, such as the vector type, is not known at line {}. The worst case is timed, and \
             registers past the first of a group may be missed.",
            row.line
        );
    }
    text.push('\n');
    bottleneck(&mut text, report);
    bounds(&mut text, report);

    let mut rows = heading(&["line", "micro-ops", "latency", "instruction"]);
    for row in &report.code {
        rows.push(vec![
            row.line.to_string(),
            row.micro_ops.to_string(),
            row.latency.to_string(),
            row.text.clone(),
        ]);
    }
    text.push('\n');
    table(&mut text, "", ">>><", &rows);

    let mut rows = heading(&["unit", "count", "cycles", "busy", ""]);
    for unit in report.pressure.iter().filter(|unit| unit.cycles > 0) {
        let busy = unit.cycles as f64 / (report.cycles as f64 * unit.instances as f64);
        rows.push(vec![
            unit.unit.clone(),
            unit.instances.to_string(),
            format!("{:.2}", unit.cycles as f64 / report.iterations as f64),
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
        timeline(&mut text, report);
    }
    text
}

fn bottleneck(text: &mut String, report: &Report) {
    let found = &report.bottleneck;
    const MOST_SHOWN: usize = 20;
    _ = write!(text, "bottleneck: {}", found.message);
    if !found.declared.is_empty() {
        _ = write!(text, " ({})", found.declared.join(", "));
    }
    text.push('\n');
    let mut rows = Vec::new();
    for part in found.instructions.iter().take(MOST_SHOWN) {
        rows.push(vec![
            part.line.to_string(),
            report.code[part.row].text.clone(),
            part.message.clone(),
            part.rules.join(", "),
        ]);
    }
    table(text, "  ", "><<<", &rows);
    if found.instructions.len() > MOST_SHOWN {
        _ = writeln!(text, "  and {} more", found.instructions.len() - MOST_SHOWN);
    }
}

fn bounds(text: &mut String, report: &Report) {
    let bound = |it: &Cost| format!("{} {:.2}", it.name, it.cycles_per_iteration);
    _ = writeln!(text, "bounds: {}", report.bounds.iter().map(bound).collect::<Vec<_>>().join(", "));
    if !report.stalls.is_empty() {
        text.push_str("the stalls that make up the rest, which can overlap:\n");
    }
    for stall in &report.stalls {
        _ = writeln!(text, "  {}", stall.message);
    }
}

fn timeline(text: &mut String, report: &Report) {
    let all: &[Stages] = &report.timeline;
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
        let iteration = number / report.code.len();
        let line = &report.code[number % report.code.len()];
        rows.push(vec![iteration.to_string(), (0..cycles).map(mark).collect(), line.text.clone()]);
    }
    table(text, "", "><<", &rows);
    text.push_str("D dispatched   = waits   e executes   E finishes   - waits to retire   R retires\n");
    if end > cycles {
        _ = writeln!(text, "The first {cycles} of {end} cycles are drawn; `--json` has them all.");
    }
}

/// A row for each region, with its cycles an iteration and its bottleneck on each machine.
fn comparison(Columns { old, new, .. }: &Columns) -> String {
    let mut rows = heading(&["region", "line"]);
    let mut layout = "<>".to_owned();
    for column in new {
        let name = &column[0].cpu;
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
    let mut changed = 0;
    for (place, region) in new[0].iter().enumerate() {
        let name = if region.name.is_empty() { "(no name)" } else { &region.name };
        let mut row = vec![name.to_owned(), region.code[0].line.to_string()];
        let mut has_changed = false;
        for (cpu, column) in new.iter().enumerate() {
            let report = &column[place];
            let Some(before) = old.get(cpu).map(|old| &old[place]) else {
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
    if rows.iter().flatten().any(|cell| cell.ends_with('?')) {
        text.push_str(" With a `?`, the mode is not known and the worst case is timed.");
    }
    if !old.is_empty() {
        _ = write!(text, " {changed} of {} changed.", wording::count(rows.len() - 1, "region"));
    }
    text + "\n"
}
