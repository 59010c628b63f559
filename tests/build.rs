//! What a build system needs of `compile`: depfiles, and `--check`.

use crate::common::{self, Run, Sandbox};

const INSTRUCTIONS: &str = "family F; register_class R { r[0..3] } instruction I(R d(O)) { subunit(s); }";
const CORE: &str = "phases { E[1..4] } cpu C { func_unit U u(); } subunit s() {{ def(E2, $d); fus(U, 1); }}";

fn project(imported: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(imported, INSTRUCTIONS);
    sandbox.write("core.mdl", format!("import \"{imported}\"; {CORE}"));
    sandbox
}

fn assert_fails(run: Run, status: i32, words: &str) {
    assert!(run.status == status && run.stderr.contains(words), "{run:?}");
}

/// The spelling is that of `gcc -MD -MP`, with `:` quoted too.
#[test]
fn a_depfile_lists_each_file_that_was_read() {
    let sandbox = project("a b/$c#d:e.mdl");
    assert_eq!(sandbox.mdlc("compile core.mdl -o o$.td --depfile o.d").status, 0);
    let quoted = r"a\ b/$$c\#d\:e.mdl";
    assert_eq!(sandbox.read("o.d"), format!("o$$.td: \\\n  core.mdl \\\n  {quoted}\n\n{quoted}:\n"));
}

#[test]
fn a_depfile_replaces_nothing_else_and_holds_no_command() {
    let sandbox = project("isa.mdl");
    assert_fails(sandbox.mdlc("compile core.mdl --depfile ./isa.mdl"), 2, "is an input");
    assert_fails(sandbox.mdlc("compile core.mdl --depfile core.rs"), 2, "is an output");
    assert_fails(sandbox.mdlc("compile core.mdl -o - --depfile o.d"), 2, "needs an output file");
    for name in ["a;b.rs", "a|b.rs", "a!=b.rs", "a\nb.rs"] {
        let arguments = ["compile", "core.mdl", "--depfile", "o.d", "-o", name];
        assert_fails(
            common::run(common::mdlc().current_dir(sandbox.path("")).args(arguments)),
            2,
            "cannot name",
        );
    }
    assert_eq!(sandbox.read("isa.mdl"), INSTRUCTIONS);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 2);
}

/// GNU Make 4.3 reads each of these as something other than a rule for the output, and says nothing.
#[test]
fn a_path_that_make_would_misread_is_refused() {
    let sandbox = project("=isa.mdl");
    sandbox.write("cpu=a/plain.mdl", include_str!("cases/plain.mdl"));
    sandbox.write("plain.mdl", include_str!("cases/plain.mdl"));
    for (paths, named) in [
        ("cpu=a/plain.mdl -o plain.h", "cpu=a/plain.mdl"),
        ("plain.mdl -o cpu=a/plain.h", "cpu=a/plain.h"),
        ("plain.mdl -o 5%.h", "5%.h"),
        ("plain.mdl -o plain&", "plain&"),
        ("core.mdl -o plain.h", "=isa.mdl"),
    ] {
        let run = sandbox.mdlc(&format!("compile {paths} --depfile plain.d"));
        assert_fails(run, 2, &format!("cannot name `{named}`"));
        assert!(!sandbox.path("plain.d").exists() && !sandbox.path("plain.h").exists());
    }
}

#[test]
fn an_import_with_an_equals_sign_is_listed_unquoted() {
    let sandbox = project("cpu=a/isa.mdl");
    assert_eq!(sandbox.mdlc("compile core.mdl -o o.td --depfile o.d").status, 0);
    assert_eq!(sandbox.read("o.d"), "o.td: \\\n  core.mdl \\\n  cpu=a/isa.mdl\n");
}

#[test]
fn check_tells_a_stale_output_and_writes_nothing() {
    for output in ["o.td", "o.rs", "o.json"] {
        let sandbox = project("isa.mdl");
        let check = || sandbox.mdlc(&format!("compile core.mdl -o {output} --check"));
        assert_fails(check(), 1, "does not exist");
        assert!(!sandbox.path(output).exists());
        sandbox.mdlc(&format!("compile core.mdl -o {output}"));
        assert_eq!(check().status, 0);
        let committed = sandbox.read(output).replace('\n', "\r\n");
        sandbox.write(output, &committed);
        assert_eq!(check().status, 0);
        sandbox.write("isa.mdl", INSTRUCTIONS.replace("I(", "J("));
        assert_fails(check(), 1, "error[stale-output]");
        assert_eq!(sandbox.read(output), committed);
    }
    let sandbox = project("isa.mdl");
    assert_fails(sandbox.mdlc("compile core.mdl --check --output-dir new"), 1, "does not exist");
    assert!(!sandbox.path("new").exists());
    assert_fails(sandbox.mdlc("compile core.mdl --check -o -"), 2, "needs an output file");
    assert_fails(sandbox.mdlc("compile core.mdl --check --depfile o.d"), 2, "--depfile");
}

#[test]
fn two_processors_of_one_name_are_refused_in_tablegen_only() {
    let sandbox = project("isa.mdl");
    sandbox.write("core.mdl", sandbox.read("core.mdl") + "cpu D(\"C\") { func_unit U u(); }");
    assert_fails(sandbox.mdlc("compile core.mdl -o o.td"), 1, "`C` already has a processor `C`");
    assert_fails(sandbox.mdlc("compile core.mdl -o o.td --standalone --prefix p"), 1, "cannot-export");
    assert_eq!(sandbox.mdlc("compile core.mdl -o o.td --cpu D").status, 0);
    assert_eq!(sandbox.mdlc("compile core.mdl --deny-warnings").status, 0);
}

#[test]
fn more_resources_than_llvm_mca_has_bits_give_a_note() {
    for count in [64, 65] {
        let sandbox = project("isa.mdl");
        // `U` and the group are two of them.
        let units: String = (2..count).map(|n| format!("func_unit U{n} u{n}();")).collect();
        let text = sandbox.read("core.mdl").replace("u();", &format!("u(); {units}"));
        sandbox.write("core.mdl", text + "func_group G: U, U2;");
        let run = sandbox.mdlc("compile core.mdl -o o.td --deny-warnings -A unused-definition,unused-unit");
        assert_eq!(run.status, 0, "{run:?}");
        assert_eq!(run.stderr.contains("note[many-resources]: `C` has 65"), count == 65, "{run:?}");
        assert_eq!(run.stderr.is_empty(), count == 64, "{run:?}");
    }
}
