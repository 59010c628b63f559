//! Decides which lints are errors, warnings or silent.

use super::{Code, Diagnostic};
use crate::id::Map;
use crate::source::Span;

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
}

/// A level set in the source, for the item that `span` covers.
#[derive(Clone, Copy, Debug)]
pub struct LintScope {
    pub span: Span,
    pub code: Code,
    pub level: Level,
}

#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub chosen: Map<Code, Level>,
    pub deny_warnings: bool,
    pub scopes: Vec<LintScope>,
}

impl Levels {
    fn general(&self, code: Code) -> Level {
        code.lint_level().map_or(Level::Deny, |default| self.chosen.get(&code).copied().unwrap_or(default))
    }

    /// The level of a finding that involves `spans`: the smallest item around any of them decides.
    pub fn at(&self, code: Code, spans: impl Iterator<Item = Span> + Clone) -> Level {
        let around =
            |scope: &&LintScope| scope.code == code && spans.clone().any(|span| scope.span.contains(span));
        let smallest = self.scopes.iter().filter(around).min_by_key(|scope| scope.span.range().len());
        smallest.map_or(self.general(code), |scope| scope.level)
    }

    /// Whether a lint could be reported anywhere, so that passes can skip the work.
    pub fn wants(&self, code: Code) -> bool {
        self.general(code) != Level::Allow
            || self.scopes.iter().any(|scope| scope.code == code && scope.level != Level::Allow)
    }

    /// Drops what is allowed, marks what is an error, and puts the rest in source order.
    pub fn apply(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        diagnostics.retain_mut(|diagnostic| {
            let level = self.at(diagnostic.code, diagnostic.labels.iter().map(|label| label.span));
            diagnostic.is_error = level == Level::Deny || self.deny_warnings;
            level != Level::Allow
        });
        diagnostics.sort_by_key(Diagnostic::span);
        diagnostics
    }
}
