//! Where TableGen's own rules are easy to miss: its patterns, and the resources that it adds to a write.

use crate::common::{self, Sandbox, succeed};
use crate::tablegen::run_llvm;
use crate::trial;
use libtest_mimic::Trial;
use mdlc::TableGenOptions;
use std::process::Command;

const TARGET: &str = include_str!("../fixtures/llvm/Mini.td");

pub fn trials() -> Vec<Trial> {
    let tests = [
        ("instregex", instregex as fn()),
        ("write_after_write", write_after_write),
        ("late_claims", late_claims),
    ];
    let needs = ["llvm-tblgen-19", "llvm-config-19"];
    tests.map(|(name, test)| trial(format!("llvm_rules::{name}"), &needs, test)).into()
}

/// Adds instructions that only the models under test schedule.
fn target_with(instructions: &[&str]) -> String {
    let mut text = TARGET.replace("CompleteModel = true", "CompleteModel = false");
    for name in instructions {
        text += &format!("def {name} : Op<(ins), NoItinerary, []>;\n");
    }
    text
}

fn model(name: &str, records: &str) -> String {
    format!(
        "def {name} : SchedMachineModel {{ let CompleteModel = false; let MicroOpBufferSize = 32; }}
         let SchedModel = {name} in {{
           def : WriteRes<WriteAlu, []>; def : WriteRes<WriteMul, []>; def : ReadAdvance<ReadSource, 0>;
           {records}
         }}
         def : ProcessorModel<\"{name}\", {name}, []>;\n"
    )
}

fn import(text: &str) -> mdlc::Model {
    let sandbox = Sandbox::new();
    sandbox.write("Mini.td", text);
    let include = succeed(Command::new("llvm-config-19").arg("--includedir"));
    let run = sandbox.mdlc(&format!("import Mini.td -I {}", include.trim()));
    assert!(run.status == 0 && !run.stderr.contains("warning"), "{run:?}");
    mdlc::Compiler::new().compile_file(sandbox.path("Mini.mdl")).unwrap()
}

/// TableGen's tables say which instructions each pattern takes.
fn instregex() {
    let names = ["ZA8", "ZAd", "ZAw", "ZAD", "ZB", "ZBB", "VZB", "QZA8", "ZAB"];
    let patterns = [
        r"ZA\\d",
        r"ZA\\w",
        r"ZA\\D",
        r"Z[\\dB]",
        "^ZB|ZA8",
        "ZB|ZA8",
        "^(ZB|ZA8)",
        "^VZ|^ZB|A8$",
        "^Z[A|]d|ZB$",
        "ZA(^B|8)",
        "ZB*$",
        "ZB{2}|VZ",
        "ZB{|VZ",
        "ZA[[:digit:]]",
        "^Z(A|B)B?$",
    ];
    let mut text = target_with(&names);
    for (at, pattern) in patterns.iter().enumerate() {
        let records = format!(
            "def W{at} : SchedWriteRes<[]> {{ let Latency = 7; }} def : InstRW<[W{at}], (instregex \"{pattern}\")>;"
        );
        text += &model(&format!("M{at}"), &records);
    }
    let tables = run_llvm(&text, 19);
    let ours = import(&text);
    for (at, pattern) in patterns.iter().enumerate() {
        let theirs = tables.processor(&format!("M{at}"));
        let cpu = ours.cpu(&format!("M{at}")).unwrap();
        for name in names {
            let is_taken = cpu.latency(ours.opcode(name).unwrap()) == Some(7);
            assert_eq!(is_taken, theirs.contains_key(name), "{pattern} on {name}");
        }
    }
}

/// LLVM's `computeOutputLatency` is 1 if the class's row in the tables has an unbuffered resource.
fn write_after_write() {
    let units = ["Child", "Grandchild", "Member", "Inner", "Wider", "Other"];
    let mut records = "
        def Parent : ProcResource<1> { let BufferSize = 0; }
        def Child : ProcResource<1> { let Super = Parent; }
        def Grandchild : ProcResource<1> { let Super = Child; }
        def Member : ProcResource<1>; def Second : ProcResource<1>; def Third : ProcResource<1>;
        def Other : ProcResource<1>;
        def Inner : ProcResGroup<[Member, Second]>;
        def Group : ProcResGroup<[Member, Second, Third]> { let BufferSize = 0; }
        def Wider : ProcResGroup<[Member, Second, Third, Other]>;"
        .to_owned();
    let names = units.map(|unit| format!("ON_{unit}"));
    for unit in units {
        records +=
            &format!("def W{unit} : SchedWriteRes<[{unit}]>; def : InstRW<[W{unit}], (instrs ON_{unit})>;");
    }
    let text = target_with(&names.each_ref().map(String::as_str)) + &model("M", &records);
    let theirs = run_llvm(&text, 19).processor("M");
    let ours = import(&text);
    for name in &names {
        let is_unbuffered = ["Parent", "Group"].iter().any(|it| theirs[name][0].resources.contains_key(*it));
        let opcode = ours.opcode(name).unwrap();
        let distance = ours.cpu("M").unwrap().write_after_write(opcode, 0, opcode, 0).unwrap();
        assert_eq!(distance.max, u32::from(is_unbuffered), "{name}");
    }
}

/// Each row has the rules, the cycles in LLVM's tables by resource, and whether there is a warning.
fn late_claims() {
    let claims = "cpu C { issue s[0..3]; func_unit U<> u(); }
        func_unit U() { resource X, Y; subunit s(X, Y); subunit either(X | Y); }
        subunit either(resource r) {{ use(E1, r); }} instruction J() { subunit(either); }
        subunit s(resource x, y)";
    let units =
        "cpu C { func_unit A a(); func_unit B b(); func_unit P p(); func_unit K k(); llvm { K.Super = P; } }
        func_group G: A, B; subunit s()";
    for (machine, rules, expected, is_warned) in [
        // A group's row holds the sum of its members' cycles.
        (claims, "use(E1, x); use(E5, y);", "X 0..1, X_or_Y 4..6, Y 4..5", false),
        (claims, "use(E5, x); use(E5, y);", "X 4..5, X_or_Y 4..10, Y 0..5", true),
        (units, "fus(A & B<E3:2>, 1);", "A 0..1, B 2..4, G 2..5", false),
        (units, "fus(A<E2:1> & B<E3:1>, 1);", "A 0..2, B 2..3, G 2..5", true),
        (units, "fus(P<2>, 1); fus(P<E3:2>, 0);", "P 0..4", false),
        (units, "fus(P<E5:1>, 1); fus(P, 0);", "P 0..5", true),
        (units, "fus(P & K<E3:1>, 1);", "K 0..3, P 0..4", true),
        (units, "fus(A<E2:1> & K<E3:1>, 1);", "A 1..2, G 1..2, K 2..3, P 2..3", false),
    ] {
        let text = format!(
            "family F; phases {{ E[1..9] }} instruction I() {{ subunit(s); }} {machine} {{{{ {rules} }}}}"
        );
        let options = TableGenOptions::default().standalone(true);
        let (text, warnings) = common::model(&text).to_tablegen(&options).unwrap();
        let classes = run_llvm(&text, 19).processor("C");
        let mut rows = Vec::new();
        for (name, (from, to)) in &classes["I"][0].resources {
            rows.push(format!("{} {from}..{to}", name.replace("MDL_C_", "").replace("u_", "")));
        }
        assert_eq!(rows.join(", "), expected, "{rules}");
        assert_eq!(warnings.iter().any(|it| it.code() == "approximation"), is_warned, "{rules}");
    }
}
