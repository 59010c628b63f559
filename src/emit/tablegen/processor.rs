//! A CPU's `SchedMachineModel`, and the processors that use it.

use super::text::{is_identifier, joined, quoted, record, reference};
use super::{Export, overlay};
use crate::id::Map;
use crate::model::{CpuId, Machine, SettingValue};

pub enum Form {
    PerOperand {
        late_starts: bool,
    },
    /// The name of the `ProcessorItineraries`.
    Itineraries(String),
}

pub fn machine_model(export: &mut Export, machine: &Machine, name: &str, form: &Form, text: &mut String) {
    let model = export.input.model;
    let settings = model.cpu_settings(machine.cpu);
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
    let late_starts = matches!(form, Form::PerOperand { late_starts: true });
    // A stated 0 stands: some of LLVM's own models start claims late without intervals.
    if settings.number(None, "EnableIntervals").map_or(late_starts, |value| value != 0) {
        fields.push("EnableIntervals = true".to_owned());
    }
    // LLVM checks itineraries against classes, which a description cannot give an instruction.
    let complete = overlay::is_complete(export, machine.cpu) && matches!(form, Form::PerOperand { .. });
    fields.push(format!("CompleteModel = {complete}"));
    if let Form::Itineraries(itineraries) = form {
        fields.push(format!("Itineraries = {itineraries}"));
    }
    record(text, 0, &format!("{name} : SchedMachineModel"), &fields);
}

pub fn processors(export: &mut Export, cpu: CpuId, machine_model: &str, text: &mut String) {
    let model = export.input.model;
    let own = export.settings(model.cpu_settings(cpu));
    let value = |key| own.get(None, key).map(|setting| &setting.value);
    let like = if export.options.standalone { None } else { overlay::model_processor(export, cpu) };
    let target = export.settings(model.target_settings());
    let mut class = "ProcessorModel";
    if let Some(&SettingValue::Text(name)) = value("ProcessorClass") {
        class = model.text(name);
        if !is_identifier(class) {
            export.refuse(
                name.span,
                "this is not the name of a TableGen class",
                "use letters, digits and `_`",
            );
        }
    }
    for &processor in &model.cpus[cpu].machine.processors {
        let own_name = model.text(processor);
        let name = format!("{}{own_name}", export.options.prefix);
        if name.is_empty() || !is_processor_name(own_name) {
            export.refuse(processor.span, "LLVM cannot have a processor of this name", PROCESSOR_NAMES);
        }
        if !export.options.standalone && overlay::has_processor(model, &name) {
            let message = format!("the target already has a processor `{name}`");
            let advice = "use `--prefix` to add this one beside it, or rename it and set `Like`";
            export.refuse(processor.span, &message, advice);
        }
        let features = |key| {
            let borrowed = || target.get(Some(like.unwrap_or(processor.name)), key);
            let names = overlay::list(own.get(None, key).or_else(borrowed));
            joined(names.iter().map(|&name| reference("SubtargetFeature", model.text(name))))
        };
        let lists = match features("TuneFeatures") {
            tuning if tuning.is_empty() => format!("[{}]", features("Features")),
            tuning => format!("[{}], [{tuning}]", features("Features")),
        };
        let record_name = export.names.fresh(&format!("{}Processor_{own_name}", export.stem));
        record(
            text,
            0,
            &format!("{record_name} : {class}<{}, {machine_model}, {lists}>", quoted(&name)),
            &[],
        );
    }
}

/// A CPU that lists no processor gives its own name to one, which another CPU may list.
pub fn refuse_namesakes(export: &mut Export) {
    let model = export.input.model;
    let mut owners = Map::default();
    for &cpu in export.input.cpus {
        for &processor in &model.cpus[cpu].machine.processors {
            if let Some(other) = owners.insert(processor.name, cpu) {
                let name = model.text(processor).escape_debug();
                let message = format!("`{}` already has a processor `{name}`", model.cpu_name(other));
                export.refuse(processor.span, &message, "rename one, or choose one CPU with `--cpu`");
            }
        }
    }
}

pub const PROCESSOR_NAMES: &str = "use printable ASCII characters other than `\"` and `\\`";

/// TableGen pastes the name into a C++ string as it is.
pub fn is_processor_name(name: &str) -> bool {
    name.chars().all(|c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\'))
}
