//! The layout of the tables: flat arrays of words, in which equal rows and lists are stored once.
//!
//! An opcode leads to its class; a CPU and a class to a list of bodies, one for each behavior; a
//! body to its accesses, `fus` use, claims and cases.
//! Fields marked "optional" hold an index plus 1, or 0.

use super::fields::Row;
use super::host::{Rows, Store, Text, Word};
use super::ready::Ready;
use super::storage::{Packed, Quick, Table};

macro_rules! rows {
    ($($(#[$doc:meta])* $row:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub(crate) struct $row { $($(#[$field_doc])* pub $field: usize,)* }

        impl Row for $row {
            const NAME: &'static str = stringify!($row);
            const FIELDS: &'static [&'static str] = &[$(stringify!($field)),*];

            #[inline]
            fn read(words: &[u32]) -> Self {
                match *words {
                    [$($field),*] => Self { $($field: $field as usize),* },
                    _ => Self::default(),
                }
            }

            fn write(self, mut word: impl FnMut(usize)) {
                $(word(self.$field);)*
            }
        }
    )*};
}

rows! {
    CpuRow {
        name,
        /// A list of names.
        processors,
        first_execute,
        load_latency,
        high_latency,
        issue_width,
        reorder_buffer,
        itineraries,
        is_from_llvm,
        units,
        slots,
        /// A list of names.
        resources,
        kinds,
        /// Optional and signed: the bounds of all reads, bypasses included, unless one is computed.
        earliest_read,
        latest_read,
        /// The weakest guarantee of any read, of the first execute phase, and of anything.
        read_protection,
        execute_protection,
        protection,
        /// Optional: the phase of all slots, if they agree.
        slot_phase,
        /// The rows of the default scoreboard.
        horizon,
        has_weak_claims,
        has_unbuffered_units,
        /// This and the queues are 0 for no limit.
        retire_width,
        in_flight,
        load_queue,
        store_queue,
        register_files,
        /// Sorted by register.
        renamings,
        /// Sorted by opcode, then by kind, then as in the description.
        idioms,
        /// Sorted.
        pairs,
    }
    /// A distance that the description states.
    PairRow {
        /// `WRITE_AFTER_WRITE` or `WRITE_AFTER_READ`.
        hazard,
        /// Two of `Tables::pair_groups`.
        earlier,
        later,
        cycles,
    }
    RegisterFileRow {
        name,
        /// This and the moves are 0 for no limit.
        size,
        moves_per_cycle,
        eliminates_only_zero,
    }
    RenamingRow {
        register,
        file,
        cost,
        renamed_as,
        eliminates,
    }
    IdiomRow {
        opcode,
        /// `ZERO`, `INDEPENDENT`, `MOVE`, or from `FUSED` on.
        kind,
        /// An optional node.
        test,
        /// A list of the operands that it ignores.
        sources,
        /// Optional: it also ignores this operand and all after it.
        first_variadic,
    }
    /// Row 0 is that of an instruction with no clauses.
    TraitsRow {
        /// Optional.
        effects,
        ties,
        /// A list of operands.
        clears,
        has_variadic_results,
    }
    TieRow {
        result,
        source,
    }
    UnitRow {
        name,
        reserved,
        /// A list of the CPU's slots.
        slots,
        needs_all_slots,
        forwards,
    }
    ForwardRow {
        consumer,
        /// Signed.
        cycles,
    }
    SlotRow {
        name,
        phase,
    }
    /// A unit template or group.
    KindRow {
        name,
        /// A list of the CPU's units.
        instances,
        /// Optional.
        buffer,
        /// Optional: the kind that is claimed along with this one.
        parent,
        is_group,
    }
    ClassRow {
        operands,
        variadic,
    }
    OperandRow {
        /// `IN` or `OUT`, if it is marked.
        flags,
    }
    /// A behavior, or an arm of a choice.
    BodyRow {
        /// Optional.
        unit,
        accesses,
        fus,
        rest,
    }
    /// What most bodies lack.
    RestRow {
        claims,
        constraints,
        /// A list of lists of arms.
        choices,
        /// In a behavior with choices, a list of arms that exclude each other and have none.
        /// It is empty if they would be too many.
        cases,
    }
    ArmRow {
        /// An optional node.
        test,
        body,
    }
    AccessRow {
        /// `READS`, `WRITES`, `GIVES_VALUE` and `PREDICATE`.
        flags,
        /// Optional: an `@n` can name none.
        operand,
        phase,
        protection,
        /// Optional.
        tag,
        /// A sorted list of tags.
        bypass_tags,
        /// Signed.
        bypass,
    }
    /// All the `fus` statements of a body. Row 0 stands for none.
    FusRow {
        micro_ops,
        /// `PRESENT`, `BEGIN_GROUP`, `END_GROUP`, `RETIRE_OUT_OF_ORDER` and `CALLER_COUNTS`.
        flags,
        items,
    }
    BusyRow {
        kind,
        start,
        cycles,
    }
    ClaimRow {
        /// `USE`, `WEAK`, `HOLD` or `RES`.
        kind,
        phase,
        cycles,
        protection,
        /// A list of the CPU's resources.
        members,
        /// `ALL`, `ONE` or `RUN`.
        take,
        first_index,
        sizes,
        /// `NEVER`, `WHOLE_VALUE` or `MASKS`.
        sharing,
        masks,
        /// Optional.
        operand,
    }
    AttributeRow {
        /// A list of constants.
        values,
        /// `ALWAYS`, `LITERAL`, `ADDRESS` or `LABEL`.
        kind,
        any_of,
    }
    /// A range of values between two constants, or a mask in `low`.
    ValueSetRow {
        is_mask,
        low,
        high,
    }
    ConstraintRow {
        operand,
        /// A sorted list of registers.
        registers,
        /// Optional: the register class that has just those.
        class,
        satisfiable,
    }
    /// A constraint that some of a list of bodies have.
    GateRow {
        constraint,
        /// A bit for each, by its position.
        bodies,
    }
    /// There are none if no register has a part or a flag.
    RegisterRow {
        /// `CONSTANT` and `CLEARING`.
        flags,
        /// Sorted lists in this table: itself and all that it holds, and those that hold it.
        parts,
        around,
    }
    RegisterClassRow {
        name,
        /// A sorted list.
        registers,
    }
    /// A step of a phase expression or a test. `op` says what the other fields are.
    NodeRow {
        op,
        a,
        b,
        c,
    }
    /// Stands in a table of plain lists.
    NumberRow {
        number,
    }
}

impl PairRow {
    pub const WRITE_AFTER_WRITE: usize = 0;
    pub const WRITE_AFTER_READ: usize = 1;
}

impl GateRow {
    /// More would widen the tables' words.
    pub const MOST_BODIES: usize = 16;
}

impl IdiomRow {
    pub const ZERO: usize = 0;
    pub const INDEPENDENT: usize = 1;
    pub const MOVE: usize = 2;
    /// Fusion `n` has this plus `2 * n` for its first instructions, and one more for its second. Their `sources` are tied.
    pub const FUSED: usize = 4;
}

impl RegisterRow {
    pub const CONSTANT: usize = 1;
    pub const CLEARING: usize = 2;
}

impl OperandRow {
    pub const IN: usize = 1;
    pub const OUT: usize = 2;
}

impl AccessRow {
    pub const READS: usize = 1;
    pub const WRITES: usize = 2;
    /// Every write but `kill`.
    pub const GIVES_VALUE: usize = 4;
    pub const PREDICATE: usize = 8;
}

impl FusRow {
    pub const PRESENT: usize = 1;
    pub const BEGIN_GROUP: usize = 2;
    pub const END_GROUP: usize = 4;
    pub const RETIRE_OUT_OF_ORDER: usize = 8;
    pub const CALLER_COUNTS: usize = 16;
}

impl ClaimRow {
    pub const USE: usize = 0;
    pub const WEAK: usize = 1;
    pub const HOLD: usize = 2;
    pub const RES: usize = 3;
    pub const ALL: usize = 0;
    pub const ONE: usize = 1;
    pub const RUN: usize = 2;
    pub const NEVER: usize = 0;
    pub const WHOLE_VALUE: usize = 1;
    pub const MASKS: usize = 2;
}

impl AttributeRow {
    pub const ALWAYS: usize = 0;
    pub const LITERAL: usize = 1;
    pub const ADDRESS: usize = 2;
    pub const LABEL: usize = 3;
}

impl NodeRow {
    /// Operand `a`.
    pub const OPERAND: usize = 0;
    /// Phases `a` and `b`.
    pub const ADD: usize = 1;
    pub const SUBTRACT: usize = 2;
    pub const MULTIPLY: usize = 3;
    pub const DIVIDE: usize = 4;
    pub const MAXIMUM: usize = 5;
    /// Constant `a`.
    pub const CONSTANT: usize = 6;
    /// The list of nodes `a`.
    pub const ALL: usize = 7;
    pub const ANY: usize = 8;
    /// Node `a`.
    pub const NOT: usize = 9;
    /// Operand `a`; `b` is another operand, a register, a constant or a name; `c` an optional function.
    pub const IS_REGISTER: usize = 10;
    pub const IS_IMMEDIATE: usize = 11;
    pub const NO_REGISTER: usize = 12;
    pub const SAME_REGISTER: usize = 13;
    pub const REGISTER: usize = 14;
    pub const EQUALS: usize = 15;
    pub const EQUALS_SYMBOL: usize = 16;
    pub const NON_ZERO: usize = 17;
    /// The count `a`.
    pub const OPERAND_COUNT: usize = 18;
    /// The predicate's name `a`, and the C++ on a `MachineInstr` and on an `MCInst`, `b` and `c`.
    pub const OPAQUE: usize = 19;
    /// As `EQUALS` and `IS_REGISTER`.
    pub const BELOW: usize = 20;
    pub const ABOVE: usize = 21;
    pub const IS_VIRTUAL: usize = 22;
}

/// Reads a signed field: the lowest bit is the sign. A phase field has one more bit below that,
/// which is set if the rest is a node and not a number.
#[inline]
pub(crate) fn signed(field: usize) -> i32 {
    (field >> 1) as i32 ^ -((field & 1) as i32)
}

#[inline]
pub(crate) fn optional(field: usize) -> Option<usize> {
    field.checked_sub(1)
}

/// The sizes of the arrays in which generated Rust holds a bundle: see `host`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Room {
    pub instructions: usize,
    pub offers: usize,
    pub claims: usize,
}

pub(crate) struct AnyTable<'a> {
    pub name: &'a str,
    pub row_type: &'a str,
    pub fields: &'a [&'a str],
    pub rows: &'a Rows,
    pub lists: &'a [Word],
}

macro_rules! tables {
    ($($table:ident: $row:ident,)*) => {
        #[derive(Default)]
        pub(crate) struct Tables {
            /// All names, one after another: the opcodes', the registers', then the others.
            pub text: Text,
            pub name_ends: Packed<4>,
            pub register_count: usize,
            pub room: Room,
            pub opcodes_by_name: Packed,
            /// For each opcode, a list of names.
            pub operand_names: Packed,
            pub opcode_classes: Packed,
            /// For each opcode, a row of `traits`. Empty if no instruction has a clause.
            pub opcode_traits: Packed,
            /// For each opcode, the number by which `pairs` know it. Empty if there are none.
            pub pair_groups: Packed,
            /// For each CPU and then each class, a list of bodies.
            pub behaviors: Packed,
            /// For each list of bodies, by where it starts, a list of gates. Empty if there are no ports.
            pub gates_of: Packed,
            /// For each opcode, a list of its operands' optional register classes. Implicit registers are numbered after those.
            pub operand_classes: Packed,
            /// For each opcode, the start and the length of its `operand_ids`: see `quick`.
            pub operand_spans: Packed,
            pub operand_ids: Packed,
            pub first_source: usize,
            /// For each CPU.
            pub quick: Store<Quick>,
            pub ready: Store<Ready>,
            pub constants: Store<i64>,
            $(pub $table: Table<$row>,)*
        }

        impl Tables {
            pub fn each_table<'a>(&'a self, mut visit: impl FnMut(AnyTable<'a>)) {
                $(visit(AnyTable {
                    name: stringify!($table),
                    row_type: $row::NAME,
                    fields: $row::FIELDS,
                    rows: &self.$table.rows,
                    lists: &self.$table.lists,
                });)*
            }
        }
    };
}

tables! {
    cpus: CpuRow,
    units: UnitRow,
    forwards: ForwardRow,
    slots: SlotRow,
    kinds: KindRow,
    register_files: RegisterFileRow,
    renamings: RenamingRow,
    idioms: IdiomRow,
    pairs: PairRow,
    traits: TraitsRow,
    ties: TieRow,
    classes: ClassRow,
    operands: OperandRow,
    bodies: BodyRow,
    rests: RestRow,
    arms: ArmRow,
    accesses: AccessRow,
    fus: FusRow,
    busy: BusyRow,
    claims: ClaimRow,
    attributes: AttributeRow,
    value_sets: ValueSetRow,
    constraints: ConstraintRow,
    gates: GateRow,
    registers: RegisterRow,
    register_classes: RegisterClassRow,
    nodes: NodeRow,
    numbers: NumberRow,
    name_lists: NumberRow,
}

impl Tables {
    pub fn name(&self, index: usize) -> &str {
        let end = |index: usize| self.name_ends.get(index).unwrap_or(0);
        self.text.get(optional(index).map_or(0, end)..end(index)).unwrap_or("")
    }

    pub fn constant(&self, index: usize) -> i64 {
        self.constants.get(index).copied().unwrap_or(0)
    }
}
