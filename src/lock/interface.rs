//! The interface of an instruction list: all that rules can name or lean on, and no timing.

use super::words;
use crate::id::{Map, OrderedSet, Set};
use crate::model::{ClassId, Direction, InstructionId, OperandTypeId, RegisterId, Type};
use crate::resolve::Program;
use crate::source::Name;
use crate::syntax::ast::{Field, OperandRef, OperandTarget};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub struct Interface<'a> {
    /// Registers, types, classes and features, each list under its head.
    declarations: Vec<(String, Vec<&'a str>)>,
    /// The distinct lines for operands and for classes.
    lines: OrderedSet<String>,
    instructions: Vec<Entry<'a>>,
}

struct Entry<'a> {
    name: &'a str,
    /// Indices of `lines`.
    operands: usize,
    classes: usize,
}

impl<'a> Interface<'a> {
    pub fn of(program: &'a Program) -> Self {
        let itineraries = program.itinerary_classes();
        let mut lines = OrderedSet::default();
        let (mut operand_lines, mut class_lines) = (Map::default(), Map::default());
        let mut instructions = Vec::with_capacity(program.instructions.len());
        for (id, instruction) in program.instructions.entries().filter(|(_, it)| it.defined) {
            let syntax = &instruction.syntax;
            let operands = *operand_lines
                .entry((instruction.shape, instruction.traits))
                .or_insert_with(|| lines.insert_full(operand_line(program, id)).0);
            // Equal lists of classes have one subunit, if some CPU times classes.
            let list = instruction.listed.ok_or(syntax.fields.identity());
            let subunits: Vec<Name> = syntax.subunits.iter().map(|it| it.name).collect();
            let derived: Vec<Name> = syntax.derived.iter().map(|it| it.name).collect();
            let itinerary = itineraries.get(&syntax.name.name).copied();
            let classes = *class_lines
                .entry((list, subunits, derived, itinerary))
                .or_insert_with(|| lines.insert_full(class_line(program, id, itinerary)).0);
            instructions.push(Entry { name: program.text(syntax.name), operands, classes });
        }
        Interface { declarations: declarations(program), lines, instructions }
    }

    /// Its registers, register classes and operand types.
    pub fn types(program: &Program) -> impl Iterator<Item = Type> {
        let Declared { registers, classes, types } = Declared::of(program);
        let named = registers.into_iter().map(Type::Register).chain(classes.into_iter().map(Type::Class));
        named.chain(types.into_iter().map(Type::Operand))
    }

    /// Equal for equal interfaces, in whatever order they were declared. It is quicker to get than the text.
    pub fn digest(&self) -> u64 {
        let lines: Vec<u64> = self.lines.iter().map(|line| xxh3_64(line.as_bytes())).collect();
        let mut sum = 0u64;
        let mut add = |name: &str, seed| sum = sum.wrapping_add(xxh3_64_with_seed(name.as_bytes(), seed));
        for (head, names) in &self.declarations {
            add(head, 0);
            let seed = xxh3_64(head.as_bytes());
            names.iter().for_each(|name| add(name, seed));
        }
        for entry in &self.instructions {
            add(entry.name, lines[entry.operands] ^ lines[entry.classes].rotate_left(1));
        }
        sum
    }

    /// The declarations, then the instructions by operands and within those by classes.
    pub fn text(&self) -> String {
        let mut whole = String::new();
        let text = &mut whole;
        let mut declarations: Vec<_> = self.declarations.iter().collect();
        declarations.sort_unstable();
        for (head, names) in declarations {
            words::write(text, head, names.clone());
        }
        text.push('\n');
        let mut groups: Map<[usize; 2], Vec<&str>> = Map::default();
        for entry in &self.instructions {
            groups.entry([entry.operands, entry.classes]).or_default().push(entry.name);
        }
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|(key, names)| (key.map(|line| self.lines[line].as_str()), names))
            .collect();
        groups.sort_unstable_by_key(|group| group.0);
        for alike in groups.chunk_by(|one, next| one.0[0] == next.0[0]) {
            let (unclassed, alike_classed) = alike.split_at(usize::from(alike[0].0[1].is_empty()));
            words::write(text, alike[0].0[0], unclassed.iter().flat_map(|group| group.1.clone()).collect());
            let mut series: BTreeMap<String, Vec<_>> = BTreeMap::new();
            for ([_, classes], names) in alike_classed {
                let (pattern, suffix) = without_suffix(classes);
                series.entry(pattern).or_default().push((classes, suffix, names));
            }
            for (pattern, members) in series {
                if let [(classes, _, names)] = members[..] {
                    words::write(text, &format!("  {classes}"), names.clone());
                    continue;
                }
                words::write(text, &format!("  {pattern}"), Vec::new());
                for (_, suffix, names) in members {
                    words::write(text, &format!("    *{suffix}"), names.clone());
                }
            }
        }
        whole + &format!("\ninterface {:016x}\n", self.digest())
    }
}

/// `def WriteAdd_M1 $d, use ReadAdd_M1 $a` as `def WriteAdd* $d, use ReadAdd* $a` and `_M1`.
fn without_suffix(classes: &str) -> (String, &str) {
    let first = classes.split([' ', ',']).nth(1).unwrap_or_default();
    match first.find('_') {
        Some(start) => (classes.replace(&format!("{} ", &first[start..]), "* "), &first[start..]),
        None => (classes.to_owned(), ""),
    }
}

/// Most operands are sources, so those go without a mark. Neighbours of one type name it once.
fn write_fields(text: &mut String, program: &Program, fields: impl Iterator<Item = Field>, are_marked: bool) {
    let mut last: Option<Field> = None;
    for field in fields {
        let continues = are_marked
            && last.is_some_and(|it| it.ty.name == field.ty.name && it.name.and(field.name).is_some());
        if !continues {
            text.extend([if last.is_some() { ", " } else { "" }, program.text(field.ty)]);
        }
        last = Some(field);
        if let Some(name) = field.name {
            text.extend([" ", program.text(name)]);
        }
        text.push_str(match field.direction {
            Direction::Out => "(O)",
            Direction::Unmarked if are_marked => "(?)",
            _ => "",
        });
    }
}

fn operand_line(program: &Program, id: InstructionId) -> String {
    let (instruction, shape) = (&program.instructions[id], program.shape_of(id));
    let mut line = String::from("(");
    write_fields(&mut line, program, instruction.syntax.fields.iter(), true);
    if shape.variadic {
        line += if line == "(" { "..." } else { ", ..." };
        line += if shape.has_variadic_results { "(O)" } else { "" };
    }
    line.push(')');
    for tie in &program.traits[instruction.traits].ties {
        let [result, source] = [tie.result, tie.source].map(|leaf| shape.operand_name(&program.names, leaf));
        _ = write!(line, " {result}={source}");
    }
    line
}

fn class_line(program: &Program, id: InstructionId, itinerary: Option<Name>) -> String {
    let syntax = &program.instructions[id].syntax;
    let mut clauses = Vec::new();
    for (word, names) in [("subunit", &syntax.subunits), ("derived", &syntax.derived)] {
        if !names.is_empty() {
            clauses
                .push(names.iter().fold(word.to_owned(), |clause, &name| clause + " " + program.text(name)));
        }
    }
    for listed in program.listed_classes(id) {
        let head = format!("{} {}", listed.verb.name(), program.text(listed.class));
        clauses.push(listed.operands.iter().fold(head, |clause, it| clause + " " + &spell(program, it)));
    }
    clauses.extend(itinerary.map(|class| format!("in {}", &program.names[class])));
    clauses.join(", ")
}

/// A reference as MDL writes it.
pub fn spell(program: &Program, reference: &OperandRef) -> String {
    let ty = reference.ty.map_or(String::new(), |ty| format!("{}:", program.text(ty)));
    match reference.target {
        OperandTarget::Path(path, _) => format!("{ty}${}", program.text(path)),
        OperandTarget::Index(index) => format!("{ty}${index}"),
        OperandTarget::Variadic(nth) => format!("{ty}$${nth}"),
        OperandTarget::Ordinal(nth) => format!("@{nth}"),
    }
}

/// What the instructions use, and all else that a file without rules declares.
#[derive(Default)]
struct Declared {
    registers: BTreeSet<RegisterId>,
    classes: BTreeSet<ClassId>,
    types: BTreeSet<OperandTypeId>,
}

impl Declared {
    fn of(program: &Program) -> Self {
        let mut declared = Declared::default();
        let leaves = program.shapes.iter().flat_map(|shape| &shape.leaves);
        for ty in leaves.map(|leaf| leaf.field_type).collect::<Set<Type>>() {
            declared.add(program, ty);
        }
        let own_files = program.files_with_rules();
        for (id, class) in program.classes.entries() {
            if class.cpu.is_none() && !own_files.contains(&class.name.span.file) {
                declared.add(program, Type::Class(id));
            }
        }
        let registers = program.registers.entries().filter(|(_, name)| !own_files.contains(&name.span.file));
        declared.registers.extend(registers.map(|(id, _)| id));
        declared
    }

    fn add(&mut self, program: &Program, ty: Type) {
        match ty {
            Type::Register(id) => _ = self.registers.insert(id),
            Type::Class(id) if self.classes.insert(id) => self.registers.extend(&program.classes[id].members),
            Type::Operand(id) if self.types.insert(id) => {
                for field in &program.operand_types[id].fields {
                    self.add(program, program.type_named(field.ty.name).unwrap_or(Type::Any));
                }
            }
            Type::Class(_) | Type::Operand(_) | Type::Any => {}
        }
    }
}

fn declarations(program: &Program) -> Vec<(String, Vec<&str>)> {
    let declared = Declared::of(program);
    let register = |&id: &RegisterId| program.text(program.registers[id]);
    let classed: Set<_> = declared.classes.iter().flat_map(|&id| &program.classes[id].members).collect();
    let others = declared.registers.iter().filter(|id| !classed.contains(id));
    let others: Vec<&str> = others.map(register).collect();
    let mut lists = Vec::from_iter((!others.is_empty()).then(|| ("registers".to_owned(), others)));
    for class in declared.classes.iter().map(|&id| &program.classes[id]) {
        let members = class.members.iter().map(register).collect();
        lists.push((format!("class {}", program.text(class.name)), members));
    }
    let mut types: Map<String, Vec<&str>> = Map::default();
    for ty in declared.types.iter().map(|&id| &program.operand_types[id]) {
        let mut head = String::from("operand (");
        write_fields(&mut head, program, ty.fields.iter().copied(), false);
        types.entry(head + ")").or_default().push(program.text(ty.name));
    }
    lists.extend(types);
    for (head, names) in
        [("spare writes", spare(program, "SchedWrites")), ("spare reads", spare(program, "SchedReads"))]
    {
        lists.extend((!names.is_empty()).then(|| (head.to_owned(), names)));
    }
    for (head, names) in [("features", program.features()), ("predicates", program.feature_tests())] {
        let names = names.into_iter().map(|name| &program.names[name]);
        let names: Vec<&str> = names.filter(|name| words::is_word(name)).collect();
        lists.extend((!names.is_empty()).then(|| (head.to_owned(), names)));
    }
    lists
}

/// The target's classes that no instruction lists. Rules can still name them.
fn spare<'a>(program: &'a Program, key: &str) -> Vec<&'a str> {
    let mut names = program.target_list(key).to_vec();
    if program.target_classes.is_empty() && !names.is_empty() {
        let listed = program.instructions.ids().flat_map(|id| program.listed_classes(id));
        let listed: Set<Name> = listed.map(|it| it.class.name).collect();
        names.retain(|class| !listed.contains(&class.name));
    } else {
        names.retain(|class| program.target_classes[&class.name].example.is_none());
    }
    names.into_iter().map(|name| program.text(name)).filter(|name| words::is_word(name)).collect()
}
