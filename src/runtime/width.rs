//! The rule of the issue width: which instructions can share a cycle, and what a wide one leaves for the next.

use super::rows::FusRow;

/// How full a cycle is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fill {
    pub micro_ops: u32,
    /// The `BEGIN_GROUP` and `END_GROUP` flags of the instructions in it, and the two below.
    pub flags: u32,
}

impl Fill {
    /// It has an instruction, and each goes before those that are there.
    const BACKWARD: u32 = 1 << 30;
    /// Going backward: the last has no micro-op, and so needs a cycle that is not yet full.
    const ENDS_FREE: u32 = 1 << 31;

    /// One instruction's, for a scheduler that adds each before the others.
    pub fn backward(self) -> Fill {
        let free = if self.micro_ops == 0 { Fill::ENDS_FREE } else { 0 };
        Fill { flags: self.flags | Fill::BACKWARD | free, ..self }
    }

    #[inline]
    pub fn is_grouped_against(self, next: Fill) -> bool {
        let clash = |first: Fill, second: Fill| {
            first.flags & FusRow::END_GROUP as u32 != 0
                || second.flags & FusRow::BEGIN_GROUP as u32 != 0 && first.micro_ops != 0
        };
        if self.flags & Fill::BACKWARD == 0 { clash(self, next) } else { clash(next, self) }
    }

    /// With one more instruction, if it may join.
    #[inline]
    pub fn join(self, next: Fill, width: u32) -> Option<Fill> {
        let micro_ops = self.micro_ops.saturating_add(next.micro_ops);
        let mut flags = self.flags | next.flags;
        let fits = if self.flags & Fill::BACKWARD == 0 {
            self.micro_ops == 0 || self.micro_ops < width && micro_ops <= width
        } else {
            flags &= self.flags | !Fill::ENDS_FREE;
            next.micro_ops == 0 || micro_ops < width || micro_ops == width && flags & Fill::ENDS_FREE == 0
        };
        (fits && !self.is_grouped_against(next)).then_some(Fill { micro_ops, flags })
    }

    /// What is left of it for the cycle `later` cycles on.
    #[inline]
    pub fn carried(self, later: u32, width: u32) -> Fill {
        Fill { micro_ops: self.micro_ops.saturating_sub(later.saturating_mul(width)), flags: 0 }
    }
}
