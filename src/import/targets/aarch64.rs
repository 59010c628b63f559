use super::{Constants, Function, Mapper, Target, Test, UNKNOWN};

/// Extensions follow the five shifts in one enumeration.
const FIRST_EXTENSION: u32 = 5;

pub const TARGET: Target = Target {
    family: "AArch64",
    triple: Some("aarch64"),
    clearing: &["GPR32", "FPR8", "FPR16", "FPR32", "FPR64", "FPR128"],
    constants: &[Constants {
        prefix: "AArch64_AM::",
        names: "LSL LSR ASR ROR MSL UXTB UXTH UXTW UXTX SXTB SXTH SXTW SXTX",
    }],
    mappers: &[
        Mapper::field("AArch64_AM::getShiftType", 6, 7),
        Mapper::field("AArch64_AM::getShiftValue", 0, 63),
        Mapper::field("AArch64_AM::getArithShiftValue", 0, 7),
        Mapper::field("AArch64_AM::getMemDoShift", 0, 1),
        Mapper { offset: FIRST_EXTENSION, ..Mapper::field("AArch64_AM::getArithExtendType", 3, 7) },
        Mapper { offset: FIRST_EXTENSION, ..Mapper::field("AArch64_AM::getMemExtendType", 1, 7) },
    ],
    functions: &[
        Function { name: "AArch64_MC::isHForm", holds_if: Test::AnyOperandIn(&["FPR16"]) },
        Function { name: "AArch64_MC::isQForm", holds_if: Test::AnyOperandIn(&["FPR128"]) },
        Function {
            name: "AArch64_MC::isFpOrNEON",
            holds_if: Test::AnyOperandIn(&["FPR8", "FPR16", "FPR32", "FPR64", "FPR128"]),
        },
    ],
    ..UNKNOWN
};
