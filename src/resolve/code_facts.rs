//! Reads the settings that say what instructions do in running code.
//!
//! Such a setting belongs to one instruction, or to a name whose `For` lists several.

use super::Program;
use super::sums::{Operands, bit_range, formula, split_tests};
use super::target::{instruction, operand};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::model::{
    CodeFacts, CounterWait, Direction, Gives, Hidden, HiddenRegister, InstructionId, RegisterGroup, Setting,
    Shape, TargetFacts,
};
use crate::source::{Ident, Name};

const KEYS: [&str; 19] = [
    "Address",
    "PairStride",
    "Gives",
    "BaseUpdate",
    "AlsoReads",
    "AlsoWrites",
    "Pushes",
    "Pops",
    "Exchanges",
    "FreeResult",
    "Groups",
    "WritesFlags",
    "ReadsFlags",
    "Condition",
    "Pins",
    "DelaySlot",
    "Links",
    "Counts",
    "Waits",
];
const LARGEST_GROUP: u8 = 64;

pub(super) fn add(program: &Program, facts: &mut TargetFacts, out: &mut Diagnostics) {
    let owned = || program.settings.iter().filter_map(|setting| Some((setting.owner?, setting)));
    let lists = owned().filter(|(_, setting)| program.text(setting.key) == "For");
    let lists: Map<Name, &[Ident]> =
        lists.map(|(owner, setting)| (owner.name, setting.value.list())).collect();
    for (owner, setting) in owned().filter(|(_, setting)| KEYS.contains(&program.text(setting.key))) {
        let mut fault = None;
        let is_type = program.operand_types.find(owner.name).is_some() && !lists.contains_key(&owner.name);
        if is_type && program.text(setting.key) == "Address" {
            let part =
                |number: &str| number.parse().map_err(|_| format!("`${number}` is not the number of a part"));
            let text = setting.value.text().map_or("", |it| program.text(it));
            fault = formula(text, &part).map(|sum| facts.address_types.insert(owner.name, sum)).err();
        } else {
            for &name in lists.get(&owner.name).copied().unwrap_or(&[owner]) {
                let Some(id) = instruction(program, name, out) else { continue };
                let outcome = apply(program, setting, id, facts.code.entry(id).or_default(), out);
                fault = fault.or(outcome.err());
            }
        }
        out.extend(fault.map(|fault| Diagnostic::new(Code::Setting, setting.span, fault)));
    }
}

impl Program {
    /// Where those settings may name an instruction.
    pub fn described_instructions(&self) -> Vec<Ident> {
        let mut names = Vec::new();
        for setting in &self.settings {
            match self.text(setting.key) {
                "For" => names.extend(setting.value.list()),
                key if KEYS.contains(&key) => names.extend(setting.owner),
                _ => {}
            }
        }
        names
    }
}

/// `settings::check` has reported a value of the wrong kind.
fn apply(
    program: &Program,
    setting: &Setting,
    id: InstructionId,
    facts: &mut CodeFacts,
    out: &mut Diagnostics,
) -> Result<(), String> {
    let value = &setting.value;
    let text = value.text().map_or("", |it| program.text(it));
    let number = value.number(&program.names);
    let count = number.map(|count| count.clamp(0, u32::MAX.into()) as u32);
    let items = || value.list().iter().map(|&it| program.text(it));
    let find = |name: &str, is_result: bool| {
        leaf(program, program.shape_of(id), name, is_result).ok_or_else(|| {
            let role = if is_result { "result" } else { "operand" };
            format!("`{}` has no {role} `{}`", program.instruction_name(id), name.escape_debug())
        })
    };
    let source = |name: &str| find(name, false);
    match program.text(setting.key) {
        "Address" => facts.address = Some(formula(text, &source)?),
        "PairStride" => facts.pair_stride = number,
        "Gives" => {
            let (text, tests) = split_tests(text, &source)?;
            let (result, sum) = text.split_once('=').ok_or("`Gives` takes a text such as `$d = $a + 4`")?;
            let result = find(result.trim().trim_start_matches('$'), true)?;
            facts.gives = Some(Gives { result, sum: formula(sum, &source)?, tests });
        }
        "BaseUpdate" => {
            let operands = items().enumerate().map(|(place, name)| find(name, place == 0));
            facts.base_update = operands.collect::<Result<_, _>>()?;
        }
        key @ ("AlsoReads" | "AlsoWrites") => {
            let all = if key == "AlsoReads" { &mut facts.also_reads } else { &mut facts.also_writes };
            for item in items() {
                all.push(hidden(program, item, &source)?);
            }
        }
        "Pushes" => facts.pushes = count.unwrap_or(0),
        "Pops" => facts.pops = count.unwrap_or(0),
        "Exchanges" => facts.exchanges = number.is_some_and(|it| it != 0),
        "FreeResult" => facts.free_result = Some(find(text, true)?),
        "Groups" => {
            for item in items() {
                let (name, sizes) = item.split_once(':').ok_or("a group is a text such as `vd: 1 2 4 8`")?;
                let size = |it: &str| it.parse().ok().filter(|size| (1..=LARGEST_GROUP).contains(size));
                let sizes: Option<Vec<u8>> = sizes.split_whitespace().map(size).collect();
                let sizes = sizes.filter(|all| !all.is_empty());
                let sizes =
                    sizes.ok_or_else(|| format!("a group has from 1 to {LARGEST_GROUP} registers"))?;
                facts.groups.push(RegisterGroup { operand: source(name.trim())?, sizes: sizes.into() });
            }
        }
        "WritesFlags" => facts.written_flags = value.text().map(|it| it.name),
        "ReadsFlags" => facts.read_flags = value.list().iter().map(|it| it.name).collect(),
        "Condition" => facts.condition = value.text().and_then(|name| operand(program, id, name, out)),
        "Pins" => facts.pins = count,
        "DelaySlot" => facts.has_delay_slot = number.is_some_and(|it| it != 0),
        "Links" => facts.links = number.is_some_and(|it| it != 0),
        "Counts" => facts.counters = value.list().iter().map(|it| it.name).collect(),
        _ => {
            let waits: Option<_> = items().map(counter_wait).collect();
            facts.waits = waits.ok_or("a wait is a text such as `loads: 0-3 14-15`, with bits below 32")?;
        }
    }
    Ok(())
}

/// Of an implicit result and source with one name, the one that is asked for.
fn leaf(program: &Program, shape: &Shape, name: &str, is_result: bool) -> Option<u32> {
    let named = shape.named(program.names.find(name)?);
    let fitting = named.clone().find(|(_, leaf)| (leaf.direction == Direction::Out) == is_result);
    fitting.or(named.clone().next()).map(|(index, _)| index)
}

/// `CPSR if $shift[0-2] == 5`, or `$d`.
fn hidden(program: &Program, text: &str, operand: Operands) -> Result<Hidden, String> {
    let (name, tests) = split_tests(text, operand)?;
    let register = match name.strip_prefix('$') {
        Some(name) => HiddenRegister::Operand(operand(name)?),
        None => {
            let found = program.names.find(name).and_then(|name| program.registers.find(name));
            HiddenRegister::Named(
                found.ok_or_else(|| format!("there is no register `{}`", name.escape_debug()))?,
            )
        }
    };
    Ok(Hidden { register, tests })
}

fn counter_wait(text: &str) -> Option<CounterWait> {
    let (counter, ranges) = text.split_once(':')?;
    let bits: Vec<_> = ranges.split_whitespace().map(bit_range).collect::<Option<_>>()?;
    (bits.iter().cloned().flatten().count() <= 32)
        .then(|| CounterWait { counter: counter.trim().into(), bits })
}
