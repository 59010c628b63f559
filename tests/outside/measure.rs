//! `measure` builds its benchmarks, runs them under qemu-user and reads the results. The runner replaces each real
//! timing by 1, so that no test depends on one.

use crate::common::{Run, Sandbox, mdlc, run};
use crate::llvm_targets::{model, with_source};
use libtest_mimic::Trial;
use std::process::{Command, Stdio};
use std::time::Duration;

const X86: &str = "qemu-x86_64 -cpu Haswell";

pub fn trials() -> Vec<Trial> {
    let all: [(&str, fn()); 6] = [
        ("x86", x86),
        ("aarch64", aarch64),
        ("riscv", riscv),
        ("the_system_is_never_called", the_system_is_never_called),
        ("bad_requests_are_refused", bad_requests_are_refused),
        ("an_interruption_leaves_nothing", an_interruption_leaves_nothing),
    ];
    let has_qemu =
        Command::new("qemu-aarch64").arg("--version").output().is_ok() || std::env::var_os("CI").is_some();
    let one = |(name, test)| {
        let trial = with_source(format!("measure::{name}"), test);
        if has_qemu { trial } else { trial.with_kind("needs qemu-user").with_ignored_flag(true) }
    };
    all.into_iter().map(one).collect()
}

fn command(sandbox: &Sandbox, target: &'static str, cpu: &str, qemu: &str, more: &str) -> Command {
    let runner = format!(r#"sh -c '{qemu} "$0" | sed "s/^[0-9.e+-]*$/1/"'"#);
    let mut command = mdlc();
    command.current_dir(sandbox.path(".")).arg("measure").arg(model(target));
    command.args(["--cpu", cpu, "--runner", &runner]).args(more.split_whitespace());
    command
}

/// The model's text, once it has passed `check`.
fn written(sandbox: &Sandbox, outcome: &Run) -> String {
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert!(outcome.stdout.contains("wrote host.mdl"), "{}", outcome.stdout);
    let checked = sandbox.mdlc("check host.mdl --deny-warnings");
    assert_eq!(checked.status, 0, "{}", checked.stderr);
    sandbox.read("host.mdl")
}

fn overrides(text: &str, sandbox: &Sandbox, instructions: &str) {
    for name in instructions.split(' ') {
        let explained = sandbox.mdlc(&format!("explain host.mdl --cpu Host {name}")).stdout;
        assert!(explained.contains("HostP") || explained.contains("Host_"), "{name}: {explained}\n{text}");
    }
}

fn x86() {
    let sandbox = Sandbox::new();
    let only = "--only IDIV32,VADDPSYr,VADDPSZrr,LEA64r,ADC32mr,VGATHERDPSYrm,SHA1MSG1rr -o host.mdl";
    let text = written(&sandbox, &run(&mut command(&sandbox, "X86", "znver3", X86, only)));
    assert!(text.contains("cpu Host : znver3 {"), "{text}");
    overrides(&text, &sandbox, "IDIV32r VADDPSYrm");
    let (_, lacking) = text.split_once("needed features that this machine lacks").unwrap();
    assert!(lacking.contains("HasAVX512") && lacking.contains("HasSHA"), "{text}");
    for output in ["tablegen -o host.td", "rust -o host.rs", "c -o host.h"] {
        let compiled = sandbox.mdlc(&format!("compile host.mdl --cpu Host --emit {output}"));
        assert_eq!(compiled.status, 0, "{}", compiled.stderr);
    }
    sandbox.write("loop.s", "1: vaddps (%rdi), %ymm1, %ymm1\ndec %rcx\njnz 1b\n");
    assert!(sandbox.mdlc("analyze host.mdl loop.s --cpu Host --loops").stdout.contains("on Host"));
}

fn aarch64() {
    let sandbox = Sandbox::new();
    let only = "--only MADDXrrr,FMLAv4f32,FMLAv4i32_indexed,LDPXi,STRWui,ADCSXr -o host.mdl";
    let outcome = run(&mut command(&sandbox, "AArch64", "neoverse-v2", "qemu-aarch64 -cpu max", only));
    let text = written(&sandbox, &outcome);
    assert!(!text.contains("could not be assembled") && !text.contains("faulted"), "{text}");
    overrides(&text, &sandbox, "FMLAv4f32");
}

fn riscv() {
    let sandbox = Sandbox::new();
    let only = "--only MULW,FMADD_S,VFMACC_VV,VWADD_VV,VLE8_V -o host.mdl";
    let qemu = "qemu-riscv64 -cpu rv64,v=true,vlen=128,vext_spec=v1.0";
    let text = written(&sandbox, &run(&mut command(&sandbox, "RISCV", "sifive-p670", qemu, only)));
    assert!(!text.contains("faulted") && !text.contains("illegal"), "{text}");
    overrides(&text, &sandbox, "PseudoVWADD_VV_M1");
}

fn the_system_is_never_called() {
    let sandbox = Sandbox::new();
    let timed = |only: &str| {
        let outcome = run(&mut command(&sandbox, "X86", "znver3", X86, &format!("--only {only}")));
        outcome.stdout.split(' ').nth(1).unwrap().parse::<u32>().unwrap()
    };
    let dangerous = "SYS,INT,HLT,IN8,IN16,IN32,OUT,WRMSR,RDMSR,CLI,STI,JMP,JCC,CALL,RET,LOOP,VMCALL,WRFSBASE,LGDT,MOV64cr,PUSH,POPF";
    assert_eq!(timed(dangerous), timed("SYSCALL"));
    assert!(std::fs::read_dir(sandbox.path(".")).unwrap().next().is_none(), "a comparison writes nothing");
}

fn bad_requests_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.mdl", "// Mine.\n");
    for (qemu, more, message) in [
        (X86, "-o mine.mdl", "`mine.mdl` exists, and is not as `mdlc measure` wrote it"),
        (X86, "-o absent/host.mdl", "cannot write `absent/host.mdl`"),
        (X86, "-o host.mdl --name skylake", "has a CPU `skylake` already"),
        ("true", "--only ADD8rr", "`sh` gave 0 of 1 timings"),
    ] {
        let outcome = run(&mut command(&sandbox, "X86", "znver3", qemu, more));
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{more}: {}", outcome.stderr);
    }
    assert_eq!(sandbox.read("mine.mdl"), "// Mine.\n");
}

fn an_interruption_leaves_nothing() {
    let (sandbox, temporary) = (Sandbox::new(), Sandbox::new());
    let old =
        written(&sandbox, &run(&mut command(&sandbox, "X86", "znver3", X86, "--only ADD8rr -o host.mdl")));
    let mut measuring = command(&sandbox, "X86", "znver3", &format!("touch started; {X86}"), "-o host.mdl");
    let mut child = measuring.env("TMPDIR", temporary.path(".")).stdout(Stdio::null()).spawn().unwrap();
    while !sandbox.path("started").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    run(Command::new("sh").args(["-c", &format!("kill {}", child.id())]));
    assert!(!child.wait().unwrap().success());
    assert_eq!(sandbox.read("host.mdl"), old);
    assert!(std::fs::read_dir(temporary.path(".")).unwrap().next().is_none());
    let folder = temporary.path(".").to_string_lossy().into_owned();
    for process in std::fs::read_dir("/proc").unwrap() {
        let line = std::fs::read_to_string(process.unwrap().path().join("cmdline")).unwrap_or_default();
        assert!(!line.contains(&folder), "{line}");
    }
}
