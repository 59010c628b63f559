use super::{
    ClearingEncodings, Constants, Effect, FUSION, Function, Fusion, OtherTriple, Seen, Target, Test, UNKNOWN,
};

pub const TARGET: Target = Target {
    family: "X86",
    triple: Some("x86_64"),
    other_triples: &[OtherTriple { feature: "FeatureX86_64", has: false, triple: "i386" }],
    sorts_tuples_in: true,
    clearing: &["GR32"],
    clearing_encodings: Some(ClearingEncodings {
        encodings: &["EncVEX", "EncEVEX", "EncXOP"],
        classes: &["VR128X", "VR256X"],
    }),
    effects: &[
        Effect { instruction: "LFENCE", effect: "load_fence" },
        Effect { instruction: "SFENCE", effect: "store_fence" },
        Effect { instruction: "MFENCE", effect: "fence" },
    ],
    constants: &[Constants { prefix: "X86::COND_", names: "O NO B AE E NE BE A S NS P NP L GE LE G" }],
    functions: &[Function { name: "X86_MC::hasLockPrefix", holds_if: Test::Prefix("lock") }],
    program_counter: Some("RIP"),
    // `Z` stands for the sign, zero, adjust and parity flags, which are always written together.
    flags: Some(("EFLAGS", "COZ")),
    stack: &["ST0", "ST1", "ST2", "ST3", "ST4", "ST5", "ST6", "ST7"],
    fusions: &[
        Fusion {
            feature: "TuningBranchFusion",
            stems: "CMP8 CMP16 CMP32 CMP64 TEST8 TEST16 TEST32 TEST64",
            ..BRANCH
        },
        Fusion { stems: "TEST8 TEST16 TEST32 TEST64", ..BRANCH },
        Fusion { stems: "AND8 AND16 AND32 AND64", endings: INTO_REGISTER, ..BRANCH },
        Fusion { stems: "CMP8 CMP16 CMP32 CMP64", tests: [None, Some(COMPARES)], ..BRANCH },
        Fusion {
            stems: "ADD8 ADD16 ADD32 ADD64 SUB8 SUB16 SUB32 SUB64",
            endings: INTO_REGISTER,
            tests: [None, Some(COMPARES)],
            ..BRANCH
        },
        Fusion {
            stems: "INC8 INC16 INC32 INC64 DEC8 DEC16 DEC32 DEC64",
            endings: "r",
            tests: [None, Some(COMPARES_SIGNED)],
            ..BRANCH
        },
    ],
    address,
    describe,
    ..UNKNOWN
};

const INTO_REGISTER: &str = "rr ri ri8 ri32 i8 i16 i32 rm";
const BRANCH: Fusion = Fusion {
    feature: "TuningMacroFusion",
    endings: "rr ri ri8 ri32 i8 i16 i32 rm mr",
    seconds: "JCC_1 JCC_2 JCC_4",
    ..FUSION
};
/// No test of the overflow, sign or parity flag alone; and of those, none of the carry.
const COMPARES: (&str, &str) =
    ("Compares", "CheckAny<CheckImmOperandRange<1, 2, 7>, CheckImmOperandRange<1, 12, 15>>");
const COMPARES_SIGNED: (&str, &str) =
    ("ComparesSigned", "CheckAny<CheckImmOperandRange<1, 4, 5>, CheckImmOperandRange<1, 12, 15>>");

/// What each condition code tests.
const TESTED_FLAGS: [&str; 16] =
    ["O", "O", "C", "C", "Z", "Z", "CZ", "CZ", "Z", "Z", "Z", "Z", "OZ", "OZ", "OZ", "OZ"];

/// Base, scale, index, displacement and segment. A gather's index is a vector.
fn address(operand_type: &str, parts: usize) -> Option<String> {
    (parts == 5 && operand_type.contains("mem") && !operand_type.starts_with('v'))
        .then(|| "$0 + $1 * $2 + $3 + $4".to_owned())
}

fn describe(it: &mut Seen) {
    let (mnemonic, rest) =
        it.name.split_at(it.name.find(|it: char| !it.is_ascii_uppercase()).unwrap_or(it.name.len()));
    flags(it, mnemonic);
    super::x87::describe(it);
    let form = rest.strip_prefix("32").or(rest.strip_prefix("64")).unwrap_or("other");
    let form = form.trim_end_matches("_ND").trim_end_matches("_NF");
    match (mnemonic, form) {
        ("ADD", "ri" | "ri8" | "ri32" | "i32" | "rr") => it.gives("$0 + $1"),
        ("SUB", "ri" | "ri8" | "ri32" | "rr") => it.gives("$0 + -1 * $1"),
        ("SUB", "i32") => it.gives("$1 + -1 * $0"),
        ("INC", "r") => it.gives("$0 + 1"),
        ("DEC", "r") => it.gives("$0 + -1"),
        ("MOV", "rr" | "ri" | "ri32") => it.gives("$0"),
        ("SHL", "ri") => it.gives("$0 << $1"),
        ("LEA", "r" | "_32r") => it.gives("$0 + $1 * $2 + $3"),
        // A source of zero leaves the result as it was.
        ("BSF" | "BSR", _) if it.leaf("fallback").is_none() => it.list("AlsoReads", ["$dst"]),
        ("CMPXCHG", _) if rest.ends_with("rr") => it.list("AlsoReads", ["$dst"]),
        ("PUSH" | "POP", _) if !rest.starts_with('2') => stack(it, mnemonic == "PUSH", rest),
        _ if it.starts_with("PREFETCH CLFLUSH CLWB CLDEMOTE") => it.text("Address", ""),
        _ if it.name.ends_with("_PREFIX") => it.number("Pins", 1),
        _ => {}
    }
}

fn flags(it: &mut Seen, mnemonic: &str) {
    let (written, read) = match mnemonic {
        "INC" | "DEC" => (Some("OZ"), None),
        "ROL" | "ROR" | "BT" | "BTS" | "BTR" | "BTC" => (Some("CO"), None),
        "RCL" | "RCR" => (Some("CO"), Some("C")),
        "ADC" | "SBB" => (None, Some("C")),
        "ADCX" | "CMC" => (Some("C"), Some("C")),
        "ADOX" => (Some("O"), Some("O")),
        "CLC" | "STC" => (Some("C"), Some("")),
        "SAHF" => (Some("CZ"), None),
        _ => (None, None),
    };
    if let Some(written) = written.filter(|_| it.leaf("EFLAGS").is_some()) {
        it.text("WritesFlags", written);
    }
    if let Some(condition) = it.leaves.iter().find(|leaf| leaf.ty == "ccode") {
        it.text("Condition", &*condition.path);
        it.list("ReadsFlags", TESTED_FLAGS);
    } else if let Some(read) = read {
        it.list("ReadsFlags", [read]);
    }
}

/// The stack engine keeps count of pushes and pops in the front end.
fn stack(it: &mut Seen, pushes: bool, form: &str) {
    let Some(pointer) = ["RSP", "ESP"].into_iter().find(|name| it.leaf(name).is_some()) else { return };
    let bytes = form.get(..2).and_then(|bits| bits.parse::<i64>().ok()).unwrap_or(64) / 8;
    let moved = format!("${pointer} + {}", if pushes { -bytes } else { bytes });
    it.text("FreeResult", pointer);
    it.text("Gives", format!("${pointer} = {moved}"));
    // With a memory operand it has two addresses.
    let address = if pushes { moved } else { format!("${pointer}") };
    it.text("Address", if form.contains('m') && !form.ends_with("mr") { String::new() } else { address });
}
