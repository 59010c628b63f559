//! The model as JSON, one instruction a line. `docs/json.md` describes the format.
//!
//! serde writes every value; this file only puts the lines round them.

mod behavior;
mod facts;
mod stream;

use super::Input;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::model::{CpuId, Direction, KindId, Machine, Model, SettingValue, Settings, Shape};
use crate::runtime::{self, Opcode};
use behavior::Behavior;
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};
use stream::{Capped, List};

pub(super) const START: &str = r#"{"format": 1, "generator": "mdlc","#;

/// Fails with `FileTooLarge` at the limit, by when a part may have been written.
pub fn write(input: Input, out: &mut dyn Write) -> io::Result<()> {
    if least_length(input) > limits::JSON_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let out = Capped { inner: io::BufWriter::with_capacity(1 << 16, out), left: limits::JSON_BYTES };
    let mut document = Document { model: input.model, out };
    document.write(input)?;
    document.out.flush()
}

/// The whole text, or `None` if it is too large.
pub fn emit(input: Input) -> Option<String> {
    let mut bytes = Vec::new();
    write(input, &mut bytes).ok()?;
    String::from_utf8(bytes).ok()
}

pub fn too_large() -> Diagnostic {
    let message = format!("the JSON would be too large; the limit is {} MiB", limits::JSON_BYTES >> 20);
    Diagnostic::unplaced(Code::Limit, message)
}

/// A quick lower bound on the length, so that most outputs that cannot fit are never begun.
fn least_length(Input { model, cpus, .. }: Input) -> usize {
    /// No instruction, behavior, operand or `fus` entry is shorter.
    const ENTRY: usize = 45;
    let mut entries = 0;
    for &cpu in cpus {
        for (id, class) in model.classes.entries() {
            let own =
                model.cpus[cpu].behaviors_of(id).map(|one| 1 + one.body.accesses.len() + one.body.fus.len());
            entries += class.members.len() * (1 + own.sum::<usize>());
        }
    }
    ENTRY * entries
}

struct Document<'a, 'w> {
    model: &'a Model,
    out: Capped<io::BufWriter<&'w mut dyn Write>>,
}

impl Document<'_, '_> {
    fn text(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())
    }

    fn value(&mut self, before: &str, value: &impl Serialize) -> io::Result<()> {
        self.text(before)?;
        Ok(serde_json::to_writer(&mut self.out, value)?)
    }

    /// Writes a value that recurs, from the text that `cache` keeps of it.
    fn shared(
        &mut self,
        cache: &mut Vec<u8>,
        value: impl FnOnce(&mut Capped<&mut Vec<u8>>) -> serde_json::Result<()>,
    ) -> io::Result<()> {
        if cache.is_empty() {
            value(&mut Capped { inner: cache, left: self.out.left })?;
        }
        self.out.write_all(cache)
    }

    /// Starts the line of an array's element.
    fn line(&mut self, index: u32) -> io::Result<()> {
        self.text(if index == 0 { "\n" } else { ",\n" })
    }

    fn write(&mut self, input: Input) -> io::Result<()> {
        let model = self.model;
        self.text(START)?;
        self.value(" \"family\": ", &model.family.map(|name| model.text(name)))?;
        self.value(",\n\"llvm\": ", &settings(model.target_settings()))?;
        self.text(",\n\"registers\": [")?;
        for id in model.registers.ids() {
            self.line(id.0)?;
            self.value("  ", &facts::register(model, id))?;
        }
        self.text("],\n\"register_classes\": [")?;
        for (id, class) in model.register_classes.entries() {
            let registers: Vec<_> =
                class.members.iter().map(|&member| model.text(model.registers[member])).collect();
            let cpu = class.cpu.map(|cpu| model.cpu_name(cpu));
            self.line(id.0)?;
            self.value("  ", &json!({"name": model.text(class.name), "cpu": cpu, "registers": registers}))?;
        }
        self.text("],\n\"instructions\": [")?;
        let mut operands = model.shapes.map(|_| Vec::new());
        let traits = model.traits.map(facts::traits);
        for (id, instruction) in model.instructions.entries() {
            let shape = &model.shapes[instruction.shape];
            self.line(id.0)?;
            self.value("  {\"name\": ", &model.text(instruction.name))?;
            self.text(", \"operands\": ")?;
            self.shared(&mut operands[instruction.shape], |out| {
                serde_json::to_writer(out, &leaves(model, shape))
            })?;
            self.value(", \"variadic\": ", &shape.variadic)?;
            self.text(&traits[instruction.traits])?;
            if let Some(group) = model.pair_group(id) {
                self.value(", \"pair_group\": ", &group.0)?;
            }
            self.text("}")?;
        }
        self.text("],\n\"cpus\": [")?;
        let queries = runtime::Family { tables: input.tables }.cpus();
        for (index, (&id, queries)) in (0..).zip(input.cpus.iter().zip(queries)) {
            self.line(index)?;
            self.value("{\"name\": ", &model.cpu_name(id))?;
            self.machine(&model.cpus[id].machine)?;
            self.out_of_order(&model.cpus[id].machine)?;
            self.timing(id, queries)?;
            self.text("}")?;
        }
        self.text("]}\n")
    }

    fn member(&mut self, key: &str, value: &impl Serialize) -> io::Result<()> {
        self.value(&format!(",\n \"{key}\": "), value)
    }

    fn machine(&mut self, machine: &Machine) -> io::Result<()> {
        let names = &self.model.names;
        let unit = |id| machine.unit_name(names, id);
        let kind = |id: KindId| names.text(machine.kinds[id].name);
        self.member("first_execute", &machine.first_execute)?;
        self.member("high_latency", &machine.high_latency)?;
        self.member("issue_width", &machine.issue_width)?;
        self.member("llvm", &settings(self.model.cpu_settings(machine.cpu)))?;
        self.member("load_latency", &machine.load_latency)?;
        self.member("processors", &List(machine.processors.iter().map(|&name| names.text(name))))?;
        self.member("reorder_buffer", &machine.reorder_buffer)?;
        let phases = machine.phases.iter().map(|(&name, phase)| {
            json!({"name": names[name], "value": phase.value, "protection": phase.protection.name()})
        });
        self.member("phases", &List(phases))?;
        let slots = machine
            .slots
            .entries()
            .map(|(id, slot)| json!({"name": machine.slot_name(names, id), "phase": slot.phase}));
        self.member("slots", &List(slots))?;
        let units = machine.units.entries().map(|(id, own)| {
            let slots: Vec<_> = own.slots.iter().map(|&slot| machine.slot_name(names, slot)).collect();
            json!({
                "name": unit(id),
                "cluster": own.cluster.map(|cluster| names.text(cluster)),
                "reserved": own.reserved,
                "slots": slots,
                "needs_all_slots": own.needs_all_slots,
            })
        });
        self.member("units", &List(units))?;
        let kinds = machine.kinds.entries().map(|(id, own)| {
            json!({
                "name": kind(id),
                "units": List(own.instances.iter().map(|&id| unit(id))),
                "members": List(own.members.iter().map(|&id| kind(id))),
                "buffer": own.buffer,
                "super": own.parent.map(kind),
            })
        });
        self.member("unit_kinds", &List(kinds))?;
        let resources =
            machine.resources.iter().map(|own| json!({"name": own.full_name(names), "bits": own.bits}));
        self.member("resources", &List(resources))?;
        let forwards = machine.forwards.iter().map(
            |(&(from, to), forward)| json!({"from": unit(from), "to": unit(to), "cycles": forward.cycles}),
        );
        self.member("forwards", &List(forwards))?;
        if machine.pair_distances.is_empty() {
            return Ok(());
        }
        let pairs = machine.pair_distances.iter().map(|(&(hazard, earlier, later), stated)| {
            json!({"kind": hazard.name(), "earlier": earlier.0, "later": later.0, "cycles": stated.cycles})
        });
        self.member("pair_distances", &List(pairs))
    }

    fn out_of_order(&mut self, machine: &Machine) -> io::Result<()> {
        let model = self.model;
        let core = &machine.out_of_order;
        if core.retire.is_some() {
            self.member("retire", &facts::retire(machine))?;
        }
        for (key, queue) in [("load_queue", core.load_queue), ("store_queue", core.store_queue)] {
            if let Some(queue) = queue {
                self.member(key, &facts::queue(model, machine, queue))?;
            }
        }
        if !core.register_files.is_empty() {
            let files = core.register_files.iter().map(|file| facts::register_file(model, file));
            self.member("register_files", &List(files))?;
        }
        if !machine.fusions.is_empty() {
            self.member("fusions", &List(machine.fusions.iter().map(|fusion| facts::fusion(model, fusion))))?;
        }
        if !core.idioms.is_empty() {
            self.member("idioms", &List(core.idioms.iter().map(|idiom| facts::idiom(model, idiom))))?;
        }
        Ok(())
    }

    fn timing(&mut self, id: CpuId, queries: runtime::Cpu) -> io::Result<()> {
        let model = self.model;
        let cpu = &model.cpus[id];
        let latencies = model.classes.map(|class| queries.latency(Opcode(class.members[0].0)));
        let mut texts = cpu.behaviors.map(|_| Vec::new());
        self.text(",\n \"instructions\": [")?;
        for (instruction, &class) in model.class_of.entries() {
            self.line(instruction.0)?;
            self.value("  {\"name\": ", &model.instruction_name(instruction))?;
            self.value(", \"latency\": ", &latencies[class])?;
            self.text(", \"behaviors\": [")?;
            for (index, &behavior) in cpu.row(class).iter().enumerate() {
                let view = Behavior { model, machine: &cpu.machine, behavior: &cpu.behaviors[behavior] };
                self.text(if index == 0 { "" } else { ", " })?;
                self.shared(&mut texts[behavior], |out| serde_json::to_writer(out, &view))?;
            }
            self.text("]}")?;
        }
        self.text("]")
    }
}

fn leaves(model: &Model, shape: &Shape) -> Value {
    let leaves = shape.leaves.iter().map(|leaf| {
        let direction = match leaf.direction {
            Direction::In => Some("in"),
            Direction::Out => Some("out"),
            Direction::Unmarked => None,
        };
        json!({
            "name": model.names[leaf.path],
            "type": model.type_name(leaf.ty),
            "direction": direction,
            "implicit": leaf.is_implicit(),
        })
    });
    leaves.collect()
}

fn settings(Settings { names, all }: Settings) -> Value {
    let mut object = json!({});
    for setting in all {
        let owner = setting.owner.map_or(String::new(), |owner| format!("{}.", names.text(owner)));
        object[owner + names.text(setting.key)] = match &setting.value {
            SettingValue::Number(number) => json!(number),
            SettingValue::Text(text) => json!(names.text(*text)),
            SettingValue::List(list) => list.iter().map(|&name| names.text(name)).collect(),
        };
    }
    object
}
