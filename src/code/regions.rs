//! Picks the parts of a program that are to run: those between markers, or its innermost loops.

use super::flow::Flow;
use super::functions::{self, Function};
use super::items::is_local;
use super::line::Line;
use super::loops;
use super::program::{Marker, MarkerKind, Program, Step};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::OrderedMap;
use crate::runtime::{Cpu, Protection};
use std::ops::Range;

#[derive(Default)]
pub struct Region<'a> {
    pub name: String,
    /// The step of the program that it starts with.
    pub first_step: usize,
    /// Empty only with a fault.
    pub lines: Vec<&'a Line<'a>>,
    /// The size of each packet, 0 for an idle cycle.
    pub packet_sizes: Vec<usize>,
    /// It is a loop with several paths through it, which all run.
    pub has_several_paths: bool,
    /// For a loop: its function, and where there is debug information, its source line.
    pub function: Option<String>,
    pub source: Option<String>,
    /// The first of its instructions that cannot run.
    pub fault: Option<&'a Diagnostic>,
}

impl<'a> Region<'a> {
    /// `None` if it has no instruction.
    fn new(name: String, first_step: usize, steps: impl Iterator<Item = &'a Step<'a>>) -> Option<Self> {
        let mut region = Region { name, first_step, ..Region::default() };
        for step in steps {
            match &step.line {
                Ok(line) => region.lines.push(line),
                Err(error) => {
                    region.fault = region.fault.or(Some(error));
                    continue;
                }
            }
            match region.packet_sizes.last_mut() {
                Some(size) if step.joins => *size += 1,
                _ => region.packet_sizes.push(1),
            }
            region.packet_sizes.extend(std::iter::repeat_n(0, step.idle_cycles_after));
        }
        (!region.lines.is_empty() || region.fault.is_some()).then_some(region)
    }

    /// Whether the code itself says what issues together, or the pipeline does not stall.
    pub fn runs_as_written(&self, cpu: Cpu) -> bool {
        self.packet_sizes.iter().any(|&size| size != 1) || cpu.protection() != Protection::Protected
    }
}

struct Stretch<'a> {
    name: &'a str,
    steps: Range<usize>,
    /// Those of its markers.
    offsets: Range<u32>,
}

impl Stretch<'_> {
    fn region<'a>(self, program: &'a Program<'a>) -> Option<Region<'a>> {
        let mut region =
            Region::new(self.name.to_owned(), self.steps.start, program.steps[self.steps].iter())?;
        if region.fault.is_some() {
            return Some(region);
        }
        // Only the idle cycles between the markers count. As the code repeats, those at its start follow its end.
        let leading = program.idle_cycles(self.offsets.start, region.lines.first()?.span.start);
        let trailing = program.idle_cycles(region.lines.last()?.span.end, self.offsets.end);
        let end = region.packet_sizes.iter().rposition(|&size| size > 0)? + 1;
        region.packet_sizes.resize(end + leading + trailing, 0);
        Some(region)
    }
}

/// Regions with different names may overlap. With no marker the whole program is one region.
pub fn marked<'a>(program: &'a Program<'a>, out: &mut Diagnostics) -> Vec<Region<'a>> {
    let length = program.steps.len();
    let mut stretches = Vec::new();
    let mut open: OrderedMap<&str, usize> = OrderedMap::default();
    if program.markers.first().is_none_or(|first| first.kind != MarkerKind::Begin) {
        open.insert("", 0);
        stretches.push(Stretch { name: "", steps: 0..length, offsets: 0..u32::MAX });
    }
    for &Marker { kind, ref name, span, step } in &program.markers {
        let described = if name.is_empty() { "without a name".to_owned() } else { format!("`{name}`") };
        if kind == MarkerKind::Begin {
            if open.insert(name, stretches.len()).is_some() {
                let error =
                    Diagnostic::new(Code::Assembly, span, format!("a region {described} is already open"));
                out.push(error.note("end it with `LLVM-MCA-END` first, or give this one a name of its own"));
            }
            stretches.push(Stretch { name, steps: step..length, offsets: span.end..u32::MAX });
            continue;
        }
        let is_the_only_one = name.is_empty() && open.len() == 1;
        let ended =
            if is_the_only_one { open.pop().map(|(_, place)| place) } else { open.swap_remove(&**name) };
        match ended {
            Some(place) => {
                stretches[place].steps.end = step.max(stretches[place].steps.start);
                stretches[place].offsets.end = span.end;
            }
            None => out.push(Diagnostic::new(Code::Assembly, span, format!("no region {described} is open"))),
        }
    }
    stretches.into_iter().filter_map(|stretch| stretch.region(program)).collect()
}

/// The whole of a function, less the padding after it.
pub fn of_function<'a>(program: &'a Program<'a>, function: &Function) -> Option<Region<'a>> {
    let steps = &program.steps[function.steps.clone()];
    let is_padding =
        |step: &&Step| step.line.as_ref().is_ok_and(|line| line.text.contains("nop") || line.text == "int3");
    let padding = steps.iter().rev().take_while(is_padding).count();
    let end = steps.len() - padding
        + usize::from(padding > 0 && steps.iter().rev().nth(padding).is_some_and(Step::has_delay_slot));
    Region::new(functions::demangled(function.symbol), function.steps.start, steps[..end].iter())
}

/// Each is named after its function and its label.
pub fn innermost_loops<'a>(program: &'a Program<'a>, flow: &Flow) -> Vec<Region<'a>> {
    let steps = &program.steps;
    let by_label = program.steps_by_label();
    let Flow { successors, predecessors } = flow;
    let functions = functions::all(program);
    let mut regions = Vec::new();
    for found in loops::find(successors, predecessors).into_iter().filter(|found| found.innermost) {
        let first = found.members[0];
        let members = || found.members.iter().map(|&at| &steps[at]);
        let mut targets = members().filter_map(|step| step.target.as_deref());
        let label = targets.rfind(|label| by_label.get(label) == Some(&first)).unwrap_or_default();
        let number = program.label_numbers.get(label);
        let label = number.cloned().unwrap_or_else(|| label.trim_matches('"').replace(".L@", ".L"));
        let function = functions[..functions.partition_point(|it| it.steps.start <= first)].last();
        let function = function.map(|function| functions::demangled(function.symbol));
        let name = match &function {
            Some(function) if number.is_some() || is_local(&label) => format!("{function}:{label}"),
            Some(function) if label.is_empty() => function.clone(),
            _ => functions::demangled(&label),
        };
        let Some(mut region) = Region::new(name, first, members()) else { continue };
        let stays = |to: &&usize| found.members.binary_search(to).is_ok();
        region.has_several_paths =
            found.members.iter().any(|&at| successors[at].iter().filter(stays).count() > 1);
        region.function = function;
        // The closing branch belongs to the loop's own statement.
        region.source = members().rev().find_map(|step| step.source.as_deref()).map(str::to_owned);
        regions.push(region);
    }
    regions
}
