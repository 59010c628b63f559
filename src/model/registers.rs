//! How registers overlap.

use super::ids::RegisterId;
use crate::id::IdVec;

pub type RegisterTraits = IdVec<RegisterId, RegisterTrait>;

#[derive(Clone, Debug, Default)]
pub struct RegisterTrait {
    /// All that it holds, directly or not. Sorted.
    pub parts: Vec<RegisterId>,
    /// Writes to it are lost.
    pub is_constant: bool,
    /// A write to it clears the rest of the registers that hold it.
    pub is_clearing: bool,
}

impl RegisterTraits {
    /// Whether `part` is `whole`, or lies within it.
    pub fn holds(&self, whole: RegisterId, part: RegisterId) -> bool {
        whole == part || self[whole].parts.binary_search(&part).is_ok()
    }
}
