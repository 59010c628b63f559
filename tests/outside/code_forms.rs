//! Code in each form that people have it in. Each file of `tests/code` starts with its right result.

use crate::common::{self, Run, Sandbox, repo, succeed};
use crate::llvm_targets::{model, with_source};
use crate::real_code::slow;
use libtest_mimic::Trial;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 19] = [
        ("text_and_object", text_and_object),
        ("preprocessor", preprocessor),
        ("markers", markers),
        ("functions", functions),
        ("names", names),
        ("far_jumps", far_jumps),
        ("dumps", dumps),
        ("dumps_by_symbol", dumps_by_symbol),
        ("retouched_dumps", retouched_dumps),
        ("fills", fills),
        ("detached_debug_file", detached_debug_file),
        ("failures", failures),
        ("calls_and_source_code", calls_and_source_code),
        ("long_plain_list", long_plain_list),
        ("compiled", compiled),
        ("written_model", written_model),
        ("kernels::x86", || kernels(X86, &["gcc", "clang-19"], &["", "-masm=intel"], "objdump")),
        ("kernels::aarch64", || {
            kernels(AARCH64, &["aarch64-linux-gnu-gcc", "clang-19"], &[""], "aarch64-linux-gnu-objdump")
        }),
        ("kernels::riscv", || {
            kernels(
                RISCV,
                &["riscv64-linux-gnu-gcc", "clang-19"],
                &["-mno-relax"],
                "riscv64-linux-gnu-objdump",
            )
        }),
    ];
    let quick = tests.into_iter().map(|(name, test)| with_source(format!("code_forms::{name}"), test));
    quick.chain([slow(with_source("code_forms::gpu_kernel".into(), gpu_kernel))]).collect()
}

#[derive(Clone, Copy)]
struct Machine {
    target: &'static str,
    triple: &'static str,
    options: &'static str,
}

const X86: Machine = Machine { target: "X86", triple: "x86_64", options: "--cpu skylake" };
const AARCH64: Machine = Machine { target: "AArch64", triple: "aarch64", options: "--cpu neoverse-v2" };
const RISCV: Machine = Machine { target: "RISCV", triple: "riscv64", options: "--cpu sifive-u74" };

fn case(name: &str) -> PathBuf {
    repo("tests/code").join(name)
}

impl Machine {
    fn run(self, code: &Path, options: &str) -> Run {
        let mut command = common::mdlc();
        command.current_dir(case("")).arg("analyze").arg(model(self.target)).arg(code);
        common::run(command.args(self.options.split(' ')).args(options.split_whitespace()))
    }

    fn regions(self, code: &Path, options: &str) -> Vec<Value> {
        regions(&self.run(code, &format!("--json {options}")))
    }

    /// The mnemonics of each loop.
    fn loops(self, code: &Path, options: &str) -> Vec<String> {
        let mnemonics = |region: &Value| {
            let texts = region["code"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap());
            texts.map(|text| text.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
        };
        self.regions(code, &format!("--loops {options}")).iter().map(mnemonics).collect()
    }

    fn assemble(self, sandbox: &Sandbox, code: &Path, attributes: &str) -> PathBuf {
        let mut command = Command::new("llvm-mc-19");
        command.args([
            "--filetype=obj",
            &format!("--triple={}", self.triple),
            &format!("--mattr={attributes}"),
        ]);
        succeed(command.arg(code).arg("-o").arg(sandbox.path("code.o")));
        sandbox.path("code.o")
    }
}

fn regions(run: &Run) -> Vec<Value> {
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_json::from_str::<Value>(&run.stdout).unwrap()["regions"].as_array().unwrap().clone()
}

/// The number of instructions and the cycles of each.
fn figures(regions: &[Value]) -> Vec<[u64; 2]> {
    regions.iter().map(|it| ["instructions", "cycles"].map(|key| it[key].as_u64().unwrap())).collect()
}

fn text_and_object() {
    let sandbox = Sandbox::new();
    let big_arm = Machine { target: "ARM", triple: "armebv7", options: "--cpu cortex-a57 --triple armebv7" };
    let without_sve = Machine { options: "--cpu cortex-a57", ..AARCH64 };
    for (machine, name, attributes, loops) in [
        (big_arm, "big_endian.s", "", &["add mul subs bne"][..]),
        (X86, "encoded_byte.s", "", &["imulq decl jne"]),
        (X86, "encoded_entry.s", "", &["addb decb jne"]),
        (RISCV, "encoded_insn.s", "+m", &["addi mul bne"]),
        (AARCH64, "encoded_inst.s", "", &["add mul subs b.ne"]),
        (RISCV, "encoded_word.s", "+m", &["mul addi bne"]),
        (without_sve, "foreign_outside_loop.s", "+sve", &["add subs b.ne"]),
        (X86, "lock_prefix.s", "", &["lock decl jne"]),
        (X86, "push_section.s", "", &["movl addl decl jne"]),
        (X86, "same_section_name.s", "", &["addq decl jne", "imulq incq decl jne"]),
    ] {
        let forms = [case(name), machine.assemble(&sandbox, &case(name), attributes)];
        for form in &forms {
            assert_eq!(machine.loops(form, ""), loops, "{name} as {form:?}");
        }
        let [text, object] = forms.map(|form| figures(&machine.regions(&form, "--loops")));
        assert_eq!(text, object, "{name}");
    }
    assert_eq!(X86.loops(&case("intel_bare.s"), ""), ["movl imull addl addq cmpq jne"]);
    assert_eq!(X86.loops(&case("gnu_objdump.txt"), ""), ["addl addq cmpq jne"]);
    assert_eq!(AARCH64.loops(&case("llvm_objdump.txt"), ""), ["ldr add cmp b.ne"]);
    let mips = Machine { target: "Mips", triple: "mips", options: "--cpu mips32r2" };
    assert_eq!(figures(&mips.regions(&case("mips_rdhwr.s"), ""))[0][0], 200);
}

fn gpu_kernel() {
    let gpu =
        Machine { target: "AMDGPU", triple: "amdgcn", options: "--cpu gfx1010 --triple amdgcn-amd-amdhsa" };
    assert_eq!(figures(&gpu.regions(&case("amdgpu_kernel.s"), "--loops"))[0][0], 400);
}

fn preprocessor() {
    assert_eq!(X86.loops(&case("dead_branch.S"), ""), ["addq decl jne"]);
    for (options, mnemonics) in [
        ("", "lw add addi bne"),
        ("--define SQUARE", "lw mul add addi bne"),
        ("--define UNROLL=2", "lw add addi lw add addi bne"),
    ] {
        assert_eq!(RISCV.loops(&case("preprocessed.S"), &format!("-I include {options}")), [mnemonics]);
    }
    let run = RISCV.run(&case("preprocessed.S"), "");
    assert!(
        run.status != 0 && run.stderr.contains("preprocessed.S:3:") && run.stderr.contains("step.h"),
        "{run:?}"
    );
    let sandbox = Sandbox::new();
    let run =
        RISCV.run(&sandbox.write("bad.S", "#define A \\\n  a0\n/* two\nlines */\nadd A, A, nine\n"), "");
    assert!(run.status == 1 && run.stderr.contains("bad.S:5:"), "{run:?}");
}

fn markers() {
    let x280 = Machine { options: "--cpu sifive-x280", ..RISCV };
    let cycles = |options| {
        figures(&x280.regions(&case("lmul_comments.s"), options)).iter().map(|it| it[1]).collect::<Vec<_>>()
    };
    assert_eq!(cycles("--llvm-mca"), [24_100, 96_100, 45_700]);
    assert!(cycles("").iter().zip([24_100, 96_100, 45_700]).all(|(own, theirs)| own.abs_diff(theirs) <= 200));
    let sandbox = Sandbox::new();
    let iaca = |number| format!("movl ${number}, %ebx\n.byte 100, 103, 144\n");
    for [begin, end] in [[iaca(111), iaca(222)], ["# OSACA-BEGIN\n".into(), "# OSACA-END\n".into()]] {
        let code = sandbox.write("code.s", format!("nop\n{begin}imulq %rax, %rax\n{end}nop\n"));
        assert_eq!(figures(&X86.regions(&code, "")), [[100, 303]], "{begin}");
    }
}

fn functions() {
    let sandbox = Sandbox::new();
    for code in [case("two_functions.s"), X86.assemble(&sandbox, &case("two_functions.s"), "")] {
        assert_eq!(figures(&X86.regions(&code, "--function scale"))[0][0], 700);
        assert_eq!(X86.loops(&code, "--function scale"), ["imull incq cmpq jne"]);
        let run = X86.run(&code, "--function scales");
        assert!(run.status != 0 && run.stderr.contains("no function `scales`"), "{run:?}");
    }
    let code = sandbox.write("code.s", "\"a b\":\nincq %rax\njne \"a b\"\nretq\n");
    assert_eq!(X86.loops(&code, ""), ["incq jne"]);
    let code = sandbox.write("code.s", "_ZN4math3dotEPfi:\nnop\nretq\nother:\nretq\n");
    for name in ["dot", "math::dot", "math::dot(float*,int)", "_ZN4math3dotEPfi"] {
        assert_eq!(figures(&X86.regions(&code, &format!("--function {name}")))[0][0], 200);
    }
    let code = sandbox.write("code.s", "_ZN1n1VIlE4prodEv:\nnop\nretq\n_ZN1n3dotIlEET_v:\nretq\n");
    for (name, count) in [("prod", 200), ("n::V::prod", 200), ("dot<long>", 100), ("n::dot", 100)] {
        assert_eq!(figures(&X86.regions(&code, &format!("--function {name}")))[0][0], count, "{name}");
    }
}

fn names() {
    let entry = case("encoded_entry.s");
    assert_eq!(figures(&X86.regions(&entry, "--function f"))[0][0], 500);
    assert_eq!(figures(&X86.regions(&entry, ""))[0][0], 600);
    let sandbox = Sandbox::new();
    let name = "f".repeat(70);
    let code = format!(".macro spin\n7: decl %eax\njne 7b\n.endm\n{name}:\n1: je 1f\nnop\n1: jne 1b\nspin\n");
    let code = sandbox.write("code.s", code);
    assert_eq!(X86.regions(&code, "")[0]["code"][0]["text"], "je 1f");
    let loops = X86.regions(&code, "--loops");
    assert_eq!(loops[0]["name"], format!("{name}:1"));
    assert_eq!(loops[0]["code"][0]["text"], "jne 1b");
    assert_eq!(loops[1]["name"], format!("{name}:7"));
    assert!(X86.run(&code, "--loops").stdout.contains(&format!("\n{}...  ", &name[..57])));
}

fn far_jumps() {
    let sandbox = Sandbox::new();
    for jump in ["call g", "call t0, g", "tail g@plt # last", "jump g, t2", "nop; 1: tail g"] {
        let code = sandbox.write("code.s", format!("f:\n{jump}\n"));
        let object = RISCV.assemble(&sandbox, &code, "");
        assert_eq!(figures(&RISCV.regions(&code, "")), figures(&RISCV.regions(&object, "")), "{jump}");
    }
    let code = sandbox.write("code.s", ".macro jump a, b\nmv \\a, \\b\n.endm\njump a0, a1\n");
    assert_eq!(figures(&RISCV.regions(&code, ""))[0][0], 100);
}

/// With and without the encodings, and with any line ends.
fn dumps() {
    let sandbox = Sandbox::new();
    for (machine, code, gnu_objdump, mnemonics) in [
        (X86, "f: nop\n1: addb %bl, %al\nadcb %bl, %cl\ndecb %dl\njne 1b", "objdump", "addb adcb decb jne"),
        (AARCH64, "f: nop\n1: fabd d0, d0, d1\nb.ne 1b", "aarch64-linux-gnu-objdump", "fabd b.ne"),
    ] {
        let object = machine.assemble(&sandbox, &sandbox.write("code.s", code), "");
        assert_eq!(machine.loops(&object, ""), [mnemonics]);
        for program in [gnu_objdump, "llvm-objdump-19"] {
            for (option, end) in [("-r", "\r"), ("--no-show-raw-insn", "\r\n")] {
                let text = succeed(Command::new(program).args(["-d", option]).arg(&object));
                let dump = sandbox.write("dump", text.replace('\n', end));
                assert_eq!(machine.loops(&dump, ""), [mnemonics], "{text}");
            }
        }
    }
}

/// `f` ends in a call that does not return, and `h` and `k` have labels of their own after one that does.
fn dumps_by_symbol() {
    let sandbox = Sandbox::new();
    let code = "f: pushq %rax\ncallq abort\n.p2align 4\ng: nop\n1: imulq %rax, %rax\njne 1b\nretq\n\
        h: nop\n1: callq abort\ninner: decl %eax\njne 1b\nretq\n\
        k: callq abort\nagain: incl %eax\njne again\nretq";
    let object = X86.assemble(&sandbox, &sandbox.write("code.s", code), "");
    for (program, option) in
        [("objdump", "-r"), ("objdump", "--no-addresses"), ("llvm-objdump-19", "--symbolize-operands")]
    {
        let dump = sandbox.write("dump", succeed(Command::new(program).args(["-dr", option]).arg(&object)));
        assert_eq!(X86.loops(&dump, "--function g"), ["imulq jne"], "{option}");
        assert_eq!(X86.loops(&dump, "--function h"), ["callq decl jne"], "{option}");
        assert_eq!(X86.loops(&dump, "--function k"), ["incl jne"], "{option}");
    }
}

fn retouched_dumps() {
    let sandbox = Sandbox::new();
    let object = X86.assemble(&sandbox, &case("same_section_name.s"), "");
    let text = succeed(Command::new("objdump").arg("-dr").arg(&object));
    let translated = text.replace("Disassembly of section", "Désassemblage de la section");
    for text in [translated, text.replace(' ', "\u{a0}"), text.replace("jne", "\x1b[33mjne\x1b[0m")] {
        assert_eq!(X86.loops(&sandbox.write("dump", text), ""), ["addq decl jne", "imulq incq decl jne"]);
    }
}

fn fills() {
    let sandbox = Sandbox::new();
    for (machine, fill, mnemonics) in [
        (AARCH64, "1: .fill 2, 4, 0x9b007c00\nb.ne 1b\nret\n.zero 64, 1", "mul mul b.ne"),
        (X86, "1: .skip 2, 0x90\n.nops 3\njne 1b", "nop nop nopl jne"),
    ] {
        let code = sandbox.write("code.s", format!("f: nop\n{}\n", fill.replace("1: ", "1:\n")));
        for form in [machine.assemble(&sandbox, &code, ""), code] {
            assert_eq!(machine.loops(&form, ""), [mnemonics], "{form:?}");
        }
    }
}

/// The system's libraries are stripped. Where their debug files are installed, those have no code.
fn detached_debug_file() {
    let library = succeed(Command::new("gcc").arg("-print-file-name=libutil.so.1"));
    assert!(!X86.regions(Path::new(library.trim()), "").is_empty());
}

/// Each distinct statement is assembled once, and `movprfx` must then still have its own follower.
fn long_plain_list() {
    let sandbox = Sandbox::new();
    let block = "movprfx z0, z1\nadd z0.s, p0/m, z0.s, z2.s\nadd x0, x0, x1\nmovprfx z0, z1\nmul z0.s, p0/m, z0.s, z2.s\n";
    let region = format!("// LLVM-MCA-BEGIN\n{block}// LLVM-MCA-END\n");
    let short = AARCH64.regions(&sandbox.write("short.s", &region), "");
    let long = AARCH64.regions(&sandbox.write("long.s", region.repeat(500)), "");
    let opcodes = |region: &Value| {
        region["code"].as_array().unwrap().iter().map(|it| it["opcode"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(opcodes(&short[0]), ["MOVPRFX_ZZ", "ADD_ZPmZ_S", "ADDXrs", "MOVPRFX_ZZ", "MUL_ZPmZ_S"]);
    assert_eq!(long.len(), 500);
    assert!(long.iter().all(|it| opcodes(it) == opcodes(&short[0]) && it["cycles"] == short[0]["cycles"]));
    assert_eq!(long[499]["code"][4]["line"], 499 * 7 + 6);

    let stray = region.repeat(500) + "movprfx z0, z1\nadd x0, x0, x1\n";
    let run = AARCH64.run(&sandbox.write("stray.s", stray), "");
    assert!(run.status == 1 && run.stderr.contains("stray.s:3502:"), "{run:?}");
}

fn calls_and_source_code() {
    let sandbox = Sandbox::new();
    let code = sandbox.write("code.s", "again:\nincq %r15\ncallq sinf\njne again\n");
    assert_eq!(X86.regions(&code, "--loops")[0]["call_line"], 3);
    let run = X86.run(&code, "--loops");
    assert!(
        run.stdout.contains("Line 3 is a call") && run.stdout.lines().nth(1).unwrap().contains('+'),
        "{run:?}"
    );
    let run = X86.run(&sandbox.write("code.c", "int zero(void) { return 0; }\n"), "");
    assert!(run.status == 2 && run.stderr.contains("code.c` is source code"), "{run:?}");
}

fn failures() {
    let sandbox = Sandbox::new();
    let code = sandbox.write("code.s", "wide:\nptrue p0.s\nb wide\nplain:\nadd x0, x0, x1\nb plain\n");
    let run = Machine { options: "--cpu cortex-a57", ..AARCH64 }.run(&code, "--loops");
    assert!(
        run.status == 1 && run.stderr.contains("code.s:2:") && run.stdout.starts_with("function"),
        "{run:?}"
    );
    assert!(
        run.stdout.contains("1 region failed:\n  wide (line 2)") && run.stdout.contains("plain"),
        "{run:?}"
    );
}

fn compile(sandbox: &Sandbox, compiler: &str, source: &str, flags: &str, output: &str) -> PathBuf {
    succeed(
        Command::new(compiler)
            .args(flags.split_whitespace())
            .arg(case(source))
            .arg("-o")
            .arg(sandbox.path(output)),
    );
    sandbox.path(output)
}

fn compiled() {
    let sandbox = Sandbox::new();
    for (compiler, source, plain, other) in
        [("clang-19", "float_sum.c", "-O1", "-g"), ("gcc", "intel_gcc.c", "-O2", "-masm=intel")]
    {
        let loops = |flags: &str| {
            X86.loops(&compile(&sandbox, compiler, source, &format!("-S {plain} {flags}"), "a.s"), "")
        };
        assert_eq!(loops(other), loops(""));
    }
    for (flag, output) in [("-S", "a.s"), ("-c", "a.o")] {
        let code = compile(&sandbox, "clang-19", "float_sum.c", &format!("-O1 -g {flag}"), output);
        assert!(X86.regions(&code, "--loops")[0]["source"].as_str().unwrap().ends_with("float_sum.c:5"));
    }
}

fn written_model() {
    let sandbox = Sandbox::new();
    let listing = "LW x13, x8, 0\nLW x14, x11, 0\nMUL x13, x14, x13\nADD x10, x13, x10\nADDI x11, x11, 4\nADDI x8, x8, 4\nBNE x11, x12, loop";
    for (description, cpu) in [("out_of_order", "Quad"), ("riscv", "E31")] {
        let figures = |code: &Path, options: &[&str]| {
            let mut command = common::mdlc();
            command.arg("analyze").arg(repo(&format!("targets/{description}.mdl"))).arg(code);
            figures(&regions(&common::run(command.args(["--json", "--cpu", cpu]).args(options))))
        };
        let expected = figures(&sandbox.write("listing", listing), &[]);
        for (flags, output) in [("-S -march=rv32im", "a.s"), ("-S", "b.s"), ("-c", "a.o")] {
            let code = compile(
                &sandbox,
                "clang-19",
                "hand_written_model.c",
                &format!("--target=riscv32 -O1 {flags}"),
                output,
            );
            assert_eq!(figures(&code, &["--loops"]), expected, "{flags}");
        }
    }
}

/// Assembly, its object and both dumps of that give the same loops and cycles. Each compiler takes turns with `-g`,
/// unless `ALL_FORMS` is set.
fn kernels(machine: Machine, compilers: &[&str], variants: &[&str], gnu_objdump: &str) {
    let sandbox = Sandbox::new();
    let mut turn = 0;
    for compiler in compilers {
        let target = if compiler.starts_with("clang") {
            format!("--target={}-linux-gnu", machine.triple)
        } else {
            String::new()
        };
        for (variant, debug) in variants.iter().flat_map(|variant| [(variant, ""), (variant, "-g")]) {
            turn += 1;
            if turn % 4 > 1 && std::env::var_os("ALL_FORMS").is_none() {
                continue;
            }
            let flags = format!("{target} -O2 {variant} {debug}");
            let assembly = compile(&sandbox, compiler, "kernels.c", &format!("-S {flags}"), "k.s");
            let object = compile(&sandbox, compiler, "kernels.c", &format!("-c {flags}"), "k.o");
            let dump = |program: &str| {
                sandbox.write(program, succeed(Command::new(program).arg("-dr").arg(&object)))
            };
            let expected = figures(&machine.regions(&assembly, "--loops"));
            assert!(expected.len() >= 30, "{compiler} {flags}: {expected:?}");
            for form in [dump("llvm-objdump-19"), dump(gnu_objdump), object.clone()] {
                assert_eq!(
                    figures(&machine.regions(&form, "--loops")),
                    expected,
                    "{compiler} {flags}: {form:?}"
                );
            }
        }
    }
}
