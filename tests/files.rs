//! Input as people bring it, and the files that mdlc writes.

use crate::common::{Sandbox, Simulation, repo};

#[test]
fn a_batch_reads_every_form_and_explains_each_question_mark() {
    let sandbox = Sandbox::new();
    sandbox.write("p", "E31,MUL,rd,ADD,rs1\r\nE31 MUL.rd ADD.rs1\n\"E31\"; MUL.rd; ADD.rs1\nE13 MUL rd ADD rs1\n\nE31 MUL rd ADD rd\nE31 MUL.rd\n");
    let run = sandbox.mdlc(&format!("latency {} --batch p", repo("targets/riscv.mdl").display()));
    assert_eq!((run.status, &run.stdout[..]), (0, "5\n5\n5\n?\n?\n?\n?\n"));
    for cause in
        ["p:4: there is no CPU `E13`", "p:5: expected", "p:6: `ADD.rd` is an output", "p:7: expected"]
    {
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}

const DIVIDER: &str = "phases { F, E[1..9] } register_class R { r[0..3] } operand Imm() {}
    predicate Back : CheckImmOperand<$n, -1>;
    cpu C { func_unit Divider d(); override DIV { def(E8, $d); fus(Divider<8>); } override ADDI { if Back { def(E3, $d); } else { def(E1, $d); } } }
    instruction DIV(R d(O)) {} instruction ADDI(R d(O), R a(I), Imm n(I)) {}";

#[test]
fn a_listing_may_have_a_typeset_minus_or_another_case() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.mdl", DIVIDER);
    for first in ["ADDI r1, r0, -1", "addi R1, r0, \u{2212}1", "Addi r1, r0, #\u{2212}1"] {
        assert_eq!(
            Simulation::of(&path, "C", &format!("{first}\nADDI r2, r1, 0")).cycles(),
            [0, 3],
            "{first}"
        );
    }
    let path = sandbox.write("a.mdl", format!("{DIVIDER} instruction div(R d(O)) {{}}"));
    assert_eq!(Simulation::of(&path, "C", "Div r1").codes, ["invalid-listing"]);
}

#[test]
fn a_dump_that_starts_with_a_warning_is_told_so() {
    let sandbox = Sandbox::new();
    sandbox.write("T.txt", "T.td:3:1: warning: unused argument\n------------- Classes -----------------\n");
    assert!(sandbox.mdlc("import T.txt").stderr.contains("line 1 is a message"));
}

#[test]
fn no_output_replaces_a_description() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", DIVIDER);
    sandbox.write("b.mdl", DIVIDER);
    sandbox.write("b.html", "mine");
    for command in ["compile a.mdl -o b.mdl", "report a.mdl -o b.mdl", "report b.mdl"] {
        assert_eq!(sandbox.mdlc(command).status, 2, "{command}");
    }
    assert_eq!([sandbox.read("b.mdl"), sandbox.read("b.html")], [DIVIDER, "mine"]);
    assert_eq!([(); 2].map(|()| sandbox.mdlc("report a.mdl").status), [0, 0]);
    assert!(sandbox.read("a.html").starts_with("<!doctype"));
}

#[cfg(unix)]
#[test]
fn a_rewrite_keeps_the_owner_and_the_links() {
    use std::os::unix::fs::{MetadataExt, chown};
    let sandbox = Sandbox::new();
    let paths = ["a.mdl", "b.mdl"].map(|name| sandbox.write(name, "family    A;\n\n\n"));
    std::fs::hard_link(&paths[0], sandbox.path("link")).unwrap();
    // Only root can give a file away; for others the owner is their own.
    _ = chown(&paths[1], Some(1234), Some(4321));
    let owner = || paths[1].metadata().map(|entry| (entry.uid(), entry.gid())).unwrap();
    let before = owner();
    assert_eq!(sandbox.mdlc("fmt a.mdl b.mdl").status, 0);
    assert_eq!([sandbox.read("link"), sandbox.read("b.mdl")], ["family A;\n"; 2]);
    assert_eq!(owner(), before);
}

#[cfg(unix)]
#[test]
fn an_interrupted_write_leaves_no_hidden_file() {
    let sandbox = Sandbox::new();
    (0..400).for_each(|at| _ = sandbox.write(&format!("{at}.mdl"), "family    A;\n"));
    let mut formatter = crate::common::mdlc().arg("fmt").arg(sandbox.path("")).spawn().unwrap();
    let names = || sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let has_hidden = || names().any(|name| name.to_string_lossy().starts_with('.'));
    while !has_hidden() && formatter.try_wait().unwrap().is_none() {}
    if formatter.try_wait().unwrap().is_none() {
        crate::common::run(
            std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", formatter.id())]),
        );
    }
    formatter.wait().unwrap();
    assert!(!has_hidden());
}

#[test]
fn a_depfile_never_replaces_a_description() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", DIVIDER);
    sandbox.write("b.mdl", DIVIDER);
    let run = sandbox.mdlc("compile a.mdl -o a.rs --depfile b.mdl");
    assert!(run.status == 2 && run.stderr.contains("`b.mdl` is a description"), "{run:?}");
    assert!(sandbox.read("b.mdl") == DIVIDER && !sandbox.path("a.rs").exists());
}

#[test]
fn an_output_with_an_extension_of_c_gets_c() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", DIVIDER);
    for name in ["a.h", "a.c", "a.CPP"] {
        assert_eq!(sandbox.mdlc(&format!("compile a.mdl -o {name}")).status, 0);
        assert!(sandbox.read(name).contains("#include <stdint.h>"), "{name}");
    }
}
