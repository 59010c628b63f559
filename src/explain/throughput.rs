//! The cycles that each of a long run of one instruction takes.

use crate::id::Map;
use crate::model::{BehaviorId, Body, Cpu};
use crate::runtime::{self, Opcode};

/// Measures on one CPU. Instructions that differ only in their reads and writes share a run.
#[derive(Default)]
pub struct Meter(Map<String, Option<f64>>);

impl Meter {
    pub fn reciprocal(
        &mut self,
        queries: runtime::Cpu,
        cpu: &Cpu,
        row: &[BehaviorId],
        opcode: Opcode,
    ) -> Option<f64> {
        let mut key = String::new();
        for behavior in row.iter().map(|&id| &cpu.behaviors[id]) {
            key += &format!("{:?}", behavior.unit);
            write_demands(&behavior.body, &mut key);
        }
        *self.0.entry(key).or_insert_with(|| queries.reciprocal_throughput(opcode))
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
