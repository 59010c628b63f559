//! `mdlc import` on what `llvm-tblgen` makes of `tests/fixtures/import/Wren.td`.

use crate::common::{self, Sandbox, succeed};
use crate::trial;
use libtest_mimic::Trial;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for version in [19, 22] {
        let programs = [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
        let tests = [
            ("figures", figures as fn(&Wren)),
            ("facts", facts),
            ("routes", routes),
            ("renamed", renamed),
            ("mistakes", mistakes),
            ("diff", diff),
            ("one_cpu", one_cpu),
            ("audit", audit),
            ("later_instruction", later_instruction),
        ];
        for (name, test) in tests {
            let (name, programs) =
                (format!("import::{name}::llvm{version}"), programs.each_ref().map(String::as_str));
            trials.push(trial(name, &programs, move || test(&Wren::new(version))));
        }
    }
    trials
}

struct Wren {
    sandbox: Sandbox,
    version: u32,
    tblgen: String,
    include: String,
}

impl Wren {
    fn new(version: u32) -> Self {
        let sandbox = Sandbox::new();
        for (from, to) in
            [("tests/fixtures/import/Wren.td", "Wren.td"), ("targets/SubUnits.td", "SubUnits.td")]
        {
            sandbox.write(to, std::fs::read(common::repo(from)).unwrap());
        }
        let include = succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir"));
        Wren {
            sandbox,
            version,
            tblgen: format!("llvm-tblgen-{version}"),
            include: include.trim().to_owned(),
        }
    }

    fn import(&self, arguments: &str) -> common::Run {
        self.sandbox.mdlc(&format!("import --tblgen {} -I {} {arguments}", self.tblgen, self.include))
    }

    /// Imports without a warning, and returns the two files.
    fn files(&self, input: &str, folder: &str) -> [String; 2] {
        let run = self.import(&format!("{input} -o {folder}"));
        assert!(run.status == 0 && !run.stderr.contains("warning"), "{run:?}");
        ["Wren_instructions.mdl", "Wren.mdl"].map(|name| self.sandbox.read(&format!("{folder}/{name}")))
    }

    fn edit(&self, from: &str, to: &str) {
        self.sandbox.write("Wren.td", self.sandbox.read("Wren.td").replace(from, to));
    }
}

/// The expected figures follow from the fixture by LLVM's rules.
fn figures(wren: &Wren) {
    wren.files("Wren.td", ".");
    assert_eq!(wren.sandbox.mdlc("check --deny-warnings Wren.mdl").status, 0);
    for (question, cycles) in [
        ("swift ADD.sum MAC.so_far", 1),
        ("swift MAC.total MAC.so_far", 4 - 3),
        ("swift MAC.total MAC.factor", 4),
        ("swift LOAD.value MAC.so_far", 3),
        ("swift DIV.quotient LOAD.at.base", 4 * 3),
        ("swift SHL.shifted ADD.left", 3),
        ("swift SHL.shifted ADD.left --best", 1),
        ("staged ADD.sum ADD.right", 2),
        ("staged MAC.total MAC.factor", 6),
        ("staged MAC.total MAC.so_far", 6 - 2 + 1 - 1),
    ] {
        let run = wren.sandbox.mdlc(&format!("latency Wren.mdl --cpu {question}"));
        assert_eq!(run.stdout.trim(), cycles.to_string(), "{question}: {run:?}");
    }

    // A model of one's own is tied to the instructions by the `SubUnits` attribute alone.
    wren.files("Wren.td", "own");
    assert_eq!(wren.import("Wren.td --instructions-only -o own").status, 0);
    let own = wren.sandbox.write(
        "own/own.mdl",
        r#"import "Wren_instructions.mdl"; phases p { F, E[1..9] }
        cpu Small { func_unit A a(); } cpu Large { func_unit M m(); }
        func_unit A() { subunit alu(); } func_unit M() { subunit multiply(); }
        subunit alu() {{ def(E2, @0); }} subunit multiply() {{ def(E7, $total); }}"#,
    );
    let model = mdlc::Compiler::new().compile_file(own).unwrap();
    let runs =
        |cpu| ["ADD", "MAC", "DIV"].map(|name| model.cpu(cpu).unwrap().supports(model.opcode(name).unwrap()));
    assert_eq!([runs("Small"), runs("Large")], [[true, true, false], [false, true, false]]);

    let json: serde_json::Value = serde_json::from_str(&model.to_json()).unwrap();
    let named = |list: &str, name: &str| {
        json[list].as_array().unwrap().iter().find(|item| item["name"] == name).unwrap()
    };
    assert_eq!(named("register_classes", "GPR")["registers"], serde_json::json!(["R0", "R1", "R2", "R3"]));
    assert_eq!(named("register_classes", "Low")["registers"], serde_json::json!(["R0", "R1"]));
    assert_eq!(named("register_classes", "Vector")["registers"].as_array().unwrap().len(), 3);
    assert_eq!(named("instructions", "CALL")["variadic"], true);
    let flags = &named("instructions", "ADD")["operands"][3];
    assert!(flags["name"] == "FLAGS" && flags["direction"] == "out" && flags["implicit"] == true, "{flags}");
}

fn facts(wren: &Wren) {
    let [instructions, model] = wren.files("Wren.td", ".");
    for expected in [
        "R0_R1 { R0, R1 }, R2_R3 { R2, R3 };",
        "register constant ZERO;",
        "instruction LOAD(GPR value(O), address at(I)) { effects(load); def(WriteLoad, $value); }",
        "FLAGS(O)) { subunit(alu); def(WriteAlu, $sum); }",
        "effects(side_effect); tied(total, so_far);",
        &format!("Version = {};", wren.version),
    ] {
        assert!(instructions.contains(expected), "{expected}");
    }
    assert_eq!(instructions.contains("RegisterNumbers = [FLAGS, ZERO, R0, "), wren.version < 22);
    for expected in [
        "retire<3, 32>;",
        "register_file Renamed<24> { rename GPR, Vector(2); eliminate<2> GPR; }",
        "idiom independent(bottom) DIV if DIV_Test;",
    ] {
        assert!(model.contains(expected), "{expected}\n{model}");
    }
}

/// All three inputs give the same files, and no part of a dump gives different ones.
fn routes(wren: &Wren) {
    let expected = wren.files("Wren.td", "direct");
    for (backend, name) in [("--print-records", "Wren.txt"), ("--dump-json", "Wren.json")] {
        let mut tblgen = Command::new(&wren.tblgen);
        let dump = succeed(tblgen.current_dir(wren.sandbox.path("")).args([
            backend,
            "-I",
            &wren.include,
            "Wren.td",
        ]));
        wren.sandbox.write(name, &dump);
        assert_eq!(
            wren.files(&format!("{name} --llvm-version {}", wren.version), "saved"),
            expected,
            "{backend}"
        );
        // Between two records, the text shows no sign of the cut.
        let between_records = dump.rfind("\ndef anonymous_").map(|at| at + 1);
        for length in [dump.len() / 10, dump.len() - 3].into_iter().chain(between_records) {
            wren.sandbox.write(name, &dump.as_bytes()[..length]);
            let run = wren.import(&format!("{name} -o cut"));
            assert!(run.status == 1 && run.stderr.contains("cut short"), "{backend} at {length}: {run:?}");
            assert!(!wren.sandbox.path("cut").exists());
        }
    }
}

fn renamed(wren: &Wren) {
    wren.files("Wren.td", ".");
    wren.sandbox.write(
        "own.mdl",
        r#"import "Wren_instructions.mdl"; phases p { F, E[1..9] }
        cpu Own { func_unit U u(); } func_unit U() { subunit alu(); subunit multiply(); }
        subunit alu() {{ def(E1, @0); }} subunit multiply() {{ def(E4, $total); use(E3, $so_far); }}"#,
    );
    let complains = || wren.sandbox.mdlc("check own.mdl").stderr.contains("`so_far` is now called `addend`");
    assert!(!complains());
    wren.edit("$so_far", "$addend");
    assert_eq!(wren.import("Wren.td --instructions-only").status, 0);
    assert!(complains());
}

/// In the fixture `DIV`, `LOAD` and `SHL` use the write `Step`; `DIV` does so four times over.
fn diff(wren: &Wren) {
    wren.files("Wren.td", "old");
    wren.edit("WriteMul", "WriteProduct");
    wren.files("Wren.td", "renamed");
    let run = wren.sandbox.mdlc("diff old/Wren.mdl renamed/Wren.mdl");
    assert!(run.status == 0 && run.stdout.is_empty(), "{run:?}");
    wren.edit(
        "Step : SchedWriteRes<[Alu]> { let Latency = 3",
        "Step : SchedWriteRes<[Alu]> { let Latency = 5",
    );
    wren.files("Wren.td", "slower");
    let run = wren.sandbox.mdlc("diff old/Wren.mdl slower/Wren.mdl");
    for expected in ["3 instructions", "DIV\n    latency 12 -> 20", "LOAD\n    latency 3 -> 5", "SHL\n"] {
        assert!(run.stdout.contains(expected), "{expected}: {run:?}");
    }
    assert_eq!((run.status, run.stdout.matches("CPU ").count()), (1, 1));
}

fn mistakes(wren: &Wren) {
    let run = wren.sandbox.mdlc(&format!("import Wren.td --tblgen {}", wren.tblgen));
    assert!(run.status == 1 && run.stderr.contains("-I DIR"), "{run:?}");
    wren.edit("CheckImmOperand<2, 0>", "CheckImmOperandLT<2, 4>");
    assert!(wren.files("Wren.td", "compared")[1].contains("Shift_Test : CheckImmOperandLT<2, 4>;"));
    wren.edit("(trunc GPR, 2)", "(trunc Absent, 2)");
    let run = wren.import("Wren.td");
    assert!(run.status == 1 && run.stderr.contains("Wren.td:12") && run.stderr.contains("Absent"), "{run:?}");
    assert!(!wren.sandbox.path("Wren_instructions.mdl").exists());
}

fn one_cpu(wren: &Wren) {
    wren.files("Wren.td", "all");
    let [_, model] = wren.files("Wren.td --cpu swift", "one");
    assert!(model.contains("cpu Swift") && !model.contains("Staged"), "{model}");
    assert_eq!(wren.sandbox.mdlc("check --deny-warnings one/Wren.mdl").status, 0);
    assert_eq!(wren.sandbox.mdlc("diff all/Wren.mdl one/Wren.mdl --cpu swift").status, 0);
    let run = wren.import("Wren.td --cpu swfit -o none");
    assert!(
        run.status != 0 && run.stderr.contains("Swift") && !wren.sandbox.path("none").exists(),
        "{run:?}"
    );
}

/// The output times the target's classes, so TableGen times an instruction that mdlc never saw.
fn later_instruction(wren: &Wren) {
    wren.files("Wren.td", ".");
    assert_eq!(wren.sandbox.mdlc("compile Wren.mdl --cpu swift --prefix x- -o x.td").status, 0);
    let added = "def MULH : Op<(outs GPR:$high), (ins GPR:$left), [WriteMul]>;\ninclude \"x.td\"\n";
    // `import` leaves out a file that it knows for mdlc's by its first line.
    wren.sandbox.write("x.td", wren.sandbox.read("x.td").split_once('\n').unwrap().1);
    wren.sandbox.write("Wren.td", wren.sandbox.read("Wren.td") + added);
    wren.files("Wren.td", "later");
    let run = wren.sandbox.mdlc("latency later/Wren.mdl --cpu x-swift MULH");
    assert_eq!(run.stdout.trim(), "4", "{run:?}");
}

fn audit(wren: &Wren) {
    wren.edit("(instregex \"DI.\")", "(instregex \"(DIV|LAOD)\")");
    let run = wren.sandbox.mdlc(&format!("audit Wren.td --tblgen {} -I {}", wren.tblgen, wren.include));
    for words in ["dead-pattern on Swift: the alternative `LAOD`", "nearly matches `LOAD`", "Wren.td:60"] {
        assert!(run.status == 0 && run.stdout.contains(words), "{run:?}");
    }
    assert!(!wren.sandbox.path("Wren.mdl").exists());
}
