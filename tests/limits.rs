//! Inputs past each limit, and outputs that cannot be written.

use crate::common::{self, Sandbox, mdlc};
use std::process::Stdio;

const TOY: &str = include_str!("diagnostics/toy.mdl");

/// `text` for each number below `count`, with `@` as the number and `@@` as the next.
fn many(count: usize, text: &str) -> String {
    (0..count)
        .map(|at| text.replace("@@", &(at + 1).to_string()).replace('@', &at.to_string()) + "\n")
        .collect()
}

fn rules(text: &str) -> String {
    format!(
        "subunit s() {{{{ {text} fus(Alu, 1); }}}} instruction I(GPR d(O), imm k(I)) {{ subunit(s); }}
        predicate P : CheckZeroOperand<$k>;"
    )
}

#[test]
fn past_a_limit_the_error_names_it_and_the_output_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("out.rs", "earlier");
    for depth in 0..70 {
        sandbox.write(&format!("{depth}.mdl"), format!("import \"{}.mdl\";", depth + 1));
    }
    let deep = |open: &str, inner: &str, close: &str| open.repeat(20_000) + inner + &close.repeat(20_000);
    for (words, text) in [
        ("nested too deeply", rules(&format!("def({}, $d);", deep("(", "E1", ")")))),
        ("nested too deeply", rules(&deep("{", "", "}"))),
        ("nested too deeply", rules(&deep("if P {", "", "}"))),
        (
            "nested too deeply",
            rules(&(("{".repeat(90) + "x" + &">".repeat(90)).repeat(50) + &"}".repeat(4500))),
        ),
        ("nested too deeply", format!("predicate Q : {};", deep("CheckNot<", "TruePred", ">"))),
        ("too many operators", rules(&format!("def({}, $d);", deep("- ", "E1", "")))),
        ("too many operators", rules(&format!("def({}, $d);", deep("", "E1", "+1")))),
        ("too many arms", rules(&deep("if P {} else ", "{}", ""))),
        ("too long a chain", many(5000, "latency l@ : l@@() {}") + "latency l5000() {}"),
        ("too long a chain", many(5000, "func_group g@: g@@;") + "func_group g5000: Alu;"),
        ("too long a chain", many(5000, "predicate p@: p@@;") + "predicate p5000: TruePred;"),
        ("too many tests", many(60, "predicate p@: CheckAll<p@@, p@@>;") + "predicate p60: [{ x }];"),
        ("too many sub-operands", many(60, "operand o@(o@@ a, o@@ b) {}") + "operand o60() {}"),
        ("too many operands", format!("instruction I({} GPR d(O)) {{}}", many(1024, "GPR a@(I),"))),
        ("imports are nested", "import \"0.mdl\";".into()),
        ("word is too long", format!("register {};", "r".repeat(1025))),
        ("range is too long", "register x[0..0xFFFFFFFFFFFF];".into()),
        ("number is too large", "register x[0..0xFFFFFFFFFFFFFFFF];".into()),
        ("pool is too large", "resource p[65537];".into()),
        ("repeats is too large", rules("def(E1[1025], $d);")),
        ("phase is too large", rules("def(E1[1024, 1000000], $d);")),
        ("value is too large", rules("def(E1 * 65536 * 65536, $d);")),
        ("cycles is too large", "phases late { L = 4294967297 }".into()),
        (
            "expand too far",
            format!("cpu C {{ {} forward Alu -> Alu(1); }}", many(2000, "func_unit Alu u@();")),
        ),
        ("too many syntax errors", many(100, "register a@ b@ 1;")),
        ("too many syntax errors", "#[".repeat(100_000) + &"?".repeat(100)),
    ] {
        sandbox.write("a.mdl", TOY.to_owned() + &text);
        let run = sandbox.mdlc("compile a.mdl -o out.rs --message-format short");
        let names_it = run.stderr.lines().any(|line| line.contains("error[limit]") && line.contains(words));
        assert!(run.status == 1 && names_it, "{words}: {run:?}");
        assert_eq!(sandbox.read("out.rs"), "earlier");
    }
}

#[test]
fn a_listing_past_the_limit_is_refused_at_the_first_line_too_many() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", include_str!("cases/plain.mdl"));
    for (command, line, what) in [
        ("analyze", "MOV r1, r2\n", "instructions"),
        ("simulate", "|| MOV\n", "instructions"),
        ("simulate", "-\n", "idle cycles"),
        ("analyze --triple riscv64", "a:\n", "labels"),
    ] {
        sandbox
            .write("code", "MOV r1, r2\n// A comment does not count.\n".to_owned() + &line.repeat(1_000_001));
        let run = sandbox.mdlc(&format!("{command} a.mdl code --message-format short"));
        let place = if what == "instructions" { "code:1000002:1" } else { "code:1000003:1" };
        let error = format!("{place}: error[limit]: the code has too many {what}");
        assert!(run.status == 1 && run.stderr.contains(&error), "{run:?}");
    }
}

/// Walking all names for each of these patterns would take more steps than the limit allows.
#[test]
fn thousands_of_patterns_may_start_with_a_wildcard() {
    let text = include_str!("cases/many_suffixes.mdl").replace("N = 200", "N = 4000");
    let model = common::model(&text);
    let latency = |name| model.cpu("Core").unwrap().latency(model.opcode(name).unwrap());
    assert_eq!(["OP1_X1", "OP4000_X4000", "OP4001_X4001"].map(latency), [Some(2), Some(2), Some(1)]);
}

#[test]
fn json_that_would_be_too_large_is_refused() {
    let sandbox = Sandbox::new();
    let clients = many(2000, "instruction I@(GPR d(O), imm k(I)) { subunit(s); }");
    sandbox.write("a.mdl", TOY.to_owned() + &rules(&many(8, "def(E1[1024] , $d);")) + &clients);
    let run = sandbox.mdlc("compile a.mdl -o out.json");
    assert!(run.status == 1 && run.stderr.contains("the JSON would be too large"), "{run:?}");
    assert!(!sandbox.path("out.json").exists());

    let model = mdlc::Compiler::new().compile_file(sandbox.path("a.mdl")).unwrap();
    assert_eq!(model.write_json(std::io::sink()).unwrap_err().diagnostics()[0].code(), "limit");
    assert_eq!(
        model.to_json(),
        r#"{"error":"the JSON would be too large; the limit is 512 MiB","format":1}"#
    );
}

#[test]
fn what_is_just_within_the_limits_compiles() {
    let nested = format!("def({}E1{}, $d);", "(".repeat(90), ")".repeat(90));
    let text = rules(&(nested + "def(E1 + 999999, $d); def(E1[1024], $d);"));
    let attributes = "#[allow(unused-rule)]\n".repeat(20_000);
    let model = common::model(&format!("{TOY} register x[0..65535]; {attributes} {text}"));
    assert_eq!(model.cpu("Toy").unwrap().latency(model.opcode("I").unwrap()), Some(1_000_000));
}

#[test]
fn thousands_of_errors_are_counted_and_the_first_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", TOY.to_owned() + &many(3000, "instruction I@() { subunit(none@); }"));
    let run = sandbox.mdlc("check a.mdl");
    assert_eq!((run.status, run.stderr.matches("error[").count()), (1, 1000));
    assert!(run.stderr.ends_with("3000 errors; 1000 are shown\n"));
}

#[test]
fn only_a_file_can_be_imported() {
    let sandbox = Sandbox::new();
    for path in ["."].into_iter().chain(cfg!(unix).then_some("/dev/zero")) {
        sandbox.write("a.mdl", format!("import \"{path}\";"));
        let run = sandbox.mdlc("check a.mdl");
        assert!(run.status == 1 && run.stderr.contains("it is not a file"), "{run:?}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.mdl", TOY);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = common::run(mdlc().arg("compile").arg(path).args(["-o", "-"]).stdout(Stdio::from(writer)));
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.mdl", TOY);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let piped = common::run(mdlc().arg("compile").arg(path).args(["-o", "-"]).stdout(full));
    for run in [piped, sandbox.mdlc("compile a.mdl -o /dev/full")] {
        assert!(run.status == 2 && run.stderr.contains("No space left on device"), "{run:?}");
    }
}

/// The quick estimate does not count names, so only the writer can stop this.
#[test]
fn json_stops_at_the_limit_as_it_is_written() {
    let clients = many(2000, "instruction I@(GPR d(O), imm k(I)) { subunit(s); }");
    let text = TOY.to_owned() + &rules(&format!("def(E1[300], $d) as {};", "T".repeat(1000))) + &clients;
    let refusal = crate::common::model(&text).write_json(std::io::sink()).unwrap_err();
    assert_eq!(refusal.diagnostics()[0].code(), "limit");
}
