//! The C header against the library and `simulate`, under the sanitizers.
//!
//! Random listings have no immediates that a condition could test; `resolve` is compared on its own.

use crate::common::{self, Random, Sandbox, Simulation, succeed};
use crate::distances::draw;
use crate::trial;
use libtest_mimic::Trial;
use mdlc::{Compiler, Cpu, Distance, Instruction, Model, Opcode, Operands, Question, Value};
use std::path::Path;
use std::process::Command;

pub const PROGRAMS: [&str; 4] = ["gcc", "g++", "clang-19", "clang++-19"];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("c_header::hostile_names", &PROGRAMS, hostile_names),
        trial("c_header::random", &PROGRAMS, random_models),
        trial("c_header::reference", &PROGRAMS, reference),
        trial("c_header::many_cpus_and_opcodes", &PROGRAMS, many_cpus_and_opcodes),
        trial("c_header::no_registers", &PROGRAMS, no_registers),
        trial("c_header::two_writes_of_a_register", &PROGRAMS, two_writes_of_a_register),
        trial("c_header::what_can_never_issue", &PROGRAMS, what_can_never_issue),
        trial("c_header::manual", &PROGRAMS, manual),
        trial("c_header::scalar_cores", &PROGRAMS, scalar_cores),
        trial("c_header::hold_and_res", &PROGRAMS, hold_and_res),
        trial("c_header::a_busy_unit_with_a_buffer", &PROGRAMS, a_busy_unit_with_a_buffer),
    ];
    let fixtures = ["tests/generated_rust/rich.mdl", "tests/c/conditions.mdl"].map(common::repo);
    for path in common::targets().into_iter().chain(fixtures) {
        let name = format!("c_header::{}", path.file_stem().unwrap().display());
        trials.push(trial(name, &PROGRAMS, move || println!("{} listings agree", compare(&path, 4, 6))));
    }
    trials
}

fn compiler(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(if program.contains("++") { ["-xc++", "-std=c++17"] } else { ["-xc", "-std=c99"] });
    command.args(["-Wall", "-Wextra", "-pedantic", "-Werror"]);
    command
}

struct Driver(Sandbox);

impl Driver {
    /// The first `compilers` of the four must accept the header.
    fn new(header: &str, compilers: usize) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("t.h", header);
        sandbox.write(
            "other.h",
            common::model("phases { E1 } cpu C { func_unit U u(); } subunit s() {{ fus(U); }}")
                .to_c("other_")
                .unwrap()
                .0,
        );
        sandbox.write("driver.c", include_str!("../c/driver.c"));
        sandbox.write("second.c", "#include \"t.h\"\nint second(void) { return t_issue_width(0); }\n");
        for program in &PROGRAMS[1..compilers] {
            succeed(
                compiler(program).args(["-fsyntax-only", "-ffreestanding"]).arg(sandbox.path("second.c")),
            );
        }
        if compilers > 1 {
            // There `int` has 16 bits.
            let small = ["--target=msp430", "-fsyntax-only", "-ffreestanding"];
            succeed(compiler("clang-19").args(small).arg(sandbox.path("second.c")));
            // Some of gcc's warnings come only from its optimizer.
            succeed(compiler("gcc").current_dir(sandbox.path("")).args(["-O2", "-c", "driver.c"]));
        }
        let mut gcc = compiler("gcc");
        gcc.current_dir(sandbox.path("")).args(["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]);
        succeed(gcc.args(["driver.c", "second.c", "-o", "driver"]));
        Driver(sandbox)
    }

    fn ask(&self, commands: &str) -> Vec<String> {
        let input = std::fs::File::open(self.0.write("commands", commands)).unwrap();
        let printed =
            succeed(Command::new(self.0.path("driver")).env("ASAN_OPTIONS", "detect_leaks=0").stdin(input));
        printed.lines().map(str::to_owned).collect()
    }
}

/// Answers C++ conditions by a bit for each.
struct Answers<'a>(i64, &'a [&'a str]);

impl Operands for Answers<'_> {
    fn value(&self, _: usize) -> Value {
        Value::Unknown
    }

    fn answer(&self, question: Question<'_>) -> Option<bool> {
        Some(self.0 >> (self.1.iter().position(|&name| name == question.predicate)? % 16) & 1 == 1)
    }
}

fn expected(cpu: Cpu, a: Instruction, i: usize, b: Instruction, j: usize) -> String {
    let number = |figure: Option<u32>| figure.map_or(-1, i64::from);
    let distance = |it: Option<Distance>| {
        it.map_or("-1 -1 -1".into(), |it| format!("{} {} {}", it.min, it.max, it.protection as u8))
    };
    use mdlc::Effects as E;
    let flags = [
        E::LOAD,
        E::STORE,
        E::BRANCH,
        E::JUMP,
        E::CALL,
        E::RETURN,
        E::LOAD_FENCE,
        E::STORE_FENCE,
        E::SIDE_EFFECT,
    ];
    let bits = |own: E| (0..9).filter(|&bit| own.contains(flags[bit])).map(|bit| 1 << bit).sum();
    format!(
        "{} {} {} {:.6} {} {} {} {} {}",
        u8::from(cpu.supports(a.opcode())),
        number(cpu.latency(a)),
        number(cpu.micro_ops(a)),
        cpu.reciprocal_throughput(a).unwrap_or(-1.0),
        number(cpu.family().effects(a.opcode()).map(bits)),
        number(cpu.operand_latency(a, i, b, j)),
        distance(cpu.read_after_write(a, i, b, j)),
        distance(cpu.write_after_write(a, i, b, j)),
        distance(cpu.write_after_read(a, i, b, j)),
    )
}

fn queries(model: &Model, header: &str, driver: &Driver, has_opaque_conditions: bool) {
    let family = model.family();
    let opcodes: Vec<Opcode> = family.opcodes().collect();
    let cpus: Vec<Cpu> = family.cpus().collect();
    let names = header.split("t_condition_names_[] = {").nth(1).unwrap().split('}').next().unwrap();
    let conditions: Vec<&str> = names.split('"').skip(1).step_by(2).collect();
    let mut random = Random(1);
    let mut lines = Vec::new();
    for _ in 0..1500 {
        let [a, b] = [(); 2].map(|()| random.pick(&opcodes));
        let [i, j] = [a, b].map(|opcode| random.below(family.operand_names(opcode).len() + 2));
        let cpu = random.below(cpus.len());
        let answers =
            Answers(if has_opaque_conditions { random.below(1 << 16) as i64 } else { -1 }, &conditions);
        let [first, second] =
            [a, b].map(|it| if has_opaque_conditions { it.with(&answers) } else { it.into() });
        let command = format!("q {cpu} {} {i} {} {j} {}", a.index(), b.index(), answers.0);
        lines.push((command, expected(cpus[cpu], first, i, second, j)));
    }
    for opcode in random.some(opcodes.iter().copied(), 50, 50) {
        let name = family.opcode_name(opcode).unwrap();
        let cpu = family.cpu(name).map_or(-1, |cpu| cpus.iter().position(|&it| it == cpu).unwrap() as i64);
        let register = family.register(name).map_or(-1, |it| it.index() as i64);
        lines.push((format!("n {name}"), format!("{cpu} {} {register}", opcode.index())));
    }
    let nothing = "-1 -1 -1 -1.000000 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1";
    for id in [-1, i32::MIN, i32::MAX, opcodes.len() as i32, 100 << 24] {
        lines.push((format!("q 0 {id} 0 {id} 0 -1"), nothing.into()));
        lines.push((format!("q {id} {id} {id} 0 {id} 1"), nothing.into()));
        lines.push((format!("r 0 t {id} 1 {id}"), "-1".into()));
        lines.push((format!("r {} a t 0 1 {id}", id | 1 << 20), "-1".into()));
    }
    let answers = driver.ask(&lines.iter().map(|line| line.0.clone() + "\n").collect::<String>());
    assert_eq!(answers.len(), lines.len());
    for ((command, expected), answer) in lines.iter().zip(answers) {
        assert_eq!(answer, *expected, "{command}");
    }
}

/// An instruction with operands, as a listing and the driver spell it.
struct Drawn {
    opcode: Opcode,
    values: [Value; 40],
    text: String,
    command: String,
}

fn draw_line(cpu: Cpu, json: &serde_json::Value, random: &mut Random) -> Drawn {
    let family = cpu.family();
    let opcode = family.opcodes().nth(random.below(family.opcodes().len())).unwrap();
    let mut values = [Value::Unknown; 40];
    let mut words = Vec::new();
    let mut numbers = Vec::new();
    for (at, operand) in
        json["instructions"][opcode.index()]["operands"].as_array().unwrap().iter().enumerate()
    {
        let class: Vec<_> =
            family.operand_class(opcode, at).into_iter().flat_map(|it| family.class_registers(it)).collect();
        let near_ends = [0, 1, 2, class.len().saturating_sub(1)].map(|at| class.get(at).copied());
        let register = random.pick(&near_ends).or(class.first().copied());
        values[at] = register.map_or(Value::Immediate(1), Value::Register);
        numbers.push(register.map_or("-1".into(), |it| it.index().to_string()));
        if operand["implicit"] != true {
            words.push(register.map_or("1", |it| family.register_name(it).unwrap()));
        }
    }
    let text = format!("{} {}\n", family.opcode_name(opcode).unwrap(), words.join(", "));
    Drawn {
        opcode,
        values,
        text,
        command: format!("{} {} {}", opcode.index(), numbers.len(), numbers.join(" ")),
    }
}

/// Out of order, `simulate` waits for a busy unit, where the scoreboard counts on its buffer. How many lines precede such a wait.
fn before_a_buffer_counts(cpu: Cpu, lines: &[Drawn], cycles: &[u64]) -> usize {
    if cpu.reorder_buffer() <= 1 {
        return lines.len();
    }
    let (mut plain, mut strict) = (cpu.hazards(), cpu.hazards().strict());
    for (at, (line, &cycle)) in lines.iter().zip(cycles).enumerate() {
        let instruction = || line.opcode.with(&line.values);
        while plain.cycle() < cycle {
            plain.advance();
            strict.advance();
            if plain.cycle() < cycle && plain.can_issue(instruction()) && !strict.can_issue(instruction()) {
                return at;
            }
        }
        _ = (plain.issue(instruction()), strict.issue(instruction()));
    }
    lines.len()
}

/// Returns the listings on which the scoreboard was held to `simulate`.
pub fn compare(path: &Path, compilers: usize, listings: usize) -> usize {
    let model = Compiler::new().compile_file(path).unwrap();
    let (header, warnings) = model.to_c("t_").unwrap();
    let driver = Driver::new(&header, compilers);
    queries(&model, &header, &driver, path.ends_with("conditions.mdl"));
    let json = model.to_json();
    let json = serde_json::from_str(&(json[..json.find(",\n\"cpus\": ").unwrap()].to_owned() + "}")).unwrap();
    let mut random = Random(2);
    let mut compared = 0;
    let cpus: Vec<_> = model.family().cpus().enumerate().collect();
    for _ in (0..listings).filter(|_| warnings.is_empty()) {
        let (number, cpu) = random.pick(&cpus);
        // Those whose figures the operands cannot change need no answers.
        let drawn: Vec<_> = (0..60).map(|_| draw_line(cpu, &json, &mut random)).collect();
        let cases = driver
            .ask(&drawn.iter().map(|it| format!("c {number} {}\n", it.opcode.index())).collect::<String>());
        let is_settled =
            |(line, cases): &(Drawn, String)| cases == "0" && cpu.supports(line.opcode.with(&line.values));
        let lines: Vec<_> = drawn.into_iter().zip(cases).filter(is_settled).map(|it| it.0).take(30).collect();
        let listing: String = lines.iter().map(|line| &line.text[..]).collect();
        let run = Simulation::of(path, cpu.name(), &listing);
        if run.json.is_null() {
            continue;
        }
        let commands: String = lines.iter().map(|line| format!("i {} a\n", line.command)).collect();
        let cycles: Vec<u64> =
            driver.ask(&format!("r {number} {commands}")).iter().map(|it| it.parse().unwrap()).collect();
        // Nor does the scoreboard know of fences and addresses.
        let waits_for_memory = |line: &serde_json::Value| line["stalls"].to_string().contains(" to finish");
        let shared = before_a_buffer_counts(cpu, &lines, &run.cycles())
            .min(run.instructions().take_while(|line| !waits_for_memory(line)).count());
        assert_eq!(cycles.len(), lines.len());
        assert_eq!(cycles[..shared], run.cycles()[..shared], "on {}:\n{listing}", cpu.name());
        compared += 1;
        compare_steps(&driver, number, cpu, &lines, &listing);

        // Packets are held to the recognizer, on an idle machine.
        let mut commands = String::new();
        let mut verdicts = Vec::new();
        for packet in lines.chunks(10) {
            let mut hazards = if cpu.reorder_buffer() <= 1 { cpu.hazards().strict() } else { cpu.hazards() };
            commands += &format!("r {number}\n");
            for line in packet {
                commands += &format!("t {}\n", line.command);
                verdicts.push(u8::from(hazards.issue(line.opcode.with(&line.values)).is_ok()).to_string());
            }
        }
        assert_eq!(driver.ask(&commands), verdicts, "on {}:\n{listing}", cpu.name());
        assert_eq!(driver.ask(&commands.replace('t', "v")), verdicts, "on {}:\n{listing}", cpu.name());
    }
    compared
}

/// `step`, in C and in Rust, gives the cycles of the loop over `stall`, `issue` and `advance`.
fn compare_steps(driver: &Driver, number: usize, cpu: Cpu, lines: &[Drawn], listing: &str) {
    let ask = |letter: char| {
        let commands: String = lines.iter().map(|line| format!("{letter} {}\n", line.command)).collect();
        driver.ask(&format!("r {number} {commands}"))
    };
    let wanted = ask('i');
    assert_eq!(ask('s'), wanted, "in C, on {}:\n{listing}", cpu.name());
    let mut stepper = cpu.stepper();
    let step =
        |line: &Drawn| stepper.step(&cpu.decode(line.opcode, line.values).unwrap()).unwrap().to_string();
    assert_eq!(lines.iter().map(step).collect::<Vec<_>>(), wanted, "in Rust, on {}:\n{listing}", cpu.name());
}

/// Cores that issue one instruction at a time, for which `step` keeps only a counter for each register and unit.
fn scalar_cores() {
    let sandbox = Sandbox::new();
    let mut compared = 0;
    for seed in 0..5 {
        let mut random = Random(seed);
        let mut text = "phases { D, #E[1..9] } register d0 { r0, r1 }; register d1 { r2, r3 };
            register_class R { r[0..3] } register_class P { d0, d1 }
            cpu C { issue s; func_unit A<0> a(); func_unit B b(); }\n"
            .to_owned();
        for nth in 0..8 {
            let [d, e, a, b, c] = [(); 5].map(|()| random.pick(&["R", "R", "R", "P"]));
            let [first, second] = [(); 2].map(|()| random.between(1, 6));
            let [early, late] = [(); 2].map(|()| random.pick(&["D", "E1", "E1", "E2", "E4"]));
            let busy = [(); 2].map(|()| random.pick(&[1, 1, 2, 5]));
            let units = [format!("A<{}>", busy[0]), format!("A<{}> & B<{}>", busy[0], busy[1])];
            let (units, micro_ops) = (&units[random.below(2)], random.pick(&[1, 1, 2]));
            let more = [String::new(), format!(", {e} e(O)"), format!(", {c} c(I)")];
            text += &format!(
                "subunit s{nth}() {{{{ def(E{first}, $d); use({early}, $a); use({late}, $b); fus({units}, {micro_ops}); {} }}}}
                 instruction I{nth}({d} d(O), {a} a(I), {b} b(I){}) {{ subunit(s{nth}); }}\n",
                ["", &format!("def(E{second}, $e);"), "use(E1, $c);"][nth % 3],
                more[nth % 3],
            );
        }
        compared += compare(&sandbox.write("a.mdl", text), 1, 4);
    }
    assert_eq!(compared, 20);
}

fn a_busy_unit_with_a_buffer() {
    for (slots, busy) in [("s", 10), ("s, t", 10), ("s, t", 300)] {
        let model = common::model(&format!(
            "phases {{ E1 }} cpu C {{ issue {slots}; func_unit Div div(); }}
             subunit divide() {{{{ fus(Div<{busy}>, 1); }}}} instruction DIV() {{ subunit(divide); }}"
        ));
        let driver = Driver::new(&model.to_c("t_").unwrap().0, 1);
        for commands in ["r 0 i 0 0 i 0 0", "r 0 s 0 0 s 0 0"] {
            assert_eq!(driver.ask(commands), ["0".to_owned(), busy.to_string()]);
        }
        let cpu = model.cpu("C").unwrap();
        let (mut stepper, divide) =
            (cpu.stepper(), cpu.decode(model.opcode("DIV").unwrap(), [Value::Unknown]).unwrap());
        assert_eq!([(); 2].map(|()| stepper.step(&divide)), [Ok(0), Ok(busy)]);
    }
}

/// No register links FETCH to WAIT, which must still wait for the phase that FETCH has reserved.
fn hold_and_res() {
    let model = common::model(
        "phases { F, E[1..8] } cpu Core { issue slot; resource transfer; func_unit Mover mover(transfer); }
         func_unit Mover(resource transfer) { subunit fetch(transfer), wait(transfer), nop(); }
         subunit fetch(resource transfer) {{ res(E8, transfer); }}
         subunit wait(resource transfer) {{ hold(E1, transfer); }} subunit nop() {{ }}
         instruction FETCH() { subunit(fetch); } instruction NOP() { subunit(nop); }
         instruction WAIT() { subunit(wait); }",
    );
    let opcodes = ["FETCH", "NOP", "WAIT"].map(|name| model.opcode(name).unwrap());
    let (header, warnings) = model.to_c("t_").unwrap();
    assert!(warnings.is_empty());
    let driver = Driver::new(&header, 4);
    for letter in ["i", "s"] {
        let commands = opcodes.map(|opcode| format!("{letter} {} 0 ", opcode.index())).concat();
        assert_eq!(driver.ask(&format!("r 0 {commands}")), ["0", "1", "8"]);
    }
    let nop = opcodes[1].index();
    assert_eq!(driver.ask(&format!("r 0 s {nop} 0 w 20 s {nop} 0 w 3 s {nop} 0")), ["0", "20", "21"]);
    let cpu = model.cpu("Core").unwrap();
    let mut stepper = cpu.stepper();
    let cycles = opcodes.map(|opcode| stepper.step(&cpu.decode(opcode, [Value::Unknown]).unwrap()).unwrap());
    assert_eq!(cycles, [0, 1, 8]);
}

fn random_models() {
    let sandbox = Sandbox::new();
    let mut compared = 0;
    for seed in draw::seeds(6) {
        let text = format!("{}{}", draw::PREAMBLE, draw::Machine::draw(&mut Random(seed)).text("C", "T"));
        compared += compare(&sandbox.write("a.mdl", text), 1, 2);
        compared +=
            compare(&sandbox.write("a.mdl", common::moving::Machine::draw(&mut Random(seed)).text()), 1, 2);
    }
    assert!(compared >= 6, "{compared}");
}

/// The distances are those of the reference that `tests/running` holds the commands to.
fn reference() {
    use common::timed::{Line, Machine};
    for seed in 0..4 {
        let mut random = Random(seed);
        let mut machine = Machine::draw(&mut random);
        // The header takes every instruction as ordinary.
        machine.opcodes.iter_mut().for_each(|opcode| opcode.is_load = false);
        let model = common::model(&machine.text(""));
        let (mut commands, mut wanted) = (String::new(), Vec::new());
        for _ in 0..100 {
            let (first, mode) = (Line::draw(&mut random), random.below(2));
            let second = Line { holds: first.holds, ..Line::draw(&mut random) };
            let [a, b] = [first, second]
                .map(|it| model.opcode(&format!("I{}", machine.timing(it, mode))).unwrap().index());
            let it = machine.distances(first, second, mode);
            // `P` is not the first condition, so all get its answer.
            let answers = if first.holds { u16::MAX } else { 0 };
            // Each with the place of its distance in the driver's answer.
            for (from, to, place, cycles) in [
                (0, 1, 7, it.read_after_write),
                (0, 0, 10, it.write_after_write.unwrap_or(1)),
                (1, 0, 13, it.write_after_read.unwrap_or(0)),
            ] {
                commands += &format!("q 0 {a} {from} {b} {to} {answers}\n");
                wanted.push((place, cycles.to_string()));
            }
        }
        let answers = Driver::new(&model.to_c("t_").unwrap().0, 1).ask(&commands);
        assert_eq!(answers.len(), wanted.len());
        for (answer, (place, cycles)) in answers.iter().zip(wanted) {
            assert_eq!(answer.split(' ').nth(place), Some(&*cycles), "seed {seed}");
        }
    }
}

/// Past a size, a query finds its rows through the opcode's class.
fn many_cpus_and_opcodes() {
    let text = "phases { E[1..9] } register r[0..3]; register_class R { r[0..3] }
        for c in [0..69] {
          cpu C${c} { func_unit U${c} u(); }
          func_unit U${c}() { for k in [0..6] { subunit s${k}(1 + c / 20 + k / 2); } }
        }
        for k in [0..6] {
          subunit s${k}(int n) {{ def(E1 + n - 1, $d); use(E1 + k / 4, $a); }}
          for i in [0..1099] { instruction I${k}_${i}(R d(O), R a(I)) { subunit(s${k}); } }
        }";
    let model = common::model(text);
    let (header, _) = model.to_c("t_").unwrap();
    assert!(header.contains("#define t_BY_OPCODE_ 0\n"));
    queries(&model, &header, &Driver::new(&header, 1), false);
}

fn no_registers() {
    let text = "phases { E1 } cpu C { func_unit U u(); } func_unit U() { subunit s(); } subunit s() {{}}
        instruction NOP() { subunit(s); }";
    let driver = Driver::new(&common::model(text).to_c("t_").unwrap().0, 4);
    assert_eq!(driver.ask("r 0 i 0 0 i 0 0"), ["0", "1"]);
}

/// A read waits for the slower of one instruction's writes, and not for a write that a later one replaced.
fn two_writes_of_a_register() {
    for [first, second] in [[4, 1], [1, 4]] {
        let model = common::model(&format!(
            "phases {{ E[1..4] }} register_class R {{ r0, r1 }} cpu C {{ issue s; func_unit U u(); }}
             subunit pop() {{{{ def(E{first}, $d); def(E{second}, $e); fus(U); }}}}
             subunit mov() {{{{ use(E1, $a); def(E1, $d); fus(U); }}}}
             instruction POP(R d(O), R e(O)) {{ subunit(pop); }} instruction MOV(R d(O), R a(I)) {{ subunit(mov); }}"
        ));
        let driver = Driver::new(&model.to_c("t_").unwrap().0, 1);
        assert_eq!(driver.ask("r 0 i 0 2 0 0 i 1 2 0 0 i 1 2 1 0"), ["0", "4", "5"]);
    }
}

/// On the C62x, `ADD B0, B1, A2` needs two cross paths.
fn what_can_never_issue() {
    let model = Compiler::new().compile_file(common::repo("targets/c62x.mdl")).unwrap();
    let add = |names: [&str; 3]| {
        let [a, b, c] = names.map(|name| model.family().register(name).unwrap().index());
        format!("{} 3 {a} {b} {c}", model.opcode("ADD").unwrap().index())
    };
    let [near, far] = [["A0", "A1", "A2"], ["B0", "B1", "A2"]].map(add);
    let driver = Driver::new(&model.to_c("t_").unwrap().0, 1);
    let answers = driver.ask(&format!("r 0 t {near} t {near} t {near} t {near} e {near} e {far}"));
    assert_eq!(answers, ["1", "1", "1", "0", "1", "0"]);
}

fn hostile_names() {
    let text = r#"phases { E1 } register int, NULL, __x, _x, errno; register_class class { int, NULL }
        cpu COUNT("*/ '??/ \ @ é") { func_unit U u(); } cpu true { func_unit U u(); } predicate EOF : [{ "*/" }];
        subunit s : "." () {{ if EOF { def(E1, $this); } fus(U); }}
        instruction while(class this(O), class b_c(I)) {} instruction while_b(class c(I), errno(I), errno(O)) {} instruction __LINE__() {}"#;
    let (header, _) = Compiler::new().compile_str("??/*/a??/", text).unwrap().to_c("t_").unwrap();
    assert_eq!(Driver::new(&header, 4).ask("n while n NULL n true"), ["-1 0 -1", "-1 -1 1", "1 -1 -1"]);
    assert!(header.contains("t_OPERAND_while_b_c = 1,") && header.contains("t_OPERAND_while_b_c_2 = 0,"));
    assert!(!header.lines().any(|line| line.trim_start().starts_with("t_") && line.contains("__")));
    assert!(common::model(text).to_c("a b").is_err());
}

/// The emulator of `docs/c.md` prints what the page says.
fn manual() {
    let page = std::fs::read_to_string(common::repo("docs/c.md")).unwrap();
    let block = |tag: &str| page.split(&format!("```{tag}\n")).nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    succeed(
        common::mdlc()
            .arg("compile")
            .arg(common::repo("targets/riscv.mdl"))
            .arg("-o")
            .arg(sandbox.path("riscv.h")),
    );
    let source = sandbox.write("emulator.c", block("c"));
    for program in PROGRAMS {
        succeed(compiler(program).arg(&source).arg("-o").arg(sandbox.path("emulator")));
        assert_eq!(succeed(&mut Command::new(sandbox.path("emulator"))), block("text"));
    }
}
