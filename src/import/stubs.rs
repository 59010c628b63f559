//! Finds what a target's `Unsupported...` multiclasses define, so that TableGen output can use them as the
//! target's own models do. Records do not say which multiclass made them, so each is tried on a model of its own.

use super::records::{Record, Records};
use crate::id::{OrderedMap, OrderedSet};

const START: &str = "Unsupported";
const PROBE: &str = "MDL_Probe_";

/// TableGen text that tries each such multiclass of a file, if it takes no arguments.
pub fn probes(file: &str) -> String {
    let mut text = String::new();
    for head in file.lines().filter_map(|line| line.strip_prefix("multiclass ")) {
        let name = head.split([' ', '{', ':']).next().unwrap_or_default();
        if name.starts_with(START) && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            text += &format!("\ndef {PROBE}{name} : SchedMachineModel {{ let NoModel = true; }}\n");
            text += &format!("let SchedModel = {PROBE}{name} in defm : {name};\n");
        }
    }
    text
}

/// The multiclass that a probe got this record from.
pub fn multiclass_of(record: Record<'_>) -> Option<&str> {
    record.record("SchedModel")?.name().strip_prefix(PROBE)
}

/// The writes and reads of each multiclass that defines only unsupported writes, and reads with no advance.
pub fn classes(records: &Records) -> OrderedMap<&str, OrderedSet<Record<'_>>> {
    let mut found: OrderedMap<&str, OrderedSet<Record>> = OrderedMap::default();
    let mut doing_more = Vec::new();
    for class in ["WriteRes", "ReadAdvance", "SchedAlias", "InstRW", "ItinRW", "ProcResourceUnits"] {
        for record in records.of_class(class) {
            let Some(multiclass) = multiclass_of(record) else { continue };
            let write = record.record("WriteType").filter(|_| record.flag("Unsupported"));
            let has_advance = record.flag("Cycles") || !record.list("ValidWrites").is_empty();
            match write.or(record.record("ReadType").filter(|_| !has_advance)) {
                Some(stub) => _ = found.entry(multiclass).or_default().insert(stub),
                None => doing_more.push(multiclass),
            }
        }
    }
    found.retain(|multiclass, _| !doing_more.contains(multiclass));
    found.values_mut().for_each(|stubs| stubs.sort_by(|a, b| a.name().cmp(b.name())));
    found.sort_keys();
    found
}
