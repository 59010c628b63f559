//! Makes a program of a disassembly: the user's own, or that of an object file.
//!
//! Branches are linked by address. Instructions are decoded from their bytes, or without those, assembled from their text.

use super::architecture::Architecture;
use super::assembly;
use super::decode::Encoded;
use super::items::{self, Item};
use super::llvm::Assembler;
use super::objdump::{self, Entry, hexadecimal};
use super::object::{Address, Tables};
use super::printed::SourceLine;
use super::program::{Program, line_span};
use super::statements::Statement;
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Map, Set};
use crate::source::SourceFile;
use std::ops::Range;

/// These stay in an object even for a label nearby, since the linker may shorten the code between.
const RELAXED_BRANCHES: [&str; 4] =
    ["R_RISCV_BRANCH", "R_RISCV_JAL", "R_RISCV_RVC_BRANCH", "R_RISCV_RVC_JUMP"];

struct Found<'a, 'm> {
    /// Its line, from 0.
    index: usize,
    /// The place of the first instruction of its symbol.
    function: usize,
    address: Address,
    encoded: Encoded,
    /// Less its comment.
    text: &'a str,
    /// The address that it names, and where that stands in `text` if it does.
    named: Option<(Address, Range<usize>)>,
    /// The symbol that the linker will put in.
    relocation: Option<String>,
    /// What stands between it and the instruction before.
    before: Vec<Item<'m>>,
}

/// `tables` are empty unless the object file itself is at hand.
pub fn read<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    tables: &Tables,
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let mut found = instructions(assembler, file, tables)?;
    link(&mut found)?;
    if tables.functions.is_empty() {
        declare_after_dead_ends(&mut found);
    }
    // A description that was written has the instructions that people write, and not their short forms.
    let has_bytes = found.iter().all(|it| !it.encoded.bytes.is_empty());
    if !has_bytes || !target.facts.is_imported {
        return assembly::assemble(target, assembler, file, &statements(found), out);
    }
    let mut items = Vec::with_capacity(found.len());
    for Found { before, encoded, text, .. } in found {
        items.extend(before);
        let is_data = [".word", ".short", ".byte", ".long"].iter().any(|it| text.starts_with(it));
        items.push(Item::Encoded(Encoded { may_be_data: is_data, ..encoded }));
    }
    items::declare_encoded_entries(&mut items, &tables.globals);
    items::program(target, assembler, items)
}

fn instructions<'a, 'm>(
    assembler: &Assembler,
    file: &'a SourceFile,
    tables: &Tables,
) -> Result<Vec<Found<'a, 'm>>, Box<Diagnostic>> {
    let architecture = Architecture::of_triple(&assembler.triple);
    let mut found: Vec<Found> = Vec::new();
    let mut before = Vec::new();
    // The first instruction of each symbol, and of each label, which counts only in its own function.
    let mut places: Map<(Option<usize>, &str), usize> = Map::default();
    let mut function = 0;
    let mut symbolic: Vec<(usize, &str)> = Vec::new();
    let mut sections = 0;
    let mut prints_big_words = false;
    for (index, entry) in objdump::read(objdump::lines(&file.text)) {
        // Addresses start anew in each section, whose heading may have been translated or cut out.
        if let (Entry::Instruction { address: Some(offset), .. }, Some(last)) = (&entry, found.last())
            && last.address.section + 1 == sections.max(1)
            && *offset <= last.address.offset
            && tables.targets.is_empty()
        {
            sections = sections.max(1) + 1;
            before.insert(0, Item::Gap);
        }
        let section = sections.max(1) - 1;
        let follows_prefix =
            found.last().is_some_and(|last| before.is_empty() && architecture.prefixes.contains(&last.text));
        match entry {
            Entry::Format(format) => {
                check_architecture(format, assembler, file)?;
                prints_big_words = architecture.prints_big_words(format);
            }
            Entry::Section => {
                sections += 1;
                before.push(Item::Gap);
            }
            Entry::Label(name) => _ = places.insert((Some(function), name), found.len()),
            Entry::Symbol(name) => {
                function = found.len();
                places.insert((None, name), function);
                let is_declared_function = tables.functions.contains(name) || name.contains(['@', '(']);
                before.push(Item::Label { name: name.to_owned(), is_declared_function });
            }
            Entry::Source(place) => before.push(Item::Source(place.into())),
            Entry::Instruction { encoding, text, address } => {
                if !text.is_empty() && (encoding.is_empty() || !follows_prefix) {
                    let last = found.last().filter(|last| !last.encoded.bytes.is_empty());
                    let counted =
                        last.map(|it| it.address.offset.wrapping_add(it.encoded.bytes.len() as u64));
                    let offset = address.or(counted).unwrap_or(!(index as u64) << 32);
                    let is_thumb = architecture.has_decoder_state
                        && encoding.split(' ').next().is_some_and(|it| it.len() == 4);
                    let place = SourceLine { number: index + 1, span: line_span(file, index) };
                    let (address, encoded) = (Address { section, offset }, Encoded::new(place, is_thumb));
                    let before = std::mem::take(&mut before);
                    found.push(Found {
                        index,
                        function,
                        address,
                        encoded,
                        text,
                        named: None,
                        relocation: None,
                        before,
                    });
                }
                if let Some(last) = found.last_mut() {
                    last.add(encoding, text, prints_big_words);
                }
            }
            Entry::Relocation { kind: "R_RISCV_RELAX", .. } => {}
            Entry::Relocation { address, kind, symbol } => {
                let at = found.len().wrapping_sub(1);
                let Some(last) = found.last_mut().filter(|last| last.relocation.is_none()) else { continue };
                let place = Address { section, offset: address.unwrap_or(last.address.offset) };
                let end = last.address.offset.wrapping_add(last.encoded.bytes.len() as u64);
                let shortfall = if architecture.counts_from_end { end.wrapping_sub(place.offset) } else { 0 };
                let (name, addend) = split_addend(symbol);
                let resolved = tables
                    .targets
                    .get(&place)
                    .map(|it| Address { offset: it.offset.wrapping_add(shortfall), ..*it });
                // objdump shows one label of several at an address, so the printed target may be all there is.
                if resolved.is_some() || !(RELAXED_BRANCHES.contains(&kind) && name.starts_with(".L")) {
                    last.relocation = Some(format!("{name}{:+}", addend.wrapping_add(shortfall as i64)));
                    let written = last.named.take().map_or(0..0, |it| it.1);
                    last.named =
                        Some((resolved.unwrap_or(Address { section: usize::MAX, offset: 0 }), written));
                }
                symbolic.extend(
                    (resolved.is_none() && addend.wrapping_add(shortfall as i64) == 0).then_some((at, name)),
                );
            }
        }
    }
    for (at, name) in symbolic {
        let address = places.get(&(None, name)).and_then(|&to| found.get(to)).map(|to| to.address);
        if let Some((address, named)) = address.zip(found[at].named.as_mut()) {
            named.0 = address;
        }
    }
    follow_symbols(&mut found, &places)?;
    Ok(found)
}

/// Finds the targets that are printed with no address, as `<L2>` or `<f+0x20>`.
fn follow_symbols(
    found: &mut [Found],
    places: &Map<(Option<usize>, &str), usize>,
) -> Result<(), Box<Diagnostic>> {
    for at in 0..found.len() {
        let own = &found[at];
        let operand =
            own.text.strip_suffix('>').and_then(|it| it.split_once('<')).filter(|_| own.named.is_none());
        // In `jalr ra <f+0x8>`, the name is only a remark.
        let stands_alone =
            |head: &str| head.trim_end().ends_with(',') || head.split_whitespace().count() == 1;
        let Some((head, symbol)) = operand.filter(|(head, _)| stands_alone(head)) else { continue };
        let (name, addend) = split_addend(symbol);
        let place = places.get(&(Some(own.function), name)).or(places.get(&(None, name)));
        let Some(start) = place.and_then(|&to| found.get(to)) else { continue };
        if addend != 0 && start.encoded.bytes.is_empty() {
            let message =
                "this disassembly has neither addresses nor encodings, so this target cannot be found";
            let error = Diagnostic::new(Code::Assembly, own.encoded.place.span, message);
            return Err(Box::new(
                error.note("disassemble it with one of them, or analyze the object file itself"),
            ));
        }
        let address = Address { offset: start.address.offset.wrapping_add_signed(addend), ..start.address };
        found[at].named = Some((address, head.len()..own.text.len()));
    }
    Ok(())
}

fn split_addend(symbol: &str) -> (&str, i64) {
    let split = |sign| {
        symbol
            .rsplit_once(sign)
            .and_then(|(name, digits): (&str, &str)| Some((name, hexadecimal(digits)? as i64)))
    };
    split("+0x").or(split("-0x").map(|(name, addend)| (name, addend.wrapping_neg()))).unwrap_or((symbol, 0))
}

impl<'a> Found<'a, '_> {
    /// `encoding` is bytes, or words in the order of their digits.
    fn add(&mut self, encoding: &str, text: &'a str, prints_big_words: bool) {
        for word in encoding.split_whitespace() {
            let bytes =
                (0..word.len() / 2).filter_map(|at| u8::from_str_radix(&word[2 * at..2 * at + 2], 16).ok());
            if prints_big_words {
                self.encoded.bytes.extend(bytes)
            } else {
                self.encoded.bytes.extend(bytes.rev())
            }
        }
        if text.is_empty() {
            return;
        }
        let comment = ["# ", "// ", "@ ", "; ", "! "]
            .iter()
            .filter_map(|mark| text.find(mark))
            .min()
            .unwrap_or(text.len());
        self.text = text[..comment].trim_end();
        // `4c <name+0x4>`, or without a symbol `0x4c`. In a comment it is the address of data.
        let end = text.find(" <").unwrap_or(comment).min(text.trim_end().len());
        let head = text[..end].trim_end();
        let start = head.rfind([' ', '\t', ',']).map_or(0, |at| at + 1);
        let is_address = start > 0 && (text.contains(" <") || head[start..].starts_with("0x"));
        let offset = hexadecimal(&head[start..]).filter(|_| is_address);
        let written = if start < comment { start..self.text.len() } else { 0..0 };
        self.named = offset.map(|offset| (Address { offset, ..self.address }, written));
    }
}

/// Gives each instruction that names an address a label there, or else a name for it.
fn link(found: &mut [Found]) -> Result<(), Box<Diagnostic>> {
    let places: Map<Address, usize> = found.iter().enumerate().map(|(at, it)| (it.address, at)).collect();
    let mut labelled = Set::default();
    for at in 0..found.len() {
        let Some((address, written)) = found[at].named.clone() else { continue };
        found[at].encoded.is_relocated = found[at].relocation.is_some();
        let Some(&to) = places.get(&address).filter(|_| !written.is_empty()) else {
            found[at].encoded.target = found[at].relocation.take().or(Some(format!("{:#x}", address.offset)));
            continue;
        };
        // A compare and branch to itself would never end.
        if to == at
            && found[at].text.starts_with('b')
            && found[at].text.contains(',')
            && found[at].relocation.is_none()
        {
            let error = Diagnostic::new(
                Code::Assembly,
                found[at].encoded.place.span,
                "the linker has yet to fill in this target",
            );
            return Err(Box::new(error.note("analyze the object file itself, or a linked program")));
        }
        // Sections may share their addresses, but not their lines.
        let name = format!(".L@{}", found[to].index + 1);
        found[at].encoded.target = Some(name.clone());
        if labelled.insert(to) {
            found[to].before.push(Item::Label { name, is_declared_function: false });
        }
    }
    Ok(())
}

/// A disassembly does not say which symbols are functions. One after a call or a trap is taken for one, as after a
/// call of `abort`, unless a loop goes through it.
fn declare_after_dead_ends(found: &mut [Found]) {
    const CALLS: [&str; 8] = ["call", "callq", "calll", "bl", "blr", "blx", "jal", "jalr"];
    const TRAPS: [&str; 8] = ["ud2", "int3", "hlt", "brk", "udf", "trap", "unimp", "ebreak"];
    let is_among =
        |own: &Found, all: &[&str]| own.text.split_whitespace().next().is_some_and(|it| all.contains(&it));
    let mut last_branches = Map::default();
    for (at, own) in found.iter().enumerate().filter(|(_, own)| !is_among(own, &CALLS)) {
        last_branches.extend(own.named.as_ref().map(|(address, _)| (*address, at)));
    }
    let mut may_have_ended = false;
    let mut loops_until = 0;
    for at in 0..found.len() {
        let last_branch = last_branches.get(&found[at].address).copied();
        let is_symbol = found[at].function == at;
        // A branch from a later symbol to this one is a tail call.
        let is_loop_head = last_branch.is_some_and(|from| found[from].function == at);
        if is_symbol && may_have_ended && loops_until < at && !is_loop_head {
            for item in &mut found[at].before {
                if let Item::Label { name, is_declared_function } = item {
                    *is_declared_function |= !items::is_local(name);
                }
            }
        }
        loops_until = loops_until.max(last_branch.filter(|_| !is_symbol).unwrap_or(0));
        let own = &found[at];
        if !own.text.contains("nop") && !own.text.starts_with("xchg") {
            may_have_ended = is_among(own, &CALLS) || is_among(own, &TRAPS);
        }
    }
}

/// The text as assembly.
fn statements(found: Vec<Found>) -> Vec<Statement<'static>> {
    let quoted = |name: &str| format!("\"{}\"", name.replace(['"', '\\'], ""));
    let mut statements = Vec::new();
    let mut defined = Set::default();
    for Found { index, text, named, before, encoded, .. } in found {
        let mut add = |text: String| statements.push(Statement::new(text.into(), index));
        let mut source = None;
        for item in before {
            match item {
                Item::Label { name, is_declared_function } if defined.insert(name.clone()) => {
                    if is_declared_function {
                        add(format!(".type {}, %function", quoted(&name)));
                    }
                    add(format!("{}:", quoted(&name)));
                }
                Item::Source(place) => source = Some(place),
                _ => {}
            }
        }
        // What is no address, as in `li a0, 0x10`, stays a number.
        let is_address = |written: &Range<usize>| text[written.clone()].contains('<');
        match named.map(|it| it.1).filter(is_address).zip(encoded.target) {
            Some((written, label)) => add(format!("{}{}", &text[..written.start], quoted(&label))),
            None if text.starts_with(['.', '<', '(']) || text.contains("nop") => add("nop".to_owned()),
            // In `jalr ra <f+0x8>`, the name is only a remark.
            None => add(text.split(" <").next().unwrap_or(text).to_owned()),
        }
        statements.last_mut().into_iter().for_each(|last| last.source = source.take());
    }
    statements
}

/// Code for one architecture often decodes without a fault as that of another.
fn check_architecture(format: &str, assembler: &Assembler, file: &SourceFile) -> Result<(), Box<Diagnostic>> {
    let Some(own) = Architecture::of_format(format) else { return Ok(()) };
    if own.triples == Architecture::of_triple(&assembler.triple).triples {
        return Ok(());
    }
    let message = format!("`{}` is `{format}` code, not `{}`", file.path.display(), assembler.triple);
    let advice =
        format!("choose a CPU that runs it, or if this one does, pass `--triple {}`", own.triples[0]);
    Err(Box::new(Diagnostic::unplaced(Code::Assembly, message).note(advice)))
}
