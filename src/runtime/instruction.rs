//! What a caller can tell the queries about an instruction.

/// An instruction's number. It can change whenever the description does, so do not store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub(crate) u32);

/// A physical register's number. It can change whenever the description does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub(crate) u32);

/// A functional unit instance of one CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit(pub(crate) u32);

/// Something of one CPU that an instruction can claim: a unit, a slot or a declared resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource(pub(crate) u32);

/// A register class's number. It can change whenever the description does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterClassId(pub(crate) u32);

impl RegisterClassId {
    /// Counts from 0 without gaps, for indexing the caller's own tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl Opcode {
    /// Counts from 0 without gaps, for indexing the caller's own tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// This opcode with facts about its operands.
    #[inline]
    pub fn with(self, operands: &dyn Operands) -> Instruction<'_> {
        Instruction { operands, is_bare: false, ..self.into() }
    }

    /// This opcode, assigned to a unit.
    pub fn on<'a>(self, unit: Unit) -> Instruction<'a> {
        Instruction::from(self).on(unit)
    }
}

impl Register {
    /// Counts from 0 without gaps, for indexing the caller's own tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// Anything: queries assume the worst.
    Unknown,
    /// A physical register.
    Register(Register),
    /// A register that has not been allocated, by the caller's number for it.
    Virtual(u32),
    /// An absent register operand: LLVM's register 0.
    NoRegister,
    /// A constant.
    Immediate(i64),
    /// The address of data, not yet known.
    Address,
    /// The address of code, not yet known.
    Label,
}

/// Decides the latency of a result that no rule mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InstructionKind {
    /// 1 cycle.
    Ordinary,
    /// A copy or a meta instruction: 0 cycles.
    Transient,
    /// The CPU's `LOAD_PHASE`, or 4.
    Load,
    /// The CPU's `HIGH_PHASE`, or 10.
    Slow,
}

/// A test written in C++, which only the caller can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The name of the `predicate` that holds the test.
    pub predicate: &'a str,
    /// The C++ text, the name of the function on a `MachineInstr`, or that of a feature's record.
    pub code: &'a str,
    /// For a function, its name on an `MCInst`. Otherwise the same as `code`.
    pub mc_code: &'a str,
}

/// Facts about one instruction, for predicates, operand-dependent phases and shared resources.
///
/// Whatever is left unknown is taken at its worst. An array of [`Value`]s implements the trait.
pub trait Operands {
    /// The flattened operand at `index`.
    fn value(&self, index: usize) -> Value;

    /// The class of the virtual register at `index`. It then fits only the ports that reach all of that class.
    fn virtual_class(&self, _index: usize) -> Option<RegisterClassId> {
        None
    }

    /// The number of flattened operands, variadic ones included.
    fn count(&self) -> Option<usize> {
        None
    }

    /// What the instruction is, as far as default latencies go.
    fn kind(&self) -> InstructionKind {
        InstructionKind::Ordinary
    }

    /// The answer to a test written in C++.
    fn answer(&self, _question: Question<'_>) -> Option<bool> {
        None
    }

    /// The result of a C++ function that a predicate applies to an operand.
    fn apply(&self, _function: &str, _value: Value) -> Value {
        Value::Unknown
    }

    /// The value of C++ text with which a predicate compares an operand.
    fn symbol(&self, _text: &str) -> Option<i64> {
        None
    }

    /// The number of micro-ops, where the description gives it as -1.
    fn micro_ops(&self) -> Option<u32> {
        None
    }

    /// Whether the instruction executes conditionally.
    fn is_predicated(&self) -> bool {
        false
    }
}

impl<const N: usize> Operands for [Value; N] {
    fn value(&self, index: usize) -> Value {
        self.get(index).copied().unwrap_or(Value::Unknown)
    }
}

impl Operands for InstructionKind {
    fn value(&self, _index: usize) -> Value {
        Value::Unknown
    }

    #[inline]
    fn kind(&self) -> InstructionKind {
        *self
    }
}

/// An opcode with what is known of its operands and its unit. Queries also take a bare [`Opcode`].
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub(crate) opcode: Opcode,
    pub(crate) operands: &'a dyn Operands,
    pub(crate) unit: Option<Unit>,
    /// The body of the behavior that it has been given.
    pub(crate) behavior: Option<u32>,
    /// Unless it is 0, the list of bodies that stands for one of its cases.
    pub(crate) case: u32,
    /// Unless it is 0, a bit for each behavior whose ports are known to reach its operands.
    pub(crate) passed: u16,
    /// Whether only the opcode is known.
    pub(crate) is_bare: bool,
}

impl From<Opcode> for Instruction<'_> {
    #[inline]
    fn from(opcode: Opcode) -> Self {
        Instruction {
            opcode,
            operands: &InstructionKind::Ordinary,
            unit: None,
            behavior: None,
            case: 0,
            passed: 0,
            is_bare: true,
        }
    }
}

impl Instruction<'_> {
    /// This instruction, assigned to a unit.
    pub fn on(self, unit: Unit) -> Self {
        Instruction { unit: Some(unit), is_bare: false, ..self }
    }

    /// Whether all that is known of it is its opcode and its operands.
    #[inline]
    pub(crate) fn is_unplaced(self) -> bool {
        self.unit.is_none() && self.behavior.is_none() && self.case == 0
    }

    /// Its opcode.
    pub fn opcode(self) -> Opcode {
        self.opcode
    }
}

impl core::fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Instruction")
            .field("opcode", &self.opcode)
            .field("unit", &self.unit)
            .finish_non_exhaustive()
    }
}
