//! One entry of a diff as a reader sees it, and the words of a change in it.

use super::Change;
use std::fmt;

/// Of a line of text.
pub const WIDTH: usize = 100;

/// Names, and the changes that they share. Either may be empty.
pub struct Entry<'a> {
    pub names: Vec<&'a str>,
    /// The number of names that are left out.
    pub more: usize,
    pub lines: Vec<String>,
}

impl Entry<'_> {
    pub fn rest(&self) -> Option<String> {
        (self.more > 0).then(|| format!("and {} more", self.more))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.old.as_deref(), self.new.as_deref()) {
            (Some(old), Some(new)) => write!(f, "{} {old} -> {new}", self.what)?,
            (None, Some("present")) => write!(f, "added: {}", self.what)?,
            (Some("present"), None) => write!(f, "removed: {}", self.what)?,
            (None, new) => write!(f, "added: {} {}", self.what, new.unwrap_or_default())?,
            (Some(old), None) => write!(f, "removed: {} {old}", self.what)?,
        }
        f.write_str(&self.circumstances())
    }
}

impl Change {
    /// Where and when it holds, to end a line with.
    pub fn circumstances(&self) -> String {
        let unit = self.unit.iter().map(|unit| format!(", on {unit}"));
        unit.chain(self.when.iter().map(|when| format!(", when {when}"))).collect()
    }
}
