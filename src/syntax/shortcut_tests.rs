//! Holds `chunks`, `repeats`, `listed` and `shared_fields` to what the parser gives without them, on files that
//! are drawn at random and then, one time in three, damaged.

use super::ast::Item;
use super::{Context, Names, Savings, Shortcuts, parse_with};
use crate::id::Map;
use crate::limits;
use crate::source::FileId;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;

const CASES: u32 = 600;
const PLAIN: Shortcuts = Shortcuts { take_runs: false, chunk_tokens: None };

const INSTRUCTION_NAMES: &[&str] = &["A", "B1", "_long_name", "cpu", "instruction"];

/// What follows the name. Several differ only late, or hide a brace.
const INSTRUCTION_RESTS: &[&str] = &[
    "(R d(O), sp(I), ...) { subunit(s); derived(D); }",
    "(R d(O), sp(I), ...) { subunit(s, t); }",
    "(R d(O), R a) {}",
    "(R d(O), M m, ...(O)) { effects(load); tied(d, m.base); clears(d); }",
    "(R d(O), M in(I), to) { subunit(s); def(W, $d, @1); use(Rd, $in.base.x, $ to); effects(); }",
    "( R  d ,\r\n a_name_of_more_than_16_bytes(I) , ... ){def ( W , @0 ) ;clears(d, m.a);effects(load, store);}",
    "(R d (O), R e( I )) { def(W, $$1, @10, R:$d, $d.0, $d . e); }",
    "() {}",
    "(R d(O)) { /* } */ }",
];

const OTHER_ITEMS: &[&str] = &[
    "subunit s : \"A}\" (resource a; port p) {{ def(E1, $d); use(E2, $m.base.0); }}",
    "subunit t() { latency l(); };",
    "latency l() { if p { use(E1, $a . b); } else { def(E1 + 1, R:$x.y); } }",
    "latency instruction() { }",
    "instruction E() {} instruction X(R d(O)) { derived(D); def(W${x}, $d); }",
    "register r[0..7], q0..q3;",
    "register x[0..3] { constant[0..3] }; register clearing w[0..1];",
    "register_class R { r[0..3] }",
    "phases { F, E[1..4] }",
    "resource pool[0..9], g { a | b };",
    "cpu C { func_unit instruction u[0..2](a | b); issue s[0..1]; }",
    "cpu D { retire<2>; register_file F<8> { rename R(2); } idiom zero(m.index) A if p; }",
    "func_unit U() { subunit s(); }",
    "predicate p : [{ instruction A() {} }];",
    "import \"x.mdl\"",
    "expect A.d.e = 1",
    "expect legal { A, B1 }",
    "#![allow(unused-rule)]",
];

/// These parse, but have something to report.
const FAULTY_ITEMS: &[&str] = &[
    "instruction F(R d(X)) {} instruction G(R d(X)) {}",
    "#[allow(no-such-lint)] instruction L() {}",
    "instruction H() {} instruction I(..., R d) {} instruction J() { effects(lod); } instruction K() { res(W, $d); }",
    "register z[9..1];",
    "register y[0..99999];",
    "register a0..b3;",
    "latency big() { def(E1, $d, r:09); }",
];

const GAPS: &[&str] = &["", " ", "\r\n", "\t", "\u{A0}", "\u{B}", " // instruction A() {}\n", "/* ; */"];

const DAMAGE: &[&str] = &[
    "",
    ";",
    "{",
    "}",
    "(",
    ")",
    ",",
    ":",
    "$",
    ".",
    "..",
    "\"",
    "/*",
    "//",
    "9",
    "@",
    " ",
    "é",
    "\0",
    "instruction ",
];

#[derive(Debug)]
struct Case {
    text: String,
    /// The names that the ranges of earlier files have made.
    range_names: usize,
    chunk_tokens: usize,
}

fn items() -> impl Strategy<Value = String> {
    let gap = || prop_oneof![3 => Just("\n"), 1 => select(GAPS)];
    let lint = prop_oneof![4 => Just(""), 1 => Just("#[allow(unused-rule)] ")];
    let end = prop_oneof![4 => Just(String::new()), 1 => select(GAPS).prop_map(|gap| format!("{gap};"))];
    let instruction = (lint, select(INSTRUCTION_NAMES), select(INSTRUCTION_RESTS), end)
        .prop_map(|(lint, name, rest, end)| format!("{lint}instruction {name}{rest}{end}"));
    let plain = (select(INSTRUCTION_NAMES), select(INSTRUCTION_RESTS))
        .prop_map(|(name, rest)| format!("instruction {name}{rest}"));
    let run = prop::collection::vec(plain, 3..6).prop_map(|run| run.join("\n"));
    let item = prop_oneof![
        60 => instruction,
        10 => run,
        29 => select(OTHER_ITEMS).prop_map(|item| format!("{item} ")),
        1 => select(FAULTY_ITEMS).prop_map(String::from),
    ];
    prop::collection::vec((item, gap()).prop_map(|(item, gap)| item + gap), 4..24)
        .prop_map(|items| items.concat())
}

/// Puts `inserted` in place of some characters.
#[derive(Clone, Debug)]
struct Edit {
    place: Index,
    removed: usize,
    inserted: &'static str,
}

impl Edit {
    fn apply(&self, text: &str) -> String {
        let place = self.place.index(text.chars().count() + 1);
        let after = text.chars().skip(place + self.removed);
        text.chars().take(place).chain(self.inserted.chars()).chain(after).collect()
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let edit = (any::<Index>(), 0..3usize, select(DAMAGE)).prop_map(|(place, removed, inserted)| Edit {
        place,
        removed,
        inserted,
    });
    let edits = prop_oneof![2 => Just(Vec::new()), 1 => prop::collection::vec(edit, 1..3)];
    let range_names = prop_oneof![2 => Just(0), 1 => limits::RANGE_NAMES - 30..limits::RANGE_NAMES + 2];
    (items(), edits, range_names, 1..30usize).prop_map(|(text, edits, range_names, chunk_tokens)| Case {
        text: edits.iter().fold(text, |text, edit| edit.apply(&text)),
        range_names,
        chunk_tokens,
    })
}

struct Outcome {
    /// All that the parse leaves behind, a line for each part.
    lines: Vec<String>,
    has_errors: bool,
    savings: Savings,
}

fn outcome(case: &Case, shortcuts: Shortcuts) -> Outcome {
    let mut context = Context { range_names: case.range_names, ..Context::default() };
    let mut savings = Savings::default();
    let (items, errors) = parse_with(FileId(0), &case.text, &mut context, shortcuts, &mut savings);
    check_shared_fields(&items);
    let Context { names, lints, damage, range_names, .. } = context;
    let mut damaged: Vec<_> = damage.names.iter().map(|&name| &names[name]).collect();
    damaged.sort_unstable();
    let texts = name_texts(&names);
    let mut lines: Vec<_> = items.iter().map(|item| spell_names(&format!("{item:?}"), &texts)).collect();
    lines.extend(errors.iter().map(|error| format!("{error:?}")));
    lines.extend(lints.iter().map(|lint| format!("{lint:?}")));
    lines.push(format!("{damaged:?} {:?} {:?} {} {range_names}", damage.spans, damage.guesses, damage.total));
    Outcome { lines, has_errors: !errors.is_empty(), savings }
}

/// The text of each name by its number, read from the interner's `Debug` form.
fn name_texts(names: &Names) -> Vec<String> {
    let mut texts = Vec::new();
    for line in format!("{names:#?}").lines() {
        if line.trim_start().starts_with('"') {
            texts.push(line.trim().to_owned());
        }
    }
    texts
}

/// A shortcut may intern names in another order, so `Name(7)` is replaced by its text.
fn spell_names(debug: &str, texts: &[String]) -> String {
    let mut parts = debug.split("Name(");
    let mut spelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (number, rest) = part.split_once(')').unwrap_or_default();
        match number.parse::<usize>() {
            Ok(number) => spelled += &format!("{}{rest}", texts[number]),
            Err(_) => spelled += &format!("Name({part}"),
        }
    }
    spelled
}

/// Later passes take fields of the same identity to be the same in all but place.
fn check_shared_fields(items: &[Item]) {
    let mut by_identity = Map::default();
    for item in items {
        let Item::Instruction(instruction) = item else { continue };
        let fields = instruction.fields.iter();
        let fields: Vec<_> =
            fields.map(|field| (field.ty.name, field.name.map(|name| name.name), field.direction)).collect();
        assert_eq!(*by_identity.entry(instruction.fields.identity()).or_insert(fields.clone()), fields);
    }
}

/// How many cases were of a kind.
#[derive(Default)]
struct Tally(Cell<u32>);

impl Tally {
    fn count(&self, is_of_the_kind: bool) {
        self.0.set(self.0.get() + u32::from(is_of_the_kind));
    }

    #[track_caller]
    fn assert_percent(&self, least: u32) {
        assert!(self.0.get() * 100 >= least * CASES, "only {} cases of {CASES}", self.0.get());
    }
}

#[test]
fn shortcuts_give_what_the_plain_parser_gives() {
    let taken = Tally::default();
    let chunked = Tally::default();
    let both = Tally::default();
    let faulty = Tally::default();
    let chunked_despite_faults = Tally::default();
    let past_range_limit = Tally::default();
    let check = |case: Case| {
        let plain = outcome(&case, PLAIN);
        prop_assert_eq!(plain.savings.unparsed_instructions + plain.savings.parallel_chunks, 0);
        let chunk_tokens = Some(case.chunk_tokens);
        let with_runs = outcome(&case, Shortcuts { take_runs: true, ..PLAIN });
        let with_chunks = outcome(&case, Shortcuts { chunk_tokens, ..PLAIN });
        let with_both = outcome(&case, Shortcuts { take_runs: true, chunk_tokens });
        for fast in [&with_runs, &with_chunks, &with_both] {
            for (fast, plain) in fast.lines.iter().zip(&plain.lines) {
                prop_assert_eq!(fast, plain);
            }
            prop_assert_eq!(fast.lines.len(), plain.lines.len());
        }
        let is_chunked = with_chunks.savings.parallel_chunks > 1;
        taken.count(with_runs.savings.unparsed_instructions > 0);
        chunked.count(is_chunked);
        both.count(with_both.savings.unparsed_instructions > 0 && with_both.savings.parallel_chunks > 1);
        faulty.count(plain.has_errors);
        chunked_despite_faults.count(is_chunked && plain.has_errors);
        past_range_limit.count(plain.lines.iter().any(|line| line.contains("too many names")));
        Ok(())
    };
    // `PROPTEST_CASES` can ask for more.
    let count = Config::default().cases.max(CASES);
    let config =
        Config { cases: count, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    if let Err(failure) = TestRunner::new(config).run(&cases(), check) {
        panic!("{failure}");
    }
    taken.assert_percent(20);
    chunked.assert_percent(40);
    both.assert_percent(20);
    faulty.assert_percent(25);
    chunked_despite_faults.assert_percent(4);
    past_range_limit.assert_percent(4);
}
