//! Guards, latency bases, and the ties from instructions to subunits.

use super::*;

#[test]
fn guards_match_the_cpu_the_instance_or_the_template_being_expanded() {
    let m = compile(
        r#"cpu C("Alias") { cluster k { func_unit T t(); } } cpu Other {} func_group G: T, Base;
        func_unit T : Base() { subunit s(); Other: subunit never(); } func_unit Base() { C: { subunit s(); } }
        subunit s() { latency l(); Other, t: { latency m(); latency n(); } } subunit never() {{ def(E9, $d); }}
        latency l() { T: def(E1, $d); Base: def(E2, $d); k, G, s, Alias: def(E9, $d); }
        latency m() { C: def(E3, $d); } latency n() { if TruePred { t: def(E4, $d); Other: def(E9, $d); } }
        instruction I(R d(O)) { subunit(s, never); }"#,
    );
    assert_eq!(m.rules("C", "I"), ["def d 1; def d 3; def d 4", "def d 2; def d 3; def d 4"]);
}

#[test]
fn guards_neither_nest_nor_name_predicates() {
    assert_ne!(errors(&single("R d(O)", "C: { u: def(E1, $d); }")), "");
    assert_eq!(errors(&single("R d(O)", "FalsePred: def(E1, $d);")), "invalid-guard");
    assert_eq!(applied("R d(O)", "C: if TruePred { u: def(E2, $d); }"), "def d 2");
}

#[test]
fn latency_bases_add_depth_first_and_count_once() {
    let m = compile(&format!(
        "{ONE_UNIT} subunit s() {{ latency top(); }} instruction I(R a, R b, R c, R d) {{ subunit(s); }}
         latency top : left : right() {{ use(E1, $a); }} latency left : root() {{ use(E1, $b); }}
         latency right : root() {{ use(E1, $c); }} latency root() {{ use(E1, $d); }}"
    ));
    assert_eq!(m.rules("C", "I"), ["use a 1; use b 1; use d 1; use c 1"]);
}

#[test]
fn an_inline_subunit_defines_a_latency_whose_parameters_a_base_may_share() {
    let m = compile(
        "cpu C { resource x, y; func_unit U u(); } func_unit U() { subunit t(x, y); }
         subunit s(resource p) {{ use(E1, p); }} latency l : s(resource p, q) { use(E2, q); }
         subunit t(resource a, b) { latency l(b, a); } instruction I() { subunit(t); }",
    );
    assert_eq!(m.rules("C", "I"), ["use all(y) 1:1; use all(x) 2:1"]);
}

#[test]
fn rules_sort_by_phase_and_repeats_expand() {
    let rules = "def(E1 + $n, $d); def(E2[3,2], $d); use(E3[2], $a); kill(E1, $d); or(E5, $d); predicate(F, $a); usedef(E9, $a);";
    assert_eq!(
        applied("R d(O), R a(I), imm n(I)", rules),
        "predicate a 0; kill d 1; def d 2; use a 3; def d 4; use a 4; or d 5; def d 6; usedef a 9; def d ?"
    );
}

#[test]
fn alternatives_in_a_repeated_group_can_serve_one_name_together() {
    let model =
        Compiler::new().compile_str("test.mdl", include_str!("../cases/no_mistake_repeated_group.mdl"));
    assert!(model.unwrap().warnings().is_empty());
}

#[test]
fn string_bases_are_anchored_at_the_start() {
    const NAMES: [&str; 7] = ["LD", "LDX", "LSL", "XLD", "ADD", "ADC", "ld"];
    let matched = |pattern: &str| {
        let instructions = NAMES.map(|name| format!("instruction {name}(R d(O)) {{}}")).concat();
        let m = compile(&format!(
            r#"{ONE_UNIT} subunit s : "{pattern}"() {{{{ def(E2, $d); }}}} {instructions}"#
        ));
        NAMES.into_iter().filter(|name| m.cpu("C").supports(m.opcode(name))).collect::<Vec<_>>().join(" ")
    };
    let cases = [
        ("LD", "LD LDX"),
        ("LD$", "LD"),
        ("LD*", "LD LDX"),
        ("ADD*", "ADD"),
        ("ADC|LD", "LD LDX ADC"),
        (".*LD$", "LD XLD"),
        ("AD[CD]", "ADD ADC"),
        ("[[:lower:]]+", "ld"),
        ("L(D|S){1,2}[^X]", "LSL"),
        ("LD?S", "LSL"),
        (r"\w\wX", "LDX"),
    ];
    for (pattern, names) in cases {
        assert_eq!(matched(pattern), names, "{pattern}");
    }
}

#[test]
fn subunits_are_listed_then_matched_then_derived_and_inherit_no_rules() {
    let m = compile(
        r#"cpu C { func_unit U u(); } func_unit U() { subunit far(), near(), matched(), listed(); }
        subunit far : near() {{ def(E4, $d); }} subunit near : listed() {{ def(E3, $d); }}
        subunit matched : "I"() {{ def(E2, $d); }} subunit listed : "I"() {{ def(E1, $d); }}
        instruction I(R d(O)) { subunit(listed); } instruction J(R d(O)) { subunit(near); } instruction K() {}"#,
    );
    assert_eq!(m.rules("C", "I"), ["def d 1", "def d 2", "def d 3", "def d 4"]);
    assert_eq!([m.places("C", "J"), m.places("C", "K")], ["u/near u/far", ""]);
}

#[test]
fn derived_opcodes_share_finished_behaviors_unless_they_have_their_own() {
    let m = compile(
        "cpu C { func_unit U u(); } cpu D { func_unit U u(); } func_unit U() { subunit s(); C: subunit t(); }
         predicate IsI: CheckOpcode<I>; subunit t() {{ def(E7, $e); }}
         subunit s() {{ if IsI { def(E3, $d); } else { def(E5, $d); } }}
         instruction I(R d(O), R a(I)) { subunit(s); derived(Ghost, Own); }
         instruction Own(R e(O)) { subunit(t); }",
    );
    assert_eq!([m.latency("C", "Ghost"), m.latency("C", "Own"), m.latency("D", "Own")], [3, 7, 3].map(Some));
    assert_eq!(m.cpu("D").operand_latency(m.opcode("Own"), 0, m.opcode("Ghost"), 1), Some(3));
}
