//! Resolves a CPU's register files, queues and idioms.

use super::context::{Context, Exhausted};
use super::fold::Folded;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{
    Condition, Direction, Idiom, IdiomKind, InstructionId, Machine, OutOfOrder, Queue, RegisterFile,
    Registers, RenamedClass, Retire,
};
use crate::source::{Ident, Span};
use crate::syntax::facts::{CoreFact, CoreStatement, QueueSize, RenameVerb, RenamedList};

pub(super) fn build(cx: &mut Context, machine: &Machine) -> Result<OutOfOrder, Exhausted> {
    let program = cx.program;
    let cpu = &program.cpus[machine.cpu];
    let mut core = OutOfOrder {
        reorder_buffer_span: cpu.reorder_buffer.first().map(|size| size.1),
        ..OutOfOrder::default()
    };
    for &CoreStatement { ref fact, span } in &cpu.core {
        let earlier = match fact {
            &CoreFact::Retire { width, in_flight } => {
                core.retire.replace(Retire { width, in_flight, span }).map(|it| it.span)
            }
            CoreFact::LoadQueue(size) => {
                core.load_queue.replace(queue(cx, machine, *size, span)).map(|it| it.span)
            }
            CoreFact::StoreQueue(size) => {
                core.store_queue.replace(queue(cx, machine, *size, span)).map(|it| it.span)
            }
            CoreFact::RegisterFile { name, size, lists } => {
                let namesake = core
                    .register_files
                    .iter()
                    .find(|file| file.name.name == name.name)
                    .map(|it| it.name.span);
                cx.spend(4 + core.register_files.len() / 16, span)?;
                core.register_files.push(register_file(cx, machine, *name, *size, lists)?);
                namesake
            }
            CoreFact::Fusion { .. } => None,
            CoreFact::Idiom { kind, sources, instructions, predicate } => {
                for &name in instructions {
                    core.idioms.extend(idiom(cx, *kind, sources, name, *predicate)?);
                }
                None
            }
        };
        if let Some(first) = earlier {
            let error = Diagnostic::new(Code::Duplicate, span, "the CPU already has one of these");
            cx.out.push(error.label(first, "the first"));
        }
    }
    Ok(core)
}

fn queue(cx: &mut Context, machine: &Machine, size: QueueSize, span: Span) -> Queue {
    let name = match size {
        QueueSize::Entries(size) => return Queue { size, kind: None, span },
        QueueSize::Buffer(name) => name,
    };
    let kind = machine.kind_by_name.get(&name.name).copied();
    if kind.is_none() {
        cx.program.report_unknown(name, "kind of unit", machine.kind_by_name.keys().copied(), cx.out);
    }
    Queue { size: kind.and_then(|kind| machine.kinds[kind].buffer).unwrap_or(0), kind, span }
}

fn register_file(
    cx: &mut Context,
    machine: &Machine,
    name: Ident,
    size: u32,
    lists: &[RenamedList],
) -> Result<RegisterFile, Exhausted> {
    let program = cx.program;
    let mut file =
        RegisterFile { name, size, entries: Vec::new(), moves_per_cycle: 0, eliminates_only_zero: false };
    let mut eliminating: Option<Span> = None;
    for list in lists {
        let eliminates = list.verb != RenameVerb::Rename;
        if eliminates {
            if let Some(first) = eliminating.replace(list.span) {
                let error = Diagnostic::new(
                    Code::Duplicate,
                    list.span,
                    "a register file eliminates moves in one way",
                );
                cx.out.push(error.label(first, "the first"));
            }
            file.moves_per_cycle = list.limit;
            file.eliminates_only_zero = list.verb == RenameVerb::EliminateZero;
        }
        for entry in &list.entries {
            let Some(registers) = program.registers_named(machine.cpu, entry.name, cx.out) else { continue };
            let members = if let Registers::Class(class) = registers {
                program.classes[class].members.len()
            } else {
                1
            };
            cx.spend(1 + (members + file.entries.len()) / 16, entry.name.span)?;
            let at = file
                .entries
                .iter()
                .position(|known| known.registers == registers)
                .unwrap_or(file.entries.len());
            if at == file.entries.len() {
                file.entries.push(RenamedClass { registers, cost: 1, eliminates });
            }
            file.entries[at].cost = entry.cost.unwrap_or(file.entries[at].cost);
            file.entries[at].eliminates |= eliminates;
        }
    }
    Ok(file)
}

/// `None` if it never holds, or after an error.
fn idiom(
    cx: &mut Context,
    kind: IdiomKind,
    sources: &[Ident],
    name: Ident,
    predicate: Option<Ident>,
) -> Result<Option<Idiom>, Exhausted> {
    let program = cx.program;
    cx.spend(1 + sources.len(), name.span)?;
    let Some(instruction) = program.instructions.find(name.name) else {
        program.report_unknown(name, "instruction", program.instructions.names(), cx.out);
        return Ok(None);
    };
    let mut idiom = Idiom { kind, instruction, sources: Vec::new(), condition: None };
    for &source in sources {
        idiom.sources.extend(program.operand_going(instruction, source, Direction::In, cx.out));
    }
    let Some(name) = predicate else { return Ok(Some(idiom)) };
    Ok(match fold(cx, instruction, name)? {
        Folded::Known(holds) => holds.then_some(idiom),
        Folded::Open(test) => Some(Idiom { condition: Some(Condition { name, test }), ..idiom }),
    })
}

pub(super) fn fold(cx: &mut Context, instruction: InstructionId, name: Ident) -> Result<Folded, Exhausted> {
    let program = cx.program;
    let Some(id) = program.predicates.find(name.name) else {
        program.report_unknown(name, "predicate", program.predicates.names(), cx.out);
        return Ok(Folded::Known(false));
    };
    cx.evaluated.insert(id);
    cx.spend(1 + program.predicates[id].size / 2, name.span)?;
    let folder = cx.folder(instruction);
    Ok(folder.fold(&program.predicates[id].formula, &mut |check, _| {
        // An idiom names its instructions, so a test that misses one of them is a mistake.
        for missed in check.operands().filter(|operand| folder.operand(operand).is_none()) {
            let message = format!("`{}` has no such operand", program.instruction_name(instruction));
            cx.out.push(Diagnostic::new(Code::Unknown, missed.span, message).label(name.span, "tested here"));
        }
    }))
}
