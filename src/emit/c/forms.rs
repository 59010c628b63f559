//! Asks the runtime everything that the header will say of one CPU.

use crate::emit::Input;
use crate::id::{Id, Map, OrderedMap, OrderedSet};
use crate::model::{Directions, InstructionId, Model, PredicateId};
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::ClaimRow;
use crate::runtime::{Cpu, Instruction, Opcode, Protection};
use crate::tables::distances::{Distances, Kinds};
use crate::tables::reservations::{self, Reservation};
use crate::tables::{CaseLists, PackedCase, scalar};

/// Opcodes that no CPU tells apart.
pub struct Classes {
    pub examples: Vec<InstructionId>,
    pub of_opcode: Vec<u32>,
}

impl Classes {
    pub fn new(model: &Model) -> Self {
        let mut examples = OrderedMap::default();
        let mut of_opcode = Vec::new();
        for id in model.instructions.ids() {
            let entry = examples.entry((model.class_of(id), model.pair_group(id)));
            of_opcode.push(entry.index() as u32);
            entry.or_insert(id);
        }
        Classes { examples: examples.into_values().collect(), of_opcode }
    }
}

/// What follows from a list of behaviors, whatever the operands' names.
pub struct Work {
    pub example: InstructionId,
    pub is_supported: bool,
    pub latency: Option<u32>,
    pub micro_ops: Option<u32>,
    pub throughput: Option<f64>,
    pub choices: Option<Vec<Vec<Reservation>>>,
    /// The resource and the phase of each `hold` and `res` that the hardware stalls for.
    pub holds: Vec<[u32; 2]>,
    pub reserves: Vec<[u32; 2]>,
    /// On a scalar CPU, the counter and the length of each claim that can hold up the next instruction.
    pub contested: Vec<[u32; 2]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub kinds: Kinds,
    pub reads: bool,
    pub writes: bool,
    /// On a scalar CPU, the cycles from the issue to the use of its counters.
    pub read_at: i32,
    pub written_at: i32,
}

/// An instruction in all its cases together, or in one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form {
    /// A place in `Tabulated::work`.
    pub work: usize,
    /// The last stands for all further operands.
    pub operands: Vec<Operand>,
    pub answers: Vec<(PredicateId, bool)>,
}

pub struct Tabulated {
    pub distances: Distances,
    pub work: Vec<Work>,
    /// Each is a general form, and then its cases.
    pub groups: OrderedSet<Vec<Form>>,
    pub group_of_class: Vec<usize>,
    /// An instruction of each class whose cases are too many to list.
    pub unlisted: Vec<InstructionId>,
    /// The behaviors of some instruction differ in their micro-ops.
    pub shares_width: bool,
    pub is_scalar: bool,
}

impl Tabulated {
    pub fn new(input: Input, index: usize, classes: &Classes, cases: &CaseLists) -> Self {
        let model = input.model;
        let cpu = Cpu { tables: input.tables, index };
        let mut unlisted = Vec::new();
        let mut cases_of = |id: InstructionId| -> &[PackedCase] {
            match cases.get(&model.class_of(id)) {
                Some(Some(cases)) => cases,
                Some(None) => {
                    unlisted.push(id);
                    &[]
                }
                None => &[],
            }
        };
        let cases: Vec<&[PackedCase]> = classes.examples.iter().map(|&id| cases_of(id)).collect();
        let mut instructions = Vec::new();
        for (id, cases) in classes.examples.iter().zip(&cases) {
            let general = Instruction::from(Opcode(id.0));
            instructions.push(general);
            instructions.extend(cases.iter().map(|case| Instruction { case: case.bodies, ..general }));
        }
        let distances = Distances::new(cpu, &instructions);

        let contested = scalar::contested(cpu);
        let mut work = Vec::new();
        let mut work_of_row = Map::default();
        let mut groups = OrderedSet::default();
        let mut group_of_class = Vec::new();
        let mut next = instructions.iter().zip(&distances.list_of);
        for (&id, cases) in classes.examples.iter().zip(&cases) {
            let mut group = Vec::new();
            let answers = [&[][..]].into_iter().chain(cases.iter().map(|case| &case.answers[..]));
            for (answers, (&instruction, &list)) in answers.zip(next.by_ref()) {
                let resolved = cpu.resolve(instruction);
                let row = resolved.map_or(0, |resolved| resolved.row);
                let place = *work_of_row.entry(row).or_insert_with(|| {
                    work.push(Work::new(cpu, instruction, contested));
                    work.len() - 1
                });
                let operand = |(at, &kinds): (usize, &Kinds)| {
                    let Directions { reads, writes } = Directions::of(model, input.cpus[index], id, at);
                    let scalar = resolved.filter(|_| contested.is_some());
                    let cycles =
                        |is_used: bool, cycles: Option<i64>| cycles.filter(|_| is_used).unwrap_or(0) as i32;
                    let read_at = cycles(reads, scalar.and_then(|it| it.read_at(at)));
                    let written_at = cycles(writes, scalar.and_then(|it| it.written_at(at)));
                    Operand { kinds, reads, writes, read_at, written_at }
                };
                let mut operands: Vec<_> =
                    distances.lists[list as usize].iter().enumerate().map(operand).collect();
                operands.extend((!model.shape_of(id).variadic).then(Operand::default));
                group.push(Form { work: place, operands, answers: answers.to_vec() });
            }
            group_of_class.push(groups.insert_full(group).0);
        }
        let differs = |ways: &Vec<Reservation>| {
            ways.iter().any(|it| (it.micro_ops, it.flags) != (ways[0].micro_ops, ways[0].flags))
        };
        let shares_width = work.iter().flat_map(|work| &work.choices).any(|choices| differs(&choices[0]));
        Tabulated {
            distances,
            work,
            groups,
            group_of_class,
            unlisted,
            shares_width,
            is_scalar: contested.is_some(),
        }
    }
}

impl Work {
    fn new(cpu: Cpu, instruction: Instruction, contested: Option<u64>) -> Self {
        let mut work = Work {
            example: InstructionId::new(instruction.opcode.index()),
            is_supported: cpu.supports(instruction),
            latency: cpu.latency(instruction),
            micro_ops: cpu.micro_ops(instruction),
            throughput: cpu.reciprocal_throughput(instruction),
            choices: reservations::choices(cpu, instruction, cpu.waits_for_buffered_units()),
            holds: Vec::new(),
            reserves: Vec::new(),
            contested: Vec::new(),
        };
        let Some(resolved) = cpu.resolve(instruction) else { return work };
        resolved.each_possible_case(&mut |case| {
            resolved.each_claim(case, &mut |claim, _| work.add_wait(&resolved, claim))
        });
        if let Some(contested) = contested {
            // Where this fails there are no choices either.
            _ = resolved.each_contested(contested, &mut |counter, cycles| {
                work.contested.push([counter as u32, cycles])
            });
        }
        work
    }

    fn add_wait(&mut self, resolved: &Resolved, claim: ClaimRow) {
        let list = match claim.kind {
            _ if claim.protection != Protection::Protected as usize => return,
            ClaimRow::HOLD => &mut self.holds,
            ClaimRow::RES => &mut self.reserves,
            _ => return,
        };
        match resolved.phase(claim.phase).and_then(|phase| u32::try_from(phase).ok()) {
            Some(phase) => {
                list.extend(resolved.cpu.tables.numbers.words(claim.members).iter().map(|&it| [it, phase]))
            }
            None => self.choices = None,
        }
    }
}
