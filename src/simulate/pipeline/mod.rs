//! Runs a region of code over and over on one CPU, and says what limits it.
//!
//! 1. `timing` gives each instruction its arms, reads and writes; `demands` its units and buffers; `cells`
//!    its registers. Together they make a `Block`.
//! 2. One of three machines runs the block: `out_of_order`, `in_order`, or for CPUs that need the hazard
//!    recognizer, `packed`. Each skips the repeats that `steady` finds.
//! 3. `bottleneck` compares the rate with the bounds of the units, the width and the longest `chain`.

mod bottleneck;
mod cells;
mod chain;
mod demands;
mod in_order;
mod kinds;
mod memory;
mod out_of_order;
mod packed;
mod predicates;
mod quirks;
mod rename;
mod report;
mod steady;
mod timing;
mod units;
mod window;

pub use report::{Bottleneck, Report, Stages};

use crate::code::regions::Region;
use crate::code::target::TargetFacts;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{IdVec, Map};
use crate::limits;
use crate::model::{Cpu, CpuId, Idiom, InstructionId, KindId, Model, Protection, RegisterId, Renaming};
use crate::source::Span;
use cells::Cells;
use demands::Demands;
use kinds::Kinds;
use rename::Link;
use report::{Guess, Pressure, Row};
use steady::Tally;
use timing::Op;

#[derive(Clone, Copy)]
pub struct Options {
    /// At least 1.
    pub iterations: u64,
    /// Loads wait for earlier stores, and stores for earlier loads.
    pub may_alias: bool,
    /// Take on llvm-mca's quirks.
    pub llvm_mca: bool,
    /// How many iterations to record instruction by instruction.
    pub timeline: u64,
    pub skips_repeats: bool,
}

/// Gives the runtime's queries on the CPU. Only some CPUs need them, and they take time to make.
pub trait Queries: Sync {
    fn get(&self) -> crate::runtime::Cpu<'_>;
}

/// A CPU, ready to run regions.
pub struct Core<'a> {
    model: &'a Model,
    facts: &'a TargetFacts<'a>,
    cpu: &'a Cpu,
    queries: &'a dyn Queries,
    options: Options,
    kinds: Kinds<'a>,
    renamings: IdVec<RegisterId, Option<Renaming>>,
    /// The registers that hold each register.
    holders: IdVec<RegisterId, Vec<RegisterId>>,
    idioms: Map<InstructionId, Vec<&'a Idiom>>,
    /// Its reads keep the numbers that they had in LLVM's tables.
    has_verbatim_reads: bool,
}

/// A region, ready to run on a core.
struct Block<'a> {
    core: &'a Core<'a>,
    ops: Vec<Op<'a>>,
    /// Empty where the hazard recognizer takes its place.
    demands: Demands,
    /// The hazard recognizer runs it.
    is_packed: bool,
    cells: Cells,
    /// How long after its finish an instruction can still be waited for.
    slack: u64,
}

/// Why an in-order core held an instruction back.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Value,
    Unit,
    Memory,
    WriteOrder,
}

impl Wait {
    const ALL: [Wait; 4] = [Wait::Value, Wait::Unit, Wait::Memory, Wait::WriteOrder];
}

enum Stall {
    ReorderBuffer,
    LoadQueue,
    StoreQueue,
    RegisterFile(usize),
    Buffer(KindId),
    Issue {
        op: usize,
        wait: Wait,
    },
    /// As the packet simulator words it. `on` is the instruction that is waited for.
    Packet {
        op: usize,
        cause: String,
        on: Option<usize>,
    },
}

/// What a machine found.
struct Run {
    cycles: u64,
    /// The cycles until the first iteration had retired.
    first_iteration: u64,
    tally: Tally,
    /// What each of the tally's stalls stands for.
    causes: Vec<Stall>,
    /// The value for which each instruction last stalled an in-order core.
    awaited: Vec<Option<Link>>,
    timeline: Vec<Stages>,
    /// Those of one iteration that llvm-mca leaves out of its total.
    lost_micro_ops: u64,
    steps: u64,
}

enum Failure {
    /// The instruction at this place in the region can never go on.
    Deadlock(usize),
    TooLong,
    /// The cause is among the diagnostics.
    Reported,
}

impl Run {
    fn new(block: &Block, causes: Vec<Stall>) -> Self {
        let options = &block.core.options;
        let busy = vec![0; block.demands.units.len()];
        let eliminations = vec![0; if block.cells.has_moves() { block.ops.len() } else { 0 }];
        Run {
            cycles: 0,
            first_iteration: 0,
            tally: Tally { busy, stalls: vec![0; causes.len()], eliminations, skipped_cycles: 0 },
            causes,
            awaited: vec![None; block.ops.len()],
            timeline: vec![
                Stages::default();
                block.ops.len() * options.timeline.min(options.iterations) as usize
            ],
            lost_micro_ops: 0,
            steps: 0,
        }
    }

    fn count_steps(&mut self, steps: u64) -> Result<(), Failure> {
        self.steps += steps;
        if self.steps > limits::STEPS { Err(Failure::TooLong) } else { Ok(()) }
    }
}

impl Block<'_> {
    /// Nothing is skipped until this many instructions have retired.
    fn watched(&self) -> u64 {
        self.ops.len() as u64 * self.core.options.timeline.max(1)
    }
}

impl<'a> Core<'a> {
    pub fn new(facts: &'a TargetFacts<'a>, id: CpuId, queries: &'a dyn Queries, options: Options) -> Self {
        let model = facts.model;
        let cpu = &model.cpus[id];
        let mut holders = model.registers.map(|_| Vec::new());
        for (whole, traits) in model.register_traits.entries() {
            for &part in &traits.parts {
                holders[part].push(whole);
            }
        }
        let mut idioms: Map<InstructionId, Vec<&Idiom>> = Map::default();
        for idiom in &cpu.machine.out_of_order.idioms {
            idioms.entry(idiom.instruction).or_default().push(idiom);
        }
        Core {
            model,
            facts,
            cpu,
            queries,
            options,
            kinds: Kinds::new(model, &cpu.machine),
            renamings: cpu.machine.out_of_order.renamings(model),
            holders,
            idioms,
            has_verbatim_reads: model.cpu_settings(id).is_on(None, "VerbatimReads"),
        }
    }

    fn is_out_of_order(&self) -> bool {
        self.cpu.machine.reorder_buffer > 1
    }

    fn width(&self) -> u32 {
        self.cpu.machine.issue_width.max(1)
    }

    fn in_flight(&self) -> u32 {
        self.cpu.machine.micro_ops_in_flight()
    }

    /// Whether the region meets anything that only the hazard recognizer follows exactly.
    fn needs_recognizer(&self, region: &Region, ops: &[Op]) -> bool {
        let machine = &self.cpu.machine;
        let is_exposed = machine.phases.values().any(|phase| phase.protection != Protection::Protected);
        let has_hazards = |op: &Op| {
            let path = &op.paths[0];
            let has_claims = path.parts.iter().any(|part| !part.body.claims.is_empty());
            op.paths.len() > 1 || path.behavior.unit.is_some() || has_claims
        };
        let is_plain = self.is_out_of_order() || self.options.llvm_mca;
        let is_special = is_exposed || machine.itineraries || !machine.pair_distances.is_empty();
        !is_plain && (is_special || region.has_packets() || ops.iter().any(has_hazards))
    }

    /// `None` after an error.
    pub fn analyze(&'a self, region: &Region<'a>, out: &mut Diagnostics) -> Option<Report> {
        let mut ops = Vec::new();
        for line in &region.lines {
            match self.op(line) {
                Ok(op) => ops.push(op),
                Err(error) => out.push(*error),
            }
        }
        if ops.len() < region.lines.len() {
            return None;
        }
        if self.options.llvm_mca {
            self.reuse_operand_lists(&mut ops);
        }
        let is_packed = self.needs_recognizer(region, &ops);
        let mut demands = Demands::default();
        if !is_packed {
            demands = self.demands(&ops).map_err(|error| out.push(*error)).ok()?;
        }
        let block = Block {
            core: self,
            cells: Cells::new(self, &ops),
            slack: self.slack(&ops),
            demands,
            is_packed,
            ops,
        };
        let mut pressure = Vec::new();
        let run = if is_packed {
            packed::run(&block, region, &mut pressure, out)
        } else if self.is_out_of_order() {
            out_of_order::run(&block)
        } else {
            in_order::run(&block)
        };
        let run = run.map_err(|failure| out.extend(self.describe(failure, region))).ok()?;
        for (&unit, &cycles) in block.demands.units.iter().zip(&run.tally.busy) {
            let instances = self.kinds.instances(unit);
            pressure.push(Pressure { name: self.kinds.name(unit), instances, cycles, users: Vec::new() });
        }
        let iterations = self.options.iterations;
        let micro_ops: u64 = block.ops.iter().map(|op| u64::from(op.micro_ops)).sum();
        let guess =
            |op: &Op| Some(Guess { line: op.line.number, predicate: self.model.text(op.guess?).to_owned() });
        Some(Report {
            iterations,
            instructions: block.ops.len() as u64 * iterations,
            micro_ops: (micro_ops - run.lost_micro_ops).saturating_mul(iterations),
            cycles: run.cycles,
            rows: block.ops.iter().map(|op| Row { micro_ops: op.micro_ops, latency: op.latency }).collect(),
            bottleneck: bottleneck::find(&block, region, &run, &pressure),
            pressure,
            guesses: block.ops.iter().filter_map(guess).collect(),
            timeline: run.timeline,
        })
    }

    fn describe(&self, failure: Failure, region: &Region) -> Option<Diagnostic> {
        let whole: Span = region.lines[0].span;
        Some(match failure {
            Failure::Reported => return None,
            Failure::TooLong => {
                let what = "the region that starts here reaches no steady state, and takes too many steps";
                Diagnostic::limit(whole, what, limits::STEPS).note("ask for fewer `--iterations`")
            }
            Failure::Deadlock(place) => {
                let message = "this instruction waits for a unit or a buffer that never comes free";
                let advice = if self.options.llvm_mca {
                    "llvm-mca never finishes such a block; run it without `--llvm-mca`"
                } else {
                    "check that its rules do not claim more of a unit than the CPU has"
                };
                Diagnostic::new(Code::Analysis, region.lines[place].span, message).note(advice)
            }
        })
    }
}
