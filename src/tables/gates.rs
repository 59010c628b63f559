//! For each list of behaviors, which of them each port constraint stands in front of.

use super::pool::Pool;
use crate::id::OrderedMap;
use crate::runtime::rows::{GateRow, Tables};

pub fn add(tables: &mut Tables) {
    if tables.constraints.count() == 0 {
        return;
    }
    let mut gates = Pool::default();
    let mut gates_of = vec![None; tables.bodies.lists.len()];
    for list in tables.behaviors.iter().filter(|&list| list != 0) {
        gates_of[list].get_or_insert_with(|| gates.list(of_list(tables, list)) as u32);
    }
    tables.gates_of = gates_of.into_iter().map(|gates| gates.unwrap_or(0)).collect();
    tables.gates = gates.finish();
}

/// None if a mask cannot hold the list, or if a condition could bring in further constraints.
fn of_list(tables: &Tables, list: usize) -> Vec<GateRow> {
    let mut behind: OrderedMap<usize, usize> = OrderedMap::default();
    for (position, body) in tables.bodies.list(list).enumerate() {
        let rest = tables.rests.row(body.rest);
        if rest.choices != 0 || position >= GateRow::MOST_BODIES {
            return Vec::new();
        }
        for constraint in tables.constraints.indices(rest.constraints) {
            *behind.entry(constraint).or_default() |= 1 << position;
        }
    }
    behind.into_iter().map(|(constraint, bodies)| GateRow { constraint, bodies }).collect()
}
