//! Generated Rust, as its consumers see it.

use crate::common::{self, Run, Sandbox, mdlc, repo, run, succeed};
use std::fs;
use std::path::Path;
use std::process::Command;

const RICH: &str = "tests/generated_rust/rich.mdl";

/// Checks a `no_std` library that holds `tables` and `code`.
fn rustc(edition: &str, tables: &str, code: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("tables.rs", tables);
    let root =
        format!("//! A consumer.\n#![no_std]\n#![forbid(unsafe_code)]\n#![warn(missing_docs)]\n{code}");
    run(Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--crate-type=lib", "--emit=metadata", "-Dwarnings", "--edition", edition, "--out-dir"])
        .args([sandbox.path(""), sandbox.write("lib.rs", root)]))
}

#[test]
fn it_compiles_without_std_or_warnings() {
    let tables = mdlc::Compiler::new().compile_file(repo(RICH)).unwrap().to_rust();
    let uses = r#"include!("tables.rs");
        /// Exported.
        pub mod tables;
        mod private { include!("tables.rs"); }"#;
    for edition in ["2021", "2024"] {
        let run = rustc(edition, &tables, uses);
        assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{edition}");
    }
}

#[test]
fn a_renamed_operand_breaks_its_consumer() {
    let before = fs::read_to_string(repo("tests/cases/rfc.mdl")).unwrap();
    let consumer = "mod tables;\n/// Its index.\npub const ADDRESS: usize = tables::operand::LD::addr;";
    let build = |text: &str| rustc("2024", &common::model(text).to_rust(), consumer);
    assert_eq!(build(&before).stderr, "");
    let after = build(&before.replace("GPR addr", "GPR base"));
    assert!(after.status != 0 && after.stderr.contains("cannot find value `addr`"), "{after:?}");
}

#[test]
fn a_build_script_gives_the_same_answers_as_the_command_line() {
    // With mdlc's own target folder and profile, its dependencies are not built again.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumer");
    fs::create_dir_all(root.join("src")).unwrap();
    let manifest = format!(
        r#"package = {{ name = "consumer", edition = "2021" }}
        build-dependencies.mdlc = {{ path = {:?}, default-features = false }}
        profile.dev = {{ debug = false, incremental = false }}
        [workspace]"#,
        repo("")
    );
    fs::write(root.join("Cargo.toml"), manifest).unwrap();
    let script =
        r#"fn main() -> Result<(), mdlc::Error> { mdlc::Compiler::new().build("rich.mdl").map(drop) }"#;
    if fs::read_to_string(root.join("build.rs")).ok().as_deref() != Some(script) {
        fs::write(root.join("build.rs"), script).unwrap();
    }
    let copy = |from: &str, to: &str| fs::write(root.join(to), fs::read(repo(from)).unwrap()).unwrap();
    copy("Cargo.lock", "Cargo.lock");
    copy(RICH, "rich.mdl");
    copy("tests/generated_rust/instructions.mdl", "instructions.mdl");
    copy("tests/generated_rust/consumer.rs", "src/main.rs");
    let cargo_run = || {
        let mut cargo = Command::new(env!("CARGO"));
        succeed(cargo.current_dir(&root).args(["run", "--offline", "--quiet", "--target-dir"]).arg(target))
    };

    let printed = cargo_run();
    let rows: Vec<Vec<_>> = printed.lines().map(|line| line.split(' ').collect()).collect();
    // Three CPUs, and 26 operands.
    assert_eq!(rows.len(), 3 * 26 * 26);
    let batch = root.join("pairs.tsv");
    fs::write(&batch, rows.iter().map(|row| row[0]).collect::<Vec<_>>().join("\n")).unwrap();
    for (column, kind) in (1..).zip(["raw", "war", "waw"]) {
        let answers =
            succeed(mdlc().arg("latency").arg(repo(RICH)).args(["--kind", kind, "--batch"]).arg(&batch));
        assert_eq!(answers.lines().count(), rows.len());
        rows.iter()
            .zip(answers.lines())
            .for_each(|(row, answer)| assert_eq!(row[column], answer, "{kind} {row:?}"));
    }

    // Cargo must also watch the imports.
    let instructions = fs::read_to_string(root.join("instructions.mdl")).unwrap();
    fs::write(root.join("instructions.mdl"), instructions + "instruction Added(R d(O)) {}").unwrap();
    assert!(cargo_run().contains("\tAdded\t"));
}

/// The figures are from NAK's tables, which are laid out by the later instruction; the model's go by the earlier.
#[test]
fn the_gpu_gives_its_three_matrices() {
    let read_after_write = [
        [4, 5, 9, 8, 14, 22, 10, 1],
        [5, 4, 9, 8, 14, 22, 10, 1],
        [6, 6, 8, 8, 14, 22, 10, 1],
        [6, 6, 9, 6, 14, 22, 10, 1],
        [6, 6, 9, 8, 14, 22, 10, 1],
        [6, 6, 9, 8, 14, 22, 10, 1],
        [8, 8, 9, 8, 14, 22, 10, 1],
        [6, 6, 9, 8, 14, 22, 10, 1],
    ];
    let write_after_write = [
        [1, 1, 5, 4, 10, 18, 6, 1],
        [1, 1, 5, 4, 10, 18, 6, 1],
        [2, 2, 1, 2, 6, 14, 2, 1],
        [2, 2, 2, 1, 8, 16, 4, 1],
        [2, 2, 2, 2, 1, 16, 2, 1],
        [2, 2, 2, 2, 6, 1, 2, 1],
        [4, 4, 5, 4, 10, 18, 1, 1],
        [6, 6, 6, 6, 6, 14, 2, 1],
    ];
    let write_after_read = [
        [1, 1, 1, 1, 5, 13, 1, 1],
        [1, 1, 1, 1, 5, 13, 1, 1],
        [2, 2, 1, 2, 6, 14, 2, 1],
        [2, 2, 2, 1, 6, 14, 2, 1],
        [2, 2, 2, 2, 1, 14, 2, 1],
        [2, 2, 2, 2, 6, 1, 2, 1],
        [2, 2, 2, 2, 6, 14, 1, 1],
        [2, 2, 2, 2, 2, 14, 2, 1],
    ];
    let sandbox = Sandbox::new();
    sandbox
        .write("tables.rs", mdlc::Compiler::new().compile_file(repo("targets/gpu.mdl")).unwrap().to_rust());
    let source = sandbox.write("gpu.rs", fs::read(repo("tests/generated_rust/gpu.rs")).unwrap());
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    succeed(rustc.args(["--edition", "2024", "--out-dir"]).args([sandbox.path(""), source]));
    let rows = [read_after_write, write_after_write, write_after_read].concat();
    let expected: String = rows.iter().map(|row| format!("{row:?}\n")).collect();
    assert_eq!(succeed(&mut Command::new(sandbox.path("gpu"))), expected);
}

#[test]
fn the_matrices_equal_the_general_queries() {
    for path in [RICH, "targets/c62x.mdl", "targets/gpu.mdl", "targets/out_of_order.mdl"] {
        let tables = mdlc::Compiler::new()
            .omit(mdlc::RustPart::Recognizer)
            .compile_file(repo(path))
            .unwrap()
            .to_rust();
        assert!(common::compare_quick(&tables, 1, false) > 30, "{path}");
    }
}

#[test]
fn neither_a_large_phase_nor_many_signatures_slow_the_rest() {
    let model = common::model(
        "phases { F, E1 } register_class R { r0 }
        for n in [1..300] { instruction I${n}(R d(O), R a(I)) {} }
        cpu C { for n in [1..300] { override I${n} { def(F + 3000 * n, $d); use(F + n, $a); } } }",
    );
    let tables = model.to_rust();
    assert!(tables.contains("type Word = u16;") && !tables.contains("is_complete: false"));
    let [first, last] = ["I1", "I300"].map(|name| model.opcode(name).unwrap());
    assert_eq!(model.cpu("C").unwrap().operand_latency(last, 0, first, 1), Some(900_000));
    assert!(common::compare_quick(&tables, 97, false) > 3000);
}
