//! Lays every CPU's figures out in the header's arrays. Equal lists are stored once.
//!
//! A figure that can be absent is stored plus 1, so that 0 reads as -1.

use super::forms::{Classes, Form, Operand, Tabulated};
use super::pool::Runs;
use super::text;
use super::ways::Ways;
use crate::emit::Input;
use crate::id::{Map, OrderedSet, Set};
use crate::model::{Model, RegisterId, Type};
use crate::runtime::decode::FIRST_REGISTER;
use crate::runtime::{Cpu, Distance, Family};
use crate::tables::distances::{Distances, Matrix};
use crate::tables::signed_field;
use std::fmt::Write;

/// Each form has at least this many rows of operands, so that a query about one of them needs no count.
const PADDED_OPERANDS: usize = 8;

/// Up to this many CPUs times opcodes, each pair lists its first operand, which spares a query one load.
const MOST_PAIRS_BY_OPCODE: usize = 1 << 19;

#[derive(Default)]
struct Layout {
    distances: OrderedSet<Option<Distance>>,
    cells: Runs<1>,
    lists: Runs<1>,
    operands: Runs<8>,
    forms: Runs<12>,
    throughputs: OrderedSet<u64>,
    ways: Ways,
    /// The sizes of the scoreboard.
    reserved: usize,
    orders: usize,
    /// The most unlike results of one instruction.
    writes: usize,
}

/// Where one CPU's matrices start.
struct Starts {
    flow: u32,
    output: u32,
    anti: u32,
}

fn stored(figure: Option<u32>) -> u32 {
    figure.filter(|&it| it < i32::MAX as u32).map_or(0, |it| it + 1)
}

impl Layout {
    fn matrix(&mut self, own: &Distances, matrix: &Matrix) -> u32 {
        let number = |&cell: &u32| [self.distances.insert_full(own.cells[cell as usize].distance).0 as u32];
        let cells = matrix.iter().flatten().map(number).collect();
        self.cells.start(cells)
    }

    fn operand(own: &Distances, starts: &Starts, operand: &Operand) -> [u32; 8] {
        let Operand { kinds, reads, writes, read_at, written_at } = *operand;
        let order = own.result_order[kinds.result as usize];
        let orders = own.output.len() as u32;
        [
            starts.flow + kinds.result * own.flow[0].len() as u32,
            kinds.source,
            starts.output + order * orders,
            starts.anti + own.source_order[kinds.source as usize] * orders,
            order,
            u32::from(reads) | u32::from(writes) << 1,
            signed_field(read_at) as u32,
            signed_field(written_at) as u32,
        ]
    }

    /// Returns the form of each class.
    fn cpu(&mut self, cpu: Cpu, own: &Tabulated) -> Vec<u32> {
        let distances = &own.distances;
        let starts = Starts {
            flow: self.matrix(distances, &distances.flow),
            output: self.matrix(distances, &distances.output),
            anti: self.matrix(distances, &distances.anti),
        };
        self.orders = self.orders.max(distances.output.len());
        let mut work = Vec::new();
        for each in &own.work {
            let choices = each.choices.as_deref().unwrap_or_default();
            let resources =
                each.holds.iter().chain(&each.reserves).map(|&[resource, _]| resource as usize + 1);
            self.reserved = resources.fold(self.reserved, usize::max);
            work.push([
                stored(each.latency) << 1 | u32::from(each.is_supported),
                stored(each.micro_ops),
                self.throughputs.insert_full(each.throughput.unwrap_or(-1.0).to_bits()).0 as u32,
                self.ways.choices(cpu, choices, own.shares_width),
                choices.len() as u32,
                self.lists.list(each.holds.concat()),
                self.lists.list(each.reserves.concat()),
                self.lists.list(each.contested.concat()),
            ]);
        }
        let mut firsts = Vec::new();
        for group in &own.groups {
            let mut form = |form: &Form| {
                let mut operands: Vec<_> =
                    form.operands.iter().map(|it| Layout::operand(distances, &starts, it)).collect();
                let results = form.operands.iter().filter(|it| it.writes).map(|it| it.kinds.result);
                self.writes = self.writes.max(results.collect::<Set<_>>().len());
                let last = operands.len() - 1;
                operands.resize(operands.len().max(PADDED_OPERANDS), operands[last]);
                let answers =
                    form.answers.iter().map(|&(condition, holds)| condition.0 << 1 | u32::from(holds));
                let [latency, micro_ops, throughput, choices, choice_count, holds, reserves, contested] =
                    work[form.work];
                [
                    self.operands.start(operands),
                    last as u32,
                    latency,
                    micro_ops,
                    throughput,
                    choices,
                    choice_count,
                    group.len() as u32 - 1,
                    self.lists.list(answers),
                    holds,
                    reserves,
                    contested,
                ]
            };
            let forms = group.iter().map(&mut form).collect();
            firsts.push(self.forms.start(forms));
        }
        own.group_of_class.iter().map(|&group| firsts[group]).collect()
    }

    /// For each opcode: its effects, and for each operand its implicit register and whether it clears.
    fn opcodes(&mut self, model: &Model, classes: &Classes) -> Vec<[u32; 3]> {
        let mut known = Map::default();
        let mut rows = Vec::new();
        for (instruction, &class) in model.instructions.iter().zip(&classes.of_opcode) {
            let traits = &model.traits[instruction.traits];
            let fixed = *known.entry((instruction.shape, instruction.traits)).or_insert_with(|| {
                let entry = |(at, leaf): (u32, &crate::model::Leaf)| {
                    let register =
                        if let Type::Register(register) = leaf.field_type { register.0 + 1 } else { 0 };
                    register << 1 | u32::from(traits.clears.contains(&at))
                };
                self.lists.list((0..).zip(&model.shapes[instruction.shape].leaves).map(entry))
            });
            rows.push([class, stored(traits.effects.map(|effects| effects.0.into())), fixed]);
        }
        rows
    }

    /// For each register: the pieces that it holds, the registers around it, and whether a write clears those.
    fn registers(&mut self, model: &Model) -> Vec<[u32; 3]> {
        let traits = &model.register_traits;
        let around = traits.around();
        let row = |id: RegisterId| {
            let pieces = self.lists.list(traits.variable_parts(id).map(|part| part.0));
            [pieces, self.lists.list(around[id].iter().map(|whole| whole.0)), traits[id].is_clearing.into()]
        };
        model.registers.ids().map(row).collect()
    }
}

/// The sizes come first, and end at a blank line.
pub fn write(input: Input, classes: &Classes, tabulated: &[Tabulated], out: &mut String) {
    /// Of one cycle. It is far above any real issue width.
    const MOST_MEMBERS: usize = 256;
    /// In a decoded instruction. Lists of registers are no longer.
    const MOST_VARIADIC: usize = 32;
    let model = input.model;
    let mut layout = Layout::default();
    layout.distances.insert(None);
    let mut forms = Vec::new();
    let mut cpus = Vec::new();
    for (cpu, own) in (Family { tables: input.tables }).cpus().zip(tabulated) {
        forms.push(layout.cpu(cpu, own));
        cpus.push([
            cpu.issue_width(),
            own.distances.output.len() as u32,
            own.shares_width.into(),
            own.is_scalar.into(),
        ]);
    }
    // Classes that came out alike become one.
    let mut merged: OrderedSet<Vec<u32>> = OrderedSet::default();
    let merge = |class: usize| merged.insert_full(forms.iter().map(|own| own[class]).collect()).0 as u32;
    let renumbered: Vec<u32> = (0..classes.examples.len()).map(merge).collect();
    let forms: Vec<u32> =
        (0..cpus.len()).flat_map(|cpu| merged.iter().map(move |class| class[cpu])).collect();
    let mut opcodes = layout.opcodes(model, classes);
    opcodes.iter_mut().for_each(|row| row[0] = renumbered[row[0] as usize]);
    let registers = layout.registers(model);
    let is_by_opcode = cpus.len() * opcodes.len() <= MOST_PAIRS_BY_OPCODE;
    let mut first_operands: Vec<u32> =
        forms.iter().map(|&form| layout.forms.rows[form as usize][0]).collect();
    if is_by_opcode {
        let of_cpus = first_operands.chunks(merged.len().max(1));
        first_operands = of_cpus.flat_map(|own| opcodes.iter().map(|row| own[row[0] as usize])).collect();
    }

    let most_operands =
        model.shapes.iter().map(|it| it.leaves.len() + if it.variadic { MOST_VARIADIC } else { 0 });
    let most_operands = most_operands.fold(PADDED_OPERANDS, usize::max);
    for (name, size) in [
        ("CPU_COUNT", cpus.len()),
        ("OPCODE_COUNT", opcodes.len()),
        ("REGISTER_COUNT", registers.len()),
        ("CONDITION_COUNT", model.predicates.len()),
        ("CLASSES_", merged.len()),
        ("BY_OPCODE_", is_by_opcode.into()),
        ("PADDED_", PADDED_OPERANDS),
        ("MOST_OPERANDS", most_operands),
        ("MEMBERS_", input.tables.room.instructions.clamp(1, MOST_MEMBERS)),
        ("RESERVED_", layout.reserved.max(1)),
        ("FIRST_REGISTER_", FIRST_REGISTER),
        // With none, gcc warns of code that cannot be reached.
        ("COUNTERS_", FIRST_REGISTER + registers.len().max(1)),
        ("ORDERS_", layout.orders.max(1)),
        ("WRITES_", layout.writes.max(1)),
    ]
    .into_iter()
    .chain(layout.ways.sizes())
    {
        _ = writeln!(out, "#define @{name} {size}");
    }
    out.push_str("\n\nstatic const @distance @distances_[] = {\n");
    for distance in &layout.distances {
        let fits = |it: &Distance| stored(Some(it.max)) != 0;
        let figures =
            distance.filter(fits).map_or([-1; 3], |it| [it.min as i32, it.max as i32, it.protection as i32]);
        _ = writeln!(out, "{{{}, {}, {}}},", figures[0], figures[1], figures[2]);
    }
    out.push_str("};\nstatic const double @throughputs_[] = {\n");
    layout.throughputs.iter().for_each(|&bits| _ = writeln!(out, "{:?},", f64::from_bits(bits)));
    out.push_str("0.0};\n");
    text::numbers(out, "cells", layout.cells.rows.as_flattened());
    let latency = |&[cell]: &[u32; 1]| stored(layout.distances[cell as usize].map(|it| it.max));
    text::numbers(out, "latencies", &layout.cells.rows.iter().map(latency).collect::<Vec<_>>());
    text::numbers(out, "first_operands", &first_operands);
    text::numbers(out, "lists", layout.lists.rows.as_flattened());
    text::numbers(out, "forms", &forms);
    text::columns(out, "cpu", ["width", "orders", "shares_width", "is_scalar"], &cpus);
    text::columns(out, "opcode", ["class", "effects", "fixed"], &opcodes);
    text::columns(out, "register", ["pieces", "around", "clears"], &registers);
    let fields = [
        "operands",
        "last",
        "latency",
        "micro_ops",
        "throughput",
        "choices",
        "choice_count",
        "cases",
        "answers",
        "holds",
        "reserves",
        "contested",
    ];
    text::columns(out, "form", fields, &layout.forms.rows);
    let fields = ["flow", "source", "output", "anti", "order", "roles", "read", "written"];
    text::columns(out, "operand", fields, &layout.operands.rows);
    layout.ways.write(out);
}
