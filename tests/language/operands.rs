//! Flattening fields into leaves, and matching references to them.

use super::*;

const TYPES: &str = "operand mem(R base, imm) {} operand deep(mem at, imm step) { type(i32); }
    operand small : imm {} operand tiny : small() {} operand other() {}";

/// The leaves that the rules reach.
fn reached(fields: &str, rules: &str) -> String {
    let m = compile(&format!("{TYPES} {}", single(fields, rules)));
    items(m.behavior_list("C", "I"))
        .flat_map(|own| show(&own["operands"], "<index>"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn fields_flatten_depth_first() {
    let m = compile(&format!("{TYPES} {}", single("R d(O), deep a(I), CC(O)", "")));
    let names: Vec<_> = m.model.family().operand_names(m.opcode("I")).collect();
    assert_eq!(names, ["d", "a.at.base", "a.at.1", "a.step", "CC"]);
}

#[test]
fn a_reference_finds_one_leaf_of_the_right_type_and_direction() {
    // d = 0, a.base = 1, a.1 = 2, k = 3, low = 4, CC = 5 (in) and 6 (out), r7 = 7, any = 8.
    let fields = "R d(O), mem a(I), imm k(I), Lo low(I), CC(I), CC(O), r7, R any";
    let cases = [
        ("use(E1, $a.base)", "1"),
        ("use(E1, $a)", "1"),
        ("use(E1, $a.1)", "2"),
        ("use(E1, $a.0)", ""),
        ("use(E1, $base)", ""),
        ("use(E1, $CC) def(E2, $CC)", "5 6"),
        ("use(E1, $r7) def(E2, $r7)", ""),
        ("use(E1, $3) use(E1, $9)", "3"),
        ("use(E1, $$1)", ""),
        ("use(E1, mem:$a.base)", "1"),
        ("use(E1, imm:$k) use(E2, small : $k) use(E3, tiny:$k) use(E4, other:$k)", "3 3 3"),
        ("use(E1, R:$low) def(E1, Lo:$d) use(E1, Hi:$low)", "4"),
        ("use(E1, imm:$2)", ""),
        ("use(E1, $d) predicate(E1, $d) def(E1, $k) kill(E1, $k) or(E1, $k) def(E1, $3)", ""),
        ("usedef(E1, $d) usedef(E2, $low)", "0 4"),
        ("use(E1, $any) def(E2, $any)", "8 8"),
        ("def(E1 + $missing, $d)", ""),
    ];
    for (rules, leaves) in cases {
        assert_eq!(reached(fields, rules), leaves, "{rules}");
    }
}

#[test]
fn variadic_operands_follow_the_leaves() {
    assert_eq!(reached("R d(O), mem a(I), ...", "use(E1, $$1); def(E2, $$3);"), "3 5");
}

#[test]
fn ordinals_count_registers_as_llvm_does() {
    let fields = "CC(O), R d(O), imm k(I), mem a(I), R e(O), R b(I)";
    assert_eq!(reached(fields, "def(E1, @0); def(E2, @1); def(E3, @2); def(E4, @3);"), "1 5 0 ?");
    assert_eq!(reached(fields, "use(E1, @0); use(E2[2], @1);"), "3 6 6");
    assert_eq!(compile(&single("R d(O)", "def(E2, @0); def(E6, @1);")).latency("C", "I"), Some(6));
}

#[test]
fn a_port_that_shares_no_register_disqualifies_the_instance() {
    let m = compile(
        "cpu C { register_class Mid { r1, r2 } func_unit U lo(Lo); func_unit U mid(Mid); func_unit U top(r7); }
         func_unit U(register_class c) { port p<c>; subunit s(p), t(p); } predicate P: [{ p }];
         subunit s(port p) {{ def(E1, $d, p); }} subunit t(port p) {{ if P { def(E1, $d, p); } }}
         instruction Any(R d(O)) { subunit(s); } instruction Low(Lo d(O)) { subunit(s); }
         instruction High(Hi d(O)) { subunit(s); } instruction Maybe(Hi d(O)) { subunit(t); }",
    );
    assert_eq!(m.rules("C", "Any"), ["def d 1; d in Lo", "def d 1; d in Mid", "def d 1; d in r7"]);
    assert_eq!(
        ["Low", "High", "Maybe"].map(|name| m.places("C", name)),
        ["lo/s mid/s", "top/s", "lo/t mid/t top/t"]
    );
}

#[test]
fn every_port_of_a_rule_constrains_it_and_a_later_connect_overwrites() {
    let m = compile(
        "register_class Odd { r1, r3 } cpu C { resource x, y, z; func_unit U u(x, y, z); }
         func_unit U(resource x, y, z) { port p<Hi>(x), q; connect p to Lo via y, z; connect q to Odd
             subunit s(p, q); }
         subunit s(port p, q) {{ def(E2, $d, p, q); }} instruction I(R d(O)) { subunit(s); }",
    );
    assert_eq!(m.rules("C", "I"), ["def d 2; use all(y) 2:1; use all(z) 2:1; d in Lo; d in Odd"]);
}
