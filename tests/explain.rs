//! `mdlc explain`, and expectations.

use crate::common::{self, Sandbox, mdlc, succeed};

const CORE: &str = "phases { F, E[1..4] }
register_class R { r[0..7] }
register_class Low { r[0..3] }  register_class High { r[4..7] }
cpu Core { resource bus; func_unit Mem mem(bus); func_unit Mac mac(); forward Mac -> Mem(1); }
cpu Small { resource bus; func_unit Mem mem(bus); }
func_unit Mem(resource bus) { port low<Low>; subunit load(bus, low); }
func_unit Mac() { subunit mac(); }
subunit load : \"LD\" (resource bus; port low) {{
  use(E1, $base, low);
  def(E4, $d);
  use(E1:2, bus);
  Small: use(E3, bus);
}}
subunit mac() {{
  use(E1, $a);
  use(E1, $acc) from Product (2);
  def(E3, $d) as Product;
}}
instruction LD(R d(O), R base(I)) {}
instruction LDH(R base(I), R d(O)) {}
instruction LDHIGH(R d(O), High base(I)) {}
instruction MAC(R d(O), R acc(I), R a(I)) { subunit(mac); }
instruction MUL(R d(O), R a(I)) { subunit(mac); }
instruction HALT() {}
";

/// With runs of spaces reduced to one.
fn explain(arguments: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", CORE);
    let run = sandbox.mdlc(&format!("explain m.mdl {arguments}"));
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn a_pair_is_derived_term_by_term() {
    let bypass = [
        "D = 3 written on `mac` by `def(E3, $d) as Product` m.mdl:17",
        "B = 2 bypass: the read accepts the write's tag `Product` m.mdl:16",
        "max(0, 3 - 1 + 1 - 0 - 2) = 1",
    ];
    assert_has(&explain("--cpu Core MUL.d MAC.acc"), &bypass);
    assert_has(
        &explain("--cpu Core MUL.d LD.base"),
        &["F = 1 forward from `mac` to `mem` m.mdl:4", "max(0, 3 - 1 + 1 - 1 - 0) = 2"],
    );
    assert_has(&explain("--cpu Core LD.d MAC.acc"), &["4 cycles", "the write has none of the tags"]);
}

#[test]
fn an_instruction_shows_its_chain_its_dropped_rules_and_its_pipeline() {
    let chain = [
        "cpu Core m.mdl:4",
        "func_unit Mem mem m.mdl:4",
        "subunit load m.mdl:6",
        "tied by the pattern \"LD\" m.mdl:8",
        "use(E3, bus): dropped, it is only for `Small` m.mdl:12",
    ];
    assert_has(&explain("--cpu Core LD"), &chain);
    assert_has(
        &explain("--cpu Core LD"),
        &["phase 0 1 2 3 4\n", "$base . R . . .\n", "$d . . . . W\n", "bus . # # . .\n"],
    );
    assert_has(
        &explain("--cpu Core MUL"),
        &["dropped, `MUL` has no `$acc` m.mdl:16", "tied by the instruction's `subunit(mac)` m.mdl:23"],
    );
}

#[test]
fn an_unsupported_instruction_says_why() {
    assert_has(&explain("--cpu Small MUL"), &["it runs on `Mac`, which this CPU lacks"]);
    assert_has(&explain("--cpu Core HALT"), &["it lists no subunit"]);
    assert_has(
        &explain("--cpu Core LDHIGH"),
        &["`base` is in `High`, which shares no register with the port's `Low`"],
    );
}

/// On each CPU, one pair of operands for each distinct best case, worst case and writer's latency.
#[test]
fn the_arithmetic_gives_the_figure_of_latency_on_every_target() {
    let formula =
        regex::Regex::new(r"= max\(0, (\d+) - \(?(-?\d+)\)? \+ 1 - \(?(-?\d+)\)? - \(?(-?\d+)\)?\) = (\d+)")
            .unwrap();
    for path in common::targets() {
        let model = mdlc::Compiler::new().compile_file(&path).unwrap();
        let family = model.family();
        let operands = family
            .opcodes()
            .flat_map(|opcode| (0..family.operand_names(opcode).len()).map(move |index| (opcode, index)));
        let name = |(opcode, index)| format!("{}.{index}", family.opcode_name(opcode).unwrap());
        for cpu in family.cpus() {
            let mut figures = std::collections::BTreeMap::new();
            for writer in operands.clone().filter(|writer| cpu.supports(writer.0)) {
                for reader in operands.clone() {
                    if let Some(distance) = cpu.read_after_write(writer.0, writer.1, reader.0, reader.1) {
                        figures
                            .entry((distance.max, distance.min, cpu.latency(writer.0)))
                            .or_insert([writer, reader]);
                    }
                }
            }
            assert!(!figures.is_empty(), "{}", cpu.name());
            for ((cycles, ..), pair) in figures {
                let text = succeed(
                    mdlc().arg("explain").arg(&path).args(["--cpu", cpu.name()]).args(pair.map(name)),
                );
                let Some(found) = formula.captures(&text) else {
                    assert!(cycles == 1 && text.contains("the default latency"), "{text}");
                    continue;
                };
                let [d, u, f, b, sum] = found.extract().1.map(|number| number.parse::<i32>().unwrap());
                assert_eq!([sum, (d - u + 1 - f - b).max(0)], [cycles as i32; 2], "{text}");
            }
        }
    }
}

/// The errors that one more line gives.
fn errors(line: &str) -> Vec<String> {
    let compiled = mdlc::Compiler::new().compile_str("m.mdl", &format!("{CORE}{line}"));
    compiled
        .err()
        .iter()
        .flat_map(mdlc::Error::diagnostics)
        .filter(|found| found.is_error())
        .map(|error| error.to_string())
        .collect()
}

#[test]
fn expectations_that_hold_are_silent() {
    let holding = "expect LD = 4; expect Core: MUL.d = 3; expect Core: MUL.d -> MAC.acc = 1; expect Core, Small: LDH = LD;
        expect Core: MUL = MAC; expect Core: LD -> LD = 2; expect Small: LD -> LD = 3;
        expect Core: legal { LD(r7, r0), MUL }  expect illegal { LD(r0, r7) }  expect illegal { LD, LD @ 1 }
        cpu Other { resource bus; func_unit Mem mem(bus); expect LD -> LD = 2; }";
    assert_eq!(errors(holding), [""; 0]);
}

#[test]
fn a_failed_expectation_shows_the_derivation() {
    let failures: [(&str, &[&str]); 7] = [
        ("expect Core: MUL = 2;", &["the latency of `MUL` is 3, not 2", "m.mdl:17", "max(0, 3 - 1 + 1) = 3"]),
        ("expect Core: MUL.d -> MAC.a = 1;", &["is 3, not 1", "m.mdl:15", "no bypass"]),
        ("expect Core: MUL = LD;", &["not timed alike", "only `LD` has latency 4"]),
        ("expect Core: legal { LD, LDH }", &["`LDH` cannot issue in cycle 0", "which `LD` holds"]),
        ("expect Core: illegal { LD, MUL }", &["can issue as written", "`MUL` takes `mac`"]),
        ("expect Small: MUL = 1;", &["`MUL` has no behavior", "which this CPU lacks"]),
        ("expect Core: MUL.dst -> MAC.a = 3;", &["unknown-name", "operand of `MUL` called `dst`"]),
    ];
    for (line, parts) in failures {
        let found = errors(line);
        assert_eq!(found.len(), 1, "{line}: {found:?}");
        assert_has(&found[0], parts);
    }
}

#[test]
fn the_words_of_expectations_are_still_names() {
    let text = "phases { expect, legal } register_class illegal { expect } cpu expect { func_unit legal expect_(); }
        func_unit legal() { subunit expect(); } subunit expect() {{ expect: def(legal, $expect); }}
        instruction expect(illegal expect(O)) { subunit(expect); } instruction legal(illegal expect(O)) { subunit(expect); }
        expect expect = 2; expect expect: legal = expect; expect legal { legal }";
    assert!(common::model(text).warnings().is_empty());
}
