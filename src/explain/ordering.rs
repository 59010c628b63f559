//! Prints why a write must wait for an earlier write or read of its register.

use super::{Explainer, Operand, Step, opcode, step};
use crate::diagnostic::wording;
use crate::model::{Access, Hazard, InstructionId, Target};
use crate::runtime::rows::AccessRow;
use crate::runtime::{Distance, Protection};
use crate::syntax::ast::Verb;

/// Two operands that stand for one register, in two instructions.
#[derive(Clone, Copy)]
pub struct OperandPair {
    pub earlier: Operand,
    pub later: Operand,
    /// `None` if the later reads what the earlier wrote.
    pub hazard: Option<Hazard>,
}

impl Explainer<'_> {
    fn going(self, instruction: InstructionId, name: &str, verb: Verb) -> Option<Operand> {
        let index = self.model.operand_named(instruction, name, verb)?;
        let flag = if verb.reads() { AccessRow::READS } else { AccessRow::WRITES };
        self.queries().resolve(opcode(instruction).into())?.can(index, flag).then_some((instruction, index))
    }

    /// What the directions of two named operands make of them. A value that can pass comes first.
    pub fn dependence(
        self,
        earlier: (InstructionId, &str),
        later: (InstructionId, &str),
    ) -> Option<OperandPair> {
        let kinds = [
            (Verb::Def, Verb::Use, None),
            (Verb::Def, Verb::Def, Some(Hazard::WriteAfterWrite)),
            (Verb::Use, Verb::Def, Some(Hazard::WriteAfterRead)),
        ];
        kinds.into_iter().find_map(|(first, second, hazard)| {
            let earlier = self.going(earlier.0, earlier.1, first)?;
            Some(OperandPair { earlier, later: self.going(later.0, later.1, second)?, hazard })
        })
    }

    pub fn distance_of(self, OperandPair { earlier, later, hazard }: OperandPair) -> Option<Distance> {
        let queries = self.queries();
        let first = opcode(earlier.0);
        let second = opcode(later.0);
        match hazard {
            None => queries.read_after_write(first, earlier.1, second, later.1),
            Some(Hazard::WriteAfterWrite) => queries.write_after_write(first, earlier.1, second, later.1),
            Some(Hazard::WriteAfterRead) => queries.write_after_read(first, earlier.1, second, later.1),
        }
    }

    /// Of the rules that time an operand in that direction, the latest or the earliest.
    fn extreme_access(self, (instruction, index): Operand, writes: bool, latest: bool) -> Option<Access> {
        let mut found = Vec::new();
        for behavior in self.behaviors(instruction) {
            behavior.body.walk(&mut |body| found.extend(&body.accesses));
        }
        found.retain(|access| {
            access.target == Target::Operand(index as u32)
                && if writes { access.verb.writes() } else { access.verb.reads() }
        });
        let phase = |access: &&Access| access.phase.fixed();
        if latest { found.into_iter().max_by_key(phase) } else { found.into_iter().min_by_key(phase) }
            .cloned()
    }

    fn add_end(
        self,
        symbol: &str,
        operand: Operand,
        writes: bool,
        latest: bool,
        steps: &mut Vec<Step>,
    ) -> i64 {
        let access = self.extreme_access(operand, writes, latest);
        let phase = access.as_ref().and_then(|access| access.phase.fixed());
        let phase = phase.unwrap_or(self.specialized().machine.first_execute);
        let deed = if writes { "written" } else { "read" };
        let meaning = match &access {
            Some(access) => format!("{deed} by `{}`", self.quote(access.span)),
            None => format!("{deed} in the first execute phase, since no rule says"),
        };
        steps.push(step(format!("  {symbol} = {phase:<4} {meaning}"), access.map(|access| access.span)));
        phase.into()
    }

    pub fn explain(self, dependence: OperandPair) -> Vec<Step> {
        let OperandPair { earlier, later, hazard } = dependence;
        let Some(hazard) = hazard else { return self.distance(earlier, Some(later)) };
        let answer = self.distance_of(dependence);
        let words = hazard.name().replace('_', " ");
        let subject = format!("{} then {}, {words},", self.operand_name(earlier), self.operand_name(later));
        let mut steps = vec![self.heading(&subject, answer.map(|answer| answer.max))];
        let Some(answer) = answer else { return steps };
        if let Some(stated) = self.model.stated_distance(self.cpu, hazard, earlier.0, later.0) {
            let text =
                format!("  the CPU states it, in `{}` for `{}`", hazard.name(), self.quote(stated.span));
            steps.push(step(text, stated.span));
            return steps;
        }
        if answer.protection == Protection::Protected {
            let reason = match hazard {
                Hazard::WriteAfterRead => "the write can issue with the read",
                _ if self.queries().reorder_buffer() <= 1 => "it is enough to issue in order",
                _ => {
                    "only a predicated write, or one after a claim on a `<0>` unit, waits on this out-of-order CPU"
                }
            };
            steps.push(step(format!("  both phases are protected, so {reason}"), None));
            return steps;
        }
        let follows_write = hazard == Hazard::WriteAfterWrite;
        let first =
            self.add_end(if follows_write { "D1" } else { "U1" }, earlier, follows_write, true, &mut steps);
        let second = self.add_end("D2", later, true, false, &mut steps);
        let cycles = i64::from(answer.max);
        let plain = first - second + i64::from(follows_write);
        let formula = if follows_write { "D1 - D2 + 1" } else { "U1 - D2" };
        steps.push(step(format!("  max(0, {formula}) = {}", plain.max(0)), None));
        if plain.max(0) != cycles {
            let cycles = wording::count(cycles as usize, "cycle");
            steps.push(step(
                format!("  with the forward and the bypass from the write to the read, that is {cycles}"),
                None,
            ));
        }
        steps
    }
}
