//! Builds and runs `generated_rust/quick.rs` on a description's tables.

use super::{Sandbox, repo, succeed};
use std::process::Command;

const ADDED: &str = "
pub fn general(cpu: Cpu, a: Instruction, i: usize, b: Instruction, j: usize) -> [Option<Distance>; 3] {
    use quick::Hazard::*;
    [Flow, Output, Anti].map(|dependence| cpu.derived(dependence, a, i, b, j))
}
/// All that a query can read of an operand, as the rows have it.
pub fn rules(cpu: Cpu, opcode: Opcode, operand: usize) -> impl core::hash::Hash + Eq {
    let (tables, row) = (cpu.tables, cpu.resolve(opcode.into()).unwrap().row);
    let minds_units = tables.forwards.count() + cpu.row().has_unbuffered_units != 0;
    let body = |body: rows::BodyRow| {
        let own = tables.accesses.list(body.accesses).filter(|it| it.operand == operand + 1 || it.flags & 8 != 0);
        let arms = if body.rest == 0 { [0, 0] } else { [body.rest, operand] };
        let units = if minds_units { [body.unit, body.fus] } else { [0, 0] };
        (own.map(|it| rows::AccessRow { operand: 0, ..it }).collect::<Vec<_>>(), arms, units)
    };
    let bodies: Vec<_> = tables.bodies.list(row).map(body).collect();
    (bodies, cpu.family().operand_row(opcode, operand), tables.pair_groups.get(opcode.index()))
}
";

/// Returns the number of pairs that agree, of each `step`th.
pub fn compare_quick(tables: &str, step: usize, optimizes: bool) -> usize {
    let sandbox = Sandbox::new();
    let mark = "pub(super) static TABLES";
    sandbox.write("tables.rs", tables.replace(mark, &format!("{ADDED}{mark}")));
    let source = sandbox.write("quick.rs", std::fs::read(repo("tests/generated_rust/quick.rs")).unwrap());
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition", "2021", if optimizes { "-Copt-level=1" } else { "-Copt-level=0" }, "--out-dir"]);
    succeed(rustc.args([sandbox.path(""), source]));
    succeed(Command::new(sandbox.path("quick")).arg(step.to_string())).trim().parse().unwrap()
}
