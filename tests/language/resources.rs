//! Resources, pools and groups, from their declaration to a claim.

use super::*;

/// The CPU declares `resources` and passes `argument` down to the rules as `x`.
fn passing(resources: &str, argument: &str, rules: &str) -> String {
    format!(
        "cpu C {{ {resources} func_unit U u({argument}); }} func_unit U(resource x) {{ subunit s(x); }}
         subunit s(resource x) {{{{ {rules} }}}} instruction I(R d(O), imm k(I)) {{ subunit(s); }}"
    )
}

const RESOURCES: &str = "resource a, b, p[4], q[2..3], any { a, b }, either { a | b }, both { a & b };
    resource(E5..E7) late;";

#[test]
fn claims_take_what_they_name() {
    let cases = [
        ("a", "use(E2:3, x)", "use all(a) 2:3"),
        ("a", "use(E2, x:1)", "use all(a) 2:1"),
        ("a", "def(E2, $d, x) use(E1, $gone, x)", "def d 2; use all(a) 2:1"),
        ("a", "def(E2, @0, x)", "def d 2; use all(a) 2:1"),
        ("a", "use(E1:3, x) weak;", "weak all(a) 1:3"),
        (
            "a",
            "hold(E1, x) res(E2, $k, x) reserve(E3, x) res(E4, $gone, x)",
            "hold all(a) 1:1; res all(a) 2:1; res all(a) 3:1",
        ),
        ("__", "def(E2, $d, x)", "def d 2"),
        ("late", "use(E1, x)", "use all(late) 5:1"),
        ("late", "if TruePred { def(E1, $d, x) }", "def d 1; use all(late) 5:1"),
        ("any", "use(E1, x)", "use one(a b) 1:1"),
        ("either", "use(E1, x)", "use one(a b) 1:1"),
        ("both", "use(E1, x)", "use all(a b) 1:1"),
        ("b | a", "use(E1, x)", "use one(b a) 1:1"),
        ("a & b", "use(E1, x)", "use all(a b) 1:1"),
        ("any", "use(E1, x:*)", "use all(a b) 1:1"),
        ("any", "use(E1, x.b)", "use all(b) 1:1"),
        ("any", "use(E1, x[1])", "use all(b) 1:1"),
        ("any.a", "use(E1, x)", "use all(a) 1:1"),
        ("p[3]", "use(E1, x)", "use all(p[3]) 1:1"),
        ("p[2..3]", "use(E1, x[2])", "use all(p[2]) 1:1"),
        ("q", "use(E1, x:*)", "use all(q[2] q[3]) 1:1"),
        ("p", "use(E1, x:2)", "use run(p[0] p[1] p[2] p[3]) 1:1"),
    ];
    for (argument, rules, claims) in cases {
        assert_eq!(
            compile(&passing(RESOURCES, argument, rules)).rules("C", "I"),
            [claims],
            "{argument}: {rules}"
        );
    }
}

#[test]
fn impossible_claims_are_errors() {
    let cases = [
        ("p", "use(E1, x)", "invalid-claim"),
        ("p", "use(E1, x:3)", "invalid-claim"),
        ("p", "use(E1, x:0)", "invalid-claim"),
        ("a", "use(E1, x:2)", "invalid-claim"),
        ("any", "hold(E1, x)", "invalid-claim"),
        ("p[2..3]", "use(E1, x[0])", "invalid-narrowing"),
        ("a", "use(E1, x[0])", "invalid-narrowing"),
        ("a", "use(E1, b)", "unknown-name"),
        ("a", "use(E1 - 2, x)", "invalid-phase"),
    ];
    for (argument, rules, code) in cases {
        assert_eq!(errors(&passing(RESOURCES, argument, rules)), code, "{argument}: {rules}");
    }
}

#[test]
fn each_instance_has_its_own_locals_and_subunit_arguments_fall_back_outwards() {
    let m = compile(
        "resource global, hidden;
         cpu C { resource shared; cluster k { resource near; func_unit U u(shared); func_unit U v(global); } }
         func_unit U(resource given) { resource hidden, pair { given, spare }; subunit s(hidden, pair, near); }
         subunit s(resource a, b, c) {{ use(E1, a); use(E2, b); use(E3, c); }} instruction I() { subunit(s); }",
    );
    assert_eq!(
        m.rules("C", "I"),
        [
            "use all(u.hidden) 1:1; use one(shared u.spare) 2:1; use all(k.near) 3:1",
            "use all(v.hidden) 1:1; use one(global v.spare) 2:1; use all(k.near) 3:1"
        ]
    );
}

fn request(operands: &str, rule: &str) -> Value {
    let text = passing("resource(E1) pool:8[4];", "pool", rule);
    compile(&format!("{operands} {text}")).behavior_list("C", "I")[0]["claims"][0].clone()
}

#[test]
fn attributes_are_searched_from_the_rules_type_to_the_declared_one() {
    let claim = request(
        "operand wide : imm { attribute n = 2 if address; { attribute n = 4; attribute m = [0xFF, 0xFF00]; } }
         operand small : wide { Other: attribute n = 3; C: attribute n = 1 if lit [-8..7, 100, {0xF0}];
             attribute m = 0xFFFFFFFFFF if label; attribute m = [1, 2, 4, 8]; }
         cpu Other {}",
        "use(E1, small:$k, x:n:m);",
    );
    assert_eq!(plain(&claim["sizes"]), "1 if lit [-8..7, 100, {0xf0}] 2 if address 4");
    assert_eq!(plain(&claim["masks"]), "1099511627775 if label [1, 2, 4, 8] [255, 65280]");
    assert_eq!(claim["shared"], true);
}

#[test]
fn a_count_with_no_attribute_takes_the_whole_range() {
    let m = compile(&passing(RESOURCES, "p[0..1]", "use(E1, $k, x:n); use(E2, x:n);"));
    assert_eq!(m.rules("C", "I"), ["use k 1; use all(p[0] p[1]) 1:1; use all(p[0] p[1]) 2:1"]);
}

#[test]
fn a_mask_alone_shares_one_element() {
    let claim = request("operand bits : imm { attribute m = 0xF0; }", "use(E1, bits:$k, x[2]::m);");
    assert_eq!([plain(&claim["resources"]), plain(&claim["masks"])], ["pool[2]", "240"]);
}

#[test]
fn qualifiers_pass_through_a_port_and_null_arguments_bind_nothing() {
    let m = compile(
        "cpu C { resource pool[2]; func_unit U u(pool, __); }
         func_unit U(resource q; class c) { port p<c>(q); subunit s(p, __); } instruction I(R a) { subunit(s); }
         subunit s(port p, none) {{ use(E1, $a, p:2); use(E2, p[1]); use(E3, $a, none); }}",
    );
    assert_eq!(m.rules("C", "I"), ["use a 1; use a 3; use run(pool[0] pool[1]) 1:1; use all(pool[1]) 2:1"]);
}
