//! Checks the `expect` statements of a description. A failure shows how the figure came about.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::explain::{Explainer, Operand, Step, opcode};
use crate::model::InstructionId;
use crate::resolve::Program;
use crate::runtime::{Conflict, Operands, Register, Value};
use crate::syntax::ast::{Expectation, Expected, Ident, Issued, ListedValue, Subject, Verb};

/// `any` may be for any CPU.
pub fn check(any: Explainer, out: &mut Diagnostics) {
    let program = any.program;
    for expectation in &program.expectations {
        let named = |&name: &Ident| {
            program.cpus.find(name.name).or_else(|| unknown(program, name, "CPU", program.cpus.names(), out))
        };
        let cpus: Vec<_> = if expectation.cpus.is_empty() {
            program.cpus.ids().collect()
        } else {
            expectation.cpus.iter().filter_map(named).collect()
        };
        for cpu in cpus {
            Checker { explainer: Explainer { cpu, ..any }, expectation, out }.check();
        }
    }
}

fn unknown<T>(
    program: &Program,
    name: Ident,
    what: &str,
    known: impl Iterator<Item = crate::syntax::Name>,
    out: &mut Diagnostics,
) -> Option<T> {
    program.report_unknown(name, what, known, out);
    None
}

/// An instruction of an expected bundle.
struct Listed {
    instruction: InstructionId,
    values: Vec<Value>,
}

impl Operands for Listed {
    fn value(&self, index: usize) -> Value {
        self.values.get(index).copied().unwrap_or(Value::Unknown)
    }
}

struct Checker<'a> {
    explainer: Explainer<'a>,
    expectation: &'a Expectation,
    out: &'a mut Diagnostics,
}

impl Checker<'_> {
    fn fail(&mut self, message: String, derivation: &[Step]) {
        let message = format!("on `{}`, {message}", self.explainer.program.cpu_name(self.explainer.cpu));
        let error = Diagnostic::new(Code::Expectation, self.expectation.span, message);
        self.out.push(if derivation.is_empty() {
            error
        } else {
            error.note(self.explainer.render(derivation).trim_end())
        });
    }

    /// An instruction with no behavior has only default timing, which would meet many expectations by chance.
    fn instruction(&mut self, name: Ident) -> Option<InstructionId> {
        let program = self.explainer.program;
        let id = program
            .instructions
            .find(name.name)
            .or_else(|| unknown(program, name, "instruction", program.instructions.names(), self.out))?;
        if !self.explainer.queries().supports(opcode(id)) {
            self.fail(
                format!("`{}` has no behavior", program.text(name)),
                &self.explainer.instruction(id)[3..],
            );
            return None;
        }
        Some(id)
    }

    fn operand(&mut self, subject: &Subject, verb: Verb) -> Option<Operand> {
        let (program, id) = (self.explainer.program, self.instruction(subject.instruction)?);
        let Some(path) = subject.operand else {
            self.out.push(Diagnostic::new(
                Code::Syntax,
                subject.instruction.span,
                "name an operand on both sides of `->`, or on neither",
            ));
            return None;
        };
        let known = program.shape_of(id).leaves.iter().map(|leaf| leaf.path);
        let what = format!("operand of `{}` called", program.text(subject.instruction));
        Some((
            id,
            self.explainer
                .model
                .operand_named(id, program.text(path), verb)
                .or_else(|| unknown(program, path, &what, known, self.out))?,
        ))
    }

    fn compare(
        &mut self,
        what: &str,
        found: Option<u32>,
        wanted: u32,
        derivation: impl FnOnce() -> Vec<Step>,
    ) {
        match found {
            Some(found) if found == wanted => {}
            Some(found) => self.fail(format!("{what} is {found}, not {wanted}"), &derivation()),
            None => self.fail(
                format!("{what} is not known: it depends on an immediate, or an operand goes the other way"),
                &[],
            ),
        }
    }

    /// `None` after an error in the statement itself.
    fn check(&mut self) -> Option<()> {
        let (explainer, queries) = (self.explainer, self.explainer.queries());
        match &self.expectation.expected {
            Expected::Latency(subject, cycles) if subject.operand.is_none() => {
                let id = self.instruction(subject.instruction)?;
                self.compare(
                    &format!("the latency of `{}`", explainer.program.instruction_name(id)),
                    queries.latency(opcode(id)),
                    *cycles,
                    || explainer.latency(id),
                );
            }
            Expected::Latency(subject, cycles) => {
                let operand = self.operand(subject, Verb::Def)?;
                let found = queries.result_latency(opcode(operand.0), operand.1).map(|distance| distance.max);
                self.compare(
                    &format!("the latency of `{}`", explainer.operand_name(operand)),
                    found,
                    *cycles,
                    || explainer.distance(operand, None),
                );
            }
            Expected::Distance(first, second, cycles)
                if first.operand.is_none() && second.operand.is_none() =>
            {
                let [a, b] = [first, second].map(|subject| self.instruction(subject.instruction));
                let (a, b, program) = (a?, b?, explainer.program);
                let found =
                    queries.pack([opcode(a)]).ok().and_then(|hazards| hazards.earliest(opcode(b)).ok());
                let what = format!(
                    "the issue distance from `{}` to `{}`",
                    program.instruction_name(a),
                    program.instruction_name(b)
                );
                self.compare(&what, found, *cycles, || {
                    [a].into_iter()
                        .chain((a != b).then_some(b))
                        .flat_map(|id| explainer.instruction(id))
                        .collect()
                });
            }
            Expected::Distance(first, second, cycles) => {
                let (writer, reader) = (self.operand(first, Verb::Def), self.operand(second, Verb::Use));
                let (writer, reader) = (writer?, reader?);
                let found = queries.operand_latency(opcode(writer.0), writer.1, opcode(reader.0), reader.1);
                let what = format!(
                    "the distance from `{}` to `{}`",
                    explainer.operand_name(writer),
                    explainer.operand_name(reader)
                );
                self.compare(&what, found, *cycles, || explainer.distance(writer, Some(reader)));
            }
            Expected::Same(first, second) => {
                let [a, b] = [first, second].map(|name| self.instruction(*name));
                self.same_timing(a?, b?);
            }
            Expected::Bundle { legal, instructions } => self.bundle(*legal, instructions)?,
        }
        Some(())
    }

    fn same_timing(&mut self, a: InstructionId, b: InstructionId) {
        let (explainer, name) = (self.explainer, |id| self.explainer.program.instruction_name(id));
        let (ours, theirs) = (explainer.facts(a, b), explainer.facts(b, a));
        let only = |id, fact| Step { text: format!("only `{}` {fact}", name(id)), source: None };
        let mut steps: Vec<_> = ours
            .difference(&theirs)
            .map(|fact| only(a, fact))
            .chain(theirs.difference(&ours).map(|fact| only(b, fact)))
            .collect();
        if !steps.is_empty() {
            steps.extend([a, b].into_iter().flat_map(|id| explainer.latency(id)));
            let message = format!("`{}` and `{}` are not timed alike", name(a), name(b));
            self.fail(message, &steps);
        }
    }

    fn listed(&mut self, issued: &Issued) -> Option<Listed> {
        let (program, instruction) = (self.explainer.program, self.instruction(issued.instruction)?);
        let shape = program.shape_of(instruction);
        let explicit = shape.leaves.iter().filter(|leaf| !leaf.is_implicit()).count();
        if !issued.values.is_empty()
            && (issued.values.len() < explicit || issued.values.len() > explicit && !shape.variadic)
        {
            let message = format!(
                "`{}` takes {}, but gets {}",
                program.text(issued.instruction),
                wording::count(explicit, "operand"),
                issued.values.len()
            );
            self.out.push(
                Diagnostic::new(Code::Arguments, issued.instruction.span, message)
                    .note("give them all, with `__` for an unknown one, or none"),
            );
            return None;
        }
        let mut written = Vec::new();
        for value in &issued.values {
            written.push(match *value {
                ListedValue::Number(number) => Value::Immediate(number),
                ListedValue::Name(name) if name.name == crate::syntax::Name::NULL => Value::Unknown,
                ListedValue::Name(name) => {
                    let register = program.registers.find(name.name).or_else(|| {
                        unknown(program, name, "register", program.registers.names(), self.out)
                    })?;
                    Value::Register(Register(register.0))
                }
            });
        }
        let mut written = written.into_iter();
        let value = |leaf: &crate::model::Leaf| match leaf.field_type {
            crate::model::Type::Register(register) => Value::Register(Register(register.0)),
            _ => written.next().unwrap_or(Value::Unknown),
        };
        let mut values: Vec<Value> = shape.leaves.iter().map(value).collect();
        values.extend(written);
        Some(Listed { instruction, values })
    }

    fn bundle(&mut self, legal: bool, instructions: &[Issued]) -> Option<()> {
        let listed: Vec<Option<Listed>> = instructions.iter().map(|issued| self.listed(issued)).collect();
        let mut listed: Vec<(Listed, u32)> = listed
            .into_iter()
            .zip(instructions)
            .map(|(listed, issued)| Some((listed?, issued.cycle)))
            .collect::<Option<_>>()?;
        listed.sort_by_key(|entry| entry.1);
        let (program, queries) = (self.explainer.program, self.explainer.queries());
        let (mut hazards, mut steps) = (queries.hazards(), Vec::new());
        for packet in listed.chunk_by(|a, b| a.1 == b.1) {
            let cycle = packet[0].1;
            if u64::from(cycle) > hazards.cycle() {
                hazards.seek(cycle.into());
            }
            let name = |position: usize| program.instruction_name(packet[position].0.instruction);
            let refused = packet.iter().enumerate().find_map(|(at, (own, _))| {
                Some((at, hazards.issue(opcode(own.instruction).with(own)).err()?))
            });
            for position in 0..hazards.len() {
                let claims = hazards
                    .claims()
                    .filter(|claim| claim.instruction == position)
                    .filter_map(|claim| queries.resource_name(claim.resource));
                let taken: std::collections::BTreeSet<_> = claims.collect();
                let taken = if taken.is_empty() { "nothing".to_owned() } else { wording::list(taken, "and") };
                steps.push(Step {
                    text: format!("in cycle {cycle}, `{}` takes {taken}", name(position)),
                    source: None,
                });
            }
            let Some((at, conflict)) = refused else { continue };
            let why = match conflict {
                Conflict::Width => "the cycle has no room for its micro-ops".to_owned(),
                Conflict::Group => "an instruction must begin or end its group".to_owned(),
                Conflict::Port { .. } => "no unit's ports reach its registers".to_owned(),
                Conflict::Resource { resource, phase, holder, .. } => {
                    let holder =
                        holder.map_or("an earlier cycle".to_owned(), |holder| format!("`{}`", name(holder)));
                    format!(
                        "it needs `{}` in phase {phase}, which {holder} holds",
                        queries.resource_name(resource).unwrap_or_default()
                    )
                }
                _ => {
                    self.fail(
                        format!(
                            "the claims of `{}` depend on a value that is not given, or reach too far",
                            name(at)
                        ),
                        &[],
                    );
                    return None;
                }
            };
            if legal {
                self.fail(format!("`{}` cannot issue in cycle {cycle}: {why}", name(at)), &steps);
            }
            return Some(());
        }
        (!legal).then(|| self.fail("these instructions can issue as written".into(), &steps))
    }
}
