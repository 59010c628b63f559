//! How the description states a CPU's timing, for an output that follows its text. It changes no result.

use super::ids::InstanceId;
use crate::id::Map;
use crate::source::{Ident, Span};

#[derive(Debug, Default)]
pub struct Outline {
    pub classes: Vec<StatedClass>,
    /// The patterns that choose the instructions of a subunit or an override.
    pub patterns: Map<InstanceId, Vec<Ident>>,
}

/// One of the names of a `class` statement.
#[derive(Clone, Copy, Debug)]
pub struct StatedClass {
    pub name: Ident,
    pub statement: Span,
    pub has_if: bool,
}
