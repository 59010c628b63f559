//! The hazard recognizer, which on an idle machine is the bundle packer.

use super::bundle::Bundle;
use super::cpu::Cpu;
use super::host::Board;
use super::instruction::{Instruction, Resource, Unit};
use super::outcome::Conflict;
use super::requests::Request;
use super::scoreboard::{Fill, Scoreboard};
use super::stack::Room;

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

/// The cells that earlier cycles have committed, and the bundle of the current cycle.
///
/// Until [`advance`](Self::advance), adding or even trying an instruction may move the others to
/// other units, slots and resources. It never evicts one.
#[derive(Clone)]
pub struct Hazards<'t, S = Board> {
    bundle: Bundle<'t, S>,
    cycle: u64,
}

impl<'t> Cpu<'t> {
    /// A hazard recognizer on an idle machine.
    ///
    /// It looks as far ahead as any instruction blocks a resource, up to 8,192 cycles; for claims
    /// whose phase is computed and for [strict](Hazards::strict) use, at least 256.
    pub fn hazards(self) -> Hazards<'t> {
        let rows = self.row().horizon as u32;
        self.recognizer(Room::with(self.scoreboard_words(rows)), rows, false)
    }

    /// The same in the caller's storage, whose length decides how far it looks ahead: see
    /// [`scoreboard_words`](Self::scoreboard_words). `None` if that is not even one cycle.
    pub fn hazards_in<S: AsRef<[u64]> + AsMut<[u64]>>(self, storage: S) -> Option<Hazards<'t, S>> {
        let rows = u32::try_from(storage.as_ref().len() / self.scoreboard_words(1)).unwrap_or(u32::MAX);
        (rows > 0).then(|| self.recognizer(storage, rows, false))
    }

    /// A recognizer for software pipelining, in which cycles are taken modulo `interval`.
    /// `None` if that is 0, or `storage` is shorter than `scoreboard_words(interval)`.
    pub fn modulo_hazards<S: AsRef<[u64]> + AsMut<[u64]>>(
        self,
        interval: u32,
        storage: S,
    ) -> Option<Hazards<'t, S>> {
        (interval > 0 && storage.as_ref().len() >= self.scoreboard_words(interval))
            .then(|| self.recognizer(storage, interval, true))
    }

    /// Packs instructions into one bundle on an idle machine. The error has the position of the
    /// first that does not fit.
    pub fn pack<'a, I: Into<Instruction<'a>>>(
        self,
        instructions: impl IntoIterator<Item = I>,
    ) -> Result<Hazards<'t>, (usize, Conflict)> {
        let mut hazards = self.hazards();
        for (position, instruction) in instructions.into_iter().enumerate() {
            hazards.issue(instruction).map_err(|conflict| (position, conflict))?;
        }
        Ok(hazards)
    }

    fn recognizer<S: AsRef<[u64]> + AsMut<[u64]>>(self, words: S, rows: u32, modulo: bool) -> Hazards<'t, S> {
        Hazards { bundle: Bundle::new(self, words, rows, modulo), cycle: 0 }
    }
}

impl<S: AsRef<[u64]> + AsMut<[u64]>> Hazards<'_, S> {
    /// Makes every `fus` item block its unit, and not only those on a `<0>` unit.
    pub fn strict(mut self) -> Self {
        self.bundle.strict = true;
        self
    }

    /// Turns a new recognizer round, for a scheduler that starts at the end of a block. Each instruction then goes
    /// before those already issued, and [`advance`](Self::advance) moves to the cycle before. The modulo form
    /// has no direction, and stays as it is.
    pub fn bottom_up(mut self) -> Self {
        self.bundle.board.backward = !self.bundle.board.modulo;
        self
    }

    /// The current cycle, from 0.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// The number of instructions in the open bundle.
    pub fn len(&self) -> usize {
        self.bundle.members.len()
    }

    /// Whether the open bundle has no instruction.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds an instruction to the open bundle, if any assignment of the whole bundle is legal.
    /// An instruction that the CPU does not support claims nothing, and counts as one micro-op.
    #[inline]
    pub fn issue<'a>(&mut self, instruction: impl Into<Instruction<'a>>) -> Result<(), Conflict> {
        self.bundle.attempt(instruction.into(), true)
    }

    /// Whether [`issue`](Self::issue) would succeed.
    #[inline]
    pub fn can_issue<'a>(&mut self, instruction: impl Into<Instruction<'a>>) -> bool {
        self.bundle.attempt(instruction.into(), false).is_ok()
    }

    /// Takes the instruction at `position` out of the open bundle; the later ones move down by one. False if
    /// there is none.
    pub fn remove(&mut self, position: usize) -> bool {
        self.bundle.remove(position)
    }

    /// How many times to [`advance`](Self::advance) before the instruction can issue; 0 if it can
    /// now. The error is why it never can.
    pub fn earliest<'a>(&self, instruction: impl Into<Instruction<'a>>) -> Result<u32, Conflict>
    where
        S: Clone,
    {
        let (instruction, mut later) = (instruction.into(), self.clone());
        let (board, fill) = (&self.bundle.board, self.bundle.fill().unwrap_or_default());
        // Going backward, it is the new instruction's micro-ops that need the room.
        let micro_ops =
            if board.backward { self.bundle.cpu.micro_ops(instruction) } else { Some(fill.micro_ops) };
        let last = board.rows.saturating_add(if board.modulo {
            0
        } else {
            micro_ops.unwrap_or(0) / self.bundle.width
        });
        for wait in 0.. {
            match later.bundle.attempt(instruction, false) {
                Ok(()) => return Ok(wait),
                Err(conflict @ (Conflict::Port { .. } | Conflict::Unit | Conflict::UnknownValue)) => {
                    return Err(conflict);
                }
                Err(conflict) if wait >= last => return Err(conflict),
                Err(_) => later.advance(),
            }
        }
        Err(Conflict::Capacity)
    }

    /// Commits the open bundle, and moves to the next cycle.
    pub fn advance(&mut self) {
        if self.bundle.board.backward {
            let own = self.bundle.fill().filter(|_| !self.is_empty()).map(|fill| (0, fill));
            let next = &mut self.bundle.board.next;
            *next = own.or(*next).map(|(distance, fill)| (distance.saturating_add(1), fill));
        }
        let left_over = self.commit();
        self.bundle.board.step();
        if !self.bundle.board.modulo && !self.bundle.board.backward {
            self.bundle.board.set_fill(0, Fill { micro_ops: left_over, flags: 0 });
        }
        self.bundle.least = self.bundle.board.fill(0);
        self.cycle = self.cycle.saturating_add(1);
    }

    /// Commits the open bundle, and moves to `cycle`. Only the modulo form can go back, or reopen the
    /// current cycle; the plain form advances at least once.
    pub fn seek(&mut self, cycle: u64) {
        if self.bundle.board.modulo {
            self.commit();
            self.bundle.board.head = (cycle % u64::from(self.bundle.board.rows)) as u32;
            (self.bundle.least, self.cycle) = (self.bundle.board.fill(0), cycle);
            return;
        }
        self.advance();
        // Once every row has been cleared and no micro-op is left, all later cycles are alike.
        let busy = u64::from(self.bundle.board.rows) + u64::from(self.bundle.least.micro_ops);
        (0..cycle.saturating_sub(self.cycle).min(busy)).for_each(|_| self.advance());
        if let Some((distance, _)) = &mut self.bundle.board.next {
            *distance =
                distance.saturating_add(u32::try_from(cycle.saturating_sub(self.cycle)).unwrap_or(u32::MAX));
        }
        self.cycle = self.cycle.max(cycle);
    }

    pub(crate) fn board(&self) -> &Scoreboard<S> {
        &self.bundle.board
    }

    /// Returns the micro-ops that are left for later cycles.
    fn commit(&mut self) -> u32 {
        let bundle = &mut self.bundle;
        let (fill, width) = (bundle.fill().unwrap_or(bundle.least), bundle.width);
        for placed in bundle.placed.iter() {
            let request = &bundle.requests[placed.request as usize];
            for phase in placed.start..placed.start.saturating_add(request.cycles.min(bundle.board.rows)) {
                (placed.first..placed.first + placed.count).for_each(|resource| {
                    bundle.board.take(resource, phase, request.flags & Request::WEAK != 0)
                });
            }
        }
        if bundle.board.modulo {
            bundle.board.set_fill(0, Fill { micro_ops: fill.micro_ops.min(width), ..fill });
            for (phase, micro_ops) in Scoreboard::<S>::spill(fill, width) {
                let later = bundle.board.fill(phase);
                bundle.board.set_fill(phase, Fill { micro_ops: later.micro_ops + micro_ops, ..later });
            }
        }
        self.clear();
        fill.micro_ops.saturating_sub(width)
    }

    /// Takes every instruction out of the open bundle.
    pub fn clear(&mut self) {
        let bundle = &mut self.bundle;
        bundle.members.truncate(0);
        bundle.variables.truncate(0);
        bundle.ways.truncate(0);
        bundle.requests.truncate(0);
        bundle.placed.truncate(0);
        bundle.least = bundle.board.fill(0);
    }

    /// The unit that the instruction at `position` in the open bundle runs on: that of its behavior,
    /// or else the first that a `fus` item blocks.
    pub fn unit(&self, position: usize) -> Option<Unit> {
        self.bundle.unit(position)
    }

    #[allow(dead_code)] // Only the simulator asks.
    pub(crate) fn behavior(&self, position: usize) -> Option<u32> {
        self.bundle.behavior(position)
    }

    /// The assignment of the open bundle: every unit, slot and resource that it claims, in no order.
    pub fn claims(&self) -> impl Iterator<Item = Claim> + '_ {
        self.bundle.claims()
    }
}

impl<S: AsRef<[u64]> + AsMut<[u64]>> core::fmt::Debug for Hazards<'_, S> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Hazards")
            .field("cpu", &self.bundle.cpu)
            .field("cycle", &self.cycle)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
