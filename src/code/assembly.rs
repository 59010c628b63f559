//! Reads assembly through `llvm-mc`.
//!
//! A `.loc` directive goes before each statement. `llvm-mc` prints them back among the instructions, which
//! ties each to its line even through macros, aliases and expansions.

use super::architecture::Architecture;
use super::decode::Encoded;
use super::items::{self, Item};
use super::llvm::{Assembler, Ending};
use super::plain;
use super::preprocess::Preprocessing;
use super::printed::{Reader, SourceLine, too_long};
use super::program::{self, Marker, Program, Step, line_span};
use super::statements::{self, MARKER, Statement};
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Map, OrderedMap, Set};
use crate::limits;
use crate::source::SourceFile;
use std::fmt::Write;

/// Directives that make an instruction, and those that make data, as `llvm-mc` prints them.
const INSTRUCTIONS: [&str; 4] = [".inst", ".inst.n", ".inst.w", ".insn"];
const NUMBERS: [&str; 11] =
    [".byte", ".short", ".half", ".hword", ".word", ".long", ".quad", ".xword", ".2byte", ".4byte", ".8byte"];
const OTHER_DATA: [&str; 4] = [".ascii", ".asciz", ".incbin", ".string"];

/// The error is that a program could not be run. Faults of the code go to `out`.
pub fn read<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    preprocessing: Preprocessing,
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let read_whole = |file: &SourceFile, is_preprocessed: bool, out: &mut Diagnostics| {
        let mut all = statements::of_file(file, &markers(file));
        if is_preprocessed {
            all = preprocessing.run(assembler, file, &all)?;
        }
        assemble(target, assembler, file, &statements::without_notes(all), out)
    };
    if preprocessing.is_needed(file) {
        return read_whole(file, true, out);
    }
    let read_cleanly = |part: &SourceFile| {
        let mut own = Diagnostics::default();
        read_whole(part, false, &mut own).ok().filter(|_| !own.failed())
    };
    match plain::read(file, Architecture::of_triple(&assembler.triple), &read_cleanly) {
        Some(items) => items::program(target, assembler, items),
        None => read_whole(file, false, out),
    }
}

/// By the index of their line.
fn markers(file: &SourceFile) -> Map<usize, Marker> {
    program::markers(file).map(|marker| (file.line_index(marker.span.start), marker)).collect()
}

/// The text that `llvm-mc` gets.
struct Input {
    text: String,
    /// For each of its lines, the statement that it stands for.
    statements: Vec<usize>,
}

impl Input {
    fn new(target: &Subtarget, assembler: &Assembler, statements: &[Statement]) -> Self {
        let architecture = Architecture::of_triple(&assembler.triple);
        let is_bare = architecture.bare_syntax.is_some() && has_bare_registers(target, statements);
        let is_intel = is_bare || statements.iter().any(|it| it.text.starts_with(".intel_syntax"));
        let plain = if target.facts.is_imported { "" } else { architecture.plain_directive };
        let syntax = architecture.bare_syntax.filter(|_| is_bare).unwrap_or_default();
        let is_macro = |name: &str| {
            statements.iter().any(|it| {
                it.text.split([' ', '\t', ',']).filter(|it| !it.is_empty()).take(2).eq([".macro", name])
            })
        };
        let mut far_jumps = Vec::from_iter(architecture.far_jumps);
        far_jumps.retain(|jump| !target.quirks.keeps_call_whole && !is_macro(jump.mnemonic));
        let mut input =
            Input { text: format!(".file 1 \"input\"\n{syntax}\n{plain}\n"), statements: vec![0; 3] };
        for (number, statement) in statements.iter().enumerate() {
            let mut own = Statement::new((*statement.text).into(), statement.origin);
            if is_intel {
                statements::respell_intel(&mut own);
            }
            statements::expand(&mut own, &far_jumps);
            // A column of 1 stands for a marker.
            let (column, text) = if own.text == MARKER { (1, "") } else { (0, &*own.text) };
            _ = writeln!(input.text, ".loc 1 {} {column}\n{text}", number + 1);
            input.statements.extend([number; 2]);
            if text.starts_with(".attribute") || text.starts_with(".option") {
                _ = writeln!(input.text, "{plain}");
                input.statements.push(number);
            }
        }
        input
    }
}

/// Whether the code names registers, and never with a `%`.
fn has_bare_registers(target: &Subtarget, statements: &[Statement]) -> bool {
    let code = || {
        statements
            .iter()
            .filter(|it| !it.text.starts_with('.'))
            .filter_map(|it| it.text.split(['#', '/']).next())
    };
    let is_register = |word: &str| {
        let name = target.model.names.find(&word.to_ascii_uppercase());
        name.is_some_and(|name| target.model.registers.find(name).is_some())
    };
    !code().any(|text| text.contains('%'))
        && code().any(|text| {
            text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').skip(1).any(is_register)
        })
}

/// Sorts what `llvm-mc` prints by section.
#[derive(Default)]
struct Sections<'m> {
    /// By the directive that opens each.
    items: OrderedMap<String, Vec<Item<'m>>>,
    current: usize,
    is_thumb: bool,
    functions: Set<String>,
    globals: Set<String>,
    /// The symbols that are said to be data.
    objects: Set<String>,
    /// The labels such as `1:` of the current statement that are still to be printed, last first.
    awaited_numbers: Vec<String>,
    /// Those that have been, by the name that LLVM made up for each.
    numbers: Map<String, String>,
    /// For each statement that was reached, the places where its items start.
    starts: Vec<(usize, usize, usize)>,
}

impl<'m> Sections<'m> {
    fn push(&mut self, item: Item<'m>) {
        self.items[self.current].push(item);
    }

    fn holds_code(&self) -> bool {
        let opening = self.items.get_index(self.current).map_or("", |it| it.0);
        let flags = opening.split(',').nth(1).unwrap_or_default();
        opening.contains(".text")
            || opening.contains("__text")
            || flags.starts_with('"') && flags.contains('x')
    }

    fn directive(&mut self, printed: &str, place: SourceLine) {
        let (word, rest) = printed.trim().split_once(['\t', ' ']).unwrap_or((printed.trim(), ""));
        let is_number =
            || rest.split([',', ' ', '\t']).next().is_some_and(|it| super::listing::integer(it).is_some());
        let typed_symbol = || rest.rsplit_once(',').map(|it| it.0.trim_matches('"').to_owned());
        match word {
            ".text" | ".data" | ".bss" | ".section" | ".subsection" => {
                let entry = self.items.entry(printed.to_owned());
                self.current = entry.index();
                entry.or_default();
            }
            ".code" => self.is_thumb = rest == "16",
            ".type" if rest.ends_with("function") => self.functions.extend(typed_symbol()),
            ".type" if rest.ends_with("object") => self.objects.extend(typed_symbol()),
            ".globl" | ".weak" => _ = self.globals.insert(rest.trim_matches('"').to_owned()),
            _ if INSTRUCTIONS.contains(&word)
                || NUMBERS.contains(&word) && self.holds_code() && is_number() =>
            {
                let may_be_data = NUMBERS.contains(&word);
                // Bytes of one line go together.
                if !matches!(self.items[self.current].last(), Some(Item::Encoded(last)) if last.place.number == place.number && word == ".byte")
                {
                    self.push(Item::Encoded(Encoded { may_be_data, ..Encoded::new(place, self.is_thumb) }));
                }
                if let Some(Item::Encoded(last)) = self.items[self.current].last_mut() {
                    _ = writeln!(last.directives, "{printed}");
                }
            }
            _ if self.holds_code() && fills_with_code(word, rest) => {
                let directives = format!("{printed}\n");
                self.push(Item::Encoded(Encoded {
                    may_be_data: true,
                    directives,
                    ..Encoded::new(place, self.is_thumb)
                }));
            }
            _ if self.holds_code() && (NUMBERS.contains(&word) || OTHER_DATA.contains(&word)) => {
                self.push(Item::Gap)
            }
            _ => {
                if let Some(name) =
                    printed.split('\t').next().and_then(|label| label.trim_end().strip_suffix(':'))
                {
                    if name.trim_start_matches(['.', '$', 'L']).starts_with("tmp") {
                        self.numbers
                            .extend(self.awaited_numbers.pop().map(|number| (name.to_owned(), number)));
                    }
                    // An operand that names it is printed without the quotes.
                    self.push(Item::Label {
                        name: name.trim_matches('"').to_owned(),
                        is_declared_function: false,
                    });
                }
            }
        }
    }

    /// `refused` has an error for each statement that this CPU cannot run.
    fn finish(mut self, refused: &Map<usize, Diagnostic>) -> Vec<Item<'m>> {
        for &(statement, section, at) in self.starts.iter().rev() {
            if let Some(error) = refused.get(&statement) {
                self.items[section].insert(at, Item::Step(Step::of(Err(Box::new(error.clone())))));
            }
        }
        let mut all: Vec<Item> =
            self.items.into_values().flat_map(|own| own.into_iter().chain([Item::Gap])).collect();
        for item in &mut all {
            if let Item::Label { name, is_declared_function } = item {
                *is_declared_function = self.functions.contains(name);
            }
        }
        self.globals.retain(|name| !self.objects.contains(name));
        items::declare_encoded_entries(&mut all, &self.globals);
        all
    }
}

/// Zeros, and a long run of anything, are a buffer.
fn fills_with_code(directive: &str, arguments: &str) -> bool {
    const LONGEST: i64 = 4096;
    let number = |text: &str| text.split_whitespace().next().and_then(super::listing::integer);
    let has_bytes = match directive {
        ".nops" => true,
        ".fill" | ".zero" | ".space" => {
            arguments.rsplit_once(',').and_then(|it| number(it.1)).is_some_and(|it| it != 0)
        }
        _ => false,
    };
    has_bytes
        && arguments.split(',').next().and_then(number).is_some_and(|count| (1..=LONGEST).contains(&count))
}

pub fn assemble<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    statements: &[Statement],
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let markers = markers(file);
    let input = Input::new(target, assembler, statements);
    let mut command = assembler.showing(&file.path, assembler.plain_options(target), target.quirks);
    let place = |statement: usize| {
        let index = statements.get(statement).map_or(0, |it| it.origin);
        SourceLine { number: index + 1, span: line_span(file, index) }
    };
    let items = OrderedMap::from_iter([("\t.text".to_owned(), Vec::new())]);
    let is_thumb = assembler.triple.starts_with("thumb");
    let mut sections = Sections { items, is_thumb, ..Sections::default() };
    let mut reader = Reader::new(target);
    let (mut statement, mut count, mut overflow) = (0, 0, None);
    let ending = assembler.run(&mut command, input.text.as_bytes(), &mut |printed| {
        if count > limits::CODE_INSTRUCTIONS {
            overflow.get_or_insert(statement);
            return;
        }
        let read = reader.read(printed, || place(statement));
        if let Some(mut step) = read.finished {
            count += 1;
            // LLVM may have printed a directive of its own last.
            if let Some(line) = step.line.as_mut().ok().filter(|line| line.text.starts_with('.')) {
                line.text = file.text[line.span.range()].to_owned();
            }
            sections.push(Item::Step(step));
        }
        if let Some(rest) = printed.strip_prefix("\t.loc\t1 ") {
            let mut numbers = rest.split_whitespace().map_while(|number| number.parse::<usize>().ok());
            statement = numbers.next().map_or(statement, |number| number.saturating_sub(1));
            let Some(own) = statements.get(statement) else { return };
            if let Some(marker) = markers.get(&own.origin).filter(|_| numbers.next() == Some(1)) {
                sections.push(Item::Marker(marker.clone()));
            }
            sections.awaited_numbers = own.numbered_labels().into_iter().rev().map(str::to_owned).collect();
            own.source.iter().for_each(|place| sections.push(Item::Source(place.clone())));
            // It is not printed back.
            if own.text.starts_with(".nops") {
                sections.directive(&own.text, place(statement));
            }
            sections.starts.push((statement, sections.current, sections.items[sections.current].len()));
        } else if !read.is_taken {
            sections.directive(printed, place(statement));
        }
    })?;
    reader.close().into_iter().for_each(|step| sections.push(Item::Step(step)));
    if let Some(statement) = overflow {
        out.push(too_long(place(statement).span));
    }
    assembler.check_machine(&ending)?;
    let mut refused = Map::default();
    let complaints = complaints(&ending, &input);
    for &(statement, message) in &complaints {
        let error =
            Diagnostic::new(Code::Assembly, place(statement).span, message).note(assembler.how_it_reads());
        if message.starts_with("instruction requires") {
            refused.insert(statement, error);
        } else {
            out.push(error);
        }
    }
    if !ending.succeeded && complaints.is_empty() {
        let message = format!("`{}` failed on `{}`", assembler.executable.display(), assembler.triple);
        let said: Vec<&str> = ending.complaints.lines().take(10).collect();
        let error = Diagnostic::unplaced(Code::Assembly, message);
        return Err(Box::new(if said.is_empty() { error } else { error.note(said.join("\n")) }));
    }
    if out.failed() {
        return Ok(Program::default());
    }
    let numbers = std::mem::take(&mut sections.numbers);
    let mut program = items::program(target, assembler, sections.finish(&refused))?;
    program.number_labels(numbers);
    Ok(program)
}

/// Each error, with its statement.
fn complaints<'a>(ending: &'a Ending, input: &Input) -> Vec<(usize, &'a str)> {
    let statement = |line: &str| {
        let number: usize = line
            .trim_start_matches("Included from ")
            .strip_prefix("<stdin>:")?
            .split(':')
            .next()?
            .parse()
            .ok()?;
        input.statements.get(number.checked_sub(1)?).or(input.statements.last()).copied()
    };
    let mut found = Vec::new();
    // An error in a macro is placed by the note that follows it, and one in an included file by the line before it.
    let (mut unplaced, mut including) = (None, None);
    for line in ending.complaints.lines() {
        unplaced = line.split_once("error: ").map(|it| it.1).or(unplaced);
        if line.starts_with("Included from ") {
            including = statement(line).or(including);
        } else if let Some(message) = unplaced
            && let Some(statement) = statement(line).or(including.take())
        {
            found.push((statement, message));
            unplaced = None;
        }
    }
    found
}
