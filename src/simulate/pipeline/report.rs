//! What the run of one region comes to. The names are those of the JSON.

use serde::Serialize;

/// One region on one CPU. The counts cover all iterations.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Empty if it has none.
    pub name: String,
    /// For a loop, the function that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// For a loop with debug information, its `file:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// As the caller named it.
    pub cpu: String,
    /// How often the region ran.
    pub iterations: u64,
    /// Those that ran.
    pub instructions: u64,
    /// Those of all the instructions that ran.
    pub micro_ops: u64,
    /// From cycle 0 to the last retirement.
    pub cycles: u64,
    /// `cycles` over `iterations`.
    pub cycles_per_iteration: f64,
    /// `instructions` over `cycles`.
    pub ipc: f64,
    /// It is a loop with several paths through it, which all run.
    pub has_several_paths: bool,
    /// The line of its first call. The figures leave out what is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_line: Option<usize>,
    /// The region's instructions.
    pub code: Vec<Row>,
    /// The use of each unit.
    pub pressure: Vec<Pressure>,
    /// What limits it.
    pub bottleneck: Bottleneck,
    /// The floors under an iteration: from the width, from the units, and from the longest chain.
    pub bounds: Vec<Cost>,
    /// The longest waits, if the highest floor falls short of the rate. They can overlap.
    pub stalls: Vec<Cost>,
    /// The instructions of the first iterations, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Stages>,
}

/// An instruction of a region.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Counts from 1.
    pub line: usize,
    /// As written, or as LLVM prints it.
    pub text: String,
    /// The instruction whose rules time it.
    pub opcode: String,
    /// What it takes of the width.
    pub micro_ops: u32,
    /// From its issue until it has finished.
    pub latency: u32,
    /// The mode, such as RISC-V's vector type, could not be worked out, so that the worst case counts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_mode_unknown: bool,
    /// A predicate that only the target's C++ can answer, so that the worst case counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<String>,
}

/// The use of one unit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pressure {
    /// Its name in the description.
    pub unit: String,
    /// How many like units it stands for.
    pub instances: usize,
    /// Summed over its instances.
    pub cycles: u64,
}

/// The cycles in which one instruction passes each stage.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Stages {
    pub dispatch: u64,
    pub issue: u64,
    pub finish: u64,
    pub retire: u64,
}

/// What limits a region.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// `chain`, `unit`, `width`, `buffer` or `stall`.
    pub kind: &'static str,
    /// Short, for a table.
    pub name: String,
    /// A sentence.
    pub message: String,
    /// The cycles that it alone demands, or that are lost to it.
    pub cycles_per_iteration: f64,
    /// Where the CPU states it, as `file:line`.
    pub declared: Vec<String>,
    /// Those that take part.
    pub instructions: Vec<Share>,
}

/// The cycles that one cause demands, or that are lost to it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// As for a [`Bottleneck`].
    pub kind: &'static str,
    /// Short, for a table.
    pub name: String,
    /// A sentence.
    pub message: String,
    /// Of one iteration.
    pub cycles_per_iteration: f64,
}

/// One instruction's share in a bottleneck.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Its place in [`Report::code`].
    #[serde(skip)]
    pub row: usize,
    /// Counts from 1.
    pub line: usize,
    /// What it does there.
    pub message: String,
    /// Its rules, as `file:line`.
    pub rules: Vec<String>,
}
