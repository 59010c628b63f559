//! A class's cases as the arms of a variant, of which the first true one wins.

use super::Export;
use crate::model::{Behavior, Case, Check, Comparand, Condition, MOST_CASES, Operator, Phase, Test};
use crate::source::Span;

pub fn list<'a>(export: &mut Export, behaviors: &[&'a Behavior]) -> Vec<Case<'a>> {
    let mut cases = Case::list(behaviors).unwrap_or_else(|first| {
        let cause = format!("these conditions combine into more than {MOST_CASES} cases");
        export.approximate(first.name.span, &cause, "the worst case");
        vec![Case::any_arm(behaviors)]
    });
    for case in &mut cases {
        if case.paths.iter().any(|path| path.can_run()) {
            case.paths.retain(|path| path.can_run());
        }
    }
    cases
}

impl<'a> Case<'a> {
    /// What an arm must test, since the arms before it have ruled out the conditions that fail here.
    pub(super) fn holding(&self) -> impl Iterator<Item = &'a Condition> {
        self.answers.iter().filter(|answer| answer.holds).map(|answer| answer.condition)
    }

    /// The latest or the earliest value of a phase. Reports one that has no such bound.
    pub(super) fn bound(&self, export: &mut Export, phase: &Phase, latest: bool, span: Span) -> i64 {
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
                let known = self.holding().find_map(|condition| value_under(&condition.test, *operand));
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
