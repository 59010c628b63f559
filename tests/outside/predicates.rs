//! Predicates keep their meaning in the C++ that TableGen makes of them, and through a round trip.

use crate::common::{self, Random, Sandbox, succeed};
use crate::llvm_tables::Tables;
use crate::trial;
use libtest_mimic::Trial;
use std::process::Command;

const FORMULAS: usize = 60;
const WIDE: i64 = 1 << 32;
const IMMEDIATES: [i64; 9] = [0, 2, 3, 4, -1, WIDE, WIDE + 3, -WIDE, 2 * WIDE + 8];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for version in [19, 22] {
        let tblgen = format!("llvm-tblgen-{version}");
        let config = format!("llvm-config-{version}");
        let name = format!("predicates::resolvers::llvm{version}");
        trials.push(trial(name, &[&tblgen, &config, "c++"], move || resolvers(version)));
    }
    trials.push(trial("predicates::pasted_text", &["llvm-tblgen-19", "llvm-config-19"], pasted_text));
    let cases = [("advances", advances as fn()), ("complete_model", complete_model), ("features", features)];
    for (name, test) in cases {
        trials.push(trial(
            format!("predicates::{name}::llvm22"),
            &["llvm-tblgen-22", "llvm-config-22"],
            test,
        ));
    }
    trials
}

fn include_folder(version: u32) -> String {
    succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir")).trim().to_owned()
}

fn tables(sandbox: &Sandbox, version: u32, file: &str) -> Tables {
    let [subtarget, instr_info] = ["-gen-subtarget", "-gen-instr-info"].map(|backend| {
        let mut tblgen = Command::new(format!("llvm-tblgen-{version}"));
        succeed(tblgen.current_dir(sandbox.path("")).args(["-I", &include_folder(version), backend, file]))
    });
    Tables { subtarget, instr_info }
}

/// What `tests/llvm/resolver.cpp` gives the resolver.
struct Input {
    immediate: i64,
    bits: u32,
}

impl Input {
    fn bit(&self, place: u32) -> bool {
        self.bits >> place & 1 != 0
    }
}

fn inputs() -> Vec<Input> {
    IMMEDIATES.iter().flat_map(|&immediate| (0..32).map(move |bits| Input { immediate, bits })).collect()
}

/// Each test, and what it means.
type Atom = (&'static str, fn(&Input) -> bool);
const ATOMS: [Atom; 14] = [
    ("[{ MI->first || MI->second }]", |it| it.bit(0) || it.bit(1)),
    ("[{ MI->first ? MI->second : true }]", |it| !it.bit(0) || it.bit(1)),
    (r#"TIIPredicate<"isQuick", [{ isFast(MI) }]>"#, |it| it.bit(2)),
    (r#"CheckFunctionPredicate<"isFastMC", "isFast">"#, |it| it.bit(2)),
    ("CheckIsRegOperand<$a>", |it| it.bit(3)),
    ("FeatureSchedPredicate<Wide>", |it| it.bit(4)),
    ("CheckZeroOperand<$n>", |it| it.immediate == 0),
    ("CheckImmOperand<$n, 0x100000000>", |it| it.immediate == WIDE),
    ("CheckImmOperandLT<$n, 3>", |it| it.immediate < 3),
    ("CheckImmOperandGE<$n, 0x100000003>", |it| it.immediate >= WIDE + 3),
    ("CheckImmOperandLE<$n, -1>", |it| it.immediate <= -1),
    (r#"CheckImmOperandGT<$n, 0x100000000, "half">"#, |it| it.immediate / 2 > WIDE),
    ("CheckImmOperandRange<$n, 2, 3>", |it| (2..=3).contains(&it.immediate)),
    (r#"CheckImmOperandSimple<$n, "half">"#, |it| it.immediate / 2 != 0),
];

struct Formula {
    text: String,
    /// For each input.
    values: Vec<bool>,
}

impl Formula {
    fn atom((text, meaning): Atom) -> Self {
        Formula { text: text.to_owned(), values: inputs().iter().map(meaning).collect() }
    }

    fn negated(self) -> Self {
        Formula {
            text: format!("CheckNot<{}>", self.text),
            values: self.values.iter().map(|it| !it).collect(),
        }
    }

    fn draw(random: &mut Random, depth: usize) -> Self {
        if depth == 0 {
            return Formula::atom(random.pick(&ATOMS));
        }
        let mut part = || {
            let depth = random.below(depth);
            let part = Formula::draw(random, depth);
            if random.one_in(2) { part.negated() } else { part }
        };
        let [left, right] = [part(), part()];
        let is_all = random.one_in(2);
        let pairs = left.values.iter().zip(&right.values);
        Formula {
            text: format!("Check{}<{}, {}>", if is_all { "All" } else { "Any" }, left.text, right.text),
            values: pairs.map(|(left, right)| if is_all { left & right } else { left | right }).collect(),
        }
    }
}

fn resolvers(version: u32) {
    let mut random = Random(14);
    let mut formulas: Vec<Formula> = ATOMS.map(Formula::atom).into();
    formulas.extend(ATOMS.map(|atom| Formula::atom(atom).negated()));
    formulas.extend((0..FORMULAS).map(|_| Formula::draw(&mut random, 3)));
    let mut text = "phases { E[1..9] } register_class Reg { r[0..3] } operand Imm() {}
        cpu Core { func_unit U u(); }\n"
        .to_owned();
    for (number, formula) in formulas.iter().enumerate() {
        text += &format!(
            "predicate P{number} : {};
             subunit s{number}() {{{{ if P{number} {{ def(E9, $d); }} else {{ def(E1, $d); }} fus(U, 1); }}}}
             instruction I{number}(Reg d(O), Reg a(I), Imm n(I)) {{ subunit(s{number}); }}\n",
            formula.text
        );
    }
    let sandbox = Sandbox::new();
    sandbox.write("core.mdl", text);
    let run = sandbox
        .mdlc(&format!("compile core.mdl --emit tablegen --standalone --llvm {version} -A unused-rule"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_eq!(run.stderr.contains("only C++ can test a feature"), version < 22, "{}", run.stderr);

    let tables = tables(&sandbox, version, "core.td");
    let start = tables.subtarget.find("\n::resolveSchedClass(").unwrap();
    let length = tables.subtarget[start..].find("\n} //").unwrap();
    sandbox.write("resolver.inc", format!("{}\n}}\n", &tables.subtarget[start..start + length]));
    let immediates = IMMEDIATES.map(|number| format!("int64_t({number})")).join(",");
    let mut compiler = Command::new("c++");
    compiler.current_dir(sandbox.path("")).args([
        "-I.",
        "-DCLASSES=500",
        &format!("-DIMMEDIATES={immediates}"),
    ]);
    succeed(compiler.arg(common::repo("tests/llvm/resolver.cpp")).args(["-o", "resolver"]));
    let printed = succeed(&mut Command::new(sandbox.path("resolver")));
    let rows: Vec<&str> = printed.lines().collect();
    let resolve = |class: usize| rows[class].split_whitespace().map(|it| it.parse().unwrap()).collect();
    let classes = tables.resolved_by("Core", &resolve);
    for (number, formula) in formulas.iter().enumerate() {
        let resolved = classes[&format!("I{number}")].iter().cycle();
        for ((class, &holds), input) in resolved.zip(&formula.values).zip(inputs()) {
            let place = format!("{} on {} and {:05b}", formula.text, input.immediate, input.bits);
            assert_eq!(class.writes[0][0], if holds { 9 } else { 1 }, "{place}");
        }
    }
}

/// Imports a case of `tests/fixtures/round_trip`, and adds it to its own target with the prefix `m-`.
fn round_trip(case: &str) -> (Sandbox, Tables) {
    let sandbox = Sandbox::new();
    let read =
        |name: &str| std::fs::read_to_string(common::repo(&format!("tests/fixtures/round_trip/{name}.td")));
    sandbox.write("target.td", read("target").unwrap());
    let mut text = read(case).unwrap();
    if !text.contains("RemapAll") {
        text += "defm : RemapAllTargetPseudoPointerOperands<GPR>;\n";
    }
    sandbox.write("T.td", text);
    let run = sandbox.mdlc(&format!("import --tblgen llvm-tblgen-22 -I {} T.td", include_folder(22)));
    assert!(run.status == 0 && !run.stderr.contains("warning"), "{run:?}");
    let run = sandbox.mdlc("compile T.mdl --emit tablegen --prefix m- --deny-warnings -o -");
    assert_eq!(run.status, 0, "{}", run.stderr);
    sandbox.write("both.td", format!("include \"T.td\"\n{}", run.stdout));
    let tables = tables(&sandbox, 22, "both.td");
    (sandbox, tables)
}

fn advances() {
    let (sandbox, tables) = round_trip("advance_per_producer");
    for (producer, cycles) in [("MUL", 2), ("ADD", 3)] {
        assert_eq!(sandbox.mdlc(&format!("latency T.mdl {producer}.d ADD.a")).stdout, format!("{cycles}\n"));
        for processor in ["c", "m-c"] {
            let classes = tables.processor(processor);
            assert_eq!(classes[producer][0].latency(0, Some(&classes["ADD"][0]), 0), cycles, "{processor}");
        }
    }
}

fn complete_model() {
    let (sandbox, tables) = round_trip("complete_model");
    assert!(!sandbox.read("T_instructions.mdl").contains("instruction anonymous"));
    assert!(tables.processor("m-c").keys().eq(tables.processor("c").keys()));
}

fn features() {
    let (sandbox, tables) = round_trip("feature_predicate");
    let latencies: Vec<i64> = tables.processor("m-c")["ADD"].iter().map(|class| class.writes[0][0]).collect();
    assert_eq!(latencies, [1, 5]);
    let copy = tables.subtarget.split("// m_MDL_M_Model\n").nth(1).unwrap();
    assert!(copy.trim_start().starts_with("if (STI.hasFeature(T::FeatureFast))"), "{}", &copy[..200]);
    sandbox.write("add.s", "ADD R0, R0\n");
    for (attributes, cycles) in [("", 1), ("--mattr=-fast", 5)] {
        let run = sandbox.mdlc(&format!("analyze T.mdl add.s --cpu c --json {attributes}"));
        assert!(run.stdout.contains(&format!("\"latency\":{cycles}")), "{run:?}");
    }
}

/// A constant's operators stay inside the comparison, and a variadic operand is read only where there is one.
fn pasted_text() {
    let sandbox = Sandbox::new();
    let text = "phases { E[1..9] } register_class R { r[0..3] } operand Imm() {}
        predicate Flags : CheckImmOperand<$n, \"FA | FB\">; predicate Fourth : CheckImmOperand<3, 1>;
        cpu C { func_unit U u(); override A { if Fourth { def(E9, $d); } else if Flags { def(E5, $d); } fus(U); } }
        instruction A(R d(O), Imm n(I), ...) {}";
    sandbox.write("a.mdl", text);
    assert_eq!(sandbox.mdlc("compile a.mdl --standalone -o a.td").status, 0);
    let code: String = tables(&sandbox, 19, "a.td").subtarget.split_whitespace().collect();
    assert!(code.contains("getOperand(1).getImm()==(FA|FB)"));
    assert!(code.contains("getNumOperands()!=2&&MI->getNumOperands()!=3&&MI->getOperand(3).getImm()==1"));
}
