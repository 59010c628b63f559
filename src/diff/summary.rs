//! Sums up a long section on the target: its commonest changes, each with a few names and a count.

use super::entry::{Entry, WIDTH};
use super::traits::Alike;
use super::{Change, shorten};
use crate::id::OrderedMap;
use std::cmp::Reverse;

/// A section with more lines is summed up.
const MOST_LINES: usize = 20;
/// The changes of one topic that are spelled out.
const MOST_CHANGES: usize = 3;

pub fn is_long(entries: &[Entry]) -> bool {
    let mut lines = 0;
    for entry in entries {
        lines += entry.names.iter().map(|name| name.len() + 1).sum::<usize>().div_ceil(WIDTH);
        lines += entry.lines.iter().map(|line| line.len().div_ceil(WIDTH)).sum::<usize>();
    }
    lines > MOST_LINES
}

/// As many of the names as fit in a line beside the count of the rest.
pub fn sample<'a>(names: &[&'a str], lines: Vec<String>) -> Entry<'a> {
    let mut length = "  and 100000 more".len();
    let fitting = names.iter().take_while(|name| {
        length += name.len() + 1;
        length <= WIDTH
    });
    let shown = fitting.count().max(1);
    Entry { names: names[..shown].to_vec(), more: names.len() - shown, lines }
}

pub fn by_topic<'a>(groups: &[Alike<'a>]) -> Vec<Entry<'a>> {
    let mut topics = OrderedMap::<&str, OrderedMap<&Change, Vec<&str>>>::default();
    for group in groups {
        for change in &group.changes {
            topics.entry(&change.what).or_default().entry(change).or_default().extend(&group.names);
        }
    }
    let mut entries: Vec<Entry> = Vec::new();
    for entry in topics.into_iter().flat_map(|(what, changes)| topic(what, Vec::from_iter(changes))) {
        match entries
            .iter_mut()
            .find(|earlier| earlier.more + entry.more == 0 && earlier.names == entry.names)
        {
            Some(earlier) => earlier.lines.extend(entry.lines),
            None => entries.push(entry),
        }
    }
    entries
}

/// A change is spelled out if it fits in a line and befell a tenth of the topic's names. The rest share an entry.
fn topic<'a>(what: &str, mut changes: Vec<(&Change, Vec<&'a str>)>) -> Vec<Entry<'a>> {
    changes.sort_by_key(|(_, names)| Reverse(names.len()));
    let total: usize = changes.iter().map(|(_, names)| names.len()).sum();
    let are_few = changes.len() <= MOST_CHANGES;
    let (mut entries, mut rest) = (Vec::new(), Vec::new());
    for (change, mut names) in changes {
        let line = shorten::difference(change).unwrap_or_else(|| change.to_string());
        let is_common = are_few || 10 * names.len() >= total;
        if entries.len() < MOST_CHANGES && is_common && line.len() <= WIDTH {
            names.sort_unstable();
            entries.push(sample(&names, vec![line]));
        } else {
            rest.extend(names);
        }
    }
    if !rest.is_empty() {
        rest.sort_unstable();
        let how = if entries.is_empty() { "" } else { " in other ways" };
        entries.push(sample(&rest, vec![format!("changed{how}: {what}")]));
    }
    entries
}
