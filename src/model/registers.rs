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

impl RegisterTrait {
    /// Whether the description says no more of it than its name.
    pub fn is_plain(&self) -> bool {
        self.parts.is_empty() && !self.is_constant && !self.is_clearing
    }
}

impl RegisterTraits {
    /// Whether `part` is `whole`, or lies within it.
    #[cfg(feature = "cli")]
    pub fn holds(&self, whole: RegisterId, part: RegisterId) -> bool {
        whole == part || self[whole].parts.binary_search(&part).is_ok()
    }

    /// For each register that is not constant, those that hold it.
    pub fn around(&self) -> IdVec<RegisterId, Vec<RegisterId>> {
        let mut around = self.map(|_| Vec::new());
        for (whole, own) in self.entries() {
            let parts = own.parts.iter().filter(|&&part| !self[part].is_constant);
            parts.for_each(|&part| around[part].push(whole));
        }
        around
    }

    /// The register and all that it holds, less the constant ones.
    pub fn variable_parts(&self, whole: RegisterId) -> impl Iterator<Item = RegisterId> {
        let all = std::iter::once(whole).chain(self[whole].parts.iter().copied());
        all.filter(move |&part| !self[whole].is_constant && !self[part].is_constant)
    }
}
