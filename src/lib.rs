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
// Without the command line, some of what the passes offer has no caller.
#![cfg_attr(not(feature = "cli"), allow(unused))]

// In the order that data flows; each module names only those above it.
mod id;
mod limits;
mod output;
mod pattern;

mod source;

mod diagnostic;

mod syntax;

#[cfg(feature = "cli")]
mod format;
mod load;

mod resolve;

mod specialize;

mod lint;

mod runtime;

mod tables;

mod emit;

mod inspect;

mod driver;

#[cfg(feature = "cli")]
mod import;

#[cfg(feature = "cli")]
mod rvv;

mod api;
#[cfg(feature = "cli")]
mod lsp;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use api::{Compiler, Diagnostic, Error, Model, TableGenOptions};
pub use diagnostic::Level;
pub use runtime::*;
