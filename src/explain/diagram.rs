//! A behavior's reads, writes and claims by phase, drawn in text.

use super::Explainer;
use crate::id::OrderedMap;
use crate::model::{Behavior, Body, ClaimKind, Phase, Take, Target};
use std::collections::BTreeSet;

/// A mark that lasts for some cycles.
pub(super) struct Bar {
    pub label: String,
    pub start: Phase,
    pub cycles: u32,
    mark: &'static str,
}

impl Explainer<'_> {
    /// The claims and `fus` items of one part of a behavior.
    pub(super) fn occupied(self, body: &Body) -> Vec<Bar> {
        let (program, machine) = (self.program, &self.specialized().machine);
        let claims = body.claims.iter().map(|claim| {
            let names: Vec<_> = claim
                .members
                .iter()
                .map(|&member| machine.resources[member].full_name(&program.names))
                .collect();
            let mut label = match &names[..] {
                [] => "(no unit)".to_owned(),
                [first, _, _, _, .., last] => format!("{first} ... {last}"),
                _ => names.join(if claim.take == Take::All { " & " } else { " | " }),
            };
            if let Take::Run { sizes, .. } = &claim.take {
                label +=
                    &format!(" x {}", sizes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or "));
            }
            let mark = match claim.kind {
                ClaimKind::Use => "#",
                ClaimKind::Weak => "+",
                ClaimKind::Hold => "hold",
                ClaimKind::Res => "res",
            };
            Bar { label, start: claim.phase.clone(), cycles: claim.cycles, mark }
        });
        let items = body.fus.iter().flat_map(|fus| &fus.items).filter(|item| item.kind.is_some());
        claims
            .chain(items.map(|item| Bar {
                label: program.names[item.name].to_owned(),
                start: item.start.clone(),
                cycles: item.cycles,
                mark: "#",
            }))
            .collect()
    }

    fn bars(self, behavior: &Behavior) -> Vec<Bar> {
        let (program, cpu, mut bars) = (self.program, self.specialized(), Vec::new());
        let (machine, shape) = (&cpu.machine, &program.shapes[self.model.classes[behavior.class].shape]);
        if let Some(id) = behavior.unit {
            let (unit, once) = (&machine.units[id], |label, phase| Bar {
                label,
                start: Phase::Fixed(phase),
                cycles: 1,
                mark: "#",
            });
            bars.extend(
                unit.reserved.then(|| once(format!("unit {}", machine.unit_name(&program.names, id)), 0)),
            );
            let slots: Vec<_> =
                unit.slots.iter().map(|&slot| machine.slot_name(&program.names, slot)).collect();
            let label = format!("slot {}", slots.join(if unit.needs_all_slots { " & " } else { " | " }));
            bars.extend(unit.slots.first().map(|&slot| once(label, machine.slots[slot].phase)));
        }
        behavior.body.walk_conditions(&mut |body, when| {
            let accesses = body.accesses.iter().map(|access| {
                let label = match access.target {
                    Target::Operand(index) => {
                        format!("${}", shape.operand_name(&program.names, index).trim_start_matches("$"))
                    }
                    Target::Surplus(ordinal) => format!("@{ordinal}"),
                };
                let mark = ["R", "W", "RW"]
                    [usize::from(access.verb.writes()) * (1 + usize::from(access.verb.reads()))];
                Bar { label, start: access.phase.clone(), cycles: 1, mark }
            });
            bars.extend(
                accesses
                    .chain(self.occupied(body))
                    .map(|bar| Bar { label: bar.label + &self.condition(when), ..bar }),
            );
        });
        bars
    }

    /// Runs of phases in which nothing starts or ends are drawn as one column.
    pub(super) fn diagram(self, behavior: &Behavior) -> Vec<String> {
        let (machine, bars) = (&self.specialized().machine, self.bars(behavior));
        let extent = |bar: &Bar| {
            bar.start.fixed().map(|start| i64::from(start)..i64::from(start) + i64::from(bar.cycles))
        };
        let events: BTreeSet<i64> = bars
            .iter()
            .filter_map(extent)
            .flat_map(|cycles| [cycles.start, (cycles.end - 1).max(cycles.start)])
            .chain([0])
            .collect();
        // Each column is a phase, and whether it stands for a longer run.
        let mut columns: Vec<(i64, bool)> = Vec::new();
        for &phase in &events {
            let next = columns.last().map_or(phase, |last| last.0 + 1);
            columns.extend(if phase - next > 3 {
                vec![(next, true)]
            } else {
                (next..phase).map(|between| (between, false)).collect()
            });
            columns.push((phase, false));
        }
        let name = |phase: i64| {
            machine
                .phases
                .iter()
                .find(|(_, own)| i64::from(own.value) == phase)
                .map_or("", |(&name, _)| &self.program.names[name])
        };
        let heading = |text: &dyn Fn(i64) -> String| {
            columns.iter().map(|&(phase, run)| if run { "..".to_owned() } else { text(phase) }).collect()
        };
        let mut rows: OrderedMap<&str, Vec<String>> =
            [("phase", heading(&|phase| phase.to_string())), ("", heading(&|phase| name(phase).to_owned()))]
                .into_iter()
                .collect();
        for bar in &bars {
            let cells = rows.entry(&bar.label).or_insert_with(|| vec![String::new(); columns.len()]);
            match extent(bar) {
                Some(cycles) => cells
                    .iter_mut()
                    .zip(&columns)
                    .filter(|(cell, column)| cycles.contains(&column.0) && !cell.contains(bar.mark))
                    .for_each(|(cell, _)| *cell += bar.mark),
                None => cells.push(format!("{} in phase {}", bar.mark, bar.start)),
            }
        }
        let label_width = rows.keys().map(|label| label.len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns.len())
            .map(|column| rows.values().map(|cells| cells[column].len()).max().unwrap_or(0).max(2))
            .collect();
        let line = |(label, cells): (&&str, &Vec<String>)| {
            let cells = cells.iter().enumerate().map(|(column, cell)| {
                format!(
                    " {:1$}",
                    if cell.is_empty() { "." } else { cell },
                    widths.get(column).copied().unwrap_or(0)
                )
            });
            format!("{label:label_width$} {}", cells.collect::<String>())
        };
        rows.iter().map(line).collect()
    }
}
