//! The instructions that can be timed, and what each of their operands is for.

use super::sets::{InstructionSet, Operand, Role, starts_with_any};
use crate::id::{Map, OrderedSet};
use crate::model::{Direction, InstructionId, Leaf, Model, RegisterId, Type};
use crate::runtime::{Effects, Register, Value};
use smallvec::SmallVec;
use std::cell::RefCell;

/// An instruction, or one of its variants.
pub struct Form<'m> {
    pub opcode: InstructionId,
    /// The instruction that its rules are to name: itself, or its pseudo for the benchmarks' mode.
    pub timed_as: InstructionId,
    /// A place in the instruction set's `variants`.
    pub variant: Option<usize>,
    /// The features that it requires.
    pub needs: &'m str,
    pub dialect: u8,
    pub loads: bool,
    pub stores: bool,
    /// By flattened operand.
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Result {
        bank: usize,
    },
    Source {
        bank: usize,
    },
    /// A source that is the register of this result.
    Tied {
        bank: usize,
        result: usize,
    },
    /// `entry` is a place in the bank's `implicit`.
    Implicit {
        bank: usize,
        entry: usize,
        register: RegisterId,
        is_result: bool,
    },
    Base(RegisterId),
    Offset {
        first: i64,
        step: i64,
    },
    Fixed(Value),
    Ambient,
}

impl Slot {
    pub fn bank(self) -> Option<usize> {
        match self {
            Slot::Result { bank }
            | Slot::Source { bank }
            | Slot::Tied { bank, .. }
            | Slot::Implicit { bank, .. } => Some(bank),
            Slot::Base(_) => Some(0),
            Slot::Offset { .. } | Slot::Fixed(_) | Slot::Ambient => None,
        }
    }

    pub fn is_result(self) -> bool {
        matches!(self, Slot::Result { .. } | Slot::Implicit { is_result: true, .. })
    }

    pub fn is_source(self) -> bool {
        self.bank().is_some() && !self.is_result()
    }
}

/// Why an instruction keeps the base's timing.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Skip {
    Unsteady,
    Hangs,
    Faults,
    Illegal,
    Unassembled,
    Operands,
    NeverRun,
    /// These features.
    Lacks(String),
}

/// An instruction with its explicit operands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Instance {
    pub opcode: InstructionId,
    pub values: SmallVec<[Value; 8]>,
}

/// A place in `Catalog::instances`.
pub type InstanceId = u32;

pub struct BankRegisters {
    pub results: Vec<RegisterId>,
    pub sources: Vec<RegisterId>,
}

pub struct Catalog<'m> {
    pub model: &'m Model,
    pub set: &'static InstructionSet,
    pub banks: Vec<BankRegisters>,
    pub forms: Vec<Form<'m>>,
    pub skipped: Vec<(InstructionId, Skip)>,
    templates: Map<InstructionId, &'m str>,
    instances: RefCell<OrderedSet<Instance>>,
}

impl<'m> Catalog<'m> {
    /// `table` is the `Assembly` that an import writes.
    pub fn new(model: &'m Model, set: &'static InstructionSet, table: &'m str) -> Self {
        let registers =
            |names: &str| names.split_whitespace().filter_map(|name| register(model, name)).collect();
        let banks = set
            .banks
            .iter()
            .map(|bank| BankRegisters { results: registers(bank.results), sources: registers(bank.sources) });
        let mut catalog = Catalog {
            model,
            set,
            banks: banks.collect(),
            forms: Vec::new(),
            skipped: Vec::new(),
            templates: Map::default(),
            instances: RefCell::default(),
        };
        let mut needs = "";
        for line in table.lines().map(str::trim) {
            if let Some(heading) = line.strip_prefix('(') {
                needs = heading.trim_end_matches(')');
            }
            let (name, template) = line.split_once(' ').unwrap_or((line, line));
            let Some(opcode) = model.instruction_named(name) else { continue };
            catalog.templates.insert(opcode, template);
            match catalog.form(opcode, needs) {
                Ok(form) => catalog.add_with_variants(form),
                Err(skip) => catalog.skipped.push((opcode, skip)),
            }
        }
        catalog
    }

    /// Keeps only these instructions and the helpers, unless there are none.
    pub fn narrow(&mut self, only: &OrderedSet<InstructionId>) {
        if only.is_empty() {
            return;
        }
        let mut lines = vec![self.set.tick, self.set.count];
        for bank in self.set.banks {
            lines.extend(
                bank.implicit.iter().map(|it| it.1).chain(bank.out.iter().copied()).chain([bank.into]),
            );
            lines.extend(bank.spill.into_iter().flat_map(<[_; 2]>::from));
        }
        let words = lines.iter().flat_map(|it| it.split([' ', ';']));
        let helpers: Vec<InstructionId> =
            words.filter_map(|word| self.model.instruction_named(word)).collect();
        self.forms.retain(|form| only.contains(&form.opcode) || helpers.contains(&form.opcode));
        self.skipped.retain(|(opcode, _)| only.contains(opcode));
    }

    fn add_with_variants(&mut self, form: Form<'m>) {
        for (at, variant) in self.set.variants.iter().enumerate() {
            if starts_with_any(self.model.instruction_name(form.opcode), variant.instructions) {
                let mut slots = form.slots.clone();
                slots[variant.value.0] = Slot::Fixed(Value::Immediate(variant.value.1));
                self.forms.push(Form { variant: Some(at), slots, ..form });
            }
        }
        self.forms.push(form);
    }

    fn form(&self, opcode: InstructionId, needs: &'m str) -> Result<Form<'m>, Skip> {
        let (model, set) = (self.model, self.set);
        let (name, shape) = (model.instruction_name(opcode), model.shape_of(opcode));
        let effects = model.traits_of(opcode).effects.unwrap_or_default();
        let mut allowed = Effects::LOAD.0 | Effects::STORE.0;
        if starts_with_any(name, set.harmless) {
            allowed |= Effects::SIDE_EFFECT.0;
        }
        let pins = model.target.code.get(&opcode).is_some_and(|it| it.pins.is_some() || it.links);
        if effects.0 & !allowed != 0 || pins || starts_with_any(name, set.refused) {
            return Err(Skip::NeverRun);
        }
        let slots: Option<Vec<Slot>> = (0..shape.leaves.len()).map(|at| self.slot(opcode, at)).collect();
        let slots = slots.filter(|_| !shape.variadic).ok_or(Skip::Operands)?;
        let (loads, stores) = (effects.contains(Effects::LOAD), effects.contains(Effects::STORE));
        let has_base = slots.iter().any(|slot| matches!(slot, Slot::Base(_)));
        // With no register to show for it, an instruction can only do what its effects fail to state.
        if (loads || stores) != has_base || !stores && !slots.iter().any(|slot| slot.is_result()) {
            return Err(Skip::Operands);
        }
        let types: Vec<&str> = shape.leaves.iter().map(|leaf| model.type_name(leaf.ty)).collect();
        let timed_as = model.target.timed_as.get(&opcode).map_or(opcode, |all| all[set.mode % all.len()]);
        Ok(Form {
            opcode,
            timed_as,
            variant: None,
            needs,
            dialect: (set.dialect)(name, &types),
            loads,
            stores,
            slots,
        })
    }

    fn operand<'a>(&'a self, opcode: InstructionId, at: usize, rest: &'a str) -> Operand<'a> {
        let model = self.model;
        let leaves = &model.shape_of(opcode).leaves;
        let leaf = &leaves[at];
        let effects = model.traits_of(opcode).effects.unwrap_or_default();
        Operand {
            name: &model.names[leaf.path],
            ty: model.type_name(leaf.ty),
            field_type: model.type_name(leaf.field_type),
            part: leaves[..at].iter().filter(|it| it.field == leaf.field).count(),
            loads: effects.contains(Effects::LOAD),
            stores: effects.contains(Effects::STORE),
            rest,
        }
    }

    fn slot(&self, opcode: InstructionId, at: usize) -> Option<Slot> {
        let (model, set) = (self.model, self.set);
        let leaf = &model.shape_of(opcode).leaves[at];
        let is_result = leaf.direction == Direction::Out;
        if let Type::Register(implicit) = leaf.field_type {
            return self.implicit_slot(implicit, is_result);
        }
        let operand = self.operand(opcode, at, "");
        let tie = model.traits_of(opcode).ties.iter().find(|tie| tie.source as usize == at);
        let fixed = |name: &str| Some(Slot::Fixed(value(self.part_for(leaf, register(model, name)?)?)));
        let bank = self
            .banks
            .iter()
            .position(|bank| bank.results.first().is_some_and(|&it| self.part_for(leaf, it).is_some()));
        match (set.role)(&operand) {
            // A base that is written back would tie each access to the one before.
            Some(_) if tie.is_some() || is_result => None,
            Some(Role::Base) => {
                register(model, if operand.stores { set.store_base } else { set.load_base }).map(Slot::Base)
            }
            Some(Role::Index) => fixed(set.index),
            Some(Role::Zero) => fixed(set.banks[bank?].zero),
            Some(Role::Offset { first, step }) => Some(Slot::Offset { first, step }),
            Some(Role::Number(number)) => Some(Slot::Fixed(Value::Immediate(number))),
            Some(Role::Absent) => Some(Slot::Fixed(Value::NoRegister)),
            None if !leaf.is_register() => Some(Slot::Fixed(Value::Immediate(3))),
            None => {
                let bank = bank?;
                let BankRegisters { results, sources } = &self.banks[bank];
                results.iter().chain(sources).try_for_each(|&it| self.part_for(leaf, it).map(drop))?;
                Some(match tie {
                    Some(tie) => Slot::Tied { bank, result: tie.result as usize },
                    None if is_result => Slot::Result { bank },
                    None => Slot::Source { bank },
                })
            }
        }
    }

    fn implicit_slot(&self, register: RegisterId, is_result: bool) -> Option<Slot> {
        let model = self.model;
        let name = model.text(model.registers[register]);
        if self.set.ambient.split(' ').any(|it| it == name) {
            return (!is_result).then_some(Slot::Ambient);
        }
        for (bank, own) in self.set.banks.iter().enumerate() {
            for (entry, &(name, reset)) in own.implicit.iter().enumerate() {
                let whole = self::register(model, name)?;
                // One with no helper must keep its value.
                if model.register_traits.holds(whole, register) && !(is_result && reset.is_empty()) {
                    return Some(Slot::Implicit { bank, entry, register: whole, is_result });
                }
            }
        }
        None
    }

    /// The register that an operand takes to name `whole`, or a part of it. A class with no members takes any.
    pub fn part_for(&self, leaf: &Leaf, whole: RegisterId) -> Option<RegisterId> {
        let Type::Class(class) = leaf.ty else { return None };
        let members = &self.model.register_classes[class].members;
        let parts = self.model.register_traits[whole].parts.iter().rev();
        let mut all = [&whole].into_iter().chain(parts).copied();
        all.find(|it| members.is_empty() || members.binary_search(it).is_ok())
    }

    pub fn intern(&self, instance: Instance) -> InstanceId {
        self.instances.borrow_mut().insert_full(instance).0 as InstanceId
    }

    pub fn instance(&self, id: InstanceId) -> Instance {
        self.instances.borrow()[id as usize].clone()
    }

    /// Reads the instruction set's helpers. `None` if the description lacks one.
    pub fn helpers(&self, lines: &str, served: Option<RegisterId>) -> Option<Vec<InstanceId>> {
        let read = |line: &str| {
            let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
            let opcode = self.model.instruction_named(words.next()?)?;
            let operand = |(word, leaf): (&str, &Leaf)| match (word, word.strip_prefix("0x")) {
                ("$", _) => self.part_for(leaf, served?).map(value),
                ("_", _) => Some(Value::NoRegister),
                ("loop", _) => Some(Value::Label),
                (_, Some(digits)) => i64::from_str_radix(digits, 16).ok().map(Value::Immediate),
                _ => {
                    word.parse().ok().map(Value::Immediate).or_else(|| register(self.model, word).map(value))
                }
            };
            let values =
                words.zip(&self.model.shape_of(opcode).leaves).map(operand).collect::<Option<_>>()?;
            Some(self.intern(Instance { opcode, values }))
        };
        lines.split(';').map(read).collect()
    }

    /// The plain form of a helper.
    pub fn form_of(&self, id: InstanceId) -> Option<usize> {
        let opcode = self.instance(id).opcode;
        self.forms.iter().position(|form| form.opcode == opcode && form.variant.is_none())
    }

    fn word(&self, value: Value) -> String {
        match value {
            Value::Register(Register(number)) => {
                self.model.text(self.model.registers[RegisterId(number)]).to_owned()
            }
            Value::Immediate(number) => number.to_string(),
            Value::Label => "loop".to_owned(),
            _ => String::new(),
        }
    }

    /// As a line of a listing.
    pub fn listing(&self, id: InstanceId) -> String {
        let Instance { opcode, values } = self.instance(id);
        let mut line = self.model.instruction_name(opcode).to_owned();
        for value in values {
            line += " ";
            line += &if value == Value::NoRegister { "_".to_owned() } else { self.word(value) };
        }
        line
    }

    /// As a line of assembly. `None` if its template names an operand that it lacks.
    pub fn assembly(&self, id: InstanceId) -> Option<String> {
        let Instance { opcode, values } = self.instance(id);
        let (names, leaves) = (&self.model.names, &self.model.shape_of(opcode).leaves);
        let mut rest = *self.templates.get(&opcode)?;
        // The description's text must not smuggle in a second instruction.
        if rest.contains(';') {
            return None;
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            text += before;
            let name;
            (name, rest) = match after.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => after.split_at(
                    after.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(after.len()),
                ),
            };
            let name = name.split(':').next()?;
            let is_named = |leaf: &Leaf| names[leaf.path].split('.').next() == Some(name);
            let first = leaves.iter().position(is_named)?;
            let count = leaves.iter().filter(|leaf| is_named(leaf)).count();
            let parts: Vec<String> =
                values.get(first..first + count)?.iter().map(|&it| self.word(it).to_lowercase()).collect();
            text += &(self.set.spell)(&self.operand(opcode, first, rest), &parts);
        }
        Some(text + rest)
    }

    pub fn name(&self, form: usize) -> &'m str {
        self.model.instruction_name(self.forms[form].opcode)
    }
}

/// LLVM's other requirements choose between equivalent instructions, or name a mode.
pub fn is_feature(requirement: &str) -> bool {
    starts_with_any(requirement, "Has Use")
}

fn register(model: &Model, name: &str) -> Option<RegisterId> {
    model.registers.find(model.names.find(name)?)
}

pub fn value(register: RegisterId) -> Value {
    Value::Register(Register(register.0))
}
