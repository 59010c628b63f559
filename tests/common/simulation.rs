//! Runs `mdlc simulate --json`.

use super::{Sandbox, mdlc, run};
use serde_json::Value;
use std::path::Path;

#[derive(Debug)]
pub struct Simulation {
    pub status: i32,
    /// Of the diagnostics, in order.
    pub codes: Vec<String>,
    /// Null after an error.
    pub json: Value,
}

impl Simulation {
    pub fn of(description: &Path, cpu: &str, listing: &str) -> Self {
        let sandbox = Sandbox::new();
        let options = ["simulate", "--json", "--message-format=json", "--cpu", cpu];
        let run = run(mdlc().args(options).arg(description).arg(sandbox.write("listing", listing)));
        let code = |line| serde_json::from_str::<Value>(line).unwrap()["code"].as_str().unwrap().to_owned();
        let json =
            if run.stdout.is_empty() { Value::Null } else { serde_json::from_str(&run.stdout).unwrap() };
        Simulation { status: run.status, codes: run.stderr.lines().map(code).collect(), json }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Value> {
        self.json["instructions"].as_array().unwrap_or_else(|| panic!("{self:?}")).iter()
    }

    /// When each instruction issues.
    pub fn cycles(&self) -> Vec<u64> {
        self.instructions().map(|instruction| instruction["issue"].as_u64().unwrap()).collect()
    }

    pub fn units(&self) -> Vec<&str> {
        self.instructions().map(|instruction| instruction["unit"].as_str().unwrap_or("-")).collect()
    }
}
