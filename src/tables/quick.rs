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

/// An operand's kinds on each CPU, a word each.
struct Signature(Words);

impl Signature {
    fn word(kinds: Kinds) -> u32 {
        kinds.result << 16 | kinds.source
    }

    fn on(&self, cpu: usize) -> Kinds {
        Kinds { result: self.0[cpu] >> 16, source: self.0[cpu] & 0xFFFF }
    }

    fn is_result(&self) -> bool {
        (0..self.0.len()).any(|cpu| self.on(cpu).result != 0)
    }

    fn is_source(&self) -> bool {
        (0..self.0.len()).any(|cpu| self.on(cpu).source != 0)
    }
}

/// The operands of the examples, each distinct one and each distinct list once.
struct OperandLists {
    /// The first has no kind anywhere.
    signatures: Vec<Signature>,
    /// Of places in `signatures`.
    lists: OrderedSet<Words>,
    of_example: Vec<usize>,
}

fn operand_lists(tables: &Tables, examples: &[Opcode], cpus: &[Distances]) -> OperandLists {
    let mut signatures: OrderedSet<Words> = OrderedSet::from_iter([cpus.iter().map(|_| 0).collect()]);
    let mut lists: OrderedSet<Words> = OrderedSet::default();
    let mut known: Map<Words, usize> = Map::default();
    let mut of_example = Vec::new();
    for (at, &example) in examples.iter().enumerate() {
        let list_on_each_cpu = cpus.iter().map(|cpu| cpu.list_of[at]).collect();
        of_example.push(*known.entry(list_on_each_cpu).or_insert_with(|| {
            let class = Family { tables }.class(example).unwrap_or_default();
            let mut list = Words::new();
            for operand in 0..tables.operands.words(class.operands).len() {
                let kinds = cpus.iter().map(|cpu| cpu.lists[cpu.list_of[at] as usize][operand]);
                list.push(signatures.insert_full(kinds.map(Signature::word).collect()).0 as u32);
            }
            lists.insert_full(list).0
        }));
    }
    OperandLists { signatures: signatures.into_iter().map(Signature).collect(), lists, of_example }
}

pub fn add(tables: &mut Tables) {
    let (examples, example_of_opcode) = examples(tables);
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    let instructions = || examples.iter().map(|&opcode| opcode.into()).collect::<Vec<_>>();
    let all: Vec<Distances> = cpus.par_iter().map(|&cpu| Distances::new(cpu, &instructions())).collect();
    let OperandLists { signatures, lists, of_example } = operand_lists(tables, &examples, &all);

    // Results come first and sources last, so that each CPU's two arrays cover only their own.
    let mut order: Vec<(usize, &Signature)> = signatures.iter().enumerate().collect();
    order.sort_by_key(|(_, it)| (it.is_source(), it.is_source() != it.is_result()));
    let first_source = order.partition_point(|(_, it)| !it.is_source());
    let results_end = order.partition_point(|(_, it)| it.is_result() || !it.is_source());
    let mut id_of = vec![0; order.len()];
    for (id, &(place, _)) in order.iter().enumerate() {
        id_of[place] = id as u32;
    }

    let mut ids: Vec<u32> = Vec::new();
    let mut spans = Vec::new();
    for list in &lists {
        spans.push([ids.len() as u32, list.len() as u32]);
        ids.extend(list.iter().map(|&place| id_of[place as usize]));
    }
    tables.operand_spans = example_of_opcode.iter().flat_map(|&example| spans[of_example[example]]).collect();
    tables.operand_ids = ids.into_iter().collect();
    tables.first_source = first_source;
    for (cpu, distances) in all.iter().enumerate() {
        let results = halves(order[..results_end].iter().map(|(_, it)| it.on(cpu).result));
        let sources = halves(order[first_source..].iter().map(|(_, it)| it.on(cpu).source));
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
