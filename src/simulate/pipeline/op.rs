//! An instruction of a region: what the runtime has resolved of it, in the form that the machines read.

use super::Core;
use crate::code::line::{Line, RegisterOperand};
use crate::code::target::physical;
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::{AccessRow, BodyRow, FusRow};
use crate::runtime::width::Fill;
use crate::runtime::{Effects, Value};
use crate::simulate::{dependence, legality};
use smallvec::SmallVec;

pub struct Op<'a> {
    pub line: &'a Line<'a>,
    /// The line's place in its region.
    pub row: usize,
    pub resolved: Resolved<'a, 'a>,
    /// For each behavior that reaches its registers, the slowest case that may apply. Never empty.
    pub cases: SmallVec<[BodyRow; 1]>,
    pub fill: Fill,
    /// How long its load runs ahead. Its issue is then that of its operation, from which all its cycles count.
    pub lead: u32,
    /// From its issue until it has finished.
    pub latency: u32,
    pub retires_out_of_order: bool,
    /// Without empty and constant registers.
    pub reads: SmallVec<[Read; 4]>,
    pub writes: SmallVec<[Write; 2]>,
    pub is_zero_idiom: bool,
    pub is_move: bool,
    /// Two registers whose values it exchanges by renaming. They are not among its reads and writes.
    pub swaps: Option<[Value; 2]>,
    /// The next instruction is fused with it. The pair has this one's place in the width, and that one's units.
    pub leads_pair: bool,
    /// The line with which it is fused, if it comes second.
    pub follows: Option<&'a Line<'a>>,
    /// It is only the part of the line before that updates the base register.
    pub is_base_update: bool,
}

pub struct Read {
    pub operand: usize,
    pub timed_by: Option<usize>,
    pub register: Value,
    /// An idiom breaks its dependence.
    pub is_ignored: bool,
    /// What the lead adds to its distances.
    delay: i64,
}

pub struct Write {
    pub operand: usize,
    pub timed_by: Option<usize>,
    pub register: Value,
    pub clears: bool,
    pub latency: u32,
}

/// What makes one case slower than another, in order of weight.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    last_write: Option<i32>,
    micro_ops: Option<u32>,
    busy_cycles: usize,
}

fn slowest_case(resolved: &Resolved, behavior: BodyRow) -> Option<BodyRow> {
    let mut cases: SmallVec<[BodyRow; 2]> = SmallVec::new();
    resolved.each_case_of(behavior, &mut |case| cases.extend(resolved.ports_reach(case).then_some(case)));
    if cases.len() <= 1 {
        return cases.pop();
    }
    cases.into_iter().max_by_key(|&case| {
        let mut weight =
            Weight { micro_ops: resolved.fill(case).map(|fill| fill.micro_ops), ..Weight::default() };
        resolved.each_access(case, &mut |access, _| {
            let phase = resolved.phase(access.phase).filter(|_| access.flags & AccessRow::WRITES != 0);
            weight.last_write = weight.last_write.max(phase);
        });
        resolved.each_busy(case, &mut |_, busy, _| weight.busy_cycles = weight.busy_cycles.max(busy.cycles));
        weight
    })
}

impl Read {
    pub fn of(operand: &RegisterOperand) -> Self {
        Read {
            operand: operand.index,
            timed_by: operand.timed_by,
            register: operand.register,
            is_ignored: false,
            delay: 0,
        }
    }
}

impl<'a> Core<'a> {
    pub(super) fn op(&self, row: usize, line: &'a Line) -> Result<Op<'a>, Box<Diagnostic>> {
        let mut op = self.whole_op(row, line)?;
        if self.is_out_of_order() && line.has(Effects::LOAD) && !self.quirks.issues_load_op_whole {
            op.start_load_apart(self.machine.load_latency as i64);
        }
        Ok(op)
    }

    /// With no part that runs ahead.
    pub(super) fn whole_op(&self, row: usize, line: &'a Line) -> Result<Op<'a>, Box<Diagnostic>> {
        let resolved =
            self.cpu.resolve(line.instruction()).filter(|it| it.row != 0).ok_or_else(|| unsupported(line))?;
        let cases: SmallVec<_> =
            resolved.behaviors().filter_map(|body| slowest_case(&resolved, body)).collect();
        if cases.is_empty() {
            let message = "no unit can reach all of this instruction's registers";
            return Err(Box::new(Diagnostic::new(Code::Analysis, line.span, message)));
        }
        // Of alternatives, the most micro-ops count.
        let mut fill = Fill::default();
        let mut retires_out_of_order = true;
        let mut are_phases_known = true;
        for &case in &cases {
            let own = resolved.fill(case).unwrap_or_default();
            let micro_ops = fill.micro_ops.max(own.micro_ops).min(crate::limits::COUNT);
            fill = Fill { micro_ops, flags: fill.flags | own.flags };
            retires_out_of_order &=
                self.cpu.tables.fus.row(case.fus).flags & FusRow::RETIRE_OUT_OF_ORDER != 0;
            resolved.each_access(case, &mut |access, _| {
                are_phases_known &=
                    resolved.phase(access.phase).is_some_and(|it| it.unsigned_abs() <= crate::limits::CYCLES);
            });
        }
        let latency = match self.quirks.unknown_latency.filter(|_| line.has(Effects::CALL)) {
            Some(of_call) => Some(of_call),
            None if self.quirks.untimed_results_come_last => resolved.latency(),
            None => dependence::latency(&resolved, line),
        };
        let latency = latency
            .filter(|_| are_phases_known)
            .ok_or_else(|| legality::unknown_phase(line, Code::Analysis))?;
        let carries_value = |operand: &&RegisterOperand| !line.target.is_constant(operand.register);
        let write = |&RegisterOperand { index, timed_by, register, clears, .. }: &RegisterOperand| Write {
            operand: index,
            timed_by,
            register,
            clears,
            latency,
        };
        let is_idiom = |holds: Option<bool>| self.is_out_of_order() && holds == Some(true);
        let mut op = Op {
            line,
            row,
            resolved,
            cases,
            fill,
            lead: 0,
            latency,
            retires_out_of_order,
            reads: line.reads.iter().filter(carries_value).map(Read::of).collect(),
            writes: line.writes.iter().filter(carries_value).map(write).collect(),
            swaps: None,
            leads_pair: false,
            follows: None,
            is_base_update: false,
            is_zero_idiom: is_idiom(self.cpu.is_zero_idiom(line.instruction())),
            is_move: is_idiom(self.cpu.is_move_idiom(line.instruction())),
        };
        for read in &mut op.reads {
            read.is_ignored =
                is_idiom(read.timed_by.and_then(|read| self.cpu.ignores_read(line.instruction(), read)));
        }
        if self.quirks.numbers_all_inputs {
            self.renumber_operands(&mut op);
        }
        for write in &mut op.writes {
            match write.timed_by.map(|written| resolved.result_bounds(written)) {
                Some(bounds) if bounds.asks && self.quirks.untimed_results_come_last => write.timed_by = None,
                Some(bounds) => write.latency = bounds.most.max(0) as u32,
                None => {}
            }
        }
        if let Some(free) = line.facts.free_result.filter(|_| !self.quirks.lacks_stack_engine) {
            op.writes.retain(|write| write.operand != free as usize);
        }
        if line.facts.exchanges && self.is_out_of_order() {
            op.exchange_by_renaming();
        }
        Ok(op)
    }

    /// The cycles from a producer's issue until a read can issue. It can be negative.
    pub(super) fn distance(&self, producer: &Op, write: &Write, consumer: &Op, read: &Read) -> i64 {
        if consumer.follows.is_some_and(|first| std::ptr::eq(first, producer.line)) {
            return 0;
        }
        if write.timed_by.is_none() && self.quirks.untimed_results_come_last {
            return i64::from(write.latency) - consumer.lateness(read);
        }
        let bounds = dependence::flow(&producer.resolved, write.timed_by, &consumer.resolved, read.timed_by);
        // In order, the recognizer may choose the best behaviors and units.
        let cycles = if self.uses_recognizer() { bounds.least } else { bounds.most };
        cycles + read.delay - i64::from(producer.lead)
    }
}

impl Op<'_> {
    /// Whether it has the place of the op before it, in the width and the reorder buffer.
    pub fn rides_along(&self) -> bool {
        self.follows.is_some() || self.is_base_update
    }

    /// Whether it takes an entry of the queue for that kind of access.
    pub fn accesses(&self, kind: Effects) -> bool {
        self.line.has(kind) && !self.is_base_update
    }

    fn exchange_by_renaming(&mut self) {
        let stack = &self.line.target.facts.stack;
        let is_on_stack = |register: &Value| physical(*register).is_some_and(|it| stack.contains(&it));
        let written: Vec<Value> =
            self.writes.iter().map(|write| write.register).filter(is_on_stack).collect();
        if let [first, second] = written[..] {
            self.swaps = Some([first, second]);
            self.reads.retain(|read| !is_on_stack(&read.register));
            self.writes.retain(|write| !is_on_stack(&write.register));
        }
    }

    /// A load that also operates needs its address first, and its other sources once the load is back. The model says
    /// so with a late read; where it has no rule for a source, the address operand tells them apart.
    fn start_load_apart(&mut self, load_latency: i64) {
        let leaves = &self.line.shape().leaves;
        let address_field = self.line.address_operand().map(|(_, first)| leaves[first].field);
        let is_late_unstated = |read: &Read| {
            let leaf = leaves.get(read.operand);
            address_field.zip(leaf).is_some_and(|(field, leaf)| leaf.field != field) && !self.has_rule(read)
        };
        let stated = self.reads.iter().map(|read| self.lateness(read)).max().unwrap_or(0);
        let wanted =
            if stated <= 0 && self.reads.iter().any(is_late_unstated) { load_latency } else { stated };
        let lead = wanted.min(i64::from(self.latency) - 1);
        if lead <= 0 {
            return;
        }
        let delays: SmallVec<[i64; 4]> =
            self.reads.iter().map(|it| if is_late_unstated(it) { 0 } else { lead }).collect();
        self.reads.iter_mut().zip(delays).for_each(|(read, delay)| read.delay = delay);
        self.lead = lead as u32;
        self.latency -= self.lead;
        self.writes.iter_mut().for_each(|write| write.latency = write.latency.saturating_sub(lead as u32));
    }

    fn has_rule(&self, read: &Read) -> bool {
        let mut is_mentioned = false;
        if let Some(read) = read.timed_by {
            self.resolved.each_read(read, &mut |side| is_mentioned |= side.is_mentioned());
        }
        is_mentioned
    }

    /// How long after the first execute phase it reads an operand.
    pub fn lateness(&self, read: &Read) -> i64 {
        let mut earliest = None;
        if let Some(read) = read.timed_by {
            self.resolved
                .each_read(read, &mut |side| earliest = Some(side.phase.min(earliest.unwrap_or(i32::MAX))));
        }
        earliest.map_or(0, |phase| i64::from(phase) - self.resolved.cpu.pipeline().first_execute)
    }
}

fn unsupported(line: &Line) -> Box<Diagnostic> {
    let (name, cpu) =
        (line.target.model.instruction_name(line.timed_as), line.target.model.cpu_name(line.target.cpu));
    let error = Diagnostic::new(Code::Analysis, line.span, format!("`{name}` has no timing on `{cpu}`"));
    Box::new(error.note("choose a CPU that has this instruction, or give it a subunit that runs on this one"))
}
