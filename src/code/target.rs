//! What the top-level `llvm { }` blocks say of a target's code.

use crate::id::Map;
use crate::model::{Direction, InstructionId, Leaf, Model, SettingValue};
use crate::runtime::{Effects, Value};
use crate::source::{Ident, Name};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    owner: Name,
    key: Name,
}

pub struct TargetFacts<'a> {
    pub model: &'a Model,
    by_owner: Map<Key, &'a SettingValue>,
    /// The operand types that are results wherever they stand.
    optional_results: &'a [Ident],
    condition_classes: &'a [Ident],
    /// The program counters.
    counters: &'a [Ident],
    /// The registers in LLVM's order, from 1. Empty where `llvm-mc` prints their names.
    pub register_numbers: &'a [Ident],
    /// The parts that stand for an overlap of which LLVM's sub-registers say nothing.
    pub shared_bits: &'a [Ident],
    /// The instructions whose `...(O)` LLVM does not declare.
    pub undeclared_results: &'a [Ident],
    /// The major version of the LLVM that it was imported from.
    pub version: Option<i64>,
    /// LLVM's name for the CPU that the code is for, and changes to its features. Either may be empty.
    pub processor: &'a str,
    pub attributes: String,
}

impl<'a> TargetFacts<'a> {
    pub fn new(model: &'a Model) -> Self {
        let settings = model.target_settings();
        let mut by_owner = Map::default();
        for setting in settings.all {
            if let Some(owner) = setting.owner {
                by_owner.insert(Key { owner: owner.name, key: setting.key.name }, &setting.value);
            }
        }
        let list = |key| match settings.get(None, key).map(|setting| &setting.value) {
            Some(SettingValue::List(names)) => &names[..],
            _ => &[],
        };
        TargetFacts {
            model,
            by_owner,
            optional_results: list("OptionalResults"),
            condition_classes: list("ConditionClasses"),
            counters: list("ProgramCounters"),
            register_numbers: list("RegisterNumbers"),
            shared_bits: list("SharedBits"),
            undeclared_results: list("UndeclaredResults"),
            version: settings.number(None, "Version"),
            processor: "",
            attributes: String::new(),
        }
    }

    pub fn get(&self, owner: Name, key: &str) -> Option<&'a SettingValue> {
        self.by_owner.get(&Key { owner, key: self.model.names.find(key)? }).copied()
    }

    pub fn number(&self, owner: Name, key: &str) -> Option<i64> {
        self.get(owner, key)?.number(&self.model.names)
    }

    pub fn list(&self, owner: Name, key: &str) -> Option<&'a [Ident]> {
        if let SettingValue::List(names) = self.get(owner, key)? { Some(names) } else { None }
    }

    /// The processor's own, or else the target's.
    pub fn triple(&self, processor: &str) -> Option<&'a str> {
        let model = self.model;
        let own = model.names.find(processor).and_then(|processor| self.get(processor, "Triple"));
        match own.or(model.target_settings().get(None, "Triple").map(|setting| &setting.value))? {
            SettingValue::Text(triple) => Some(model.text(*triple)),
            _ => None,
        }
    }

    pub fn is_optional_result(&self, leaf: &Leaf) -> bool {
        self.optional_results
            .iter()
            .any(|name| self.model.text(*name) == self.model.type_name(leaf.field_type))
    }

    /// Whether `...(O)` or `OptionalResults` make a result of an operand.
    pub fn is_result_anyway(&self, id: InstructionId, index: usize) -> bool {
        let shape = self.model.shape_of(id);
        shape.leaves.get(index).map_or(shape.has_variadic_results, |leaf| self.is_optional_result(leaf))
    }

    /// An instruction's effects with these operands, which on ARM decide whether it jumps, and whether always.
    pub fn effects<'n>(
        &self,
        id: InstructionId,
        values: &[Value],
        mut written: impl Iterator<Item = &'n str>,
    ) -> Option<Effects> {
        let model = self.model;
        let stated = model.traits_of(id).effects;
        let has = |effect| stated.is_some_and(|own| own.contains(effect));
        let is_among = |names: &[Ident], name: &str| names.iter().any(|&it| model.text(it) == name);
        let jumps = written.any(|register| is_among(self.counters, register));
        if has(Effects::CALL) || !(jumps || has(Effects::BRANCH) || has(Effects::RETURN)) {
            return stated;
        }
        let is_condition = |leaf: &Leaf| {
            let is_source = leaf.direction != Direction::Out && !leaf.is_implicit();
            is_source && is_among(self.condition_classes, model.type_name(leaf.ty))
        };
        let condition = model.shape_of(id).leaves.iter().position(is_condition).and_then(|at| values.get(at));
        let Effects(own) = stated.unwrap_or_default();
        match condition {
            None if !jumps => stated,
            None | Some(Value::NoRegister) => Some(Effects(own | Effects::JUMP.0)),
            Some(_) => Some(Effects(own & !(Effects::JUMP.0 | Effects::RETURN.0) | Effects::BRANCH.0)),
        }
    }

    /// Whether the processor has a feature, once `attributes` such as `+v,-c` are applied. `None` if the
    /// description does not know the feature.
    pub fn has_feature(&self, feature: Name) -> Option<bool> {
        let SettingValue::Text(own) = self.get(feature, "Attribute")? else { return None };
        let is_own = |attribute: &&str| attribute.trim_start_matches(['+', '-']) == self.model.text(*own);
        if let Some(attribute) = self.attributes.split(',').rfind(is_own) {
            return Some(!attribute.starts_with('-'));
        }
        let having = self.list(feature, "Processors").unwrap_or_default();
        Some(having.iter().any(|name| self.model.text(*name) == self.processor))
    }
}
