//! Puts a lock's instructions in the place of today's.

use crate::id::{Map, Set};
use crate::source::{Name, Names};
use crate::syntax::ast::Item;

/// Today's registers and types stay unless the lock has their names, since rules may be written for them already.
pub fn replace_instructions(today: Vec<Item>, mut locked: Vec<Item>, names: &Names) -> Vec<Item> {
    let mut declared: Set<Name> = Set::default();
    let mut types: Map<Name, usize> = Map::default();
    for (at, item) in locked.iter().enumerate() {
        match item {
            Item::Registers(line) => declared.extend(line.declared.iter().map(|it| it.name)),
            Item::Class(class) => _ = declared.insert(class.name.name),
            Item::Operand(ty) => _ = types.insert(ty.name.name, at),
            _ => {}
        }
    }
    declared.extend(types.keys());
    for mut item in today {
        match &mut item {
            Item::Instruction(_) => continue,
            Item::Class(class) if declared.contains(&class.name.name) => continue,
            Item::Operand(ty) if declared.contains(&ty.name.name) => {
                // Attributes are timing, so the lock has none.
                if let Some(Item::Operand(own)) = types.get(&ty.name.name).map(|&at| &mut locked[at]) {
                    own.attributes.append(&mut ty.attributes);
                }
                continue;
            }
            Item::Registers(line) => line.declared.retain(|register| !declared.contains(&register.name)),
            Item::Settings(settings) => {
                for setting in settings {
                    let key = names.text(setting.key);
                    let is_locked =
                        ["SchedWrites", "SchedReads", "Instructions", "Predicates"].contains(&key);
                    // The emptied key still marks the target as imported.
                    if is_locked || key.ends_with("Features") {
                        setting.value = crate::model::SettingValue::List(Vec::new());
                    }
                }
            }
            _ => {}
        }
        locked.push(item);
    }
    locked
}
