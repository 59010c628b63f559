//! Finds a function by the name that a person would give.

use super::program::Program;
use crate::diagnostic::{Code, Diagnostic};
use std::ops::Range;

pub struct Function<'a> {
    pub symbol: &'a str,
    pub steps: Range<usize>,
}

/// In order. Of several names for one function, each has all its steps.
pub fn all<'a>(program: &'a Program) -> Vec<Function<'a>> {
    let starts: Vec<_> = program.labels.iter().filter(|label| label.starts_function).collect();
    let end = |start: usize| {
        starts.get(starts.partition_point(|it| it.step <= start)).map_or(program.steps.len(), |it| it.step)
    };
    starts
        .iter()
        .map(|label| Function { symbol: label.name.trim_matches('"'), steps: label.step..end(label.step) })
        .collect()
}

/// As Rust or C++ would write it.
pub fn demangled(symbol: &str) -> String {
    let symbol = symbol.split('@').next().unwrap_or(symbol);
    let cpp = || cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let is_rust = symbol.starts_with("_R")
        || symbol.len() > 20 && symbol.get(symbol.len() - 20..).is_some_and(|it| it.starts_with("17h"));
    let rust = rustc_demangle::try_demangle(symbol).ok().filter(|_| is_rust).map(|name| format!("{name:#}"));
    rust.or_else(|| symbol.trim_start_matches('_').starts_with('Z').then(cpp)?).unwrap_or(symbol.to_owned())
}

/// Ever shorter names: the symbol, in full, without parameters, without its type, without template arguments, and
/// then without its scope, with those arguments and without.
fn names(symbol: &str) -> [String; 7] {
    let full = demangled(symbol);
    let qualified = full.rsplit_once('(').map_or(&*full, |it| it.0).to_owned();
    // Its characters that are not among template arguments, each with its place.
    let mut depth = 0;
    let mut outer = Vec::new();
    for (at, character) in qualified.char_indices() {
        depth += i32::from(character == '<');
        outer.extend((depth <= 0).then_some((at, character)));
        depth -= i32::from(character == '>');
    }
    let after_last = |mark: char| outer.iter().rfind(|it| it.1 == mark).map_or(0, |it| it.0 + 1);
    let plain_from =
        |start: usize| outer.iter().filter(|it| it.0 >= start).map(|it| it.1).collect::<String>();
    let (name, own) = (after_last(' '), after_last(' ').max(after_last(':')));
    let last = plain_from(own);
    // Mach-O puts an underscore before every name.
    let last = last.strip_prefix('_').filter(|_| full == symbol).unwrap_or(&last).to_owned();
    let [untyped, unscoped] = [name, own].map(|start| qualified[start..].to_owned());
    [symbol.to_owned(), full, qualified, untyped, plain_from(name), unscoped, last]
}

/// Those that `name` fits best. There are several if it is overloaded.
pub fn named<'a>(program: &'a Program, name: &str, file: &str) -> Result<Vec<Function<'a>>, Box<Diagnostic>> {
    let all = all(program);
    let names: Vec<[String; 7]> = all.iter().map(|function| names(function.symbol)).collect();
    let solid = |text: &str| text.replace(' ', "");
    let fit = |names: &[String; 7]| names.iter().position(|own| solid(own) == solid(name));
    let Some(best) = names.iter().filter_map(fit).min() else {
        let error = Diagnostic::unplaced(Code::Usage, format!("`{file}` has no function `{name}`"));
        return Err(Box::new(error.offer(name, names.iter().map(|it| &*it[2]))));
    };
    Ok(all.into_iter().zip(&names).filter(|(_, names)| fit(names) == Some(best)).map(|it| it.0).collect())
}
