//! `mdlc import` on small dumps, without LLVM.

use crate::common::{self, Run, Sandbox};
use crate::encodings::Form;
use serde_json::{Value, json};

/// As `--print-records` writes it. `Target.td` is known by one of its classes, and by its last record.
const TEXT: &str = r#"------------- Classes -----------------
class GenericInstruction {	// InstructionEncoding Instruction
}
------------- Defs -----------------
def Core {	// SchedMachineModel
  int IssueWidth = 1;
}
def GPR {	// DAGOperand RegisterClass
  dag MemberList = (add R0);
}
def MUL {	// InstructionEncoding Instruction
  dag OutOperandList = (outs GPR:$product);
  dag InOperandList = (ins GPR:$factor);
  string AsmString = "mul
}
def";
  list<SchedReadWrite> SchedRW = [Slow];
}
def Multiplier {	// ProcResourceKind ProcResourceUnits ProcResource
  int NumUnits = 1;
  SchedMachineModel SchedModel = Core;
}
def R0 {	// Register
}
def Slow {	// SchedReadWrite SchedWrite ProcWriteResources SchedWriteRes
  list<ProcResourceKind> ProcResources = [Multiplier];
  int Latency = 5;
  int NumMicroOps = 1;
  SchedMachineModel SchedModel = Core;
}
def add {
}
def anonymous_1 {	// Processor ProcessorModel
  string Name = "core";
  SchedMachineModel SchedModel = Core;
}
def ins {
}
def outs {
}
def zero_reg {
}
"#;

/// The same records, as `--dump-json` writes them.
fn json_dump() -> String {
    let def = |name: &str| json!({ "def": name, "kind": "def" });
    let dag = |operator, value, name: Value| json!({ "kind": "dag", "operator": def(operator), "args": [[def(value), name]] });
    let dump = json!({
        "!tablegen_json_version": 1,
        "Core": { "!superclasses": ["SchedMachineModel"], "IssueWidth": 1 },
        "GPR": { "!superclasses": ["RegisterClass"], "MemberList": dag("add", "R0", Value::Null) },
        "MUL": {
            "!superclasses": ["Instruction"], "SchedRW": [def("Slow")],
            "OutOperandList": dag("outs", "GPR", "product".into()), "InOperandList": dag("ins", "GPR", "factor".into()),
        },
        "Multiplier": { "!superclasses": ["ProcResourceUnits"], "NumUnits": 1, "SchedModel": def("Core") },
        "R0": { "!superclasses": ["Register"] },
        "Slow": {
            "!superclasses": ["SchedWrite", "SchedWriteRes"], "ProcResources": [def("Multiplier")],
            "Latency": 5, "NumMicroOps": 1, "SchedModel": def("Core"),
        },
        "anonymous_1": { "!superclasses": ["Processor"], "Name": "core", "SchedModel": def("Core") },
        "add": {}, "ins": {}, "outs": {},
    });
    dump.to_string()
}

/// Imports `dump` as the target `T`.
fn import(sandbox: &Sandbox, dump: &str, options: &str) -> Run {
    sandbox.write("T.records", dump);
    sandbox.mdlc(&format!("import T.records {options}"))
}

fn imported(dump: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let run = import(&sandbox, dump, "");
    assert_eq!(run.status, 0, "{run:?}");
    sandbox
}

fn files(sandbox: &Sandbox) -> [String; 2] {
    ["T_instructions.mdl", "T.mdl"].map(|name| sandbox.read(name))
}

fn latency(sandbox: &Sandbox) -> String {
    sandbox.mdlc("latency T.mdl --cpu core MUL.product MUL.factor").stdout.trim().to_owned()
}

#[track_caller]
fn assert_fails(run: Run, status: i32, words: &str) {
    assert!(run.status == status && run.stderr.contains(words), "{run:?}");
}

#[test]
fn a_dump_may_be_saved_in_any_encoding() {
    let plain = files(&imported(TEXT));
    for dump in [TEXT.to_owned(), json_dump(), format!("\n    {}", json_dump())] {
        for form in Form::ALL {
            let sandbox = Sandbox::new();
            sandbox.write("T.records", form.save(&dump));
            let run = sandbox.mdlc("import T.records");
            assert_eq!(run.status, 0, "{form:?}: {run:?}");
            assert_eq!(files(&sandbox), plain, "{form:?}");
        }
    }
}

#[test]
fn both_formats_give_the_same_files() {
    let sandbox = imported(TEXT);
    assert_eq!(latency(&sandbox), "5");
    assert_eq!(sandbox.mdlc("check --deny-warnings T.mdl").status, 0);
    assert_eq!(files(&sandbox), files(&imported(&json_dump())));
    assert_eq!(files(&sandbox), files(&imported(&TEXT.replace('\n', "\r\n"))));
}

#[test]
fn a_dump_that_is_cut_short_writes_nothing() {
    let sandbox = Sandbox::new();
    for dump in [TEXT.trim_end(), &json_dump()] {
        let line_starts = dump.match_indices('\n').map(|found| found.0 + 1);
        for length in (0..dump.len()).step_by(17).chain(line_starts).chain([dump.len() - 1]) {
            // Too little of the heading is not known as a dump at all.
            let words = if length < 40 { "[cannot-import]" } else { "cut short" };
            assert_fails(import(&sandbox, &dump[..length], "-o out"), 1, words);
            assert!(!sandbox.path("out").exists(), "at {length}");
        }
    }
}

#[test]
fn a_class_may_be_of_any_size() {
    let field = format!("Instruction\n  string Text = \"{}\";\n}}\n---", "x".repeat(65 << 20));
    let (classes, defs) = TEXT.split_once("Instruction\n}\n---").unwrap();
    assert_eq!(latency(&imported(&[classes, &field, defs].concat())), "5");
}

#[test]
fn other_files_are_refused() {
    let sandbox = Sandbox::new();
    assert_fails(import(&sandbox, "cpu C {}", ""), 1, "neither a `.td` file nor");
    assert_fails(import(&sandbox, r#"{"name": 3}"#, ""), 1, "not the output of");
    assert_fails(import(&sandbox, "{}", ""), 1, "defines no instructions");
    assert_fails(sandbox.mdlc("import absent.td"), 2, "absent.td");
}

#[test]
fn a_missing_or_failing_tblgen_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("T.td", "def X;");
    assert_fails(sandbox.mdlc("import T.td --tblgen ./absent"), 2, "cannot run `./absent`");
    let in_sandbox = || {
        let mut command = common::mdlc();
        command.current_dir(sandbox.path("")).args(["import", "T.td"]);
        command
    };
    assert_fails(common::run(in_sandbox().env("PATH", sandbox.path(""))), 2, "--tblgen PATH");
    // mdlc itself stands in for a program that refuses its arguments.
    let run = common::run(in_sandbox().arg("--tblgen").arg(common::mdlc().get_program()));
    assert!(run.stderr.contains("unexpected argument"), "{run:?}");
    assert_fails(run, 1, "failed");
    assert!(!sandbox.path("T_instructions.mdl").exists());
}

#[test]
fn edited_files_are_kept_unless_forced() {
    let changed =
        TEXT.replace("Latency = 5", "Latency = 7").replace("def R0", "def R1").replace("add R0", "add R1");
    for name in ["T.mdl", "T_instructions.mdl"] {
        let sandbox = imported(TEXT);
        sandbox.write(name, sandbox.read(name) + "// Mine.\n");
        let before = files(&sandbox);
        assert_fails(import(&sandbox, &changed, ""), 2, "--force");
        assert_eq!(files(&sandbox), before);
        assert_eq!(import(&sandbox, &changed, "--force").status, 0);
        assert_eq!(latency(&sandbox), "7");
        assert_eq!(import(&sandbox, TEXT, "").status, 0, "untouched files are replaced");
        assert_eq!(latency(&sandbox), "5");
    }
}

#[test]
fn instructions_only_leaves_the_model_and_shows_a_rename() {
    let sandbox = imported(TEXT);
    let model = sandbox.read("T.mdl") + "// Mine.\n";
    sandbox.write("T.mdl", &model);
    assert_eq!(import(&sandbox, &TEXT.replace("$product", "$result"), "--instructions-only").status, 0);
    assert_eq!(sandbox.read("T.mdl"), model);
    assert_fails(sandbox.mdlc("check --deny-warnings T.mdl"), 1, "[renamed-operand]");

    assert_eq!(import(&sandbox, TEXT, "--instructions-only -o new").status, 0);
    assert!(sandbox.path("new/T_instructions.mdl").exists() && !sandbox.path("new/T.mdl").exists());
}

#[test]
fn a_target_with_no_model_checks_clean() {
    let sandbox =
        imported(&TEXT.replace("\t// SchedMachineModel", "").replace("\t// Processor ProcessorModel", ""));
    assert_eq!(sandbox.mdlc("check --deny-warnings T.mdl").status, 0);
    assert!(sandbox.read("T_instructions.mdl").contains("instruction MUL("));
    assert_eq!(sandbox.mdlc("latency T.mdl MUL").stdout.trim(), "1");
}

#[test]
fn what_is_lost_is_reported() {
    let file = "def File {\t// RegisterFile\n  SchedMachineModel SchedModel = Core;\n}\ndef GPR";
    let sandbox = Sandbox::new();
    assert_fails(import(&sandbox, &TEXT.replace("def GPR", file), ""), 0, "[not-imported]");
    assert!(sandbox.read("T.mdl").contains("register files"));
}
