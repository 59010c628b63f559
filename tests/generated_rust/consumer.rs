//! Built by the test as a crate of its own. Prints `cpu A op B op raw war waw` for every operand pair.

mod tables {
    include!(concat!(env!("OUT_DIR"), "/rich.rs"));
}

use tables::{FAMILY, Value, cpu, opcode, operand, unit};

fn main() {
    named_constants();
    wild_arguments();
    let operands = |opcode| (0..FAMILY.operand_names(opcode).len()).map(move |index| (opcode, index));
    let all: Vec<_> = FAMILY.opcodes().flat_map(operands).collect();
    let name = |opcode| FAMILY.opcode_name(opcode).unwrap();
    for cpu in FAMILY.cpus() {
        for (&(a, i), &(b, j)) in all.iter().flat_map(|first| all.iter().map(move |second| (first, second))) {
            let answers = [
                cpu.operand_latency(a, i, b, j),
                cpu.write_after_read(a, i, b, j).map(|distance| distance.max),
                cpu.write_after_write(a, i, b, j).map(|distance| distance.max),
            ];
            let answers = answers.map(|answer| answer.map_or("?".into(), |cycles| cycles.to_string()));
            println!("{}\t{}\t{i}\t{}\t{j} {}", cpu.name(), name(a), name(b), answers.join(" "));
        }
    }
}

fn named_constants() {
    let opcodes = [opcode::add, opcode::ADD, opcode::self__, opcode::self_, opcode::r#type, opcode::r#gen];
    assert_eq!(opcodes.map(|opcode| FAMILY.opcode_name(opcode).unwrap()), ["add", "ADD", "self", "self_", "type", "gen"]);
    assert_eq!([operand::self__::at_base, operand::r#type::r#in, operand::ADD::CC_out], [4, 3, 3]);
    assert_eq!(FAMILY.cpu(r"a\b"), Some(cpu::self_));
    // E3 to E2, less 1 for the tag; on `fn` itself, less 1 more for the unit's forwarding.
    let (add, divide) = (opcode::add.on(unit::self_::r#fn), opcode::r#type.on(unit::self_::crate_));
    assert_eq!(cpu::self_.operand_latency(add, operand::add::d, add, operand::add::a), Some(0));
    assert_eq!(cpu::self_.operand_latency(add, operand::add::d, divide, operand::r#type::self_), Some(5));
    let by_six = [Value::Unknown, Value::Unknown, Value::Immediate(6)];
    assert_eq!(cpu::Self_.latency(opcode::self_.with(&by_six)), Some(6));
}

/// Overflow checks are on, so wrong arithmetic panics too.
fn wild_arguments() {
    let extremes = [i64::MIN, i32::MIN.into(), -1, i64::from(i32::MAX) - 1, i32::MAX.into(), i64::MAX];
    let values = extremes.map(|number| [Value::Immediate(number); 4]);
    let mut instructions: Vec<tables::Instruction> = Vec::new();
    for opcode in FAMILY.opcodes() {
        instructions.extend(values.iter().map(|values| opcode.with(values)));
        instructions.push(opcode.on(unit::self_::crate_));
    }
    for cpu in FAMILY.cpus() {
        for &a in &instructions {
            let _ = (cpu.latency(a), cpu.supports(a), cpu.unit_name(unit::self_::crate_));
            for index in [0, 1, 5, 1 << 16, u32::MAX as usize, usize::MAX] {
                let answers = [
                    cpu.result_latency(a, index),
                    cpu.read_after_write(a, index, a, 1),
                    cpu.read_after_write(a, 0, a, index),
                    cpu.write_after_read(a, index, a, 0),
                    cpu.write_after_write(a, 0, a, index),
                ];
                assert!(index < 5 || a.opcode() == opcode::usize || answers == [None; 5], "{a:?} {index}");
            }
        }
    }
}
