//! Entries that only repeat an earlier one.

use super::Linter;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::model::Machine;
use crate::source::Span;
use crate::syntax::ast::{Call, Ident, LatencyKind, Statement, StatementKind};

pub fn check(linter: &Linter, out: &mut Diagnostics) {
    if !linter.levels.wants(Code::DuplicateEntry) {
        return;
    }
    let program = linter.program;
    let mut repeats = Repeats { linter, seen: Map::default(), out };
    for latency in program.latencies.iter().filter(|latency| latency.kind != LatencyKind::Listed) {
        repeats.block(&latency.body);
    }
    program
        .instructions
        .iter()
        .for_each(|instruction| repeats.names(&instruction.syntax.subunits, "subunit"));
    program.groups.iter().for_each(|group| repeats.names(&group.members, "member"));
    program
        .templates
        .iter()
        .for_each(|template| repeats.calls(&template.syntax.subunits, "subunit instance"));
    for subunit in program.subunits.iter() {
        repeats.names(&subunit.selection.included.patterns, "pattern");
        repeats.calls(&subunit.latencies, "latency instance");
    }
}

struct Repeats<'a> {
    linter: &'a Linter<'a>,
    seen: Map<u64, Span>,
    out: &'a mut Diagnostics,
}

impl Repeats<'_> {
    /// Each entry is its place and the pieces of text that make it what it is; spaces do not count.
    fn entries<P: Iterator<Item = Span>>(
        &mut self,
        entries: impl Iterator<Item = (Span, P)> + Clone,
        what: &str,
    ) {
        use std::hash::{DefaultHasher, Hasher};
        if entries.clone().nth(1).is_none() {
            return;
        }
        self.seen.clear();
        for (span, pieces) in entries {
            let mut digest = DefaultHasher::new();
            for piece in pieces {
                self.linter
                    .sources
                    .text(piece)
                    .split_ascii_whitespace()
                    .for_each(|word| digest.write(word.as_bytes()));
                // Each pass of a loop can make something else of the text.
                digest.write_u16(piece.pass);
            }
            if let Some(first) = self.seen.insert(digest.finish(), span) {
                self.out.push(
                    Diagnostic::new(Code::DuplicateEntry, span, format!("this {what} is repeated"))
                        .label(first, "it is already here"),
                );
            }
        }
    }

    fn names(&mut self, names: &[Ident], what: &str) {
        self.entries(names.iter().map(|name| (name.span, [name.span].into_iter())), what);
    }

    fn calls(&mut self, calls: &[Call], what: &str) {
        let entries = calls.iter().map(|call| {
            (
                call.name.span,
                call.guard
                    .iter()
                    .chain([&call.name])
                    .map(|name| name.span)
                    .chain(call.arguments.iter().map(|argument| argument.span())),
            )
        });
        self.entries(entries, what);
    }

    /// A repeated claim or `fus` takes more, so only plain rules count.
    /// Two claims on one kind add up on one unit, as in LLVM, which matters where there are several.
    fn units(&mut self, statements: &[Statement]) {
        let Linter { program, model, sources, .. } = *self.linter;
        let mut seen = Map::default();
        for statement in statements.iter().filter(|statement| statement.guard.is_empty()) {
            let StatementKind::Fus(fus) = &statement.kind else { continue };
            for item in &fus.items {
                let start = item.start.as_ref().map(|start| sources.text(start.span));
                let Some(first) = seen.insert((item.name.name, start), item.name.span) else { continue };
                let has_several = |machine: &Machine| {
                    let kind = machine.kind_by_name.get(&item.name.name);
                    !machine.is_from_llvm && kind.is_some_and(|&kind| machine.kinds[kind].instances.len() > 1)
                };
                if model.cpus.iter().any(|cpu| has_several(&cpu.machine)) {
                    let name = program.text(item.name);
                    let message = format!(
                        "this does not take a second `{name}`: its cycles are added to the first one's"
                    );
                    let advice = "write one claim with the sum; to hold two at once, give each a kind of its own and name both";
                    self.out.push(
                        Diagnostic::new(Code::RepeatedUnit, item.name.span, message)
                            .label(first, "the first")
                            .note(advice),
                    );
                }
            }
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        let rules = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Rule(rule) if rule.claims.is_empty() => {
                let operand = rule.operand.as_ref().map(|operand| operand.span);
                Some((
                    rule.span,
                    statement.guard.iter().map(|name| name.span).chain([rule.span]).chain(operand),
                ))
            }
            _ => None,
        });
        self.entries(rules, "rule");
        self.units(statements);
        for statement in statements {
            match &statement.kind {
                StatementKind::If(arms) => {
                    self.entries(
                        arms.iter().filter_map(|arm| arm.0).map(|name| (name.span, [name.span].into_iter())),
                        "test",
                    );
                    arms.iter().for_each(|arm| self.block(&arm.1));
                }
                StatementKind::Block(body) => self.block(body),
                StatementKind::Rule(_) | StatementKind::Fus(_) => {}
            }
        }
    }
}
