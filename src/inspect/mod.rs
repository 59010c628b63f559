//! Questions that an author asks of a compiled model. Every figure comes from `runtime`.

pub mod diff;
pub mod expect;
pub mod explain;
pub mod listing;
pub mod report;
pub mod schedule;
pub mod simulate;
pub mod timeline;
