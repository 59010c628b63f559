//! Builds and checks the statements of a latency: rules, claims and phase expressions.

use super::ast::*;
use super::builder::Builder;
use super::formula::{Function, Quantity};
use super::parts::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::Span;
use std::sync::Arc;

use super::generic::Comparison;

const CHOICE: &str = "a choice is written `if(a >= b, x, y)`, with one of `<=`, `>=`, `==` and `!=`";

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
        let Tail { cycles, copies, step, uses } = *tail;
        let mut operands = Vec::new();
        let mut claims = Vec::new();
        let mut open = Vec::new();
        for item in uses {
            match item {
                Use::Operand(operand) if !claims.is_empty() => {
                    self.error(operand.span, "a rule's operands come before its claims")
                }
                Use::Operand(operand) => operands.push(*operand),
                Use::Claim(mut claim, count) => {
                    if count.is_some() {
                        let place = Quantity::Count(claims.len());
                        claim.count = Count::Literal(self.settle(count, place, &mut open) as u32);
                    }
                    claims.push(*claim);
                }
            }
        }
        let only_claims = operands.is_empty() && !claims.is_empty();
        if let Some(tag) = suffix.tag.filter(|_| !verb.writes() || only_claims) {
            self.error(tag.span, "`as` goes with a rule that writes an operand, such as `def(E1, $x)`");
        }
        if let Some((tags, _)) = suffix.bypass.as_ref().filter(|_| !verb.reads() || only_claims) {
            self.error(tags[0].span, "`from` goes with a rule that reads an operand, such as `use(E1, $x)`");
        }
        if let Some(weak) = suffix.weak.filter(|_| claims.is_empty()) {
            self.error(weak.span, "`weak` goes with a rule that claims a resource");
        }
        let copies = self.settle(copies, Quantity::Copies, &mut open) as u32;
        let step = self.settle(step, Quantity::Step, &mut open) as u32;
        let cycles = self.settle(cycles, Quantity::Cycles, &mut open) as u32;
        let bypass = suffix.bypass.map(|(tags, cycles)| {
            Arc::new(Bypass { tags, cycles: self.settle(Some(cycles), Quantity::Bypass, &mut open) })
        });
        let rule = Rule {
            verb,
            phase: *phase,
            cycles,
            repeat: (copies, step),
            operand: None,
            claims,
            tag: suffix.tag,
            bypass,
            weak: suffix.weak.is_some(),
            open,
            sibling: Sibling::Only,
            span: self.span(start, end),
        };
        if operands.len() > limits::OPERANDS {
            self.errors.push(Diagnostic::limit(
                rule.span,
                "this rule has too many operands",
                limits::OPERANDS,
            ));
            operands.clear();
        }
        for_each_operand(rule, operands)
    }

    pub fn claim(
        &mut self,
        selector: Selector,
        count: Option<Box<Expr>>,
        mask: Option<Ident>,
        span: Span,
    ) -> Use {
        let (name, narrowing, group) = match selector {
            Selector::Named(name, narrowing) => (name, narrowing, None),
            Selector::Inline(choice) => (choice.names[0], Narrowing::Whole, Some(Box::new(choice))),
            Selector::Number(_) => unreachable!("only an argument can be a number"),
        };
        let attribute = count.as_ref().and_then(|count| count.name());
        let claim = Claim {
            name,
            narrowing,
            group,
            count: attribute.map_or(Count::Unstated, Count::Attribute),
            mask,
            span,
        };
        Use::Claim(Box::new(claim), count.filter(|_| attribute.is_none()))
    }

    /// `rest` has the micro-ops and the flags. With no `busy`, its first may yet be a unit.
    pub fn fus(&mut self, mut busy: Vec<Busy>, rest: Vec<Expr>, span: Span) -> StatementKind {
        const FLAGS: [(&str, IssueFlags); 4] = [
            ("BeginGroup", IssueFlags { begin_group: true, end_group: false, retire_out_of_order: false }),
            ("EndGroup", IssueFlags { begin_group: false, end_group: true, retire_out_of_order: false }),
            ("SingleIssue", IssueFlags { begin_group: true, end_group: true, retire_out_of_order: false }),
            ("RetireOOO", IssueFlags { begin_group: false, end_group: false, retire_out_of_order: true }),
        ];
        let is_flag =
            |it: &Expr| it.name().is_some_and(|it| FLAGS.iter().any(|flag| flag.0 == self.names.text(it)));
        // A lone name is a unit, unless `elaborate` finds it to be a constant.
        let unit = rest
            .first()
            .and_then(Expr::name)
            .filter(|_| busy.is_empty() && !rest.get(1).is_some_and(is_flag));
        busy.extend(unit.map(|name| Busy { name, start: None, cycles: None }));
        let mut rest = rest.into_iter().skip(unit.iter().len());

        let mut open = Vec::new();
        let mut items = Vec::with_capacity(busy.len());
        for Busy { name, start, mut cycles } in busy {
            let by_operand = cycles.take_if(|cycles| cycles.has_operand()).map(|cycles| *cycles);
            let cycles = self.settle(cycles, Quantity::Busy(items.len()), &mut open) as u32;
            items.push(FusItem { name, start: start.map(|start| *start), cycles, by_operand });
        }
        let micro_ops = self.settle(rest.next().map(Box::new), Quantity::MicroOps, &mut open);
        let mut flags = IssueFlags::default();
        for word in rest {
            let Some(word) = word.name() else {
                self.error(word.span, "only flags such as `BeginGroup` can follow the micro-ops");
                continue;
            };
            let flag = self.one_of(word, "a `fus` flag", &FLAGS).unwrap_or_default();
            flags.begin_group |= flag.begin_group;
            flags.end_group |= flag.end_group;
            flags.retire_out_of_order |= flag.retire_out_of_order;
        }
        StatementKind::Fus(Arc::new(Fus { items, micro_ops, flags, open, span }))
    }

    /// `if(a >= b, x, y)`.
    pub fn choice(&mut self, name: Ident, test: Comparison, values: Vec<Expr>, span: Span) -> Box<Expr> {
        if self.names.text(name) != "if" || values.len() != 2 {
            self.error(span, CHOICE);
            return leaf(ExprKind::Number(1), span);
        }
        self.applied(Function::If(test.holds), [vec![test.left, test.right], values].concat(), span)
    }

    pub fn call(&mut self, name: Ident, arguments: Vec<Expr>, span: Span) -> Box<Expr> {
        if self.names.text(name) == "if" {
            self.error(span, CHOICE);
            return leaf(ExprKind::Number(1), span);
        }
        let Some(function) = self.one_of(name, "a function", &Function::SPELLINGS) else {
            return leaf(ExprKind::Number(1), span);
        };
        let (fits, wanted) = match function {
            Function::Min | Function::Max => (arguments.len() >= 2, "2 or more arguments"),
            Function::Log2 => (arguments.len() == 1, "1 argument"),
            _ => (arguments.len() == 2, "2 arguments"),
        };
        if !fits {
            let message = format!("`{}` takes {wanted}, but gets {}", function.name(), arguments.len());
            self.errors.push(Diagnostic::new(Code::Arguments, name.span, message));
            return leaf(ExprKind::Number(1), span);
        }
        self.applied(function, arguments, span)
    }

    fn applied(&mut self, function: Function, arguments: Vec<Expr>, span: Span) -> Box<Expr> {
        // Over operands, each argument after the first is one more operator.
        let depth =
            arguments.iter().map(|it| it.depth).max().unwrap_or(0) + (arguments.len() as u32 - 1).max(1);
        if depth as usize > limits::NESTING {
            self.errors.push(Diagnostic::limit(
                span,
                "this expression has too many operators",
                limits::NESTING,
            ));
            return Box::new(Expr { kind: ExprKind::Number(0), span, depth });
        }
        Box::new(Expr { kind: ExprKind::Call(function, arguments.into()), span, depth })
    }

    /// What the `Formula` token at `start` stands for.
    pub fn formula(&self, start: u32, end: u32) -> Box<Expr> {
        let span = self.span(start, end);
        let formula = self.written_out.and_then(|it| it.expansion.formulas.get(&start));
        formula.map_or(leaf(ExprKind::Number(1), span), |formula| Box::new(Expr { span, ..formula.clone() }))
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

pub fn for_each_operand(rule: Rule, mut operands: Vec<OperandRef>) -> StatementKind {
    if operands.len() < 2 {
        return StatementKind::Rule(Arc::new(Rule { operand: operands.pop(), ..rule }));
    }
    let mut statements = Vec::with_capacity(operands.len());
    for operand in operands {
        let sibling = if statements.is_empty() { Sibling::First } else { Sibling::Further };
        let kind = StatementKind::Rule(Arc::new(Rule { operand: Some(operand), sibling, ..rule.clone() }));
        statements.push(Statement { guard: Vec::new(), kind, span: rule.span });
    }
    StatementKind::Block(statements)
}
