//! Models that are carried through changes of imported instructions.

use crate::common::evolving::{Edit, Evolving, Fate, List};
use crate::common::{self, Sandbox, succeed};
use crate::llvm_targets::{source, with_source};
use crate::trial;
use libtest_mimic::Trial;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let llvm = ["llvm-tblgen-19", "llvm-config-19", "llvm-tblgen-22", "llvm-config-22"];
    let mut trials = vec![trial("upgrade::from_19_to_22", &llvm, from_19_to_22)];
    for (target, cpu, is_slow) in [
        ("SystemZ", "z13", false),
        ("AArch64", "neoverse-v2", true),
        ("RISCV", "sifive-p670", true),
        ("X86", "skylake", true),
    ] {
        let test = with_source(format!("upgrade::drawn::{target}"), move || drawn(target, cpu));
        trials.push(if is_slow { test.with_kind("slow").with_ignored_flag(true) } else { test });
    }
    trials
}

fn drawn(target: &str, cpu: &str) {
    let sandbox = Sandbox::new();
    let mut import = common::mdlc();
    import.args(["import", "--tblgen", "llvm-tblgen-19", "--cpu", cpu, "-I"]).arg(source("include"));
    succeed(import.arg(source(&format!("lib/Target/{target}/{target}.td"))).arg("-o").arg(sandbox.path("")));
    let list_name = format!("{target}_instructions.mdl");
    let list = sandbox.read(&list_name);
    assert!(4 * sandbox.read(&format!("{target}.lock")).len() <= list.len());
    let model =
        Evolving { rules: sandbox.read(&format!("{target}.mdl")), list: List::read(&list), list_name };
    let rounds = std::env::var("UPGRADE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let fates = model.sweep(rounds);
    let fixed = (0..4 * rounds).filter(|&seed| {
        model.fix(&[Edit::RenameOperand, Edit::RenameOperandEverywhere][..1 + seed as usize % 2], seed)
    });
    println!("{target}: {fates:?}; {} fixed without a lock", fixed.count());
    assert!(fates[&Fate::Kept] > 0 && fates[&Fate::Harmless] > 0);
}

/// The steps of the manual, on a target of our own in two versions.
fn from_19_to_22() {
    let sandbox = Sandbox::new();
    let include = |version| {
        succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir")).trim().to_owned()
    };
    let mdlc = |line: &str, status| {
        let run = sandbox.mdlc(line);
        assert_eq!(run.status, status, "{line}: {run:?}");
        run
    };
    let target = include_str!("../fixtures/upgrade/Lark.td");
    sandbox.write("Lark.td", target);
    mdlc(&format!("import -I {} Lark.td", include(19)), 0);
    let table = |names: [&str; 2]| {
        mdlc(&format!("latency Lark.mdl MUL.d {}.{}", names[0], names[1]), 0).stdout
            + &mdlc("latency Lark.mdl ADC", 0).stdout
    };
    let before = table(["MAC", "merge"]);
    assert_eq!(before, "1\n2\n");

    // A model from before there were locks gets one just in time.
    std::fs::remove_file(sandbox.path("Lark.lock")).unwrap();
    sandbox.write("Lark.td", format!("#define LATER\n{target}"));
    mdlc(&format!("import -I {} Lark.td --instructions-only", include(22)), 0);
    let lock = sandbox.read("Lark.lock");
    mdlc(&format!("import -I {} Lark.td --instructions-only", include(22)), 0);
    assert_eq!(sandbox.read("Lark.lock"), lock);
    let errors = mdlc("compile Lark.mdl -o core.td", 1).stderr;
    for cause in [
        "`MAC` is now called `MACrr`",
        "`merge` is now called `passthru`",
        "`WriteCarry` was split off `WriteAlu`",
        "`TuneFast`",
    ] {
        assert!(errors.contains(cause), "{cause}: {errors}");
    }
    // LLVM's own pseudos are new too.
    let questions = mdlc("upgrade Lark.mdl", 1).stdout;
    assert!(questions.matches("question:").count() == 1 && questions.contains("question: no rule times"));
    mdlc("lock Lark.mdl", 0);
    assert_eq!(table(["MACrr", "passthru"]), before);
    mdlc("compile Lark.mdl --locked --deny-warnings --llvm 22 -o core.td", 0);
    sandbox.write("Top.td", "include \"Lark.td\"\ninclude \"core.td\"\n");
    let mut tblgen = Command::new("llvm-tblgen-22");
    let tables =
        succeed(tblgen.current_dir(sandbox.path("")).args(["-I", &include(22), "-gen-subtarget", "Top.td"]));
    assert!(tables.contains("\"lark-1\""));
}
