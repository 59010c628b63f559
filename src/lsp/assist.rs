//! The requests that help with writing: quick fixes, hover and formatting.

use super::symbols::Space;
use super::workspace::Cursor;
use super::{Answer, protocol};
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::lint::clients::Clients;
use crate::model::{CpuId, InstructionId};
use crate::resolve::Program;
use crate::runtime::Opcode;
use crate::syntax::format;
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
            "edit": protocol::workspace_edit(fix.edits.iter().map(|edit| analysis.edit(edit))),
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
    let expansion = &analysis.compilation.expansion;
    let (latency, _) = program.latencies.entries().find(|(_, latency)| latency.header.span.contains(at))?;
    // A model that ran into a limit is empty.
    let subunits =
        &Clients::new(program, expansion, Some(model).filter(|model| !model.classes.is_empty())?).subunits;
    let classes = subunits[latency].iter().flat_map(|&subunit| &expansion.ties.clients[subunit]);
    Some(classes.flat_map(|&(class, _)| &model.classes[class].members).copied().collect())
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
                let latency = machine.latency_of(phase.value.into()).max(0);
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
        (Space::Operand, _) => match clients(cursor).filter(|clients| !clients.is_empty()) {
            Some(clients) => holders(program, &clients, name),
            None => return Ok(Value::Null),
        },
        _ => return Ok(Value::Null),
    };
    let range = protocol::range(&compilation.sources, found.span);
    Ok(json!({"contents": {"kind": "markdown", "value": text}, "range": range}))
}

/// Which of a rule's clients have the operand, or a part of one, called `name`.
fn holders(program: &Program, clients: &OrderedSet<InstructionId>, name: &str) -> String {
    let (with, without): (Vec<InstructionId>, Vec<_>) = clients.iter().partition(|&&id| {
        let mut paths = program.shape_of(id).leaves.iter().map(|leaf| &program.names[leaf.path]);
        paths.any(|path| path.split('.').any(|step| step == name))
    });
    let lines = [("in", with), ("not in", without)].into_iter().filter(|(_, ids)| !ids.is_empty()).map(
        |(how, ids)| {
            format!("\n- {how} {}", wording::list(ids.iter().map(|&id| program.instruction_name(id)), "and"))
        },
    );
    format!("operand `{name}`\n{}", lines.collect::<String>())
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
