//! Functions of RISC-V code, and how they are read from assembly.

use super::flow::Transfer;
use super::{disassembly, mnemonics};
use crate::id::Set;

pub struct Function<'a> {
    pub name: &'a str,
    pub line: usize,
    pub code: Vec<Instruction<'a>>,
    /// Each label, and the instruction that follows it.
    pub labels: Vec<(&'a str, usize)>,
    /// It is disassembly with no heading, so it may start and end anywhere.
    pub is_excerpt: bool,
}

impl<'a> Function<'a> {
    pub fn new(name: &'a str, line: usize) -> Self {
        Function { name, line, code: Vec::new(), labels: Vec::new(), is_excerpt: false }
    }
}

pub struct Instruction<'a> {
    /// Counts from 1.
    pub line: usize,
    pub address: Option<u64>,
    /// Without the `c.` of a compressed form.
    pub mnemonic: &'a str,
    pub compressed: bool,
    pub operands: Vec<&'a str>,
    /// The kind and the symbol, from `objdump -r`.
    pub relocation: Option<(&'a str, &'a str)>,
    /// In assembly, its name is no instruction's.
    pub is_macro: bool,
}

/// Directives that make code which the text does not show.
const HIDING: [&str; 6] = [".insn", ".macro", ".rept", ".irp", ".include", ".incbin"];

/// Directives that make bytes, which among instructions are code too.
const DATA: [&str; 12] = [
    ".byte", ".half", ".short", ".word", ".long", ".int", ".dword", ".quad", ".2byte", ".4byte", ".8byte",
    ".fill",
];

const SECTIONS: [&str; 7] =
    [".text", ".data", ".bss", ".section", ".pushsection", ".popsection", ".previous"];

const REGISTERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6",
    "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

/// The integer register that an operand names, alone or as the base of an address.
pub fn register(operand: &str) -> Option<u32> {
    let name = operand.rsplit('(').next()?.trim_end_matches(')').trim();
    let numbered =
        name.strip_prefix('x').and_then(|number| number.parse().ok()).filter(|&number| number < 32);
    numbered
        .or(REGISTERS.iter().position(|own| *own == name).map(|at| at as u32))
        .or((name == "fp").then_some(8))
}

pub fn vector_register(operand: &str) -> Option<u32> {
    operand.strip_prefix('v')?.trim_end_matches(".t").parse().ok().filter(|&number| number < 32)
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

impl<'a> Instruction<'a> {
    pub fn parse(text: &'a str, line: usize, address: Option<u64>) -> Self {
        let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let operands = operands.split(',').map(str::trim).filter(|operand| !operand.is_empty()).collect();
        Self {
            line,
            address,
            mnemonic: mnemonic.strip_prefix("c.").unwrap_or(mnemonic),
            compressed: mnemonic.starts_with("c."),
            operands,
            relocation: None,
            is_macro: false,
        }
    }

    /// The disassembler did not know it, as happens when it is not told of the vector extension; or it is a
    /// macro, raw data, or text that is no instruction.
    pub fn is_undecoded(&self) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._".contains(&byte);
        !self.mnemonic.starts_with(|first: char| first.is_ascii_lowercase())
            || !self.mnemonic.bytes().all(is_plain)
            || self.is_macro
            || self.is_obscure_access()
    }

    /// It loads or stores a vector, but is a vendor's instruction or has an address that names no register.
    fn is_obscure_access(&self) -> bool {
        let [data, address, ..] = self.operands[..] else { return false };
        let is_access = vector_register(data).is_some() && address.contains('(');
        is_access && (!self.mnemonic.starts_with('v') || register(address).is_none())
    }

    /// The integer register that it writes, calls aside.
    pub fn integer_result(&self) -> Option<u32> {
        let is_store = matches!(self.mnemonic, "sb" | "sh" | "sw" | "sd" | "swsp" | "sdsp");
        let first = self.operands.first().filter(|first| !first.contains('(') && !is_store);
        first.filter(|_| self.transfer() == Transfer::Next).and_then(|first| register(first))
    }

    pub fn integer_sources(&self) -> impl Iterator<Item = u32> {
        // In `c.add a6, sp` the result is a source too.
        let updates = self.compressed
            && self.operands.len() <= 2
            && !matches!(self.mnemonic, "mv" | "li" | "lui" | "ldsp" | "lwsp");
        self.operands.iter().skip(usize::from(!updates)).filter_map(|source| register(source))
    }

    /// Other architectures share mnemonics such as `add`, but not their way of writing operands.
    fn is_riscv(&self) -> bool {
        let is_foreign = |operand: &&str| {
            operand.starts_with(['[', '{', '$', '#']) || operand.starts_with('%') && !operand.contains('(')
        };
        let is_register = |operand: &&str| {
            let number = operand
                .trim_start_matches("ft")
                .trim_start_matches("fs")
                .trim_start_matches("fa")
                .trim_start_matches(['f', 'v']);
            register(operand).is_some() || number.len() < operand.len() && number.parse::<u8>().is_ok()
        };
        let needs_none = matches!(
            self.mnemonic,
            "ret"
                | "nop"
                | "j"
                | "jal"
                | "call"
                | "tail"
                | "ecall"
                | "ebreak"
                | "unimp"
                | "wfi"
                | "mret"
                | "sret"
                | "fence"
                | "fence.i"
        );
        let is_arm =
            matches!(self.mnemonic, "mov" | "ldr" | "str" | "ldp" | "stp" | "cmp" | "cbz" | "cbnz" | "madd");
        self.mnemonic.starts_with(['<', '.'])
            || !is_arm
                && !self.operands.iter().any(is_foreign)
                && (needs_none || self.operands.iter().any(is_register))
    }
}

/// The error says why the text is no RISC-V listing.
pub fn read(text: &str) -> Result<Vec<Function<'_>>, String> {
    let mut formats =
        text.lines().filter_map(|line| line.split_once("file format ")).map(|found| found.1.trim());
    if let Some(format) = formats.find(|format| !format.contains("riscv")) {
        return Err(format!("it is a listing of `{}` code", format.escape_debug()));
    }
    let mut functions =
        if disassembly::is_disassembly(text) { disassembly::read(text) } else { assembly(text) };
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
