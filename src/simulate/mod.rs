//! Runs code on a model, and reorders it. Every distance comes from `runtime`.

pub mod dependence;
mod legality;
pub mod packets;
pub mod pipeline;
mod recent;
pub mod schedule;
pub mod timeline;
