//! The parser's state, and the checks that the grammar leaves to its actions. Those of rules, operands
//! and numbers are in files of their own.

use super::ast::*;
use super::formula::Numbers;
use super::generic::{Constant, Expansion, Form, FormKind, Generic, Reach};
use super::interner::Interner;
use super::parts::*;
use crate::diagnostic::{Code, Diagnostic, Level, LintScope, wording};
use crate::limits;
use crate::source::{FileId, Span};

pub struct Builder<'a> {
    pub file: FileId,
    pub names: Interner<'a>,
    pub items: Vec<Item>,
    pub errors: Vec<Diagnostic>,
    pub lints: Vec<LintScope>,
    pub range_names: usize,
    /// The state after the last complete item, from which a failed parse starts again.
    pub finished: Checkpoint,
    /// Whether the current item needs constants. It and the next two make a `Generic`.
    pub is_generic: bool,
    pub forms: Vec<Form>,
    pub keywords_as_names: Vec<u32>,
    /// Given when such an item is parsed again.
    pub written_out: Option<WrittenOut<'a>>,
}

#[derive(Clone, Copy)]
pub struct WrittenOut<'a> {
    pub expansion: &'a Expansion,
    pub constants: &'a Numbers,
}

#[derive(Clone, Copy, Default)]
pub struct Checkpoint {
    pub offset: u32,
    items: usize,
    errors: usize,
    lints: usize,
}

impl<'a> Builder<'a> {
    pub fn new(file: FileId, names: Interner<'a>, range_names: usize) -> Self {
        Self {
            file,
            names,
            items: Vec::new(),
            errors: Vec::new(),
            lints: Vec::new(),
            range_names,
            finished: Checkpoint::default(),
            is_generic: false,
            forms: Vec::new(),
            keywords_as_names: Vec::new(),
            written_out: None,
        }
    }

    #[inline]
    pub fn span(&self, start: u32, end: u32) -> Span {
        let Some(WrittenOut { expansion, .. }) = self.written_out else {
            return Span::new(self.file, start, end.max(start));
        };
        let origin = |at: u32| expansion.origins.get(at as usize / 2).copied().unwrap_or(Span::START);
        let first = origin(start);
        if end <= start {
            first.before()
        } else {
            Span { end: origin(end - 1).end.max(first.start), ..first }
        }
    }

    pub fn finish(&mut self, item: Option<Item>, start: u32, offset: u32) {
        if self.is_generic {
            // The other faults may come from the values that stood in for constants.
            let mut own = self.errors.split_off(self.finished.errors);
            let is_final = |span| is_parsed_once(&self.forms, span);
            own.retain(|error| error.code == Code::UnknownLint || error.span().is_some_and(is_final));
            self.errors.append(&mut own);
            let forms = std::mem::take(&mut self.forms);
            let keywords_as_names = std::mem::take(&mut self.keywords_as_names);
            let span = self.span(start, offset);
            self.items.push(Item::Generic(Box::new(Generic { span, forms, keywords_as_names })));
        } else {
            self.items.extend(item);
        }
        self.forget_forms();
        self.finished = Checkpoint {
            offset,
            items: self.items.len(),
            errors: self.errors.len(),
            lints: self.lints.len(),
        };
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        self.items.truncate(to.items);
        self.errors.truncate(to.errors);
        self.lints.truncate(to.lints);
        self.finished = to;
        self.forget_forms();
    }

    fn forget_forms(&mut self) {
        self.is_generic = false;
        self.forms.clear();
        self.keywords_as_names.clear();
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(Code::Syntax, span, message));
    }

    /// Looks up a word that the grammar takes as any name.
    pub fn one_of<T: Copy>(&mut self, word: Ident, what: &str, known: &[(&'static str, T)]) -> Option<T> {
        let written = &self.names[word.name];
        let found = known.iter().find(|(spelling, _)| *spelling == written).map(|entry| entry.1);
        if found.is_none() {
            let spellings = || known.iter().map(|entry| entry.0);
            let error = Diagnostic::new(Code::Syntax, word.span, format!("`{written}` is not {what}")).here(
                format!("expected {}", wording::join(spellings().map(|s| format!("`{s}`")).collect(), "or")),
            );
            self.errors.push(error.suggest(written, spellings()));
        }
        found
    }

    pub fn item_lint(&mut self, lint: Ident, end: u32) {
        self.lint(lint, self.span(lint.span.start, end));
    }

    pub fn file_lint(&mut self, lint: Ident) {
        self.lint(lint, self.span(0, u32::MAX));
    }

    fn lint(&mut self, lint: Ident, scope: Span) {
        let inside = self.names[lint.name].trim_start_matches(['#', '!', '[']).trim_end_matches(']').trim();
        let (level, list) =
            inside.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or_default();
        let level = match level.trim() {
            "allow" => Level::Allow,
            "warn" => Level::Warn,
            "deny" => Level::Deny,
            _ => {
                return self
                    .error(lint.span, "expected `#[allow(lint)]`, `#[warn(lint)]` or `#[deny(lint)]`");
            }
        };
        let (list, has_reason) = match list.split_once('=') {
            None => (list, false),
            Some((before, reason)) => {
                let quoted = reason.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                match (before.trim_end().strip_suffix("reason"), quoted) {
                    (Some(list), Some(reason)) => (list, !reason.trim().is_empty()),
                    _ => (list, false),
                }
            }
        };
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let codes = Code::lints_named(name);
            self.lints.extend(codes.iter().map(|&code| LintScope { span: scope, code, level, has_reason }));
            if !codes.is_empty() {
                continue;
            }
            let mut warning =
                Diagnostic::new(Code::UnknownLint, lint.span, format!("there is no lint `{name}`"));
            if let Some(closest) = wording::closest(name, Code::lints().map(Code::name)) {
                warning = warning.note(format!("help: did you mean `{closest}`?"));
            }
            self.errors.push(warning);
        }
    }

    pub fn phases(&mut self, stages: Vec<Stage>) -> Vec<Phase> {
        let (mut phases, mut next) = (Vec::new(), 0);
        for stage in stages {
            next = stage.value.unwrap_or(next);
            for (index, name) in stage.names.into_iter().enumerate() {
                if next == limits::CYCLES as i32 + 1 {
                    self.errors.push(Diagnostic::limit(
                        name.span,
                        "this phase's value is too large",
                        limits::CYCLES,
                    ));
                }
                phases.push(Phase { name, value: next, first_execute: stage.first_execute && index == 0 });
                next += 1;
            }
        }
        phases
    }

    pub fn guarded<T: Guardable>(&mut self, guard: Guard, mut lists: Vec<Vec<T>>) -> Vec<Vec<T>> {
        if guard.len() * lists.iter().map(Vec::len).sum::<usize>() > limits::LINKS {
            self.errors.push(Diagnostic::limit(
                guard[0].span,
                "this guard is repeated too often",
                limits::LINKS,
            ));
            return Vec::new();
        }
        lists.iter_mut().flatten().for_each(|item| item.guard().clone_from(&guard));
        lists
    }

    /// `u[0..3]` stands for four like instances.
    pub fn unit_instances(
        &mut self,
        kinds: Vec<(Ident, Buffer)>,
        name: Ident,
        range: Option<(Number, Number)>,
        mut arguments: Vec<Selector>,
        pin: Option<Choice>,
    ) -> Vec<UnitInstance> {
        let names = range.map_or(vec![name], |range| self.numbered(name, range));
        if let (2.., Some(argument)) = (kinds.len(), arguments.first()) {
            self.error(argument.span(), "a compound unit takes no arguments");
            arguments.clear();
        }
        let size = |choice: &Choice| choice.names.len();
        let inline = arguments
            .iter()
            .map(|argument| if let Selector::Inline(choice) = argument { size(choice) } else { 1 });
        let copied = kinds.len() + inline.sum::<usize>() + pin.as_ref().map_or(0, size);
        if names.len() > 1 && !self.count_range_names(names.len() * copied, names[0].span) {
            return Vec::new();
        }
        names
            .into_iter()
            .map(|name| UnitInstance {
                kinds: kinds.clone(),
                is_of_range: range.is_some(),
                name,
                arguments: arguments.clone(),
                pin: pin.clone(),
            })
            .collect()
    }

    pub fn header(
        &mut self,
        keyword: &str,
        name: Ident,
        bases: Vec<Ident>,
        parameters: Vec<Parameter>,
        span: Span,
    ) -> Header {
        let (barred, kinds) = match keyword {
            "func_unit" => (ParameterKind::Port, "`resource`, `class` and `int`"),
            _ => (ParameterKind::Class, "`resource`, `port` and `int`"),
        };
        for parameter in parameters.iter().filter(|parameter| parameter.kind == barred) {
            self.error(parameter.name.span, format!("a `{keyword}` takes only {kinds} parameters"));
        }
        Header { name, bases, parameters, span }
    }

    /// Replaces `a|b` by `a` after reporting it.
    fn forbid_inline_groups(&mut self, selectors: &mut [Selector], place: &str) {
        for selector in selectors {
            if let Selector::Inline(choice) = &*selector {
                self.errors.push(misplaced_group(selector.span(), place));
                *selector = Selector::Named(choice.names[0], Narrowing::Whole);
            }
        }
    }

    pub fn port(&mut self, name: Ident, class: Option<Ident>, resources: Option<Vec<Selector>>) -> Port {
        let mut resources = resources.unwrap_or_default();
        self.forbid_inline_groups(&mut resources, "a port");
        Port { name, class, resources }
    }

    pub fn subunit(
        &mut self,
        name: Ident,
        ties: Selection,
        parameters: Vec<Parameter>,
        body: SubunitBody,
        span: Span,
    ) -> Box<Subunit> {
        let mut selection = ties;
        let bases = std::mem::take(&mut selection.included.names);
        let header = self.header("subunit", name, bases, parameters, span);
        let (latencies, inline) = match body {
            SubunitBody::Calls(mut calls) => {
                calls
                    .iter_mut()
                    .for_each(|call| self.forbid_inline_groups(&mut call.arguments, "a latency's arguments"));
                (calls, None)
            }
            SubunitBody::Inline(body) => {
                let parameters = header.parameters.clone();
                let arguments =
                    parameters.iter().map(|p| Selector::Named(p.name, Narrowing::Whole)).collect();
                let latency = Latency {
                    header: Header { name, bases: Vec::new(), parameters, span },
                    body,
                    kind: LatencyKind::Inline,
                };
                (vec![Call { guard: Vec::new(), name, arguments }], Some(latency))
            }
        };
        Box::new(Subunit { header, selection, latencies, inline })
    }

    pub fn throughput(&mut self, word: Ident, subject: Subject, value: Expr) -> Box<Expected> {
        self.one_of(word, "a kind of expectation", &[("throughput", ())]);
        if let Some(operand) = subject.operand {
            self.error(operand.span, "a throughput is that of a whole instruction");
        }
        Box::new(Expected::Throughput(subject, value))
    }

    pub fn bundle(&mut self, verdict: Ident, instructions: Vec<Issued>) -> Box<Expected> {
        let legal = self
            .one_of(verdict, "a verdict on a bundle", &[("legal", true), ("illegal", false)])
            .unwrap_or(true);
        Box::new(Expected::Bundle { legal, instructions })
    }
}

pub fn misplaced_group(span: Span, place: &str) -> Diagnostic {
    Diagnostic::new(Code::Syntax, span, format!("a group cannot be written out in {place}"))
        .note("pass it as an argument to a unit or a subunit, or declare it: `resource g { a | b };`")
}

/// Constants and the heads of loops are not parsed again when a definition is written out.
fn is_parsed_once(forms: &[Form], span: Span) -> bool {
    forms.iter().filter(|form| form.span.contains(span)).any(|form| match &form.kind {
        FormKind::Constant(..) => true,
        FormKind::Loop(_, body) if span.end <= body.start => true,
        _ => is_parsed_once(&form.inner, span),
    })
}

impl Builder<'_> {
    /// Forms are completed from the inside out.
    pub fn form(&mut self, kind: FormKind, start: u32, end: u32) {
        let span = self.span(start, end);
        self.is_generic |= !matches!(kind, FormKind::Cpu { .. });
        let first_inner = self.forms.partition_point(|earlier| earlier.span.start < span.start);
        let inner = self.forms.split_off(first_inner);
        self.forms.push(Form { span, kind, inner });
    }

    pub fn constant(&mut self, constant: Constant, reach: Reach, start: u32, end: u32) {
        self.form(FormKind::Constant(constant, reach), start, end);
    }
}
