//! A short cut for a long file that is a plain list of instructions, labels and comments.
//!
//! `llvm-mc` takes most of the time of such a file. With no directive, assignment or numbered label, a
//! statement means the same wherever it stands, so each distinct one is assembled once, and they are shared
//! among the threads. A leader, such as `movprfx`, stays with its follower. Any other that depends on its neighbors,
//! as in an IT block, is then an error, and the caller reads the file whole.

use super::architecture::Architecture;
use super::items::Item;
use super::program::{self, Program, Step, line_span};
use crate::id::{OrderedMap, OrderedSet};
use crate::limits;
use crate::source::{SourceFile, Span};
use rayon::prelude::*;
use smallvec::SmallVec;

/// Starting `llvm-mc` takes about as long as reading this many lines.
const FEWEST_LINES: usize = 3000;

struct Parsed<'a> {
    span: Span,
    labels: Vec<&'a str>,
    statement: Option<&'a str>,
}

/// Statements that must be assembled together.
type Group<'a> = SmallVec<[&'a str; 1]>;

/// The distinct groups, and for each statement its place among all of theirs.
fn distinct_groups<'a>(statements: &[&'a str], leaders: &[&str]) -> (Vec<Group<'a>>, Vec<usize>) {
    let leads = |statement: &str| leaders.iter().any(|leader| statement.starts_with(leader));
    let mut groups: OrderedMap<Group, usize> = OrderedMap::default();
    let mut places = Vec::with_capacity(statements.len());
    let mut count = 0;
    for group in statements.chunk_by(|first, _| leads(first)) {
        let start = *groups.entry(group.into()).or_insert(count);
        count = count.max(start + group.len());
        places.extend(start..start + group.len());
    }
    (groups.into_keys().collect(), places)
}

/// `None` if the line is not plain.
fn parse<'a>(file: &'a SourceFile, index: usize) -> Option<Parsed<'a>> {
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
        parsed.statement = Some(rest);
        return Some(parsed);
    }
}

/// `assemble` reads a file whole, and gives `None` at any fault. So does this, and if the file is not plain.
pub fn read<'m>(
    file: &SourceFile,
    architecture: &Architecture,
    assemble: &(dyn Fn(&SourceFile) -> Option<Program<'m>> + Sync),
) -> Option<Vec<Item<'m>>> {
    let length = file.line_starts().len();
    if !(FEWEST_LINES..limits::CODE_INSTRUCTIONS).contains(&length) || file.text.contains("/*") {
        return None;
    }
    let lines = (0..length).into_par_iter().map(|index| parse(file, index)).collect::<Option<Vec<_>>>()?;
    let mut labels = OrderedSet::default();
    if !lines.iter().flat_map(|line| &line.labels).all(|label| labels.insert(label)) {
        return None;
    }
    let statements: Vec<&str> = lines.iter().filter_map(|line| line.statement).collect();
    let (groups, places) = distinct_groups(&statements, architecture.leaders);
    let assemble_share = |groups: &[Group]| {
        let share: Vec<&str> = groups.iter().flatten().copied().collect();
        let mut expansions: Vec<Vec<Step>> = vec![Vec::new(); share.len()];
        for step in assemble(&SourceFile::new(file.path.clone(), share.join("\n").into_bytes()))?.steps {
            expansions.get_mut(step.line.as_ref().ok()?.number - 1)?.push(step);
        }
        // A prefix has joined the instruction after it.
        expansions.iter().all(|steps| !steps.is_empty()).then_some(expansions)
    };
    let shares = rayon::current_num_threads().min(groups.len() / FEWEST_LINES).max(1);
    let shares = groups.par_chunks(groups.len().div_ceil(shares).max(1)).map(assemble_share);
    let expansions: Vec<Vec<Step>> = shares.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();

    let mut items = Vec::with_capacity(length);
    let mut markers = program::markers(file).peekable();
    let mut places = places.into_iter();
    for (index, parsed) in lines.iter().enumerate() {
        items.extend(
            parsed
                .labels
                .iter()
                .map(|&name| Item::Label { name: name.to_owned(), is_declared_function: false }),
        );
        let place = parsed.statement.and_then(|_| places.next());
        for mut step in place.iter().flat_map(|&place| expansions[place].iter().cloned()) {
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
