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

/// A target in the form that an import has, with the instructions `OP0_r` to `OP59_m`.
fn imported_target() -> String {
    let mut text = "family F; phases { E[1..9] } register r; register_class R { r };
        llvm { Version = 19; SchedWrites = [WriteA, WriteB, WriteC]; OtherReadWrites = [NoWrite];
               Predicates = [HasVector]; \"old\".Features = [Old]; }
        instruction ADD(R d(O)) { def(WriteA, $d); } instruction SUB(R d(O)) { def(WriteB, $d); }\n"
        .to_owned();
    for n in 0..60 {
        text += &format!("instruction OP{n}_r(R d(O)) {{}} instruction OP{n}_m(R d(O)) {{}}\n");
    }
    text
}

/// A CPU with a class and an override for each pair of those instructions.
fn base_cpu() -> String {
    let mut text = "cpu Base { func_unit U u(); llvm { Like = old; }\n".to_owned();
    for n in 0..60 {
        text += &format!("class Own{n} {{ def(E2); fus(U<{}>); }}\n", n + 1);
        text += &format!("override \"OP{n}_\" {{ def(Own{n}, $d); }}\n");
    }
    text + "}\n"
}

fn output(cpus: &str) -> String {
    let run = compile(&(imported_target() + cpus), "--keep-names");
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout
}

#[test]
fn the_output_follows_the_description() {
    let text = output(
        r#"// The small core.
        cpu Small {
          llvm { Like = old; }
          func_unit Zeta z();  // Multiplies too.
          func_unit Alpha a();

          // Arithmetic

          for name in [WriteB, WriteA] { class name { def(E1); fus(Alpha); } }
          // Table 3.
          class Slow { def(E4); fus(Zeta<2>); }
          class Quick { def(E2); fus(Zeta); }
          class WriteC { def(Slow); }
          // Loads.
          override "OP[0-9]+_m$" { def(Slow, $d); }
          override "OP1[0-9]_r" { def(Quick, $d); }
          override "OP2[0-9]_r" { def(E7, $d); fus(Alpha); }
          override OP3_r { def(E7, $d); fus(Alpha); }
        }"#,
    );
    let in_order = [
        "// The small core.",
        "// Multiplies too.\n  def Zeta : ProcResource<1>",
        "def Alpha : ProcResource<1>",
        "// Table 3.\n  def Slow : MDL_Write<[Zeta], 4, [2]>;",
        "def Quick : MDL_Write<[Zeta], 2>;",
        "def MDL_Small_Write_7c_Alpha : MDL_Write<[Alpha], 7>;",
        "// Arithmetic\n\n  defm : MDL_WriteRes<[WriteB, WriteA], [Alpha], 1>;",
        "// Loads.\n  def : InstRW<[Slow], (instregex \"OP[0-9]+_m$\")>;",
        "def : InstRW<[Quick], (instregex \"OP1[0-9]_r\")>;",
        "def : InstRW<[MDL_Small_Write_7c_Alpha], (instregex \"OP2[0-9]_r\")>;",
        "def : InstRW<[MDL_Small_Write_7c_Alpha], (instrs OP3_r)>;",
    ];
    let mut rest = &*text;
    for part in in_order {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part}\n{text}")).1;
    }
    assert_eq!(text.matches(" : MDL_Write<").count(), 3, "{text}");
}

#[test]
fn a_pattern_that_another_rule_cuts_into_is_not_kept() {
    let text = output(
        r#"cpu C { func_unit U u(); llvm { Like = old; }
           override "OP1" { def(E2, $d); fus(U); } override OP11_m { def(E3, $d); fus(U); } }"#,
    );
    let listed = text.split_once("(instregex ").unwrap().1.split_once(")>;").unwrap().0;
    let patterns = listed.split('"').skip(1).step_by(2).map(|pattern| format!("^({pattern})"));
    let patterns = regex::RegexSet::new(patterns).unwrap();
    for name in (0..60).flat_map(|n| [format!("OP{n}_r"), format!("OP{n}_m")]) {
        assert_eq!(patterns.is_match(&name), name.starts_with("OP1") && name != "OP11_m", "{name}: {listed}");
    }
}

#[test]
fn a_derived_cpu_adds_only_its_edits() {
    let derived = "cpu Next : Base { reorder_buffer<40>; class Own7 { def(E5); fus(U); }
                                     override OP9_m { def(Own3, $d); } }";
    let (alone, both) = (output(&base_cpu()), output(&(base_cpu() + derived)));
    let [alone_lines, both_lines] = [&alone, &both].map(|text| text.lines().count());
    assert!(alone_lines > 120 && both_lines - alone_lines <= 30, "{both}");
}

#[test]
fn an_edit_of_a_class_changes_its_line() {
    let edited = base_cpu().replace("class Own7 { def(E2);", "class Own7 { def(E3);");
    let (before, after) = (output(&base_cpu()), output(&edited));
    assert_ne!(before, after);
    assert_eq!(before.replace("Own7 : MDL_Write<[U], 2,", "Own7 : MDL_Write<[U], 3,"), after);
}

#[test]
fn an_unsupported_feature_that_the_target_lacks_is_an_error() {
    let cpu = "cpu C { func_unit U u(); class WriteA { def(E1); fus(U); }
                       llvm { Like = old; UnsupportedFeatures = [HasVectr]; } }";
    let run = compile(&(imported_target() + cpu), "");
    assert!(run.stderr.contains("`HasVectr`") && run.stderr.contains("`HasVector`"), "{run:?}");
    assert!(run.status == 1 && run.stdout.is_empty(), "{run:?}");
}
