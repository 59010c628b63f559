//! How an instruction of some code depends on earlier ones, and how long it must then wait.

use crate::code::line::{Line, RegisterOperand};
use crate::code::target::physical;
use crate::model::RegisterTraits;
use crate::runtime::outcome::Bounds;
use crate::runtime::resolution::Resolved;
use crate::runtime::{Distance, Protection, Register, Value};
use crate::tables::FIRST_SURPLUS;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    /// The earlier instruction's operand, and the later one's.
    ReadAfterWrite(&'a RegisterOperand, &'a RegisterOperand),
    WriteAfterWrite(&'a RegisterOperand, &'a RegisterOperand),
    WriteAfterRead(&'a RegisterOperand, &'a RegisterOperand),
    Hold,
    /// The earlier one must have finished.
    Order,
}

#[derive(Clone, Copy)]
pub struct Dependence<'a> {
    /// The earlier instruction's position in the program.
    pub on: usize,
    pub kind: Kind<'a>,
}

/// A number that no rule has.
const UNTIMED: usize = FIRST_SURPLUS - 1;

/// From a write to a read. A write that no rule can name lands with the last result.
pub fn flow(writer: &Resolved, written: Option<usize>, reader: &Resolved, read: Option<usize>) -> Bounds {
    let Some(written) = written else {
        let mut bounds = Bounds::new();
        bounds.add(writer.latency().unwrap_or(0).max(1).into(), writer.cpu.protection() as usize);
        return bounds;
    };
    writer.flow_bounds(written, reader, read.unwrap_or(UNTIMED))
}

/// The cycles until the line's last result is ready, those with a default latency included.
pub fn latency(resolved: &Resolved, line: &Line) -> Option<u32> {
    let mut latency = resolved.latency()?;
    for written in
        line.writes.iter().filter(|it| !line.target.is_constant(it.register)).filter_map(|it| it.timed_by)
    {
        latency = latency.max(resolved.result_bounds(written).finish()?.max);
    }
    Some(latency)
}

pub fn has_claim(resolved: &Resolved, kind: usize) -> bool {
    let mut found = false;
    for body in resolved.behaviors() {
        resolved.each_claim(body, &mut |claim, _| found |= claim.kind == kind);
    }
    found
}

impl Kind<'_> {
    pub fn distance(self, line: &Line, earlier: &Resolved, later: &Resolved) -> Option<Distance> {
        let protection = earlier.cpu.protection();
        let exactly = |cycles: u32, protection| Some(Distance { min: cycles, max: cycles, protection });
        // Without a rule for the write, only the end of the earlier instruction is safe.
        let at_least = |cycles: u32| match protection {
            Protection::Protected => exactly(cycles, protection),
            _ => exactly(earlier.cpu.depth(earlier.instruction)?.max(cycles), protection),
        };
        match self {
            Kind::ReadAfterWrite(write, read) => flow(earlier, write.timed_by, later, read.timed_by).finish(),
            Kind::WriteAfterWrite(first, second) => match first.timed_by.zip(second.timed_by) {
                Some((first, second)) => earlier.output_bounds(first, later, second).finish(),
                None => at_least(1),
            },
            Kind::WriteAfterRead(read, write) => match write.timed_by {
                Some(write) => earlier.anti_bounds(read.timed_by.unwrap_or(UNTIMED), later, write).finish(),
                None => at_least(0),
            },
            Kind::Hold => earlier.hold_distance(later).flatten(),
            Kind::Order => exactly(latency(earlier, line)?, Protection::Protected),
        }
    }
}

/// What an operand names, in pieces that are written whole or not at all. A physical register is a
/// piece for each part that it holds, and one for the bits that belong to no part, if it has any.
pub fn pieces(line: &Line, operand: &RegisterOperand) -> SmallVec<[Value; 8]> {
    let mut pieces = with_parts(line, operand);
    pieces.retain(|piece| !line.target.is_covered(*piece));
    pieces
}

/// The register of an operand, and then its parts.
pub fn with_parts(line: &Line, operand: &RegisterOperand) -> SmallVec<[Value; 8]> {
    let Some(whole) = physical(operand.register) else { return smallvec::smallvec![operand.register] };
    line.target
        .model
        .register_traits
        .variable_parts(whole)
        .filter(|&part| part == whole || !line.target.is_padding(part))
        .map(|part| Value::Register(Register(part.0)))
        .collect()
}

fn holds(registers: &RegisterTraits, operand: &RegisterOperand, piece: Value) -> bool {
    match physical(operand.register).zip(physical(piece)) {
        Some((whole, part)) => registers.holds(whole, part) && !registers[whole].is_constant,
        None => operand.register == piece,
    }
}

/// A clearing write also sets the bits that belong to no part, in each register around its own.
fn sets(registers: &RegisterTraits, write: &RegisterOperand, piece: Value) -> bool {
    let is_around = |(written, around)| registers.holds(around, written) && !registers[written].is_constant;
    holds(registers, write, piece)
        || write.clears && physical(write.register).zip(physical(piece)).is_some_and(is_around)
}

/// The dependences of `line` on `earlier` instructions through registers. Those are in program order.
pub fn dependences<'a>(
    line: &'a Line,
    earlier: impl DoubleEndedIterator<Item = (usize, &'a Line<'a>)>,
) -> Vec<Dependence<'a>> {
    let registers = &*line.target.model.register_traits;
    let with_pieces = |operand: &'a RegisterOperand| (operand, pieces(line, operand));
    // Going back, a read loses each piece to the first instruction that writes it.
    let mut reads: SmallVec<[_; 4]> = line.reads.iter().map(with_pieces).collect();
    let writes: SmallVec<[_; 2]> = line.writes.iter().map(with_pieces).collect();
    let overwriting = |first: &'a RegisterOperand| {
        writes
            .iter()
            .filter(move |(_, own)| own.iter().any(|&piece| holds(registers, first, piece)))
            .map(|it| it.0)
    };
    let mut found = Vec::new();
    for (on, other) in earlier.rev() {
        let mut add = |kind| found.push(Dependence { on, kind });
        for (read, own) in &mut reads {
            let mut is_met = false;
            for first in
                other.writes.iter().filter(|first| own.iter().any(|&piece| sets(registers, first, piece)))
            {
                add(Kind::ReadAfterWrite(first, read));
                is_met = true;
            }
            if is_met {
                own.retain(|&mut piece| !other.writes.iter().any(|write| sets(registers, write, piece)));
            }
        }
        for first in other.writes.iter() {
            overwriting(first).for_each(|write| add(Kind::WriteAfterWrite(first, write)));
        }
        for first in other.reads.iter() {
            overwriting(first).for_each(|write| add(Kind::WriteAfterRead(first, write)));
        }
    }
    found
}
