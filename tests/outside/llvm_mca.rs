//! `analyze` on an imported target: compiled loops against llvm-mca, and the forms that code can have.
//!
//! Loading a target is slow in a debug build, so each run takes several CPUs and many regions.

use crate::common::{self, Random, Run, Sandbox, succeed};
use crate::llvm_usage::{items, text};
use serde_json::{Value, json};
use std::fmt::Write;
use std::process::Command;

pub const PROGRAMS: [&str; 5] =
    ["clang-19", "llvm-mc-19", "llvm-mca-19", "llvm-objdump-19", "llvm-readelf-19"];
const FUNCTIONS: usize = 12;
const TIMELINE: usize = 3;

struct Target {
    stem: &'static str,
    triple: &'static str,
    clang: &'static str,
    cpus: &'static [&'static str],
    comment: &'static str,
    /// An instruction that waits for its own last result.
    chain: &'static str,
}

const TARGETS: [Target; 4] = [
    Target {
        stem: "X86",
        triple: "x86_64",
        clang: "--target=x86_64-linux-gnu",
        cpus: &["skylake", "znver3", "btver2", "atom"],
        comment: "#",
        chain: "imulq %rax, %rax",
    },
    Target {
        stem: "AArch64",
        triple: "aarch64",
        clang: "--target=aarch64-linux-gnu",
        cpus: &["neoverse-v2", "cortex-a55", "apple-m1", "cortex-a57"],
        comment: "//",
        chain: "mul x0, x0, x0",
    },
    Target {
        stem: "RISCV",
        triple: "riscv64",
        clang: "--target=riscv64-linux-gnu -march=rv64gc",
        cpus: &["sifive-u74", "sifive-p670", "xiangshan-nanhu"],
        comment: "#",
        chain: "mul a0, a0, a0",
    },
    Target {
        stem: "ARM",
        triple: "thumbv7em",
        clang: "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -fno-unroll-loops",
        cpus: &["cortex-m4", "cortex-m7", "cortex-m85", "cortex-a57"],
        comment: "@",
        chain: "mul r0, r0, r0",
    },
];

fn expression(random: &mut Random, depth: usize, is_integer: bool) -> String {
    if depth == 0 {
        return random.pick(&["a[i]", "b[i]", "a[i + 1]", "b[2 * i]", "k", "sum"]).to_owned();
    }
    let operators: &[&str] = if is_integer { &["+", "-", "*", "^", "&", "|"] } else { &["+", "-", "*", "/"] };
    let left = expression(random, depth - 1, is_integer);
    let rest = random.below(depth);
    let right = expression(random, rest, is_integer);
    format!("({left} {} {right})", random.pick(operators))
}

fn functions(random: &mut Random) -> String {
    let mut source = String::new();
    for number in 0..FUNCTIONS {
        let ty = random.pick(&["unsigned", "unsigned long", "unsigned char", "short", "float", "float"]);
        let [stored, summed] = [3, 2].map(|depth| expression(random, depth, ty != "float"));
        _ = writeln!(
            source,
            "{ty} f{number}({ty} *restrict out, {ty} *a, {ty} *b, {ty} k, long n) {{
               {ty} sum = k;
               for (long i = 0; i < n; i++) {{ out[i] = {stored}; sum += {summed}; }}
               return sum;
             }}"
        );
    }
    source
}

struct Bench<'a> {
    target: &'a Target,
    sandbox: &'a Sandbox,
}

/// Does nothing for a target that has no sample. `sandbox` holds its import.
pub fn compare(stem: &str, sandbox: &Sandbox) {
    let Some(target) = TARGETS.iter().find(|target| target.stem == stem) else { return };
    let seed = std::env::var("LLVM_SEED").map_or(1, |seed| seed.parse().unwrap());
    sandbox.write("loops.c", functions(&mut Random(seed)));
    let bench = Bench { target, sandbox };
    bench.tool(&format!("clang-19 {} -O2 -fno-addrsig -S loops.c -o loops.s", target.clang));
    bench.same_as_llvm_mca();
    if stem != "ARM" {
        bench.object_file();
    }
    bench.control_flow();
    if stem == "ARM" {
        bench.return_stays_last();
    }
    if stem == "AArch64" {
        bench.foreign_object();
        bench.what_is_no_instruction();
        bench.macros();
        bench.bad_assembly();
        bench.long_file();
    }
}

impl Bench<'_> {
    fn tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        succeed(Command::new(words.next().unwrap()).args(words).current_dir(self.sandbox.path("")))
    }

    fn run(&self, arguments: &str, threads: usize) -> Run {
        let mut command = common::mdlc();
        command.current_dir(self.sandbox.path("")).env("RAYON_NUM_THREADS", threads.to_string());
        command.args(["analyze", &format!("{}.mdl", self.target.stem), "--json"]);
        common::run(command.args(["--cpu", self.target.cpus[0]]).args(arguments.split_whitespace()))
    }

    fn regions(&self, arguments: &str, threads: usize) -> Vec<Value> {
        let run = self.run(arguments, threads);
        assert_eq!(run.status, 0, "{arguments}\n{}", run.stderr);
        items(&serde_json::from_str::<Value>(&run.stdout).unwrap()["regions"]).to_vec()
    }

    /// The compiler's output, with markers around each loop of one block.
    fn marked(&self) -> String {
        // llvm-mca overlooks a marker after `//`.
        let comment = self.target.comment.replace("//", "#");
        let mut lines: Vec<String> = self.sandbox.read("loops.s").lines().map(str::to_owned).collect();
        let mut block = None;
        for at in 0..lines.len() {
            if lines[at].starts_with(".LBB") {
                block = Some((at, lines[at].split(':').next().unwrap().to_owned()));
            } else if let Some((start, label)) = block.take_if(|(_, label)| lines[at].ends_with(&**label)) {
                lines[start] += &format!("\n{comment} LLVM-MCA-BEGIN {label}");
                lines[at] += &format!("\n{comment} LLVM-MCA-END");
            }
        }
        // These would pin the code to the compiler's CPU.
        lines.retain(|line| !line.starts_with("\t.cpu") && !line.starts_with("\t.fpu"));
        lines.join("\n") + "\n"
    }

    fn same_as_llvm_mca(&self) {
        let Target { stem, triple, cpus, .. } = self.target;
        self.sandbox.write("marked.s", self.marked());
        let others: String = cpus[1..].iter().map(|cpu| format!(" --cpu {cpu}")).collect();
        let all =
            self.regions(&format!("marked.s --llvm-mca --triple {triple} --timeline={TIMELINE}{others}"), 2);
        for (cpu, ours) in cpus.iter().zip(all.chunks(all.len() / cpus.len())) {
            let report = self.tool(&format!(
                "llvm-mca-19 marked.s -mtriple={triple} -mcpu={cpu} -json -resource-pressure=false \
                 -timeline -timeline-max-cycles=0 -timeline-max-iterations={TIMELINE}"
            ));
            let report: Value = serde_json::from_str(&report).unwrap();
            let theirs = items(&report["CodeRegions"]);
            assert!(ours.len() == theirs.len() && ours.len() >= FUNCTIONS / 2, "{cpu}: {} loops", ours.len());
            for (ours, theirs) in ours.iter().zip(theirs) {
                let context = format!("{} on {cpu}: {}", text(&ours["name"]), theirs["Instructions"]);
                let summary = &theirs["SummaryView"];
                assert_eq!(ours["cycles"], summary["TotalCycles"], "{context}");
                assert_eq!(ours["micro_ops"], summary["TotaluOps"], "{context}");
                same_timeline(
                    items(&ours["timeline"]),
                    items(&theirs["TimelineView"]["TimelineInfo"]),
                    &context,
                );
            }
        }
        println!("{stem}: {} runs of a loop agree with llvm-mca", all.len());
    }

    fn object_file(&self) {
        self.tool(&format!("clang-19 {} -c loops.s -o loops.o", self.target.clang));
        let [assembly, object] = ["loops.s", "loops.o"].map(|file| {
            let outline = |region: &Value| {
                let function = text(&region["name"]).split(':').next();
                json!([function, region["instructions"], region["cycles"]])
            };
            self.regions(&format!("{file} --loops"), 2).iter().map(outline).collect::<Vec<_>>()
        });
        assert!(assembly.len() >= FUNCTIONS / 2);
        assert_eq!(object, assembly);
    }

    /// In `f` a cold block jumps back, which is no loop if the return between is known for one.
    fn control_flow(&self) {
        let source = "int g(int);
            int f(int a, int b) { if (__builtin_expect(a > 3, 0)) b = g(b); return g(b) + 1; }
            __attribute__((noinline)) int deep(int n) { return n < 2 ? n : deep(n - 1) / deep(n - 2); }
            int tail(int n) { return deep(n + 1); }
            int list(void **at) { int n = 0; for (; at; at = *at) n++; return n; }";
        self.sandbox.write("flow.c", source);
        let others: &[&str] = match self.target.stem {
            "RISCV" => &["--target=riscv64 -march=rv64g"],
            "ARM" => &["--target=armv7a-none-eabi"],
            _ => &[],
        };
        let triples =
            [self.target.triple, if self.target.stem == "ARM" { "arm" } else { self.target.triple }];
        for (options, triple) in [self.target.clang].iter().chain(others).zip(triples) {
            self.tool(&format!("clang-19 {options} -O2 -fno-addrsig -S flow.c -o flow.s"));
            let cpu = if triple == "arm" { "cortex-a57" } else { self.target.cpus[0] };
            let command = format!(
                "analyze {}.mdl flow.s --loops --json --cpu {cpu} --triple {triple}",
                self.target.stem
            );
            let run = self.sandbox.mdlc(&command);
            let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
            let names: Vec<_> = items(&report["regions"]).iter().map(|it| text(&it["name"])).collect();
            assert!(names.len() == 1 && names[0].starts_with("list"), "{options}: {names:?}");
        }
    }

    fn return_stays_last(&self) {
        let work = "MUL R0, R1, R2, 14, _, _\nADDri R0, R0, 1, 14, _, _\n";
        self.sandbox.write("pop.s", format!("{work}LDMIA_UPD SP, SP, 14, _, R4, PC\n"));
        let run = self.sandbox.mdlc("simulate ARM.mdl pop.s --cpu cortex-r52 --schedule");
        assert!(run.stdout.find("LDMIA_UPD") > run.stdout.find("ADDri") && run.status == 0, "{run:#?}");
    }

    /// These bytes are also an instruction of AArch64.
    fn foreign_object(&self) {
        self.sandbox.write("other.s", ".inst 0x9b007c00\n");
        self.tool("llvm-mc-19 -triple arm -filetype obj other.s -o other.o");
        let run = self.run("other.o", 2);
        assert!(
            run.status == 2 && run.stderr.contains("is `elf32-littlearm` code, not `aarch64`"),
            "{run:#?}"
        );
    }

    fn what_is_no_instruction(&self) {
        let chain = self.target.chain;
        // The word is a `mul`, and runs.
        for (line, count) in [(".word 0x9b007c00", 300), (".data\n.ascii \"// LLVM-MCA-BEGIN\"\n.text", 200)]
        {
            self.sandbox.write("data.s", format!("{chain}\n{line}\n{chain}\n"));
            let run = self.run("data.s", 2);
            assert!(
                run.stderr.is_empty() && run.stdout.contains(&format!("\"instructions\":{count}")),
                "{run:#?}"
            );
        }
    }

    fn macros(&self) {
        let Target { comment, chain, .. } = self.target;
        let begin = format!("{comment} LLVM-MCA-BEGIN");
        let end = format!("{comment} LLVM-MCA-END");
        let definition = format!(".macro twice\n{chain}\n{chain}\n.endm");
        let bodies = ["twice".to_owned(), format!(".rept 2\n{chain}\n.endr"), format!("{chain}\n{chain}")];
        let regions = bodies.map(|body| format!("{begin}\n{body}\n{end}\n")).concat();
        self.sandbox.write("macros.s", format!("{definition}\n{regions}"));
        let regions = self.regions("macros.s", 2);
        assert_eq!(regions.len(), 3);
        for region in &regions {
            assert_eq!((&region["instructions"], &region["cycles"]), (&json!(200), &regions[2]["cycles"]));
        }
        assert_eq!(regions[0]["code"][1]["line"], 3);
    }

    fn bad_assembly(&self) {
        self.sandbox
            .write("bad.s", format!("{0}\r\n# 40 \"bad.S\"\r\nfrobnicate 1\r\n{0}\r\n", self.target.chain));
        let run = self.run("bad.s", 2);
        let is_placed = run.stderr.contains("error[invalid-assembly]") && run.stderr.contains("bad.s:3:1");
        assert!(run.status == 1 && is_placed, "{run:#?}");
    }

    /// It is long enough to be shared among three runs of `llvm-mc`.
    fn long_file(&self) {
        let Target { comment, chain, .. } = self.target;
        let mut code = String::new();
        for number in 0..300 {
            let body = format!("{chain}\n").repeat(1 + number % 5) + &"\n".repeat(30);
            _ = writeln!(
                code,
                "{comment} LLVM-MCA-BEGIN r{number}\nat{number}: {body}{comment} LLVM-MCA-END"
            );
        }
        self.sandbox.write("long.s", &code);
        let alone = self.regions("long.s --iterations 5", 1);
        assert!(alone.len() == 300 && alone == self.regions("long.s --iterations 5", 3));
        // A directive has the file assembled whole.
        self.sandbox.write("long.s", format!("{code}.text\n"));
        assert!(alone == self.regions("long.s --iterations 5", 1));
        self.sandbox.write("long.s", format!("{code}at7:\n"));
        assert!(self.run("long.s", 1).stderr.contains("already defined"));
    }
}

fn same_timeline(ours: &[Value], theirs: &[Value], context: &str) {
    assert_eq!(ours.len(), theirs.len(), "{context}");
    for (number, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        let mut expected = json!({
            "dispatch": theirs["CycleDispatched"],
            "issue": theirs["CycleIssued"],
            "finish": theirs["CycleExecuted"],
            "retire": theirs["CycleRetired"],
        });
        // In order, llvm-mca never retires one that finishes while a wide instruction is paid for.
        if expected["retire"] == 0 {
            expected["retire"] = ours["retire"].clone();
        }
        assert_eq!(*ours, expected, "instruction {number} of {context}");
    }
}
