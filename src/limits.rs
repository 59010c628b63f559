//! The stated limits. Each is far above real use; together they bound time, memory and stack.

pub const FILE_BYTES: u64 = 64 << 20;
pub const TOKENS: usize = 12_000_000;
pub const NAME_BYTES: usize = 1024;
pub const IMPORT_DEPTH: usize = 64;
pub const FILES: usize = u16::MAX as usize;
/// Passes of all the loops in one file.
pub const PASSES: usize = u16::MAX as usize;
/// Tokens and rows that all loops and derived CPUs come to.
pub const WRITTEN_OUT: usize = 4_000_000;
/// Pairs of instructions that one `expect` covers.
pub const EXPECTED_PAIRS: usize = 1_000_000;
/// Brackets, operators in one expression, and chains of bases, groups, fields or predicates.
pub const NESTING: usize = 100;
/// The arms of one `if`.
pub const ARMS: usize = 1000;
/// Names in one range, and elements of one pool.
pub const RANGE: u32 = 65_536;
/// Names that all the ranges of a description stand for.
pub const RANGE_NAMES: usize = 1_000_000;
pub const REPEATS: u32 = 1024;
/// The size of a phase value, a cycle count, a forward or a bypass.
pub const CYCLES: u32 = 1_000_000;
/// Micro-ops, buffer sizes and bit widths.
pub const COUNT: u32 = 1_000_000;
pub const OPERANDS: usize = 1024;
/// Tests in one predicate, once the predicates that it names are written out.
pub const PREDICATE_TESTS: usize = 10_000;
pub const PATTERN_BYTES: usize = 16 << 10;
/// Steps to make resources, unit instances, rules and behaviors from templates, on all CPUs together.
pub const EXPANSION: usize = 16_000_000;
/// Bases of subunits, members of unit groups, or names in guards, once all are written out.
pub const LINKS: usize = 8_000_000;
/// Operands of all the distinct operand lists together.
pub const ALL_OPERANDS: usize = 1_000_000;
/// Pairs of names that `renamed-operand` weighs.
pub const RENAME_PAIRS: usize = 2_000_000;
/// Findings kept for each code.
pub const DIAGNOSTICS: usize = 100_000;
/// JSON repeats a behavior for each instruction on each CPU, so it can dwarf its description.
pub const JSON_BYTES: usize = 512 << 20;
pub const SYNTAX_ERRORS: usize = 50;
/// Instructions in the code that `analyze` or `simulate` reads; so too the idle cycles of a listing, and its labels.
#[cfg(feature = "cli")]
pub const CODE_INSTRUCTIONS: usize = 1_000_000;
/// Instructions and cycles that `analyze` runs of one region; those that it skips do not count.
#[cfg(feature = "cli")]
pub const STEPS: u64 = 200_000_000;
