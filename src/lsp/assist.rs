//! The requests that help with writing: quick fixes, completion, hover and formatting.

use super::symbols::Space;
use super::workspace::Cursor;
use super::{Answer, protocol};
use crate::diagnostic::wording;
use crate::format;
use crate::id::{OrderedMap, OrderedSet};
use crate::lint::clients::Clients;
use crate::resolve::{CpuId, InstructionId};
use crate::runtime::Opcode;
use crate::syntax::token::Kind;
use serde_json::{Value, json};

pub fn quick_fixes(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let source = &analysis.sources()[at.file];
    let lines = |start, end| (source.line_index(start), source.line_index(end));
    let (first, last) = lines(at.start, at.end);
    let actions = analysis.compilation.diagnostics.iter().filter_map(|diagnostic| {
        let mut spans = diagnostic.labels.iter().map(|label| label.span).filter(|span| span.file == at.file);
        let is_near = spans.any(|span| matches!(lines(span.start, span.end), (top, end) if top <= last && first <= end));
        let fix = diagnostic.fix.as_ref().filter(|_| is_near)?;
        Some(json!({
            "title": fix.message,
            "kind": "quickfix",
            "isPreferred": fix.certain,
            "diagnostics": [protocol::diagnostic(analysis.sources(), diagnostic, |span| analysis.location(span))],
            "edit": analysis.workspace_edit(&fix.edits),
        }))
    });
    Ok(actions.collect())
}

/// Text with syntax errors gets no edits.
pub fn format(Cursor { analysis, at, .. }: Cursor, _: &Value) -> Answer {
    let edits = format::edits(at.file, &analysis.sources()[at.file].text).unwrap_or_default();
    Ok(edits.iter().map(|edit| protocol::edit(analysis.sources(), edit)).collect())
}

/// The instructions that the rules around the cursor serve; `None` outside a latency.
pub fn clients(Cursor { analysis, at, .. }: Cursor) -> Option<OrderedSet<InstructionId>> {
    let (program, model) = (&analysis.compilation.program, &analysis.compilation.model);
    let (latency, _) = program.latencies.entries().find(|(_, latency)| latency.header.span.contains(at))?;
    // A model that ran into a limit is empty.
    let subunits =
        &Clients::new(program, Some(model).filter(|model| !model.ties.classes.is_empty())?).subunits;
    let classes = subunits[latency].iter().flat_map(|&subunit| &model.ties.clients[subunit]);
    Some(classes.flat_map(|&(class, _)| &model.ties.classes[class].members).copied().collect())
}

pub fn complete(cursor: Cursor, _: &Value) -> Answer {
    const FIELD: u8 = 5;
    const REFERENCE: u8 = 18;
    const KEYWORD: u8 = 14;
    let (analysis, at) = (cursor.analysis, cursor.at);
    let program = &analysis.compilation.program;
    let before = &analysis.sources()[at.file].text[..at.start as usize];
    if before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c)).ends_with('$') {
        let clients = clients(cursor).unwrap_or_default();
        let mut holders: OrderedMap<_, usize> = OrderedMap::default();
        for leaf in clients.iter().flat_map(|&id| &program.shape_of(id).leaves) {
            *holders.entry(&program.names[leaf.path]).or_default() += 1;
        }
        let all = wording::count(clients.len(), "instruction");
        let item =
            |(path, count)| json!({"label": path, "kind": FIELD, "detail": format!("in {count} of {all}")});
        return Ok(holders.into_iter().filter(|(path, _)| !path.is_empty()).map(item).collect());
    }
    // Instructions can be very many, and only these statements name them.
    let line = before.rsplit('\n').next().unwrap_or_default();
    let names_instructions = ["expect", "Opcode", "derived"].iter().any(|word| line.contains(word));
    let in_reach = analysis.occurrences().iter().filter(|found| match found.space {
        Space::Operand => false,
        Space::Instruction => names_instructions,
        Space::Local(scope) => scope.contains(at),
        _ => found.defines,
    });
    let names: OrderedSet<&str> = in_reach.map(|found| &program.names[found.name]).collect();
    let keywords = Kind::KEYWORDS.iter().filter_map(|kind| Some((kind.spelling()?, KEYWORD)));
    let items = names.into_iter().map(|name| (name, REFERENCE)).chain(keywords);
    Ok(items.map(|(label, kind)| json!({"label": label, "kind": kind})).collect())
}

pub fn hover(cursor: Cursor, _: &Value) -> Answer {
    let Some(found) = cursor.occurrence() else { return Ok(Value::Null) };
    let compilation = &cursor.analysis.compilation;
    let (program, model) = (&compilation.program, &compilation.model);
    let name = &program.names[found.name];
    let on_each_cpu = |value: &dyn Fn(CpuId) -> Option<String>| -> String {
        model
            .cpus
            .ids()
            .filter_map(|cpu| Some(format!("\n- {}: {}", program.cpu_name(cpu), value(cpu)?)))
            .collect()
    };
    let text = match (found.space, program.instructions.find(found.name)) {
        (Space::Phase, _) => {
            let values = on_each_cpu(&|cpu| {
                let machine = &model.cpus[cpu].machine;
                let phase = machine.phases.get(&found.name)?;
                let latency = (i64::from(phase.value) - i64::from(machine.first_execute) + 1).max(0);
                Some(format!(
                    "{}, {}; a `def` here has latency {latency}",
                    phase.value,
                    phase.protection.name()
                ))
            });
            format!("phase `{name}`\n{values}")
        }
        (Space::Instruction, _) if compilation.failed() => {
            format!("instruction `{name}`\n\nIts latencies show once the errors are fixed.")
        }
        (Space::Instruction, Some(id)) => {
            format!("instruction `{name}`\n{}", on_each_cpu(&|cpu| Some(latencies(cursor, cpu, id))))
        }
        _ => return Ok(Value::Null),
    };
    let range = protocol::range(&compilation.sources, found.span);
    Ok(json!({"contents": {"kind": "markdown", "value": text}, "range": range}))
}

fn latencies(cursor: Cursor, cpu: CpuId, id: InstructionId) -> String {
    let compilation = &cursor.analysis.compilation;
    let (program, cpu, opcode) = (&compilation.program, compilation.cpu(cpu), Opcode(id.0));
    if !cpu.supports(opcode) {
        return "not supported".into();
    }
    let results = program.shape_of(id).leaves.iter().enumerate().filter_map(|(index, leaf)| {
        Some(format!(", `{}` {}", &program.names[leaf.path], cpu.result_latency(opcode, index)?.max))
    });
    let whole = cpu.latency(opcode).map_or("depends on an operand".into(), |cycles| cycles.to_string());
    format!("latency {whole}{}", results.collect::<String>())
}
