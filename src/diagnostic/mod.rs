//! What the passes report: codes, levels, fixes and their rendering.

mod code;
#[cfg(feature = "cli")]
pub mod json;
mod levels;
mod passes;
pub mod render;
pub mod wording;

pub use code::Code;
pub use levels::{Level, Levels, LintScope, Scopes};

use crate::id::{Map, Set};
use crate::limits;
use crate::source::{Edit, Span};

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    /// Set from the lint levels when the compilation ends.
    pub is_error: bool,
    pub is_advice: bool,
    pub message: String,
    /// The first label is the primary one.
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub fix: Option<Fix>,
    /// Set when instances of a template can repeat the fault in other words.
    per_instance: bool,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub message: String,
    pub edits: Vec<Edit>,
    /// Whether `check --fix` may apply it unseen.
    pub certain: bool,
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(code, message).label(span, "")
    }

    pub fn unplaced(code: Code, message: impl Into<String>) -> Self {
        let (labels, notes, is_error) = (Vec::new(), Vec::new(), code.lint_level().is_none());
        Self {
            code,
            is_error,
            is_advice: false,
            message: message.into(),
            labels,
            notes,
            fix: None,
            per_instance: false,
        }
    }

    pub fn limit(span: Span, what: &str, most: impl std::fmt::Display) -> Self {
        Self::new(Code::Limit, span, format!("{what}; the limit is {most}"))
    }

    /// Words the primary label.
    pub fn here(mut self, message: impl Into<String>) -> Self {
        self.labels[0].message = message.into();
        self
    }

    pub fn label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn fix(mut self, message: impl Into<String>, edits: Vec<Edit>, certain: bool) -> Self {
        self.fix = Some(Fix { message: message.into(), edits, certain });
        self
    }

    /// Offers the closest of `known` in the place of the primary label, if one is close.
    pub fn suggest<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let Some(closest) = wording::closest(written, known) else { return self };
        let edit = Edit { span: self.labels[0].span, text: closest.to_owned() };
        self.fix(format!("did you mean `{closest}`?"), vec![edit], false)
    }

    /// Adds the instantiations that led to a fault in a template. Only the first trail is reported.
    pub fn trail(mut self, trail: impl Into<String>) -> Self {
        self.per_instance = true;
        self.note(trail)
    }

    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(|label| label.span)
    }
}

/// Collects diagnostics, dropping repeats.
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    seen: Set<(Code, Option<Span>, String)>,
    counts: Map<Code, usize>,
    failed: bool,
    is_terse: bool,
}

impl Diagnostics {
    /// Near spellings take long to find, so a compilation that no person reads does without.
    pub fn suggesting(suggests: bool) -> Self {
        Diagnostics { is_terse: !suggests, ..Self::default() }
    }

    pub fn start_suggesting(&mut self) {
        self.is_terse = false;
    }

    /// After many diagnostics, looking for near spellings would cost more than it helps.
    pub fn has_room_to_suggest(&self) -> bool {
        const MOST_SUGGESTIONS: usize = 100;
        !self.is_terse && self.list.len() < MOST_SUGGESTIONS
    }

    pub fn push(&mut self, mut diagnostic: Diagnostic) {
        let count = self.counts.entry(diagnostic.code).or_default();
        if *count == limits::DIAGNOSTICS {
            return;
        }
        let labels = diagnostic.labels.iter_mut().map(|label| &mut label.message);
        labels.chain(&mut diagnostic.notes).chain([&mut diagnostic.message]).for_each(wording::shorten);
        let words = if diagnostic.per_instance { String::new() } else { diagnostic.message.clone() };
        if self.seen.insert((diagnostic.code, diagnostic.span(), words)) {
            *count += 1;
            self.failed |= diagnostic.is_error;
            self.list.push(diagnostic);
        }
    }

    /// Whether anything was reported that no lint level can excuse.
    pub fn failed(&self) -> bool {
        self.failed
    }

    /// Adds a note to each that came after the first `count`.
    pub fn note_since(&mut self, count: usize, note: &str) {
        self.list[count..].iter_mut().for_each(|diagnostic| diagnostic.notes.push(note.to_owned()));
    }

    pub fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.list.retain(keep);
    }

    pub fn places(&self, code: Code) -> impl Iterator<Item = Span> {
        self.list.iter().filter(move |diagnostic| diagnostic.code == code).filter_map(Diagnostic::span)
    }

    pub fn has(&self, code: Code) -> bool {
        self.list.iter().any(|diagnostic| diagnostic.code == code)
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.list
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}
