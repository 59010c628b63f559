//! Reads functions from the output of `llvm-objdump -d` or GNU objdump, or from assembly.

use crate::id::Set;

pub struct Function<'a> {
    pub name: &'a str,
    pub line: usize,
    pub code: Vec<Instruction<'a>>,
    /// Each label, and the instruction that follows it.
    pub labels: Vec<(&'a str, usize)>,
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
}

const REGISTERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6",
    "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

/// The integer register that an operand names, alone or as the base of an address.
pub fn register(operand: &str) -> Option<u32> {
    let name = operand.rsplit('(').next()?.trim_end_matches(')');
    let numbered =
        name.strip_prefix('x').and_then(|number| number.parse().ok()).filter(|&number| number < 32);
    numbered
        .or(REGISTERS.iter().position(|own| *own == name).map(|at| at as u32))
        .or((name == "fp").then_some(8))
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

impl<'a> Instruction<'a> {
    fn parse(text: &'a str, line: usize, address: Option<u64>) -> Self {
        let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let operands = operands.split(',').map(str::trim).filter(|operand| !operand.is_empty()).collect();
        Self {
            line,
            address,
            mnemonic: mnemonic.strip_prefix("c.").unwrap_or(mnemonic),
            compressed: mnemonic.starts_with("c."),
            operands,
            relocation: None,
        }
    }

    /// The disassembler did not know it, as happens when it is not told of the vector extension.
    pub fn is_undecoded(&self) -> bool {
        matches!(self.mnemonic, "<unknown>" | ".insn" | ".4byte" | ".word")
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
        self.is_undecoded()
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
        if text.lines().any(|line| symbol(line).is_some()) { disassembly(text) } else { assembly(text) };
    functions.retain(|function| !function.code.is_empty());
    let code = || functions.iter().flat_map(|function| &function.code);
    let is_vouched_for = text.contains("file format elf");
    match code().find(|instruction| !instruction.is_riscv()) {
        _ if text.contains('\0') => {
            Err("it is a binary file; disassemble it with `llvm-objdump -d` first".into())
        }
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

/// The name in `0000000000000048 <name>:`.
fn symbol(line: &str) -> Option<&str> {
    let (address, name) = line.trim().strip_suffix(">:")?.split_once('<')?;
    address.trim().chars().all(|digit| digit.is_ascii_hexdigit()).then_some(name)
}

fn disassembly(text: &str) -> Vec<Function<'_>> {
    let mut functions: Vec<Function> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let is_local = |name: &str| {
            name.starts_with(".L")
                || name.starts_with('$')
                || name.strip_prefix('L').is_some_and(|rest| rest.parse::<u32>().is_ok())
        };
        match (symbol(line), functions.last_mut()) {
            (Some(name), Some(function)) if is_local(name) => {
                function.labels.push((name.trim(), function.code.len()))
            }
            (Some(name), _) => {
                functions.push(Function { name, line: number, code: Vec::new(), labels: Vec::new() })
            }
            (None, None) => {}
            (None, Some(function)) => {
                let Some((address, rest)) = line
                    .split_once(':')
                    .and_then(|(address, rest)| Some((hexadecimal(address.trim())?, rest)))
                else {
                    continue;
                };
                let mut rest = rest.split('#').next().unwrap_or_default().trim();
                // The encoding is one word, or a word for each byte.
                while let Some((_, after)) = rest
                    .split_once(char::is_whitespace)
                    .filter(|(word, _)| word.len() % 2 == 0 && hexadecimal(word).is_some())
                {
                    rest = after.trim_start();
                }
                match (rest.strip_prefix("R_RISCV_"), function.code.last_mut()) {
                    (Some(relocation), Some(last)) if last.address == Some(address) => {
                        last.relocation = last.relocation.or(relocation
                            .split_once(char::is_whitespace)
                            .map(|(kind, symbol)| (kind, symbol.trim())));
                    }
                    (None, _) if !rest.is_empty() => {
                        function.code.push(Instruction::parse(rest, number, Some(address)))
                    }
                    _ => {}
                }
            }
        }
    }
    functions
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
    let mut functions = vec![Function { name: "(unnamed)", line: 1, code: Vec::new(), labels: Vec::new() }];
    for (number, mut statement) in statements {
        while let Some((label, rest)) = statement
            .split_once(':')
            .filter(|(label, _)| !label.is_empty() && !label.contains(char::is_whitespace))
        {
            let is_local = label.starts_with(|first: char| first == '.' || first.is_ascii_digit())
                || branched_to.contains(label) && !exported.contains(label);
            if !is_local {
                functions.push(Function { name: label, line: number, code: Vec::new(), labels: Vec::new() });
            }
            functions
                .last_mut()
                .into_iter()
                .for_each(|function| function.labels.push((label, function.code.len())));
            statement = rest.trim();
        }
        if let Some(function) = functions.last_mut().filter(|_| {
            !statement.is_empty() && (!statement.starts_with('.') || statement.starts_with(".insn"))
        }) {
            function.code.push(Instruction::parse(statement, number, None));
        }
    }
    functions
}
