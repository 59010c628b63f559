//! A CPU's `SchedMachineModel`, and the processors that use it.

use super::Export;
use super::text::{is_identifier, joined, quoted, record, reference};
use crate::resolve::CpuId;
use crate::resolve::settings::Settings;
use crate::specialize::machine::Machine;
use crate::syntax::ast::SettingValue;

pub fn machine_model(
    export: &mut Export,
    machine: &Machine,
    name: &str,
    late_starts: bool,
    text: &mut String,
) {
    let program = export.input.program;
    let syntax = &program.cpus[machine.cpu];
    let settings = Settings(program, &syntax.settings);
    let mut fields = vec![
        format!("IssueWidth = {}", machine.issue_width),
        format!("MicroOpBufferSize = {}", machine.reorder_buffer),
        format!("LoadLatency = {}", machine.load_latency.max(0)),
        format!("HighLatency = {}", machine.high_latency.max(0)),
    ];
    for key in ["LoopMicroOpBufferSize", "MispredictPenalty"] {
        let (Some(setting), Some(value)) = (settings.get(None, key), settings.number(None, key)) else {
            continue;
        };
        if !(-1..=i32::MAX.into()).contains(&value) {
            export.overflow(setting.span, &format!("`{key}`"), i32::MAX.into());
        }
        fields.push(format!("{key} = {value}"));
    }
    if settings.is_on(None, "PostRAScheduler") {
        fields.push("PostRAScheduler = true".to_owned());
    }
    // A stated 0 stands: some of LLVM's own models start claims late without intervals.
    if settings.number(None, "EnableIntervals").map_or(late_starts, |value| value != 0) {
        fields.push("EnableIntervals = true".to_owned());
    }
    // A standalone target has LLVM's pseudo instructions, which no description covers.
    let complete = settings.is_on(None, "CompleteModel") && !export.options.standalone;
    fields.push(format!("CompleteModel = {complete}"));
    if let Some(setting) = settings.get(None, "Itineraries").filter(|_| machine.itineraries) {
        let instead = "a per-operand model, without the fallback to stage latency";
        export.approximate(setting.span, "itineraries are not exported as such", instead);
    }
    record(text, 0, &format!("{name} : SchedMachineModel"), &fields);
}

pub fn processors(export: &mut Export, cpu: CpuId, model: &str, text: &mut String) {
    let program = export.input.program;
    let own = if export.options.standalone { &[][..] } else { &program.cpus[cpu].settings };
    let value = |key| Settings(program, own).get(None, key).map(|setting| &setting.value);
    let features = |key| match value(key) {
        Some(SettingValue::List(names)) => {
            joined(names.iter().map(|&name| reference("SubtargetFeature", program.text(name))))
        }
        _ => String::new(),
    };
    let mut class = "ProcessorModel";
    if let Some(&SettingValue::Text(name)) = value("ProcessorClass") {
        class = program.text(name);
        if !is_identifier(class) {
            export.refuse(
                name.span,
                "this is not the name of a TableGen class",
                "use letters, digits and `_`",
            );
        }
    }
    let mut lists = format!("[{}]", features("Features"));
    if value("TuneFeatures").is_some() {
        lists += &format!(", [{}]", features("TuneFeatures"));
    }
    for &processor in program.processors(cpu) {
        let own_name = program.text(processor);
        let name = format!("{}{own_name}", export.options.prefix);
        if name.is_empty() || !is_processor_name(own_name) {
            export.refuse(processor.span, "LLVM cannot have a processor of this name", PROCESSOR_NAMES);
        }
        let record_name = export.names.fresh(&format!("{}Processor_{own_name}", export.stem));
        record(text, 0, &format!("{record_name} : {class}<{}, {model}, {lists}>", quoted(&name)), &[]);
    }
}

pub const PROCESSOR_NAMES: &str = "use printable ASCII characters other than `\"` and `\\`";

/// TableGen pastes the name into a C++ string as it is.
pub fn is_processor_name(name: &str) -> bool {
    name.chars().all(|c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\'))
}
