//! Checks the features that CPUs and predicates name against those that the target has.

use super::Program;
use crate::diagnostic::Diagnostics;
use crate::source::Ident;

pub(super) fn check_cpus(program: &Program, out: &mut Diagnostics) {
    let mut named = Vec::new();
    for setting in program.cpus.iter().flat_map(|cpu| &cpu.settings) {
        if matches!(program.text(setting.key), "Features" | "TuneFeatures") {
            named.extend(setting.value.list());
        }
    }
    check(program, &named, out);
}

/// Only a target that lists all its features shows that one is missing.
pub(super) fn check(program: &Program, named: &[Ident], out: &mut Diagnostics) {
    if named.is_empty() || program.target_list("SubtargetFeatures").is_empty() {
        return;
    }
    let known = program.features();
    for &feature in named.iter().filter(|feature| !known.contains(&feature.name)) {
        let unknown = program.unknown(feature, "feature", known.iter().copied(), out);
        out.extend(
            unknown.map(|it| it.note("if the target has gained it since, import its instructions again")),
        );
    }
}
