//! What an instruction says of itself, whatever the CPU.

use crate::runtime::Effects;

/// As a description spells them.
pub const EFFECTS: [(&str, Effects); 10] = [
    ("load", Effects::LOAD),
    ("store", Effects::STORE),
    ("branch", Effects::BRANCH),
    ("jump", Effects::JUMP),
    ("call", Effects::CALL),
    ("return", Effects::RETURN),
    ("load_fence", Effects::LOAD_FENCE),
    ("store_fence", Effects::STORE_FENCE),
    ("fence", Effects(Effects::LOAD_FENCE.0 | Effects::STORE_FENCE.0)),
    ("side_effect", Effects::SIDE_EFFECT),
];

/// The words for a set of effects. A fence is spelled as its two halves.
pub fn effect_names(effects: Effects) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (name, own) in EFFECTS {
        if effects.contains(own) && name != "fence" {
            names.push(name);
        }
    }
    names
}

/// Operands are leaf numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traits {
    /// `None` if the instruction does not say.
    pub effects: Option<Effects>,
    pub ties: Vec<TiedOperands>,
    /// The results that clear the wider register, whichever they name.
    pub clears: Vec<u32>,
    /// Whether the variadic operands are results.
    pub has_variadic_results: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TiedOperands {
    pub result: u32,
    pub source: u32,
}
