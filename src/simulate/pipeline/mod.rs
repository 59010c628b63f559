//! Runs a region of code over and over on one CPU, and says what limits it.
//!
//! 1. `op` takes from the runtime each instruction's case, reads and writes; `demands` its units and buffers; and
//!    `cells` boils its registers down. Together they make a `Block`, in which `base_updates` may be ops of their own.
//! 2. A machine runs the block: `out_of_order`, or `in_order`, which is `simulate`'s. Each skips the repeats that
//!    `steady` finds. The `mca_` files are those stages of llvm-mca that have no counterpart in the model.
//! 3. `bottleneck` compares the rate with the bounds of the units, the width and the longest `chain`.

mod base_updates;
mod bottleneck;
mod cells;
mod chain;
mod demands;
mod fusion;
mod in_order;
mod kinds;
mod mca_in_order;
mod mca_memory;
mod mca_operands;
mod op;
mod out_of_order;
mod provenance;
mod rename;
pub mod report;
mod steady;
mod units;
mod waits;
mod window;

use crate::code::quirks::Quirks;
use crate::code::regions::Region;
use crate::code::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{IdVec, OrderedMap};
use crate::limits;
use crate::model::{KindId, Machine, RegisterId, Renaming};
use crate::runtime::{Cpu, Effects};
use crate::source::Sources;
use cells::Cells;
use demands::Demands;
use kinds::{Kinds, Unit};
use op::Op;
use provenance::Provenance;
use report::{Pressure, Report, Row, Stages};
use steady::Tally;
use waits::Waits;

#[derive(Clone, Copy)]
pub struct Options {
    /// At least 1.
    pub iterations: u64,
    /// Loads wait for earlier stores, and stores for earlier loads.
    pub may_alias: bool,
    /// How many iterations to record instruction by instruction.
    pub timeline: u64,
    pub skips_repeats: bool,
}

/// A CPU, ready to run regions.
pub struct Core<'a> {
    target: &'a Subtarget<'a>,
    quirks: Quirks,
    machine: &'a Machine,
    cpu: Cpu<'a>,
    /// Those of the description.
    sources: &'a Sources,
    options: Options,
    kinds: Kinds<'a>,
    renamings: IdVec<RegisterId, Option<Renaming>>,
    /// The registers that hold each register.
    holders: IdVec<RegisterId, Vec<RegisterId>>,
}

/// A region, ready to run on a core.
struct Block<'a> {
    core: &'a Core<'a>,
    ops: Vec<Op<'a>>,
    demands: Demands,
    waits: Waits,
    cells: Cells,
    /// How long after its finish an instruction can still be waited for.
    slack: u64,
}

enum Stall {
    ReorderBuffer,
    LoadQueue,
    StoreQueue,
    RegisterFile(usize),
    Buffer(KindId),
    /// The instruction at this place is ready, and first in line for units that are busy.
    Contention(usize),
    /// In order, an instruction is held back. `on` is the one that it waits for.
    Issue {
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
    /// The units of the tally. The recognizer also lists the instructions that it gave each to.
    units: OrderedMap<Unit, Vec<usize>>,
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
            units: block.demands.units.iter().map(|&unit| (unit, Vec::new())).collect(),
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
    pub fn new(target: &'a Subtarget, cpu: Cpu<'a>, sources: &'a Sources, options: Options) -> Self {
        let model = target.model;
        let machine = &model.cpus[target.cpu].machine;
        let mut holders = model.registers.map(|_| Vec::new());
        for (whole, traits) in model.register_traits.entries() {
            for &part in &traits.parts {
                holders[part].push(whole);
            }
        }
        let (kinds, renamings) = (Kinds::new(model, machine), machine.out_of_order.renamings(model));
        Core { target, quirks: target.quirks, machine, cpu, sources, options, kinds, renamings, holders }
    }

    fn is_out_of_order(&self) -> bool {
        self.machine.reorder_buffer > 1
    }

    fn uses_recognizer(&self) -> bool {
        !self.is_out_of_order() && !self.quirks.has_own_in_order_stage
    }

    fn width(&self) -> u32 {
        self.machine.issue_width.max(1)
    }

    /// `None` after an error.
    pub fn analyze(&'a self, region: &Region<'a>, out: &mut Diagnostics) -> Option<Report> {
        let block = self.block(region, out)?;
        let run = if self.is_out_of_order() {
            out_of_order::run(&block)
        } else if self.uses_recognizer() {
            in_order::run(&block, region, out)
        } else {
            mca_in_order::run(&block)
        };
        let run = run.map_err(|failure| out.extend(self.describe(failure, &block))).ok()?;
        let mut claimed: Vec<(Unit, u64)> =
            run.units.keys().copied().zip(run.tally.busy.iter().copied()).collect();
        claimed.sort_unstable();
        let pressure = |(unit, cycles)| Pressure {
            unit: self.kinds.name(unit),
            instances: self.kinds.instances(unit),
            cycles,
        };
        let iterations = self.options.iterations;
        let instructions = region.lines.len() as u64 * iterations;
        let micro_ops: u64 = block.ops.iter().map(|op| u64::from(op.fill.micro_ops)).sum();
        let bottleneck::Diagnosis { bottleneck, bounds, stalls } = bottleneck::find(&block, region, &run);
        let of_lines =
            run.timeline.into_iter().zip(block.ops.iter().cycle()).filter(|(_, op)| !op.is_base_update);
        Some(Report {
            name: region.name.clone(),
            function: region.function.clone(),
            source: region.source.clone(),
            cpu: String::new(),
            iterations,
            instructions,
            micro_ops: (micro_ops - run.lost_micro_ops).saturating_mul(iterations),
            cycles: run.cycles,
            cycles_per_iteration: run.cycles as f64 / iterations as f64,
            ipc: instructions as f64 / run.cycles as f64,
            has_several_paths: region.has_several_paths,
            call_line: region.lines.iter().find(|line| line.has(Effects::CALL)).map(|line| line.number),
            code: block.ops.iter().filter(|op| !op.is_base_update).map(|op| self.row(op)).collect(),
            pressure: claimed.into_iter().map(pressure).collect(),
            bottleneck,
            bounds,
            stalls,
            timeline: of_lines.map(|(stages, _)| stages).collect(),
        })
    }

    fn block(&'a self, region: &Region<'a>, out: &mut Diagnostics) -> Option<Block<'a>> {
        let made = region
            .lines
            .iter()
            .enumerate()
            .filter_map(|(row, line)| self.op(row, line).map_err(|error| out.push(*error)).ok());
        let mut ops = Some(made.collect::<Vec<_>>()).filter(|ops| ops.len() == region.lines.len())?;
        if self.quirks.caches_operand_lists {
            self.reuse_operand_lists(&mut ops);
        }
        self.fuse(region, &mut ops);
        let mut waits = Waits::new(self, region, &ops);
        self.split_base_updates(&mut ops, &mut waits);
        let demands = match self.demands(&ops) {
            Ok(demands) => demands,
            // There they only serve the diagnosis.
            Err(_) if self.uses_recognizer() => Demands::default(),
            Err(error) => {
                out.push(*error);
                return None;
            }
        };
        let late_writes =
            ops.iter().flat_map(|op| op.writes.iter().map(|write| write.latency.saturating_sub(op.latency)));
        let lead = ops.iter().map(|op| op.lead).max().unwrap_or(0);
        let slack = self.cpu.longest_wait_after_finish() + u64::from(late_writes.max().unwrap_or(0) + lead);
        Some(Block {
            core: self,
            cells: Cells::new(self, &ops),
            slack: slack.max(waits.slack),
            waits,
            demands,
            ops,
        })
    }

    fn row(&self, op: &Op) -> Row {
        let model = self.target.model;
        let has_choices = op.resolved.behaviors().any(|body| op.resolved.choices(body).next().is_some());
        let unanswered = has_choices.then(|| Provenance::of(op).unanswered).flatten();
        Row {
            line: op.line.number,
            text: op.line.text.clone(),
            opcode: model.instruction_name(op.line.timed_as).to_owned(),
            micro_ops: op.fill.micro_ops,
            latency: op.lead + op.latency,
            is_mode_unknown: op.line.is_mode_unknown,
            unanswered: unanswered.map(|name| model.text(name).to_owned()),
        }
    }

    fn describe(&self, failure: Failure, block: &Block) -> Option<Diagnostic> {
        let whole = block.ops[0].line.span;
        Some(match failure {
            Failure::Reported => return None,
            Failure::TooLong => {
                let what = "the region that starts here reaches no steady state, and takes too many steps";
                Diagnostic::limit(whole, what, limits::STEPS).note("ask for fewer `--iterations`")
            }
            Failure::Deadlock(place) => {
                let message = "this instruction waits for a unit or a buffer that never comes free";
                let advice = if self.quirks.flags_empty_buffers {
                    "llvm-mca never finishes such a block; run it without `--llvm-mca`"
                } else {
                    "check that its rules do not claim more of a unit than the CPU has"
                };
                Diagnostic::new(Code::Analysis, block.ops[place].line.span, message).note(advice)
            }
        })
    }
}
