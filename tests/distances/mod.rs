//! The library, `explain`, `simulate`, `analyze` and `diff` against a slow reference, on random CPUs.
//! `tests/outside/distances.rs` does the same for TableGen's tables.
//!
//! Left out here are computed phases, itineraries, `hold` and out-of-order write after write; see
//! `tests/language`.

mod cases;
mod draw;
mod edits;
mod reference;

use crate::common::{self, Random, Sandbox, Simulation};
use draw::{INSTRUCTIONS, Machine, OPERANDS, PREAMBLE, UNITS, seeds};
use mdlc::{Instruction, Model, Operands, Protection, Question, Value};
use reference::{Distance, FIRST_USE, Kind, Known, LAST_DEF, World};

struct Drawn {
    random: Random,
    machine: Machine,
    text: String,
}

fn each_drawn(usual: u64, mut check: impl FnMut(&mut Drawn)) {
    for seed in seeds(usual) {
        let mut random = Random(seed);
        let machine = Machine::draw(&mut random);
        let text = format!("// seed {seed}\n{PREAMBLE}{}", machine.text("C", "T"));
        check(&mut Drawn { random, machine, text });
    }
}

fn bare(instruction: usize) -> Known {
    Known { instruction, ..Known::default() }
}

struct Given {
    values: [Value; 4],
    world: Option<World>,
}

impl Operands for Given {
    fn value(&self, index: usize) -> Value {
        self.values[index]
    }

    fn answer(&self, question: Question<'_>) -> Option<bool> {
        self.world.map(|world| if question.predicate == "P" { world.p } else { world.q })
    }
}

impl Given {
    fn new(model: &Model, known: Known) -> Self {
        let register = |file: usize| Value::Register(model.family().register(["A0", "B0"][file]).unwrap());
        let [d, a, b] = known.files.map(|file| file.map_or(Value::Unknown, register));
        let n = known.world.map_or(Value::Unknown, |world| Value::Immediate(world.n));
        Given { values: [d, a, b, n], world: known.world }
    }

    fn instruction(&self, model: &Model, known: Known) -> Instruction<'_> {
        let opcode = model.opcode(&format!("I{}", known.instruction)).unwrap();
        let is_bare = known.world.is_none() && known.files == [None; 3];
        let instruction = if is_bare { opcode.into() } else { opcode.with(self) };
        known
            .unit
            .map_or(instruction, |unit| instruction.on(model.cpu("C").unwrap().unit(UNITS[unit]).unwrap()))
    }
}

fn partly_known(random: &mut Random, instruction: usize) -> Known {
    Known {
        instruction,
        world: random.one_in(2).then(|| random.pick(&World::all())),
        files: [(); 3].map(|()| random.one_in(2).then(|| random.below(2))),
        unit: random.one_in(3).then(|| random.below(UNITS.len())),
    }
}

#[test]
fn the_library_gives_the_distances_of_the_reference() {
    each_drawn(120, |Drawn { random, machine, text }| {
        let model = common::model(text);
        let cpu = model.cpu("C").unwrap();
        for round in 0..3 * INSTRUCTIONS * INSTRUCTIONS {
            let known = [round % INSTRUCTIONS, round / INSTRUCTIONS % INSTRUCTIONS].map(|instruction| {
                if round < INSTRUCTIONS * INSTRUCTIONS {
                    bare(instruction)
                } else {
                    partly_known(random, instruction)
                }
            });
            let given = known.map(|known| Given::new(&model, known));
            let [first, second] = [0, 1].map(|at| given[at].instruction(&model, known[at]));
            let source = random.between(1, 2);
            for (kind, found) in [
                (Kind::ReadAfterWrite, cpu.read_after_write(first, 0, second, source)),
                (Kind::WriteAfterRead, cpu.write_after_read(first, source, second, 0)),
                (Kind::WriteAfterWrite, cpu.write_after_write(first, 0, second, 0)),
            ] {
                let found = found.map(|it| Distance {
                    min: it.min,
                    max: it.max,
                    protected: it.protection == Protection::Protected,
                });
                let wanted = machine.distance(kind, known[0], known[1], source);
                assert_eq!(found, wanted, "{kind:?} through {source} of {known:?}\n{text}");
                if kind == Kind::ReadAfterWrite {
                    assert_eq!(
                        cpu.operand_latency(first, 0, second, source),
                        wanted.map(|it| it.max),
                        "{known:?}\n{text}"
                    );
                }
            }
            let latencies = machine.ends(known[0], 0, LAST_DEF).into_iter();
            let wanted =
                latencies.map(|end| (end.phase_or_default() - draw::FIRST_EXECUTE + 1).max(0) as u32).max();
            assert_eq!(cpu.latency(first), wanted, "{known:?}\n{text}");
        }
    });
}

#[test]
fn explain_prints_terms_that_the_reference_has() {
    let arithmetic =
        regex::Regex::new(r"= max\(0, (\d+) - (\d+) \+ 1 - \(?(-?\d+)\)? - \(?(-?\d+)\)?\) = (\d+)").unwrap();
    let sandbox = Sandbox::new();
    each_drawn(60, |Drawn { random, machine, text }| {
        let [writer, reader] = [(); 2].map(|()| random.below(INSTRUCTIONS));
        let source = random.between(1, 2);
        sandbox.write("m.mdl", &text);
        let printed =
            sandbox.mdlc(&format!("explain m.mdl I{writer}.d I{reader}.{}", OPERANDS[source])).stdout;
        let wanted = machine.distance(Kind::ReadAfterWrite, bare(writer), bare(reader), source).unwrap();
        assert!(printed.contains(&format!("on C: {} cycle", wanted.max)), "{printed}\n{text}");
        assert_eq!(printed.contains(&format!("the best is {}\n", wanted.min)), wanted.min < wanted.max);
        let writes = machine.ends(bare(writer), 0, LAST_DEF);
        let Some(found) = arithmetic.captures(&printed) else {
            return assert!(
                wanted.max == 1 && writes.iter().any(|write| write.phase.is_none()),
                "{printed}\n{text}"
            );
        };
        let [d, u, f, b, sum] = found.extract().1.map(|number| number.parse::<i32>().unwrap());
        assert_eq!([sum, (d - u + 1 - f - b).max(0)], [wanted.max as i32; 2], "{printed}\n{text}");
        let reads = machine.ends(bare(reader), source, FIRST_USE);
        let occurs =
            writes.iter().any(|write| reads.iter().any(|read| machine.terms(write, read) == [d, u, f, b]));
        assert!(occurs, "{printed}\n{text}");
    });
}

/// A line whose operands are the registers `numbers` of their files.
fn line(known: Known, numbers: [usize; 3]) -> String {
    let world = known.world.unwrap();
    let [d, a, b] = [0, 1, 2].map(|at| format!("{}{}", ["A", "B"][known.files[at].unwrap()], numbers[at]));
    let [p, q] = [world.p, world.q].map(|holds| if holds { "" } else { "!" });
    format!("I{} {d}, {a}, {b}, {} if {p}P {q}Q\n", known.instruction, world.n)
}

/// The machine tells behaviors apart by their units, and those of `fus` also by what they claim. So the
/// figure is exact unless an instruction has two of the latter; then it must lie within the bounds.
#[test]
fn simulate_and_analyze_wait_for_the_distance_of_the_units_that_it_gives() {
    let sandbox = Sandbox::new();
    let mut exact = 0;
    each_drawn(100, |Drawn { random, machine, text }| {
        let [mut writer, mut reader] = [(); 2].map(|()| Known {
            instruction: random.below(INSTRUCTIONS),
            world: Some(random.pick(&World::all())),
            files: [(); 3].map(|()| Some(random.below(2))),
            unit: None,
        });
        reader.files[1] = writer.files[0];
        let listing = line(writer, [0, 1, 1]) + &line(reader, [2, 0, 3]);
        let run = Simulation::of(&sandbox.write("m.mdl", &text), "C", &listing);
        let context = format!("{listing}{run:?}\n{text}");
        if [writer, reader].iter().any(|&known| machine.ways(known, true).is_empty()) {
            return assert!(run.codes.contains(&"illegal-packet".into()), "{context}");
        }
        let gap = run.cycles()[1] as u32;
        let is_stale = run.codes.contains(&"stale-value".into());
        let given = |at: usize| UNITS.iter().position(|&unit| unit == run.units()[at]);
        let distance = |writer, reader| machine.distance(Kind::ReadAfterWrite, writer, reader, 1).unwrap();
        let bounds = distance(writer, reader);
        assert!(gap <= bounds.max.max(1) && (is_stale || gap >= bounds.min), "{context}");
        assert!(!(is_stale && bounds.protected), "{context}");
        if !is_stale {
            // The idle cycle makes `analyze` issue the code as it is written.
            let mut options = mdlc::analysis::Options::default();
            (options.iterations, options.timeline) = (1, 1);
            let analysis = common::model(text).analyze("code.s", format!("{listing}-\n"), &options).unwrap();
            assert_eq!(analysis.regions[0].timeline[1].issue, u64::from(gap), "{context}");
        }

        let on_fus = |known: Known| {
            machine.instructions[known.instruction].iter().filter(|it| it.units.is_empty()).count()
        };
        if given(0).is_none() && machine.instructions[writer.instruction].len() > 1 || on_fus(reader) > 1 {
            return;
        }
        writer.unit = given(0);
        if bounds.protected {
            let units = machine.ways(reader, true).into_iter().map(|way| Some(way.unit));
            let soonest = units.map(|unit| distance(writer, Known { unit, ..reader }).max).min().unwrap();
            assert_eq!(gap, soonest.max(1), "{context}");
            exact += 1;
        }
        if given(1).is_some() {
            reader.unit = given(1);
            assert_eq!(is_stale, gap < distance(writer, reader).max, "{context}");
        }
    });
    assert!(exact > seeds(100).end / 4, "only {exact} were exact");
}

/// `diff` compares the terms, and so also sees a change that the `max` of a distance hides.
#[test]
fn diff_is_empty_exactly_when_no_term_of_a_distance_changes() {
    let sandbox = Sandbox::new();
    let mut unchanged = 0;
    each_drawn(60, |Drawn { random, machine, text }| {
        let edited = machine.edited(random);
        let new_text = format!("{PREAMBLE}{}", edited.text("C", "Renamed"));
        sandbox.write("old.mdl", &text);
        sandbox.write("new.mdl", &new_text);
        let run = sandbox.mdlc("diff old.mdl new.mdl");
        let exposed = text.contains("(X0");
        let is_same = machine.all_terms(exposed) == edited.all_terms(exposed);
        assert_eq!(
            (run.status, run.stdout.is_empty()),
            ((!is_same).into(), is_same),
            "{}\n{text}\n{new_text}",
            run.stdout
        );
        if !is_same {
            return;
        }
        unchanged += 1;
        for kind in [Kind::ReadAfterWrite, Kind::WriteAfterRead, Kind::WriteAfterWrite] {
            let [first, second] = [random.below(INSTRUCTIONS), random.below(INSTRUCTIONS)].map(bare);
            assert_eq!(
                machine.distance(kind, first, second, 1),
                edited.distance(kind, first, second, 1),
                "{text}"
            );
        }
    });
    let all = seeds(60).end;
    assert!(unchanged > all / 5 && unchanged < all * 4 / 5, "{unchanged} of {all} were unchanged");
}
