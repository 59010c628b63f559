//! Reads the code that runs on a model: listings, assembly and object files, to instructions and regions.

pub mod assembly;
pub mod context;
pub mod flow;
pub mod line;
pub mod listing;
pub mod llvm;
pub mod loops;
pub mod modes;
pub mod object;
mod plain;
mod printed;
pub mod program;
pub mod quirks;
pub mod regions;
pub mod target;
