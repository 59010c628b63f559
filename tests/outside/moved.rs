//! A model that leaves its target for MDL. The judge is TableGen's own view of the original.

use crate::common::{Sandbox, succeed};
use crate::trial;
use libtest_mimic::Trial;
use std::process::Command;

const TARGET: &str = include_str!("../fixtures/llvm/Processors.td");

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for version in [19, 22] {
        let programs = [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
        let programs = programs.each_ref().map(String::as_str);
        trials.push(trial(format!("moved::records::llvm{version}"), &programs, move || records(version)));
    }
    trials.push(trial("moved::json", &["llvm-tblgen-19", "llvm-config-19"], json));
    trials
}

fn dump(sandbox: &Sandbox, target: &str, version: u32, backend: &str) -> String {
    let include = succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir"));
    let file = sandbox.write("T.td", target);
    let mut tblgen = Command::new(format!("llvm-tblgen-{version}"));
    let dump = succeed(tblgen.args([backend, "-I", include.trim()]).arg(file));
    sandbox.write("T.records", &dump);
    dump
}

fn record<'a>(dump: &'a str, name: &str) -> &'a str {
    let start = dump.find(&format!("\ndef {name} {{")).unwrap_or_else(|| panic!("no record {name}"));
    dump[start..].split_once("\n}").unwrap().0
}

fn records(version: u32) {
    let sandbox = Sandbox::new();
    let quietly = |command| {
        let run = sandbox.mdlc(command);
        assert!(run.status == 0 && !run.stderr.contains('['), "{run:?}");
    };
    let before = dump(&sandbox, TARGET, version, "--print-records");
    quietly("import T.records");
    let rest = TARGET.split_once("\n// Moved\n").unwrap().0;
    dump(&sandbox, rest, version, "--print-records");
    quietly("import T.records --instructions-only");
    quietly("compile T.mdl --keep-names -o moved.td");
    let moved = format!("{rest}\n{}", sandbox.read("moved.td"));
    let after = dump(&sandbox, &moved, version, "--print-records");
    for name in ["BIG", "SMALL", "SERIES", "PLAIN", "CoreAlu", "CoreDiv", "CoreAny"] {
        assert_eq!(record(&after, name), record(&before, name));
    }
    assert!(dump(&sandbox, &moved, version, "-gen-subtarget").contains("\"CoreAlu\""));
}

/// A JSON dump does not say what a class takes.
fn json() {
    let sandbox = Sandbox::new();
    dump(&sandbox, TARGET, 19, "--dump-json");
    let run = sandbox.mdlc("import T.records");
    for words in ["arguments are not known", "`Product`", "`Tuning`", "adds to a processor: `big`"] {
        assert!(run.stderr.contains(words), "{run:?}");
    }
    assert!(sandbox.read("T.mdl").contains("\"series\".TuneFeatures = [TuneFast];"));
}
