//! LLVM's real targets, imported and judged by the tables that are compiled into LLVM 19.
//! `tests/llvm/set-up` fetches what these tests need.

use crate::common::{self, Sandbox, succeed};
use crate::llvm_tables::{Class, Tables};
use crate::llvm_usage::{self, Compiled, items, same_but_for_names, text};
use crate::{llvm_facts, llvm_mca, trial, trial_unless};
use libtest_mimic::Trial;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

const PAIRS: usize = 20_000;

#[derive(Clone, Copy)]
struct Target {
    folder: &'static str,
    stem: &'static str,
    triple: &'static str,
}

/// The slowest come first, so that the threads finish together.
const TARGETS: [Target; 9] = [
    Target { folder: "X86", stem: "X86", triple: "x86_64" },
    Target { folder: "RISCV", stem: "RISCV", triple: "riscv64" },
    Target { folder: "AArch64", stem: "AArch64", triple: "aarch64" },
    Target { folder: "Hexagon", stem: "Hexagon", triple: "hexagon" },
    Target { folder: "ARM", stem: "ARM", triple: "arm" },
    Target { folder: "PowerPC", stem: "PPC", triple: "powerpc64" },
    Target { folder: "SystemZ", stem: "SystemZ", triple: "s390x" },
    Target { folder: "Mips", stem: "Mips", triple: "mips" },
    Target { folder: "Sparc", stem: "Sparc", triple: "sparc" },
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for target in TARGETS {
        trials.push(with_source(format!("llvm_targets::tables::{}", target.folder), move || {
            same_tables(target)
        }));
        if target.folder == "SystemZ" {
            trials.push(with_source("llvm_targets::round_trip::z13".into(), move || {
                round_trip(target, Some("z13"))
            }));
        }
        if ["RISCV", "AArch64", "X86", "SystemZ", "Mips"].contains(&target.folder) {
            let sweep = with_source(format!("llvm_targets::sweep::{}", target.folder), move || {
                round_trip(target, std::env::var("LLVM_CPU").ok().as_deref())
            });
            trials.push(sweep.with_kind("slow").with_ignored_flag(true));
        }
    }
    trials
}

pub fn with_source(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    match std::env::var_os("LLVM_SRC") {
        Some(_) => trial(
            name,
            &[&["llvm-tblgen-19", "llvm-config-19", "c++", "gcc"], &llvm_mca::PROGRAMS[..]].concat(),
            test,
        ),
        None => trial_unless(name, Some("needs LLVM_SRC from tests/llvm/set-up".into()), test),
    }
}

pub fn source(path: &str) -> PathBuf {
    let root = std::env::var_os("LLVM_SRC").expect("export LLVM_SRC=$(tests/llvm/set-up)");
    std::path::absolute(Path::new(&root).join(path)).unwrap()
}

/// The model of the target in this folder of `lib/Target`. It is imported once for all tests, so they must not change it.
pub fn model(target: &'static str) -> PathBuf {
    static IMPORTS: Mutex<BTreeMap<&str, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let stem = TARGETS.iter().find(|it| it.folder == target).map_or(target, |it| it.stem);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("imports").join(target);
    let once = IMPORTS.lock().unwrap().entry(target).or_default().clone();
    once.get_or_init(|| {
        _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        let mut command = common::mdlc();
        command.args(["import", "--tblgen", "llvm-tblgen-19", "-I"]).arg(source("include"));
        succeed(command.arg(source(&format!("lib/Target/{target}/{stem}.td"))).arg("-o").arg(&folder));
    });
    folder.join(format!("{stem}.mdl"))
}

static JUDGE: LazyLock<PathBuf> = LazyLock::new(|| build("judge"));
static FACTS: LazyLock<PathBuf> = LazyLock::new(|| build("facts"));

/// Links a program of `tests/llvm` against LLVM.
fn build(name: &str) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("llvm-{name}"));
    let flags = succeed(Command::new("llvm-config-19").args(["--cxxflags", "--ldflags", "--libs"]));
    let mut compiler = Command::new("c++");
    succeed(
        compiler
            .arg(common::repo(&format!("tests/llvm/{name}.cpp")))
            .args(flags.split_whitespace())
            .arg("-o")
            .arg(&program),
    );
    program
}

impl Target {
    fn folder(self) -> PathBuf {
        source(&format!("lib/Target/{}", self.folder))
    }

    /// A copy of the shared import, which a test may add to.
    fn import(self) -> Sandbox {
        let sandbox = Sandbox::new();
        for entry in std::fs::read_dir(model(self.folder).parent().unwrap()).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), sandbox.path("").join(entry.file_name())).unwrap();
        }
        sandbox
    }

    /// Runs a command on the imported model.
    fn mdlc(self, sandbox: &Sandbox, command: &str) -> String {
        let run = sandbox.mdlc(&format!("{command} {}.mdl", self.stem));
        assert_eq!(run.status, 0, "mdlc {command}\n{}", run.stderr);
        run.stdout
    }

    fn compiled(self, sandbox: &Sandbox) -> Compiled {
        Compiled::read(&self.mdlc(sandbox, "compile --emit json -o -"))
    }
}

/// Bugs that LLVM has since mended, or that its models plainly have.
fn known_bugs(target: Target, sandbox: &Sandbox) {
    let report: serde_json::Value = serde_json::from_str(&target.mdlc(sandbox, "audit --json")).unwrap();
    let findings = items(&report["findings"]);
    let coverage = target.mdlc(sandbox, "check --coverage -A advice");
    for (stem, processor, code, instruction) in [
        ("AArch64", "neoverse-n2", "slow-address-update", "LDRDpost"),
        ("AArch64", "ampere1", "untimed-result", "LDPXi"),
        ("AArch64", "cortex-a510", "dead-pattern", "SMINv4i32"),
        ("X86", "skylake", "free-load", "DIV32m"),
        ("X86", "znver4", "odd-twin", "VALIGNDZrrik"),
        ("X86", "skylake-avx512", "wrong-late-read", "VADDPDZrmk"),
        ("AArch64", "neoverse-v2", "left-in-class", "SCVTFv4i32_shift"),
        ("AArch64", "neoverse-v1", "left-in-class", "MULv4i32_indexed"),
        ("X86", "znver4", "odd-encoding", "VPACKSSDWYrr"),
        ("AArch64", "neoverse-n2", "unheld-unit", "FDIVDrr"),
        ("AArch64", "cortex-a55", "timed-as-store", "LDAPURXi"),
        ("X86", "znver3", "short-load", "SHA1MSG1rm"),
        ("RISCV", "sifive-p670", "early-result", "PseudoVDIVU_VV_M8_E8"),
    ] {
        let has = |list: &serde_json::Value, name: &str| items(list).iter().any(|it| it == name);
        let names = |it: &serde_json::Value| {
            it["code"] == code && has(&it["processors"], processor) && has(&it["instructions"], instruction)
        };
        if stem != target.stem {
            continue;
        }
        let cpu = &findings
            .iter()
            .find(|it| names(it))
            .unwrap_or_else(|| panic!("{instruction} on {processor}"))["cpu"];
        // To name everything would find every bug too, so the findings may cover only a quarter of what is timed.
        let mut rows = coverage.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let row = rows.find(|row| cpu == row[0]).unwrap();
        let timed: usize = row[1..3].iter().map(|count| count.parse::<usize>().unwrap()).sum();
        let own = findings.iter().filter(|it| it["cpu"] == *cpu);
        let named: BTreeSet<_> =
            own.flat_map(|it| items(&it["instructions"])).map(|it| it.as_str()).collect();
        assert!(4 * named.len() <= timed, "{cpu}: {} of {timed}", named.len());
    }
    assert!(findings.iter().all(|one| findings.iter().filter(|it| it["cpu"] == one["cpu"]).count() <= 40));
}

/// The model of `targets/llvm` equals the imported one, and a wider core is a line more.
fn sifive7(imported: &Sandbox) {
    let model = std::fs::read_to_string(common::repo("targets/llvm/sifive7.mdl")).unwrap();
    assert!(model.lines().count() <= 350);
    imported
        .write("sifive7.mdl", model + "cpu Wide : SiFive7Model { const VLEN = 1024; const DLEN = 256; }\n");
    let run = imported.mdlc("diff RISCV.mdl sifive7.mdl --cpu sifive-x280 --deny-warnings");
    assert!(run.status == 0 && run.stdout.is_empty(), "{run:?}");
    // A comparison takes 3 cycles, and one for each 256 bits.
    for (cpu, cycles) in [("sifive-x280", "5"), ("Wide", "7")] {
        let run = imported.mdlc(&format!("latency sifive7.mdl --cpu {cpu} PseudoVMSEQ_VV_M1"));
        assert_eq!(run.stdout.trim(), cycles, "{run:?}");
    }
}

fn same_tables(target: Target) {
    let sandbox = target.import();
    target.mdlc(&sandbox, "check --deny-warnings");
    target.mdlc(&sandbox, "fmt --check");
    llvm_mca::compare(target.stem, &sandbox);
    known_bugs(target, &sandbox);
    let step = std::env::var("QUICK_STEP").map_or(37, |step| step.parse().unwrap());
    let pairs =
        common::compare_quick(&target.mdlc(&sandbox, "compile --omit opcodes,operands -o -"), step, true);
    let listings = crate::c_header::compare(&sandbox.path(&format!("{}.mdl", target.stem)), 1, 2);
    println!("{}: the matrices agree on {pairs} pairs, and the C on {listings} listings", target.folder);
    if target.stem == "RISCV" {
        sifive7(&sandbox);
    }
    let seed = std::env::var("LLVM_SEED").unwrap_or("1".into());
    let judged = succeed(Command::new(&*JUDGE).args([target.triple, &PAIRS.to_string(), &seed]));
    let rows: Vec<Vec<&str>> = judged.lines().map(|line| line.split('\t').collect()).collect();
    let (tables, pairs) = rows.split_at(rows.iter().position(|row| row[0] == "pair").unwrap());

    sandbox.write("pairs", pairs.iter().map(|pair| pair[1..6].join("\t") + "\n").collect::<String>());
    let answers = target.mdlc(&sandbox, "latency --batch pairs");
    assert_eq!((pairs.len(), answers.lines().count()), (PAIRS, PAIRS));
    let wrong: Vec<_> = pairs.iter().zip(answers.lines()).filter(|(pair, ours)| pair[6] != *ours).collect();
    assert!(wrong.is_empty(), "{} pairs differ, such as {:?}", wrong.len(), &wrong[..wrong.len().min(5)]);

    let json = target.mdlc(&sandbox, "compile --emit json -o -");
    let compiled = Compiled::read(&json);
    let mut models = tables.chunk_by(|_, next| next[0] != "model");
    let opcodes = models.next().unwrap();
    let mut counts = Vec::new();
    let mut entries = 0;
    for rows in models {
        let processor = rows[0][1].split(' ').next().unwrap();
        counts.push(llvm_usage::compare(&compiled, processor, &rows[1..]));
        entries += llvm_facts::compare_entries(&compiled, opcodes, processor, &rows[1..]);
    }
    assert!(!counts.is_empty() && !counts.contains(&0));
    let rows: usize = counts.iter().sum();
    println!("{}: {PAIRS} pairs, and {rows} rows of {} models, agree", target.folder, counts.len());

    let facts = llvm_facts::compare(&json, &compiled, &succeed(Command::new(&*FACTS).arg(target.triple)));
    println!("{}: {facts} facts, and {entries} lists of writes or reads, agree", target.folder);
}

/// From LLVM to MDL and back, for the model of one processor or else for every model.
fn round_trip(target: Target, only: Option<&str>) {
    let sandbox = target.import();
    let processors: Vec<String> = only.map(|name| vec![name.to_owned()]).unwrap_or_else(|| {
        let cpus = target.compiled(&sandbox).cpus;
        let modeled = cpus
            .iter()
            .filter(|cpu| !items(&cpu["units"]).is_empty() && cpu["llvm"]["Itineraries"].is_null());
        modeled.filter_map(|cpu| Some(text(items(&cpu["processors"]).first()?).to_owned())).collect()
    });
    assert!(!processors.is_empty());
    for processor in processors {
        let ours =
            target.mdlc(&sandbox, &format!("compile --emit tablegen --prefix mdl- --cpu {processor} -o -"));
        let overlay = sandbox.write("overlay.td", format!("include \"{}.td\"\n{ours}", target.stem));
        let [subtarget, instr_info] = ["-gen-subtarget", "-gen-instr-info"].map(|backend| {
            let mut tblgen = Command::new("llvm-tblgen-19");
            succeed(
                tblgen
                    .arg("-I")
                    .arg(source("include"))
                    .arg("-I")
                    .arg(target.folder())
                    .arg(backend)
                    .arg(&overlay),
            )
        });
        let tables = Tables { subtarget, instr_info };
        let count =
            same_classes(&tables.processor(&processor), &tables.processor(&format!("mdl-{processor}")));
        println!("{}: {count} opcodes of {processor} come back the same", target.folder);
    }
}

/// Resources and writes get new names and numbers, so they are compared by their effects.
fn same_classes(original: &BTreeMap<String, Vec<Class>>, copy: &BTreeMap<String, Vec<Class>>) -> usize {
    let mut users = [BTreeMap::<_, Vec<_>>::new(), BTreeMap::new()];
    let (mut producers, mut consumers, mut count) = (BTreeMap::new(), BTreeMap::new(), 0);
    assert_eq!(copy.keys().find(|opcode| !original.contains_key(*opcode)), None, "an opcode gained a class");
    for (opcode, arms) in original {
        // The arms of a variant are tested by running them, since their order is free.
        let [theirs] = &arms[..] else { continue };
        let Some([ours]) = copy.get(opcode).map(Vec::as_slice) else { panic!("{opcode} lost its class") };
        let figures =
            |class: &Class| (class.micro_ops, class.writes.iter().map(|write| write[0]).collect::<Vec<_>>());
        assert_eq!(figures(ours), figures(theirs), "{opcode}");
        for (users, class) in users.iter_mut().zip([theirs, ours]) {
            class
                .resources
                .iter()
                .for_each(|(name, cycles)| users.entry(name).or_default().push((opcode, cycles)));
        }
        for (at, writes) in theirs.writes.iter().zip(&ours.writes).enumerate() {
            producers.insert(writes, (opcode, at, theirs, ours));
        }
        consumers.insert((&theirs.reads, &ours.reads), (opcode, theirs, ours));
        count += 1;
    }
    let [theirs, ours] = users;
    assert!(same_but_for_names(theirs, ours), "the use of resources differs");
    for (reader, their_reads, our_reads) in consumers.into_values() {
        let slots: BTreeSet<_> =
            their_reads.reads.iter().chain(&our_reads.reads).map(|read| read[0] as usize).collect();
        for (&(writer, write, theirs, ours), &read) in
            producers.values().flat_map(|from| slots.iter().map(move |to| (from, to)))
        {
            assert_eq!(
                ours.latency(write, Some(our_reads), read),
                theirs.latency(write, Some(their_reads), read),
                "{writer} write {write} to {reader} read {read}"
            );
        }
    }
    assert!(count > 0);
    count
}
