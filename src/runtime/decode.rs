//! Works out once what an instruction waits for and what it holds up, for a [`Stepper`](super::Stepper) to run many times.
//!
//! On a scalar CPU (see `Ready::contested`) each piece of a register, and each contested resource, has a *counter*:
//! the cycle in which it is next free. An instruction waits for some counters, and sets some.

use super::cpu::Cpu;
use super::hazards::Hazards;
use super::instruction::{Instruction, Opcode, Operands, Register, Value};
use super::outcome::Conflict;
use super::resolution::Resolved;

/// The counter that nothing sets, and the one that nothing waits for. Those of the resources and the registers follow.
const NEVER_SET: usize = 0;
const NEVER_READ: usize = 1;
const FIRST_RESOURCE: usize = 2;
pub(crate) const FIRST_REGISTER: usize = FIRST_RESOURCE + 64;

/// An instruction that [`Cpu::decode`] has prepared. It owns its operands, so an emulator can keep it beside the code.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Decoded<O = [Value; 4]> {
    pub(crate) brief: Brief,
    pub(crate) opcode: Opcode,
    pub(crate) operands: O,
}

/// A counter, and how many cycles after the issue it counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub counter: u16,
    pub cycles: i16,
}

/// The counters of most instructions: two sources, a result and a busy unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Brief {
    pub reads: [Mark; 2],
    pub write: Mark,
    /// Of no cycles if there is none.
    pub resource: Mark,
    /// Until the next can issue. It is 0 if the instruction does not fit here, or the CPU is not scalar.
    pub cycles: u16,
}

/// What an instruction does with a counter.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Read,
    Write,
    Claim,
}

impl<'t> Cpu<'t> {
    /// Prepares an instruction for this CPU's [`stepper`](Self::stepper). The error is why it can never issue.
    ///
    /// Give each register as a [`Value::Register`]; an implicit one needs none. Conditions that the operands leave
    /// open count at their worst.
    pub fn decode<O: Operands>(self, opcode: Opcode, operands: O) -> Result<Decoded<O>, Conflict> {
        let instruction = opcode.with(&operands);
        let resolved = self.resolve(instruction).filter(|it| it.row != 0).ok_or(Conflict::Unit)?;
        self.hazards_in_order().issue(instruction)?;
        let is_virtual = |at| matches!(operands.value(at), Value::Virtual(_));
        if resolved.latency().is_none() || (0..resolved.operand_count()).any(is_virtual) {
            return Err(Conflict::UnknownValue);
        }
        let brief = resolved.brief()?;
        Ok(Decoded { brief, opcode, operands })
    }

    pub(crate) fn hazards_in_order(self) -> Hazards<'t> {
        if self.waits_for_buffered_units() { self.hazards().strict() } else { self.hazards() }
    }

    pub(crate) fn contested(self) -> Option<u64> {
        self.tables.ready.get(self.index)?.contested
    }
}

impl<O: Operands> Decoded<O> {
    /// The instruction, as other queries take it.
    pub fn instruction(&self) -> Instruction<'_> {
        self.opcode.with(&self.operands)
    }
}

impl Resolved<'_, '_> {
    fn brief(&self) -> Result<Brief, Conflict> {
        let [unset, unread] = [NEVER_SET, NEVER_READ].map(|it| Mark { counter: it as u16, cycles: 0 });
        let mut brief = Brief { reads: [unset; 2], write: unread, resource: unread, cycles: 0 };
        let Some(contested) = self.cpu.contested() else { return Ok(brief) };
        let mut fits = true;
        let cycles = self.each_counter(contested, &mut |kind, counter, cycles| {
            let place = match kind {
                Use::Read => &mut brief.reads[..],
                Use::Write => core::slice::from_mut(&mut brief.write),
                Use::Claim => core::slice::from_mut(&mut brief.resource),
            };
            let vacant = place.iter_mut().find(|mark| usize::from(mark.counter) <= NEVER_READ);
            match (vacant, u16::try_from(counter), i16::try_from(cycles)) {
                (Some(vacant), Ok(counter), Ok(cycles)) => *vacant = Mark { counter, cycles },
                _ => fits = false,
            }
        })?;
        brief.cycles = if fits { u16::try_from(cycles).unwrap_or(0) } else { 0 };
        Ok(brief)
    }

    /// On a scalar CPU, visits each counter with the cycles from the issue to its use. Gives those to the next issue.
    pub(crate) fn each_counter(
        &self,
        contested: u64,
        visit: &mut dyn FnMut(Use, usize, i64),
    ) -> Result<u32, Conflict> {
        let mut known = Some(());
        self.each_register(&mut |operand, register| {
            let directions = self.directions(operand);
            let mut pieces = |kind, cycles: Option<i64>, clears| {
                known = known.and(cycles.map(drop));
                for piece in self.cpu.family().pieces(register, clears) {
                    visit(kind, FIRST_REGISTER + piece, cycles.unwrap_or(0));
                }
            };
            if directions.reads {
                pieces(Use::Read, self.read_at(operand), false);
            }
            if directions.writes {
                pieces(Use::Write, self.written_at(operand), self.clears(operand, register));
            }
        });
        self.each_contested(contested, &mut |counter, cycles| visit(Use::Claim, counter, cycles.into()))?;
        known.and(self.cpu.micro_ops(self.instruction)).ok_or(Conflict::UnknownValue)
    }

    /// How long after the issue an operand is read, at the earliest.
    pub(crate) fn read_at(&self, operand: usize) -> Option<i64> {
        let mut earliest = i32::MAX;
        self.each_read(operand, &mut |read| earliest = earliest.min(read.phase))?;
        Some(i64::from(earliest) - self.cpu.row().first_execute as i64)
    }

    /// How long after the issue it can be read, at the latest. Unlike a latency, this can be negative.
    pub(crate) fn written_at(&self, operand: usize) -> Option<i64> {
        let bounds = self.result_bounds(operand);
        let most = bounds.most;
        bounds.finish().map(|_| most)
    }

    /// Visits the counter and the length of each claim on a contested resource.
    pub(crate) fn each_contested(
        &self,
        contested: u64,
        visit: &mut dyn FnMut(usize, u32),
    ) -> Result<(), Conflict> {
        self.behaviors().try_for_each(|body| {
            self.each_request(body, &mut |request| {
                let member = request.members(self.cpu.tables).first().map_or(0, |&word| word as usize);
                let resource = request.base as usize + member;
                if contested >> (resource % 64) & 1 != 0 {
                    visit(FIRST_RESOURCE + resource, request.cycles);
                }
            })
        })
    }

    /// Visits each operand that is a physical register.
    pub(crate) fn each_register(&self, visit: &mut dyn FnMut(usize, Register)) {
        for operand in 0..self.operand_count() {
            let implicit = self.cpu.family().implicit_register(self.instruction.opcode, operand);
            if let Value::Register(register) =
                implicit.map_or(self.instruction.operands.value(operand), Value::Register)
            {
                visit(operand, register);
            }
        }
    }

    /// Whether its write of `register` also replaces the registers around it.
    pub(crate) fn clears(&self, operand: usize, register: Register) -> bool {
        let family = self.cpu.family();
        family.is_clearing(register) || family.clears(self.instruction.opcode, operand)
    }

    fn operand_count(&self) -> usize {
        let (family, Instruction { opcode, operands, .. }) = (self.cpu.family(), self.instruction);
        let declared = family.operand_names(opcode).len();
        let is_variadic = family.operand_row(opcode, declared).is_some();
        let given = || {
            declared
                + (declared..)
                    .take_while(|&at| operands.value(at) != Value::Unknown)
                    .take(MOST_VARIADIC)
                    .count()
        };
        if is_variadic { operands.count().unwrap_or_else(given) } else { declared }
    }
}

/// Where the caller gives no count, the variadic operands end at the first that is unknown, or here.
const MOST_VARIADIC: usize = 256;
