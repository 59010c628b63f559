//! The ports and buffers of a core that schedules dynamically: who is busy, who fits, and who is picked.
//!
//! Such hardware gives an instruction its port once and for all, taking them in turn. The recognizer cannot stand
//! in for it, since that would move earlier instructions to make room.

use super::Core;
use super::demands::{Demand, Demands, Entry, Needs, places};
use super::kinds::Unit;
use super::steady::State;
use crate::code::quirks::Quirks;
use crate::runtime::matching::Matching;
use smallvec::SmallVec;

pub const NEVER: u64 = u64::MAX;

/// For each entry, its unit and the instance's bit.
type Seats = SmallVec<[Option<(usize, usize)>; 8]>;

/// Matches the entries of a way to free instances.
struct Seating<'s> {
    units: &'s [Instances],
    entries: &'s [Entry],
    seats: Seats,
    asked: SmallVec<[usize; 8]>,
}

impl Matching for Seating<'_> {
    type Seat = (usize, usize);

    fn any_seat(&mut self, entry: usize, mut accepts: impl FnMut(&mut Self, Self::Seat) -> bool) -> bool {
        places(self.entries[entry].members)
            .any(|unit| places(self.units[unit].free).any(|bit| accepts(self, (unit, bit))))
    }

    fn holder(&self, seat: Self::Seat) -> Option<usize> {
        self.seats.iter().position(|&own| own == Some(seat))
    }

    fn assign(&mut self, entry: usize, seat: Self::Seat) {
        self.seats[entry] = Some(seat);
    }

    fn ask(&mut self, entry: usize) -> bool {
        let is_new = !self.asked.contains(&entry);
        self.asked.push(entry);
        is_new
    }
}

/// Takes the members of a set in turn, from the highest down.
#[derive(Clone, Copy)]
struct Rotation {
    all: u64,
    /// Those whose turn has not yet come in this round.
    turn: u64,
    /// Those that were used out of turn, and miss the next round.
    skip: u64,
}

fn highest(bits: u64) -> u64 {
    1 << bits.ilog2()
}

impl Rotation {
    fn new(all: u64) -> Self {
        Rotation { all, turn: all, skip: 0 }
    }

    fn refill(&mut self) {
        self.turn = self.all & !std::mem::take(&mut self.skip);
    }

    /// `free` is not empty.
    fn pick(&mut self, free: u64) -> u64 {
        if self.turn & free == 0 {
            self.refill();
        }
        if self.turn & free == 0 {
            self.turn = self.all;
        }
        let member = highest(self.turn & free);
        self.turn &= member | (member - 1);
        member
    }

    fn note(&mut self, member: u64) {
        if member > self.turn {
            self.skip |= member;
            return;
        }
        self.turn &= !member;
        if self.turn == 0 {
            self.refill();
        }
    }
}

struct Instances {
    free: u64,
    rotation: Rotation,
    /// The groups that contain the unit.
    groups: Vec<usize>,
    /// Its buffer, if that has size 0.
    hazard: Option<usize>,
}

/// An instance that is taken in the cycles `from..until`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Booking {
    unit: usize,
    instance: u64,
    from: u64,
    until: u64,
}

struct Lock {
    /// 0 while it is open.
    until: u64,
    hazard: Option<usize>,
}

struct Buffer {
    size: u32,
    waiting: u32,
    /// For size 0: the region's units that it feeds, and the instances of its other units.
    members: u64,
    idle_instances: u32,
    /// llvm-mca's form of size 0.
    is_flagged: bool,
}

pub struct Units<'a> {
    demands: &'a Demands,
    quirks: Quirks,
    units: Vec<Instances>,
    /// The units that have a free instance.
    free: u64,
    groups: Vec<Rotation>,
    bookings: Vec<Booking>,
    locks: Vec<Lock>,
    buffers: Vec<Buffer>,
    /// No claim or lock ends before this cycle.
    next_expiry: u64,
}

impl<'a> Units<'a> {
    pub fn new(core: &Core, demands: &'a Demands) -> Self {
        let kinds = &core.kinds;
        let is_hazard = |&buffer: &usize| kinds.machine.kinds[demands.buffers[buffer]].buffer == Some(0);
        let mut units = Vec::new();
        for (place, &unit) in demands.units.iter().enumerate() {
            let all = u64::MAX >> (64 - kinds.instances(unit));
            let groups = (0..demands.groups.len()).filter(|&at| demands.groups[at].members >> place & 1 != 0);
            let is_own = |&kind| !kinds.all[kind].is_group && kinds.all[kind].members == [unit];
            let hazard = demands.buffers.iter().position(is_own).filter(is_hazard);
            units.push(Instances {
                free: all,
                rotation: Rotation::new(all),
                groups: groups.collect(),
                hazard,
            });
        }
        let mut buffers = Vec::new();
        for &kind in &demands.buffers {
            let members = &kinds.all[kind].members;
            let is_idle = |unit: &&Unit| demands.units.binary_search(unit).is_err();
            buffers.push(Buffer {
                size: kinds.machine.kinds[kind].buffer.unwrap_or(0),
                waiting: 0,
                members: demands.bits(members),
                idle_instances: members
                    .iter()
                    .filter(is_idle)
                    .map(|&unit| kinds.instances(unit) as u32)
                    .sum(),
                is_flagged: false,
            });
        }
        let lock = |kind| Lock { until: 0, hazard: demands.buffers.get_index_of(kind).filter(is_hazard) };
        Units {
            demands,
            quirks: core.quirks,
            units,
            free: demands.bits(&demands.units),
            groups: demands.groups.iter().map(|group| Rotation::new(group.members)).collect(),
            bookings: Vec::new(),
            locks: demands.locks.iter().map(lock).collect(),
            buffers,
            next_expiry: NEVER,
        }
    }

    /// The next cycle in which more may fit than does now.
    pub fn next_change(&self, now: u64) -> u64 {
        // An instruction with late claims can fit before the claims in its way have ended.
        if self.demands.has_late_claims && self.next_expiry != NEVER { now + 1 } else { self.next_expiry }
    }

    /// Frees what has expired by `now`.
    pub fn release(&mut self, now: u64) {
        if now < self.next_expiry {
            return;
        }
        let mut next = NEVER;
        self.bookings.retain(|booking| {
            if booking.until > now {
                next = next.min(booking.until);
                return true;
            }
            let unit = &mut self.units[booking.unit];
            unit.free |= booking.instance;
            self.free |= 1 << booking.unit;
            if let Some(buffer) = unit.hazard {
                self.buffers[buffer].is_flagged ^= true;
            }
            false
        });
        for lock in self.locks.iter_mut().filter(|lock| lock.until != 0) {
            if lock.until > now {
                next = next.min(lock.until);
                continue;
            }
            lock.until = 0;
            if let Some(buffer) = lock.hazard {
                self.buffers[buffer].is_flagged ^= true;
            }
        }
        self.next_expiry = next;
    }

    /// The first of the demand's ways that fits.
    pub fn fitting<'d>(&mut self, demand: &'d Demand, now: u64) -> Option<&'d Needs> {
        demand.ways.iter().find(|way| self.fits(way, now))
    }

    fn fits(&mut self, way: &Needs, now: u64) -> bool {
        if way.locks.iter().any(|&lock| self.locks[lock].until != 0) {
            return false;
        }
        if self.demands.has_late_claims {
            let booked = self.bookings.len();
            let mut claims = way.entries.iter().filter(|entry| entry.lock.is_none());
            let fits = claims.all(|entry| self.book(entry, now, booked).is_some());
            self.bookings.truncate(booked);
            return fits;
        }
        for entry in &way.entries {
            let free = entry.members & self.free;
            if entry.lock.is_none() && (free == 0 || entry.need > 1 && self.count(free) < entry.need) {
                return false;
            }
        }
        if !way.needs_trial || self.passes_trial(way) {
            return true;
        }
        // One that wants more than the CPU has would never fit, so its claims follow each other.
        !self.quirks.counts_kinds && (self.matching(way).is_some() || self.is_idle(way))
    }

    fn is_idle(&self, way: &Needs) -> bool {
        let members = way.entries.iter().fold(0, |all, entry| all | entry.members);
        places(members).all(|unit| self.units[unit].free == self.units[unit].rotation.all)
    }

    /// A unit for each entry that claims one, if any choice serves them all.
    fn matching(&self, way: &Needs) -> Option<Seats> {
        let seats = SmallVec::from_elem(None, way.entries.len());
        let mut seating =
            Seating { units: &self.units, entries: &way.entries, seats, asked: SmallVec::new() };
        for entry in (0..way.entries.len()).filter(|&at| way.entries[at].lock.is_none()) {
            seating.asked.clear();
            seating.augment(entry).then_some(())?;
        }
        Some(seating.seats)
    }

    fn count(&self, members: u64) -> u32 {
        if self.quirks.counts_kinds { members.count_ones() } else { self.free_instances(members) }
    }

    fn free_instances(&self, members: u64) -> u32 {
        places(members).map(|unit| self.units[unit].free.count_ones()).sum()
    }

    /// Gives each entry in turn its highest free member.
    fn passes_trial(&self, way: &Needs) -> bool {
        let mut taken = [0u8; 64];
        let mut free = self.free;
        for entry in way.entries.iter().filter(|entry| entry.lock.is_none()) {
            let Some(unit) = (entry.members & free).checked_ilog2() else { return false };
            taken[unit as usize] += 1;
            if u32::from(taken[unit as usize]) == self.units[unit as usize].free.count_ones() {
                free &= !(1 << unit);
            }
        }
        true
    }

    /// With late claims: books the highest instance that is free for the whole of an entry, and gives its
    /// unit. Bookings from `first_own` on are the same instruction's. If only those are in the way, the
    /// entry follows them, since the instruction could otherwise never issue.
    fn book(&mut self, entry: &Entry, now: u64, first_own: usize) -> Option<usize> {
        let from = now + u64::from(entry.start);
        let length = u64::from(entry.cycles);
        let own_ends = self.bookings[first_own..].iter().map(|own| own.until).max();
        for from in [Some(from), own_ends.filter(|&end| end > from)].into_iter().flatten() {
            let overlaps = |other: &&Booking| other.from < from + length && from < other.until;
            let mut has_rival = false;
            for unit in (0..self.units.len()).rev().filter(|&unit| entry.members >> unit & 1 != 0) {
                let taken = |bookings: &[Booking]| {
                    let rivals = bookings.iter().filter(|other| other.unit == unit).filter(overlaps);
                    rivals.fold(0, |taken, other| taken | other.instance)
                };
                let free = self.units[unit].rotation.all & !taken(&self.bookings);
                if free != 0 {
                    self.bookings.push(Booking { unit, instance: highest(free), from, until: from + length });
                    return Some(unit);
                }
                has_rival |= taken(&self.bookings[..first_own]) != 0;
            }
            if has_rival {
                break;
            }
        }
        None
    }

    /// Takes a way's units, and adds their cycles to `busy`.
    pub fn claim(&mut self, way: &Needs, now: u64, busy: &mut [u64]) {
        let first_own = self.bookings.len();
        let mut put_off: SmallVec<[&Entry; 4]> = SmallVec::new();
        let is_tight = way.needs_trial && !self.quirks.counts_kinds && !self.passes_trial(way);
        let matching = if is_tight { self.matching(way) } else { None };
        for (at, entry) in way.entries.iter().enumerate() {
            let until = now + u64::from(entry.start) + u64::from(entry.cycles);
            self.next_expiry = self.next_expiry.min(until);
            if let Some(lock) = entry.lock {
                self.locks[lock].until = until;
                continue;
            }
            if way.needs_trial && self.quirks.picks_tightest_group_first && self.choices(entry) > 1 {
                put_off.push(entry);
                continue;
            }
            let unit = if self.demands.has_late_claims {
                self.book(entry, now, first_own)
            } else {
                let matched = matching.as_ref().and_then(|matching| matching[at]);
                self.pick(entry, matched.map_or(entry.members, |(unit, _)| 1 << unit), now)
            };
            if let Some(unit) = unit {
                busy[unit] += u64::from(entry.cycles);
            }
        }
        while !put_off.is_empty() {
            put_off.sort_by_key(|entry| (self.choices(entry), entry.rank));
            for (place, entry) in std::mem::take(&mut put_off).into_iter().enumerate() {
                if place > 0 && self.choices(entry) != 1 {
                    put_off.push(entry);
                } else if let Some(unit) = self.pick(entry, entry.members, now) {
                    busy[unit] += u64::from(entry.cycles);
                }
            }
        }
    }

    fn choices(&self, entry: &Entry) -> u32 {
        (entry.members & self.free).count_ones()
    }

    fn pick(&mut self, entry: &Entry, among: u64, now: u64) -> Option<usize> {
        let free = among & self.free;
        if free == 0 {
            // The instruction's earlier picks took what the trial had kept for this entry.
            let rivals = self.bookings.iter_mut().filter(|other| entry.members >> other.unit & 1 != 0);
            let soonest = rivals.min_by_key(|other| (other.until, other.unit, other.instance))?;
            soonest.until += u64::from(entry.cycles);
            return Some(soonest.unit);
        }
        let member = entry.group.map_or(free, |group| self.groups[group].pick(free));
        let place = member.ilog2() as usize;
        let unit = &mut self.units[place];
        let mut instance = 1;
        if unit.rotation.all != 1 {
            instance = unit.rotation.pick(unit.free);
            unit.rotation.note(instance);
        }
        unit.free &= !instance;
        if unit.free == 0 {
            self.free &= !member;
            for &group in &unit.groups {
                self.groups[group].note(member);
            }
        }
        self.bookings.push(Booking {
            unit: place,
            instance,
            from: now,
            until: now + u64::from(entry.cycles),
        });
        Some(place)
    }

    /// The first of the demand's buffers that has no room.
    pub fn full_buffer(&self, demand: &Demand) -> Option<usize> {
        demand.buffers.iter().copied().find(|&place| {
            let buffer = &self.buffers[place];
            match buffer.size {
                0 if self.quirks.flags_empty_buffers => buffer.is_flagged,
                0 => buffer.waiting >= buffer.idle_instances + self.free_instances(buffer.members),
                size => buffer.waiting >= size,
            }
        })
    }

    pub fn enter_buffers(&mut self, demand: &Demand) {
        for &place in &demand.buffers {
            let buffer = &mut self.buffers[place];
            buffer.waiting += 1;
            buffer.is_flagged ^= buffer.size == 0;
        }
    }

    pub fn leave_buffers(&mut self, demand: &Demand) {
        for &place in &demand.buffers {
            self.buffers[place].waiting -= 1;
        }
    }

    /// How many wait in each buffer follows from the instructions in flight.
    pub fn record(&self, state: &mut State) {
        for rotation in self.units.iter().map(|unit| &unit.rotation).chain(&self.groups) {
            state.extend([rotation.turn, rotation.skip]);
        }
        let mut bookings = self.bookings.clone();
        bookings.sort_unstable();
        state.push(bookings.len() as u64);
        for Booking { unit, instance, from, until } in bookings {
            state.extend([unit as u64, instance]);
            state.push_wait(from);
            state.push_wait(until);
        }
        for lock in &self.locks {
            state.push(u64::from(lock.until != 0));
            state.push_wait(lock.until);
        }
        state.extend(
            self.buffers.iter().map(|buffer| u64::from(buffer.is_flagged && self.quirks.flags_empty_buffers)),
        );
    }
}
