//! Pairs each case of an instruction on the old side with those on the new that can occur with it.

use super::Side;
use super::conditions::{NormalForm, check_text};
use crate::id::OrderedMap;
use crate::model::{
    Assumed, Atom, Behavior, Case, Model, Part, Path, SchedClassId, Shape, Test, can_hold_together,
};
use std::rc::Rc;

/// What the behaviors of the two sides do under the same answers.
pub struct CasePair<'a> {
    /// As the descriptions spell them, such as `!IsZero`.
    pub answers: Vec<String>,
    pub paths: [Rc<[Path<'a>]>; 2],
}

/// A check in words that both sides share.
#[derive(PartialEq)]
struct Worded {
    text: String,
    pinned_operand: Option<String>,
}

impl Atom for Worded {
    fn excludes(&self, other: &Self) -> bool {
        self.pinned_operand.is_some() && self.pinned_operand == other.pinned_operand && self != other
    }
}

fn worded(model: &Model, shape: &Shape, test: &Test) -> Test<Worded> {
    let each = |parts: &[Test]| parts.iter().map(|part| worded(model, shape, part)).collect();
    match test {
        Test::All(parts) => Test::All(each(parts)),
        Test::Any(parts) => Test::Any(each(parts)),
        Test::Not(inner) => Test::Not(Box::new(worded(model, shape, inner))),
        Test::Check(check) => Test::Check(Worded {
            text: check_text(model, shape, check),
            pinned_operand: check.pinned_operand().map(|operand| shape.operand_name(&model.names, operand)),
        }),
    }
}

struct WordedCase<'a> {
    /// That all its answers are right.
    test: Test<Worded>,
    answers: Vec<String>,
    paths: Rc<[Path<'a>]>,
}

fn cases(side: Side<'_>, class: SchedClassId) -> Option<Vec<WordedCase<'_>>> {
    let model = side.model;
    let behaviors: Vec<&Behavior> = side.cpu.behaviors_of(class).collect();
    let mut cases = Vec::new();
    for case in Case::list(&behaviors).ok()? {
        let mut tests = Vec::new();
        let mut answers = Vec::new();
        for answer in &case.answers {
            let test = worded(model, model.class_shape(behaviors[0].class), &answer.condition.test);
            tests.push(if answer.holds { test } else { Test::Not(Box::new(test)) });
            answers.push(answer.condition.spelling(&model.names, answer.holds).into_owned());
        }
        cases.push(WordedCase { test: Test::All(tests), answers, paths: case.paths.into() });
    }
    Some(cases)
}

/// `None` if either side has too many cases.
pub fn pairs<'a>(sides: [Side<'a>; 2], classes: [SchedClassId; 2]) -> Option<Vec<CasePair<'a>>> {
    let old_cases = cases(sides[0], classes[0])?;
    let mut pairs = Vec::new();
    for new in cases(sides[1], classes[1])? {
        for old in &old_cases {
            if !can_hold_together(&[&old.test, &new.test].map(|what| Assumed { what, holds: true })) {
                continue;
            }
            let mut answers = new.answers.clone();
            answers.extend(old.answers.iter().filter(|answer| !new.answers.contains(answer)).cloned());
            pairs.push(CasePair { answers, paths: [old.paths.clone(), new.paths.clone()] });
        }
    }
    Some(pairs)
}

/// What serves where the cases are too many: each arm alone, beside the arms that have the same test.
pub fn arm_pairs<'a>(sides: [Side<'a>; 2], classes: [SchedClassId; 2]) -> Vec<CasePair<'a>> {
    let mut by_test = OrderedMap::<String, [Vec<Path>; 2]>::default();
    for (at, Side { model, cpu, .. }) in sides.into_iter().enumerate() {
        for behavior in cpu.behaviors_of(classes[at]) {
            behavior.body.walk_conditions(&mut |body, answers| {
                let test = NormalForm::of_answers(model, model.class_shape(behavior.class), answers).text();
                let path = Path { behavior, parts: vec![Part { body, is_certain: true }] };
                by_test.entry(test).or_default()[at].push(path);
            });
        }
    }
    let pair = |(test, paths): (String, [Vec<Path<'a>>; 2])| CasePair {
        answers: if test.is_empty() { Vec::new() } else { vec![test] },
        paths: paths.map(Rc::from),
    };
    by_test.into_iter().map(pair).collect()
}
