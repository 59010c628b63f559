//! The bundle packer and the hazard recognizers, against brute force and against arithmetic on paper.

mod checker;
mod compare;
mod direct;
mod generate;
mod machine;
mod masks;
mod moving;
mod print;
mod queries;
mod ways;

use mdlc::{Compiler, Level, Model};

#[track_caller]
fn compile(text: &str) -> Model {
    // Random rules often name an operand that an instruction lacks.
    let compiler = Compiler::new().lint("renamed-operand", Level::Allow);
    compiler.compile_str("test.mdl", text).unwrap_or_else(|error| panic!("{text}\n{error}"))
}
