//! The tables' row types, and every timing query.
//!
//! The compiler runs this code, and pastes it into generated Rust, so that the two cannot disagree.
//! It uses only `core`, names no other module, and keeps to what editions 2021 and 2024 share.

pub(crate) mod behaviors;
mod bounds;
mod bundle;
mod cpu;
mod effects;
mod evaluate;
mod hazards;
mod host;
mod instruction;
pub(crate) mod latency;
mod matching;
mod occupancy;
mod ordering;
mod out_of_order;
pub(crate) mod outcome;
mod plain;
mod requests;
pub(crate) mod rows;
mod scoreboard;
mod search;
mod stack;
pub(crate) mod terms;
mod traits;

pub use self::cpu::{Cpu, Family};
pub use self::effects::Effects;
pub use self::hazards::{Claim, Hazards};
pub use self::instruction::{
    Instruction, InstructionKind, Opcode, Operands, Question, Register, Resource, Unit, Value,
};
pub use self::out_of_order::{RegisterFile, Renaming};
pub use self::outcome::{Conflict, Distance, Protection};
