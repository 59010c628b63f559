//! POSIX extended patterns, anchored at the start, matched against a list of names.
//!
//! A model can hold thousands of patterns, and compiling each as a regex would take longer than
//! the rest of the compilation. Most only spell out a finite set of names, so they are followed
//! directly through the sorted list. The others go to the `regex` crate.

use crate::limits;
use std::ops::Range;

/// Steps allowed for following one pattern, before the regex engine takes over.
const STEPS: usize = 200_000;

pub struct NameIndex<'a>(Vec<Entry<'a>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    /// The first bytes of `text`, which decide most comparisons.
    head: u128,
    text: &'a str,
    position: u32,
}

/// A number that sorts like the first 16 bytes.
fn head(text: &[u8]) -> u128 {
    let (mut bytes, length) = ([0; 16], text.len().min(16));
    bytes[..length].copy_from_slice(&text[..length]);
    u128::from_be_bytes(bytes)
}

#[derive(Debug, Default)]
pub struct Matches {
    /// Positions in the list that the index was built from, ascending.
    pub names: Vec<u32>,
    /// The byte ranges of alternatives that match nothing, outermost only.
    pub dead: Vec<Range<usize>>,
    /// The work that the match took, in steps of the expansion limit.
    pub effort: usize,
}

/// An alternative of a `|`, and the group, brackets included, that offers it.
struct Alternative {
    text: Range<usize>,
    group: Range<usize>,
}

#[derive(Clone, Copy)]
enum Step {
    /// These bytes of the pattern.
    Literal(usize, usize),
    /// One character of the ASCII set.
    Class(u128),
    /// Go on both here and at that step.
    Fork(usize),
    Jump(usize),
    /// The alternative that starts at this byte is being followed.
    Enter(usize),
    End,
    Skip,
}

impl<'a> NameIndex<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let mut sorted: Vec<_> = names
            .zip(0..)
            .map(|(text, position)| Entry { head: head(text.as_bytes()), text, position })
            .collect();
        sorted.sort();
        Self(sorted)
    }

    /// The error says what is wrong with the pattern.
    pub fn find(&self, pattern: &str) -> Result<Matches, String> {
        self.find_among(pattern, true)
    }

    /// Only the names, which spares the regex engine a trial of each alternative.
    pub fn matches(&self, pattern: &str) -> Result<Vec<u32>, String> {
        self.find_among(pattern, false).map(|found| found.names)
    }

    fn find_among(&self, pattern: &str, try_alternatives: bool) -> Result<Matches, String> {
        if pattern.len() > limits::PATTERN_BYTES {
            return Err(format!("it is too long; the limit is {} bytes", limits::PATTERN_BYTES));
        }
        let mut alternatives = alternatives(pattern);
        let top_level_choice = alternatives.iter().any(|alternative| alternative.group == (0..pattern.len()));
        alternatives.retain(|_| try_alternatives);
        let followed = compile_finite(pattern).and_then(|steps| {
            let mut walk = Walk {
                pattern,
                steps: &steps,
                budget: STEPS,
                trail: Vec::new(),
                live: Vec::new(),
                found: Vec::new(),
            };
            walk.follow(0, &self.0, 0, 0).map(|()| (walk.found, walk.live, (STEPS - walk.budget) / 8))
        });
        let (mut names, mut live, effort) = match followed {
            Some(followed) => followed,
            None => self.search(pattern, top_level_choice, &alternatives)?,
        };
        names.sort_unstable();
        names.dedup();
        live.sort_unstable();
        let mut dead: Vec<Range<usize>> = Vec::new();
        for Alternative { text, .. } in alternatives {
            if live.binary_search(&text.start).is_err()
                && dead.last().is_none_or(|outer| outer.end < text.start)
            {
                dead.push(text);
            }
        }
        Ok(Matches { names, dead, effort })
    }

    /// The matches, the start of each alternative that leads to one, and the effort.
    fn search(
        &self,
        pattern: &str,
        top_level_choice: bool,
        alternatives: &[Alternative],
    ) -> Result<(Vec<u32>, Vec<usize>, usize), String> {
        const MOST_TRIED: usize = 64;
        let whole = regex(pattern)?;
        let start = pattern.trim_start_matches('^');
        let mut prefix = if top_level_choice { 0 } else { literal_length(start.as_bytes()) };
        if start[prefix..].starts_with(['*', '?', '{']) {
            prefix = prefix.saturating_sub(1);
        }
        let candidates = narrow(&self.0, 0, &start.as_bytes()[..prefix]);
        let found: Vec<_> = candidates.iter().filter(|name| whole.is_match(name.text.as_bytes())).collect();
        let leads_to_match = |chosen: &&Alternative| {
            // Force every choice on the way to this alternative, innermost first.
            let around = alternatives
                .iter()
                .rev()
                .filter(|outer| outer.text.start <= chosen.text.start && chosen.text.end <= outer.text.end);
            let (mut text, mut covered) = (String::new(), chosen.text.start..chosen.text.start);
            for outer in around {
                text = format!(
                    "({}{text}{})",
                    &pattern[outer.text.start..covered.start],
                    &pattern[covered.end..outer.text.end]
                );
                covered = outer.group.clone();
            }
            let (before, after) = (&pattern[..covered.start], &pattern[covered.end..]);
            // Under a repeat, the alternatives may be needed together.
            let repeated = after.starts_with(['*', '+', '{']) || text.contains(")+") || text.contains(")*");
            repeated
                || regex(&format!("{before}{text}{after}"))
                    .map_or(true, |only| found.iter().any(|name| only.is_match(name.text.as_bytes())))
        };
        let live =
            alternatives.iter().filter(|chosen| alternatives.len() > MOST_TRIED || leads_to_match(chosen));
        let scanned = candidates.iter().map(|name| name.text.len().max(8)).sum::<usize>();
        let effort = (400 + 2 * pattern.len() + scanned / 64) * (1 + alternatives.len().min(MOST_TRIED) / 2);
        Ok((
            found.iter().map(|name| name.position).collect(),
            live.map(|alternative| alternative.text.start).collect(),
            effort,
        ))
    }
}

fn literal_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
}

/// Of `names`, which agree in their first `depth` bytes, those that go on with `literal`.
fn narrow<'n, 'a>(names: &'n [Entry<'a>], depth: usize, literal: &[u8]) -> &'n [Entry<'a>] {
    let end = depth + literal.len();
    match names.first() {
        Some(first) if (depth + 1..=16).contains(&end) && !literal.contains(&0) => {
            let shared = first.head & !(u128::MAX >> (8 * depth));
            let (wanted, mask) = (shared | head(literal) >> (8 * depth), u128::MAX << (128 - 8 * end));
            equal_range(names, |name| (name.head & mask).cmp(&wanted))
        }
        _ => equal_range(names, |name| name.text.as_bytes()[depth..end.min(name.text.len())].cmp(literal)),
    }
}

fn equal_range<T>(names: &[T], order: impl Fn(&T) -> std::cmp::Ordering) -> &[T] {
    let rest = &names[names.partition_point(|name| order(name).is_lt())..];
    // Few names match as a rule, so the end is sought from the start.
    let mut most = 1;
    while rest.get(most).is_some_and(|name| order(name).is_eq()) {
        most *= 4;
    }
    &rest[..rest[..most.min(rest.len())].partition_point(|name| order(name).is_eq())]
}

/// The index just past the bracket expression that starts at `open`.
fn bracket_end(pattern: &str, open: usize) -> Option<usize> {
    let bytes = pattern.as_bytes();
    let first = open + 1 + usize::from(bytes.get(open + 1) == Some(&b'^'));
    let mut at = first;
    loop {
        at += match bytes.get(at..)? {
            [b']', ..] if at > first => return Some(at + 1),
            [b'[', b':', ..] => pattern[at..].find(":]")? + 2,
            _ => 1,
        };
    }
}

/// Every alternative, by where it starts.
fn alternatives(pattern: &str) -> Vec<Alternative> {
    let mut found = Vec::new();
    // For each open group, the bytes at which its alternatives start.
    let (mut starts, mut groups) = (vec![0], vec![0]);
    let mut close = |starts: &[usize], end: usize, group: Range<usize>| {
        let ends = starts.iter().skip(1).map(|next| next - 1).chain([end]);
        let listed = starts.iter().zip(ends).filter(|_| starts.len() > 1);
        found.extend(listed.map(|(&start, end)| Alternative { text: start..end, group: group.clone() }));
    };
    let mut at = 0;
    while let Some(byte) = pattern.as_bytes().get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' => at = bracket_end(pattern, at).map_or(pattern.len(), |end| end - 1),
            b'(' => {
                groups.push(starts.len());
                starts.push(at + 1);
            }
            b'|' => starts.push(at + 1),
            b')' if groups.len() > 1 => {
                let first = groups.pop().unwrap_or_default();
                close(&starts[first..], at, starts[first] - 1..at + 1);
                starts.truncate(first);
            }
            _ => {}
        }
        at += 1;
    }
    close(&starts, pattern.len(), 0..pattern.len());
    found.sort_by_key(|alternative| alternative.text.start);
    found
}

/// `None` unless the pattern is made of names, groups, `|`, `?`, `$` and plain classes.
fn compile_finite(pattern: &str) -> Option<Vec<Step>> {
    /// A group being compiled: its first step, its last fork, and the jumps to its end.
    struct Group(usize, usize, Vec<usize>);
    let bytes = pattern.as_bytes();
    let mut steps = vec![Step::Skip, Step::Enter(0)];
    let mut groups = vec![Group(0, 0, Vec::new())];
    let close = |steps: &mut Vec<Step>, group: Group| {
        group.2.into_iter().for_each(|jump| steps[jump] = Step::Jump(steps.len()));
        group.0
    };
    let mut at = usize::from(pattern.starts_with('^'));
    while at < bytes.len() {
        // Each atom starts with a spare step, which a `?` after it turns into a fork.
        let mut atom = steps.len();
        let mut length = 1;
        match bytes[at] {
            b'(' => {
                groups.push(Group(atom, atom + 1, Vec::new()));
                steps.extend([Step::Skip, Step::Skip, Step::Enter(at + 1)]);
                at += 1;
                continue;
            }
            b'|' => {
                let group = groups.last_mut()?;
                group.2.push(atom);
                steps[group.1] = Step::Fork(atom + 1);
                group.1 = atom + 1;
                steps.extend([Step::Skip, Step::Skip, Step::Enter(at + 1)]);
                at += 1;
                continue;
            }
            b')' if groups.len() > 1 => atom = close(&mut steps, groups.pop()?),
            b'$' => steps.extend([Step::Skip, Step::End]),
            b'[' => {
                length = bracket_end(pattern, at)? - at;
                steps.extend([Step::Skip, Step::Class(plain_class(&bytes[at + 1..at + length - 1])?)]);
            }
            _ => {
                length = Some(literal_length(&bytes[at..])).filter(|&length| length > 0)?;
                length -= usize::from(length > 1 && bytes.get(at + length) == Some(&b'?'));
                steps.extend([Step::Skip, Step::Literal(at, at + length)]);
            }
        }
        at += length;
        if bytes.get(at) == Some(&b'?') {
            steps[atom] = Step::Fork(steps.len());
            at += 1;
        }
    }
    close(&mut steps, groups.pop().filter(|_| groups.is_empty())?);
    Some(steps)
}

fn plain_class(mut inside: &[u8]) -> Option<u128> {
    let mut set = 0;
    while !inside.is_empty() {
        let (low, high, rest) = match *inside {
            [low, b'-', high, ..] => (low, high, &inside[3..]),
            _ => (inside[0], inside[0], &inside[1..]),
        };
        (literal_length(&[low, high]) == 2 && low <= high).then_some(())?;
        set = (low..=high).fold(set, |set, byte| set | 1 << byte);
        inside = rest;
    }
    Some(set)
}

struct Walk<'a> {
    pattern: &'a str,
    steps: &'a [Step],
    budget: usize,
    trail: Vec<usize>,
    live: Vec<usize>,
    found: Vec<u32>,
}

impl Walk<'_> {
    /// `names` agree in their first `depth` bytes. `None` if the pattern takes too long.
    fn follow(&mut self, mut at: usize, mut names: &[Entry], mut depth: usize, nesting: usize) -> Option<()> {
        let entered = self.trail.len();
        while !names.is_empty() {
            self.budget = self.budget.checked_sub(1).filter(|_| nesting < 4 * limits::NESTING)?;
            let Some(&step) = self.steps.get(at) else {
                self.budget = self.budget.checked_sub(names.len() / 4)?;
                self.found.extend(names.iter().map(|name| name.position));
                self.live.extend(&self.trail);
                break;
            };
            at += 1;
            match step {
                Step::Literal(start, end) => {
                    names = narrow(names, depth, &self.pattern.as_bytes()[start..end]);
                    depth += end - start;
                }
                Step::Class(set) => {
                    for byte in (b'0'..=b'z').filter(|byte| set >> byte & 1 == 1) {
                        self.follow(at, narrow(names, depth, &[byte]), depth + 1, nesting + 1)?;
                    }
                    break;
                }
                Step::Fork(other) => {
                    self.follow(at, names, depth, nesting + 1)?;
                    at = other;
                }
                Step::Jump(target) => at = target,
                Step::Enter(start) => self.trail.push(start),
                Step::End => {
                    names = &names[..names.iter().take_while(|name| name.text.len() == depth).count()]
                }
                Step::Skip => {}
            }
        }
        self.trail.truncate(entered);
        Some(())
    }
}

/// Compiles a POSIX pattern, in which a backslash quotes, and is plain inside brackets. POSIX leaves
/// `\d` and `\w` undefined, so they have their usual meaning.
fn regex(pattern: &str) -> Result<regex::bytes::Regex, String> {
    let (mut translated, mut depth, mut at) = (String::from("^(?:"), 0, 0);
    while let Some(character) = pattern[at..].chars().next() {
        let mut length = character.len_utf8();
        match character {
            '\\' => {
                let quoted = pattern[at + 1..].chars().next().ok_or("it ends with a backslash")?;
                translated += &match quoted {
                    'd' | 'D' | 'w' | 'W' => format!(r"\{quoted}"),
                    _ => regex::escape(&quoted.to_string()),
                };
                length += quoted.len_utf8();
            }
            '[' => {
                length = bracket_end(pattern, at).ok_or("a `[` is never closed")? - at;
                let inside = pattern[at + 1..at + length - 1]
                    .replace('\\', r"\\")
                    .replace('&', r"\&")
                    .replace('~', r"\~");
                translated += &format!("[{}]", inside.replace('[', r"\[").replace(r"\[:", "[:"));
            }
            '(' if pattern[at + 1..].starts_with('?') => return Err("a `?` has nothing to repeat".into()),
            ')' if depth == 0 => return Err("a `)` closes nothing".into()),
            _ => translated.push(character),
        }
        depth += i32::from(character == '(') - i32::from(character == ')');
        at += length;
    }
    let built =
        regex::bytes::RegexBuilder::new(&(translated + ")")).unicode(false).size_limit(1 << 20).build();
    built.map_err(|error| match error {
        regex::Error::Syntax(report) => {
            report.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        }
        _ => "it is too complex; the limit is 1 MiB when compiled".to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn pattern() -> impl Strategy<Value = String> {
        let atom = prop::sample::select(vec!["a", "b", "ab", "c", "[ab]", "[a-c]", "$", "ba?"])
            .prop_map(String::from);
        atom.prop_recursive(3, 12, 3, |inner| {
            (prop::collection::vec(inner, 1..4), 0..4usize).prop_map(|(parts, form)| match form {
                0 => parts.concat(),
                1 => parts.join("|"),
                2 => format!("({})", parts.join("|")),
                _ => format!("({})?", parts.join("|")),
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn following_a_pattern_agrees_with_the_regex_crate(pattern in pattern(), names in prop::collection::vec("[abc]{1,4}", 0..30)) {
            prop_assert!(compile_finite(&pattern).is_some());
            let reference = regex::Regex::new(&format!("^(?:{pattern})")).unwrap();
            let expected: Vec<u32> = (0..).zip(&names).filter(|(_, name)| reference.is_match(name)).map(|(at, _)| at).collect();
            prop_assert_eq!(NameIndex::new(names.iter().map(String::as_str)).find(&pattern).unwrap().names, expected);
        }
    }

    #[test]
    fn dead_alternatives_are_found_by_both_engines() {
        let index = NameIndex::new(["ADDW", "ADDX", "SUBW"].into_iter());
        for pattern in ["ADD(W|Q|X)|MUL(W|X)|SUB", "ADD(W|Q|X).*|MUL(W|X)|SUB"] {
            let dead: Vec<_> =
                index.find(pattern).unwrap().dead.into_iter().map(|range| &pattern[range]).collect();
            assert_eq!(dead, ["Q", "MUL(W|X)"]);
        }
    }
}
