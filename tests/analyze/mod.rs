//! `mdlc analyze` on small descriptions and listings. `tests/outside` holds it to llvm-mca.

mod command;
mod drawn;
mod timing;

use crate::common::{Run, Sandbox};
use serde_json::Value;

/// `PARTS` stands for what a test adds to the CPU.
const TOY: &str = include_str!("toy.template");
const OUT_OF_ORDER: &str = "issue slot[0..3]; reorder_buffer<64>;";
const IN_ORDER: &str = "issue slot[0..1];";

/// A folder with `toy.mdl` and `code.s`.
struct Case(Sandbox);

impl Case {
    fn of(description: &str, code: impl AsRef<[u8]>) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(
            "toy.mdl",
            format!("{description}\n#![allow(unused-definition, unused-unit, unused-tag, unused-forward)]\n"),
        );
        sandbox.write("code.s", code);
        Case(sandbox)
    }

    fn toy(parts: &str, code: impl AsRef<[u8]>) -> Self {
        Case::of(&TOY.replace("PARTS", parts), code)
    }

    fn run(&self, options: &str) -> Run {
        self.0.mdlc(&format!("analyze toy.mdl code.s {options}"))
    }

    #[track_caller]
    fn json(&self, options: &str) -> Value {
        let run = self.run(&format!("--json {options}"));
        assert_eq!(run.status, 0, "{}", run.stderr);
        serde_json::from_str(&run.stdout).unwrap()
    }

    #[track_caller]
    fn region(&self, options: &str) -> Value {
        self.json(options)["regions"][0].take()
    }

    /// The cycles of an iteration in the steady state, if its period divides 120.
    #[track_caller]
    fn rate(&self, options: &str) -> f64 {
        let cycles = |iterations| cycles(&self.region(&format!("--iterations {iterations} {options}")));
        (cycles(360) - cycles(240)) as f64 / 120.0
    }
}

fn cycles(region: &Value) -> u64 {
    region["cycles"].as_u64().unwrap()
}

/// One field of each item of a list.
fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}
