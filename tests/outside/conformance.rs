//! Upstream MDL's public test files, which are kept beside the repository and not in it.

use crate::common::{repo, succeed};
use libtest_mimic::Trial;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let (name, script) = ("conformance", repo("../shared/conformance/run"));
    if !script.is_file() {
        // No package provides the files, so CI may lack them too.
        let absent = Trial::test(name, || Err("../shared/conformance is absent".into()));
        return vec![absent.with_kind("needs ../shared/conformance").with_ignored_flag(true)];
    }
    vec![crate::trial(name, &["python3"], move || {
        print!("{}", succeed(Command::new("python3").arg(script).arg(env!("CARGO_BIN_EXE_mdlc"))));
    })]
}
