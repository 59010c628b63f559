use super::{BANK, Bank, InstructionSet, Operand, Role};

pub const SET: InstructionSet = InstructionSet {
    family: "AArch64",
    architecture: "aarch64",
    attributes: "+all",
    encodings: &[""],
    banks: &[
        Bank {
            results: "X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17",
            sources: "X3 X4 X5",
            out: &["ANDXrs X17, X17, $, 0"],
            into: "ADDXrs $, $, X17, 0",
            spill: Some(("STRXui $, X2, 0", "LDRXui $, X2, 0")),
            ..BANK
        },
        // Q8 to Q15 are the caller's.
        Bank {
            results: "Q16 Q17 Q18 Q19 Q20 Q21 Q22 Q23 Q24 Q25 Q26 Q27 Q28 Q29 Q30 Q31",
            sources: "Q0 Q1 Q2",
            out: &["FMOVDXr X16, $; ANDXrs X17, X17, X16, 0"],
            into: "FMOVXDr $, X17",
            spill: Some(("STRQui $, X2, 0", "LDRQui $, X2, 0")),
            ..BANK
        },
        Bank {
            implicit: &[("NZCV", "SUBSXrs XZR, X3, X4, 0")],
            out: &["CSELXr X16, X3, X4, 1; ANDXrs X17, X17, X16, 0"],
            into: "SUBSXrs XZR, X17, X3, 0",
            ..BANK
        },
    ],
    ambient: "FPCR",
    harmless: "",
    refused: "PRF CPY SET LD64B ST64B",
    load_base: "X1",
    store_base: "X2",
    index: "X5",
    role,
    spell,
    dialect: |_, _| 0,
    variants: &[],
    mode: 0,
    mode_comments: "",
    enter: r"mrs x3, fpcr; str x3, [sp, #-16]!; orr x3, x3, #0x1000000; msr fpcr, x3
        add x2, x1, #2048; mov x5, #64; mov x17, #0
        .irp n, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16; mov x\n, #1; .endr
        .irp n, 0, 1, 2, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31; ldr q\n, [x1]; .endr",
    optional: &[],
    leave: "ldr x3, [sp], #16; msr fpcr, x3; ret",
    tick: "ADDXrs X6, X6, X3, 0",
    count: "SUBXri X0, X0, 1, 0",
    branch: "CBNZX X0, loop",
    branch_back: |bytes| (0xB500_0000 | ((-bytes / 4) as u32 & 0x7FFFF) << 5).to_le_bytes().to_vec(),
    branches: "Bcc CBZW CBZX CBNZW CBNZX TBZW TBZX TBNZW TBNZX",
};

fn role(operand: &Operand) -> Option<Role> {
    let is_register = operand.ty.starts_with("GPR") || operand.ty.starts_with("FPR");
    Some(match operand.name {
        "Rn" if operand.accesses_memory() => Role::Base,
        "Rm" if operand.accesses_memory() => Role::Index,
        _ if is_register => return None,
        _ if operand.accesses_memory() || operand.part > 0 || operand.name == "shift" => Role::Number(0),
        _ => Role::Number(1),
    })
}

fn spell(field: &Operand, parts: &[String]) -> String {
    let first = &parts[0];
    match field.field_type {
        "ccode" => "ne".to_owned(),
        "fpimm16" | "fpimm32" | "fpimm64" | "fpimm8" => "#1.0".to_owned(),
        _ if field.name == "shift" => String::new(),
        ty if ty.starts_with("VectorIndex") => format!("[{first}]"),
        ty if ty.starts_with("ro_W") => "uxtw".to_owned(),
        ty if ty.starts_with("ro_X") => "lsl #0".to_owned(),
        _ if first.parse::<i64>().is_ok() => format!("#{first}"),
        // With an arrangement after it, a register is a vector.
        _ if field.rest.starts_with('.') => format!("v{}", &first[1..]),
        _ => first.clone(),
    }
}
