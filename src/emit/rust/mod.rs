//! One self-contained Rust file: named constants, the runtime's source, and the tables as flat arrays.

/// Appends each of the strings.
macro_rules! put {
    ($out:expr, $($part:expr),+) => {{ $($out.push_str($part);)+ }};
}

mod constants;
mod runtime;

use super::Input;

/// A consumer uses only part of the file, and names keep the description's spelling.
const ALLOW: &str = "#[allow(dead_code, unused_imports, missing_docs, nonstandard_style, clippy::all, clippy::pedantic)]\n#[rustfmt::skip]\n";

pub fn emit(input: Input) -> String {
    let mut out = input.banner();
    out.push_str(include_str!("preamble.txt"));
    let mut tables = String::new();
    rayon::join(|| constants::write(input, &mut out), || runtime::write(input.tables, &mut tables));
    out + &tables
}
