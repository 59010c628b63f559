//! Finds what is legal but probably not meant. It reads the program and the model, and changes nothing.

pub mod advice;
mod classes;
pub mod clients;
mod operands;
mod renamed;
mod repeats;
mod units;
mod unused;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Levels};
use crate::id::Set;
use crate::model::{Model, ShapeId};
use crate::resolve::Program;
use crate::source::{Sources, Span};
use crate::specialize::Expansion;
use clients::Clients;
pub use renamed::renamed_part;

struct Linter<'a> {
    sources: &'a Sources,
    program: &'a Program,
    expansion: &'a Expansion,
    model: &'a Model,
    levels: &'a Levels,
    clients: Clients<'a>,
    /// The references and operands that `renamed-operand` accounts for, so no other lint does.
    renamed_references: Set<Span>,
    renamed_operands: Set<(ShapeId, u32)>,
}

#[derive(Clone, Copy)]
pub struct Scope {
    /// With some CPUs left out, what only they use would show as unused.
    pub checks_usage: bool,
    /// The lock finds renames, so the lint need not guess at them.
    pub has_lock: bool,
}

/// Returns the references that seem to have been renamed, of which a message labels only a few.
pub fn check(
    sources: &Sources,
    program: &Program,
    expansion: &Expansion,
    model: &Model,
    levels: &Levels,
    scope: Scope,
    out: &mut Diagnostics,
) -> Set<Span> {
    if model.cpus.is_empty() {
        return Set::default();
    }
    let clients = Clients::new(program, expansion, model);
    let mut linter = Linter {
        sources,
        program,
        expansion,
        model,
        levels,
        clients,
        renamed_references: Set::default(),
        renamed_operands: Set::default(),
    };
    let has_errors = out.failed();
    renamed::check(&mut linter, scope.has_lock, out);
    // An error leaves gaps that would show as unused or untimed.
    if scope.checks_usage && !has_errors && !out.has(Code::Limit) {
        check_usage(&linter, out);
    }
    linter.renamed_references
}

fn check_usage(linter: &Linter, out: &mut Diagnostics) {
    let Linter { program, model, .. } = *linter;
    units::check(program, model, out);
    repeats::check(linter, out);
    if !program.instructions.iter().any(|instruction| instruction.defined) {
        let warning = Diagnostic::new(
            Code::NoInstructions,
            Span::START,
            "the description has no instructions, so its tables are empty",
        );
        return out.push(warning.note("declare them, as in `instruction ADD(GPR rd(O), GPR rs(I)) { subunit(add); }`, or import a file that does"));
    }
    operands::check(linter, out);
    unused::check(linter, out);
}
