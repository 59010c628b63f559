//! `renamed-operand` and its fixes.

use crate::common::{self, Sandbox, repo};
use mdlc::{Compiler, Level};
use serde_json::Value;

/// One CPU, whose only subunit has `rules` and serves every instruction.
fn description(rules: &str, instructions: &[&str]) -> String {
    let instructions: String =
        instructions.iter().map(|header| format!("instruction {header} {{ subunit(s); }}\n")).collect();
    format!(
        "phases {{ F, E[1..9] }}\nregister CC, PSW;\nregister_class R {{ r[0..7] }}\noperand imm() {{}}\n\
         operand mem(R base, R index) {{}}\ncpu C {{ func_unit U u(); }}\nfunc_unit U() {{ subunit s(); }}\n\
         subunit s() {{{{ {rules} }}}}\n{instructions}"
    )
}

fn messages(text: &str) -> Vec<String> {
    let diagnostics = match Compiler::new().compile_str("m.mdl", text) {
        Ok(model) => model.warnings(),
        Err(error) => error.diagnostics().to_vec(),
    };
    diagnostics.iter().map(|diagnostic| format!("{}: {}", diagnostic.code(), diagnostic.message())).collect()
}

/// Expects one error that names `old` and `new`, and returns the folder after `check --fix`.
#[track_caller]
fn caught(text: &str, old: &str, new: &str) -> (Sandbox, i32) {
    let found = messages(text);
    let names = format!("no operand `{old}`; it seems to be called `{new}`");
    assert!(
        found.len() == 1 && found[0].starts_with("renamed-operand") && found[0].ends_with(&names),
        "{found:#?}"
    );
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", text);
    let status = sandbox.mdlc("check --fix --deny-warnings m.mdl").status;
    (sandbox, status)
}

/// Each query is the arguments of `mdlc latency`, with its answer after the fix.
#[track_caller]
fn fixed(text: &str, (old, new): (&str, &str), queries: &[(&str, u32)]) {
    let (sandbox, status) = caught(text, old, new);
    assert_eq!(status, 0, "{}", sandbox.read("m.mdl"));
    for (query, cycles) in queries {
        assert_eq!(sandbox.mdlc(&format!("latency m.mdl {query}")).stdout, format!("{cycles}\n"), "{query}");
    }
    let instructions =
        |text: &str| text.lines().filter(|line| line.starts_with("instruction")).collect::<String>();
    assert_eq!(instructions(&sandbox.read("m.mdl")), instructions(text));
}

fn case(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/cases/{name}.mdl"))).unwrap()
}

#[test]
fn on_every_client() {
    fixed(
        &case("renamed_everywhere"),
        ("dst", "rd"),
        &[("--cpu Foo MUL", 2), ("--cpu Bar MUL", 3), ("--cpu Bar LD", 4)],
    );
}

#[test]
fn on_one_of_many() {
    fixed(
        &case("renamed_on_one"),
        ("acc", "addend"),
        &[("MUL.d MSUB.addend", 2), ("MUL.d MADD.acc", 2), ("MUL.d MSUB.a", 4)],
    );
}

#[test]
fn the_rfc_as_posted_has_one_error_and_its_fix_works() {
    assert_eq!(messages(&case("rfc_as_posted")), ["syntax: expected `{`, found `(`"]);
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", case("rfc_as_posted"));
    assert_eq!(sandbox.mdlc("check --fix m.mdl").status, 0);
    let run = sandbox.mdlc("latency m.mdl");
    assert!(run.stderr.contains("no-instructions"));
    assert_eq!(run.stdout, "subunit  Foo  Bar\nALU        1    1\nMUL        2    3\nLOAD       3    4\n");
}

#[test]
fn letter_case_and_typos() {
    let both = ["A(R dst(O), R src(I))", "B(R src(I), R x(I), R Dst(O))"];
    fixed(&description("def(E3, $dst);", &both), ("dst", "Dst"), &[("A", 3), ("B", 3)]);
    let typo = description(
        "def(E4, $dst); use(E3, $scr3);",
        &["A(R dst(O), R a(I), R src3(I))", "B(R dst(O), R b(I))"],
    );
    fixed(&typo, ("scr3", "src3"), &[("B.dst A.src3", 2), ("A.dst B.b", 4)]);
}

#[test]
fn sub_operands() {
    let rules = "def(E4, $d); use(E2, $addr.base); use(E3, $addr.index);";
    let load = ["A(R d(O), mem addr(I))", "B(R d(O), mem place(I))"];
    fixed(
        &description(rules, &load),
        ("addr", "place"),
        &[("A.d B.place.base", 3), ("A.d B.place.index", 2), ("B.d A.addr.index", 2)],
    );
    let inner = description(rules, &load[..1]).replace("R index", "R offset");
    fixed(&inner, ("addr.index", "addr.offset"), &[("A.d A.addr.offset", 2)]);
}

#[test]
fn implicit_registers() {
    let text =
        description("def(E1, $d); def(E3, $CC);", &["A(R d(O), CC(O))", "B(R d(O), PSW(O))", "N(R d(O))"]);
    fixed(&text, ("CC", "PSW"), &[("A", 3), ("B", 3), ("N", 1)]);
}

#[test]
fn phase_expressions_and_predicates() {
    let shift = description("def(E1 + $n, $d);", &["A(R d(O), R a(I), imm count(I))"]);
    let (sandbox, status) = caught(&shift, "n", "count");
    assert_eq!((status, sandbox.read("m.mdl")), (0, shift.replace("$n", "$count")));
    let test =
        description("if Zero { def(E1, $d); } else { def(E5, $d); }", &["A(R d(O), R a(I), imm k(I))"])
            + "predicate Zero : CheckZeroOperand<$value>;";
    let (sandbox, status) = caught(&test, "value", "k");
    assert_eq!((status, sandbox.read("m.mdl")), (0, test.replace("$value", "$k")));
}

#[test]
fn a_rename_among_reordered_siblings() {
    let text = case("reordered").replace("LDB(GPR data(O)", "LDB(GPR value(O)");
    fixed(&text, ("data", "value"), &[("LDA", 4), ("LDB", 4)]);
}

#[test]
fn an_immediate_whose_siblings_have_other_registers() {
    let text = description(
        "def(E2, $d); use(E1, $a); use(E1, $k);",
        &["A(R d(O), R a(I), imm k(I))", "M(R d(O), imm value(I))"],
    );
    fixed(&text, ("k", "value"), &[("M", 2)]);
}

#[test]
fn many_instructions_make_one_diagnostic() {
    let headers: Vec<String> = (0..50).map(|n| format!("I{n}(R out(O), R a{n}(I))")).collect();
    fixed(
        &description("def(E2, $d);", &headers.iter().map(String::as_str).collect::<Vec<_>>()),
        ("d", "out"),
        &[("I49", 2)],
    );
}

#[test]
fn two_new_names_each_get_the_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", description("C: def(E6, $d);", &["A(R x(O))", "B(R k(I), R y(O))"]));
    assert_eq!(sandbox.mdlc("check --fix --deny-warnings m.mdl").status, 0);
    assert!(sandbox.read("m.mdl").contains("C: def(E6, $x); C: def(E6, $y);"));
}

#[test]
fn a_guess_is_reported_but_not_applied() {
    let text = description("def(E4, $d); use(E3, $acc);", &["A(R d(O), R p(I), R q(I))"]);
    let (sandbox, status) = caught(&text, "acc", "p");
    assert_eq!((status, sandbox.read("m.mdl")), (1, text));
}

#[test]
fn a_fix_that_would_retime_another_client_is_not_applied() {
    let text = description(
        "use(E1, $a); use(E3, $acc); def(E4, $d);",
        &["A(R d(O), R a(I), R acc(I))", "B(R d(O), R a(I), R c(I))", "N(R c(I))"],
    );
    let (sandbox, status) = caught(&text, "acc", "c");
    assert_eq!((status, sandbox.read("m.mdl")), (1, text));
}

#[test]
fn ordinary_differences_stay_silent() {
    let silent = |rules, instructions: &[&str]| {
        assert_eq!(messages(&description(rules, instructions)), [""; 0], "{rules}")
    };
    silent(
        "def(E2, $d); use(E1, $a); use(E2, $b);",
        &["A(R d(O), R a(I), R b(I))", "B(R b(I), R a(I), R d(O))"],
    );
    silent(
        "def(E2, $d); use(E1, $a); use(E1, $b);",
        &["A(R d(O), R a(I), R b(I))", "B(R d(O), R a(I), imm k(I))", "N()"],
    );
    silent("def(E2, $d);", &["A(R d(O), R a(I))", "B(R d(O), R x(I), R y(I))", "S(R v(I))"]);
    silent(
        "def(E4, $d); use(E3, $src3);",
        &["M(R d(O), R src1(I), R src2(I))", "F(R d(O), R src3(I), R src1(I), R src2(I))"],
    );
    silent("def(E2, $d); def(E3, $hi);", &["A(R d(O), R hi(O))", "B(R d(O), CC(O))"]);
}

#[test]
fn one_instruction_can_be_allowed() {
    let text =
        case("renamed_on_one").replace("instruction MSUB", "#[allow(renamed-operand)] instruction MSUB");
    assert_eq!(messages(&text), [""; 0]);
    let another = text + "instruction MNEG(GPR d(O), GPR a(I), GPR b(I), GPR addend(I)) { subunit(mac); }";
    assert_eq!(
        messages(&another),
        ["renamed-operand: `MNEG` has no operand `acc`; it seems to be called `addend`"]
    );
}

/// The CPUs' tables, with operands known only by index.
fn tables(model: &mdlc::Model) -> Value {
    fn forget_names(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.remove("operand");
                fields.values_mut().for_each(forget_names);
            }
            Value::Array(items) => items.iter_mut().for_each(forget_names),
            _ => {}
        }
    }
    let mut cpus = serde_json::from_str::<Value>(&model.to_json()).unwrap()["cpus"].take();
    forget_names(&mut cpus);
    cpus
}

/// Each operand of an instruction or sub-operand of a type: its name, and where that stands.
fn operand_names(text: &str) -> Vec<(String, std::ops::Range<usize>)> {
    let header = regex::Regex::new(r"(?m)^(?:instruction|operand) \w+\(([^{]*)\{").unwrap();
    let field = regex::Regex::new(r"(\w+)(?:\([IO]\))?\s*(?:,|\)\s*$)").unwrap();
    let lists = header.captures_iter(text).map(|found| found.get(1).unwrap());
    let names = lists.flat_map(|list| {
        field.captures_iter(list.as_str()).map(move |found| (list.start(), found.get(1).unwrap()))
    });
    names.map(|(start, name)| (name.as_str().to_owned(), start + name.start()..start + name.end())).collect()
}

#[test]
fn every_rename_in_the_targets_that_changes_a_table_is_reported() {
    let (mut tried, mut changing) = (0, 0);
    for target in common::targets() {
        let sandbox = Sandbox::new();
        let copy = |path: &std::path::PathBuf| {
            sandbox.write(
                path.strip_prefix(repo("targets")).unwrap().to_str().unwrap(),
                std::fs::read(path).unwrap(),
            )
        };
        let (files, root): (Vec<_>, _) =
            (common::descriptions("targets").iter().map(copy).collect(), copy(&target));
        let (before, root_text) =
            (tables(&Compiler::new().compile_file(&root).unwrap()), std::fs::read_to_string(&root).unwrap());
        for file in files
            .iter()
            .filter(|file| **file == root || root_text.contains(&format!("{:?}", file.file_name().unwrap())))
        {
            let text = std::fs::read_to_string(file).unwrap();
            let names = operand_names(&text);
            let distinct: std::collections::BTreeSet<_> = names.iter().map(|name| &name.0).collect();
            let everywhere =
                distinct.into_iter().map(|old| names.iter().filter(|name| name.0 == *old).collect());
            for places in names.iter().map(|name| vec![name]).chain(everywhere) {
                // The new name is declared as a register too, for the sake of implicit operands.
                let mut mutant = text.clone() + "\nregister zqx;\n";
                places.iter().rev().for_each(|place| mutant.replace_range(place.1.clone(), "zqx"));
                std::fs::write(file, &mutant).unwrap();
                let unchecked = Compiler::new().lint("renamed-operand", Level::Allow).compile_file(&root);
                tried += 1;
                if unchecked.as_ref().is_ok_and(|model| tables(model) == before) {
                    continue;
                }
                changing += 1;
                let line = text[..places[0].1.start].lines().count();
                let error = Compiler::new().compile_file(&root).expect_err(&format!(
                    "{}:{line}: `{}` in {} places",
                    file.display(),
                    places[0].0,
                    places.len()
                ));
                assert!(
                    unchecked.is_err()
                        || error
                            .diagnostics()
                            .iter()
                            .any(|diagnostic| diagnostic.code() == "renamed-operand"),
                    "{error}"
                );
            }
            std::fs::write(file, text).unwrap();
        }
    }
    println!("{tried} renames tried; {changing} change a table, and all are reported");
    assert!(changing > 100);
}

#[test]
fn clauses_and_idioms_follow_the_fix() {
    let model = |name: &str| {
        format!(
            "phases {{ E[1..4] }}\nregister_class R {{ r[0..7] }}\n\
             predicate Same : CheckSameRegOperand<${name}, $b>;\n\
             cpu C {{ func_unit U u(); idiom zero({name}) XOR if Same; }}\nfunc_unit U() {{ subunit s(); }}\n\
             subunit s() {{{{ def(E3, $d); use(E2, ${name}); use(E1, $b); }}}}\n\
             instruction XOR(R d(O), R left(I), R b(I)) {{ subunit(s); tied(d, {name}); }}\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", model("first"));
    let run = sandbox.mdlc("check --fix --deny-warnings m.mdl");
    assert_eq!((run.status, sandbox.read("m.mdl")), (0, model("left")), "{}", run.stderr);
}

#[test]
fn the_fix_keeps_a_test_that_an_idiom_needs() {
    let text = description("def(E3, $d); if Zero { use(E2, $src); }", &["A(R d(O), R source(I))"])
        .replace("u(); }", "u(); idiom zero B if Zero; }")
        + "predicate Zero : CheckRegOperand<$src, r0>;\ninstruction B(R d(O), R src(I)) {}\n";
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", text);
    assert!(sandbox.mdlc("check m.mdl").stderr.contains("renamed-operand"));
    sandbox.mdlc("check --fix m.mdl");
    assert!(sandbox.read("m.mdl").contains("CheckRegOperand<$src, r0>"), "{}", sandbox.read("m.mdl"));
}

#[test]
fn a_fix_that_one_snapshot_cannot_prove_is_only_suggested() {
    let rules = "def(E4, $d); use(E3, $acc); use(E2, $k);";
    for instructions in [
        // One of the two had `acc`, and the other's operand never had a rule.
        &["A(R d(O), R k(I), R sum(I))", "B(R d(O), R k(I), R other(I))"][..],
        // `x` stands where `acc` does, but may have been `k`.
        &["A(R d(O), R acc(I), R k(I))", "B(R d(O), R x(I))"],
    ] {
        let sandbox = Sandbox::new();
        let text = description(rules, instructions);
        sandbox.write("m.mdl", &text);
        let run = sandbox.mdlc("check --fix m.mdl");
        assert!(run.status == 1 && run.stderr.contains("renamed-operand"), "{run:?}");
        assert_eq!(sandbox.read("m.mdl"), text);
    }
}

#[test]
fn a_fix_renames_the_operand_in_expectations_too() {
    let sandbox = common::Sandbox::new();
    let list = std::fs::read_to_string(common::repo("targets/rv32im_instructions.mdl")).unwrap();
    sandbox.write("rv32im_instructions.mdl", list.replace(" rd(O)", " result(O)").replace("$rd", "$result"));
    let rules = std::fs::read_to_string(common::repo("targets/riscv.mdl")).unwrap();
    sandbox.write("riscv.mdl", &rules);
    assert_eq!(sandbox.mdlc("check --fix riscv.mdl").status, 0);
    assert_eq!(sandbox.read("riscv.mdl"), rules.replace("$rd", "$result").replace(".rd ", ".result "));
}

#[test]
fn an_upgrade_bears_facts_that_name_the_new_operand() {
    let sandbox = common::Sandbox::new();
    let read = |name: &str| std::fs::read_to_string(common::repo("targets").join(name)).unwrap();
    let (list, rules) = (read("rv32im_instructions.mdl"), read("riscv.mdl"));
    sandbox.write("rv32im_instructions.mdl", &list);
    sandbox.write("riscv.mdl", &rules);
    assert_eq!(sandbox.mdlc("lock riscv.mdl").status, 0);
    sandbox.write("rv32im_instructions.mdl", list.replace(" rd(O)", " result(O)").replace("$rd", "$result"));
    assert_eq!(sandbox.mdlc("upgrade riscv.mdl").status, 0);
    assert_eq!(sandbox.read("riscv.mdl"), rules.replace("$rd", "$result").replace(".rd ", ".result "));
}
