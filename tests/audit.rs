//! Advice and `mdlc audit`. Each file in `mistakes/` says in its first line what is wrong with it.

use crate::common::{Sandbox, repo, targets};
use serde_json::Value;

/// The file, the code, the instruction that is named first, and whether `check` sees it too.
const MISTAKES: [(&str, &str, &str, bool); 26] = [
    ("bypass_on_multiplicand", "wrong-late-read", "MACX", false),
    ("class_split", "left-untimed", "VADCM", false),
    ("complete_model_gap", "incomplete-model", "NEWDIV", true),
    ("dead_letter", "dead-letter", "EXTB", true),
    ("divider_not_held", "unheld-unit", "FDIVd", false),
    ("encodings_differ", "odd-encoding", "C_MUL", false),
    ("exposed_and_untimed", "untimed-exposed", "MULU", true),
    ("free_load", "free-load", "DOTrm", false),
    ("gap_on_one_cpu", "coverage-gap", "VADDv4", true),
    ("if_without_else", "untimed-result", "LD", true),
    ("left_in_catch_all", "left-in-class", "CVTv4_fixed", false),
    ("load_timed_as_store", "timed-as-store", "LDACQ", false),
    ("load_too_short", "short-load", "HASHrm", false),
    ("load_without_class", "left-untimed", "LDACQ", false),
    ("name_reused", "left-untimed", "SHR_IMM", false),
    ("no_unit", "no-unit", "CRC", true),
    ("odd_twin", "odd-twin", "ALIGNk", false),
    ("position_past_end", "surplus-position", "VWADD_TIED", true),
    ("read_before_load_ends", "early-read", "MULrm", false),
    ("result_before_divide_ends", "early-result", "DIVx4", false),
    ("results_swapped", "slow-address-update", "LDpost", false),
    ("second_result_untimed", "untimed-result", "LDPAIR", true),
    ("stack_pointer_late", "slow-address-update", "POP", false),
    ("tag_on_other_cpu", "unfed-bypass", "MAC", true),
    ("two_defs", "two-timings", "MUL", true),
    ("wide_form_quicker", "cheap-wide-form", "PERM256", false),
];

const PRELUDE: &str = "phases { F, E[1..20] } register_class R { r[0..7] }";

fn with(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", std::fs::read(repo(&format!("tests/mistakes/{name}.mdl"))).unwrap());
    sandbox
}

fn findings(sandbox: &Sandbox, options: &str) -> Vec<Value> {
    let run = sandbox.mdlc(&format!("audit a.mdl --json {options}"));
    assert_eq!(run.status, 0, "{run:?}");
    serde_json::from_str::<Value>(&run.stdout).unwrap()["findings"].as_array().unwrap().clone()
}

#[test]
fn each_mistake_gets_one_finding_and_fails_only_if_denied() {
    let manual = std::fs::read_to_string(repo("docs/audit.md")).unwrap();
    for (name, code, instruction, is_advice) in MISTAKES {
        let sandbox = with(name);
        let found = findings(&sandbox, "");
        // An instruction with no class is missing on both CPUs.
        let count = if name == "load_without_class" { 2 } else { 1 };
        assert_eq!(found.len(), count, "{name}: {found:?}");
        for finding in &found {
            assert!(
                finding["code"] == code && finding["instructions"][0] == instruction,
                "{name}: {finding}"
            );
        }
        assert!(manual.contains(&format!("| `{code}` |")), "{code}");

        let checked = sandbox.mdlc("check a.mdl --deny-warnings");
        assert_eq!(
            (checked.status, checked.stderr.starts_with(&format!("advice[{code}]"))),
            (0, is_advice),
            "{name}"
        );
        assert_eq!(sandbox.mdlc("compile a.mdl --deny-warnings").stderr, "");
        for denied in [code, "advice"] {
            assert_eq!(
                sandbox.mdlc(&format!("check a.mdl -D {denied}")).status,
                i32::from(is_advice),
                "{name}"
            );
            assert_eq!(sandbox.mdlc(&format!("audit a.mdl -D {denied}")).status, 1, "{name}");
        }
        assert_eq!(sandbox.mdlc("check a.mdl -A advice").stderr, "");
    }
}

#[test]
fn a_mended_mistake_gets_no_finding() {
    for (name, wrong, right) in [
        ("class_split", "class WriteCarry {", "class WriteCarry, WriteCarryMask {"),
        ("divider_not_held", "fus(Divider, 1)", "fus(Divider<15>, 1)"),
        ("encodings_differ", "mul : \"MUL$\"", "mul : \"(C_)?MUL$\""),
        ("left_in_catch_all", "(2|4|8|16)$", "(2|4|8|16)"),
        ("load_timed_as_store", "def(WriteStore, $d)", "def(WriteLoad, $d)"),
        ("load_too_short", "use(E5, $a); def(E6, $d)", "use(E8, $a); def(E9, $d)"),
        ("load_without_class", "effects(load); }", "effects(load); def(WriteLoad, $d); }"),
        ("name_reused", "ROT_IMM|SHR)", "ROT_IMM|SHR_IMM|SHR)"),
        ("read_before_load_ends", "use(E5, $a)", "use(E8, $a)"),
        ("result_before_divide_ends", "def(E10, $d); fus(Divider<40>", "def(E40, $d); fus(Divider<40>"),
        ("stack_pointer_late", "def(E5, $sp)", "def(E1, $sp)"),
        ("wide_form_quicker", "\"PERM128\"", "\"PERM\""),
    ] {
        let sandbox = with(name);
        let text = sandbox.read("a.mdl");
        assert!(text.contains(wrong), "{name}");
        sandbox.write("a.mdl", text.replace(wrong, right).replace("XOR|MUL)", "XOR)"));
        assert_eq!(sandbox.mdlc("audit a.mdl --all").stdout, "0 findings\n", "{name}");
    }
}

#[test]
fn only_the_store_whose_sources_changed_places_is_blamed() {
    let names = ["SB", "SH", "SW", "SD"];
    for odd in names {
        let mut text =
            "cpu C { func_unit U u(); } subunit store() {{ use(E3, @0); use(E1, @1); fus(U); }}".to_owned();
        for name in names {
            let operands = if name == odd { "R base(I), R value(I)" } else { "R value(I), R base(I)" };
            text += &format!("instruction {name}({operands}) {{ subunit(store); effects(store); }}");
        }
        let sandbox = Sandbox::new();
        sandbox.write("a.mdl", format!("{PRELUDE} {text}"));
        let found = findings(&sandbox, "");
        assert!(found.len() == 1 && found[0]["code"] == "wrong-late-read", "{odd}: {found:?}");
        assert_eq!(found[0]["instructions"], serde_json::json!([odd]));
    }
}

#[test]
fn the_targets_get_none() {
    for path in targets() {
        let run = Sandbox::new().mdlc(&format!("audit {}", path.display()));
        assert_eq!(run.stdout, "0 findings\n", "{}", path.display());
    }
}

#[test]
fn only_a_reason_hides_a_finding_from_the_audit() {
    let sandbox = with("second_result_untimed");
    let text = sandbox.read("a.mdl");
    for (attribute, left) in [("untimed-result", 1), ("untimed-result, reason = \"measured [1], twice\"", 0)]
    {
        for item in ["subunit load", "instruction LDPAIR"] {
            sandbox.write("a.mdl", text.replace(item, &format!("#[allow({attribute})]\n{item}")));
            assert_eq!(sandbox.mdlc("check a.mdl").stderr, "");
            assert_eq!(findings(&sandbox, "").len(), left, "{attribute} on {item}");
        }
    }
    sandbox.write("a.mdl", &text);
    sandbox.write("ok.txt", "# Known.\r\nuntimed-result Core LDPAIR: it is a flag\r\n");
    assert_eq!(sandbox.mdlc("audit a.mdl --accept ok.txt -D advice").stdout, "0 findings; 1 accepted\n");
    sandbox.write("ok.txt", "untimed-result Core LDPAIR\n");
    assert!(sandbox.mdlc("audit a.mdl --accept ok.txt").stderr.contains("ok.txt:1: expected"));
    sandbox.write("ok.txt", "untimed-result Cor LDPAIR: it is a flag\n");
    assert!(sandbox.mdlc("audit a.mdl --accept ok.txt").stderr.contains("ok.txt:1: there is no CPU `Cor`"));
}

#[test]
fn advice_can_be_denied_for_one_instruction() {
    let sandbox = with("second_result_untimed");
    let text = sandbox.read("a.mdl");
    for (item, status) in [("instruction LDPAIR(", 1), ("instruction LD(", 0)] {
        sandbox.write("a.mdl", text.replace(item, &format!("#[deny(untimed-result)] {item}")));
        assert_eq!(["check a.mdl", "audit a.mdl"].map(|command| sandbox.mdlc(command).status), [status; 2]);
    }
}

/// The code, CPU and first instruction of each finding on `text`.
fn audited(text: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", format!("{PRELUDE} {text}"));
    let line =
        |it: &Value| format!("{} {} {}", it["code"], it["cpu"], it["instructions"][0]).replace('"', "");
    findings(&sandbox, "").iter().map(line).collect()
}

#[test]
fn a_free_load_is_found_among_few_forms_and_with_a_plain_address() {
    for address in ["mem m(I)", "R m(I), imm offset(I)"] {
        let forms = |name: &str, register: u32, memory: u32| {
            format!(
                "instruction {name}rr(R d(O), R a(I), R b(I)) {{ subunit(s{name}r); effects(); }}
                 instruction {name}rm(R d(O), R a(I), {address}) {{ subunit(s{name}m); effects(load); }}
                 subunit s{name}r() {{{{ def(E{register}, $d); fus(U); }}}}
                 subunit s{name}m() {{{{ def(E{memory}, $d); fus(U); }}}}"
            )
        };
        let audit = |forms: String| {
            audited(&format!(
                "operand imm() {{}} operand mem(R base, imm offset) {{}} cpu C {{ func_unit U u(); }} {forms}"
            ))
        };
        assert_eq!(audit(forms("ADD", 1, 5) + &forms("DOT", 4, 4)), ["free-load C DOTrm"], "{address}");
        assert_eq!(audit(forms("DIV", 20, 5)), ["free-load C DIVrm"], "{address}");
        assert!(audit(forms("ADD", 1, 1) + &forms("DOT", 4, 4)).is_empty(), "{address}");
    }
}

#[test]
fn a_shared_bypass_must_be_fed_on_each_cpu() {
    let with = |tags: &str, tag: &str| {
        audited(&format!(
            "cpu Old {{ func_unit U u(); }} cpu New : Old {{ override MUL {{ def(E3, $d) {tag}; fus(U); }} }}
             subunit mac() {{{{ use(E1, $a) from {tags} (2); def(E3, $d); fus(U); }}}}
             subunit mul() {{{{ def(E3, $d) as Slow; fus(U); }}}}
             instruction MAC(R d(O), R a(I)) {{ subunit(mac); }} instruction MUL(R d(O), R a(I)) {{ subunit(mul); }}"
        ))
    };
    assert_eq!(with("Slow", ""), ["unfed-bypass New MAC"]);
    assert!(with("Slow, Fast", "as Fast").is_empty());
}

#[test]
fn a_narrower_pattern_is_offered_an_exclusion() {
    let sandbox = with("two_timings");
    let text = sandbox.read("a.mdl").replacen("\"MUL$\"", "\"MUL\"", 1)
        + "instruction MULH(GPR d(O), GPR a(I)) {}\n";
    sandbox.write("a.mdl", &text);
    let advice: Value =
        serde_json::from_str(&sandbox.mdlc("check a.mdl --message-format json").stderr).unwrap();
    assert_eq!((&advice["level"], &advice["code"]), (&"advice".into(), &"two-timings".into()));
    assert_eq!(advice["fix"]["edits"][0]["text"], " except \"MUL$\"");
    sandbox.write("a.mdl", text.replacen("\"MUL\"", "\"MUL\" except \"MUL$\"", 1));
    assert_eq!(sandbox.mdlc("check a.mdl").stderr, "");

    let overrides = "cpu Two : Core {} cpu C { func_unit Mul m(); override MULH { def(E2, $d); fus(Mul); } override \"M\" { def(E3, $d); fus(Mul); } }";
    sandbox.write("a.mdl", sandbox.read("a.mdl") + overrides);
    assert!(sandbox.mdlc("check a.mdl").stderr.contains("`MULH` has an override that never counts"));
}

#[test]
fn coverage_lists_names() {
    let listed = with("gap_on_one_cpu").mdlc("check a.mdl --coverage --names").stdout;
    assert!(listed.ends_with("1\nSmall unsupported VADDv4\n"), "{listed}");
}

#[test]
fn a_fix_leaves_no_more_errors_than_it_found() {
    let sandbox = with("comma_between_kinds");
    let before = sandbox.read("a.mdl");
    assert_eq!(sandbox.mdlc("check a.mdl --fix --deny-warnings").status, 0);
    assert_eq!(sandbox.read("a.mdl"), before.replace("class regs, resource", "class regs; resource"));
    // Here the only repair would give the template a third parameter, which both instances lack.
    let text = before
        .replace("class regs, resource w", "class regs; resource v w")
        .replace("u(R, bus);", "u(R, bus); func_unit U t(R, bus);");
    sandbox.write("a.mdl", &text);
    let errors = |command| sandbox.mdlc(command).stderr.matches("error[").count();
    assert!(errors("check a.mdl") >= errors("check a.mdl --fix"));
}
