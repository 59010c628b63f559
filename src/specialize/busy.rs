//! Writes a busy time that depends on an immediate as a choice, with an arm for each time that it can have.
//!
//! Every output knows choices, and takes the worst arm where the immediate is unknown.

use super::bind::Binder;
use super::context::Exhausted;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::model::{Arm, Body, Check, Comparand, Condition, Fus, Phase, Test};
use crate::source::{Ident, Name};
use crate::syntax::ast;
use std::sync::Arc;

/// The time must have stopped changing at this value of the immediate.
const LARGEST_IMMEDIATE: i64 = 1024;
const MOST_ARMS: usize = 64;

/// `None` on overflow or division by zero.
fn value(formula: &Phase, immediate: i64, operands: &mut Vec<u32>) -> Option<i64> {
    match formula {
        Phase::Fixed(value) => Some((*value).into()),
        Phase::Operand(operand) => {
            operands.extend((!operands.contains(operand)).then_some(*operand));
            Some(immediate)
        }
        Phase::Binary(operator, sides) => {
            operator.apply(value(&sides.0, immediate, operands)?, value(&sides.1, immediate, operands)?)
        }
    }
}

impl Binder<'_, '_> {
    pub fn busy_by_operand(&mut self, syntax: &ast::Fus, fus: Fus, body: &mut Body) -> Result<(), Exhausted> {
        let mut formulas = Vec::new();
        for item in &syntax.items {
            let fixed = Some(Phase::Fixed(item.cycles as i32));
            formulas.extend(item.by_operand.as_ref().map_or(fixed, |it| Some(self.phase(it)?.0)));
        }
        // A rule skips an instruction that lacks its operand.
        if formulas.len() < syntax.items.len() {
            return Ok(());
        }
        self.cx.spend(LARGEST_IMMEDIATE as usize * formulas.len() / 8, syntax.span)?;
        let mut operands = Vec::new();
        let mut times = |immediate: i64| -> Option<Vec<u32>> {
            let own = formulas.iter().map(|formula| value(formula, immediate, &mut operands));
            own.map(|cycles| u32::try_from(cycles?.max(0)).ok().filter(|&it| it <= limits::CYCLES)).collect()
        };
        // The least immediate that has each set of times.
        let mut steps: Vec<(i64, Option<Vec<u32>>)> =
            (0..=LARGEST_IMMEDIATE).map(|it| (it, times(it))).collect();
        steps.dedup_by(|next, first| next.1 == first.1);
        let is_bounded = steps.last().is_some_and(|last| last.1 == times(i32::MAX.into()));
        let fault = match operands[..] {
            [_, _, ..] => "can depend on only one operand",
            _ if !is_bounded => "needs a bound, as in `min($n, 31)`",
            _ if steps.iter().any(|step| step.1.is_none()) => {
                "divides by zero, or is too large, for some immediate"
            }
            _ if steps.len() > MOST_ARMS => "can have at most 64 different values",
            _ => "",
        };
        if !fault.is_empty() {
            self.report(Diagnostic::new(Code::Fus, syntax.span, format!("a busy time {fault}")));
            return Ok(());
        }
        let mut arms = Vec::new();
        for (at, (_, times)) in steps.iter().enumerate() {
            let mut own = fus.clone();
            own.items.iter_mut().zip(times.iter().flatten()).for_each(|(item, &cycles)| item.cycles = cycles);
            let condition = steps.get(at + 1).map(|next| Condition {
                name: Ident { name: Name::NULL, span: syntax.span },
                test: Test::Check(Check::Immediate {
                    operand: operands[0],
                    value: Comparand::Below(next.0),
                    function: None,
                }),
            });
            arms.push(Arm { condition, body: Body { fus: vec![Arc::new(own)], ..Body::default() } });
        }
        match &mut arms[..] {
            [only] => body.fus.append(&mut only.body.fus),
            _ => body.choices.push(arms),
        }
        Ok(())
    }
}
