use super::{BANK, Bank, InstructionSet, Operand, Role};

pub const SET: InstructionSet = InstructionSet {
    family: "RISCV",
    architecture: "riscv64",
    // Vendors reuse each other's encodings, so only the base's processor may add more.
    attributes: "+64bit,+m,+f,+d,+v,+zba,+zbb,+zbs",
    encodings: &[""],
    banks: &[
        Bank {
            results: "X5 X6 X7 X16 X17 X28 X29 X30 X31",
            sources: "X13 X14 X15",
            out: &["AND X31, X31, $"],
            into: "ADD $, $, X31",
            spill: Some(("SD $, X12, 0", "LD $, X12, 0")),
            ..BANK
        },
        Bank {
            results: "F0_D F1_D F2_D F3_D F4_D F5_D F6_D F7_D F28_D F29_D F30_D F31_D",
            sources: "F10_D F11_D F12_D",
            out: &["FMV_X_D X30, $; AND X31, X31, X30"],
            into: "FMV_D_X $, X31",
            spill: Some(("FSD $, X12, 0", "FLD $, X12, 0")),
            ..BANK
        },
        // Even numbers, so that an operand can be twice as wide.
        Bank {
            results: "V8 V10 V12 V14 V16 V18 V20 V22 V24 V26 V28 V30",
            sources: "V2 V4 V6",
            zero: "V0",
            out: &["VMV_X_S X30, $; AND X31, X31, X30"],
            into: "VMV_V_X $, X31",
            spill: Some(("VSE32_V $, X12, _", "VLE32_V $, X12, _")),
            ..BANK
        },
    ],
    ambient: "FRM VL VTYPE VXRM",
    harmless: "",
    refused: "C_ CM_ QK_ PREFETCH",
    load_base: "X11",
    store_base: "X12",
    index: "X15",
    role,
    spell,
    dialect: |_, _| 0,
    variants: &[],
    // 32-bit elements, in one register.
    mode: 0x10,
    mode_comments: "# LLVM-MCA-RISCV-LMUL M1\n# LLVM-MCA-RISCV-SEW E32\n",
    enter: r"addi x12, x11, 1024; addi x12, x12, 1024; li x15, 64; li x31, 0
        .irp n, 5, 6, 7, 13, 14, 16, 17, 28, 29, 30; li x\n, 1; .endr
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 28, 29, 30, 31; fld f\n, 0(x11); .endr",
    optional: &[r"vsetvli x30, x0, e32, m8, ta, ma; .irp n, 0, 8, 16, 24; vle32.v v\n, (x11); .endr
        vsetvli x30, x0, e32, m2, ta, ma; vmv.v.i v0, 0; vsetvli x30, x0, e32, m1, ta, ma"],
    leave: "ret",
    tick: "ADD X5, X5, X13",
    count: "ADDI X10, X10, -1",
    branch: "BNE X10, X0, loop",
    branch_back,
    branches: "BEQ BNE BLT BGE BLTU BGEU C_BEQZ C_BNEZ",
};

fn role(operand: &Operand) -> Option<Role> {
    Some(match operand.name {
        "vm" => Role::Absent,
        // The rounding mode that the register holds.
        "frm" => Role::Number(7),
        _ if !operand.accesses_memory() => return None,
        "rs1" => Role::Base,
        "rs2" if operand.loads && !operand.stores => Role::Index,
        "vs2" => Role::Zero,
        "imm12" => Role::Number(0),
        _ => return None,
    })
}

fn spell(field: &Operand, parts: &[String]) -> String {
    let word = parts[0].split(['_', 'm']).next().unwrap_or_default();
    if field.name == "frm" { String::new() } else { word.to_owned() }
}

/// `bne x10, x0`, which reaches 4 kB.
fn branch_back(bytes: i32) -> Vec<u8> {
    let offset = -bytes as u32;
    let high = (offset >> 12 & 1) << 31 | (offset >> 5 & 0x3F) << 25;
    let low = (offset >> 1 & 0xF) << 8 | (offset >> 11 & 1) << 7;
    (high | low | 0x0005_1063).to_le_bytes().to_vec()
}
