//! Random edits of a small instruction list. `UPGRADE_ROUNDS` sets how many of each kind.

use crate::common::evolving::{Edit, Evolving, Fate, List};
use crate::common::repo;

fn small() -> Evolving {
    let list = List::read(include_str!("list.mdl"));
    Evolving { rules: include_str!("core.mdl").into(), list_name: "list.mdl".into(), list }
}

/// One of `targets/`, with its instructions in a file of their own, and without its expectations.
fn target(name: &str) -> Evolving {
    let read = |name: &str| std::fs::read_to_string(repo("targets").join(name)).unwrap();
    let text = read(name).replace("import \"rv32im_instructions.mdl\";", &read("rv32im_instructions.mdl"));
    let mut list = List::read(&regex::Regex::new(r"(?m)^\s*expect [^;]*;").unwrap().replace_all(&text, ""));
    // The target's own `llvm` block says what the instructions do, so it stays with them.
    let facts = regex::Regex::new(r"(?ms)^llvm \{$.*?^\}\n").unwrap();
    let rules = format!("import \"list.mdl\";\n{}", facts.replace_all(&list.rest, ""));
    list.rest = facts.find_iter(&list.rest).map(|it| it.as_str()).collect();
    Evolving { rules, list_name: "list.mdl".into(), list }
}

fn rounds(usual: u64) -> u64 {
    std::env::var("UPGRADE_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn no_edit_is_silent_and_no_upgrade_retimes() {
    let fates = small().sweep(rounds(12));
    println!("{fates:?}");
    assert!(fates[&Fate::Kept] > 80 && fates[&Fate::Harmless] > 10 && fates[&Fate::Asked] > 10, "{fates:?}");
}

#[test]
fn nor_on_a_model_of_subunits() {
    let fates = target("riscv.mdl").sweep(rounds(4));
    assert!(fates[&Fate::Kept] > 5, "{fates:?}");
}

#[test]
fn without_a_lock_no_fix_gives_an_operand_another_timing() {
    let mut fixed = 0;
    for model in
        [small(), target("riscv.mdl"), target("c62x.mdl"), target("r4000.mdl"), target("accelerator.mdl")]
    {
        for seed in 0..10 * rounds(3) {
            let edit = [Edit::RenameOperand, Edit::RenameOperandEverywhere][seed as usize % 2];
            fixed += usize::from(model.fix(&vec![edit; 1 + seed as usize % 3], seed));
        }
    }
    println!("{fixed} fixed");
    assert!(fixed > 20, "{fixed}");
}
