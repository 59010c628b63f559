//! Reads a listing: one instruction a line, with its explicit operands in declared order.

use super::line::Line;
use super::program::{Label, Marker, Program, Step, line_span, markers};
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::{Id, OrderedSet};
use crate::limits;
use crate::model::{Leaf, Model, Type};
use crate::runtime::{Register, Value};
use crate::source::{FileId, SourceFile, Span};

/// The instructions of one cycle; none for an idle cycle.
pub type Packet<'m> = Vec<Line<'m>>;

#[derive(Default)]
pub struct Listing<'m> {
    pub packets: Vec<Packet<'m>>,
    /// The labels after the last instruction, a line each.
    pub last_labels: String,
    /// Where each idle cycle stands in the file.
    pub idle_offsets: Vec<u32>,
}

struct Reader<'a, 'm> {
    model: &'m Model,
    text: &'a str,
    virtuals: OrderedSet<&'a str>,
    target: &'m Subtarget<'m>,
    /// Those that await an instruction.
    labels: String,
    out: &'a mut Diagnostics,
}

/// A line of the file, less its comment.
struct Written<'a> {
    label: Option<&'a str>,
    code: &'a str,
}

impl<'a> Written<'a> {
    fn at(file: &'a SourceFile, index: usize) -> Self {
        let line = &file.text[line_span(file, index).range()];
        let code = line[..comment_start(line).unwrap_or(line.len())].trim_end();
        match code.split_once(':') {
            Some((label, rest)) if !label.contains(char::is_whitespace) => {
                Written { label: Some(label), code: rest.trim() }
            }
            _ => Written { label: None, code },
        }
    }
}

fn comment_start(line: &str) -> Option<usize> {
    let starts_number = |next: char| next.is_ascii_digit() || matches!(next, '-' | '\u{2212}' | '\u{2013}');
    memchr::memchr3_iter(b';', b'/', b'#', line.as_bytes()).find(|&at| match line.as_bytes()[at] {
        b'/' => line[at + 1..].starts_with('/'),
        // A `#` before a digit marks an immediate.
        b'#' => !line[at + 1..].starts_with(starts_number),
        _ => true,
    })
}

/// Counts before anything is kept, since a line takes far more memory than its text.
fn check_length(file: &SourceFile) -> Result<(), Box<Diagnostic>> {
    let length = file.line_starts().len();
    if length <= limits::CODE_INSTRUCTIONS {
        return Ok(());
    }
    let (mut instructions, mut idle_cycles, mut labels) = (0, 0, 0);
    for index in 0..length {
        let Written { label, code } = Written::at(file, index);
        labels += usize::from(label.is_some());
        match code {
            "-" => idle_cycles += 1,
            // The text may yet turn out to be assembly, in which this is a directive.
            _ if code.is_empty() || code.starts_with('.') => {}
            _ => instructions += 1,
        }
        let excess = match instructions.max(idle_cycles).max(labels) {
            most if most <= limits::CODE_INSTRUCTIONS => continue,
            most if most == instructions => "the code has too many instructions",
            most if most == idle_cycles => "the code has too many idle cycles",
            _ => "the code has too many labels",
        };
        return Err(Box::new(Diagnostic::limit(line_span(file, index), excess, limits::CODE_INSTRUCTIONS)));
    }
    Ok(())
}

/// Spans are in the file with id 0.
pub fn read<'m>(target: &'m Subtarget<'m>, file: &SourceFile, out: &mut Diagnostics) -> Listing<'m> {
    if let Err(error) = check_length(file) {
        out.push(*error);
        return Listing::default();
    }
    let mut reader = Reader {
        model: target.model,
        text: &file.text,
        virtuals: OrderedSet::default(),
        target,
        labels: String::new(),
        out,
    };
    let (mut packets, starts) = (Vec::<Packet>::new(), file.line_starts());
    let mut can_join = false;
    let mut idle_offsets = Vec::new();
    for (index, &start) in starts.iter().enumerate() {
        let Written { label, code } = Written::at(file, index);
        if let Some(label) = label {
            reader.labels.extend([label, ":\n"]);
        }
        match code.strip_prefix("||") {
            Some(rest) if can_join && !rest.trim().is_empty() => {
                let line = reader.line(index + 1, rest.trim());
                packets.last_mut().into_iter().zip(line).for_each(|(packet, line)| packet.push(line));
            }
            Some(_) => {
                reader.error(&code[..2], "`||` needs an instruction after it, and one on the line before")
            }
            None if code.is_empty() => {}
            None => {
                can_join = code != "-";
                if !can_join {
                    idle_offsets.push(start);
                }
                packets.push(if can_join {
                    reader.line(index + 1, code).into_iter().collect()
                } else {
                    Vec::new()
                });
            }
        }
    }
    Listing { packets, last_labels: reader.labels, idle_offsets }
}

impl<'m> Program<'m> {
    pub fn of_listing(listing: Listing<'m>, file: &SourceFile) -> Self {
        let mut program = Program { idle_offsets: listing.idle_offsets, ..Program::default() };
        let mut starts = Vec::new();
        for packet in listing.packets {
            if let Some(last) = program.steps.last_mut().filter(|_| packet.is_empty()) {
                last.idle_cycles_after += 1;
            }
            for (place, line) in packet.into_iter().enumerate() {
                let step = program.steps.len();
                for label in line.labels.lines() {
                    let name = label.trim_end_matches(':').to_owned();
                    program.labels.push(Label { starts_function: !name.starts_with(['.', '$']), name, step });
                }
                starts.push(line.span.start);
                let target = line.label_operand.clone();
                program.steps.push(Step { target, joins: place > 0, ..Step::of(Ok(line)) });
            }
        }
        for marker in markers(file) {
            let step = starts.partition_point(|&start| start < marker.span.end);
            program.markers.push(Marker { step, ..marker });
        }
        program
    }
}

impl<'a, 'm> Reader<'a, 'm> {
    fn span(&self, part: &str) -> Span {
        let start = (part.as_ptr() as usize - self.text.as_ptr() as usize) as u32;
        Span::new(FileId(0), start, start + part.len() as u32)
    }

    fn error(&mut self, part: &str, message: impl Into<String>) {
        self.out.push(Diagnostic::new(Code::Listing, self.span(part), message));
    }

    fn unknown<'n, T>(&mut self, word: &str, what: &str, known: impl Iterator<Item = &'n str>) -> Option<T> {
        let known = known.take(if self.out.len() < 100 { usize::MAX } else { 0 });
        self.out.push(
            Diagnostic::new(Code::Listing, self.span(word), format!("there is no {what} `{word}`"))
                .suggest(word, known),
        );
        None
    }

    fn line(&mut self, number: usize, code: &'a str) -> Option<Line<'m>> {
        let model = self.model;
        let words: Vec<&str> = code
            .split(|character: char| character == ',' || character.is_whitespace())
            .filter(|word| !word.is_empty())
            .collect();
        let (name, rest) = words.split_first().unwrap_or((&code, &[]));
        let in_any_case =
            || only_alike(name, model.instructions.ids().map(|id| (model.instruction_name(id), id)));
        let id = model.instruction_named(name).or_else(in_any_case).or_else(|| {
            self.unknown(name, "instruction", model.instructions.ids().map(|id| model.instruction_name(id)))
        })?;
        let (written, conditions) =
            rest.split_at(rest.iter().position(|word| *word == "if").unwrap_or(rest.len()));
        let shape = model.shape_of(id);
        let explicit = shape.leaves.iter().filter(|leaf| !leaf.is_implicit());
        let wanted = explicit.clone().count();
        if written.len() < wanted || written.len() > wanted && !shape.variadic {
            let message = format!(
                "`{name}` takes {}{}, but has {}",
                if shape.variadic { "at least " } else { "" },
                wording::count(wanted, "operand"),
                written.len()
            );
            let usage: Vec<&str> = explicit.map(|leaf| &model.names[leaf.path]).collect();
            self.out.push(
                Diagnostic::new(Code::Listing, self.span(code), message)
                    .note(format!("write `{}`", format!("{name} {}", usage.join(", ")).trim())),
            );
            return None;
        }
        if self.model.cpus[self.target.cpu].row(self.model.class_of(id)).is_empty() {
            let message = format!(
                "`{name}` has no behavior on `{}`, so it claims nothing and has the default latency",
                model.cpu_name(self.target.cpu)
            );
            self.out.push(Diagnostic::new(Code::DefaultTiming, self.span(name), message));
        }
        let mut values = Vec::new();
        for (word, leaf) in written.iter().zip(explicit.map(Some).chain(std::iter::repeat(None))) {
            values.push(self.value(word, leaf)?);
        }
        let mut line = Line::new(self.target, id, &values, &self.virtuals);
        let label = values.iter().position(|value| matches!(value, Value::Label | Value::Address));
        line.label_operand = label.map(|at| written[at].to_owned());
        line.number = number;
        line.text = code.to_owned();
        line.span = self.span(code);
        line.labels = std::mem::take(&mut self.labels);
        if let [word] = conditions {
            self.error(word, "`if` needs the name of a predicate after it");
        }
        for condition in conditions.iter().skip(1) {
            let name = condition.trim_start_matches('!');
            let mut known = model.predicates.iter().map(|&name| model.text(name));
            known
                .clone()
                .find(|known| *known == name)
                .or_else(|| self.unknown(name, "predicate", &mut known))?;
            line.answers.push((name.to_owned(), !condition.starts_with('!')));
        }
        Some(line)
    }

    fn value(&mut self, word: &'a str, leaf: Option<&Leaf>) -> Option<Value> {
        let model = self.model;
        let register = model.names.find(word).and_then(|name| model.registers.find(name));
        let class = leaf.and_then(|leaf| {
            if let Type::Class(class) = leaf.ty { Some(&model.register_classes[class]) } else { None }
        });
        // Where no register is due, a word in another case is a label.
        let members = class.into_iter().flat_map(|class| &class.members);
        let register =
            register.or_else(|| only_alike(word, members.map(|&it| (model.text(model.registers[it]), it))));
        let word_as_typed = word.replace(['\u{2212}', '\u{2013}', '\u{2012}', '\u{FF0D}'], "-");
        match (register, class) {
            _ if word == "_" => Some(Value::NoRegister),
            _ if word.starts_with('%') => Some(Value::Virtual(self.virtuals.insert_full(word).0 as u32)),
            (Some(register), Some(class))
                if !class.members.is_empty() && !class.members.contains(&register) =>
            {
                self.error(
                    word,
                    format!("`{word}` is not in the register class `{}`", model.text(class.name)),
                );
                None
            }
            (Some(register), _) => Some(Value::Register(Register(register.index() as u32))),
            (None, Some(class)) => self.unknown(
                word,
                "register",
                class.members.iter().map(|&member| model.text(model.registers[member])),
            ),
            (None, None) if word.starts_with('&') => Some(Value::Address),
            (None, None)
                if word_as_typed.starts_with(|first: char| {
                    first.is_ascii_digit() || matches!(first, '-' | '+' | '#')
                }) =>
            {
                let value = integer(word_as_typed.trim_start_matches('#'));
                value.is_none().then(|| self.error(word, format!("`{word}` is not a 64-bit integer")));
                value.map(Value::Immediate)
            }
            (None, None) => Some(Value::Label),
        }
    }
}

/// What `word` names in another letter case, if only one thing can be meant.
fn only_alike<'n, T>(word: &str, known: impl Iterator<Item = (&'n str, T)>) -> Option<T> {
    let mut alike = known.filter(|(name, _)| name.eq_ignore_ascii_case(word));
    alike.next().filter(|_| alike.next().is_none()).map(|(_, item)| item)
}

pub fn integer(text: &str) -> Option<i64> {
    let (negative, digits) =
        text.strip_prefix('-').map_or((false, text.trim_start_matches('+')), |rest| (true, rest));
    let (radix, digits) = match digits.get(..2) {
        Some("0x" | "0X") => (16, &digits[2..]),
        Some("0b" | "0B") => (2, &digits[2..]),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { Some(magnitude as i64) }
}
