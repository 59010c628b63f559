//! Issues a listing's packets in order on an idle machine, stalling where the hardware would.

use super::listing::{Line, Packet, RegisterOperand};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::runtime::{
    Claim, Conflict, Cpu, Distance, Hazards, Instruction, Protection, Resource, Unit, Value,
};

pub type Recognizer<'t> = Hazards<'t, Vec<u64>>;

pub struct Issued<'a> {
    pub line: &'a Line,
    pub cycle: u64,
    pub unit: Option<Unit>,
    pub claims: Vec<Claim>,
    /// The cycles until its last result is ready.
    pub latency: u32,
    /// On the first instruction of a packet, the stalls before it.
    pub stalls: Vec<Stall>,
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

#[derive(Clone, Copy)]
enum Kind<'a> {
    /// The earlier instruction's operand, and the later one's.
    ReadAfterWrite(&'a RegisterOperand, &'a RegisterOperand),
    WriteAfterWrite(&'a RegisterOperand, &'a RegisterOperand),
    WriteAfterRead(&'a RegisterOperand, &'a RegisterOperand),
    Hold,
}

/// How an instruction depends on an earlier one.
#[derive(Clone, Copy)]
pub struct Dependence<'a> {
    /// The earlier instruction's position in the program.
    pub on: usize,
    kind: Kind<'a>,
}

impl Dependence<'_> {
    pub fn distance(&self, cpu: Cpu, earlier: Instruction, later: Instruction) -> Option<Distance> {
        match self.kind {
            Kind::ReadAfterWrite(first, second) => {
                cpu.read_after_write(earlier, first.index, later, second.index)
            }
            Kind::WriteAfterWrite(first, second) => {
                cpu.write_after_write(earlier, first.index, later, second.index)
            }
            Kind::WriteAfterRead(first, second) => {
                cpu.write_after_read(earlier, first.index, later, second.index)
            }
            Kind::Hold => cpu.hold_distance(earlier, later).flatten(),
        }
    }
}

/// The dependences of `line` on `earlier` instructions, which are in program order.
pub fn dependences<'a>(
    cpu: Cpu,
    line: &'a Line,
    earlier: impl DoubleEndedIterator<Item = (usize, &'a Line)>,
) -> Vec<Dependence<'a>> {
    let (mut found, mut unwritten): (Vec<_>, Vec<Value>) =
        (Vec::new(), line.reads.iter().map(|read| read.register).collect());
    for (on, other) in earlier.rev() {
        let pairs = |first: &'a [RegisterOperand], second: &'a [RegisterOperand]| {
            first
                .iter()
                .flat_map(move |a| second.iter().map(move |b| (a, b)))
                .filter(|(a, b)| a.register == b.register)
        };
        let reads =
            pairs(&other.writes, &line.reads).filter(|(write, _)| unwritten.contains(&write.register));
        let kinds = reads
            .map(|(a, b)| Kind::ReadAfterWrite(a, b))
            .chain(pairs(&other.writes, &line.writes).map(|(a, b)| Kind::WriteAfterWrite(a, b)));
        let kinds = kinds.chain(pairs(&other.reads, &line.writes).map(|(a, b)| Kind::WriteAfterRead(a, b)));
        let holds = cpu.hold_distance(other.instruction(), line.instruction()).flatten().map(|_| Kind::Hold);
        found.extend(kinds.chain(holds).map(|kind| Dependence { on, kind }));
        unwritten.retain(|&register| other.writes.iter().all(|write| write.register != register));
    }
    found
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

struct Simulator<'t, 'a, 'o> {
    cpu: Cpu<'t>,
    idle: Recognizer<'t>,
    hazards: Recognizer<'t>,
    issued: Vec<Issued<'a>>,
    /// Those of `issued` that can still affect a later instruction.
    in_flight: Vec<usize>,
    /// How long after it is done an instruction can still be waited for, through negative forwards.
    slack: u64,
    out: &'o mut Diagnostics,
}

/// `None` if a packet is illegal, since nothing after it has a meaning.
pub fn simulate<'a>(cpu: Cpu, packets: &'a [Packet], strict: bool, out: &mut Diagnostics) -> Option<Run<'a>> {
    let idle = recognizer(cpu, packets.iter().flatten(), strict, out)?;
    let results = packets
        .iter()
        .flatten()
        .flat_map(|line| line.writes.iter().map(|write| cpu.result_bound(line.instruction(), write.index)));
    let slack =
        results.map(|bound| bound.map_or(crate::limits::CYCLES, |bound| bound.max)).max().unwrap_or(0).into();
    let mut simulator =
        Simulator { cpu, hazards: idle.clone(), idle, issued: Vec::new(), in_flight: Vec::new(), slack, out };
    if packets.iter().filter(|packet| !simulator.is_legal(packet)).count() > 0 {
        return None;
    }
    packets.iter().for_each(|packet| simulator.issue(packet));
    Some(Run { issue_cycles: simulator.hazards.cycle(), issued: simulator.issued })
}

impl<'a> Simulator<'_, 'a, '_> {
    fn name(&self, resource: Resource) -> String {
        format!(
            "{}`{}`",
            if self.cpu.is_slot(resource) { "the slot " } else { "" },
            self.cpu.resource_name(resource).unwrap_or_default()
        )
    }

    fn is_legal(&mut self, packet: &[Line]) -> bool {
        let mut hazards = self.idle.clone();
        let Some((line, conflict)) =
            packet.iter().find_map(|line| Some((line, hazards.issue(line.instruction()).err()?)))
        else {
            return true;
        };
        let error = |message: String| Diagnostic::new(Code::IllegalPacket, line.span, message);
        let with_others = |error: Diagnostic| {
            packet[..hazards.len()]
                .iter()
                .fold(error, |error, other| error.label(other.span, "in the same packet"))
        };
        let error = match conflict {
            Conflict::Width => with_others(error(format!(
                "this packet needs more than the {} that can issue in a cycle",
                wording::count(self.cpu.issue_width() as usize, "micro-op")
            ))),
            Conflict::Group => {
                with_others(error("an instruction of this packet must begin or end its group".into()))
            }
            Conflict::Port { operand } => {
                let register = line.reads.iter().chain(&line.writes).find(|own| own.index == operand);
                let name = register.map_or("an operand".into(), |own| format!("`{}`", own.name));
                error("no unit can reach all of this instruction's registers".into()).note(format!(
                    "on the first that could run it, {name} is outside its port's register class"
                ))
            }
            Conflict::Resource { resource, phase, holder, .. } => {
                let error = error(format!("this packet runs out of {}", self.name(resource)))
                    .here(format!("needs it in phase {phase}"));
                match holder.filter(|&at| at < hazards.len()) {
                    Some(at) => error
                        .label(packet[at].span, "has it")
                        .note("no other choice of units and resources fits either"),
                    None => error.note("the instruction needs more of it than there is, even alone"),
                }
            }
            _ => error(
                "this instruction's micro-op count or claims depend on something that the listing cannot say"
                    .into(),
            ),
        };
        self.out.push(error);
        false
    }

    fn placed(&self, at: usize) -> Instruction<'a> {
        let (instruction, unit) = (self.issued[at].line.instruction(), self.issued[at].unit);
        unit.map_or(instruction, |unit| instruction.on(unit))
    }

    /// The cycle at which an interlock lets `later` go, and the dependence that decides it.
    fn ready(
        &self,
        later: Instruction,
        dependences: &[Dependence<'a>],
        bound: fn(Distance) -> u32,
    ) -> Option<(u64, Dependence<'a>)> {
        let interlocked = dependences
            .iter()
            .filter(|dependence| dependence.on < self.issued.len())
            .filter_map(|dependence| {
                let distance = dependence
                    .distance(self.cpu, self.placed(dependence.on), later)
                    .filter(|distance| distance.protection == Protection::Protected)?;
                Some((self.issued[dependence.on].cycle + u64::from(bound(distance)), *dependence))
            });
        interlocked.rev().max_by_key(|ready| ready.0)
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

    /// Adds one line to the open bundle, on a unit that its operands have reached. The error is why
    /// the packet must wait.
    fn try_line(&mut self, line: &'a Line, dependences: &[Dependence<'a>]) -> Result<(), Stall> {
        let (now, instruction) = (self.hazards.cycle(), line.instruction());
        let late = |own: &Self, instruction, bound| {
            own.ready(instruction, dependences, bound).filter(|ready| ready.0 > now)
        };
        if let Some((cycle, dependence)) = late(self, instruction, |distance| distance.min) {
            return Err(self.waiting(dependence, cycle - now));
        }
        if let Some((_, dependence)) = late(self, instruction, |distance| distance.max) {
            let on_each =
                self.cpu.units().map(|unit| instruction.on(unit)).filter(|&placed| self.cpu.supports(placed));
            let reached: Vec<_> =
                on_each.filter(|&placed| late(self, placed, |distance| distance.max).is_none()).collect();
            return reached
                .into_iter()
                .find_map(|placed| self.hazards.issue(placed).ok())
                .ok_or_else(|| self.waiting(dependence, 1));
        }
        match self.hazards.issue(instruction) {
            Ok(()) => Ok(()),
            Err(Conflict::Resource { resource, phase, protection, .. }) => {
                let (name, holder) = (self.name(resource), self.holder(resource, phase));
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

    fn issue(&mut self, packet: &'a [Line]) {
        let now = self.hazards.cycle();
        self.in_flight.retain(|&at| self.issued[at].done + self.slack > now);
        let first = self.issued.len();
        let earlier = |count: usize| {
            self.in_flight
                .iter()
                .map(|&at| (at, self.issued[at].line))
                .chain((first..first + count).zip(&packet[..count]))
        };
        let dependences: Vec<_> =
            packet.iter().enumerate().map(|(at, line)| dependences(self.cpu, line, earlier(at))).collect();
        let mut stalls: Vec<Stall> = Vec::new();
        while let Err(stall) = packet
            .iter()
            .zip(&dependences)
            .try_for_each(|(line, dependences)| self.try_line(line, dependences))
        {
            self.hazards.clear();
            self.hazards.seek(self.hazards.cycle() + stall.cycles);
            match stalls.last_mut() {
                Some(last) if last.cause == stall.cause => last.cycles += stall.cycles,
                _ => stalls.push(stall),
            }
        }
        let cycle = self.hazards.cycle();
        for (position, line) in packet.iter().enumerate() {
            let mut claims: Vec<Claim> =
                self.hazards.claims().filter(|claim| claim.instruction == position).collect();
            claims.sort_by_key(|claim| (claim.phase, claim.resource));
            let (unit, stalls) = (self.hazards.unit(position), std::mem::take(&mut stalls));
            let done = cycle + u64::from(self.cpu.depth(line.instruction()).unwrap_or(0));
            self.in_flight.push(self.issued.len());
            self.issued.push(Issued { line, cycle, unit, claims, latency: 0, stalls, done });
            self.issued[first + position].latency =
                self.cpu.latency(self.placed(first + position)).unwrap_or(0);
            dependences[position].iter().for_each(|dependence| self.check(first + position, dependence));
        }
        self.hazards.advance();
    }

    /// Reports a dependence that no interlock has kept.
    fn check(&mut self, at: usize, dependence: &Dependence) {
        let (earlier, later) = (&self.issued[dependence.on], &self.issued[at]);
        let (first, second, gap) = (
            self.placed(dependence.on),
            self.placed(at),
            u32::try_from(later.cycle - earlier.cycle).unwrap_or(u32::MAX),
        );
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
