//! Runs a region on an in-order CPU through the hazard recognizer, as `simulate` does with `--strict`.
//!
//! Code that has packets, or that runs on a pipeline which does not stall, issues as it is written.
//! Other code issues as many instructions a cycle as need not wait.

use super::report::Pressure;
use super::steady::Steady;
use super::{Block, Failure, Run, Stages, Stall};
use crate::code::line::Line;
use crate::code::regions::Region;
use crate::diagnostic::Diagnostics;
use crate::id::OrderedMap;
use crate::runtime::{Protection, Resource};
use crate::simulate::packets::{Issued, Simulator};

pub fn is_as_written(block: &Block, region: &Region) -> bool {
    region.has_packets() || block.core.queries.get().protection() != Protection::Protected
}

struct Recorder<'r> {
    region: &'r Region<'r>,
    run: Run,
    /// Those who claimed each resource. Its place here is its place in the tally.
    users: OrderedMap<Resource, Vec<usize>>,
    started: u64,
    last_finish: u64,
}

pub fn run<'a>(
    block: &Block<'a>,
    region: &Region<'a>,
    pressure: &mut Vec<Pressure>,
    out: &mut Diagnostics,
) -> Result<Run, Failure> {
    /// The recognizer takes about this many times as long for an instruction as the other machines do.
    const STEPS_AN_INSTRUCTION: u64 = 50;
    let options = &block.core.options;
    let cpu = block.core.queries.get();
    let length = region.lines.len();
    let mut packets = Vec::new();
    let mut rest = &region.lines[..];
    for &size in &region.packet_sizes {
        packets.extend(rest.split_off(..size));
    }
    let mut simulator = Simulator::new(cpu, packets.iter().copied(), true, out).ok_or(Failure::Reported)?;
    let is_as_written = is_as_written(block, region);
    // A packet can run on into the next iterations.
    let most = block.core.width() as usize + 8;
    let looped: Vec<&Line> = region.lines.iter().copied().cycle().take(length + most).collect();
    let causes = (0..length).map(|op| Stall::Packet { op, cause: String::new(), on: None });
    let run = Run::new(block, causes.collect());
    let mut recorder = Recorder { region, run, users: OrderedMap::default(), started: 0, last_finish: 0 };
    let mut steady = Steady::new(length as u64, options.iterations, options.skips_repeats);
    let mut packets = packets.iter().cycle();
    while recorder.started < steady.total {
        if steady.is_due(recorder.started) {
            recorder.look(block, &simulator, &mut steady);
        }
        let first = simulator.issued.len();
        let taken = if is_as_written {
            let packet = packets.next().copied().unwrap_or_default();
            simulator.issue(packet, packet.len())
        } else {
            let place = (recorder.started % length as u64) as usize;
            let count = (steady.total - recorder.started).min(most as u64) as usize;
            simulator.issue(&looped[place..place + count], 1)
        };
        if simulator.has_failed() {
            return Err(Failure::Reported);
        }
        for issued in &simulator.issued[first..] {
            recorder.add(issued);
        }
        simulator.forget_finished();
        recorder.run.count_steps(1 + taken as u64 * STEPS_AN_INSTRUCTION)?;
    }
    let Recorder { mut run, users, last_finish, .. } = recorder;
    let trailing_idle_cycles = region.packet_sizes.iter().rev().take_while(|&&size| size == 0).count();
    run.cycles =
        last_finish.max(simulator.cycle() + trailing_idle_cycles as u64) + 1 + run.tally.skipped_cycles;
    let mut claimed: Vec<_> = users.into_iter().zip(&run.tally.busy).collect();
    claimed.sort_by_key(|((resource, _), _)| *resource);
    for ((resource, users), &cycles) in claimed {
        if !cpu.is_slot(resource) {
            let name = cpu.resource_name(resource).unwrap_or_default().to_owned();
            pressure.push(Pressure { name, instances: 1, cycles, users });
        }
    }
    Ok(run)
}

impl Recorder<'_> {
    fn add(&mut self, issued: &Issued) {
        let lines = &self.region.lines;
        let op = (self.started % lines.len() as u64) as usize;
        let finish = issued.cycle + u64::from(issued.latency);
        self.last_finish = self.last_finish.max(finish);
        if let Some(stages) = self.run.timeline.get_mut(self.started as usize) {
            *stages = Stages { dispatch: issued.cycle, issue: issued.cycle, finish, retire: finish };
        }
        self.started += 1;
        if self.started == lines.len() as u64 {
            self.run.first_iteration = self.last_finish + 1;
        }
        for (at, claim) in issued.claims.iter().enumerate() {
            let entry = self.users.entry(claim.resource);
            let place = entry.index();
            let users = entry.or_default();
            if let Err(at) = users.binary_search(&op) {
                users.insert(at, op);
            }
            self.run.tally.busy.resize(self.users.len(), 0);
            // An instruction's own claims may overlap. They are in the order of their phases.
            let earlier = issued.claims[..at].iter().filter(|other| other.resource == claim.resource);
            let counted = earlier.map(|other| other.phase + other.cycles).fold(claim.phase, u32::max);
            self.run.tally.busy[place] += u64::from((claim.phase + claim.cycles).saturating_sub(counted));
        }
        self.run.tally.stalls[op] += issued.stalls.iter().map(|stall| stall.cycles).sum::<u64>();
        if let Some(longest) = issued.stalls.iter().max_by_key(|stall| stall.cycles) {
            let on = longest.line.and_then(|number| lines.binary_search_by_key(&number, |it| it.number).ok());
            self.run.causes[op] = Stall::Packet { op, cause: longest.cause.clone(), on };
        }
    }

    /// The scoreboard holds nothing but the claims of the instructions in flight.
    fn look(&mut self, block: &Block, simulator: &Simulator, steady: &mut Steady) {
        if self.started < block.watched() {
            return steady.put_off(self.started);
        }
        let now = simulator.cycle();
        steady.look(self.started, now, &mut self.run.tally, |state| {
            state.push_wait(self.last_finish);
            state.push(self.users.len() as u64);
            for issued in &simulator.issued {
                let unit = issued.placed.unit.map_or(u64::MAX, |unit| unit.0.into());
                let behavior = issued.placed.behavior.map_or(u64::MAX, u64::from);
                state.extend([
                    std::ptr::from_ref(issued.line).addr() as u64,
                    now - issued.cycle,
                    unit,
                    behavior,
                ]);
                state.push(issued.claims.len() as u64);
                for claim in &issued.claims {
                    state.extend([claim.resource.0.into(), claim.phase.into(), claim.cycles.into()]);
                }
            }
        });
    }
}
