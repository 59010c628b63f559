//! The queries that try an instruction on an idle machine.

use super::cpu::Cpu;
use super::instruction::Instruction;
use super::outcome::Conflict;
use super::rows::optional;

/// The most instructions in a trial run.
const LONGEST_RUN: usize = 32 + 8 * 64;

impl Cpu<'_> {
    /// Whether the instruction has a behavior here, on its unit if it has been given one. With operands, it must
    /// also be able to issue alone, which it cannot if no unit reaches all of its registers at once.
    pub fn supports<'a>(self, instruction: impl Into<Instruction<'a>>) -> bool {
        let instruction = instruction.into();
        let is_refused = || {
            let outcome = self.hazards().issue(instruction);
            matches!(outcome, Err(Conflict::Port { .. } | Conflict::Resource { .. } | Conflict::Unit))
        };
        self.subject(instruction).is_some_and(|subject| subject.behaviors().next().is_some())
            && (instruction.is_bare || !is_refused())
    }

    /// The cycles that each of a long run of such instructions takes, when none waits for another's result.
    /// Units count whether or not they have a buffer. A CPU that was imported from LLVM gives LLVM's figure.
    ///
    /// This may run the hazard recognizer for some hundreds of cycles, so keep the answer. `None` if the
    /// instruction cannot issue, or not without its operands' values.
    pub fn reciprocal_throughput<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<f64> {
        let instruction = instruction.into();
        let formula = self.llvm_throughput(instruction)?;
        if self.row().is_from_llvm != 0 {
            return Some(formula);
        }
        let subject = self.subject(instruction)?;
        let tables = self.tables;
        let mut least_micro_ops = u32::MAX;
        let mut can_block = false;
        for body in subject.behaviors_or_nothing() {
            least_micro_ops = least_micro_ops.min(subject.fill(body)?.micro_ops);
            can_block |= body.unit != 0 || subject.fill(body)?.flags != 0;
            subject.parts(body, true, &mut |part, _| can_block |= tables.rests.row(part.rest).claims != 0);
            let kinds = self.row().kinds;
            _ = subject.occupancy(body, &mut |kind, _, _| {
                can_block |=
                    tables.kinds.nth(kinds, kind).is_some_and(|kind| optional(kind.buffer) == Some(0));
                Ok(())
            });
        }
        let by_width = f64::from(least_micro_ops) / f64::from(self.issue_width());
        Some(formula.max(if can_block { self.sustained(instruction)? } else { by_width }))
    }

    fn sustained(self, instruction: Instruction<'_>) -> Option<f64> {
        /// Further than the recognizer looks ahead.
        const LONGEST_WAIT: u64 = 1 << 14;
        let mut cycles = [0; LONGEST_RUN];
        let cycles = &mut cycles[..LONGEST_RUN.min(32 + 8 * self.issue_width() as usize)];
        let mut hazards = self.hazards();
        for cycle in cycles.iter_mut() {
            let start = hazards.cycle();
            while let Err(conflict) = hazards.issue(instruction) {
                let is_final =
                    matches!(conflict, Conflict::Port { .. } | Conflict::Unit | Conflict::UnknownValue);
                if is_final
                    || hazards.cycle() == 0 && hazards.is_empty()
                    || hazards.cycle() - start > LONGEST_WAIT
                {
                    return None;
                }
                hazards.advance();
            }
            *cycle = hazards.cycle();
        }
        // The first half fills the machine.
        Some(pace(&cycles[cycles.len() / 2..]))
    }
}

/// Cycles per instruction over the shortest pattern that repeats, or failing that over them all.
fn pace(cycles: &[u64]) -> f64 {
    let step = |period: usize| cycles[period] - cycles[0];
    let repeats =
        |&period: &usize| cycles.windows(period + 1).all(|run| run[period] - run[0] == step(period));
    let period = (1..=cycles.len() / 2).find(repeats).unwrap_or(cycles.len() - 1);
    step(period) as f64 / period as f64
}
