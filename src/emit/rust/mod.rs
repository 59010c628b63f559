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

/// The parts to write.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The hazard recognizer, and the queries that need it.
    pub recognizer: bool,
    /// The modules of constants.
    pub opcodes: bool,
    pub operands: bool,
    pub registers: bool,
}

/// A part of the generated Rust that a user may do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RustPart {
    /// The hazard recognizer and the modulo table, and with them `supports` and `reciprocal_throughput`.
    Recognizer,
    /// The constants in `opcode`.
    Opcodes,
    /// The constants in `operand`.
    Operands,
    /// The constants in `register`.
    Registers,
}

impl Options {
    pub fn omit(&mut self, part: RustPart) {
        match part {
            RustPart::Recognizer => self.recognizer = false,
            RustPart::Opcodes => self.opcodes = false,
            RustPart::Operands => self.operands = false,
            RustPart::Registers => self.registers = false,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Options { recognizer: true, opcodes: true, operands: true, registers: true }
    }
}

pub fn emit(input: Input, options: Options) -> String {
    let mut out = input.banner();
    out.push_str(include_str!("preamble.txt"));
    // Room that is not used costs nothing, while growing copies megabytes.
    let room = (1 << 18) + 200 * input.model.instructions.len();
    out.reserve(2 * room);
    let mut tables = String::with_capacity(room);
    rayon::join(
        || constants::write(input, options, &mut out),
        || runtime::write(input.tables, options, &mut tables),
    );
    out + &tables
}
