//! Issues a listing's packets in order on an idle machine, stalling where the hardware would.
//!
//! An instruction's *placement* is its behavior and its unit. How long it must wait can depend on that,
//! so it takes a placement that its operands have reached, and keeps it as the source of later distances.

use super::dependence::{Dependence, Kind, dependences};
use super::legality::{self, Recognizer, resource_name};
use crate::code::line::Line;
use crate::code::listing::Packet;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::runtime::{Claim, Conflict, Cpu, Instruction, Protection, Resource, Unit};

pub struct Issued<'a> {
    pub line: &'a Line,
    pub cycle: u64,
    pub unit: Option<Unit>,
    pub claims: Vec<Claim>,
    /// The cycles until its last result is ready.
    pub latency: u32,
    /// On the first instruction of a packet, the stalls before it.
    pub stalls: Vec<Stall>,
    /// With the behavior and the unit that it was given.
    pub(super) placed: Instruction<'a>,
    /// The cycle by which it has no more effect on any other.
    done: u64,
}

pub struct Stall {
    pub cycles: u64,
    pub cause: String,
    /// The line that is waited for.
    pub line: Option<usize>,
}

pub struct Run<'a> {
    pub issued: Vec<Issued<'a>>,
    /// The cycle after the last packet.
    pub issue_cycles: u64,
}

impl Run<'_> {
    /// The cycles until the last result is ready.
    pub fn total(&self) -> u64 {
        self.issued
            .iter()
            .map(|issued| issued.cycle + u64::from(issued.latency))
            .fold(self.issue_cycles, u64::max)
    }

    pub fn stalled(&self) -> u64 {
        self.issued.iter().flat_map(|issued| &issued.stalls).map(|stall| stall.cycles).sum()
    }
}

/// A recognizer that sees far enough for every line, or `None` after an error.
pub fn recognizer<'t, 'a>(
    cpu: Cpu<'t>,
    lines: impl Iterator<Item = &'a Line>,
    strict: bool,
    out: &mut Diagnostics,
) -> Option<Recognizer<'t>> {
    const MOST_WORDS: usize = 1 << 22;
    let mut deepest = Some(1);
    for line in lines {
        let depth = cpu.depth(line.instruction()).filter(|&depth| cpu.scoreboard_words(depth) <= MOST_WORDS);
        if depth.is_none() {
            let error =
                Diagnostic::new(Code::Listing, line.span, "this instruction's timing cannot be worked out");
            out.push(error.note("an operand that decides a phase must be a number, and must give a phase that is neither negative nor vast"));
        }
        deepest = deepest.zip(depth).map(|(deepest, depth)| depth.max(deepest));
    }
    let hazards = cpu.hazards_in(vec![0; cpu.scoreboard_words(deepest?)])?;
    Some(if strict { hazards.strict() } else { hazards })
}

pub(super) struct Simulator<'t, 'a, 'o> {
    cpu: Cpu<'t>,
    hazards: Recognizer<'t>,
    pub issued: Vec<Issued<'a>>,
    /// Those of `issued` that can still affect a later instruction.
    in_flight: Vec<usize>,
    /// How long after it is done an instruction can still be waited for, through negative forwards.
    slack: u64,
    out: &'o mut Diagnostics,
}

/// `None` if a packet is illegal, since nothing after it has a meaning.
pub fn simulate<'a>(cpu: Cpu, packets: &'a [Packet], strict: bool, out: &mut Diagnostics) -> Option<Run<'a>> {
    let packets: Vec<Vec<&Line>> = packets.iter().map(|packet| packet.iter().collect()).collect();
    let mut simulator = Simulator::new(cpu, packets.iter().map(Vec::as_slice), strict, out)?;
    for packet in &packets {
        simulator.issue(packet, packet.len());
    }
    Some(Run { issue_cycles: simulator.hazards.cycle(), issued: simulator.issued })
}

/// When an interlock lets an instruction go, and the dependence that decides it.
#[derive(Clone, Copy)]
struct Release<'a> {
    cycle: u64,
    dependence: Dependence<'a>,
}

impl<'t, 'a, 'o> Simulator<'t, 'a, 'o> {
    /// An idle machine. `None` if one of the packets is illegal.
    pub fn new<'p>(
        cpu: Cpu<'t>,
        packets: impl Iterator<Item = &'p [&'a Line]> + Clone,
        strict: bool,
        out: &'o mut Diagnostics,
    ) -> Option<Self>
    where
        'a: 'p,
    {
        let lines = packets.clone().flatten().copied();
        let idle = recognizer(cpu, lines.clone(), strict, out)?;
        let mut slack = u64::from(cpu.longest_stated());
        for line in lines {
            for write in line.writes.iter() {
                let bound = cpu.result_bound(line.instruction(), write.index);
                slack = slack.max(bound.map_or(crate::limits::CYCLES, |bound| bound.max).into());
            }
        }
        let faults: Vec<_> =
            packets.filter_map(|packet| legality::fault(cpu, idle.clone(), packet)).collect();
        if !faults.is_empty() {
            out.extend(faults);
            return None;
        }
        Some(Simulator { cpu, hazards: idle, issued: Vec::new(), in_flight: Vec::new(), slack, out })
    }

    pub fn cycle(&self) -> u64 {
        self.hazards.cycle()
    }

    pub fn has_failed(&self) -> bool {
        self.out.failed()
    }

    /// Keeps in `issued` only those that were in flight when the last packet issued.
    pub fn forget_finished(&mut self) {
        let mut place = 0;
        self.issued.retain(|_| {
            place += 1;
            self.in_flight.binary_search(&(place - 1)).is_ok()
        });
        self.in_flight = (0..self.issued.len()).collect();
    }

    /// Each behavior on each unit that it can run on, by unit; then those that have no unit.
    fn placements(&self, instruction: Instruction<'a>) -> Vec<Instruction<'a>> {
        let mut placements = Vec::new();
        let Some(subject) = self.cpu.subject(instruction) else { return placements };
        let bodies = &self.cpu.tables.bodies;
        for body in bodies.indices(subject.row) {
            let given = Instruction { behavior: Some(body as u32), ..instruction };
            subject.units(bodies.row(body), &mut |unit| {
                placements.push(unit.map_or(given, |unit| given.on(Unit(unit as u32))));
            });
        }
        placements.retain(|&placed| !matches!(self.cpu.pack([placed]), Err((_, Conflict::Port { .. }))));
        placements.sort_by_key(|placed| placed.unit.map_or(u32::MAX, |unit| unit.0));
        placements
    }

    /// `None` if no interlock holds the instruction back in this cycle.
    fn release(&self, later: Instruction, dependences: &[Dependence<'a>]) -> Option<Release<'a>> {
        let mut last: Option<Release> = None;
        for &dependence in dependences {
            let Some(earlier) = self.issued.get(dependence.on) else { continue };
            let Some(distance) = dependence.distance(self.cpu, earlier.placed, later) else { continue };
            let cycle = earlier.cycle + u64::from(distance.max);
            if distance.protection == Protection::Protected
                && cycle > last.map_or(self.hazards.cycle(), |last| last.cycle)
            {
                last = Some(Release { cycle, dependence });
            }
        }
        last
    }

    /// Whether every placement has the same distances, and the same guarantee.
    fn is_indifferent(&self, later: Instruction, dependences: &[Dependence]) -> bool {
        dependences.iter().all(|dependence| {
            let Some(earlier) = self.issued.get(dependence.on) else { return true };
            dependence.distance(self.cpu, earlier.placed, later).is_none_or(|distance| {
                let is_past = earlier.cycle + u64::from(distance.max) <= self.hazards.cycle();
                is_past || distance.min == distance.max && distance.protection == Protection::Protected
            })
        })
    }

    fn waiting(&self, dependence: Dependence, cycles: u64) -> Stall {
        let line = self.issued[dependence.on].line.number;
        let cause = match dependence.kind {
            Kind::ReadAfterWrite(_, read) => format!("waits for `{}` from line {line}", read.name),
            Kind::WriteAfterWrite(_, write) => {
                format!("waits for line {line} to write `{}` first", write.name)
            }
            Kind::WriteAfterRead(_, write) => format!("waits for line {line} to read `{}`", write.name),
            Kind::Hold => format!("waits for what line {line} has reserved"),
        };
        Stall { cycles, cause, line: Some(line) }
    }

    /// The instruction that holds a committed cell.
    fn holder(&self, resource: Resource, phase: u32) -> Option<&'a Line> {
        let cycle = self.hazards.cycle() + u64::from(phase);
        self.in_flight.iter().rev().map(|&at| &self.issued[at]).find_map(|issued| {
            let held = |claim: &Claim| {
                issued.cycle + u64::from(claim.phase)
                    ..issued.cycle + u64::from(claim.phase) + u64::from(claim.cycles)
            };
            issued
                .claims
                .iter()
                .filter(|claim| claim.resource == resource)
                .map(held)
                .any(|cycles| cycles.contains(&cycle))
                .then_some(issued.line)
        })
    }

    /// Adds one line to the open bundle, in a placement that its operands have reached. Returns the
    /// instruction as the recognizer got it. The error is why the packet must wait.
    fn try_line(&mut self, line: &'a Line, dependences: &[Dependence<'a>]) -> Result<Instruction<'a>, Stall> {
        let now = self.hazards.cycle();
        let instruction = line.instruction();
        let mut placements = Vec::new();
        if !self.is_indifferent(instruction, dependences) {
            placements = self.placements(instruction);
        }
        if placements.is_empty() {
            placements.push(instruction);
        }
        let mut reached = Vec::new();
        let mut soonest: Option<Release> = None;
        for placed in placements {
            match self.release(placed, dependences) {
                None => reached.push(placed),
                Some(release) if soonest.is_none_or(|other| release.cycle < other.cycle) => {
                    soonest = Some(release)
                }
                Some(_) => {}
            }
        }
        let Some(Release { cycle, dependence }) = soonest else {
            return self.try_anywhere(line).map(|()| instruction);
        };
        // A placement that is only busy may be free in the next cycle.
        let wait = if reached.is_empty() { cycle - now } else { 1 };
        let issued = reached.into_iter().find(|&placed| self.hazards.issue(placed).is_ok());
        issued.ok_or_else(|| self.waiting(dependence, wait))
    }

    fn try_anywhere(&mut self, line: &'a Line) -> Result<(), Stall> {
        let now = self.hazards.cycle();
        match self.hazards.issue(line.instruction()) {
            Ok(()) => Ok(()),
            Err(Conflict::Resource { resource, phase, protection, .. }) => {
                let (name, holder) = (resource_name(self.cpu, resource), self.holder(resource, phase));
                if protection != Protection::Protected {
                    let error = Diagnostic::new(
                        Code::Collision,
                        line.span,
                        format!("{name} is in use, and the pipeline does not stall for it"),
                    );
                    let error = error.here(format!("needs it in cycle {}", now + u64::from(phase)));
                    self.out.push(
                        holder
                            .into_iter()
                            .fold(error, |error, holder| error.label(holder.span, "has it then")),
                    );
                }
                let cause = holder.map_or(format!("waits for {name}"), |holder| {
                    format!("waits for {name}, which line {} holds", holder.number)
                });
                Err(Stall { cycles: 1, cause, line: holder.map(|holder| holder.number) })
            }
            Err(_) => {
                let line = self.issued.last().map(|issued| issued.line.number);
                Err(Stall {
                    cycles: 1,
                    cause: format!("waits for the micro-ops of line {} to issue", line.unwrap_or_default()),
                    line,
                })
            }
        }
    }

    /// The dependences of the line at a place in the open packet.
    fn dependences(&self, packet: &[&'a Line], place: usize) -> Vec<Dependence<'a>> {
        let first = self.issued.len();
        let in_flight = self.in_flight.iter().map(|&at| (at, self.issued[at].line));
        let in_packet = (first..first + place).zip(packet[..place].iter().copied());
        dependences(self.cpu, packet[place], in_flight.chain(in_packet))
    }

    /// Whether a line of sequential code must wait for one that is in the open packet.
    fn waits_for_packet(&self, packet: &[&'a Line], line: &Line, dependences: &[Dependence]) -> bool {
        dependences.iter().any(|dependence| {
            let Some(place) = dependence.on.checked_sub(self.issued.len()) else { return false };
            let distance = dependence.distance(self.cpu, packet[place].instruction(), line.instruction());
            distance.is_some_and(|distance| distance.max > 0)
        })
    }

    /// Issues the first `required` lines as one packet, and with them as many of the next as need not wait.
    /// Returns how many it took.
    pub fn issue(&mut self, packet: &[&'a Line], required: usize) -> usize {
        let now = self.hazards.cycle();
        self.in_flight.retain(|&at| self.issued[at].done + self.slack > now);
        let first = self.issued.len();
        let mut dependences: Vec<_> = (0..required).map(|place| self.dependences(packet, place)).collect();
        let mut stalls: Vec<Stall> = Vec::new();
        let mut offered: Vec<Instruction> = loop {
            let tries =
                packet.iter().zip(&dependences).map(|(line, dependences)| self.try_line(line, dependences));
            let stall = match tries.collect() {
                Ok(offered) => break offered,
                Err(stall) => stall,
            };
            self.hazards.clear();
            self.hazards.seek(self.hazards.cycle() + stall.cycles);
            match stalls.last_mut() {
                Some(last) if last.cause == stall.cause => last.cycles += stall.cycles,
                _ => stalls.push(stall),
            }
        };
        for (place, line) in packet.iter().enumerate().skip(required) {
            let own = self.dependences(packet, place);
            if self.waits_for_packet(packet, line, &own) {
                break;
            }
            let Ok(instruction) = self.try_line(line, &own) else { break };
            offered.push(instruction);
            dependences.push(own);
        }
        let cycle = self.hazards.cycle();
        for (position, &line) in packet[..offered.len()].iter().enumerate() {
            let mut claims: Vec<Claim> =
                self.hazards.claims().filter(|claim| claim.instruction == position).collect();
            claims.sort_by_key(|claim| (claim.phase, claim.resource));
            let unit = self.hazards.unit(position);
            let mut placed = offered[position];
            if let Some(unit) = placed.unit.or(unit) {
                placed = placed.on(unit);
            }
            placed.behavior = self.hazards.behavior(position).and_then(|body| body.checked_sub(1));
            let latency = self.cpu.latency(placed).unwrap_or(0);
            let done = cycle + u64::from(self.cpu.depth(line.instruction()).unwrap_or(0));
            let stalls = std::mem::take(&mut stalls);
            self.in_flight.push(self.issued.len());
            self.issued.push(Issued { line, cycle, unit, claims, latency, stalls, placed, done });
            dependences[position].iter().for_each(|dependence| self.check(first + position, dependence));
        }
        self.hazards.advance();
        offered.len()
    }

    /// Reports a dependence that no interlock has kept.
    fn check(&mut self, at: usize, dependence: &Dependence) {
        let (earlier, later) = (&self.issued[dependence.on], &self.issued[at]);
        let (first, second, gap) =
            (earlier.placed, later.placed, u32::try_from(later.cycle - earlier.cycle).unwrap_or(u32::MAX));
        let Some(needed) = dependence.distance(self.cpu, first, second).filter(|distance| gap < distance.max)
        else {
            return;
        };
        let (code, message, earlier_does) = match dependence.kind {
            Kind::ReadAfterWrite(_, read) => (
                Code::StaleValue,
                format!("this reads the old value of `{}`", read.name),
                "writes the new one",
            ),
            Kind::WriteAfterWrite(a, b)
                if self.cpu.writes_collide(first, a.index, second, b.index, gap) == Some(true) =>
            {
                (
                    Code::Collision,
                    format!("two writes to `{}` land in the same cycle", b.name),
                    "the other write",
                )
            }
            Kind::WriteAfterWrite(_, write) => (
                Code::StaleValue,
                format!("this write to `{}` may land before an earlier one", write.name),
                "may then overwrite it",
            ),
            Kind::WriteAfterRead(_, write) => (
                Code::StaleValue,
                format!("this overwrites `{}` before an earlier instruction reads it", write.name),
                "reads the new value",
            ),
            Kind::Hold => (
                Code::Collision,
                "this waits for a resource that is still reserved, but nothing stalls it".to_owned(),
                "reserves it",
            ),
        };
        let note = format!(
            "they issue {} apart; {} would be safe",
            wording::count(gap as usize, "cycle"),
            needed.max
        );
        self.out.push(
            Diagnostic::new(code, later.line.span, message).label(earlier.line.span, earlier_does).note(note),
        );
    }
}
