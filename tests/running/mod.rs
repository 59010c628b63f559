//! The queries, `simulate`, `analyze` and the scheduler against one slow reference.
//! `tests/outside/c_header.rs` holds generated C to it too.

mod cases;
mod reordering;

use crate::common::timed::{Line, Machine};
use crate::common::{self, Random, Sandbox, Simulation};
use mdlc::analysis::{Options, Report};
use mdlc::{InstructionKind, Model, Operands, Question, Value};

struct Drawn {
    machine: Machine,
    text: String,
    mode: usize,
    lines: Vec<Line>,
    listing: String,
}

fn each_drawn(count: u64, mut check: impl FnMut(&Drawn)) {
    for seed in 0..count {
        let mut random = Random(seed);
        let machine = Machine::draw(&mut random);
        let mode = random.below(2);
        let lines: Vec<Line> = (0..10).map(|_| Line::draw(&mut random)).collect();
        let listing = lines.iter().fold(format!("MODE {mode}\n"), |text, line| text + &line.text() + "\n");
        check(&Drawn { text: machine.text(""), machine, mode, lines, listing });
    }
}

fn analyze(model: &Model, cpu: &str, listing: &str, iterations: u32) -> Report {
    let mut options = Options::default();
    (options.cpu, options.iterations, options.timeline) = (Some(cpu.to_owned()), iterations, 1);
    model.analyze("code.s", listing, &options).unwrap().regions.remove(0)
}

struct Given {
    holds: bool,
    is_load: bool,
}

impl Operands for Given {
    fn value(&self, _: usize) -> Value {
        Value::Unknown
    }

    fn answer(&self, _: Question<'_>) -> Option<bool> {
        Some(self.holds)
    }

    fn kind(&self) -> InstructionKind {
        if self.is_load { InstructionKind::Load } else { InstructionKind::Ordinary }
    }
}

#[test]
fn the_queries_give_the_distances_of_the_reference() {
    each_drawn(100, |Drawn { machine, text, mode, lines, .. }| {
        let model = common::model(text);
        let cpu = model.cpu("C").unwrap();
        for pair in lines.windows(2) {
            let given = [0, 1]
                .map(|at| Given { holds: pair[at].holds, is_load: machine.opcodes[pair[at].opcode].is_load });
            let opcode = |line| model.opcode(&format!("I{}", machine.timing(line, *mode))).unwrap();
            let [first, second] = [0, 1].map(|at| opcode(pair[at]).with(&given[at]));
            let found = [
                cpu.read_after_write(first, 0, second, 1),
                cpu.write_after_write(first, 0, second, 0),
                cpu.write_after_read(first, 1, second, 0),
            ];
            let it = machine.distances(pair[0], pair[1], *mode);
            let wanted =
                [it.read_after_write, it.write_after_write.unwrap_or(1), it.write_after_read.unwrap_or(0)];
            assert_eq!(found.map(|distance| distance.unwrap().max), wanted, "{pair:?}\n{text}");
        }
    });
}

#[test]
fn simulate_and_the_scheduler_issue_as_the_reference_does() {
    let sandbox = Sandbox::new();
    each_drawn(60, |Drawn { machine, text, mode, lines, listing }| {
        let run = Simulation::of(&sandbox.write("m.mdl", text), "C", listing);
        assert_eq!(run.cycles()[1..], machine.in_order(lines, *mode), "{listing}{text}");

        sandbox.write("code.s", listing);
        let printed = sandbox.mdlc("simulate m.mdl code.s --cpu C --schedule --json").stdout;
        let run = Simulation { status: 0, codes: Vec::new(), json: serde_json::from_str(&printed).unwrap() };
        let order: Vec<u64> = run.instructions().map(|it| it["line"].as_u64().unwrap()).collect();
        assert_eq!(order[0], 1, "nothing may pass the `MODE`\n{listing}{text}");
        let moved: Vec<Line> = order[1..].iter().map(|&line| lines[line as usize - 2]).collect();
        assert_eq!(run.cycles()[1..], machine.in_order(&moved, *mode), "{order:?}\n{listing}{text}");
    });
}

#[test]
fn analyze_issues_as_the_reference_does() {
    each_drawn(100, |Drawn { machine, text, mode, lines, listing }| {
        let model = common::model(text);
        let issues = |report: &Report| report.timeline[1..].iter().map(|it| it.issue).collect::<Vec<_>>();
        assert_eq!(
            issues(&analyze(&model, "C", listing, 1)),
            machine.in_order(lines, *mode),
            "{listing}{text}"
        );
        let wanted = machine.out_of_order(lines, *mode);
        assert_eq!(issues(&analyze(&model, "Wide", listing, 1)), wanted, "{listing}{text}");
    });
}

#[test]
fn a_rule_for_other_instructions_changes_nothing() {
    const RULES: [&str; 4] = [
        "write_after_write OTHER -> OTHER(9);",
        "write_after_read OTHER -> I0(9), I1(2);",
        "override OTHER { def(E6, $d); use(E3, $a); fus(U<5>, 2); }",
        "resource port; override OTHER { def(E2, $d); use(E1, port); fus(U, 1); }",
    ];
    let sandbox = Sandbox::new();
    each_drawn(25, |Drawn { machine, text, listing, .. }| {
        let results = |text: &str| {
            let model = common::model(text);
            let figures =
                |report: Report| (report.cycles, format!("{:?}", report.timeline), report.bottleneck.message);
            let simulated = Simulation::of(&sandbox.write("m.mdl", text), "C", listing).json;
            (["C", "Wide"].map(|cpu| figures(analyze(&model, cpu, listing, 50))), simulated)
        };
        let plain = results(text);
        for rule in RULES {
            assert_eq!(results(&machine.text(rule)), plain, "{rule}\n{listing}{text}");
        }
    });
}
