//! The constants that hold everywhere, and as each CPU changes them.

use super::Elaborator;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::id::{Map, OrderedMap};
use crate::limits;
use crate::source::{Ident, Name, Span};
use crate::syntax::ast::{Expr, Item, Setting, SettingValue};
use crate::syntax::formula::{self, Evaluator, Known, Numbers};
use crate::syntax::generic::{Constant, Entry, Form, FormKind, Meaning, Reach, Value};

#[derive(Default)]
pub(super) struct Constants {
    pub definitions: OrderedMap<Name, Constant>,
    pub numbers: Numbers,
}

/// Where some CPU sets each name.
type Setters = Map<Name, Span>;

fn find_setters(forms: &[Form], setters: &mut Setters) {
    for form in forms {
        if let FormKind::Constant(constant, Reach::Cpu) = &form.kind {
            setters.entry(constant.name.name).or_insert(constant.name.span);
        }
        find_setters(&form.inner, setters);
    }
}

/// The names in a formula, and in the lists that it reads.
fn parts(formula: &Expr, definitions: &OrderedMap<Name, Constant>) -> Vec<Ident> {
    let mut names = formula.names();
    for name in names.clone() {
        let Some(Meaning::List(entries)) = definitions.get(&name.name).map(|it| &it.meaning) else {
            continue;
        };
        for (key, value) in entries.iter().filter_map(Entry::key_and_value) {
            names.extend(key.into_iter().chain([value]).flat_map(Expr::names));
        }
    }
    names
}

impl Elaborator<'_> {
    pub(super) fn global_constants(&mut self, items: &[Item]) -> Constants {
        let mut definitions = Vec::new();
        let mut setters = Setters::default();
        for item in items {
            let Item::Generic(generic) = item else { continue };
            find_setters(&generic.forms, &mut setters);
            for form in &generic.forms {
                if let FormKind::Constant(constant, Reach::Everywhere) = &form.kind {
                    definitions.push(constant.clone());
                }
            }
        }
        let mut constants =
            Constants { definitions: self.distinct(definitions), numbers: Numbers::default() };
        constants.numbers.extend(setters.into_iter().map(|(name, setter)| (name, Known::Varies(setter))));
        // No message may depend on the order of a hash table.
        constants.numbers.sort_by_cached_key(|&name, _| self.context.names[name].to_owned());
        self.work_out(&mut constants);
        constants
    }

    /// The constants of one scope, by name.
    pub(super) fn distinct(&mut self, definitions: Vec<Constant>) -> OrderedMap<Name, Constant> {
        let mut by_name = OrderedMap::<Name, Constant>::default();
        for constant in definitions {
            self.names.defined.push(constant.name);
            if let Some(first) = by_name.get(&constant.name.name) {
                let message =
                    format!("the constant `{}` is defined twice", self.context.names.text(constant.name));
                let error = Diagnostic::new(Code::Duplicate, constant.name.span, message);
                self.out.push(error.label(first.name.span, "the constant is defined here"));
            } else {
                by_name.insert(constant.name.name, constant);
            }
        }
        by_name
    }

    /// Gives each definition that has no number yet its own.
    pub(super) fn work_out(&mut self, constants: &mut Constants) {
        for constant in constants.definitions.values() {
            self.settle(constant, &constants.definitions, &mut constants.numbers, &mut Vec::new());
        }
    }

    /// `waiting` holds the constants whose values need this one.
    fn settle(
        &mut self,
        constant: &Constant,
        definitions: &OrderedMap<Name, Constant>,
        numbers: &mut Numbers,
        waiting: &mut Vec<Name>,
    ) {
        let Ident { name, span } = constant.name;
        if numbers.contains_key(&name) {
            return;
        }
        let formula = match &constant.meaning {
            Meaning::One(Value::Formula(formula)) => formula,
            Meaning::One(Value::Text(_)) => {
                numbers.insert(name, Known::NoNumber(span));
                return;
            }
            Meaning::List(entries) => {
                numbers.insert(name, Known::List(span, entries[..].into()));
                return;
            }
        };
        if waiting.contains(&name) || waiting.len() == limits::NESTING {
            let subject = format!("the constant `{}`", &self.context.names[name]);
            self.out.push(match waiting.contains(&name) {
                true => Diagnostic::new(Code::Cycle, span, format!("{subject} is made of itself")),
                false => {
                    Diagnostic::limit(span, &format!("{subject} ends too long a chain"), limits::NESTING)
                }
            });
            numbers.insert(name, Known::Faulty);
            return;
        }
        waiting.push(name);
        let mut varying = None;
        for part in parts(formula, definitions) {
            self.names.mentioned.insert(part.name);
            if let Some(inner) = definitions.get(&part.name) {
                self.settle(inner, definitions, numbers, waiting);
            } else if !numbers.contains_key(&part.name) {
                // The error can then suggest a constant that comes later.
                let known = definitions.keys().take(1000).map(|&it| &self.context.names[it]);
                let closest = wording::closest(self.context.names.text(part), known);
                if let Some(meant) = closest.and_then(|it| self.context.names.find(it))
                    && !waiting.contains(&meant)
                {
                    self.settle(&definitions[&meant], definitions, numbers, waiting);
                }
            }
            if let Some(&Known::Varies(setter)) = numbers.get(&part.name) {
                varying = Some(Known::Varies(setter));
            }
        }
        waiting.pop();
        let known = varying.unwrap_or_else(|| {
            let mut errors = Vec::new();
            let scopes = &[&*numbers];
            let value =
                Evaluator { names: &self.context.names, scopes, errors: &mut errors }.evaluate(formula);
            self.out.extend(errors);
            value.map_or(Known::Faulty, Known::Number)
        });
        numbers.insert(name, known);
    }

    /// A setting's value can be a name of its own, so only now is it known to be a constant.
    pub(super) fn fill_settings(&mut self, settings: &mut [Setting], constants: &Constants) {
        for setting in settings {
            let SettingValue::Text(name) = setting.value else { continue };
            if self.sources.text(name.span).starts_with(['"', '[']) {
                continue;
            }
            self.names.mentioned.insert(name.name);
            match constants.numbers.get(&name.name) {
                Some(&Known::Number(value)) => setting.value = SettingValue::Number(value),
                Some(&Known::Varies(setter)) => {
                    self.out.push(formula::varies(&self.context.names, name, setter))
                }
                _ => {}
            }
        }
    }
}
