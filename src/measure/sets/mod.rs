//! What benchmarks must know of an instruction set, as data: one file a set.
//!
//! Helper instructions are lines of a listing, in which `$` stands for the register that they serve.

mod aarch64;
mod riscv;
mod x86;

pub struct InstructionSet {
    /// The `family` of its description.
    pub family: &'static str,
    /// How its triples start, and Rust's name for it.
    pub architecture: &'static str,
    /// Features that the assembler gets besides those of the base's processor.
    pub attributes: &'static str,
    /// What may stand before an instruction to choose among encodings. The first is the usual one.
    pub encodings: &'static [&'static str],
    /// The first holds addresses, and carries dependences between the others.
    pub banks: &'static [Bank],
    /// Registers that instructions only read, and that no benchmark changes.
    pub ambient: &'static str,
    /// How the names start of those that LLVM gives a side effect, but which only compute.
    pub harmless: &'static str,
    /// The same for those that do more than their operands and spelling show.
    pub refused: &'static str,
    /// The registers that point at what is loaded and stored, and one that holds a small multiple of 64.
    pub load_base: &'static str,
    pub store_base: &'static str,
    pub index: &'static str,
    /// `None` for a register that is a plain source or result, or for a small immediate.
    pub role: fn(&Operand) -> Option<Role>,
    /// The text of a field, from the names of its registers and its numbers. An absent register is empty.
    pub spell: fn(&Operand, &[String]) -> String,
    /// Instructions of two different dialects slow each other down. 0 mixes with all.
    pub dialect: fn(&str, &[&str]) -> u8,
    pub variants: &'static [Variant],
    /// The mode that `optional` sets, and the comments that tell `analyze` of it.
    pub mode: usize,
    pub mode_comments: &'static str,
    /// The assembly of a function of a trip count and a buffer, around its loop. It gives every register an ordinary
    /// value, and turns denormals off. Each piece of `optional` follows `enter` if the machine can run it.
    pub enter: &'static str,
    pub optional: &'static [&'static str],
    pub leave: &'static str,
    /// One link of a chain that takes a cycle a link on every core. It adds a register, since some fold immediates.
    pub tick: &'static str,
    /// The helper that counts trips, the branch after it, and that branch's bytes when it goes so far back.
    pub count: &'static str,
    pub branch: &'static str,
    pub branch_back: fn(i32) -> Vec<u8>,
    /// The instructions that close loops.
    pub branches: &'static str,
}

/// Registers of one kind, each by its widest name.
pub struct Bank {
    /// Written in turn. Those of the first bank end in the two that bridges use.
    pub results: &'static str,
    /// Never written.
    pub sources: &'static str,
    /// One that holds zero, for a vector of indices.
    pub zero: &'static str,
    /// Those that instructions may name implicitly, each with a helper that writes it afresh.
    pub implicit: &'static [(&'static str, &'static str)],
    /// Helpers that make the carrier wait for `$`, and leave it 0. With several, the slowest counts.
    pub out: &'static [&'static str],
    /// The helper that makes `$` wait for the carrier. In the first bank it keeps the value.
    pub into: &'static str,
    /// A store of `$`, and a load of it from the same address.
    pub spill: Option<(&'static str, &'static str)>,
}

const BANK: Bank =
    Bank { results: "", sources: "", zero: "", implicit: &[], out: &[], into: "", spill: None };

/// Operand values under which some cores time an instruction differently.
pub struct Variant {
    pub name: &'static str,
    /// How the instructions' names start.
    pub instructions: &'static str,
    pub predicate: &'static str,
    /// An explicit operand's number, and its value.
    pub value: (usize, i64),
}

/// One flattened operand, or in `spell` the first of a field.
pub struct Operand<'a> {
    pub name: &'a str,
    pub ty: &'a str,
    pub field_type: &'a str,
    /// Its place in its field.
    pub part: usize,
    pub loads: bool,
    pub stores: bool,
    /// In `spell`: the text that follows.
    pub rest: &'a str,
}

impl Operand<'_> {
    fn accesses_memory(&self) -> bool {
        self.loads || self.stores
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Base,
    Index,
    /// A vector of indices.
    Zero,
    /// The offset of an address, and its step from one copy of the instruction to the next.
    Offset {
        first: i64,
        step: i64,
    },
    Number(i64),
    /// No register.
    Absent,
}

pub fn of(family: &str) -> Option<&'static InstructionSet> {
    [&x86::SET, &aarch64::SET, &riscv::SET].into_iter().find(|set| set.family == family)
}

/// Whether `name` starts with one of the words.
pub fn starts_with_any(name: &str, words: &str) -> bool {
    words.split_whitespace().any(|word| name.starts_with(word))
}
