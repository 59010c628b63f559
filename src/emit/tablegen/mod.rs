//! Scheduling models for unmodified LLVM.

mod cases;
mod demands;
mod operands;
mod predicates;
mod processor;
mod reads;
mod resources;
mod schedule;
mod target;
mod text;
mod timing;

use super::Input;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{IdVec, OrderedMap};
use crate::source::Span;
use operands::Layout;
use schedule::Schedule;
use target::Records;
use text::Namespace;

/// The field has 13 bits, and its two largest values mean "invalid" and "variant".
const MOST_MICRO_OPS: i64 = (1 << 13) - 3;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub standalone: bool,
    pub prefix: String,
    pub llvm: Option<u32>,
}

/// What all the CPUs of one output share.
struct Export<'a> {
    input: Input<'a>,
    options: &'a Options,
    out: &'a mut Diagnostics,
    /// How the name of every record that mdlc makes up begins.
    stem: String,
    names: Namespace,
    records: Records,
    /// The names of predicates and checks, by their class and fields.
    shared: OrderedMap<(String, Vec<String>), String>,
}

pub fn emit(input: Input, options: &Options, out: &mut Diagnostics) -> String {
    if !processor::is_processor_name(&options.prefix) {
        let message =
            format!("the prefix `{}` cannot be part of a processor's name", options.prefix.escape_debug());
        out.push(Diagnostic::unplaced(Code::Export, message).note(processor::PROCESSOR_NAMES));
    }
    let mut names = Namespace::default();
    let records = Records::new(input.program, options.standalone, &mut names);
    let stem = text::sanitized(&format!("{}MDL_", options.prefix));
    let mut export = Export { input, options, out, stem, names, records, shared: OrderedMap::default() };
    let layouts: IdVec<_, _> =
        input.model.ties.classes.ids().map(|class| Layout::new(input, class)).collect();

    let mut text = input.banner();
    text += &match options.standalone {
        true => target::standalone(&mut export, &layouts),
        false => "// Include this file after the target's own description.\n".to_owned(),
    };
    let mut advance_entries = 0;
    for &id in input.cpus {
        let (cpu, name) = (&input.model.cpus[id], input.program.cpus[id].name);
        let stem = format!("{}{}", export.stem, input.program.text(name));
        let model = export.names.fresh(&format!("{stem}_Model"));
        let known = export.shared.len();
        let schedule = Schedule::new(&mut export, cpu, &layouts);
        advance_entries += schedule.advance_entries();
        if advance_entries >= u16::MAX.into() {
            export.overflow(name.span, "with this CPU, the number of read advances", i64::from(u16::MAX) - 1);
            break;
        }
        let (records, late_starts) = schedule.text(&mut export, &stem);

        text += &format!("\n// cpu {}, {}\n\n", input.program.text(name), export.place(name.span));
        processor::machine_model(&mut export, &cpu.machine, &model, late_starts, &mut text);
        for ((class, fields), name) in export.shared.iter().skip(known) {
            text::record(&mut text, 0, &format!("{name} : {class}"), fields);
        }
        if !records.is_empty() {
            text += &format!("\nlet SchedModel = {model} in {{\n{records}}}\n");
        }
        text.push('\n');
        processor::processors(&mut export, id, &model, &mut text);
    }
    text
}

impl Export<'_> {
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

    /// `file:line`, without the folder.
    fn place(&self, span: Span) -> String {
        let file = &self.input.sources[span.file];
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        format!("{}:{}", name.escape_debug(), file.line_index(span.start) + 1)
    }

    /// The name of a record that belongs to no one CPU.
    fn shared(&mut self, label: &str, class: String, fields: Vec<String>) -> String {
        let name = || self.names.fresh(&format!("{}{label}", self.stem));
        self.shared.entry((class, fields)).or_insert_with(name).clone()
    }
}
