//! `--schedule` on random programs for every target. The dependences are worked out here, from the
//! phases in the JSON model, and not by the queries that the scheduler uses.

use crate::common::{self, Sandbox, Simulation, mdlc};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;
use std::path::Path;

const PROGRAMS: usize = 12;
const LENGTH: usize = 40;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn pick<'a, T>(rng: &mut TestRng, choices: &'a [T]) -> &'a T {
    &choices[rng.next_u32() as usize % choices.len()]
}

/// A read, a write, a `hold` or a `res`.
struct Event {
    kind: String,
    /// The register or the resource.
    subject: String,
    phase: u64,
    stalls: bool,
    tag: Value,
    /// The `bypass` of each rule that reads the operand.
    bypasses: Vec<Value>,
}

struct Op {
    text: String,
    events: Vec<Event>,
    /// It has an effect other than `load`.
    keeps_its_place: bool,
    pair_group: Value,
    delay_slots: usize,
}

fn random_op(rng: &mut TestRng, model: &Value, cpu: &Value) -> Op {
    let timed = pick(rng, items(&cpu["instructions"]));
    let named = |list: &str, name: &Value| items(&model[list]).iter().find(|own| own["name"] == *name);
    let declared = named("instructions", &timed["name"]).unwrap();
    let operands = items(&declared["operands"]);
    let mut value = |operand: &Value| match named("register_classes", &operand["type"]) {
        _ if operand["implicit"] == true => operand["type"].as_str().unwrap().to_owned(),
        Some(class) => {
            // A few registers from both ends make dependences and cross paths common.
            let registers = items(&class["registers"]);
            let last = registers.len() - 1;
            let at = *pick(rng, &[0, 1, 2, last.saturating_sub(1), last]);
            registers[at.min(last)].as_str().unwrap().to_owned()
        }
        None => pick(rng, &["1", "4", "8", "0x5678", "0x12345678"]).to_string(),
    };
    let values: Vec<String> = operands.iter().map(&mut value).collect();
    let explicit = || operands.iter().zip(&values).filter(|(operand, _)| operand["implicit"] != true);
    let written: Vec<&str> = explicit().map(|(_, value)| &value[..]).collect();

    // In the targets, an instruction's behaviors agree on its phases.
    let (behavior, mut events) = (&timed["behaviors"][0], Vec::new());
    let mut add = |kind: &str, subject: &str, rule: &Value| {
        let (phase, stalls) = (rule["phase"].as_u64().unwrap(), rule["protection"].is_null());
        let rules = items(&behavior["operands"]).iter().filter(|other| other["index"] == rule["index"]);
        let bypasses = rules.map(|other| other["bypass"].clone()).collect();
        let tag = rule["tag"].clone();
        events.push(Event { kind: kind.into(), subject: subject.into(), phase, stalls, tag, bypasses });
    };
    let rules = items(&behavior["operands"]);
    for rule in rules {
        // Of an operand's rules in the arms of an `if`, only the earliest is sure to have passed.
        let is_other_arm = |other: &&Value| {
            other["index"] == rule["index"] && other["kind"] == rule["kind"] && other["when"] != rule["when"]
        };
        if rules.iter().filter(is_other_arm).any(|other| other["phase"].as_u64() < rule["phase"].as_u64()) {
            continue;
        }
        let kinds = ["use", "def"].into_iter().filter(|kind| rule["kind"].as_str().unwrap().contains(kind));
        kinds.for_each(|kind| add(kind, &values[rule["index"].as_u64().unwrap() as usize], rule));
    }
    for rule in items(&behavior["claims"]).iter().filter(|rule| rule["kind"] != "use") {
        add(rule["kind"].as_str().unwrap(), rule["resources"][0].as_str().unwrap(), rule);
    }
    let is_constant =
        |name: &str| named("registers", &name.into()).is_some_and(|own| own["constant"] == true);
    events.retain(|event| !is_constant(&event.subject));
    let effects = declared["effects"].as_array().expect("every instruction of a target states its effects");
    let hard_phases =
        rules.iter().filter(|rule| rule["protection"] == "hard").filter_map(|rule| rule["phase"].as_u64());
    Op {
        text: format!("{} {}", timed["name"].as_str().unwrap(), written.join(", ")).trim().to_owned(),
        events,
        keeps_its_place: effects.iter().any(|effect| effect != "load"),
        pair_group: declared["pair_group"].clone(),
        delay_slots: hard_phases.max().unwrap_or(0) as usize,
    }
}

/// Distinct instructions, so that each can be found again, all of which can issue alone.
fn random_program(rng: &mut TestRng, compiled: &mdlc::Model, model: &Value, cpu: &Value) -> Vec<Op> {
    let mut program: Vec<Op> = Vec::new();
    for _ in 0..LENGTH {
        let op = random_op(rng, model, cpu);
        if op.text != "NOP" && program.iter().all(|other| other.text != op.text) {
            program.push(op);
        }
    }
    program.retain(|op| {
        let mut words = op.text.split([' ', ',']).filter(|word| !word.is_empty());
        let opcode = compiled.opcode(words.next().unwrap()).unwrap();
        let mut register = || compiled.family().register(words.next()?).map(mdlc::Value::Register);
        let values = [(); 8].map(|()| register().unwrap_or(mdlc::Value::Immediate(0)));
        compiled.cpu(cpu["name"].as_str().unwrap()).unwrap().pack([opcode.with(&values)]).is_ok()
    });
    program
}

/// Returns the number of dependences checked.
fn check(path: &Path, cpu: &Value, program: &[Op]) -> usize {
    let pair_distances = items(&cpu["pair_distances"]);
    let cpu = cpu["name"].as_str().unwrap();
    let sandbox = Sandbox::new();
    let schedule = |idles_in_slots: bool| {
        let text = |op: &Op| {
            format!("{}\n{}", op.text, "-\n".repeat(if idles_in_slots { op.delay_slots } else { 0 }))
        };
        let listing = sandbox.write("k.s", program.iter().map(text).collect::<String>());
        common::run(mdlc().args(["simulate", "--schedule", "--cpu", cpu]).arg(path).arg(listing))
    };
    // One that happens to run as it is written could mean its delay slots, so it must say that they are empty.
    let first = schedule(false);
    let run = if first.stderr.contains("in the delay slot of a branch") { schedule(true) } else { first };
    assert_eq!(run.status, 0, "{}{}", sandbox.read("k.s"), run.stderr);
    let scheduled = run.stdout;
    let context = format!("on {cpu}\n{}\nbecame\n{scheduled}", sandbox.read("k.s"));
    let run = Simulation::of(path, cpu, &scheduled);
    assert_eq!((run.status, &run.codes[..]), (0, &[][..]), "{context}");

    let lines: Vec<&str> = scheduled.lines().map(|line| line.trim_start_matches(['|', ' '])).collect();
    let number = |issued: &Value, key: &str| issued[key].as_u64().unwrap();
    let issued: Vec<_> = run.instructions().filter(|issued| issued["name"] != "NOP").collect();
    assert_eq!(issued.len(), program.len(), "{context}");
    // Each instruction's line in the schedule, and its cycle.
    let place = |op: &Op| {
        let found = issued.iter().find(|issued| lines[number(issued, "line") as usize - 1] == op.text);
        found.map(|issued| (number(issued, "line"), number(issued, "issue"))).expect(&context)
    };
    let places: Vec<_> = program.iter().map(place).collect();

    let mut checked = 0;
    for (a, b) in (0..program.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let (first, second, in_order) = (&program[a], &program[b], places[a].0 < places[b].0);
        let expect = |holds: bool| assert!(holds, "`{}` then `{}` {context}", first.text, second.text);
        expect(in_order || !first.keeps_its_place && !second.keeps_its_place);
        for (early, late) in
            first.events.iter().flat_map(|early| second.events.iter().map(move |late| (early, late)))
        {
            let (then, now) = (places[a].1 + early.phase, places[b].1 + late.phase);
            let writes = |event: &Event| event.kind == "def" && event.subject == early.subject;
            let overwritten = program[a + 1..b].iter().any(|op| op.events.iter().any(writes));
            let bypass = late.bypasses.iter().find(|bypass| items(&bypass["from"]).contains(&early.tag));
            let gain = bypass.map_or(0, |bypass| bypass["cycles"].as_i64().unwrap());
            let kind = if early.kind == "def" { "write_after_write" } else { "write_after_read" };
            let stated = pair_distances.iter().find(|pair| {
                pair["kind"] == kind
                    && pair["earlier"] == first.pair_group
                    && pair["later"] == second.pair_group
            });
            let timely = match (&early.kind[..], &late.kind[..]) {
                _ if early.subject != late.subject => continue,
                ("def", "use") => overwritten || (then as i64) < now as i64 + gain,
                ("def" | "use", "def") if stated.is_some() => {
                    overwritten || places[a].1 + number(stated.unwrap(), "cycles") <= places[b].1
                }
                ("res", "hold") => then < now,
                ("def", "def") => early.stalls && late.stalls || then < now,
                ("use", "def") => early.stalls && late.stalls || then <= now,
                _ => continue,
            };
            expect(in_order && timely);
            checked += 1;
        }
    }
    checked
}

#[test]
fn schedules_keep_every_dependence_and_simulate_cleanly() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for path in common::targets() {
        let compiled = mdlc::Compiler::new().compile_file(&path).unwrap();
        let model: Value = serde_json::from_str(&compiled.to_json()).unwrap();
        for cpu in items(&model["cpus"]) {
            let name = cpu["name"].as_str().unwrap();
            let programs = (0..PROGRAMS).map(|_| random_program(&mut rng, &compiled, &model, cpu));
            let checked: usize = programs.map(|program| check(&path, cpu, &program)).sum();
            println!("{name}: {checked} dependences");
            assert!(checked > PROGRAMS * LENGTH, "{name}");
        }
    }
}
