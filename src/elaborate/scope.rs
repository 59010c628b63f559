//! The variables of the loops around a place, and how their values go into names, formulas and lists.

use super::constants::Constants;
use super::{Abandoned, Elaborator};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::{Ident, Name, Span};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::formula::{self, Evaluator, Known};
use crate::syntax::generic::{Entry, Meaning, Value};
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// Innermost last. No meaning has a variable left in it.
    pub bound: Vec<(Name, Rc<Meaning>)>,
    pub pass: u16,
}

impl Scope {
    pub fn get(&self, name: Name) -> Option<Rc<Meaning>> {
        self.bound.iter().rfind(|entry| entry.0 == name).map(|entry| entry.1.clone())
    }

    pub fn place(&self, span: Span) -> Span {
        Span { pass: self.pass, ..span }
    }
}

/// One row of a list.
pub(super) struct Row {
    pub values: Vec<Value>,
    pub span: Span,
}

pub(super) fn size(formula: &Expr) -> usize {
    let mut leaves = 0;
    formula.leaves(&mut |_| leaves += 1);
    leaves
}

impl Elaborator<'_> {
    pub(super) fn evaluate(&mut self, formula: &Expr, constants: &Constants) -> Result<i64, Abandoned> {
        let mut errors = Vec::new();
        let scopes = &[&constants.numbers];
        let value = Evaluator { names: &self.context.names, scopes, errors: &mut errors }.evaluate(formula);
        self.out.extend(errors);
        value.ok_or_else(|| self.abandon(None))
    }

    /// What a variable stands for; or else a constant that is a string.
    pub(super) fn one_value(
        &mut self,
        name: Ident,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Option<Value>, Abandoned> {
        self.names.mentioned.insert(name.name);
        match scope.get(name.name).as_deref() {
            Some(Meaning::One(value)) => return Ok(Some(value.clone())),
            Some(Meaning::List(_)) => {
                let message = format!(
                    "`{}` is a local list, which only a `for` can use",
                    self.context.names.text(name)
                );
                return Err(self.abandon(Diagnostic::new(Code::Number, name.span, message)));
            }
            None => {}
        }
        let is_shared = matches!(constants.numbers.get(&name.name), Some(Known::NoNumber(_)));
        Ok(match constants.definitions.get(&name.name).map(|constant| &constant.meaning) {
            Some(Meaning::One(text @ Value::Text(_))) if is_shared => Some(text.clone()),
            _ => None,
        })
    }

    /// The text with each `${name}` replaced.
    pub(super) fn paste(
        &mut self,
        text: Ident,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Ident, Abandoned> {
        let span = scope.place(text.span);
        if !self.context.names.text(text).contains("${") {
            return Ok(Ident { span, ..text });
        }
        let written = self.context.names.text(text).to_owned();
        let mut pasted = String::new();
        let mut rest = written.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            let Some((variable, after)) = after.split_once('}') else { break };
            let name = Ident { name: self.context.names.intern(variable), span };
            let own = Value::Formula(Expr::of_name(name));
            pasted += before;
            match self.one_value(name, scope, constants)? {
                Some(Value::Text(text)) => pasted += self.context.names.text(text),
                Some(Value::Formula(Expr { kind: ExprKind::Name(word), .. }))
                    if !constants.numbers.contains_key(&word) =>
                {
                    pasted += &self.context.names[word]
                }
                value => {
                    let Value::Formula(formula) = value.unwrap_or(own) else { continue };
                    pasted += &self.evaluate(&formula, constants)?.to_string();
                }
            }
            rest = after;
            if pasted.len() > limits::PATTERN_BYTES {
                let limit = format!("{} bytes", limits::PATTERN_BYTES);
                return Err(self.abandon(Diagnostic::limit(span, "this comes to too long a text", limit)));
            }
        }
        pasted += rest;
        self.spend(pasted.len() / 8, span)?;
        Ok(Ident { name: self.context.names.intern(&pasted), span })
    }

    pub(super) fn paste_name(
        &mut self,
        name: Ident,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Ident, Abandoned> {
        let pasted = self.paste(name, scope, constants)?;
        let text = self.context.names.text(pasted);
        if text.len() > limits::NAME_BYTES {
            return Err(self.abandon(Diagnostic::limit(
                pasted.span,
                "this word is too long",
                limits::NAME_BYTES,
            )));
        }
        if text.starts_with(|first: char| !first.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Ok(pasted);
        }
        let message = format!("this comes to `{}`, which is not a name", text.escape_debug());
        Err(self.abandon(Diagnostic::new(Code::Syntax, pasted.span, message)))
    }

    /// A variable that holds a name, or a name with variables in it.
    pub(super) fn word(
        &mut self,
        name: Ident,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Ident, Abandoned> {
        let span = scope.place(name.span);
        match self.one_value(name, scope, constants)? {
            None => self.paste_name(name, scope, constants),
            Some(Value::Formula(Expr { kind: ExprKind::Name(name), .. })) => Ok(Ident { name, span }),
            Some(_) => {
                Err(self.abandon(Diagnostic::new(Code::Syntax, span, "this does not stand for a name")))
            }
        }
    }

    /// The name of a CPU or of a processor, which in quotes may be any text, such as `"cortex-a${n}"`.
    pub(super) fn processor(
        &mut self,
        name: Ident,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Ident, Abandoned> {
        match self.one_value(name, scope, constants)? {
            None => self.paste(name, scope, constants),
            Some(_) => self.word(name, scope, constants),
        }
    }

    /// The formula with no variable left, and worked out if no name is.
    pub(super) fn formula(
        &mut self,
        formula: &Expr,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Expr, Abandoned> {
        let mut outcome = Ok(());
        let mut filled = formula.map_leaves(&mut |leaf| match outcome {
            Ok(()) => self.leaf(leaf, scope, constants).unwrap_or_else(|fault| {
                outcome = Err(fault);
                leaf.clone()
            }),
            Err(_) => leaf.clone(),
        });
        outcome?;
        filled.span = scope.place(filled.span);
        if filled.depth as usize > limits::NESTING {
            let error =
                Diagnostic::limit(filled.span, "this expression has too many operators", limits::NESTING);
            return Err(self.abandon(error));
        }
        if filled.names().is_empty() {
            filled = Expr { kind: ExprKind::Number(self.evaluate(&filled, constants)?), depth: 0, ..filled };
        }
        Ok(filled)
    }

    fn leaf(&mut self, leaf: &Expr, scope: &Scope, constants: &Constants) -> Result<Expr, Abandoned> {
        let span = scope.place(leaf.span);
        let name = match leaf.kind {
            ExprKind::Name(name) => Ident { name, span },
            ExprKind::Operand(_) => {
                let error = Diagnostic::new(
                    Code::Number,
                    span,
                    "only a phase or a busy time can depend on an operand",
                );
                return Err(self.abandon(error));
            }
            _ => return Ok(Expr { span, ..leaf.clone() }),
        };
        match self.one_value(name, scope, constants)? {
            Some(Value::Formula(formula)) => {
                self.spend(size(&formula), span)?;
                Ok(Expr { span, ..formula })
            }
            Some(Value::Text(_)) => {
                let message = format!("`{}` is a string, and not a number", self.context.names.text(name));
                Err(self.abandon(Diagnostic::new(Code::Number, span, message)))
            }
            None => Ok(Expr::of_name(self.paste_name(name, scope, constants)?)),
        }
    }

    fn value(&mut self, value: &Value, scope: &Scope, constants: &Constants) -> Result<Value, Abandoned> {
        match value {
            Value::Text(text) => Ok(Value::Text(self.paste(*text, scope, constants)?)),
            Value::Formula(formula) => {
                if let Some(name) = formula.name()
                    && let Some(text @ Value::Text(_)) = self.one_value(name, scope, constants)?
                {
                    return Ok(text);
                }
                Ok(Value::Formula(self.formula(formula, scope, constants)?))
            }
        }
    }

    /// A definition with no variable left in it. Lists that are constants stay named, since a CPU may set them.
    pub(super) fn meaning(
        &mut self,
        meaning: &Meaning,
        scope: &Scope,
        constants: &Constants,
    ) -> Result<Meaning, Abandoned> {
        let entries = match meaning {
            Meaning::One(value) => return Ok(Meaning::One(self.value(value, scope, constants)?)),
            Meaning::List(entries) => entries,
        };
        let mut filled = Vec::new();
        for entry in entries {
            if let Some(Meaning::List(inner)) = lone_name(entry).and_then(|it| scope.get(it.name)).as_deref()
            {
                self.spend(inner.len(), lone_name(entry).map_or(Span::START, |it| it.span))?;
                filled.extend_from_slice(inner);
                continue;
            }
            filled.push(match entry {
                Entry::Row(values, span) => {
                    self.spend(values.len(), *span)?;
                    let values = values.iter().map(|value| self.value(value, scope, constants));
                    Entry::Row(values.collect::<Result<_, _>>()?, scope.place(*span))
                }
                Entry::Range(low, high) => {
                    Entry::Range(self.formula(low, scope, constants)?, self.formula(high, scope, constants)?)
                }
            });
        }
        Ok(Meaning::List(filled))
    }

    /// Adds the rows of entries that have no variables. `depth` counts the named lists on the way here.
    pub(super) fn add_rows(
        &mut self,
        entries: &[Entry],
        constants: &Constants,
        depth: usize,
        rows: &mut Vec<Row>,
    ) -> Result<(), Abandoned> {
        for entry in entries {
            if let Some(name) = lone_name(entry)
                && let Some(inner) = self.named_list(name, constants)?
            {
                if depth == limits::NESTING {
                    let message = format!("the list `{}` holds itself", self.context.names.text(name));
                    return Err(self.abandon(Diagnostic::new(Code::Cycle, name.span, message)));
                }
                self.spend(1, name.span)?;
                self.add_rows(&inner, constants, depth + 1, rows)?;
                continue;
            }
            match entry {
                Entry::Row(values, span) => {
                    self.spend(values.len(), *span)?;
                    rows.push(Row { values: values.clone(), span: *span });
                }
                Entry::Range(low, high) => self.add_range(low, high, constants, rows)?,
            }
        }
        Ok(())
    }

    /// The entries of the constant, if it is a list.
    pub(super) fn named_list(
        &mut self,
        name: Ident,
        constants: &Constants,
    ) -> Result<Option<Vec<Entry>>, Abandoned> {
        let Some(meaning @ Meaning::List(_)) = constants.definitions.get(&name.name).map(|it| &it.meaning)
        else {
            return Ok(None);
        };
        self.names.mentioned.insert(name.name);
        if let Some(&Known::Varies(setter)) = constants.numbers.get(&name.name) {
            return Err(self.abandon(formula::varies(&self.context.names, name, setter)));
        }
        let Meaning::List(entries) = self.meaning(meaning, &Scope::default(), constants)? else {
            return Ok(None);
        };
        Ok(Some(entries))
    }

    fn add_range(
        &mut self,
        low: &Expr,
        high: &Expr,
        constants: &Constants,
        rows: &mut Vec<Row>,
    ) -> Result<(), Abandoned> {
        let span = low.span.to(high.span);
        let first = self.evaluate(low, constants)?;
        let last = self.evaluate(high, constants)?;
        // `0..n - 1` is empty if `n` is 0.
        let length = i128::from(last) - i128::from(first) + 1;
        if length < 0 {
            let message = format!("this range runs backwards, from {first} to {last}");
            return Err(self.abandon(Diagnostic::new(Code::Number, span, message)));
        }
        if length > limits::RANGE.into() {
            return Err(self.abandon(Diagnostic::limit(span, "this range is too long", limits::RANGE)));
        }
        self.spend(length as usize, span)?;
        for number in first..=last {
            let value = Value::Formula(Expr { kind: ExprKind::Number(number), span, depth: 0 });
            rows.push(Row { values: vec![value], span });
        }
        Ok(())
    }
}

fn lone_name(entry: &Entry) -> Option<Ident> {
    let Entry::Row(values, _) = entry else { return None };
    if let [Value::Formula(only)] = &values[..] { only.name() } else { None }
}
