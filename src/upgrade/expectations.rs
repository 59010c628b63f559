//! Asks about the expectations that held on the old instructions, and do not on the new.

use super::editor::Editor;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Level, render};
use crate::driver::Compilation;
use crate::expect;
use crate::id::OrderedSet;
use crate::lock::Change;
use crate::model::CpuId;

/// Each with the index of its statement.
fn failures(compilation: &Compilation) -> Vec<(usize, Diagnostic)> {
    let expectations = &compilation.program.expectations;
    if expectations.is_empty() || compilation.model.cpus.is_empty() {
        return Vec::new();
    }
    let mut out = Diagnostics::suggesting(false);
    expect::check(compilation.explainer(CpuId(0)), &mut out);
    let place = |failure: Diagnostic| {
        Some((expectations.iter().position(|it| Some(it.span) == failure.span())?, failure))
    };
    out.into_vec().into_iter().filter(|it| it.code == Code::Expectation).filter_map(place).collect()
}

/// Each becomes a warning, so that the description compiles and the failure stays in sight.
pub fn demote(earlier: &Compilation, current: &Compilation, question: &mut Change, editor: &mut Editor) {
    if current.failed() {
        return;
    }
    let mut broken = failures(current);
    if !broken.is_empty() && !earlier.failed() {
        let before = failures(earlier);
        broken.retain(|(_, failure)| before.iter().all(|(_, it)| it.message != failure.message));
    }
    let mut statements = OrderedSet::default();
    for (at, mut failure) in broken {
        let statement = current.program.expectations[at].span.as_written();
        if current.levels.at(Code::Expectation, [statement].into_iter()) == Level::Deny {
            failure.is_error = false;
            question.notes.push(render::short(&failure, &current.sources).trim_end().to_owned());
            statements.insert(statement);
        }
    }
    for statement in statements {
        editor.mark(statement, "#[warn(failed-expectation)] ");
    }
}
