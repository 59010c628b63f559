//! Reads the code that runs on a model: listings, assembly and object files, to instructions and regions.

mod architecture;
pub mod assembly;
pub mod context;
mod decode;
pub mod disassembly;
pub mod flow;
pub mod functions;
mod hidden;
mod items;
pub mod line;
pub mod listing;
pub mod llvm;
pub mod loops;
pub mod modes;
pub mod objdump;
pub mod object;
mod plain;
pub mod preprocess;
mod printed;
pub mod program;
pub mod quirks;
pub mod regions;
mod stack;
pub mod standby;
mod statements;
pub mod target;
