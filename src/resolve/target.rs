//! What a description says of its target, as opposed to its rules.

use super::Program;
use crate::diagnostic::Diagnostics;
use crate::id::{Map, OrderedSet, Set};
use crate::model::{
    BitField, Feature, Function, InstructionId, Setting, SettingValue, Settings, TargetFacts,
};
use crate::source::{FileId, Ident, Name};
use crate::syntax::ast::LatencyKind;

impl Program {
    /// The files that hold a CPU, a template or a predicate. The others only declare the target.
    pub fn files_with_rules(&self) -> Set<FileId> {
        let latencies = self.latencies.iter().filter(|it| it.kind != LatencyKind::Listed);
        let mut names: Vec<_> = latencies.map(|it| it.header.name).collect();
        names.extend(self.cpus.iter().map(|cpu| cpu.name));
        names.extend(self.templates.iter().map(|it| it.syntax.header.name));
        names.extend(self.predicates.iter().map(|it| it.name).filter(|name| !name.span.range().is_empty()));
        names.into_iter().map(|name| name.span.file).collect()
    }

    /// Such a file is generated, so no fix edits it.
    pub fn only_lists_instructions(&self, file: FileId) -> bool {
        self.instructions.iter().any(|it| it.syntax.name.span.file == file)
            && !self.files_with_rules().contains(&file)
    }

    /// A list in the target's `llvm { }` blocks, or nothing.
    pub fn target_list(&self, key: &str) -> &[Ident] {
        Settings { names: &self.names, all: &self.settings }.get(None, key).map_or(&[], |it| it.value.list())
    }

    /// The records of the target's features. A list imported without `SubtargetFeatures` has only those of its
    /// processors.
    pub fn features(&self) -> OrderedSet<Name> {
        let lists = self.settings.iter().filter(|setting| self.text(setting.key).ends_with("Features"));
        lists.flat_map(|setting| setting.value.list()).map(|it| it.name).collect()
    }

    /// The target's `Predicate` records, by which a CPU's `UnsupportedFeatures` name what it lacks.
    pub fn feature_tests(&self) -> OrderedSet<Name> {
        self.target_list("Predicates").iter().map(|it| it.name).collect()
    }

    /// By the instruction's name.
    pub fn itinerary_classes(&self) -> Map<Name, Name> {
        let mut classes = Map::default();
        for set in self.sets.iter().filter(|set| set.implicit).map(|set| &set.syntax) {
            classes.extend(set.selection.names().map(|member| (member.name, set.name.name)));
        }
        classes
    }
}

/// The settings that change a result, typed. `settings::check` has reported those of the wrong form.
pub(super) fn facts(program: &Program, out: &mut Diagnostics) -> TargetFacts {
    let settings = Settings { names: &program.names, all: &program.settings };
    let list = |key| program.target_list(key).iter().map(|it| it.name).collect();
    let mut facts = TargetFacts {
        is_imported: ["Version", "RegisterNumbers", "SchedWrites"]
            .iter()
            .any(|key| settings.get(None, key).is_some()),
        version: settings.number(None, "Version"),
        triple: settings.get(None, "Triple").and_then(|it| it.value.text()).map(|it| it.name),
        register_numbers: list("RegisterNumbers"),
        optional_results: list("OptionalResults"),
        condition_classes: list("ConditionClasses"),
        program_counters: list("ProgramCounters"),
        shared_bits: list("SharedBits"),
        undeclared_results: list("UndeclaredResults"),
        is_reorderable: settings.number(None, "Reorderable").map(|it| it != 0),
        artificial: list("Artificial"),
        covered: list("Covered").into_iter().collect(),
        ..TargetFacts::default()
    };
    for &name in program.target_list("Stack") {
        match program.registers.find(name.name) {
            Some(register) => facts.stack.push(register),
            None => program.report_unknown(name, "register", program.registers.names(), out),
        }
    }
    for setting in &program.settings {
        add_fact(program, setting, &mut facts, out);
    }
    for cpu in program.cpus.iter() {
        let text = |key| Settings { names: &program.names, all: &cpu.settings }.get(None, key)?.value.text();
        facts.triples.extend(text("Triple").map(|it| (cpu.name.name, it.name)));
        facts.attributes.extend(text("Attributes").map(|it| (cpu.name.name, it.name)));
    }
    facts
}

/// Adds a setting that has an owner. `None` if it is no such fact, or is faulty.
fn add_fact(
    program: &Program,
    setting: &Setting,
    facts: &mut TargetFacts,
    out: &mut Diagnostics,
) -> Option<()> {
    let (owner, value) = (setting.owner?, &setting.value);
    let sibling = |key| Settings { names: &program.names, all: &program.settings }.get(Some(owner.name), key);
    let number = |key| sibling(key)?.value.number(&program.names);
    let names = |value: &SettingValue| value.list().iter().map(|it| it.name).collect();
    let mut function = |test| _ = facts.functions.insert(owner.name, test);
    match program.text(setting.key) {
        "Triple" => _ = facts.triples.insert(owner.name, value.text()?.name),
        "Comment" if !value.list().is_empty() => _ = facts.mode_comments.insert(owner.name, names(value)),
        "AliasOf" => _ = facts.aliases.insert(owner.name, value.text()?.name),
        "Value" => _ = facts.symbols.insert(owner.name, value.number(&program.names)?),
        "Shift" | "Mask" | "Flip" | "Offset" => {
            let [shift, flip, offset] = ["Shift", "Flip", "Offset"].map(|key| number(key).unwrap_or(0));
            facts
                .bit_fields
                .insert(owner.name, BitField { shift, mask: number("Mask").unwrap_or(-1), flip, offset });
        }
        "Prefix" => function(Function::Prefix(value.text()?.name)),
        "AnyOperandIn" => function(Function::AnyOperandIn(names(value))),
        "OptionalResultIn" => function(Function::OptionalResultIn(names(value))),
        "FirstRegisterRepeats" => function(Function::FirstRegisterRepeats(value.number(&program.names)?)),
        "OperandOfType" => {
            function(Function::OperandOfType { types: names(value), unless: number("Unless") })
        }
        "Attribute" => {
            let processors = sibling("Processors").map_or(Vec::new(), |it| names(&it.value));
            facts.features.insert(owner.name, Feature { attribute: value.text()?.name, processors });
        }
        "SetsMode" => {
            let id = instruction(program, owner, out)?;
            facts.mode_setters.insert(id, operand(program, id, value.text()?, out)?);
        }
        "Flags" => match program.registers.find(owner.name) {
            Some(register) => facts.flags = Some((register, value.text()?.name)),
            None => program.report_unknown(owner, "register", program.registers.names(), out),
        },
        key @ ("TimedAs" | "McaTimedAs") if !value.list().is_empty() => {
            let id = instruction(program, owner, out)?;
            let other = |&name: &Ident| {
                if program.text(name) == "__" { Some(id) } else { instruction(program, name, out) }
            };
            let lists = if key == "TimedAs" { &mut facts.timed_as } else { &mut facts.mca_timed_as };
            lists.insert(id, value.list().iter().map(other).collect::<Option<_>>()?);
        }
        _ => {}
    }
    Some(())
}

pub(super) fn instruction(program: &Program, name: Ident, out: &mut Diagnostics) -> Option<InstructionId> {
    let found = program.instructions.find(name.name);
    if found.is_none() {
        program.report_unknown(name, "instruction", program.instructions.names(), out);
    }
    found
}

pub(super) fn operand(
    program: &Program,
    id: InstructionId,
    name: Ident,
    out: &mut Diagnostics,
) -> Option<u32> {
    let shape = program.shape_of(id);
    let found = shape.named(name.name).next().map(|(index, _)| index);
    if found.is_none() {
        let what = format!("operand of `{}` called", program.instruction_name(id));
        program.report_unknown(name, &what, shape.leaves.iter().map(|leaf| leaf.path), out);
    }
    found
}
