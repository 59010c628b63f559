use super::{Constants, Function, Mapper, OtherTriple, Target, Test, UNKNOWN};

/// The condition code of an instruction that always runs.
const ALWAYS: u32 = 14;

pub const TARGET: Target = Target {
    family: "ARM",
    triple: Some("arm"),
    other_triples: &[OtherTriple { feature: "FeatureNoARM", has: true, triple: "thumb" }],
    condition_class: Some("CCR"),
    program_counter: Some("PC"),
    list_operands: Some("reglist"),
    constants: &[
        Constants { prefix: "ARM_AM::", names: "no_shift asr lsl lsr ror rrx" },
        Constants { prefix: "ARM_AM::", names: "sub add" },
    ],
    mappers: &[
        Mapper::field("ARM_AM::getAM2Offset", 0, 4095),
        Mapper::field("ARM_AM::getAM2ShiftOpc", 13, 7),
        // The bit is set for `sub`, which is 0.
        Mapper { flip: 1, ..Mapper::field("ARM_AM::getAM2Op", 12, 1) },
        Mapper { flip: 1, ..Mapper::field("ARM_AM::getAM3Op", 8, 1) },
    ],
    functions: &[
        Function { name: "ARM_MC::isPredicated", holds_if: Test::ConditionIsNot(ALWAYS) },
        Function { name: "ARM_MC::isCPSRDefined", holds_if: Test::OptionalResultIn(&["CPSR"]) },
        Function { name: "ARM_MC::isLDMBaseRegInList", holds_if: Test::FirstRegisterRepeats(1) },
    ],
    ..UNKNOWN
};
