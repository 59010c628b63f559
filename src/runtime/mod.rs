//! The tables' row types, and every timing query.
//!
//! The compiler runs this code, and pastes it into generated Rust, so that the two cannot disagree.
//! It uses only `core`, names no other module, and keeps to what editions 2021 and 2024 share.

mod behaviors;
mod cpu;
mod evaluate;
mod host;
mod instruction;
mod latency;
mod ordering;
pub(crate) mod rows;

pub use self::cpu::{Cpu, Family, Unit};
pub use self::instruction::{Instruction, InstructionKind, Opcode, Operands, Question, Register, Value};
pub use self::latency::{Distance, Protection};
