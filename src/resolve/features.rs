//! Checks the features that CPUs and predicates name against those that the target has.

use super::Program;
use crate::diagnostic::Diagnostics;
use crate::id::OrderedSet;
use crate::source::{Ident, Name};
use crate::syntax::facts::CoreFact;

pub(super) fn check_cpus(program: &Program, out: &mut Diagnostics) {
    let (mut named, mut lacked) = (Vec::new(), Vec::new());
    for setting in program.cpus.iter().flat_map(|cpu| &cpu.settings) {
        match program.text(setting.key) {
            "Features" | "TuneFeatures" => named.extend(setting.value.list()),
            "UnsupportedFeatures" => lacked.extend(setting.value.list()),
            _ => {}
        }
    }
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
        if let CoreFact::Fusion { feature, .. } = statement.fact {
            named.extend(feature);
        }
    }
    check(program, &named, out);
    if !lacked.is_empty() && !program.target_list("Predicates").is_empty() {
        report_unknown(program, &lacked, &program.feature_tests(), "feature predicate", out);
    }
}

/// Only a target that lists all its features shows that one is missing.
pub(super) fn check(program: &Program, named: &[Ident], out: &mut Diagnostics) {
    if named.is_empty() || program.target_list("SubtargetFeatures").is_empty() {
        return;
    }
    report_unknown(program, named, &program.features(), "feature", out);
}

fn report_unknown(
    program: &Program,
    named: &[Ident],
    known: &OrderedSet<Name>,
    noun: &str,
    out: &mut Diagnostics,
) {
    for &feature in named.iter().filter(|feature| !known.contains(&feature.name)) {
        let unknown = program.unknown(feature, noun, known.iter().copied(), out);
        out.extend(
            unknown.map(|it| it.note("if the target has gained it since, import its instructions again")),
        );
    }
}
