//! A core's retirement, queues, register files and idioms, as llvm-mca reads them.

use super::operands::Layout;
use super::resources::Resources;
use super::text::{joined, line, record};
use super::{Export, predicates};
use crate::id::{IdVec, OrderedMap};
use crate::model::{Idiom, IdiomKind, InstructionId, Machine, RegisterFile, SchedClassId, Test};
use crate::source::Span;

/// LLVM names a queue by a resource, which only a per-operand model can have.
pub fn queues(export: &mut Export, machine: &Machine, stem: &str, resources: Option<&Resources>) -> String {
    let core = &machine.out_of_order;
    let mut text = String::new();
    for (class, queue) in [("LoadQueue", core.load_queue), ("StoreQueue", core.store_queue)] {
        let Some(queue) = queue else { continue };
        let name = match resources.map(|resources| queue.kind.and_then(|kind| resources.of_kind(kind))) {
            Some(Some(name)) => name.to_owned(),
            _ if queue.size == 0 => continue,
            Some(None) => {
                let name = export.names.fresh(&format!("{stem}_{class}"));
                record(
                    &mut text,
                    2,
                    &format!("{name} : ProcResource<1>"),
                    &[format!("BufferSize = {}", queue.size)],
                );
                name
            }
            None => {
                export.approximate(
                    queue.span,
                    "only a per-operand model that times a result can have a queue",
                    "none",
                );
                continue;
            }
        };
        line(&mut text, 2, &format!("def : {class}<{name}>;"));
    }
    text
}

/// All but the queues.
pub fn records(
    export: &mut Export,
    machine: &Machine,
    stem: &str,
    layouts: &IdVec<SchedClassId, Layout>,
) -> String {
    let core = &machine.out_of_order;
    let mut text = String::new();
    if let Some(retire) = core.retire {
        let arguments = format!("{}, {}", machine.micro_ops_in_flight(), retire.width);
        line(&mut text, 2, &format!("def : RetireControlUnit<{arguments}>;"));
    }
    for file in &core.register_files {
        register_file(export, file, stem, &mut text);
    }
    for kind in IdiomKind::ALL {
        idioms(export, &core.idioms, kind, layouts, &mut text);
    }
    text
}

fn register_file(export: &mut Export, file: &RegisterFile, stem: &str, text: &mut String) {
    let model = export.input.model;
    let mut classes = Vec::new();
    let mut kept = Vec::new();
    for entry in file.entries.iter().filter(|entry| !model.members(&entry.registers).is_empty()) {
        if let Some(class) = export.records.class(model, entry.registers) {
            classes.push(class);
            kept.push(entry);
        } else {
            let cause =
                format!("the target has no register class for `{}`", model.registers_name(entry.registers));
            export.approximate(file.name.span, &cause, "a register file without it");
        }
    }
    // To LLVM, a file with no classes is one of all registers.
    if classes.is_empty() && !file.entries.is_empty() {
        return;
    }
    let mut arguments =
        format!("{}, [{}], [{}]", file.size, joined(classes), joined(kept.iter().map(|entry| entry.cost)));
    if kept.iter().any(|entry| entry.eliminates) {
        let eliminates = joined(kept.iter().map(|entry| u8::from(entry.eliminates)));
        arguments +=
            &format!(", [{eliminates}], {}, {}", file.moves_per_cycle, u8::from(file.eliminates_only_zero));
    }
    let name = export.described(model.text(file.name), &format!("{stem}_{}", model.text(file.name)));
    record(text, 2, &format!("{name} : RegisterFile<{arguments}>"), &[]);
}

/// TableGen joins this record with those that other models have for the same function.
fn idioms(
    export: &mut Export,
    all: &[Idiom],
    kind: IdiomKind,
    layouts: &IdVec<SchedClassId, Layout>,
    text: &mut String,
) {
    let model = export.input.model;
    let mut by_instruction: OrderedMap<InstructionId, Vec<&Idiom>> = OrderedMap::default();
    for idiom in all.iter().filter(|idiom| idiom.kind == kind) {
        by_instruction.entry(idiom.instruction).or_default().push(idiom);
    }
    let mut by_arguments: OrderedMap<String, Vec<String>> = OrderedMap::default();
    for (instruction, own) in by_instruction {
        let arguments = arguments(export, &own, &layouts[model.class_of(instruction)]);
        by_arguments.entry(arguments).or_default().push(export.records.instruction(instruction));
    }
    if by_arguments.is_empty() {
        return;
    }
    let (function, class) = match kind {
        IdiomKind::Zero => ("IsZeroIdiomFunction", "DepBreakingClass"),
        IdiomKind::Independent => ("IsDepBreakingFunction", "DepBreakingClass"),
        IdiomKind::Move => ("IsOptimizableRegisterMove", "InstructionEquivalenceClass"),
    };
    line(text, 2, &format!("def : {function}<["));
    for (at, (arguments, instructions)) in by_arguments.iter().enumerate() {
        let comma = if at + 1 < by_arguments.len() { "," } else { "" };
        line(text, 4, &format!("{class}<[{}], {arguments}>{comma}", joined(instructions)));
    }
    line(text, 2, "]>;");
}

/// The predicate and the ignored reads. LLVM lets an instruction have one of each, so its idioms are merged.
fn arguments(export: &mut Export, own: &[&Idiom], layout: &Layout) -> String {
    let model = export.input.model;
    let first = own[0];
    let mut tests = Vec::new();
    for idiom in own {
        if idiom.ignored(model) != first.ignored(model) {
            let span = first.condition.as_ref().map_or(Span::START, |condition| condition.name.span);
            let name = model.instruction_name(first.instruction);
            let cause = format!("the {} idioms of `{name}` ignore different sources", first.kind.name());
            export.approximate(span, &cause, "only those before the first that differs");
            break;
        }
        let Some(condition) = &idiom.condition else {
            tests.clear();
            break;
        };
        tests.push(condition.test.clone());
    }
    let predicate = match tests.is_empty() {
        true => "TruePred".to_owned(),
        false => predicates::formula(export, layout, &Test::Any(tests)),
    };
    if first.sources.is_empty() {
        return predicate;
    }
    // llvm-mca counts immediates among the reads.
    let reads = || layout.ins.iter().chain(&layout.implicit_uses);
    let positions = first.sources.iter().filter_map(|source| reads().position(|read| read == source));
    format!("{predicate}, [{}]", joined(positions))
}
