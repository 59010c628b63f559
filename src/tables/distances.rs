//! Works out every distance between some instructions on one CPU, with the steps of the general queries.
//!
//! 1. Give each operand two *signatures*: all that read after write reads of it, and all that the two
//!    orders read of it.
//! 2. Fill the three matrices, from one example of each signature.
//! 3. Merge the rows that came out equal, and the columns. What then tells operands apart is their *kind*.
//!
//! Kind 0 is that of an operand that cannot play the role, or that is not tabulated.

use super::pool::Words;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::runtime::ends::Side;
use crate::runtime::outcome::Bounds;
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::{AccessRow, BodyRow, OperandRow, optional};
use crate::runtime::{Cpu, Distance, Instruction};
use smallvec::SmallVec;

/// Pairs of signatures in one matrix.
pub const MOST_CELLS: usize = 1 << 22;
/// Pairs of cases that filling one matrix may take.
const MOST_STEPS: usize = 1 << 26;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// `None` if it depends on an immediate.
    pub distance: Option<Distance>,
    /// No value of an operand, answer or unit can change it.
    pub is_fixed: bool,
    /// Except that the caller's `kind` or `is_predicated` can.
    pub asks: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Kinds {
    pub result: u32,
    pub source: u32,
}

/// Indices of `Distances::cells`, row by row.
pub type Matrix = Vec<Vec<u32>>;

#[derive(Default)]
pub struct Distances {
    /// The first is blank.
    pub cells: OrderedSet<Cell>,
    /// The kinds of each operand. A variadic instruction has one more, for all further operands.
    pub lists: Vec<SmallVec<[Kinds; 8]>>,
    /// For each instruction, its place in `lists`.
    pub list_of: Vec<u32>,
    /// By the kinds of the result and the source.
    pub flow: Matrix,
    /// For each kind, its row and column in the next two.
    pub result_order: Vec<u32>,
    pub source_order: Vec<u32>,
    pub output: Matrix,
    pub anti: Matrix,
    /// False if the matrices would have been too large. Every kind is then 0.
    pub is_complete: bool,
}

#[derive(Clone, Copy)]
struct Example<'t> {
    resolved: Resolved<'t, 'static>,
    operand: usize,
    /// Operands could bring in a case or an access that the opcode alone does not.
    is_open: bool,
    cases: usize,
}

/// The results, or the sources. Each map's first entry has the number 1.
#[derive(Default)]
struct Axis<'t> {
    flow: OrderedMap<Words, Example<'t>>,
    order: OrderedMap<Words, Example<'t>>,
    pairs: OrderedSet<[u32; 2]>,
}

/// What a CPU makes the signatures depend on.
#[derive(Clone, Copy)]
struct Concerns {
    forwards: bool,
    itineraries: bool,
    exposed: bool,
    /// A write after a write waits if the first takes a unit with no buffer.
    buffers: bool,
    /// It waits for the first's latency if the second is predicated.
    predicates: bool,
}

impl Concerns {
    fn of(cpu: Cpu) -> Self {
        let row = cpu.row();
        let accesses = &cpu.tables.accesses;
        let has_predicates =
            (0..accesses.count()).any(|at| accesses.row(at).flags & AccessRow::PREDICATE != 0);
        Concerns {
            forwards: cpu.tables.forwards.count() != 0,
            itineraries: row.itineraries != 0,
            exposed: row.protection != 0,
            buffers: row.reorder_buffer > 1 && row.has_unbuffered_units != 0,
            predicates: row.reorder_buffer > 1 && has_predicates,
        }
    }
}

/// One instruction's cases.
struct Cases<'t> {
    resolved: Resolved<'t, 'static>,
    concerns: Concerns,
    list: SmallVec<[BodyRow; 4]>,
    is_pruned: bool,
}

impl<'t> Cases<'t> {
    fn new(resolved: Resolved<'t, 'static>, concerns: Concerns) -> Self {
        let mut list = SmallVec::<[BodyRow; 4]>::new();
        resolved.each_case(&mut |case| list.push(case));
        let mut possible = 0;
        resolved.each_possible_case(&mut |_| possible += 1);
        Cases { resolved, concerns, is_pruned: possible != list.len(), list }
    }

    /// Operands past the declared ones count as far as rules name them.
    fn operand_count(&self) -> usize {
        let tables = self.resolved.cpu.tables;
        let class = self.resolved.cpu.family().class(self.resolved.instruction.opcode).unwrap_or_default();
        let mut count = tables.operands.words(class.operands).len();
        for &case in self.list.iter().filter(|_| class.variadic != 0) {
            self.resolved.each_access(case, &mut |access, _| count = count.max(access.operand));
        }
        count + class.variadic
    }

    /// Equal for two operands only if the general queries cannot tell them apart. Alike cases count once.
    fn signature(&self, operand: usize, flag: usize, is_for_order: bool) -> Words {
        let Cases { resolved, concerns, .. } = self;
        let tables = resolved.cpu.tables;
        let minds_phases = !is_for_order || concerns.exposed;
        let is_result = flag != AccessRow::READS;
        let mut key = Words::new();
        let mut last = 0..0;
        for case in &self.list {
            let start = key.len();
            let rest = tables.rests.row(case.rest);
            // Arms are not compared, so an operand that is still under a choice stands alone.
            let arms = if rest.choices == 0 { [0, 0] } else { [rest.choices, operand] };
            let units = if concerns.forwards && minds_phases { [case.unit, case.fus] } else { [0, 0] };
            let other = match is_for_order {
                false if concerns.itineraries && is_result => rest.claims,
                true if concerns.buffers && is_result => resolved.uses_unbuffered_unit(*case).into(),
                _ => 0,
            };
            key.extend([arms[0], arms[1], units[0], units[1], other].map(|word| word as u32));
            for access in tables.accesses.list(case.accesses) {
                if access.flags & flag == 0 || optional(access.operand) != Some(operand) {
                    continue;
                }
                if minds_phases {
                    let AccessRow { phase, protection, tag, bypass_tags, bypass, .. } = access;
                    key.extend([phase, protection, tag, bypass_tags, bypass].map(|word| word as u32));
                } else if resolved.phase(access.phase).is_none() {
                    key.push(1);
                }
            }
            if is_for_order && is_result && concerns.predicates {
                key.push(resolved.may_keep_old_value(*case, operand).into());
            }
            key.push(u32::MAX);
            if key[last.clone()] == key[start..] {
                key.truncate(start);
            } else {
                last = start..key.len();
            }
        }
        if is_for_order {
            key.push(tables.pair_groups.get(resolved.instruction.opcode.index()).unwrap_or(0) as u32);
            key.extend((is_result && concerns.predicates).then(|| resolved.latency().unwrap_or(u32::MAX)));
        }
        key
    }
}

impl<'t> Axis<'t> {
    /// The number of the operand's pair of signatures, from 1; or 0 if it cannot play the role.
    fn number(&mut self, cases: &Cases<'t>, operand: usize, is_result: bool) -> u32 {
        let resolved = cases.resolved;
        let (barred, flow, order) = match is_result {
            true => (OperandRow::IN, AccessRow::GIVES_VALUE, AccessRow::WRITES),
            false => (OperandRow::OUT, AccessRow::READS, AccessRow::READS),
        };
        let row = resolved.cpu.family().operand_row(resolved.instruction.opcode, operand).unwrap_or_default();
        let is_against = row.flags & barred != 0;
        if is_against && !resolved.can(operand, order) {
            return 0;
        }
        let is_open = cases.is_pruned || is_against;
        let example = Example { resolved, operand, is_open, cases: cases.list.len() };
        let file = |known: &mut OrderedMap<Words, Example<'t>>, mut key: Words| {
            key.push(is_open.into());
            let entry = known.entry(key);
            let number = entry.index() as u32 + 1;
            entry.or_insert(example);
            number
        };
        let pair = [
            file(&mut self.flow, cases.signature(operand, flow, false)),
            file(&mut self.order, cases.signature(operand, order, true)),
        ];
        self.pairs.insert_full(pair).0 as u32 + 1
    }
}

/// What decides the signatures of an instruction's operands.
#[derive(PartialEq, Eq, Hash)]
enum Rules {
    /// Many behaviors differ only in their `fus` rules, which seldom matter here.
    Accesses(u32),
    Bodies(u32),
}

impl Distances {
    pub fn new(cpu: Cpu, instructions: &[Instruction<'static>]) -> Self {
        let tables = cpu.tables;
        let concerns = Concerns::of(cpu);
        let mut all = Distances::default();
        let mut results = Axis::default();
        let mut sources = Axis::default();
        let mut known = Map::default();
        known.reserve(instructions.len() / 2);
        for resolved in instructions.iter().filter_map(|&instruction| cpu.resolve(instruction)) {
            let opcode = resolved.instruction.opcode;
            let rules = match (tables.bodies.words(resolved.row), tables.bodies.nth(resolved.row, 0)) {
                ([_], Some(only)) if only.rest == 0 && !concerns.forwards && !concerns.buffers => {
                    Rules::Accesses(only.accesses as u32)
                }
                _ => Rules::Bodies(resolved.row as u32),
            };
            let key = (rules, cpu.family().class(opcode), tables.pair_groups.get(opcode.index()));
            let list = *known.entry(key).or_insert_with(|| {
                let cases = Cases::new(resolved, concerns);
                let kinds = |operand| Kinds {
                    result: results.number(&cases, operand, true),
                    source: sources.number(&cases, operand, false),
                };
                all.lists.push((0..cases.operand_count()).map(kinds).collect());
                all.lists.len() as u32 - 1
            });
            all.list_of.push(list);
        }
        all.cells.insert(Cell::default());
        let fits = |rows: &OrderedMap<Words, Example>, columns: &OrderedMap<Words, Example>| {
            let cases = |axis: &OrderedMap<Words, Example>| axis.values().map(|it| it.cases).sum::<usize>();
            rows.len() * columns.len() <= MOST_CELLS && cases(rows) * cases(columns) <= MOST_STEPS
        };
        all.is_complete = fits(&results.flow, &sources.flow)
            && fits(&results.order, &results.order)
            && fits(&results.order, &sources.order)
            && results.pairs.len().max(sources.pairs.len()) < usize::from(u16::MAX);
        if !all.is_complete {
            all.lists.iter_mut().for_each(|list| list.fill(Kinds::default()));
            results = Axis::default();
            sources = Axis::default();
        }
        all.fill(&results, &sources);
        all
    }

    fn cell(&mut self, bounds: Bounds, pair: [&Example; 2]) -> u32 {
        let asks = bounds.asks;
        let is_fixed = !bounds.varies && !pair[0].is_open && !pair[1].is_open;
        let cell = bounds.finish().map(|distance| Cell { distance: Some(distance), is_fixed, asks });
        self.cells.insert_full(cell.unwrap_or_default()).0 as u32
    }

    /// Each example is walked once; only the last step of the general query is taken for each pair.
    fn flow_matrix(&mut self, results: &Axis, sources: &Axis) -> Matrix {
        let mut readers: Vec<Option<Vec<Side>>> = Vec::new();
        for example in sources.flow.values() {
            let mut reads = Vec::new();
            let known = example.resolved.each_read(example.operand, &mut |read| reads.push(read));
            readers.push(known.map(|()| reads));
        }
        let mut matrix = vec![vec![0; readers.len() + 1]];
        for writer in results.flow.values() {
            let mut defaults = Bounds::new();
            let mut writes = Vec::new();
            writer.resolved.each_write(writer.operand, &mut defaults, &mut |_, write| writes.push(write));
            let mut row = vec![0];
            for (reads, reader) in readers.iter().zip(sources.flow.values()) {
                let mut bounds = defaults.clone();
                for write in &writes {
                    bounds.require(reads.as_ref().map(drop));
                    reads.iter().flatten().for_each(|&read| write.add_distance(read, &mut bounds));
                }
                row.push(self.cell(bounds, [writer, reader]));
            }
            matrix.push(row);
        }
        matrix
    }

    fn order_matrix(
        &mut self,
        earlier: &Axis,
        later: &Axis,
        query: impl Fn(&Example, &Example) -> Bounds,
    ) -> Matrix {
        let mut matrix = vec![vec![0; later.order.len() + 1]];
        for first in earlier.order.values() {
            let cells = later.order.values().map(|second| self.cell(query(first, second), [first, second]));
            matrix.push([0].into_iter().chain(cells).collect());
        }
        matrix
    }

    fn fill(&mut self, results: &Axis, sources: &Axis) {
        let flow = self.flow_matrix(results, sources);
        let output = self.order_matrix(results, results, |first, second| {
            first.resolved.output_bounds(first.operand, &second.resolved, second.operand)
        });
        let anti = self.order_matrix(sources, results, |first, second| {
            first.resolved.anti_bounds(first.operand, &second.resolved, second.operand)
        });
        let column = |matrix: &Matrix, at: usize| matrix.iter().map(|row| row[at]).collect::<Vec<_>>();
        let result_order =
            Merged::new(output.len(), |at| (&output[at], column(&output, at), column(&anti, at)));
        let source_order = Merged::new(anti.len(), |at| &anti[at]);
        let rows = Merged::new(flow.len(), |at| &flow[at]);
        let columns = Merged::new(flow[0].len(), |at| column(&flow, at));

        let pair = |axis: &Axis, at: usize| {
            at.checked_sub(1).map_or([0, 0], |at| axis.pairs[at]).map(|it| it as usize)
        };
        let kinds = |axis: &Axis, flow: &Merged, order: &Merged| {
            Merged::new(axis.pairs.len() + 1, |at| {
                (flow.number[pair(axis, at)[0]], order.number[pair(axis, at)[1]])
            })
        };
        let result_kinds = kinds(results, &rows, &result_order);
        let source_kinds = kinds(sources, &columns, &source_order);
        for kinds in self.lists.iter_mut().flatten() {
            kinds.result = result_kinds.number[kinds.result as usize];
            kinds.source = source_kinds.number[kinds.source as usize];
        }
        let signatures = |axis: &Axis, kinds: &Merged, part: usize| -> Vec<usize> {
            kinds.examples.iter().map(|&at| pair(axis, at)[part]).collect()
        };
        let select = |matrix: &Matrix, rows: &[usize], columns: &[usize]| -> Matrix {
            rows.iter().map(|&row| columns.iter().map(|&column| matrix[row][column]).collect()).collect()
        };
        self.flow =
            select(&flow, &signatures(results, &result_kinds, 0), &signatures(sources, &source_kinds, 0));
        self.output = select(&output, &result_order.examples, &result_order.examples);
        self.anti = select(&anti, &source_order.examples, &result_order.examples);
        self.result_order =
            signatures(results, &result_kinds, 1).iter().map(|&at| result_order.number[at]).collect();
        self.source_order =
            signatures(sources, &source_kinds, 1).iter().map(|&at| source_order.number[at]).collect();
    }
}

/// Items numbered so that those with equal keys share a number. Item 0 keeps its own.
struct Merged {
    number: Vec<u32>,
    /// The first item with each number.
    examples: Vec<usize>,
}

impl Merged {
    fn new<K: std::hash::Hash + Eq>(count: usize, key: impl Fn(usize) -> K) -> Self {
        let mut known = Map::default();
        let mut merged = Merged { number: vec![0], examples: vec![0] };
        for at in 1..count {
            let number = *known.entry(key(at)).or_insert_with(|| {
                merged.examples.push(at);
                merged.examples.len() as u32 - 1
            });
            merged.number.push(number);
        }
        merged
    }
}
