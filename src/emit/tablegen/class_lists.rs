//! Spells a list of the target's writes or reads. Where their names form a grid, as RISC-V's do over
//! operations and vector lengths, the list gives its rows and columns.

use super::statements::Side;
use super::text::{joined, quoted, reference};
use crate::id::OrderedMap;

/// A TableGen value of the type `list<SchedWrite>` or `list<SchedRead>`.
pub fn list(side: Side, names: &[&str]) -> String {
    let at_number = with_grids(side, names, |letter| letter == '_' || letter.is_ascii_digit());
    let at_underscore = with_grids(side, names, |letter| letter == '_');
    let shortest = std::cmp::min_by_key(at_number, at_underscore, String::len);
    let plain = plain(side, names);
    // A plain list is easier to read and to search, so a grid must save much.
    if shortest.len() * 5 < plain.len() * 4 { shortest } else { plain }
}

fn plain(side: Side, names: &[&str]) -> String {
    format!("[{}]", joined(names.iter().map(|name| reference(side.class(), name))))
}

fn with_grids(side: Side, names: &[&str], starts_ending: fn(char) -> bool) -> String {
    let halves = |name: &str| name.find(starts_ending).unwrap_or(name.len());
    let mut endings_of: OrderedMap<&str, Vec<&str>> = OrderedMap::default();
    for name in names {
        let (stem, ending) = name.split_at(halves(name));
        endings_of.entry(stem).or_default().push(ending);
    }
    let mut grids: OrderedMap<Vec<&str>, Vec<&str>> = OrderedMap::default();
    for (stem, mut endings) in endings_of {
        endings.sort_unstable();
        grids.entry(endings).or_default().push(stem);
    }
    let (mut parts, mut loose) = (Vec::new(), Vec::new());
    for (endings, stems) in grids {
        let members: Vec<String> = stems
            .iter()
            .flat_map(|stem| endings.iter().map(move |ending| format!("{stem}{ending}")))
            .collect();
        let grid = grid(side, &stems, &endings);
        if endings.len() > 1 && grid.len() < joined(&members).len() {
            parts.push(grid);
        } else {
            loose.extend(members);
        }
    }
    if !loose.is_empty() {
        parts.insert(0, plain(side, &loose.iter().map(String::as_str).collect::<Vec<_>>()));
    }
    if parts.len() == 1 { parts.remove(0) } else { format!("!listconcat({})", joined(parts)) }
}

fn grid(side: Side, stems: &[&str], endings: &[&str]) -> String {
    let start = shared_start(stems);
    let middles = joined(stems.iter().map(|stem| quoted(&stem[start.len()..])));
    let endings = joined(endings.iter().map(|ending| quoted(ending)));
    format!("MDL_{}s<{}, [{middles}], [{endings}]>.All", side.word(), quoted(start))
}

/// What all the stems begin with. It does not end within a word.
fn shared_start<'a>(stems: &[&'a str]) -> &'a str {
    let is_shared = |start: &&str| {
        let ends_word = |rest: &str| !rest.starts_with(char::is_lowercase);
        stems.iter().all(|stem| stem.strip_prefix(start).is_some_and(ends_word))
    };
    (0..=stems[0].len()).rev().filter_map(|end| stems[0].get(..end)).find(is_shared).unwrap_or("")
}
