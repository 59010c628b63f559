//! A simulated run as a table, a cycle-by-cycle timeline, and JSON.

use super::run::{Issued, Run};
use crate::diagnostic::wording;
use crate::runtime::Cpu;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Cycles in one block of the timeline.
const BLOCK: u64 = 50;

fn slots<'t>(cpu: Cpu<'t>, issued: &Issued) -> Vec<&'t str> {
    issued
        .claims
        .iter()
        .filter(|claim| cpu.is_slot(claim.resource))
        .filter_map(|claim| cpu.resource_name(claim.resource))
        .collect()
}

fn labels(run: &Run) -> Vec<String> {
    let joined = |at: usize| at > 0 && run.issued[at - 1].cycle == run.issued[at].cycle;
    let indent = if (0..run.issued.len()).any(joined) { "   " } else { "" };
    let label = |(at, issued): (usize, &Issued)| {
        format!(
            "{}{}",
            if joined(at) { "|| " } else { indent },
            issued.line.text.split_whitespace().collect::<Vec<_>>().join(" ")
        )
    };
    run.issued.iter().enumerate().map(label).collect()
}

pub fn text(cpu: Cpu, run: &Run) -> String {
    let labels = labels(run);
    let row = |(issued, label): (&Issued, &String)| {
        let unit = issued.unit.and_then(|unit| cpu.unit_name(unit)).unwrap_or("-");
        let slots =
            Some(slots(cpu, issued).join("+")).filter(|slots| !slots.is_empty()).unwrap_or("-".into());
        [issued.line.number.to_string(), issued.cycle.to_string(), unit.to_owned(), slots, label.clone()]
    };
    let rows: Vec<[String; 5]> = [["line", "cycle", "unit", "slot", "instruction"].map(String::from)]
        .into_iter()
        .chain(run.issued.iter().zip(&labels).map(row))
        .collect();
    let [line, cycle, unit, slot, label] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut text = String::new();
    for (at, row) in rows.iter().enumerate() {
        for stall in at.checked_sub(1).into_iter().flat_map(|at| &run.issued[at].stalls) {
            _ = writeln!(text, "{:1$}  stall {2}: {3}", "", line + cycle + 2, stall.cycles, stall.text(cpu));
        }
        _ = writeln!(
            text,
            "{:>line$}  {:>cycle$}  {:unit$}  {:slot$}  {}",
            row[0], row[1], row[2], row[3], row[4]
        );
    }
    text += &timeline(run, &labels, label);
    let total = wording::count(run.total() as usize, "cycle");
    text + &format!(
        "\ntotal: {total} until the last result; {} to issue, {} stalled\n",
        run.issue_cycles,
        run.stalled()
    )
}

/// A block shows the instructions that start or finish in it; blocks with none are left out.
fn timeline(run: &Run, labels: &[String], width: usize) -> String {
    let extent = |issued: &Issued| {
        (
            issued.cycle - issued.stalls.iter().map(|stall| stall.cycles).sum::<u64>(),
            issued.cycle + u64::from(issued.latency.max(1)) - 1,
        )
    };
    let mut blocks: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (at, issued) in run.issued.iter().enumerate() {
        let mut own = vec![extent(issued).0 / BLOCK, issued.cycle / BLOCK, extent(issued).1 / BLOCK];
        own.dedup();
        own.into_iter().for_each(|block| blocks.entry(block).or_default().push(at));
    }
    let mut text = String::new();
    for (block, members) in blocks {
        let cycles = block * BLOCK..run.total().min((block + 1) * BLOCK);
        let ruler: String = cycles.clone().step_by(10).map(|cycle| format!("{cycle:<10}")).collect();
        _ = writeln!(text, "\n{:width$}  {}", "cycle", ruler.trim_end());
        for at in members {
            let (issued, (first, last)) = (&run.issued[at], extent(&run.issued[at]));
            let glyph = |cycle: u64| match cycle {
                _ if cycle == issued.cycle => 'I',
                _ if cycle < first || cycle > last => '.',
                _ if cycle < issued.cycle => 's',
                _ if cycle == last => 'W',
                _ => '=',
            };
            _ = writeln!(text, "{:width$}  {}", labels[at], cycles.clone().map(glyph).collect::<String>());
        }
    }
    if text.is_empty() {
        text
    } else {
        text + "s stalled   I issues   = executes   W last cycle of a longer latency\n"
    }
}

pub fn json(cpu: Cpu, run: &Run) -> Value {
    let instructions = run.issued.iter().map(|issued| {
        let claims = issued.claims.iter().map(|claim| json!({"resource": cpu.resource_name(claim.resource), "cycle": issued.cycle + u64::from(claim.phase), "cycles": claim.cycles}));
        json!({
            "line": issued.line.number,
            "name": issued.line.target.model.instruction_name(issued.line.id),
            "issue": issued.cycle,
            "latency": issued.latency,
            "unit": issued.unit.and_then(|unit| cpu.unit_name(unit)),
            "slots": slots(cpu, issued),
            "claims": claims.collect::<Value>(),
            "stalls": issued.stalls.iter().map(|stall| json!({"cycles": stall.cycles, "cause": stall.text(cpu), "line": stall.line()})).collect::<Value>(),
        })
    });
    json!({"format": 1, "cpu": cpu.name(), "instructions": instructions.collect::<Value>(), "cycles": run.total(), "issue_cycles": run.issue_cycles, "stalled": run.stalled()})
}
