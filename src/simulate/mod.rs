//! Runs code on a model, and reorders it. Each instruction is resolved by `runtime`, and no rule is read here.

pub mod dependence;
mod faults;
pub mod legality;
mod orders;
pub mod packets;
pub mod pipeline;
mod recent;
pub mod run;
pub mod schedule;
pub mod timeline;
