//! A short cut for a long file that is a plain list of instructions, labels and comments.
//!
//! `llvm-mc` takes most of the time of such a file. With no directive, assignment or numbered label, a
//! statement means the same wherever it stands, so each distinct one is assembled once, and they are shared
//! among the threads. One that does depend on its neighbors, as in an IT block, is then an error, and the
//! caller reads the file whole.

use super::items::Item;
use super::program::{self, Program, Step, line_span};
use crate::id::OrderedSet;
use crate::limits;
use crate::source::{SourceFile, Span};
use rayon::prelude::*;

/// Starting `llvm-mc` takes about as long as reading this many lines.
const FEWEST_LINES: usize = 3000;

struct Parsed<'a> {
    span: Span,
    labels: Vec<&'a str>,
    /// Its place among the distinct statements.
    statement: Option<usize>,
}

/// `None` if the line is not plain.
fn parse<'a>(file: &'a SourceFile, index: usize, statements: &mut OrderedSet<&'a str>) -> Option<Parsed<'a>> {
    let span = line_span(file, index);
    let mut parsed = Parsed { span, labels: Vec::new(), statement: None };
    let mut rest = &file.text[span.range()];
    loop {
        let (word, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        if rest.is_empty() || rest.starts_with('#') || rest.starts_with("//") {
            return Some(parsed);
        }
        let is_name = |name: &str| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
                && !name.starts_with(|first: char| first.is_ascii_digit())
        };
        if let Some(label) = word.strip_suffix(':').filter(|label| is_name(label) && !label.is_empty()) {
            parsed.labels.push(label);
            rest = after.trim_start();
            continue;
        }
        let is_instruction =
            is_name(word) && !word.starts_with('.') && !after.trim_start().starts_with(['=', ':']);
        if !is_instruction || rest.contains(';') {
            return None;
        }
        parsed.statement = Some(statements.insert_full(rest).0);
        return Some(parsed);
    }
}

/// `assemble` reads a file whole, and gives `None` at any fault. So does this, and if the file is not plain.
pub fn read<'m>(
    file: &SourceFile,
    assemble: &(dyn Fn(&SourceFile) -> Option<Program<'m>> + Sync),
) -> Option<Vec<Item<'m>>> {
    let length = file.line_starts().len();
    if !(FEWEST_LINES..limits::CODE_INSTRUCTIONS).contains(&length) || file.text.contains("/*") {
        return None;
    }
    let mut statements = OrderedSet::default();
    let lines = (0..length).map(|index| parse(file, index, &mut statements)).collect::<Option<Vec<_>>>()?;
    let mut labels = OrderedSet::default();
    if !lines.iter().flat_map(|line| &line.labels).all(|label| labels.insert(label)) {
        return None;
    }
    let statements = Vec::from_iter(statements);
    let assemble_share = |share: &[&str]| {
        let mut expansions: Vec<Vec<Step>> = vec![Vec::new(); share.len()];
        for step in assemble(&SourceFile::new(file.path.clone(), share.join("\n").into_bytes()))?.steps {
            expansions.get_mut(step.line.as_ref().ok()?.number - 1)?.push(step);
        }
        // A prefix has joined the instruction after it.
        expansions.iter().all(|steps| !steps.is_empty()).then_some(expansions)
    };
    let shares = rayon::current_num_threads().min(statements.len() / FEWEST_LINES).max(1);
    let shares = statements.par_chunks(statements.len().div_ceil(shares).max(1)).map(assemble_share);
    let expansions: Vec<Vec<Step>> = shares.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();

    let mut items = Vec::with_capacity(length);
    let mut markers = program::markers(file).peekable();
    for (index, parsed) in lines.iter().enumerate() {
        items.extend(
            parsed
                .labels
                .iter()
                .map(|&name| Item::Label { name: name.to_owned(), is_declared_function: false }),
        );
        for mut step in parsed.statement.iter().flat_map(|&statement| expansions[statement].iter().cloned()) {
            let line = step.line.as_mut().ok()?;
            line.number = index + 1;
            line.span = parsed.span;
            items.push(Item::Step(step));
        }
        while let Some(marker) = markers.next_if(|marker| marker.span == parsed.span) {
            items.push(Item::Marker(marker));
        }
    }
    (items.len() <= limits::CODE_INSTRUCTIONS).then_some(items)
}
