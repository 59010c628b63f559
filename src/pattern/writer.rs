//! Writes patterns that match exactly a given set of instructions.

use crate::id::OrderedMap;

/// A longer pattern is split, so that it stays legible and fits a line.
const LONGEST: usize = 90;

pub struct PatternWriter<'a> {
    /// All names in byte order, and where each instruction stands among them.
    sorted: Vec<&'a str>,
    places: Vec<usize>,
}

impl<'a> PatternWriter<'a> {
    pub fn new(names: Vec<&'a str>) -> Self {
        let mut sorted = names.clone();
        sorted.sort_unstable();
        Self {
            places: names.iter().map(|name| sorted.partition_point(|other| other < name)).collect(),
            sorted,
        }
    }

    pub fn write(&self, instructions: impl Iterator<Item = u32>) -> Vec<String> {
        let mut members: Vec<usize> =
            instructions.map(|instruction| self.places[instruction as usize]).collect();
        members.sort_unstable();
        let mut stems: Vec<(&str, String)> = Vec::new();
        if !members.is_empty() {
            self.split(&members, &mut stems);
        }
        // Stems that go on alike share a pattern: `(ADD|SUB)32r[ri]$`.
        let mut by_tail: OrderedMap<String, Vec<&str>> = OrderedMap::default();
        stems.into_iter().for_each(|(stem, tail)| by_tail.entry(tail).or_default().push(stem));
        let mut patterns = Vec::new();
        for (tail, mut stems) in by_tail.iter().map(|(tail, stems)| (tail, &stems[..])) {
            while !stems.is_empty() {
                let fit = |&count: &usize| either(&stems[..count]).len() + tail.len() <= LONGEST;
                let (now, later) = stems.split_at((2..=stems.len()).take_while(fit).last().unwrap_or(1));
                patterns.push(format!(
                    "\"{}{tail}\"",
                    if now == [""] && tail.is_empty() { ".".to_owned() } else { either(now) }
                ));
                stems = later;
            }
        }
        patterns
    }

    fn shared_length(&self, members: &[usize]) -> usize {
        shared_prefix(self.sorted[members[0]], self.sorted[members[members.len() - 1]])
    }

    /// The members in runs that agree in the byte at `depth`.
    fn branches<'m>(&self, members: &'m [usize], depth: usize) -> impl Iterator<Item = &'m [usize]> {
        members.chunk_by(move |&a, &b| {
            self.sorted[a].as_bytes().get(depth) == self.sorted[b].as_bytes().get(depth)
        })
    }

    /// Whether there are several members, and no other name starts with their first `depth` bytes.
    fn is_whole(&self, members: &[usize], depth: usize) -> bool {
        let (first, last) = (members[0], members[members.len() - 1]);
        let outside = |place: Option<usize>| {
            place
                .and_then(|place| self.sorted.get(place))
                .is_none_or(|name| !name.starts_with(&self.sorted[first][..depth]))
        };
        members.len() > 1
            && last - first + 1 == members.len()
            && outside(first.checked_sub(1))
            && outside(Some(last + 1))
    }

    fn split(&self, members: &[usize], stems: &mut Vec<(&'a str, String)>) {
        const SHORTEST_STEM: usize = 3;
        let depth = self.shared_length(members);
        let tail = (depth >= SHORTEST_STEM || members.len() == 1 || self.is_whole(members, depth))
            .then(|| self.tail(members, depth));
        match tail.filter(|tail| depth + tail.len() <= LONGEST || members.len() == 1) {
            Some(tail) => stems.push((&self.sorted[members[0]][..depth], tail)),
            None => self.branches(members, depth).for_each(|branch| self.split(branch, stems)),
        }
    }

    /// What follows the `depth` bytes that the members share.
    fn tail(&self, members: &[usize], depth: usize) -> String {
        if members.len() == 1 || self.is_whole(members, depth) {
            return if members.len() == 1 { "$" } else { "" }.to_owned();
        }
        let mut by_tail: OrderedMap<String, Vec<&str>> = OrderedMap::default();
        for branch in self.branches(members, depth) {
            let end = self.shared_length(branch);
            by_tail.entry(self.tail(branch, end)).or_default().push(&self.sorted[branch[0]][depth..end]);
        }
        let alternatives: Vec<String> =
            by_tail.into_iter().map(|(tail, stems)| either(&stems) + &tail).collect();
        if let [only] = &alternatives[..] {
            return only.clone();
        }
        either(&alternatives.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

fn shared_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// Any one of some patterns that have no `|` outside parentheses, with a common plain ending taken out.
fn either(words: &[&str]) -> String {
    let is_shared = |(a, b): &(u8, u8)| a == b && !b")]?".contains(a);
    let shared = |word: &&str| words[0].bytes().rev().zip(word.bytes().rev()).take_while(is_shared).count();
    let ending = words.iter().map(shared).min().unwrap_or(0);
    let starts: Vec<&str> = words.iter().map(|word| &word[..word.len() - ending]).collect();
    if words.len() == 1 { words[0].to_owned() } else { group(&starts) + &words[0][words[0].len() - ending..] }
}

fn group(alternatives: &[&str]) -> String {
    let present: Vec<&str> = alternatives.iter().copied().filter(|text| !text.is_empty()).collect();
    let optional = if present.len() < alternatives.len() { "?" } else { "" };
    let is_letter = |text: &&str| text.len() == 1 && *text != "$";
    match present[..] {
        [only] if is_letter(&only) => format!("{only}{optional}"),
        _ if present.iter().all(is_letter) => format!("[{}]{optional}", present.concat()),
        _ => format!("({}){optional}", present.join("|")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2), failure_persistence: None, cases: 100, ..Default::default() })]
        #[test]
        fn patterns_match_their_set_and_nothing_else(names in prop::collection::btree_map("(ADD|SUB|A)[rm8]{0,3}", any::<bool>(), 1..60)) {
            let writer = super::PatternWriter::new(names.keys().map(String::as_str).collect());
            let patterns = writer.write((0..).zip(names.values()).filter(|entry| *entry.1).map(|entry| entry.0));
            let set = regex::RegexSet::new(patterns.iter().map(|pattern| format!("^(?:{})", pattern.trim_matches('"')))).unwrap();
            for (name, member) in &names {
                prop_assert_eq!(set.is_match(name), *member, "{} {:?}", name, patterns);
            }
        }
    }
}
