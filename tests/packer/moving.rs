//! The modulo table, removal and the bottom-up direction, against brute force on small machines.
//!
//! Left out are slots, shared bits and ports, for which `compare` holds the same search to its reference.

use crate::common::moving::{Machine, OPCODES};
use crate::common::{self, Random};
use mdlc::{Compiler, Conflict, Operands, RegisterClassId, Value};
use std::collections::BTreeSet;

/// A third of the machines have no choices, so that no order of issue can matter.
fn each_machine(mut check: impl FnMut(&Machine, mdlc::Cpu, &mut Random, bool)) {
    for seed in 0..150 {
        let mut random = Random(seed);
        let mut machine = Machine::draw(&mut random);
        let is_rigid = seed % 3 == 0;
        for behaviors in machine.behaviors.iter_mut().filter(|_| is_rigid) {
            behaviors.truncate(1);
            behaviors[0].needs.iter_mut().for_each(|need| need.any_of.truncate(1));
        }
        check(&machine, common::model(&machine.text()).cpu("C").unwrap(), &mut random, is_rigid);
    }
}

fn opcode(cpu: mdlc::Cpu, number: usize) -> mdlc::Opcode {
    cpu.family().opcode(&format!("I{number}")).unwrap()
}

#[test]
fn a_modulo_table_accepts_just_what_fits() {
    let mut verdicts = [0, 0];
    each_machine(|machine, cpu, random, _| {
        let interval = random.between(1, 5);
        let mut table = cpu.modulo_table::<4>(interval as u32).unwrap();
        let mut ids = Vec::new();
        let mut placed = Vec::new();
        for id in 0..24 {
            if !ids.is_empty() && random.one_in(4) {
                let at = random.below(ids.len());
                placed.remove(at);
                assert!(table.remove(ids.remove(at)) && !table.remove(id));
            }
            placed.push((random.below(OPCODES), random.below(12)));
            let (number, cycle) = placed[placed.len() - 1];
            let fits = table.insert(id, opcode(cpu, number), cycle as u64).is_ok();
            assert_eq!(fits, machine.is_legal(&placed, interval), "{placed:?} at interval {interval}");
            verdicts[usize::from(fits)] += 1;
            ids.push(id);
            ids.truncate(ids.len() - usize::from(!fits));
            placed.truncate(ids.len());
            let mut cells = BTreeSet::new();
            for claim in table.claims() {
                let cycle = placed[ids.iter().position(|&id| id == claim.instruction).unwrap()].1 as u32;
                let mut rows = (0..claim.cycles).map(|at| (cycle + claim.phase + at) % interval as u32);
                assert!(rows.all(|row| cells.insert((claim.resource, row))));
            }
        }
    });
    assert!(verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
}

#[test]
fn removal_frees_just_what_was_taken() {
    each_machine(|machine, cpu, random, _| {
        let mut hazards = cpu.hazards();
        let mut placed = Vec::new();
        for _ in 0..20 {
            if !placed.is_empty() && random.one_in(3) {
                let at = random.below(placed.len());
                placed.remove(at);
                assert!(hazards.remove(at) && !hazards.remove(placed.len()));
            }
            placed.push((random.below(OPCODES), 0));
            let fits = hazards.issue(opcode(cpu, placed[placed.len() - 1].0)).is_ok();
            assert_eq!(fits, machine.is_legal(&placed, 64), "{placed:?}");
            placed.truncate(hazards.len());
        }
    });
}

#[test]
fn going_up_accepts_what_fits() {
    each_machine(|machine, cpu, random, is_rigid| {
        let mut hazards = cpu.hazards().bottom_up();
        let mut placed = Vec::new();
        for _ in 0..14 {
            if random.one_in(2) {
                hazards.advance();
            }
            placed.push((random.below(OPCODES), 20 - hazards.cycle() as usize));
            let is_legal = machine.is_legal(&placed, 64);
            // A committed choice is final, so with choices the recognizer may refuse more.
            let fits = hazards.issue(opcode(cpu, placed[placed.len() - 1].0)).is_ok();
            assert!(fits == is_legal || is_legal && !is_rigid, "{placed:?}");
            placed.truncate(placed.len() - usize::from(!fits));
        }
    });
}

struct Virtual([RegisterClassId; 3]);

impl Operands for Virtual {
    fn value(&self, index: usize) -> Value {
        Value::Virtual(index as u32)
    }

    fn virtual_class(&self, index: usize) -> Option<RegisterClassId> {
        Some(self.0[index])
    }
}

/// The figures follow from the C62x's manual, and the R4000's.
#[test]
fn real_machines_move_reach_and_repeat_as_their_manuals_say() {
    let model = Compiler::new().compile_file(common::repo("targets/c62x.mdl")).unwrap();
    let (cpu, family) = (model.cpu("C62x").unwrap(), model.family());
    let [add, sadd, multiply] = ["ADD", "SADD", "MPY"].map(|name| model.opcode(name).unwrap());
    let registers = |names: [&str; 3]| names.map(|name| Value::Register(family.register(name).unwrap()));
    let side_a = registers(["A0", "A1", "A2"]);
    let mut table = cpu.modulo_table::<1>(1).unwrap();
    assert_eq!(
        (table.insert(7, add.with(&side_a), 0), table.insert(8, sadd.with(&side_a), 5)),
        (Ok(()), Ok(()))
    );
    assert_eq!([7, 8].map(|id| cpu.unit_name(table.unit(id).unwrap()).unwrap()), ["S1", "L1"]);
    assert!(matches!(
        table.insert(9, sadd.with(&side_a), 3),
        Err(Conflict::Resource { holder: Some(8), .. })
    ));

    assert!(cpu.supports(add.with(&side_a)) && !cpu.supports(add.with(&registers(["B0", "B1", "A2"]))));
    let [a, b, any] = ["FileA", "FileB", "Reg"].map(|name| family.register_class(name).unwrap());
    let fits = |classes| cpu.supports(add.with(&Virtual(classes)));
    assert_eq!([[a, b, a], [b, b, a], [any, a, a]].map(fits), [true, false, false]);
    let reached =
        |unit, operand| cpu.reachable_classes(add.on(cpu.unit(unit).unwrap()), operand).collect::<Vec<_>>();
    assert_eq!([reached("L1", 0), reached("L1", 2), reached("D2", 0)], [vec![a, b], vec![a], vec![b]]);
    assert_eq!((family.operand_class(add, 2), family.class_registers(a).len()), (Some(any), 16));
    assert_eq!(family.operand_direction(add, 2), Some(mdlc::OperandDirection::Out));

    assert_eq!(cpu.reciprocal_throughput(multiply), Some(0.5));
    let model = Compiler::new().compile_file(common::repo("targets/r4000.mdl")).unwrap();
    assert_eq!(model.cpu("R4000").unwrap().reciprocal_throughput(model.opcode("MUL_D").unwrap()), Some(4.0));
}

#[test]
fn both_directions_accept_the_same_packets_whatever_the_micro_ops_and_groups() {
    let mut text = String::from("phases { E1 } cpu C { issue s[0..1]; func_unit A a(); }");
    for (kind, flag) in ["", ", BeginGroup", ", EndGroup"].iter().enumerate() {
        for count in 0..4 {
            text += &format!(
                "subunit s{kind}{count}() {{{{ fus(A, {count}{flag}); }}}}
                 instruction I{kind}{count}() {{ subunit(s{kind}{count}); }}"
            );
        }
    }
    let model = common::model(&text);
    let cpu = model.cpu("C").unwrap();
    let opcodes: Vec<_> = model.family().opcodes().collect();
    let mut accepted = 0;
    for length in 2..=4 {
        for number in 0..12usize.pow(length) {
            let packet: Vec<_> = (0..length).map(|at| opcodes[number / 12usize.pow(at) % 12]).collect();
            let mut backward = cpu.hazards().bottom_up();
            let fits = packet.iter().rev().all(|&opcode| backward.issue(opcode).is_ok());
            assert_eq!(fits, cpu.pack(packet.iter().copied()).is_ok(), "{packet:?}");
            accepted += usize::from(fits);
        }
    }
    assert!(accepted > 100, "{accepted}");
}
