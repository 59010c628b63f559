//! Decides which lints are errors, warnings or silent.

use super::{Code, Diagnostic};
use crate::id::{Map, Set};
use crate::source::{Sources, Span};
use std::cmp::Reverse;

/// What becomes of a lint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// It is not reported.
    Allow,
    /// It is reported as a warning.
    Warn,
    /// It is reported as an error.
    Deny,
    /// It is reported as advice, which `--deny-warnings` leaves alone.
    Advise,
}

/// A level set in the source, for the item that `span` covers.
#[derive(Clone, Copy, Debug)]
pub struct LintScope {
    pub span: Span,
    pub code: Code,
    pub level: Level,
    pub has_reason: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub chosen: Map<Code, Level>,
    pub deny_warnings: bool,
    pub scopes: Scopes,
}

/// The levels set in the source, arranged so that a look-up does not read them all.
#[derive(Clone, Debug, Default)]
pub struct Scopes {
    /// In source order, each with the index of the one around it.
    by_code: Map<Code, Vec<(LintScope, Option<usize>)>>,
    raised: Set<Code>,
}

impl Scopes {
    pub fn new(mut list: Vec<LintScope>) -> Self {
        list.sort_by_key(|scope| (scope.span.before(), Reverse(scope.span.end)));
        let mut scopes = Scopes::default();
        for scope in list {
            scopes.raised.extend((scope.level != Level::Allow).then_some(scope.code));
            // An earlier attribute of the same item is overridden, so it is no parent.
            let parent =
                scopes.around(scope.code, Span { end: scope.span.end.saturating_add(1), ..scope.span });
            let parent = parent.filter(|_| scope.span.end != u32::MAX);
            scopes.by_code.entry(scope.code).or_default().push((scope, parent));
        }
        scopes
    }

    /// The index of the smallest scope of `code` that holds `span`.
    fn around(&self, code: Code, span: Span) -> Option<usize> {
        let list = self.by_code.get(&code)?;
        let last = list.partition_point(|entry| entry.0.span.before() <= span.before()).checked_sub(1);
        std::iter::successors(last, |&at| list[at].1).find(|&at| list[at].0.span.contains(span))
    }
}

impl Levels {
    fn general(&self, code: Code) -> Level {
        code.lint_level().map_or(Level::Deny, |default| self.chosen.get(&code).copied().unwrap_or(default))
    }

    /// The level of a finding that involves `spans`: the smallest item around any of them decides.
    pub fn at(&self, code: Code, spans: impl Iterator<Item = Span> + Clone) -> Level {
        let around = spans
            .filter_map(|span| self.scopes.around(code, span).map(|at| self.scopes.by_code[&code][at].0));
        let smallest = around.min_by_key(|scope| scope.span.range().len());
        smallest.map_or(self.general(code), |scope| scope.level)
    }

    /// Whether a lint could be reported anywhere, so that passes can skip the work.
    pub fn wants(&self, code: Code) -> bool {
        self.general(code) != Level::Allow || self.scopes.raised.contains(&code)
    }

    /// Whether it is a warning or an error anywhere.
    pub fn is_raised(&self, code: Code) -> bool {
        matches!(self.general(code), Level::Warn | Level::Deny) || self.scopes.raised.contains(&code)
    }

    /// Whether an `allow` that gives a reason is around one of `spans`.
    #[cfg(feature = "cli")]
    pub fn is_accepted(&self, code: Code, spans: &[Span]) -> bool {
        let Some(list) = self.scopes.by_code.get(&code) else { return false };
        let around = |&span| std::iter::successors(self.scopes.around(code, span), |&at| list[at].1);
        spans.iter().flat_map(around).any(|at| list[at].0.level == Level::Allow && list[at].0.has_reason)
    }

    /// Drops what is allowed, marks what is an error, and puts the rest in source order.
    pub fn apply(&self, mut diagnostics: Vec<Diagnostic>, sources: &Sources) -> Vec<Diagnostic> {
        diagnostics.retain_mut(|diagnostic| {
            let level = self.at(diagnostic.code, diagnostic.labels.iter().map(|label| label.span));
            diagnostic.is_advice = level == Level::Advise;
            diagnostic.is_error = level == Level::Deny || self.deny_warnings && !diagnostic.is_advice;
            level != Level::Allow
        });
        diagnostics.sort_by_key(Diagnostic::span);
        super::passes::fold(diagnostics, sources)
    }
}
