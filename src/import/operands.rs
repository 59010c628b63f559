//! Turns LLVM's operand lists into fields, and collects the types that they need.

use super::layout::{Namespace, identifier};
use super::records::{Record, Value};
use super::sets::Names;
use super::targets::Target;
use crate::id::{Map, OrderedMap};

/// The type of an operand that may hold anything.
pub const UNKNOWN: &str = "unknown";
const ANY_REGISTER: &str = "any_register";
/// The type of a result that is written only if the operand names a register.
pub const OPTIONAL_RESULT: &str = "optional_result";

/// The operands of one instruction.
#[derive(Default)]
pub struct Operands {
    /// As written. In LLVM's order: results, inputs, then implicit results and inputs.
    pub fields: Vec<String>,
    pub leaves: Vec<Leaf>,
}

/// What LLVM counts as one operand.
pub struct Leaf {
    /// Its name in MDL.
    pub path: String,
    pub ty: String,
    /// That of the operand of which it is a part.
    pub whole_type: String,
    pub is_result: bool,
    /// The names that a constraint may give it, without the `$`.
    aliases: Vec<String>,
}

impl Operands {
    /// The leaf that a constraint calls `$name` or `$name.part`.
    pub fn named(&self, reference: &str) -> Option<&Leaf> {
        let name = reference.trim().strip_prefix('$')?;
        self.leaves.iter().find(|leaf| leaf.aliases.iter().any(|alias| alias == name))
    }
}

pub struct Types<'a> {
    target: &'static Target,
    pub classes: OrderedMap<String, Names>,
    /// Each operand type with its fields, as written.
    pub operands: OrderedMap<String, Vec<String>>,
    /// The type for each operand record and the names given to its parts.
    known: Map<(Record<'a>, Vec<Option<&'a str>>), String>,
}

impl<'a> Types<'a> {
    pub fn new(target: &'static Target) -> Self {
        Types {
            target,
            classes: OrderedMap::default(),
            operands: OrderedMap::default(),
            known: Map::default(),
        }
    }

    pub fn operands_of(&mut self, instruction: Record<'a>) -> Operands {
        let records = instruction.records;
        let mut operands = Operands::default();
        let mut names = Vec::new();
        let mut is_variadic = false;
        for (list, is_result) in [("OutOperandList", true), ("InOperandList", false)] {
            let arguments = instruction.arguments(list);
            for (place, (value, given)) in arguments.iter().enumerate() {
                // LLVM declares the first of a list of results as an input.
                let next = arguments.get(place + 1).and_then(|next| next.0.record(records));
                let starts_list = next.is_some_and(|next| next.name() == "variable_ops");
                let is_result = is_result || starts_list && self.target.has_variadic_results(instruction);
                let (record, parts) = match value {
                    Value::Dag(operator, parts) => {
                        (Some(records.get(*operator)), parts.iter().map(|part| part.1.as_deref()).collect())
                    }
                    _ => (value.record(records), Vec::new()),
                };
                if record.is_some_and(|record| record.name() == "variable_ops") {
                    is_variadic = true;
                    continue;
                }
                let mut name =
                    identifier(given.as_deref().or(parts.first().copied().flatten()).unwrap_or("operand"))
                        .into_owned();
                while names.contains(&name) {
                    name.push('_');
                }
                let ty = match record {
                    // Its operands are declared `unknown`, but are always registers.
                    _ if instruction.name() == "COPY" && !is_result => {
                        self.classes.entry(ANY_REGISTER.to_owned()).or_default();
                        ANY_REGISTER.to_owned()
                    }
                    Some(record) => self.of(record, parts.clone()),
                    None => self.plain(UNKNOWN),
                };
                let declared = record.map_or(&[][..], |record| record.arguments("MIOperandInfo"));
                for (at, mut leaf) in self.leaves(&ty, &name, is_result).into_iter().enumerate() {
                    leaf.aliases.extend(parts.get(at).copied().flatten().map(str::to_owned));
                    if let Some(given) = given {
                        leaf.aliases.push(given.to_string());
                        if let Some((_, Some(part))) = declared.get(at) {
                            leaf.aliases.push(format!("{given}.{part}"));
                        }
                    }
                    operands.leaves.push(leaf);
                }
                operands.fields.push([&ty, " ", &name, direction(is_result)].concat());
                names.push(name);
            }
        }
        for (list, is_result) in [("Defs", true), ("Uses", false)] {
            for register in instruction.records(list) {
                let name = identifier(register.name()).into_owned();
                operands.fields.push([&name, direction(is_result)].concat());
                operands.leaves.push(Leaf {
                    path: name.clone(),
                    whole_type: name.clone(),
                    ty: name,
                    is_result,
                    aliases: Vec::new(),
                });
            }
        }
        if is_variadic {
            operands.fields.push(
                if self.target.has_variadic_results(instruction) { "...(O)" } else { "..." }.to_owned(),
            );
        }
        operands
    }

    /// The types of the fields whose operand derives from `class`.
    pub fn standing_for(&self, class: &str) -> Vec<String> {
        let fitting = self.known.iter().filter(|((record, _), _)| record.is(class));
        let mut types: Vec<String> = fitting.map(|(_, ty)| ty.clone()).collect();
        types.sort();
        types.dedup();
        types
    }

    fn leaves(&self, ty: &str, name: &str, is_result: bool) -> Vec<Leaf> {
        let leaf = |path, own: &str| Leaf {
            path,
            ty: own.to_owned(),
            whole_type: ty.to_owned(),
            is_result,
            aliases: Vec::new(),
        };
        let Some(fields) = self.operands.get(ty).filter(|fields| !fields.is_empty()) else {
            return vec![leaf(name.to_owned(), ty)];
        };
        let part = |(at, field): (usize, &String)| match field.split_once(' ') {
            Some((ty, part)) => leaf(format!("{name}.{part}"), ty),
            None => leaf(format!("{name}.{at}"), field),
        };
        fields.iter().enumerate().map(part).collect()
    }

    fn plain(&mut self, name: &str) -> String {
        self.operands.entry(identifier(name).into_owned()).or_default();
        identifier(name).into_owned()
    }

    /// The type of what LLVM counts as one operand.
    fn leaf(&mut self, record: Record<'a>) -> String {
        let record =
            if record.is("RegisterOperand") { record.record("RegClass").unwrap_or(record) } else { record };
        let is_list = self.target.is_list(record);
        if is_list
            || ["RegisterClass", "PointerLikeRegClass", "RegClassByHwMode"]
                .iter()
                .any(|class| record.is(class))
        {
            let name = identifier(record.name()).into_owned();
            self.classes.entry(name.clone()).or_default();
            return name;
        }
        let is_plain = record.is("Operand") && record.arguments("MIOperandInfo").is_empty();
        self.plain(if is_plain && record.is_anonymous() {
            "immediate"
        } else if is_plain {
            record.name()
        } else {
            UNKNOWN
        })
    }

    fn of(&mut self, record: Record<'a>, names: Vec<Option<&'a str>>) -> String {
        let key = (record, names);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let (parts, mut fields, mut part_names) =
            (record.arguments("MIOperandInfo"), Vec::new(), Namespace::default());
        for (at, (part, name)) in parts.iter().enumerate() {
            let ty = match part.record(record.records) {
                // llc counts these among the reads, even when they hold no register.
                part if record.is("OptionalDefOperand") => {
                    let members = part.and_then(|class| self.classes.get(class.name())).cloned();
                    self.classes
                        .entry(OPTIONAL_RESULT.to_owned())
                        .or_default()
                        .extend(members.unwrap_or_default());
                    OPTIONAL_RESULT.to_owned()
                }
                Some(part) if record.is("PredicateOp") && at == 1 && parts.len() == 2 => {
                    match self.target.condition_class {
                        Some(class) if self.classes.contains_key(class) => class.to_owned(),
                        _ => self.leaf(part),
                    }
                }
                Some(part) => self.leaf(part),
                None => self.plain(UNKNOWN),
            };
            let name = key.1.get(at).copied().flatten().or(name.as_deref());
            fields
                .push(name.map_or(ty.clone(), |name| format!("{ty} {}", part_names.take([name.to_owned()]))));
        }
        let ty = match &fields[..] {
            [] => self.leaf(record),
            [only] if !only.contains(' ') => only.clone(),
            _ => {
                let mut name = identifier(record.name()).into_owned();
                key.1.iter().flatten().for_each(|part| name = format!("{name}_{}", identifier(part)));
                while self.operands.get(&name).is_some_and(|other| *other != fields)
                    || !key.1.is_empty() && record.records.named(&name).is_some()
                {
                    name.push('_');
                }
                self.operands.insert(name.clone(), fields);
                name
            }
        };
        self.known.insert(key, ty.clone());
        ty
    }
}

fn direction(is_result: bool) -> &'static str {
    if is_result { "(O)" } else { "(I)" }
}
