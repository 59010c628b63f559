//! Works out one instruction's timing: the arms that its operands select, then its reads and writes.

use super::Core;
use super::predicates::{Subject, physical};
use crate::code::line::{Line, RegisterOperand};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{
    Access, Body, IdiomKind, InstructionId, IssueFlags, Operator, Part, Path, Phase, Role, Target, Tie,
    UnitId,
};
use crate::runtime::terms::End;
use crate::runtime::{Effects, Operands, Value};
use crate::source::{Ident, Name, Span};

/// An instruction of a region, ready to run.
pub struct Op<'a> {
    pub line: &'a Line,
    /// The ways in which it can run. Never empty.
    pub paths: Vec<Path<'a>>,
    pub micro_ops: u32,
    /// From its issue until it has finished.
    pub latency: u32,
    pub flags: IssueFlags,
    pub effects: Effects,
    /// Without empty and constant registers.
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// Empty if the CPU has no forwards.
    pub units: Vec<UnitId>,
    pub is_zero_idiom: bool,
    pub is_move: bool,
    /// A predicate that could not be answered, so that the slowest arm was taken.
    pub guess: Option<Ident>,
}

pub struct Read {
    pub operand: usize,
    pub register: Value,
    /// `None` if no rule mentions it.
    pub rule: Option<Rule>,
    /// An idiom breaks its dependence.
    pub is_ignored: bool,
}

pub struct Write {
    pub operand: usize,
    pub register: Value,
    pub clears: bool,
    /// `None` if its latency is the same for every reader.
    pub rule: Option<Rule>,
    pub latency: u32,
}

/// The rules that count for an operand.
pub struct Rule {
    pub phase: i64,
    pub tags: Vec<(Name, i32)>,
    pub span: Span,
}

impl Rule {
    fn new(tie: &Tie, role: Role) -> Self {
        Rule { phase: tie.phase, tags: tie.tags(role), span: tie.accesses[0].span }
    }

    fn end(&self) -> End<'_, [(Name, i32)]> {
        End { phase: self.phase, tags: &self.tags[..] }
    }
}

/// The value of a phase. The error is an operand that it needs, and that is not a usable number.
pub fn phase_value(phase: &Phase, line: &Line) -> Result<i64, Box<Diagnostic>> {
    fn value(phase: &Phase, line: &Line) -> Option<i32> {
        match phase {
            Phase::Fixed(value) => Some(*value),
            Phase::Operand(index) => match line.value(*index as usize) {
                Value::Immediate(value) => i32::try_from(value).ok(),
                _ => None,
            },
            Phase::Binary(operator, sides) => {
                let left = value(&sides.0, line)?;
                let right = value(&sides.1, line)?;
                match operator {
                    Operator::Add => left.checked_add(right),
                    Operator::Subtract => left.checked_sub(right),
                    Operator::Multiply => left.checked_mul(right),
                    Operator::Divide => left.checked_div(if right == 0 { 1 } else { right }),
                    Operator::Maximum => Some(left.max(right)),
                }
            }
        }
    }
    match value(phase, line).filter(|value| value.unsigned_abs() <= crate::limits::CYCLES) {
        Some(value) => Ok(value.into()),
        None => Err(Box::new(
            Diagnostic::new(Code::Analysis, line.span, "this instruction's timing cannot be worked out")
                .note("an operand that decides a phase must be a number, and must not give a vast phase"),
        )),
    }
}

/// What makes one arm slower than another, in order of weight.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    last_write: i64,
    micro_ops: i32,
    busy_cycles: u32,
}

impl Weight {
    fn of(body: &Body, line: &Line) -> Self {
        let mut weight = Weight::default();
        body.walk(&mut |body| {
            for access in body.accesses.iter().filter(|access| access.verb.writes()) {
                weight.last_write = weight.last_write.max(phase_value(&access.phase, line).unwrap_or(0));
            }
            for fus in &body.fus {
                weight.micro_ops = weight.micro_ops.max(fus.micro_ops);
                weight.busy_cycles = fus.items.iter().map(|it| it.cycles).fold(weight.busy_cycles, u32::max);
            }
        });
        weight
    }
}

impl<'a> Core<'a> {
    pub(super) fn op(&self, line: &'a Line) -> Result<Op<'a>, Box<Diagnostic>> {
        let instruction = InstructionId(line.opcode.0);
        let mut op = Op {
            line,
            paths: Vec::new(),
            micro_ops: 0,
            latency: 0,
            flags: IssueFlags::default(),
            effects: line.effects.unwrap_or_default(),
            reads: Vec::new(),
            writes: Vec::new(),
            units: Vec::new(),
            is_zero_idiom: false,
            is_move: false,
            guess: None,
        };
        self.choose_paths(&mut op)?;
        self.time_whole(&mut op)?;
        let mut reads: Vec<&RegisterOperand> = line.reads.iter().collect();
        for operand in line.writes.iter().filter(|operand| self.carries_value(operand)) {
            if self.options.llvm_mca && self.is_taken_for_read(line, operand) {
                reads.push(operand);
            } else {
                op.writes.push(self.write(&op, operand));
            }
        }
        for operand in reads.into_iter().filter(|operand| self.carries_value(operand)) {
            let target = self.read_target(line, operand.index);
            let rule = target.and_then(|target| self.rule(&op, target, Role::CONSUMER));
            op.reads.push(Read {
                operand: operand.index,
                register: operand.register,
                rule,
                is_ignored: false,
            });
        }
        if !self.options.llvm_mca {
            op.latency = op.writes.iter().map(|write| write.latency).fold(op.latency, u32::max);
        }
        if self.is_out_of_order() {
            self.apply_idioms(&mut op, instruction);
        }
        Ok(op)
    }

    fn subject<'s>(&'s self, line: &'s Line) -> Subject<'s> {
        Subject { model: self.model, facts: self.facts, line, llvm_mca: self.options.llvm_mca }
    }

    pub(super) fn carries_value(&self, operand: &RegisterOperand) -> bool {
        physical(operand.register).is_none_or(|register| !self.model.register_traits[register].is_constant)
    }

    fn choose_paths(&self, op: &mut Op<'a>) -> Result<(), Box<Diagnostic>> {
        let line = op.line;
        for behavior in self.cpu.behaviors_of(self.model.class_of(line.timed_as)) {
            let mut parts = Vec::new();
            self.follow(&behavior.body, op, &mut parts);
            op.paths.push(Path { behavior, parts });
        }
        if op.paths.is_empty() {
            return Err(Box::new(self.unsupported(line)));
        }
        op.paths.retain(|path| {
            let mut ports = path.parts.iter().flat_map(|part| &part.body.constraints);
            ports.all(|port| {
                physical(line.value(port.operand as usize))
                    .is_none_or(|register| self.model.members(&port.registers).contains(&register))
            })
        });
        if op.paths.is_empty() {
            let message = "no unit can reach all of this instruction's registers";
            return Err(Box::new(Diagnostic::new(Code::Analysis, line.span, message)));
        }
        if !self.cpu.machine.forwards.is_empty() {
            op.units = op.paths.iter().flat_map(|path| path.units(&self.cpu.machine)).collect();
        }
        Ok(())
    }

    pub(super) fn unsupported(&self, line: &Line) -> Diagnostic {
        let name = self.model.instruction_name(line.timed_as);
        let cpu = self.model.text(self.cpu.machine.name);
        Diagnostic::new(Code::Analysis, line.span, format!("`{name}` has no timing on `{cpu}`"))
            .note("choose a CPU that has this instruction, or give it a subunit that runs on this one")
    }

    fn follow(&self, body: &'a Body, op: &mut Op<'a>, parts: &mut Vec<Part<'a>>) {
        let line = op.line;
        parts.push(Part { body, is_certain: true });
        for choice in &body.choices {
            let mut possible = Vec::new();
            for arm in choice {
                let holds =
                    arm.condition.as_ref().map_or(Some(true), |it| self.subject(line).holds(&it.test));
                if holds == Some(true) {
                    possible.push(&arm.body);
                    break;
                }
                // llvm-mca takes C++ for false.
                if holds.is_none() && !self.options.llvm_mca {
                    possible.push(&arm.body);
                    op.guess = op.guess.or(arm.condition.as_ref().map(|condition| condition.name));
                }
            }
            let taken = match possible[..] {
                [only] => Some(only),
                _ => possible.into_iter().max_by_key(|body| Weight::of(body, line)),
            };
            if let Some(body) = taken {
                self.follow(body, op, parts);
            }
        }
    }

    /// Of alternatives, the most micro-ops and the longest latency count.
    fn time_whole(&self, op: &mut Op) -> Result<(), Box<Diagnostic>> {
        let machine = &self.cpu.machine;
        let mut is_unknown = false;
        op.flags.retire_out_of_order = true;
        for path in &op.paths {
            let mut micro_ops = None;
            let mut latency = None;
            let mut retires_out_of_order = false;
            for Part { body, .. } in &path.parts {
                for fus in &body.fus {
                    let own = u32::try_from(fus.micro_ops).unwrap_or(1);
                    micro_ops = Some(own.saturating_add(micro_ops.unwrap_or(0)).min(crate::limits::COUNT));
                    op.flags.begin_group |= fus.flags.begin_group;
                    op.flags.end_group |= fus.flags.end_group;
                    retires_out_of_order |= fus.flags.retire_out_of_order;
                }
                for access in &body.accesses {
                    let phase = phase_value(&access.phase, op.line)?;
                    if access.verb.gives_value() {
                        latency = latency.max(Some(machine.latency_of(phase)));
                        is_unknown |= self.is_unknown(phase);
                    }
                }
            }
            if machine.itineraries {
                let last = path.last_stage(&mut |claim| phase_value(&claim.phase, op.line).unwrap_or(0));
                latency = latency.max(last.map(|(_, end)| end));
            }
            op.flags.retire_out_of_order &= retires_out_of_order;
            op.micro_ops = op.micro_ops.max(micro_ops.unwrap_or(1));
            op.latency = op.latency.max(latency.unwrap_or(1).max(0) as u32);
        }
        if self.options.llvm_mca && (is_unknown || op.effects.contains(Effects::CALL)) {
            op.latency = super::quirks::CALL_LATENCY;
        }
        Ok(())
    }

    fn is_unknown(&self, phase: i64) -> bool {
        self.cpu.machine.phases.get(&Name::UNKNOWN_PHASE).is_some_and(|it| i64::from(it.value) == phase)
    }

    /// Of alternatives, the latest write or the earliest read.
    fn rule(&self, op: &Op, target: Target, role: Role) -> Option<Rule> {
        let first_execute = i64::from(self.cpu.machine.first_execute);
        let mut phase_of = |access: &Access| phase_value(&access.phase, op.line).ok();
        let ties = op.paths.iter().flat_map(|path| path.ties(target, role, &mut phase_of));
        let phase = |tie: &Option<Tie>| tie.as_ref().map_or(first_execute, |tie| tie.phase);
        let worst = if role.latest { ties.max_by_key(phase) } else { ties.min_by_key(phase) };
        Some(Rule::new(&worst??, role))
    }

    fn write(&self, op: &Op, operand: &RegisterOperand) -> Write {
        let machine = &self.cpu.machine;
        let leaf = self.model.shape_of(InstructionId(op.line.opcode.0)).leaves.get(operand.index);
        let is_optional = leaf.is_some_and(|leaf| self.facts.is_optional_result(leaf));
        let mut rule = None;
        if !(self.options.llvm_mca && (is_optional || leaf.is_none())) {
            let mut target = self.target(op.line, operand.index, true);
            if self.options.llvm_mca && self.has_verbatim_reads {
                target = Some(self.nth(op.line, self.mca_write_number(op.line, operand.index), true));
            }
            rule = target.and_then(|target| self.rule(op, target, Role::PRODUCER));
        }
        let latency = match &mut rule {
            Some(rule) => {
                if self.options.llvm_mca && self.is_unknown(rule.phase) {
                    rule.phase += i64::from(op.latency) - machine.latency_of(rule.phase);
                }
                machine.latency_of(rule.phase).max(0) as u32
            }
            None if self.options.llvm_mca || operand.is_declared_source || leaf.is_none() => op.latency,
            None => {
                let of_kind = if op.effects.contains(Effects::LOAD) { machine.load_latency } else { 1 };
                machine.pipeline().default_latency(of_kind.into(), op.latency.into()).max(0) as u32
            }
        };
        let is_clearing = |register| self.model.register_traits[register].is_clearing;
        let clears = operand.clears || physical(operand.register).is_some_and(is_clearing);
        Write { operand: operand.index, register: operand.register, clears, rule, latency }
    }

    fn read_target(&self, line: &Line, operand: usize) -> Option<Target> {
        if self.options.llvm_mca && self.has_verbatim_reads {
            return Some(self.nth(line, self.mca_read_number(line, operand), false));
        }
        self.target(line, operand, false)
    }

    /// What the rules call an operand. Another instruction's rules are matched to it by position.
    fn target(&self, line: &Line, operand: usize, writes: bool) -> Option<Target> {
        let instruction = InstructionId(line.opcode.0);
        if line.timed_as == instruction {
            return Some(Target::Operand(operand as u32));
        }
        let mut ordinals = self.model.shape_of(instruction).ordinals(writes);
        Some(self.nth(line, ordinals.position(|leaf| leaf as usize == operand)?, writes))
    }

    fn nth(&self, line: &Line, ordinal: usize, writes: bool) -> Target {
        self.model.shape_of(line.timed_as).numbered(ordinal as u32, writes)
    }

    fn apply_idioms(&self, op: &mut Op, instruction: InstructionId) {
        let Some(idioms) = self.idioms.get(&instruction) else { return };
        let subject = self.subject(op.line);
        let applying = |kind| {
            idioms.iter().find(|idiom| {
                idiom.kind == kind
                    && idiom.condition.as_ref().is_none_or(|it| subject.holds(&it.test) == Some(true))
            })
        };
        let zero = applying(IdiomKind::Zero);
        op.is_zero_idiom = zero.is_some();
        op.is_move = applying(IdiomKind::Move).is_some();
        let Some(idiom) = zero.or_else(|| applying(IdiomKind::Independent)) else { return };
        let leaves = &self.model.shape_of(instruction).leaves;
        for read in &mut op.reads {
            read.is_ignored = if idiom.sources.is_empty() {
                leaves.get(read.operand).is_none_or(|leaf| !leaf.is_implicit())
            } else {
                idiom.sources.contains(&(read.operand as u32))
            };
        }
    }

    /// The worst among the units that the two can run on. The hazard recognizer may choose the best.
    pub(super) fn forward(&self, producer: &Op, consumer: &Op, is_packed: bool) -> i64 {
        let forwards = &self.cpu.machine.forwards;
        let pairs = producer.units.iter().flat_map(|&from| consumer.units.iter().map(move |&to| (from, to)));
        let gains = pairs.map(|pair| forwards.get(&pair).map_or(0, |forward| i64::from(forward.cycles)));
        if is_packed { gains.max() } else { gains.min() }.unwrap_or(0)
    }

    /// The cycles from a producer's issue until a read can issue. It can be negative.
    pub(super) fn distance(&self, producer: &Op, write: &Write, read: &Read, forward: i64) -> i64 {
        let machine = &self.cpu.machine;
        let unnamed;
        let written = match &write.rule {
            Some(rule) => rule.end(),
            // llvm-mca lets a read gain on any write.
            None if self.options.llvm_mca => {
                unnamed = i64::from(write.latency) - machine.latency_of(0);
                End { phase: unnamed, tags: &[][..] }
            }
            None => return write.latency.into(),
        };
        let terms = machine.pipeline().derive(written, read.rule.as_ref().map(Rule::end), forward);
        terms.map_or(producer.latency.into(), |terms| terms.sum())
    }

    /// How long after it has finished an instruction can still be waited for.
    pub(super) fn slack(&self, ops: &[Op]) -> u64 {
        let machine = &self.cpu.machine;
        let mut early_read = 0;
        let mut late_write = 0;
        for op in ops {
            for rule in op.reads.iter().filter_map(|read| read.rule.as_ref()) {
                let loss = rule.tags.iter().map(|&(_, gain)| -i64::from(gain)).fold(0, i64::max);
                early_read = early_read.max(i64::from(machine.first_execute) - rule.phase + loss);
            }
            for write in &op.writes {
                late_write = late_write.max(write.latency.saturating_sub(op.latency));
            }
        }
        let slow_forward = machine.forwards.values().map(|forward| -forward.cycles).fold(0, i32::max);
        early_read as u64 + u64::from(late_write) + slow_forward as u64
    }
}
