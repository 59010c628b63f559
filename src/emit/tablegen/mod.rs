//! Scheduling models for unmodified LLVM.

mod authors;
mod cases;
mod class_lists;
mod classes;
mod comments;
mod demands;
mod feature_lists;
mod fusion;
mod helpers;
mod itineraries;
mod labels;
mod late_claims;
mod listing;
mod operands;
mod out_of_order;
mod overlay;
mod predicates;
mod processor;
mod reads;
mod resources;
mod safety;
mod schedule;
mod selection;
mod sharing;
mod stages;
mod statements;
mod target;
mod text;
mod timing;
mod unscheduled;
mod unsupported;

use super::Input;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Map, OrderedMap, Set};
use crate::model::{InstructionId, Settings};
use crate::source::{Name, Span};
use comments::Comments;
use itineraries::Itineraries;
use operands::Layout;
use processor::Form;
use resources::Resources;
use schedule::Schedule;
use selection::Selector;
use sharing::Block;
use target::Records;
use text::Namespace;
use unscheduled::Lacked;

/// The field has 13 bits, and its two largest values mean "invalid" and "variant".
const MOST_MICRO_OPS: i64 = (1 << 13) - 3;
/// An index has 16 bits, and row 0 is taken.
const MOST_ROWS: usize = (1 << 16) - 2;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub standalone: bool,
    pub prefix: String,
    pub llvm: Option<u32>,
    /// Whether CPUs, units, classes and register files keep the description's names.
    pub keep_names: bool,
}

/// A caveat about an output that is right, so that no lint level may make it an error.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub struct Note {
    pub code: &'static str,
    pub message: String,
}

/// What all the CPUs of one output share.
struct Export<'a> {
    input: Input<'a>,
    options: &'a Options,
    out: &'a mut Diagnostics,
    notes: &'a mut Vec<Note>,
    /// How the name of every record that mdlc makes up begins.
    stem: String,
    /// The same with the current CPU's name, which no other output in the target has.
    cpu_stem: String,
    names: Namespace,
    records: Records,
    /// The names of predicates and checks, by their class and fields.
    shared: OrderedMap<(String, Vec<String>), String>,
    rows: Map<Table, usize>,
    selector: Option<Selector<'a>>,
    /// Each CPU starts afresh, since a derived one has its base's statements.
    comments: Comments<'a>,
    /// The instructions that some `InstRW` has.
    listed: Set<InstructionId>,
    /// The names of the target's writes and reads that belong to no model. `None` if they are not known.
    target_classes: Option<Set<Name>>,
}

/// The tables that all of a target's models share, and that LLVM indexes with 16 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    ReadAdvances,
    Latencies,
    ResourceUses,
    Writes,
    VariantClasses,
    Stages,
    OperandCycles,
}

pub fn emit(input: Input, options: &Options, out: &mut Diagnostics, notes: &mut Vec<Note>) -> String {
    if !processor::is_processor_name(&options.prefix) {
        let message =
            format!("the prefix `{}` cannot be part of a processor's name", options.prefix.escape_debug());
        out.push(Diagnostic::unplaced(Code::Export, message).note(processor::PROCESSOR_NAMES));
    }
    let mut names = Namespace::default();
    let records = Records::new(input.model, options.standalone, &mut names);
    let stem = text::sanitized(&format!("{}MDL_", options.prefix));
    let is_after_import = input.model.target.is_imported && !options.standalone;
    let mut export = Export {
        input,
        options,
        out,
        cpu_stem: stem.clone(),
        notes,
        stem,
        names,
        records,
        shared: OrderedMap::default(),
        rows: Map::default(),
        selector: is_after_import.then(|| Selector::new(input.model)),
        listed: Set::default(),
        comments: Comments::new(input.sources),
        target_classes: overlay::all_classes(input.model),
    };
    let layouts = Layout::all(input, is_after_import);

    processor::refuse_namesakes(&mut export);
    let itineraries = Itineraries::new(&mut export, &layouts);

    let mut head = input.banner();
    head += &match options.standalone {
        true => target::standalone(&mut export, &layouts, &itineraries.own_classes),
        false => "// Include this file after the target's own description.\n".to_owned(),
    };
    let mut stubs = None;
    let (mut blocks, mut surroundings) = (Vec::new(), Vec::new());
    let (unscheduled, mut lacked) = (unscheduled::all(&export), Vec::new());
    for &id in input.cpus {
        let (cpu, name) = (&input.model.cpus[id], input.model.cpus[id].machine.name);
        let stem = format!("{}{}", export.stem, input.model.text(name));
        let model = export.described(input.model.text(name), &format!("{stem}_Model"));
        let mut text = format!("\n// cpu {}\n", input.model.text(name));
        export.comments = Comments::new(input.sources);
        text::comments(&mut text, 0, &export.comments.of(name.span));
        text::comments(&mut text, 0, &[String::new()]);
        export.cpu_stem.clone_from(&stem);
        let known = export.shared.len();
        let mut block = Block { model: model.clone(), stem: stem.clone(), ..Block::default() };
        if let Some(entries) = itineraries.cpus.get(&id) {
            block.hardware = out_of_order::queues(&mut export, &cpu.machine, &stem, None);
            let form = Form::Itineraries(itineraries::write(&mut export, id, entries, &stem, &mut text));
            processor::machine_model(&mut export, &cpu.machine, &model, &form, &mut text);
        } else {
            let mut schedule = Schedule::new(&mut export, cpu, &layouts);
            let instructions = schedule.unsupported.extract_if(.., |id| unscheduled.contains(id)).collect();
            lacked.push(Lacked { model: model.clone(), instructions });
            let late_starts = add_schedule(&mut export, &schedule, &mut block);
            if !schedule.times_classes() {
                let stubs = stubs.get_or_insert_with(|| overlay::shared_stubs(&mut export, &stem, &mut text));
                block.rest.extend(stubs.iter().map(|stubs| format!("  defm : {stubs};\n")));
            }
            let form = Form::PerOperand { late_starts };
            processor::machine_model(&mut export, &cpu.machine, &model, &form, &mut text);
        }
        block.rest += &out_of_order::records(&mut export, &cpu.machine, &stem, &layouts);
        safety::check(&mut export, cpu, &layouts);
        export.notes.extend(resources::too_many(input.model.text(name), &block.hardware));
        for ((class, fields), name) in export.shared.iter().skip(known) {
            text::record(&mut text, 0, &format!("{name} : {class}"), fields);
        }
        let mut processors = "\n".to_owned();
        let fusions = fusion::features(&mut export, id, &layouts, &mut processors);
        processor::processors(&mut export, id, &model, &fusions, &mut processors);
        blocks.push(block);
        surroundings.push((text, processors));
    }
    let mut text = String::new();
    for ((before, after), records) in surroundings.into_iter().zip(sharing::texts(&blocks, &mut export.names))
    {
        text.extend([before, records, after]);
    }
    unscheduled::keep_complete(&mut export, &lacked, &mut text);
    head + &helpers::used_in(&text) + &text
}

/// Fills in the resources and the statements. The result says whether any claim starts late.
fn add_schedule(export: &mut Export, schedule: &Schedule, block: &mut Block) -> bool {
    let machine = &schedule.cpu.machine;
    let demands: Vec<_> = schedule.writes.keys().flat_map(|write| &write.usage.demands).collect();
    let resources = Resources::new(export, &block.stem, machine, &demands);
    schedule.count_rows(export, &resources);
    resources.write(export, &mut block.hardware);
    let usable = Some(&resources).filter(|_| !schedule.writes.is_empty());
    block.hardware += &out_of_order::queues(export, machine, &block.stem, usable);
    for name in resources.names() {
        // Of two with one label, the second keeps its name, and so no other CPU shares what uses it.
        block.resources.entry(export.label(name).to_owned()).or_insert(name.to_owned());
    }
    block.statements = listing::statements(export, schedule, &resources);
    demands.iter().flat_map(|demand| resources.uses(demand)).any(|(_, acquire, _)| acquire > 0)
}

impl Export<'_> {
    /// Settings that speak of the target's own records do not apply to a standalone file.
    fn settings<'s>(&self, settings: Settings<'s>) -> Settings<'s> {
        if self.options.standalone { Settings { all: &[], ..settings } } else { settings }
    }

    /// The version to write for: the one asked for, or else the one that the target was imported from.
    fn llvm(&self) -> Option<u32> {
        let imported = self.input.model.target.version.filter(|_| !self.options.standalone);
        self.options.llvm.or(imported.and_then(|version| u32::try_from(version).ok()))
    }

    fn approximate(&mut self, span: Span, cause: &str, instead: &str) {
        self.out.push(
            Diagnostic::new(Code::Approximation, span, cause).note(format!("the output has {instead}")),
        );
    }

    fn refuse(&mut self, span: Span, message: &str, advice: &str) {
        self.out.push(Diagnostic::new(Code::Export, span, message).note(advice));
    }

    fn overflow(&mut self, span: Span, what: &str, most: i64) {
        self.refuse(span, &format!("{what} does not fit in LLVM's tables"), &format!("the limit is {most}"));
    }

    /// Reports the CPU, at `span`, with which a table becomes too long.
    fn add_rows(&mut self, span: Span, table: Table, count: usize) {
        let (what, taken) = match table {
            Table::ReadAdvances => ("read advances", 0),
            Table::Latencies => ("write latencies", 0),
            Table::ResourceUses => ("resource uses", 0),
            Table::Writes => ("writes", 0),
            Table::VariantClasses => ("scheduling classes", self.input.model.classes.len()),
            Table::Stages => ("itinerary stages", 0),
            Table::OperandCycles => ("operand cycles", 0),
        };
        let rows = self.rows.entry(table).or_insert(taken);
        let before = std::mem::replace(rows, *rows + count);
        let passes = |limit| (before..before + count).contains(&limit);
        if passes(MOST_ROWS) {
            let message = format!("with this CPU, the number of {what} does not fit in LLVM's tables");
            let advice =
                format!("it is {}, and the limit is {MOST_ROWS}; `--cpu` selects fewer CPUs", before + count);
            self.refuse(span, &message, &advice);
        } else if passes(MOST_ROWS / 4 * 3) && !self.options.standalone {
            let cause = format!(
                "with this CPU there are {} {what}, and the target's own come on top",
                before + count
            );
            self.approximate(span, &cause, &format!("wrong tables if together they pass {MOST_ROWS}"));
        }
    }

    fn note(&mut self, code: &'static str, message: String) {
        self.notes.push(Note { code, message });
    }

    /// The name of the record for something that the description calls `own`.
    fn described(&mut self, own: &str, made_up: &str) -> String {
        if !self.options.keep_names {
            return self.names.fresh(made_up);
        }
        let kept = text::sanitized(&format!("{}{own}", self.options.prefix));
        if self.keep(&kept) {
            return kept;
        }
        let name = self.names.fresh(made_up);
        self.note("name-taken", format!("`{kept}` is taken in TableGen, so this record is `{name}`"));
        name
    }

    /// Takes one of the description's names, if a record can have it.
    fn keep(&mut self, name: &str) -> bool {
        text::is_identifier(name) && !target::is_reserved(name) && self.names.take(name)
    }

    /// The description's name for one of the CPU's own classes, if its record may have that.
    fn kept_class(&mut self, class: Name) -> Option<String> {
        let is_own = self.target_classes.as_ref().is_some_and(|all| !all.contains(&class));
        let kept = text::sanitized(&format!("{}{}", self.options.prefix, &self.input.model.names[class]));
        (self.options.keep_names && is_own && self.keep(&kept)).then_some(kept)
    }

    /// A resource's name, without what the output has put before it.
    fn label<'n>(&self, name: &'n str) -> &'n str {
        let own = name.strip_prefix(&self.cpu_stem).and_then(|rest| rest.strip_prefix('_'));
        own.or(name.strip_prefix(&text::sanitized(&self.options.prefix))).unwrap_or(name)
    }

    /// The name of a record that belongs to no one CPU. Beside other outputs, it is called after the first.
    fn shared(&mut self, label: &str, class: String, fields: Vec<String>) -> String {
        let stem = if self.options.standalone { self.stem.clone() } else { format!("{}_If_", self.cpu_stem) };
        let name = || self.names.fresh(&format!("{stem}{label}"));
        self.shared.entry((class, fields)).or_insert_with(name).clone()
    }
}
