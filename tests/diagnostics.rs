//! The messages, as a user reads them. `SNAPSHOTS=overwrite` updates `diagnostics/*.stderr`.
//!
//! `diagnostics/CODE.mdl` is run with `mdlc check`, or with the command in its first line,
//! which may name the listing `CODE.s`.

use crate::common::{self, Sandbox, descriptions, repo};
use snapbox::Data;
use std::fs::read_to_string;

const IMPORT: &str = "import \"toy.mdl\";\n";

/// Each code, with its default level if it is a lint.
fn codes() -> Vec<(String, Option<String>)> {
    let source = read_to_string(repo("src/diagnostic/code.rs")).unwrap();
    let table = source.split("\ncodes! {").nth(1).unwrap().split("\n}").next().unwrap();
    let entry = |line: &str| {
        let (name, rest) = line.split_once('"')?.1.split_once('"')?;
        let level = rest.trim_matches([' ', ',']).to_lowercase();
        Some((name.to_owned(), Some(level).filter(|level| !level.is_empty())))
    };
    // `audit.rs` has the advice.
    table.lines().filter(|line| !line.ends_with("Advise,")).filter_map(entry).collect()
}

fn example(name: &str) -> String {
    read_to_string(repo(&format!("tests/diagnostics/{name}.mdl")))
        .unwrap_or_else(|_| panic!("`{name}` needs an example in tests/diagnostics"))
}

fn listing(name: &str) -> String {
    read_to_string(repo(&format!("tests/diagnostics/{name}.s"))).unwrap_or_default()
}

#[test]
fn every_code_has_a_snapshot() {
    let sandbox = Sandbox::new();
    sandbox.write("toy.mdl", example("toy"));
    sandbox.write("not-imported.json", include_str!("diagnostics/not-imported.json"));
    sandbox.write("invalid-lock.lock", "<<<<<<< HEAD\n");
    for (code, new, old) in [
        ("instruction-change", "out(", "dst("),
        ("missed-operand", "", ""),
        ("new-instruction", "instruction", "//"),
    ] {
        sandbox.write(&format!("{code}.mdl"), example(code).replace(new, old));
        assert_eq!(sandbox.mdlc(&format!("lock {code}.mdl")).status, 0);
    }
    assert_eq!(codes().len() + 1, descriptions("tests/diagnostics").len());
    for (code, level) in codes() {
        let text = example(&code);
        sandbox.write(&format!("{code}.mdl"), &text);
        sandbox.write(&format!("{code}.s"), listing(&code));
        let command = text.lines().next().unwrap().strip_prefix("// mdlc ");
        let run = sandbox.mdlc(command.unwrap_or(&format!("check {code}.mdl")));
        let (status, word) = match (code.as_str(), level.as_deref()) {
            ("usage" | "io", _) => (2, "error"),
            (_, None | Some("deny")) => (1, "error"),
            _ => (0, "warning"),
        };
        let mut heads =
            run.stderr.lines().filter(|line| line.starts_with("error[") || line.starts_with("warning["));
        let is_alone =
            heads.clone().count() > 0 && heads.all(|line| line.starts_with(&format!("{word}[{code}]")));
        assert!(run.status == status && is_alone, "{code}: status {}\n{}", run.status, run.stderr);
        let snapshot = Data::read_from(&repo(&format!("tests/diagnostics/{code}.stderr")), None);
        snapbox::assert_data_eq!(run.stderr, snapshot.raw());
    }
}

#[test]
fn the_manual_has_every_code_with_its_level_and_example() {
    let manual = read_to_string(repo("docs/diagnostics.md")).unwrap();
    assert!(manual.contains(&example("toy")));
    for (code, level) in codes() {
        let entry =
            manual.split(&format!("### `{code}`\n")).nth(1).and_then(|rest| rest.split("\n##").next());
        let entry = entry.unwrap_or_else(|| panic!("`{code}` is not in docs/diagnostics.md"));
        assert!(entry.contains(&example(&code).replace(IMPORT, "")), "{code}: the examples differ");
        assert!(entry.contains(&listing(&code)), "{code}: the listings differ");
        assert!(level.is_none_or(|level| entry.contains(&format!("Default: {level}."))), "{code}");
    }
}

fn findings(text: &str) -> Vec<mdlc::Diagnostic> {
    match mdlc::Compiler::new().compile_str("test.mdl", text) {
        Ok(model) => model.warnings(),
        Err(error) => error.diagnostics().to_vec(),
    }
}

/// Each line is `code | words of the message | text to add to toy.mdl`, and must give that one error.
/// `RULE(x)` puts the rule `x` in a subunit with the resources `one`, `pool`, `group` and `bits`.
#[test]
fn each_fault_gets_one_error() {
    let toy = example("toy");
    let mut wrong = String::new();
    for line in include_str!("diagnostics/faults.txt").lines() {
        let [code, words, text] = line.splitn(3, " | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let text = match text.split_once("RULE(") {
            None => text.to_owned(),
            Some((before, rule)) => format!(
                "{before} cpu C {{ func_unit U u(); }}
                func_unit U() {{
                  resource one, pool[4], group {{ g0, g1 }}; resource(E1) bits:8[4];
                  subunit s(one, pool, group, bits);
                }}
                subunit s(resource one, pool, group, bits) {{{{ {} }}}}
                operand mem(GPR base, imm offset) {{}}
                instruction I(GPR d(O), imm k(I), mem m(I)) {{ subunit(s); }}",
                rule.strip_suffix(')').unwrap()
            ),
        };
        let errors: Vec<_> =
            findings(&(toy.clone() + &text)).into_iter().filter(|one| one.is_error()).collect();
        if !matches!(&errors[..], [error] if error.code() == code && error.to_string().contains(words)) {
            wrong += &format!("{line}\n");
            wrong.extend(errors.iter().map(|error| format!("    {}: {}\n", error.code(), error.message())));
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

fn valid() -> String {
    read_to_string(repo("tests/cases/every_construct.mdl")).unwrap()
}

#[test]
fn a_certain_fix_for_a_lost_mark_restores_the_tables() {
    let (sandbox, text) = (Sandbox::new(), valid());
    let (tables, mut fixed) = (common::model(&text).to_json(), 0);
    for (at, mark) in text.match_indices([';', '(', ')', '{', '}', '[', ']', '<', '>', '$']) {
        let broken = format!("{} {}", &text[..at], &text[at + 1..]);
        let found = findings(&broken);
        if found.iter().any(|error| error.code() == "syntax" && error.to_string().contains("--fix")) {
            sandbox.write("a.mdl", &broken);
            let run = sandbox.mdlc("check a.mdl --fix");
            assert_eq!(run.status, 0, "without `{mark}`: {found:?}");
            assert!(common::model(&sandbox.read("a.mdl")).to_json() == tables, "without `{mark}`: {found:?}");
            fixed += 1;
        }
    }
    assert!(fixed > 80, "{fixed}");
}

#[test]
fn a_slip_gets_one_error_that_says_what_to_write() {
    for (right, slip, help) in [
        ("lanes[4];", "lanes[4]", "add `;`"),
        ("instruction ADDI", "instrution ADDI", "replace `instrution` with `instruction`"),
        ("small:$k", "small $k", "add `:`"),
        ("small:$k", "small:k", "no resource or port `small`"),
        ("pool:n", "pool n", "expected"),
        ("<ADDI>", "<ADDI", "add `>`"),
        ("pool);\n}", "pool);\n", "add `}`"),
        ("issue(D)", "issue D)", "found `)`"),
    ] {
        let found = findings(&valid().replacen(right, slip, 1));
        assert!(matches!(&found[..], [error] if error.to_string().contains(help)), "{slip}: {found:?}");
    }
}

#[test]
fn a_file_cut_inside_a_definition_gets_only_syntax_errors() {
    let text = valid();
    let inside = |&(at, _): &(usize, &str)| at > text.find("family").unwrap();
    for (at, _) in text.match_indices([',', '(']).filter(inside) {
        let found = findings(&text[..=at]);
        assert!(!found.is_empty() && found.iter().all(|error| error.code() == "syntax"), "{found:?}");
    }
}

#[test]
fn the_smallest_item_sets_the_level() {
    let levels =
        |text: &str| findings(&(example("toy") + text)).iter().map(|one| one.is_error()).collect::<Vec<_>>();
    let cpu = "#[deny(unused-resource)] cpu C {
        resource a; #[allow(unused-resource)] resource b; #[warn(unused_resource)] resource c; resource d; }
        cpu D { resource e; }";
    assert_eq!(levels(cpu), [true, false, true, false]);
    assert_eq!(levels(&format!("{cpu} #![allow(unused-resource)]")), [true, false, true]);
    assert_eq!(levels("#[allow(unused-definition)] #[deny(unused-definition)] latency l() {}"), [true]);
}
