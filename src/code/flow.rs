//! Where each step of a program can go on.

use super::line::{Line, RegisterOperand};
use super::program::{Program, Step};
use crate::runtime::Effects;

pub struct Flow {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
}

pub struct Exits {
    pub falls_through: bool,
    pub branches: bool,
}

impl Exits {
    pub fn of(step: &Step) -> Self {
        let Ok(line) = &step.line else {
            // One that names a function is taken for a call.
            return Exits {
                falls_through: true,
                branches: step.target.as_deref().is_some_and(|it| it.starts_with(['.', '$'])),
            };
        };
        let Some(effects) = line.effects else {
            return Exits { falls_through: true, branches: !line.has_result };
        };
        // A call that throws its return address away is a jump.
        let is_lost = |register| line.target.is_constant(register);
        // A branch that reads nothing and writes a register, or loses what it writes, can only be a linking one.
        let links = |write: &RegisterOperand| line.reads.is_empty() || is_lost(write.register);
        let is_call = effects.contains(Effects::CALL)
            || effects.contains(Effects::BRANCH) && line.has_result && line.writes.first().is_some_and(links);
        let is_jump = is_call && line.writes.first().is_some_and(|write| is_lost(write.register));
        let leaves =
            is_jump || !is_call && (effects.contains(Effects::JUMP) || effects.contains(Effects::RETURN));
        let is_tail_call = effects.contains(Effects::RETURN) && !line.has_result;
        let branches = is_jump || effects.contains(Effects::BRANCH) && !is_call;
        Exits { falls_through: !leaves && !is_tail_call, branches }
    }
}

impl Flow {
    /// `delay` gives the cycles from a branch's issue until it takes effect, where a pipeline exposes them.
    pub fn of(program: &Program, delay: &dyn Fn(&Line) -> u32) -> Self {
        let steps = &program.steps;
        let by_label = program.steps_by_label();
        let mut flow =
            Flow { successors: vec![Vec::new(); steps.len()], predecessors: vec![Vec::new(); steps.len()] };
        let mut packet_ends: Vec<usize> = (0..steps.len()).collect();
        for at in (1..steps.len()).rev().filter(|&at| steps[at].joins) {
            packet_ends[at - 1] = packet_ends[at];
        }
        let mut falls_through = vec![true; steps.len()];
        for (at, step) in steps.iter().enumerate() {
            // A branch takes effect after its packet and its delay slots.
            let mut end = packet_ends[at];
            let packets = |line: &Line| if line.facts.has_delay_slot { 2 } else { delay(line) as usize };
            let mut left = step.line.as_ref().map_or(0, packets);
            while left > 1 + steps[end].idle_cycles_after && end + 1 < steps.len() {
                left -= 1 + steps[end].idle_cycles_after;
                end = packet_ends[end + 1];
            }
            let exits = Exits::of(step);
            falls_through[end] &= exits.falls_through;
            let target =
                step.target.as_deref().filter(|_| exits.branches).and_then(|label| by_label.get(label));
            if let Some(&target) = target {
                flow.link(end, target);
            }
            if falls_through[at] && !step.is_last {
                flow.link(at, at + 1);
            }
        }
        flow
    }

    fn link(&mut self, from: usize, to: usize) {
        if to < self.successors.len() && !self.successors[from].contains(&to) {
            self.successors[from].push(to);
            self.predecessors[to].push(from);
        }
    }
}
