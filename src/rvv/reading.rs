//! Reads assembly or a disassembly into functions.

use super::assembly::*;
use super::disassembly;
use super::mnemonics;
use crate::id::Set;

/// Directives that make bytes, which among instructions are code too.
const DATA: [&str; 12] = [
    ".byte", ".half", ".short", ".word", ".long", ".int", ".dword", ".quad", ".2byte", ".4byte", ".8byte",
    ".fill",
];

const SECTIONS: [&str; 7] =
    [".text", ".data", ".bss", ".section", ".pushsection", ".popsection", ".previous"];

/// Directives that make code which the text does not show.
const HIDING: [&str; 6] = [".insn", ".macro", ".rept", ".irp", ".include", ".incbin"];

/// The error says why the text is no RISC-V listing.
pub fn read(text: &str) -> Result<Vec<Function<'_>>, String> {
    let mut formats =
        text.lines().filter_map(|line| line.split_once("file format ")).map(|found| found.1.trim());
    if let Some(format) = formats.find(|format| !format.contains("riscv")) {
        return Err(format!("it is a listing of `{}` code", format.escape_debug()));
    }
    let mut functions =
        if crate::code::objdump::is_disassembly(text) { disassembly::read(text) } else { assembly(text) };
    functions.retain(|function| !function.code.is_empty());
    let code = || functions.iter().flat_map(|function| &function.code);
    let is_vouched_for = text.contains("file format elf");
    match code().find(|instruction| !instruction.is_riscv()) {
        _ if text.contains('\0') => Err("it is a binary file, and no object file".into()),
        _ if functions.is_empty() => Err("it holds no instructions".into()),
        Some(first)
            if !is_vouched_for
                && code().filter(|instruction| !instruction.is_riscv()).count() * 5 > code().count() =>
        {
            Err(format!("line {} is no RISC-V instruction, and nor are many others", first.line))
        }
        _ => Ok(functions),
    }
}

fn assembly(text: &str) -> Vec<Function<'_>> {
    let uncommented = (1..).zip(text.lines()).map(|(number, line)| {
        (number, line.split('#').next().unwrap_or_default().split("//").next().unwrap_or_default())
    });
    let statements: Vec<(usize, &str)> = uncommented
        .flat_map(|(number, line)| {
            line.splitn(if line.contains('"') { 1 } else { usize::MAX }, ';')
                .map(move |part| (number, part.trim()))
        })
        .collect();
    // In hand-written code any name can be a label, so a function is one that no branch leads to, or an exported one.
    let (mut exported, mut branched_to) = (Set::default(), Set::default());
    for instruction in statements.iter().map(|&(number, statement)| {
        Instruction::parse(statement.rsplit(':').next().unwrap_or_default().trim(), number, None)
    }) {
        match instruction.mnemonic {
            ".globl" | ".global" | ".type" => exported.extend(instruction.operands.first().copied()),
            mnemonic if mnemonic == "j" || mnemonic.starts_with('b') => {
                branched_to.extend(instruction.operands.last().copied())
            }
            _ => {}
        }
    }
    let mut functions = vec![Function::new("(unnamed)", 1)];
    // Data that no instruction has followed yet.
    let mut data = None;
    for (number, mut statement) in statements {
        while let Some((label, rest)) = statement
            .split_once(':')
            .filter(|(label, _)| !label.is_empty() && !label.contains(char::is_whitespace))
        {
            let is_local = label.starts_with(|first: char| first == '.' || first.is_ascii_digit())
                || branched_to.contains(label) && !exported.contains(label);
            if !is_local {
                functions.push(Function::new(label, number));
                data = None;
            }
            functions
                .last_mut()
                .into_iter()
                .for_each(|function| function.labels.push((label, function.code.len())));
            statement = rest.trim();
        }
        let Some(function) = functions.last_mut().filter(|_| !statement.is_empty()) else { continue };
        let instruction = Instruction::parse(statement, number, None);
        let is_assignment =
            statement.split_once('=').is_some_and(|(name, _)| !name.trim().contains([' ', '\t']));
        if DATA.contains(&instruction.mnemonic) {
            data.get_or_insert(instruction);
        } else if SECTIONS.contains(&instruction.mnemonic) {
            data = None;
        } else if !statement.starts_with('.') && !is_assignment
            || HIDING.iter().any(|it| statement.starts_with(it))
        {
            function.code.extend(data.take());
            function
                .code
                .push(Instruction { is_macro: !mnemonics::is_known(instruction.mnemonic), ..instruction });
        }
    }
    functions
}

/// Blanks each `/* */` comment of assembly, and keeps its lines.
pub fn without_block_comments(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut is_open = false;
    for mut line in text.split_inclusive('\n') {
        loop {
            if is_open {
                let Some((_, after)) = line.split_once("*/") else {
                    kept.push('\n');
                    break;
                };
                kept.push(' ');
                line = after;
            }
            // Strings stand only in directives, which are not read.
            let opening = line
                .split_once("/*")
                .filter(|(before, _)| !before.contains(['#', '"']) && !before.contains("//"));
            is_open = opening.is_some();
            let Some((before, after)) = opening else {
                kept.push_str(line);
                break;
            };
            kept.push_str(before);
            line = after;
        }
    }
    // One that never ends must not hide the code after it.
    if is_open { text.to_owned() } else { kept }
}
