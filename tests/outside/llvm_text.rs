//! TableGen output that is laid out for a reviewer still gives LLVM the right tables.

use crate::common::{self, Sandbox, succeed};
use crate::llvm_targets::{source, with_source};
use crate::tablegen::run_llvm;
use crate::trial;
use libtest_mimic::Trial;
use std::collections::BTreeSet;
use std::process::Command;

const MINI: &str = include_str!("../fixtures/llvm/Mini.td");
const LACKING: &str = include_str!("../fixtures/llvm/Lacking.td");

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for version in [19, 22] {
        let programs = [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
        let programs = programs.each_ref().map(String::as_str);
        for (name, test) in [("lacking", lacking as fn(u32)), ("derived", derived)] {
            trials.push(trial(format!("llvm_text::{name}::llvm{version}"), &programs, move || test(version)));
        }
    }
    trials.push(with_source("llvm_text::neoverse_v2".into(), neoverse_v2));
    trials.push(with_source("llvm_text::fused_pairs".into(), || judge("fused-pairs", &[])));
    let sizes =
        with_source("llvm_text::sizes".into(), || judge("output-sizes", &["RISCV", "AArch64", "X86"]));
    trials.push(sizes.with_kind("slow").with_ignored_flag(true));
    trials
}

/// Runs a program of `tests/llvm`.
fn judge(name: &str, targets: &[&str]) {
    let mut command = Command::new(common::repo("tests/llvm").join(name));
    command.args(["--mdlc", env!("CARGO_BIN_EXE_mdlc"), "--source"]).arg(source(""));
    succeed(command.arg("--work").arg(format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"))).args(targets));
}

/// LLVM 22 wants to know the class of pointers.
fn for_version(target: &str, version: u32) -> String {
    let pointers = if version >= 22 { "defm : RemapAllTargetPseudoPointerOperands<GPR>;\n" } else { "" };
    format!("{target}{pointers}")
}

/// Imports `target` as `T.mdl`.
fn imported(target: &str, version: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("T.td", target);
    let include = succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir"));
    let run = sandbox.mdlc(&format!("import T.td --tblgen llvm-tblgen-{version} -I {}", include.trim()));
    assert_eq!(run.status, 0, "{run:?}");
    sandbox
}

fn compile(sandbox: &Sandbox, file: &str) -> String {
    let run = sandbox.mdlc(&format!("compile {file} --prefix m- --keep-names --emit tablegen -o -"));
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout
}

/// TableGen refuses a complete model that neither times an instruction nor lacks its feature.
fn lacking(version: u32) {
    let target = for_version(LACKING, version);
    let sandbox = imported(&target, version);
    let output = compile(&sandbox, "T.mdl");
    assert!(
        output.contains("let UnsupportedFeatures = [HasVector];") && !output.contains("VADD"),
        "{output}"
    );
    assert!(output.contains("defm : UnsupportedSchedDiv;"), "{output}");
    let tables = run_llvm(&format!("#define LATER\n{target}{output}"), version);
    for processor in ["c", "m-c"] {
        assert_eq!(tables.processor(processor).keys().collect::<Vec<_>>(), ["ADD", "COPY"]);
    }
}

/// The multiclass of a base and a derived CPU gives each its own resources, writes and reads.
fn derived(version: u32) {
    let target = for_version(MINI, version).replace("CompleteModel = true", "CompleteModel = false")
        + "foreach i = 0...29 in def OP#i : Op<(ins GPR:$a), NoItinerary, []>;\n";
    let sandbox = imported(&target, version);
    let mut text = "import \"T_instructions.mdl\"; phases { E[1..40] }
        cpu Next : Base { func_unit U u[0..2](); class Own3 { def(E20) as Own3; fus(U); } override OP5 { def(Own9, $d); } }
        cpu Base { func_unit U u[0..1](); llvm { Like = plain; } class Early { use(E1) from Own3 (2); }\n"
        .to_owned();
    for n in 0..30 {
        text += &format!("class Own{n} {{ def(E{}) as Own{n}; fus(U); }}\n", n + 1);
        text += &format!("override OP{n} {{ def(Own{n}, $d); use(Early, $a); }}\n");
    }
    sandbox.write("cores.mdl", text + "}");
    let output = compile(&sandbox, "cores.mdl");
    assert_eq!(output.matches("(instrs OP7)").count(), 1, "{output}");
    let tables = run_llvm(&format!("{target}{output}"), version);
    for (processor, units, latencies) in [("m-Base", 2, [2, 6, 8]), ("m-Next", 3, [18, 10, 8])] {
        let classes = tables.processor(processor);
        let latency = |from: &str| classes[from][0].latency(0, Some(&classes["OP7"][0]), 0);
        assert_eq!(["OP3", "OP5", "OP7"].map(latency), latencies, "{processor}");
        assert_eq!(tables.units(classes["OP7"][0].resources.keys().next().unwrap()), units, "{processor}");
    }
}

fn neoverse_v2() {
    let sandbox = Sandbox::new();
    let mut import = common::mdlc();
    import
        .args(["import", "--cpu", "neoverse-v2", "--tblgen", "llvm-tblgen-19", "-I"])
        .arg(source("include"));
    succeed(import.arg(source("lib/Target/AArch64/AArch64.td")).arg("-o").arg(sandbox.path("")));
    let alone = compile(&sandbox, "AArch64.mdl");
    let theirs = std::fs::read(source("lib/Target/AArch64/AArch64SchedNeoverseV2.td")).unwrap();
    assert!(alone.len() <= theirs.len(), "{} bytes", alone.len());

    let derived = "import \"AArch64.mdl\";
        cpu Next : NeoverseV2Model {
          reorder_buffer<400>;
          class V2Write_2cyc_1V { def(E3); fus(V2UnitV); }
          override SMULHrr, UMULHrr { def(V2Write_2cyc_1M, $Rd); }
        }";
    sandbox.write("next.mdl", derived);
    let added = compile(&sandbox, "next.mdl").lines().count() - alone.lines().count();
    assert!(added <= 150, "{added} lines");

    let model = sandbox.read("AArch64.mdl");
    sandbox.write("AArch64.mdl", model.replace("V2Write_2cyc_1V { def(E2);", "V2Write_2cyc_1V { def(E3);"));
    let edited = compile(&sandbox, "AArch64.mdl");
    let [before, after] = [&alone, &edited].map(|text| text.lines().collect::<BTreeSet<_>>());
    let changed: Vec<_> = before.symmetric_difference(&after).collect();
    assert!((2..=6).contains(&changed.len()), "{changed:#?}");
}
