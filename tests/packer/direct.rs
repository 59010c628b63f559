//! Bundles and schedules whose verdicts were worked out on paper.

use mdlc::{Conflict, Model, Value};

use super::compile;

/// Phase `En` has the value n.
const PRELUDE: &str = "phases p { F, E[1..200] } register r[0..3]; register_class R { r[0..3] }";

fn model(text: &str) -> Model {
    compile(&format!("{PRELUDE} {text}"))
}

fn repeat(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// How many of the instructions, each with one immediate, go into a bundle before one is refused.
fn accepted<'a>(model: &Model, instructions: impl IntoIterator<Item = (&'a str, i64)>) -> usize {
    let mut hazards = model.cpu("C").unwrap().hazards();
    let offers: Vec<_> = instructions
        .into_iter()
        .map(|(name, value)| (model.opcode(name).unwrap(), [Value::Immediate(value)]))
        .collect();
    offers.iter().take_while(|(opcode, values)| hazards.issue(opcode.with(values)).is_ok()).count()
}

fn copies(name: &str, count: usize) -> impl Iterator<Item = (&str, i64)> {
    std::iter::repeat_n((name, 0), count)
}

#[test]
fn units_past_the_64th_are_told_apart() {
    let model = model(&format!(
        "cpu C {{ {} }} func_unit U() {{ subunit s(); }} subunit s() {{{{ }}}} instruction I() {{ subunit(s); }}",
        repeat(130, |n| format!("func_unit U u{n}();"))
    ));
    let (cpu, opcode) = (model.cpu("C").unwrap(), model.opcode("I").unwrap());
    let on = |number: usize| opcode.on(cpu.unit(&format!("u{number}")).unwrap());
    let mut hazards = cpu.hazards();
    for number in [0, 64, 128, 65] {
        hazards.issue(on(number)).unwrap();
    }
    let free: Vec<_> =
        [0, 1, 63, 64, 65, 128, 129].into_iter().filter(|&n| hazards.can_issue(on(n))).collect();
    assert_eq!(free, [1, 63, 129]);
}

#[test]
fn more_than_64_units_can_be_busy_at_once() {
    let model = model(&format!(
        "cpu C {{ {} }} subunit s() {{{{ fus(Div<E1:150>, 1); }}}} instruction I() {{ subunit(s); }}",
        repeat(70, |n| format!("func_unit Div<0> d{n}();"))
    ));
    let (mut hazards, opcode) = (model.cpu("C").unwrap().hazards(), model.opcode("I").unwrap());
    for _ in 0..70 {
        hazards.issue(opcode).unwrap();
        hazards.advance();
    }
    // The first divider is free for an instruction that issues in cycle 150.
    assert_eq!(hazards.earliest(opcode).unwrap(), 80);
}

#[test]
fn claims_past_cycle_64_conflict_where_they_fall() {
    let model = model(
        "cpu C { resource bus; func_unit U u(bus); }
         func_unit U(resource bus) { subunit late(bus), soon(bus); }
         subunit late(resource bus) {{ use(E127:4, bus); }} subunit soon(resource bus) {{ use(E1, bus); }}
         instruction LATE() { subunit(late); } instruction SOON() { subunit(soon); }",
    );
    let mut hazards = model.cpu("C").unwrap().hazards();
    hazards.issue(model.opcode("LATE").unwrap()).unwrap();
    let blocked = (1..600).filter(|_| {
        hazards.advance();
        !hazards.can_issue(model.opcode("SOON").unwrap())
    });
    assert_eq!(blocked.collect::<Vec<_>>(), [126, 127, 128, 129]);
}

#[test]
fn an_earlier_request_makes_way_for_later_ones() {
    let model = model(
        "cpu C { resource a, b, c; issue s0, s1, s2, s3; func_unit U<> u(a|b, a|c); }
         func_unit U(resource ab, ac) { subunit one(ab), other(ac); }
         subunit one(resource g) {{ use(E1, g); }} subunit other(resource g) {{ use(E1, g); }}
         instruction AB() { subunit(one); } instruction AC() { subunit(other); }",
    );
    let cpu = model.cpu("C").unwrap();
    let [ab, ac] = ["AB", "AC"].map(|name| model.opcode(name).unwrap());
    let mut hazards = cpu.pack([ab, ac, ac]).unwrap();
    let first = hazards.claims().filter(|claim| claim.instruction == 0 && claim.phase == 1);
    assert_eq!(first.map(|claim| cpu.resource_name(claim.resource).unwrap()).collect::<Vec<_>>(), ["b"]);
    assert!(!hazards.can_issue(ab) && !hazards.can_issue(ac));
}

#[test]
fn equal_immediates_share_their_bytes() {
    let model = model(
        "operand wide() { attribute mask = [0xFF, 0xFF00]; }
         cpu C { resource(E1) imm:8[2]; func_unit U a(imm); func_unit U b(imm); }
         func_unit U(resource imm) { subunit s(imm); }
         subunit s(resource imm) {{ use(E1, wide:$k, imm:2:mask); }}
         instruction I(wide k(I)) { subunit(s); }",
    );
    assert_eq!(accepted(&model, [("I", 0x1234), ("I", 0x1234)]), 2);
    assert_eq!(accepted(&model, [("I", 0x1234), ("I", 0x1235)]), 1);
    assert_eq!(accepted(&model, [("I", 0x1234), ("I", 0x1334)]), 1);
    // Bits outside the masks are not compared.
    assert_eq!(accepted(&model, [("I", 0x1234), ("I", 0x51234)]), 2);
}

/// 16 like units, each with `pin`, and slots to spare, so that the width never decides.
/// A search that tried every order of the units would not finish.
fn wide(resource: &str, pin: impl Fn(usize) -> String, rules: &str) -> Model {
    model(&format!(
        "operand imm() {{ attribute mask = [0xFF, 0xFF00]; }}
         cpu C {{ {resource}; {} {} }}
         func_unit U(resource shared) {{ resource own; subunit s(shared, own); }}
         subunit s(resource shared, own) {{{{ {rules} }}}}
         instruction I(imm k(I)) {{ subunit(s); }}",
        repeat(20, |n| format!("issue s{n};")),
        repeat(16, |n| format!("func_unit U u{n}(shared){};", pin(n)))
    ))
}

fn unpinned(_: usize) -> String {
    String::new()
}

#[test]
fn a_wide_machine_runs_out_of_units() {
    assert_eq!(accepted(&wide("resource shared", unpinned, ""), copies("I", 17)), 16);
}

#[test]
fn a_wide_machine_runs_out_of_pinned_slots() {
    let own_slot = wide("resource shared", |n| format!(" -> s{n}"), "");
    assert_eq!(accepted(&own_slot, copies("I", 17)), 16);
    let ring = wide("resource shared", |n| format!(" -> s{} | s{}", n % 15, (n + 1) % 15), "");
    assert_eq!(accepted(&ring, copies("I", 17)), 15);
}

#[test]
fn a_wide_machine_with_private_resources_runs_out_of_units() {
    assert_eq!(accepted(&wide("resource shared", unpinned, "use(E1:2, own);"), copies("I", 17)), 16);
}

#[test]
fn a_wide_machine_runs_out_of_a_pool() {
    let singles = wide("resource shared[15]", unpinned, "use(E1, shared:1);");
    assert_eq!(accepted(&singles, copies("I", 17)), 15);
    let pairs = wide("resource shared[28]", unpinned, "use(E1:2, shared:2);");
    assert_eq!(accepted(&pairs, copies("I", 17)), 14);
    let with_all = wide("resource shared[15]", |n| format!(" -> s{n}"), "use(E1, own); use(E1, shared:1);");
    assert_eq!(accepted(&with_all, copies("I", 17)), 15);
}

#[test]
fn a_wide_machine_runs_out_of_immediates() {
    let whole = wide("resource(E1) shared:16[12]", unpinned, "use(E1, $k, shared:1);");
    assert_eq!(accepted(&whole, (0..16).map(|n| ("I", n))), 12);
    assert_eq!(accepted(&whole, (0..17).map(|n| ("I", n % 12))), 16);
    assert_eq!(accepted(&whole, (0..15).map(|n| ("I", n % 12)).chain([("I", 99)])), 15);
    let halves = wide("resource(E1) shared:8[24]", unpinned, "use(E1, imm:$k, shared:2:mask);");
    assert_eq!(accepted(&halves, (0..15).map(|n| ("I", n % 12)).chain([("I", 99)])), 15);
}

#[test]
fn a_conflict_names_the_resource_and_its_holder() {
    let model = model(
        "cpu C { resource bus; issue s0, s1, s2, s3; func_unit Free<> free(bus); func_unit Alu alu(); }
         func_unit Free(resource bus) { subunit nop(), load(bus), late(bus); } func_unit Alu() { subunit add(); }
         subunit nop() {{ }} subunit add() {{ }}
         subunit load(resource bus) {{ use(E2, bus); }} subunit late(resource bus) {{ use(E3, bus); }}
         instruction NOP() { subunit(nop); } instruction ADD() { subunit(add); }
         instruction LOAD() { subunit(load); } instruction LATE() { subunit(late); }",
    );
    let cpu = model.cpu("C").unwrap();
    let [nop, add, load, late] = ["NOP", "ADD", "LOAD", "LATE"].map(|name| model.opcode(name).unwrap());
    let cause = |verdict| match verdict {
        Err(Conflict::Resource { resource, phase, holder, .. }) => {
            (cpu.resource_name(resource).unwrap(), phase, holder)
        }
        other => panic!("{other:?}"),
    };
    let mut hazards = cpu.pack([nop, load, add]).unwrap();
    assert_eq!(cause(hazards.issue(load)), ("bus", 2, Some(1)));
    assert_eq!(cause(hazards.issue(add)), ("alu", 0, Some(2)));
    hazards.issue(late).unwrap();
    assert_eq!(hazards.issue(nop), Err(Conflict::Width));
    hazards.advance();
    assert_eq!(cause(hazards.issue(load)), ("bus", 2, None));
}
