// A program written against fb5a20f. It calls every query, of the library or of generated Rust.

struct Facts;

impl Operands for Facts {
    fn value(&self, index: usize) -> Value {
        [Value::Virtual(1), Value::NoRegister, Value::Immediate(0), Value::Address, Value::Label].get(index).copied().unwrap_or(Value::Unknown)
    }
    fn count(&self) -> Option<usize> { Some(3) }
    fn kind(&self) -> InstructionKind { InstructionKind::Load }
    fn answer(&self, question: Question<'_>) -> Option<bool> { Some(question.predicate.len() < question.code.len()) }
    fn apply(&self, _function: &str, value: Value) -> Value { value }
    fn symbol(&self, _text: &str) -> Option<i64> { None }
    fn micro_ops(&self) -> Option<u32> { Some(2) }
    fn is_predicated(&self) -> bool { false }
}

fn distance(distance: Option<Distance>) -> String {
    distance.map_or("-".into(), |it| format!("{}..{}{}", it.min, it.max, if it.protection == Protection::Protected { "" } else { "!" }))
}

fn refusal(conflict: Conflict) -> String {
    match conflict {
        Conflict::Resource { phase, holder, protection, .. } => format!("{phase} {holder:?} {protection:?}"),
        Conflict::Port { operand, .. } => format!("port {operand}"),
        _ => format!("{conflict:?}"),
    }
}

pub fn answers(family: Family<'_>) -> String {
    let add: Opcode = family.opcode("ADD").unwrap();
    let register: Register = family.register("CC").unwrap();
    let mut text = format!("{} {} {:?} {:?}\n", add.index(), register.index(), family.register_name(register), family.operand(add, "a"));
    for cpu in family.cpus() {
        assert!(family.cpu(cpu.name()) == Some(cpu) && cpu.family().opcodes().len() > 0);
        let units: Vec<Unit> = cpu.units().collect();
        assert_eq!(cpu.unit(cpu.unit_name(units[0]).unwrap()), Some(units[0]));
        let processors: Vec<&str> = cpu.processors().collect();
        text += &format!("{processors:?} {} {} {:?} {:?}\n", cpu.issue_width(), cpu.reorder_buffer(), cpu.protection(), cpu.latency_bound());
        for opcode in family.opcodes() {
            let known: Instruction<'_> = opcode.with(&Facts);
            let names: Vec<&str> = family.operand_names(known.opcode()).collect();
            text += &format!("{:?} {names:?} {} ", family.opcode_name(opcode), cpu.supports(opcode.on(units[0])));
            text += &format!("{:?} {:?} ", cpu.latency(opcode), cpu.latency(opcode.with(&InstructionKind::Slow)));
            text += &format!("{:?} {:?} {:?} ", cpu.micro_ops(known), cpu.reciprocal_throughput(known), cpu.depth(known));
            text += &format!("{:?} {:?} ", cpu.operand_latency(opcode, 0, add, 1), cpu.hold_distance(known, add).map(distance));
            text += &format!("{:?} {:?}", cpu.writes_collide(known, 0, add, 0, 1), cpu.write_collision(known, 0, add, 0));
            for each in [
                cpu.read_after_write(known.on(units[0]), 0, add.with(&[Value::Register(register)]), 1),
                cpu.write_after_read(add, 2, known, 0),
                cpu.write_after_write(known, 0, add, 0),
                cpu.result_latency(known, 0),
                cpu.result_bound(known, 0),
            ] {
                text += &format!(" {}", distance(each));
            }
            let mut hazards = cpu.hazards().strict();
            text += &format!(" {} {:?}", hazards.can_issue(known), hazards.issue(known).map_err(refusal));
            for Claim { instruction, resource, phase, cycles, weak, .. } in hazards.claims() {
                let resource: Resource = resource;
                text += &format!(" {instruction} {:?} {} {phase} {cycles} {weak}", cpu.resource_name(resource), cpu.is_slot(resource));
            }
            text += &format!(" {:?} {:?}", hazards.unit(0).and_then(|unit| cpu.unit_name(unit)), hazards.earliest(known).map_err(refusal));
            hazards.advance();
            hazards.seek(4);
            hazards.clear();
            let packed = cpu.pack([known, known]).map(|it| it.len()).map_err(|(at, why)| (at, refusal(why)));
            text += &format!(" {} {} {packed:?}\n", hazards.cycle(), hazards.is_empty());
        }
        let mut storage = vec![0; cpu.scoreboard_words(8)];
        let _: Option<Hazards<'_, &mut [u64]>> = cpu.hazards_in(&mut storage[..]);
        text += &format!("{:?}\n", cpu.modulo_table::<2>(2).unwrap().insert(0, add, 0).map_err(refusal));
    }
    text
}
