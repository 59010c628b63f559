use super::{Constants, FUSION, Function, Fusion, Mapper, Seen, Target, Test, UNKNOWN};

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
    describe,
    fusions: &[
        Fusion { feature: "FeatureFuseAES", stems: "AESErr", seconds: "AESMCrr AESMCrrTied", ..CHAINED },
        Fusion { feature: "FeatureFuseAES", stems: "AESDrr", seconds: "AESIMCrr AESIMCrrTied", ..CHAINED },
        Fusion { feature: "FeatureFuseAdrpAdd", stems: "ADRP", seconds: "ADDXri", ..CHAINED },
        Fusion {
            feature: "FeatureFuseLiterals",
            stems: "MOVZWi MOVZXi",
            seconds: "MOVKWi MOVKXi",
            ..CHAINED
        },
        Fusion {
            feature: "FeatureCmpBccFusion",
            seconds: "Bcc",
            tests: [Some(COMPARES), None],
            ..SETS_FLAGS
        },
        Fusion { feature: "FeatureArithmeticBccFusion", seconds: "Bcc", ..SETS_FLAGS },
        Fusion {
            feature: "FeatureArithmeticCbzFusion",
            stems: "ADD SUB AND ORR EOR",
            seconds: "CBZW CBZX CBNZW CBNZX",
            ties: &[[0, 0]],
            ..SETS_FLAGS
        },
        Fusion { feature: "FeatureFuseCCSelect", ..SELECTS },
        Fusion { feature: "FeatureFuseCmpCSel", ..SELECTS },
    ],
    ..UNKNOWN
};

const CHAINED: Fusion = Fusion { ties: &[[0, 1]], ..FUSION };
const SETS_FLAGS: Fusion =
    Fusion { stems: "ADDS SUBS ANDS BICS", endings: "Wri Xri Wrr Xrr Wrs Xrs", ..FUSION };
const SELECTS: Fusion =
    Fusion { stems: "SUBS", seconds: "CSELWr CSELXr", tests: [Some(COMPARES), None], ..SETS_FLAGS };
const COMPARES: (&str, &str) = ("OnlyCompares", "CheckAny<CheckRegOperand<0, WZR>, CheckRegOperand<0, XZR>>");

fn describe(it: &mut Seen) {
    if it.leaf("Rn").is_some() && !it.is("LDG") {
        it.updates_base("wback", "Rn Xm");
    }
    match it.name {
        "ORRXrs" => it.gives("$1 if $0 == 0 and $2 == 0"),
        "ADDVL_XXI" => it.gives("$0 + 8 * VG * $1"),
        // The pattern is `all`.
        "INCB_XPiI" | "INCH_XPiI" | "INCW_XPiI" | "INCD_XPiI" => {
            let elements = 8 / element_bytes(&it.name[3..]).unwrap_or(1);
            it.gives(&format!("$0 + {elements} * VG * $2 if $1 == 31"));
        }
        _ if it.starts_with("CTERM") && it.sources().len() == 2 => it.list("AlsoReads", ["NZCV"]),
        "FMOVXDHighr" if it.sources().len() == 2 => it.list("AlsoReads", ["$Rd"]),
        "ADDXri" | "ADDSXri" | "ADDWri" | "ADDXrs" => it.gives("$0 + $1 << $2"),
        "SUBXri" | "SUBSXri" | "SUBWri" | "SUBXrs" => it.gives("$0 + -1 * $1 << $2"),
        _ if it.starts_with("MOVPRFX") => it.number("Pins", 1),
        // These depend on where they stand.
        "ADRP" => {
            it.gives("HERE + 4096 * $0");
            it.number("Pins", 0);
        }
        _ if it.is("ADR PRFMl") || it.starts_with("LDR") && it.name.ends_with('l') => it.number("Pins", 0),
        _ if it.accesses_memory() && !it.starts_with("PRF GLD SST") && it.leaf("Rn").is_some() => access(it),
        _ => {}
    }
}

fn access(it: &mut Seen) {
    let sources = it.sources();
    let after_base: Vec<_> = sources.iter().skip_while(|leaf| leaf.path != "Rn").skip(1).collect();
    let offset = match after_base[..] {
        [] => None,
        // The last part of the extension says whether the index is scaled.
        [index, _, scales] if it.name.ends_with("roX") || it.name.ends_with("roW") => {
            let Some(bytes) = access_bytes(it.name) else { return };
            Some(format!("${0} + {1} * ${0} * ${2}", index.path, bytes - 1, scales.path))
        }
        // A register that is added afterwards.
        [_] if it.name.ends_with("_POST") => None,
        [offset] if offset.ty.contains("imm") => {
            let scale = offset.ty.rsplit_once('s').and_then(|(_, scale)| scale.parse().ok()).unwrap_or(1);
            if it.leaf("Rt2").is_some() {
                it.number("PairStride", scale);
            }
            match vector_bytes(it) {
                Some(bytes) => Some(format!("{} * VG * ${}", scale * bytes, offset.path)),
                None => Some(format!("{scale} * ${}", offset.path)),
            }
        }
        // SVE scales an index by the size of an element.
        [index] if index.path == "Rm" => {
            let Some(bytes) = element_bytes(&it.name[3..]) else { return };
            Some(format!("{bytes} * $Rm"))
        }
        _ => return,
    };
    let moved = offset.as_ref().map_or("$Rn".to_owned(), |offset| format!("$Rn + {offset}"));
    if it.leaf("wback").is_some() && offset.is_some() {
        it.text("Gives", format!("$wback = {moved}"));
    }
    it.text("Address", if it.name.ends_with("post") { "$Rn".to_owned() } else { moved });
}

/// By the first letter that is a size.
fn element_bytes(name: &str) -> Option<u32> {
    name.chars().find_map(|letter| "BHWD".find(letter)).map(|logarithm| 1 << logarithm)
}

/// If its offset counts in vectors: the bytes that it moves for each 8 of a vector, of which there are `VG`.
fn vector_bytes(it: &Seen) -> Option<u32> {
    if !it.leaves.iter().any(|leaf| leaf.ty.starts_with(['Z', 'P'])) || it.starts_with("LD1R") {
        return None;
    }
    let widened_to =
        [("_H_", 2), ("_S_", 4), ("_D_", 8)].into_iter().find(|(mark, _)| it.name.contains(mark));
    match widened_to {
        Some((_, wide)) => Some(8 * element_bytes(&it.name[3..])? / wide),
        None => Some(if it.name.ends_with("_PXI") { 1 } else { 8 }),
    }
}

/// Of `LDRSHWroX` and its kin, by the first letter after the sign.
fn access_bytes(name: &str) -> Option<i64> {
    let size = name.get(3..name.len() - 3)?;
    match size.strip_prefix('S').filter(|rest| !rest.is_empty()).unwrap_or(size).chars().next()? {
        'B' => Some(1),
        'H' => Some(2),
        'W' | 'S' => Some(4),
        'X' | 'D' => Some(8),
        'Q' => Some(16),
        _ => None,
    }
}
