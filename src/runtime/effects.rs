//! What an instruction does besides writing its results.

/// A set of effects. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects(pub(crate) u16);

impl Effects {
    /// It may read memory.
    pub const LOAD: Effects = Effects(1);
    /// It may write memory.
    pub const STORE: Effects = Effects(2);
    /// It may go on elsewhere.
    pub const BRANCH: Effects = Effects(4);
    /// It never goes on with the next instruction. This contains `BRANCH`.
    pub const JUMP: Effects = Effects(4 | 8);
    /// It may call.
    pub const CALL: Effects = Effects(16);
    /// It may return.
    pub const RETURN: Effects = Effects(32);
    /// It keeps later loads behind the earlier ones.
    pub const LOAD_FENCE: Effects = Effects(64);
    /// It keeps later stores behind the earlier ones.
    pub const STORE_FENCE: Effects = Effects(128);
    /// It may do anything else that its operands do not show.
    pub const SIDE_EFFECT: Effects = Effects(256);

    /// Whether it has all of `other`.
    pub const fn contains(self, other: Effects) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether it is the empty set.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}
