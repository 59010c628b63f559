//! One self-contained Rust file: the runtime's source, the tables as flat arrays, and named constants.

use super::Input;
use crate::id::{Id, Map, Set};
use crate::resolve::shapes::Shape;
use crate::resolve::{InstructionId, Program};
use crate::runtime::Family;
use crate::runtime::rows::{Room, Tables};
use crate::syntax::ast::Direction;
use std::borrow::Cow;

macro_rules! runtime_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../runtime/", $name, ".rs")))),*] };
}

const RUNTIME: &[(&str, &str)] = &runtime_files![
    "behaviors",
    "bounds",
    "bundle",
    "cpu",
    "evaluate",
    "hazards",
    "instruction",
    "latency",
    "matching",
    "occupancy",
    "ordering",
    "plain",
    "requests",
    "rows",
    "scoreboard",
    "search",
    "stack"
];

/// A consumer uses only part of the file, and names keep the description's spelling.
const ALLOW: &str = "#[allow(dead_code, unused_imports, missing_docs, nonstandard_style, clippy::all, clippy::pedantic)]\n#[rustfmt::skip]\n";

/// Appends each of the strings.
macro_rules! put {
    ($out:expr, $($part:expr),+) => {{ $($out.push_str($part);)+ }};
}

pub fn emit(input: Input) -> String {
    let mut out = input.banner();
    out.push_str(include_str!("rust_preamble.txt"));
    let mut tables = String::new();
    rayon::join(|| constants(input, &mut out), || runtime(input.tables, &mut tables));
    out + &tables
}

fn constants(Input { program, model, cpus, .. }: Input, out: &mut String) {
    let mut number = itoa::Buffer::new();
    let cpu_names = identifiers(cpus.iter().map(|&cpu| program.cpu_name(cpu)));
    put!(out, "\n/// The CPUs.\n", ALLOW, "pub mod cpu {\n");
    for (index, name) in cpu_names.iter().enumerate() {
        put!(
            out,
            "    pub const ",
            name,
            ": super::Cpu = super::runtime::Cpu { tables: &super::runtime::TABLES, index: ",
            number.format(index),
            " };\n"
        );
    }
    put!(out, "}\n\n/// Each CPU's unit instances, as `unit::CPU::name`.\n", ALLOW, "pub mod unit {\n");
    for (&cpu, name) in cpus.iter().zip(&cpu_names) {
        let machine = &model.cpus[cpu].machine;
        let units: Vec<_> = machine.units.ids().map(|unit| machine.unit_name(program, unit)).collect();
        put!(out, "    pub mod ", name, " {\n");
        numbered(out, "        ", "super::super::Unit", &identifiers(units.iter().map(String::as_str)));
        out.push_str("    }\n");
    }
    let opcodes = identifiers(program.instructions.ids().map(|id| program.instruction_name(id)));
    put!(out, "}\n\n/// The instructions.\n", ALLOW, "pub mod opcode {\n");
    numbered(out, "    ", "super::Opcode", &opcodes);
    put!(
        out,
        "}\n\n/// The index of each flattened operand, as `operand::INSTRUCTION::name`.\n",
        ALLOW,
        "pub mod operand {\n"
    );
    operands(program, &opcodes, out);
    put!(out, "}\n\n/// The registers.\n", ALLOW, "pub mod register {\n");
    numbered(
        out,
        "    ",
        "super::Register",
        &identifiers(program.registers.iter().map(|&name| program.text(name))),
    );
    put!(
        out,
        "}\n\n/// The names of the predicates, to compare with [`Question::predicate`].\n",
        ALLOW,
        "pub mod predicate {\n"
    );
    let predicates = || program.predicates.iter().map(|predicate| program.text(predicate.name));
    for (identifier, name) in identifiers(predicates()).iter().zip(predicates()) {
        put!(out, "    pub const ", identifier, ": &str = \"", name, "\";\n");
    }
    out.push_str("}\n");
}

fn numbered(out: &mut String, indent: &str, ty: &str, names: &[Cow<str>]) {
    let mut number = itoa::Buffer::new();
    for (index, name) in names.iter().enumerate() {
        put!(out, indent, "pub const ", name, ": ", ty, " = ", ty, "(", number.format(index), ");\n");
    }
}

/// Instructions with the same operand names share a module, which spares rustc most of the constants.
fn operands(program: &Program, opcodes: &[Cow<str>], out: &mut String) {
    let mut by_names: Map<Vec<Cow<str>>, InstructionId> = Map::default();
    let (mut owners, mut number) = (program.shapes.map(|_| None), itoa::Buffer::new());
    for (id, instruction) in program.instructions.entries() {
        let shape = &program.shapes[instruction.shape];
        let owner = *owners[instruction.shape]
            .get_or_insert_with(|| *by_names.entry(operand_names(program, shape)).or_insert(id));
        if owner != id {
            put!(out, "    pub use self::", &opcodes[owner.index()], " as ", &opcodes[id.index()], ";\n");
            continue;
        }
        put!(out, "    pub mod ", &opcodes[id.index()], " {");
        for (index, name) in
            identifiers(operand_names(program, shape).iter().map(|name| &**name)).iter().enumerate()
        {
            put!(out, " pub const ", name, ": usize = ", number.format(index), ";");
        }
        out.push_str(" }\n");
    }
}

/// A register that is listed in both directions becomes `CC_in` and `CC_out`.
fn operand_names<'a>(program: &'a Program, shape: &Shape) -> Vec<Cow<'a, str>> {
    let name = |leaf: &crate::resolve::shapes::Leaf| {
        let name = &program.names[leaf.path];
        let twice = leaf.is_implicit()
            && shape.leaves.iter().any(|other| other.path == leaf.path && other.direction != leaf.direction);
        match leaf.direction {
            Direction::In if twice => format!("{name}.in").into(),
            Direction::Out if twice => format!("{name}.out").into(),
            _ => name.into(),
        }
    };
    shape.leaves.iter().map(name).collect()
}

/// A distinct Rust identifier for each name. Names that Rust can spell keep their spelling; in the
/// others a `.` becomes `_`, and a `_` is added until the name is free.
fn identifiers<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<Cow<'a, str>> {
    const KEYWORDS: &[&str] = &[
        "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
        "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop",
        "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "static",
        "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual", "where",
        "while", "yield",
    ];
    let is_barred =
        |name: &str| matches!(name, "_" | "crate" | "self" | "Self" | "super") || name.contains('.');
    let mut spelled = Set::default();
    spelled.reserve(names.size_hint().0);
    let keeps: Vec<bool> = names.clone().map(|name| !is_barred(name) && spelled.insert(name)).collect();
    let mut made = Set::default();
    let identifier = |(name, keeps): (&'a str, bool)| match keeps {
        true if name.starts_with(char::is_lowercase) && KEYWORDS.binary_search(&name).is_ok() => {
            format!("r#{name}").into()
        }
        true => name.into(),
        false => {
            let mut free = name.replace('.', "_");
            while is_barred(&free) || spelled.contains(&*free) || !made.insert(free.clone()) {
                free.push('_');
            }
            Cow::Owned(free)
        }
    };
    names.zip(keeps).map(identifier).collect()
}

fn runtime(tables: &Tables, out: &mut String) {
    let mut arrays = vec![
        ("opcodes_by_name", &tables.opcodes_by_name),
        ("opcode_classes", &tables.opcode_classes),
        ("behaviors", &tables.behaviors),
        ("operand_names", &tables.operand_names),
        ("quick_operands", &tables.quick_operands),
        ("quick_latencies", &tables.quick_latencies),
    ];
    let largest = |words: &[u32]| words.iter().copied().max().unwrap_or(0);
    let mut widest = arrays.iter().map(|array| largest(array.1)).max().unwrap_or(0);
    tables.each_table(|_, rows, lists| widest = widest.max(largest(rows)).max(largest(lists)));
    let word = if widest <= u16::MAX.into() { "u16" } else { "u32" };

    put!(out, "\n", ALLOW, "mod runtime {\n");
    for line in include_str!("../runtime/mod.rs").lines().filter(|line| !line.starts_with("//!")) {
        let module = line
            .trim_start_matches("pub(crate) ")
            .strip_prefix("mod ")
            .and_then(|rest| rest.strip_suffix(';'));
        match module.map(|name| (name, RUNTIME.iter().find(|file| file.0 == name))) {
            Some((name, Some((_, source)))) => {
                put!(out, "mod ", name, " {\n", &source.replace("\r\n", "\n"), "}\n")
            }
            Some((name, None)) => put!(out, "mod ", name, " {\n", &host(tables, word), "}\n"),
            None => put!(out, line, "\n"),
        }
    }
    out.push_str("\npub(super) static TABLES: rows::Tables = rows::Tables {\n");
    put!(out, "    text: \"", &tables.text.escape_default().to_string(), "\",\n");
    put!(out, "    register_count: ", &tables.register_count.to_string(), ",\n");
    out.push_str("    room: rows::Room { instructions: 0, offers: 0, claims: 0 },\n");
    arrays.extend([("name_ends", &tables.name_ends), ("quick_matrices", &tables.quick_matrices)]);
    arrays.into_iter().for_each(|(name, words)| array(out, name, words));
    array(out, "constants", &tables.constants);
    tables.each_table(|name, rows, lists| {
        put!(out, "    ", name, ": rows::Table {\n");
        array(out, "rows", rows);
        array(out, "lists", lists);
        out.push_str("    row_type: ::core::marker::PhantomData },\n");
    });
    out.push_str("};\n}\n");
}

/// What takes the place of `runtime::host`.
fn host(tables: &Tables, word: &str) -> String {
    // Past this, a bundle would overflow the stack; it reports `Conflict::Capacity` instead.
    const MOST_ITEMS: usize = 4096;
    let Room { instructions, offers, claims } = tables.room;
    let [instructions, offers, claims] = [instructions, offers, claims].map(|items| items.min(MOST_ITEMS));
    let board =
        Family { tables }.cpus().map(|cpu| cpu.scoreboard_words(cpu.row().horizon as u32)).max().unwrap_or(0);
    let types = [
        format!("Word = {word}"),
        "Store<T> = &'static [T]".to_owned(),
        "Text = &'static str".to_owned(),
        format!("PerInstruction<T> = [T; {instructions}]"),
        format!("PerOffer<T> = [T; {offers}]"),
        format!("PerClaim<T> = [T; {claims}]"),
        format!("Board = [u64; {board}]"),
    ];
    types.map(|definition| format!("    pub(crate) type {definition};\n")).concat()
}

fn array<T: itoa::Integer>(out: &mut String, name: &str, values: &[T]) {
    let mut number = itoa::Buffer::new();
    put!(out, "    ", name, ": &[");
    for line in values.chunks(32) {
        out.push('\n');
        line.iter().for_each(|&value| put!(out, number.format(value), ","));
    }
    out.push_str("],\n");
}
