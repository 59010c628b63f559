//! Code on LLVM's real targets, with figures from their manuals. Each file of `tests/running` gives its reasons.

use crate::common::{self, Run, Sandbox, repo, succeed};
use crate::llvm_targets::{model, with_source};
use libtest_mimic::Trial;
use serde_json::Value;
use std::path::Path;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 16] = [
        ("loops", loops),
        ("addresses", addresses),
        ("spelled_apart", spelled_apart),
        ("kept_results", kept_results),
        ("base_updates", base_updates),
        ("x87", x87),
        ("short_pairs", short_pairs),
        ("derived_from_processor", derived_from_processor),
        ("hidden_operands", hidden_operands),
        ("flags", flags),
        ("load_op", load_op),
        ("vectors", vectors),
        ("register_lists", register_lists),
        ("stack", stack),
        ("barriers", barriers),
        ("qemu", qemu),
    ];
    let quick = tests.into_iter().map(|(name, test)| with_source(format!("real_code::{name}"), test));
    quick.chain([slow(with_source("real_code::gpu_counters".into(), counters))]).collect()
}

/// Importing AMDGPU takes minutes in a debug build.
pub fn slow(trial: Trial) -> Trial {
    trial.with_kind("slow").with_ignored_flag(true)
}

fn run(command: &str, model: &Path, code: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    common::run(
        common::mdlc().arg(command).arg(model).arg(sandbox.write("code.s", code)).args(options.split(' ')),
    )
}

fn region(target: &'static str, code: &str, options: &str) -> Value {
    let run = run("analyze", &model(target), code, &format!("--json --iterations 1000 {options}"));
    serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)["regions"][0].take()
}

/// To a tenth, which hides the filling of the pipeline.
fn rate(target: &'static str, code: &str, options: &str) -> f64 {
    (region(target, code, options)["cycles_per_iteration"].as_f64().unwrap() * 10.0).round() / 10.0
}

/// The cycles that the longest loop-carried chain needs.
fn chain(target: &'static str, code: &str, options: &str) -> f64 {
    let bounds = region(target, code, options)["bounds"].take();
    let chain = bounds.as_array().unwrap().iter().find(|it| it["kind"] == "chain").unwrap();
    chain["cycles_per_iteration"].as_f64().unwrap()
}

fn file(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/running/{name}.s"))).unwrap()
}

fn loops() {
    assert_eq!(rate("Mips", &file("code/delay_slot_mips"), "--cpu p5600 --loops"), 3.0);
    assert_eq!(rate("Sparc", &file("code/delay_slot_sparc"), "--cpu leon3 --loops"), 3.0);
    assert_eq!(rate("ARM", &file("code/loop_end"), "--cpu cortex-m85"), 1.0);
}

fn addresses() {
    let x86 = |code: &str| rate("X86", code, "--cpu skylake");
    assert_eq!(x86(&file("code/same_address")), 7.0);
    assert_eq!(x86("addq $1, (%rdi)\naddq $8, %rdi"), 1.0);
    assert_eq!(x86("addq $1, counter(%rip)"), 7.0);
    // A load of 5 cycles and a store of 1, which the next iteration reads, or the one after it.
    assert_eq!(x86("movq (%rdi,%rcx,8), %rax\nmovq %rax, 8(%rdi,%rcx,8)\nincq %rcx"), 6.0);
    assert_eq!(x86("movq (%rdi), %rax\nmovq %rax, 16(%rdi)\nleaq 8(%rdi), %rdi"), 3.0);
    assert_eq!(x86("movq (%rdi), %rax\nmovq %rax, (%rsi)"), 1.0);
    for (target, cpu, same, other) in [
        ("AArch64", "neoverse-n1", "ldr x1, [x0], #8\nstr x1, [x0]", "ldr x1, [x0], #8\nstr x1, [x2]"),
        (
            "RISCV",
            "sifive-p670",
            "ld a1, 0(a0)\nsd a1, 8(a0)\naddi a0, a0, 8",
            "ld a1, 0(a0)\nsd a1, 0(a0)\naddi a0, a0, 8",
        ),
        ("ARM", "cortex-a57", "ldr r1, [r0, #4]\nstr r1, [r0, #4]", "ldr r1, [r0, #4]\nstr r1, [r0, #8]"),
    ] {
        let [same, other] = [same, other].map(|code| region(target, code, &format!("--cpu {cpu}")));
        let latencies: f64 = (0..2).map(|at| same["code"][at]["latency"].as_f64().unwrap()).sum();
        let rate = |region: &Value| region["cycles_per_iteration"].as_f64().unwrap().round();
        assert!(rate(&same) == latencies && rate(&other) <= 2.0, "{same}\n{other}");
    }
}

/// The cycles of an iteration, and the sum of the latencies of some of its lines.
fn rate_and_latencies(target: &'static str, cpu: &str, code: &str, lines: &[usize]) -> (f64, f64) {
    let region = region(target, code, &format!("--cpu {cpu}"));
    let latencies = lines.iter().map(|&at| region["code"][at]["latency"].as_f64().unwrap()).sum();
    (region["cycles_per_iteration"].as_f64().unwrap().round(), latencies)
}

/// Each loop loads what it has stored, and so is no quicker than its load and a multiply. With `@` changed, it is.
fn spelled_apart() {
    let (x86, a64, arm) = (("X86", "skylake"), ("AArch64", "neoverse-v2"), ("ARM", "cortex-a57"));
    let riscv = ("RISCV", "sifive-p670");
    for ((target, cpu), code, same, other) in [
        (x86, "movq A-8(,%rax,8), %rbx; imulq %rbx, %rbx; movq %rbx, @(,%rax,8); incq %rax", "A", "B"),
        (x86, "movq 8+A(%rip), %rbx; imulq %rbx, %rbx; movq %rbx, A+@(%rip)", "8", "16"),
        (a64, "ldr x1, [x0, @]; mul x1, x1, x1; stp x2, x1, [x0]", "8", "16"),
        (a64, "ldp x2, x1, [x0]; mul x1, x1, x1; str x1, [x0, @]", "8", "16"),
        (a64, "ldr x1, [x0]; mul x1, x1, x1; orr x2, @, x0; str x1, [x2]", "xzr", "x3"),
        (a64, "ldr x1, [x0, :lo12:g]; mul x1, x1, x1; adrp x0, g; str x1, [x0, :lo12:@]", "g", "h"),
        (
            a64,
            "ld1d z0.d, p0/z, [x0]; fmul z0.d, z0.d, z0.d; st1d z0.d, p0, [x0, 1, mul vl]; @",
            "incb x0",
            "incd x1",
        ),
        (
            a64,
            "ld1w z0.d, p0/z, [x0]; fmul z0.d, z0.d, z0.d; st1w z0.d, p0, [x0, 2, mul vl]; addvl x0, x0, @",
            "1",
            "-1",
        ),
        (arm, "ldr r1, [r0, r2, lsl #2]; mul r1, r1, r1; str r1, [r0, r2, @ #2]", "lsl", "lsr"),
        (a64, "ldr x1, [x0]; mul x1, x1, x1; adrp x0, 4096; @; str x1, [x2]", "mov x2, x0", "adrp x2, 4096"),
        (riscv, "ld a1, %lo(g)(a0); mul a1, a1, a1; lui a0, %hi(g); sd a1, %lo(@)(a0)", "g", "h"),
        (arm, "vldr d0, [r0, #@]; vmul.f64 d0, d0, d0; vstr d0, [r0]; add r0, r0, #8", "-8", "8"),
        (arm, "ldr r1, [r0], #@; mul r1, r1, r1; str r1, [r0], #@; add r0, #4", "-4", "4"),
        (
            arm,
            "ldr r1, [r0, r2, lsl #2]; mul r1, r1, r1; add r3, r0, #@; str r1, [r3, r2, lsl #2]; add r2, #1",
            "4",
            "1",
        ),
    ] {
        let run =
            |text| rate_and_latencies(target, cpu, &code.replace('@', text).replace("; ", "\n"), &[0, 1]);
        let ((chained, latencies), (free, _)) = (run(same), run(other));
        assert!(chained >= latencies && free < latencies, "{code}: {chained} and {free} of {latencies}");
    }
}

/// The last instruction keeps some of the value that the one before has made, so the two are a chain.
fn kept_results() {
    let square = |policy: &str, then: &str| {
        format!("vsetvli t0, a0, e32, m1, {policy}\n# LLVM-MCA-BEGIN\nvfmul.vv v8, v8, v8\n{then}")
    };
    let (plain, masked) = ("vfadd.vv v8, v10, v11", "vfadd.vv v8, v10, v11, v0.t");
    for (target, cpu, code, is_chain) in [
        ("RISCV", "sifive-p670", square("ta, mu", masked), true),
        ("RISCV", "sifive-p670", square("tu, ma", plain), true),
        ("RISCV", "sifive-p670", square("tu, ma", "vxor.vv v8, v10, v11"), true),
        ("RISCV", "sifive-p670", square("ta, ma", "vslideup.vi v8, v10, 2"), true),
        ("RISCV", "sifive-p670", square("ta, mu", plain), false),
        ("RISCV", "sifive-p670", square("ta, ma", masked), false),
        ("RISCV", "sifive-p670", format!("# LLVM-MCA-RISCV-LMUL M1\nvfmul.vv v8, v8, v8\n{masked}"), false),
        ("ARM", "cortex-a57", "mul r0, r0, r0\nmoveq r0, r2".to_owned(), true),
        ("ARM", "cortex-a57", "mul r0, r0, r0\nmov r0, r2".to_owned(), false),
        ("AArch64", "neoverse-n1", "fmul v0.2d, v0.2d, v0.2d\nfmov v0.d[1], x0".to_owned(), true),
        ("X86", "skylake", "imulq %rax, %rax\nbsfq %rbx, %rax".to_owned(), true),
    ] {
        let (rate, latencies) = rate_and_latencies(target, cpu, &code, &[0, 1]);
        assert!(if is_chain { rate == latencies } else { rate < latencies }, "{code}: {rate} of {latencies}");
    }
}

fn base_updates() {
    // Only the base is carried, and it takes a cycle.
    for (target, options, code) in [
        ("AArch64", "--cpu neoverse-v2", "ldr d2, [x10]\nfmadd d2, d2, d1, d0\nstr d2, [x10], #8"),
        ("ARM", "--cpu cortex-a57", "ldr r2, [r0]\nmul r2, r2, r2\nstr r2, [r0], #8"),
    ] {
        assert!(chain(target, code, options) == 1.0 && rate(target, code, options) < 2.0, "{code}");
        let run = run("analyze", &model(target), code, &format!("{options} --timeline=2"));
        assert!(run.status == 0 && run.stdout.contains("of 3 instructions"), "{run:?}");
    }
    let four = "ldr x1, [x0], #8\n".repeat(4);
    assert_eq!(rate("AArch64", &four, "--cpu neoverse-v2"), 4.0);
}

/// In LLVM's Skylake, a multiply takes 4 cycles and an add 3.
fn x87() {
    let x87 = |code: &str| rate("X86", &code.replace("; ", "\n"), "--cpu skylake");
    assert_eq!(x87("fmul %st(1), %st; fadd %st(2), %st"), 7.0);
    // Only the sum is carried.
    assert_eq!(x87("fldl (%rdi); fmul %st(0), %st; faddp %st, %st(1)"), 3.0);
    // Two chains side by side.
    let swapping = "fmul %st(2), %st\nfxch %st(1)\nfadd %st(2), %st\nfxch %st(1)";
    assert_eq!(chain("X86", swapping, "--cpu skylake"), 4.0);
    // Each of two values is multiplied in every other iteration.
    assert_eq!(chain("X86", "fmul %st(2), %st\nfxch %st(1)", "--cpu skylake"), 2.0);
}

/// Each second instruction needs the slow first one, by a register that neither declares in full.
fn hidden_operands() {
    let thrice = |text: &str| format!("{text}\n").repeat(3);
    for (target, cpu, slow, first, second, users) in [
        (
            "RISCV",
            "sifive-x280",
            "VSETVLI X5, X10, 0xc0\nDIV X11, X11, X12",
            "VLE8FF_V V8, X11, _",
            "VREDSUM_VS V4, V1, V5, _",
            "VMV_X_S X13, V4\nDIV X14, X13, X13",
        ),
        ("RISCV", "sifive-u74", "DIV X2, X2, X12", "CM_POP 5, 0", "DIV X10, X8, X8", "DIV X11, X10, X10"),
        (
            "ARM",
            "cortex-m85",
            "MVE_VMULf32 Q4, Q4, Q4, 0, _, _, Q4",
            "MVE_VCMPf32 VPR, Q4, Q5, 12, 0, _, _",
            "MVE_VPSEL Q0, Q1, Q2, 0, _, _",
            "MVE_VMULf32 Q0, Q0, Q0, 0, _, _, Q0",
        ),
        (
            "ARM",
            "cortex-r52",
            "SDIV R1, R1, R2, 14, _",
            "ADDri R1, R1, 1, 14, _, CPSR",
            "MOVsi R3, R4, 5, 14, _, _",
            "MUL R3, R3, R3, 14, _, _",
        ),
        (
            "ARM",
            "cortex-r52",
            "t2SDIV R1, R1, R2, 14, _",
            "t2ADDri R1, R1, 1, 14, _, CPSR",
            "t2ADDrs R3, R4, R7, 5, 14, _, _",
            "t2MUL R3, R3, R3, 14, _",
        ),
    ] {
        let listing = format!("{slow}\n{first}\n{second}\n{}", thrice(users));
        let run = run("simulate", &model(target), &listing, &format!("--schedule --cpu {cpu}"));
        assert!(run.stdout.find(first).unwrap() < run.stdout.find(second).unwrap(), "{run:?}");
    }
    // The length goes from the load to `csrr`, and on to the next address.
    let code =
        "vsetvli t0, a0, e8, m1, ta, ma\n# LLVM-MCA-BEGIN\nvle8ff.v v8, (a0)\ncsrr a1, vl\nadd a0, a0, a1";
    let (rate, latencies) = rate_and_latencies("RISCV", "sifive-p670", code, &[0, 1, 2]);
    assert_eq!(rate, latencies);
}

fn short_pairs() {
    for pair in
        ["lui a0, 1\naddi a0, a0, 5", "lui a0, 0x12345\naddi a0, a0, 5", "lui a0, 1\naddi a0, a0, 500"]
    {
        assert_eq!(region("RISCV", pair, "--cpu sifive-p670")["micro_ops"], 1000, "{pair}");
    }
}

/// Cortex-M4 has `udiv` only in Thumb.
fn derived_from_processor() {
    let sandbox = Sandbox::new();
    let mine = sandbox.write("mine.mdl", format!("import {:?}; cpu Mine : \"cortex-m4\" {{}}", model("ARM")));
    let run = run("analyze", &mine, "udiv r0, r0, r1", "--cpu Mine");
    assert_eq!(run.status, 0, "{}", run.stderr);
}

fn flags() {
    // Without `s` they set no flags, so the two ALUs are the limit.
    let adds = "adc r0, r0, r1\nadc r2, r2, r3\nadc r4, r4, r5\nadc r6, r6, r7";
    assert_eq!(rate("ARM", adds, "--cpu cortex-a57"), 2.0);
    assert_eq!(rate("ARM", &adds.replace("adc", "adcs"), "--cpu cortex-a57"), 4.0);
    let x86 = |code: &str| rate("X86", code, "--cpu skylake");
    // The carry goes round through three adds of 1 cycle, past the `dec`.
    assert_eq!(x86("adcq %r8, %rax\nadcq %r8, %rbx\nadcq %r8, %rdx\ndecq %rcx"), 3.0);
    // Two chains of two, each through its own flag.
    assert_eq!(x86("adcxq %r8, %rax\nadoxq %r8, %rbx\nadcxq %r8, %rcx\nadoxq %r8, %rdx"), 2.0);
}

fn load_op() {
    for cpu in ["znver4", "skylake"] {
        assert_eq!(rate("X86", &file("code/load_op_chain"), &format!("--cpu {cpu}")), 2.0);
    }
    // Through its address, the chain does pay for the load.
    assert_eq!(rate("X86", "addq (%rax), %rax", "--cpu skylake"), 6.0);
}

fn vectors() {
    let group = file("code/register_group");
    assert_eq!(rate("RISCV", &group, "--cpu sifive-p670"), 12.0);
    assert!(rate("RISCV", &group.replace("fa0, v10", "fa0, v16"), "--cpu sifive-p670") < 6.0);
    for (name, cycles, is_unknown) in [
        ("vsetvl_from_register", 16.0, true),
        ("vsetvli_at_loop_end", 16.0, false),
        ("vsetvli_on_other_path", 2.0, false),
    ] {
        let region = region("RISCV", &file(&format!("code/{name}")), "--cpu sifive-x280 --loops");
        assert_eq!(region["cycles_per_iteration"].as_f64().unwrap().round(), cycles, "{name}");
        assert_eq!(region["code"][0]["is_mode_unknown"] == true, is_unknown, "{name}");
    }
    // With LMUL 2, each writes v8 up to the register that is named, and no further.
    for (writer, last) in [
        ("vwadd.vx v8, v16, a1", 11),
        ("vmseq.vx v8, v16, a1", 8),
        ("vlseg3e32.v v8, (a1)", 13),
        ("vle64.v v8, (a1)", 11),
        ("vnsrl.wx v8, v16, a1", 9),
    ] {
        for read in [last, last + 1] {
            let code =
                format!("vsetvli t0, a0, e32, m2, ta, ma\n# LLVM-MCA-BEGIN\n{writer}\nvmv.x.s a1, v{read}\n");
            let bounds = region("RISCV", &code, "--cpu sifive-p670")["bounds"].take();
            assert_eq!(
                bounds.as_array().unwrap().iter().any(|it| it["kind"] == "chain"),
                read == last,
                "{code}"
            );
        }
    }
}

fn register_lists() {
    let arm = |code: &str, options: &str| region("ARM", code, &format!("--cpu cortex-a57{options}"));
    let cycles = |region: Value| region["cycles_per_iteration"].as_f64().unwrap().round();
    let kernel = "vld1.32 {q0, q1}, [r1]!\nvmul.f32 q1, q1, q15\nvmul.f32 q1, q1, q15";
    assert!(cycles(arm(kernel, "")) < 5.0);
    assert_eq!(cycles(arm(kernel, " --llvm-mca")), 10.0);
    for load in
        ["vldmia r1, {d0-d3}", "vld4.32 {d0-d3}, [r1]", "vldmia r1, {s4-s7}", "vldr d2, [r1]\nvldr d3, [r2]"]
    {
        assert!(cycles(arm(&kernel.replace("vld1.32 {q0, q1}, [r1]!", load), "")) < 6.0, "{load}");
    }
    assert_eq!(cycles(arm(&kernel.replace("q0, q1", "d0-d2"), "")), 10.0);
    // Two multiplies of 5 cycles are a chain, unless the load writes their register.
    for (load, last) in [
        ("vld1.8 {d0-d2}, [r1]", 2),
        ("vld1.64 {d1-d4}, [r1], r2", 4),
        ("vld1.32 {d14-d17}, [r1]", 17),
        ("vld2.16 {d0-d3}, [r1]!", 3),
        ("vld2.32 {d0, d2}, [r1]", 2),
        ("vld3.32 {d0, d2, d4}, [r1]", 4),
        ("vld4.32 {d0-d3}, [r1]", 3),
        ("vldmia r1, {d0-d3}", 3),
    ] {
        for number in [last, last + 1] {
            let multiply = format!("vmul.f32 d{number}, d{number}, d30\n");
            let region = arm(&format!("{load}\n{multiply}{multiply}"), "");
            assert_ne!(region["code"][0]["is_mode_unknown"], true);
            assert_eq!(cycles(region) >= 10.0, number > last, "{load} and d{number}");
        }
    }
    // The chain closes only if the first instruction reads the register.
    for (reader, last) in [
        ("vst1.8 {d0-d2}, [r1]\nvldr d8, [r1]", 2),
        ("vst1.32 {d0-d3}, [r1]\nvldr d8, [r1]", 3),
        ("vst2.32 {d0-d3}, [r1]\nvldr d8, [r1]", 3),
        ("vst4.32 {d0-d3}, [r1]\nvldr d8, [r1]", 3),
        ("vtbl.8 d8, {d0-d2}, d9", 2),
        ("vtbx.8 d8, {d0-d3}, d9", 3),
    ] {
        for number in [last, last + 1] {
            let code =
                format!("{reader}\nvmul.f32 d8, d8, d30\nvmul.f32 d{number}, d8, d30\nvmov.i32 d8, #0");
            assert_eq!(cycles(arm(&code, "")) >= 10.0, number == last, "{code}");
        }
    }
}

fn stack() {
    // Two load ports.
    assert_eq!(rate("X86", "popq %rax\npopq %rbx", "--cpu skylake"), 1.0);
}

fn counters() {
    let code = file("code/amdgpu_wait");
    assert_eq!(rate("AMDGPU", &code, "--cpu gfx900"), 82.0);
}

fn barriers() {
    for (name, target, cpu) in [
        ("acquire_arm", "ARM", "cortex-m85"),
        ("acquire_riscv", "RISCV", "sifive-u74"),
        ("delay_slot_mips", "Mips", "mips32r2"),
        ("it_block", "ARM", "cortex-m7"),
        ("nop_in_delay_slot", "Sparc", "leon3"),
        ("register_group", "RISCV", "sifive-x280"),
        ("register_list", "ARM", "cortex-r52"),
    ] {
        let listing = file(&format!("reordering/{name}"));
        let run = run("simulate", &model(target), &listing, &format!("--schedule --cpu {cpu}"));
        let code = |text: &str| -> Vec<String> {
            let lines = text.lines().filter(|line| !line.starts_with("//"));
            lines.map(|line| line.trim_start_matches([' ', '|']).to_owned()).collect()
        };
        assert_eq!(code(&run.stdout), code(&listing), "{name}: {}", run.stderr);
    }
    let listing = file("reordering/saving_on_one_divider");
    let run = run("simulate", &model("RISCV"), &listing, "--schedule --cpu rocket-rv64");
    assert!(run.stdout.ends_with(": 1 saved\n"), "{run:?}");
}

/// A sample. `docs/architecture.md` has the full sweep.
fn qemu() {
    let mut command = Command::new(repo("tests/llvm/reorder"));
    succeed(
        command.arg(env!("CARGO_BIN_EXE_mdlc")).arg(model("ARM").parent().unwrap()).args(["1", "6", "ARM"]),
    );
}
