//! A compiler for MDL, the microarchitecture description language that Reid Tatge designed for the
//! MPACT project. It turns a description of processors into scheduling tables.
//!
//! ```
//! let model = mdlc::Compiler::new().compile_str(
//!     "toy.mdl",
//!     "phases { F, E[1..4] }
//!      register_class GPR { r[0..7] }
//!      cpu Toy { func_unit Multiplier m(); }
//!      func_unit Multiplier() { subunit multiply(); }
//!      subunit multiply() {{ def(E3, $d); }}
//!      instruction MUL(GPR d(O), GPR a(I), GPR b(I)) { subunit(multiply); }",
//! )?;
//! let (toy, mul) = (model.cpu("Toy").unwrap(), model.opcode("MUL").unwrap());
//! assert_eq!(toy.latency(mul), Some(3));
//! # Ok::<(), mdlc::Error>(())
//! ```
//!
//! In a build script, [`Compiler::build`] writes the tables as Rust.

#![warn(missing_docs)]
// What only the commands read is dead in a build script's copy. The full build finds the rest.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

// Each module names only those above it; `tests/architecture.rs` holds them to that.
mod id;

mod limits;

mod output;

mod pattern;

mod source;

mod diagnostic;

mod runtime;

mod model;

mod syntax;

mod load;

mod elaborate;

mod resolve;

mod specialize;

mod tables;

mod lint;

mod lock;

mod explain;

mod expect;

mod emit;

mod driver;

mod api;

// A build script needs nothing below this line.
#[cfg(feature = "cli")]
mod upgrade;

#[cfg(feature = "cli")]
mod host;

#[cfg(feature = "cli")]
mod import;

#[cfg(feature = "cli")]
mod audit;

#[cfg(feature = "cli")]
mod code;

#[cfg(feature = "cli")]
mod simulate;

#[cfg(feature = "cli")]
pub mod analysis;

#[cfg(feature = "cli")]
mod measure;

#[cfg(feature = "cli")]
mod diff;

#[cfg(feature = "cli")]
mod report;

#[cfg(feature = "cli")]
mod rvv;

#[cfg(feature = "cli")]
mod lsp;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use api::{Compiler, Diagnostic, Error, Model, TableGenOptions};
pub use diagnostic::Level;
pub use emit::rust::RustPart;
pub use runtime::*;
