//! How an instruction of a listing depends on earlier ones.

use crate::code::line::{Line, RegisterOperand};
use crate::model::{RegisterId, RegisterTraits};
use crate::runtime::rows::ClaimRow;
use crate::runtime::{Cpu, Distance, Instruction, Protection, Register, Value};

#[derive(Clone, Copy)]
pub enum Kind<'a> {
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
    pub kind: Kind<'a>,
}

impl Dependence<'_> {
    pub fn distance(&self, cpu: Cpu, earlier: Instruction, later: Instruction) -> Option<Distance> {
        let protection = cpu.protection();
        let is_exposed = protection != Protection::Protected;
        let exactly = |cycles: u32| Some(Distance { min: cycles, max: cycles, protection });
        match self.kind {
            // No rule times these writes. They land with the last result at the latest.
            Kind::ReadAfterWrite(first, _) if first.is_declared_source => {
                exactly(cpu.latency(earlier)?.max(1))
            }
            Kind::WriteAfterWrite(first, second) if first.is_declared_source || second.is_declared_source => {
                exactly(if is_exposed { cpu.depth(earlier)?.max(1) } else { 1 })
            }
            Kind::WriteAfterRead(_, second) if second.is_declared_source => {
                exactly(if is_exposed { cpu.depth(earlier)? } else { 0 })
            }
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

/// What an operand names, in pieces that are written whole or not at all. A physical register is a
/// piece for each part that it holds, and one for the bits that belong to no part.
pub fn pieces(registers: &RegisterTraits, operand: &RegisterOperand) -> Vec<Value> {
    match operand.register {
        Value::Register(whole) => {
            let parts = registers.variable_parts(RegisterId(whole.0));
            parts.map(|part| Value::Register(Register(part.0))).collect()
        }
        other => vec![other],
    }
}

fn holds(registers: &RegisterTraits, operand: &RegisterOperand, piece: Value) -> bool {
    let (Value::Register(whole), Value::Register(part)) = (operand.register, piece) else {
        return operand.register == piece;
    };
    let whole = RegisterId(whole.0);
    !registers[whole].is_constant && registers.holds(whole, RegisterId(part.0))
}

/// A clearing write also sets the bits that belong to no part, in each register around its own.
fn sets(registers: &RegisterTraits, write: &RegisterOperand, piece: Value) -> bool {
    if let (Value::Register(written), Value::Register(around)) = (write.register, piece) {
        let written = RegisterId(written.0);
        let clears = (write.clears || registers[written].is_clearing) && !registers[written].is_constant;
        if clears && registers.holds(RegisterId(around.0), written) {
            return true;
        }
    }
    holds(registers, write, piece)
}

struct Access<'a> {
    operand: &'a RegisterOperand,
    pieces: Vec<Value>,
}

/// The dependences of `line` on `earlier` instructions, which are in program order.
pub fn dependences<'a>(
    cpu: Cpu,
    line: &'a Line,
    earlier: impl DoubleEndedIterator<Item = (usize, &'a Line)>,
) -> Vec<Dependence<'a>> {
    let registers = &*line.registers;
    let access = |operand: &'a RegisterOperand| Access { operand, pieces: pieces(registers, operand) };
    // Going back, a read loses each piece to the first instruction that writes it.
    let mut reads: Vec<Access> = line.reads.iter().map(access).collect();
    let writes: Vec<Access> = line.writes.iter().map(access).collect();
    let overlaps = |first: &RegisterOperand, second: &Access| {
        second.pieces.iter().any(|&piece| holds(registers, first, piece))
    };
    let mut found = Vec::new();
    let may_hold = cpu.has_claim(line.instruction(), ClaimRow::HOLD);
    for (on, other) in earlier.rev() {
        for first in other.writes.iter() {
            for read in &reads {
                if read.pieces.iter().any(|&piece| sets(registers, first, piece)) {
                    found.push(Dependence { on, kind: Kind::ReadAfterWrite(first, read.operand) });
                }
            }
        }
        for first in other.writes.iter() {
            for write in writes.iter().filter(|write| overlaps(first, write)) {
                found.push(Dependence { on, kind: Kind::WriteAfterWrite(first, write.operand) });
            }
        }
        for first in other.reads.iter() {
            for write in writes.iter().filter(|write| overlaps(first, write)) {
                found.push(Dependence { on, kind: Kind::WriteAfterRead(first, write.operand) });
            }
        }
        if may_hold && cpu.hold_distance(other.instruction(), line.instruction()).flatten().is_some() {
            found.push(Dependence { on, kind: Kind::Hold });
        }
        for read in &mut reads {
            read.pieces.retain(|&piece| !other.writes.iter().any(|write| sets(registers, write, piece)));
        }
    }
    found
}
