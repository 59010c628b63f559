//! Names for the numbers of CPUs, units, instructions, operands and registers.

use super::{ALLOW, Input, Options};
use crate::id::{Id, Map, Set};
use crate::model::{Direction, InstructionId, Model, Shape};
use std::borrow::Cow;

pub fn write(Input { model, cpus, .. }: Input, options: Options, out: &mut String) {
    let mut number = itoa::Buffer::new();
    let cpu_names = identifiers(cpus.iter().map(|&cpu| model.cpu_name(cpu)));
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
        let units: Vec<_> = machine.units.ids().map(|unit| machine.unit_name(&model.names, unit)).collect();
        put!(out, "    pub mod ", name, " {\n");
        numbered(out, "        ", "super::super::Unit", &identifiers(units.iter().map(String::as_str)));
        out.push_str("    }\n");
    }
    let opcodes = identifiers(model.instructions.ids().map(|id| model.instruction_name(id)));
    put!(out, "}\n\n/// The instructions.\n", ALLOW, "pub mod opcode {\n");
    if options.opcodes {
        numbered(out, "    ", "super::Opcode", &opcodes);
    }
    put!(
        out,
        "}\n\n/// The index of each flattened operand, as `operand::INSTRUCTION::name`.\n",
        ALLOW,
        "pub mod operand {\n"
    );
    if options.operands {
        operands(model, &opcodes, out);
    }
    put!(out, "}\n\n/// The registers.\n", ALLOW, "pub mod register {\n");
    if options.registers {
        let names = identifiers(model.registers.iter().map(|&name| model.text(name)));
        numbered(out, "    ", "super::Register", &names);
    }
    put!(
        out,
        "}\n\n/// The names of the predicates, to compare with [`Question::predicate`].\n",
        ALLOW,
        "pub mod predicate {\n"
    );
    let predicates = || model.predicates.iter().map(|&name| model.text(name));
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
fn operands(model: &Model, opcodes: &[Cow<str>], out: &mut String) {
    let mut by_names: Map<Vec<Cow<str>>, InstructionId> = Map::default();
    let (mut owners, mut number) = (model.shapes.map(|_| None), itoa::Buffer::new());
    for (id, instruction) in model.instructions.entries() {
        let shape = &model.shapes[instruction.shape];
        let owner = *owners[instruction.shape]
            .get_or_insert_with(|| *by_names.entry(operand_names(model, shape)).or_insert(id));
        if owner != id {
            put!(out, "    pub use self::", &opcodes[owner.index()], " as ", &opcodes[id.index()], ";\n");
            continue;
        }
        put!(out, "    pub mod ", &opcodes[id.index()], " {");
        for (index, name) in
            identifiers(operand_names(model, shape).iter().map(|name| &**name)).iter().enumerate()
        {
            put!(out, " pub const ", name, ": usize = ", number.format(index), ";");
        }
        out.push_str(" }\n");
    }
}

/// A register that is listed in both directions becomes `CC_in` and `CC_out`.
fn operand_names<'a>(model: &'a Model, shape: &Shape) -> Vec<Cow<'a, str>> {
    let name = |leaf: &crate::model::Leaf| {
        let name = &model.names[leaf.path];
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
