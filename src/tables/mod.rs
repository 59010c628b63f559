//! Packs the model into the shared rows that `runtime` reads.

mod bodies;
pub mod distances;
mod extent;
mod facts;
mod gates;
mod nodes;
mod pool;
mod quick;
mod ready;
pub mod reservations;
pub mod scalar;

use crate::id::{Id, IdVec, Map, OrderedSet, Set};
use crate::model::{
    BehaviorId, Cpu, CpuId, Direction, InstructionId, Leaf, Machine, Model, PredicateId, Registers,
    SchedClass, SchedClassId, Type, UnitKind,
};
use crate::runtime::rows::*;
use crate::source::Name;
use extent::Extent;
use pool::{Pool, Words};

#[derive(Default)]
struct Packer {
    tables: Tables,
    /// `None` unless the tables are for running code.
    running: Option<Running>,
    names: Map<String, usize>,
    operand_names: Map<Name, usize>,
    constants: OrderedSet<i64>,
    tags: OrderedSet<Name>,
    register_lists: Map<Registers, usize>,
    cpus: Pool<CpuRow>,
    units: Pool<UnitRow>,
    forwards: Pool<ForwardRow>,
    slots: Pool<SlotRow>,
    kinds: Pool<KindRow>,
    register_files: Pool<RegisterFileRow>,
    renamings: Pool<RenamingRow>,
    idioms: Pool<IdiomRow>,
    pairs: Pool<PairRow>,
    traits: Pool<TraitsRow>,
    ties: Pool<TieRow>,
    classes: Pool<ClassRow>,
    operands: Pool<OperandRow>,
    bodies: Pool<BodyRow>,
    rests: Pool<RestRow>,
    arms: Pool<ArmRow>,
    accesses: Pool<AccessRow>,
    fus: Pool<FusRow>,
    busy: Pool<BusyRow>,
    claims: Pool<ClaimRow>,
    attributes: Pool<AttributeRow>,
    value_sets: Pool<ValueSetRow>,
    constraints: Pool<ConstraintRow>,
    registers: Pool<RegisterRow>,
    register_classes: Pool<RegisterClassRow>,
    nodes: Pool<NodeRow>,
    numbers: Pool<NumberRow>,
    name_lists: Pool<NumberRow>,
}

/// Opcodes, registers, operands and units keep their numbers; CPUs are numbered as in `cpus`.
pub fn pack(model: &Model, cpus: &[CpuId]) -> Tables {
    let mut tables = pack_rows(model, cpus, None, None);
    gates::add(&mut tables);
    tables.ready = ready::of_all_cpus(&tables);
    quick::add(&mut tables);
    tables
}

/// For all CPUs, where no distance will be asked: the matrices take a step for each pair of unlike operands.
#[cfg(feature = "cli")]
pub fn pack_without_matrices(model: &Model) -> Tables {
    pack_rows(model, &Vec::from_iter(model.cpus.ids()), None, None)
}

/// In tables for running code, the operand number of an `@0` that names no operand.
pub const FIRST_SURPLUS: usize = 1 << 20;

struct Running {
    behaviors: Set<BehaviorId>,
    unknown_phase: Option<i32>,
    /// What stands for it. With `None` such a write has the default latency.
    substitute: Option<i32>,
}

/// Tables for running some instructions on one CPU. All others have no behavior there, and so no say in any figure
/// of the CPU.
pub fn pack_for_running(
    model: &Model,
    cpu: CpuId,
    instructions: impl Iterator<Item = InstructionId>,
    unknown_latency: Option<u32>,
) -> Tables {
    let own = &model.cpus[cpu];
    let running = Running {
        behaviors: instructions.flat_map(|id| own.row(model.class_of(id))).copied().collect(),
        unknown_phase: own.machine.phases.get(&Name::UNKNOWN_PHASE).map(|phase| phase.value),
        substitute: unknown_latency.map(|cycles| own.machine.first_execute + cycles as i32 - 1),
    };
    pack_rows(model, &[cpu], None, Some(running))
}

/// One case of an instruction, which `Instruction::case` can stand for.
#[derive(Clone)]
pub struct PackedCase {
    pub answers: Vec<(PredicateId, bool)>,
    pub bodies: u32,
}

/// For each class that has conditions on one CPU; `None` if its cases are too many.
pub type CaseLists = Map<SchedClassId, Option<Vec<PackedCase>>>;

/// The same without the matrices, but with each CPU's cases.
pub fn pack_with_cases(model: &Model, cpus: &[CpuId]) -> (Tables, Vec<CaseLists>) {
    let mut cases = Vec::new();
    (pack_rows(model, cpus, Some(&mut cases), None), cases)
}

fn pack_rows(
    model: &Model,
    cpus: &[CpuId],
    mut cases: Option<&mut Vec<CaseLists>>,
    running: Option<Running>,
) -> Tables {
    let wanted = running.as_ref().map(|it| it.behaviors.clone());
    let mut packer =
        Packer { running, rests: Pool::with_blank(), fus: Pool::with_blank(), ..Packer::default() };
    model.instructions.ids().for_each(|id| _ = packer.push_name(model.instruction_name(id)));
    model.registers.iter().for_each(|&register| _ = packer.push_name(model.text(register)));
    let shapes = model.shapes.map(|shape| {
        let names: Words =
            shape.leaves.iter().map(|leaf| packer.operand_name(model, leaf.path) as u32).collect();
        let class = ClassRow {
            operands: packer.operands.list(shape.leaves.iter().map(operand)),
            variadic: shape.variadic.into(),
        };
        (packer.name_lists.numbers(&names) as u32, class)
    });
    let operand_classes = model.shapes.map(|shape| {
        let class = |leaf: &Leaf| match (leaf.ty, leaf.field_type) {
            (_, Type::Register(register)) => model.register_classes.len() + register.index() + 1,
            (Type::Class(class), _) => class.index() + 1,
            _ => 0,
        };
        packer.name_lists.indices(shape.leaves.iter().map(class)) as u32
    });
    for class in model.register_classes.iter() {
        let name = packer.name(model.text(class.name));
        let registers = packer.numbers.indices(class.members.iter().map(|register| register.index()));
        packer.register_classes.push(RegisterClassRow { name, registers });
    }
    packer.register_traits(model);
    packer.instruction_traits(model);
    let mut rows = Vec::new();
    let mut columns = Vec::new();
    let pack_cpus = || {
        for &cpu in cpus {
            rows.push(packer.machine(model, &model.cpus[cpu].machine));
            columns.push(packer.behaviors(model, &model.cpus[cpu]));
            if let Some(cases) = &mut cases {
                cases.push(packer.case_lists(model, &model.cpus[cpu]));
            }
        }
    };
    // The pools are shared, so packing takes one thread. These need none of them.
    let mut by_name: Vec<u32> = model.instructions.ids().map(|id| id.0).collect();
    let measure = || {
        if wanted.is_none() {
            // A list is often in order already, which this sort notices.
            by_name.sort_by_key(|&opcode| model.instruction_name(InstructionId(opcode)));
        }
        let is_wanted = |id| wanted.as_ref().is_none_or(|all| all.contains(&id));
        cpus.iter().map(|&cpu| Extent::of(model, &model.cpus[cpu], is_wanted)).collect::<Vec<_>>()
    };
    let ((), extents) = rayon::join(pack_cpus, measure);
    for (row, extent) in rows.into_iter().zip(extents) {
        packer.cpus.push(extent.complete(row, &mut packer.tables.room));
    }
    // Classes that differ only in the names and types of their operands become one.
    let mut merged = Map::default();
    merged.reserve(model.classes.len());
    let mut firsts = Vec::new();
    let mut merge = |(id, class): (SchedClassId, &SchedClass)| {
        let rows: Box<[u32]> = columns.iter().map(|column| column[id]).collect();
        *merged.entry((shapes[class.shape].1, rows)).or_insert_with(|| {
            firsts.push(id);
            packer.classes.push(shapes[class.shape].1) as u32
        })
    };
    let classes: IdVec<SchedClassId, u32> = model.classes.entries().map(&mut merge).collect();
    Tables {
        register_count: model.registers.len(),
        opcodes_by_name: by_name.into_iter().collect(),
        operand_names: model.instructions.iter().map(|instruction| shapes[instruction.shape].0).collect(),
        operand_classes: model.instructions.iter().map(|it| operand_classes[it.shape]).collect(),
        opcode_classes: model.class_of.iter().map(|&class| classes[class]).collect(),
        behaviors: columns.iter().flat_map(|column| firsts.iter().map(|&class| column[class])).collect(),
        constants: packer.constants.into_iter().collect(),
        cpus: packer.cpus.finish(),
        units: packer.units.finish(),
        forwards: packer.forwards.finish(),
        slots: packer.slots.finish(),
        kinds: packer.kinds.finish(),
        register_files: packer.register_files.finish(),
        renamings: packer.renamings.finish(),
        idioms: packer.idioms.finish(),
        pairs: packer.pairs.finish(),
        pair_groups: model.pair_groups.iter().map(|group| group.0).collect(),
        traits: packer.traits.finish(),
        ties: packer.ties.finish(),
        classes: packer.classes.finish(),
        operands: packer.operands.finish(),
        bodies: packer.bodies.finish(),
        rests: packer.rests.finish(),
        arms: packer.arms.finish(),
        accesses: packer.accesses.finish(),
        fus: packer.fus.finish(),
        busy: packer.busy.finish(),
        claims: packer.claims.finish(),
        attributes: packer.attributes.finish(),
        value_sets: packer.value_sets.finish(),
        constraints: packer.constraints.finish(),
        registers: packer.registers.finish(),
        register_classes: packer.register_classes.finish(),
        nodes: packer.nodes.finish(),
        numbers: packer.numbers.finish(),
        name_lists: packer.name_lists.finish(),
        ..packer.tables
    }
}

pub fn signed_field(value: i32) -> usize {
    ((value << 1) ^ (value >> 31)) as u32 as usize
}

fn optional_field(index: Option<usize>) -> usize {
    index.map_or(0, |index| index + 1)
}

fn flags<const N: usize>(flags: [(bool, usize); N]) -> usize {
    flags.iter().map(|&(set, flag)| if set { flag } else { 0 }).sum()
}

fn operand(leaf: &Leaf) -> OperandRow {
    OperandRow {
        flags: flags([
            (leaf.direction == Direction::In, OperandRow::IN),
            (leaf.direction == Direction::Out, OperandRow::OUT),
        ]),
    }
}

impl Packer {
    fn push_name(&mut self, name: &str) -> usize {
        self.tables.text.push_str(name);
        self.tables.name_ends.push(self.tables.text.len() as u32);
        self.tables.name_ends.len() - 1
    }

    fn name(&mut self, name: &str) -> usize {
        self.names.get(name).copied().unwrap_or_else(|| {
            let index = self.push_name(name);
            self.names.insert(name.to_owned(), index);
            index
        })
    }

    fn constant(&mut self, value: i64) -> usize {
        self.constants.insert_full(value).0
    }

    fn operand_name(&mut self, model: &Model, path: Name) -> usize {
        self.operand_names.get(&path).copied().unwrap_or_else(|| {
            let index = self.name(&model.names[path]);
            *self.operand_names.entry(path).or_insert(index)
        })
    }

    fn machine(&mut self, model: &Model, machine: &Machine) -> CpuRow {
        let mut forwards = machine.units.map(|_| Vec::new());
        for (&(from, to), forward) in machine.forwards.iter().filter(|(_, forward)| forward.cycles != 0) {
            forwards[from].push(ForwardRow { consumer: to.index(), cycles: signed_field(forward.cycles) });
        }
        let unit = |(id, unit): (_, &crate::model::Unit)| UnitRow {
            name: self.name(&machine.unit_name(&model.names, id)),
            reserved: unit.reserved.into(),
            slots: self.numbers.indices(unit.slots.iter().map(|slot| slot.index())),
            needs_all_slots: unit.needs_all_slots.into(),
            forwards: self.forwards.list(forwards[id].iter().copied()),
        };
        let units: Vec<_> = machine.units.entries().map(unit).collect();
        let slot = |id| SlotRow {
            name: self.name(&machine.slot_name(&model.names, id)),
            phase: machine.slots[id].phase as usize,
        };
        let slots: Vec<_> = machine.slots.ids().map(slot).collect();
        let kind = |kind: &UnitKind| KindRow {
            name: self.name(model.text(kind.name)),
            instances: self.numbers.indices(kind.instances.iter().map(|unit| unit.index())),
            buffer: optional_field(kind.buffer.map(|size| size as usize)),
            parent: optional_field(kind.parent.map(Id::index)),
            is_group: (!kind.members.is_empty() && kind.complete).into(),
        };
        let kinds: Vec<_> = machine.kinds.iter().map(kind).collect();
        let resources: Vec<_> =
            machine.resources.iter().map(|resource| self.name(&resource.full_name(&model.names))).collect();
        let processors: Vec<_> = machine.processors.iter().map(|&name| self.name(model.text(name))).collect();
        let pairs = machine.pair_distances.iter().map(|(&(hazard, earlier, later), stated)| PairRow {
            hazard: hazard as usize,
            earlier: earlier.index(),
            later: later.index(),
            cycles: stated.cycles as usize,
        });
        CpuRow {
            pairs: self.pairs.list(pairs),
            name: self.name(model.cpu_name(machine.cpu)),
            processors: self.numbers.indices(processors),
            first_execute: machine.first_execute as usize,
            load_latency: machine.load_latency as usize,
            high_latency: machine.high_latency as usize,
            issue_width: machine.issue_width as usize,
            reorder_buffer: machine.reorder_buffer as usize,
            itineraries: machine.itineraries.into(),
            is_from_llvm: machine.is_from_llvm.into(),
            units: self.units.list(units),
            slots: self.slots.list(slots),
            resources: self.numbers.indices(resources),
            kinds: self.kinds.list(kinds),
            ..self.out_of_order(model, machine)
        }
    }

    /// Each class's list of bodies.
    fn behaviors(&mut self, model: &Model, cpu: &Cpu) -> IdVec<SchedClassId, u32> {
        let mut bodies: IdVec<BehaviorId, Option<u32>> = IdVec::default();
        for (id, behavior) in cpu.behaviors.entries() {
            let is_wanted = self.running.as_ref().is_none_or(|it| it.behaviors.contains(&id));
            bodies.push(is_wanted.then(|| self.behavior(model, behavior) as u32));
        }
        let mut alone = cpu.behaviors.map(|_| None);
        let list = |class| match *cpu.row(class) {
            [only] => *alone[only].get_or_insert_with(|| self.bodies.numbers(bodies[only].as_slice()) as u32),
            // Running code is explained by the model's behaviors, so there they keep their positions.
            ref row if self.running.is_some() => {
                self.bodies.numbers(&row.iter().filter_map(|&behavior| bodies[behavior]).collect::<Words>())
                    as u32
            }
            ref row => {
                let distinct: OrderedSet<u32> = row.iter().filter_map(|&behavior| bodies[behavior]).collect();
                self.bodies.numbers(&distinct.into_iter().collect::<Words>()) as u32
            }
        };
        model.classes.ids().map(list).collect()
    }
}
