//! Writes the instruction file: registers, classes, operand types, instructions, and facts about the target.

use super::layout::{Namespace, fill, identifier, quoted, with_ranges};
use super::records::{Record, Records, SUBUNITS, Value, natural_key};
use super::sets::Sets;
use super::{Losses, schedule};
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use std::fmt::Write;

/// The type of an operand that may hold anything.
pub const UNKNOWN: &str = "unknown";
/// The type of a result that is written only if the operand names a register.
pub const OPTIONAL_RESULT: &str = "optional_result";

/// Instructions are written in the order of `Records::of_class`.
pub fn write<'a>(records: &'a Records, sets: &mut Sets<'a>, losses: &mut Losses) -> String {
    let mut text = String::from(
        "// Import again whenever the target's instructions change; timing belongs in the file that imports this one.\n\n",
    );
    if let Some(target) = records.of_class("Target").next() {
        _ = writeln!(text, "family {};\n", identifier(target.name()));
    }
    let mut members = |record: Record<'a>| {
        let names = sets
            .members(record)
            .unwrap_or_else(|fault| losses.add(&format!("register lists where {fault}"), record.name()));
        let mut names: Vec<String> = names.iter().map(|name| identifier(name).into_owned()).collect();
        names.sort_by_cached_key(|name| natural_key(name));
        names
    };
    let registers: OrderedSet<String> = records
        .of_class("Register")
        .chain(records.of_class("RegisterTuples"))
        .flat_map(&mut members)
        .collect();
    if !registers.is_empty() {
        _ = writeln!(
            text,
            "{}\n",
            fill("register ", with_ranges(registers.iter().map(String::as_str)), ", ", ";")
        );
    }
    let mut types = Types::default();
    for class in records.of_class("RegisterClass") {
        types.classes.insert(identifier(class.name()).into_owned(), members(class));
    }

    let (mut instructions, mut names) = (String::new(), Namespace::default());
    for instruction in records.of_class("Instruction") {
        let name = names.take([instruction.name().to_owned()]);
        if name != instruction.name() {
            losses.add::<()>(
                "instruction names that MDL cannot spell, and which were changed",
                instruction.name(),
            );
        }
        let subunits = subunits(instruction);
        let tail = if subunits.is_empty() {
            ") {}".to_owned()
        } else {
            format!(") {{ subunit({}); }}", subunits.join(", "))
        };
        _ = writeln!(
            instructions,
            "{}",
            fill(&format!("instruction {name}("), types.fields(instruction), ", ", &tail)
        );
    }
    for (class, members) in &types.classes {
        let (open, close) = if members.is_empty() { ("{", "}") } else { ("{ ", " }") };
        _ = writeln!(
            text,
            "{}",
            fill(
                &format!("register_class {class} {open}"),
                with_ranges(members.iter().map(String::as_str)),
                ", ",
                close
            )
        );
    }
    types.operands.sort_keys();
    text.push('\n');
    for (name, fields) in &types.operands {
        _ = writeln!(text, "{}", fill(&format!("operand {name}("), fields, ", ", ") {}"));
    }
    text + "\n" + &instructions + &facts(records)
}

/// What the `SubUnits<[...]>` attribute names.
pub fn subunits(instruction: Record) -> Vec<String> {
    let name = |item: &Value| match (item, item.record(instruction.records)) {
        (_, Some(record)) if !record.text("subunit_name").is_empty() => {
            Some(identifier(record.text("subunit_name")).into_owned())
        }
        (_, Some(record)) => {
            Some(identifier(record.name().strip_prefix("SU_").unwrap_or(record.name())).into_owned())
        }
        (Value::Text(name), _) => Some(identifier(name).into_owned()),
        _ => None,
    };
    instruction.list(SUBUNITS).iter().filter_map(name).collect::<OrderedSet<_>>().into_iter().collect()
}

#[derive(Default)]
struct Types<'a> {
    classes: OrderedMap<String, Vec<String>>,
    operands: OrderedMap<String, Vec<String>>,
    /// The type for each operand record and the names given to its parts.
    known: Map<(Record<'a>, Vec<Option<&'a str>>), String>,
}

impl<'a> Types<'a> {
    /// In LLVM's order: results, inputs, then implicit results and inputs.
    fn fields(&mut self, instruction: Record<'a>) -> Vec<String> {
        let (records, mut fields, mut names, mut variadic) =
            (instruction.records, Vec::new(), Vec::new(), false);
        for (list, direction) in [("OutOperandList", "(O)"), ("InOperandList", "(I)")] {
            for (value, name) in instruction.arguments(list) {
                let (record, parts) = match value {
                    Value::Dag(operator, parts) => {
                        (Some(records.get(*operator)), parts.iter().map(|part| part.1.as_deref()).collect())
                    }
                    _ => (value.record(records), Vec::new()),
                };
                if record.is_some_and(|record| record.name() == "variable_ops") {
                    variadic = true;
                    continue;
                }
                let mut name =
                    identifier(name.as_deref().or(parts.first().copied().flatten()).unwrap_or("operand"))
                        .into_owned();
                while names.contains(&name) {
                    name.push('_');
                }
                let ty = match record {
                    Some(record) => self.of(record, parts),
                    None => self.plain(UNKNOWN),
                };
                fields.push([&ty, " ", &name, direction].concat());
                names.push(name);
            }
        }
        for (list, direction) in [("Defs", "(O)"), ("Uses", "(I)")] {
            fields.extend(
                instruction.records(list).map(|register| [&identifier(register.name()), direction].concat()),
            );
        }
        fields.extend(variadic.then(|| "...".to_owned()));
        fields
    }

    fn plain(&mut self, name: &str) -> String {
        self.operands.entry(identifier(name).into_owned()).or_default();
        identifier(name).into_owned()
    }

    /// The type of what LLVM counts as one operand.
    fn leaf(&mut self, record: Record<'a>) -> String {
        let record =
            if record.is("RegisterOperand") { record.record("RegClass").unwrap_or(record) } else { record };
        if ["RegisterClass", "PointerLikeRegClass", "RegClassByHwMode"].iter().any(|class| record.is(class)) {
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
                _ if record.is("OptionalDefOperand") => self.plain(OPTIONAL_RESULT),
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

/// What TableGen output needs to know to sit on top of the target's own files.
fn facts(records: &Records) -> String {
    let mut text = String::new();
    let mut list = |key: &str, names: &mut dyn Iterator<Item = Record>| {
        let mut names = names
            .map(|record| {
                if identifier(record.name()) == record.name() {
                    record.name().to_owned()
                } else {
                    quoted(record.name())
                }
            })
            .peekable();
        if names.peek().is_some() || key.ends_with(".Features") {
            _ = writeln!(text, "{}", fill(&format!("  {key} = ["), names, ", ", "];"));
        }
    };
    let needed = schedule::needing_definitions(records);
    list("SchedWrites", &mut needed.iter().copied().filter(|record| record.is("SchedWrite")));
    list("SchedReads", &mut needed.iter().copied().filter(|record| record.is("SchedRead")));
    let models = records.of_class("SchedMachineModel");
    let complete: Vec<_> = models.filter(|it| it.flag("CompleteModel") && !it.flag("NoModel")).collect();
    if !complete.is_empty() {
        list("CompleteModels", &mut complete.into_iter());
        list("Unscheduled", &mut unscheduled(records).into_iter());
    }
    let processors: OrderedMap<_, _> =
        records.of_class("Processor").map(|processor| (quoted(processor.text("Name")), processor)).collect();
    for (name, processor) in processors.sorted_by(|a, _, b, _| a.cmp(b)) {
        list(&format!("{name}.Features"), &mut processor.records("Features"));
        list(&format!("{name}.TuneFeatures"), &mut processor.records("TuneFeatures"));
    }
    let mut classes: OrderedMap<Record, Vec<Record>> = OrderedMap::default();
    for instruction in records.of_class("Instruction") {
        if let Some(class) = instruction.record("Itinerary").filter(|class| class.name() != "NoItinerary") {
            classes.entry(class).or_default().push(instruction);
        }
    }
    for (class, members) in classes.sorted_by(|a, _, b, _| a.name().cmp(b.name())) {
        list(&format!("{}.Instructions", identifier(class.name())), &mut members.into_iter());
    }
    if text.is_empty() {
        text
    } else {
        format!("\n// What TableGen output needs to know of the target.\nllvm {{\n{text}}}\n")
    }
}

/// The instructions with no scheduling class. LLVM's complete models are excused from them only until
/// some `InstRW` gives them one.
fn unscheduled(records: &Records) -> Vec<Record<'_>> {
    let mut sets = Sets::new(records);
    let listed: Set<_> =
        records.of_class("InstRW").flat_map(|it| sets.members(it).unwrap_or_default()).collect();
    let has_class = |instruction: &Record| {
        !instruction.list("SchedRW").is_empty()
            || instruction.record("Itinerary").is_some_and(|class| class.name() != "NoItinerary")
            || listed.contains(instruction.name())
    };
    records.of_class("Instruction").filter(|it| !has_class(it) && !it.flag("hasNoSchedulingInfo")).collect()
}
