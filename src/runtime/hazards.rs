//! The hazard recognizer, which on an idle machine is the bundle packer.

use super::bundle::{Bundle, Time};
use super::cpu::Cpu;
use super::host::Board;
use super::instruction::{Instruction, Unit};
use super::outcome::{Claim, Conflict};
use super::packet::Packet;
use super::requests::Request;
use super::scoreboard::Scoreboard;
use super::stack::Room;
use super::width::Fill;

/// The cells that earlier cycles have committed, and the bundle of the current cycle.
///
/// Until [`advance`](Self::advance), adding or even trying an instruction may move the others to
/// other units, slots and resources. It never evicts one.
#[derive(Clone)]
pub struct Hazards<'t, S = Board> {
    /// `None` on a CPU or in a mode that has no ready masks.
    packet: Option<Packet<'t>>,
    /// Whether the open bundle is in `packet`. It moves to `bundle` when the masks do not suffice.
    is_in_packet: bool,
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
        self.recognizer(Room::with(self.scoreboard_words(rows)), rows)
    }

    /// The same in the caller's storage, whose length decides how far it looks ahead: see
    /// [`scoreboard_words`](Self::scoreboard_words). `None` if that is not even one cycle.
    pub fn hazards_in<S: AsRef<[u64]> + AsMut<[u64]>>(self, storage: S) -> Option<Hazards<'t, S>> {
        let rows = u32::try_from(storage.as_ref().len() / self.scoreboard_words(1)).unwrap_or(u32::MAX);
        (rows > 0).then(|| self.recognizer(storage, rows))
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

    fn recognizer<S: AsRef<[u64]> + AsMut<[u64]>>(self, words: S, rows: u32) -> Hazards<'t, S> {
        let packet = Packet::new(self, rows);
        Hazards {
            is_in_packet: packet.is_some(),
            packet,
            bundle: Bundle::new(self, words, rows, Time::Forward),
            cycle: 0,
        }
    }
}

impl<'t, S: AsRef<[u64]> + AsMut<[u64]>> Hazards<'t, S> {
    #[inline]
    fn open_packet(&self) -> Option<&Packet<'t>> {
        self.packet.as_ref().filter(|_| self.is_in_packet)
    }

    #[inline(always)]
    fn attempt(&mut self, instruction: Instruction<'_>, keep: bool) -> Result<(), Conflict> {
        let packet = self.packet.as_mut().filter(|_| self.is_in_packet);
        match packet.and_then(|packet| packet.attempt(instruction, keep)) {
            Some(outcome) => outcome,
            None => self.general().attempt(instruction, keep),
        }
    }

    /// The open bundle, as the general search holds it.
    #[inline(never)]
    fn general(&mut self) -> &mut Bundle<'t, S> {
        if let Some(packet) = self.packet.as_ref().filter(|_| self.is_in_packet) {
            for member in (0..packet.length).filter_map(|position| packet.stand_in(position)) {
                // They fit, since they did as masks.
                _ = self.bundle.attempt(member, true);
            }
        }
        self.is_in_packet = false;
        &mut self.bundle
    }

    /// Leaves everything to the general search. The verdicts stay the same.
    #[doc(hidden)]
    pub fn without_masks(mut self) -> Self {
        self.general();
        self.packet = None;
        self
    }

    fn fill(&self) -> Option<Fill> {
        self.open_packet().map_or_else(|| self.bundle.fill(), |packet| Some(packet.fill))
    }

    /// Makes every `fus` item block its unit, and not only those on a `<0>` unit.
    pub fn strict(mut self) -> Self {
        self = self.without_masks();
        self.bundle.mode.is_strict = true;
        self
    }

    /// Turns a new recognizer round, for a scheduler that starts at the end of a block. Each instruction then goes
    /// before those already issued, and [`advance`](Self::advance) moves to the cycle before.
    pub fn bottom_up(mut self) -> Self {
        self = self.without_masks();
        self.bundle.mode.time = Time::Backward { next: None };
        self
    }

    /// The current cycle, from 0.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// The number of instructions in the open bundle.
    pub fn len(&self) -> usize {
        self.open_packet().map_or(self.bundle.members.len(), |packet| packet.length)
    }

    /// Whether the open bundle has no instruction.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds an instruction to the open bundle, if any assignment of the whole bundle is legal.
    /// An instruction that the CPU does not support claims nothing, and counts as one micro-op.
    #[inline]
    pub fn issue<'a>(&mut self, instruction: impl Into<Instruction<'a>>) -> Result<(), Conflict> {
        self.attempt(instruction.into(), true)
    }

    /// Whether [`issue`](Self::issue) would succeed.
    #[inline]
    pub fn can_issue<'a>(&mut self, instruction: impl Into<Instruction<'a>>) -> bool {
        self.attempt(instruction.into(), false).is_ok()
    }

    /// Takes the instruction at `position` out of the open bundle; the later ones move down by one. False if
    /// there is none.
    pub fn remove(&mut self, position: usize) -> bool {
        match &mut self.packet {
            Some(packet) if self.is_in_packet => packet.remove(position, self.bundle.least),
            _ => self.bundle.remove(position),
        }
    }

    /// How many times to [`advance`](Self::advance) before the instruction can issue; 0 if it can
    /// now. The error is why it never can.
    pub fn earliest<'a>(&self, instruction: impl Into<Instruction<'a>>) -> Result<u32, Conflict>
    where
        S: Clone,
    {
        let (instruction, mut later) = (instruction.into(), self.clone());
        let bundle = &self.bundle;
        // Going backward, it is the new instruction's micro-ops that need the room.
        let micro_ops = match bundle.mode.is_backward() {
            true => bundle.cpu.micro_ops(instruction),
            false => self.fill().map(|fill| fill.micro_ops),
        };
        let last = bundle.board.rows.saturating_add(micro_ops.unwrap_or(0) / bundle.width);
        for wait in 0.. {
            match later.attempt(instruction, false) {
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
        let fill = self.fill().unwrap_or(self.bundle.least);
        let bundle = &mut self.bundle;
        if let Some(packet) = self.packet.as_ref().filter(|_| self.is_in_packet) {
            let resources = packet.ready.resources;
            for phase in 1..packet.ready.phases {
                bundle
                    .board
                    .take_all(packet.held >> (phase * resources) & u64::MAX >> (64 - resources), phase);
            }
        }
        for placed in bundle.placed.iter() {
            let Request { cycles, flags, .. } = bundle.requests[placed.request as usize];
            for phase in placed.start..placed.start.saturating_add(cycles.min(bundle.board.rows)) {
                for resource in placed.first..placed.first + placed.count {
                    bundle.board.take(resource, phase, flags & Request::WEAK != 0);
                }
            }
        }
        if let Time::Backward { next } = &mut bundle.mode.time {
            let own = (!bundle.members.is_empty()).then_some((0, fill));
            *next = own.or(*next).map(|(distance, fill)| (distance.saturating_add(1), fill));
            bundle.board.step_back();
        } else {
            bundle.board.step_forward();
            bundle.board.set_carried(fill.carried(1, bundle.width));
        }
        bundle.least = bundle.board.carried();
        if let Some(packet) = &mut self.packet {
            packet.start_from(|phase| bundle.board.taken_in(phase));
        }
        self.clear();
        self.cycle = self.cycle.saturating_add(1);
    }

    /// Commits the open bundle, and moves on to `cycle`, by at least one.
    pub fn seek(&mut self, cycle: u64) {
        self.advance();
        // Once every row has been cleared and no micro-op is left, all later cycles are alike.
        let busy = u64::from(self.bundle.board.rows) + u64::from(self.bundle.least.micro_ops);
        (0..cycle.saturating_sub(self.cycle).min(busy)).for_each(|_| self.advance());
        if let Time::Backward { next: Some((distance, _)) } = &mut self.bundle.mode.time {
            *distance =
                distance.saturating_add(u32::try_from(cycle.saturating_sub(self.cycle)).unwrap_or(u32::MAX));
        }
        self.cycle = self.cycle.max(cycle);
    }

    pub(crate) fn board(&self) -> &Scoreboard<S> {
        &self.bundle.board
    }

    /// Takes every instruction out of the open bundle.
    #[inline]
    pub fn clear(&mut self) {
        let bundle = &mut self.bundle;
        if !self.is_in_packet {
            bundle.members.truncate(0);
            bundle.variables.truncate(0);
            bundle.ways.truncate(0);
            bundle.requests.truncate(0);
            bundle.placed.truncate(0);
            bundle.least = bundle.board.carried();
        }
        if let Some(packet) = &mut self.packet {
            packet.clear(bundle.least);
            self.is_in_packet = true;
        }
    }

    /// The unit that the instruction at `position` in the open bundle runs on: that of its behavior,
    /// or else the first that a `fus` item blocks.
    pub fn unit(&self, position: usize) -> Option<Unit> {
        self.bundle.unit_among(self.claims(), position, self.behavior(position)?)
    }

    pub(crate) fn behavior(&self, position: usize) -> Option<u32> {
        self.open_packet().map_or_else(|| self.bundle.behavior(position), |packet| packet.behavior(position))
    }

    /// The assignment of the open bundle: every unit, slot and resource that it claims, in no order.
    pub fn claims(&self) -> impl Iterator<Item = Claim> + '_ {
        self.open_packet().into_iter().flat_map(Packet::claims).chain(self.bundle.claims())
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
