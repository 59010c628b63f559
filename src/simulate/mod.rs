//! Runs code on a model, and reorders it. Each instruction is resolved by `runtime`, and no rule is read here.

mod addresses;
pub mod barriers;
pub mod dependence;
mod faults;
pub mod legality;
mod orders;
pub mod packets;
pub mod pipeline;
mod recent;
pub mod reorder;
pub mod run;
pub mod schedule;
pub mod timeline;
