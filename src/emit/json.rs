//! The resolved model as JSON, one instruction a line. `docs/json.md` describes the format.

use super::Input;
use crate::resolve::shapes::{Shape, Target};
use crate::resolve::{CpuId, Program};
use crate::runtime::{self, Opcode};
use crate::specialize::machine::Machine;
use crate::specialize::{self, Access, ClaimKind, Phase, Sharing, Take};
use crate::syntax::ast::{Direction, Setting, SettingValue};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) const START: &str = r#"{"format": 1, "generator": "mdlc","#;

#[derive(Default, Serialize)]
struct Behavior<'a> {
    unit: Option<String>,
    subunit: Option<&'a str>,
    operands: Vec<Operand<'a>>,
    fus: Vec<Busy<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    claims: Vec<Claim>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    constraints: Vec<Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    tests: BTreeMap<&'a str, String>,
}

#[derive(Serialize)]
struct Operand<'a> {
    kind: &'a str,
    operand: String,
    index: Option<u32>,
    phase: Option<i32>,
    when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
    #[serde(skip_serializing_if = "is_protected")]
    protection: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bypass: Option<Value>,
}

#[derive(Serialize)]
struct Busy<'a> {
    unit: Option<&'a str>,
    start: Option<i32>,
    cycles: u32,
    micro_ops: i32,
    when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<&'a str>,
}

#[derive(Serialize)]
struct Claim {
    kind: &'static str,
    resources: Vec<String>,
    take: &'static str,
    phase: Option<i32>,
    cycles: u32,
    index: Option<u32>,
    when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
    #[serde(skip_serializing_if = "is_protected")]
    protection: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sizes: Vec<String>,
    shared: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    masks: Vec<String>,
}

fn is_protected(protection: &&str) -> bool {
    *protection == "protected"
}

fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

fn expression(phase: &Phase) -> Option<String> {
    phase.fixed().is_none().then(|| phase.to_string())
}

/// Appends `"key": [` and the items, each on a line of its own.
fn lines<T>(
    out: &mut String,
    key: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    *out += &format!("\"{key}\": [");
    for (index, item) in items.enumerate() {
        out.push_str(if index == 0 { "\n" } else { ",\n" });
        write(out, item);
    }
    out.push(']');
}

pub fn emit(input: Input) -> String {
    let program = input.program;
    let family = text(&program.family.map(|name| program.text(name)));
    let mut out =
        format!("{START} \"family\": {family},\n\"llvm\": {},\n", settings(program, &program.settings));
    lines(&mut out, "register_classes", program.classes.iter(), |out, class| {
        let registers: Vec<_> =
            class.members.iter().map(|&register| program.text(program.registers[register])).collect();
        *out += &format!(
            "  {}",
            json!({"name": program.text(class.name), "cpu": class.cpu.map(|cpu| program.cpu_name(cpu)), "registers": registers})
        );
    });
    out.push_str(",\n");
    let shapes = program
        .shapes
        .map(|shape| format!("\"operands\": {}, \"variadic\": {}", leaves(program, shape), shape.variadic));
    lines(&mut out, "instructions", program.instructions.entries(), |out, (id, instruction)| {
        *out += &format!(
            "  {{\"name\": {}, {}}}",
            text(&program.instruction_name(id)),
            shapes[instruction.shape]
        );
    });
    out.push_str(",\n");
    let queries = runtime::Family { tables: input.tables }.cpus();
    lines(&mut out, "cpus", input.cpus.iter().zip(queries), |out, (&id, queries)| {
        cpu(input, id, queries, out)
    });
    out + "}\n"
}

fn leaves(program: &Program, shape: &Shape) -> Value {
    let leaves = shape.leaves.iter().map(|leaf| {
        let direction = match leaf.direction {
            Direction::In => Some("in"),
            Direction::Out => Some("out"),
            Direction::Unmarked => None,
        };
        json!({"name": program.names[leaf.path], "type": program.type_name(leaf.ty), "direction": direction, "implicit": leaf.is_implicit()})
    });
    leaves.collect()
}

fn settings(program: &Program, settings: &[Setting]) -> Value {
    let entries = settings.iter().map(|setting| {
        let owner = setting.owner.map_or(String::new(), |owner| format!("{}.", program.text(owner)));
        let value = match &setting.value {
            SettingValue::Number(number) => json!(number),
            SettingValue::Text(text) => json!(program.text(*text)),
            SettingValue::List(names) => names.iter().map(|&name| program.text(name)).collect(),
        };
        (owner + program.text(setting.key), value)
    });
    entries.collect()
}

fn cpu(Input { program, model, .. }: Input, id: CpuId, queries: runtime::Cpu, out: &mut String) {
    let cpu = &model.cpus[id];
    *out += &format!("{{\"name\": {},\n", text(&program.cpu_name(id)));
    for (key, value) in machine(program, &cpu.machine).as_object().into_iter().flatten() {
        *out += &format!(" \"{key}\": {value},\n");
    }
    let behaviors = cpu.behaviors.map(|behavior| {
        text(&self::behavior(
            program,
            cpu,
            &program.shapes[model.ties.classes[behavior.class].shape],
            behavior,
        ))
    });
    let latencies = model.ties.classes.map(|class| text(&queries.latency(Opcode(class.members[0].0))));
    out.push(' ');
    lines(out, "instructions", program.instructions.ids(), |out, instruction| {
        let class = model.class_of(instruction);
        *out += &format!(
            "  {{\"name\": {}, \"latency\": {}, \"behaviors\": [",
            text(&program.instruction_name(instruction)),
            latencies[class]
        );
        for (index, &behavior) in cpu.row(class).iter().enumerate() {
            out.extend([if index == 0 { "" } else { ", " }, &behaviors[behavior]]);
        }
        out.push_str("]}");
    });
    out.push('}');
}

fn machine(program: &Program, machine: &Machine) -> Value {
    let unit = |id| machine.unit_name(program, id);
    let kind = |id: specialize::KindId| program.text(machine.kinds[id].name);
    let phases = machine.phases.iter().map(|(&name, phase)| json!({"name": program.names[name], "value": phase.value, "protection": phase.protection.name()}));
    let slots = machine
        .slots
        .entries()
        .map(|(id, slot)| json!({"name": machine.slot_name(program, id), "phase": slot.phase}));
    let units = machine.units.entries().map(|(id, own)| {
        let slots: Value = own.slots.iter().map(|&slot| machine.slot_name(program, slot)).collect();
        let cluster = own.cluster.map(|cluster| program.text(cluster));
        json!({"name": unit(id), "cluster": cluster, "reserved": own.reserved, "slots": slots, "needs_all_slots": own.needs_all_slots})
    });
    let kinds = machine.kinds.entries().map(|(id, own)| {
        let (units, members): (Value, Value) = (own.instances.iter().map(|&id| unit(id)).collect(), own.members.iter().map(|&id| kind(id)).collect());
        json!({"name": kind(id), "units": units, "members": members, "buffer": own.buffer, "super": own.parent.map(kind)})
    });
    let resources = machine
        .resources
        .iter()
        .map(|resource| json!({"name": resource.full_name(program), "bits": resource.bits}));
    let forwards = machine
        .forwards
        .iter()
        .map(|(&(from, to), forward)| json!({"from": unit(from), "to": unit(to), "cycles": forward.cycles}));
    json!({
        "processors": program.processors(machine.cpu).iter().map(|&name| program.text(name)).collect::<Value>(),
        "first_execute": machine.first_execute,
        "load_latency": machine.load_latency,
        "high_latency": machine.high_latency,
        "issue_width": machine.issue_width,
        "reorder_buffer": machine.reorder_buffer,
        "llvm": settings(program, &program.cpus[machine.cpu].settings),
        "phases": phases.collect::<Value>(),
        "slots": slots.collect::<Value>(),
        "units": units.collect::<Value>(),
        "unit_kinds": kinds.collect::<Value>(),
        "resources": resources.collect::<Value>(),
        "forwards": forwards.collect::<Value>(),
    })
}

fn behavior<'a>(
    program: &'a Program,
    cpu: &'a specialize::Cpu,
    shape: &Shape,
    behavior: &'a specialize::Behavior,
) -> Behavior<'a> {
    let (machine, instance) = (&cpu.machine, &cpu.instances[behavior.instance]);
    let mut json = Behavior {
        unit: instance.unit().map(|unit| machine.unit_name(program, unit)),
        subunit: instance.site.subunit.map(|subunit| program.subunit_name(subunit)),
        ..Behavior::default()
    };
    behavior.body.walk_conditions(program, None, &mut |body, when| {
        let when = || when.map(str::to_owned);
        json.operands.extend(body.accesses.iter().map(|access| operand(program, shape, access, when())));
        json.claims.extend(body.claims.iter().map(|own| claim(program, machine, own, when())));
        for fus in &body.fus {
            let busy = |unit, start: &Phase, cycles, first: bool| Busy {
                unit,
                start: start.fixed(),
                cycles,
                micro_ops: if first { fus.micro_ops } else { 0 },
                when: when(),
                expression: expression(start),
                flags: fus.flags.names().collect(),
            };
            let items = fus.items.iter().enumerate();
            json.fus.extend(items.map(|(index, item)| {
                busy(Some(&program.names[item.name]), &item.start, item.cycles, index == 0)
            }));
            json.fus.extend(
                fus.items.is_empty().then(|| busy(None, &Phase::Fixed(machine.first_execute), 0, true)),
            );
        }
        json.constraints.extend(body.constraints.iter().map(|constraint| {
            let (operand, class) =
                (shape.operand_name(program, constraint.operand), constraint.registers.name(program));
            json!({"operand": operand, "index": constraint.operand, "class": class, "when": when()})
        }));
        let tests = body.choices.iter().flatten().filter_map(|arm| arm.test.as_ref());
        json.tests.extend(tests.map(|(name, test)| (program.text(*name), test.text(program))));
    });
    json
}

fn operand<'a>(
    program: &'a Program,
    shape: &Shape,
    Access { rule, target, phase, protection }: &Access,
    when: Option<String>,
) -> Operand<'a> {
    let (operand, index) = match *target {
        Target::Operand(index) => (shape.operand_name(program, index), Some(index)),
        Target::Surplus(ordinal) => (format!("@{ordinal}"), None),
    };
    let bypass = rule.bypass.as_ref().map(|(tags, cycles)| json!({"from": tags.iter().map(|&tag| program.text(tag)).collect::<Value>(), "cycles": cycles}));
    Operand {
        kind: rule.verb.name(),
        operand,
        index,
        phase: phase.fixed(),
        when,
        expression: expression(phase),
        protection: protection.name(),
        tag: rule.tag.map(|tag| program.text(tag)),
        bypass,
    }
}

fn claim(program: &Program, machine: &Machine, claim: &specialize::Claim, when: Option<String>) -> Claim {
    let texts = |values: &[specialize::AttributeValue]| values.iter().map(ToString::to_string).collect();
    let (take, sizes) = match &claim.take {
        Take::All => ("all", Vec::new()),
        Take::One => ("one", Vec::new()),
        Take::Run { sizes, .. } => ("run", texts(sizes)),
    };
    Claim {
        kind: match claim.kind {
            ClaimKind::Use => "use",
            ClaimKind::Weak => "weak",
            ClaimKind::Hold => "hold",
            ClaimKind::Res => "res",
        },
        resources: claim.members.iter().map(|&member| machine.resources[member].full_name(program)).collect(),
        take,
        phase: claim.phase.fixed(),
        cycles: claim.cycles,
        index: claim.operand,
        when,
        expression: expression(&claim.phase),
        protection: claim.protection.name(),
        sizes,
        shared: claim.sharing != Sharing::Never,
        masks: if let Sharing::Masks(masks) = &claim.sharing { texts(masks) } else { Vec::new() },
    }
}
