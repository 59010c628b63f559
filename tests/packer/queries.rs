//! The scheduling queries other than hazards. Expected values were worked out on paper.

use mdlc::{Distance, Model, Operands, Value};

use super::compile;

/// Phase `En` has the value n, so X is 1.
const PRELUDE: &str = "phases p { F, E[1..9] } register r[0..3]; register_class R { r[0..3] }";

/// A CPU, `C`, with one unit of kind `U`, and for each `(NAME, rules)` an instruction that runs on it.
/// A name given twice has two behaviors. The rules may claim `a` and `b`.
fn on_one_unit(cpu: &str, instructions: &[(&str, &str)]) -> Model {
    let (mut text, mut instances, mut previous) = (String::from(PRELUDE), String::new(), "");
    for (index, &(name, rules)) in instructions.iter().enumerate() {
        instances += &format!("subunit s{index}(a, b);");
        text += &format!("subunit s{index} : \"{name}$\" (resource a, b) {{{{ {rules} }}}}");
        if std::mem::replace(&mut previous, name) != name {
            text += &format!("instruction {name}(R d(O), R s(I)) {{}}");
        }
    }
    compile(&format!(
        "{text} cpu C {{ resource a, b; func_unit U u(a, b); {cpu} }} func_unit U(resource a, b) {{ {instances} }}"
    ))
}

fn range(distance: Distance) -> (u32, u32) {
    (distance.min, distance.max)
}

#[test]
fn writes_collide_at_the_difference_of_their_phases() {
    let model = on_one_unit(
        "",
        &[
            ("ADD", "def(E1, $d);"),
            ("LOAD", "def(E5, $d);"),
            ("MUL", "def(E2, $d);"),
            ("MUL", "def(E4, $d);"),
        ],
    );
    let cpu = model.cpu("C").unwrap();
    for (first, second, distances, covering) in [
        ("LOAD", "ADD", &[4][..], 4..5),
        ("ADD", "ADD", &[0], 0..1),
        ("ADD", "LOAD", &[], 0..0),
        ("MUL", "ADD", &[1, 3], 1..4),
        ("MUL", "MUL", &[0, 2], 0..3),
    ] {
        let [one, other] = [first, second].map(|name| model.opcode(name).unwrap());
        let found: Vec<_> =
            (0..10).filter(|&gap| cpu.writes_collide(one, 0, other, 0, gap).unwrap()).collect();
        assert_eq!(found, distances, "{first} {second}");
        assert_eq!(cpu.write_collision(one, 0, other, 0), Some(covering), "{first} {second}");
    }
    // Operand 1 is only read.
    let add = model.opcode("ADD").unwrap();
    assert_eq!(cpu.writes_collide(add, 1, add, 0, 0), None);
    assert_eq!(cpu.write_collision(add, 0, add, 1), None);
}

#[test]
fn a_hold_waits_for_the_latest_reservation_in_common() {
    let model = on_one_unit(
        "",
        &[
            ("SET", "res(E5, a); res(E8, b);"),
            ("SETA", "res(E5, a);"),
            ("EITHER", "res(E3, a);"),
            ("EITHER", "res(E6, a);"),
            ("WAITA", "hold(E2, a);"),
            ("WAITB", "hold(E2, b);"),
            ("BOTH", "hold(E1, a); hold(E6, b);"),
            ("LATE", "hold(E9, a);"),
        ],
    );
    let cpu = model.cpu("C").unwrap();
    let distance = |first, second| {
        cpu.hold_distance(model.opcode(first).unwrap(), model.opcode(second).unwrap()).unwrap().map(range)
    };
    assert_eq!(distance("SET", "WAITA"), Some((4, 4)));
    assert_eq!(distance("SET", "WAITB"), Some((7, 7)));
    assert_eq!(distance("SET", "BOTH"), Some((5, 5)));
    assert_eq!(distance("EITHER", "WAITA"), Some((2, 5)));
    assert_eq!(distance("SET", "LATE"), Some((0, 0)));
    assert_eq!(distance("SETA", "WAITB"), None);
    assert_eq!(distance("WAITA", "SET"), None);
    assert_eq!(distance("SET", "SET"), None);
    // Reservations claim no cells.
    let mut hazards = cpu.hazards();
    for _ in 0..10 {
        hazards.issue(model.opcode("SET").unwrap()).unwrap();
        hazards.advance();
    }
}

#[test]
fn bounds_cover_the_earliest_and_the_latest_reader() {
    let instructions = [
        ("LOAD", "use(E1, $s); def(E5, $d);"),
        ("JUMP", "use(F, $s); def(E1, $d);"),
        ("STORE", "use(E3, $s); def(E2, $d);"),
    ];
    // 5 - 3 + 1 to 5 - 0 + 1, less the forwarding.
    for (forward, load, jump) in [("", (3, 6), (0, 2)), ("forward U -> U(-2);", (5, 8), (1, 4))] {
        let model = on_one_unit(forward, &instructions);
        let cpu = model.cpu("C").unwrap();
        let bound = |name, operand| cpu.result_bound(model.opcode(name).unwrap(), operand).map(range);
        for (name, (least, most)) in [("LOAD", load), ("JUMP", jump)] {
            let (min, max) = bound(name, 0).unwrap();
            assert_eq!(max, most, "{name} {forward}");
            // The reader may be one that no forwarding reaches.
            assert!(if forward.is_empty() { min == least } else { min <= least }, "{name} {forward}: {min}");
        }
        assert_eq!(bound("LOAD", 1), None);
        assert_eq!(cpu.latency_bound(), Some(load.1));
    }
}

/// Four slots, two `Alu`s and a `Mul`.
fn with_fus(rules: &str) -> Model {
    compile(&format!(
        "{PRELUDE} func_group Any: Alu, Mul;
         cpu C {{ issue s0, s1, s2, s3; func_unit Alu a0(); func_unit Alu a1(); func_unit Mul m(); }}
         subunit s() {{{{ {rules} }}}} instruction I(R d(O)) {{ subunit(s); }} instruction NONE() {{}}"
    ))
}

#[test]
fn micro_ops_and_throughput_follow_the_fus_rules() {
    for (rules, micro_ops, throughput) in [
        ("fus(Alu, 1);", 1, 0.5),
        ("fus(Alu<3>, 0);", 0, 1.5),
        ("fus(Alu<3> & Mul<2>, 2);", 2, 2.0),
        ("fus(Alu, 2); fus(Alu<4>, 3);", 5, 2.5),
        ("fus(Any<6>, 1);", 1, 2.0),
        // The group is also charged for its member: (2 + 7) / 3.
        ("fus(Mul<2> & Any<7>, 1);", 1, 3.0),
        ("fus(C, 6);", 6, 1.5),
    ] {
        let model = with_fus(rules);
        let (cpu, opcode) = (model.cpu("C").unwrap(), model.opcode("I").unwrap());
        assert_eq!(cpu.micro_ops(opcode), Some(micro_ops), "{rules}");
        assert_eq!(cpu.reciprocal_throughput(opcode), Some(throughput), "{rules}");
        let unsupported = model.opcode("NONE").unwrap();
        assert_eq!(
            (cpu.micro_ops(unsupported), cpu.reciprocal_throughput(unsupported)),
            (Some(1), Some(0.25))
        );
    }
}

#[test]
fn the_caller_supplies_a_micro_op_count_of_minus_one() {
    struct Six;
    impl Operands for Six {
        fn value(&self, _index: usize) -> Value {
            Value::Unknown
        }

        fn micro_ops(&self) -> Option<u32> {
            Some(6)
        }
    }
    let model = with_fus("fus(C, -1);");
    let (cpu, opcode) = (model.cpu("C").unwrap(), model.opcode("I").unwrap());
    assert_eq!(cpu.micro_ops(opcode), None);
    assert_eq!(cpu.micro_ops(opcode.with(&Six)), Some(6));
    assert_eq!(cpu.reciprocal_throughput(opcode.with(&Six)), Some(1.5));
}

#[test]
fn a_pool_sustains_its_size_in_the_length_of_a_claim() {
    for (size, cycles) in [(8, 200), (12, 200), (40, 200), (300, 1000), (7, 3)] {
        let model = compile(&format!(
            "{PRELUDE} cpu C {{ issue s; resource miss[{size}]; func_unit U u(miss); }}
             func_unit U(resource miss) {{ subunit s(miss); }}
             subunit s(resource miss) {{{{ use(E1:{cycles}, miss:1); }}}} instruction I() {{ subunit(s); }}"
        ));
        let found = model.cpu("C").unwrap().reciprocal_throughput(model.opcode("I").unwrap());
        assert_eq!(found, Some((f64::from(cycles) / f64::from(size)).max(1.0)), "{size} for {cycles}");
    }
}

#[test]
fn alternatives_share_a_run() {
    // In ten cycles the fast unit takes ten and the slow one one, if the width lets them.
    for (slots, buffer, throughput) in
        [("s", "<0>", 1.0), ("s, t", "<0>", 10.0 / 11.0), ("s, t", "", 10.0 / 11.0)]
    {
        let model = compile(&format!(
            "{PRELUDE} cpu C {{ issue {slots}; func_unit Fast{buffer} f(); func_unit Slow{buffer} l(); }}
             subunit fast() {{{{ fus(Fast, 1); }}}} subunit slow() {{{{ fus(Slow<10>, 1); }}}}
             instruction I() {{ subunit(fast, slow); }}"
        ));
        let found = model.cpu("C").unwrap().reciprocal_throughput(model.opcode("I").unwrap());
        assert_eq!(found, Some(throughput), "{slots} {buffer}");
    }
}

#[test]
fn a_unit_that_only_a_dead_arm_names_gives_no_distance() {
    let model = compile(&format!(
        "{PRELUDE} operand Imm() {{}} predicate Zero : CheckImmOperand<$n, 0>; predicate One : CheckImmOperand<$n, 1>;
         cpu C {{ func_unit K k(); func_unit L l(); }} instruction I(R d(O), R a(I), Imm n(I)) {{ subunit(s); }}
         subunit s() {{{{ fus(L); if Zero {{ if One {{ fus(K); }} }} else {{ def(E3, $d); }} }}}}"
    ));
    let cpu = model.cpu("C").unwrap();
    let opcode = model.opcode("I").unwrap();
    for (unit, flow, anti) in [("l", Some(3), Some(0)), ("k", None, None)] {
        let placed = opcode.on(cpu.unit(unit).unwrap());
        assert_eq!(cpu.operand_latency(opcode, 0, placed, 1), flow, "{unit}");
        assert_eq!(cpu.write_after_read(placed, 1, opcode, 0).map(|it| it.max), anti, "{unit}");
    }
}
