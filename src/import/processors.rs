//! Writes into a CPU's `llvm { }` block all that its processors' records hold, so that the records
//! can be deleted from the target.

use super::Losses;
use super::layout::{fill, quoted, spelled};
use super::records::{Record, Value};
use crate::id::OrderedSet;

const USUAL: &[&str] = &["Name", "SchedModel", "Features", "TuneFeatures"];

/// What LLVM's own classes take, so that a JSON dump of its targets imports as the text does.
const SIGNATURES: [(&str, &[&str]); 3] = [
    ("ProcModel", USUAL),
    ("RISCVProcessorModel", USUAL),
    ("RISCVTuneProcessorModel", &["Name", "SchedModel", "TuneFeatures", "Features"]),
];

/// Classes that add nothing to `ProcessorModel`. The targets' `Proc` is shorthand, often for one model.
const PLAIN: [&str; 4] = ["Processor", "ProcessorModel", "Proc", "ProcNoItin"];

/// The second parent of some RISC-V processors, which is not a class of processors.
const TUNE_INFO: &str = "RISCVTuneInfo";

/// Fields of `RISCVProcessorModel` that are 0 or empty unless a processor sets them.
const OPTIONAL: [&str; 4] = ["DefaultMarch", "MVendorID", "MArchID", "MImpID"];

/// The field that holds C++ in LLVM's own targets, for a JSON dump.
const CODE_FIELD: &str = "PostRASchedDirection";

#[derive(Clone, Copy, PartialEq)]
struct Class<'a> {
    name: &'a str,
    arguments: &'a [&'a str],
}

/// A processor's classes, as they can be written again.
#[derive(Default)]
struct Parents<'a> {
    /// `None` for `ProcessorModel`.
    main: Option<Class<'a>>,
    others: Vec<&'a str>,
    /// Whether these have all the fields of the record.
    are_all: bool,
}

pub fn settings(processors: &[Record], losses: &mut Losses) -> Vec<String> {
    let all: Vec<_> = processors.iter().map(|&processor| parents(processor, losses)).collect();
    let is_shared = all.iter().all(|parents| parents.main == all[0].main);
    let mut settings = Vec::new();
    if let Some(class) = all.first().and_then(|parents| parents.main).filter(|_| is_shared) {
        settings.extend(class_settings("", class));
    }
    for (&processor, parents) in processors.iter().zip(&all) {
        let owner = format!("{}.", quoted(processor.text("Name")));
        if !processor.is_anonymous() {
            settings.push(format!("{owner}Record = {};", spelled(processor.name())));
        }
        if let Some(class) = parents.main.filter(|_| !is_shared) {
            settings.extend(class_settings(&owner, class));
        }
        let features = |key| processor.records(key).map(|it| spelled(it.name())).collect();
        let lists: [(&str, Vec<String>); 4] = [
            ("OtherClasses", parents.others.iter().map(|name| spelled(name)).collect()),
            ("Features", features("Features")),
            ("TuneFeatures", features("TuneFeatures")),
            ("Fields", if parents.are_all { fields(processor, losses) } else { Vec::new() }),
        ];
        for (key, words) in lists {
            // An empty `Features` says that none have gone missing.
            if key == "Features" || !words.is_empty() {
                settings.push(list(&format!("{owner}{key}"), &words));
            }
        }
    }
    settings
}

fn list<S: AsRef<str>>(key: &str, words: &[S]) -> String {
    fill(&format!("    {key} = ["), words, ", ", "];").trim_start().to_owned()
}

fn class_settings(owner: &str, class: Class) -> Vec<String> {
    let mut settings = vec![format!("{owner}ProcessorClass = {};", spelled(class.name))];
    // TableGen output knows what RISC-V's classes take.
    if !class.name.starts_with("RISCV") || !SIGNATURES.contains(&(class.name, class.arguments)) {
        settings.push(list(&format!("{owner}ProcessorArguments"), class.arguments));
    }
    settings
}

fn parents<'a>(processor: Record<'a>, losses: &mut Losses) -> Parents<'a> {
    let classes = processor.whole().map_or(&[][..], |whole| &whole.classes);
    // A class derived from it may take arguments, and the fields say all that it would.
    let has_tune_info = classes.iter().any(|name| name == TUNE_INFO);
    let is_tune_info = |name: &str| has_tune_info && name.ends_with("TuneInfo");
    let signature = |name: &'a String| {
        let known = SIGNATURES.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        let arguments = processor.records.signatures.get(name).map(Vec::as_slice).or(known)?;
        Some(Class { name, arguments })
    };
    // The last that can be called derives from those before it.
    let mut parents = Parents { are_all: true, ..Default::default() };
    for name in classes.iter().rev().filter(|name| !PLAIN.contains(&name.as_str()) && !is_tune_info(name)) {
        parents.main = signature(name);
        if parents.main.is_some() {
            break;
        }
        losses.add::<()>("classes of processors whose arguments are not known", name);
        parents.are_all = false;
    }
    if has_tune_info {
        parents.others.push(TUNE_INFO);
    }
    if !parents.are_all || parents.main.is_none() && parents.others.is_empty() {
        parents.are_all = false;
        if !fields(processor, losses).is_empty() {
            losses.add::<()>("the fields that such a class adds to a processor", processor.text("Name"));
        }
    }
    parents
}

/// The fields that the target's classes add, by name.
fn fields(processor: Record, losses: &mut Losses) -> Vec<String> {
    let Some(whole) = processor.whole() else { return Vec::new() };
    let mut assignments = Vec::new();
    for (field, value) in &whole.fields {
        if USUAL.contains(&field.as_str()) || field == "ProcItin" {
            continue;
        }
        match scalar(value, field == CODE_FIELD || whole.code_fields.contains(field)) {
            Some(value) if OPTIONAL.contains(&field.as_str()) && (value == "0" || value == "''") => {}
            Some(value) => assignments.push(quoted(&format!("{field} = {value}"))),
            None if *value == Value::Unset => {}
            None => losses.add("fields of processors that hold neither a number nor plain text", field),
        }
    }
    assignments.sort();
    assignments
}

fn scalar(value: &Value, is_code: bool) -> Option<String> {
    let number = match value {
        Value::Text(text) if !text.contains(['"', '\n', '\r']) => {
            return Some(if is_code { format!("[{{{text}}}]") } else { format!("'{text}'") });
        }
        Value::Number(number) => *number,
        // `bits`. A list of zeros and ones looks the same, and TableGen refuses a number for it.
        Value::List(bits) if (1..=64).contains(&bits.len()) => {
            bits.iter().rev().try_fold(0, |number: i64, bit| match bit {
                Value::Number(bit @ (0 | 1)) => Some(number << 1 | bit),
                _ => None,
            })?
        }
        _ => return None,
    };
    // Large numbers are identifiers, which manuals give in hexadecimal.
    Some(if (-256..=256).contains(&number) { number.to_string() } else { format!("{number:#x}") })
}

/// A processor's features, with those that they imply.
pub fn features(processor: Record<'_>) -> OrderedSet<Record<'_>> {
    let mut features: OrderedSet<_> =
        processor.records("Features").chain(processor.records("TuneFeatures")).collect();
    let mut next = 0;
    while let Some(&feature) = features.get_index(next) {
        features.extend(feature.records("Implies"));
        next += 1;
    }
    features
}
