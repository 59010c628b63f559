//! The `mdlc` program: exit statuses, the files that it writes, and what it prints.

use crate::common::{Sandbox, mdlc, repo, run, succeed};
use std::fs::{self, File};
use std::time::SystemTime;

fn case(name: &str) -> String {
    fs::read_to_string(repo("tests/cases").join(name)).unwrap()
}

/// Holds `rfc.mdl`, `reordered.mdl`, and `bad.mdl`, which names an unknown subunit at 2:29.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["rfc.mdl", "reordered.mdl"] {
        sandbox.write(name, case(name));
    }
    sandbox.write("bad.mdl", "import \"rfc.mdl\"\ninstruction NOP() { subunit(LAOD); }\n");
    sandbox
}

/// The output of a command that must succeed with no diagnostic.
#[track_caller]
fn quiet(sandbox: &Sandbox, line: &str) -> String {
    let run = sandbox.mdlc(line);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{line}");
    run.stdout
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = sandbox.path("").read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn faults_in_the_input_exit_with_1_and_faults_in_the_command_with_2() {
    let sandbox = sandbox();
    sandbox.write("lost.mdl", "import \"absent.mdl\"");
    let before = files(&sandbox);
    let cases = [
        ("check bad.mdl", 1),
        ("compile bad.mdl", 1),
        ("latency bad.mdl", 1),
        ("check lost.mdl", 1),
        ("", 2),
        ("compile", 2),
        ("check absent.mdl", 2),
        ("check .", 2),
        ("check rfc.mdl -D no-such-lint", 2),
        ("compile rfc.mdl --emit cobol", 2),
        ("compile rfc.mdl --standalone", 2),
        ("compile rfc.mdl --cpu Baz", 2),
        ("compile rfc.mdl -o absent/out.rs", 2),
        ("compile rfc.mdl -o .", 2),
        ("latency rfc.mdl --cpu Foo DIV", 2),
        ("latency rfc.mdl --cpu Foo MUL.dst ADD.src3", 2),
        ("latency rfc.mdl --cpu Foo MUL.src1 ADD.dst", 2),
        ("latency rfc.mdl MUL.dst ADD.src1", 2),
        ("latency rfc.mdl --batch absent.tsv", 2),
    ];
    for (line, status) in cases {
        let run = sandbox.mdlc(line);
        assert_eq!(
            (run.status, run.stdout.as_str(), run.stderr.is_empty()),
            (status, "", false),
            "{line}: {run:?}"
        );
    }
    assert_eq!(files(&sandbox), before);
}

#[test]
fn outputs_are_named_after_the_input_in_the_current_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("in/toy.v2.mdl", case("rfc.mdl"));
    for (format, extension) in [("rust", "rs"), ("json", "json"), ("tablegen", "td")] {
        assert_eq!(quiet(&sandbox, &format!("compile in/toy.v2.mdl --emit {format}")), "");
        quiet(&sandbox, &format!("compile in/toy.v2.mdl -o in/implied.{extension}"));
        let printed = quiet(&sandbox, &format!("compile in/toy.v2.mdl --emit {format} -o -"));
        assert!(sandbox.read(&format!("toy.v2.{extension}")) == printed, "{format}");
        assert!(sandbox.read(&format!("in/implied.{extension}")) == printed, "{format}");
    }
    assert!(quiet(&sandbox, "compile in/toy.v2.mdl -o -") == sandbox.read("toy.v2.rs"));
    assert_eq!(files(&sandbox), ["in", "toy.v2.json", "toy.v2.rs", "toy.v2.td"]);
}

#[test]
fn a_default_name_replaces_only_what_mdlc_generated() {
    for (format, name) in [("rust", "rfc.rs"), ("json", "rfc.json"), ("tablegen", "rfc.td")] {
        let (sandbox, compile) = (sandbox(), format!("compile rfc.mdl --emit {format}"));
        sandbox.write(name, "// mine\n");
        assert_eq!((sandbox.mdlc(&compile).status, sandbox.read(name).as_str()), (2, "// mine\n"));
        quiet(&sandbox, &format!("{compile} -o {name}"));
        sandbox.write("rfc.mdl", case("rfc.mdl").replace("Bar", "Quux"));
        quiet(&sandbox, &compile);
        assert!(sandbox.read(name) == quiet(&sandbox, &format!("{compile} -o -")), "{format}");
    }
}

#[test]
fn no_output_replaces_an_input() {
    let sandbox = sandbox();
    sandbox.write("sub/top.mdl", "import \"../rfc.mdl\"");
    let mut lines = vec![
        "compile rfc.mdl -o rfc.mdl",
        "compile rfc.mdl -o sub/../rfc.mdl",
        "compile sub/top.mdl -o rfc.mdl",
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("rfc.mdl", sandbox.path("link.rs")).unwrap();
        lines.push("compile rfc.mdl -o link.rs");
    }
    std::fs::hard_link(sandbox.path("rfc.mdl"), sandbox.path("hard")).unwrap();
    lines.extend([
        "compile rfc.mdl -o hard",
        "compile sub/top.mdl -o hard",
        "compile rfc.mdl -o out.rs --depfile hard",
        "report rfc.mdl -o hard",
    ]);
    for line in lines {
        assert_eq!((sandbox.mdlc(line).status, sandbox.read("rfc.mdl")), (2, case("rfc.mdl")), "{line}");
    }
}

#[test]
fn an_output_is_touched_only_by_a_successful_change() {
    let sandbox = sandbox();
    quiet(&sandbox, "compile rfc.mdl");
    let is_untouched =
        || sandbox.path("rfc.rs").metadata().unwrap().modified().unwrap() == SystemTime::UNIX_EPOCH;
    File::options()
        .write(true)
        .open(sandbox.path("rfc.rs"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    quiet(&sandbox, "compile rfc.mdl");
    assert_eq!(sandbox.mdlc("compile bad.mdl -o rfc.rs").status, 1);
    assert!(is_untouched());
    sandbox.write("rfc.mdl", case("rfc.mdl").replace("LOAD=4", "LOAD=5"));
    quiet(&sandbox, "compile rfc.mdl");
    assert!(!is_untouched());
}

#[cfg(unix)]
#[test]
fn a_new_output_has_the_usual_mode_and_a_replaced_one_keeps_its_own() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    quiet(&sandbox, "compile rfc.mdl");
    assert_eq!(mode("rfc.rs"), mode("rfc.mdl"));
    fs::set_permissions(sandbox.path("rfc.rs"), fs::Permissions::from_mode(0o660)).unwrap();
    quiet(&sandbox, "compile reordered.mdl -o rfc.rs");
    assert_eq!(mode("rfc.rs"), 0o660);
}

#[test]
fn cpu_selects_by_name_or_by_processor() {
    let sandbox = sandbox();
    sandbox.write("rfc.mdl", case("rfc.mdl").replace("cpu Bar", r#"cpu Bar("bar-1")"#));
    for (flags, expected) in
        [("--cpu bar-1", &[("Bar", 3)][..]), ("--cpu Bar --cpu Foo --cpu bar-1", &[("Foo", 2), ("Bar", 3)])]
    {
        let text = quiet(&sandbox, &format!("compile rfc.mdl --emit json -o - {flags}"));
        let json: serde_json::Value = serde_json::from_str(&text).unwrap();
        let cpus = json["cpus"].as_array().unwrap().iter();
        let found = cpus
            .map(|cpu| (cpu["name"].as_str().unwrap(), cpu["instructions"][1]["latency"].as_i64().unwrap()));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
    assert!(!quiet(&sandbox, "compile rfc.mdl --cpu bar-1 -o -").contains("FooUnit"));
}

#[test]
fn the_rfc_example_has_the_latencies_in_its_header() {
    let sandbox = sandbox();
    let table = quiet(&sandbox, "latency rfc.mdl");
    let rows: Vec<_> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows, ["instruction Foo Bar", "ADD 1 1", "MUL 2 3", "LD 3 4"]);
    assert_eq!(quiet(&sandbox, "latency rfc.mdl --cpu Bar LD"), "4\n");
    assert_eq!(quiet(&sandbox, "check rfc.mdl --deny-warnings"), "");
}

#[test]
fn reordered_results_have_the_latencies_in_their_header() {
    let sandbox = sandbox();
    let cases = [
        ("LDA.data MAC.a", 4),
        ("LDB.data MAC.a", 4),
        ("LDA.next MAC.a", 1),
        ("LDB.next MAC.a", 1),
        ("MAC.d MAC.acc", 1),
        ("MAC.d MAC.a", 3),
        ("LDA.data MAC.acc", 4),
        ("MAC.d LDA.base", 2),
        ("LDB.0 MAC.2", 4),
        ("MAC.a LDA.data --kind war", 0),
        ("LDA.data MAC.d --kind waw", 1),
    ];
    for (pair, cycles) in cases {
        assert_eq!(
            quiet(&sandbox, &format!("latency reordered.mdl --cpu Core {pair}")),
            format!("{cycles}\n"),
            "{pair}"
        );
    }
}

#[test]
fn a_batch_gets_one_answer_for_each_line() {
    let sandbox = sandbox();
    let additions =
        "operand mem(GPR base, GPR index) {} instruction ST(GPR v(I), mem at(I)) { subunit(ALU); }";
    sandbox.write("rfc.mdl", case("rfc.mdl") + additions);
    let lines = "Foo MUL dst ADD src1\nBar LD 0 ST at.index\r\nBaz LD dst LD addr\nFoo LD dst ADD 9\n\nFoo LD\nBar MUL dst ST 2";
    let batch = sandbox.write("pairs.tsv", lines.replace(' ', "\t"));
    let answers = "2\n4\n?\n?\n?\n?\n3\n";
    let run = sandbox.mdlc("latency rfc.mdl --batch pairs.tsv");
    assert_eq!((run.status, &*run.stdout, run.stderr.lines().count()), (0, answers, 4));
    let stdin = File::open(batch).unwrap();
    assert_eq!(
        succeed(mdlc().arg("latency").arg(sandbox.path("rfc.mdl")).args(["--batch", "-"]).stdin(stdin)),
        answers
    );
    assert_eq!(quiet(&sandbox, "latency rfc.mdl --cpu Foo LD.dst ST.at.base"), "3\n");
}

#[test]
fn default_behaviors_use_each_cpus_first_execute_phase() {
    let sandbox = sandbox();
    let text = case("rfc.mdl").replace("MUL=3", "#MUL=3") + "instruction MOV(GPR dst(O), GPR src(I)) {}";
    sandbox.write("rfc.mdl", text);
    let run = sandbox.mdlc("compile rfc.mdl --gen_missing_info --emit json -o -");
    let json: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    for (cpu, first_execute) in [(0, 1), (1, 3)] {
        let operands = json["cpus"][cpu]["instructions"][3]["behaviors"][0]["operands"].as_array().unwrap();
        let found: Vec<_> = operands.iter().map(|own| format!("{} {}", own["kind"], own["phase"])).collect();
        assert_eq!(found, ["def", "use"].map(|kind| format!("{kind:?} {first_execute}")));
    }
}

#[test]
fn messages_come_in_three_formats() {
    let sandbox = sandbox();
    let message = |format| sandbox.mdlc(&format!("check bad.mdl --message-format {format}")).stderr;
    let human = message("human");
    assert!(
        human.contains("bad.mdl:2:29") && human.contains("{ subunit(LAOD); }") && !human.contains('\x1b'),
        "{human}"
    );
    assert_eq!(human, sandbox.mdlc("check bad.mdl").stderr);
    let short = message("short");
    assert!(
        short.starts_with("bad.mdl:2:29: error[unknown-name]: ") && short.lines().count() == 1,
        "{short}"
    );
    let json: serde_json::Value = serde_json::from_str(&message("json")).unwrap();
    let label = &json["labels"][0];
    assert_eq!(
        serde_json::json!([
            json["level"],
            json["code"],
            label["file"],
            label["line"],
            label["column"],
            label["primary"]
        ]),
        serde_json::json!(["error", "unknown-name", "bad.mdl", 2, 29, true])
    );
    assert!(json["message"].as_str().unwrap().contains("LAOD") && json["notes"].is_array());
}

#[test]
fn flags_set_the_level_of_a_lint() {
    let sandbox = sandbox();
    sandbox
        .write("rfc.mdl", case("rfc.mdl").replace("def(MUL, $dst);", "def(MUL, $dst); Baz: def(ALU, $dst);"));
    let outcome = |flags| {
        let run = sandbox.mdlc(&format!("check rfc.mdl {flags}"));
        (run.status, run.stderr.contains("unknown-guard"))
    };
    let flags = ["", "-A unknown-guard", "-D unknown-guard", "--deny-warnings"];
    assert_eq!(flags.map(outcome), [(0, true), (0, false), (1, true), (1, true)]);
}

#[test]
fn imports_are_sought_beside_the_importer_then_here_then_in_import_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("src/top.mdl", "import \"cpus.mdl\"; import \"top.mdl\" import \"../src/./top.mdl\"");
    let latency = || sandbox.mdlc("latency src/top.mdl -I empty -I lib --cpu Bar LD").stdout;
    assert_eq!(latency(), "");
    for (folder, cycles) in [("lib", 5), (".", 6), ("src", 7)] {
        sandbox.write(
            &format!("{folder}/cpus.mdl"),
            case("rfc.mdl").replace("LOAD=4", &format!("LOAD={cycles}")),
        );
        assert_eq!(latency(), format!("{cycles}\n"));
    }
}

#[test]
fn output_does_not_depend_on_the_folder_or_on_how_the_input_is_named() {
    for format in ["rust", "json", "tablegen"] {
        let (near, far) = (sandbox(), Sandbox::new());
        let top = "import \"reordered.mdl\"";
        near.write("top.mdl", top);
        far.write("library/reordered.mdl", case("reordered.mdl"));
        let mut command = mdlc();
        command.arg("compile").arg(far.write("deep/er/top.mdl", top)).arg("-I").arg(far.path("library"));
        let absolute = run(command.args(["--emit", format, "-o", "-"]));
        let relative = near.mdlc(&format!("compile top.mdl --emit {format} -o -"));
        assert!(absolute.status == 0 && absolute.stdout == relative.stdout, "{format}");
    }
}

/// In a long description, the timings of CPUs that a command has not asked for are not even parsed.
#[test]
fn a_long_description_answers_alike_for_one_cpu() {
    let sandbox = Sandbox::new();
    let cpu = |number: usize| {
        let rules = (0..40)
            .map(|nth| format!("  override I{nth} {{ def(E{}, $d); fus(U); }}\n", 1 + (number + nth) % 9));
        format!("cpu C{number}(\"core-{number}\") {{ func_unit U u();\n{}}};\n", rules.collect::<String>())
    };
    let instructions: String =
        (0..40).map(|nth| format!("instruction I{nth}(R d(O), R a(I)) {{}}\n")).collect();
    let cpus: String = (0..80).map(cpu).collect();
    let text = format!(
        "phases {{ E[1..9] }} register_class R {{ r0 }}\n{instructions}cpu Late : Heir {{ }}\n{cpus}cpu Heir : \"core-7\" {{ }}\n"
    );
    sandbox.write("long.mdl", &text);
    sandbox.write("own.mdl", "import \"long.mdl\"; cpu Own : Late { }");
    sandbox.write("chain.s", "I3 r0, r0");
    for (name, number) in [("C0", 0), ("CORE-41", 41), ("C79", 79), ("Heir", 7), ("Late", 7), ("Own", 7)] {
        let latency = 1 + (number + 3) % 9;
        let file = if name == "Own" { "own.mdl" } else { "long.mdl" };
        assert_eq!(
            sandbox.mdlc(&format!("latency {file} I3 --cpu {name}")).stdout,
            format!("{latency}\n"),
            "{name}"
        );
        let run = sandbox.mdlc(&format!("analyze {file} chain.s --json --cpu {name}"));
        let json: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(json["regions"][0]["bottleneck"]["cycles_per_iteration"], latency as f64, "{name}");
    }
    // Only the whole description shows that the second name needs C2.
    sandbox.write("long.mdl", format!("{text} for n in [0..0] {{ cpu Made${{n}} : C2 {{ }} }}"));
    let table = sandbox.mdlc("latency long.mdl I3 --cpu C1 --cpu Made0").stdout;
    assert_eq!(table.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(), ["I3", "5", "6"]);
    let run = sandbox.mdlc("latency long.mdl I3 --cpu C1 --cpu core-799");
    assert!(run.status == 2 && run.stderr.contains("`core-79`"), "{run:?}");

    // A fault in another CPU is for `check` to find, and one in this CPU is still reported.
    sandbox.write(
        "long.mdl",
        text.replace("cpu C5(\"core-5\") {", "cpu C5(\"core-5\") { override I0 { def(E1 $d); }"),
    );
    assert_eq!(quiet(&sandbox, "latency long.mdl I3 --cpu C0"), "4\n");
    for line in ["latency long.mdl I3 --cpu C5", "check long.mdl"] {
        assert_eq!(sandbox.mdlc(line).status, 1, "{line}");
    }
}
