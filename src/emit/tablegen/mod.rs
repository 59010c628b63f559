//! Scheduling models for unmodified LLVM.

use super::Input;
use crate::diagnostic::Diagnostics;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub standalone: bool,
    pub prefix: String,
    pub llvm: Option<u32>,
}

pub fn emit(input: Input, _options: &Options, _out: &mut Diagnostics) -> String {
    input.banner()
}
