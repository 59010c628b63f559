//! Tests that need a program from outside. Each shows as ignored, with the reason, when its program
//! is absent; with `CI` set it runs regardless, and so fails.

mod c_header;
mod code_forms;
#[path = "../common/mod.rs"]
mod common;
mod conformance;
mod distances;
mod import;
mod llvm_build;
mod llvm_diff;
mod llvm_facts;
mod llvm_mca;
mod llvm_rules;
mod llvm_tables;
mod llvm_targets;
mod llvm_text;
mod llvm_usage;
mod measure;
mod moved;
mod neovim;
mod out_of_order;
mod overlay;
mod predicates;
mod real_code;
mod report;
mod rvv;
mod tablegen;
mod upgrade;

use libtest_mimic::{Arguments, Trial};

/// A test that needs `programs` on the `PATH`. It fails by panicking.
pub fn trial(name: impl Into<String>, programs: &[&str], test: impl FnOnce() + Send + 'static) -> Trial {
    let folders: Vec<_> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
    let absent = programs.iter().find(|program| !folders.iter().any(|folder| folder.join(program).is_file()));
    trial_unless(name, absent.map(|program| format!("needs {program}")), test)
}

/// A test that is ignored if there is a `reason`.
pub fn trial_unless(
    name: impl Into<String>,
    reason: Option<String>,
    test: impl FnOnce() + Send + 'static,
) -> Trial {
    let trial = Trial::test(name, || {
        test();
        Ok(())
    });
    match reason {
        Some(reason) if std::env::var_os("CI").is_none() => trial.with_kind(reason).with_ignored_flag(true),
        _ => trial,
    }
}

fn main() -> std::process::ExitCode {
    let trials = [
        llvm_targets::trials(),
        real_code::trials(),
        code_forms::trials(),
        measure::trials(),
        import::trials(),
        upgrade::trials(),
        c_header::trials(),
        rvv::trials(),
        tablegen::trials(),
        distances::trials(),
        overlay::trials(),
        llvm_build::trials(),
        llvm_diff::trials(),
        llvm_rules::trials(),
        llvm_text::trials(),
        moved::trials(),
        out_of_order::trials(),
        predicates::trials(),
        report::trials(),
        neovim::trials(),
        conformance::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
