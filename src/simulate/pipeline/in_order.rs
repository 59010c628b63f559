//! Runs a region on an in-order CPU, as `simulate` does.
//!
//! Code that has packets, or that runs on a pipeline which does not stall, issues as it is written.
//! Other code issues as many instructions a cycle as need not wait.

use super::kinds::Unit;
use super::report::Stages;
use super::steady::Steady;
use super::{Block, Failure, Run, Stall};
use crate::code::regions::Region;
use crate::diagnostic::Diagnostics;
use crate::model::{ResourceId, UnitId};
use crate::runtime::Resource;
use crate::simulate::orders::Running;
use crate::simulate::packets::Simulator;
use crate::simulate::run::{self, Issued};

/// The recognizer takes about this many times as long for an instruction as the other machines do.
const STEPS_AN_INSTRUCTION: u64 = 20;

struct Recorder<'b, 'a> {
    block: &'b Block<'a>,
    run: Run,
    last_finish: u64,
    /// The longest stall of each instruction, the last time that it had one.
    stalls: Vec<Option<run::Stall<'a>>>,
}

pub fn run<'a>(block: &Block<'a>, region: &Region<'a>, out: &mut Diagnostics) -> Result<Run, Failure> {
    let (cpu, options) = (block.core.cpu, block.core.options);
    let running = Running { repeats: true, may_alias: options.may_alias };
    let simulator = Simulator::new(cpu, &region.lines, &region.packet_sizes, running, out);
    let mut simulator = simulator.ok_or(Failure::Reported)?;
    simulator.fuse(block.ops.iter().map(|op| op.leads_pair));
    let length = block.ops.len();
    let run =
        Run::new(block, (0..length).map(|op| Stall::Issue { op, cause: String::new(), on: None }).collect());
    let mut recorder = Recorder { block, run, last_finish: 0, stalls: vec![None; length] };
    let mut steady = Steady::new(length as u64, options.iterations, options.skips_repeats);
    let mut written_sizes = region.runs_as_written(cpu).then(|| region.packet_sizes.iter().cycle());
    while (simulator.next() as u64) < steady.total {
        if steady.is_due(simulator.next() as u64) {
            recorder.look(&simulator, &mut steady);
        }
        let (first, known) = (simulator.next(), simulator.issued.len());
        match written_sizes.as_mut().and_then(Iterator::next) {
            Some(&size) => simulator.issue(size, size),
            None => simulator.issue_greedily((steady.total - first as u64) as usize),
        }
        if simulator.out.failed() {
            return Err(Failure::Reported);
        }
        for (number, issued) in (first..).zip(&simulator.issued[known..]) {
            recorder.add(number, issued);
        }
        simulator.forget_finished();
        recorder.run.count_steps(1 + (simulator.next() - first) as u64 * STEPS_AN_INSTRUCTION)?;
    }
    let Recorder { mut run, last_finish, stalls, .. } = recorder;
    let trailing_idle_cycles = region.packet_sizes.iter().rev().take_while(|&&size| size == 0).count();
    let end_of_issue = simulator.cycle() + trailing_idle_cycles as u64;
    run.cycles = last_finish.max(end_of_issue) + 1 + run.tally.skipped_cycles;
    for (op, stall) in stalls.into_iter().enumerate().filter_map(|(op, stall)| Some((op, stall?))) {
        let on =
            stall.line().and_then(|number| region.lines.binary_search_by_key(&number, |it| it.number).ok());
        run.causes[op] = Stall::Issue { op, cause: stall.text(cpu), on };
    }
    Ok(run)
}

impl<'a> Recorder<'_, 'a> {
    fn add(&mut self, number: usize, issued: &Issued<'a>) {
        let op = number % self.block.ops.len();
        let finish = issued.cycle + u64::from(issued.latency);
        self.last_finish = self.last_finish.max(finish);
        if let Some(stages) = self.run.timeline.get_mut(number) {
            *stages = Stages { dispatch: issued.cycle, issue: issued.cycle, finish, retire: finish };
        }
        if number + 1 == self.block.ops.len() {
            self.run.first_iteration = self.last_finish + 1;
        }
        for (at, claim) in issued.claims.iter().enumerate() {
            let Some(unit) = self.unit(op, claim.resource) else { continue };
            let entry = self.run.units.entry(unit);
            let place = entry.index();
            let users = entry.or_default();
            if let Err(at) = users.binary_search(&op) {
                users.insert(at, op);
            }
            // An instruction's own claims on a resource may overlap, and then count once.
            let earlier = issued.claims[..at].iter().filter(|other| other.resource == claim.resource);
            let counted_until = earlier.map(|other| other.phase + other.cycles).fold(claim.phase, u32::max);
            self.run.tally.busy.resize(self.run.units.len(), 0);
            self.run.tally.busy[place] +=
                u64::from((claim.phase + claim.cycles).saturating_sub(counted_until));
        }
        self.run.tally.stalls[op] += issued.stalls.iter().map(|stall| stall.cycles).sum::<u64>();
        self.stalls[op] = issued.stalls.iter().copied().max_by_key(|stall| stall.cycles).or(self.stalls[op]);
    }

    /// What a claim counts for. `None` for a slot.
    fn unit(&self, op: usize, resource: Resource) -> Option<Unit> {
        let core = self.block.core;
        if let Some(declared) = resource.0.checked_sub(core.cpu.layout().first_resource) {
            return Some(Unit::Resource(ResourceId(declared)));
        }
        let instance = Some(UnitId(resource.0)).filter(|_| !core.cpu.is_slot(resource))?;
        let is_own = self.block.ops[op].cases.iter().any(|case| case.unit == resource.0 as usize + 1);
        Some(core.kinds.pool_of[instance].filter(|_| !is_own).unwrap_or(Unit::Own(instance)))
    }

    /// The scoreboard holds nothing but the claims of the instructions in flight.
    fn look(&mut self, simulator: &Simulator, steady: &mut Steady) {
        let (started, now) = (simulator.next() as u64, simulator.cycle());
        if started < self.block.watched() {
            return steady.put_off(started);
        }
        steady.look(started, now, &mut self.run.tally, |state| {
            state.push_wait(self.last_finish);
            state.extend([self.run.units.len() as u64, simulator.issued.len() as u64]);
            for issued in &simulator.issued {
                let placed = issued.placed.instruction;
                let unit = placed.unit.map_or(u64::MAX, |unit| unit.0.into());
                let behavior = placed.behavior.map_or(u64::MAX, u64::from);
                state.extend([now - issued.cycle, unit, behavior, issued.claims.len() as u64]);
                for claim in &issued.claims {
                    state.extend([claim.resource.0.into(), claim.phase.into(), claim.cycles.into()]);
                }
            }
        });
    }
}
