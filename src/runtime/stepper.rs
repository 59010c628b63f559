//! Times a stream of instructions on an in-order pipeline, as an emulator runs them.
//!
//! A scalar CPU needs only the counters of `decode`. Any other asks the distance from each instruction that is still
//! in flight, and then the recognizer.

use super::cpu::Cpu;
use super::decode::{Brief, Decoded, FIRST_REGISTER, Mark, Use};
use super::hazards::Hazards;
use super::host::Counters;
use super::instruction::{Operands, Register, Unit, Value};
use super::outcome::{Conflict, Distance, Protection};
use super::resolution::Resolved;
use super::stack::Room;

/// The most instructions that can be unfinished at once.
const MOST_IN_FLIGHT: usize = 256;
/// Before any cycle, however early a read is.
const LONG_AGO: i64 = i64::MIN / 2;

/// An in-order pipeline that takes one instruction at a time, and says when each issues.
#[derive(Clone)]
pub struct Stepper<'t, O = [Value; 4]> {
    /// On a scalar CPU, the first cycle for the next instruction.
    next: i64,
    /// On any other, each piece of a register has the number of its last writer.
    counters: Counters,
    cpu: Cpu<'t>,
    hazards: Hazards<'t>,
    issued: i64,
    /// How long after it is over an instruction can still be waited for.
    slack: u64,
    in_flight: usize,
    flights: [Option<Flight<O>>; MOST_IN_FLIGHT],
}

#[derive(Clone)]
struct Flight<O> {
    decoded: Decoded<O>,
    number: i64,
    cycle: u64,
    done: u64,
    /// Its place in its bundle, and what the recognizer has given it there.
    position: usize,
    unit: Option<Unit>,
    behavior: Option<u32>,
}

impl<'t> Cpu<'t> {
    /// An idle pipeline, in cycle 0, for what this CPU's [`decode`](Self::decode) gives.
    pub fn stepper<O>(self) -> Stepper<'t, O> {
        let mut counters: Counters =
            Room::with((FIRST_REGISTER + self.tables.register_count).next_power_of_two());
        counters.fill(LONG_AGO);
        Stepper {
            next: 0,
            counters,
            cpu: self,
            hazards: self.hazards_in_order(),
            issued: 0,
            slack: self.longest_wait_after_finish(),
            in_flight: 0,
            flights: core::array::from_fn(|_| None),
        }
    }
}

impl<O: Operands + Clone> Stepper<'_, O> {
    /// Issues the instruction as soon as the hardware would, after all those before it, and gives its cycle.
    ///
    /// It waits for registers and for `res` where the phases are protected, and for the issue width, units and
    /// resources. If it can run on units that a result reaches at different times, it waits for the last.
    /// The error is [`Conflict::Capacity`] with over 256 instructions unfinished, or
    /// [`Conflict::UnknownValue`] if a distance needs an immediate that was not given.
    #[inline(always)]
    pub fn step(&mut self, decoded: &Decoded<O>) -> Result<u64, Conflict> {
        let Brief { reads, write, resource, cycles } = decoded.brief;
        if cycles == 0 {
            return self.step_slowly(decoded);
        }
        // The length is a power of two, so the mask spares the checks of bounds.
        let last = self.counters.len() - 1;
        let ready = |mark: Mark| self.counters[usize::from(mark.counter) & last] - i64::from(mark.cycles);
        let mut cycle = ready(reads[0]).max(ready(reads[1])).max(self.next);
        if resource.cycles != 0 {
            let free = &mut self.counters[usize::from(resource.counter) & last];
            cycle = cycle.max(*free);
            *free = cycle + i64::from(resource.cycles);
        }
        self.counters[usize::from(write.counter) & last] = cycle + i64::from(write.cycles);
        self.next = cycle + i64::from(cycles);
        Ok(cycle as u64)
    }

    /// Lets no later instruction issue before `cycle`, as after a cache miss or a mispredicted branch.
    pub fn stall_until(&mut self, cycle: u64) {
        let cycle = cycle.min(-LONG_AGO as u64);
        self.next = self.next.max(cycle as i64);
    }

    #[cold]
    #[inline(never)]
    fn step_slowly(&mut self, decoded: &Decoded<O>) -> Result<u64, Conflict> {
        let resolved = self.cpu.resolve(decoded.instruction()).ok_or(Conflict::Unit)?;
        match self.cpu.contested() {
            Some(contested) => self.step_by_counters(&resolved, contested),
            None => self.step_by_distances(decoded, &resolved),
        }
    }

    fn step_by_counters(&mut self, resolved: &Resolved, contested: u64) -> Result<u64, Conflict> {
        let (counters, mut cycle) = (&mut self.counters, self.next);
        let cycles = resolved.each_counter(contested, &mut |kind, counter, cycles| match kind {
            Use::Read => cycle = cycle.max(counters[counter] - cycles),
            Use::Claim => cycle = cycle.max(counters[counter]),
            Use::Write => {}
        })?;
        // Its writes replace those of earlier instructions, and of two of its own the slower counts.
        for is_erasing in [true, false] {
            resolved.each_counter(contested, &mut |kind, counter, cycles| {
                if kind != Use::Read {
                    counters[counter] =
                        if is_erasing { LONG_AGO } else { counters[counter].max(cycle + cycles) };
                }
            })?;
        }
        self.next = cycle + i64::from(cycles);
        Ok(cycle as u64)
    }

    fn step_by_distances(&mut self, decoded: &Decoded<O>, resolved: &Resolved) -> Result<u64, Conflict> {
        let instruction = resolved.instruction;
        let mut cycle = self.next as u64;
        self.forget_finished();
        for earlier in self.flights[..self.in_flight].iter().flatten() {
            cycle =
                cycle.max(earlier.cycle + self.distance(earlier, resolved).ok_or(Conflict::UnknownValue)?);
        }
        if self.in_flight == MOST_IN_FLIGHT {
            return Err(Conflict::Capacity);
        }
        if cycle > self.hazards.cycle() {
            self.hazards.seek(cycle);
        }
        if self.hazards.issue(instruction).is_err() {
            self.hazards.seek(self.hazards.cycle() + u64::from(self.hazards.earliest(instruction)?));
            self.hazards.issue(instruction)?;
        }
        self.issued += 1;
        resolved.each_register(&mut |operand, register| {
            if resolved.directions(operand).writes {
                for piece in self.cpu.family().pieces(register, resolved.clears(operand, register)) {
                    self.counters[FIRST_REGISTER + piece] = self.issued;
                }
            }
        });
        let cycle = self.hazards.cycle();
        let length = self.cpu.depth(instruction).max(resolved.latency()).unwrap_or(0);
        let done = cycle + u64::from(length) + self.slack;
        let (number, position) = (self.issued, self.hazards.len().saturating_sub(1));
        self.flights[self.in_flight] = Some(Flight {
            decoded: decoded.clone(),
            number,
            cycle,
            done,
            position,
            unit: None,
            behavior: None,
        });
        self.in_flight += 1;
        // The others of its bundle may have moved to make room.
        for flight in self.flights[..self.in_flight].iter_mut().flatten().filter(|it| it.cycle == cycle) {
            flight.unit = self.hazards.unit(flight.position);
            flight.behavior = self.hazards.behavior(flight.position).and_then(|body| body.checked_sub(1));
        }
        Ok(cycle)
    }

    fn forget_finished(&mut self) {
        let mut kept = 0;
        for at in 0..self.in_flight {
            if self.flights[at].as_ref().is_some_and(|flight| flight.done > self.hazards.cycle()) {
                self.flights.swap(kept, at);
                kept += 1;
            }
        }
        self.in_flight = kept;
    }

    /// How long after `earlier` the hardware lets `later` issue. `None` if that is not known.
    fn distance(&self, earlier: &Flight<O>, later: &Resolved) -> Option<u64> {
        let (cpu, family) = (self.cpu, self.cpu.family());
        let mut placed = earlier.decoded.instruction();
        (placed.unit, placed.behavior) = (earlier.unit, earlier.behavior);
        let (first, second) = (cpu.resolve(placed)?, later.instruction);
        let stall = |it: Distance| if it.protection == Protection::Protected { u64::from(it.max) } else { 0 };
        let mut longest = Some(first.hold_distance(later)?.map_or(0, stall));
        let mut add =
            |distance: Option<Distance>| longest = longest.zip(distance).map(|(a, b)| a.max(stall(b)));
        first.each_register(&mut |i, ours: Register| {
            later.each_register(&mut |j, theirs| {
                if !family.registers_overlap(ours, theirs) {
                    return;
                }
                let is_shared = |piece: usize| family.pieces(theirs, false).any(|own| own == piece);
                let is_ours = |piece: usize| self.counters[FIRST_REGISTER + piece] == earlier.number;
                let (before, after) = (first.directions(i), later.directions(j));
                let mut written = family.pieces(ours, first.clears(i, ours));
                if before.writes && after.reads && written.any(|piece| is_ours(piece) && is_shared(piece)) {
                    add(cpu.read_after_write(first.instruction, i, second, j));
                }
                if after.writes && family.pieces(ours, false).any(is_shared) {
                    if before.writes {
                        add(cpu.write_after_write(first.instruction, i, second, j));
                    }
                    if before.reads {
                        add(cpu.write_after_read(first.instruction, i, second, j));
                    }
                }
            });
        });
        longest
    }
}

impl<O> core::fmt::Debug for Stepper<'_, O> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Stepper").field("cpu", &self.cpu).finish_non_exhaustive()
    }
}
