//! `--cpu native`, the spellings of a CPU's name, and Homebrew's LLVM. Scripts stand in for LLVM's programs.
#![cfg(unix)]

use crate::common::{self, Run, Sandbox};
use std::os::unix::fs::{PermissionsExt, symlink};

const DESCRIPTION: &str = r#"
phases { F, E[1..9] }
register_class R { r[0..7] }
instruction MUL(R d(O), R a(I)) {}
cpu Zen2("znver2") { func_unit Alu u(); override MUL { def(E2, $d); use(E1, $a); fus(Alu); } }
cpu Zen4("znver4") { func_unit Alu u(); override MUL { def(E4, $d); use(E1, $a); fus(Alu); } }
cpu Apple("apple-a14") { func_unit Alu u(); override MUL { def(E7, $d); use(E1, $a); fus(Alu); } }
llvm { Version = 19; "apple-m1".AliasOf = "apple-a14"; }
"#;

struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("a.mdl", DESCRIPTION);
        sandbox.write("code.txt", "MUL r1, r1\n");
        Machine(sandbox)
    }

    fn script(&self, path: &str, body: &str) {
        let path = self.0.write(path, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn install(&self, path: &str, version: u32, processor: &str) {
        self.script(path, &format!("echo 'Some LLVM version {version}.1.0\n  Host CPU: {processor}'"));
    }

    fn link_keg(&self, formula: &str, cellar: &str) {
        std::fs::create_dir_all(self.0.path("brew/opt")).unwrap();
        symlink(format!("../Cellar/{cellar}"), self.0.path(&format!("brew/opt/{formula}"))).unwrap();
    }

    fn mdlc(&self, line: &str) -> Run {
        let mut command = common::mdlc();
        command.env("PATH", self.0.path("bin")).env("HOMEBREW_PREFIX", self.0.path("brew"));
        common::run(command.current_dir(self.0.path("")).args(line.split_whitespace()))
    }

    fn latency(&self, cpu: &str) -> Run {
        self.mdlc(&format!("latency a.mdl --cpu {cpu} MUL.d MUL.a"))
    }
}

#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
}

#[test]
fn every_command_takes_native_and_any_letter_case() {
    let machine = Machine::new();
    machine.install("bin/llc-19", 19, "znver5");
    machine.0.write("pairs.txt", "MUL.d MUL.a\nMUL.d MUL.a\n");
    for command in [
        "latency a.mdl",
        "latency a.mdl --batch pairs.txt",
        "explain a.mdl MUL",
        "compile a.mdl --emit json -o -",
        "report a.mdl -o -",
        "audit a.mdl",
        "simulate a.mdl code.txt",
        "analyze a.mdl code.txt",
        "diff a.mdl --cpu Zen2",
    ] {
        let named = machine.mdlc(&format!("{command} --cpu znver4"));
        assert!(named.status == 0 || command.starts_with("diff"), "{command}: {named:?}");
        for (name, notes) in [("native", 1), ("NATIVE", 1), ("ZnVer4", 0)] {
            let run = machine.mdlc(&format!("{command} --cpu {name}"));
            assert_eq!((run.status, &run.stdout), (named.status, &named.stdout), "{command}: {run:?}");
            assert_eq!(run.stderr.matches("note[native-cpu]").count(), notes, "{command}: {run:?}");
        }
    }
    assert_eq!(machine.latency("zen2").stdout, "2\n");
    assert!(machine.mdlc("analyze a.mdl code.txt --cpu Apple-M1").stdout.contains("\n7.0"));
}

#[test]
fn native_is_the_nearest_that_is_not_later() {
    let machine = Machine::new();
    for (host, latency, stand_in) in [
        ("znver4", "4\n", None),
        ("znver3", "2\n", Some("znver2")),
        ("znver12", "4\n", Some("znver4")),
        ("apple-m1", "7\n", None),
        ("apple-m4", "7\n", Some("apple-m1")),
    ] {
        machine.install("bin/llvm-mca", 19, host);
        let run = machine.latency("native");
        assert_eq!(run.stdout, latency, "{run:?}");
        match stand_in {
            Some(name) => assert!(run.stderr.contains(host) && run.stderr.contains(name), "{run:?}"),
            None => assert_eq!(run.stderr, ""),
        }
    }
    for host in ["znver1", "skylake"] {
        machine.install("bin/llvm-mca", 19, host);
        assert_refused(machine.latency("native"), &format!("`--cpu native` is `{host}`"));
    }
}

#[test]
fn the_llvm_of_the_description_is_asked_first() {
    let machine = Machine::new();
    assert_refused(machine.latency("native"), "install LLVM 19");
    machine.install("bin/llc-19", 19, "(unknown)");
    assert_refused(machine.latency("native"), "llc-19` does not know it");
    machine.install("bin/llc", 14, "apple-m1");
    machine.install("bin/llc-22", 22, "znver4");
    assert_eq!(machine.latency("native").stdout, "4\n");
    machine.install("bin/llvm-mca-19", 19, "znver2");
    assert_eq!(machine.latency("native").stdout, "2\n");
}

#[test]
fn the_description_s_own_spelling_comes_first() {
    let machine = Machine::new();
    machine.0.write("a.mdl", DESCRIPTION.replace("Apple(", "native(").replace("Zen4(", "ZEN2("));
    assert_eq!(machine.latency("native").stdout, "7\n");
    assert_eq!(machine.latency("Zen2").stdout, "2\n");
    assert_eq!(machine.latency("ZEN2").stdout, "4\n");
    assert_refused(machine.latency("zen2"), "there is no CPU `zen2`");
}

#[test]
fn homebrew_s_programs_are_found_off_the_path() {
    let machine = Machine::new();
    machine.install("brew/Cellar/llvm/22.1.8/bin/llc", 22, "znver4");
    machine.link_keg("llvm", "llvm/22.1.8");
    assert_eq!(machine.latency("native").stdout, "4\n");
    machine.install("brew/Cellar/llvm@19/19.1.7_1/bin/llc", 19, "znver2");
    machine.link_keg("llvm@19", "llvm@19/19.1.7_1");
    assert_eq!(machine.latency("native").stdout, "2\n");

    machine.0.write("tree/llvm/include/llvm/Target/Target.td", "");
    machine.0.write("tree/llvm/lib/Target/X86/X86.td", "include \"llvm/Target/Target.td\"");
    for (version, keg) in [(19, "llvm@19/19.1.7_1"), (22, "llvm/22.1.8")] {
        for program in ["llvm-tblgen", "llvm-mc"] {
            let body = format!("echo {program} of {version} ran >&2; exit 1");
            machine.script(&format!("brew/Cellar/{keg}/bin/{program}"), &body);
        }
    }
    machine.0.write("code.s", "imull %eax, %eax\n");
    for version in [19, 22] {
        machine.0.write("tree/cmake/Modules/LLVMVersion.cmake", format!("set(LLVM_VERSION_MAJOR {version})"));
        let run = machine.mdlc("import tree X86");
        assert!(run.stderr.contains(&format!("llvm-tblgen of {version} ran")), "{run:?}");
        machine.0.write("a.mdl", DESCRIPTION.replace("= 19", &format!("= {version}")));
        let run = machine.mdlc("analyze a.mdl code.s --cpu Zen2 --triple x86_64");
        assert!(run.stderr.contains(&format!("llvm-mc of {version} ran")), "{run:?}");
    }
}

#[test]
fn an_imported_cpu_s_own_name_stands_for_a_capable_processor() {
    let machine = Machine::new();
    machine.script("bin/llvm-mc-19", "echo \"$@\" >&2; exit 1");
    machine.0.write("code.s", "mul a0, a0, a1\n");
    let features = r#"llvm { "tune".Features = []; "small".Features = [A]; "big-1".Features = [A, B]; }"#;
    for (cpu, processor) in [("SomeModel", "big-1"), ("SmallModel", "small"), ("TuneModel", "big-1")] {
        let own = format!(r#"cpu {cpu}("tune", "small", "big-1") {{ {features}"#);
        let text = DESCRIPTION.replace(r#"cpu Zen2("znver2") {"#, &own);
        machine.0.write("a.mdl", text.replace("Version", "Triple = \"riscv64\"; Version"));
        let run = machine.mdlc(&format!("analyze a.mdl code.s --cpu {cpu}"));
        assert!(run.stderr.contains(&format!("--mcpu={processor}")), "{run:?}");
    }
}
