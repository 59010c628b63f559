//! Inference without hardware: `analyze` on a known model stands for the machine.

use super::bench::{Bench, Clock, Outcome, Timing};
use super::blocks::Block;
use super::compare::HeldOut;
use super::forms::{Catalog, Skip};
use super::prediction::predict;
use super::sets::{Bank, InstructionSet, Role};
use super::{NewModel, Report, Request, run, survey};
use crate::driver::{self, Compilation};
use crate::id::Map;
use crate::import::InstructionFile;

const TOY: InstructionSet = InstructionSet {
    family: "Toy",
    architecture: "",
    attributes: "",
    encodings: &[""],
    banks: &[
        Bank {
            results: "r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15",
            sources: "r2 r3",
            zero: "",
            implicit: &[],
            out: &["AND r15, r15, $"],
            into: "ADD $, $, r15",
            spill: Some(("ST $, r1, 512", "LD $, r1, 512")),
        },
        Bank {
            results: "v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15",
            sources: "v0 v1 v2",
            zero: "",
            implicit: &[],
            out: &["TOINT r14, $; AND r15, r15, r14"],
            into: "TOVEC $, r15",
            spill: Some(("VST $, r1, 512", "VLD $, r1, 512")),
        },
    ],
    ambient: "",
    harmless: "",
    refused: "",
    load_base: "r1",
    store_base: "r1",
    index: "",
    role: |operand| match operand.name {
        "base" => Some(Role::Base),
        "offset" => Some(Role::Offset { first: if operand.stores { 256 } else { 0 }, step: 8 }),
        _ => None,
    },
    spell: |_, _| String::new(),
    dialect: |_, _| 0,
    variants: &[],
    mode: 0,
    mode_comments: "",
    enter: "",
    optional: &[],
    leave: "",
    tick: "",
    count: "DEC r0, r0",
    branch: "BNZ r0, loop",
    branch_back: |_| Vec::new(),
    branches: "BNZ",
};

const DESCRIPTION: &str = include_str!("../../tests/fixtures/measured.mdl");

fn compile(text: &str) -> Compilation {
    let options = driver::Options { ignores_lock: true, ..driver::Options::default() };
    let compilation =
        driver::compile("host.mdl".as_ref(), text.into(), &InstructionFile(DESCRIPTION), &options);
    let messages: Vec<&str> = compilation.diagnostics.iter().map(|it| it.message.as_str()).collect();
    assert!(messages.is_empty(), "{messages:?} in\n{text}");
    compilation
}

/// A known CPU, with noise on every sample and a spike on one in ten.
struct Noisy<'a> {
    compilation: &'a Compilation,
    cpu: &'a str,
    /// Blocks with this instruction never repeat.
    wild: &'a str,
    random: fastrand::Rng,
    truths: Map<Block, Option<f64>>,
}

impl Clock for Noisy<'_> {
    fn pass(&mut self, catalog: &Catalog, blocks: &[&Block], _: &dyn Fn()) -> Outcome<Vec<Timing>> {
        let new: Vec<&Block> = blocks.iter().copied().filter(|it| !self.truths.contains_key(it)).collect();
        let truths = predict(self.compilation, self.cpu, catalog, &new)?;
        self.truths.extend(new.into_iter().cloned().zip(truths));
        let mut timings = Vec::new();
        for &block in blocks {
            let is_wild = block
                .body
                .iter()
                .any(|&it| catalog.model.instruction_name(catalog.instance(it).opcode) == self.wild);
            let spike = if self.random.u32(0..10) == 0 { 0.5 * self.random.f64() } else { 0.0 };
            let factor = if is_wild {
                2_f64.powf(200.0 * self.random.f64())
            } else {
                0.995 + 0.02 * self.random.f64() + spike
            };
            timings.push(self.truths[block].map(|cycles| cycles * factor).ok_or(Skip::Illegal));
        }
        Ok(timings)
    }
}

/// Measures `cpu` from a wrong base. Gives the report, and the new model's error on fresh loops.
fn measured(cpu: &str, wild: &str) -> (Report, f64) {
    let compilation = compile(DESCRIPTION);
    let model = &compilation.model;
    let table: String =
        model.instructions.ids().map(|id| format!("{}\n", model.instruction_name(id))).collect();
    let catalog = Catalog::new(model, &TOY, &table);
    let clock = |seed| Noisy {
        compilation: &compilation,
        cpu,
        wild,
        random: fastrand::Rng::with_seed(seed),
        truths: Map::default(),
    };
    let request = Request {
        compilation: &compilation,
        base: "wrong-1",
        tools: Default::default(),
        llvm_mc: None,
        only: Default::default(),
        model: Some(NewModel { name: "Host", import: "toy.mdl", compile: &|text| Ok(compile(text)) }),
    };
    let base = (model.cpu_named("Wrong").unwrap(), "");
    let report = run(&request, base, &mut Bench::new(&catalog, &mut clock(1), &|_, _| {})).unwrap();
    let mut judge = clock(2);
    let mut bench = Bench::new(&catalog, &mut judge, &|_, _| {});
    let groups = survey::survey(&mut bench).unwrap().groups;
    let fresh = HeldOut::time(&mut bench, &groups, 100, 77).unwrap();
    assert!(fresh.0.len() > 90);
    let error =
        fresh.error(&compile(&report.model.as_ref().unwrap().text), "Host", &catalog).unwrap().unwrap();
    (report, error)
}

fn gives_back(cpu: &str, width: u32) -> String {
    let (report, error) = measured(cpu, "");
    let made = report.model.unwrap();
    assert!(error < 0.03, "{error} in\n{}", made.text);
    assert!(report.base_error.unwrap() > 0.2);
    assert_eq!(made.width, width);
    made.text
}

#[test]
fn a_core_with_shared_ports_is_given_back() {
    let text = gives_back("Shared", 4);
    assert!(text.contains("idiom independent XOR if"), "{text}");
    assert!(text.contains("and never ran:\n//   BNZ, SYSCALL\n"), "{text}");
}

#[test]
fn a_core_with_split_ports_is_given_back() {
    gives_back("Split", 6);
}

#[test]
fn a_narrow_core_is_given_back() {
    let text = gives_back("Narrow", 3);
    assert!(text.contains("// 1 instruction proved illegal on this machine:\n//   FMA\n"), "{text}");
    assert!(text.contains("fus(HostTaken<2>, 1)"), "{text}");
}

#[test]
fn an_unsteady_instruction_keeps_the_base_timing() {
    let text = measured("Split", "MUL").0.model.unwrap().text;
    assert!(text.contains("// 1 instruction gave no steady figure:\n//   MUL\n"), "{text}");
    compile(&format!("{text}expect Host: MUL = 7;"));
}
