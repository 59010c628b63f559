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
            "!superclasses": ["Instruction"], "SchedRW": [def("Slow")], "AsmString": "mul\n}\ndef",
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
fn no_output_is_a_hard_link_of_the_input() {
    for link in ["T.mdl", "T_instructions.mdl", "T.lock", "T.d"] {
        let sandbox = Sandbox::new();
        std::fs::hard_link(sandbox.write("T.txt", TEXT), sandbox.path(link)).unwrap();
        assert_fails(sandbox.mdlc("import T.txt --force --depfile T.d"), 2, "input");
        assert_eq!(sandbox.read("T.txt"), TEXT, "{link}");
    }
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
    let model = sandbox.read("T.mdl") + "cpu Mine : Core { override MUL { def(E2, $product); } }\n";
    sandbox.write("T.mdl", &model);
    assert_eq!(import(&sandbox, &TEXT.replace("$product", "$result"), "--instructions-only").status, 0);
    assert_eq!(sandbox.read("T.mdl"), model);
    assert_fails(sandbox.mdlc("check T.mdl"), 1, "`product` is now called `result`");
    assert_eq!(sandbox.mdlc("upgrade T.mdl").status, 0);
    assert_eq!(sandbox.mdlc("latency T.mdl --cpu Mine MUL.result").stdout, "2\n");
    assert_eq!(sandbox.mdlc("latency T.mdl --cpu Core MUL.result").stdout, "5\n");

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
fn aliases_share_a_part() {
    let alias = "def R1 {\t// Register\n  list<Register> Aliases = [R0];\n}\ndef Slow";
    let sandbox = Sandbox::new();
    assert_eq!(import(&sandbox, &TEXT.replace("def Slow", alias), "").status, 0);
    let text = sandbox.read("T_instructions.mdl");
    assert!(text.contains("R0 { R0_and_R1 }") && text.contains("R1 { R0_and_R1 }"), "{text}");
}

#[test]
fn what_is_lost_is_reported() {
    let odd = "def \u{e9} {\t// Instruction\n}\ndef Slow";
    let sandbox = Sandbox::new();
    assert_fails(import(&sandbox, &TEXT.replace("def Slow", odd), ""), 0, "[not-imported]");
    assert!(sandbox.read("T.mdl").contains("names that MDL cannot spell"));
}

/// `TEXT` with more records. Each line is `NAME CLASSES: FIELD = VALUE; ...`.
fn with_records(records: &str) -> String {
    let mut dump = TEXT.to_owned();
    for line in records.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (head, fields) = line.split_once(": ").unwrap_or((line, ""));
        let (name, classes) = head.split_once(' ').unwrap_or((head, ""));
        dump += &format!("def {name} {{\t// {classes}\n");
        for field in fields.split("; ").filter(|field| !field.is_empty()) {
            dump += &format!("  type {field};\n");
        }
        dump += "}\n";
    }
    dump
}

/// Imports the records, checks the result, and looks for each line of `expected` in it.
#[track_caller]
fn assert_imports(records: &str, expected: &str) {
    let sandbox = imported(&with_records(records));
    let run = sandbox.mdlc("check --deny-warnings T.mdl");
    assert_eq!(run.status, 0, "{run:?}");
    let written = files(&sandbox).concat();
    let unwrapped = written.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in expected.lines().map(str::trim) {
        assert!(unwrapped.contains(line), "no `{line}` in\n{written}");
    }
}

#[test]
fn registers_hold_their_parts_and_the_tuples_within_them() {
    assert_imports(
        "R1 Register
        R2 Register
        R10 Register: isConstant = 1
        First Register: PositionOrder = -1
        X0 Register: SubRegs = [R0]
        X1 Register: SubRegs = [R1]
        X2 Register: SubRegs = [R2]
        Loose Register: SubRegs = [R0, R1]
        Pairs RegisterTuples: SubRegs = [(add R0, R1), (add R1, R2)]
        Reversed RegisterTuples: SubRegs = [(add R1), (add R0)]
        Triples RegisterTuples: SubRegs = [(add R0), (add R1), (add R2)]
        Pair RegisterClass: MemberList = (add Pairs)",
        "X[0..2] { R[0..2] }
        Loose { R0, R1 }
        R0_R1 { R0, R1 }
        R1_R0 { R1, R0 }
        R0_R1_R2 { R0_R1, R1_R2, R1_R0 }
        register constant R10;
        register_class Pair { R0_R1, R1_R2 }
        RegisterNumbers = [First, Loose, R0, R1, R2, R10, X0, X1, X2, R0_R1, R1_R2, R1_R0, R0_R1_R2];",
    );
}

#[test]
fn open_flags_come_from_the_first_pattern_that_selects_the_instruction_alone() {
    assert_imports(
        "set
        null_frag
        SDNPMayLoad
        SDNPMayStore
        IntrReadMem
        ld SDNode: Properties = [SDNPMayLoad]
        st SDNode: Properties = [SDNPMayStore]
        plus SDNode
        load PatFrags: Fragments = [(ld ?:$at), (st ?:$at)]
        endless PatFrags: Fragments = [(endless)]
        peek Intrinsic: IntrProperties = [IntrReadMem]
        anything Intrinsic
        OWN Instruction: Pattern = [(set GPR:$d, (plus (load GPR:$a), { 0, 1 }))]
        NULL Instruction: Pattern = [(null_frag (ld GPR:$a))]
        ENDLESS Instruction: Pattern = [(endless)]
        PEEK Instruction: Pattern = [(peek)]
        ANY Instruction: Pattern = [(anything)]
        LATER Instruction
        INNER Instruction
        CLOSED Instruction: mayLoad = 0; mayStore = 0; hasSideEffects = 0
        GOTO Instruction: hasSideEffects = 0; isBranch = 1; isBarrier = 1
        CALL Instruction: hasSideEffects = 0; isBranch = 1; isCall = 1; isReturn = 1
        anonymous_8 Pattern: PatternToMatch = (ld GPR:$a); ResultInstrs = [(LATER (INNER))]
        anonymous_10 Pattern: PatternToMatch = (ld GPR:$a); ResultInstrs = [(LATER)]
        anonymous_9 Pattern: PatternToMatch = (st GPR:$a); ResultInstrs = [(LATER)]",
        "OWN() { effects(load); }
        NULL() { effects(side_effect); }
        ENDLESS() { effects(side_effect); }
        PEEK() { effects(load); }
        ANY() { effects(load, store, side_effect); }
        LATER() { effects(store); }
        INNER() { effects(side_effect); }
        CLOSED() { effects(); }
        GOTO() { effects(jump); }
        CALL() { effects(branch, call, return); }",
    );
}

#[test]
fn constraints_tie_operands_and_their_parts() {
    assert_imports(
        r#"variable_ops
        ops
        Address Operand: MIOperandInfo = (ops GPR:$base, GPR)
        Flag Operand OptionalDefOperand: MIOperandInfo = (ops GPR)
        A Instruction: OutOperandList = (outs GPR:$d, GPR:$next); InOperandList = (ins GPR:$a, Address:$at); Constraints = "@earlyclobber $d, $a = $d,$at.base = $next"
        B Instruction: OutOperandList = (outs GPR:$next); InOperandList = (ins (Address ?:$b, ?:$i):$at); Constraints = "$next = $i"
        C Instruction: InOperandList = (ins Flag:$s, GPR:$list, variable_ops); variadicOpsAreDefs = 1"#,
        "tied(d, a); tied(next, at.base); }
        tied(next, at.i); }
        C(optional_result s(I), GPR list(O), ...(O))
        OptionalResults = [optional_result];",
    );
}

#[test]
fn a_core_keeps_its_queues_register_files_and_idioms() {
    assert_imports(
        r#"Loads ProcResourceUnits: NumUnits = 1; BufferSize = 12; SchedModel = Core
        Stores ProcResourceUnits: NumUnits = 0; BufferSize = 8; SchedModel = Core
        anonymous_2 LoadQueue: QueueDescriptor = Loads; SchedModel = Core
        anonymous_3 StoreQueue: QueueDescriptor = Stores; SchedModel = Core
        anonymous_4 RetireControlUnit: ReorderBufferSize = 0; MaxRetirePerCycle = 4; SchedModel = Core
        File RegisterFile: RegClasses = [GPR]; RegCosts = [2]; AllowMoveElimination = [1]; NumPhysRegs = 9; AllowZeroMoveEliminationOnly = 1; SchedModel = Core
        Always MCInstPredicate MCTrue
        Same MCInstPredicate CheckSameRegOperand: FirstIndex = 0; SecondIndex = 1
        IsZero STIPredicateDecl: Name = "isZeroIdiom"
        IsMove STIPredicateDecl: Name = "isOptimizableRegisterMove"
        IfSame InstructionEquivalenceClass: Opcodes = [MUL]; Predicate = Same; OperandIndices = [0]
        Plain InstructionEquivalenceClass: Opcodes = [MUL]; Predicate = Always
        anonymous_5 STIPredicate: Declaration = IsZero; Classes = [IfSame, Plain]; SchedModel = Core
        anonymous_6 STIPredicate: Declaration = IsMove; Classes = [Plain]; SchedModel = Core"#,
        "retire<4>; load_queue Loads; store_queue<8>;
        register_file File<9> { rename GPR(2); eliminate_zero GPR; } idiom zero(factor) MUL if Same; idiom move MUL;",
    );
}

#[test]
fn entries_with_no_operand_keep_their_numbers() {
    assert_imports(
        "Late SchedRead SchedReadAdvance: Cycles = 2; SchedModel = Core
        TWICE Instruction: InOperandList = (ins GPR:$a); SchedRW = [Slow, Slow, Late, Late]",
        "def(Slow, @0); def(Slow, @1); use(Late, $a, @1);",
    );
}

#[test]
fn what_llvm_keeps_in_cpp_is_added_for_the_targets_that_have_it() {
    assert_imports(
        "X86 Target
        EncVEX
        FeatureX86_64 SubtargetFeature
        GR32 RegisterClass: MemberList = (add R0)
        XMM0 Register
        VR128X RegisterClass: MemberList = (add XMM0)
        FR32 RegisterClass: MemberList = (add XMM0)
        LFENCE Instruction: hasSideEffects = 0
        NEW Instruction: OutOperandList = (outs GPR:$g, FR32:$f); Defs = [XMM0]; OpEnc = EncVEX; hasSideEffects = 0
        OLD Instruction: OutOperandList = (outs FR32:$f); hasSideEffects = 0",
        r#"register clearing R0;
        LFENCE() { effects(load_fence); }
        XMM0(O)) { clears(f, XMM0); }
        OLD(FR32 f(O)) {}
        Triple = "x86_64"; "core".Triple = "i386";
        "X86::COND_A".Value = 7;"#,
    );
    assert_imports(
        "RISCV Target
        VADD_VV Instruction
        VLE16_V Instruction
        VSETVLI Instruction: InOperandList = (ins GPR:$vtypei)
        AddM2 Instruction RISCVVPseudo: BaseInstr = VADD_VV; VLMul = { 0, 0, 1 }; SEW = { 0 }
        AddM2_MASK Instruction RISCVVPseudo: BaseInstr = VADD_VV; VLMul = { 0, 0, 1 }; SEW = { 0 }
        LoadM1 Instruction RISCVVPseudo: BaseInstr = VLE16_V; VLMul = { 0, 0, 0 }; SEW = { 1, 0, 0, 0, 0 }",
        "VSETVLI.SetsMode = vtypei;
        VADD_VV.TimedAs = [__, AddM2, __, __, __, __, __, __];
        VLE16_V.TimedAs = [__, __, __, __, __, __, __, LoadM1, LoadM1, __, __, __, __, __, __, __, __, LoadM1, __,",
    );
}

#[test]
fn a_dump_has_a_version_only_if_it_is_given() {
    let sandbox = imported(TEXT);
    let says = |key: &str| sandbox.read("T_instructions.mdl").contains(key);
    assert!(!says("Version") && says("RegisterNumbers = [R0];"));
    assert_eq!(import(&sandbox, TEXT, "--llvm-version 22").status, 0);
    assert!(says("Version = 22;") && !says("RegisterNumbers"));
}

#[test]
fn a_wrong_tree_or_target_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("tree/llvm/lib/Target/X86/X86.td", "");
    sandbox.write("tree/llvm/lib/Target/PowerPC/PPC.td", "include \"llvm/Target/Target.td\"");
    sandbox.write("tree/llvm/lib/Target/README.txt", "");
    sandbox.write("empty/lib/Target/README.txt", "");
    sandbox.write("installed/include/llvm/Target/Target.td", "");
    for (arguments, cause) in [
        ("tree", "name a target"),
        ("tree arm64", "its targets are `PowerPC` and `X86`"),
        ("tree X86", "lacks `include/llvm/Target/Target.td`"),
        ("tree X86 --target X86", "cannot be used with"),
        ("tree/llvm/lib/Target/X86", "tree/llvm`, and the target's name"),
        ("tree/llvm/lib/Target/X86/X86.td X86", "is a file"),
        ("installed X86", "an installed LLVM lacks"),
        ("empty X86", "holds no target's"),
        ("absent X86", "cannot read `absent`"),
    ] {
        assert_fails(sandbox.mdlc(&format!("import {arguments}")), 2, cause);
    }
}

#[test]
#[cfg(unix)]
fn one_cpu_is_imported_as_native_or_in_any_letter_case() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.write("T.txt", TEXT.replace("\"core\"", "\"znver4\""));
    let llc = sandbox.write("bin/llc", "#!/bin/sh\necho 'Host CPU: znver5'\n");
    std::fs::set_permissions(llc, std::fs::Permissions::from_mode(0o755)).unwrap();
    for (name, notes) in [("native", 1), ("ZNVER4", 0)] {
        let mut command = common::mdlc();
        command.env("PATH", sandbox.path("bin")).env("HOMEBREW_PREFIX", sandbox.path("brew"));
        let run = common::run(command.current_dir(sandbox.path("")).args(["import", "T.txt", "--cpu", name]));
        assert_eq!((run.status, run.stderr.matches("note[native-cpu]").count()), (0, notes), "{run:?}");
        assert!(sandbox.read("T.mdl").contains("\"znver4\""));
    }
}
