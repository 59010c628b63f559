//! The ways in which llvm-mca departs from the model. `docs/analyze.md` has them as a table.

/// The default is none of them.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// `5h` and `101b` are numbers, so no branch can go back to a numbered label.
    pub reads_masm_integers: bool,
    /// A result that the assembler leaves out is the next register among the operands.
    pub shifts_results: bool,
    /// Registers that only `Aliases` joins do not overlap.
    pub misses_shared_bits: bool,
    /// A test in C++ is false, and `CheckNumOperands` does not count implicit operands.
    pub tests_like_mc: bool,
    /// Operands are numbered by position, immediates included, and the first of a list of results is read.
    pub numbers_all_inputs: bool,
    /// An opcode keeps the operand list of its first occurrence, less the constant registers.
    pub caches_operand_lists: bool,
    /// The latency of a call, and of a write in `UNKNOWN_PHASE`.
    pub unknown_latency: Option<u32>,
    /// A result that no rule times has the instruction's latency, and a late read gains on it.
    pub untimed_results_come_last: bool,
    /// Once a producer has finished, a read's advance counts from that finish and not from the write.
    pub advances_from_finish: bool,
    /// An eliminated move leaves its readers with the source register, and so with later writes of it.
    pub moves_alias: bool,
    /// Dispatch needs a physical register for every write, even one that will hold none.
    pub needs_register_per_write: bool,
    /// A claim that starts late counts from the issue.
    pub claims_from_issue: bool,
    /// Claims within a group need free kinds of unit, tried in one order only, or else lock the group.
    pub counts_kinds: bool,
    /// A buffer of size 0 is a flag that dispatch and each ending claim flip, and its users issue unchecked.
    pub flags_empty_buffers: bool,
    /// Addresses are never compared, and no store issues before an earlier load or store.
    pub groups_memory: bool,
    /// In order, writes land in program order, a wide instruction starts on any width, and units are taken in
    /// turn. Itineraries are refused, and packets and unprotected phases ignored.
    pub has_own_in_order_stage: bool,
    /// An instruction that loads and operates starts its load only once all its producers have issued.
    pub issues_load_op_whole: bool,
    /// No pair of instructions is fused.
    pub lacks_fusion: bool,
    /// A write of any flag is one of them all.
    pub writes_all_flags: bool,
    /// An instruction reads and writes just the registers that it declares.
    pub misses_hidden_operands: bool,
    /// The new base of a load or a store waits for all of the instruction's sources.
    pub updates_base_late: bool,
    /// A vector operand is only the register that it names.
    pub misses_register_groups: bool,
    /// A read waits for the last write of its whole register, even if each part has been written since.
    pub misses_covering_parts: bool,
    /// The mode is that of the nearest setter above, and some accesses take the timing of another size.
    pub takes_modes_from_text: bool,
    /// A prefix that stands alone is an instruction.
    pub keeps_prefixes: bool,
    /// RISC-V's `call`, `tail` and `jump` are one instruction each.
    pub keeps_call_whole: bool,
    /// Before 20: a part that no instruction can name keeps an old write alive.
    pub tracks_artificial_parts: bool,
    /// From 20 on: of overlapping groups, the one with the fewest free units picks first.
    pub picks_tightest_group_first: bool,
    /// Before 22: a branch that links is no call.
    pub misses_linking_calls: bool,
    /// Before 22: pushes and pops wait for the stack pointer.
    pub lacks_stack_engine: bool,
}

impl Quirks {
    /// Those of a major version of LLVM.
    pub fn of_llvm_mca(version: i64) -> Quirks {
        Quirks {
            reads_masm_integers: true,
            shifts_results: true,
            misses_shared_bits: true,
            tests_like_mc: true,
            numbers_all_inputs: true,
            caches_operand_lists: true,
            unknown_latency: Some(100),
            untimed_results_come_last: true,
            advances_from_finish: true,
            moves_alias: true,
            needs_register_per_write: true,
            claims_from_issue: true,
            counts_kinds: true,
            flags_empty_buffers: true,
            groups_memory: true,
            has_own_in_order_stage: true,
            issues_load_op_whole: true,
            lacks_fusion: true,
            writes_all_flags: true,
            misses_hidden_operands: true,
            updates_base_late: true,
            keeps_prefixes: true,
            keeps_call_whole: true,
            misses_register_groups: true,
            misses_covering_parts: true,
            takes_modes_from_text: true,
            tracks_artificial_parts: version < 20,
            picks_tightest_group_first: version >= 20,
            misses_linking_calls: version < 22,
            lacks_stack_engine: version < 22,
        }
    }
}
