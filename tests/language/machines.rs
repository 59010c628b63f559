//! Clusters, slots, unit instances, `fus` and forwarding tables.

use super::*;

const TEMPLATES: &str = "func_unit U() { subunit s(); } subunit s() {{ def(E3, $d); }}
    instruction I(R d(O), R a(I)) { subunit(s); }";

fn cpu(parts: &str) -> Compiled {
    compile(&format!("cpu C {{ {parts} }} {TEMPLATES}"))
}

#[test]
fn the_references_first_example() {
    let m = bare(
        r#"family Toy; phases main { D, X[1..3] } register r[0..3];
        register_class Any { r[0..3] }  register_class Lo { r0, r1 }
        cpu Duo { issue a, b; resource bus; func_unit Int i0(Any, bus) -> a; func_unit Int i1(Lo, __); }
        func_unit Int(class c; resource out) { port w<c>(out); subunit neg(w); }
        subunit neg : "NEG" (port w) {{ use(X1, $s); def(X2, $d, w); }}
        instruction NEGr(Any d(O), Any s(I)) {}"#,
    );
    let rules = m.rules("Duo", "NEGr");
    assert!(rules[0].starts_with("use s 1; def d 2; use all(bus) 2:1"), "{rules:?}");
    assert_eq!(rules[1..], ["use s 1; def d 2; d in Lo"]);
    assert_eq!(show(&m.machine("Duo")["units"], "<name>: <slots>"), ["i0: a", "i1: a b"]);
}

#[test]
fn pins_are_sets_and_fall_back_to_the_cpus_slots() {
    let m = cpu("issue a, b, c; func_unit U x() -> a | c; func_unit U y() -> a & b;
        cluster k { issue(E2) d; func_unit U z(); func_unit U v() -> b; } cluster l { func_unit U w(); }");
    assert_eq!(
        show(&m.machine("C")["units"], "<name>: <slots>"),
        ["z: d", "v: b", "w: a b c", "x: a c", "y: a b"]
    );
    let needs_all = |unit| named(&m.machine("C")["units"], unit)["needs_all_slots"] == true;
    assert_eq!([needs_all("x"), needs_all("y")], [false, true]);
    assert_eq!(["a", "d"].map(|slot| plain(&named(&m.machine("C")["slots"], slot)["phase"])), ["0", "2"]);
    assert_eq!(m.places("C", "I"), "z/s v/s w/s x/s y/s");
}

#[test]
fn issue_width_counts_slots_or_else_units() {
    let cases = [
        ("", 1),
        ("func_unit U a(); func_unit U b();", 2),
        ("issue x, y, z; func_unit U a();", 3),
        ("cluster k { issue x, y; func_unit U a(); } cluster l { func_unit U a(); }", 3),
        ("issue x, y, z; cluster k { func_unit U a(); } cluster l { func_unit U a(); }", 3),
    ];
    for (parts, width) in cases {
        assert_eq!(cpu(parts).cpu("C").issue_width(), width, "{parts}");
    }
}

#[test]
fn only_the_first_component_can_unreserve_a_unit() {
    let m = cpu("func_unit U<> a(); func_unit A<>:U b(); func_unit A:U<> c();");
    assert_eq!(show(&m.machine("C")["units"], "<reserved>"), ["false", "false", "true"]);
    assert_eq!(m.places("C", "I"), "a/s b/s c/s");
}

#[test]
fn unit_bases_are_transitive_and_have_their_own_locals() {
    let m = compile(
        "cpu C { resource x, y; func_unit T u(x, y); }
         func_unit T : A(resource p, q) { subunit s(q); }
         func_unit A : B(resource p) { resource own; subunit s(own); }
         func_unit B(resource p) { resource own; subunit s(own); subunit s(p); }
         subunit s(resource r) {{ use(E1, r); }} instruction I() { subunit(s); }",
    );
    let mut rules = m.rules("C", "I");
    assert_eq!([&rules[0], &rules[3]], ["use all(y) 1:1", "use all(x) 1:1"]);
    rules.dedup();
    assert_eq!((rules.len(), m.places("C", "I").as_str()), (4, "u/s u/s u/s u/s"), "{rules:?}");
}

fn bottom_up(cpus: &str, rules: &str) -> Compiled {
    compile(&format!("{cpus} subunit s() {{{{ {rules} }}}} instruction I(R d(O)) {{ subunit(s); }}"))
}

#[test]
fn fus_gives_one_entry_per_item() {
    let m = bottom_up(
        "cpu C { func_unit A a(); func_unit A a2(); func_unit B b(); }",
        "fus(A<3> & B<E2:4>, 2, BeginGroup, RetireOOO); fus(B<1+E2:2>, -1); fus(3, SingleIssue);",
    );
    assert_eq!(m.rules("C", "I"), ["fus A 1:3 x2; fus B 2:4 x0; fus B 3:2 x-1; fus ? 1:0 x3"]);
    assert_eq!(m.places("C", "I"), "?/s");
    assert_eq!(show(&m.behavior_list("C", "I")[0]["fus"], "<flags>")[..2], ["BeginGroup RetireOOO"; 2]);
}

#[test]
fn fus_attaches_where_every_template_is_instantiated() {
    let cpus = "cpu Both { func_unit A:B ab(); } cpu One { func_unit A a(); } cpu Bare {}
        func_group G: A, Inner; func_group Inner B; predicate P: [{ p }];";
    let attached = |rules| {
        let m = bottom_up(cpus, rules);
        ["Both", "One", "Bare"].map(|cpu| m.rules(cpu, "I").len())
    };
    assert_eq!(attached("fus(A);"), [1, 1, 0]);
    assert_eq!(attached("fus(A, 1); fus(B, 1);"), [1, 0, 0]);
    assert_eq!(attached("fus(G, 1);"), [1, 0, 0]);
    assert_eq!(attached("if P { fus(A, 1); } else { fus(B, 1); }"), [1, 0, 0]);
    assert_eq!(attached("fus(A, 1); Both: fus(B, 1);"), [1, 1, 0]);
    assert_eq!(attached("One: if P { fus(A, 1); }"), [0, 1, 0]);
    assert_eq!(attached("Bare: fus(Bare, 0);"), [0, 0, 1]);
    assert_eq!(attached("fus(Bare, 0);"), [1, 1, 1]);
    assert_eq!(attached("fus(Bare, 0); fus(B, 1);"), [1, 0, 1]);
    assert_eq!(attached("fus(2); def(E1, $d);"), [0, 0, 0]);
}

#[test]
fn buffers_belong_to_components_and_groups() {
    let m = bottom_up(
        "cpu C { func_unit A<4>:B<0> u(); func_unit D v(); llvm { MispredictPenalty = 9; D.Super = A; } }
         func_group G<16>: A, D;",
        "fus(G & B, 1);",
    );
    let kind = |name| {
        ["buffer", "units", "super"].map(|key| plain(&named(&m.machine("C")["unit_kinds"], name)[key]))
    };
    assert_eq!(
        ["A", "B", "D", "G"].map(|name| kind(name).join(" ")),
        ["4 u ?", "0 u ?", "? v A", "16 u v ?"]
    );
    assert_eq!(m.machine("C")["llvm"]["MispredictPenalty"], 9);
}

#[test]
fn a_group_of_one_is_its_member() {
    let m = bottom_up("cpu C { func_unit A<2> a(); } func_group G<9>: A;", "fus(G, 1);");
    assert_eq!(m.rules("C", "I"), ["fus A 1:1 x1"]);
}

fn forwards(parts: &str) -> String {
    let text = format!("cpu C {{ {parts} }} func_group G: A, B; func_unit Derived : U() {{}} {TEMPLATES}");
    let m = compile(&format!("cpu Other {{ func_unit A:B ab(); }} {text}"));
    let mut entries = show(&m.machine("C")["forwards"], "<from>><to>=<cycles>");
    entries.retain(|entry| !entry.ends_with("=0"));
    entries.sort();
    entries.join(" ")
}

#[test]
fn forward_names_a_template_then_a_group_then_an_instance() {
    let units = "func_unit A a1(); func_unit A a2(); func_unit B A(); func_unit U G();";
    assert_eq!(forwards(&format!("{units} forward A -> B(1);")), "a1>A=1 a2>A=1");
    assert_eq!(forwards(&format!("{units} forward a2 -> G(-2);")), "a2>A=-2 a2>a1=-2 a2>a2=-2");
    assert_eq!(forwards("func_unit Derived d(); func_unit A:B c(); forward U -> B(3);"), "d>c=3");
    assert_eq!(
        errors(&format!("cpu C {{ func_unit U u(); forward u -> v(1); }} {TEMPLATES}")),
        "unknown-name"
    );
}

#[test]
fn later_forwards_win_and_clusters_go_last() {
    assert_eq!(
        forwards("func_unit A a(); func_unit A b(); forward A -> a(1), b(2); forward a -> A;"),
        "b>a=1 b>b=2"
    );
    assert_eq!(
        forwards(
            "cluster k { func_unit A a(); forward A -> A(5); } cluster l { func_unit A a(); } forward a -> a(1);"
        ),
        "k.a>k.a=5 k.a>l.a=1 l.a>k.a=1 l.a>l.a=1"
    );
    assert_eq!(forwards("cluster k { func_unit A a(); forward a -> a(2); }"), "a>a=2");
}

#[test]
fn fus_names_implicit_templates_only_but_finds_them_as_bases() {
    let cpu = "cpu C { func_unit U u(); func_unit V v(); } cpu D { func_unit A a(); } func_unit U : A() {} func_unit V() {}";
    assert_eq!(bottom_up(cpu, "fus(A, 1);").rules("C", "I"), ["fus A 1:1 x1"]);
    assert_eq!(bottom_up(cpu, "fus(V, 1);").places("C", "I"), "");
}

#[test]
fn a_range_numbers_units_and_slots() {
    let m = cpu("issue s[0..2], last; func_unit U alu[1..2]() -> s1 | last; func_unit U other();");
    let units = show(&m.machine("C")["units"], "<name>: <slots>");
    assert_eq!(units, ["alu1: s1 last", "alu2: s1 last", "other: s0 s1 s2 last"]);
    assert_eq!(m.places("C", "I"), "alu1/s alu2/s other/s");
    assert_eq!(
        errors(&format!("cpu C {{ func_unit U a[0..1](); func_unit U a1(); }} {TEMPLATES}")),
        "duplicate-name"
    );
}
