//! Offers random instructions to the recognizer and to the checker. A case is one offer.

use std::collections::BTreeMap;

use mdlc::{Cpu, Model, Value};

use super::checker::{Checker, Row};
use super::machine::{Id, Instruction, Machine, Operand};
use super::ways::{Way, issue_width, ways};
use super::{compile, generate, print};
use crate::common::Random;

const CASES: usize = 100_000;
const CASES_PER_MACHINE: usize = 250;
const LARGEST_BUNDLE: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Packer,
    Plain,
}

#[test]
fn the_packer_agrees_with_brute_force() {
    compare(Form::Packer, 0);
}

/// This machine's weak claims have many placements that do not bear on a refusal.
#[test]
fn skipping_harmless_placements_keeps_the_verdicts() {
    compare_machine(Form::Packer, 5077, &mut Tally::default());
}

#[test]
fn the_recognizer_agrees_with_brute_force() {
    compare(Form::Plain, 1_000_000);
}

#[derive(Debug, Default)]
struct Tally {
    legal: usize,
    illegal: usize,
    /// Legal cases of three instructions or more.
    crowded: usize,
}

fn compare_machine(form: Form, seed: u64, tally: &mut Tally) {
    let mut random = Random(seed);
    let subject = Subject::new(seed, &mut random);
    let goal = tally.legal + tally.illegal + CASES_PER_MACHINE;
    while tally.legal + tally.illegal < goal {
        subject.schedule(form, &mut random, tally);
    }
}

fn compare(form: Form, first_seed: u64) {
    let mut tally = Tally::default();
    for seed in (first_seed..).take(CASES / CASES_PER_MACHINE) {
        compare_machine(form, seed, &mut tally);
    }
    println!("{tally:?}");
    assert!(
        tally.legal >= CASES / 4 && tally.illegal >= CASES / 4 && tally.crowded >= CASES / 100,
        "{tally:?}"
    );
}

/// An instruction in both vocabularies.
struct Candidate {
    instruction: Instruction,
    opcode: mdlc::Opcode,
    values: [Value; 2],
    unit: Option<mdlc::Unit>,
    ways: Vec<Way>,
}

impl Candidate {
    fn query(&self) -> mdlc::Instruction<'_> {
        let instruction = self.opcode.with(&self.values);
        self.unit.map_or(instruction, |unit| instruction.on(unit))
    }
}

struct Subject {
    seed: u64,
    machine: Machine,
    model: Model,
    strict: bool,
    candidates: Vec<Candidate>,
    ids: BTreeMap<String, Id>,
}

impl Subject {
    fn new(seed: u64, random: &mut Random) -> Self {
        let machine = generate::machine(random);
        let model = compile(&print::description(&machine));
        let ids =
            machine.resources.iter().enumerate().map(|(id, resource)| (resource.name.clone(), id)).collect();
        let mut subject = Subject { seed, machine, model, strict: random.one_in(4), candidates: vec![], ids };
        subject.candidates = (0..16).map(|_| subject.candidate(random)).collect();
        let width = issue_width(&subject.machine);
        assert_eq!(subject.cpu().issue_width(), width, "{}", subject.describe(&[]));
        subject
    }

    fn cpu(&self) -> Cpu<'_> {
        self.model.cpu("C").unwrap()
    }

    fn candidate(&self, random: &mut Random) -> Candidate {
        let mut instruction = generate::instruction(random, &self.machine);
        let mut ways = ways(&self.machine, instruction, self.strict);
        if !ways.is_empty() && random.one_in(8) {
            instruction.unit = random.pick(&ways).unit;
            ways = self::ways(&self.machine, instruction, self.strict);
        }
        let value = |operand| match operand {
            Operand::Register(number) => {
                Value::Register(self.cpu().family().register(&format!("r{number}")).unwrap())
            }
            Operand::Virtual => Value::Virtual(7),
            Operand::Immediate(value) => Value::Immediate(value),
            Operand::Address => Value::Address,
            Operand::Label => Value::Label,
        };
        Candidate {
            instruction,
            opcode: self.model.opcode(&format!("I{}", instruction.opcode)).unwrap(),
            values: [value(instruction.register), instruction.immediate.map_or(Value::Unknown, value)],
            unit: instruction.unit.map(|unit| self.cpu().unit(&format!("u{unit}")).unwrap()),
            ways,
        }
    }

    fn id(&self, name: &str) -> Id {
        // Names are unique without their clusters.
        let short = name.trim_start_matches("c0.").trim_start_matches("c1.");
        *self.ids.get(short).unwrap_or_else(|| panic!("no resource {name}\n{}", self.describe(&[])))
    }

    fn describe(&self, history: &[(u32, Instruction)]) -> String {
        let lines: String =
            history.iter().map(|(cycle, offer)| format!("cycle {cycle}: {offer:?}\n")).collect();
        format!("seed {}, strict {}\n{}\n{lines}", self.seed, self.strict, print::description(&self.machine))
    }

    fn schedule(&self, form: Form, random: &mut Random, tally: &mut Tally) {
        let cpu = self.cpu();
        let checker = Checker::new(issue_width(&self.machine), self.machine.resources.len());
        let mut run = Run { subject: self, checker, history: vec![] };
        let mut hazards = if self.strict { cpu.hazards().strict() } else { cpu.hazards() };
        for _ in 0..if form == Form::Packer { 1 } else { 8 } {
            let offers = if form == Form::Packer { random.between(3, 7) } else { random.below(5) };
            let (mut bundle, mut free): (Vec<&Candidate>, _) = (vec![], vec![]);
            let mut settled = (vec![], run.checker.outcomes(&[]));
            let mut last = random.below(self.candidates.len());
            for _ in 0..offers {
                if bundle.len() == LARGEST_BUNDLE {
                    break;
                }
                // A repeat is the likeliest to share.
                if !random.one_in(4) {
                    last = random.below(self.candidates.len());
                }
                let candidate = &self.candidates[last];
                run.history.push((run.checker.cycle, candidate.instruction));
                bundle.push(candidate);
                free.push(free_ways(&run.checker, candidate));
                let legal = !run.checker.outcomes(&free).is_empty();
                if random.one_in(8) {
                    assert_eq!(hazards.can_issue(candidate.query()), legal, "can_issue\n{run}");
                }
                if form == Form::Packer && !self.strict && random.one_in(4) {
                    let packed = cpu.pack(bundle.iter().map(|member| member.query()));
                    let refused = packed.err().map(|(index, _)| index);
                    assert_eq!(refused, (!legal).then_some(bundle.len() - 1), "pack\n{run}");
                }
                let verdict = hazards.issue(candidate.query());
                assert_eq!(verdict.is_ok(), legal, "{verdict:?}\n{run}");
                if legal {
                    tally.legal += 1;
                    tally.crowded += usize::from(bundle.len() >= 3);
                } else {
                    tally.illegal += 1;
                    bundle.pop();
                    free.pop();
                    run.history.pop();
                }
                // A refusal must leave a valid assignment too.
                assert_eq!(hazards.len(), bundle.len(), "{run}");
                let units: Vec<_> = (0..bundle.len()).map(|index| hazards.unit(index)).collect();
                settled = run.validate(&free, &units, hazards.claims());
            }
            // Behaviors with equal claims may differ in micro-ops, and then the state is not known.
            let (ways, &[row]) = (settled.0, &settled.1[..]) else { return };
            run.checker.commit(ways.into_iter(), row);
            run.checker.cycle += 1;
            hazards.advance();
            if form != Form::Packer && random.one_in(6) {
                let candidate = &self.candidates[random.below(self.candidates.len())];
                let earliest = hazards.earliest(candidate.query()).ok();
                assert_eq!(earliest, run.earliest(candidate), "{:?}\n{run}", candidate.instruction);
            }
        }
    }
}

fn free_ways<'a>(checker: &Checker, candidate: &'a Candidate) -> Vec<&'a Way> {
    candidate.ways.iter().filter(|way| checker.is_free(way) && checker.is_consistent(way)).collect()
}

/// The checker's side of one schedule.
struct Run<'a> {
    subject: &'a Subject,
    checker: Checker,
    history: Vec<(u32, Instruction)>,
}

impl std::fmt::Display for Run<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}now {}", self.subject.describe(&self.history), self.checker.cycle)
    }
}

/// Each cell once, weak only if all its claims are.
fn footprint(cells: impl Iterator<Item = (Id, u32, bool)>) -> Vec<(Id, u32, bool)> {
    let mut cells: Vec<_> = cells.collect();
    cells.sort_unstable();
    cells.dedup_by_key(|&mut (resource, phase, _)| (resource, phase));
    cells
}

impl Run<'_> {
    /// Checks that the units and claims are those of a legal choice of ways, and returns one, with
    /// the states in which such choices leave the row.
    fn validate<'w>(
        &self,
        bundle: &[Vec<&'w Way>],
        units: &[Option<mdlc::Unit>],
        claims: impl Iterator<Item = mdlc::Claim>,
    ) -> (Vec<&'w Way>, Vec<Row>) {
        let (subject, cpu) = (self.subject, self.subject.cpu());
        let mut claimed = vec![vec![]; bundle.len()];
        for claim in claims {
            let id = subject.id(cpu.resource_name(claim.resource).unwrap());
            let phases = claim.phase..claim.phase + claim.cycles;
            claimed[claim.instruction].extend(phases.map(|phase| (id, phase, claim.weak)));
        }
        let matching = |index: usize| {
            let unit = units[index].map(|unit| subject.id(cpu.unit_name(unit).unwrap()));
            let cells = footprint(claimed[index].iter().copied());
            let matches = |way: &&Way| {
                // Where only `fus` ties it to the CPU, its unit is one that it blocks.
                let blocked = || {
                    way.cells.iter().map(|cell| cell.resource).find(|&id| unit.is_none_or(|unit| unit == id))
                };
                way.unit.map(|unit| subject.machine.units[unit].id).or_else(blocked) == unit
                    && way.cells.iter().all(|cell| cells.iter().any(|other| other.0 == cell.resource))
                    && footprint(way.cells.iter().map(|cell| (cell.resource, cell.phase, cell.weak))) == cells
            };
            bundle[index].iter().copied().filter(matches).collect()
        };
        let ways: Vec<Vec<&Way>> = (0..bundle.len()).map(matching).collect();
        let rows = self.checker.outcomes(&ways);
        if rows.is_empty() {
            let named =
                |&(id, phase, weak): &(Id, u32, bool)| (&subject.machine.resources[id].name, phase, weak);
            let claimed: Vec<Vec<_>> =
                claimed.iter().map(|cells| cells.iter().map(named).collect()).collect();
            panic!("invalid assignment {units:?} {claimed:?}\n{self}");
        }
        (ways.iter().map(|alike| alike[0]).collect(), rows)
    }

    /// The cycles until the candidate can open a bundle.
    fn earliest(&self, candidate: &Candidate) -> Option<u32> {
        let mut later = self.checker.clone();
        (0..32).find(|delay| {
            later.cycle = self.checker.cycle + delay;
            !later.outcomes(&[free_ways(&later, candidate)]).is_empty()
        })
    }
}
