//! Writes the `llvm { }` block of the instruction file.

use super::code_facts::{Fact, Gathered};
use super::layout::{fill, identifier, quoted, spelled};
use super::processors::features;
use super::records::{Record, Records};
use super::registers::Registers;
use super::schedule;
use super::sets::Sets;
use super::stubs;
use super::targets::{Mapper, Target, Test};
use crate::id::{OrderedMap, OrderedSet, Set};
use std::fmt::{Display, Write};

/// From this version on, `llvm-mc --show-inst` prints the names of registers.
const NAMES_REGISTERS: u32 = 22;

pub struct Source<'a> {
    pub records: &'a Records,
    pub target: &'static Target,
    /// LLVM's major version.
    pub version: Option<u32>,
    pub registers: &'a Registers,
    /// The operand types that stand for an `OptionalDefOperand`, and for a `PredicateOp`.
    pub optional_results: Vec<String>,
    pub conditions: Vec<String>,
    /// Each with its parts.
    pub operand_types: &'a OrderedMap<String, Vec<String>>,
    pub code_facts: Gathered,
}

#[derive(Default)]
struct Block(String);

impl Block {
    fn set(&mut self, key: &str, value: impl Display) {
        _ = writeln!(self.0, "  {key} = {value};");
    }

    /// An empty list is left out.
    fn list<S: AsRef<str>>(&mut self, key: &str, words: impl IntoIterator<Item = S>) {
        let mut words = words.into_iter().peekable();
        if words.peek().is_some() {
            _ = writeln!(self.0, "{}", fill(&format!("  {key} = ["), words, ", ", "];"));
        }
    }

    fn records<'a>(&mut self, key: &str, records: impl IntoIterator<Item = Record<'a>>) {
        self.list(key, records.into_iter().map(|record| spelled(record.name())));
    }

    fn text(self, comment: &str) -> String {
        if self.0.is_empty() { self.0 } else { format!("\n// {comment}\nllvm {{\n{}}}\n", self.0) }
    }
}

pub fn write(source: &Source) -> String {
    let mut assembly = Block::default();
    reading_assembly(source, &mut assembly);
    cpp_names(source, &mut assembly);
    tested_features(source.records, &mut assembly);
    modes(source, &mut assembly);
    tablegen_output(source.records).text("What TableGen output needs to know of the target.")
        + &assembly.text("What `mdlc analyze` needs to know to read the target's assembly.")
        + &running_code(source).text("What the instructions do in running code.")
        + &spellings(source.records)
            .text("How the instructions are spelled, under the features that they need, for `mdlc measure`.")
}

fn spellings(records: &Records) -> Block {
    let mut block = Block::default();
    let table = super::assembly::table(records);
    if !table.is_empty() {
        block.set("Assembly", format!("[{{\n{table}  }}]"));
    }
    block
}

/// By quoted name.
fn processors(records: &Records) -> OrderedMap<String, Record<'_>> {
    let mut processors: OrderedMap<_, _> =
        records.of_class("Processor").map(|processor| (quoted(processor.text("Name")), processor)).collect();
    processors.sort_keys();
    processors
}

fn tablegen_output(records: &Records) -> Block {
    let mut block = Block::default();
    let needed = schedule::needing_definitions(records);
    block.records("SchedWrites", needed.iter().copied().filter(|record| record.is("SchedWrite")));
    block.records("SchedReads", needed.iter().copied().filter(|record| record.is("SchedRead")));
    let needed: Set<Record> = needed.into_iter().collect();
    let is_other =
        |it: &Record| !it.is_anonymous() && !needed.contains(it) && it.record("SchedModel").is_none();
    block.records(
        "OtherReadWrites",
        records.of_class("SchedWrite").chain(records.of_class("SchedRead")).filter(is_other),
    );
    for (multiclass, classes) in stubs::classes(records) {
        block.records(&format!("{multiclass}.Stubs"), classes);
    }
    block.records("SubtargetFeatures", records.of_class("SubtargetFeature"));
    if records.of_class("Fusion").next().is_some() {
        block.set("FusionRecords", true);
    }
    let models = records.of_class("SchedMachineModel");
    let complete: Vec<_> = models.filter(|it| it.flag("CompleteModel") && !it.flag("NoModel")).collect();
    if !complete.is_empty() {
        block.records("CompleteModels", complete);
        block.records("Unscheduled", unscheduled(records));
    }
    excuses(records, &mut block);
    for (name, processor) in processors(records) {
        // This key also says that the processor exists.
        if processor.records("Features").next().is_none() {
            block.set(&format!("{name}.Features"), "[]");
        }
        block.records(&format!("{name}.Features"), processor.records("Features"));
        block.records(&format!("{name}.TuneFeatures"), processor.records("TuneFeatures"));
    }
    let mut classes: OrderedMap<Record, Vec<Record>> = OrderedMap::default();
    for instruction in records.of_class("Instruction") {
        if let Some(class) = instruction.record("Itinerary").filter(|class| class.name() != "NoItinerary") {
            classes.entry(class).or_default().push(instruction);
        }
    }
    for (class, members) in classes.sorted_by(|a, _, b, _| a.name().cmp(b.name())) {
        block.records(&format!("{}.Instructions", identifier(class.name())), members);
    }
    block
}

/// What excuses a complete model from an instruction that lists no write: a flag, or a predicate that the
/// model has among its `UnsupportedFeatures`.
fn excuses(records: &Records, block: &mut Block) {
    let lists_no_write = |it: &Record| !it.records("SchedRW").any(|item| item.is("SchedWrite"));
    let (flagged, others): (Vec<_>, Vec<_>) =
        records.of_class("Instruction").filter(lists_no_write).partition(|it| it.flag("hasNoSchedulingInfo"));
    block.records("NoSchedulingInfo", flagged);
    block.records("Predicates", records.of_class("Predicate").filter(|it| !it.is_anonymous()));
    let mut guarded: OrderedMap<&str, OrderedSet<Record>> = OrderedMap::default();
    for instruction in others {
        for predicate in instruction.records("Predicates").filter(|it| !it.is_anonymous()) {
            guarded.entry(predicate.name()).or_default().insert(instruction);
        }
    }
    guarded.sort_keys();
    for (predicate, instructions) in guarded {
        block.records(&format!("{}.Guards", spelled(predicate)), instructions);
    }
}

/// The instructions with no scheduling class. LLVM's complete models are excused from them only until
/// some `InstRW` gives them one.
fn unscheduled(records: &Records) -> Vec<Record<'_>> {
    let mut sets = Sets::new(records);
    let lists = records.of_class("InstRW").filter(|&it| stubs::multiclass_of(it).is_none());
    let listed: Set<_> = lists.flat_map(|it| sets.members(it).unwrap_or_default()).collect();
    let has_class = |instruction: &Record| {
        !instruction.list("SchedRW").is_empty()
            || instruction.record("Itinerary").is_some_and(|class| class.name() != "NoItinerary")
            || listed.contains(instruction.name())
    };
    records.of_class("Instruction").filter(|it| !has_class(it) && !it.flag("hasNoSchedulingInfo")).collect()
}

fn reading_assembly(source: &Source, block: &mut Block) {
    if let Some(version) = source.version {
        block.set("Version", version);
    }
    if let Some(triple) = source.target.triple {
        block.set("Triple", quoted(triple));
    }
    for (name, processor) in processors(source.records) {
        let features = features(processor);
        let has = |wanted| features.iter().any(|feature| feature.name() == wanted);
        // A feature that this version of LLVM does not have tells nothing.
        let mut others =
            source.target.other_triples.iter().filter(|it| source.records.named(it.feature).is_some());
        if let Some(other) = others.find(|other| has(other.feature) == other.has) {
            block.set(&format!("{name}.Triple"), quoted(other.triple));
        }
    }
    let aliases = source.records.of_class("ProcessorAlias");
    let mut aliases: OrderedMap<_, _> =
        aliases.map(|alias| (alias.text("Name"), alias.text("Alias"))).collect();
    aliases.sort_keys();
    for (alias, processor) in aliases {
        block.set(&format!("{}.AliasOf", quoted(alias)), quoted(processor));
    }
    if source.version.is_none_or(|version| version < NAMES_REGISTERS) {
        block.list("RegisterNumbers", source.registers.numbered(source.target));
    }
    block.list("OptionalResults", &source.optional_results);
    let is_declared = |name: &&str| source.records.named(name).is_some();
    block.list("ConditionClasses", source.target.condition_class.filter(is_declared));
    block.list("ProgramCounters", source.target.program_counter.filter(is_declared));
    block.list("SharedBits", source.registers.shared_bits());
    let is_undeclared =
        |it: &Record| !it.flag("variadicOpsAreDefs") && source.target.has_variadic_results(*it);
    block.records("UndeclaredResults", source.records.of_class("Instruction").filter(is_undeclared));
}

/// For each feature that a predicate tests or that fuses: its name for `--mattr`, and the processors that have it.
fn tested_features(records: &Records, block: &mut Block) {
    let tested = records.of_class("FeatureSchedPredicate").filter_map(|it| it.record("Feature"));
    for feature in tested.chain(super::fusions::features(records)).collect::<OrderedSet<_>>() {
        let name = spelled(feature.name());
        block.set(&format!("{name}.Attribute"), quoted(feature.text("Name")));
        let mut having = processors(records);
        having.retain(|_, processor| features(*processor).contains(&feature));
        block.list(&format!("{name}.Processors"), having.keys());
    }
}

/// What the constants and functions that predicates name stand for.
fn cpp_names(source: &Source, block: &mut Block) {
    let key = |name: &str, key: &str| format!("{}.{key}", quoted(name));
    for constants in source.target.constants {
        for (value, name) in constants.names.split(' ').enumerate() {
            block.set(&key(&[constants.prefix, name].concat(), "Value"), value);
        }
    }
    for &Mapper { name, shift, mask, flip, offset } in source.target.mappers {
        block.set(&key(name, "Shift"), shift);
        block.set(&key(name, "Mask"), mask);
        for (part, value) in [("Flip", flip), ("Offset", offset)] {
            if value != 0 {
                block.set(&key(name, part), value);
            }
        }
    }
    for function in source.target.functions {
        let key = |part| key(function.name, part);
        match function.holds_if {
            Test::Prefix(prefix) => block.set(&key("Prefix"), quoted(prefix)),
            Test::AnyOperandIn(classes) => block.list(&key("AnyOperandIn"), classes),
            Test::OptionalResultIn(registers) => block.list(&key("OptionalResultIn"), registers),
            Test::FirstRegisterRepeats(from) => block.set(&key("FirstRegisterRepeats"), from),
            Test::ConditionIsNot(value) => {
                block.list(&key("OperandOfType"), &source.conditions);
                block.set(&key("Unless"), value);
            }
        }
    }
}

fn modes(source: &Source, block: &mut Block) {
    let Some(modes) = &source.target.modes else { return };
    for (setter, operand) in modes.setters.iter().filter(|(setter, _)| source.records.named(setter).is_some())
    {
        block.set(&format!("{setter}.SetsMode"), operand);
    }
    for (comment, values) in modes.comments {
        block.list(&format!("{}.Comment", quoted(comment)), *values);
    }
    for timed in (modes.pseudos)(source.records, source.version) {
        for (key, pseudos) in [("TimedAs", Some(timed.pseudos)), ("McaTimedAs", timed.of_llvm_mca)] {
            let names = pseudos.iter().flatten().map(|pseudo| pseudo.map_or("__".into(), identifier));
            block.list(&format!("{}.{key}", identifier(timed.instruction)), names);
        }
    }
}

fn running_code(source: &Source) -> Block {
    let Source { records, target, .. } = *source;
    let mut block = Block::default();
    block.set("Reorderable", !target.has_unstated_hazards);
    block.records("Artificial", records.of_class("Register").filter(|it| it.flag("isArtificial")));
    block.list("Covered", source.registers.covered());
    if let Some((register, letters)) = target.flags.filter(|it| records.named(it.0).is_some()) {
        block.set(&format!("{register}.Flags"), quoted(letters));
    }
    block.list("Stack", target.stack.iter().filter(|name| records.named(name).is_some()));
    for (name, parts) in source.operand_types.iter().filter(|(_, parts)| !parts.is_empty()) {
        if let Some(address) = (target.address)(name, parts.len()) {
            block.set(&format!("{name}.Address"), quoted(&address));
        }
    }
    for ((key, fact), instructions) in &source.code_facts.0 {
        let owner = match &instructions[..] {
            [only] => only.clone(),
            _ => quoted(&format!("{key} of {}", instructions[0])),
        };
        match fact {
            Fact::Number(number) => block.set(&format!("{owner}.{key}"), number),
            Fact::Text(text) => block.set(&format!("{owner}.{key}"), quoted(text)),
            Fact::List(items) => block.list(&format!("{owner}.{key}"), items.iter().map(|it| quoted(it))),
        }
        if instructions.len() > 1 {
            block.list(&format!("{owner}.For"), instructions);
        }
    }
    block
}
