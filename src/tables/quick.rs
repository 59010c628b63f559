//! Answers worst-case operand latencies ahead of time, by running the general query.
//!
//! On each CPU, operands whose rules are alike share a number as writers and one as readers, and a
//! small matrix holds the latency for each pair of numbers.

use super::pool::Words;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::runtime::latency::{Cases, Dependence};
use crate::runtime::rows::{AccessRow, OperandRow, Packed, Quick, Tables, optional};
use crate::runtime::{Cpu, Family, Opcode};
use rayon::prelude::*;
use smallvec::SmallVec;

const MOST_CELLS: usize = 1 << 15;
/// Instructions with more behaviors are left to the general query.
const MOST_BEHAVIORS: usize = 16;

/// The direction that an operand must not have, and the accesses that count.
type Role = (usize, usize);
const WRITER: Role = (OperandRow::IN, AccessRow::GIVES_VALUE);
const READER: Role = (OperandRow::OUT, AccessRow::READS);

/// The operands of one CPU in one role.
#[derive(Default)]
struct Survey {
    /// All that decides an operand's latencies, with an example. They are numbered from 1.
    signatures: OrderedMap<Words, (Opcode, usize)>,
    /// A number for each operand. 0 sends a query the general way.
    lists: OrderedSet<SmallVec<[u8; 16]>>,
    list_of_class: Vec<u32>,
}

/// `examples` has an opcode of each class.
pub fn add(tables: &mut Tables, examples: &[Opcode]) {
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    let (mut quick, (writers, readers)): (Vec<_>, (Vec<_>, Vec<_>)) = cpus
        .par_iter()
        .map(|&cpu| {
            let [writers, readers] = [WRITER, READER].map(|role| survey(cpu, examples, role));
            (matrix(cpu, &writers, &readers), (writers, readers))
        })
        .unzip();
    let ((writers, rows), (readers, columns)) =
        rayon::join(|| align(tables, &writers), || align(tables, &readers));
    for ((quick, rows), columns) in quick.iter_mut().zip(rows).zip(columns) {
        (quick.rows, quick.columns) = (rows, columns);
    }
    (tables.quick_writers, tables.quick_readers, tables.quick) = (writers, readers, quick);
}

fn survey(cpu: Cpu, examples: &[Opcode], (against, flag): Role) -> Survey {
    let (tables, mut survey, mut known) = (cpu.tables, Survey::default(), Map::default());
    for (class, &opcode) in examples.iter().enumerate() {
        let row = tables.behaviors.get(cpu.index * examples.len() + class).unwrap_or(0);
        let operands = tables.classes.row(class).operands;
        // Many behaviors differ only in their `fus` rules, which matter here only to forwarding.
        let accesses = match (tables.bodies.words(row), tables.bodies.nth(row, 0)) {
            ([_], Some(only)) if only.rest == 0 && tables.forwards.count() == 0 => Ok(only.accesses as u32),
            _ => Err(row as u32),
        };
        let list = *known.entry((accesses, operands as u32)).or_insert_with(|| {
            let count =
                if tables.bodies.words(row).len() <= MOST_BEHAVIORS { Quick::MOST_OPERANDS } else { 0 };
            let number = |(index, operand): (usize, OperandRow)| {
                if operand.flags & against != 0 {
                    return 0;
                }
                let entry = survey.signatures.entry(signature(cpu, row, index, flag));
                let number = u8::try_from(entry.index() + 1).unwrap_or(0);
                entry.or_insert((opcode, index));
                number
            };
            let mut list: SmallVec<_> =
                tables.operands.list(operands).take(count).enumerate().map(number).collect();
            list.truncate(list.iter().rposition(|&number| number != 0).map_or(0, |last| last + 1));
            survey.lists.insert_full(list).0 as u32
        });
        survey.list_of_class.push(list);
    }
    survey.signatures.truncate(u8::MAX.into());
    survey
}

/// Lays the lists out so that an opcode's starts at the same place on every CPU, which spares the
/// query a look-up. Returns those places, and each CPU's lists.
fn align(tables: &Tables, surveys: &[Survey]) -> (Packed, Vec<Vec<u8>>) {
    let (mut known, mut laid, mut end) = (Map::default(), vec![Vec::new(); surveys.len()], 0);
    let start = |class: usize| {
        let lists: Words = surveys.iter().map(|survey| survey.list_of_class[class]).collect();
        *known.entry(lists).or_insert_with_key(|lists| {
            let lists = surveys.iter().zip(lists).map(|(survey, &list)| &survey.lists[list as usize]);
            let start = end;
            end += 1 + lists.clone().map(SmallVec::len).max().unwrap_or(0);
            for (laid, list) in laid.iter_mut().zip(lists) {
                laid.push(list.len() as u8);
                laid.extend(list);
                laid.resize(end, 0);
            }
            start as u32
        })
    };
    let starts: Vec<u32> = (0..tables.classes.count()).map(start).collect();
    laid.iter_mut().for_each(|laid| laid.resize(end + Quick::MOST_OPERANDS, 0));
    (tables.opcode_classes.iter().map(|class| starts[class]).collect(), laid)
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

/// There are no cells if they would be too many.
fn matrix(cpu: Cpu, writers: &Survey, readers: &Survey) -> Quick {
    let (height, stride) = (writers.signatures.len() + 1, readers.signatures.len() + 1);
    if height * stride > MOST_CELLS {
        return Quick::default();
    }
    // Each side is walked once; only the last step of the general query is taken for each pair.
    let reads = |&(opcode, operand): &(Opcode, usize)| {
        let (subject, mut reads) = (cpu.subject(opcode.into())?, Vec::new());
        subject.each_read(operand, &mut |body, read| reads.push((body, read)))?;
        Some((subject, operand, reads))
    };
    let readers: Vec<_> = readers.signatures.values().map(reads).collect();
    let mut cells = vec![Quick::UNKNOWN; stride];
    for &(opcode, written) in writers.signatures.values() {
        let (writer, mut unwritten, mut writes) = (cpu.subject(opcode.into()), Cases::new(), Vec::new());
        if let Some(writer) = writer {
            writer.each_write(written, &mut unwritten, &mut |_, body, write| writes.push((body, write)));
        }
        let latency = |&(reader, read, ref reads): &(_, _, Vec<_>)| {
            let (dependence, mut cases) =
                (Dependence { writer: writer?, written, reader, read }, unwritten.clone());
            for &write in &writes {
                reads.iter().for_each(|&read| dependence.add_case(&mut cases, write, read));
            }
            u16::try_from(cases.finish()?.max).ok()
        };
        cells.push(Quick::UNKNOWN);
        cells
            .extend(readers.iter().map(|reader| reader.as_ref().and_then(latency).unwrap_or(Quick::UNKNOWN)));
    }
    let cells = Packed(cells.into_iter().flat_map(u16::to_le_bytes).collect());
    Quick { stride: stride as u16, cells, ..Quick::default() }
}
