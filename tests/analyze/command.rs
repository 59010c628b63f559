//! Regions, comparisons, output and errors.

use super::{Case, OUT_OF_ORDER, TOY, column, cycles};
use serde_json::{Value, json};

const CHAIN: &str = "MUL X0, X0, X1\n";

fn core(code: impl AsRef<[u8]>) -> Case {
    Case::toy(OUT_OF_ORDER, code)
}

/// Each region's name and lines.
fn outline(case: &Case, options: &str) -> Value {
    let json = case.json(options);
    let regions = json["regions"].as_array().unwrap().iter();
    regions.map(|region| json!([region["name"], column(&region["code"], "line")])).collect()
}

#[track_caller]
fn assert_fails(case: &Case, options: &str, status: i32, words: &[&str]) {
    let run = case.run(options);
    let has_words = words.iter().all(|word| run.stderr.contains(word));
    assert!(run.status == status && has_words && run.stdout.is_empty(), "{run:#?}");
}

/// The place of the line of the description that has `text`.
fn place(text: &str) -> String {
    format!("toy.mdl:{}", TOY.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn markers() {
    let case = core("NOP\n# LLVM-MCA-BEGIN\nNOP\n# LLVM-MCA-END\nUNTIMED\n// LLVM-MCA-BEGIN two words\nNOP");
    assert_eq!(outline(&case, ""), json!([["", [3]], ["two words", [7]]]));
    let case =
        core("# LLVM-MCA-BEGIN a\nNOP\n# LLVM-MCA-BEGIN b\nNOP\n# LLVM-MCA-END a\nNOP\n# LLVM-MCA-END\nNOP");
    assert_eq!(outline(&case, ""), json!([["a", [2, 4]], ["b", [4, 6]]]));
    assert_eq!(outline(&core("NOP\n# LLVM-MCA-END\nNOP"), ""), json!([["", [1]]]));
}

#[test]
fn faulty_markers() {
    for (code, words) in [
        ("# LLVM-MCA-BEGIN a\nNOP\n# LLVM-MCA-BEGIN a\nNOP", "a region `a` is already open"),
        ("# LLVM-MCA-BEGIN a\nNOP\n# LLVM-MCA-END b", "no region `b` is open"),
        ("# LLVM-MCA-BEGIN a\n# LLVM-MCA-BEGIN b\n# LLVM-MCA-END\nNOP", "no region without a name is open"),
    ] {
        assert_fails(&core(code), "", 1, &["error[invalid-assembly]", "code.s:3:1", words]);
    }
    let empty = core("NOP\n# LLVM-MCA-BEGIN\n# LLVM-MCA-END");
    assert_fails(&empty, "", 1, &["no instructions between its markers"]);
}

#[test]
fn innermost_loops() {
    let case = core(
        "f: NOP
        .Louter: NOP
        .Linner: MUL X0, X0, X1
        BNZ X0, .Linner
        BNZ X1, .Louter
        RET
        g: BNZ X0, .Lskip
        NOP
        .Lskip: BNZ X1, g
        RET",
    );
    assert_eq!(outline(&case, "--loops"), json!([["f:.Linner", [3, 4]], ["g", [7, 8, 9]]]));
    assert_eq!(case.run("--loops").stdout.matches("several paths").count(), 1);
    assert_fails(&core("f: RET\nBNZ X0, f"), "--loops", 1, &["`code.s` has no loops"]);
}

#[test]
fn a_branch_to_the_next_line_is_one_path() {
    let run = core("f: BNZ X0, next\nnext: BNZ X1, f").run("--loops");
    assert!(run.status == 0 && !run.stdout.contains("several paths"), "{run:#?}");
}

fn rows(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn against_an_older_description() {
    let case = core(format!("# LLVM-MCA-BEGIN a\n{CHAIN}# LLVM-MCA-END\n# LLVM-MCA-BEGIN b\nDIV X0, X1"));
    case.0.write("old.mdl", case.0.read("toy.mdl").replace("def(E3,", "def(E6,"));
    let json = case.json("--against old.mdl");
    assert_eq!(column(&json["against"], "cycles"), json!([603, 508]));
    assert_eq!(column(&json["regions"], "cycles"), json!([303, 508]));
    let rows = rows(&case.run("--against old.mdl").stdout);
    assert_eq!(rows[1..3], ["a 2 6.03 3.03 -49.8% chain", "b 5 5.08 5.08 Div"]);
    assert!(rows[4].ends_with("1 of 2 regions changed."));
    case.0.write("old.mdl", case.0.read("toy.mdl").replace("Core", "Former"));
    assert_fails(&case, "--against old.mdl --cpu Core", 2, &["old.mdl"]);
}

#[test]
fn several_cpus() {
    let small = "cpu Small { issue slot; func_unit Mul mul(); }";
    let case = Case::of(&(TOY.replace("PARTS", OUT_OF_ORDER) + small), CHAIN);
    let regions = &case.json("--cpu Small --cpu Core")["regions"];
    assert_eq!(column(regions, "cpu"), json!(["Small", "Core"]));
    assert_eq!(column(regions, "cycles"), json!([301, 303]));
    assert_eq!(rows(&case.run("--cpu Small --cpu Core").stdout)[1], "(no name) 1 3.01 chain 3.03 chain");
    assert_fails(&case, "", 2, &["--cpu"]);
    case.0.write("code.s", "DIV X0, X1");
    assert_fails(&case, "--cpu Core --cpu Small", 1, &["`DIV` has no timing on `Small`"]);
}

#[test]
fn the_json() {
    let bottleneck = json!({
        "kind": "chain", "name": "chain", "cycles_per_iteration": 3.0, "declared": [],
        "message": "a loop-carried chain of 1 instruction needs 3.00 cycles an iteration",
        "instructions": [
            {"line": 1, "message": "`X0` reaches line 1 after 3 cycles", "rules": [place("subunit multiply")]},
        ],
    });
    let bound = |kind: &str, name: &str, cause: &str, cycles: f64| {
        let message = format!("{cause} needs {cycles:.2} cycles an iteration");
        json!({"kind": kind, "name": name, "message": message, "cycles_per_iteration": cycles})
    };
    let bounds = [
        bound("width", "width", "the dispatch width of 4 micro-ops", 0.25),
        bound("unit", "Mul", "the unit `Mul`", 1.0),
        bound("chain", "chain", "a loop-carried chain of 1 instruction", 3.0),
    ];
    let region = json!({
        "name": "", "cpu": "Core", "iterations": 3, "instructions": 3, "micro_ops": 3, "cycles": 12,
        "cycles_per_iteration": 4.0, "ipc": 0.25, "has_several_paths": false, "bounds": bounds, "stalls": [], "bottleneck": bottleneck,
        "code": [{"line": 1, "text": "MUL X0, X0, X1", "opcode": "MUL", "micro_ops": 1, "latency": 3}],
        "pressure": [{"unit": "Mul", "instances": 1, "cycles": 3}],
        "timeline": [
            {"dispatch": 0, "issue": 1, "finish": 4, "retire": 5},
            {"dispatch": 0, "issue": 4, "finish": 7, "retire": 8},
        ],
    });
    assert_eq!(core(CHAIN).json("--iterations 3 --timeline=2"), json!({"format": 1, "regions": [region]}));
}

#[test]
fn the_text() {
    let rows = rows(&core("DIV X0, X1").run("--timeline=2").stdout);
    let unit = format!("bottleneck: the unit `Div` needs 5.00 cycles an iteration ({})", place("Div div"));
    let rule = format!("1 DIV X0, X1 takes it for 5 cycles {}", place("subunit divide"));
    let timeline = ["0 DeeeeeeeeeeER..... DIV X0, X1", "1 D=====eeeeeeeeeeER DIV X0, X1"];
    for row in ["508 cycles for 100 iterations", &unit, &rule, timeline[0], timeline[1]] {
        assert!(rows.iter().any(|own| own == row), "no `{row}` in {rows:#?}");
    }
}

#[test]
fn line_ends_and_encodings() {
    let code = "\n# LLVM-MCA-BEGIN é\n\n\tMUL X0, X0, X1 ; why\n  \n# LLVM-MCA-END\nNOP\n";
    let windows = format!("\u{feff}{}", code.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [code.into(), code.replace('\n', "\r").into_bytes(), windows.into_bytes(), utf16] {
        let case = core(bytes);
        assert_eq!(outline(&case, ""), json!([["é", [4]]]));
        assert_eq!(cycles(&case.region("")), 303);
    }
}

#[test]
fn code_that_cannot_run() {
    for code in ["", "\n# only a comment\n"] {
        assert_fails(&core(code), "", 1, &["error[cannot-analyze]", "`code.s` has no instructions"]);
    }
    assert_fails(&core("NOP\nUNTIMED"), "", 1, &["`UNTIMED` has no timing on `Core`", "code.s:2:1"]);
    assert_fails(&core("NOP\nMULL X0, X0, X1"), "", 1, &["error[invalid-listing]", "code.s:2:1"]);
    assert_fails(&core("imul %eax, %eax"), "", 1, &["code.s:1:1", "--triple"]);
    assert_fails(&core(b"NOP\0\x01\x02"), "", 2, &["neither text nor an object file"]);
    assert_fails(&core(b"\x7fELF\x02\x01"), "", 2, &["--triple"]);
}

#[test]
fn a_deadlock() {
    // In llvm-mca, only the end of a claim on the whole group would open its buffer again.
    let description = TOY.replace("PARTS", OUT_OF_ORDER).replace("Either:", "Either<0>:");
    let case = Case::of(&description, "NOP\nROT X0, X1");
    assert_fails(&case, "--llvm-mca", 1, &["never comes free", "code.s:2:1", "without `--llvm-mca`"]);
    assert_eq!(case.rate(""), 0.5);
}

fn imported(code: &str) -> Case {
    Case::of(&(TOY.replace("PARTS", OUT_OF_ORDER) + "llvm { Version = 19; Triple = \"toy\"; }"), code)
}

#[test]
fn a_missing_assembler() {
    let words = ["cannot run `./absent`", "install LLVM 19"];
    assert_fails(&imported("mul x0, x0, x1"), "--llvm-mc ./absent", 2, &words);
    assert_eq!(cycles(&imported(CHAIN).region("--llvm-mc ./absent")), 303);
}

#[cfg(unix)]
#[test]
fn an_assembler_that_does_not_suit() {
    let case = imported("mul x0, x0, x1");
    for (script, words) in [
        ("echo 'Some LLVM version 17.0.6'", "is from LLVM 17, but the description is from LLVM 19"),
        ("echo hello", "does not give an LLVM version"),
        ("echo 'LLVM version 19.1.0'; echo 'no such target' >&2; exit 1", "no such target"),
    ] {
        // A file that this process has written could still be open in another test's child.
        case.0.write("script", format!("#!/bin/sh\n{script}\n"));
        let mut install = std::process::Command::new("install");
        crate::common::succeed(install.arg(case.0.path("script")).arg(case.0.path("mock")));
        let run = case.run("--llvm-mc ./mock");
        assert!(run.status > 0 && run.stderr.contains(words), "{run:#?}");
    }
}

#[test]
fn notes() {
    let run = core("NOP\n# LLVM-MCA-RISCV-LMUL M2\nNOP").run("--deny-warnings -A unsupported-instruction");
    assert!(run.status == 0 && run.stderr.contains("note[ignored-comment]: code.s:2:"), "{run:#?}");

    let arms = "if Hot { def(E7, $d); } else { def(E3, $d); }";
    let description = TOY.replace("PARTS", OUT_OF_ORDER).replace("def(E3, $d);", arms);
    let case = Case::of(&(description + "predicate Hot : [{ isHot(MI) }];"), CHAIN);
    assert!(case.run("").stderr.contains("note[unknown-predicate]: code.s:1: `Hot`"));
    assert_eq!(case.rate(""), 7.0);
    assert_eq!(case.rate("--llvm-mca"), 3.0);
}
