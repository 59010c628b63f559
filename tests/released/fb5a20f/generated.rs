// A program written against the Rust that fb5a20f generated from `rich.mdl`.

mod rich;
use rich::*;

include!("queries.rs");

fn main() {
    let core: Cpu = cpu::self_;
    assert_eq!(core.operand_latency(opcode::ADD.on(unit::self_::Fn), operand::ADD::d, opcode::add, operand::add::a), Some(3));
    assert_eq!((FAMILY.register("CC"), predicate::IsZero, operand::ADD::CC_out), (Some(register::CC), "IsZero", 3));
    print!("{}", answers(FAMILY));
}
