//! Shorter words for changes that repeat, or that hold long lists of names.

use super::Change;
use super::entry::WIDTH;
use crate::id::{OrderedMap, OrderedSet};

/// A value that `quote_set` made.
struct List<'a> {
    /// Each in its backticks.
    names: OrderedSet<&'a str>,
    /// `None` if there is one name.
    separator: Option<&'a str>,
}

impl<'a> List<'a> {
    fn parse(value: &'a str) -> Option<Self> {
        let is_name = |part: &str| {
            part.len() > 2 && part.starts_with('`') && part.find(' ').is_none() && part.ends_with('`')
        };
        if is_name(value) {
            return Some(List { names: OrderedSet::from_iter([value]), separator: None });
        }
        let separator = [", ", " | ", " & ", " "].into_iter().find(|it| value.split(it).all(is_name))?;
        Some(List { names: value.split(separator).collect(), separator: Some(separator) })
    }
}

/// What a list gained and lost, if the two in full would not fit in a line and have names in common.
pub fn difference(change: &Change) -> Option<String> {
    if change.to_string().len() <= WIDTH {
        return None;
    }
    let (old, new) = (List::parse(change.old.as_deref()?)?, List::parse(change.new.as_deref()?)?);
    if old.separator != new.separator || old.names.is_disjoint(&new.names) {
        return None;
    }
    let mut parts = Vec::new();
    for (deed, one, other) in [("gained", &new, &old), ("lost", &old, &new)] {
        let names: Vec<_> = one.names.difference(&other.names).copied().collect();
        if !names.is_empty() {
            parts.push(format!("{deed} {}", names.join(", ")));
        }
    }
    (!parts.is_empty()).then(|| format!("{} {}{}", change.what, parts.join("; "), change.circumstances()))
}

/// Cuts short a list that was added or removed whole. False if the change has no such list.
pub fn cut_lone_list(change: &mut Change) -> bool {
    const SHOWN: usize = 2;
    let is_long = change.to_string().len() > WIDTH;
    let ((Some(value), None) | (None, Some(value))) = (&mut change.old, &mut change.new) else {
        return false;
    };
    let Some(list) = List::parse(value).filter(|list| is_long && list.names.len() > SHOWN) else {
        return false;
    };
    let shown: Vec<_> = list.names.iter().take(SHOWN).copied().collect();
    *value = format!("{} and {} more", shown.join(", "), list.names.len() - SHOWN);
    true
}

/// Makes one change of those that differ only in the one name that they speak of, as in "unit `a`, `b` slots".
pub fn merge_subjects(changes: &[Change]) -> Vec<Change> {
    // The key has the words around the name.
    let mut alike = OrderedMap::<(Change, &str), Vec<String>>::default();
    for change in changes {
        match change.what.split('`').collect::<Vec<_>>()[..] {
            [before, name, after] => {
                let key = (Change { what: before.to_owned(), ..change.clone() }, after);
                alike.entry(key).or_default().push(format!("`{name}`"));
            }
            _ => _ = alike.insert((change.clone(), ""), Vec::new()),
        }
    }
    let merge = |((change, after), names): ((Change, &str), Vec<String>)| Change {
        what: format!("{}{}{after}", change.what, names.join(", ")),
        ..change
    };
    alike.into_iter().map(merge).collect()
}
