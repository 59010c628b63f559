//! What a reviewer sees of TableGen output: its names, its processors, and how little an edit changes.

use crate::common::{self, Run, Sandbox};
use std::collections::BTreeSet;

fn compile(text: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", text);
    sandbox.mdlc(&format!("compile m.mdl --emit tablegen -o - {options}"))
}

/// A description with one CPU, after a target that has the processor `old`.
fn with_cpu(head: &str, settings: &str) -> String {
    format!(
        "family F; phases {{ E[1..9] }} register r; register_class R {{ r }};
         instruction ADD(R d(O)) {{ subunit(s); }} subunit s() {{{{ def(E2, $d); fus(Alu, 1); }}}}
         cpu {head} {{ func_unit Alu alu(); llvm {{ {settings} }} }}
         llvm {{ \"old\".Features = [Old]; \"old\".TuneFeatures = [OldTuning]; }}"
    )
}

#[test]
fn an_edit_changes_few_lines() {
    // 40 subunits of 50 instructions share four timings.
    let description = |edited: bool| {
        let mut text = if edited { "// A new first line.\n" } else { "" }.to_owned();
        text +=
            "family F; phases { E[1..9] } register r; register_class R { r }; cpu C { func_unit U u(); }\n";
        for n in 0..40 {
            let latency = if edited && n == 0 { 9 } else { n % 4 + 1 };
            text += &format!("subunit s{n}() {{{{ def(E{latency}, $d); fus(U, 1); }}}}\n");
        }
        for n in 0..2000 {
            let subunit = if edited && n == 1 { 2 } else { n % 40 };
            text += &format!("instruction OPERATION_{n}(R d(O)) {{ subunit(s{subunit}); }}\n");
        }
        text
    };
    let [before, after] = [false, true].map(|edited| compile(&description(edited), "").stdout);
    let [before, after] = [&before, &after].map(|text| text.lines().collect::<BTreeSet<_>>());
    let changed: Vec<_> = before.symmetric_difference(&after).collect();
    assert!(before.len() > 400 && changed.len() <= 24, "{changed:#?}");
}

#[test]
fn names_are_kept_where_they_are_free() {
    let text = with_cpu("A", "") + "cpu B { func_unit Alu alu(); }";
    let run = compile(&text, "--keep-names --deny-warnings");
    for record in ["def A : SchedMachineModel", "def Alu : ProcResource", "def MDL_B_Alu : ProcResource"] {
        assert!(run.stdout.contains(record), "{run:?}");
    }
    assert!(run.stderr.starts_with("note[name-taken]: `Alu`"), "{run:?}");
    assert!(compile(&text, "--keep-names --prefix x-").stdout.contains("def x_Alu : ProcResource"));
    assert!(compile(&text, "").stdout.contains("def MDL_A_Alu : ProcResource"));
}

#[test]
fn a_processor_takes_the_nearest_features() {
    let lists = |head, settings| {
        let run = compile(&with_cpu(head, settings), "--prefix x- --deny-warnings");
        assert_eq!(run.stderr, "");
        let arguments = run.stdout.rsplit_once("_Model,").unwrap().1;
        arguments.split_whitespace().collect::<String>()
    };
    assert_eq!(lists("C(\"old\")", ""), "[Old],[OldTuning]>;");
    assert_eq!(lists("C(\"new\")", "Like = old; Features = [All];"), "[All],[OldTuning]>;");
    assert_eq!(lists("C(\"old\")", "Features = [All]; \"old\".Features = [Own];"), "[Own]>;");
    assert_eq!(lists("C(\"new\")", "\"new\".Features = [];"), "[]>;");
    assert_eq!(lists("C(\"old\")", "ProcessorClass = RISCVTuneProcessorModel;"), "[OldTuning],[Old]>;");
}

#[test]
fn features_that_an_older_import_loses_get_a_note() {
    let released = |name| std::fs::read_to_string(common::repo("tests/released/fb5a20f").join(name)).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("Wren.mdl", released("Wren.mdl"));
    sandbox.write(
        "Wren_instructions.mdl",
        released("Wren_instructions.mdl").replace("\"swift\".Features = [];", ""),
    );
    let run = sandbox.mdlc("compile Wren.mdl --cpu swift -o out.td --deny-warnings");
    assert!(run.status == 0 && run.stderr.starts_with("note[no-features]: the processor `swift`"), "{run:?}");
}

#[test]
fn a_renamed_processor_leaves_its_settings_behind() {
    let run = compile(&with_cpu("C(\"new\")", "\"was\".Features = [Own];"), "");
    assert!(run.status == 1 && run.stderr.contains("no processor `was`"), "{run:?}");
}

#[test]
fn settings_for_the_assembler_are_left_out() {
    let output = |settings| compile(&with_cpu("C(\"old\")", settings), "--prefix x- --deny-warnings").stdout;
    assert!(output("").contains("SchedMachineModel"));
    assert_eq!(output("Triple = riscv32; Attributes = \"+m\";"), output(""));
}

#[test]
fn settings_stay_text() {
    for settings in [
        "\"p\".Fields = [\"A = 1; let B = 2\"];",
        "\"p\".Fields = [\"A = [{ }]; let B = [{ }]\"];",
        "\"p\".Fields = [\"A B = 1\"];",
        "\"p\".OtherClasses = [\"A; def B\"];",
        "\"p\".Record = ADD;",
        "ProcessorArguments = [Name, Features];",
    ] {
        let run = compile(&with_cpu("C(\"p\")", settings), "");
        assert!(run.status == 1 && run.stderr.contains("cannot-export"), "{settings}: {run:?}");
    }
    let run = compile(&with_cpu("C(\"p\")", "\"p\".Record = \"a b\"; \"p\".Fields = [\"A = 'x; y'\"];"), "");
    assert!(run.stdout.contains("def \"a b\" : ") && run.stdout.contains("let A = \"x; y\";"), "{run:?}");
}
