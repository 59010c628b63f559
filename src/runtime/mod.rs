//! The tables' row types, and every timing query.
//!
//! The compiler runs this code, and pastes it into generated Rust, so that the two cannot disagree.
//! It uses only `core`, names no other module, and keeps to what editions 2021 and 2024 share.

mod bounds;
pub(crate) mod bundle;
mod classes;
mod cpu;
pub(crate) mod decode;
mod effects;
pub(crate) mod ends;
mod evaluate;
pub(crate) mod fields;
mod hazards;
mod host;
mod instruction;
mod latency;
pub(crate) mod matching;
mod members;
mod modulo;
mod occupancy;
mod offer;
mod ordering;
mod out_of_order;
pub(crate) mod outcome;
mod packet;
pub(crate) mod plain;
pub(crate) mod quick;
pub(crate) mod ready;
pub(crate) mod requests;
pub(crate) mod resolution;
pub(crate) mod rows;
pub(crate) mod scoreboard;
mod search;
mod shortage;
mod stack;
mod stepper;
pub(crate) mod storage;
pub(crate) mod terms;
mod throughput;
mod traits;
pub(crate) mod width;

pub use self::classes::OperandDirection;
pub use self::cpu::{Cpu, Family};
pub use self::decode::Decoded;
pub use self::effects::Effects;
pub use self::hazards::Hazards;
pub use self::instruction::{
    Instruction, InstructionKind, Opcode, Operands, Question, Register, RegisterClassId, Resource, Unit,
    Value,
};
pub use self::modulo::ModuloTable;
pub use self::out_of_order::{RegisterFile, Renaming};
pub use self::outcome::{Claim, Conflict, Distance, Protection};
pub use self::quick::{ResultHandle, SourceHandle};
pub use self::stepper::Stepper;
