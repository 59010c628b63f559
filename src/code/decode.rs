//! Decodes the bytes of instructions, through `llvm-mc`.

use super::architecture::{self, Architecture};
use super::llvm::Assembler;
use super::printed::{Reader, SourceLine};
use super::program::Step;
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{OrderedSet, Set};
use crate::source::Span;
use object::{Object, ObjectSection, ObjectSymbol};
use rayon::prelude::*;
use smallvec::SmallVec;
use std::fmt::Write;

/// Usually one instruction.
pub struct Encoded {
    pub place: SourceLine,
    pub bytes: SmallVec<[u8; 16]>,
    /// The directives that make the bytes, if those are not known yet.
    pub directives: String,
    pub may_be_data: bool,
    pub is_thumb: bool,
    /// The label that it branches to, or the name of the address that it accesses.
    pub target: Option<String>,
    /// The linker has yet to put that in.
    pub is_relocated: bool,
}

type Steps<'m> = SmallVec<[Step<'m>; 1]>;

impl Encoded {
    pub fn new(place: SourceLine, is_thumb: bool) -> Self {
        Encoded {
            place,
            bytes: SmallVec::new(),
            directives: String::new(),
            may_be_data: false,
            is_thumb,
            target: None,
            is_relocated: false,
        }
    }
}

/// Assembles the directives, so that LLVM knows the widths, the byte order and the formats of `.insn`.
pub fn fill_in_bytes(assembler: &Assembler, mut all: Vec<&mut Encoded>) -> Result<(), Box<Diagnostic>> {
    all.retain(|encoded| !encoded.directives.is_empty());
    let Some(first) = all.first() else { return Ok(()) };
    let span = first.place.span;
    let failure = |cause: &str| {
        Box::new(
            Diagnostic::new(Code::Assembly, span, "the bytes from here on cannot be worked out").note(cause),
        )
    };
    let mut text = String::new();
    for (number, Encoded { directives, is_thumb, .. }) in all.iter().map(|it| &**it).enumerate() {
        let state = if *is_thumb { ".thumb\n" } else { "" };
        _ = write!(text, ".section .text.{number},\"ax\"\n{state}e{number}:\n{directives}");
    }
    let file = tempfile::NamedTempFile::new().map_err(|error| failure(&error.to_string()))?;
    // Only the architecture matters, and this makes the object an ELF file.
    let bare = Assembler { triple: assembler.triple.split('-').take(1).collect(), ..assembler.clone() };
    let mut command = bare.command(&bare.executable);
    let ending =
        bare.run(command.args(["--filetype=obj", "-o"]).arg(file.path()), text.as_bytes(), &mut |_| {})?;
    let bytes = std::fs::read(file.path()).unwrap_or_default();
    let object = object::File::parse(&*bytes)
        .map_err(|_| failure(ending.complaints.lines().next().unwrap_or_default()))?;
    for symbol in object.symbols() {
        let number = symbol.name().ok().and_then(|name| name.strip_prefix('e')?.parse::<usize>().ok());
        let section = symbol.section_index().and_then(|index| object.section_by_index(index).ok());
        if let Some((encoded, section)) = number.and_then(|number| all.get_mut(number)).zip(section) {
            encoded.bytes = section.data().unwrap_or_default().into();
        }
    }
    Ok(())
}

/// The steps of each. Bytes that are no instruction of this CPU give a step that is an error if it is to run.
pub fn all<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    all: &[&Encoded],
) -> Result<Vec<Steps<'m>>, Box<Diagnostic>> {
    /// Starting `llvm-mc` takes about as long as decoding this many.
    const SHARE: usize = 20_000;
    let mut steps = vec![Steps::new(); all.len()];
    let has_state = Architecture::of_triple(&assembler.triple).has_decoder_state;
    for is_thumb in [false, true] {
        let own = || (0..all.len()).filter(|&at| all[at].is_thumb == is_thumb);
        let key = |at: usize| (&*all[at].bytes, if has_state { at } else { 0 });
        let distinct: OrderedSet<(&[u8], usize)> = own().map(key).collect();
        let groups: Vec<&[u8]> = distinct.iter().map(|it| it.0).collect();
        let triple = if is_thumb { architecture::thumb(&assembler.triple) } else { assembler.triple.clone() };
        let assembler = Assembler { triple, ..assembler.clone() };
        let shares = groups.par_chunks(if has_state { usize::MAX } else { SHARE });
        let shares: Result<Vec<_>, _> = shares.map(|share| decode(target, &assembler, share)).collect();
        let decoded: Vec<Option<Steps>> = shares?.into_iter().flatten().collect();
        for at in own() {
            let found = distinct.get_index_of(&key(at)).and_then(|place| decoded[place].clone());
            steps[at] = placed(found, all[at], &assembler);
        }
    }
    Ok(steps)
}

fn placed<'m>(steps: Option<Steps<'m>>, encoded: &Encoded, assembler: &Assembler) -> Steps<'m> {
    let SourceLine { number, span } = encoded.place;
    let Some(mut steps) = steps else {
        // A lone byte before an instruction that is spelled out is its prefix.
        let has_prefixes = !Architecture::of_triple(&assembler.triple).prefixes.is_empty();
        if has_prefixes && encoded.may_be_data && encoded.bytes.len() == 1 {
            return Steps::new();
        }
        let error = Diagnostic::new(Code::Analysis, span, "these bytes are no instruction of this CPU");
        return smallvec::smallvec![Step::of(Err(Box::new(error.note(assembler.how_it_reads()))))];
    };
    for step in &mut steps {
        step.target.clone_from(&encoded.target);
        match &mut step.line {
            Ok(line) => {
                (line.number, line.span) = (number, span);
                encoded.target.iter().for_each(|name| line.name_address(name, encoded.is_relocated));
            }
            Err(error) => error.labels[0].span = span,
        }
    }
    steps
}

/// `None` for a group that does not decode.
fn decode<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    groups: &[&[u8]],
) -> Result<Vec<Option<Steps<'m>>>, Box<Diagnostic>> {
    let mut text = String::new();
    for group in groups {
        text.push('[');
        group.iter().for_each(|byte| _ = write!(text, "{byte:#x} "));
        text.push_str("]\n");
    }
    let mut command = assembler.command(&assembler.executable);
    command.args(["--disassemble", "--show-inst"]).args(assembler.plain_options(target));
    let mut reader = Reader::new(target);
    let mut steps = Vec::new();
    let nowhere = SourceLine { number: 0, span: Span::START };
    let ending = assembler.run(&mut command, text.as_bytes(), &mut |printed| {
        steps.extend(reader.read(printed, || nowhere).finished);
    })?;
    steps.extend(reader.close());
    assembler.check_machine(&ending)?;
    let faults = ending.complaints.lines().filter(|line| line.ends_with("invalid instruction encoding"));
    let failed: Set<usize> =
        faults.filter_map(|line| line.split(':').nth(1)?.parse::<usize>().ok()?.checked_sub(1)).collect();
    if groups.len() == 1 {
        return Ok(vec![(failed.is_empty() && !steps.is_empty()).then(|| steps.into())]);
    }
    // `llvm-mc` does not say where a group ends. If each has one instruction beside its prefixes, that tells.
    let is_prefix = |step: &Step| step.line.as_ref().is_ok_and(|line| line.is_prefix());
    let mut steps = steps.into_iter();
    let mut decoded = Vec::new();
    for (at, group) in groups.iter().enumerate() {
        let mut own = Steps::new();
        while !failed.contains(&at) && own.last().is_none_or(|last| is_prefix(last) && group.len() > 1) {
            let Some(step) = steps.next() else { break };
            own.push(step);
        }
        decoded.push(Some(own).filter(|own| !own.is_empty()));
    }
    if steps.len() == 0 && decoded.iter().filter(|it| it.is_none()).count() == failed.len() {
        return Ok(decoded);
    }
    let (left, right) = groups.split_at(groups.len() / 2);
    let (left, right) = rayon::join(|| decode(target, assembler, left), || decode(target, assembler, right));
    Ok(left?.into_iter().chain(right?).collect())
}
