//! A file's instructions in order, whichever form it had.

use super::line::Line;
use super::listing::Listing;
use crate::diagnostic::Diagnostic;
use crate::id::Map;
use crate::source::{FileId, SourceFile, Span};

#[derive(Default)]
pub struct Program<'m> {
    pub steps: Vec<Step<'m>>,
    pub markers: Vec<Marker>,
    /// Each with the step that follows it. In order.
    pub labels: Vec<Label>,
    /// Where each idle cycle of a listing stands in the file.
    pub idle_offsets: Vec<u32>,
    /// The first line of assembly that gives an instruction by its encoding, which is not among the steps.
    pub encoded_line: Option<usize>,
}

#[derive(Clone)]
pub struct Step<'m> {
    /// An instruction that the description lacks is an error only if it is to run.
    pub line: Result<Line<'m>, Box<Diagnostic>>,
    /// The label that it names, if any.
    pub target: Option<String>,
    /// It is in the packet of the step before.
    pub joins: bool,
    pub idle_cycles_after: usize,
}

pub struct Label {
    pub name: String,
    pub step: usize,
}

/// An `LLVM-MCA-BEGIN` or `LLVM-MCA-END` comment.
#[derive(Clone)]
pub struct Marker {
    pub begins: bool,
    pub name: String,
    pub span: Span,
    /// How many steps come before it.
    pub step: usize,
}

/// The span of a line, counted from 0, without the blanks at its ends.
pub fn line_span(file: &SourceFile, index: usize) -> Span {
    let starts = file.line_starts();
    let start = starts.get(index).map_or(file.text.len(), |&start| start as usize);
    let end = starts.get(index + 1).map_or(file.text.len(), |&end| end as usize);
    let text = file.text[start..end].trim_end();
    let indent = text.len() - text.trim_start().len();
    Span::new(FileId(0), (start + indent) as u32, (start + text.len()) as u32)
}

/// The comments that start with `LLVM-MCA-`: the rest of each, and the span of its line.
pub fn directives(file: &SourceFile) -> impl Iterator<Item = (&str, Span)> {
    const LEAD: &str = "LLVM-MCA-";
    file.text.match_indices(LEAD).filter_map(move |(at, _)| {
        let span = line_span(file, file.line_index(at as u32));
        let before = file.text[span.start as usize..at].trim_end();
        let rest = &file.text[at + LEAD.len()..span.end as usize];
        let is_in_string = before.matches('"').count() % 2 == 1;
        (before.ends_with(['#', '/', ';', '@', '*', '!']) && !is_in_string)
            .then(|| (rest.trim_end_matches("*/").trim(), span))
    })
}

/// With no steps before them yet.
pub fn markers(file: &SourceFile) -> impl Iterator<Item = Marker> {
    directives(file).filter_map(|(rest, span)| {
        let name = rest.strip_prefix("BEGIN").or(rest.strip_prefix("END"))?;
        Some(Marker { begins: rest.starts_with("BEGIN"), name: name.trim().to_owned(), span, step: 0 })
    })
}

impl<'m> Program<'m> {
    pub fn of_listing(listing: Listing<'m>, file: &SourceFile) -> Self {
        let mut program = Program { idle_offsets: listing.idle_offsets, ..Program::default() };
        let mut starts = Vec::new();
        for packet in listing.packets {
            if let Some(last) = program.steps.last_mut().filter(|_| packet.is_empty()) {
                last.idle_cycles_after += 1;
            }
            for (place, line) in packet.into_iter().enumerate() {
                let step = program.steps.len();
                for label in line.labels.lines() {
                    program.labels.push(Label { name: label.trim_end_matches(':').to_owned(), step });
                }
                starts.push(line.span.start);
                let target = line.label_operand.clone();
                program.steps.push(Step { line: Ok(line), target, joins: place > 0, idle_cycles_after: 0 });
            }
        }
        for marker in markers(file) {
            let step = starts.partition_point(|&start| start < marker.span.end);
            program.markers.push(Marker { step, ..marker });
        }
        program
    }

    /// How many idle cycles stand between two offsets.
    pub fn idle_cycles(&self, from: u32, to: u32) -> usize {
        let before = |offset| self.idle_offsets.partition_point(|&own| own < offset);
        before(to).saturating_sub(before(from))
    }

    pub fn steps_by_label(&self) -> Map<&str, usize> {
        self.labels.iter().map(|label| (&*label.name, label.step)).collect()
    }
}
