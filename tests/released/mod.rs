//! Files, commands and programs written for a release give what that release gave, as `record` noted it.
//! The files of a release's folder change only by a step of `docs/changelog.md`, or to correct a wrong result.

use crate::common::{Sandbox, repo, succeed};
use serde_json::Value;
use std::process::Command;

mod fb5a20f {
    use mdlc::*;

    include!("fb5a20f/queries.rs");

    /// The part of the library that generated Rust lacks.
    pub fn library(path: &std::path::Path) -> Result<String, Error> {
        let compiler = Compiler::new()
            .import_dir(".")
            .lint("unused-unit", Level::Allow)
            .lint("untimed-unprotected", Level::Allow)
            .deny_warnings(true);
        let _: fn(&Compiler, &'static str) -> Result<std::path::PathBuf, Error> = Compiler::build;
        let refusal: Error = compiler.compile_str("bad.mdl", "cpu").unwrap_err();
        let first: &Diagnostic = &refusal.diagnostics()[0];
        assert_eq!(
            (first.code(), first.is_error(), first.position().map(|place| place.1)),
            ("syntax", true, Some(1))
        );
        assert!(first.to_string().contains(first.message()));
        let model: Model = compiler.compile_file(path)?;
        assert!(model.warnings().is_empty() && model.cpu("Self").is_some() && model.opcode("ADD").is_some());
        let texts: [String; 2] = [model.to_rust(), model.to_json()];
        assert!(texts.iter().all(|text| text.contains("ADD")));
        let options = TableGenOptions::default().standalone(true).prefix("x").llvm(22);
        let exported: Result<(String, Vec<Diagnostic>), Error> = model.to_tablegen(&options);
        assert!(exported.unwrap_err().diagnostics().iter().any(|error| error.code() == "cannot-export"));
        Ok(answers(model.family()))
    }
}

fn copy_of(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in repo("tests/released").join(release).read_dir().unwrap().map(Result::unwrap) {
        sandbox.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    sandbox
}

/// Later releases may add keys.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn commands_give_the_same_status_codes_and_output() {
    let sandbox = copy_of("fb5a20f");
    let recording = format!("\n{}", sandbox.read("commands.out"));
    let entries: Vec<_> = recording.split("\n$ ").skip(1).collect();
    assert_eq!(entries.len(), sandbox.read("commands.txt").lines().count());
    for entry in entries {
        let mut parts = entry.splitn(3, '\n');
        let [command, outcome, stdout] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let run = sandbox.mdlc(command);
        let mut found = format!("status {}", run.status);
        for diagnostic in run.stderr.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            // Only errors and warnings can fail a run.
            if diagnostic["level"] == "error" || diagnostic["level"] == "warning" {
                found += &format!(" {}", diagnostic["code"].as_str().unwrap());
            }
        }
        assert_eq!(found, outcome, "{command}");
        match serde_json::from_str(stdout) {
            Ok(old) => assert!(
                extends(&serde_json::from_str(&run.stdout).unwrap(), &old),
                "{command}\n{}",
                run.stdout
            ),
            Err(_) => assert_eq!(run.stdout.trim_end(), stdout.trim_end(), "{command}"),
        }
    }
}

#[test]
fn programs_build_and_give_the_same_answers() {
    let sandbox = copy_of("fb5a20f");
    // The release was wrong on the first CPU: `type` also runs on both ALUs, so the divider does not limit it.
    let answers = sandbox.read("queries.out").replacen("Some(2) Some(20.0)", "Some(2) Some(0.5)", 1);
    assert_eq!(fb5a20f::library(&sandbox.path("rich.mdl")).unwrap(), answers);
    assert_eq!(sandbox.mdlc("compile rich.mdl").status, 0);
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    succeed(rustc.current_dir(sandbox.path("")).args(["--edition=2021", "-Dwarnings", "generated.rs"]));
    assert_eq!(succeed(&mut Command::new(sandbox.path("generated"))), answers);
}
