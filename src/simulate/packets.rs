//! Issues code in order on an idle machine, stalling where the hardware would.
//!
//! An instruction's *placement* is its behavior and its unit. How long it must wait can depend on that,
//! so it takes a placement that its operands have reached, and keeps it as the source of later distances.

use super::dependence::{self, Dependence, Kind};
use super::faults;
use super::legality::{self, Recognizer, resource_name};
use super::orders::{self, Order, Running};
use super::run::{Cause, Issued, Run, Stall};
use crate::code::line::Line;
use crate::code::listing::Packet;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::ClaimRow;
use crate::runtime::{Claim, Conflict, Cpu, Instruction, Protection, Resource, Unit};
use smallvec::SmallVec;

/// What is the same each time that a line runs.
struct Prepared<'a> {
    line: &'a Line<'a>,
    resolved: Resolved<'a, 'a>,
    latency: u32,
    /// The cycles until its last micro-op has issued, and its last access or claim is over.
    depth: u32,
    /// The latest phase in which one of its claims starts.
    last_start: u64,
    may_hold: bool,
    /// No choice of behavior or unit changes a distance.
    is_fixed: bool,
    /// The next line is fused with it, so it claims nothing and issues only with that one.
    leads_pair: bool,
    orders: SmallVec<[Order; 2]>,
}

/// Instructions go by their numbers in the run.
pub(super) struct Simulator<'a, 'o> {
    cpu: Cpu<'a>,
    hazards: Recognizer<'a>,
    lines: Vec<Prepared<'a>>,
    /// Those from the number `forgotten` on.
    pub issued: Vec<Issued<'a>>,
    forgotten: usize,
    /// The oldest that can still affect a later instruction.
    oldest: usize,
    slack: u64,
    pub out: &'o mut Diagnostics,
}

/// `None` if a packet is illegal, since nothing after it has a meaning.
pub fn simulate<'a>(cpu: Cpu<'a>, packets: &'a [Packet], out: &mut Diagnostics) -> Option<Run<'a>> {
    let lines: Vec<&Line> = packets.iter().flatten().collect();
    let sizes: Vec<usize> = packets.iter().map(Vec::len).collect();
    let mut simulator = Simulator::new(cpu, &lines, &sizes, Running::default(), out)?;
    for size in sizes {
        simulator.issue(size, size);
    }
    Some(Run { issue_cycles: simulator.cycle(), issued: simulator.issued })
}

impl<'a> Prepared<'a> {
    fn new(cpu: Cpu<'a>, line: &'a Line, orders: SmallVec<[Order; 2]>) -> Result<Self, Box<Diagnostic>> {
        let (resolved, depth) = legality::resolve(cpu, line)?;
        let latency = dependence::latency(&resolved, line).unwrap_or(0);
        let mut last_start = cpu.row().first_execute as i32;
        for body in resolved.behaviors() {
            let mut note = |phase| last_start = last_start.max(resolved.phase(phase).unwrap_or(0));
            resolved.each_claim(body, &mut |claim, _| note(claim.phase));
            resolved.each_busy(body, &mut |_, busy, _| note(busy.start));
        }
        let issuing = cpu.micro_ops(line.instruction()).unwrap_or(0) / cpu.issue_width();
        Ok(Prepared {
            line,
            resolved,
            latency,
            depth: depth.max(latency).max(issuing + 1),
            last_start: last_start as u64,
            may_hold: dependence::has_claim(&resolved, ClaimRow::HOLD),
            is_fixed: resolved.behaviors().count() <= 1 && cpu.tables.forwards.count() == 0,
            leads_pair: false,
            orders,
        })
    }
}

impl<'a, 'o> Simulator<'a, 'o> {
    /// An idle machine, on which `lines` run in a ring. `None` if one of their packets is illegal.
    pub fn new(
        cpu: Cpu<'a>,
        lines: &[&'a Line],
        packet_sizes: &[usize],
        running: Running,
        out: &'o mut Diagnostics,
    ) -> Option<Self> {
        let mut prepared = Vec::new();
        for (line, mut orders) in lines.iter().zip(orders::find(lines, running)) {
            // A pipeline that does not stall for a register does not for memory either.
            orders.retain(|_| cpu.protection() == Protection::Protected);
            prepared.extend(Prepared::new(cpu, line, orders).map_err(|error| out.push(*error)));
        }
        let depth = prepared.iter().map(|it| it.depth).max().unwrap_or(1);
        let mut hazards = legality::recognizer(cpu, depth).filter(|_| prepared.len() == lines.len())?;
        let mut rest = lines;
        let packets = packet_sizes.iter().filter_map(|&size| rest.split_off(..size));
        let faults: Vec<_> =
            packets.filter_map(|packet| legality::fault(cpu, &mut hazards, packet)).collect();
        hazards.clear();
        let is_legal = faults.is_empty();
        out.extend(faults);
        let slack = cpu.longest_wait_after_finish();
        is_legal.then_some(Simulator {
            slack,
            cpu,
            hazards,
            lines: prepared,
            issued: Vec::new(),
            forgotten: 0,
            oldest: 0,
            out,
        })
    }

    /// Says of each line whether the next is fused with it.
    pub fn fuse(&mut self, leads_pair: impl Iterator<Item = bool>) {
        self.lines.iter_mut().zip(leads_pair).for_each(|(line, leads)| line.leads_pair = leads);
    }

    pub fn cycle(&self) -> u64 {
        self.hazards.cycle()
    }

    /// The number of the next instruction to issue.
    pub fn next(&self) -> usize {
        self.forgotten + self.issued.len()
    }

    /// Keeps in `issued` only those that can still affect a later instruction.
    pub fn forget_finished(&mut self) {
        self.issued.drain(..self.oldest - self.forgotten);
        self.forgotten = self.oldest;
    }

    fn line(&self, number: usize) -> &Prepared<'a> {
        &self.lines[number % self.lines.len()]
    }

    fn in_flight(&self) -> &[Issued<'a>] {
        &self.issued[self.oldest - self.forgotten..]
    }

    /// Issues as many of the next lines as need not wait, and no more than `left`.
    pub fn issue_greedily(&mut self, left: usize) {
        /// Instructions with no micro-ops can fill a cycle past its width.
        const MOST_WITHOUT_MICRO_OPS: usize = 16;
        let required = 1 + usize::from(self.line(self.next()).leads_pair);
        self.issue(required, left.min(self.cpu.issue_width() as usize + MOST_WITHOUT_MICRO_OPS));
    }

    /// Issues the next `required` lines as one packet, and with them those of the next `most` that need not wait.
    pub fn issue(&mut self, required: usize, most: usize) {
        self.oldest += self.in_flight().iter().take_while(|issued| issued.done <= self.cycle()).count();
        let first = self.next();
        let mut dependences: Vec<_> =
            (first..first + required).map(|number| self.dependences(number)).collect();
        let mut stalls: Vec<Stall> = Vec::new();
        let mut offered: Vec<Instruction> = loop {
            let tries = dependences.iter().zip(first..).map(|(own, number)| self.try_line(number, own));
            let stall = match tries.collect() {
                Ok(offered) => break offered,
                Err(stall) => stall,
            };
            self.hazards.clear();
            self.hazards.seek(self.cycle() + stall.cycles);
            match stalls.last_mut() {
                Some(last) if (last.cause, last.line()) == (stall.cause, stall.line()) => {
                    last.cycles += stall.cycles
                }
                _ => stalls.push(stall),
            }
        };
        for number in first + required..first + most {
            let own = self.dependences(number);
            if self.waits_for_packet(number, &own) {
                break;
            }
            let Ok(instruction) = self.try_line(number, &own) else { break };
            offered.push(instruction);
            dependences.push(own);
        }
        if offered.len() > required && self.line(first + offered.len() - 1).leads_pair {
            offered.pop();
        }
        let mut in_bundle = 0..;
        for (position, instruction) in offered.into_iter().enumerate() {
            let place = (!self.line(first + position).leads_pair).then(|| in_bundle.next()).flatten();
            let issued = self.placed(place, instruction, std::mem::take(&mut stalls));
            for &Dependence { on, kind } in &dependences[position] {
                if on >= first || self.cpu.protection() != Protection::Protected {
                    faults::check(&self.issued[on - self.forgotten], &issued, kind, self.out);
                }
            }
            self.issued.push(issued);
        }
        self.hazards.advance();
    }

    /// The next instruction, which is at `position` in the open bundle unless it leads a pair.
    fn placed(
        &self,
        position: Option<usize>,
        offered: Instruction<'a>,
        stalls: Vec<Stall<'a>>,
    ) -> Issued<'a> {
        let Prepared { line, resolved: mut placed, mut latency, depth, is_fixed, .. } =
            *self.line(self.next());
        let mut claims: Vec<Claim> =
            self.hazards.claims().filter(|claim| Some(claim.instruction) == position).collect();
        claims.sort_by_key(|claim| (claim.phase, claim.resource));
        let unit = position.and_then(|position| self.hazards.unit(position));
        if let Some(position) = position.filter(|_| !is_fixed) {
            placed.instruction = offered.unit.or(unit).map_or(offered, |unit| offered.on(unit));
            placed.instruction.behavior =
                self.hazards.behavior(position).and_then(|body| body.checked_sub(1));
            latency = dependence::latency(&placed, line).unwrap_or(0);
        }
        Issued {
            line,
            cycle: self.cycle(),
            unit,
            claims,
            latency,
            stalls,
            placed,
            done: self.cycle() + u64::from(depth) + self.slack,
        }
    }

    /// On the instructions in flight, and those before it in the open packet.
    fn dependences(&self, number: usize) -> Vec<Dependence<'a>> {
        let own = self.line(number);
        let earlier = self.oldest..number;
        let mut found = dependence::dependences(own.line, earlier.clone().map(|on| (on, self.line(on).line)));
        let ordered = own.orders.iter().filter_map(|order| number.checked_sub(order.back));
        found
            .extend(ordered.filter(|on| earlier.contains(on)).map(|on| Dependence { on, kind: Kind::Order }));
        if own.may_hold {
            found.extend(earlier.map(|on| Dependence { on, kind: Kind::Hold }));
        }
        found.retain(|it| it.on + 1 != number || !self.line(it.on).leads_pair);
        found
    }

    /// Whether a line of sequential code must wait for one that is in the open packet.
    fn waits_for_packet(&self, number: usize, dependences: &[Dependence]) -> bool {
        dependences.iter().filter(|it| it.on >= self.next()).any(|&Dependence { on, kind }| {
            let (earlier, later) = (self.line(on), self.line(number));
            kind.distance(earlier.line, &earlier.resolved, &later.resolved)
                .is_some_and(|distance| distance.max > 0)
        })
    }

    /// The longest wait that an interlock imposes on a placement, and whether another placement could wait less.
    fn interlock(&self, later: &Resolved, dependences: &[Dependence<'a>]) -> (Option<Stall<'a>>, bool) {
        let mut longest: Option<Stall> = None;
        let mut placement_matters = false;
        for &Dependence { on, kind } in dependences {
            let Some(earlier) = self.issued.get(on - self.forgotten) else { continue };
            let Some(distance) = kind.distance(earlier.line, &earlier.placed, later) else { continue };
            let cycles = (earlier.cycle + u64::from(distance.max)).saturating_sub(self.cycle());
            let is_protected = distance.protection == Protection::Protected;
            placement_matters |= cycles > 0 && (distance.min != distance.max || !is_protected);
            if is_protected && cycles > longest.map_or(0, |stall| stall.cycles) {
                longest = Some(Stall { cycles, cause: Cause::Dependence(kind), on: Some(earlier.line) });
            }
        }
        (longest, placement_matters)
    }

    /// Each behavior on each unit that it can run on, by unit; then those that have no unit.
    fn placements(&self, resolved: Resolved<'a, 'a>) -> Vec<Resolved<'a, 'a>> {
        let mut placements = Vec::new();
        let bodies = &self.cpu.tables.bodies;
        for body in bodies.indices(resolved.row) {
            let given = Instruction { behavior: Some(body as u32), ..resolved.instruction };
            resolved.units(bodies.row(body), &mut |unit| {
                let instruction = unit.map_or(given, |unit| given.on(Unit(unit as u32)));
                placements.push(Resolved { instruction, ..resolved });
            });
        }
        placements
            .retain(|placed| !matches!(self.cpu.pack([placed.instruction]), Err((_, Conflict::Port { .. }))));
        placements.sort_by_key(|placed| placed.instruction.unit.map_or(u32::MAX, |unit| unit.0));
        placements
    }

    /// Adds one line to the open bundle, in a placement that its operands have reached. Returns the
    /// instruction as the recognizer got it. The error is why the packet must wait.
    fn try_line(
        &mut self,
        number: usize,
        dependences: &[Dependence<'a>],
    ) -> Result<Instruction<'a>, Stall<'a>> {
        let Prepared { resolved, is_fixed, .. } = *self.line(number);
        let (mut shortest, placement_matters) = self.interlock(&resolved, dependences);
        if self.line(number).leads_pair {
            return shortest.map_or(Ok(resolved.instruction), Err);
        }
        let mut reached = Vec::new();
        if placement_matters && !is_fixed {
            let mut stalls = Vec::new();
            for placed in self.placements(resolved) {
                match self.interlock(&placed, dependences).0 {
                    Some(stall) => stalls.push(stall),
                    None => reached.push(placed.instruction),
                }
            }
            if !(stalls.is_empty() && reached.is_empty()) {
                shortest = stalls.into_iter().min_by_key(|stall| stall.cycles);
            }
        }
        let Some(stall) = shortest else { return self.try_anywhere(number).map(|()| resolved.instruction) };
        // A placement that is only busy may be free in the next cycle.
        let cycles = if reached.is_empty() { stall.cycles } else { 1 };
        reached
            .into_iter()
            .find(|&placed| self.hazards.issue(placed).is_ok())
            .ok_or(Stall { cycles, ..stall })
    }

    fn try_anywhere(&mut self, number: usize) -> Result<(), Stall<'a>> {
        let (line, now) = (self.line(number).line, self.cycle());
        let (resource, phase, protection) = match self.hazards.issue(line.instruction()) {
            Ok(()) => return Ok(()),
            Err(Conflict::Resource { resource, phase, protection, .. }) => (resource, phase, protection),
            Err(_) => {
                return Err(Stall {
                    cycles: 1,
                    cause: Cause::Width,
                    on: self.issued.last().map(|it| it.line),
                });
            }
        };
        let needed = now + u64::from(phase);
        let holder = self.holder(resource, needed);
        let mut stall = Stall { cycles: 1, cause: Cause::Resource(resource), on: holder };
        if protection != Protection::Protected {
            let message = format!(
                "{} is in use, and the pipeline does not stall for it",
                resource_name(self.cpu, resource)
            );
            let error = Diagnostic::new(Code::Collision, line.span, message)
                .here(format!("needs it in cycle {needed}"));
            self.out.push(
                holder.into_iter().fold(error, |error, holder| error.label(holder.span, "has it then")),
            );
        } else if self.hazards.is_empty() && self.line(number).is_fixed {
            // Nothing changes until some claim in flight is about to end.
            let ends =
                self.in_flight().iter().flat_map(|it| it.claims.iter().map(|claim| it.cycles_of(claim).end));
            let soonest = ends.filter(|&end| end > now).min().unwrap_or(now);
            stall.cycles = soonest.saturating_sub(now + self.line(number).last_start).max(1);
        }
        Err(stall)
    }

    fn holder(&self, resource: Resource, cycle: u64) -> Option<&'a Line<'a>> {
        let holds = |issued: &&Issued| {
            issued
                .claims
                .iter()
                .any(|claim| claim.resource == resource && issued.cycles_of(claim).contains(&cycle))
        };
        self.in_flight().iter().rfind(holds).map(|issued| issued.line)
    }
}
