//! How an instruction of a listing depends on earlier ones.

use crate::code::listing::{Line, RegisterOperand};
use crate::runtime::{Cpu, Distance, Instruction, Value};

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
