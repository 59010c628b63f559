//! Constants, loops, numeric parameters and derived CPUs.

use super::{PRELUDE, compile, compiler, errors, single};
use crate::common::Random;
use crate::common::Sandbox;
use std::fmt::Write;

fn latency(text: &str, cpu: &str, instruction: &str) -> u32 {
    let model = compile(text).model;
    model.cpu(cpu).unwrap().latency(model.opcode(instruction).unwrap()).unwrap()
}

fn message(text: &str) -> String {
    compiler().compile_str("test.mdl", &format!("{PRELUDE} {text}")).expect_err(text).to_string()
}

#[test]
fn arithmetic_is_that_of_integers() {
    for (formula, value) in [
        ("2 + 3 * 4", 14),
        ("(2 + 3) * 4", 20),
        ("7 / 2", 3),
        ("10 + -7 / 2", 7),
        ("min(9, 4, 6) + max(1, 2)", 6),
        ("log2(1) + log2(255) + log2(256)", 15),
        ("ceil_div(7, 2) + ceil_div(8, 2) + ceil_div(-7, 2)", 5),
        ("round_up(9, 4) + round_up(8, 4)", 20),
        ("{3 - 5} + LATER", 3),
    ] {
        for rules in ["def(F + N, $d);".to_owned(), format!("def(F + ({formula}), $d);")] {
            let text = format!("const N = {formula}; const LATER = 3; {}", single("R d(O)", &rules));
            assert_eq!(latency(&text, "C", "I"), value, "{text}");
        }
    }
}

#[test]
fn a_fault_in_a_formula_is_named() {
    for (definitions, code, words) in [
        ("const N = 1 / (2 - 2);", "invalid-number", "divisor is zero"),
        ("const N = log2(0);", "invalid-number", "needs 1 or more"),
        ("const N = 0x7FFFFFFFFFFFFFFF + 1;", "invalid-number", "64 bits"),
        ("const N = M; const M = N + 1;", "cycle", "made of itself"),
        ("const N = WIDHT; const WIDTH = 1;", "unknown-name", "did you mean `WIDTH`"),
        ("const N = [1];", "invalid-number", "is not a number"),
        ("const N = 1; const N = 2;", "duplicate-name", "twice"),
        ("const N = sqrt(4);", "syntax", "not a function"),
        ("const N = 1; for n in [sqrt(4)] { register x${n}; }", "syntax", "not a function"),
        ("const N = min(4);", "argument-count", "2 or more"),
        ("const N = 1; const E1 = 2;", "duplicate-name invalid-phase", "name of a phase"),
        ("const N = -1;", "invalid-number", "with N = -1"),
    ] {
        let text = format!(
            "{definitions} cpu C {{ func_unit K k(); override I {{ def(E1, $d); fus(K<N>); }} }} instruction I(R d(O)) {{}}"
        );
        let mut found: Vec<_> = errors(&text).split(' ').map(str::to_owned).collect();
        found.sort();
        assert_eq!(found.join(" "), code, "{text}");
        assert!(message(&text).contains(words), "{}", message(&text));
    }
}

const VECTOR: &str = "const WIDTH = 128; const BEATS = 512 / WIDTH;
    cpu Narrow { func_unit V v(3); issue s[0..WIDTH / 128 - 1]; llvm { MispredictPenalty = BEATS; } }
    cpu Wide : Narrow (\"wide\") { const WIDTH = 512; }
    func_unit V(int depth) { resource lane[BEATS]; subunit add(lane, depth + 1); }
    subunit add(resource lane; int cycles) { latency timed(lane, cycles); }
    latency timed(resource lane; int n) { def(F + n + BEATS, $d); use(E1:n, lane:BEATS); Narrow: fus(BEATS); }
    instruction ADD(R d(O)) { subunit(add); }";

#[test]
fn a_cpu_sets_constants_for_its_base_and_for_the_templates() {
    let compiled = compile(VECTOR);
    let add = compiled.model.opcode("ADD").unwrap();
    let figures = |name| {
        let cpu = compiled.model.cpu(name).unwrap();
        (cpu.latency(add), cpu.issue_width(), cpu.micro_ops(add))
    };
    assert_eq!(figures("Narrow"), (Some(8), 1, Some(4)));
    assert_eq!(figures("wide"), (Some(5), 4, Some(1)));
    let cpus = &compiled.json["cpus"];
    assert_eq!([0, 1].map(|at| cpus[at]["resources"].as_array().unwrap().len()), [4, 1]);
    assert_eq!([0, 1].map(|at| cpus[at]["llvm"]["MispredictPenalty"].as_i64()), [Some(4), Some(1)]);
}

#[test]
fn what_all_cpus_share_cannot_use_a_constant_that_one_sets() {
    for shared in ["phases { G[1..BEATS] }", "for n in [1..BEATS] { register x${n}; }"] {
        assert!(message(&format!("{VECTOR} {shared}")).contains("`BEATS` differs from CPU to CPU"));
    }
}

#[test]
fn a_misspelled_constant_of_a_cpu_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", format!("{PRELUDE} {VECTOR} cpu Other : Narrow {{ const WIDHT = 256; }}"));
    let said = sandbox.mdlc("check a.mdl").stderr;
    assert!(said.contains("`WIDHT` is never used") && said.contains("did you mean `WIDTH`"), "{said}");
}

#[test]
fn a_derived_cpu_replaces_by_name_and_keeps_the_rest() {
    let compiled = compile(
        "cpu A(\"a\") { phases { LATE = 4, OTHER = 7 } issue x, y; reorder_buffer<8>; func_unit U u(); func_unit W w();
            forward u -> w(1); llvm { MispredictPenalty = 3; PostRAScheduler = true; \"a\".Features = [X]; } expect I = 4; }
        cpu B : A { phases { LATE = 6 } issue z; func_unit U u2(); llvm { MispredictPenalty = 5; } }
        cpu D : B { reorder_buffer<32>; func_unit W u(); }
        func_unit U() { subunit s(); } func_unit W() { subunit t(); }
        subunit s() {{ A: def(LATE, $d); }} subunit t() {{ def(OTHER, $d); }}
        instruction I(R d(O)) { subunit(s); } instruction J(R d(O)) { subunit(t); }",
    );
    let model = &compiled.model;
    let figures = |name| {
        let cpu = model.cpu(name).unwrap();
        let latency = |name| cpu.latency(model.opcode(name).unwrap()).unwrap();
        (latency("I"), latency("J"), cpu.issue_width(), cpu.reorder_buffer(), cpu.units().len())
    };
    assert_eq!(["A", "B", "D"].map(figures), [(4, 7, 2, 8, 2), (6, 7, 1, 8, 3), (6, 7, 1, 32, 3)]);
    assert_eq!(
        compiled.json["cpus"][2]["llvm"],
        serde_json::json!({"MispredictPenalty": 5, "PostRAScheduler": "true"})
    );
    assert_eq!(errors("cpu A : B {} cpu B : A {}"), "cycle");
    assert_eq!(errors("cpu A : Z {}"), "unknown-name");
}

#[test]
fn a_message_about_a_loop_gives_the_values_once() {
    let text = "cpu C { func_unit K k(); for op in [ADD, SUB] { for bits in [8, 16, 32] {
            override \"${op}${bits}$\" { def(E1, $d); } } } }
        for name in [ADD8, ADD16, SUB8, SUB16] { instruction name(R d(O)) {} }";
    let said = message(text);
    assert_eq!(said.matches("matches no instruction").count(), 1, "{said}");
    assert!(said.contains("with op = ADD, bits = 32, and in 1 other pass of the loop"), "{said}");
}

#[test]
fn a_faulty_loop_is_refused() {
    for (text, words) in [
        ("for a, b in [(1, 2), 3] {}", "this row has 1 value, but the loop has 2 variables"),
        ("for a in LIST {}", "there is no list `LIST`"),
        ("const L = [L]; for a in L {}", "holds itself"),
        ("for a in [5..1] {}", "runs backwards"),
        ("for a in [1] { register ${a}x; }", "`1x`, which is not a name"),
        ("for a in [1] { register x${b}; }", "there is no constant `b`"),
        ("for a in [\"x\"] { register a; }", "this stands for a string"),
        ("for a in [1] { import \"x.mdl\"; }", "cannot stand in a loop"),
        ("for a in [1..300] { for b in [1..300] {} }", "too many passes; the limit is 65535"),
        ("for a in [1..70000] {}", "range is too long"),
    ] {
        assert!(message(text).contains(words), "{}", message(text));
    }
    let doubling: String = (0..60).map(|n| format!("const c{} = c{n} + c{n};", n + 1)).collect();
    assert!(message(&format!("const N = 1; for c0 in [N] {{ {doubling} }}")).contains("too much text"));
}

#[test]
fn a_variable_can_be_a_keyword_or_name_an_operand() {
    let text = "cpu C { func_unit U u(); } func_unit U() { for type in [I] { subunit s${type}(); } }
        for type, latency, d in [(I, 5, x)] {
            subunit s${type} : \"${type}\" () { latency l(); } latency l() { def(F + latency, $${d}); def(E2, $d); }
        }
        instruction I(R d(O), R x(O)) {}";
    let model = compile(text).model;
    let result =
        |index| model.cpu("C").unwrap().result_latency(model.opcode("I").unwrap(), index).unwrap().max;
    assert_eq!([0, 1].map(result), [2, 5]);
}

/// A formula, and its value for given values of `K`, `x` and `y`.
struct Formula {
    text: String,
    value: Box<dyn Fn([i64; 3]) -> i64>,
}

/// Always from 1 up, so that it can stand anywhere.
fn formula(random: &mut Random, depth: usize) -> Formula {
    if depth == 0 || random.one_in(4) {
        let number = random.between(1, 6) as i64;
        return match random.below(4) {
            3 => Formula { text: number.to_string(), value: Box::new(move |_| number) },
            at => Formula { text: ["K", "x", "y"][at].into(), value: Box::new(move |all| all[at]) },
        };
    }
    let left = formula(random, depth - 1);
    let right = formula(random, depth - 1);
    type Operation = fn(i64, i64) -> i64;
    let forms: [(&str, Operation); 8] = [
        ("(# + @)", |a, b| a + b),
        ("min(# * @, 9)", |a, b| (a * b).min(9)),
        ("max(# - @, 1)", |a, b| (a - b).max(1)),
        ("(# / @ + 1)", |a, b| a / b + 1),
        ("min(#, @)", i64::min),
        ("(log2(#) + @)", |a, b| (a as f64).log2() as i64 + b),
        ("ceil_div(#, @)", |a, b| (a + b - 1) / b),
        ("round_up(#, @)", |a, b| (a + b - 1) / b * b),
    ];
    let (text, apply) = random.pick(&forms);
    let text = text.replace('#', &left.text).replace('@', &right.text);
    Formula { text, value: Box::new(move |all| apply((left.value)(all), (right.value)(all))) }
}

/// A description with constants, loops, parameters and a derived CPU, and the same with none.
fn twins(random: &mut Random) -> [String; 2] {
    let constants = [random.between(1, 4) as i64, random.between(1, 8) as i64];
    let rows: Vec<(usize, i64)> =
        (0..random.between(1, 3)).map(|at| (at, random.between(1, 6) as i64)).collect();
    let last = random.between(1, 4) as i64;
    let bound = random.between(2, 9) as i64;
    let [write, read, busy, micro_ops, gain, copies, width] = [(); 7].map(|()| formula(random, 2));
    let rules = |[write, read, busy, micro_ops, gain, copies]: [String; 6]| {
        format!(
            "def(F + {write}, $d) as T; use(E1 + {read}[{copies}, 2], $a, $b) from T ({gain}); fus(A<E1:{busy}> & B, {micro_ops});"
        )
    };
    let all = [&write, &read, &busy, &micro_ops, &gain, &copies];
    let table: Vec<String> = rows.iter().map(|(at, x)| format!("(Op{at}, {x})")).collect();
    let each = |body: &str| {
        format!("for op, x in OPS {{ for y in [1..{last}] if x + y <= {bound} + x - 1 {{ {body} }} }}")
    };
    let instruction = |name: &str| format!("instruction {name}(R d(O), R a(I), R b(I)) {{}}");
    let body = rules(all.map(|it| it.text.clone()));
    let subunits = match random.below(3) {
        0 => each(&format!("subunit s${{op}}_${{y}} : \"${{op}}_${{y}}$\" () {{{{ {body} }}}}")),
        1 => {
            each("subunit s${op}_${y} : \"${op}_${y}$\" () { latency timed(x, y); }")
                + &format!("latency timed(int x, y) {{ {body} }}")
        }
        _ => {
            let mut texts = all.map(|it| it.text.clone());
            let local = std::mem::replace(&mut texts[0], "own".into());
            each(&format!(
                "const own = {local}; subunit s${{op}}_${{y}} : \"${{op}}_${{y}}$\" () {{{{ {} }}}}",
                rules(texts)
            ))
        }
    };
    let slots = width.text.replace("max", "MAX").replace(['x', 'y'], "2").replace("MAX", "max");
    let short = format!(
        "{PRELUDE} const OPS = [{}]; {} {subunits} const K = {};
        cpu C0 {{ issue s[1..{slots}]; func_unit A<K> a[1..K](); func_unit B b(); }} cpu C1 : C0 {{ const K = {}; }}",
        table.join(", "),
        each(&instruction("${op}_${y}")),
        constants[0],
        constants[1],
    );

    let mut long = PRELUDE.to_owned();
    for (at, x) in rows {
        for y in (1..=last).filter(|&y| y < bound) {
            let name = format!("Op{at}_{y}");
            let [first, second] = constants
                .map(|k| rules(all.map(|it| (it.value)([k, x, y]).to_string())).replace("$a, $b)", "$a)"));
            let both =
                |rules: &str| format!("{rules} {}", rules.split("; ").nth(1).unwrap().replace("$a", "$b"));
            _ = writeln!(long, "{}", instruction(&name));
            _ = writeln!(
                long,
                "subunit s{name} : \"{name}$\" () {{{{ C0: {{ {} }} C1: {{ {} }} }}}}",
                both(&first),
                both(&second)
            );
        }
    }
    for (at, k) in constants.into_iter().enumerate() {
        let slots = (width.value)([k, 2, 2]);
        _ = writeln!(
            long,
            "cpu C{at} {{ issue s[1..{slots}]; func_unit A<{k}> a[1..{k}](); func_unit B b(); }}"
        );
    }
    [short, long]
}

#[test]
fn loops_and_constants_give_the_tables_of_the_written_out_twin() {
    let cases = std::env::var("SERIES_CASES").map_or(150, |count| count.parse().unwrap());
    for seed in 0..cases {
        let texts = twins(&mut Random(seed));
        let [short, long] = texts.each_ref().map(|text| {
            compiler().compile_str("a.mdl", text).unwrap_or_else(|error| panic!("{text}\n{error}"))
        });
        assert!(short.family().opcodes().len() > 0);
        assert!(
            short.to_json() == long.to_json() && short.to_rust() == long.to_rust(),
            "seed {seed}\n{}\n{}",
            texts[0],
            texts[1]
        );
    }
}

#[test]
fn a_base_can_be_named_by_its_processor() {
    let model = crate::common::model(
        r#"phases { E[1..4] } register_class R { r[0..3] }
        instruction MUL(R d(O)) { subunit(multiply); }
        subunit multiply() {{ Old: def(E3, $d); fus(M); }}
        cpu Old("old1", "old-2") { func_unit M m(); }
        cpu One : old1 {}
        cpu Two : "old-2" { const N = 1; }
        cpu Three : Two {}"#,
    );
    for name in ["One", "Two", "Three"] {
        assert_eq!(model.cpu(name).unwrap().latency(model.opcode("MUL").unwrap()), Some(3), "{name}");
    }
}

#[test]
fn a_cpu_with_loops_or_constants_may_have_any_processor_name() {
    let model = crate::common::model(
        r#"phases { E[1..4] } register_class R { r[0..3] }
        instruction MUL(R d(O)) { subunit(multiply); }
        subunit multiply() {{ def(E1 + N, $d); fus(M); }}
        for n in [1, 2] { cpu Core${n}("core-${n}") { const N = n; func_unit M m(); } }
        cpu Heir : "core-1" ("3.0") { const N = 3; }"#,
    );
    let latency = |name| model.cpu(name).unwrap().latency(model.opcode("MUL").unwrap());
    assert_eq!(["core-1", "core-2", "3.0"].map(latency), [Some(2), Some(3), Some(4)]);
}
