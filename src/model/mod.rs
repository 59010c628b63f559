//! The resolved machine, which every output reads. It holds no syntax tree.
//!
//! `resolve` and `specialize` fill it in. Its spans serve messages, and identify nothing.

mod behavior;
mod cases;
mod code_facts;
mod condition;
#[cfg(feature = "cli")]
pub mod coverage;
mod directions;
mod display;
mod distance;
mod formula;
mod fusion;
mod ids;
mod machine;
mod operands;
mod out_of_order;
mod outline;
#[cfg(feature = "cli")]
mod processors;
mod registers;
mod settings;
mod table;
mod target;
mod traits;
mod vocabulary;

pub use behavior::*;
pub use cases::*;
pub use code_facts::*;
pub use condition::*;
pub use directions::Directions;
pub use display::Spelling;
pub use distance::*;
pub use formula::*;
pub use fusion::*;
pub use ids::*;
pub use machine::*;
pub use operands::*;
pub use out_of_order::*;
pub use outline::*;
pub use registers::*;
pub use settings::*;
pub use table::Table;
pub use target::*;
pub use traits::*;
pub use vocabulary::*;

use crate::id::IdVec;
use crate::source::{Ident, Name, Names};
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Model {
    pub names: Arc<Names>,
    pub family: Option<Ident>,
    /// The top-level `llvm { }` blocks as written, for TableGen and JSON. What changes a result is in `target`.
    pub settings: Vec<Setting>,
    pub target: Arc<TargetFacts>,
    pub registers: Table<RegisterId, Ident>,
    pub register_traits: Arc<RegisterTraits>,
    /// Look-up by name finds only the global ones.
    pub register_classes: Table<ClassId, RegisterClass>,
    pub operand_types: IdVec<OperandTypeId, Ident>,
    pub predicates: IdVec<PredicateId, Ident>,
    pub shapes: Arc<IdVec<ShapeId, Shape>>,
    pub instructions: Table<InstructionId, Instruction>,
    pub traits: IdVec<TraitsId, Traits>,
    pub class_of: IdVec<InstructionId, SchedClassId>,
    pub classes: IdVec<SchedClassId, SchedClass>,
    /// Empty if no CPU states a distance for a pair.
    pub pair_groups: IdVec<InstructionId, PairGroup>,
    pub cpus: IdVec<CpuId, Cpu>,
}

#[derive(Clone, Debug)]
pub struct RegisterClass {
    pub name: Ident,
    /// Sorted.
    pub members: Vec<RegisterId>,
    /// The CPU that declares it, if it is not global.
    pub cpu: Option<CpuId>,
}

#[derive(Debug)]
pub struct Instruction {
    pub name: Ident,
    pub shape: ShapeId,
    pub traits: TraitsId,
}

/// Instructions that behave alike on every CPU.
#[derive(Debug)]
pub struct SchedClass {
    pub shape: ShapeId,
    /// Never empty.
    pub members: Vec<InstructionId>,
    /// The target's classes that they list. Empty unless some CPU times classes.
    pub listed: Arc<[ListedClass]>,
}

/// A `SchedWrite` or a `SchedRead`.
#[derive(Clone, Copy, Debug)]
pub struct ListedClass {
    pub name: Name,
    pub writes: bool,
}

/// One of the target's classes on its own, as if an instruction listed nothing else, for its first result or source.
#[derive(Debug)]
pub struct ClassTiming {
    pub class: ListedClass,
    pub behavior: Behavior,
    /// It is the same for every instruction: it has no `if`, names no operand and claims no resource.
    pub is_plain: bool,
}

#[derive(Debug)]
pub struct Cpu {
    pub machine: Machine,
    pub behaviors: IdVec<BehaviorId, Behavior>,
    /// Each class's part of `row_items`.
    pub rows: IdVec<SchedClassId, Range<u32>>,
    pub row_items: Vec<BehaviorId>,
    /// Only in a model that is made for TableGen.
    pub class_timings: Vec<ClassTiming>,
    /// Likewise.
    pub outline: Outline,
}

impl Cpu {
    /// The alternative behaviors of a class; empty if the CPU does not support it.
    pub fn row(&self, class: SchedClassId) -> &[BehaviorId] {
        let row = &self.rows[class];
        &self.row_items[row.start as usize..row.end as usize]
    }

    pub fn behaviors_of(&self, class: SchedClassId) -> impl Iterator<Item = &Behavior> + Clone {
        self.row(class).iter().map(|&id| &self.behaviors[id])
    }
}

impl Model {
    pub fn text(&self, ident: Ident) -> &str {
        self.names.text(ident)
    }

    pub fn instruction_name(&self, id: InstructionId) -> &str {
        self.text(self.instructions[id].name)
    }

    pub fn cpu_name(&self, id: CpuId) -> &str {
        self.text(self.cpus[id].machine.name)
    }

    pub fn type_name(&self, ty: Type) -> &str {
        match ty {
            Type::Operand(id) => self.text(self.operand_types[id]),
            Type::Class(id) => self.text(self.register_classes[id].name),
            Type::Register(id) => self.text(self.registers[id]),
            Type::Any => "_",
        }
    }

    pub fn class_of(&self, instruction: InstructionId) -> SchedClassId {
        self.class_of[instruction]
    }

    pub fn shape_of(&self, instruction: InstructionId) -> &Shape {
        &self.shapes[self.instructions[instruction].shape]
    }

    pub fn traits_of(&self, instruction: InstructionId) -> &Traits {
        &self.traits[self.instructions[instruction].traits]
    }

    pub fn class_shape(&self, class: SchedClassId) -> &Shape {
        &self.shapes[self.classes[class].shape]
    }

    pub fn pair_group(&self, instruction: InstructionId) -> Option<PairGroup> {
        self.pair_groups.get(instruction.0 as usize).copied()
    }

    pub fn stated_distance(
        &self,
        cpu: CpuId,
        hazard: Hazard,
        earlier: InstructionId,
        later: InstructionId,
    ) -> Option<StatedDistance> {
        let key = (hazard, self.pair_group(earlier)?, self.pair_group(later)?);
        self.cpus[cpu].machine.pair_distances.get(&key).copied()
    }

    pub fn target_settings(&self) -> Settings<'_> {
        Settings { names: &self.names, all: &self.settings }
    }

    /// The processor that a name stands for, if the target's `AliasOf` makes it another's.
    pub fn without_alias(&self, processor: Name) -> Name {
        self.target.aliases.get(&processor).copied().unwrap_or(processor)
    }

    pub fn cpu_settings(&self, cpu: CpuId) -> Settings<'_> {
        Settings { names: &self.names, all: &self.cpus[cpu].machine.settings }
    }

    pub fn members<'a>(&'a self, registers: &'a Registers) -> &'a [RegisterId] {
        match registers {
            Registers::Class(class) => &self.register_classes[*class].members,
            Registers::One(register) => std::slice::from_ref(register),
        }
    }

    pub fn registers_name(&self, registers: Registers) -> &str {
        self.type_name(match registers {
            Registers::Class(class) => Type::Class(class),
            Registers::One(register) => Type::Register(register),
        })
    }

    /// The operand that a user means by a name, a path or an index. `verb` decides between the two
    /// entries of an implicit register.
    pub fn operand_named(&self, instruction: InstructionId, text: &str, verb: Verb) -> Option<usize> {
        let shape = self.shape_of(instruction);
        let text = text.strip_prefix('$').unwrap_or(text);
        if let Ok(index) = text.parse() {
            return (index < shape.leaves.len() || shape.variadic).then_some(index);
        }
        let mut named = shape.named(self.names.find(text)?);
        let admitting = named.clone().find(|(_, leaf)| leaf.admits(Some(verb)));
        admitting.or(named.next()).map(|(index, _)| index as usize)
    }
}

/// Look-up of what a user names.
impl Model {
    /// By its own name, or else by a processor name.
    pub fn cpu_named(&self, name: &str) -> Option<CpuId> {
        let name = self.without_alias(self.names.find(name)?);
        let machines = || self.cpus.iter().map(|cpu| &cpu.machine);
        let by_processor =
            || machines().find(|machine| machine.processors.iter().any(|own| own.name == name));
        machines().find(|machine| machine.name.name == name).or_else(by_processor).map(|machine| machine.cpu)
    }

    pub fn instruction_named(&self, name: &str) -> Option<InstructionId> {
        self.instructions.find(self.names.find(name)?)
    }
}
