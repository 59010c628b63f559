//! What LLVM keeps in C++ and not in its records, as data: one file a target.

mod aarch64;
mod amdgpu;
mod arm;
mod others;
mod riscv;
mod riscv_vectors;
mod x86;
mod x87;

use super::code_facts::Seen;
use super::records::{Record, Records};

pub struct Target {
    /// The name of its `Target` record.
    pub family: &'static str,
    pub triple: Option<&'static str>,
    /// A processor takes the first that fits it, in place of `triple`.
    pub other_triples: &'static [OtherTriple],
    /// Whether tuples are numbered among the other registers, and not after them.
    pub sorts_tuples_in: bool,
    /// The classes whose registers clear the wider register whenever they are written.
    pub clearing: &'static [&'static str],
    pub clearing_encodings: Option<ClearingEncodings>,
    /// The class of the register in a predicate operand's last part, where the records call it an immediate.
    pub condition_class: Option<&'static str>,
    /// The register that an ordinary instruction can write in order to jump.
    pub program_counter: Option<&'static str>,
    /// What the names of those operands contain that hold the first register of a variadic list.
    pub list_operands: Option<&'static str>,
    /// Effects that the records do not state.
    pub effects: &'static [Effect],
    /// The C++ constants that predicates compare operands with.
    pub constants: &'static [Constants],
    pub mappers: &'static [Mapper],
    pub functions: &'static [Function],
    pub modes: Option<Modes>,
    /// The register of the condition flags, and a letter for each part that can be written alone.
    pub flags: Option<(&'static str, &'static str)>,
    /// The registers that count from the top of a stack.
    pub stack: &'static [&'static str],
    /// The pairs that its C++ fuses.
    pub fusions: &'static [Fusion],
    /// What the name of an instruction's short encoding has before that instruction's own.
    pub short_prefix: Option<&'static str>,
    /// Its records leave out distances that its manuals demand, or registers that instructions use, as `lmw` does.
    pub has_unstated_hazards: bool,
    /// The address that an operand type with so many parts stands for, in `$0`, `$1` and so on.
    pub address: fn(&str, usize) -> Option<String>,
    /// States what an instruction does in running code.
    pub describe: fn(&mut Seen),
}

/// What the processors with a feature fuse. Instructions that a version lacks are passed over.
pub struct Fusion {
    pub feature: &'static str,
    /// Each first instruction's name is a stem and an ending. Words are separated by spaces.
    pub stems: &'static str,
    pub endings: &'static str,
    pub seconds: &'static str,
    /// For each side, the name and the text of a predicate.
    pub tests: [Option<(&'static str, &'static str)>; 2],
    /// An operand of the first, and one of the second.
    pub ties: &'static [[u32; 2]],
}

const FUSION: Fusion =
    Fusion { feature: "", stems: "", endings: "", seconds: "", tests: [None; 2], ties: &[] };

pub struct OtherTriple {
    pub feature: &'static str,
    /// Whether it is for processors that have the feature, or for those that lack it.
    pub has: bool,
    pub triple: &'static str,
}

/// An instruction whose `OpEnc` is one of `encodings` clears when it writes a register of `classes`.
pub struct ClearingEncodings {
    pub encodings: &'static [&'static str],
    pub classes: &'static [&'static str],
}

pub struct Effect {
    pub instruction: &'static str,
    pub effect: &'static str,
}

/// The members of an enumeration, which count from 0.
pub struct Constants {
    pub prefix: &'static str,
    pub names: &'static str,
}

/// A function from an immediate to `(((immediate >> shift) & mask) ^ flip) + offset`.
pub struct Mapper {
    pub name: &'static str,
    pub shift: u32,
    pub mask: u32,
    pub flip: u32,
    pub offset: u32,
}

impl Mapper {
    const fn field(name: &'static str, shift: u32, mask: u32) -> Mapper {
        Mapper { name, shift, mask, flip: 0, offset: 0 }
    }
}

/// A C++ predicate on an assembled instruction.
pub struct Function {
    pub name: &'static str,
    pub holds_if: Test,
}

pub enum Test {
    Prefix(&'static str),
    AnyOperandIn(&'static [&'static str]),
    OptionalResultIn(&'static [&'static str]),
    /// Operand 0 names the same register as an operand from this index on.
    FirstRegisterRepeats(u32),
    /// An operand that derives from `PredicateOp` has another immediate than this.
    ConditionIsNot(u32),
}

/// How an earlier instruction decides which pseudo gives a vector instruction its timing.
pub struct Modes {
    /// Each with the operand that holds the mode.
    pub setters: &'static [(&'static str, &'static str)],
    /// The comments for llvm-mca that state a digit of the mode, the lowest first, with their values.
    pub comments: &'static [(&'static str, &'static [&'static str])],
    /// Each opcode that has pseudos, with the one for each mode.
    pub pseudos: for<'a> fn(&'a Records, Option<u32>) -> Vec<TimedAs<'a>>,
}

pub struct TimedAs<'a> {
    pub instruction: &'a str,
    /// Indexed by the mode, modulo the length.
    pub pseudos: Vec<Option<&'a str>>,
    /// Those that llvm-mca takes, if they differ.
    pub of_llvm_mca: Option<Vec<Option<&'a str>>>,
}

const UNKNOWN: Target = Target {
    family: "",
    triple: None,
    other_triples: &[],
    sorts_tuples_in: false,
    clearing: &[],
    clearing_encodings: None,
    condition_class: None,
    program_counter: None,
    list_operands: None,
    effects: &[],
    constants: &[],
    mappers: &[],
    functions: &[],
    modes: None,
    flags: None,
    stack: &[],
    fusions: &[],
    short_prefix: None,
    has_unstated_hazards: false,
    address: |_, _| None,
    describe: |_| {},
};

impl Target {
    pub fn is_list(&self, operand: Record) -> bool {
        self.list_operands.is_some_and(|word| operand.name().contains(word))
    }

    /// llc writes the list of a load, even where the records do not say so.
    pub fn has_variadic_results(&self, instruction: Record) -> bool {
        let inputs = instruction.arguments("InOperandList").iter();
        let has_list =
            || inputs.filter_map(|input| input.0.record(instruction.records)).any(|it| self.is_list(it));
        let only_loads = instruction.flag("mayLoad") && !instruction.flag("mayStore");
        instruction.flag("variadicOpsAreDefs") || only_loads && has_list()
    }
}

pub fn of(records: &Records) -> &'static Target {
    let family = records.of_class("Target").next().map(|target| target.name());
    let mut known = [&aarch64::TARGET, &amdgpu::TARGET, &arm::TARGET, &riscv::TARGET, &x86::TARGET]
        .into_iter()
        .chain(others::TARGETS);
    known.find(|target| Some(target.family) == family).unwrap_or(&UNKNOWN)
}
