//! Works worst-case operand latencies out ahead of time, with the steps of the general query.
//!
//! 1. On each CPU, give each operand a *signature*: all that the query reads of it. Operands with equal
//!    signatures share a row of the matrix as writers, and a column as readers.
//! 2. Fill the matrix, from one example of each signature.
//! 3. Lay out each class's list of row numbers, and of column numbers, so that it starts at the same
//!    place on every CPU, which spares the query a look-up.
//!
//! Row 0 and column 0 send a query the general way.

use super::pool::Words;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::runtime::behaviors::Subject;
use crate::runtime::latency::Side;
use crate::runtime::outcome::Bounds;
use crate::runtime::rows::{AccessRow, BodyRow, OperandRow, Packed, Quick, Tables, optional};
use crate::runtime::{Cpu, Family, Opcode};
use rayon::prelude::*;
use smallvec::SmallVec;

const MOST_CELLS: usize = 1 << 15;
/// Instructions with more behaviors are left to the general query.
const MOST_BEHAVIORS: usize = 16;

#[derive(Clone, Copy)]
struct Role {
    /// The direction that an operand must not have.
    barred: usize,
    /// The accesses that count.
    flag: usize,
}

const WRITER: Role = Role { barred: OperandRow::IN, flag: AccessRow::GIVES_VALUE };
const READER: Role = Role { barred: OperandRow::OUT, flag: AccessRow::READS };

/// The rows of one CPU's matrix, or its columns.
#[derive(Default)]
struct Axis {
    /// By signature; the first has the number 1.
    examples: OrderedMap<Words, Example>,
    /// A number for each operand of an instruction.
    lists: OrderedSet<SmallVec<[u8; 16]>>,
    list_of_class: Vec<u32>,
}

struct Example {
    opcode: Opcode,
    /// Its list of bodies.
    row: usize,
    operand: usize,
}

impl Example {
    fn on<'t>(&self, cpu: Cpu<'t>) -> Subject<'t, 'static> {
        Subject { cpu, instruction: self.opcode.into(), row: self.row }
    }
}

struct Matrix {
    rows: Axis,
    columns: Axis,
    /// Empty if they would be too many.
    cells: Vec<u16>,
}

/// `opcodes` has one of each class.
pub fn add(tables: &mut Tables, opcodes: &[Opcode]) {
    let cpus: Vec<Cpu> = Family { tables }.cpus().collect();
    let matrices: Vec<Matrix> = cpus.par_iter().map(|&cpu| Matrix::new(cpu, opcodes)).collect();
    let rows: Vec<&Axis> = matrices.iter().map(|matrix| &matrix.rows).collect();
    let columns: Vec<&Axis> = matrices.iter().map(|matrix| &matrix.columns).collect();
    let (rows, columns) = rayon::join(|| Layout::new(tables, &rows), || Layout::new(tables, &columns));
    let mut quick = Vec::new();
    for ((matrix, rows), columns) in matrices.iter().zip(rows.lists).zip(columns.lists) {
        let stride = if matrix.cells.is_empty() { 0 } else { matrix.columns.examples.len() as u16 + 1 };
        let cells = Packed(matrix.cells.iter().flat_map(|cell| cell.to_le_bytes()).collect());
        quick.push(Quick { rows, columns, stride, cells });
    }
    tables.quick_writers = rows.starts;
    tables.quick_readers = columns.starts;
    tables.quick = quick;
}

/// What decides the signatures of an instruction's operands.
#[derive(PartialEq, Eq, Hash)]
enum Rules {
    /// Many behaviors differ only in their `fus` rules, which matter here only to forwarding.
    Accesses(u32),
    Bodies(u32),
}

impl Axis {
    fn new(cpu: Cpu, opcodes: &[Opcode], role: Role) -> Self {
        let tables = cpu.tables;
        let mut axis = Axis::default();
        let mut known = Map::default();
        for (class, &opcode) in opcodes.iter().enumerate() {
            let row = tables.behaviors.get(cpu.index * opcodes.len() + class).unwrap_or(0);
            let operands = tables.classes.row(class).operands;
            let rules = match (tables.bodies.words(row), tables.bodies.nth(row, 0)) {
                ([_], Some(only)) if only.rest == 0 && tables.forwards.count() == 0 => {
                    Rules::Accesses(only.accesses as u32)
                }
                _ => Rules::Bodies(row as u32),
            };
            let list = *known.entry((rules, operands as u32)).or_insert_with(|| {
                axis.number_operands(Subject { cpu, instruction: opcode.into(), row }, operands, role)
            });
            axis.list_of_class.push(list);
        }
        axis.examples.truncate(u8::MAX.into());
        axis
    }

    /// Returns the place of their numbers in `lists`.
    fn number_operands(&mut self, subject: Subject, operands: usize, role: Role) -> u32 {
        let tables = subject.cpu.tables;
        let mut list = SmallVec::new();
        if tables.bodies.words(subject.row).len() <= MOST_BEHAVIORS {
            let mut cases = SmallVec::<[BodyRow; 4]>::new();
            subject.each_case(&mut |case| cases.push(case));
            for (operand, row) in tables.operands.list(operands).take(Quick::MOST_OPERANDS).enumerate() {
                if row.flags & role.barred != 0 {
                    list.push(0);
                    continue;
                }
                let entry = self.examples.entry(signature(subject.cpu, &cases, operand, role));
                list.push(u8::try_from(entry.index() + 1).unwrap_or(0));
                entry.or_insert(Example { opcode: subject.instruction.opcode, row: subject.row, operand });
            }
        }
        while list.last() == Some(&0) {
            list.pop();
        }
        self.lists.insert_full(list).0 as u32
    }
}

/// Equal for two operands only if the general query cannot tell them apart.
fn signature(cpu: Cpu, cases: &[BodyRow], operand: usize, role: Role) -> Words {
    const END_OF_CASE: u32 = u32::MAX;
    let tables = cpu.tables;
    let has_forwards = tables.forwards.count() != 0;
    let may_take_stages = cpu.row().itineraries != 0 && role.flag == AccessRow::GIVES_VALUE;
    let mut key = Words::new();
    for case in cases {
        let rest = tables.rests.row(case.rest);
        // Arms are not compared, so an operand that is still under a choice stands alone.
        let arms = if rest.choices == 0 { [0, 0] } else { [rest.choices, operand] };
        let units = if has_forwards { [case.unit, case.fus] } else { [0, 0] };
        let stages = if may_take_stages { rest.claims } else { 0 };
        key.extend([arms[0], arms[1], units[0], units[1], stages].map(|word| word as u32));
        for access in tables.accesses.list(case.accesses) {
            if access.flags & role.flag != 0 && optional(access.operand) == Some(operand) {
                key.extend(
                    [access.phase, access.tag, access.bypass_tags, access.bypass].map(|word| word as u32),
                );
            }
        }
        key.push(END_OF_CASE);
    }
    key
}

impl Matrix {
    fn new(cpu: Cpu, opcodes: &[Opcode]) -> Self {
        let rows = Axis::new(cpu, opcodes, WRITER);
        let columns = Axis::new(cpu, opcodes, READER);
        let fits = (rows.examples.len() + 1) * (columns.examples.len() + 1) <= MOST_CELLS;
        let cells = if fits { cells(cpu, &rows, &columns) } else { Vec::new() };
        Matrix { rows, columns, cells }
    }
}

/// Each example is walked once; only the last step of the general query is taken for each pair.
fn cells(cpu: Cpu, rows: &Axis, columns: &Axis) -> Vec<u16> {
    let mut readers: Vec<Option<Vec<Side>>> = Vec::new();
    for example in columns.examples.values() {
        let mut reads = Vec::new();
        let known = example.on(cpu).each_read(example.operand, &mut |read| reads.push(read));
        readers.push(known.map(|()| reads));
    }
    let mut cells = vec![Quick::UNKNOWN; readers.len() + 1];
    for example in rows.examples.values() {
        let mut defaults = Bounds::new();
        let mut writes = Vec::new();
        example.on(cpu).each_write(example.operand, &mut defaults, &mut |_, write| writes.push(write));
        cells.push(Quick::UNKNOWN);
        for reads in &readers {
            let mut bounds = defaults.clone();
            bounds.require(reads.as_ref().map(drop));
            for write in &writes {
                for &read in reads.iter().flatten() {
                    write.add_distance(read, &mut bounds);
                }
            }
            let worst = bounds.finish().and_then(|distance| u16::try_from(distance.max).ok());
            cells.push(worst.unwrap_or(Quick::UNKNOWN));
        }
    }
    cells
}

/// One axis of every CPU, as the tables hold it.
struct Layout {
    /// For each opcode, where its list starts.
    starts: Packed,
    /// For each CPU, its lists: each a length and then the numbers.
    lists: Vec<Vec<u8>>,
}

impl Layout {
    fn new(tables: &Tables, axes: &[&Axis]) -> Self {
        let mut lists = vec![Vec::new(); axes.len()];
        let mut known = Map::default();
        let mut end = 0;
        let mut starts = Vec::new();
        for class in 0..tables.classes.count() {
            let key: Words = axes.iter().map(|axis| axis.list_of_class[class]).collect();
            let start = *known.entry(key).or_insert(end);
            starts.push(start as u32);
            if start < end {
                continue;
            }
            let own = || axes.iter().map(|axis| &axis.lists[axis.list_of_class[class] as usize]);
            end += 1 + own().map(SmallVec::len).max().unwrap_or(0);
            for (laid, list) in lists.iter_mut().zip(own()) {
                laid.push(list.len() as u8);
                laid.extend(list);
                laid.resize(end, 0);
            }
        }
        for laid in &mut lists {
            laid.resize(end + Quick::MOST_OPERANDS, 0);
        }
        Layout { starts: tables.opcode_classes.iter().map(|class| starts[class]).collect(), lists }
    }
}
