//! Published stalls, repeat rates, delay slots and packet rules follow from `targets/` alone.
//! Each description names its sources. Listings here have `;` for a line break.

use crate::common::{Simulation, repo};
use mdlc::{Compiler, Conflict, Model, Protection, Value};

fn target(name: &str) -> Model {
    Compiler::new().compile_file(repo(&format!("targets/{name}.mdl"))).unwrap()
}

fn simulate(name: &str, cpu: &str, listing: &str) -> Simulation {
    Simulation::of(&repo(&format!("targets/{name}.mdl")), cpu, &listing.replace(';', "\n"))
}

/// The cycles from the first instruction's issue to the last one's.
#[track_caller]
fn span(name: &str, cpu: &str, listing: &str) -> u64 {
    let run = simulate(name, cpu, listing);
    assert_eq!((run.status, &run.codes[..]), (0, &[][..]), "{listing}");
    run.cycles().last().unwrap() - run.cycles()[0]
}

/// `second`, written `distance` cycles after `first`.
fn apart(first: &str, distance: u64, second: &str) -> String {
    match distance {
        0 => format!("{first}; || {second}"),
        _ => format!("{first}; {}{second}", "-; ".repeat(distance as usize - 1)),
    }
}

/// An operation, its latency and its repeat rate.
const R4000: [(&str, u32, u32); 6] = [
    ("ADD_D", 4, 3),
    ("SUB_D", 4, 3),
    ("MUL_D", 8, 4),
    ("NEG_D", 2, 1),
    ("ABS_D", 2, 1),
    ("SQRT_D", 112, 111),
];

#[test]
fn r4000_latencies_and_repeat_rates() {
    let model = target("r4000");
    let cpu = model.cpu("R4000").unwrap();
    for (name, latency, repeat) in R4000 {
        let opcode = model.opcode(name).unwrap();
        assert_eq!(cpu.latency(opcode), Some(latency), "{name}");
        assert_eq!(cpu.pack([opcode]).unwrap().earliest(opcode), Ok(repeat), "{name}");
        let fits = |interval| cpu.modulo_table::<1>(interval).unwrap().insert(0, opcode, 0).is_ok();
        assert_eq!((1..200).find(|&interval| fits(interval)), Some(repeat), "{name} in a loop");

        let sources = ["f20", "f22"][..model.family().operand_names(opcode).len() - 1].join(", ");
        let thrice = ["f0", "f2", "f4"].map(|result| format!("{name} {result}, {sources}")).join(";");
        assert_eq!(span("r4000", "R4000", &thrice), u64::from(2 * repeat), "{name}");
        let dependent = format!("{name} f0, {sources}; NEG_D f2, f0");
        assert_eq!(span("r4000", "R4000", &dependent), u64::from(latency), "{name}");
    }
}

#[test]
fn r4000_add_stalls_4_and_5_cycles_after_a_multiply() {
    let model = target("r4000");
    let [add, multiply] = ["ADD_D", "MUL_D"].map(|name| model.opcode(name).unwrap());
    let mut hazards = model.cpu("R4000").unwrap().pack([multiply]).unwrap();
    for (distance, stall) in [(1, 0), (2, 0), (3, 0), (4, 2), (5, 1), (6, 0), (7, 0)] {
        hazards.advance();
        assert_eq!(hazards.earliest(add), Ok(stall), "at {distance}");
        let listing = apart("MUL_D f0, f2, f4", distance, "ADD_D f6, f8, f10");
        assert_eq!(span("r4000", "R4000", &listing), distance + u64::from(stall), "at {distance}");
    }
}

fn c62x(listing: &str) -> Simulation {
    simulate("c62x", "C62x", listing)
}

/// Both the library's packer and the command give `legal` for a packet of instructions with `||` between them.
#[track_caller]
fn assert_packet(packet: &str, legal: bool) {
    let model = target("c62x");
    let value = |word: &str| match word.parse() {
        Ok(number) => Value::Immediate(number),
        Err(_) => Value::Register(model.family().register(word).unwrap()),
    };
    let parse = |text: &str| {
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let opcode = model.opcode(words.next().unwrap()).unwrap();
        (opcode, [(); 4].map(|()| words.next().map_or(Value::Unknown, value)))
    };
    let parsed: Vec<_> = packet.split("||").map(parse).collect();
    let packed = model.cpu("C62x").unwrap().pack(parsed.iter().map(|(opcode, values)| opcode.with(values)));
    assert_eq!(packed.is_ok(), legal, "{packet}: {packed:?}");
    let run = c62x(&packet.replace("||", ";||"));
    assert_eq!((run.status, run.codes.is_empty()), (i32::from(!legal), legal), "{packet}");
}

#[test]
fn c62x_delay_slots() {
    let model = target("c62x");
    let (cpu, family) = (model.cpu("C62x").unwrap(), model.family());
    for (writer, slots) in
        [("ADD A1, A2, A3", 0), ("MVK 1, A3", 0), ("MPY A1, A2, A3", 1), ("LDW A4, 0, A3", 4)]
    {
        let opcode = model.opcode(writer.split(' ').next().unwrap()).unwrap();
        let result = cpu.result_latency(opcode, family.operand(opcode, "dst").unwrap()).unwrap();
        assert_eq!(
            (result.min, result.max, result.protection),
            (slots + 1, slots + 1, Protection::Unprotected)
        );
        for distance in 0..7 {
            // It never stalls: in a delay slot the reader gets the old value.
            let run = c62x(&apart(writer, distance, "MV A3, A5"));
            assert_eq!(run.cycles(), [0, distance], "{writer}");
            assert_eq!(run.codes == ["stale-value"], distance <= slots.into(), "{writer} at {distance}");
        }
    }
    for branch in ["B", "B_REG"].map(|name| model.opcode(name).unwrap()) {
        let jump = cpu.result_latency(branch, family.operand(branch, "PC").unwrap()).unwrap();
        assert_eq!((jump.min, jump.max, jump.protection), (5 + 1, 5 + 1, Protection::Hard));
    }
}

#[test]
fn c62x_units_of_each_instruction() {
    let model = target("c62x");
    let cpu = model.cpu("C62x").unwrap();
    for (names, units) in [
        ("ADD MV", "L1 S1 D1 L2 S2 D2"),
        ("AND OR NOT NEG", "L1 S1 L2 S2"),
        ("ABS CMPEQ CMPGT CMPLT NORM SADD SAT", "L1 L2"),
        ("ADD2 CLR SET EXT SHL MVK MVKH B", "S1 S2"),
        ("ADDAB ADDAH ADDAW LDB LDH LDW STB STH STW", "D1 D2"),
        ("MVC B_REG", "S2"),
        ("MPY", "M1 M2"),
    ] {
        for name in names.split(' ') {
            let able = cpu.units().filter(|&unit| cpu.supports(model.opcode(name).unwrap().on(unit)));
            assert_eq!(
                able.filter_map(|unit| cpu.unit_name(unit)).collect::<Vec<_>>().join(" "),
                units,
                "{name}"
            );
        }
    }
}

#[test]
fn c62x_rule_1_one_instruction_a_unit() {
    let side =
        |file| "ADD r0, r0, r1 || AND r0, r0, r2 || SHL r0, 1, r3 || MPY r0, r0, r4".replace('r', file);
    let full = format!("{} || {}", side("A"), side("B"));
    assert_packet(&full, true);
    assert_eq!(c62x(&full.replace("||", ";||")).units(), ["D1", "L1", "S1", "M1", "D2", "L2", "S2", "M2"]);
    assert_packet(&format!("{full} || NOP"), false);
    assert_packet(&format!("{} || MV A0, A5", side("A")), false);
    assert_packet("MPY A0, A0, A1 || MPY A0, A0, A2", false);
    assert_packet("MVC B0, AMR || MVK 1, B1", false);
    assert_packet("MVC B0, AMR || MVK 1, A1", true);
    assert_eq!(span("c62x", "C62x", "MPY A0, A0, A1; MPY A0, A0, A2; LDW A0, 0, A3; LDW A0, 1, A4"), 3);
}

#[test]
fn c62x_rule_2_one_cross_path_a_side() {
    assert_packet("MV B0, A0 || MV B1, A1", false);
    assert_packet("MV B0, A0 || MV A1, B1", true);
    assert_packet("MV B0, A0 || MV A2, A1 || MV A2, A3", true);
    assert_packet("ADD A0, B0, A1 || MPY A0, B0, A2", false);
    assert_packet("ADD B0, B1, A1", false);
    // D has none, even when it is the only unit left.
    assert_packet("ADDAW A0, B0, A1", false);
    assert_packet("ABS A0, A1 || MVK 1, A2 || MV B0, A3", false);
    assert_packet("ABS A0, A1 || MVK 1, A2 || MV A0, A3", true);
}

#[test]
fn c62x_rule_3_address_side_and_data_paths() {
    assert_eq!(c62x("LDW A4, 0, B0; || LDW B4, 0, A0").units(), ["D1", "D2"]);
    assert_packet("LDW A4, 0, A0 || LDW A5, 0, B0", false);
    for (first, second) in [("A0", "A1"), ("A0", "B1"), ("B0", "A1"), ("B0", "B1")] {
        let legal = first[..1] != second[..1];
        assert_packet(&format!("LDW A4, 0, {first} || LDW B4, 0, {second}"), legal);
        assert_packet(&format!("STW {first}, A4, 0 || LDW B4, 0, {second}"), legal);
        assert_packet(&format!("STW {first}, A4, 0 || STW {second}, B4, 0"), legal);
    }
    // The rule is about one packet: a store may issue as a load's data arrives.
    assert_eq!(span("c62x", "C62x", &apart("LDW A4, 0, A0", 4, "STW A1, B4, 0")), 4);
}

#[test]
fn c62x_rule_4_one_write_to_a_register_a_cycle() {
    let model = target("c62x");
    let (cpu, add) = (model.cpu("C62x").unwrap(), model.opcode("ADD").unwrap());
    for (first, forbidden) in [("ADD A0, A0, A2", 0), ("MPY A0, A1, A2", 1), ("LDW A4, 0, A2", 4)] {
        let opcode = model.opcode(&first[..3]).unwrap();
        for distance in 0..7 {
            assert_eq!(cpu.writes_collide(opcode, 2, add, 2, distance), Some(distance == forbidden));
            let run = c62x(&apart(first, distance.into(), "ADD A5, A6, A2"));
            assert_eq!(run.status, i32::from(distance == forbidden), "{first} at {distance}");
            assert_eq!(c62x(&apart(first, distance.into(), "ADD A5, A6, A3")).status, 0);
        }
    }
}

#[test]
fn cv32e40p_penalties() {
    // What each costs is the distance to an independent instruction behind it.
    for (listing, cycles) in [
        ("ADD x1, x2, x3", 1),
        ("MUL x1, x2, x3", 1),
        ("MULH x1, x2, x3", 5),
        ("DIV x1, x2, x3", 35),
        ("LW x1, x2, 0", 1),
        ("SW x1, x2, 0", 1),
        ("JAL x1, 8", 2),
        ("JALR x1, x2, 0", 2),
        ("BEQ x1, x2, 8 if Taken", 3),
        ("BEQ x1, x2, 8 if !Taken", 1),
        // mstatus, mtvec, mepc, mcause, mcycle, mhpmcounter31h, mhpmevent3 and dscratch1.
        ("CSRRW x1, 0x300, x2", 4),
        ("CSRRS x1, 0x305, x2", 4),
        ("CSRRC x1, 0x341, x2", 4),
        ("CSRRWI x1, 0x342, 1", 4),
        ("CSRRS x1, 0xB00, x0", 4),
        ("CSRRS x1, 0xB9F, x0", 4),
        ("CSRRW x1, 0x323, x2", 4),
        ("CSRRW x1, 0x7B3, x2", 4),
        // mscratch, mie and mtval.
        ("CSRRW x1, 0x340, x2", 1),
        ("CSRRW x1, 0x304, x2", 1),
        ("CSRRW x1, 0x343, x2", 1),
        ("MUL x1, x2, x3; ADD x4, x1, x1", 1 + 1),
        ("LW x1, x2, 0; ADD x4, x1, x1", 1 + 1 + 1),
        ("LW x1, x2, 0; ADD x5, x6, x6; ADD x4, x1, x1", 1 + 1 + 1),
        ("ADD x1, x2, x3; JALR x4, x1, 0", 1 + 1 + 2),
    ] {
        assert_eq!(span("riscv", "cv32e40p", &format!("{listing}; ADDI x9, x9, 1")), cycles, "{listing}");
    }
}

#[test]
fn e31_multiplies_do_not_overlap_but_other_work_does() {
    let run =
        simulate("riscv", "sifive-e31", "MUL x1, x2, x3; ADD x4, x5, x6; MUL x7, x2, x3; ADD x8, x7, x7");
    assert_eq!(run.cycles(), [0, 1, 5, 10]);
    let model = target("riscv");
    let (cpu, multiply) = (model.cpu("sifive-e31").unwrap(), model.opcode("MUL").unwrap());
    assert_eq!(cpu.reciprocal_throughput(multiply), Some(5.0));
    let mut hazards = cpu.pack([multiply]).unwrap();
    hazards.advance();
    let Err(Conflict::Resource { resource, holder: None, .. }) = hazards.issue(multiply) else {
        panic!("no hazard")
    };
    assert_eq!(cpu.resource_name(resource), Some("multiplier"));
}
