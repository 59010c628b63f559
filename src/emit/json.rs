//! The resolved model as JSON, one instruction a line. `docs/json.md` describes the format.

use super::Input;
use crate::id::IdVec;
use crate::resolve::shapes::{Shape, Target};
use crate::resolve::{CpuId, InstructionId, Program};
use crate::runtime::{self, Opcode};
use crate::specialize::machine::Machine;
use crate::specialize::{self, Access, ClaimKind, Phase, Sharing, Take};
use crate::syntax::ast::{Direction, Setting, SettingValue};
use serde::Serialize;
use serde_json::{Value, json};
use std::cell::Cell;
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

/// The bytes that the output may take. Once they are spent, every part is cut short.
struct Room {
    most: usize,
    /// About what the behaviors of the CPU being written take.
    held: Cell<usize>,
}

impl Room {
    fn fits(&self, length: usize) -> bool {
        length.max(self.held.get()) <= self.most
    }

    fn hold(&self, bytes: usize) -> bool {
        self.held.set(self.held.get().saturating_add(bytes));
        self.fits(0)
    }
}

/// Appends `"key": [` and the items, each on a line of its own.
fn lines<T>(
    (out, room): (&mut String, &Room),
    key: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    *out += &format!("\"{key}\": [");
    for (index, item) in items.enumerate() {
        out.push_str(if index == 0 { "\n" } else { ",\n" });
        write(out, item);
        if !room.fits(out.len()) {
            break;
        }
    }
    out.push(']');
}

pub fn emit(input: Input) -> String {
    emit_within(input, usize::MAX).expect("no string is longer")
}

/// `None` if the text would take more than `most` bytes.
pub fn emit_within(input: Input, most: usize) -> Option<String> {
    if least_length(input) > most {
        return None;
    }
    let room = &Room { most, held: Cell::new(0) };
    let program = input.program;
    let family = text(&program.family.map(|name| program.text(name)));
    let mut out =
        format!("{START} \"family\": {family},\n\"llvm\": {},\n", settings(program, &program.settings));
    lines((&mut out, room), "register_classes", program.classes.iter(), |out, class| {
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
    lines((&mut out, room), "instructions", program.instructions.entries(), |out, (id, instruction)| {
        *out += &format!(
            "  {{\"name\": {}, {}}}",
            text(&program.instruction_name(id)),
            shapes[instruction.shape]
        );
    });
    out.push_str(",\n");
    let names = program.instructions.ids().map(|id| text(&program.instruction_name(id))).collect();
    let queries = runtime::Family { tables: input.tables }.cpus();
    lines((&mut out, room), "cpus", input.cpus.iter().zip(queries), |out, (&id, queries)| {
        cpu(input, id, queries, &names, out, room)
    });
    room.fits(out.len()).then(|| out + "}\n")
}

/// A quick lower bound on the length, so that most outputs that cannot fit are never begun.
fn least_length(Input { model, cpus, .. }: Input) -> usize {
    /// No instruction, behavior, operand or `fus` entry is shorter.
    const ENTRY: usize = 45;
    let entries = cpus.iter().map(|&id| &model.cpus[id]).flat_map(|cpu| {
        model.ties.classes.entries().map(move |(id, class)| {
            let own = cpu.behaviors_of(id).map(|one| 1 + one.body.accesses.len() + one.body.fus.len());
            class.members.len() * (1 + own.sum::<usize>())
        })
    });
    ENTRY * entries.sum::<usize>()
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

fn cpu(
    Input { program, model, .. }: Input,
    id: CpuId,
    queries: runtime::Cpu,
    names: &IdVec<InstructionId, String>,
    out: &mut String,
    room: &Room,
) {
    let cpu = &model.cpus[id];
    *out += &format!("{{\"name\": {},\n", text(&program.cpu_name(id)));
    machine(program, &cpu.machine, out, room);
    room.held.set(room.held.get().max(out.len()));
    let before = room.held.get();
    let behaviors = cpu.behaviors.map(|behavior| {
        text(&self::behavior(
            program,
            cpu,
            &program.shapes[model.ties.classes[behavior.class].shape],
            behavior,
            room,
        ))
    });
    if !room.fits(0) {
        return;
    }
    room.held.set(before);
    let latencies = model.ties.classes.map(|class| text(&queries.latency(Opcode(class.members[0].0))));
    out.push(' ');
    lines((out, room), "instructions", program.instructions.ids(), |out, instruction| {
        let class = model.class_of(instruction);
        out.extend([
            "  {\"name\": ",
            &names[instruction],
            ", \"latency\": ",
            &latencies[class],
            ", \"behaviors\": [",
        ]);
        for (index, &behavior) in cpu.row(class).iter().enumerate() {
            out.extend([if index == 0 { "" } else { ", " }, &behaviors[behavior]]);
        }
        out.push_str("]}");
    });
    out.push('}');
}

fn machine(program: &Program, machine: &Machine, out: &mut String, room: &Room) {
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
    let figures = json!({
        "processors": program.processors(machine.cpu).iter().map(|&name| program.text(name)).collect::<Value>(),
        "first_execute": machine.first_execute,
        "load_latency": machine.load_latency,
        "high_latency": machine.high_latency,
        "issue_width": machine.issue_width,
        "reorder_buffer": machine.reorder_buffer,
        "llvm": settings(program, &program.cpus[machine.cpu].settings),
    });
    for (key, value) in figures.as_object().into_iter().flatten() {
        *out += &format!(" \"{key}\": {value},\n");
    }
    // One item at a time: a `Value` is many times the size of its text.
    let mut list = |key: &str, items: &mut dyn Iterator<Item = Value>| {
        *out += &format!(" \"{key}\": [");
        for (index, item) in items.enumerate() {
            if !room.fits(out.len()) {
                break;
            }
            out.extend([if index == 0 { "" } else { "," }, &text(&item)]);
        }
        out.push_str("],\n");
    };
    list("phases", &mut { phases });
    list("slots", &mut { slots });
    list("units", &mut { units });
    list("unit_kinds", &mut { kinds });
    list("resources", &mut { resources });
    list("forwards", &mut { forwards });
}

fn behavior<'a>(
    program: &'a Program,
    cpu: &'a specialize::Cpu,
    shape: &Shape,
    behavior: &'a specialize::Behavior,
    room: &Room,
) -> Behavior<'a> {
    let (machine, instance) = (&cpu.machine, &cpu.instances[behavior.instance]);
    let mut json = Behavior {
        unit: instance.unit().map(|unit| machine.unit_name(program, unit)),
        subunit: instance.site.subunit.map(|subunit| program.subunit_name(subunit)),
        ..Behavior::default()
    };
    if !room.fits(0) {
        return json;
    }
    behavior.body.walk_conditions(program, None, &mut |body, when| {
        if !room.hold(footprint(program, shape, machine, body, when.map_or(0, str::len))) {
            return;
        }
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
    if room.fits(0) { json } else { Behavior::default() }
}

/// About how much memory a body's own entries take on their way to text.
fn footprint(
    program: &Program,
    shape: &Shape,
    machine: &Machine,
    body: &specialize::Body,
    when: usize,
) -> usize {
    const ENTRY: usize = 400;
    const NAME: usize = 100;
    let entries = body.accesses.len() + body.claims.len() + body.constraints.len();
    let entries = entries + body.fus.iter().map(|fus| fus.items.len().max(1)).sum::<usize>();
    let path = shape.leaves.iter().map(|leaf| program.names[leaf.path].len()).max().unwrap_or(0);
    let members = body.claims.iter().map(|claim| {
        let name =
            claim.members.first().map_or(0, |&first| machine.resources[first].full_name(program).len());
        claim.members.len() * (NAME + 2 * name)
    });
    when + entries * (ENTRY + 2 * (when + path)) + members.sum::<usize>()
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
