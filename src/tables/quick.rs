//! Lays out every CPU's distances for `runtime::quick`.
//!
//! Operands that have the same kinds on all CPUs share an id, so the lists of operands are stored once,
//! and each CPU needs only the kind of each id.

use super::distances::{Cell, Distances, Kinds, Matrix};
use super::pool::Words;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::runtime::quick;
use crate::runtime::rows::Tables;
use crate::runtime::storage::{self, Packed, Quick};
use crate::runtime::{Cpu, Family, Opcode, Protection};
use rayon::prelude::*;

/// One opcode for each class and pair group, and for each opcode the place of its own.
fn examples(tables: &Tables) -> (Vec<Opcode>, Vec<usize>) {
    let mut examples = OrderedMap::default();
    let mut places = Vec::new();
    for (opcode, class) in (Family { tables }).opcodes().zip(tables.opcode_classes.iter()) {
        let entry =
            examples.entry((class as u32, tables.pair_groups.get(opcode.index()).unwrap_or(0) as u32));
        places.push(entry.index());
        entry.or_insert(opcode);
    }
    (examples.into_values().collect(), places)
}

pub fn add(tables: &mut Tables) {
    let (examples, places) = examples(tables);
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    let instructions = || examples.iter().map(|&opcode| opcode.into()).collect::<Vec<_>>();
    let all: Vec<Distances> = cpus.par_iter().map(|&cpu| Distances::new(cpu, &instructions())).collect();

    // An operand's kinds on each CPU, packed in a word each.
    let mut operands: OrderedSet<Words> = OrderedSet::from_iter([all.iter().map(|_| 0).collect()]);
    let mut lists: OrderedSet<Words> = OrderedSet::default();
    let mut known = Map::default();
    let mut list_of = Vec::new();
    for (at, &example) in examples.iter().enumerate() {
        let key: Words = all.iter().map(|own| own.list_of[at]).collect();
        let class = Family { tables }.class(example).unwrap_or_default();
        list_of.push(*known.entry(key).or_insert_with(|| {
            let number = |operand: usize| {
                let word = |kinds: Kinds| kinds.result << 16 | kinds.source;
                let kinds = all.iter().map(|own| word(own.lists[own.list_of[at] as usize][operand]));
                operands.insert_full(kinds.collect()).0 as u32
            };
            lists.insert_full((0..tables.operands.words(class.operands).len()).map(number).collect()).0
        }));
    }

    // Results come first and sources last, so that each CPU's two arrays cover only their own.
    let is_result = |id: usize| operands[id].iter().any(|word| word >> 16 != 0);
    let is_source = |id: usize| operands[id].iter().any(|word| word & 0xFFFF != 0);
    let mut order: Vec<usize> = (0..operands.len()).collect();
    order.sort_by_key(|&id| (is_source(id), is_source(id) != is_result(id)));
    let mut renumbered = vec![0; order.len()];
    (0..).zip(&order).for_each(|(new, &old)| renumbered[old] = new);
    let first_source = order.partition_point(|&id| !is_source(id));
    let results_end = order.partition_point(|&id| is_result(id) || !is_source(id));

    let mut ids: Vec<u32> = Vec::new();
    let mut spans = Vec::new();
    for list in &lists {
        spans.push([ids.len() as u32, list.len() as u32]);
        ids.extend(list.iter().map(|&id| renumbered[id as usize]));
    }
    tables.operand_spans = places.iter().flat_map(|&place| spans[list_of[place]]).collect();
    tables.operand_ids = ids.into_iter().collect();
    tables.first_source = first_source;
    for (cpu, distances) in all.iter().enumerate() {
        let results = halves(order[..results_end].iter().map(|&id| operands[id][cpu] >> 16));
        let sources = halves(order[first_source..].iter().map(|&id| operands[id][cpu] & 0xFFFF));
        tables.quick.push(Quick { results, sources, ..matrices(distances) });
    }
}

fn halves(numbers: impl Iterator<Item = u32>) -> Packed<2> {
    Packed(numbers.flat_map(|number| (number as u16).to_le_bytes()).collect())
}

fn matrices(distances: &Distances) -> Quick {
    let mut others = Vec::new();
    let mut encode = |&Cell { distance, is_fixed, asks }: &Cell| {
        let Some(distance) = distance else { return quick::GENERAL };
        if is_fixed && distance.protection == Protection::Protected && (distance.max as usize) < quick::ASKS {
            return distance.max as usize | if asks { quick::ASKS } else { 0 };
        }
        let flags = distance.protection as u32 | u32::from(is_fixed) << 2 | u32::from(asks) << 3;
        others.push([distance.min, distance.max, flags]);
        (quick::OTHER + others.len() - 1).min(quick::GENERAL)
    };
    let encoded: Vec<usize> = distances.cells.iter().map(&mut encode).collect();
    let matrix = |cells: &Matrix| storage::Matrix {
        stride: cells[0].len(),
        cells: halves(cells.iter().flatten().map(|&cell| encoded[cell as usize] as u32)),
    };
    Quick {
        result_order: halves(distances.result_order.iter().copied()),
        source_order: halves(distances.source_order.iter().copied()),
        flow: matrix(&distances.flow),
        output: matrix(&distances.output),
        anti: matrix(&distances.anti),
        others,
        is_complete: distances.is_complete,
        ..Quick::default()
    }
}
