use super::{Effect, Modes, OtherTriple, Seen, Target, UNKNOWN, riscv_vectors};

pub const TARGET: Target = Target {
    family: "RISCV",
    triple: Some("riscv64"),
    other_triples: &[OtherTriple { feature: "Feature32Bit", has: true, triple: "riscv32" }],
    // LLVM marks only the pseudos that expand to these.
    effects: &[
        Effect { instruction: "JAL", effect: "branch" },
        Effect { instruction: "JALR", effect: "branch" },
        Effect { instruction: "C_JR", effect: "jump" },
    ],
    modes: Some(Modes {
        setters: &[("VSETVLI", "vtypei"), ("VSETIVLI", "vtypei"), ("VSETVL", "rs2")],
        comments: &[("RISCV-LMUL", &riscv_vectors::LMUL_NAMES), ("RISCV-SEW", &["E8", "E16", "E32", "E64"])],
        pseudos: riscv_vectors::pseudos,
    }),
    short_prefix: Some("C_"),
    describe,
    ..UNKNOWN
};

fn describe(it: &mut Seen) {
    riscv_vectors::describe(it);
    let is_indexed = it.leaf("vs2").is_some();
    // Vendors have forms of address of their own.
    let is_standard = !it.starts_with("PREFETCH CBO TH_ CV_ QC_ NDS_ MIPS_");
    if it.accesses_memory() && it.leaf("rs1").is_some() && !is_indexed && is_standard {
        let offset = it.leaves.iter().find(|leaf| leaf.path.starts_with("imm"));
        it.text("Address", offset.map_or("$rs1".to_owned(), |offset| format!("$rs1 + ${}", offset.path)));
    }
    it.updates_base("rs1_wb rs1_up", if it.effects.contains(&"store") { "rs1 rs3" } else { "rs1 rs2" });
    match it.name {
        "LUI" | "C_LUI" => it.gives("4096 * $0"),
        "CM_PUSH" | "QC_CM_PUSH" | "QC_CM_PUSHFP" => it.list("AlsoReads", saved_registers()),
        _ if it.starts_with("CM_POP QC_CM_POP") => it.list("AlsoWrites", saved_registers()),
        // These are the numbers of the two registers.
        _ if it.starts_with("CSRR") => {
            it.list("AlsoReads", ["VL if $imm12 == 3104", "VTYPE if $imm12 == 3105"])
        }
        "ADDI" | "ADDIW" | "ADD" | "C_ADDI" | "C_ADDIW" | "C_ADDI16SP" | "C_ADDI4SPN" | "C_ADD" => {
            it.gives("$0 + $1")
        }
        "SUB" | "C_SUB" => it.gives("$0 + -1 * $1"),
        "C_MV" | "C_LI" => it.gives("$0"),
        "SLLI" | "C_SLLI" => it.gives("$0 << $1"),
        "SH1ADD" => it.gives("2 * $0 + $1"),
        "SH2ADD" => it.gives("4 * $0 + $1"),
        "SH3ADD" => it.gives("8 * $0 + $1"),
        "JAL" | "JALR" => it.number("Links", 1),
        _ if it.starts_with("AUIPC LR_ SC_") => it.number("Pins", 0),
        _ => {}
    }
}

/// A list of 4 is `ra` alone. Each further step adds one of `s0` to `s9`, and the last both of the others.
fn saved_registers() -> impl Iterator<Item = String> {
    let registers = [1, 8, 9].into_iter().chain(18..=27);
    registers.zip(4..).map(|(register, list)| format!("X{register} if $rlist >= {}", list.min(15)))
}
