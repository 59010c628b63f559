//! Flattens the run-time choices of a class's behaviors into cases, of which the first true one wins.

use super::Export;
use crate::resolve::predicates::{Check, Comparand};
use crate::source::Span;
use crate::specialize::{Behavior, Body, Phase, Test};
use crate::syntax::ast::{Ident, Operator};

const MOST_CASES: usize = 64;

pub struct Case<'a> {
    /// All must hold; empty in the last case.
    pub tests: Vec<&'a (Ident, Test)>,
    pub paths: Vec<Path<'a>>,
}

/// What applies of one behavior.
pub struct Path<'a> {
    pub behavior: &'a Behavior,
    /// Each with whether it surely applies.
    pub parts: Vec<(&'a Body, bool)>,
}

type Assumption<'a> = (&'a (Ident, Test), bool);

pub fn flatten<'a>(export: &mut Export, behaviors: &[&'a Behavior]) -> Vec<Case<'a>> {
    let (mut cases, mut pending) = (Vec::new(), vec![Vec::<Assumption>::new()]);
    while let Some(assumed) = pending.pop() {
        let mut open = None;
        let paths = behaviors.iter().map(|&behavior| {
            let mut parts = Vec::new();
            follow(&behavior.body, &assumed, &mut parts, &mut open);
            Path { behavior, parts }
        });
        let paths = paths.collect();
        let Some(test) = open else {
            // The cases before this one have ruled out the tests that are false here.
            let tests = assumed.iter().filter(|entry| entry.1).map(|entry| entry.0).collect();
            cases.push(Case { tests, paths });
            continue;
        };
        if cases.len() + pending.len() + 2 > MOST_CASES {
            let cause = format!("these conditions combine into more than {MOST_CASES} cases");
            export.approximate(
                assumed.first().map_or(test, |first| first.0).0.span,
                &cause,
                "the worst case",
            );
            return vec![Case {
                tests: Vec::new(),
                paths: behaviors.iter().copied().map(every_arm).collect(),
            }];
        }
        pending.extend([false, true].map(|holds| [&assumed[..], &[(test, holds)]].concat()));
    }
    cases
}

/// Gathers the parts that `assumed` selects, and the first test that it leaves open.
fn follow<'a>(
    body: &'a Body,
    assumed: &[Assumption],
    parts: &mut Vec<(&'a Body, bool)>,
    open: &mut Option<&'a (Ident, Test)>,
) {
    parts.push((body, true));
    for choice in &body.choices {
        for arm in choice {
            let known = |test: &(Ident, Test)| assumed.iter().find(|it| it.0.1 == test.1).map(|it| it.1);
            match arm.test.as_ref().map_or(Some(true), known) {
                Some(false) => continue,
                Some(true) => follow(&arm.body, assumed, parts, open),
                None => *open = open.or(arm.test.as_ref()),
            }
            break;
        }
    }
}

fn every_arm(behavior: &Behavior) -> Path<'_> {
    let mut parts = Vec::new();
    behavior.body.walk(&mut |body| parts.push((body, parts.is_empty())));
    Path { behavior, parts }
}

impl Case<'_> {
    /// The latest or the earliest value of a phase. Reports one that has no such bound.
    pub fn bound(&self, export: &mut Export, phase: &Phase, latest: bool, span: Span) -> i64 {
        if let Phase::Fixed(value) = phase {
            return (*value).into();
        }
        let (low, high) = self.range(phase);
        let value = if latest { high } else { low };
        if low != high && value.abs() > i16::MAX.into() {
            let message =
                "this phase depends on an operand and has no bound, so LLVM's tables cannot hold it";
            export.refuse(span, message, "test the operand with `if`, and give each arm a constant phase");
            return 0;
        }
        if low != high {
            export.approximate(span, "LLVM cannot compute a phase from an operand", "the worst case");
        }
        value
    }

    fn range(&self, phase: &Phase) -> (i64, i64) {
        let (least, most) = (i32::MIN.into(), i32::MAX.into());
        let (low, high) = match phase {
            Phase::Fixed(value) => ((*value).into(), (*value).into()),
            Phase::Operand(operand) => {
                let known = self.tests.iter().find_map(|test| value_under(&test.1, *operand));
                known.map_or((least, most), |value| (value, value))
            }
            Phase::Binary(operator, sides) => {
                let ((a, b), (c, d)) = (self.range(&sides.0), self.range(&sides.1));
                let apply = |(left, right): (i64, i64)| match operator {
                    Operator::Add => left + right,
                    Operator::Subtract => left - right,
                    Operator::Multiply => left * right,
                    Operator::Divide => left / if right == 0 { 1 } else { right },
                    Operator::Maximum => left.max(right),
                };
                // A quotient is greatest where the divisor is nearest to zero.
                let rights = [c, d, 1.clamp(c, d), (-1).clamp(c, d)];
                let corners = rights.into_iter().flat_map(|right| [(a, right), (b, right)]).map(apply);
                corners.fold((i64::MAX, i64::MIN), |(low, high), value| (low.min(value), high.max(value)))
            }
        };
        (low.clamp(least, most), high.clamp(least, most))
    }
}

/// The value that an immediate must have for `test` to hold.
fn value_under(test: &Test, wanted: u32) -> Option<i64> {
    match test {
        Test::All(parts) => parts.iter().find_map(|part| value_under(part, wanted)),
        Test::Check(Check::Immediate { operand, value: Comparand::Number(value), function: None }) => {
            (*operand == wanted).then_some(*value)
        }
        _ => None,
    }
}
