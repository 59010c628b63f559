//! The queries that try an instruction on an idle machine.

use super::cpu::Cpu;
use super::hazards::Hazards;
use super::instruction::Instruction;
use super::outcome::Conflict;
use super::rows::optional;

/// The most bundles in which a trial run looks for a pattern.
const LONGEST_PATTERN: u64 = 1 << 12;

/// Further than the recognizer looks ahead.
const LONGEST_WAIT: u64 = 1 << 14;

/// An instruction that takes no unit and no micro-op would never fill one.
const MOST_IN_A_BUNDLE: usize = 1 << 12;

impl Cpu<'_> {
    /// Whether the instruction has a behavior here, on its unit if it has been given one. With operands, it must
    /// also be able to issue alone, which it cannot if no unit reaches all of its registers at once.
    pub fn supports<'a>(self, instruction: impl Into<Instruction<'a>>) -> bool {
        let instruction = instruction.into();
        let is_refused = || {
            let outcome = self.hazards().issue(instruction);
            matches!(outcome, Err(Conflict::Port { .. } | Conflict::Resource { .. } | Conflict::Unit))
        };
        self.resolve(instruction).is_some_and(|resolved| resolved.behaviors().next().is_some())
            && (instruction.is_bare || !is_refused())
    }

    /// The cycles that each of a long run of such instructions takes, when none waits for another's result.
    /// Units count whether or not they have a buffer. A CPU that was imported from LLVM gives LLVM's figure.
    ///
    /// This may run the hazard recognizer for some hundreds of cycles, so keep the answer. `None` if the
    /// instruction cannot issue, or not without its operands' values, or claims further than that looks ahead.
    pub fn reciprocal_throughput<'a>(self, instruction: impl Into<Instruction<'a>>) -> Option<f64> {
        let instruction = instruction.into();
        let formula = self.llvm_throughput(instruction)?;
        if self.row().is_from_llvm != 0 {
            return Some(formula);
        }
        let resolved = self.resolve(instruction)?;
        let tables = self.tables;
        let mut least_micro_ops = u32::MAX;
        let mut can_block = false;
        let mut first_rules = None;
        let mut has_other_rules = false;
        for body in resolved.behaviors_or_nothing() {
            let rules = (body.fus, tables.rests.row(body.rest).choices);
            has_other_rules |= *first_rules.get_or_insert(rules) != rules;
            least_micro_ops = least_micro_ops.min(resolved.fill(body)?.micro_ops);
            can_block |= body.unit != 0 || resolved.fill(body)?.flags != 0;
            resolved.parts(body, true, &mut |part, _| can_block |= tables.rests.row(part.rest).claims != 0);
            let kinds = self.row().kinds;
            _ = resolved.occupancy(body, &mut |kind, _, _| {
                can_block |=
                    tables.kinds.nth(kinds, kind).is_some_and(|kind| optional(kind.buffer) == Some(0));
                Ok(())
            });
        }
        // The formula is that of the worst behavior, but unlike behaviors share a run out among their units.
        if let Some(pace) = has_other_rules.then(|| sustained(self.hazards().strict(), instruction)).flatten()
        {
            return Some(pace);
        }
        let by_width = f64::from(least_micro_ops) / f64::from(self.issue_width());
        Some(formula.max(if can_block { sustained(self.hazards(), instruction)? } else { by_width }))
    }
}

/// The cycles per instruction once the run repeats itself, which it does when the scoreboard returns to an
/// earlier state. As in Brent's search for a cycle, that state is renewed after 1, 2, 4 and so on bundles.
fn sustained(mut hazards: Hazards<'_>, instruction: Instruction<'_>) -> Option<f64> {
    let mut patience = 1;
    loop {
        let earlier = hazards.board().clone();
        let start = hazards.cycle();
        let mut issued = 0;
        let mut repeats = false;
        for _ in 0..patience {
            issued += fill_a_bundle(&mut hazards, instruction)?;
            repeats = hazards.board().is_like(&earlier);
            if repeats {
                break;
            }
        }
        if repeats || patience == LONGEST_PATTERN {
            return Some((hazards.cycle() - start) as f64 / issued as f64);
        }
        patience *= 2;
    }
}

/// Waits until the instruction can issue, issues as many as fit, and moves to the next cycle.
fn fill_a_bundle(hazards: &mut Hazards<'_>, instruction: Instruction<'_>) -> Option<usize> {
    let start = hazards.cycle();
    while let Err(conflict) = hazards.issue(instruction) {
        let is_final = matches!(conflict, Conflict::Port { .. } | Conflict::Unit | Conflict::UnknownValue);
        if is_final || hazards.cycle() == 0 || hazards.cycle() - start > LONGEST_WAIT {
            return None;
        }
        hazards.advance();
    }
    let mut issued = 1;
    while issued < MOST_IN_A_BUNDLE && hazards.issue(instruction).is_ok() {
        issued += 1;
    }
    hazards.advance();
    Some(issued)
}
