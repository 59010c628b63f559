//! Runs a region on an out-of-order core.
//!
//! Each cycle retires, frees units, issues and dispatches, in that order. An instruction is linked at
//! dispatch to those that it waits for, and learns when it is ready as they issue. It then sleeps until
//! that cycle, and queues with the others that make the same demand, so that one test of the units serves
//! them all. Cycles in which nothing can happen are jumped over.

use super::demands::{Demand, Needs};
use super::mca_memory::{Memory, Order};
use super::op::Op;
use super::rename::{Link, Registers};
use super::report::Stages;
use super::steady::Steady;
use super::units::{NEVER, Units};
use super::window::{Edge, Window};
use super::{Block, Failure, Run, Stall};
use crate::model::Queue;
use crate::runtime::Effects;
use crate::runtime::width::Fill;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Entries that instructions hold until they retire.
#[derive(Clone, Copy)]
struct Pool {
    /// 0 for no limit.
    size: u32,
    used: u32,
}

impl Pool {
    fn new(size: u32) -> Self {
        Pool { size, used: 0 }
    }

    /// One who wants more than there is gets in alone.
    fn has_room(self, wanted: u32) -> bool {
        self.size == 0 || self.used + wanted.min(self.size) <= self.size
    }
}

/// The ready instructions of one demand.
#[derive(Clone, Default)]
struct Ready {
    /// Ascending.
    numbers: VecDeque<u64>,
    /// None of them has had more.
    most_dependents: u32,
}

/// The least issues first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// Its number, less its dependents.
    rank: i64,
    number: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sleeper {
    ready: u64,
    number: u64,
}

// The causes of a stall, by their place in the tally. The register files follow, then the buffers, then the instructions.
const REORDER_BUFFER: usize = 0;
const LOAD_QUEUE: usize = 1;
const STORE_QUEUE: usize = 2;
const FIRST_FILE: usize = 3;

struct Machine<'b> {
    block: &'b Block<'b>,
    now: u64,
    /// The place in the region of the next instruction to dispatch.
    place: usize,
    /// Micro-ops of a wide instruction that later cycles have yet to pay for.
    carried: Fill,
    window: Window,
    registers: Registers<'b>,
    memory: Memory,
    units: Units<'b>,
    reorder_buffer: Pool,
    load_queue: Pool,
    store_queue: Pool,
    files: Vec<Pool>,
    /// By file, in this cycle.
    moves_eliminated: Vec<u32>,
    sleepers: BinaryHeap<Reverse<Sleeper>>,
    /// By demand.
    ready: Vec<Ready>,
    /// The demands that have a ready instruction.
    waiting_demands: Vec<usize>,
    steady: Steady,
    run: Run,
    links: Vec<Link>,
    orders: Vec<Order>,
}

pub fn run(block: &Block) -> Result<Run, Failure> {
    let mut machine = Machine::new(block);
    let mut widest = 0;
    loop {
        if machine.steady.is_due(machine.window.next) {
            // A window that is still filling is in no steady state.
            let width = machine.window.next - machine.window.head;
            machine.look(width > widest);
            widest = widest.max(width);
        }
        let retired = machine.retire();
        if machine.window.head == machine.steady.total {
            machine.run.cycles = machine.now + 1 + machine.run.tally.skipped_cycles;
            return Ok(machine.run);
        }
        machine.units.release(machine.now);
        let issued = machine.issue();
        let contending = machine.contending();
        let before = machine.window.next;
        let had_carry = machine.carried.micro_ops > 0;
        let stall = machine.dispatch();
        let mut next = machine.now + 1;
        if !retired && !issued && !had_carry && machine.window.next == before {
            next = machine.next_event();
        }
        if next == NEVER {
            return Err(Failure::Deadlock((machine.window.head % block.ops.len() as u64) as usize));
        }
        for cause in stall.into_iter().chain(contending) {
            machine.run.tally.stalls[cause] += next - machine.now;
        }
        machine.now = next;
        machine.run.count_steps(1 + machine.window.next - before)?;
    }
}

impl<'b> Machine<'b> {
    fn new(block: &'b Block<'b>) -> Self {
        let core = block.core;
        let facts = &core.machine.out_of_order;
        let queue = |queue: Option<Queue>| Pool::new(queue.map_or(0, |queue| queue.size));
        let mut causes = vec![Stall::ReorderBuffer, Stall::LoadQueue, Stall::StoreQueue];
        causes.extend((0..facts.register_files.len()).map(Stall::RegisterFile));
        causes.extend(block.demands.buffers.iter().copied().map(Stall::Buffer));
        causes.extend((0..block.ops.len()).map(Stall::Contention));
        let length = block.ops.len() as u64;
        let per_entry = if block.ops.iter().any(Op::rides_along) { 2 } else { 1 };
        let steady = Steady::new(length, core.options.iterations, core.options.skips_repeats);
        Machine {
            block,
            now: 0,
            place: 0,
            carried: Fill::default(),
            window: Window::new(
                steady.total.min(
                    u64::from(core.machine.micro_ops_in_flight()) * per_entry
                        + length
                        + block.waits.reach as u64,
                ),
                block.slack,
            ),
            registers: Registers::new(block),
            memory: Memory::new(block),
            units: Units::new(core, &block.demands),
            reorder_buffer: Pool::new(core.machine.micro_ops_in_flight()),
            load_queue: queue(facts.load_queue),
            store_queue: queue(facts.store_queue),
            files: facts.register_files.iter().map(|file| Pool::new(file.size)).collect(),
            moves_eliminated: vec![0; facts.register_files.len()],
            sleepers: BinaryHeap::new(),
            ready: vec![Ready::default(); block.demands.all.len()],
            waiting_demands: Vec::new(),
            steady,
            run: Run::new(block, causes),
            links: Vec::new(),
            orders: Vec::new(),
        }
    }

    fn look(&mut self, is_filling: bool) {
        let Machine { window, registers, memory, units, carried, steady, run, .. } = self;
        if is_filling || window.head < self.block.watched() {
            return steady.put_off(window.next);
        }
        steady.look(window.next, self.now, &mut run.tally, |state| {
            state.push(carried.micro_ops.into());
            for number in window.next.saturating_sub(self.block.waits.reach as u64)..window.head {
                window.record_reference(Some(number), state);
            }
            window.record(state);
            registers.record(window, state);
            memory.record(window, state);
            units.record(state);
        });
    }

    fn next_event(&self) -> u64 {
        let woken = self.sleepers.peek().map_or(NEVER, |sleeper| sleeper.0.ready);
        let mut next = woken.min(self.units.next_change(self.now));
        if self.window.head < self.window.next {
            next = next.min(self.window[self.window.head].finish.saturating_add(1));
        }
        next
    }

    fn demand(&self, place: usize) -> &'b Demand {
        &self.block.demands.all[self.block.demands.of_op[place]]
    }

    fn stages(&mut self, number: u64) -> Option<&mut Stages> {
        self.run.timeline.get_mut(number as usize)
    }

    fn retire(&mut self) -> bool {
        let width = self.block.core.machine.out_of_order.retire.map_or(0, |retire| retire.width);
        let now = self.now;
        let first = self.window.head;
        let end = if width == 0 { self.window.next } else { self.window.next.min(first + u64::from(width)) };
        while self.window.head < end && self.window[self.window.head].finish < now {
            let number = self.window.head;
            self.window.head += 1;
            self.hold(number, u32::wrapping_sub);
            if let Some(stages) = self.stages(number) {
                stages.retire = now;
            }
            if self.window.head == self.block.ops.len() as u64 {
                self.run.first_iteration = now + 1;
            }
        }
        self.window.head > first
    }

    /// Takes, or gives back, what an instruction holds from dispatch to retirement.
    fn hold(&mut self, number: u64, change: impl Fn(u32, u32) -> u32) {
        let slot = &self.window[number];
        let op = &self.block.ops[slot.op];
        let apply = |pool: &mut Pool, amount| pool.used = change(pool.used, amount);
        let entries = if op.rides_along() { 0 } else { op.fill.micro_ops.clamp(1, self.reorder_buffer.size) };
        apply(&mut self.reorder_buffer, entries);
        if !slot.is_eliminated {
            apply(&mut self.load_queue, op.accesses(Effects::LOAD).into());
            apply(&mut self.store_queue, op.accesses(Effects::STORE).into());
            for cost in &self.block.cells.of_op[slot.op].costs {
                apply(&mut self.files[cost.file], cost.held);
            }
        }
    }

    fn issue(&mut self) -> bool {
        while let Some(&Reverse(Sleeper { ready, number })) = self.sleepers.peek()
            && ready <= self.now
        {
            self.sleepers.pop();
            self.make_ready(number);
        }
        let mut has_issued = false;
        // Those before this place lack a unit, and claims only make that worse.
        let mut blocked = 0;
        loop {
            let mut best: Option<(Priority, &Needs)> = None;
            let unblocked = blocked..self.waiting_demands.len();
            for at in unblocked {
                let place = self.waiting_demands[at];
                let demand = &self.block.demands.all[place];
                if let Some(way) = self.units.fitting(demand, self.now) {
                    let first = self.first_of(&self.ready[place]);
                    if best.is_none_or(|(other, _)| first < other) {
                        best = Some((first, way));
                    }
                } else if !demand.ways.iter().any(|way| way.needs_trial) {
                    self.waiting_demands.swap(blocked, at);
                    blocked += 1;
                }
            }
            let Some((Priority { number, .. }, way)) = best else { return has_issued };
            let demand = self.block.demands.of_op[self.window[number].op];
            let numbers = &mut self.ready[demand].numbers;
            if numbers[0] == number {
                numbers.pop_front();
            } else {
                numbers.remove(numbers.partition_point(|&other| other < number));
            }
            if numbers.is_empty() {
                self.waiting_demands.retain(|&other| other != demand);
            }
            self.start(number, way);
            has_issued = true;
        }
    }

    /// The stall of the oldest instruction that is ready but has found no unit.
    fn contending(&self) -> Option<usize> {
        let oldest = self.waiting_demands.iter().map(|&demand| self.ready[demand].numbers[0]).min()?;
        Some(self.run.causes.len() - self.block.ops.len() + self.window[oldest].op)
    }

    fn first_of(&self, ready: &Ready) -> Priority {
        let mut best = Priority { rank: i64::MAX, number: 0 };
        for &number in &ready.numbers {
            if number as i64 - i64::from(ready.most_dependents) >= best.rank {
                break;
            }
            best = best
                .min(Priority { rank: number as i64 - i64::from(self.window[number].dependents), number });
        }
        best
    }

    fn make_ready(&mut self, number: u64) {
        let demand = self.block.demands.of_op[self.window[number].op];
        let numbers = &mut self.ready[demand].numbers;
        match numbers.back() {
            Some(&last) if last > number => {
                numbers.insert(numbers.partition_point(|&it| it < number), number)
            }
            Some(_) => numbers.push_back(number),
            None => {
                numbers.push_back(number);
                self.waiting_demands.push(demand);
            }
        }
    }

    /// For an instruction whose producers have all issued.
    fn queue(&mut self, number: u64) {
        let ready = self.window[number].ready;
        if ready <= self.now {
            self.make_ready(number);
        } else {
            self.sleepers.push(Reverse(Sleeper { ready, number }));
        }
    }

    fn start(&mut self, number: u64, way: &Needs) {
        let now = self.now;
        let place = self.window[number].op;
        self.units.leave_buffers(self.demand(place));
        self.units.claim(way, now, &mut self.run.tally.busy);
        self.set_issue(number, self.block.ops[place].latency);
        for Edge { ahead, cycles } in std::mem::take(&mut self.window[number].edges) {
            let later = number + u64::from(ahead);
            let slot = &mut self.window[later];
            slot.ready = slot.ready.max(now + u64::from(cycles));
            slot.waits -= 1;
            if slot.waits == 0 {
                self.queue(later);
            }
        }
    }

    fn set_issue(&mut self, number: u64, latency: u32) {
        let issue = self.now;
        let finish = issue + u64::from(latency);
        self.window[number].issue = issue;
        self.window[number].finish = finish;
        let lead = if latency == 0 { 0 } else { self.block.ops[self.window[number].op].lead };
        if let Some(stages) = self.stages(number) {
            *stages = Stages { issue: issue - u64::from(lead), finish, ..*stages };
        }
    }

    /// Gives the cause that stopped it, unless that was the width or the end of the code.
    fn dispatch(&mut self) -> Option<usize> {
        let width = self.block.core.width();
        let mut fill = self.carried;
        let mut obstacle = None;
        self.moves_eliminated.fill(0);
        while self.window.next < self.steady.total
            && let op = &self.block.ops[self.place]
            && let Some(joined) = if op.rides_along() { Some(fill) } else { fill.join(op.fill, width) }
        {
            obstacle = self.obstacle();
            if obstacle.is_some() {
                break;
            }
            fill = joined;
            self.enter();
            self.place += 1;
            if self.place == self.block.ops.len() {
                self.place = 0;
            }
        }
        self.carried = fill.carried(1, width);
        obstacle
    }

    fn obstacle(&self) -> Option<usize> {
        let op = &self.block.ops[self.place];
        if !op.rides_along() && !self.reorder_buffer.has_room(op.fill.micro_ops.max(1)) {
            return Some(REORDER_BUFFER);
        }
        for cost in &self.block.cells.of_op[self.place].costs {
            if cost.needed > 0 && !self.files[cost.file].has_room(cost.needed) {
                return Some(FIRST_FILE + cost.file);
            }
        }
        if let Some(buffer) = self.units.full_buffer(self.demand(self.place)) {
            return Some(FIRST_FILE + self.files.len() + buffer);
        }
        if op.accesses(Effects::LOAD) && !self.load_queue.has_room(1) {
            return Some(LOAD_QUEUE);
        }
        (op.accesses(Effects::STORE) && !self.store_queue.has_room(1)).then_some(STORE_QUEUE)
    }

    fn enter(&mut self) {
        let now = self.now;
        let op = &self.block.ops[self.place];
        let number = self.window.open(self.place);
        if let Some(stages) = self.stages(number) {
            stages.dispatch = now;
        }
        let is_eliminated = self.eliminate();
        self.window[number].is_eliminated = is_eliminated;
        self.hold(number, u32::wrapping_add);
        if is_eliminated {
            return self.set_issue(number, 0);
        }
        if op.lead > 0 {
            self.window[number].ready = now + 1 + u64::from(op.lead);
        }
        self.link(number);
        let demand = self.demand(self.place);
        self.units.enter_buffers(demand);
        let slot = &self.window[number];
        if slot.waits > 0 {
            return;
        }
        let is_free = op.latency == 0 && demand.ways[0].entries.is_empty();
        if slot.ready <= now && (is_free || demand.is_unbuffered) {
            let unchecked = demand.ways.first().filter(|_| self.block.core.quirks.flags_empty_buffers);
            if let Some(way) = self.units.fitting(demand, now).or(unchecked) {
                return self.start(number, way);
            }
        }
        self.queue(number);
    }

    fn eliminate(&mut self) -> bool {
        if !self.registers.can_eliminate(self.place) {
            return false;
        }
        let operands = &self.block.cells.of_op[self.place];
        let file = &self.block.core.machine.out_of_order.register_files[operands.move_file];
        let moves = self.moves_eliminated[operands.move_file] + operands.transfers.len() as u32;
        if file.moves_per_cycle != 0 && moves > file.moves_per_cycle {
            return false;
        }
        self.moves_eliminated[operands.move_file] = moves;
        self.registers.eliminate(self.place);
        self.run.tally.eliminations[self.place] += 1;
        true
    }

    /// Makes a new instruction wait for its registers and for memory.
    fn link(&mut self, number: u64) {
        let Block { ops, demands, waits, .. } = self.block;
        self.links.clear();
        self.registers.rename(number, self.place, &mut self.links);
        for at in 0..self.links.len() {
            let link = self.links[at];
            let earlier = link.producer.number;
            if self.window.has_issued(earlier) {
                let ready = self.arrival(link);
                self.window[number].ready = self.window[number].ready.max(ready);
                continue;
            }
            self.add_edge(earlier, number, link.distance.max(0) as u32);
            self.window[earlier].dependents += 1;
            let ready = &mut self.ready[demands.of_op[link.producer.op as usize]];
            ready.most_dependents = ready.most_dependents.max(self.window[earlier].dependents);
        }
        self.orders.clear();
        let has_issued = |earlier| self.window.has_issued(earlier);
        self.memory.add(number, ops[self.place].line, has_issued, &mut self.orders);
        for at in 0..self.orders.len() {
            let Order { on, until_finished } = self.orders[at];
            let latency = self.window.get(on).map_or(0, |earlier| ops[earlier.op].latency);
            self.wait(on, number, if until_finished { latency } else { 0 });
        }
        for wait in &waits.of_op[self.place] {
            if let Some(earlier) = number.checked_sub(wait.back as u64) {
                self.wait(earlier, number, wait.cycles);
            }
        }
    }

    /// Makes `later` issue no sooner than `cycles` after `earlier` does.
    fn wait(&mut self, earlier: u64, later: u64, cycles: u32) {
        match self.window.get(earlier).map(|slot| slot.issue) {
            Some(NEVER) => self.add_edge(earlier, later, cycles),
            Some(issue) => self.window[later].ready = self.window[later].ready.max(issue + u64::from(cycles)),
            None => {}
        }
    }

    fn add_edge(&mut self, earlier: u64, later: u64, cycles: u32) {
        self.window[earlier].edges.push(Edge { ahead: (later - earlier) as u32, cycles });
        self.window[later].waits += 1;
    }

    /// When the value of a producer that has issued is ready.
    fn arrival(&self, link: Link) -> u64 {
        let Some(producer) = self.window.get(link.producer.number) else { return 0 };
        let arrival = producer.issue.saturating_add_signed(link.distance);
        if !self.block.core.quirks.advances_from_finish || self.now <= producer.finish {
            return arrival;
        }
        // llvm-mca stops a write's countdown at the finish, and counts from there once it has retired.
        if link.producer.number >= self.window.head {
            return self.now + arrival.saturating_sub(producer.finish);
        }
        self.block.arrival_after_retirement(link, producer.finish)
    }
}
