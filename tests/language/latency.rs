//! Instruction latency and read-after-write distances.

use super::*;
use mdlc::InstructionKind::{Load, Ordinary, Slow, Transient};
use mdlc::Protection;

#[test]
fn the_first_execute_phase_is_marked_or_named_or_guessed() {
    // The CPU's phases, the global ones, and the latency of a def in `W`.
    let cases = [
        ("A, B, #M, W", "", 2),
        ("A, #M[1..2], W", "", 3),
        ("E1, W=9", "G, H, #M", 8),
        ("A, #M, W=9", "G, H, #N", 9),
        ("A=3, E1, W=9", "E1", 6),
        ("W=9", "G, H, E1", 8),
        ("W=9", "G", 10),
        ("A=2, W=9", "", 9),
    ];
    for (own, global, latency) in cases {
        let global = if global.is_empty() { String::new() } else { format!("phases g {{ {global} }}") };
        let m = bare(&format!(
            "{global} cpu C {{ phases {{ {own} }} func_unit U u(); }} func_unit U() {{ subunit s(); }}
             register_class R {{ r0 }} subunit s() {{{{ def(W, $d); }}}} instruction I(R d(O)) {{ subunit(s); }}"
        ));
        assert_eq!(m.latency("C", "I"), Some(latency), "{own} / {global}");
    }
}

#[test]
fn the_latest_def_meets_the_earliest_use() {
    // The rules, the instruction's latency, and the distance from `d` to `a`.
    let cases = [
        ("def(E4, $d) use(E2, $a)", 4, 3),
        ("def(E4, $d)", 4, 4),
        ("def(E4, $d) use(F, $a)", 4, 5),
        ("def(E2, $d) use(E7, $a)", 2, 0),
        ("def(F, $d)", 0, 0),
        ("def(E6, $d) def(E2, $d) use(E4, $a) use(E3, $a)", 6, 4),
        ("def(E2[3,2], $d) use(E2[4], $a)", 6, 5),
        ("def(E4, $d) predicate(E3, $a)", 4, 2),
        ("usedef(E5, $d) usedef(E2, $a)", 5, 4),
        ("or(E3, $d)", 3, 3),
        ("def(E2, $d) kill(E8, $d)", 2, 2),
        ("use(F, $a) use(E9, $b)", 1, 1),
        ("def(E1 + 1919, $d)", 1920, 1920),
    ];
    for (rules, latency, distance) in cases {
        let m = compile(&single(THREE_REGISTERS, rules));
        assert_eq!(
            (m.latency("C", "I"), m.raw("I.d", "I.a")),
            (Some(latency), (distance, distance)),
            "{rules}"
        );
    }
}

#[test]
fn an_unmentioned_def_skips_the_formula() {
    let m = compile(
        "cpu C { func_unit U u(); forward U -> U(1); } cpu D { phases { LOAD_PHASE=6, HIGH_PHASE=30, LOAD=9 } }
         phases global { LOAD_PHASE=7 } func_unit U() { subunit s(); } subunit s() {{ use(E3, $a); }}
         instruction I(R d(O), R a(I)) { subunit(s); }",
    );
    let i = m.opcode("I");
    let by_kind = |cpu| {
        [Transient, Ordinary, Load, Slow].map(|kind| m.cpu(cpu).operand_latency(i.with(&kind), 0, i, 1))
    };
    assert_eq!([by_kind("C"), by_kind("D")], [[0, 1, 4, 10].map(Some), [0, 1, 6, 30].map(Some)]);
}

#[test]
fn open_choices_give_a_range_and_units_an_exact_value() {
    let m = compile(
        "cpu C { func_unit U fast(); func_unit U slow(); func_unit V idle(); forward fast -> fast(1), slow(-2); }
         func_unit U() { subunit s(); } func_unit V() {} instruction I(R d(O), R a(I)) { subunit(s); }
         subunit s() {{ fast: def(E3, $d); slow: { def(E4, $d); use(E2, $a); } }}",
    );
    let (cpu, i) = (m.cpu("C"), m.opcode("I"));
    let on = |unit| i.on(cpu.unit(unit).unwrap());
    let pairs = [("fast", "fast"), ("fast", "slow"), ("slow", "fast"), ("slow", "slow")];
    assert_eq!(pairs.map(|(a, b)| cpu.operand_latency(on(a), 0, on(b), 1)), [2, 4, 4, 3].map(Some));
    assert_eq!(m.raw("I.d", "I.a"), (2, 4));
    assert_eq!([cpu.latency(i), cpu.latency(on("fast")), cpu.latency(on("idle"))], [Some(4), Some(3), None]);
    assert_eq!(cpu.result_latency(i, 0).map(|distance| (distance.min, distance.max)), Some((3, 4)));
}

#[test]
fn forwarding_reaches_the_units_that_fus_names() {
    let m = compile(
        "cpu C { func_unit A a(); func_unit B b(); forward A -> A(2), B(1); } func_group G: A, B;
         subunit s() {{ def(E5, $d); fus(A, 1); }} subunit t() {{ def(E5, $d); fus(G, 1); }}
         instruction S(R d(O), R a(I)) { subunit(s); } instruction T(R d(O), R a(I)) { subunit(t); }",
    );
    assert_eq!([m.raw("S.d", "S.a"), m.raw("S.d", "T.a"), m.raw("T.d", "S.a")], [(3, 3), (3, 4), (3, 5)]);
}

#[test]
fn a_bypass_needs_the_chosen_defs_tag_in_the_chosen_uses_list() {
    let cases = [
        ("def(E5, $d) as M; use(E1, $a) from L, M (2);", 3),
        ("def(E5, $d) as M; use(E1, $a) from M (-2);", 7),
        ("def(E5, $d) as M; use(E1, $a) from M (9);", 0),
        ("def(E5, $d) as M; use(E1, $a) from L (2);", 5),
        ("def(E5, $d); def(E4, $d) as M; use(E1, $a) from M (2);", 5),
        ("def(E5, $d) as M; use(E1, $a); use(E2, $a) from M (2);", 5),
        ("def(E3[2,2], $d) as M; use(E1[2], $a) from M (2);", 3),
    ];
    for (rules, distance) in cases {
        assert_eq!(
            compile(&single(THREE_REGISTERS, rules)).raw("I.d", "I.a"),
            (distance, distance),
            "{rules}"
        );
    }
}

#[test]
fn a_hard_latency_is_reported_as_exact() {
    let m = compile(&format!(
        "hard phases h {{ H=3 }} {}",
        single("R d(O), R e(O), R a(I)", "def(H, $d); def(E3, $e);")
    ));
    let protection =
        |def| m.cpu("C").read_after_write(m.opcode("I"), def, m.opcode("I"), 2).unwrap().protection;
    assert_eq!([0, 1].map(protection), [Protection::Hard, Protection::Protected]);
}

#[test]
fn itineraries_fall_back_to_the_end_of_the_last_stage() {
    let m = compile(
        "cpu C { resource x; func_unit U<> u(); llvm { Itineraries = 1; } } func_unit U() { subunit s(x); }
         subunit s(resource x) {{ use(F:2, x); use(E4:3, x); def(E3, $d) as B;
             use(E1, $a) from B (1); use(E4, $b) from B (1); use(E5, $c); }}
         instruction I(R d(O), R e(O), R a(I), R b(I), R c(I), R z(I)) { subunit(s); }",
    );
    assert_eq!(m.latency("C", "I"), Some(7));
    assert_eq!(["I.a", "I.b", "I.c", "I.z"].map(|read| m.raw("I.d", read).1), [2, 0, 7, 7]);
    assert_eq!(m.raw("I.e", "I.a"), (7, 7));
}
