//! Functions of RISC-V code, and how they are read from assembly.

pub use crate::code::objdump::hexadecimal;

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
    pub fn is_riscv(&self) -> bool {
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

#[derive(PartialEq)]
pub enum Transfer {
    Next,
    Call,
    Branch,
    Jump,
    Indirect,
    Leave,
}

impl Instruction<'_> {
    pub fn transfer(&self) -> Transfer {
        const BRANCHES: &str = "beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz bgt ble bgtu bleu";
        let registers: Vec<u32> =
            self.operands.iter().filter_map(|operand| register(operand.split(' ').next()?)).collect();
        match (self.mnemonic, &registers[..]) {
            ("ret" | "tail" | "mret" | "sret" | "unimp" | "cm.popret" | "cm.popretz", _) => Transfer::Leave,
            ("jr", [1]) | ("jalr", [0, 1]) => Transfer::Leave,
            ("jr", _) | ("jalr", [0, ..]) => Transfer::Indirect,
            ("j", _) | ("jal", [0, ..]) => Transfer::Jump,
            ("jal" | "jalr" | "call", _) => Transfer::Call,
            (mnemonic, _)
                if mnemonic.starts_with('b') && BRANCHES.split(' ').any(|branch| branch == mnemonic) =>
            {
                Transfer::Branch
            }
            _ => Transfer::Next,
        }
    }
}
