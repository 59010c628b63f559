//! Writes the instruction file: registers, classes, operand types, instructions, and facts about the target.

use super::code_facts::Gathered;
use super::effects::Effects;
use super::layout::{Namespace, WIDTH, fill, identifier};
use super::operands::{Operands, Types};
use super::records::{Record, Records, SUBUNITS, Value};
use super::registers::{self, Registers};
use super::sets::{Names, Sets};
use super::targets::{self, Target};
use super::{Losses, facts};
use crate::id::OrderedSet;
use std::fmt::Write;

/// The file, less the classes that its instructions list, which cannot be worded until it is compiled.
pub struct Draft {
    before: String,
    definitions: Vec<Definition>,
    after: String,
}

struct Definition {
    name: String,
    operands: Operands,
    clauses: Vec<String>,
}

impl Draft {
    /// `more` has further clauses for each instruction, or is empty.
    pub fn text(&self, more: &[Vec<String>]) -> String {
        let mut text = self.before.clone() + "\n";
        for (at, Definition { name, operands, clauses }) in self.definitions.iter().enumerate() {
            let all: Vec<&str> =
                clauses.iter().chain(more.get(at).into_iter().flatten()).map(String::as_str).collect();
            _ = writeln!(text, "{}", definition(name, operands, &all));
        }
        text + &self.after
    }
}

/// Instructions are written in the order of `Records::of_class`.
pub fn write<'a>(
    records: &'a Records,
    version: Option<u32>,
    sets: &mut Sets<'a>,
    losses: &mut Losses,
) -> Draft {
    let mut text = String::from(
        "// Import again whenever the target's instructions change; timing belongs in the file that imports this one.\n\n",
    );
    if let Some(target) = records.of_class("Target").next() {
        _ = writeln!(text, "family {};\n", identifier(target.name()));
    }
    let target = targets::of(records);
    let registers = Registers::find(records, sets, losses);
    text += &registers.declarations(&sets.members_of_classes(target.clearing));
    let mut types = Types::new(target);
    for class in records.of_class("RegisterClass") {
        let members = sets.members(class).unwrap_or_else(|fault| registers::lose_list(&fault, class, losses));
        types.classes.insert(identifier(class.name()).into_owned(), members);
    }
    let clauses = Clauses::new(records, target, sets, &types);

    let mut definitions = Vec::new();
    let mut names = Namespace::default();
    let mut code_facts = Gathered::default();
    for instruction in records.of_class("Instruction") {
        let name = names.take([instruction.name().to_owned()]);
        if name != instruction.name() {
            losses.add::<()>(
                "instruction names that MDL cannot spell, and which were changed",
                instruction.name(),
            );
        }
        let operands = types.operands_of(instruction);
        let effects = clauses.effects.of(instruction);
        code_facts.add(instruction, &name, &operands.leaves, &effects, target.describe);
        definitions.push(Definition {
            name,
            clauses: clauses.of(instruction, &operands, &effects, losses),
            operands,
        });
    }
    for (class, members) in &types.classes {
        let (open, close) = if members.is_empty() { ("{", "}") } else { ("{ ", " }") };
        _ = writeln!(
            text,
            "{}",
            fill(&format!("register_class {class} {open}"), registers::ranges(members.iter()), ", ", close)
        );
    }
    types.operands.sort_keys();
    text.push('\n');
    for (name, fields) in &types.operands {
        _ = writeln!(text, "{}", fill(&format!("operand {name}("), fields, ", ", ") {}"));
    }
    let facts = facts::write(&facts::Source {
        records,
        target,
        version,
        registers: &registers,
        optional_results: types.standing_for("OptionalDefOperand"),
        conditions: types.standing_for("PredicateOp"),
        operand_types: &types.operands,
        code_facts,
    });
    Draft { before: text, definitions, after: facts }
}

/// The clauses follow the last field, unless that makes its line too long.
fn definition(name: &str, operands: &Operands, clauses: &[&str]) -> String {
    let head = format!("instruction {name}(");
    if clauses.is_empty() {
        return fill(&head, &operands.fields, ", ", ") {}");
    }
    let text = fill(&head, &operands.fields, ", ", &format!(") {{ {} }}", clauses.join(" ")));
    if text.lines().last().is_some_and(|line| line.len() <= WIDTH) {
        return text;
    }
    let line = format!("  {}\n", clauses.join(" "));
    let each = || clauses.iter().map(|clause| fill("  ", clause.split(' '), " ", "\n")).collect();
    let lines = if line.len() <= WIDTH { line } else { each() };
    fill(&head, &operands.fields, ", ", ") {\n") + &lines + "}"
}

/// Writes the bodies of instructions.
struct Clauses<'a> {
    effects: Effects<'a>,
    clearing_encodings: &'static [&'static str],
    /// The registers that those encodings clear, and the classes that hold no others.
    cleared: Names,
}

impl<'a> Clauses<'a> {
    fn new(records: &'a Records, target: &'static Target, sets: &mut Sets<'a>, types: &Types) -> Self {
        let clearing = target.clearing_encodings.as_ref();
        let mut cleared = sets.members_of_classes(clearing.map_or(&[], |it| it.classes));
        for (class, members) in &types.classes {
            if !members.is_empty() && members.is_subset(&cleared) {
                cleared.insert(class.as_str().into());
            }
        }
        let clearing_encodings = clearing.map_or(&[][..], |it| it.encodings);
        Clauses { effects: Effects::new(records, target), clearing_encodings, cleared }
    }

    fn of(
        &self,
        instruction: Record<'a>,
        operands: &Operands,
        effects: &[&str],
        losses: &mut Losses,
    ) -> Vec<String> {
        let mut clauses = Vec::new();
        let subunits = subunits(instruction);
        if !subunits.is_empty() {
            clauses.push(format!("subunit({});", subunits.join(", ")));
        }
        let results = || operands.leaves.iter().filter(|leaf| leaf.is_result);
        // With no result and no word on its effects, an instruction would be taken for a store.
        if !effects.is_empty() || results().next().is_none() {
            clauses.push(format!("effects({});", effects.join(", ")));
        }
        for (left, right) in instruction.text("Constraints").split(',').filter_map(|it| it.split_once('=')) {
            match (operands.named(left), operands.named(right)) {
                (Some(left), Some(right)) if left.is_result != right.is_result => {
                    let (result, source) = if left.is_result { (left, right) } else { (right, left) };
                    clauses.push(format!("tied({}, {});", result.path, source.path));
                }
                _ => losses.add("constraints that do not tie a result to a source", instruction.name()),
            }
        }
        if instruction.record("OpEnc").is_some_and(|it| self.clearing_encodings.contains(&it.name())) {
            let cleared = results().filter(|leaf| self.cleared.contains(&*leaf.ty));
            let cleared: Vec<&str> = cleared.map(|leaf| &*leaf.path).collect();
            if !cleared.is_empty() {
                clauses.push(format!("clears({});", cleared.join(", ")));
            }
        }
        clauses
    }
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
