//! Names for the numbers of CPUs, opcodes, operands, registers and conditions, and the tables that find them.

use super::text;
use crate::emit::Input;
use crate::id::Set;
use crate::model::{Direction, Leaf, Shape};
use std::fmt::Write;

/// Each has the prefix and a word before it, so none is a keyword or a common macro.
#[derive(Default)]
struct Names(Set<String>);

impl Names {
    /// C++ reserves every name with `__` in it. Of two that come out alike, the later gains a number.
    fn spell(&mut self, kind: &str, name: &str) -> String {
        let mut spelled = format!("{kind}_");
        for character in name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }) {
            if character != '_' || !spelled.ends_with('_') {
                spelled.push(character);
            }
        }
        let mut free = spelled.clone();
        for number in 2.. {
            if !self.0.contains(&free) {
                break;
            }
            free = format!("{}_{number}", spelled.trim_end_matches('_'));
        }
        self.0.insert(free.clone());
        free
    }

    fn enumerate<'a>(&mut self, out: &mut String, kind: &str, names: impl Iterator<Item = &'a str>) {
        let lines: String = names.map(|name| format!("  @{},\n", self.spell(kind, name))).collect();
        if !lines.is_empty() {
            _ = writeln!(out, "enum {{\n{lines}}};");
        }
    }
}

/// A register that is listed in both directions ends in `_in` and `_out`.
fn suffix(shape: &Shape, leaf: &Leaf) -> &'static str {
    let is_twice =
        shape.leaves.iter().any(|other| other.path == leaf.path && other.direction != leaf.direction);
    match leaf.direction {
        Direction::In if is_twice => "_in",
        Direction::Out if is_twice => "_out",
        _ => "",
    }
}

pub fn write(Input { model, cpus, .. }: Input, out: &mut String) {
    let counts = ["CPU", "OPCODE", "REGISTER", "CONDITION"].map(|kind| format!("{kind}_COUNT"));
    let mut names = Names(counts.into_iter().collect());
    let opcodes = || model.instructions.ids().map(|id| model.instruction_name(id));
    let registers = || model.registers.iter().map(|&name| model.text(name));
    let conditions = || model.predicates.iter().map(|&name| model.text(name));
    names.enumerate(out, "CPU", cpus.iter().map(|&cpu| model.cpu_name(cpu)));
    names.enumerate(out, "OP", opcodes());
    names.enumerate(out, "REG", registers());
    names.enumerate(out, "IF", conditions());
    let mut operands = String::new();
    for (id, opcode) in model.instructions.ids().zip(opcodes()) {
        let shape = model.shape_of(id);
        for (index, leaf) in shape.leaves.iter().enumerate() {
            let name = [opcode, "_", &model.names[leaf.path], suffix(shape, leaf)].concat();
            _ = write!(operands, " @{} = {index},", names.spell("OPERAND", &name));
        }
        operands.extend((!shape.leaves.is_empty()).then_some('\n'));
    }
    if !operands.is_empty() {
        _ = writeln!(out, "enum {{\n{operands}}};");
    }

    text::strings(out, "opcode_names", opcodes());
    text::strings(out, "register_names", registers());
    text::strings(out, "condition_names", conditions());
    for (name, all) in [("opcodes", opcodes().collect::<Vec<_>>()), ("registers", registers().collect())] {
        let mut order: Vec<u32> = (0..all.len() as u32).collect();
        order.sort_by_key(|&at| all[at as usize]);
        text::numbers(out, &format!("{name}_by_name"), &order);
    }
    // A CPU's own name comes before any processor's.
    let mut spellings: Vec<(&str, u32)> = cpus.iter().map(|&cpu| model.cpu_name(cpu)).zip(0..).collect();
    for (&cpu, number) in cpus.iter().zip(0..) {
        spellings.extend(model.cpus[cpu].machine.processors.iter().map(|&name| (model.text(name), number)));
    }
    spellings.retain(|(name, _)| name.len() <= text::LONGEST_STRING && !name.contains('\0'));
    _ = writeln!(out, "#define @SPELLINGS_ {}", spellings.len());
    text::strings(out, "cpu_names", spellings.iter().map(|it| it.0));
    text::numbers(out, "cpu_of_name", &spellings.iter().map(|it| it.1).collect::<Vec<_>>());
    out.push('\n');
}
