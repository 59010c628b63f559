//! Picks the parts of a program that are to run: those between markers, or its innermost loops.

use super::flow::Flow;
use super::line::Line;
use super::loops;
use super::program::{Marker, Program, Step};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::OrderedMap;
use crate::runtime::{Cpu, Protection};
use std::ops::Range;

#[derive(Default)]
pub struct Region<'a> {
    pub name: String,
    /// The step of the program that it starts with.
    pub first_step: usize,
    /// Never empty.
    pub lines: Vec<&'a Line<'a>>,
    /// The size of each packet, 0 for an idle cycle.
    pub packet_sizes: Vec<usize>,
    /// It is a loop with several paths through it, which all run.
    pub has_several_paths: bool,
}

impl<'a> Region<'a> {
    /// `None` if it has no instruction.
    fn new(name: String, steps: impl Iterator<Item = &'a Step<'a>>, out: &mut Diagnostics) -> Option<Self> {
        let mut region = Region { name, ..Region::default() };
        for step in steps {
            match &step.line {
                Ok(line) => region.lines.push(line),
                Err(error) => {
                    out.push((**error).clone());
                    continue;
                }
            }
            match region.packet_sizes.last_mut() {
                Some(size) if step.joins => *size += 1,
                _ => region.packet_sizes.push(1),
            }
            region.packet_sizes.extend(std::iter::repeat_n(0, step.idle_cycles_after));
        }
        (!region.lines.is_empty()).then_some(region)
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
    fn region<'a>(self, program: &'a Program<'a>, out: &mut Diagnostics) -> Option<Region<'a>> {
        let mut region = Region::new(self.name.to_owned(), program.steps[self.steps.clone()].iter(), out)?;
        region.first_step = self.steps.start;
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
    if program.markers.first().is_none_or(|first| !first.begins) {
        open.insert("", 0);
        stretches.push(Stretch { name: "", steps: 0..length, offsets: 0..u32::MAX });
    }
    for &Marker { begins, ref name, span, step } in &program.markers {
        let described = if name.is_empty() { "without a name".to_owned() } else { format!("`{name}`") };
        if begins {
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
                stretches[place].steps.end = step;
                stretches[place].offsets.end = span.end;
            }
            None => out.push(Diagnostic::new(Code::Assembly, span, format!("no region {described} is open"))),
        }
    }
    stretches.into_iter().filter_map(|stretch| stretch.region(program, out)).collect()
}

/// Each is named after its function and its label.
pub fn innermost_loops<'a>(program: &'a Program<'a>, flow: &Flow, out: &mut Diagnostics) -> Vec<Region<'a>> {
    let steps = &program.steps;
    let by_label = program.steps_by_label();
    let Flow { successors, predecessors } = flow;
    let is_local =
        |name: &str| name.starts_with(['.', '$']) || name.starts_with("LBB") || name.starts_with("Ltmp");
    let functions: Vec<_> = program.labels.iter().filter(|label| !is_local(&label.name)).collect();
    let mut regions = Vec::new();
    for found in loops::find(successors, predecessors).into_iter().filter(|found| found.innermost) {
        let first = found.members[0];
        let mut targets = found.members.iter().filter_map(|&at| steps[at].target.as_deref());
        let label = targets.rfind(|label| by_label.get(label) == Some(&first)).unwrap_or_default();
        let function = functions[..functions.partition_point(|it| it.step <= first)].last();
        let name = match function.map(|function| &*function.name) {
            Some(function) if is_local(label) => format!("{function}:{label}"),
            Some(function) if label.is_empty() => function.to_owned(),
            _ => label.to_owned(),
        };
        let Some(mut region) = Region::new(name, found.members.iter().map(|&at| &steps[at]), out) else {
            continue;
        };
        region.first_step = first;
        let stays = |to: &&usize| found.members.binary_search(to).is_ok();
        region.has_several_paths =
            found.members.iter().any(|&at| successors[at].iter().filter(stays).count() > 1);
        regions.push(region);
    }
    regions
}
