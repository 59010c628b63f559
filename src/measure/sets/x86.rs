use super::{BANK, Bank, InstructionSet, Operand, Role, Variant};

pub const SET: InstructionSet = InstructionSet {
    family: "X86",
    architecture: "x86_64",
    attributes: "",
    encodings: &["", "{vex} ", "{evex} ", "{nf} "],
    banks: &[
        Bank {
            results: "R8 R9 R10 R11 R12 R13 RBX RBP R14",
            sources: "RCX RSI",
            // Such a dividend is of an ordinary size, and its quotient fits at every width.
            implicit: &[("RAX", "MOV32ri EAX, 0x1000043"), ("RDX", "MOV32ri EDX, 0"), ("RCX", "")],
            out: &["AND64rr R14, R14, $"],
            into: "ADD64rr $, $, R14",
            spill: Some(("MOV64mr RDI, 1, RSI, 3072, _, $", "MOV64rm $, RDI, 1, RSI, 3072, _")),
            ..BANK
        },
        Bank {
            results: "ZMM3 ZMM4 ZMM5 ZMM6 ZMM7 ZMM8 ZMM9 ZMM10 ZMM11 ZMM12 ZMM13 ZMM14",
            sources: "ZMM1 ZMM2 ZMM0",
            zero: "ZMM15",
            implicit: &[("ZMM0", "")],
            out: &["VMOVPQIto64rr RBP, $; AND64rr R14, R14, RBP"],
            into: "VMOV64toPQIrr $, R14",
            spill: Some(("VMOVUPSmr RDI, 1, RSI, 3072, _, $", "VMOVUPSrm $, RDI, 1, RSI, 3072, _")),
        },
        Bank {
            implicit: &[("EFLAGS", "CMP64rr RCX, RSI")],
            // The carry, and the zero flag.
            out: &[
                "CMOV64rr RBP, RBP, RCX, 2; AND64rr R14, R14, RBP",
                "CMOV64rr RBP, RBP, RCX, 4; AND64rr R14, R14, RBP",
            ],
            into: "CMP64rr R14, RCX",
            ..BANK
        },
        Bank {
            results: "K3 K4 K5 K6 K7",
            sources: "K1 K2",
            out: &["KMOVWrk EBP, $; AND64rr R14, R14, RBP"],
            into: "KMOVWkr $, R14D",
            ..BANK
        },
        Bank {
            results: "MM1 MM2 MM3 MM4 MM5 MM6 MM7",
            sources: "MM0",
            out: &["MMX_MOVD64from64rr RBP, $; AND64rr R14, R14, RBP"],
            into: "MMX_MOVD64to64rr $, R14",
            ..BANK
        },
    ],
    ambient: "MXCSR",
    harmless: "DIV8 DIV16 DIV32 DIV64 IDIV MULX MUL8 MUL16 MUL32 MUL64 IMUL CLC STC CMC",
    // The spelling of the first four leaves out their `lock`. The others hint, monitor or bypass the cache.
    refused: "LOCK_ LCMPXCHG LXADD RELEASE_ PREFETCH MOVNT VMOVNT MMX_MOVNT NOOP",
    load_base: "RDI",
    store_base: "RDI",
    index: "RSI",
    role,
    spell,
    dialect,
    variants: &[
        Variant {
            name: "Scaled",
            instructions: "LEA",
            predicate: "CheckNot<CheckImmOperand<2, 1>>",
            value: (2, 4),
        },
        Variant {
            name: "ThreeParts",
            instructions: "LEA",
            predicate: "CheckAll<CheckValidRegOperand<3>, CheckNot<CheckZeroOperand<4>>>",
            value: (4, 8),
        },
    ],
    mode: 0,
    mode_comments: "",
    enter: r"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
        stmxcsr -4(%rsp); movl $0x9fc0, -8(%rsp); ldmxcsr -8(%rsp)
        mov %rdi, %r15; mov %rsi, %rdi; mov $64, %esi; mov $0x1000043, %eax; xor %edx, %edx; xor %r14d, %r14d
        .irp r, rcx, rbx, rbp, r8, r9, r10, r11, r12, r13; mov $1, %\r; .endr
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14; movups (%rdi), %xmm\n; .endr
        xorps %xmm15, %xmm15",
    optional: &[
        // Some cores add a cycle to each use of a value that was loaded, for as long as it lives.
        r"vzeroupper; .irp n, 0, 1, 2; vpor %xmm\n, %xmm\n, %xmm\n; .endr",
        r".irp n, 1, 2, 3, 4, 5, 6, 7; kxnorq %k0, %k0, %k\n; .endr",
    ],
    leave: "emms; ldmxcsr -4(%rsp); pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret",
    tick: "ADD64rr R8, R8, RCX",
    count: "SUB64ri8 R15, R15, 1",
    branch: "JCC_1 loop, 5",
    branch_back: |bytes| [&[0x0F, 0x85][..], &(-bytes - 6).to_le_bytes()].concat(),
    branches: "JCC_1 JCC_2 JCC_4",
};

fn role(operand: &Operand) -> Option<Role> {
    let Operand { ty, field_type, part, .. } = *operand;
    let is_address = field_type.contains("mem");
    let is_access = is_address && !field_type.starts_with("lea");
    Some(match (ty, part) {
        (_, 0) if is_access => Role::Base,
        (_, 1) if is_address => Role::Number(1),
        (_, 2) if is_access && ty.starts_with("VR") => Role::Zero,
        (_, 2) if is_access => Role::Index,
        // The three areas differ in their low 12 bits, or loads would wait for stores.
        (_, 3) if is_access && !operand.stores => Role::Offset { first: 0, step: size(field_type) },
        (_, 3) if is_access && operand.loads => Role::Offset { first: 1024, step: 64 },
        (_, 3) if is_access => Role::Offset { first: 2048, step: size(field_type) },
        (_, 3) if is_address => Role::Number(0),
        (_, 4) if is_address => Role::Absent,
        ("ccode", _) => Role::Number(5),
        ("i16imm" | "i32imm" | "i64i32imm", _) => Role::Number(1000),
        ("i64imm", _) => Role::Number(1 << 40),
        _ => return None,
    })
}

/// In bytes. Neighbors are accessed in turn, as in a loop over an array.
fn size(memory_type: &str) -> i64 {
    let bits = memory_type.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap_or(64);
    bits / 8
}

fn spell(field: &Operand, parts: &[String]) -> String {
    const CONDITIONS: [&str; 6] = ["o", "no", "b", "ae", "e", "ne"];
    match (field.field_type, parts) {
        (_, [base, scale, index, offset, _]) => format!("{offset}(%{base},%{index},{scale})"),
        ("ccode", [code]) => code.parse().map_or("", |code: usize| CONDITIONS[code]).to_owned(),
        ("AVX512RC", _) => "{rn-sae}".to_owned(),
        (_, [number]) if number.parse::<i64>().is_ok() => format!("${number}"),
        _ => format!("%{}", parts[0]),
    }
}

/// SSE's own encodings, and 256 bits or more, cost Intel's cores a transition. So does MMX.
fn dialect(name: &str, types: &[&str]) -> u8 {
    let has = |prefixes| types.iter().any(|ty| super::starts_with_any(ty, prefixes));
    if has("VR64") {
        3
    } else if has("VR256 VR512") {
        2
    } else {
        u8::from(has("VR128 FR") && !name.starts_with('V'))
    }
}
