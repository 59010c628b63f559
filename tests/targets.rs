//! The descriptions in `targets/` give their published figures. Each file names its sources.

use crate::common::{self, descriptions, repo};
use mdlc::{Compiler, Model};
use serde_json::Value;

const INTEGER: &str =
    "ADD SUB AND OR XOR SLL SRL SRA SLT SLTU ADDI ANDI ORI XORI SLLI SRLI SRAI SLTI SLTIU LUI AUIPC";
const NARROW_LOADS: &str = "LH LHU LB LBU";
const HIGH_MULTIPLIES: &str = "MULH MULHSU MULHU";
const DIVIDES: &str = "DIV DIVU REM REMU";
const BRANCHES: &str = "BEQ BNE BLT BGE BLTU BGEU";

fn target(name: &str) -> Model {
    Compiler::new().compile_file(repo("targets").join(name)).unwrap()
}

/// From `writer`'s `rd` to an operand of `reader`.
fn distance(model: &Model, cpu: &str, writer: &str, (reader, read): (&str, &str)) -> Option<u32> {
    let (family, writer, reader) = (model.family(), model.opcode(writer)?, model.opcode(reader)?);
    model.cpu(cpu)?.operand_latency(
        writer,
        family.operand(writer, "rd")?,
        reader,
        family.operand(reader, read)?,
    )
}

fn assert_latencies(cpu: &str, published: &[(&str, u32)]) {
    let model = target("riscv.mdl");
    for &(names, cycles) in published {
        for name in names.split(' ') {
            assert_eq!(model.cpu(cpu).unwrap().latency(model.opcode(name).unwrap()), Some(cycles), "{name}");
            for reader in [("ADD", "rs1"), ("MUL", "rs2"), ("SW", "rs2"), ("LW", "rs1"), ("BEQ", "rs1")] {
                assert_eq!(distance(&model, cpu, name, reader), Some(cycles), "{name} to {reader:?}");
            }
        }
    }
}

/// Each row gives instructions, a condition, and the cycles for which they keep `unit` busy under it.
fn assert_occupancy(cpu: &str, unit: &str, published: &[(&str, Option<&str>, u64)]) {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().unwrap().iter()
    }
    fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
        items(list).find(|item| item["name"] == name).unwrap()
    }
    let json: Value = serde_json::from_str(&target("riscv.mdl").to_json()).unwrap();
    let cpu = named(&json["cpus"], cpu);
    assert_eq!(named(&cpu["unit_kinds"], unit)["buffer"], 0, "{unit} must block");
    for &(names, when, cycles) in published {
        for name in names.split(' ') {
            let busy =
                items(&named(&cpu["instructions"], name)["behaviors"]).flat_map(|own| items(&own["fus"]));
            let applies = |busy: &&Value| busy["unit"] == unit && busy["when"].as_str() == when;
            let found: Vec<_> = busy.filter(applies).map(|busy| busy["cycles"].as_u64().unwrap()).collect();
            assert_eq!(found, [cycles], "{name}");
        }
    }
}

#[test]
fn every_target_is_free_of_warnings() {
    let paths = common::targets();
    assert!(paths.len() >= 2 && paths.len() < descriptions("targets").len());
    for path in paths {
        Compiler::new().deny_warnings(true).compile_file(path).unwrap();
    }
}

#[test]
fn rfc_cpus_differ_only_in_their_phases() {
    let model = target("rfc.mdl");
    for (cpu, published) in [("Foo", [1, 2, 3]), ("Bar", [1, 3, 4])] {
        let latency = |name| model.cpu(cpu).unwrap().latency(model.opcode(name).unwrap()).unwrap();
        assert_eq!(["ADD", "MUL", "LD"].map(latency), published, "{cpu}");
    }
}

#[test]
fn both_riscv_cores_run_every_instruction_one_at_a_time() {
    let model = target("riscv.mdl");
    // RV32I has 40 instructions, M has 8 and Zicsr has 6.
    assert_eq!(model.family().opcodes().len(), 40 + 8 + 6);
    for cpu in model.family().cpus() {
        assert_eq!(cpu.issue_width(), 1);
        assert!(model.family().opcodes().all(|opcode| cpu.supports(opcode)), "{cpu:?}");
    }
}

#[test]
fn e31_latencies() {
    let csr = "CSRRW CSRRS CSRRC CSRRWI CSRRSI CSRRCI";
    assert_latencies(
        "sifive-e31",
        &[
            (INTEGER, 1),
            ("LW", 2),
            (NARROW_LOADS, 3),
            (csr, 3),
            ("MUL", 5),
            (HIGH_MULTIPLIES, 5),
            (DIVIDES, 33),
        ],
    );
}

#[test]
fn e31_multiply_is_not_pipelined() {
    assert_occupancy("E31", "Multiplier", &[("MUL", None, 5), (HIGH_MULTIPLIES, None, 5)]);
}

#[test]
fn cv32e40p_latencies() {
    assert_latencies(
        "cv32e40p",
        &[
            (INTEGER, 1),
            ("MUL", 1),
            ("LW", 1 + 1),
            (NARROW_LOADS, 1 + 1),
            (HIGH_MULTIPLIES, 5),
            (DIVIDES, 35),
        ],
    );
}

#[test]
fn jalr_waits_a_cycle_more_on_the_cv32e40p_only() {
    let model = target("riscv.mdl");
    assert_eq!(distance(&model, "cv32e40p", "ADD", ("JALR", "rs1")), Some(2));
    assert_eq!(distance(&model, "sifive-e31", "ADD", ("JALR", "rs1")), Some(1));
}

#[test]
fn cv32e40p_blocks_ex_for_an_operation_s_cycles() {
    assert_occupancy(
        "CV32E40P",
        "Execute",
        &[
            (INTEGER, None, 1),
            ("MUL LW SW SH SB", None, 1),
            (NARROW_LOADS, None, 1),
            (HIGH_MULTIPLIES, None, 5),
            (DIVIDES, None, 35),
            ("JAL JALR", None, 2),
            (BRANCHES, Some("Taken"), 3),
            (BRANCHES, Some("!Taken"), 1),
        ],
    );
}
