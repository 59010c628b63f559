//! Phrases that many messages need.

use std::fmt::Display;
use std::io;

/// "No such file or directory", without the error number.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// The name that `written` most likely meant. A difference in case alone wins.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known
        .into_iter()
        .filter_map(|name| Some((spelling_distance(written, name)?, name)))
        .min()
        .map(|best| best.1)
}

/// The number of slips between two names, or `None` if they are too far apart to be confused.
pub fn spelling_distance(written: &str, name: &str) -> Option<usize> {
    const LONGEST_COMPARED: usize = 100;
    let longer = written.len().max(name.len());
    let most = (longer / 3).min(3);
    if written == name || longer > LONGEST_COMPARED || written.len().abs_diff(name.len()) > most {
        return None;
    }
    let distance = strsim::osa_distance(&written.to_ascii_lowercase(), &name.to_ascii_lowercase());
    (distance <= most).then_some(distance)
}

/// How alike two names are, in percent. Case does not count, and letters that only moved count half.
pub fn likeness(old: &str, new: &str) -> u32 {
    let [old, new] = [old, new].map(|name| name.to_ascii_lowercase().into_bytes());
    // The longest common subsequence.
    let mut row = vec![0; new.len() + 1];
    for &letter in &old {
        let mut diagonal = 0;
        for (at, &other) in new.iter().enumerate() {
            let longest = if letter == other { diagonal + 1 } else { row[at].max(row[at + 1]) };
            diagonal = std::mem::replace(&mut row[at + 1], longest);
        }
    }
    let mut unused = [0u16; 256];
    old.iter().for_each(|&letter| unused[usize::from(letter)] += 1);
    let mut shared = 0;
    for &letter in &new {
        shared += u32::from(unused[usize::from(letter)] > 0);
        unused[usize::from(letter)] = unused[usize::from(letter)].saturating_sub(1);
    }
    100 * (row[new.len()] + shared) / (old.len() + new.len()) as u32
}

/// "1 operand", "2 operands".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "`a`, `b` and `c`", cut short if long.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    list_up_to(8, items, conjunction)
}

pub fn list_up_to<T: Display>(shown: usize, items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(shown).map(|item| format!("`{item}`")).collect();
    if let more @ 1.. = items.count() {
        words.push(format!("{more} more"));
    }
    join(words, conjunction)
}

/// "a, b or c".
pub fn join(mut words: Vec<String>, conjunction: &str) -> String {
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} {conjunction} {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "a register", "an operand".
pub fn article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

/// Cuts the middle out of text that quotes an absurdly long name.
pub fn shorten(text: &mut String) {
    const KEPT: usize = 500;
    if text.len() > 4 * KEPT {
        let boundary = |from: usize| (from..).find(|&at| text.is_char_boundary(at)).unwrap_or(from);
        *text = format!("{}...{}", &text[..boundary(KEPT)], &text[boundary(text.len() - KEPT)..]);
    }
}

impl super::Diagnostic {
    /// For a name that the user chose and that is not among `known`: the closest, or else all.
    pub fn offer<'a>(self, written: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        const MOST_LISTED: usize = 40;
        match (closest(written, known.clone()), known.clone().next()) {
            (Some(closest), _) => self.note(format!("help: did you mean `{closest}`?")),
            (None, Some(_)) => {
                self.note(format!("the choices are {}", list_up_to(MOST_LISTED, known, "and")))
            }
            (None, None) => self,
        }
    }
}
