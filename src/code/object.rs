//! Reads an object file. `llvm-objdump` finds its instructions, and `llvm-mc` decodes their bytes.
//!
//! The disassembly stands in for a source file, so messages can quote it.

use super::assembly;
use super::llvm::Assembler;
use super::printed::{Reader, SourceLine, too_long};
use super::program::{Label, Program, line_span};
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::Map;
use crate::limits;
use crate::source::SourceFile;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

/// ELF, 64-bit Mach-O, and COFF for x86-64 and AArch64.
pub fn is_object(bytes: &[u8]) -> bool {
    let marks: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\x64\x86", b"\x64\xaa"];
    marks.iter().any(|mark| bytes.starts_with(mark))
}

/// Runs one of LLVM's programs on the file, and gives what it prints.
fn dump(assembler: &Assembler, command: &mut Command, path: &Path) -> Result<String, Box<Diagnostic>> {
    let mut text = String::new();
    // A leading `./` keeps a file name from being read as an option.
    let ending = assembler.run(command.arg(Path::new(".").join(path)), b"", &mut |line| {
        text.extend([line, "\n"]);
    })?;
    if !ending.succeeded {
        let error = Diagnostic::unplaced(Code::Assembly, format!("cannot disassemble `{}`", path.display()));
        return Err(Box::new(error.note(ending.complaints.trim())));
    }
    Ok(text)
}

pub fn disassemble(
    assembler: &Assembler,
    path: &Path,
    options: &[&str],
) -> Result<SourceFile, Box<Diagnostic>> {
    // The file says what its own triple is, so a wrong one fails later instead of reading as nonsense.
    let mut command = Command::new(assembler.sibling("llvm-objdump"));
    command.args(["--disassemble", "--reloc"]).args(options);
    let text = dump(assembler, &mut command, path)?;
    let mut file = SourceFile::new(path.to_owned(), text.into_bytes());
    file.name += " (disassembled)";
    Ok(file)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address<'a> {
    section: &'a str,
    offset: u64,
}

struct Found<'a> {
    /// Its line in the disassembly, from 0.
    line: usize,
    address: Address<'a>,
    /// The address that it names.
    target: Option<u64>,
    /// The linker has yet to fill the target in.
    is_relocated: bool,
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits.trim().trim_start_matches("0x"), 16).ok()
}

pub fn read<'m>(
    target: &'m Subtarget<'m>,
    assembler: &Assembler,
    file: &SourceFile,
    out: &mut Diagnostics,
) -> Result<Program<'m>, Box<Diagnostic>> {
    let format = file.text.lines().find_map(|line| line.split_once("file format ")).unwrap_or_default().1;
    check_architecture(format, assembler, file)?;
    let mut found: Vec<Found> = Vec::new();
    let mut functions = Vec::new();
    let mut bytes = String::new();
    let mut section = "";
    for (line, text) in file.text.lines().enumerate() {
        if let Some(name) = text.strip_prefix("Disassembly of section ") {
            section = name.trim_end_matches(':');
        } else if let Some((_, name)) = text.strip_suffix(">:").and_then(|text| text.split_once(" <")) {
            functions.push(Label { name: name.to_owned(), step: found.len() });
        } else if text.starts_with("\t\t") {
            if let Some(last) = found.last_mut().filter(|_| text.contains(':')) {
                last.is_relocated = true;
            }
        } else if let Some((offset, rest)) = text.split_once(": ")
            && let Some(offset) = hexadecimal(offset)
            && let Some((encoding, instruction)) = rest.split_once('\t')
            && !instruction.starts_with('.')
        {
            // SystemZ's branches do not name the symbol.
            let before = instruction.split_once(" <").map(|(before, _)| before);
            let before = before.or(format.ends_with("s390").then_some(instruction));
            let target = before.and_then(|it| it.rsplit([' ', '\t']).next());
            let address = Address { section, offset };
            found.push(Found { line, address, target: target.and_then(hexadecimal), is_relocated: false });
            // AArch64's code is little-endian whatever its data is.
            write_bytes(&mut bytes, encoding, format.contains("big") && !format.contains("aarch64"));
        }
    }
    if let Some(extra) = found.get(limits::CODE_INSTRUCTIONS) {
        out.push(too_long(line_span(file, extra.line)));
        return Ok(Program::default());
    }
    let mut command = assembler.command(&assembler.executable);
    command.args(["--disassemble", "--show-inst"]);
    let mut reader = Reader::new(target);
    let place = |step: usize| {
        let line = found.get(step).map_or(0, |found| found.line);
        SourceLine { number: line + 1, span: line_span(file, line) }
    };
    let ending =
        assembler.run(&mut command, bytes.as_bytes(), &mut |printed| _ = reader.read(printed, place))?;
    assembly::report(assembler, &ending, &|line| Some(place(line.checked_sub(1)?).span), out)?;
    let mut program = reader.finish()?;
    if out.failed() {
        return Ok(Program::default());
    }
    if program.steps.len() != found.len() {
        let message = format!(
            "`{}` is `{format}` code, which does not decode as `{}`",
            file.path.display(),
            assembler.triple
        );
        return Err(Box::new(
            Diagnostic::unplaced(Code::Assembly, message).note("choose its triple with `--triple`"),
        ));
    }
    program.labels = functions;
    link_branches(&mut program, &found, &local_relocations(assembler, file, format)?);
    Ok(program)
}

/// Code for one architecture often decodes without a fault as that of another.
fn check_architecture(format: &str, assembler: &Assembler, file: &SourceFile) -> Result<(), Box<Diagnostic>> {
    let starts: &[&str] = match format.to_ascii_lowercase() {
        it if it.contains("x86-64") => &["x86_64", "amd64"],
        it if it.contains("i386") => &["i386", "i486", "i586", "i686"],
        it if it.contains("aarch64") || it.contains("arm64") => &["aarch64"],
        it if it.ends_with("arm") => &["arm", "thumb"],
        it if it.ends_with("riscv") && it.starts_with("elf32") => &["riscv32"],
        it if it.ends_with("riscv") => &["riscv64"],
        it if it.ends_with("s390") => &["s390x", "systemz"],
        it if it.contains("powerpc") => &["powerpc", "ppc"],
        it if it.contains("mips") => &["mips"],
        it if it.contains("sparc") => &["sparc"],
        _ => return Ok(()),
    };
    let triple = assembler.triple.replacen("arm64", "aarch64", 1);
    if starts.iter().any(|start| triple.starts_with(start)) {
        return Ok(());
    }
    let message = format!("`{}` is `{format}` code, not `{}`", file.path.display(), assembler.triple);
    let advice = format!("choose a CPU that runs it, or if this one does, pass `--triple {}`", starts[0]);
    Err(Box::new(Diagnostic::unplaced(Code::Assembly, message).note(advice)))
}

/// `encoding` is bytes, or words in the order of their digits.
fn write_bytes(text: &mut String, encoding: &str, is_big_endian: bool) {
    text.push('[');
    for word in encoding.split_whitespace() {
        let mut pairs: Vec<&str> =
            (0..word.len() / 2).filter_map(|at| word.get(2 * at..2 * at + 2)).collect();
        if !is_big_endian {
            pairs.reverse();
        }
        for pair in pairs {
            _ = write!(text, "0x{pair} ");
        }
    }
    text.push_str("]\n");
}

/// The targets of relocations that name a local label, by section and offset. With linker relaxation
/// even a branch within a function has one, and `llvm-objdump` does not show where the label is.
fn local_relocations(
    assembler: &Assembler,
    file: &SourceFile,
    format: &str,
) -> Result<Map<(String, u64), u64>, Box<Diagnostic>> {
    let mut targets = Map::default();
    if !format.starts_with("elf") || !file.text.contains("\t.L") {
        return Ok(targets);
    }
    let mut command = Command::new(assembler.sibling("llvm-readelf"));
    let mut section = String::new();
    for line in dump(assembler, command.arg("--relocs"), &file.path)?.lines() {
        if let Some(name) =
            line.strip_prefix("Relocation section '.rela").and_then(|it| it.split('\'').next())
        {
            section = name.to_owned();
        } else if let [offset, _, _, value, name, "+", "0"] = line.split_whitespace().collect::<Vec<_>>()[..]
            && let Some((offset, value)) = hexadecimal(offset).zip(hexadecimal(value))
            && name.starts_with(".L")
        {
            targets.insert((section.clone(), offset), value);
        }
    }
    Ok(targets)
}

/// Gives each instruction that names an address a label there.
fn link_branches(program: &mut Program, found: &[Found], relocations: &Map<(String, u64), u64>) {
    let steps: Map<Address, usize> = found.iter().enumerate().map(|(step, it)| (it.address, step)).collect();
    for (step, own) in program.steps.iter_mut().zip(found) {
        let mut target = own.target;
        if own.is_relocated {
            target = relocations.get(&(own.address.section.to_owned(), own.address.offset)).copied();
        }
        if let Some(offset) = target
            && let Some(&to) = steps.get(&Address { offset, ..own.address })
        {
            // Sections may share their addresses, but not their lines.
            let name = format!(".L{}", found[to].line + 1);
            step.target = Some(name.clone());
            program.labels.push(Label { name, step: to });
        }
    }
    program.labels.sort_by_key(|label| label.step);
}
