//! Looks a CPU's phases up, and works out what can be known of phase expressions.

use super::context::Context;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::model::{Machine, NamedPhase, Operator, Phase, Protection};
use crate::resolve::Program;
use crate::source::{Ident, Span};
use crate::syntax::ast::{Expr, ExprKind, OperandRef, PhaseRange};
use crate::syntax::formula::Function;
use std::sync::Arc;

pub(super) enum PhaseFault {
    /// The instruction lacks an operand, so the rule is dropped.
    Operand,
    UnknownPhase(Ident),
    ZeroDivisor(Span),
    Overflow(Span),
    Argument(Span, String),
}

impl Machine {
    pub(super) fn trail(&self, program: &Program) -> String {
        format!("on cpu `{}`", program.cpu_name(self.cpu))
    }

    /// Reports an unknown phase with `trail`.
    pub(super) fn phase(
        &self,
        cx: &mut Context,
        name: Ident,
        trail: &dyn Fn() -> String,
    ) -> Option<NamedPhase> {
        let found = self.phases.get(&name.name).copied();
        if found.is_none() {
            let error = cx.program.unknown(name, "phase", self.phases.keys().copied(), cx.out);
            cx.out.extend(error.map(|error| error.trail(trail())));
        }
        found
    }

    /// The values at the two ends of a declared range.
    pub(super) fn phase_range(&self, cx: &mut Context, range: PhaseRange) -> Option<(NamedPhase, i32)> {
        let program = cx.program;
        let [start, end] = [range.start, range.end.unwrap_or(range.start)]
            .map(|name| self.phase(cx, name, &|| self.trail(program)));
        let (start, end) = (start?, end?.value);
        if let Some(last) = range.end.filter(|_| end < start.value) {
            let error = Diagnostic::new(
                Code::Phase,
                range.start.span.to(last.span),
                "this range of phases runs backwards",
            );
            cx.out.push(error.trail(self.trail(program)));
        }
        Some((start, end))
    }

    pub(super) fn constant(&self, expr: &Expr) -> Option<(i32, Protection)> {
        let (phase, protection) = self.evaluate(expr, &|_| None).ok()?;
        Some((phase.fixed()?, protection))
    }

    /// The protection is that of the leftmost phase name.
    pub(super) fn evaluate(
        &self,
        expr: &Expr,
        operand: &dyn Fn(&OperandRef) -> Option<u32>,
    ) -> Result<(Phase, Protection), PhaseFault> {
        let mut protection = None;
        let phase = self.evaluate_part(expr, operand, &mut protection)?;
        if phase.fixed().is_some_and(|value| value.unsigned_abs() > limits::CYCLES) {
            return Err(PhaseFault::Overflow(expr.span));
        }
        Ok((phase, protection.unwrap_or_default()))
    }

    fn evaluate_part(
        &self,
        expr: &Expr,
        operand: &dyn Fn(&OperandRef) -> Option<u32>,
        protection: &mut Option<Protection>,
    ) -> Result<Phase, PhaseFault> {
        let (operator, sides) = match &expr.kind {
            ExprKind::Number(value) => return fixed(Some(*value), expr.span),
            ExprKind::Call(function, arguments) => {
                let phases =
                    arguments.iter().map(|argument| self.evaluate_part(argument, operand, protection));
                return apply(*function, phases.collect::<Result<_, _>>()?, expr.span);
            }
            ExprKind::Operand(reference) => {
                return operand(reference).map(Phase::Operand).ok_or(PhaseFault::Operand);
            }
            &ExprKind::Name(name) => {
                let phase = self
                    .phases
                    .get(&name)
                    .ok_or(PhaseFault::UnknownPhase(Ident { name, span: expr.span }))?;
                protection.get_or_insert(phase.protection);
                return Ok(Phase::Fixed(phase.value));
            }
            ExprKind::Binary(operator, sides) => (*operator, sides),
        };
        match (
            self.evaluate_part(&sides.0, operand, protection)?,
            self.evaluate_part(&sides.1, operand, protection)?,
        ) {
            (_, Phase::Fixed(0)) if operator == Operator::Divide => {
                Err(PhaseFault::ZeroDivisor(sides.1.span))
            }
            (Phase::Fixed(left), Phase::Fixed(right)) => {
                fixed(operator.apply(left.into(), right.into()), expr.span)
            }
            sides => Ok(Phase::Binary(operator, Arc::new(sides))),
        }
    }
}

fn fixed(value: Option<i64>, span: Span) -> Result<Phase, PhaseFault> {
    value.and_then(|value| i32::try_from(value).ok()).map(Phase::Fixed).ok_or(PhaseFault::Overflow(span))
}

fn apply(function: Function, phases: Vec<Phase>, span: Span) -> Result<Phase, PhaseFault> {
    if let Some(values) = phases.iter().map(|phase| phase.fixed().map(i64::from)).collect::<Option<Vec<_>>>()
    {
        return fixed(
            Some(function.apply(&values).map_err(|fault| PhaseFault::Argument(span, fault))?),
            span,
        );
    }
    let binary = |operator, left, right| Phase::Binary(operator, Arc::new((left, right)));
    let greater = |left, right| binary(Operator::Maximum, left, right);
    let negated = |phase: Phase| binary(Operator::Subtract, Phase::Fixed(0), phase);
    let result = match function {
        Function::Max => phases.into_iter().reduce(greater),
        Function::Min => phases.into_iter().map(negated).reduce(greater).map(negated),
        _ => None,
    };
    result.ok_or_else(|| {
        PhaseFault::Argument(span, format!("`{}` cannot depend on an operand", function.name()))
    })
}
