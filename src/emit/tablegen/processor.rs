//! A CPU's `SchedMachineModel`, and the processors that use it.

use super::feature_lists::FeatureLists;
use super::fusion::Feature;
use super::text::{declared, is_identifier, joined, quoted, record, reference};
use super::{Export, overlay, unsupported};
use crate::id::{Map, OrderedSet};
use crate::model::{CpuId, Machine, Setting, SettingValue, Settings};
use crate::source::{Ident, Name};

pub enum Form {
    PerOperand {
        late_starts: bool,
    },
    /// The name of the `ProcessorItineraries`.
    Itineraries(String),
}

/// What LLVM takes if a model states none.
const USUAL_HIGH_LATENCY: i32 = 10;

pub fn machine_model(export: &mut Export, machine: &Machine, name: &str, form: &Form, text: &mut String) {
    let model = export.input.model;
    let settings = model.cpu_settings(machine.cpu);
    let mut fields = vec![
        format!("IssueWidth = {}", machine.issue_width),
        format!("MicroOpBufferSize = {}", machine.reorder_buffer),
        format!("LoadLatency = {}", machine.load_latency.max(0)),
    ];
    if machine.high_latency != USUAL_HIGH_LATENCY {
        fields.push(format!("HighLatency = {}", machine.high_latency.max(0)));
    }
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
    let lacked = unsupported::features(export, machine.cpu);
    if !lacked.is_empty() {
        let names = joined(lacked.iter().map(|&it| reference("Predicate", model.text(it))));
        fields.push(format!("UnsupportedFeatures = [{names}]"));
    }
    if let Form::Itineraries(itineraries) = form {
        fields.push(format!("Itineraries = {itineraries}"));
    }
    record(text, 0, &format!("{name} : SchedMachineModel"), &fields);
}

/// Where a processor's settings are found.
struct Processor<'a> {
    name: Ident,
    cpu: Settings<'a>,
    target: Settings<'a>,
    like: Option<Name>,
    fusions: &'a [Feature],
}

impl<'a> Processor<'a> {
    fn own(&self, key: &str) -> Option<&'a Setting> {
        self.cpu.get(Some(self.name.name), key)
    }

    /// What the CPU says of this processor, or else of all its processors.
    fn get(&self, key: &str) -> Option<&'a Setting> {
        self.own(key).or(self.cpu.get(None, key))
    }

    /// A list of features, which can be borrowed from the target.
    fn features(&self, key: &str) -> Option<&'a Setting> {
        // A processor with a list of its own must not change when its namesake leaves the target.
        let has_own = self.own("Features").is_some();
        let lender = self.like.or(Some(self.name.name).filter(|_| !has_own));
        self.get(key).or_else(|| self.target.get(Some(lender?), key))
    }
}

pub fn processors(
    export: &mut Export,
    cpu: CpuId,
    machine_model: &str,
    fusions: &[Feature],
    text: &mut String,
) {
    let model = export.input.model;
    let machine = &model.cpus[cpu].machine;
    let like = if export.options.standalone { None } else { overlay::model_processor(export, cpu) };
    let mut lists = FeatureLists::default();
    for &name in &machine.processors {
        let processor = Processor {
            name,
            cpu: export.settings(model.cpu_settings(cpu)),
            target: export.settings(model.target_settings()),
            like,
            fusions,
        };
        // Only an imported target has features to lose, and only a listed processor can have had any.
        let is_listed = name.span != machine.name.span;
        let is_imported = model.target.is_imported && !export.options.standalone;
        if is_listed && is_imported && processor.features("Features").is_none() {
            let key = format!("\"{}\".Features", model.text(name).escape_debug());
            *text += &format!("// This processor has no features: the description does not set {key}.\n");
            let message = format!(
                "the processor `{}` gets no features, since neither its CPU nor the target lists any; \
                 set `{key}` in the `llvm` block of `{}`, to `[]` if it has none",
                model.text(name).escape_debug(),
                model.text(machine.name)
            );
            export.note("no-features", message);
        }
        write_processor(export, &processor, machine_model, &mut lists, text);
    }
}

fn write_processor(
    export: &mut Export,
    processor: &Processor,
    machine_model: &str,
    lists: &mut FeatureLists,
    text: &mut String,
) {
    let model = export.input.model;
    let own_name = model.text(processor.name);
    let name = format!("{}{own_name}", export.options.prefix);
    if name.is_empty() || !is_processor_name(own_name) {
        export.refuse(processor.name.span, "LLVM cannot have a processor of this name", PROCESSOR_NAMES);
    }
    if !export.options.standalone && overlay::has_processor(model, &name) {
        let message = format!("the target already has a processor `{name}`");
        let advice = "use `--prefix` to add this one beside it, or rename it; \
                      if it has left the target, run `mdlc import --instructions-only`";
        export.refuse(processor.name.span, &message, advice);
    }
    let class =
        name_in(processor.get("ProcessorClass")).map_or("ProcessorModel", |class| class_name(export, class));
    let list = |key| {
        let names = overlay::list(processor.features(key)).iter();
        let mut names: OrderedSet<&str> = names.map(|&name| model.text(name)).collect();
        // A processor's own lists say which of the target's fusions it has.
        let is_wanted =
            |it: &&Feature| key == "TuneFeatures" && (it.is_new || processor.own("Features").is_none());
        names.extend(processor.fusions.iter().filter(is_wanted).map(|it| it.name.as_str()));
        format!("[{}]", joined(names.into_iter().map(|name| reference("SubtargetFeature", name))))
    };
    let order = argument_order(export, processor, class);
    let mut arguments = Vec::new();
    let mut fields = Vec::new();
    for &field in &order {
        arguments.push(match field {
            "Name" => quoted(&name),
            "SchedModel" => machine_model.to_owned(),
            key => list(key),
        });
    }
    for key in ["Features", "TuneFeatures"] {
        if !order.contains(&key) && list(key) != "[]" {
            fields.push(format!("{key} = {}", list(key)));
        }
    }
    for &field in overlay::list(processor.own("Fields")) {
        match assignment(model.text(field)) {
            Some(assignment) => fields.push(assignment),
            None => export.refuse(
                field.span,
                "this does not set a field",
                "write \"Name = 12\", \"Name = 'text'\" or \"Name = [{code}]\"",
            ),
        }
    }
    let own_record = record_name(export, processor);
    for (argument, field) in arguments.iter_mut().zip(order) {
        lists.shorten(argument, &own_record, class, field);
    }
    let mut head = format!("{own_record} : {class}<{}>", joined(arguments));
    for &other in overlay::list(processor.own("OtherClasses")) {
        head += &format!(", {}", class_name(export, other));
    }
    record(text, 0, &head, &fields);
}

fn name_in(setting: Option<&Setting>) -> Option<Ident> {
    if let SettingValue::Text(name) = setting?.value { Some(name) } else { None }
}

fn class_name<'a>(export: &mut Export<'a>, name: Ident) -> &'a str {
    let class = export.input.model.text(name);
    if !is_identifier(class) {
        export.refuse(name.span, "this is not the name of a TableGen class", "use letters, digits and `_`");
    }
    class
}

/// The fields that the class takes as its arguments.
fn argument_order<'a>(export: &mut Export<'a>, processor: &Processor, class: &str) -> Vec<&'a str> {
    const USUAL: [&str; 4] = ["Name", "SchedModel", "Features", "TuneFeatures"];
    let Some(setting) = processor.get("ProcessorArguments") else {
        if class == "RISCVTuneProcessorModel" {
            return vec!["Name", "SchedModel", "TuneFeatures", "Features"];
        }
        // Some classes take no tunings.
        let has_tunings = !overlay::list(processor.features("TuneFeatures")).is_empty();
        return USUAL[..if has_tunings { 4 } else { 3 }].to_vec();
    };
    let model = export.input.model;
    let order: Vec<_> = overlay::list(Some(setting)).iter().map(|&name| model.text(name)).collect();
    if !order.iter().all(|it| USUAL.contains(it)) || !USUAL[..2].iter().all(|it| order.contains(it)) {
        let advice = "list `Name`, `SchedModel`, and any of `Features` and `TuneFeatures`";
        export.refuse(setting.span, "mdlc cannot pass these arguments to a class", advice);
    }
    order
}

/// RISC-V makes a C++ name of it, and sorts clang's list by it.
fn record_name(export: &mut Export, processor: &Processor) -> String {
    let model = export.input.model;
    // Under a prefix the original is still there.
    if let Some(wanted) = name_in(processor.own("Record")).filter(|_| export.options.prefix.is_empty()) {
        if !export.names.take(model.text(wanted)) {
            export.refuse(wanted.span, "another record has this name", "change or remove the setting");
        }
        return declared(model.text(wanted));
    }
    export.names.fresh(&format!("{}Processor_{}", export.stem, model.text(processor.name)))
}

/// `Name = 12`, `Name = 'text'` or `Name = [{code}]`, in TableGen's spelling.
fn assignment(written: &str) -> Option<String> {
    let (field, value) = written.split_once('=')?;
    let field = Some(field.trim()).filter(|field| is_identifier(field))?;
    let value = value.trim();
    if let Some(text) = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return Some(format!("{field} = {}", quoted(text)));
    }
    if let Some(code) = value.strip_prefix("[{").and_then(|rest| rest.strip_suffix("}]")) {
        return (!code.contains("}]")).then(|| format!("{field} = {value}"));
    }
    let is_number = match value.strip_prefix("0x") {
        Some(digits) => !digits.starts_with('+') && u64::from_str_radix(digits, 16).is_ok(),
        None => value.parse::<i64>().is_ok(),
    };
    is_number.then(|| format!("{field} = {value}"))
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
