use super::{Constants, Function, Mapper, OtherTriple, Seen, Target, Test, UNKNOWN};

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
    // `Z` stands for the negative and zero flags, which are always written together.
    flags: Some(("CPSR", "ZCV")),
    address,
    describe,
    ..UNKNOWN
};

/// A set sign bit takes the offset off twice. An index that is shifted otherwise than to the left gets an unknown.
fn address(operand_type: &str, parts: usize) -> Option<String> {
    let formula = match (operand_type.trim_end_matches("_pre"), parts) {
        ("t_addrmode_is4" | "t_addrmode_sp" | "t2addrmode_imm0_1020s4", 2) => "$0 + 4 * $1",
        ("t_addrmode_is2", 2) => "$0 + 2 * $1",
        ("addrmode5", 2) => "$0 + 4 * $1[0-7] + -8 * $1[8] * $1[0-7]",
        ("addrmode5fp16", 2) => "$0 + 2 * $1[0-7] + -4 * $1[8] * $1[0-7]",
        ("t2addrmode_so_reg", 3) => "$0 + $1 << $2",
        ("addrmode3", 3) => "$0 + $1 + $2[0-7] + -2 * $2[8] * $1 + -2 * $2[8] * $2[0-7]",
        ("ldst_so_reg", 3) => {
            "$0 + $1 << $2[0-4] + -2 * $2[12] * $1 << $2[0-4] + RIGHT * $2[13] + ROUND * $2[15]"
        }
        ("addr_offset_none", 1) => "$0",
        (name, 2) if name.starts_with("addrmode6") && !name.contains("offset") => "$0",
        (name, 2) if name.contains("addrmode_") && !name.contains("_tb") => "$0 + $1",
        _ => return None,
    };
    Some(formula.to_owned())
}

/// A list of three or four neighboring D registers is one operand, which names only the first.
fn register_list(name: &str) -> Option<&'static str> {
    let name = name.split("wb_").next()?;
    let (mnemonic, form) = name.split_at_checked(4)?;
    match (mnemonic, form) {
        ("VLD1" | "VST1", "d8T" | "d16T" | "d32T" | "d64T") => Some("Vd: 3"),
        ("VLD1" | "VST1", "d8Q" | "d16Q" | "d32Q" | "d64Q") => Some("Vd: 4"),
        ("VLD2" | "VST2", "q8" | "q16" | "q32") => Some("Vd: 4"),
        ("VTBL" | "VTBX", "3") => Some("Vn: 3"),
        ("VTBL" | "VTBX", "4") => Some("Vn: 4"),
        _ => None,
    }
}

fn describe(it: &mut Seen) {
    if let Some(group) = register_list(it.name) {
        it.list("Groups", [group]);
    }
    let plain = it.name.trim_start_matches("t2").trim_start_matches('t');
    let (mnemonic, form) =
        plain.split_at(plain.find(|it: char| !it.is_ascii_uppercase()).unwrap_or(plain.len()));
    match (mnemonic, form) {
        // The immediate is encoded, and only one that is not rotated is its own value.
        _ if it.is("ADDri") => it.gives("$0 + $1 if $1[8-11] == 0"),
        _ if it.is("SUBri") => it.gives("$0 + -1 * $1 if $1[8-11] == 0"),
        ("ADD", "ri" | "ri12" | "rr" | "i3" | "i8" | "hirr" | "spImm" | "spImm12") => it.gives("$0 + $1"),
        ("SUB", "ri" | "ri12" | "rr" | "i3" | "i8" | "spImm" | "spImm12") => it.gives("$0 + -1 * $1"),
        ("MOV", "r") => it.gives("$0"),
        // They make up to four instructions conditional.
        ("IT", _) => it.number("Pins", 4),
        _ if it.starts_with("MVE_VPST MVE_VPTv") => it.number("Pins", 4),
        ("PLD" | "PLDW" | "PLI", _) => it.text("Address", ""),
        _ if mnemonic == "ADR" || form.starts_with("pci") => it.number("Pins", 0),
        _ => {}
    }
    it.updates_base("wb Rn_wb base_wb", "Rn addr offset Rm");
    new_base(it);
    if ["LDRD", "STRD"].contains(&mnemonic) {
        it.number("PairStride", 4);
    }
    let rotates_carry = hidden_reads(it);
    let is_logical = ["AND", "ORR", "ORN", "EOR", "BIC", "MOV", "MOVS", "MVN", "TST", "TEQ", "MUL", "MLA"]
        .contains(&mnemonic);
    // A shift gives a carry.
    if ["LSL", "LSR", "ASR", "ROR"].contains(&mnemonic) || is_logical && form.contains('s') {
        it.text("WritesFlags", "ZC");
    } else if is_logical {
        it.text("WritesFlags", "Z");
    }
    if rotates_carry || ["ADC", "SBC", "RSC"].contains(&mnemonic) {
        it.list("ReadsFlags", ["C"]);
    }
}

/// What an indexed load or store leaves in its base.
fn new_base(it: &mut Seen) {
    let (Some(_), Some(base)) = (it.leaf("Rn_wb"), it.leaf("Rn.base").or(it.leaf("addr.base"))) else {
        return;
    };
    let offset = if let Some(offset) = it.leaf("offset") {
        format!("${}", offset.path)
    } else if let [_, offset] = it.parts_of_type("t2addrmode_imm8_pre addrmode_imm12_pre")[..] {
        format!("${offset}")
    } else if let [_, bits] = it.parts_of_type("am2offset_imm")[..] {
        format!("${bits}[0-11] + -2 * ${bits}[12] * ${bits}[0-11]")
    } else if let [.., index, bits] = it.parts_of_type("am3offset addrmode3_pre")[..] {
        format!("${index} + ${bits}[0-7] + -2 * ${bits}[8] * ${index} + -2 * ${bits}[8] * ${bits}[0-7]")
    } else {
        return;
    };
    it.text("Gives", format!("$Rn_wb = ${} + {offset}", base.path));
}

/// Gives whether it may shift by `rrx`, which takes in the carry.
fn hidden_reads(it: &mut Seen) -> bool {
    const RRX: u32 = 5;
    if it.is("MVE_VPSEL MVE_VPNOT") {
        it.list("AlsoReads", ["VPR"]);
    }
    if it.is("MRS t2MRS_AR") {
        it.list("AlsoReads", ["CPSR"]);
    }
    for (types, bits) in
        [("so_reg_imm shift_so_reg_imm t2_so_reg", "0-2"), ("ldst_so_reg am2offset_reg", "13-15")]
    {
        if let Some(shift) = it.parts_of_type(types).last() {
            it.list("AlsoReads", [format!("CPSR if ${shift}[{bits}] == {RRX}")]);
            return true;
        }
    }
    false
}
