//! Patterns are drawn as trees, which a brute-force matcher reads without any parser.

use super::NameIndex;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Clone, Debug)]
enum Shape {
    /// One of `bytes`.
    Atom {
        text: &'static str,
        bytes: &'static str,
    },
    Start,
    End,
    Sequence(Vec<Shape>),
    Choice(Vec<Shape>),
    Repeat(Box<Shape>, Count),
}

#[derive(Clone, Copy, Debug)]
struct Count {
    text: &'static str,
    least: usize,
    most: usize,
}

const LONGEST_NAME: usize = 5;
/// More rounds than this can only add empty ones.
const MANY: usize = LONGEST_NAME + 3;

fn shapes() -> impl Strategy<Value = Shape> {
    let atom = |text, bytes| Just(Shape::Atom { text, bytes });
    let leaf = prop_oneof![
        6 => atom("a", "a"),
        6 => atom("b", "b"),
        3 => atom("c", "c"),
        2 => atom("x", ""),
        3 => Just(Shape::Sequence(vec![Shape::Atom { text: "a", bytes: "a" }, Shape::Atom { text: "b", bytes: "b" }])),
        1 => atom("[ab]", "ab"),
        1 => atom("[^a]", "bc"),
        1 => atom(".", "abc"),
        1 => Just(Shape::Start),
        2 => Just(Shape::End),
        1 => Just(Shape::Sequence(Vec::new())),
    ];
    let counts = vec![
        Count { text: "?", least: 0, most: 1 },
        Count { text: "*", least: 0, most: MANY },
        Count { text: "+", least: 1, most: MANY },
        Count { text: "{0}", least: 0, most: 0 },
        Count { text: "{2}", least: 2, most: 2 },
        Count { text: "{2,}", least: 2, most: MANY },
        Count { text: "{0,2}", least: 0, most: 2 },
        Count { text: "{1,3}", least: 1, most: 3 },
    ];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(Shape::Sequence),
            prop::collection::vec(inner.clone(), 2..4).prop_map(Shape::Choice),
            (inner, prop::sample::select(counts.clone()))
                .prop_map(|(shape, count)| Shape::Repeat(Box::new(shape), count)),
        ]
    })
}

struct Written<'s> {
    text: String,
    alternatives: Vec<Placed<'s>>,
}

struct Placed<'s> {
    shape: &'s Shape,
    text: Range<usize>,
}

impl<'s> Written<'s> {
    fn new(shape: &'s Shape) -> Self {
        let mut written = Written { text: String::new(), alternatives: Vec::new() };
        written.bare(shape);
        written.alternatives.sort_by_key(|alternative| alternative.text.start);
        written
    }

    fn bare(&mut self, shape: &'s Shape) {
        match shape {
            Shape::Atom { text, .. } => self.text += text,
            Shape::Start => self.text += "^",
            Shape::End => self.text += "$",
            Shape::Sequence(parts) => {
                for part in parts {
                    self.part(part, matches!(part, Shape::Choice(_)));
                }
            }
            Shape::Choice(parts) => {
                for part in parts {
                    let start = self.text.len();
                    self.part(part, matches!(part, Shape::Choice(_)));
                    self.alternatives.push(Placed { shape: part, text: start..self.text.len() });
                    self.text += "|";
                }
                self.text.pop();
            }
            Shape::Repeat(part, count) => {
                self.part(part, !matches!(**part, Shape::Atom { .. }));
                self.text += count.text;
            }
        }
    }

    fn part(&mut self, shape: &'s Shape, in_parentheses: bool) {
        if !in_parentheses {
            return self.bare(shape);
        }
        self.text += "(";
        self.bare(shape);
        self.text += ")";
    }
}

/// A way to read the start of a name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Reading {
    length: usize,
    passed_watched: bool,
}

/// Every way to go on from `before` through `shape`.
fn read(shape: &Shape, name: &str, watched: &Shape, before: &BTreeSet<Reading>) -> BTreeSet<Reading> {
    let mut after = BTreeSet::new();
    match shape {
        _ if before.is_empty() => {}
        Shape::Atom { bytes, .. } => {
            for reading in before {
                if name[reading.length..].starts_with(|next| bytes.contains(next)) {
                    after.insert(Reading { length: reading.length + 1, ..*reading });
                }
            }
        }
        Shape::Start => after.extend(before.iter().filter(|reading| reading.length == 0)),
        Shape::End => after.extend(before.iter().filter(|reading| reading.length == name.len())),
        Shape::Sequence(parts) => {
            after = before.clone();
            for part in parts {
                after = read(part, name, watched, &after);
            }
        }
        Shape::Choice(parts) => after.extend(parts.iter().flat_map(|part| read(part, name, watched, before))),
        Shape::Repeat(part, count) => {
            let mut round = before.clone();
            for done in 0..=count.most {
                if done >= count.least {
                    if round.is_subset(&after) {
                        break;
                    }
                    after.extend(&round);
                }
                round = read(part, name, watched, &round);
            }
        }
    }
    if std::ptr::eq(shape, watched) {
        return after.into_iter().map(|reading| Reading { passed_watched: true, ..reading }).collect();
    }
    after
}

fn uses(pattern: &Shape, name: &str, part: &Shape) -> bool {
    let start = BTreeSet::from([Reading::default()]);
    read(pattern, name, part, &start).iter().any(|reading| reading.passed_watched)
}

fn names() -> impl Strategy<Value = Vec<String>> {
    let letter = prop::sample::select(vec!['a', 'b', 'c']);
    let name = prop::collection::vec(letter, 0..=LONGEST_NAME).prop_map(String::from_iter);
    prop::collection::vec(name, 0..10)
}

/// `PROPTEST_CASES` can ask for more cases.
fn runner(least: u32) -> TestRunner {
    let cases = Config::default().cases.max(least);
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

fn positions(names: &[String], test: impl Fn(&str) -> bool) -> Vec<u32> {
    (0..names.len() as u32).filter(|&position| test(&names[position as usize])).collect()
}

#[test]
fn matches_and_dead_alternatives_agree_with_brute_force() {
    const CASES: u32 = 2000;
    let mixed_under_repeats = Cell::new(0);
    let check = |(shape, names): (Shape, Vec<String>)| {
        let written = Written::new(&shape);
        let pattern = &written.text;
        let index = NameIndex::new(names.iter().map(String::as_str));
        let found = index.find(pattern).unwrap();
        let expected = positions(&names, |name| uses(&shape, name, &shape));
        prop_assert_eq!(&found.names, &expected, "{}", pattern);
        prop_assert_eq!(&index.matches(pattern).unwrap(), &expected, "{}", pattern);

        let mut dead = Vec::new();
        for alternative in &written.alternatives {
            if !names.iter().any(|name| uses(&shape, name, alternative.shape)) {
                dead.push(alternative.text.clone());
            }
        }
        let mut outermost = dead.clone();
        outermost.dedup_by(|inner, outer| inner.end <= outer.end);
        prop_assert_eq!(&found.dead, &outermost, "{}", pattern);
        let narrowing = NameIndex { short_walk: 0, ..NameIndex::new(names.iter().map(String::as_str)) };
        let narrowed = narrowing.find(pattern).unwrap();
        prop_assert_eq!((&narrowed.names, &narrowed.dead), (&expected, &outermost), "{}", pattern);
        let has_repeated_group = [")*", ")+", "){", ")?"].iter().any(|end| pattern.contains(end));
        if has_repeated_group && !dead.is_empty() && dead.len() < written.alternatives.len() {
            mixed_under_repeats.set(mixed_under_repeats.get() + 1);
        }
        Ok(())
    };
    runner(CASES).run(&(shapes(), names()), check).unwrap();
    assert!(mixed_under_repeats.get() > CASES / 20, "only {} hard cases", mixed_under_repeats.get());
}

fn dead<'p>(pattern: &'p str, names: &[&str]) -> Vec<&'p str> {
    let found = NameIndex::new(names.iter().copied()).find(pattern).unwrap();
    found.dead.into_iter().map(|range| &pattern[range]).collect()
}

#[test]
fn the_outermost_dead_alternatives_are_reported() {
    let names = ["ADDW", "ADDX", "SUBW", "A_B_X"];
    assert_eq!(dead("ADD(W|Q|X)|MUL(W|X)|SUB", &names), ["Q", "MUL(W|X)"]);
    assert_eq!(dead("ADD(W|Q|X).*|MUL(W|X)|SUB", &names), ["Q", "MUL(W|X)"]);
    assert_eq!(dead("ADD(W|Q)?", &names), ["Q"]);
    assert_eq!(dead("((A|B|C)_)+X$", &names), ["C"]);
    assert_eq!(dead("(A|D|Q)+W", &names), ["Q"]);
    assert_eq!(dead(r"\A[\&D]D(\.|W|é)", &names), [r"\.", "é"]);
}

#[test]
fn backslashes_and_brackets_are_read_as_in_posix() {
    let names = ["a", "b", "n", "7", "\\", "]", "[", "&", "-", ".", "aaaaaaaaaaaa"];
    let index = NameIndex::new(names.into_iter());
    let cases = [
        (r"\n", "n"),
        (r"\.", "."),
        (r"\\", r"\"),
        (r"\d", "7"),
        (r"[\n]", r"n \"),
        ("[]b]", "b ]"),
        ("[[b]", "b ["),
        ("[b&&n]", "b n &"),
        ("[b-]", "b -"),
        ("[^][:alnum:].]", r"\ [ & -"),
        ("a{12}", "aaaaaaaaaaaa"),
    ];
    for (pattern, expected) in cases {
        let found: Vec<_> = index.matches(pattern).unwrap().iter().map(|&at| names[at as usize]).collect();
        assert_eq!(found.join(" "), expected, "{pattern}");
    }
}

#[test]
fn a_bad_pattern_is_told_what_is_wrong() {
    let long_name = "a".repeat(1000);
    let index = NameIndex::new([long_name.as_str()].into_iter());
    let cases = [
        ("a(", "unclosed group"),
        ("a)", "a `)` closes nothing"),
        ("[a", "a `[` is never closed"),
        ("a\\", "it ends with a backslash"),
        ("(?i)a", "a `?` has nothing to repeat"),
        ("*a", "repetition operator missing expression"),
        ("[b-a]", "invalid character class range"),
        ("a{2,1}", "invalid repetition count range"),
        ("a{1000}{1000}", "it is too complex"),
        ("(){4000000000}", "it is too complex"),
        ("(.?){9000}[^a]", "it is too complex"),
        (&"a".repeat(20_000), "it is too long"),
    ];
    for (pattern, message) in cases {
        let error = index.find(pattern).unwrap_err();
        assert!(error.starts_with(message), "{pattern}: {error}");
    }
}

#[test]
fn deep_and_ambiguous_patterns_are_matched() {
    let names: Vec<_> = (1..=40).map(|length| "a".repeat(length)).collect();
    let index = NameIndex::new(names.iter().map(String::as_str));
    let nested = |close: &str| format!("{}a{}$", "(".repeat(4000), close.repeat(4000));
    assert_eq!(index.find(&nested(")")).unwrap().names.len(), 1);
    assert_eq!(index.find(&nested(")+")).unwrap().names.len(), 40);
    assert_eq!(index.find(&nested("|b)")).unwrap().dead.len(), 4000);
    assert_eq!(index.find(&format!("{}b", "(a|a)?".repeat(100))).unwrap().names.len(), 0);
}

#[test]
fn the_work_for_a_word_after_a_wildcard_does_not_grow_with_the_names() {
    let names: Vec<_> = (1..=10_000).map(|number| format!("OP{number}_X{number}_Y{}", number % 7)).collect();
    let [few, many] = [1000, 10_000].map(|count| NameIndex::new(names[..count].iter().map(String::as_str)));
    for (pattern, numbers) in [
        (".*_X12_Y5$", &[12][..]),
        (".*_X12_", &[12]),
        ("OP[0-9]+_X12_Y[0-9]", &[12]),
        (".*_(X12_|X700_)Y.$", &[12, 700]),
        (".*P12_.*|.*X700_Y0$", &[12, 700]),
    ] {
        let [among_few, among_many] = [&few, &many].map(|index| index.find(pattern).unwrap());
        assert_eq!(Vec::from_iter(among_many.names.iter().map(|position| position + 1)), numbers);
        assert_eq!(among_few.effort, among_many.effort, "{pattern}");
    }
}

#[test]
fn any_text_is_matched_or_refused() {
    let index = NameIndex::new(["", "a", "ab", "a1", "é"].into_iter());
    let pieces = r"a b 1 , é \ \w ( ) | [ ] [: :] alpha ^ $ . - & ? * + { }".split(' ').collect::<Vec<_>>();
    let texts = prop::collection::vec(prop::sample::select(pieces), 0..10).prop_map(|pieces| pieces.concat());
    let check = |pattern: String| {
        match index.find(&pattern) {
            Ok(found) => prop_assert!(found.dead.into_iter().all(|range| pattern.get(range).is_some())),
            Err(message) => prop_assert!(!message.is_empty() && !message.contains('\n')),
        }
        Ok(())
    };
    runner(3000).run(&texts, check).unwrap();
}
