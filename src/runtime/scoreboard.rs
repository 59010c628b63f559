//! The cells that earlier cycles have committed: a ring of rows, one for each cycle.
//!
//! A row is a word for the micro-ops that are carried into it, a bit for each resource, and, on a CPU with weak
//! claims, a second bit for each that is held only weakly.

use super::cpu::Cpu;
use super::width::Fill;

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
    /// In a modulo table, the interval.
    pub rows: u32,
    /// The row of the current cycle.
    pub head: u32,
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

    /// A bit for each of the first 64 resources that is taken in `phase`.
    #[inline]
    pub fn taken_in(&self, phase: u32) -> u64 {
        if self.layout.words == 0 {
            0
        } else {
            self.words.as_ref().get(self.row(phase) + 1).copied().unwrap_or(0)
        }
    }

    /// The other way, on a CPU with no weak claims.
    #[inline]
    pub fn take_all(&mut self, resources: u64, phase: u32) {
        let at = self.row(phase) + 1;
        self.words.as_mut()[at] |= resources;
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

    /// What earlier cycles have left for the current one.
    #[inline]
    pub fn carried(&self) -> Fill {
        Fill { micro_ops: self.words.as_ref().get(self.row(0)).map_or(0, |&word| word as u32), flags: 0 }
    }

    #[inline]
    pub fn set_carried(&mut self, fill: Fill) {
        let at = self.row(0);
        self.words.as_mut()[at] = fill.micro_ops.into();
    }

    /// Whether the cycles ahead are taken in the same way.
    pub fn is_like(&self, other: &Self) -> bool {
        let stride = self.layout.stride;
        (0..self.rows).all(|phase| {
            self.words.as_ref()[self.row(phase)..][..stride]
                == other.words.as_ref()[other.row(phase)..][..stride]
        })
    }

    /// Forgets the current cycle, and moves to the next.
    #[inline]
    pub fn step_forward(&mut self) {
        self.clear_current();
        self.head = if self.head + 1 == self.rows { 0 } else { self.head + 1 };
    }

    /// Moves to the cycle before, which nothing has claimed yet.
    pub fn step_back(&mut self) {
        self.head = self.head.checked_sub(1).unwrap_or(self.rows - 1);
        self.clear_current();
    }

    #[inline]
    fn clear_current(&mut self) {
        let start = self.row(0);
        self.words.as_mut()[start..start + self.layout.stride].fill(0);
    }
}
