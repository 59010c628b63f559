//! What the queries answer: a distance, a claim, or the reason for a refusal.

use super::instruction::Resource;

/// What the hardware does when an instruction issues too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Protection {
    /// It stalls, so a short distance only costs time.
    Protected,
    /// It does not stall: an early read sees the old value.
    Unprotected,
    /// The effect lands exactly in its phase, so the distance is exact and not a minimum.
    Hard,
}

impl Protection {
    pub(crate) fn from_field(field: usize) -> Self {
        match field {
            0 => Protection::Protected,
            1 => Protection::Unprotected,
            _ => Protection::Hard,
        }
    }
}

/// The cycles from one instruction's issue to the next one's, over all the choices still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Distance {
    /// The best case.
    pub min: u32,
    /// The worst case, which is always safe.
    pub max: u32,
    /// The weakest guarantee among the phases involved.
    pub protection: Protection,
}

/// Gathers a `Distance` case by case.
#[derive(Clone)]
pub(crate) struct Bounds {
    /// Both can be negative, where the read comes late.
    pub least: i64,
    pub most: i64,
    pub protection: Protection,
    unknown: bool,
    /// The cases differ, or operands could change one.
    pub varies: bool,
    /// It rests on the caller's `kind` or `is_predicated`.
    pub asks: bool,
}

impl Bounds {
    pub fn new() -> Self {
        let protection = Protection::Protected;
        Bounds { least: i64::MAX, most: i64::MIN, protection, unknown: false, varies: false, asks: false }
    }

    pub fn add(&mut self, cycles: i64, protection: usize) {
        let protection = Protection::from_field(protection);
        let is_first = self.least > self.most;
        self.varies |= !is_first && (cycles.max(0) != self.most.max(0) || protection != self.protection);
        self.least = self.least.min(cycles);
        self.most = self.most.max(cycles);
        self.protection = self.protection.max(protection);
    }

    /// Takes the outcome of a step that needs a phase.
    pub fn require(&mut self, known: Option<()>) {
        self.unknown |= known.is_none();
    }

    pub fn finish(self) -> Option<Distance> {
        let [min, max] = [self.least, self.most].map(|cycles| u32::try_from(cycles.max(0)).ok());
        (!self.unknown).then_some(Distance { min: min?, max: max?, protection: self.protection })
    }
}

/// A resource that an instruction of the open bundle has been given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// The instruction's position in the bundle.
    pub instruction: usize,
    /// A unit, a slot or a declared resource.
    pub resource: Resource,
    /// When the claim starts, in cycles from now.
    pub phase: u32,
    /// How long it lasts.
    pub cycles: u32,
    /// Whether other weak claims can overlap it.
    pub weak: bool,
}

/// Why an instruction cannot join the open bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conflict {
    /// The cycle has no room for its micro-ops.
    Width,
    /// It must begin a group, or an earlier instruction ended one.
    Group,
    /// In every behavior, some operand lies outside its port's register class.
    #[non_exhaustive]
    Port {
        /// The index of such an operand.
        operand: usize,
    },
    /// A unit, a slot or a declared resource ran out.
    #[non_exhaustive]
    Resource {
        /// One of those that would have done.
        resource: Resource,
        /// When it is needed, in cycles from now.
        phase: u32,
        /// The position in the bundle of the instruction that has it, which may be the new one
        /// itself; `None` if one of an earlier cycle does.
        holder: Option<usize>,
        /// Whether the hardware would stall for it.
        protection: Protection,
    },
    /// It cannot run on the unit that it was given, or its opcode is of another description.
    Unit,
    /// A claim's phase or the micro-op count depends on a value that is unknown, or the phase is negative.
    UnknownValue,
    /// It reaches further ahead than the scoreboard (see [`Cpu::hazards_in`](super::Cpu::hazards_in)), or the bundle already
    /// has 16 instructions more than the issue width.
    Capacity,
}
