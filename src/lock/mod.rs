//! Remembers the instructions that a description's rules were written for, and finds what has changed since.
//!
//! 1. `interface` and `file` turn an instruction list into a lock, and a lock back into an instruction list.
//! 2. The driver compiles today's rules a second time, on that list, which `earlier` puts in the place of today's.
//! 3. `alignment` says which instruction, operand and register became which.
//! 4. `comparison` finds the instructions whose `timing` differs, and has `selections`, `references`, `classes` and
//!    `names` find the causes. Each cause is one `Change`.
//!
//! A rule that finds nothing among the old instructions was written for the new ones. What it gains is meant, and
//! is no change.

pub mod alignment;
mod change;
mod classes;
pub mod comparison;
mod earlier;
mod file;
mod interface;
mod moves;
mod names;
mod opcodes;
pub mod operand_uses;
pub mod operands;
mod references;
mod selections;
mod timing;
mod version;
pub mod words;

pub use change::{Change, Kind};
pub use comparison::Comparison;
#[cfg(feature = "cli")]
pub use comparison::{Differences, differences};
pub use earlier::replace_instructions;
pub use file::Lock;
#[cfg(feature = "cli")]
pub use file::{write, write_with};
pub use interface::Interface;
#[cfg(feature = "cli")]
pub use interface::spell;
pub use moves::Moved;
#[cfg(feature = "cli")]
pub use moves::{Move, moves_of};
pub use version::Version;

use std::path::{Path, PathBuf};

/// Where a description keeps its lock.
pub fn path_for(description: &Path) -> PathBuf {
    description.with_extension("lock")
}

pub fn compare(versions: [Version<'_>; 2], moved: Moved) -> Comparison<'_> {
    let mut comparison = Comparison::unexplained(versions, moved.done);
    selections::compare(&mut comparison);
    references::compare(&mut comparison);
    classes::compare(&mut comparison);
    names::compare(&mut comparison);
    comparison.add_unexplained();
    comparison.add_untimed();
    comparison
}
