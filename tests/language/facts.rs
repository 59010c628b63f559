//! Register overlap, instructions' clauses and out-of-order cores, in the JSON and in the queries.

use super::*;
use mdlc::{Effects, Value as Operand};
use serde_json::json;

const CORE: &str = include_str!("../fixtures/tablegen/out_of_order.mdl");

/// `I` and `J` on a CPU that also has `facts`.
fn core_with(facts: &str) -> String {
    format!(
        "cpu C {{ func_unit U<8> u(); {facts} }} subunit s() {{{{ fus(U, 1); }}}}
         predicate Same : CheckSameRegOperand<$a, $b>; predicate Zero : CheckRegOperand<$a, r0>;
         predicate OnlyI : CheckOpcode<I>;
         instruction I({THREE_REGISTERS}) {{ subunit(s); }} instruction J(R d(O), R a(I)) {{ subunit(s); }}"
    )
}

fn with_clauses(fields: &str, clauses: &str) -> String {
    format!("{ONE_UNIT} subunit s() {{{{ }}}} instruction I({fields}) {{ subunit(s); {clauses} }}")
}

#[test]
fn registers_overlap_through_their_parts() {
    let m = bare(CORE);
    let family = m.model.family();
    let register = |name: &str| family.register(name).unwrap();
    let names = ["W0", "X0", "W1", "X2", "W3", "Pair", "Odd", "FLAGS"];
    let overlapping = ["W0 X0", "W0 Pair", "X0 Pair", "W1 Pair", "W1 Odd", "X2 Odd", "Pair Odd"];
    for one in names {
        for other in names {
            let is_listed = |pair: String| overlapping.contains(&&*pair);
            let expected =
                one == other || is_listed(format!("{one} {other}")) || is_listed(format!("{other} {one}"));
            assert_eq!(family.registers_overlap(register(one), register(other)), expected, "{one} {other}");
        }
    }
    assert_eq!(["ZERO", "W0", "X0"].map(|name| family.is_constant(register(name))), [true, false, false]);
    assert_eq!(["ZERO", "W0", "X0"].map(|name| family.is_clearing(register(name))), [false, true, false]);

    let listed = |name| named(&m.json["registers"], name);
    let mut parts: Vec<_> = items(&listed("Pair")["parts"]).map(plain).collect();
    parts.sort();
    assert_eq!(parts, ["W0", "W1", "X0", "X1"]);
    assert_eq!(listed("W2"), &json!({"name": "W2", "clearing": true}));
    assert_eq!(listed("ZERO"), &json!({"name": "ZERO", "constant": true}));
    assert_eq!(listed("FLAGS"), &json!({"name": "FLAGS"}));
}

#[test]
fn without_these_facts_a_register_overlaps_only_itself() {
    let m = compile(&single(THREE_REGISTERS, ""));
    let family = m.model.family();
    let [r0, r1] = ["r0", "r1"].map(|name| family.register(name).unwrap());
    assert_eq!([family.registers_overlap(r0, r0), family.registers_overlap(r0, r1)], [true, false]);
    assert_eq!(family.effects(m.opcode("I")), None);
    assert_eq!((family.is_constant(r0), m.cpu("C").renaming(r0)), (false, None));
}

#[test]
fn faulty_registers() {
    for (line, code) in [
        ("register A { A };", "cycle"),
        ("register A { B }, B { D }; register D { A };", "cycle"),
        ("register X[0..3] { W[0..2] };", "syntax"),
        ("register X[0..1] { W[0..1], Low };", "syntax"),
        ("register A {};", "syntax"),
        ("register constant A { B };", "syntax"),
        ("register A, A { B }, A;", "duplicate-name"),
    ] {
        assert_eq!(errors(&format!("{line} {}", single("", ""))), code, "{line}");
    }
}

#[test]
fn effects_add_up_and_an_empty_list_differs_from_none() {
    for (clauses, expected) in [
        ("", json!(null)),
        ("effects();", json!([])),
        ("effects(store); effects(load, store);", json!(["load", "store"])),
        ("effects(jump, call, return);", json!(["branch", "jump", "call", "return"])),
        ("effects(side_effect, fence);", json!(["load_fence", "store_fence", "side_effect"])),
    ] {
        assert_eq!(compile(&with_clauses("", clauses)).json["instructions"][0]["effects"], expected);
    }
}

#[test]
fn clauses_name_flattened_operands_and_reach_derived_opcodes() {
    let clauses = "derived(Twin); clears(d); effects(load); tied(next, at.base);";
    let text = with_clauses("R d(O), R next(O), Mem at(I), ...(O)", clauses);
    let m = compile(&format!("operand Mem(imm offset, R base) {{}} {text}"));
    let family = m.model.family();
    for name in ["I", "Twin"] {
        let listed = named(&m.json["instructions"], name);
        assert_eq!(listed["ties"], json!([{"result": 1, "source": 3}]));
        assert_eq!((&listed["clears"], &listed["variadic_results"]), (&json!([0]), &json!(true)));
        let opcode = m.opcode(name);
        assert_eq!(family.effects(opcode), Some(Effects::LOAD));
        assert_eq!(
            [0, 1].map(|result| Vec::from_iter(family.tied_sources(opcode, result))),
            [vec![], vec![3]]
        );
        assert_eq!([0, 1].map(|result| family.clears(opcode, result)), [true, false]);
        assert!(family.has_variadic_results(opcode));
    }
}

#[test]
fn faulty_clauses() {
    for (clauses, code) in [
        ("effects(stor);", "syntax"),
        ("tied(d);", "syntax"),
        ("tied(d, c);", "unknown-name"),
        ("tied(a, b);", "invalid-field"),
        ("tied(d, d);", "invalid-field"),
        ("clears(a);", "invalid-field"),
        ("clears(e);", "unknown-name"),
    ] {
        assert_eq!(errors(&with_clauses(THREE_REGISTERS, clauses)), code, "{clauses}");
    }
}

#[test]
fn a_core_in_the_json() {
    let m = bare(CORE);
    assert!(m.model.warnings().is_empty(), "{:?}", m.model.warnings());
    let core = m.machine("Core");
    assert_eq!(core["retire"], json!({"width": 4, "in_flight": 96}));
    assert_eq!(core["load_queue"], json!({"size": 16, "unit_kind": null}));
    assert_eq!(core["store_queue"], json!({"size": 12, "unit_kind": "Store"}));
    let files = &core["register_files"];
    assert_eq!(show(files, "<name> <size> <moves_per_cycle> <eliminates_only_zero>"), ["Integer 48 3 false"]);
    assert_eq!(
        show(&files[0]["renames"], "<name>: <registers> <cost> <eliminates_moves>"),
        ["Wide: X0 X1 X2 X3 ZERO 2 true", "FLAGS: FLAGS 0 false"]
    );
    assert_eq!(
        show(&core["idioms"], "<kind> <instruction> (<ignores>)"),
        ["zero XOR (1 2) if Same", "independent CMP (3) if Same", "move MOV ()"]
    );
    for key in ["retire", "load_queue", "store_queue", "register_files", "idioms"] {
        assert_eq!(m.machine("Plain").get(key), None);
    }
}

#[test]
fn a_core_in_the_queries() {
    let m = bare(CORE);
    let limits = |cpu: Cpu| [cpu.retire_width(), cpu.load_queue(), cpu.store_queue()];
    let core = m.cpu("Core");
    assert_eq!((limits(core), core.micro_ops_in_flight()), ([Some(4), Some(16), Some(12)], 96));
    assert_eq!((limits(m.cpu("Plain")), m.cpu("Plain").register_files().len()), ([None; 3], 0));
    let file = core.register_files().next().unwrap();
    assert_eq!((file.name, file.size, file.moves_per_cycle), ("Integer", Some(48), Some(3)));

    let register = |name: &str| m.model.family().register(name).unwrap();
    let renamed =
        |name| core.renaming(register(name)).map(|it| (it.renamed_as, it.cost, it.eliminates_moves));
    assert_eq!(renamed("W2"), Some((register("X2"), 2, true)));
    assert_eq!(renamed("FLAGS"), Some((register("FLAGS"), 0, false)));
    assert_eq!(renamed("Pair"), None);

    let operands = |names: [&str; 4]| names.map(|name| Operand::Register(register(name)));
    let same = operands(["X0", "X1", "X1", "X1"]);
    let different = operands(["X0", "X1", "X2", "X3"]);
    let [xor, compare, copy] = ["XOR", "CMP", "MOV"].map(|name| m.opcode(name));
    assert_eq!(core.is_zero_idiom(xor.with(&same)), Some(true));
    assert_eq!(core.is_zero_idiom(xor.with(&different)), Some(false));
    assert_eq!(core.is_zero_idiom(xor), None);
    assert_eq!(m.cpu("Plain").is_zero_idiom(xor), Some(false));
    assert_eq!([2, 3].map(|read| core.ignores_read(compare.with(&same), read)), [Some(false), Some(true)]);
    assert_eq!([2, 3].map(|read| core.ignores_read(compare, read)), [Some(false), None]);
    assert_eq!([copy, xor].map(|opcode| core.is_move_idiom(opcode)), [Some(true), Some(false)]);
}

#[test]
fn defaults_of_a_core() {
    let m = compile(&core_with("reorder_buffer<32>; retire<0>; register_file F { eliminate_zero Lo; }"));
    let cpu = m.cpu("C");
    assert_eq!((cpu.retire_width(), cpu.micro_ops_in_flight()), (None, 32));
    let file = cpu.register_files().next().unwrap();
    assert_eq!((file.size, file.moves_per_cycle, file.eliminates_only_zero), (None, None, true));
    assert_eq!(cpu.renaming(m.model.family().register("r1").unwrap()).unwrap().cost, 1);
}

#[test]
fn the_first_idiom_that_holds_counts() {
    let m = compile(&core_with(
        "idiom independent(a) I if Zero; idiom independent(b) I; idiom move I, J if OnlyI;",
    ));
    let ignored = |name: &str| {
        let values = [Operand::Register(m.model.family().register(name).unwrap()); 3];
        [1, 2].map(|read| m.cpu("C").ignores_read(m.opcode("I").with(&values), read).unwrap())
    };
    assert_eq!([ignored("r0"), ignored("r1")], [[true, false], [false, true]]);
    assert_eq!(["I", "J"].map(|name| m.cpu("C").is_move_idiom(m.opcode(name))), [Some(true), Some(false)]);
}

#[test]
fn faulty_cores() {
    for (facts, code) in [
        ("retire<2>; retire<2>;", "duplicate-name"),
        ("retire;", "syntax"),
        ("load_queue<2>; load_queue U;", "duplicate-name"),
        ("store_queue V;", "unknown-name"),
        ("register_file F { rename R; } register_file F { rename CC; }", "duplicate-name"),
        ("register_file F { rename Q; }", "unknown-name"),
        ("register_file F { renames R; }", "syntax"),
        ("register_file F { rename<2> R; }", "syntax"),
        ("register_file F { eliminate R(2); }", "syntax"),
        ("register_file F { eliminate Lo; eliminate_zero Hi; }", "duplicate-name"),
        ("idiom one I;", "syntax"),
        ("idiom move(a) I;", "syntax"),
        ("idiom zero K;", "unknown-name"),
        ("idiom zero I if Other;", "unknown-name"),
        ("idiom zero I, J if Same;", "unknown-name"),
        ("idiom zero(b) I, J;", "unknown-name"),
        ("idiom zero(d) I;", "invalid-field"),
    ] {
        assert_eq!(errors(&core_with(facts)), code, "{facts}");
    }
}
