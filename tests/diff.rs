//! `mdlc diff`. The property test writes one abstract machine in two random styles, with or
//! without a real change between them, so it knows the answer without asking the compiler.

use crate::common::Random;
use crate::common::{Run, Sandbox};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const UNITS: usize = 3;
const INSTRUCTIONS: usize = 5;

#[derive(Clone, PartialEq)]
struct Instruction {
    /// A bit for each unit that runs it; with none, it keeps a `fus` kind busy instead.
    units: usize,
    read: usize,
    write: usize,
    /// The extra cycles when its immediate is not 0.
    slower: usize,
    busy: usize,
    micro_ops: usize,
    tagged: bool,
    bypass: usize,
}

#[derive(Clone, PartialEq)]
struct Machine {
    instructions: Vec<Instruction>,
    forward: usize,
    pinned: usize,
    buffer: usize,
}

impl Machine {
    /// The first instruction is always tagged and the second always bypassed, so that both matter.
    fn new(random: &mut Random) -> Self {
        let instruction = |index| Instruction {
            units: if index == 2 || random.one_in(3) { 0 } else { random.between(1, (1 << UNITS) - 1) },
            read: random.between(1, 3),
            write: random.between(1, 4),
            slower: random.below(3),
            busy: random.between(1, 3),
            micro_ops: random.between(1, 3),
            tagged: index == 0 || random.one_in(2),
            bypass: random.below(3) + usize::from(index == 1),
        };
        let instructions = (0..INSTRUCTIONS).map(instruction).collect();
        Machine { instructions, forward: random.below(3), pinned: random.below(2), buffer: random.below(4) }
    }

    /// Makes one real change.
    fn mutate(&mut self, random: &mut Random) {
        let index = random.below(INSTRUCTIONS);
        let one = &mut self.instructions[index];
        match random.below(10) {
            0 => one.read += 1,
            1 => one.slower += 1,
            2 if one.units != 0 => one.units = one.units % ((1 << UNITS) - 1) + 1,
            2 => one.busy += 1,
            3 if one.units == 0 => one.micro_ops += 1,
            4 if index != 0 => one.tagged ^= true,
            5 => one.bypass += 1,
            6 => self.forward += 1,
            7 => self.pinned ^= 1,
            8 => self.buffer += 1,
            _ => one.write += 1,
        }
    }

    /// Names, order, and the sharing of templates and tags are all drawn afresh.
    fn write(&self, random: &mut Random) -> String {
        let [phase, kind, test, salt] =
            ["P", "Kind", "Test", "x"].map(|stem| format!("{stem}{}_", random.below(99)));
        let shuffled = |random: &mut Random, items: Vec<String>| random.some(items, 999, 999).join("\n");
        let negated = random.one_in(2);
        let zero = if negated { "CheckNot<CheckZeroOperand<$n>>" } else { "CheckZeroOperand<$n>" };
        let mut items = vec![
            format!("phases {{ Fetch, #{phase}[1..9] }}"),
            "register_class Reg { r[0..3] } operand Imm() {}".to_owned(),
            format!("predicate {test} : {zero};"),
        ];
        let tags: Vec<_> = (0..INSTRUCTIONS).map(|_| format!("Tag{}", random.below(3))).collect();
        let accepted = tags.iter().zip(&self.instructions).filter(|it| it.1.tagged).map(|it| it.0.as_str());
        let accepted = Vec::from_iter(accepted.collect::<BTreeSet<_>>()).join(", ");
        let mut subunits = vec![Vec::new(); UNITS];
        for (index, one) in self.instructions.iter().enumerate() {
            let tag = if one.tagged { format!(" as {}", tags[index]) } else { String::new() };
            let bypass =
                if one.bypass > 0 { format!(" from {accepted} ({})", one.bypass) } else { String::new() };
            let mut writes =
                [0, one.slower].map(|more| format!("def({phase}{} + {more}, $d){tag};", one.write));
            writes.rotate_left(negated.into());
            let mut rules = vec![format!("use({phase}{}, $a){bypass};", one.read); random.between(1, 2)];
            rules.push(match one.slower == 0 && random.one_in(2) {
                true => writes[0].clone(),
                false => format!("if {test} {{ {} }} else {{ {} }}", writes[0], writes[1]),
            });
            if one.units == 0 {
                let first = random.between(0, one.micro_ops);
                rules.push(format!("fus({kind}<{}>, {first}); fus({});", one.busy, one.micro_ops - first));
            }
            let names: Vec<_> =
                (0..random.between(1, 2)).map(|copy| format!("{salt}{index}_{copy}")).collect();
            for name in &names {
                let rules = shuffled(random, rules.clone());
                items.push(match random.one_in(2) {
                    true => format!("subunit {name}() {{{{ {rules} }}}}"),
                    false => {
                        format!("subunit {name}() {{ latency l{name}(); }} latency l{name}() {{ {rules} }}")
                    }
                });
            }
            for unit in (0..UNITS).filter(|unit| one.units >> unit & 1 != 0) {
                subunits[unit]
                    .extend(random.some(&names, 1, 2).iter().map(|name| format!("subunit {name}();")));
            }
            let fields = shuffled(random, ["Reg d(O)", "Reg a(I)", "Imm n(I)"].map(String::from).into());
            let (fields, names) = (fields.replace('\n', ", "), names.join(", "));
            items.push(format!("instruction I{index}({fields}) {{ subunit({names}); }}"));
        }
        let mut parts = vec![format!("func_unit {kind}<{}> queue();", self.buffer)];
        for (unit, mut own) in subunits.into_iter().enumerate() {
            let inherited = own.split_off(random.between(0, own.len()));
            items.push(format!("func_unit B{salt}{unit}() {{ {} }}", shuffled(random, inherited)));
            items.push(format!("func_unit T{salt}{unit} : B{salt}{unit}() {{ {} }}", shuffled(random, own)));
            parts.push(format!(
                "func_unit T{salt}{unit} u{unit}() -> s{};",
                if unit == 0 { self.pinned } else { 0 }
            ));
        }
        parts.extend(["issue s0, s1;".to_owned(), format!("forward u0 -> u1({});", self.forward)]);
        items.push(format!("cpu Core {{ {} }}", shuffled(random, parts)));
        shuffled(random, items)
    }
}

fn diff(old: &str, new: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("old.mdl", old);
    sandbox.write("new.mdl", new);
    sandbox.mdlc(&format!("diff old.mdl new.mdl {options}"))
}

#[test]
fn empty_exactly_when_the_models_are_equal() {
    for seed in 0..300 {
        let random = &mut Random(seed);
        let old = Machine::new(random);
        let mut new = old.clone();
        if seed % 2 == 1 {
            new.mutate(random);
        }
        let texts = [old.write(random), new.write(random)];
        let run = diff(&texts[0], &texts[1], "--json");
        let context = format!("seed {seed}\n{}\n----\n{}\n{}{}", texts[0], texts[1], run.stdout, run.stderr);
        assert_eq!((run.status, run.stdout.is_empty()), (i32::from(old != new), old == new), "{context}");
        if old != new {
            let cpu = &serde_json::from_str::<Value>(&run.stdout).unwrap()["cpus"][0];
            let groups = cpu["groups"].as_array().unwrap().iter();
            let listed: Vec<_> =
                groups.flat_map(|group| group["instructions"].as_array().unwrap().clone()).collect();
            let changed = (0..INSTRUCTIONS).filter(|&at| old.instructions[at] != new.instructions[at]);
            let changed: Vec<_> = changed.map(|at| json!(format!("I{at}"))).collect();
            // Where a write gains or loses a tag of its own, the reads' lists change with it.
            if old.instructions.iter().zip(&new.instructions).all(|(old, new)| old.tagged == new.tagged) {
                assert_eq!(listed, changed, "{context}");
            }
            assert_eq!(cpu["forwards"] != json!([]), old.forward != new.forward, "{context}");
            let parameters = |machine: &Machine| (machine.pinned, machine.buffer);
            assert_eq!(cpu["parameters"] != json!([]), parameters(&old) != parameters(&new), "{context}");
        }
    }
}

const BASE: &str = "phases { Decode, E[1..5] }
    register_class Reg { r[0..3] } register_class Low { r[0..1] } operand Imm() {}
    predicate Small : CheckImmOperand<$n, 1>;
    cpu Core { resource bus; func_unit Alu alu(bus); func_unit Div<0> Div(); llvm { MispredictPenalty = 7; } }
    func_unit Alu(resource bus) { port out<Reg>; subunit add(bus, out); }
    subunit add(resource bus; port out) {{ use(E1, $a) from Fast (1); def(E2, $d, out) as Fast; use(E3, bus); }}
    subunit divide() {{ if Small { def(E2, $d) as Fast; } else { def(E5, $d); } fus(Div<4>, 1); }}
    instruction ADD(Reg d(O), Reg a(I)) { subunit(add); }
    instruction DIV(Reg d(O), Imm n(I)) { subunit(divide); }";

#[test]
fn each_kind_of_change_is_worded() {
    for (from, to, expected) in [
        ("E3, bus", "E4:2, bus", "  ADD\n    `bus` claimed in phase 3 -> 4 for 2 cycles\n"),
        ("out<Reg>", "out<Low>", "`d` confined to `r0` `r1` `r2` `r3` -> `r0` `r1`\n"),
        ("Fast (1)", "Fast (2)", "  ADD\n    `a` bypass from `Fast` 1 -> 2\n"),
        ("$d) as Fast", "$d)", "  DIV\n    removed: `d` tagged `Fast`, when `Small`\n"),
        ("4>, 1", "6>, 2, EndGroup", "`Div` busy for 4 cycles -> 6 cycles\n    added: flags EndGroup\n"),
        ("$n, 1>", "$n, 2>", "test `Small` `CheckImmOperand<$n, 1>` -> `CheckImmOperand<$n, 2>`\n"),
        ("def(E5", "def(E4", "latency 5 -> 4\n    `d` written in phase 5 -> 4, when `!Small`\n"),
        ("subunit(divide);", "", "  DIV\n    supported yes -> no\n"),
        (" alu(", " adder(", "0 instructions changed\n\n  Machine:\n    unit renamed `alu` -> `adder`\n"),
        ("= 7", "= 9", "LLVM's `MispredictPenalty` 7 -> 9\n"),
        (
            "instruction ADD",
            "instruction SUM",
            "Added instructions:\n  SUM\n\nRemoved instructions:\n  ADD\n",
        ),
        ("cpu Core", "cpu Next", "Added CPUs:\n  Next\n\nRemoved CPUs:\n  Core\n"),
    ] {
        let run = diff(BASE, &BASE.replace(from, to), "");
        assert!(
            run.status == 1 && run.stdout.contains(expected),
            "{from} to {to}:\n{}{}",
            run.stdout,
            run.stderr
        );
        assert!(!run.stdout.contains("2 instructions"), "{}", run.stdout);
    }
}

#[test]
fn text_from_the_description_stays_text_in_markdown() {
    use pulldown_cmark::{Event, Parser, Tag};
    let new =
        BASE.replace("CheckImmOperand<$n, 1>", "[{ ` <b>x</b> *y*\n\n# [z](w) }]").replace("DIV", "_DIV_");
    let run = diff(&BASE.replace("DIV", "_DIV_"), &new, "--format markdown");
    let events: Vec<_> = Parser::new(&run.stdout).collect();
    assert!(
        events.iter().any(|event| matches!(event, Event::Code(code) if code.contains("<b>x</b>"))),
        "{run:?}"
    );
    let is_markup = |event: &Event| {
        matches!(
            event,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Emphasis | Tag::Link { .. })
        )
    };
    assert!(!events.iter().any(is_markup), "{}", run.stdout);
}

#[test]
fn cpus_are_chosen_by_option() {
    let old = format!("{BASE} cpu Bare {{ func_unit Div<0> Div(); }}");
    let new = old.replace("E3, bus", "E4, bus");
    for (options, status) in [
        ("", 1),
        ("--cpu Core", 1),
        ("--cpu Bare", 0),
        ("--cpu Bare --cpu Bare", 0),
        ("--cpu Bare --cpu Core", 1),
        ("--cpu Absent", 2),
        ("--cpu Bare --cpu Bare --cpu Bare", 2),
    ] {
        let run = diff(&old, &new, options);
        assert_eq!((run.status, run.stdout.is_empty()), (status, status != 1), "{options}: {run:?}");
    }
    let sandbox = Sandbox::new();
    sandbox.write("one.mdl", old);
    assert_eq!(sandbox.mdlc("diff one.mdl --cpu Core").status, 2);
    assert!(
        sandbox.mdlc("diff one.mdl --cpu Core --cpu Bare").stdout.contains("ADD\n    supported yes -> no")
    );
}

#[test]
fn a_failed_expectation_does_not_hide_its_cause() {
    let (sandbox, old) = (Sandbox::new(), include_str!("../targets/rfc.mdl"));
    sandbox.write("old.mdl", old);
    sandbox.write("new.mdl", format!("{old}\nexpect ADD = 99;\n"));
    let run = sandbox.mdlc("diff old.mdl new.mdl");
    assert!(run.status == 0 && run.stderr.contains("warning[failed-expectation]"), "{run:?}");
}

#[test]
fn overlap_clauses_and_out_of_order_facts_are_compared() {
    let old = include_str!("fixtures/tablegen/out_of_order.mdl");
    let sandbox = Sandbox::new();
    sandbox.write("old.mdl", old);
    let compare = |from: &str, to: &str, options: &str| {
        assert!(old.contains(from), "{from}");
        sandbox.write("new.mdl", old.replace(from, to));
        sandbox.mdlc(&format!("diff old.mdl new.mdl {options}"))
    };
    for (from, to, said) in [
        ("Odd { X1, X2 }", "Odd { X1 }", "Odd\n    parts `W1` `W2` `X1` `X2` -> `W1` `X1`"),
        ("constant ZERO", "ZERO", "ZERO\n    removed: constant"),
        ("clearing W[0..3]", "clearing W[0..1]", "W2 W3\n    removed: clearing"),
        ("effects();", "effects(load);", "XOR\n    effects none -> `load`"),
        ("tied(d, at)", "tied(d, value)", "PUSH\n    tied `d = at` -> `d = value`"),
        ("clears(d);", "", "CMP\n    removed: clears `d`"),
        ("retire<4,", "retire<0,", "retire width 4 -> unlimited"),
        ("4, 96>", "4, 80>", "micro-ops in flight 96 -> 80"),
        ("load_queue<16>", "load_queue<8>", "load queue 16 -> 8"),
        ("Store<12>", "Store<6>", "store queue 12 -> 6"),
        ("Integer<48>", "Integer<40>", "register file `Integer` size 48 -> 40"),
        ("FLAGS(0)", "FLAGS", "renaming of `FLAGS` in `Integer` at cost 0 -> in `Integer` at cost 1"),
        ("eliminate<3>", "eliminate_zero<3>", "moves a cycle 3 -> 3, of zero only"),
        ("idiom move MOV;", "", "removed: move idiom `MOV` always"),
        ("independent(b)", "independent(a)", "ignoring `a`"),
    ] {
        let run = compare(from, to, "");
        assert!(run.status == 1 && run.stdout.contains(said), "{to}: {run:?}");
    }
    for (from, to) in [
        (" Same", " Equal"),
        ("Pair { X0, X1 }", "Pair { X1, W0, X0 }"),
        ("store_queue Store", "store_queue<12>"),
        ("zero XOR", "zero(b, a) XOR"),
        ("Wide(2), FLAGS(0)", "FLAGS(0), Wide(2)"),
    ] {
        let run = compare(from, to, "");
        assert_eq!((run.status, &*run.stdout), (0, ""), "{to}");
    }
    let found: Value = serde_json::from_str(&compare("effects(store);", "", "--json").stdout).unwrap();
    assert_eq!(found["clauses"][0]["names"], json!(["PUSH"]));
    assert_eq!(found["clauses"][0]["changes"][0]["old"], "`store`");
    assert!(compare("constant ZERO", "ZERO", "--format markdown").stdout.starts_with("## Registers\n"));
}

/// Four simple instructions and `MUL`, which takes `claims`.
fn two_units(name: &str, claims: &str) -> String {
    format!(
        "phases {{ F, E[1..3] }} register_class R {{ r[0..7] }}
         for name in [ADD, SUB, AND, XOR] {{ instruction name(R d(O), R a(I)) {{ subunit(simple); }} }}
         instruction MUL(R d(O), R a(I)) {{ subunit(multiply); }}
         subunit simple() {{{{ use(E1, $a); def(E1, $d); fus({name}); }}}}
         subunit multiply() {{{{ use(E1, $a); def(E3, $d); fus({claims}); }}}}
         cpu Core {{ func_unit {name}<0> {}(); func_unit Mul<0> mul(); }}",
        name.to_lowercase()
    )
}

#[test]
fn a_renamed_unit_may_gain_or_lose_a_few_instructions() {
    let (pipe, lane) = (two_units("Pipe", "Pipe & Mul"), two_units("Lane", "Mul"));
    let expected = "CPU Core: 1 instruction changed\n\n  MUL\n    removed: `Lane` busy for 1 cycle\n\n  \
        Machine:\n    unit renamed `pipe` -> `lane`\n";
    assert_eq!(diff(&pipe, &lane, "").stdout, expected);
    assert!(diff(&lane, &pipe, "").stdout.contains("changed\n\n  MUL\n    added: `Pipe` busy"));
    // One that keeps only `MUL` is another unit.
    let other = two_units("Lane", "Lane & Mul").replace("fus(Lane);", "fus(Mul);");
    let run = diff(&pipe, &other, "");
    assert!(run.stdout.contains("removed: unit `pipe`") && !run.stdout.contains("renamed"), "{run:?}");
}

#[test]
fn a_renamed_operand_is_no_change_of_timing() {
    let with = |name: &str, phase: u32| {
        format!(
            "phases {{ E[1..4] }} register_class R {{ r[0..7] }} instruction SUB(R d(O), R {name}(I)) {{}}
             cpu C {{ func_unit U u(); override SUB {{ def(E4, $d); use(E{phase}, ${name}); fus(U); }} }}"
        )
    };
    let run = diff(&with("a", 2), &with("src", 2), "");
    assert!(run.stdout.starts_with("CPU C: 0 instructions changed"), "{run:?}");
    let run = diff(&with("a", 2), &with("src", 3), "");
    assert!(run.stdout.contains("`src` read in phase 1 -> 2"), "{run:?}");
}

/// A target that grows with `version`, on a CPU that gets narrower and slows its 300 multiplies.
fn release(version: usize) -> String {
    let (source, last_slot, latency) = [("merge", 15, 2), ("passthru", 5, 3)][version];
    let clearing = ["", "clearing"][version];
    let adds = [600, 1500][version];
    format!(
        "phases {{ F, E[1..3] }} register {clearing} register_number[0..499];
         register_class R {{ register_number[0..7] }}
         for n in [1..{adds}] {{ instruction ADD_${{n}}(R d(O), R {source}(I)) {{ subunit(simple); }} }}
         for n in [1..150] {{
           instruction MUL_${{n}}(R d(O), R {source}(I)) {{ subunit(multiply); }}
           instruction MULI_${{n}}(R d(O)) {{ subunit(multiply); }}
         }}
         subunit simple() {{{{ def(E1, $d); fus(Alu); }}}}
         subunit multiply() {{{{ def(E{latency}, $d); fus(Alu); }}}}
         cpu Core {{ issue slot[0..{last_slot}]; func_unit Alu alu[0..9](); }}"
    )
}

#[test]
fn timing_is_listed_whole_and_the_target_is_summed_up() {
    let [brief, full, json] = ["", "--full", "--json"].map(|options| diff(&release(0), &release(1), options));
    let text = &brief.stdout;
    assert!(text.starts_with("CPU Core: 300 instructions changed\n"), "{brief:?}");
    assert!(text.lines().count() < 80 && text.lines().all(|line| line.len() <= 100), "{text}");
    let timing: BTreeSet<_> = text.split("Machine:").next().unwrap().split_whitespace().collect();
    assert!((1..=150).all(|n| ["MUL", "MULI"].iter().all(|stem| timing.contains(&*format!("{stem}_{n}")))));
    // The multiplies are one group, although only half of them had an operand renamed.
    assert_eq!(text.matches("latency 2 -> 3").count(), 1, "{text}");
    for said in ["more\n    operands `merge(I)` -> `passthru(I)`", "more\n    added: clearing", "--full"] {
        assert!(text.contains(said), "{said}: {text}");
    }
    assert_eq!((text.matches("removed: slot").count(), text.matches("lost").count()), (1, 1), "{text}");
    for whole in [&full.stdout, &json.stdout] {
        let names = ["ADD_599", "ADD_999", "register_number499"];
        assert!(
            names.iter().all(|name| whole.contains(name) && !text.contains(name)) && !whole.contains("more")
        );
    }
}

#[test]
fn many_tags_are_compared_one_by_one() {
    let tags = |gain: &str| {
        format!(
            "phases {{ F, E[1..4] }} register_class R {{ r[0..7] }} cpu Core {{ func_unit Alu alu(); }}
             for n in [1..3000] {{
               subunit s${{n}}() {{{{ def(E3, $d) as T${{n}}; use(E1, $a) from T${{n}} ({gain}); fus(Alu, 1); }}}}
               instruction I${{n}}(R d(O), R a(I)) {{ subunit(s${{n}}); }}
             }}"
        )
    };
    let run = diff(&tags("1"), &tags("1 + n / 3000"), "");
    assert_eq!(
        run.stdout,
        "CPU Core: 1 instruction changed\n\n  I3000\n    `a` bypass from `T3000` 1 -> 2\n"
    );
}
