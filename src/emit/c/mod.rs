//! One header for C99 and C++17. `runtime` has worked out every figure, and the C only looks them up.
//!
//! ```text
//! opcode -> class;  (CPU, class) -> form, followed by one for each of its cases
//! form -> latency, micro-ops, throughput; each operand's rows and columns; choices of reservations
//! (CPU, opcode) -> its first operand, for the distances; in a large family, through the class
//! ```

mod constants;
mod forms;
mod layout;
mod omissions;
mod pool;
mod text;
mod ways;

use super::Input;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::source::FileId;
use crate::tables;
use rayon::prelude::*;

/// `@` stands for the prefix.
const TYPES: &str = include_str!("types.h.in");
const QUERIES: &str = include_str!("queries.h.in");
const PACKING: &str = include_str!("packing.h.in");
const SCOREBOARD: &str = include_str!("scoreboard.h.in");
const STEPPING: &str = include_str!("stepping.h.in");

/// The description's stem, as far as C can spell it.
fn default_prefix(input: Input) -> String {
    let stem = input.sources[FileId(0)].path.file_stem().unwrap_or_default().to_string_lossy();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let lead = if words.first().is_some_and(|it| it.starts_with(|c: char| c.is_ascii_alphabetic())) {
        ""
    } else {
        "mdl_"
    };
    words.iter().fold(lead.to_owned(), |prefix, word| prefix + word + "_")
}

pub fn check_prefix(prefix: &str) -> Result<(), Box<Diagnostic>> {
    let is_name = prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        && prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !prefix.contains("__");
    if is_name {
        return Ok(());
    }
    let error =
        Diagnostic::unplaced(Code::Usage, format!("`{}` cannot start a name in C", prefix.escape_debug()));
    Err(Box::new(error.note("it takes a letter, and then letters, digits and single underscores")))
}

pub fn emit(input: Input, prefix: Option<&str>, out: &mut Diagnostics) -> String {
    let prefix = prefix.map_or_else(|| default_prefix(input), str::to_owned);
    let (tables, cases) = tables::pack_with_cases(input.model, input.cpus);
    let input = Input { tables: &tables, ..input };
    let classes = forms::Classes::new(input.model);
    let tabulate = |(index, cases)| forms::Tabulated::new(input, index, &classes, cases);
    let cpus: Vec<_> = cases.par_iter().enumerate().map(tabulate).collect();
    omissions::report(input, &cpus, out);

    let mut constants = String::new();
    let mut data = String::new();
    rayon::join(
        || constants::write(input, &mut constants),
        || layout::write(input, &classes, &cpus, &mut data),
    );
    let (sizes, data) = data.split_once("\n\n").unwrap_or_default();
    let guard = "#ifndef @MDLC_HEADER\n#define @MDLC_HEADER\n\n#include <stdint.h>\n\n";
    let body =
        [guard, sizes, "\n\n", &constants, TYPES, data, QUERIES, PACKING, SCOREBOARD, STEPPING, "\n#endif\n"]
            .concat();
    // The banner ends in plain words, so no name of a file can continue the comment or form a trigraph.
    input.banner().replace('?', "_") + &body.replace("\r\n", "\n").replace('@', &prefix)
}
