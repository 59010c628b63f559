//! The cells that earlier cycles have committed: a ring of rows, one for each cycle.
//!
//! A row is a word for the micro-ops issued in it, a bit for each resource, and, on a CPU with weak
//! claims, a second bit for each that is held only weakly.

use super::cpu::Cpu;
use super::rows::FusRow;

/// How full a cycle is.
#[derive(Clone, Copy, Default, PartialEq)]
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
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// Resources are numbered: units, then slots, then the declared ones.
    pub first_slot: u32,
    pub first_resource: u32,
    /// Words for one bit of each resource, and words in a row.
    pub words: usize,
    pub stride: usize,
}

impl Cpu<'_> {
    pub(crate) fn layout(self) -> Layout {
        let (tables, row) = (self.tables, self.row());
        let first_slot = tables.units.words(row.units).len();
        let first_resource = first_slot + tables.slots.words(row.slots).len();
        let words = (first_resource + tables.numbers.words(row.resources).len()).div_ceil(64);
        Layout {
            first_slot: first_slot as u32,
            first_resource: first_resource as u32,
            words,
            stride: 1 + words * (1 + row.has_weak_claims),
        }
    }

    /// The length of a scoreboard that looks `cycles` ahead, or has that initiation interval.
    pub fn scoreboard_words(self, cycles: u32) -> usize {
        self.layout().stride.saturating_mul(cycles as usize)
    }
}

#[derive(Clone)]
pub(crate) struct Scoreboard<S> {
    pub words: S,
    pub layout: Layout,
    pub rows: u32,
    /// The row of the current cycle.
    pub head: u32,
    /// Whether cycles are taken modulo the number of rows.
    pub modulo: bool,
    /// Whether each step goes to the cycle before.
    pub backward: bool,
    /// Going backward: how far ahead the nearest cycle with an instruction is, and how full.
    pub next: Option<(u32, Fill)>,
}

impl<S: AsRef<[u64]> + AsMut<[u64]>> Scoreboard<S> {
    /// Where the row for `phase` cycles from now starts.
    #[inline]
    fn row(&self, phase: u32) -> usize {
        let row = u64::from(self.head) + u64::from(phase);
        (if row < self.rows.into() { row } else { row % u64::from(self.rows) }) as usize * self.layout.stride
    }

    #[inline]
    pub fn is_taken(&self, resource: u32, phase: u32, weak: bool) -> bool {
        let (words, at) = (self.words.as_ref(), self.row(phase) + 1 + resource as usize / 64);
        // A modulo table has no words.
        let word = |at: usize| words.get(at).copied().unwrap_or(0);
        let word = if weak { word(at) & !word(at + self.layout.words) } else { word(at) };
        word >> (resource % 64) & 1 != 0
    }

    /// A bit for each of the first 64 resources that is taken in the current cycle.
    #[inline]
    pub fn taken_now(&self) -> u64 {
        if self.layout.words == 0 {
            0
        } else {
            self.words.as_ref().get(self.row(0) + 1).copied().unwrap_or(0)
        }
    }

    #[inline]
    pub fn take(&mut self, resource: u32, phase: u32, weak: bool) {
        let (at, bit, plane) =
            (self.row(phase) + 1 + resource as usize / 64, 1 << (resource % 64), self.layout.words);
        let words = self.words.as_mut();
        if weak {
            words[at + plane] |= bit & !words[at];
        } else if self.layout.stride > 1 + plane {
            words[at + plane] &= !bit;
        }
        words[at] |= bit;
    }

    #[inline]
    pub fn fill(&self, phase: u32) -> Fill {
        let word = self.words.as_ref().get(self.row(phase)).copied().unwrap_or(0);
        Fill { micro_ops: word as u32, flags: (word >> 32) as u32 }
    }

    #[inline]
    pub fn set_fill(&mut self, phase: u32, fill: Fill) {
        let at = self.row(phase);
        self.words.as_mut()[at] = u64::from(fill.flags) << 32 | u64::from(fill.micro_ops);
    }

    /// The micro-ops that an instruction wider than the machine leaves for each following cycle.
    pub fn spill(fill: Fill, width: u32) -> impl Iterator<Item = (u32, u32)> {
        (1..fill.micro_ops.div_ceil(width))
            .map(move |phase| (phase, (fill.micro_ops - phase * width).min(width)))
    }

    /// In modulo form the following cycles may be in use already.
    #[inline]
    pub fn has_room_for_spill(&self, fill: Fill, width: u32) -> bool {
        let fits = |(phase, micro_ops): (u32, u32)| {
            let later = self.fill(phase);
            phase < self.rows
                && later.micro_ops + micro_ops <= width
                && later.flags & FusRow::BEGIN_GROUP as u32 == 0
        };
        let leaves_room = |(distance, next): (u32, Fill)| {
            let micro_ops = fill.micro_ops.saturating_sub(distance.saturating_mul(width));
            next.join(Fill { micro_ops, flags: 0 }, width).is_some()
        };
        fill.micro_ops <= width
            || self.next.is_none_or(leaves_room) && (!self.modulo || Self::spill(fill, width).all(fits))
    }

    /// Whether the cycles ahead are taken in the same way.
    pub fn is_like(&self, other: &Self) -> bool {
        let stride = self.layout.stride;
        (0..self.rows).all(|phase| {
            self.words.as_ref()[self.row(phase)..][..stride]
                == other.words.as_ref()[other.row(phase)..][..stride]
        })
    }

    /// Moves on by a cycle, forgetting the current one unless it comes round again.
    #[inline]
    pub fn step(&mut self) {
        if self.backward {
            self.head = self.head.checked_sub(1).unwrap_or(self.rows - 1);
            let start = self.row(0);
            return self.words.as_mut()[start..start + self.layout.stride].fill(0);
        }
        if !self.modulo {
            let (start, stride) = (self.row(0), self.layout.stride);
            self.words.as_mut()[start..start + stride].fill(0);
        }
        self.head = if self.head + 1 == self.rows { 0 } else { self.head + 1 };
    }
}
