//! The lock, and `mdlc upgrade`.

mod drawn;
mod edits;

use crate::common::Sandbox;

const CORE: &str = include_str!("core.mdl");
const LIST: &str = include_str!("list.mdl");

fn locked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("core.mdl", CORE);
    sandbox.write("list.mdl", LIST);
    assert_eq!(sandbox.mdlc("compile core.mdl").status, 0);
    sandbox
}

fn renamed() -> Sandbox {
    let sandbox = locked();
    sandbox.write("list.mdl", LIST.replace("acc", "sum"));
    sandbox
}

#[test]
fn the_lock_is_sorted_and_holds_no_timing() {
    let sandbox = locked();
    assert_eq!(sandbox.read("core.lock"), include_str!("core.lock"));
    let mut lines: Vec<&str> = LIST.lines().collect();
    lines.reverse();
    sandbox.write("list.mdl", format!("// Reversed.\n{}", lines.join("\r\n")));
    sandbox.write("core.mdl", CORE.replace("E12", "E13"));
    assert_eq!(sandbox.mdlc("compile core.mdl --locked").status, 0);
    assert_eq!(sandbox.mdlc("lock core.mdl").status, 0);
    assert_eq!(sandbox.read("core.lock"), include_str!("core.lock"));
}

#[test]
fn compile_keeps_the_lock_as_cargo_does() {
    let sandbox = locked();
    let lock = sandbox.read("core.lock");
    sandbox.write("list.mdl", LIST.replace("DIV(R d(O), R a", "DIV(R d(O), R top"));
    assert!(sandbox.mdlc("compile core.mdl --locked").stderr.contains("`core.lock` is out of date"));
    sandbox.mdlc("compile core.mdl --check");
    assert_eq!(sandbox.read("core.lock"), lock);
    assert_eq!(sandbox.mdlc("compile core.mdl").status, 0);
    assert!(sandbox.read("core.lock").contains("top"));

    std::fs::remove_file(sandbox.path("core.lock")).unwrap();
    assert_eq!(sandbox.mdlc("compile core.mdl --locked").status, 1);
    assert_eq!(sandbox.mdlc("compile core.mdl --check").status, 0);
    assert_eq!(sandbox.mdlc("upgrade core.mdl").status, 2);
    sandbox.write("one.mdl", CORE.replace("import \"list.mdl\";", LIST));
    assert_eq!(sandbox.mdlc("compile one.mdl --locked").status, 0);
    assert!(!sandbox.path("core.lock").exists() && !sandbox.path("one.lock").exists());
}

#[test]
fn a_lock_that_cannot_be_written_does_not_stop_a_compile() {
    let sandbox = locked();
    sandbox.write("list.mdl", LIST.replace("DIV(R d(O), R a", "DIV(R d(O), R top"));
    let mut permissions = sandbox.path("core.lock").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(sandbox.path("core.lock"), permissions).unwrap();
    let run = sandbox.mdlc("compile core.mdl");
    assert!(run.status == 0 && run.stderr.contains("note[no-lock]"), "{run:?}");
    // An upgrade that cannot move the lock edits nothing.
    sandbox.write("list.mdl", LIST.replace("acc", "sum"));
    assert_eq!((sandbox.mdlc("upgrade core.mdl").status, sandbox.read("core.mdl")), (2, CORE.into()));
}

#[test]
fn every_command_and_the_library_verify_it() {
    let sandbox = renamed();
    sandbox.write("a.s", "ADD r0, r1, r2");
    for line in [
        "check core.mdl",
        "compile core.mdl",
        "latency core.mdl --cpu Base ADD",
        "explain core.mdl --cpu Base ADD",
        "simulate core.mdl a.s --cpu Base",
        "analyze core.mdl a.s --cpu Base",
        "diff core.mdl core.mdl",
        "report core.mdl",
        "audit core.mdl",
    ] {
        let run = sandbox.mdlc(line);
        assert!(
            run.status == 1 && run.stderr.contains("`acc` is now called `sum`, in `MAC` and `MSU`"),
            "{line}: {run:?}"
        );
        assert_eq!(run.stderr.matches("error[").count(), 1, "{line}");
    }
    let error = mdlc::Compiler::new().compile_file(sandbox.path("core.mdl")).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "instruction-change");
    assert_eq!(sandbox.mdlc("check --fix core.mdl").status, 0);
    assert_eq!(sandbox.read("core.mdl"), CORE.replace("$acc", "$sum"));
}

#[test]
fn a_damaged_lock_says_how_to_go_on() {
    let sandbox = locked();
    let lock = sandbox.read("core.lock");
    for (text, cause) in [
        (lock.replace("registers", "<<<<<<< HEAD\nregisters"), "merge conflict at line"),
        (lock[..lock.len() / 2].to_owned(), "does not end with its checksum"),
        (lock.replace("MULH", "MULX"), "does not match"),
        (lock.replace("mdlc-lock 1", "mdlc-lock 2"), "has format 2"),
        (String::new(), "does not start with"),
    ] {
        sandbox.write("core.lock", &text);
        for line in ["check core.mdl", "compile core.mdl", "upgrade core.mdl"] {
            let run = sandbox.mdlc(line);
            assert!(run.status == 1 && run.stderr.contains(cause) && run.stderr.contains("help:"), "{run:?}");
        }
        assert_eq!(sandbox.read("core.lock"), text);
        assert_eq!((sandbox.mdlc("lock core.mdl").status, sandbox.read("core.lock")), (0, lock.clone()));
    }
    sandbox.write("core.lock", format!("\u{FEFF}{}\r\n", lock.replace('\n', " \r\n")));
    assert_eq!(sandbox.mdlc("compile core.mdl --locked").status, 0);
    for line in ["compile core.mdl -o core.lock", "compile core.mdl --depfile core.lock", "lock core.lock"] {
        assert_eq!(sandbox.mdlc(line).status, 2, "{line}");
    }
}

#[test]
fn an_earlier_instruction_file_serves_as_well() {
    let sandbox = renamed();
    sandbox.write("core.lock", "<<<<<<<");
    sandbox.write("old.mdl", LIST);
    let crlf = CORE.replace('\n', "\r\n");
    sandbox.write("core.mdl", &crlf);
    assert_eq!(sandbox.mdlc("upgrade core.mdl --from old.mdl").status, 0);
    assert_eq!(sandbox.read("core.mdl"), crlf.replace("$acc", "$sum"));
    assert_eq!(sandbox.mdlc("compile core.mdl --locked").status, 0);
}

#[test]
fn a_description_with_other_faults_is_left_alone() {
    for (old, new, code) in [("fus(Alu, 2)", "fus(Alu, 2", "syntax"), ("Fused {", "Fuzed {", "unknown-name")]
    {
        let sandbox = renamed();
        let (text, lock) = (CORE.replace(old, new), sandbox.read("core.lock"));
        sandbox.write("core.mdl", &text);
        let run = sandbox.mdlc("upgrade core.mdl");
        assert!(run.status == 1 && run.stderr.contains(code), "{run:?}");
        assert_eq!((sandbox.read("core.mdl"), sandbox.read("core.lock")), (text, lock));
    }
}
