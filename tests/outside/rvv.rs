//! Compiles GEMM kernels with clang on both sides of the register limit, and compares `budget`,
//! `spills` and the compiler's own remarks.

use crate::common::{Sandbox, succeed};
use libtest_mimic::Trial;
use serde_json::Value;
use std::process::Command;

/// Rows, LMUL, whether B is loaded under a mask, the bias, and the verdict.
type Kernel = (u32, u32, bool, &'static str, &'static str);

const KERNELS: [Kernel; 8] = [
    (4, 2, true, "used", "fits"),
    (7, 4, false, "none", "fits"),
    (8, 4, false, "none", "spills in the loop"),
    (3, 8, false, "none", "fits"),
    (3, 8, true, "none", "spills in the loop"),
    (6, 4, false, "across", "fits"),
    (7, 4, false, "across", "spills outside the loop"),
    (7, 4, false, "used", "spills in the loop"),
];

const GNU: &str = "riscv64-linux-gnu-objdump";
const FORMS: [(&str, &str); 13] = [
    ("llvm-objdump-19", "-d"),
    ("llvm-objdump-19", "-dCr --no-show-raw-insn"),
    ("llvm-objdump-19", "-dC --no-leading-addr"),
    ("llvm-objdump-19", "-dSl -M no-aliases"),
    ("llvm-objdump-19", "-dC -M numeric --no-print-imm-hex"),
    (GNU, "-d"),
    (GNU, "-dCF"),
    (GNU, "-dCrw"),
    (GNU, "-dC --visualize-jumps=extended-color --disassembler-color=on"),
    (GNU, "-dC --prefix-addresses"),
    (GNU, "-dC --no-addresses"),
    (GNU, "-dCSl"),
    (GNU, "-dx -M no-aliases,numeric --insn-width=2"),
];

pub fn trials() -> Vec<Trial> {
    let trial = |kernel: Kernel| {
        let name = format!(
            "rvv::{}_rows_m{}_{}_bias_{}",
            kernel.0,
            kernel.1,
            if kernel.2 { "masked" } else { "unmasked" },
            kernel.3
        );
        crate::trial(name, &["clang-19", "llvm-objdump-19", GNU], move || check(kernel))
    };
    KERNELS.map(trial).into()
}

fn source((rows, lmul, masked, bias, _): Kernel) -> String {
    let (ty, each) =
        (format!("f32m{lmul}"), |line: &dyn Fn(u32) -> String| (0..rows).map(line).collect::<String>());
    let when = |condition: bool, text: String| if condition { text } else { String::new() };
    let ratio = 32 / lmul;
    [
        "#include <riscv_vector.h>\nvoid kernel(size_t k, const float *a, const float *b, float *c, float *extra, unsigned n) {\n".to_owned(),
        format!("size_t vl = __riscv_vsetvlmax_e32m{lmul}();\n"),
        when(masked, format!("vbool{ratio}_t mask = __riscv_vmsltu(__riscv_vid_v_u32m{lmul}(vl), n, vl);\n")),
        // The barrier keeps the load ahead of the loop.
        when(bias != "none", format!("vfloat32m{lmul}_t bias = __riscv_vle32_v_{ty}(extra, vl); __asm__ volatile(\"\" ::: \"memory\");\n")),
        each(&|row| format!("vfloat32m{lmul}_t sum{row} = __riscv_vfmv_v_f_{ty}(0, vl);\n")),
        "#pragma clang loop unroll(disable)\ndo {\n".to_owned(),
        format!("vfloat32m{lmul}_t row = __riscv_vle32_v_{ty}{}b, vl);\n", if masked { "_m(mask, " } else { "(" }),
        when(bias == "used", "row = __riscv_vfadd(row, bias, vl);\n".to_owned()),
        each(&|row| format!("sum{row} = __riscv_vfmacc(sum{row}, a[{row}], row, vl);\n")),
        format!("a += {rows}; b += vl; }} while (--k);\n"),
        each(&|row| format!("__riscv_vse32(c + {row} * vl, {}, vl);\n", if bias == "across" { format!("__riscv_vfadd(sum{row}, bias, vl)") } else { format!("sum{row}") })),
        "}\n".to_owned(),
    ]
    .concat()
}

fn check(kernel: Kernel) {
    let ((rows, lmul, masked, bias, verdict), sandbox) = (kernel, Sandbox::new());
    let input = sandbox.write("k.c", source(kernel));
    for (stage, output) in [("-S", "k.s"), ("-c", "k.o")] {
        let flags = [
            "--target=riscv64",
            "-march=rv64gcv",
            "-O2",
            "-mno-relax",
            "-ffreestanding",
            "-xc++",
            "-g1",
            stage,
            "-o",
        ];
        succeed(Command::new("clang-19").args(flags).arg(sandbox.path(output)).arg(&input));
    }
    let mut listings = vec!["k.s".to_owned(), "k.o".to_owned()];
    for (program, options) in FORMS {
        listings.push(format!("{program}{}", options.replace(' ', "")));
        let listing = succeed(Command::new(program).args(options.split(' ')).arg(sandbox.path("k.o")));
        sandbox.write(&listings[listings.len() - 1], listing);
    }
    let json = |command: &str| serde_json::from_str::<Value>(&sandbox.mdlc(command).stdout).unwrap();
    let settings = format!(
        "--lmul m{lmul} --tile {rows}x{} --masks {} --bias {bias} --broadcast vf",
        8 * lmul,
        u8::from(masked)
    );
    assert_eq!(json(&format!("budget --json --vlen 256 {settings}"))["verdict"], verdict);

    // The compiler marks its spills, and the header of its one loop, which ends at the next branch.
    let assembly = sandbox.read("k.s");
    let (before, rest) = assembly.split_once("Inner Loop Header").unwrap();
    let (body, after) = rest.split_once("\tbne").unwrap();
    let remarks = |text: &str| {
        ["Spill", "Reload"].map(|kind| text.matches(&format!("Unknown-size Folded {kind}")).count())
    };
    let (inner, outside) = (remarks(body), remarks(&format!("{before}{after}")));
    let compiled = if inner != [0, 0] {
        "spills in the loop"
    } else if outside != [0, 0] {
        "spills outside the loop"
    } else {
        "fits"
    };
    assert_eq!(compiled, verdict, "{assembly}");
    for listing in listings {
        let function = json(&format!("spills --json {listing}"))["functions"][0].take();
        let counts =
            |place: &str| ["spills", "reloads"].map(|kind| function[place][kind].as_u64().unwrap() as usize);
        assert_eq!(
            (counts("inner"), counts("outside"), &function["loops"][0]["masked"]),
            (inner, outside, &Value::Bool(masked)),
            "{listing}"
        );
        assert_eq!(function["loops_known"], true, "{listing}");
    }
}
