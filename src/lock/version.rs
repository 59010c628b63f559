//! Today's rules, bound to one list of instructions.

use super::Interface;
use crate::id::OrderedSet;
use crate::model::{CpuId, InstructionId, Model, Target, Type, Verb};
use crate::resolve::{Program, Purpose};
use crate::source::{FileId, Name, Sources, Span};
use crate::specialize::Expansion;

/// The versions of one comparison share their names, and the spans of their rules.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
    pub expansion: &'a Expansion,
    pub model: &'a Model,
    /// The file that was made from a lock, in the old version.
    pub lock: Option<FileId>,
}

/// A class that an instruction lists, on one operand.
#[derive(Clone, Copy, PartialEq)]
pub struct OperandClass {
    pub class: Name,
    pub verb: Verb,
    pub operand: Target,
}

impl<'a> Version<'a> {
    pub fn text(self, name: Name) -> &'a str {
        &self.program.names[name]
    }

    pub fn is_locked(self, span: Span) -> bool {
        Some(span.file) == self.lock
    }

    pub fn supports(self, cpu: CpuId, id: InstructionId) -> bool {
        !self.model.cpus[cpu].row(self.model.class_of(id)).is_empty()
    }

    /// Whether no CPU times it, and no override says that one lacks it.
    pub fn is_left_out(self, id: InstructionId) -> bool {
        let subunits = &self.expansion.ties.classes[self.model.class_of(id)].subunits;
        !subunits.iter().any(|&it| matches!(self.program.purposes[it], Purpose::Override { .. }))
            && !self.model.cpus.ids().any(|cpu| self.supports(cpu, id))
    }

    pub fn operand_classes(self, id: InstructionId) -> Vec<OperandClass> {
        let mut all = Vec::new();
        for listed in self.program.listed_classes(id) {
            for reference in &listed.operands {
                if let Ok(operand) =
                    self.program.shape_of(id).find(self.program, reference, Some(listed.verb))
                {
                    all.push(OperandClass { class: listed.class.name, verb: listed.verb, operand });
                }
            }
        }
        all
    }

    /// The subunits and the classes that an instruction lists.
    pub fn class_names(self, id: InstructionId) -> Vec<Name> {
        let subunits = self.program.instructions[id].syntax.subunits.iter().map(|it| it.name);
        subunits.chain(self.program.listed_classes(id).map(|it| it.class.name)).collect()
    }

    pub fn type_name(self, ty: Type) -> Option<Name> {
        match ty {
            Type::Operand(id) => Some(self.model.operand_types[id].name),
            Type::Class(id) => Some(self.model.register_classes[id].name.name),
            Type::Register(id) => Some(self.model.registers[id].name),
            Type::Any => None,
        }
    }

    /// The registers, register classes and operand types of the interface.
    pub fn declared_types(self) -> OrderedSet<Name> {
        if self.lock.is_none() {
            return Interface::types(self.program).filter_map(|ty| self.type_name(ty)).collect();
        }
        let classes = self.model.register_classes.iter().map(|class| &class.name);
        let all = self.model.registers.iter().chain(classes).chain(self.model.operand_types.iter());
        all.filter(|it| self.is_locked(it.span)).map(|it| it.name).collect()
    }

    /// Sorted.
    pub fn classes_holding(self, register: Name) -> Vec<&'a str> {
        let id = self.model.registers.find(register);
        let holding =
            self.model.register_classes.iter().filter(|class| class.members.iter().any(|&it| Some(it) == id));
        let mut names: Vec<&str> = holding.map(|class| self.model.text(class.name)).collect();
        names.sort_unstable();
        names
    }
}
