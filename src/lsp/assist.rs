//! The requests that help with writing: quick fixes, hover and formatting.

use super::messages::{CodeAction, Hover, MarkupContent, TextEdit, WorkspaceEdit};
use super::protocol;
use super::symbols::Space;
use super::workspace::Cursor;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::driver::{Compilation, LockState};
use crate::id::OrderedSet;
use crate::lint::clients::Clients;
use crate::model::{CpuId, InstructionId};
use crate::resolve::Program;
use crate::runtime::Opcode;
use crate::source::{Ident, Name, Span};
use crate::syntax::format;
use crate::syntax::formula::Known;

pub const QUICK_FIX: &str = "quickfix";

/// The fixes of the diagnostics that have a label on the cursor's lines.
pub fn quick_fixes(Cursor { workspace, analysis, at }: Cursor) -> Vec<CodeAction> {
    let line = |offset| analysis.sources()[at.file].line_index(offset);
    let is_near = |span: Span| {
        span.file == at.file && line(span.start) <= line(at.end) && line(at.start) <= line(span.end)
    };
    let client = &workspace.client;
    let mut actions = Vec::new();
    let mut changes = analysis.compilation.diagnostics.iter().filter(|it| it.code == Code::InstructionChange);
    // A change that names no rule is shown on the description's first line.
    let is_here = |it: &&Diagnostic| {
        it.labels.iter().any(|label| is_near(label.span)) || it.labels.is_empty() && is_near(Span::START)
    };
    if let (LockState::Changed, Some(change)) = (analysis.compilation.lock, changes.find(is_here)) {
        actions.extend(workspace.upgrade(analysis).map(|edit| CodeAction {
            title: "Upgrade the rules, as `mdlc upgrade` does".to_owned(),
            kind: QUICK_FIX,
            is_preferred: client.takes_preferred_actions.then_some(true),
            diagnostics: vec![protocol::diagnostic(client, analysis, change)],
            edit,
        }));
    }
    for diagnostic in &analysis.compilation.diagnostics {
        let Some(fix) = diagnostic.fix.as_ref().filter(|fix| !fix.edits.is_empty()) else { continue };
        if !diagnostic.labels.iter().any(|label| is_near(label.span)) {
            continue;
        }
        let mut edits = WorkspaceEdit::default();
        for edit in &fix.edits {
            protocol::add_edit(&mut edits, analysis, edit);
        }
        actions.push(CodeAction {
            title: fix.message.clone(),
            kind: QUICK_FIX,
            is_preferred: client.takes_preferred_actions.then_some(fix.certain),
            diagnostics: vec![protocol::diagnostic(client, analysis, diagnostic)],
            edit: edits,
        });
    }
    actions
}

/// Text with syntax errors gets no edits.
pub fn format(Cursor { analysis, at, .. }: Cursor) -> Vec<TextEdit> {
    let edits = format::edits(at.file, &analysis.sources()[at.file].text).unwrap_or_default();
    edits.iter().map(|edit| protocol::text_edit(analysis, edit)).collect()
}

/// The instructions that the rules around the cursor serve; `None` outside a latency.
pub fn clients(Cursor { analysis, at, .. }: Cursor) -> Option<OrderedSet<InstructionId>> {
    let program = &analysis.compilation.program;
    let expansion = &analysis.compilation.expansion;
    let model = &analysis.compilation.model;
    // A loop makes many latencies of one text.
    let around = || program.latencies.ids().filter(|&id| program.latencies[id].header.span.contains(at));
    around().next()?;
    // A model that ran into a limit is empty.
    if model.classes.is_empty() {
        return None;
    }
    let subunits = &Clients::new(program, expansion, model).subunits;
    let classes =
        around().flat_map(|latency| &subunits[latency]).flat_map(|&subunit| &expansion.ties.clients[subunit]);
    Some(classes.flat_map(|&(class, _)| &model.classes[class].members).copied().collect())
}

pub fn hover(cursor: Cursor) -> Option<Hover> {
    let found = cursor.occurrence()?;
    let compilation = &cursor.analysis.compilation;
    let value = match found.space {
        Space::Phase => describe_phase(compilation, found.name),
        Space::Constant => describe_constant(&compilation.program, found.name),
        Space::Set => describe_set(compilation, Ident { name: found.name, span: found.span })?,
        Space::Instruction => describe_instruction(compilation, found.name)?,
        Space::Operand => {
            let clients = clients(cursor).filter(|clients| !clients.is_empty())?;
            describe_operand(&compilation.program, &clients, found.name)
        }
        _ => return None,
    };
    let range = protocol::range(cursor.analysis, found.span);
    // The only markup is the quoting of names, and lists, which read well as plain text.
    let contents = match cursor.workspace.client.prefers_markdown {
        true => MarkupContent { kind: "markdown", value },
        false => MarkupContent { kind: "plaintext", value: value.replace('`', "") },
    };
    Some(Hover { contents, range })
}

fn describe_phase(compilation: &Compilation, name: Name) -> String {
    let program = &compilation.program;
    let mut text = format!("phase `{}`\n", &program.names[name]);
    for cpu in compilation.model.cpus.ids() {
        let machine = &compilation.model.cpus[cpu].machine;
        let Some(phase) = machine.phases.get(&name) else { continue };
        let latency = machine.latency_of(phase.value.into()).max(0);
        text += &format!(
            "\n- {}: {}, {}; a `def` here has latency {latency}",
            program.cpu_name(cpu),
            phase.value,
            phase.protection.name()
        );
    }
    text
}

fn describe_constant(program: &Program, name: Name) -> String {
    let mut text = format!("constant `{}`\n", &program.names[name]);
    for cpu in program.cpus.iter() {
        if let Some(Known::Number(value)) = cpu.constants.get(&name) {
            text += &format!("\n- {}: {value}", program.text(cpu.name));
        }
    }
    text
}

fn describe_set(compilation: &Compilation, name: Ident) -> Option<String> {
    let program = &compilation.program;
    // A model that ran into a limit is empty.
    compilation.model.classes.first()?;
    let members = compilation.expansion.ties.members.of_name(program, name);
    let names = members.iter().map(|&id| program.instruction_name(InstructionId(id)));
    let count = wording::count(members.len(), "instruction");
    Some(format!("set `{}`, of {count}\n\n{}", program.text(name), wording::list(names, "and")))
}

fn describe_instruction(compilation: &Compilation, name: Name) -> Option<String> {
    let program = &compilation.program;
    let mut text = format!("instruction `{}`\n", &program.names[name]);
    if compilation.failed() {
        return Some(text + "\nIts latencies show once the errors are fixed.");
    }
    let instruction = program.instructions.find(name)?;
    for cpu in compilation.model.cpus.ids() {
        text += &format!("\n- {}: {}", program.cpu_name(cpu), latencies(compilation, cpu, instruction));
    }
    Some(text)
}

fn latencies(compilation: &Compilation, cpu: CpuId, instruction: InstructionId) -> String {
    let program = &compilation.program;
    let cpu = compilation.cpu(cpu);
    let opcode = Opcode(instruction.0);
    if !cpu.supports(opcode) {
        return "not supported".into();
    }
    let mut text = match cpu.latency(opcode) {
        Some(cycles) => format!("latency {cycles}"),
        None => "latency depends on an operand".into(),
    };
    for (index, leaf) in program.shape_of(instruction).leaves.iter().enumerate() {
        if let Some(result) = cpu.result_latency(opcode, index) {
            text += &format!(", `{}` {}", &program.names[leaf.path], result.max);
        }
    }
    text
}

/// Which of a rule's clients have the operand, or a part of one, called `name`.
fn describe_operand(program: &Program, clients: &OrderedSet<InstructionId>, name: Name) -> String {
    let name = &program.names[name];
    let mut with = Vec::new();
    let mut without = Vec::new();
    for &client in clients {
        let leaves = &program.shape_of(client).leaves;
        if leaves.iter().any(|leaf| program.names[leaf.path].split('.').any(|step| step == name)) {
            with.push(program.instruction_name(client));
        } else {
            without.push(program.instruction_name(client));
        }
    }
    let mut text = format!("operand `{name}`\n");
    for (how, instructions) in [("in", with), ("not in", without)] {
        if !instructions.is_empty() {
            text += &format!("\n- {how} {}", wording::list(instructions, "and"));
        }
    }
    text
}
