//! Checks the `expect` statements of a description. A failure shows how the figure came about.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::explain::throughput::Meter;
use crate::explain::{Explainer, Operand, Step, opcode};
use crate::limits;
use crate::model::{InstructionId, Operator};
use crate::resolve::Program;
use crate::runtime::{Conflict, Operands, Register, Value};
use crate::specialize::evaluate_on;
use crate::syntax::ast::{Expectation, Expected, Expr, ExprKind, Ident, Issued, ListedValue, Subject, Verb};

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
            Checker { explainer: Explainer { cpu, ..any }, expectation, out, failures: 0 }.run();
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

fn ratio(count: i64, cycles: i64) -> String {
    if cycles == 1 { count.to_string() } else { format!("{count} / {cycles}") }
}

/// Instructions in a cycle, from the cycles that each takes.
fn fraction(each: f64) -> String {
    let is_whole = |count: &i64| (each * *count as f64 - (each * *count as f64).round()).abs() < 1e-6;
    match (1..=1000).find(is_whole) {
        _ if each == 0.0 => "without limit".to_owned(),
        Some(count) => ratio(count, (each * count as f64).round() as i64),
        None => format!("{:.4}", 1.0 / each),
    }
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
    /// Of a set's instructions, only the first that fails is shown.
    failures: usize,
}

impl Checker<'_> {
    fn fail(&mut self, message: String, derivation: &[Step]) {
        self.failures += 1;
        if self.failures > 1 {
            return;
        }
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
        self.supported(id)
    }

    fn supported(&mut self, id: InstructionId) -> Option<InstructionId> {
        if self.explainer.queries().supports(opcode(id)) {
            return Some(id);
        }
        let why = if self.failures == 0 { self.explainer.instruction(id).split_off(3) } else { Vec::new() };
        self.fail(format!("`{}` has no behavior", self.explainer.program.instruction_name(id)), &why);
        None
    }

    /// Those of a name or a pattern that can run.
    fn instructions(&mut self, subject: &Subject) -> Vec<InstructionId> {
        let program = self.explainer.program;
        let members = &self.explainer.expansion.ties.members;
        let name = subject.instruction;
        let all = match program.selected(name) {
            _ if subject.is_pattern => members.of_pattern(name).into(),
            Some(_) => members.of_name(program, name),
            None => {
                program.report_unknown(
                    name,
                    "instruction",
                    program.instructions.names().chain(program.sets.names()),
                    self.out,
                );
                return Vec::new();
            }
        };
        if all.is_empty() {
            self.fail(format!("`{}` has no instruction", program.text(name)), &[]);
        }
        all.into_iter().filter_map(|id| self.supported(InstructionId(id))).collect()
    }

    fn operand(&mut self, id: InstructionId, path: Ident, verb: Verb) -> Option<Operand> {
        let program = self.explainer.program;
        let index = self.explainer.model.operand_named(id, program.text(path), verb);
        if index.is_none() && self.out.places(Code::Unknown).all(|reported| reported != path.span) {
            let what = format!("operand of `{}` called", program.instruction_name(id));
            program.report_unknown(
                path,
                &what,
                program.shape_of(id).leaves.iter().map(|leaf| leaf.path),
                self.out,
            );
        }
        Some((id, index?))
    }

    fn number(&mut self, formula: &Expr) -> Option<i64> {
        evaluate_on(self.explainer.program, self.explainer.cpu, formula, self.out)
    }

    fn compare(
        &mut self,
        what: &dyn Fn() -> String,
        found: Option<u32>,
        wanted: i64,
        derivation: &dyn Fn() -> Vec<Step>,
    ) {
        match found {
            Some(found) if i64::from(found) == wanted => {}
            _ if self.failures > 0 => self.failures += 1,
            Some(found) => self.fail(format!("{} is {found}, not {wanted}", what()), &derivation()),
            None => self.fail(
                format!(
                    "{} is not known: it depends on an immediate, or an operand goes the other way",
                    what()
                ),
                &[],
            ),
        }
    }

    fn run(&mut self) {
        let reported = self.out.len();
        self.check();
        if self.failures > 1 {
            self.out
                .note_since(reported, &format!("{} more of this statement's cases fail", self.failures - 1));
        }
    }

    /// `None` after an error in the statement itself.
    fn check(&mut self) -> Option<()> {
        let program = self.explainer.program;
        match &self.expectation.expected {
            Expected::Latency(subject, value) => {
                match value.name().filter(|it| !program.constant_names.contains_key(&it.name)) {
                    Some(other) => {
                        if let Some(operand) = subject.operand {
                            let message = "an operand's latency is compared with a number; only whole instructions with each other";
                            self.out.push(Diagnostic::new(Code::Syntax, operand.span, message));
                            return None;
                        }
                        let all = self.instructions(subject);
                        let other = self.instruction(other)?;
                        all.into_iter().for_each(|id| self.same_timing(id, other));
                    }
                    None => {
                        let cycles = self.number(value)?;
                        for id in self.instructions(subject) {
                            self.latency(id, subject.operand, cycles);
                        }
                    }
                }
            }
            Expected::Distance(first, second, value) => self.distances(first, second, value)?,
            Expected::Throughput(subject, value) => self.throughput(subject, value)?,
            Expected::Bundle { legal, instructions } => self.bundle(*legal, instructions)?,
        }
        Some(())
    }

    fn latency(&mut self, id: InstructionId, path: Option<Ident>, cycles: i64) {
        let explainer = self.explainer;
        let Some(path) = path else {
            let what = || format!("the latency of `{}`", explainer.program.instruction_name(id));
            return self
                .compare(&what, explainer.queries().latency(opcode(id)), cycles, &|| explainer.latency(id));
        };
        let Some(operand) = self.operand(id, path, Verb::Def) else { return };
        let found = explainer.queries().result_latency(opcode(id), operand.1).map(|distance| distance.max);
        let what = || format!("the latency of `{}`", explainer.operand_name(operand));
        self.compare(&what, found, cycles, &|| explainer.distance(operand, None));
    }

    fn distances(&mut self, first: &Subject, second: &Subject, value: &Expr) -> Option<()> {
        let earlier = self.instructions(first);
        let later = self.instructions(second);
        if first.operand.is_some() != second.operand.is_some() {
            let bare = if first.operand.is_none() { first } else { second };
            let message = "name an operand on both sides of `->`, or on neither";
            self.out.push(Diagnostic::new(Code::Syntax, bare.instruction.span, message));
            return None;
        }
        if earlier.len() * later.len() > limits::EXPECTED_PAIRS {
            self.out.push(Diagnostic::limit(
                self.expectation.span,
                "this covers too many pairs",
                limits::EXPECTED_PAIRS,
            ));
            return None;
        }
        let cycles = self.number(value)?;
        for &a in &earlier {
            for &b in &later {
                match first.operand.zip(second.operand) {
                    Some((from, to)) => self.operand_distance((a, from), (b, to), cycles)?,
                    None => self.issue_distance(a, b, cycles),
                }
            }
        }
        Some(())
    }

    fn issue_distance(&mut self, a: InstructionId, b: InstructionId, cycles: i64) {
        let explainer = self.explainer;
        let name = |id| explainer.program.instruction_name(id);
        let found =
            explainer.queries().pack([opcode(a)]).ok().and_then(|hazards| hazards.earliest(opcode(b)).ok());
        let what = || format!("the issue distance from `{}` to `{}`", name(a), name(b));
        let both = [a].into_iter().chain((a != b).then_some(b));
        self.compare(&what, found, cycles, &|| {
            both.clone().flat_map(|id| explainer.instruction(id)).collect()
        });
    }

    fn operand_distance(
        &mut self,
        first: (InstructionId, Ident),
        second: (InstructionId, Ident),
        cycles: i64,
    ) -> Option<()> {
        let explainer = self.explainer;
        let earlier = self.operand(first.0, first.1, Verb::Def);
        let later = self.operand(second.0, second.1, Verb::Use)?;
        let earlier = earlier?;
        let text = |path| explainer.program.text(path);
        let dependence = explainer.dependence((first.0, text(first.1)), (second.0, text(second.1)));
        let what = || {
            let hazard = dependence
                .and_then(|it| it.hazard)
                .map_or(String::new(), |it| it.name().replace('_', "-") + " ");
            format!(
                "the {hazard}distance from `{}` to `{}`",
                explainer.operand_name(earlier),
                explainer.operand_name(later)
            )
        };
        let found = dependence.and_then(|it| explainer.distance_of(it)).map(|distance| distance.max);
        self.compare(&what, found, cycles, &|| dependence.map_or(Vec::new(), |it| explainer.explain(it)));
        Some(())
    }

    fn throughput(&mut self, subject: &Subject, value: &Expr) -> Option<()> {
        let explainer = self.explainer;
        // This reports a zero divisor. The divisions at the top are then made again, exactly.
        self.number(value)?;
        let mut dividend = value;
        let mut cycles = 1i64;
        while let ExprKind::Binary(Operator::Divide, sides) = &dividend.kind {
            cycles = cycles.saturating_mul(self.number(&sides.1)?);
            dividend = &sides.0;
        }
        let count = self.number(dividend)?;
        let mut meter = Meter::default();
        let cpu = &explainer.model.cpus[explainer.cpu];
        for id in self.instructions(subject) {
            let name = explainer.program.instruction_name(id);
            let row = cpu.row(explainer.model.class_of(id));
            let message = match meter.reciprocal(explainer.queries(), cpu, row, opcode(id)) {
                Some(each) if (each * count as f64 - cycles as f64).abs() < 1e-6 => continue,
                Some(each) => {
                    format!("the throughput of `{name}` is {}, not {}", fraction(each), ratio(count, cycles))
                }
                None => {
                    let cause = match explainer.queries().hazards().issue(opcode(id)) {
                        Ok(()) | Err(Conflict::UnknownValue) => "it depends on an operand",
                        Err(Conflict::Capacity) => "it claims further ahead than the recognizer looks",
                        Err(_) => "it can never issue",
                    };
                    format!("the throughput of `{name}` is not known: {cause}")
                }
            };
            let steps = if self.failures == 0 { explainer.instruction(id) } else { Vec::new() };
            self.fail(message, &steps);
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
