//! The machine that mdlc runs on: its installations of LLVM, and its processor.

mod lines;
mod native;
mod programs;

pub use native::{NATIVE, native_among, native_cpu};
pub use programs::{in_keg, installations};
