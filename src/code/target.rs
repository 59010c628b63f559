//! The machine that some code is for: a CPU of a model, with LLVM's name and features for it.

use super::quirks::Quirks;
use crate::model::{
    BitField, CodeFacts, CpuId, Direction, InstructionId, Leaf, Model, RegisterId, TargetFacts, Type,
};
use crate::runtime::rows::Tables;
use crate::runtime::{Effects, Value};
use crate::source::Name;

pub struct Subtarget<'m> {
    pub model: &'m Model,
    pub facts: &'m TargetFacts,
    pub cpu: CpuId,
    /// LLVM's name for the CPU, and changes to its features such as `+v,-c`. Either may be empty.
    pub processor: &'m str,
    pub attributes: String,
    pub quirks: Quirks,
    pub no_facts: CodeFacts,
}

pub fn physical(value: Value) -> Option<RegisterId> {
    if let Value::Register(register) = value { Some(RegisterId(register.0)) } else { None }
}

impl<'m> Subtarget<'m> {
    /// `name` is what the user called the CPU.
    pub fn new(model: &'m Model, cpu: CpuId, name: &str) -> Self {
        let machine = &model.cpus[cpu].machine;
        // LLVM knows the CPU by one of its processor names, if at all.
        let mut processors =
            machine.processors.iter().filter(|it| it.span != machine.name.span).map(|it| it.name);
        let asked = model.names.find(name).map(|name| model.without_alias(name));
        let processor = processors
            .clone()
            .find(|&name| Some(name) == asked)
            .or_else(|| model.usual_processor(cpu))
            .or(processors.next())
            .or_else(|| Some(model.cpu_settings(cpu).get(None, "Like")?.value.text()?.name))
            .or(machine.base_processor);
        let processor = processor.map_or("", |name| &model.names[name]);
        Subtarget {
            model,
            facts: &model.target,
            cpu,
            processor,
            attributes: model
                .target
                .attributes
                .get(&machine.name.name)
                .map_or(String::new(), |&it| model.names[it].to_owned()),
            quirks: Quirks::default(),
            no_facts: CodeFacts::default(),
        }
    }

    /// The tables that time these instructions.
    pub fn tables(&self, instructions: impl Iterator<Item = InstructionId>) -> Tables {
        crate::tables::pack_for_running(self.model, self.cpu, instructions, self.quirks.unknown_latency)
    }

    /// The processor's own, or else the target's.
    pub fn triple(&self) -> Option<&'m str> {
        let own = self.model.names.find(self.processor).and_then(|name| self.facts.triples.get(&name));
        let of_cpu = self.facts.triples.get(&self.model.cpus[self.cpu].machine.name.name);
        of_cpu.or(own).copied().or(self.facts.triple).map(|triple| &self.model.names[triple])
    }

    pub fn is_type_among(&self, ty: Type, names: &[Name]) -> bool {
        names.iter().any(|&name| &self.model.names[name] == self.model.type_name(ty))
    }

    /// `names` are those of registers or classes.
    pub fn is_among(&self, value: Value, names: &[Name]) -> bool {
        let Some(register) = physical(value) else { return false };
        names.iter().any(|&name| match self.model.register_classes.get(name) {
            Some(class) => class.members.binary_search(&register).is_ok(),
            None => self.model.registers[register].name == name,
        })
    }

    pub fn is_constant(&self, value: Value) -> bool {
        physical(value).is_some_and(|register| self.model.register_traits[register].is_constant)
    }

    pub fn is_optional_result(&self, leaf: &Leaf) -> bool {
        self.is_type_among(leaf.field_type, &self.facts.optional_results)
    }

    pub fn code_facts(&self, id: InstructionId) -> &CodeFacts {
        self.facts.code.get(&id).unwrap_or(&self.no_facts)
    }

    pub fn is_program_counter(&self, value: Value) -> bool {
        self.is_among(value, &self.facts.program_counters)
    }

    /// The operand that holds a register only if the instruction is conditional.
    pub fn condition(&self, id: InstructionId, values: &[Value]) -> Option<Value> {
        let is_condition = |leaf: &Leaf| {
            let is_source = leaf.direction != Direction::Out && !leaf.is_implicit();
            is_source && self.is_type_among(leaf.ty, &self.facts.condition_classes)
        };
        values.get(self.model.shape_of(id).leaves.iter().position(is_condition)?).copied()
    }

    /// An instruction's effects with these operands, which can decide whether it jumps, and whether always.
    pub fn effects(
        &self,
        id: InstructionId,
        values: &[Value],
        mut written: impl Iterator<Item = Value>,
    ) -> Option<Effects> {
        // An import leaves out a clause that would be empty.
        let is_complete = self.facts.is_imported && self.facts.is_reorderable.is_some();
        let stated = self.model.traits_of(id).effects.or(is_complete.then(Effects::default));
        if self.code_facts(id).links && !self.quirks.misses_linking_calls {
            return Some(if written.all(|it| self.is_constant(it)) { Effects::JUMP } else { Effects::CALL });
        }
        let has = |effect| stated.is_some_and(|own| own.contains(effect));
        let jumps = written.any(|register| self.is_program_counter(register));
        if has(Effects::CALL) || !(jumps || has(Effects::BRANCH) || has(Effects::RETURN)) {
            return stated;
        }
        let Effects(own) = stated.unwrap_or_default();
        match self.condition(id, values) {
            None if !jumps => stated,
            None | Some(Value::NoRegister) => Some(Effects(own | Effects::JUMP.0)),
            Some(_) => Some(Effects(own & !(Effects::JUMP.0 | Effects::RETURN.0) | Effects::BRANCH.0)),
        }
    }

    /// Whether it is a part that only pads the registers around it, and so carries no value of its own.
    pub fn is_padding(&self, part: RegisterId) -> bool {
        let name = self.model.registers[part].name;
        self.facts.artificial.contains(&name) && !self.quirks.tracks_artificial_parts
            || self.quirks.misses_shared_bits && self.facts.shared_bits.contains(&name)
    }

    /// Whether it is a register whose parts hold all of its value.
    pub fn is_covered(&self, register: Value) -> bool {
        let Some(register) = physical(register).filter(|_| !self.quirks.misses_covering_parts) else {
            return false;
        };
        !self.model.register_traits[register].parts.is_empty()
            && self.facts.covered.contains(&self.model.registers[register].name)
    }

    /// `None` if the description does not know the feature.
    pub fn has_feature(&self, feature: Name) -> Option<bool> {
        let (names, feature) = (&self.model.names, self.facts.features.get(&feature)?);
        let is_own = |attribute: &&str| attribute.trim_start_matches(['+', '-']) == &names[feature.attribute];
        Some(match self.attributes.split(',').rfind(is_own) {
            Some(attribute) => !attribute.starts_with('-'),
            None => feature.processors.iter().any(|&name| &names[name] == self.processor),
        })
    }

    /// Whether the processor is one of the target's own, and known to be without it.
    pub fn lacks_feature(&self, feature: Name) -> bool {
        let processor = self.model.names.find(self.processor);
        self.has_feature(feature) == Some(false)
            && processor.is_some()
            && self.model.target_settings().get(processor, "Features").is_some()
    }

    /// The result of a function that takes a field out of an immediate.
    pub fn apply(&self, function: &str, value: i64) -> Option<i64> {
        let BitField { shift, mask, flip, offset } =
            *self.facts.bit_fields.get(&self.model.names.find(function)?)?;
        ((value.checked_shr(u32::try_from(shift).ok()?)? & mask) ^ flip).checked_add(offset)
    }
}
