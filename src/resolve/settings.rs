//! The keys of `llvm { }` blocks: where each may stand, and what it takes.

use super::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::source::Ident;
use crate::syntax::ast::{Setting, SettingValue};

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Number,
    Text,
    List,
    /// The name of a unit template or group.
    Unit,
}

/// What stands before the key's dot.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Nothing,
    Unit,
    /// One of the CPU's own processors.
    Processor,
    /// One of the target's processors, itinerary classes, instructions or C++ names.
    Record,
}

const CPU_KEYS: &[(Owner, &str, Takes)] = &[
    (Owner::Nothing, "MispredictPenalty", Takes::Number),
    (Owner::Nothing, "LoopMicroOpBufferSize", Takes::Number),
    (Owner::Nothing, "PostRAScheduler", Takes::Number),
    (Owner::Nothing, "CompleteModel", Takes::Number),
    (Owner::Nothing, "UnsupportedFeatures", Takes::List),
    (Owner::Nothing, "EnableIntervals", Takes::Number),
    (Owner::Nothing, "Itineraries", Takes::Number),
    (Owner::Nothing, "VerbatimReads", Takes::Number),
    (Owner::Nothing, "ProcessorClass", Takes::Text),
    (Owner::Nothing, "Like", Takes::Text),
    (Owner::Nothing, "Triple", Takes::Text),
    (Owner::Nothing, "Attributes", Takes::Text),
    (Owner::Nothing, "Features", Takes::List),
    (Owner::Nothing, "TuneFeatures", Takes::List),
    (Owner::Record, "UnknownLatency", Takes::Number),
    (Owner::Nothing, "ProcessorArguments", Takes::List),
    (Owner::Processor, "ProcessorClass", Takes::Text),
    (Owner::Processor, "ProcessorArguments", Takes::List),
    (Owner::Processor, "Features", Takes::List),
    (Owner::Processor, "TuneFeatures", Takes::List),
    (Owner::Processor, "Record", Takes::Text),
    (Owner::Processor, "OtherClasses", Takes::List),
    (Owner::Processor, "Fields", Takes::List),
    (Owner::Unit, "Super", Takes::Unit),
    (Owner::Unit, "Repeats", Takes::List),
    (Owner::Unit, "ProcResGroup", Takes::Number),
];

/// What `mdlc import` records for TableGen output to fit the target, and for `measure`. They change no result.
const TARGET_KEYS: &[(Owner, &str, Takes)] = &[
    (Owner::Nothing, "Assembly", Takes::Text),
    (Owner::Nothing, "FusionRecords", Takes::Number),
    (Owner::Nothing, "SchedWrites", Takes::List),
    (Owner::Nothing, "SchedReads", Takes::List),
    (Owner::Nothing, "SubtargetFeatures", Takes::List),
    (Owner::Nothing, "CompleteModels", Takes::List),
    (Owner::Nothing, "Unscheduled", Takes::List),
    (Owner::Nothing, "OtherReadWrites", Takes::List),
    (Owner::Nothing, "NoSchedulingInfo", Takes::List),
    (Owner::Nothing, "Predicates", Takes::List),
    (Owner::Record, "Guards", Takes::List),
    (Owner::Record, "Stubs", Takes::List),
    (Owner::Record, "Features", Takes::List),
    (Owner::Record, "TuneFeatures", Takes::List),
    (Owner::Record, "Instructions", Takes::List),
];

/// Those that become the model's `TargetFacts`.
const FACT_KEYS: &[(Owner, &str, Takes)] = &[
    (Owner::Nothing, "Version", Takes::Number),
    (Owner::Nothing, "Triple", Takes::Text),
    (Owner::Record, "Triple", Takes::Text),
    (Owner::Record, "AliasOf", Takes::Text),
    (Owner::Nothing, "RegisterNumbers", Takes::List),
    (Owner::Nothing, "OptionalResults", Takes::List),
    (Owner::Nothing, "SharedBits", Takes::List),
    (Owner::Nothing, "ConditionClasses", Takes::List),
    (Owner::Nothing, "ProgramCounters", Takes::List),
    (Owner::Nothing, "UndeclaredResults", Takes::List),
    (Owner::Record, "Attribute", Takes::Text),
    (Owner::Record, "Processors", Takes::List),
    (Owner::Record, "Value", Takes::Number),
    (Owner::Record, "Shift", Takes::Number),
    (Owner::Record, "Mask", Takes::Number),
    (Owner::Record, "Flip", Takes::Number),
    (Owner::Record, "Offset", Takes::Number),
    (Owner::Record, "Prefix", Takes::Text),
    (Owner::Record, "AnyOperandIn", Takes::List),
    (Owner::Record, "OptionalResultIn", Takes::List),
    (Owner::Record, "FirstRegisterRepeats", Takes::Number),
    (Owner::Record, "OperandOfType", Takes::List),
    (Owner::Record, "Unless", Takes::Number),
    (Owner::Record, "SetsMode", Takes::Text),
    (Owner::Record, "TimedAs", Takes::List),
    (Owner::Record, "McaTimedAs", Takes::List),
    (Owner::Nothing, "Reorderable", Takes::Number),
    (Owner::Nothing, "Artificial", Takes::List),
    (Owner::Nothing, "Covered", Takes::List),
    (Owner::Record, "Flags", Takes::Text),
    (Owner::Record, "For", Takes::List),
    (Owner::Record, "Comment", Takes::List),
    (Owner::Record, "Address", Takes::Text),
    (Owner::Record, "Gives", Takes::Text),
    (Owner::Record, "PairStride", Takes::Number),
    (Owner::Record, "BaseUpdate", Takes::List),
    (Owner::Record, "AlsoReads", Takes::List),
    (Owner::Record, "AlsoWrites", Takes::List),
    (Owner::Nothing, "Stack", Takes::List),
    (Owner::Record, "Pushes", Takes::Number),
    (Owner::Record, "Pops", Takes::Number),
    (Owner::Record, "Exchanges", Takes::Number),
    (Owner::Record, "FreeResult", Takes::Text),
    (Owner::Record, "Groups", Takes::List),
    (Owner::Record, "WritesFlags", Takes::Text),
    (Owner::Record, "ReadsFlags", Takes::List),
    (Owner::Record, "Condition", Takes::Text),
    (Owner::Record, "Pins", Takes::Number),
    (Owner::Record, "DelaySlot", Takes::Number),
    (Owner::Record, "Links", Takes::Number),
    (Owner::Record, "Counts", Takes::List),
    (Owner::Record, "Waits", Takes::List),
];

pub(super) fn check(program: &Program, out: &mut Diagnostics) {
    check_block(program, &program.settings, (&[TARGET_KEYS, FACT_KEYS].concat(), "the target"), &[], out);
    for cpu in program.cpus.iter() {
        let processors = if cpu.processors.is_empty() { &[cpu.name][..] } else { &cpu.processors };
        check_block(program, &cpu.settings, (CPU_KEYS, "a CPU"), processors, out);
    }
}

fn check_block(
    program: &Program,
    settings: &[Setting],
    (keys, place): (&[(Owner, &str, Takes)], &str),
    processors: &[Ident],
    out: &mut Diagnostics,
) {
    let mut seen = Map::default();
    for setting in settings {
        let key = program.text(setting.key);
        if let Some(first) =
            seen.insert((setting.owner.map(|owner| owner.name), setting.key.name), setting.key)
        {
            out.push(program.duplicate((first, "setting"), (setting.key, "setting")));
        }
        let keys = || keys.iter().filter(|entry| (entry.0 == Owner::Nothing) == setting.owner.is_none());
        let Some(&(owner, _, takes)) = keys().find(|entry| entry.1 == key) else {
            let message = format!("`{key}` is not a setting of {place} that mdlc knows");
            out.push(
                Diagnostic::new(Code::UnknownSetting, setting.key.span, message)
                    .suggest(key, keys().map(|entry| entry.1)),
            );
            continue;
        };
        if let (Owner::Processor, Some(name)) = (owner, setting.owner)
            && !processors.iter().any(|processor| processor.name == name.name)
        {
            let message = format!("this CPU has no processor `{}`", program.text(name).escape_debug());
            let advice = format!("`{key}` has no effect; if the processor was renamed, rename it here too");
            out.push(Diagnostic::new(Code::UnknownSetting, name.span, message).note(advice));
            continue;
        }
        let wanted = match (takes, &setting.value) {
            (Takes::Number, value) if value.number(&program.names).is_none() => {
                Some("a number, `true` or `false`")
            }
            (Takes::Text | Takes::Unit, SettingValue::Number(_) | SettingValue::List(_)) => Some("a name"),
            (Takes::List, SettingValue::Number(_) | SettingValue::Text(_)) => {
                Some("a list of names in `[ ]`")
            }
            _ => None,
        };
        out.extend(
            wanted.map(|wanted| {
                Diagnostic::new(Code::Setting, setting.span, format!("`{key}` takes {wanted}"))
            }),
        );
        let value = if let (Takes::Unit, SettingValue::Text(name)) = (takes, &setting.value) {
            Some(*name)
        } else {
            None
        };
        for unit in setting.owner.filter(|_| owner == Owner::Unit).into_iter().chain(value) {
            if program.templates.find(unit.name).is_none() && program.groups.find(unit.name).is_none() {
                program.report_unknown(
                    unit,
                    "unit template or group",
                    program.templates.names().chain(program.groups.names()),
                    out,
                );
            }
        }
    }
}
