//! Answers worst-case operand latencies ahead of time, by running the general query.
//!
//! On each CPU, operands whose rules are alike share a number as writers and one as readers, and a
//! small matrix holds the latency for each pair of numbers.

use super::pool::{Pool, Words};
use crate::id::{Map, OrderedMap};
use crate::runtime::rows::{AccessRow, NumberRow, OperandRow, Tables, optional};
use crate::runtime::{Cpu, Family, Opcode};
use rayon::prelude::*;

/// Each number is a byte. 0 sends a query the general way, as does a 0 in the matrix.
const NUMBERS: usize = 256;
const MOST_CELLS: usize = 1 << 15;
/// Longer operand lists, and instructions with more behaviors, are left to the general query.
const MOST_OPERANDS: usize = 64;
const MOST_BEHAVIORS: usize = 16;

/// The operands of one CPU in one role, by all that decides their latencies, each with an example.
type Signatures = OrderedMap<Words, (Opcode, usize)>;

#[derive(Default)]
struct Survey {
    /// As writers, and as readers.
    signatures: [Signatures; 2],
    /// Each distinct list of operands, with the place of each among the two kinds of signature.
    lists: Vec<Vec<[Option<usize>; 2]>>,
    list_of_class: Vec<usize>,
}

/// `examples` has an opcode of each class.
pub fn add(tables: &mut Tables, examples: &[Opcode]) {
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    let surveys: Vec<Survey> = cpus.par_iter().map(|&cpu| survey(cpu, examples)).collect();
    let mut usual = [Map::default(), Map::default()];
    let numbers: Vec<[Vec<usize>; 2]> = surveys
        .iter()
        .map(|survey| [0, 1].map(|role| number(&survey.signatures[role], &mut usual[role])))
        .collect();
    let matrices: Vec<_> = cpus
        .par_iter()
        .zip(&surveys)
        .zip(&numbers)
        .map(|((&cpu, survey), numbers)| matrix(cpu, survey, numbers))
        .collect();
    let mut lists = Pool::<NumberRow>::default();
    for ((survey, numbers), (stride, cells)) in surveys.iter().zip(&numbers).zip(matrices) {
        let entry = |places: &[Option<usize>; 2]| {
            (0..2).fold(0, |entry, role| {
                entry * NUMBERS + places[role].filter(|_| stride > 0).map_or(0, |at| numbers[role][at])
            })
        };
        let starts: Vec<usize> =
            survey.lists.iter().map(|list| lists.indices(list.iter().map(entry))).collect();
        tables.quick_operands.extend(survey.list_of_class.iter().map(|&list| starts[list] as u32));
        tables.quick_matrices.extend([tables.quick_latencies.len() as u32, stride as u32]);
        tables.quick_latencies.extend(cells);
    }
    tables.quick = lists.finish();
}

fn survey(cpu: Cpu, examples: &[Opcode]) -> Survey {
    let (tables, mut survey, mut known) = (cpu.tables, Survey::default(), Map::default());
    let rows = &tables.behaviors[cpu.index * examples.len()..];
    for (class, (&opcode, &row)) in examples.iter().zip(rows).enumerate() {
        let operands = tables.classes.row(class).operands;
        let list = *known.entry((row, operands)).or_insert_with(|| {
            let count =
                if tables.bodies.words(row as usize).len() <= MOST_BEHAVIORS { MOST_OPERANDS } else { 0 };
            let places = tables.operands.list(operands).take(count).enumerate().map(|(index, operand)| {
                let roles = [(OperandRow::IN, AccessRow::GIVES_VALUE), (OperandRow::OUT, AccessRow::READS)];
                [0, 1].map(|role| {
                    let key = (operand.flags & roles[role].0 == 0)
                        .then(|| signature(cpu, row as usize, index, roles[role].1))?;
                    let entry = survey.signatures[role].entry(key);
                    let place = entry.index();
                    entry.or_insert((opcode, index));
                    Some(place)
                })
            });
            survey.lists.push(places.collect());
            survey.lists.len() - 1
        });
        survey.list_of_class.push(list);
    }
    survey
}

/// Equal for two operands only if the general query cannot tell them apart.
fn signature(cpu: Cpu, row: usize, operand: usize, flag: usize) -> Words {
    let (tables, mut key) = (cpu.tables, Words::new());
    let falls_back_on_stages = cpu.row().itineraries != 0 && flag == AccessRow::GIVES_VALUE;
    for body in tables.bodies.list(row) {
        let rest = tables.rests.row(body.rest);
        // Arms are not compared, so an operand under a choice stands alone.
        let (choices, own) = if rest.choices == 0 { (0, 0) } else { (rest.choices, operand) };
        let (unit, fus) = if tables.forwards.count() == 0 { (0, 0) } else { (body.unit, body.fus) };
        key.extend(
            [choices, own, unit, fus, if falls_back_on_stages { rest.claims } else { 0 }]
                .map(|word| word as u32),
        );
        for access in tables
            .accesses
            .list(body.accesses)
            .filter(|access| access.flags & flag != 0 && optional(access.operand) == Some(operand))
        {
            key.extend([access.phase, access.tag, access.bypass_tags, access.bypass].map(|word| word as u32));
        }
        key.push(u32::MAX);
    }
    key
}

/// A signature keeps the number that it had on an earlier CPU if it can, so that CPUs share lists.
fn number<'a>(signatures: &'a Signatures, usual: &mut Map<&'a Words, usize>) -> Vec<usize> {
    let mut taken = [false; NUMBERS];
    let room = (signatures.len() * 5 / 4 + 2).min(NUMBERS);
    let mut keep = |key| {
        usual
            .get(key)
            .copied()
            .filter(|&number| number < room && !std::mem::replace(&mut taken[number], true))
    };
    let kept: Vec<Option<usize>> = signatures.keys().map(&mut keep).collect();
    let mut free = (1..NUMBERS).filter(|&number| !taken[number]);
    let assign = |(key, kept): (&'a Words, Option<usize>)| {
        kept.or_else(|| free.next().inspect(|&number| _ = usual.entry(key).or_insert(number))).unwrap_or(0)
    };
    signatures.keys().zip(kept).map(assign).collect()
}

/// The stride, and each latency plus 1. The stride is 0 if the matrix would be too large.
fn matrix(cpu: Cpu, survey: &Survey, numbers: &[Vec<usize>; 2]) -> (usize, Vec<u32>) {
    let [height, stride] = numbers.each_ref().map(|numbers| numbers.iter().max().map_or(0, |last| last + 1));
    if height * stride > MOST_CELLS || height * stride == 0 {
        return (0, vec![0]);
    }
    let mut cells = vec![0; height * stride];
    let numbered = |role: usize| {
        survey.signatures[role].values().zip(&numbers[role]).filter(|(_, number)| **number != 0)
    };
    for (&(writer, written), row) in numbered(0) {
        for (&(reader, read), column) in numbered(1) {
            let latency = cpu.read_after_write(writer, written, reader, read).map(|distance| distance.max);
            cells[row * stride + column] =
                latency.filter(|&cycles| cycles < u16::MAX.into()).map_or(0, |cycles| cycles + 1);
        }
    }
    (stride, cells)
}
