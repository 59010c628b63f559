//! Instruction latency, and the distance from a write to a read.

use super::cpu::Cpu;
use super::ends::Pick;
use super::instruction::{Instruction, InstructionKind};
use super::outcome::{Bounds, Distance};
use super::resolution::Resolved;
use super::rows::{AccessRow, BodyRow, ClaimRow};
use super::terms::Pipeline;

impl Cpu<'_> {
    /// The cycles until the instruction's last result is ready, in the worst case.
    ///
    /// An instruction that the CPU does not support has the default latency of its
    /// [`InstructionKind`]. `None` if the answer depends on an immediate that is not known.
    pub fn latency<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<u32> {
        self.resolve(instruction.into())?.latency()
    }

    /// The latency of one result when no reader is given: it is read in the first execute phase,
    /// with no forwarding.
    pub fn result_latency<'a>(self, writer: impl Into<Instruction<'a>>, written: usize) -> Option<Distance> {
        let writer = self.resolve(writer.into())?;
        writer.can(written, AccessRow::WRITES).then_some(())?;
        writer.result_bounds(written).finish()
    }

    pub(crate) fn pipeline(self) -> Pipeline {
        let row = self.row();
        Pipeline { first_execute: row.first_execute as i64, itineraries: row.itineraries != 0 }
    }
}

impl Resolved<'_, '_> {
    pub(crate) fn latency(&self) -> Option<u32> {
        if self.row == 0 {
            return u32::try_from(self.default_latency().max(0)).ok();
        }
        let pipeline = self.cpu.pipeline();
        let any_result = Pick { operand: None, flag: AccessRow::GIVES_VALUE, latest: true };
        let mut bounds = Bounds::new();
        self.each_case(&mut |case| {
            let known = if pipeline.itineraries {
                self.stages_end(case).map(|end| bounds.add(end, 0))
            } else {
                self.each_side_in(case, any_result, &mut |write| {
                    bounds.add(pipeline.latency(write.phase.into()), 0)
                })
            };
            bounds.require(known);
        });
        bounds.finish().map(|latency| latency.max)
    }

    pub(crate) fn result_bounds(&self, written: usize) -> Bounds {
        let mut bounds = Bounds::new();
        self.each_write(written, &mut bounds, &mut |bounds, write| {
            bounds.add(self.cpu.pipeline().latency(write.phase.into()), write.access.protection)
        });
        bounds
    }

    pub(crate) fn flow_bounds(&self, written: usize, reader: &Self, read: usize) -> Bounds {
        let mut bounds = Bounds::new();
        self.each_write(written, &mut bounds, &mut |bounds, write| {
            let known = reader.each_read(read, &mut |read| write.add_distance(read, bounds));
            bounds.require(known);
        });
        bounds
    }

    /// Adds the latency of a result that has no terms.
    pub(crate) fn add_default(&self, case: BodyRow, bounds: &mut Bounds) {
        let pipeline = self.cpu.pipeline();
        let stages_end = if pipeline.itineraries { self.stages_end(case) } else { Some(0) };
        bounds.require(stages_end.map(drop));
        bounds.asks = true;
        bounds.add(pipeline.default_latency(self.default_latency(), stages_end.unwrap_or(0)), 0);
    }

    fn default_latency(&self) -> i64 {
        match self.instruction.operands.kind() {
            InstructionKind::Ordinary => 1,
            InstructionKind::Transient => 0,
            InstructionKind::Load => self.cpu.row().load_latency as i64,
            InstructionKind::Slow => self.cpu.row().high_latency as i64,
        }
    }

    /// The end of an itinerary's last stage. `None` if a phase is unknown.
    fn stages_end(&self, body: BodyRow) -> Option<i64> {
        let mut last = Some(0);
        self.each_claim(body, &mut |claim, _| {
            if claim.kind <= ClaimRow::WEAK {
                let end = self.phase(claim.phase).map(|start| i64::from(start) + claim.cycles as i64);
                last = last.zip(end).map(|(last, end)| last.max(end));
            }
        });
        last
    }
}
