//! Reads the code that runs on a model.

pub mod listing;
