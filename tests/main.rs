//! Every test that needs only Rust. They are one program, so that the library is linked once.

mod analyze;
mod architecture;
mod audit;
mod build;
mod cli;
mod common;
mod diagnostics;
mod diff;
mod distances;
mod encodings;
mod explain;
mod fmt;
mod generated_rust;
mod import;
mod language;
mod limits;
mod lsp;
mod mutations;
mod packer;
mod published;
mod released;
mod renamed;
mod rvv;
mod simulate;
mod tablegen_text;
mod targets;
