//! What running code needs: register overlap, instructions' clauses, and an out-of-order core.

use crate::model::{
    Fused, Fusion, Idiom, Machine, Model, Queue, RegisterFile, RegisterId, Traits, effect_names,
};
use serde_json::{Value, json};

pub fn register(model: &Model, id: RegisterId) -> Value {
    let own = &model.register_traits[id];
    let mut object = json!({"name": model.text(model.registers[id])});
    if !own.parts.is_empty() {
        object["parts"] = own.parts.iter().map(|&part| model.text(model.registers[part])).collect();
    }
    for (key, is_set) in [("constant", own.is_constant), ("clearing", own.is_clearing)] {
        if is_set {
            object[key] = true.into();
        }
    }
    object
}

/// The members that clauses add to an instruction, each after a comma.
pub fn traits(traits: &Traits) -> String {
    let mut text = String::new();
    if let Some(effects) = traits.effects {
        text += &format!(", \"effects\": {}", json!(effect_names(effects)));
    }
    if !traits.ties.is_empty() {
        let ties = traits.ties.iter().map(|tie| json!({"result": tie.result, "source": tie.source}));
        text += &format!(", \"ties\": {}", ties.collect::<Value>());
    }
    if !traits.clears.is_empty() {
        text += &format!(", \"clears\": {}", json!(traits.clears));
    }
    if traits.has_variadic_results {
        text += ", \"variadic_results\": true";
    }
    text
}

/// Null for no limit.
fn limit(most: u32) -> Option<u32> {
    (most != 0).then_some(most)
}

pub fn retire(machine: &Machine) -> Value {
    let width = machine.out_of_order.retire.and_then(|retire| limit(retire.width));
    json!({"width": width, "in_flight": machine.micro_ops_in_flight()})
}

pub fn queue(model: &Model, machine: &Machine, queue: Queue) -> Value {
    let kind = queue.kind.map(|kind| model.text(machine.kinds[kind].name));
    json!({"size": limit(queue.size), "unit_kind": kind})
}

pub fn register_file(model: &Model, file: &RegisterFile) -> Value {
    let mut renames = Vec::new();
    for entry in &file.entries {
        let registers = model.members(&entry.registers).iter().map(|&id| model.text(model.registers[id]));
        renames.push(json!({
            "name": model.registers_name(entry.registers),
            "registers": registers.collect::<Value>(),
            "cost": entry.cost,
            "eliminates_moves": entry.eliminates,
        }));
    }
    json!({
        "name": model.text(file.name),
        "size": limit(file.size),
        "renames": renames,
        "moves_per_cycle": limit(file.moves_per_cycle),
        "eliminates_only_zero": file.eliminates_only_zero,
    })
}

pub fn idiom(model: &Model, idiom: &Idiom) -> Value {
    let condition = idiom.condition.as_ref();
    json!({
        "kind": idiom.kind.name(),
        "instruction": model.instruction_name(idiom.instruction),
        "ignores": idiom.ignored(model),
        "when": condition.map(|condition| model.text(condition.name)),
        "test": condition.map(|condition| condition.test.text(model)),
    })
}

pub fn fusion(model: &Model, fusion: &Fusion) -> Value {
    let member = |fused: &Fused| {
        let test = fused.condition.as_ref().map(|condition| condition.test.text(model));
        json!({"instruction": model.instruction_name(fused.instruction), "tied": fused.tied, "test": test})
    };
    let [first, second] = fusion.sides.each_ref().map(|side| side.iter().map(member).collect::<Value>());
    json!({"first": first, "second": second, "feature": fusion.feature.map(|name| model.text(name))})
}
