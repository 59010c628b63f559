//! Reads an object file, an archive or a program. `llvm-objdump` only says where its instructions start.

use super::llvm::Assembler;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Map, Set};
use crate::source::SourceFile;
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

pub fn is_object(bytes: &[u8]) -> bool {
    match FileKind::parse(bytes) {
        // Two bytes are all that mark these, and text can have them too.
        Ok(FileKind::Coff) => object::File::parse(bytes).is_ok(),
        kind => kind.is_ok() || bytes.starts_with(b"\x7fELF"),
    }
}

/// A place in the code. Sections count as objdump lists them: those with code, through all members of an archive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub section: usize,
    pub offset: u64,
}

/// What a disassembly leaves out.
#[derive(Default)]
pub struct Tables {
    pub functions: Set<String>,
    /// The exported symbols that are not said to be data.
    pub globals: Set<String>,
    /// By the place of a relocation whose symbol is in the code: that symbol's address, with the addend.
    pub targets: Map<Address, Address>,
    pub has_lines: bool,
    sections: usize,
}

impl Tables {
    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self, Box<Diagnostic>> {
        let mut tables = Tables::default();
        let outcome = match ArchiveFile::parse(bytes) {
            Ok(archive) => archive.members().try_for_each(|member| {
                // An archive may hold other files too.
                let data = member?.data(bytes)?;
                if is_object(data) { tables.add(data) } else { Ok(()) }
            }),
            Err(_) => tables.add(bytes),
        };
        let message = |error| format!("cannot read the object file `{}`: {error}", path.display());
        outcome
            .map(|()| tables)
            .map_err(|error| Box::new(Diagnostic::unplaced(Code::Assembly, message(error))))
    }

    fn add(&mut self, bytes: &[u8]) -> object::Result<()> {
        let file = object::File::parse(bytes)?;
        self.has_lines |= file.has_debug_symbols();
        let functions = file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        self.functions.extend(functions.filter_map(|symbol| symbol.name().ok()).map(str::to_owned));
        let globals = file.symbols().filter(|it| it.is_global() && it.kind() != SymbolKind::Data);
        self.globals.extend(globals.filter_map(|symbol| symbol.name().ok()).map(str::to_owned));
        let code =
            || file.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0);
        let numbers: Map<_, usize> = code().map(|section| section.index()).zip(self.sections..).collect();
        self.sections += numbers.len();
        for section in code() {
            for (offset, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let symbol = file.symbol_by_index(index)?;
                let Some(&to) = symbol.section_index().and_then(|index| numbers.get(&index)) else {
                    continue;
                };
                let place =
                    Address { section: numbers[&section.index()], offset: section.address() + offset };
                let target = Address {
                    section: to,
                    offset: symbol.address().wrapping_add_signed(relocation.addend()),
                };
                self.targets.entry(place).or_insert(target);
            }
        }
        Ok(())
    }
}

/// The text stands in for a source file, so messages can quote it.
pub fn disassemble(
    assembler: &Assembler,
    path: &Path,
    options: &[&str],
) -> Result<SourceFile, Box<Diagnostic>> {
    // A leading `./` keeps a file name from being read as an option.
    let argument = Path::new(".").join(path);
    let mut text = String::new();
    let mut run = |extra: Option<OsString>| {
        // The file says what its own triple is, so a wrong one fails later instead of reading as nonsense.
        let mut command = Command::new(assembler.sibling("llvm-objdump"));
        command.args(["--disassemble", "--reloc"]).args(options).args(extra).arg(&argument);
        assembler.run(command.env_remove("DEBUGINFOD_URLS"), b"", &mut |line| text.extend([line, "\n"]))
    };
    // For a stripped file it would show the detached debug file, which has no code. It finds none under a file.
    let nowhere = OsString::from_iter([OsStr::new("--debug-file-directory="), argument.as_os_str()]);
    let mut ending = run(Some(nowhere))?;
    // A version without the option does not look for such a file.
    if !ending.succeeded && ending.complaints.contains("--debug-file-directory") {
        ending = run(None)?;
    }
    if !ending.succeeded {
        let error = Diagnostic::unplaced(Code::Assembly, format!("cannot disassemble `{}`", path.display()));
        return Err(Box::new(error.note(ending.complaints.trim())));
    }
    let mut file = SourceFile::new(path.to_owned(), text.into_bytes());
    file.name += " (disassembled)";
    Ok(file)
}
