//! Builds and checks the statements of a latency: rules, claims and phase expressions.

use super::ast::*;
use super::builder::Builder;
use super::parts::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use std::sync::Arc;

impl Builder<'_> {
    pub fn statement(&mut self, guard: Guard, mut kind: StatementKind, start: u32, end: u32) -> Statement {
        if let (Some(outer), StatementKind::Block(body)) = (guard.first(), &kind) {
            self.forbid_guards(body, *outer);
        }
        if let StatementKind::If(arms) = &mut kind
            && arms.len() > limits::ARMS
        {
            arms.truncate(limits::ARMS);
            self.errors.push(Diagnostic::limit(
                self.span(start, start),
                "this `if` has too many arms",
                limits::ARMS,
            ));
        }
        Statement { guard, kind, span: self.span(start, end) }
    }

    fn forbid_guards(&mut self, body: &[Statement], outer: Ident) {
        for statement in body {
            match (statement.guard.first(), &statement.kind) {
                (Some(inner), _) => self.errors.push(
                    Diagnostic::new(Code::Guard, inner.span, "guards cannot be nested")
                        .label(outer.span, "inside this guard"),
                ),
                (None, StatementKind::Block(body)) => self.forbid_guards(body, outer),
                _ => {}
            }
        }
    }

    #[allow(clippy::boxed_local)] // Boxes keep the parser's stack entries small.
    pub fn rule(
        &mut self,
        word: Ident,
        phase: Box<Expr>,
        tail: Box<Tail>,
        suffix: Box<Suffix>,
        start: u32,
        end: u32,
    ) -> StatementKind {
        let Some(verb) = self.one_of(word, "a kind of rule", &Verb::SPELLINGS) else {
            return StatementKind::Block(Vec::new());
        };
        let Tail { cycles, repeat, operand, claims } = *tail;
        if let Some(tag) = suffix.tag.filter(|_| !verb.writes() || operand.is_none()) {
            self.error(tag.span, "`as` goes with a rule that writes an operand, such as `def(E1, $x)`");
        }
        if let Some((tags, _)) = suffix.bypass.as_ref().filter(|_| !verb.reads() || operand.is_none()) {
            self.error(tags[0].span, "`from` goes with a rule that reads an operand, such as `use(E1, $x)`");
        }
        if let Some(weak) = suffix.weak.filter(|_| claims.is_empty()) {
            self.error(weak.span, "`weak` goes with a rule that claims a resource");
        }
        let repeat = repeat.map_or((1, 1), |(copies, step)| {
            if copies.value == 0 {
                self.errors.push(Diagnostic::new(
                    Code::Number,
                    copies.span,
                    "a rule cannot be repeated 0 times",
                ));
            }
            let copies = self.at_most(copies, limits::REPEATS, "this number of repeats").max(1);
            (copies as u32, step.map_or(1, |step| self.length(step)))
        });
        StatementKind::Rule(Arc::new(Rule {
            verb,
            phase: *phase,
            cycles: cycles.map_or(1, |cycles| self.length(cycles)),
            repeat,
            operand,
            claims,
            tag: suffix.tag,
            bypass: suffix
                .bypass
                .map(|(tags, cycles)| Arc::new(Bypass { tags, cycles: self.cycles(cycles) })),
            weak: suffix.weak.is_some(),
            span: self.span(start, end),
        }))
    }

    pub fn claim(
        &mut self,
        selector: Selector,
        count: Count,
        mask: Option<Ident>,
        start: u32,
        end: u32,
    ) -> Claim {
        let (name, narrowing) = self.named(&selector, "a rule");
        Claim { name, narrowing, count, mask, span: self.span(start, end) }
    }

    pub fn fus(
        &mut self,
        items: Vec<FusItem>,
        counts: Option<(Number, Vec<Ident>)>,
        start: u32,
        end: u32,
    ) -> StatementKind {
        const FLAGS: [(&str, [bool; 3]); 4] = [
            ("BeginGroup", [true, false, false]),
            ("EndGroup", [false, true, false]),
            ("SingleIssue", [true, true, false]),
            ("RetireOOO", [false, false, true]),
        ];
        let mut fus = Fus { items, micro_ops: 1, flags: IssueFlags::default(), span: self.span(start, end) };
        if let Some((micro_ops, words)) = counts {
            if micro_ops.value < -1 {
                let error =
                    Diagnostic::new(Code::Number, micro_ops.span, "a micro-op count cannot be negative");
                self.errors.push(error.note("only -1 is allowed, for a count that the caller supplies"));
            }
            fus.micro_ops = self.at_most(micro_ops, limits::COUNT, "this micro-op count");
            for word in words {
                let [begin, end, retire] = self.one_of(word, "a `fus` flag", &FLAGS).unwrap_or_default();
                fus.flags.begin_group |= begin;
                fus.flags.end_group |= end;
                fus.flags.retire_out_of_order |= retire;
            }
        }
        StatementKind::Fus(Arc::new(fus))
    }

    #[allow(clippy::boxed_local)]
    pub fn binary(&mut self, operator: Operator, left: Box<Expr>, right: Box<Expr>) -> Box<Expr> {
        let (span, depth) = (left.span.to(right.span), left.depth.max(right.depth) + 1);
        if depth as usize <= limits::NESTING {
            return Box::new(Expr {
                kind: ExprKind::Binary(operator, Box::new((*left, *right))),
                span,
                depth,
            });
        }
        if depth as usize == limits::NESTING + 1 {
            self.errors.push(Diagnostic::limit(
                right.span,
                "this expression has too many operators",
                limits::NESTING,
            ));
        }
        Box::new(Expr { kind: ExprKind::Number(0), span, depth })
    }

    pub fn against_zero(
        &mut self,
        operator: Operator,
        operand: Box<Expr>,
        start: u32,
        end: u32,
    ) -> Box<Expr> {
        let span = self.span(start, end);
        let mut expr = self.binary(operator, leaf(ExprKind::Number(0), span), operand);
        expr.span = span;
        expr
    }

    pub fn dotted(&mut self, first: Ident, steps: &[Ident]) -> Ident {
        let Some(last) = steps.last() else { return first };
        let words: Vec<&str> = [&first].into_iter().chain(steps).map(|step| &self.names[step.name]).collect();
        let dotted = words.join(".");
        Ident { name: self.names.intern(&dotted), span: first.span.to(last.span) }
    }

    pub fn path(&mut self, first: Ident, steps: Vec<Ident>) -> OperandTarget {
        OperandTarget::Path(self.dotted(first, &steps), steps)
    }
}
