//! The cycles that each of a long run of one instruction takes.

use crate::id::Map;
use crate::model::{Behavior, BehaviorId, Body, Cpu};
use crate::runtime::{self, Conflict, Opcode};

/// Measures on one CPU. Instructions that differ only in their reads and writes share a run.
#[derive(Default)]
pub struct Meter(Map<String, Option<f64>>);

impl Meter {
    /// The larger of LLVM's formula, which sees only `fus` rules, and what the hazard recognizer sustains.
    pub fn reciprocal(
        &mut self,
        queries: runtime::Cpu,
        cpu: &Cpu,
        row: &[BehaviorId],
        opcode: Opcode,
    ) -> Option<f64> {
        let formula = queries.reciprocal_throughput(opcode)?;
        let behaviors = row.iter().map(|&id| &cpu.behaviors[id]);
        if !behaviors.clone().any(|behavior| can_block(cpu, behavior)) {
            return Some(formula);
        }
        let mut key = String::new();
        for behavior in behaviors {
            key += &format!("{:?}", behavior.unit);
            write_demands(&behavior.body, &mut key);
        }
        Some(formula.max((*self.0.entry(key).or_insert_with(|| sustained(queries, opcode)))?))
    }
}

/// Appends all that the recognizer sees of a body.
fn write_demands(body: &Body, key: &mut String) {
    for own in &body.claims {
        *key += &format!(
            "{:?}",
            (own.kind, &own.phase, own.cycles, &own.members, &own.take, own.operand, &own.sharing)
        );
    }
    for fus in &body.fus {
        let items: Vec<_> = fus.items.iter().map(|item| (item.kind, &item.start, item.cycles)).collect();
        *key += &format!("{:?}", (items, fus.micro_ops, fus.flags));
    }
    for own in &body.constraints {
        *key += &format!("{:?}", (own.operand, own.registers, own.satisfiable));
    }
    for arm in body.choices.iter().flatten() {
        *key += &format!("{:?}", arm.condition.as_ref().map(|condition| &condition.test));
        write_demands(&arm.body, key);
    }
    key.push(';');
}

fn can_block(cpu: &Cpu, behavior: &Behavior) -> bool {
    let mut blocks = behavior.unit.is_some();
    behavior.body.walk(&mut |body| {
        let mut kinds = body.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind);
        blocks |= !body.claims.is_empty() || kinds.any(|kind| cpu.machine.kinds[kind].buffer == Some(0));
    });
    blocks
}

/// `None` if the instruction cannot issue, or not without its operands' values.
fn sustained(queries: runtime::Cpu, opcode: Opcode) -> Option<f64> {
    /// Further than the recognizer looks ahead.
    const LONGEST_WAIT: u64 = 1 << 14;
    let length = 32 + 8 * queries.issue_width().min(64) as usize;
    let (mut hazards, mut cycles) = (queries.hazards(), Vec::with_capacity(length));
    while cycles.len() < length {
        match hazards.issue(opcode) {
            Ok(()) => cycles.push(hazards.cycle()),
            Err(Conflict::Port { .. } | Conflict::Unit | Conflict::UnknownValue) => return None,
            Err(_) if cycles.last().is_none_or(|last| hazards.cycle() - last > LONGEST_WAIT) => return None,
            Err(_) => hazards.advance(),
        }
    }
    // The first half fills the machine.
    Some(pace(&cycles[length / 2..]))
}

/// Cycles per instruction over the shortest pattern that repeats, or failing that over them all.
fn pace(cycles: &[u64]) -> f64 {
    let step = |period: usize| cycles[period] - cycles[0];
    let repeats =
        |&period: &usize| cycles.windows(period + 1).all(|run| run[period] - run[0] == step(period));
    let period = (1..=cycles.len() / 2).find(repeats).unwrap_or(cycles.len() - 1);
    step(period) as f64 / period as f64
}

#[test]
fn pace_is_exact_wherever_the_run_is_cut() {
    assert_eq!(pace(&[4, 5, 5, 5, 6, 6, 6, 7]), 1.0 / 3.0);
    assert_eq!(pace(&[0, 1, 5, 6, 10, 11]), 2.5);
}
