//! The errors that every kind of name shares.

use super::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::Map;
use crate::syntax::Name;
use crate::syntax::ast::{Header, Ident};

impl Program {
    /// "there is no `what` `name`", with the closest of `known`. `None` if it may be a follow-on error.
    pub fn unknown(
        &self,
        name: Ident,
        what: &str,
        known: impl IntoIterator<Item = Name>,
        out: &Diagnostics,
    ) -> Option<Diagnostic> {
        let written = self.text(name);
        let error = Diagnostic::new(Code::Unknown, name.span, format!("there is no {what} `{written}`"));
        let known = known.into_iter().take(if out.has_room_to_suggest() { usize::MAX } else { 0 });
        (!self.may_be_lost(name.name)).then(|| error.suggest(written, known.map(|name| &self.names[name])))
    }

    pub fn report_unknown(
        &self,
        name: Ident,
        what: &str,
        known: impl IntoIterator<Item = Name>,
        out: &mut Diagnostics,
    ) {
        out.extend(self.unknown(name, what, known, out));
    }

    pub(super) fn duplicate(&self, (first, was): (Ident, &str), (second, is): (Ident, &str)) -> Diagnostic {
        let name = self.text(second);
        let message = match was == is {
            true => format!("the {is} `{name}` is defined twice"),
            false => format!("the {is} `{name}` has the name of {}", wording::article(was)),
        };
        Diagnostic::new(Code::Duplicate, second.span, message)
            .label(first.span, format!("the {was} is defined here"))
    }

    /// Whether a template gets as many arguments as it has parameters.
    pub(super) fn check_argument_count(
        &self,
        call: Ident,
        given: usize,
        header: &Header,
        out: &mut Diagnostics,
    ) -> bool {
        let wanted = header.parameters.len();
        if given != wanted && !self.is_damaged(header.span) {
            let message = format!(
                "`{}` takes {}, but gets {given}",
                self.text(call),
                wording::count(wanted, "argument")
            );
            let mut error = Diagnostic::new(Code::Arguments, call.span, message);
            if header.name.span != call.span {
                error = error.label(header.name.span, "defined here");
            }
            out.push(if given < wanted {
                error.note("pass `__` for a parameter that should bind nothing")
            } else {
                error
            });
        }
        given == wanted
    }
}

/// The names of one scope, each with the kind of thing that holds it.
#[derive(Default)]
pub struct Scope<'a>(Map<Name, (Ident, &'a str)>);

impl<'a> Scope<'a> {
    pub fn declare(&mut self, program: &Program, name: Ident, what: &'a str, out: &mut Diagnostics) {
        if !self.forbid(program, name, what, out) {
            self.0.insert(name.name, (name, what));
        }
    }

    pub fn declare_all(
        &mut self,
        program: &Program,
        names: impl IntoIterator<Item = Ident>,
        what: &'a str,
        out: &mut Diagnostics,
    ) {
        names.into_iter().for_each(|name| self.declare(program, name, what, out));
    }

    /// Reports `name` if the scope holds it.
    pub fn forbid(&self, program: &Program, name: Ident, what: &str, out: &mut Diagnostics) -> bool {
        let holder = self.0.get(&name.name);
        out.extend(holder.map(|&holder| program.duplicate(holder, (name, what))));
        holder.is_some()
    }
}

pub fn check_distinct(
    program: &Program,
    names: impl IntoIterator<Item = Ident>,
    what: &str,
    out: &mut Diagnostics,
) {
    Scope::default().declare_all(program, names, what, out);
}
