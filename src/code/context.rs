//! Adapts instructions to the code around them: to the mode in force, to flags that others leave alone, and to
//! the top of a stack of registers.

use super::line::{Line, RegisterOperand};
use super::modes::Modes;
use super::stack;
use super::target::physical;
use crate::model::{InstructionId, RegisterId, Type};
use crate::runtime::{Register, Value};

/// Whether `follow_modes` or `rename_registers` would change any of them.
pub fn is_needed(lines: &[&Line]) -> bool {
    lines.iter().any(|line| line.depends_on_mode() || leaves_flags(line) || stack::is_moved_by(line))
}

fn leaves_flags(line: &Line) -> bool {
    line.facts.written_flags.is_some() && !line.target.quirks.writes_all_flags
}

/// The lines run in order, starting in `modes`.
pub fn follow_modes<'a, 'm: 'a>(lines: impl Iterator<Item = &'a mut Line<'m>>, mut modes: Modes) {
    for line in lines {
        modes.reach(line);
        line.enter(&modes);
        modes.pass(line);
    }
}

/// Makes each flag a register of its own, if some line writes only a part of them, and follows the stack.
pub fn rename_registers<'a, 'm: 'a>(lines: impl IntoIterator<Item = &'a mut Line<'m>>) {
    let mut lines: Vec<&mut Line> = lines.into_iter().collect();
    if lines.iter().any(|line| leaves_flags(line)) {
        lines.iter_mut().for_each(|line| line.split_flags());
    }
    stack::follow(lines);
}

impl<'m> Line<'m> {
    fn timings_by_mode(&self) -> Option<&'m [InstructionId]> {
        let facts = self.target.facts;
        let of_llvm_mca =
            facts.mca_timed_as.get(&self.id).filter(|_| self.target.quirks.takes_modes_from_text);
        of_llvm_mca.or(facts.timed_as.get(&self.id)).map(Vec::as_slice)
    }

    pub fn depends_on_mode(&self) -> bool {
        let mut tests = self.facts.also_reads.iter().flat_map(|hidden| &hidden.tests);
        !self.facts.groups.is_empty()
            || self.timings_by_mode().is_some()
            || tests.any(|it| it.operand.is_none())
    }

    /// Where the modes disagree it keeps its own timing, and takes the largest group.
    fn enter(&mut self, modes: &Modes) {
        if let Some(choices) = self.timings_by_mode() {
            let timing = modes.agreed(choices);
            self.is_mode_unknown = timing.is_none();
            self.time_as(timing.unwrap_or(self.id));
        }
        self.add_hidden_reads(modes);
        if self.target.quirks.misses_register_groups {
            return;
        }
        for group in &self.facts.groups {
            let fixed = if let [size] = *group.sizes { Some(size) } else { None };
            self.is_mode_unknown |= fixed.or(modes.agreed(&group.sizes)).is_none();
            let size = fixed.or(modes.choose(&group.sizes).max()).unwrap_or(1).into();
            self.replace_operands(|line, operand, _| {
                (operand.index == group.operand as usize && size > 1).then(|| line.group(operand, size))?
            });
        }
    }

    /// `replace` is told whether the operand is written, and gives `None` to keep it.
    fn replace_operands(
        &mut self,
        replace: impl Fn(&Self, &RegisterOperand, bool) -> Option<Vec<RegisterOperand>>,
    ) {
        let each = |operands: &[RegisterOperand], is_written| {
            operands
                .iter()
                .flat_map(|it| replace(self, it, is_written).unwrap_or_else(|| vec![it.clone()]))
                .collect()
        };
        (self.reads, self.writes) = (each(&self.reads, false), each(&self.writes, true));
    }

    fn group(&self, first: &RegisterOperand, size: usize) -> Option<Vec<RegisterOperand>> {
        let model = self.target.model;
        let Type::Class(class) = self.shape().leaves[first.index].ty else { return None };
        let mut members = model.register_classes[class].members.clone();
        // They are in the order of declaration, in which ARM's `D16` comes before `D0`.
        let number = |member: &RegisterId| {
            let name = &model.names[model.registers[*member].name];
            let (stem, digits) = name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
            Some((stem, digits.parse::<u32>().ok()?))
        };
        members.sort_by_cached_key(number);
        let start = members.iter().position(|&member| Some(member) == physical(first.register))?;
        let operand = |&member: &RegisterId| RegisterOperand {
            register: Value::Register(Register(member.0)),
            name: model.text(model.registers[member]).to_owned(),
            ..first.clone()
        };
        Some(members[start..].iter().take(size).map(operand).collect())
    }

    fn split_flags(&mut self) {
        let Some((register, all)) = self.target.facts.flags else { return };
        self.replace_operands(|line, operand, is_written| {
            let (facts, names) = (line.facts, &line.target.model.names);
            if physical(operand.register) != Some(register) {
                return None;
            }
            let is_implicit = line.shape().leaves.get(operand.index).is_none_or(|leaf| leaf.is_implicit());
            let touched = match facts.condition.map(|at| line.values[at as usize]) {
                _ if is_written => facts.written_flags,
                Some(Value::Immediate(condition)) => facts.read_flags.get(condition as usize).copied(),
                Some(_) => None,
                None => facts.read_flags.first().copied().filter(|_| is_implicit),
            };
            // No listing has virtual registers with such numbers.
            let flag =
                |letter| RegisterOperand { register: Value::Virtual(!u32::from(letter)), ..operand.clone() };
            Some(names[touched.unwrap_or(all)].chars().map(flag).collect())
        });
    }
}
