//! `mdlc diff` on a real CPU, from LLVM 19 to 22. `LLVM_22_SRC` is the `llvm` folder of LLVM 22's source.

use crate::common::{self, Sandbox, succeed};
use crate::llvm_tables::{Class, Tables};
use crate::llvm_targets::{source, with_source};
use libtest_mimic::Trial;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let trial = with_source("llvm_diff::neoverse_v2".into(), neoverse_v2);
    let is_ignored = trial.has_ignored_flag() || std::env::var_os("LLVM_22_SRC").is_none();
    vec![trial.with_kind("needs LLVM_SRC and LLVM_22_SRC").with_ignored_flag(is_ignored)]
}

/// LLVM's own tables for the processor, by opcode.
fn classes(version: &str, root: &Path) -> BTreeMap<String, Vec<Class>> {
    let folder = root.join("lib/Target/AArch64");
    let [subtarget, instr_info] = ["-gen-subtarget", "-gen-instr-info"].map(|backend| {
        let mut tblgen = Command::new(format!("llvm-tblgen-{version}"));
        tblgen.arg(backend).arg("-I").arg(root.join("include")).arg("-I").arg(&folder);
        succeed(tblgen.arg(folder.join("AArch64.td")))
    });
    Tables { subtarget, instr_info }.processor("neoverse-v2")
}

/// Those whose micro-ops, latencies, use of resources or advances differ in any arm.
fn retimed([old, new]: &[BTreeMap<String, Vec<Class>>; 2]) -> Vec<&str> {
    let figures = |class: &Class| {
        let latencies: Vec<_> = class.writes.iter().map(|write| write[0]).collect();
        let advances: BTreeSet<_> = class.reads.iter().map(|read| (read[0], read[2])).collect();
        (class.micro_ops, latencies, class.resources.clone(), advances)
    };
    let differs = |name: &&String| {
        new.get(*name).is_some_and(|arms| !arms.iter().map(figures).eq(old[*name].iter().map(figures)))
    };
    old.keys().filter(differs).map(String::as_str).collect()
}

fn neoverse_v2() {
    let sandbox = Sandbox::new();
    let later = std::path::absolute(std::env::var_os("LLVM_22_SRC").expect("export LLVM_22_SRC")).unwrap();
    let trees = [("19", source("")), ("22", later)];
    for (version, root) in &trees {
        let mut import = common::mdlc();
        import.args(["import", "--cpu", "neoverse-v2", "--tblgen", &format!("llvm-tblgen-{version}")]);
        import.arg("-I").arg(root.join("include")).arg(root.join("lib/Target/AArch64/AArch64.td"));
        succeed(import.arg("-o").arg(sandbox.path(version)));
    }
    let diff = |options: &str| {
        sandbox.mdlc(&format!("diff 19/AArch64.mdl 22/AArch64.mdl --cpu neoverse-v2 {options}")).stdout
    };
    let text = diff("");
    assert!(text.lines().count() <= 300 && text.lines().all(|line| line.len() <= 100), "{text}");
    let timing = text.split("  Machine:").next().unwrap();
    for (name, change) in [("ADDVv16i8v", "latency 4 -> 6"), ("LDAPURBi", "latency 1 -> 4")] {
        assert!(timing.split("\n\n").any(|group| group.contains(name) && group.contains(change)), "{name}");
    }
    let named: BTreeSet<_> = timing.split_whitespace().collect();
    let tables = trees.map(|(version, root)| classes(version, &root));
    let retimed = retimed(&tables);
    let missed: Vec<_> = retimed.iter().filter(|name| !named.contains(*name)).collect();
    assert!(retimed.contains(&"ADDVv16i8v") && missed.is_empty(), "{missed:?}");
    let whole: Value = serde_json::from_str(&diff("--json")).unwrap();
    for group in whole["cpus"][0]["groups"].as_array().unwrap() {
        if group["changes"].as_array().unwrap().iter().any(|change| change["what"] != "operands") {
            let mut names = group["instructions"].as_array().unwrap().iter();
            assert!(names.all(|name| named.contains(name.as_str().unwrap())), "{group}");
        }
    }
}
