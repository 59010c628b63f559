//! Prints the terms of an instruction's latency, and of the distance from a write to a read.

use super::{Explainer, Operand, Step, opcode, step};
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::model::{Access, Answer, Case, Forward, InstructionId, Path, Role, Spelling, Target, Tie, UnitId};
use crate::runtime::terms::{End, Terms};
use crate::runtime::{Distance, Protection};
use crate::source::{Name, Span};

/// One way in which an operand can be written or read.
#[derive(Clone, Default)]
struct Side<'a> {
    /// `None` if no rule mentions the operand.
    tie: Option<Tie<'a>>,
    tags: Vec<(Name, i32)>,
    unit: Option<UnitId>,
    /// What makes this case the one.
    answers: Vec<Answer<'a>>,
}

impl Side<'_> {
    fn end(&self) -> Option<End<'_, [(Name, i32)]>> {
        self.tie.as_ref().map(|tie| End { phase: tie.phase, tags: &self.tags[..] })
    }

    /// Of the rules that tie, the first that `is_wanted`, or else the first.
    fn access(&self, is_wanted: impl Fn(&Access) -> bool) -> Option<&Access> {
        let accesses = &self.tie.as_ref()?.accesses;
        accesses.iter().find(|access| is_wanted(access)).or(accesses.first()).copied()
    }
}

/// The terms of a distance, with where each comes from.
struct Derivation<'s, 'a> {
    terms: Terms<Name>,
    write: &'s Side<'a>,
    read: &'s Side<'a>,
    forward: Option<Forward>,
}

/// What applies of a behavior in one of its cases.
struct Route<'a> {
    path: Path<'a>,
    answers: Vec<Answer<'a>>,
}

fn term(symbol: &str, value: i64, meaning: String, source: impl Into<Option<Span>>) -> Step {
    step(format!("  {symbol} = {value:<4} {meaning}"), source)
}

fn bracketed(value: i64) -> String {
    if value < 0 { format!("({value})") } else { value.to_string() }
}

impl<'a> Explainer<'a> {
    /// Those that can run, if any can.
    fn ways(self, instruction: InstructionId) -> Vec<Route<'a>> {
        let mut ways = Vec::new();
        for behavior in self.behaviors(instruction) {
            for mut case in Case::list(&[behavior]).unwrap_or_else(|_| vec![Case::any_arm(&[behavior])]) {
                ways.push(Route { path: case.paths.remove(0), answers: case.answers });
            }
        }
        if ways.iter().any(|way| way.path.can_run()) {
            ways.retain(|way| way.path.can_run());
        }
        ways
    }

    fn add_sides(self, way: &Route<'a>, target: Target, role: Role, sides: &mut Vec<Side<'a>>) {
        let machine = &self.specialized().machine;
        let mut units = vec![way.path.behavior.unit];
        if !machine.forwards.is_empty() && !way.path.units(machine).is_empty() {
            units = way.path.units(machine).into_iter().map(Some).collect();
        }
        for tie in way.path.ties(target, role, &mut |access| access.phase.fixed().map(i64::from)) {
            let tags = tie.as_ref().map_or(Vec::new(), |tie| tie.tags(role));
            for &unit in &units {
                sides.push(Side { tie: tie.clone(), tags: tags.clone(), unit, answers: way.answers.clone() });
            }
        }
    }

    fn sides(self, (instruction, index): Operand, role: Role) -> Vec<Side<'a>> {
        let mut sides = Vec::new();
        for way in self.ways(instruction) {
            self.add_sides(&way, Target::Operand(index as u32), role, &mut sides);
        }
        if sides.is_empty() {
            sides.push(Side::default());
        }
        sides
    }

    fn unit_name(self, side: &Side) -> Option<String> {
        side.unit.map(|unit| self.specialized().machine.unit_name(&self.model.names, unit))
    }

    fn access_term(self, symbol: &str, deed: &str, side: &Side, access: &Access) -> Step {
        let unit = self.unit_name(side).map_or(String::new(), |name| format!(" on `{name}`"));
        let spelling = Spelling::of(&self.model.names, &side.answers);
        let when = spelling.map_or(String::new(), |when| format!(", if {when}"));
        let phase = side.tie.as_ref().map_or(0, |tie| tie.phase);
        term(symbol, phase, format!("{deed}{unit} by `{}`{when}", self.quote(access.span)), access.span)
    }

    fn first_execute_term(self, symbol: &str, why: &str) -> Step {
        let machine = &self.specialized().machine;
        let named = machine.phases.iter().find(|(_, phase)| phase.value == machine.first_execute);
        let name = named.map_or(String::new(), |(&name, _)| format!(", `{}`", &self.model.names[name]));
        let meaning = format!("{why}the first execute phase{name}");
        term(symbol, machine.first_execute.into(), meaning, named.map(|(_, phase)| phase.span))
    }

    /// The claim that ends last, which on a CPU with itineraries gives the latency.
    fn last_stage(self, instruction: InstructionId) -> Step {
        let mut end = 0;
        let mut source = None;
        for way in self.ways(instruction) {
            if let Some((claim, own_end)) =
                way.path.last_stage(&mut |claim| claim.phase.fixed().unwrap_or(0).into())
                && own_end >= end
            {
                end = own_end;
                source = Some(claim.span);
            }
        }
        term("S", end, "the end of the itinerary's last stage".into(), source)
    }

    pub(super) fn heading(self, subject: &str, cycles: Option<u32>) -> Step {
        let figure = match cycles {
            Some(cycles) => wording::count(cycles as usize, "cycle"),
            None => "the latency depends on the value of an immediate operand".into(),
        };
        step(format!("{subject} on {}: {figure}", self.model.cpu_name(self.cpu)), None)
    }

    fn computed_rules(self, instruction: InstructionId, steps: &mut Vec<Step>) {
        let mut spans = OrderedSet::default();
        for behavior in self.behaviors(instruction) {
            behavior.body.walk(&mut |body| {
                for access in body.accesses.iter().filter(|access| access.phase.fixed().is_none()) {
                    spans.insert(access.span);
                }
            });
        }
        for span in spans {
            steps.push(step(format!("  `{}` has a computed phase", self.quote(span)), span));
        }
    }

    /// The write of any operand that comes last.
    fn latest_write(self, instruction: InstructionId) -> Option<Side<'a>> {
        let mut sides = Vec::new();
        for way in self.ways(instruction) {
            let accesses = way.path.parts.iter().flat_map(|part| &part.body.accesses);
            for target in accesses.map(|access| access.target).collect::<OrderedSet<_>>() {
                self.add_sides(&way, target, Role::PRODUCER, &mut sides);
            }
        }
        sides.into_iter().rev().max_by_key(|side| side.tie.as_ref().map(|tie| tie.phase))
    }

    pub fn latency(self, instruction: InstructionId) -> Vec<Step> {
        let machine = &self.specialized().machine;
        let answer = self.queries().latency(opcode(instruction));
        let mut steps = vec![self.heading(self.model.instruction_name(instruction), answer)];
        let Some(cycles) = answer else {
            self.computed_rules(instruction, &mut steps);
            return steps;
        };
        let latest = self.latest_write(instruction).unwrap_or_default();
        if self.behaviors(instruction).next().is_none() {
            steps.push(step("  it has no behavior here, so it has the default latency", None));
        } else if machine.itineraries {
            steps.push(self.last_stage(instruction));
        } else if let Some(Tie { phase, accesses }) = &latest.tie
            && machine.latency_of(*phase).max(0) == i64::from(cycles)
        {
            steps.push(self.access_term("D", "the latest write,", &latest, accesses[0]));
            steps.push(self.first_execute_term("X", ""));
            let first = machine.first_execute;
            steps.push(step(format!("  max(0, D - X + 1) = max(0, {phase} - {first} + 1) = {cycles}"), None));
        } else {
            let text = "  no rule surely writes a result, so it counts as written in the first execute phase";
            steps.push(step(text, None));
        }
        steps
    }

    /// With no reader, the value is read in the first execute phase.
    pub fn distance(self, writer: Operand, reader: Option<Operand>) -> Vec<Step> {
        let queries = self.queries();
        let mut subject = self.operand_name(writer);
        let answer = match reader {
            Some(reader) => {
                subject += &format!(" to {}", self.operand_name(reader));
                queries.read_after_write(opcode(writer.0), writer.1, opcode(reader.0), reader.1)
            }
            None => queries.result_latency(opcode(writer.0), writer.1),
        };
        let mut steps = vec![self.heading(&subject, answer.map(|distance| distance.max))];
        let Some(answer) = answer else {
            self.computed_rules(writer.0, &mut steps);
            if let Some(reader) = reader {
                self.computed_rules(reader.0, &mut steps);
            }
            return steps;
        };
        let writes = self.sides(writer, Role::PRODUCER);
        let reads = reader.map_or(vec![Side::default()], |reader| self.sides(reader, Role::CONSUMER));
        match self.worst_derivation(&writes, &reads, reader.is_some(), answer.max) {
            Some(derivation) => self.add_terms(&derivation, reader.is_some(), &mut steps),
            None => self.add_default(writer, answer.max, &mut steps),
        }
        add_guarantees(answer, &mut steps);
        steps
    }

    /// The first derivation that gives `cycles`; of those that give 0, the nearest to it.
    fn worst_derivation<'s>(
        self,
        writes: &'s [Side<'a>],
        reads: &'s [Side<'a>],
        has_reader: bool,
        cycles: u32,
    ) -> Option<Derivation<'s, 'a>> {
        let machine = &self.specialized().machine;
        let mut worst: Option<Derivation> = None;
        for write in writes {
            for read in reads {
                let Some(written) = write.end() else { break };
                let forward = write.unit.zip(read.unit).and_then(|pair| machine.forwards.get(&pair)).copied();
                let terms = match has_reader {
                    true => machine.pipeline().derive(
                        written,
                        read.end(),
                        forward.map_or(0, |it| it.cycles.into()),
                    ),
                    false => Some(machine.pipeline().unread(written.phase)),
                };
                if let Some(terms) = terms
                    && terms.sum().max(0) == i64::from(cycles)
                    && worst.as_ref().is_none_or(|other| other.terms.sum() < terms.sum())
                {
                    worst = Some(Derivation { terms, write, read, forward });
                }
            }
        }
        worst
    }

    fn add_terms(self, derivation: &Derivation, has_reader: bool, steps: &mut Vec<Step>) {
        let Derivation { terms, write, read, forward } = *derivation;
        let gain = terms.bypass;
        if let Some(access) = write.access(|access| gain.is_some_and(|gain| access.tag == Some(gain.tag))) {
            steps.push(self.access_term("D", "written", write, access));
        }
        let reading = read.access(|access| match (&access.bypass, gain) {
            (Some(own), Some(gain)) => {
                own.cycles == gain.cycles && own.tags.iter().any(|tag| tag.name == gain.tag)
            }
            (own, _) => own.is_some(),
        });
        steps.push(match reading {
            Some(access) => self.access_term("U", "read", read, access),
            None if has_reader => self.first_execute_term("U", "no rule reads it, so "),
            None => self.first_execute_term("U", "with no reader, "),
        });

        let between = match self.unit_name(write).zip(self.unit_name(read)) {
            Some((from, to)) if forward.is_some() => format!("forward from `{from}` to `{to}`"),
            _ => "no forward joins the two units".into(),
        };
        steps.push(term("F", terms.forward, between, forward.map(|forward| forward.span)));

        let listed = reading.and_then(|access| access.bypass.as_ref()).map(|bypass| bypass.tags[0].span);
        let why = match gain {
            Some(gain) => {
                format!("bypass: the read accepts the write's tag `{}`", &self.model.names[gain.tag])
            }
            None if listed.is_some() => {
                "no bypass: the write has none of the tags that the read accepts".into()
            }
            None => "no bypass".into(),
        };
        steps.push(term("B", terms.bypass_cycles(), why, listed));

        let [u, f, b] = [terms.read, terms.forward, terms.bypass_cycles()].map(bracketed);
        let arithmetic = format!("max(0, {} - {u} + 1 - {f} - {b}) = {}", terms.write, terms.sum().max(0));
        steps.push(step(format!("  max(0, D - U + 1 - F - B) = {arithmetic}"), None));
    }

    fn add_default(self, writer: Operand, cycles: u32, steps: &mut Vec<Step>) {
        if self.specialized().machine.itineraries {
            steps.push(self.last_stage(writer.0));
            let text = format!(
                "  an operand has no cycle, or the read is later than D + 1, so max(S, 1) = {cycles}"
            );
            steps.push(step(text, None));
        } else {
            let name = self.operand_name(writer);
            let declared = self.model.instructions[writer.0].name.span;
            steps.push(step(
                format!("  no rule surely writes `{name}`, so it has the default latency"),
                declared,
            ));
        }
    }
}

fn add_guarantees(answer: Distance, steps: &mut Vec<Step>) {
    if answer.min < answer.max {
        let text = format!("  this is the worst case over units and conditions; the best is {}", answer.min);
        steps.push(step(text, None));
    }
    let text = match answer.protection {
        Protection::Protected => return,
        Protection::Unprotected => "  the pipeline does not stall: an earlier read sees the old value",
        _ => "  the phase is `hard`: this distance is exact, not a minimum",
    };
    steps.push(step(text, None));
}
