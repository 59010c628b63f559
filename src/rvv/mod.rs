//! The RISC-V vector register budget: a tile's cost on paper, and the spills in compiled code.

mod assembly;
pub mod budget;
pub mod budget_text;
mod disassembly;
mod flow;
mod liveness;
mod mnemonics;
mod reading;
pub mod register_file;
pub mod spills;
mod strides;
