//! Runs a region as llvm-mca's in-order stage does.
//!
//! Nothing overtakes, so each instruction's cycle can be worked out in turn: the first that has width
//! for it, and in which its values, memory and its units allow it.

use super::mca_memory::{Memory, Order};
use super::op::Op;
use super::rename::{Link, Registers};
use super::report::Stages;
use super::steady::Steady;
use super::units::{NEVER, Units};
use super::window::Window;
use super::{Block, Failure, Run, Stall};
use crate::runtime::rows::FusRow;

/// Why an instruction is held back.
const CAUSES: [&str; 4] = [
    "waits for a value",
    "waits for a unit",
    "waits for an earlier load or store",
    "waits so that its write lands in order",
];
const VALUE: usize = 0;
const UNIT: usize = 1;
const MEMORY: usize = 2;
const WRITE_ORDER: usize = 3;

/// An instruction of the first iteration that has not finished.
struct Unfinished {
    finish: u64,
    micro_ops: u32,
}

struct Machine<'b> {
    block: &'b Block<'b>,
    now: u64,
    /// The width that this cycle has left.
    left: u32,
    /// Whether an instruction with micro-ops has started in this cycle.
    is_begun: bool,
    /// When the latest instruction that retires in order finishes.
    in_order_finish: u64,
    last_retire: u64,
    window: Window,
    registers: Registers<'b>,
    memory: Memory,
    units: Units<'b>,
    unfinished: Vec<Unfinished>,
    run: Run,
    links: Vec<Link>,
    orders: Vec<Order>,
}

pub fn run(block: &Block) -> Result<Run, Failure> {
    let options = &block.core.options;
    let length = block.ops.len() as u64;
    let causes = (0..block.ops.len())
        .flat_map(|op| CAUSES.map(|cause| Stall::Issue { op, cause: cause.to_owned(), on: None }));
    let mut machine = Machine {
        block,
        now: 0,
        left: block.core.width(),
        is_begun: false,
        in_order_finish: 0,
        last_retire: 0,
        window: Window::new(length + 1, block.slack),
        registers: Registers::new(block),
        memory: Memory::new(block),
        units: Units::new(block.core, &block.demands),
        unfinished: Vec::new(),
        run: Run::new(block, causes.collect()),
        links: Vec::new(),
        orders: Vec::new(),
    };
    let mut steady = Steady::new(length, options.iterations, options.skips_repeats);
    while machine.window.next < steady.total {
        if steady.is_due(machine.window.next) {
            machine.look(&mut steady);
        }
        for place in 0..block.ops.len() {
            machine.issue(place)?;
        }
        if machine.window.next == length {
            machine.run.first_iteration = machine.last_retire + 1;
        }
    }
    machine.run.cycles = machine.last_retire + 1 + machine.run.tally.skipped_cycles;
    Ok(machine.run)
}

impl Machine<'_> {
    fn look(&mut self, steady: &mut Steady) {
        self.unfinished.retain(|op| op.finish > self.now);
        if self.window.next < self.block.watched() || !self.unfinished.is_empty() {
            return steady.put_off(self.window.next);
        }
        self.units.release(self.now);
        steady.look(self.window.next, self.now, &mut self.run.tally, |state| {
            state.extend([self.left.into(), self.is_begun.into()]);
            state.push_wait(self.in_order_finish);
            state.push_wait(self.last_retire);
            self.registers.record(&self.window, state);
            self.memory.record(&self.window, state);
            self.units.record(state);
        });
    }

    fn move_to(&mut self, cycle: u64) {
        self.now = cycle;
        self.left = self.block.core.width();
        self.is_begun = false;
    }

    fn wait(&mut self, place: usize, cause: usize, until: u64) {
        if until > self.now {
            self.run.tally.stalls[place * CAUSES.len() + cause] += until - self.now;
            self.move_to(until);
        }
    }

    fn issue(&mut self, place: usize) -> Result<(), Failure> {
        let Block { core, ops, demands, .. } = self.block;
        let op = &ops[place];
        // One that is wider than the machine starts on what is left, even on nothing.
        let lacks_width = (self.left + 1..=core.width()).contains(&op.fill.micro_ops);
        if lacks_width || op.fill.flags & FusRow::BEGIN_GROUP as u32 != 0 && self.is_begun {
            self.move_to(self.now + 1);
        }
        let number = self.window.open(place);
        self.wait_for_writes(place, op);
        self.links.clear();
        self.registers.rename(number, place, &mut self.links);
        self.wait_for_values(place);
        self.wait_for_memory(number, place);
        let demand = &demands.all[demands.of_op[place]];
        let way = loop {
            self.run.count_steps(1)?;
            // A value can arrive later for having been waited for.
            while self.wait_for_values(place) {}
            self.units.release(self.now);
            if let Some(way) = self.units.fitting(demand, self.now) {
                break way;
            }
            match self.units.next_change(self.now) {
                NEVER => return Err(Failure::Deadlock(place)),
                next => self.wait(place, UNIT, next),
            }
        };
        self.units.claim(way, self.now, &mut self.run.tally.busy);
        let issue = self.now;
        let finish = issue + u64::from(op.latency);
        self.window[number].issue = issue;
        self.window[number].finish = finish;
        self.window.head = self.window.next;
        self.spend_width(op);
        let retire = finish.max(self.now);
        if !op.retires_out_of_order {
            self.in_order_finish = self.in_order_finish.max(finish);
        }
        self.last_retire = self.last_retire.max(retire);
        if number < ops.len() as u64 {
            self.unfinished.push(Unfinished { finish, micro_ops: op.fill.micro_ops });
        }
        if let Some(stages) = self.run.timeline.get_mut(number as usize) {
            *stages = Stages { dispatch: issue, issue, finish, retire };
        }
        Ok(())
    }

    fn wait_for_writes(&mut self, place: usize, op: &Op) {
        if !op.retires_out_of_order {
            let first_write = op.writes.iter().map(|write| write.latency).fold(op.latency, u32::min);
            self.wait(place, WRITE_ORDER, self.in_order_finish.saturating_sub(first_write.into()));
        }
    }

    /// Returns whether it had to.
    fn wait_for_values(&mut self, place: usize) -> bool {
        let before = self.now;
        for at in 0..self.links.len() {
            let link = self.links[at];
            let Some(producer) = self.window.get(link.producer.number) else { continue };
            let mut arrival = producer.issue.saturating_add_signed(link.distance);
            if producer.finish <= before {
                arrival = self.block.arrival_after_retirement(link, producer.finish);
            }
            self.wait(place, VALUE, arrival);
        }
        self.now > before
    }

    fn wait_for_memory(&mut self, number: u64, place: usize) {
        self.orders.clear();
        self.memory.add(number, self.block.ops[place].line, |_| true, &mut self.orders);
        let awaited = self.orders.iter().filter(|order| order.until_finished);
        let until = awaited.filter_map(|order| self.window.get(order.on)).map(|slot| slot.finish).max();
        self.wait(place, MEMORY, until.unwrap_or(0));
    }

    fn spend_width(&mut self, op: &Op) {
        if op.fill.micro_ops <= self.left {
            self.left -= op.fill.micro_ops;
            self.is_begun |= op.fill.micro_ops > 0;
        } else {
            let width = self.block.core.width();
            let excess = op.fill.micro_ops - self.left;
            let cycles = excess.div_ceil(width);
            let paid = self.now + u64::from(cycles);
            // llvm-mca forgets those that finish meanwhile, and leaves their micro-ops out of its total.
            for other in self.unfinished.extract_if(.., |other| other.finish <= paid) {
                if other.finish > self.now {
                    self.run.lost_micro_ops += u64::from(other.micro_ops);
                }
            }
            self.move_to(paid);
            self.left = cycles * width - excess;
        }
        if op.fill.flags & FusRow::END_GROUP as u32 != 0 {
            self.left = 0;
        }
    }
}
