//! Fills a CPU's constants and a template's `int` parameters into copies of its rules and resources.

use super::context::Context;
use crate::diagnostic::Diagnostics;
use crate::model::{Bypass, CpuId};
use crate::resolve::Program;
use crate::syntax::ast::{self, Count, Expr, ExprKind, Header, ResourceShape};
use crate::syntax::formula::{Evaluator, Function, Known, Numbers, Open, Quantity};
use std::borrow::Cow;
use std::sync::Arc;

/// The numbers that one instance of a template knows.
pub(super) struct Filler<'a> {
    cpu: CpuId,
    constants: &'a Numbers,
    parameters: Numbers,
}

impl<'a> Filler<'a> {
    pub fn of_cpu(cx: &Context<'a>, cpu: CpuId) -> Self {
        Filler { cpu, constants: &cx.program.cpus[cpu].constants, parameters: Numbers::default() }
    }

    /// `value` gives the argument at a position; `None` if it was an error.
    pub fn of_template(
        cx: &Context<'a>,
        cpu: CpuId,
        header: &Header,
        value: impl Fn(usize) -> Option<i64>,
    ) -> Self {
        let mut filler = Self::of_cpu(cx, cpu);
        for (position, parameter) in header.parameters.iter().enumerate() {
            if parameter.kind == ast::ParameterKind::Int {
                filler
                    .parameters
                    .insert(parameter.name.name, value(position).map_or(Known::Faulty, Known::Number));
            }
        }
        filler
    }

    fn is_empty(&self) -> bool {
        self.constants.is_empty() && self.parameters.is_empty()
    }

    fn knows(&self, name: ast::Ident) -> bool {
        self.parameters.contains_key(&name.name) || self.constants.contains_key(&name.name)
    }

    /// "on cpu `C`, with lanes = 4".
    fn trail(&self, cx: &Context, formula: &Expr) -> String {
        let mut trail = format!("on cpu `{}`", cx.program.cpu_name(self.cpu));
        let mut values = crate::id::OrderedSet::default();
        for name in formula.names() {
            if let Some(Known::Number(value)) =
                self.parameters.get(&name.name).or(self.constants.get(&name.name))
            {
                values.insert(format!("{} = {value}", cx.program.text(name)));
            }
        }
        if !values.is_empty() {
            trail += &format!(", with {}", Vec::from_iter(values).join(", "));
        }
        trail
    }

    /// `None` after an error.
    pub fn evaluate(&self, cx: &mut Context, formula: &Expr) -> Option<i64> {
        let program = cx.program;
        // `resolve` has reported a name that no CPU has.
        let is_defined =
            |name: &ast::Ident| self.knows(*name) || program.constant_names.contains_key(&name.name);
        if !formula.names().iter().all(is_defined) {
            return None;
        }
        let mut errors = Vec::new();
        let scopes = &[&self.parameters, self.constants];
        let value = Evaluator { names: &program.names, scopes, errors: &mut errors }.evaluate(formula);
        for error in errors {
            cx.out.push(error.trail(self.trail(cx, formula)));
        }
        value
    }

    fn settle(&self, cx: &mut Context, open: &Open) -> i32 {
        let Some(value) = self.evaluate(cx, &open.formula) else { return 1 };
        open.place.admit(value, open.formula.span).unwrap_or_else(|error| {
            cx.out.push(error.trail(self.trail(cx, &open.formula)));
            1
        })
    }

    fn has_numbers(&self, phase: &Expr) -> bool {
        !self.is_empty() && phase.names().into_iter().any(|name| self.knows(name))
    }

    fn is_number(&self, formula: &Expr) -> bool {
        formula.names().into_iter().all(|name| self.knows(name)) && !formula.has_operand()
    }

    /// With each part worked out that names no phase and no operand.
    fn phase(&self, cx: &mut Context, phase: &Expr) -> Expr {
        if self.has_numbers(phase) && self.is_number(phase) {
            return Expr { kind: ExprKind::Number(self.evaluate(cx, phase).unwrap_or(1)), ..*phase };
        }
        let kind = match &phase.kind {
            ExprKind::Binary(operator, sides) => {
                ExprKind::Binary(*operator, Box::new((self.phase(cx, &sides.0), self.phase(cx, &sides.1))))
            }
            // The other value may not exist.
            ExprKind::Call(Function::If(relation), arguments)
                if arguments[..2].iter().all(|it| self.is_number(it)) =>
            {
                let [left, right] = [0, 1].map(|at| self.evaluate(cx, &arguments[at]).unwrap_or(1));
                return self.phase(cx, &arguments[if relation.holds(left, right) { 2 } else { 3 }]);
            }
            ExprKind::Call(function, arguments) => {
                ExprKind::Call(*function, arguments.iter().map(|it| self.phase(cx, it)).collect())
            }
            other => other.clone(),
        };
        Expr { kind, ..*phase }
    }

    pub fn rule(&self, cx: &mut Context, written: &Arc<ast::Rule>) -> Arc<ast::Rule> {
        let counted = |claim: &ast::Claim| match claim.count {
            Count::Attribute(name) if self.knows(name) => Some(Expr::of_name(name)),
            _ => None,
        };
        if written.open.is_empty()
            && !self.has_numbers(&written.phase)
            && written.claims.iter().all(|it| counted(it).is_none())
        {
            return written.clone();
        }
        let mut rule = ast::Rule { phase: self.phase(cx, &written.phase), ..ast::Rule::clone(written) };
        for (at, claim) in written.claims.iter().enumerate() {
            rule.open.extend(counted(claim).map(|formula| Open { place: Quantity::Count(at), formula }));
        }
        for open in std::mem::take(&mut rule.open) {
            let value = self.settle(cx, &open);
            match open.place {
                Quantity::Cycles => rule.cycles = value as u32,
                Quantity::Copies => rule.repeat.0 = value as u32,
                Quantity::Step => rule.repeat.1 = value as u32,
                Quantity::Count(at) => rule.claims[at].count = Count::Literal(value as u32),
                _ => {
                    rule.bypass =
                        rule.bypass.map(|it| Arc::new(Bypass { tags: it.tags.clone(), cycles: value }))
                }
            }
        }
        Arc::new(rule)
    }

    pub fn fus(&self, cx: &mut Context, written: &Arc<ast::Fus>) -> Arc<ast::Fus> {
        let mut starts = written.items.iter().flat_map(|item| item.expressions());
        if written.open.is_empty() && !starts.any(|start| self.has_numbers(start)) {
            return written.clone();
        }
        let mut fus = ast::Fus::clone(written);
        for start in fus.items.iter_mut().flat_map(|item| item.start.iter_mut().chain(&mut item.by_operand)) {
            *start = self.phase(cx, start);
        }
        for open in std::mem::take(&mut fus.open) {
            let value = self.settle(cx, &open);
            match open.place {
                Quantity::Busy(at) => fus.items[at].cycles = value as u32,
                _ => fus.micro_ops = value,
            }
        }
        Arc::new(fus)
    }

    pub fn resource<'r>(&self, cx: &mut Context, written: &'r ast::Resource) -> Cow<'r, ast::Resource> {
        let mut resource = Cow::Borrowed(written);
        for open in &written.open {
            let value = self.settle(cx, open) as u32;
            match open.place {
                Quantity::Bits => resource.to_mut().bits = Some(value),
                _ => resource.to_mut().shape = ResourceShape::Pool(0, value - 1),
            }
        }
        resource
    }
}

/// A formula's value with the constants of one CPU. `None` after an error.
pub fn evaluate_on(program: &Program, cpu: CpuId, formula: &Expr, out: &mut Diagnostics) -> Option<i64> {
    for name in formula.names().into_iter().filter(|name| !program.constant_names.contains_key(&name.name)) {
        program.report_unknown(name, "constant", program.constant_names.keys().copied(), out);
    }
    let mut cx = Context::new(program, out);
    Filler::of_cpu(&cx, cpu).evaluate(&mut cx, formula)
}
