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

/// Ever shorter names: the symbol, in full, without parameters, without template arguments, and without its scope.
fn names(symbol: &str) -> [String; 5] {
    let full = demangled(symbol);
    let qualified = full.rsplit_once('(').map_or(&*full, |it| it.0).to_owned();
    let untyped =
        qualified.split('<').next().unwrap_or_default().rsplit(' ').next().unwrap_or_default().to_owned();
    let last = untyped.rsplit("::").next().unwrap_or_default();
    // Mach-O puts an underscore before every name.
    let last = last.strip_prefix('_').filter(|_| full == symbol).unwrap_or(last).to_owned();
    [symbol.to_owned(), full, qualified, untyped, last]
}

/// Those that `name` fits best. There are several if it is overloaded.
pub fn named<'a>(program: &'a Program, name: &str, file: &str) -> Result<Vec<Function<'a>>, Box<Diagnostic>> {
    let all = all(program);
    let names: Vec<[String; 5]> = all.iter().map(|function| names(function.symbol)).collect();
    let solid = |text: &str| text.replace(' ', "");
    let fit = |names: &[String; 5]| names.iter().position(|own| solid(own) == solid(name));
    let Some(best) = names.iter().filter_map(fit).min() else {
        let error = Diagnostic::unplaced(Code::Usage, format!("`{file}` has no function `{name}`"));
        return Err(Box::new(error.offer(name, names.iter().map(|it| &*it[2]))));
    };
    Ok(all.into_iter().zip(&names).filter(|(_, names)| fit(names) == Some(best)).map(|it| it.0).collect())
}
