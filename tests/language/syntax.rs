//! Tokens, the grammar's awkward corners, names and phases.

use super::*;

fn phases(block: &str) -> String {
    let text = format!("{block} {ONE_UNIT} subunit s() {{{{ }}}} instruction I() {{ subunit(s); }}");
    show(&bare(&text).machine("C")["phases"], "<name>=<value>").join(" ")
}

#[test]
fn numbers_come_in_four_bases() {
    assert_eq!(
        phases("phases { A=10, B=0x1F, C=0b101, D=017, G=0x1'0, H=0 }"),
        "A=10 B=31 C=5 D=15 G=16 H=0"
    );
    assert_eq!(errors(&format!("phases q {{ Z=08 }} {}", single("", ""))), "invalid-number");
}

#[test]
fn phases_number_like_a_c_enum() {
    assert_eq!(phases("phases a { D, X[1..2]=4, W } phases b { P, Q=0 };"), "D=0 X1=4 X2=5 W=6 P=0 Q=0");
}

#[test]
fn block_comments_do_not_nest_and_semicolons_are_optional() {
    let rules = "/* a /* b\n */ def(E2, $d) // use(E1, $a);\n { use(E1, $b) }; if FalsePred {}; else { use(E3, $a); }";
    assert_eq!(applied(THREE_REGISTERS, rules), "use b 1; def d 2; use a 3");
}

#[test]
fn keywords_are_names() {
    let text = "register res, to; register_class class { res, to }
        cpu cpu { issue issue; resource port; func_unit use def(port); }
        func_unit use(resource hold) { subunit if(hold); }
        subunit if(resource via) {{ def(E2, $type, via); use(E1, $from); use(E1, $as) from weak (1) }}
        instruction llvm(class type(O), class from(I), class as(I)) { subunit(if); }";
    assert_eq!(compile(text).rules("cpu", "llvm"), ["use from 1; use as 1; def type 2; use all(port) 2:1"]);
}

#[test]
fn extension_words_may_start_a_guard() {
    let text = "cpu as { func_unit U u(); } cpu from { func_unit U weak(); } cpu llvm { func_unit U u(); }
        func_unit U() { subunit s(); } instruction I(R d(O)) { subunit(s); }
        subunit s() {{ def(E1, $d) as: def(E2, $d) weak, as: def(E3, $d) llvm: def(E4, $d) from: def(E5, $d) }}";
    let m = compile(text);
    assert_eq!(m.rules("as", "I"), ["def d 1; def d 2; def d 3"]);
    assert_eq!(m.rules("from", "I"), ["def d 1; def d 3; def d 5"]);
    assert_eq!(m.rules("llvm", "I"), ["def d 1; def d 4"]);
}

#[test]
fn register_ranges_have_two_spellings() {
    let m = compile(&format!(
        "register Q8..Q10; register_class K {{ Q9..Q11, z[1..2], lone }} {}",
        single("", "")
    ));
    assert_eq!(plain(&named(&m.json["register_classes"], "K")["registers"]), "Q9 Q10 Q11 z1 z2 lone");
    for range in ["Q3..Q1", "Q1..P3", "Q[3..1]"] {
        assert_ne!(errors(&format!("register {range}; {}", single("", ""))), "");
    }
}

#[test]
fn family_is_optional_and_may_be_repeated() {
    assert_eq!(compile(&format!("family T; family T; {}", single("", ""))).json["family"], "T");
    assert_eq!(errors(&format!("family T; family V; {}", single("", ""))), "conflicting-family");
}

#[test]
fn a_cpus_phases_hide_global_ones_name_by_name() {
    let m = compile(
        "instruction I(R d(O), R a(I)) { subunit(s); } subunit s() {{ def(E3, $d); use(E2, $a); use(Gone, $z); }}
         func_unit U() { subunit s(); }
         cpu A { phases other { E3=7 } func_unit U u(); } cpu B { func_unit U u(); }",
    );
    assert_eq!([m.rules("A", "I"), m.rules("B", "I")], [["use a 2; def d 7"], ["use a 2; def d 3"]]);
    assert_eq!(errors(&single("R d(O)", "def(Gone, $d);")), "unknown-name");
}

#[test]
fn phase_arithmetic_is_signed_and_truncates() {
    let cases = [
        ("E1 + 2 * 3", 7),
        ("(E1 + 2) * 3", 9),
        ("-E1 + 5", 4),
        ("E9 - 2 - 3", 4),
        ("E8 / 2 / 2", 2),
        ("E5 + -7 / 2", 2),
        ("{E1 - 4} + 2", 2),
        ("{E5 - 1}", 4),
        ("E1 - 3", -2),
    ];
    for (phase, value) in cases {
        assert_eq!(applied("R d(O)", &format!("def({phase}, $d);")), format!("def d {value}"), "{phase}");
    }
    for phase in ["3", "E1 / 0", "E1 / (E2 - 2)", "E2 * 0x7fffffff"] {
        assert_ne!(errors(&single("R d(O)", &format!("def({phase}, $d);"))), "");
    }
}

#[test]
fn an_expression_has_the_protection_of_its_leftmost_phase() {
    let rules = "def(1 + H + E1, $d); use(E1 + N, $a); use(N + 2, $b);";
    let m = compile(&format!(
        "hard phases h {{ H=3 }} unprotected phases n {{ N }} {}",
        single(THREE_REGISTERS, rules)
    ));
    let found: Vec<_> =
        items(&m.behavior_list("C", "I")[0]["operands"]).map(|own| own["protection"].as_str()).collect();
    assert_eq!(found, [None, Some("unprotected"), Some("hard")]);
}

#[test]
fn processor_names_select_a_cpu() {
    let m = compile(&format!(r#"cpu Big("big", "big-2") {{ reorder_buffer<32>; }} {}"#, single("", "")));
    assert_eq!((m.cpu("big-2").name(), m.cpu("Big").reorder_buffer()), ("Big", 32));
    assert_eq!((m.cpu("C").processors().collect::<Vec<_>>(), m.cpu("C").reorder_buffer()), (vec!["C"], 0));
}

#[test]
fn names_clash_within_a_namespace() {
    let clashes = [
        "resource R;",
        "operand CC() {}",
        "cpu D { resource CC; }",
        "cpu D { register_class R { r0 } }",
        "cpu D { resource x; cluster k { resource x; } }",
        "cpu D { issue x; func_unit U x(); }",
        "cpu D { cluster x {} func_unit U x(); }",
        "func_group U: V; func_unit V() {}",
        "func_unit V(resource x) { port x; }",
        "latency s() {}",
        "phases q { E1 }",
    ];
    for clash in clashes {
        assert_eq!(errors(&format!("{clash} {}", single("", ""))), "duplicate-name", "{clash}");
    }
}
