//! Small descriptions whose figures are worked out in their comments.

use crate::common::{self, Sandbox, Simulation, mdlc, repo, run};
use mdlc::Value;

fn case(name: &str) -> String {
    std::fs::read_to_string(repo(&format!("tests/distances/{name}.mdl"))).unwrap()
}

fn simulate(text: &str, listing: &str) -> Simulation {
    Simulation::of(&Sandbox::new().write("m.mdl", text), "C", listing)
}

#[test]
fn tags_in_both_arms_count_whether_or_not_the_answer_is_known() {
    let text = case("tags_in_both_arms");
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", &text);
    for (writer, cycles) in [("MUL", 1), ("MAC", 2)] {
        assert_eq!(sandbox.mdlc(&format!("latency m.mdl {writer}.d USE.a")).stdout, format!("{cycles}\n"));
        assert!(
            sandbox
                .mdlc(&format!("explain m.mdl {writer}.d USE.a"))
                .stdout
                .contains(&format!(") = {cycles}\n"))
        );
        common::model(&format!("{text} expect {writer}.d -> USE.a = {cycles};"));
        for answer in ["", "if P", "if !P"] {
            assert_eq!(simulate(&text, &format!("{writer} r0\nUSE r0 {answer}")).cycles(), [0, cycles]);
        }
    }
    sandbox.write("slower.mdl", text.replacen("Mul(2)", "Mul(1)", 1));
    let changes = sandbox.mdlc("diff m.mdl slower.mdl").stdout;
    assert!(changes.contains("`a` bypass from `Mul` 2 -> 1, when `P`\n"), "{changes}");
}

#[test]
fn known_registers_rule_out_the_cross_path() {
    let text = case("cross_path");
    let run = simulate(&text, "MV A0, A1\nMV A1, A2\nMV A2, A3");
    assert_eq!((run.cycles(), run.codes), (vec![0, 1, 2], vec![]));
    assert_eq!(simulate(&text, "MV A0, A1\nMV A1, B2").codes, ["stale-value"]);

    let model = common::model(&text);
    let mv = model.opcode("MV").unwrap();
    let [a0, a1, a2, b2] =
        ["A0", "A1", "A2", "B2"].map(|name| Value::Register(model.family().register(name).unwrap()));
    let bounds = |reader: [Value; 2]| {
        let distance =
            model.cpu("C").unwrap().read_after_write(mv.with(&[a0, a1]), 1, mv.with(&reader), 0).unwrap();
        [distance.min, distance.max]
    };
    assert_eq!([[a1, a2], [a1, b2], [a1, Value::Unknown]].map(bounds), [[1, 1], [2, 2], [1, 2]]);
}

#[test]
fn a_protected_reader_waits_for_the_behavior_that_it_is_given() {
    let text = case("alternatives_stall");
    // Both read in E1, and a forward serves only one of the two units.
    let forwarded = text.replace("use(E2,$a)", "use(E1,$a)").replace("v(); }", "v(); forward U -> V(1); }");
    for text in [text, forwarded] {
        let run = simulate(&text, "OP r0, r1\nOP r2, r0");
        assert_eq!((run.cycles(), run.codes), (vec![0, 2], vec![]), "{text}");
    }
}

#[test]
fn too_many_cases_leave_known_answers_exact_and_unknown_ones_safe() {
    let predicates: String = (0..40).map(|nth| format!("predicate P{nth} : [{{ p{nth}() }}];\n")).collect();
    let arms: String =
        (0..40).map(|nth| format!("if P{nth} {{ use(E1, $a) from Mul ({}); }}\n", nth % 3 - 1)).collect();
    let base = case("tags_in_both_arms");
    let text = format!(
        "{base}{predicates}subunit many() {{{{ use(E1, $a); {arms} fus(C, 1); }}}}\ninstruction MANY(R a(I)) {{ subunit(many); }}"
    );
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", &text);
    assert_eq!(sandbox.mdlc("latency m.mdl MUL.d MANY.a").stdout, "4\n");
    assert!(sandbox.mdlc("explain m.mdl MUL.d MANY.a").stdout.contains("(-1)) = 4\n"));
    let answers: String = (0..40)
        .map(|nth| if nth == 0 || nth == 5 { format!(" P{nth}") } else { format!(" !P{nth}") })
        .collect();
    assert_eq!(simulate(&text, &format!("MUL r0\nMANY r0 if{answers}")).cycles(), [0, 2]);
    sandbox.write("other.mdl", text.replacen("Mul (-1)", "Mul (0)", 1));
    assert_eq!(
        [sandbox.mdlc("diff m.mdl m.mdl").status, sandbox.mdlc("diff m.mdl other.mdl").status],
        [0, 1]
    );
}

/// Each CPU takes about 2.56 million of the 16 million steps, so the seventh is the one too many.
#[test]
fn the_expansion_limit_is_reported_at_one_line_on_any_number_of_threads() {
    for threads in ["1", "8"] {
        let mut command = mdlc();
        command.args(["check", "--message-format=short"]).arg(repo("tests/distances/over_limit.mdl"));
        let run = run(command.env("RAYON_NUM_THREADS", threads));
        assert!(
            run.status == 1 && run.stderr.lines().count() == 1 && run.stderr.contains(".mdl:13:"),
            "{run:?}"
        );
    }
}
