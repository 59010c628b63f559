//! Writes a generic definition out as tokens: each loop's body once for each row, with the values in
//! the places of the variables.

use super::constants::Constants;
use super::draft::Draft;
use super::scope::{self, Row, Scope};
use super::{Abandoned, Elaborator, Local};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::limits;
use crate::source::{Ident, Name, Span};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::formula::Evaluator;
use crate::syntax::generic::{Expansion, Form, FormKind, Generic, Loop, Meaning, Reach, Rows, Value};
use crate::syntax::token::{Kind, Token};
use std::rc::Rc;

pub(super) enum Piece {
    Tokens(Expansion),
    Cpu(Box<Draft>),
}

/// One walk over the text of a definition.
pub(super) struct Writer<'a, 'b> {
    pub elaborator: &'a mut Elaborator<'b>,
    pub generic: &'a Rc<Generic>,
    pub constants: &'a Constants,
    pub pieces: Vec<Piece>,
    pub current: Expansion,
}

impl Elaborator<'_> {
    pub(super) fn write_out(
        &mut self,
        generic: &Rc<Generic>,
        constants: &Constants,
    ) -> Result<Vec<Piece>, Abandoned> {
        let mut writer = Writer {
            elaborator: self,
            generic,
            constants,
            pieces: Vec::new(),
            current: Expansion::default(),
        };
        writer.walk(generic.span, &generic.forms, &mut Scope::default())?;
        writer.end_piece();
        Ok(writer.pieces)
    }
}

impl Writer<'_, '_> {
    fn end_piece(&mut self) {
        if !self.current.tokens.is_empty() {
            self.pieces.push(Piece::Tokens(std::mem::take(&mut self.current)));
        }
    }

    /// `forms` are the outermost ones within `text`.
    pub fn walk(&mut self, text: Span, forms: &[Form], scope: &mut Scope) -> Result<(), Abandoned> {
        let all = self.elaborator.tokens_of(text.file);
        let index = |offset: u32| all.partition_point(|token| token.start < offset);
        let end = index(text.end);
        let mut forms = forms.iter().peekable();
        // For each open brace, how many names were bound before it.
        let mut blocks = Vec::new();
        let mut at = index(text.start);
        while at < end {
            let token = all[at];
            if let Some(form) = forms.next_if(|form| form.span.start <= token.start) {
                at = index(form.span.end).max(at + 1);
                self.form(form, scope, &all[at.min(end)..end])?;
                continue;
            }
            match token.kind {
                Kind::OpenBrace => blocks.push(scope.bound.len()),
                Kind::CloseBrace => scope.bound.truncate(blocks.pop().unwrap_or(usize::MAX)),
                _ => {}
            }
            let names_operand = at > 0 && matches!(all[at - 1].kind, Kind::Dollar | Kind::Dot);
            self.token(token, names_operand, scope)?;
            at += 1;
        }
        Ok(())
    }

    /// `rest` is what follows it in the text that is being walked.
    fn form(&mut self, form: &Form, scope: &mut Scope, rest: &[Token]) -> Result<(), Abandoned> {
        match &form.kind {
            FormKind::Constant(constant, Reach::Block) => {
                let meaning = self.elaborator.meaning(&constant.meaning, scope, self.constants)?;
                scope.bound.push((constant.name.name, Rc::new(meaning)));
                let mut depth = 0;
                let within = rest.iter().take_while(|token| {
                    depth += token.kind.nesting();
                    depth >= 0
                });
                let end = within.last().map_or(form.span.end, |last| last.end);
                self.note_local(constant.name, Span { end, ..form.span.after() });
            }
            FormKind::Constant(..) => {}
            FormKind::Loop(head, body) => self.repeat(form, head, *body, scope)?,
            FormKind::Cpu { name, base, processors } => {
                self.end_piece();
                let draft = self.elaborator.draft(
                    self.generic,
                    form,
                    (*name, *base, processors),
                    scope,
                    self.constants,
                )?;
                self.pieces.push(Piece::Cpu(Box::new(draft)));
            }
        }
        Ok(())
    }

    fn note_local(&mut self, name: Ident, reach: Span) {
        self.elaborator.names.locals.insert(Local { name: name.name, defined: name.span, reach });
    }

    fn rows(&mut self, head: &Loop, scope: &Scope) -> Result<Vec<Row>, Abandoned> {
        let elaborator = &mut *self.elaborator;
        let meaning = match &head.rows {
            Rows::Listed(entries) => {
                elaborator.meaning(&Meaning::List(entries.clone()), scope, self.constants)?
            }
            &Rows::Named(name) => match scope.get(name.name) {
                Some(meaning) => Meaning::clone(&meaning),
                None => match elaborator.named_list(name, self.constants)? {
                    Some(entries) => Meaning::List(entries),
                    None => Meaning::One(Value::Text(name)),
                },
            },
        };
        let mut rows = Vec::new();
        match (meaning, &head.rows) {
            (Meaning::List(entries), _) => elaborator.add_rows(&entries, self.constants, 0, &mut rows)?,
            (_, &Rows::Named(name)) => {
                let names = &elaborator.context.names;
                let lists =
                    self.constants.definitions.values().filter(|it| matches!(it.meaning, Meaning::List(_)));
                let message = format!("there is no list `{}`", names.text(name));
                let error = Diagnostic::new(Code::Unknown, scope.place(name.span), message)
                    .suggest(names.text(name), lists.map(|list| names.text(list.name)));
                return Err(elaborator.abandon(error));
            }
            _ => {}
        }
        Ok(rows)
    }

    fn repeat(&mut self, form: &Form, head: &Loop, body: Span, outer: &Scope) -> Result<(), Abandoned> {
        for (at, &variable) in head.variables.iter().enumerate() {
            self.note_local(variable, form.span);
            if head.variables[..at].iter().take(limits::OPERANDS).any(|other| other.name == variable.name) {
                let message = format!(
                    "the variable `{}` is defined twice",
                    self.elaborator.context.names.text(variable)
                );
                return Err(self.elaborator.abandon(Diagnostic::new(
                    Code::Duplicate,
                    variable.span,
                    message,
                )));
            }
        }
        for Row { values, span } in self.rows(head, outer)? {
            if values.len() != head.variables.len() {
                let message = format!(
                    "this row has {}, but the loop has {}",
                    wording::count(values.len(), "value"),
                    wording::count(head.variables.len(), "variable")
                );
                let error = Diagnostic::new(Code::Arguments, span, message);
                return Err(self.elaborator.abandon(error.label(head.variables[0].span, "its variables")));
            }
            self.elaborator.spend(outer.bound.len(), form.span)?;
            let mut scope = outer.clone();
            scope.pass = self.begin_pass(form.span, head, &values, outer)?;
            let meanings = values.into_iter().map(|value| Rc::new(Meaning::One(value)));
            scope.bound.extend(head.variables.iter().map(|variable| variable.name).zip(meanings));
            if self.passes_filter(head, &scope)? {
                self.walk(body, &form.inner, &mut scope)?;
            }
        }
        Ok(())
    }

    fn passes_filter(&mut self, head: &Loop, scope: &Scope) -> Result<bool, Abandoned> {
        for comparison in &head.filter {
            let mut sides = [0; 2];
            for (value, side) in sides.iter_mut().zip([&comparison.left, &comparison.right]) {
                let filled = self.elaborator.formula(side, scope, self.constants)?;
                *value = self.elaborator.evaluate(&filled, self.constants)?;
            }
            if !comparison.holds.holds(sides[0], sides[1]) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Files the values under a new number, for messages.
    fn begin_pass(
        &mut self,
        span: Span,
        head: &Loop,
        values: &[Value],
        outer: &Scope,
    ) -> Result<u16, Abandoned> {
        let elaborator = &mut *self.elaborator;
        let names = &elaborator.context.names;
        let mut words = Vec::from_iter(elaborator.sources.values(outer.place(span)).map(str::to_owned));
        for (&variable, value) in head.variables.iter().zip(values) {
            let shown = match value {
                Value::Text(text) => format!("\"{}\"", names.text(*text)),
                Value::Formula(formula) => {
                    let scopes = &[&self.constants.numbers];
                    match (
                        Evaluator { names, scopes, errors: &mut Vec::new() }.evaluate(formula),
                        formula.name(),
                    ) {
                        (Some(number), _) => number.to_string(),
                        (None, Some(name)) => names.text(name).to_owned(),
                        (None, None) => elaborator.sources.text(formula.span).to_owned(),
                    }
                }
            };
            words.push(format!("{} = {shown}", names.text(variable)));
        }
        let words = words.join(", ");
        elaborator.spend(words.len() / 16, span)?;
        let passes = &mut elaborator.sources[span.file].passes;
        if passes.len() == limits::PASSES {
            elaborator.budget = None;
            let error =
                Diagnostic::limit(span, "the loops of this file make too many passes", limits::PASSES);
            return Err(elaborator.abandon(error));
        }
        passes.push(words);
        Ok(passes.len() as u16)
    }

    fn token(&mut self, token: Token, names_operand: bool, scope: &Scope) -> Result<(), Abandoned> {
        let span = scope.place(Span::new(self.generic.span.file, token.start, token.end));
        let written = Ident { name: token.text, span };
        let elaborator = &mut *self.elaborator;
        elaborator.spend(1, span)?;
        let can_be_variable =
            token.kind == Kind::Word || self.generic.keywords_as_names.binary_search(&token.start).is_ok();
        let (kind, text) = match token.kind {
            // The first parse has given them their reach.
            Kind::Lint => return Ok(()),
            Kind::Pasted => (Kind::Word, elaborator.paste_name(written, scope, self.constants)?.name),
            Kind::Text => (Kind::Text, elaborator.paste(written, scope, self.constants)?.name),
            kind if !can_be_variable || names_operand => (kind, token.text),
            kind => match elaborator.one_value(written, scope, self.constants)? {
                None => (kind, token.text),
                Some(Value::Text(text)) => (Kind::Text, text.name),
                Some(Value::Formula(Expr { kind: ExprKind::Name(name), .. })) => (Kind::Word, name),
                Some(Value::Formula(Expr { kind: ExprKind::Number(number @ 0..), .. })) => {
                    (Kind::Number, elaborator.context.names.intern(&number.to_string()))
                }
                Some(Value::Formula(formula)) => {
                    elaborator.spend(scope::size(&formula), span)?;
                    self.current.formulas.insert(2 * self.current.tokens.len() as u32, formula);
                    (Kind::Formula, Name::NULL)
                }
            },
        };
        let start = 2 * self.current.tokens.len() as u32;
        self.current.tokens.push(Token { kind, text, start, end: start + 1 });
        self.current.origins.push(span);
        Ok(())
    }
}
