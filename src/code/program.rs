//! A file's instructions in order, whichever form it had.

use super::line::Line;
use super::line::ModeField;
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::source::{FileId, SourceFile, Span};
use std::sync::Arc;

#[derive(Default)]
pub struct Program<'m> {
    pub steps: Vec<Step<'m>>,
    pub markers: Vec<Marker>,
    /// Each with the step that follows it. In order.
    pub labels: Vec<Label>,
    /// The number of each label such as `1:`, by the name that it has in `labels`.
    pub label_numbers: Map<String, String>,
    /// Where each idle cycle of a listing stands in the file.
    pub idle_offsets: Vec<u32>,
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
    /// The next step does not follow it in memory.
    pub is_last: bool,
    /// `file:line` of the program's own source, where there is debug information.
    pub source: Option<Arc<str>>,
}

impl<'m> Step<'m> {
    pub fn of(line: Result<Line<'m>, Box<Diagnostic>>) -> Self {
        Step { line, target: None, joins: false, idle_cycles_after: 0, is_last: false, source: None }
    }

    pub fn has_delay_slot(&self) -> bool {
        self.line.as_ref().is_ok_and(|line| line.facts.has_delay_slot)
    }
}

pub struct Label {
    pub name: String,
    pub step: usize,
    pub starts_function: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MarkerKind {
    Begin,
    End,
    /// Any other comment for llvm-mca, whose whole text is then the name.
    Other,
}

/// A comment such as `LLVM-MCA-BEGIN`, or bytes that stand for one.
#[derive(Clone)]
pub struct Marker {
    pub kind: MarkerKind,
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

/// In order, with no steps before them yet.
pub fn markers(file: &SourceFile) -> impl Iterator<Item = Marker> {
    let marker = |(at, lead): (usize, &str)| {
        let span = line_span(file, file.line_index(at as u32));
        let before = file.text[span.start as usize..at].trim_end();
        let rest = file.text[at + lead.len()..span.end as usize].trim_end_matches("*/").trim();
        let (kind, name) = match (rest.strip_prefix("BEGIN"), rest.strip_prefix("END")) {
            (Some(name), _) => (MarkerKind::Begin, name),
            (_, Some(name)) => (MarkerKind::End, name),
            _ => (MarkerKind::Other, rest),
        };
        let is_in_string = before.matches('"').count() % 2 == 1;
        let is_comment = before.ends_with(['#', '/', ';', '@', '*', '!']) && !is_in_string;
        is_comment.then(|| Marker { kind, name: name.trim().to_owned(), span, step: 0 })
    };
    let leads = ["LLVM-MCA-", "OSACA-"].into_iter().flat_map(|lead| file.text.match_indices(lead));
    let mut all: Vec<Marker> = leads.filter_map(marker).collect();
    all.sort_by_key(|marker| marker.span.start);
    all.into_iter()
}

impl<'m> Program<'m> {
    /// Hands the comments that state a part of the mode to the instructions after them. Gives the first other comment.
    pub fn obey_comments(&mut self, target: &Subtarget, out: &mut Diagnostics) -> Option<Span> {
        let (names, comments) = (&target.model.names, &target.facts.mode_comments);
        let count = comments.values().fold(1u32, |count, values| count.saturating_mul(values.len() as u32));
        let mut ignored = None;
        for marker in self.markers.extract_if(.., |marker| marker.kind == MarkerKind::Other) {
            let (key, word) = marker.name.split_once([' ', '\t']).unwrap_or((&marker.name, ""));
            let Some((place, _, values)) = names.find(key).and_then(|key| comments.get_full(&key)) else {
                ignored = ignored.or(Some(marker.span));
                continue;
            };
            let known = values.iter().map(|&value| &names[value]);
            let Some(value) =
                known.clone().position(|own| own != "__" && own.eq_ignore_ascii_case(word.trim()))
            else {
                let error = Diagnostic::new(
                    Code::Assembly,
                    marker.span,
                    format!("`{key}` cannot be `{}`", word.trim()),
                );
                out.push(error.offer(word.trim(), known.filter(|&own| own != "__")));
                continue;
            };
            let stride =
                comments.values().take(place).fold(1u32, |stride, it| stride.saturating_mul(it.len() as u32));
            let field = ModeField { stride, values: values.len() as u32, value: value as u32, count };
            if let Some(line) =
                self.steps.iter_mut().skip(marker.step).find_map(|step| step.line.as_mut().ok())
            {
                line.stated_modes.push(field);
            }
        }
        ignored
    }

    /// Sets `label_numbers`, and has the instructions' text say `1b` and `1f` again.
    pub fn number_labels(&mut self, numbers: Map<String, String>) {
        let numbered =
            self.labels.iter().filter_map(|it| Some((&*it.name, (numbers.get(&it.name)?, it.step))));
        let numbered: Map<&str, (&String, usize)> = numbered.collect();
        let is_separator = |it: char| !it.is_ascii_alphanumeric() && !"._$".contains(it);
        for (at, step) in self.steps.iter_mut().enumerate().filter(|(_, step)| step.target.is_some()) {
            let Ok(line) = &mut step.line else { continue };
            let respell = |piece: &str| {
                let word = piece.trim_end_matches(is_separator);
                let Some(&(number, step)) = numbered.get(word) else { return piece.to_owned() };
                format!("{number}{}{}", if step <= at { 'b' } else { 'f' }, &piece[word.len()..])
            };
            line.text = line.text.split_inclusive(is_separator).map(respell).collect();
        }
        self.label_numbers = numbers;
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
