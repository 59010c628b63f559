//! A machine as the tests see it. The compiler gets it as text; the checker reads it as it is.

/// An index into `Machine::resources`.
pub type Id = usize;

/// Register classes as inclusive ranges of `r0..r3`, with their names.
pub const CLASSES: [(&str, usize, usize); 4] = [("All", 0, 3), ("Lo", 0, 1), ("Mid", 1, 2), ("Hi", 2, 3)];

#[derive(Default)]
pub struct Machine {
    /// The first execute phase.
    pub execute: u32,
    /// Everything that can be occupied: units, slots, resources and the members of pools.
    pub resources: Vec<Resource>,
    /// The `resource` statements of the CPU.
    pub declarations: Vec<String>,
    pub cpu_slots: Vec<Id>,
    /// The slots of each named cluster.
    pub clusters: Vec<Vec<Id>>,
    pub kinds: Vec<Kind>,
    pub kind_groups: Vec<KindGroup>,
    pub units: Vec<Unit>,
    pub subunits: Vec<Subunit>,
    pub opcodes: Vec<Opcode>,
    /// The definitions of the immediate's `size` and `mask` attributes, in source order.
    pub sizes: Vec<(Guard, usize)>,
    pub masks: Vec<(Guard, Vec<i64>)>,
}

pub struct Resource {
    pub name: String,
    pub phase: Option<u32>,
    pub has_bits: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Buffer {
    Unstated,
    Unreserved,
    Size(u32),
}

/// A unit template.
pub struct Kind {
    /// Whether it is defined, with parameters and subunits, or only named by `fus`.
    pub explicit: bool,
    pub buffer: Buffer,
    pub subunits: Vec<usize>,
}

pub struct KindGroup {
    pub buffer: Buffer,
    pub kinds: Vec<usize>,
}

pub struct Unit {
    pub id: Id,
    pub kind: usize,
    /// `None` at the CPU's level.
    pub cluster: Option<usize>,
    pub pin: Option<Pin>,
    /// The class of its port.
    pub class: usize,
    /// One for each `Parameter`, or none if the kind is implicit.
    pub arguments: Vec<Argument>,
}

pub enum Pin {
    Either(Vec<Id>),
    Both(Vec<Id>),
}

/// The resources that every explicit kind hands to its subunits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    Single,
    /// Also reached through the port.
    Ported,
    Group,
    OtherGroup,
    Pool,
    Bits,
    BitsGroup,
    BitsPool,
    /// Declared in the kind, so each unit has its own.
    Own,
}

pub const PARAMETERS: [Parameter; 9] = {
    use Parameter::*;
    [Single, Ported, Group, OtherGroup, Pool, Bits, BitsGroup, BitsPool, Own]
};

#[derive(Clone)]
pub struct Argument {
    pub text: String,
    pub binding: Binding,
}

#[derive(Clone)]
pub enum Binding {
    Nothing,
    Single(Id),
    AnyOf(Vec<Id>),
    AllOf(Vec<Id>),
    /// Indices `first..=last` of the pool whose index 0 is `base`.
    Pool {
        base: Id,
        first: usize,
        last: usize,
    },
}

pub struct Subunit {
    /// A subunit whose `fus` rules name units may have no parameters.
    pub has_parameters: bool,
    pub rules: Vec<Rule>,
}

pub enum Rule {
    Claim(Claim),
    /// Reads the register operand through the port.
    Port {
        phase: u32,
    },
    Fus {
        items: Vec<Busy>,
        issue: Issue,
    },
    If {
        test: Test,
        then: Vec<Rule>,
        otherwise: Vec<Rule>,
    },
}

pub struct Claim {
    pub parameter: Parameter,
    pub phase: u32,
    /// 1 if there is an operand.
    pub cycles: u32,
    pub operand: Option<Field>,
    pub count: Count,
    pub masked: bool,
    pub weak: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Register,
    Immediate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Bare,
    Every,
    Literal(usize),
    Attribute,
}

pub struct Busy {
    pub target: Target,
    pub start: Option<u32>,
    pub cycles: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Kind(usize),
    Group(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Issue {
    pub micro_ops: u32,
    pub begins: bool,
    pub ends: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    ImmediateIsZero,
    RegisterIsR1,
}

#[derive(Clone, Copy)]
pub enum Guard {
    Always,
    Between(i64, i64),
    Address,
}

/// Its operands are a register, then perhaps an immediate.
pub struct Opcode {
    pub class: usize,
    pub has_immediate: bool,
    pub subunits: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register(usize),
    Virtual,
    Immediate(i64),
    Address,
    Label,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub opcode: usize,
    pub register: Operand,
    pub immediate: Option<Operand>,
    /// The unit that the caller has chosen for it.
    pub unit: Option<usize>,
}
