//! The writes and reads that each instruction lists, as clauses of the instruction file.

use super::classes::{self, is_nameable};
use super::naming;
use super::records::{Record, Records};
use super::statements;
use super::timing::{Rules, Slot};
use crate::id::Map;
use crate::resolve::Program;

/// An instruction's `SchedRW`, if the file can hold it.
pub fn of(instruction: Record<'_>) -> Option<Vec<Record<'_>>> {
    let list: Vec<Record> = instruction.records("SchedRW").collect();
    (list.iter().all(|&item| is_nameable(item)) && list.iter().any(|item| item.is("SchedWrite")))
        .then_some(list)
}

/// Hands each operand to its class, except those that `is_needed` refuses.
pub fn calls<'a>(list: &[Record<'a>], is_needed: impl Fn(Record<'a>) -> bool) -> Rules {
    let writes = (0..).map(Slot::Write).zip(list.iter().filter(|item| !item.is("SchedRead")));
    let reads = (0..).map(Slot::Read).zip(list.iter().filter(|item| item.is("SchedRead")));
    let needed = writes.chain(reads).filter(|&(_, &class)| is_needed(class));
    let operands = needed.map(|(slot, &class)| classes::call(class, slot)).collect();
    Rules { operands, others: Vec::new(), names_classes: true }
}

/// By instruction. `program` is the instruction file without them.
pub fn clauses(records: &Records, program: &Program) -> Vec<Vec<String>> {
    let mut known = Map::default();
    let mut all = Vec::new();
    for (record, instruction) in records.of_class("Instruction").zip(program.instructions.iter()) {
        let key = (instruction.shape, of(record).unwrap_or_default());
        let worded = known.entry(key).or_insert_with_key(|(shape, list)| {
            let rules = calls(list, |class| class.name() != "ReadDefault");
            let shape = [&program.shapes[*shape]];
            let bindings =
                rules.operands.iter().map(|it| (it.slot, naming::bind_all(program, &shape, it.slot, true)));
            statements::for_operands(program, &rules, &bindings.collect(), &|_| true)
        });
        all.push(worded.clone());
    }
    all
}
