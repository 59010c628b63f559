//! `analyze --json`.

use super::Column;
use crate::code::regions::Region;
use crate::simulate::pipeline::Report;
use crate::source::Span;
use serde::Serialize;

#[derive(Serialize)]
struct Output<'a> {
    format: u32,
    regions: Vec<RegionRun<'a>>,
    /// The same for the old description.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    against: Vec<RegionRun<'a>>,
}

#[derive(Serialize)]
struct RegionRun<'a> {
    name: &'a str,
    cpu: &'a str,
    iterations: u64,
    instructions: u64,
    micro_ops: u64,
    cycles: u64,
    cycles_per_iteration: f64,
    ipc: f64,
    code: Vec<Instruction<'a>>,
    pressure: Vec<Pressure<'a>>,
    bottleneck: Bottleneck<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    timeline: Vec<Stages>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    line: usize,
    text: &'a str,
    opcode: &'a str,
    micro_ops: u32,
    latency: u32,
}

#[derive(Serialize)]
struct Pressure<'a> {
    unit: &'a str,
    instances: usize,
    cycles: u64,
}

#[derive(Serialize)]
struct Bottleneck<'a> {
    kind: &'a str,
    name: &'a str,
    message: &'a str,
    cycles_per_iteration: f64,
    declared: Vec<String>,
    instructions: Vec<Share<'a>>,
}

#[derive(Serialize)]
struct Share<'a> {
    line: usize,
    message: &'a str,
    rules: Vec<String>,
}

#[derive(Serialize)]
struct Stages {
    dispatch: u64,
    issue: u64,
    finish: u64,
    retire: u64,
}

pub fn all(columns: &[Column]) -> String {
    let mut output = Output { format: 1, regions: Vec::new(), against: Vec::new() };
    for column in columns {
        let list = if column.machine.is_old { &mut output.against } else { &mut output.regions };
        list.extend(
            column.regions.iter().zip(&column.reports).map(|(region, report)| one(column, region, report)),
        );
    }
    serde_json::to_string(&output).unwrap_or_default() + "\n"
}

fn one<'a>(column: &'a Column, region: &'a Region, report: &'a Report) -> RegionRun<'a> {
    let model = &column.machine.compilation.model;
    let places = |spans: &[Span]| super::text::places(column, spans);
    let mut code = Vec::new();
    for (line, row) in region.lines.iter().zip(&report.rows) {
        let opcode = model.instruction_name(line.timed_as);
        code.push(Instruction {
            line: line.number,
            text: &line.text,
            opcode,
            micro_ops: row.micro_ops,
            latency: row.latency,
        });
    }
    let found = &report.bottleneck;
    let mut shares = Vec::new();
    for part in &found.parts {
        shares.push(Share {
            line: region.lines[part.op].number,
            message: &part.what,
            rules: places(&part.rules),
        });
    }
    let mut pressure = Vec::new();
    for unit in &report.pressure {
        pressure.push(Pressure { unit: &unit.name, instances: unit.instances, cycles: unit.cycles });
    }
    let mut timeline = Vec::new();
    for own in &report.timeline {
        timeline.push(Stages {
            dispatch: own.dispatch,
            issue: own.issue,
            finish: own.finish,
            retire: own.retire,
        });
    }
    RegionRun {
        name: &region.name,
        cpu: &column.machine.name,
        iterations: report.iterations,
        instructions: report.instructions,
        micro_ops: report.micro_ops,
        cycles: report.cycles,
        cycles_per_iteration: report.per_iteration(report.cycles),
        ipc: report.instructions_per_cycle(),
        code,
        pressure,
        bottleneck: Bottleneck {
            kind: found.kind,
            name: &found.name,
            message: &found.summary,
            cycles_per_iteration: found.cycles,
            declared: places(&found.declared),
            instructions: shares,
        },
        timeline,
    }
}
