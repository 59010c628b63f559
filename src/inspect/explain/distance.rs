//! The arithmetic of an instruction's latency, and of the distance from a write to a read.

use super::{Explainer, Operand, Step, opcode, step};
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::resolve::InstructionId;
use crate::resolve::shapes::Target;
use crate::runtime::Protection;
use crate::specialize::{Access, Behavior, ClaimKind, UnitId};
use crate::syntax::ast::Verb;

/// One way in which an operand can be written or read.
#[derive(Clone)]
struct Side<'a> {
    behavior: Option<&'a Behavior>,
    /// The rule, its phase, and the condition under which it applies.
    access: Option<(&'a Access, i32, Option<String>)>,
    unit: Option<UnitId>,
}

fn gives_value(verb: Verb) -> bool {
    verb.writes() && verb != Verb::Kill
}

impl<'a> Explainer<'a> {
    /// The accesses that could count, on each unit. `operand` is `None` for all operands together.
    fn sides(self, instruction: InstructionId, operand: Option<usize>, writes: bool) -> Vec<Side<'a>> {
        let (cpu, mut sides) = (self.specialized(), Vec::new());
        for behavior in self.behaviors(instruction) {
            let (mut accesses, mut kinds) = (Vec::new(), Vec::new());
            behavior.body.walk_conditions(self.program, None, &mut |body, when| {
                let own = body.accesses.iter().filter(|access| {
                    operand.is_none_or(|index| access.target == Target::Operand(index as u32))
                });
                let timed =
                    own.filter(
                        |access| {
                            if writes { gives_value(access.rule.verb) } else { access.rule.verb.reads() }
                        },
                    );
                accesses.extend(
                    timed.filter_map(|access| Some((access, access.phase.fixed()?, when.map(str::to_owned)))),
                );
                kinds.extend(body.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind));
            });
            let rank = |phase: i32| if writes { phase } else { -phase };
            let certain =
                accesses.iter().filter(|access| access.2.is_none()).map(|access| rank(access.1)).max();
            let counted = accesses
                .into_iter()
                .filter(|access| Some(rank(access.1)) >= certain)
                .map(Some)
                .chain(certain.is_none().then_some(None));
            let mut units: OrderedSet<Option<UnitId>> =
                cpu.instances[behavior.instance].unit().map(Some).into_iter().collect();
            if units.is_empty() && !cpu.machine.forwards.is_empty() {
                units.extend(
                    kinds.iter().flat_map(|&kind| &cpu.machine.kinds[kind].instances).map(|&unit| Some(unit)),
                );
            }
            units.extend(units.is_empty().then_some(None));
            sides.extend(counted.flat_map(|access| {
                units.iter().map(move |&unit| Side { behavior: Some(behavior), access: access.clone(), unit })
            }));
        }
        sides.extend(sides.is_empty().then_some(Side { behavior: None, access: None, unit: None }));
        sides
    }

    fn term(
        self,
        symbol: &str,
        value: impl std::fmt::Display,
        meaning: String,
        source: impl Into<Option<crate::source::Span>>,
    ) -> Step {
        step(format!("  {symbol} = {value:<4} {meaning}"), source)
    }

    fn access_term(self, symbol: &str, verb: &str, side: &Side) -> Option<Step> {
        let (access, phase, when) = side.access.as_ref()?;
        let unit = side.unit.map_or(String::new(), |unit| {
            format!(" on `{}`", self.specialized().machine.unit_name(self.program, unit))
        });
        let when = when.as_ref().map_or(String::new(), |when| format!(", if {when}"));
        Some(self.term(
            symbol,
            phase,
            format!("{verb}{unit} by `{}`{when}", self.quote(access.rule.span)),
            access.rule.span,
        ))
    }

    fn first_execute_term(self, symbol: &str, why: &str) -> Step {
        let machine = &self.specialized().machine;
        let named = machine.phases.iter().find(|(_, phase)| phase.value == machine.first_execute);
        let name = named.map_or(String::new(), |(&name, _)| format!(", `{}`", &self.program.names[name]));
        self.term(
            symbol,
            machine.first_execute,
            format!("{why}the first execute phase{name}"),
            named.map(|(_, phase)| phase.span),
        )
    }

    /// The claim that ends last, which on a CPU with itineraries gives the latency.
    fn last_stage(self, instruction: InstructionId) -> Step {
        let mut last = None;
        for behavior in self.behaviors(instruction) {
            behavior.body.walk(&mut |body| {
                let stages =
                    body.claims.iter().filter(|claim| matches!(claim.kind, ClaimKind::Use | ClaimKind::Weak));
                last = last.max(
                    stages
                        .filter_map(|claim| {
                            Some((i64::from(claim.phase.fixed()?) + i64::from(claim.cycles), claim.span))
                        })
                        .max(),
                );
            });
        }
        self.term(
            "S",
            last.map_or(0, |last| last.0),
            "the end of the itinerary's last stage".into(),
            last.map(|last| last.1),
        )
    }

    fn heading(self, subject: String, cycles: Option<u32>) -> Step {
        let figure = cycles
            .map_or("the latency depends on the value of an immediate operand".into(), |cycles| {
                wording::count(cycles as usize, "cycle")
            });
        step(format!("{subject} on {}: {figure}", self.program.cpu_name(self.cpu)), None)
    }

    fn computed_rules(self, instruction: InstructionId, steps: &mut Vec<Step>) {
        let mut spans = OrderedSet::default();
        for behavior in self.behaviors(instruction) {
            behavior.body.walk(&mut |body| {
                spans.extend(
                    body.accesses
                        .iter()
                        .filter(|access| access.phase.fixed().is_none())
                        .map(|access| access.rule.span),
                )
            });
        }
        steps.extend(
            spans
                .into_iter()
                .map(|span| step(format!("  `{}` has a computed phase", self.quote(span)), span)),
        );
    }

    pub fn latency(self, instruction: InstructionId) -> Vec<Step> {
        let (machine, answer) = (&self.specialized().machine, self.queries().latency(opcode(instruction)));
        let mut steps = vec![self.heading(self.program.instruction_name(instruction).to_owned(), answer)];
        let writes = self.sides(instruction, None, true);
        let gives = |side: &&Side| {
            side.access
                .as_ref()
                .is_some_and(|access| Some(machine.latency_of(access.1.into()).max(0) as u32) == answer)
        };
        match (
            answer,
            writes
                .iter()
                .filter(gives)
                .min_by_key(|side| std::cmp::Reverse(side.access.as_ref().map(|access| access.1))),
        ) {
            (None, _) => self.computed_rules(instruction, &mut steps),
            _ if writes[0].behavior.is_none() => {
                steps.push(step("  it has no behavior here, so it has the default latency", None))
            }
            _ if machine.itineraries => steps.push(self.last_stage(instruction)),
            (Some(cycles), Some(side @ Side { access: Some((_, phase, _)), .. })) => {
                steps.extend(
                    self.access_term("D", "the latest write,", side)
                        .into_iter()
                        .chain([self.first_execute_term("X", "")]),
                );
                steps.push(step(
                    format!(
                        "  max(0, D - X + 1) = max(0, {phase} - {} + 1) = {cycles}",
                        machine.first_execute
                    ),
                    None,
                ));
            }
            _ => steps.push(step(
                "  no rule surely writes a result, so it counts as written in the first execute phase",
                None,
            )),
        }
        steps
    }

    /// With no reader, the value is read in the first execute phase.
    pub fn distance(self, writer: Operand, reader: Option<Operand>) -> Vec<Step> {
        let (machine, queries) = (&self.specialized().machine, self.queries());
        let (subject, answer) = match reader {
            Some(reader) => (
                format!("{} to {}", self.operand_name(writer), self.operand_name(reader)),
                queries.read_after_write(opcode(writer.0), writer.1, opcode(reader.0), reader.1),
            ),
            None => (self.operand_name(writer), queries.result_latency(opcode(writer.0), writer.1)),
        };
        let mut steps = vec![self.heading(subject, answer.map(|distance| distance.max))];
        let Some(answer) = answer else {
            [writer].into_iter().chain(reader).for_each(|operand| self.computed_rules(operand.0, &mut steps));
            return steps;
        };
        let writes = self.sides(writer.0, Some(writer.1), true);
        let reads = reader.map_or(vec![Side { behavior: None, access: None, unit: None }], |reader| {
            self.sides(reader.0, Some(reader.1), false)
        });
        let cases = writes.iter().flat_map(|write| reads.iter().map(move |read| (write, read))).filter_map(
            |(write, read)| {
                let ((access, written, _), phase) = (
                    write.access.as_ref()?,
                    read.access.as_ref().map_or(machine.first_execute, |access| access.1),
                );
                let accepted =
                    read.access.as_ref().and_then(|read| read.0.rule.bypass.as_ref()).zip(access.rule.tag);
                let bypass = accepted
                    .filter(|((tags, _), tag)| tags.iter().any(|own| own.name == tag.name))
                    .map(|((_, cycles), tag)| (*cycles, tag));
                let forward = write.unit.zip(read.unit).and_then(|pair| machine.forwards.get(&pair));
                let terms = [
                    *written,
                    phase,
                    forward.map_or(0, |forward| forward.cycles),
                    bypass.map_or(0, |bypass| bypass.0),
                ];
                let lacks_cycle =
                    machine.itineraries && reader.is_some() && (read.access.is_none() || phase > written + 1);
                (!lacks_cycle).then_some((
                    terms[0] - terms[1] + 1 - terms[2] - terms[3],
                    terms,
                    (write, read),
                    forward,
                    bypass,
                ))
            },
        );
        match cases
            .filter(|case| case.0.max(0) as u32 == answer.max)
            .min_by_key(|case| std::cmp::Reverse(case.0))
        {
            Some((_, [d, u, f, b], (write, read), forward, bypass)) => {
                let unmentioned = if reader.is_some() { "no rule reads it, so " } else { "with no reader, " };
                steps.extend(self.access_term("D", "written", write));
                steps.push(
                    self.access_term("U", "read", read)
                        .unwrap_or_else(|| self.first_execute_term("U", unmentioned)),
                );
                let unit = |side: &Side| {
                    side.unit.map_or(String::new(), |unit| machine.unit_name(self.program, unit))
                };
                let between = forward.map_or("no forward joins the two units".into(), |_| {
                    format!("forward from `{}` to `{}`", unit(write), unit(read))
                });
                steps.push(self.term("F", f, between, forward.map(|forward| forward.span)));
                let listed =
                    read.access.as_ref().and_then(|read| Some(read.0.rule.bypass.as_ref()?.0[0].span));
                let why = match (bypass, listed) {
                    (Some((_, tag)), _) => {
                        format!("bypass: the read accepts the write's tag `{}`", self.program.text(tag))
                    }
                    (None, Some(_)) => {
                        "no bypass: the write has none of the tags that the read accepts".into()
                    }
                    (None, None) => "no bypass".into(),
                };
                steps.push(self.term("B", b, why, listed));
                let signed = |value: i32| if value < 0 { format!("({value})") } else { value.to_string() };
                steps.push(step(
                    format!(
                        "  max(0, D - U + 1 - F - B) = max(0, {d} - {} + 1 - {} - {}) = {}",
                        signed(u),
                        signed(f),
                        signed(b),
                        answer.max
                    ),
                    None,
                ));
            }
            None if machine.itineraries => {
                steps.push(self.last_stage(writer.0));
                steps.push(step(
                    format!(
                        "  an operand has no cycle, or the read is later than D + 1, so max(S, 1) = {}",
                        answer.max
                    ),
                    None,
                ));
            }
            None => {
                let declared = self.program.instructions[writer.0].syntax.name.span;
                steps.push(step(
                    format!(
                        "  no rule surely writes `{}`, so it has the default latency",
                        self.operand_name(writer)
                    ),
                    declared,
                ));
            }
        }
        steps.extend((answer.min < answer.max).then(|| {
            step(
                format!("  this is the worst case over units and conditions; the best is {}", answer.min),
                None,
            )
        }));
        steps.extend(match answer.protection {
            Protection::Protected => None,
            Protection::Unprotected => {
                Some(step("  the pipeline does not stall: an earlier read sees the old value", None))
            }
            _ => Some(step("  the phase is `hard`: this distance is exact, not a minimum", None)),
        });
        steps
    }
}
