//! The latest instructions, by their number in the run.

use super::steady::State;
use super::units::NEVER;
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub struct Slot {
    /// Its place in the region.
    pub op: usize,
    /// Both are `NEVER` until it issues.
    pub issue: u64,
    pub finish: u64,
    /// How many of the instructions that it waits for have not issued.
    pub waits: u32,
    /// When those that have issued let it go.
    pub ready: u64,
    /// The reads and partial writes that wait for its issue.
    pub dependents: u32,
    pub is_eliminated: bool,
    pub edges: SmallVec<[Edge; 4]>,
}

/// An instruction that waits for another's issue.
#[derive(Clone, Copy)]
pub struct Edge {
    /// How many instructions later it comes.
    pub ahead: u32,
    pub cycles: u32,
}

pub struct Window {
    /// A ring, once it has grown to `mask + 1`.
    slots: Vec<Slot>,
    mask: usize,
    /// The oldest that has not retired.
    pub head: u64,
    /// The number that the next one gets.
    pub next: u64,
    /// How long after its finish an instruction can still be waited for.
    slack: u64,
}

impl Window {
    /// It remembers at least `reach` instructions. Older ones count as long finished.
    pub fn new(reach: u64, slack: u64) -> Self {
        let mask = (reach as usize + 1).next_power_of_two() - 1;
        Window { slots: Vec::with_capacity(mask + 1), mask, head: 0, next: 0, slack }
    }

    /// Starts the next instruction, and gives its number.
    pub fn open(&mut self, op: usize) -> u64 {
        let number = self.next;
        self.next += 1;
        let slot = Slot { op, issue: NEVER, finish: NEVER, ..Slot::default() };
        if self.slots.len() <= self.mask {
            self.slots.push(slot);
        } else {
            self[number] = slot;
        }
        number
    }

    pub fn get(&self, number: u64) -> Option<&Slot> {
        (self.next - number <= self.mask as u64).then(|| &self[number])
    }

    pub fn has_issued(&self, number: u64) -> bool {
        self.get(number).is_none_or(|slot| slot.issue != NEVER)
    }

    /// Whether it can still hold up an instruction that starts from now on.
    pub fn matters(&self, number: u64, now: u64) -> bool {
        number >= self.head || self.get(number).is_some_and(|slot| slot.finish + self.slack >= now)
    }

    pub fn record_reference(&self, number: Option<u64>, state: &mut State) {
        let Some(number) = number.filter(|&number| self.matters(number, state.now)) else {
            return state.push(0);
        };
        state.push(self.next - number);
        if number < self.head {
            state.push(self[number].issue.wrapping_sub(state.now));
        }
    }

    /// The instructions in flight.
    pub fn record(&self, state: &mut State) {
        state.push(self.next - self.head);
        for number in self.head..self.next {
            let slot = &self[number];
            if slot.issue == NEVER {
                let wait = slot.ready.saturating_sub(state.now);
                state.push(wait << 32 | (slot.edges.len() as u64) << 2);
                state.push(u64::from(slot.dependents) << 32 | u64::from(slot.waits));
                state.extend(slot.edges.iter().map(|it| u64::from(it.ahead) << 32 | u64::from(it.cycles)));
            } else {
                // All that finished long enough ago are alike.
                let life = (slot.finish + self.slack + 1).saturating_sub(state.now);
                state.push(life << 2 | u64::from(slot.is_eliminated) << 1 | 1);
            }
        }
    }
}

impl std::ops::Index<u64> for Window {
    type Output = Slot;
    fn index(&self, number: u64) -> &Slot {
        &self.slots[number as usize & self.mask]
    }
}

impl std::ops::IndexMut<u64> for Window {
    fn index_mut(&mut self, number: u64) -> &mut Slot {
        &mut self.slots[number as usize & self.mask]
    }
}
