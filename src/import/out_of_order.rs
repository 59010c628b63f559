//! Writes what a model says of its core besides units: retirement, queues, register files and idioms.

use super::Losses;
use super::layout::{WIDTH, fill, identifier};
use super::predicates::Predicates;
use super::records::Record;
use super::timing::Cpu;
use crate::id::{OrderedMap, Set};
use crate::model::{Direction, InstructionId};
use crate::resolve::Program;

/// Each kind of idiom, by the function that LLVM generates for it.
const IDIOMS: [(&str, &str); 3] =
    [("isZeroIdiom", "zero"), ("isDependencyBreaking", "independent"), ("isOptimizableRegisterMove", "move")];

pub struct Writer<'a, 'b> {
    /// The instruction file, compiled.
    pub program: &'b Program,
    pub instructions: OrderedMap<Record<'a>, InstructionId>,
    pub predicates: &'b mut Predicates<'a>,
    pub losses: &'b mut Losses,
}

impl<'a> Writer<'a, '_> {
    /// The lines for the CPU's definition.
    pub fn statements(&mut self, cpu: &Cpu<'a>) -> String {
        let model = cpu.model;
        let own =
            |class| model.records.of_class(class).filter(move |it| it.record("SchedModel") == Some(model));
        let mut text = String::new();
        if let Some(unit) = own("RetireControlUnit").next() {
            let width = count(unit, "MaxRetirePerCycle");
            text += &match count(unit, "ReorderBufferSize") {
                0 => format!("  retire<{width}>;\n"),
                size => format!("  retire<{width}, {size}>;\n"),
            };
        }
        for (class, keyword) in [("LoadQueue", "load_queue"), ("StoreQueue", "store_queue")] {
            let Some(kind) = own(class).find_map(|queue| queue.record("QueueDescriptor")) else { continue };
            text += &match cpu.units_of(kind) {
                Some(units) => format!("  {keyword} {};\n", identifier(units.name())),
                None => format!("  {keyword}<{}>;\n", count(kind, "BufferSize")),
            };
        }
        text.extend(own("RegisterFile").map(register_file));
        let function = |record: Record<'a>| record.record("Declaration").map_or("", |it| it.text("Name"));
        for (name, kind) in IDIOMS {
            let classes =
                own("STIPredicate").filter(|&it| function(it) == name).flat_map(|it| it.records("Classes"));
            text += &self.idioms(kind, classes);
        }
        for other in own("STIPredicate").filter(|&it| IDIOMS.iter().all(|idiom| idiom.0 != function(it))) {
            self.losses.add::<()>("subtarget predicates that are no idioms", function(other));
        }
        text + &self.fusions(cpu)
    }

    fn idioms(&mut self, kind: &str, classes: impl Iterator<Item = Record<'a>>) -> String {
        let mut text = String::new();
        // In LLVM the first class that lists an opcode decides, even if its predicate fails.
        let mut decided = Set::default();
        for class in classes {
            let mut by_sources: OrderedMap<String, Vec<&str>> = OrderedMap::default();
            for opcode in class.records("Opcodes").filter(|&opcode| decided.insert(opcode)) {
                let Some(&id) = self.instructions.get(&opcode) else { continue };
                let sources = if kind == "move" { Some(String::new()) } else { self.sources(class, id) };
                match sources {
                    Some(sources) => {
                        by_sources.entry(sources).or_default().push(self.program.instruction_name(id))
                    }
                    None => {
                        self.losses.add("idioms that ignore only operands that are not there", opcode.name())
                    }
                }
            }
            let Some(first) = by_sources.values().next().map(|names| names[0]) else { continue };
            let predicate = class.record("Predicate").map(|test| self.predicates.name(test, first));
            let tail = match predicate.as_deref() {
                None | Some("TruePred") => ";\n".to_owned(),
                Some(name) => format!(" if {name};\n"),
            };
            for (sources, names) in by_sources {
                text += &fill(&format!("  idiom {kind}{sources} "), names, ", ", &tail);
            }
        }
        text
    }

    /// The list after the idiom's kind, which is empty for all sources. LLVM counts immediates too.
    fn sources(&self, class: Record, id: InstructionId) -> Option<String> {
        if class.list("OperandIndices").is_empty() {
            return Some(String::new());
        }
        let inputs = self.program.shape_of(id).leaves.iter().filter(|leaf| leaf.direction == Direction::In);
        let mut names = Vec::new();
        for (number, leaf) in (0..).zip(inputs) {
            if class.numbers("OperandIndices").any(|listed| listed == number) {
                names.push(&self.program.names[leaf.path]);
            }
        }
        if names.is_empty() { None } else { Some(format!("({})", names.join(", "))) }
    }
}

fn count(record: Record, field: &str) -> i64 {
    record.number(field).unwrap_or(0).max(0)
}

/// `<n>`, or nothing where 0 stands for no limit.
fn limit(record: Record, field: &str) -> String {
    match count(record, field) {
        0 => String::new(),
        limit => format!("<{limit}>"),
    }
}

fn register_file(file: Record) -> String {
    let mut costs = file.numbers("RegCosts");
    let mut allowed = file.numbers("AllowMoveElimination");
    let mut renamed = Vec::new();
    let mut eliminated = Vec::new();
    for class in file.records("RegClasses") {
        let name = identifier(class.name());
        renamed.push(match costs.next().unwrap_or(1) {
            1 => name.to_string(),
            cost => format!("{name}({cost})"),
        });
        if allowed.next().is_some_and(|bit| bit != 0) {
            eliminated.push(name);
        }
    }
    let mut lists = Vec::new();
    if !renamed.is_empty() {
        lists.push(format!("rename {};", renamed.join(", ")));
    }
    if !eliminated.is_empty() {
        let verb = if file.flag("AllowZeroMoveEliminationOnly") { "eliminate_zero" } else { "eliminate" };
        lists.push(format!("{verb}{} {};", limit(file, "MaxMovesEliminatedPerCycle"), eliminated.join(", ")));
    }
    let head = format!("  register_file {}{}", identifier(file.name()), limit(file, "NumPhysRegs"));
    let line = format!("{head} {{ {} }}\n", lists.join(" "));
    if line.len() <= WIDTH { line } else { format!("{head} {{\n    {}\n  }}\n", lists.join("\n    ")) }
}
