//! Runs the system's C preprocessor on assembly.

use super::architecture::Architecture;
use super::llvm::{self, Assembler};
use super::program::line_span;
use super::standby;
use super::statements::Statement;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::source::SourceFile;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy)]
pub struct Preprocessing<'a> {
    /// `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    pub include_dirs: &'a [PathBuf],
}

impl Preprocessing<'_> {
    /// Where `#` starts a comment, an assembler would take both arms of an `#if`, so the name does not decide alone.
    pub fn is_needed(self, file: &SourceFile) -> bool {
        let is_directive = |line: &str| {
            let (word, rest) = line.trim_start().split_once([' ', '\t']).unwrap_or((line.trim(), ""));
            ["#define", "#endif"].contains(&word)
                || word == "#include" && rest.trim_start().starts_with(['"', '<'])
        };
        file.path.extension().is_some_and(|it| it == "S" || it == "sx")
            || !self.defines.is_empty()
            || file.text.split(['\n', '\r']).any(is_directive)
    }

    /// clang knows the macros of every target. Another compiler only knows its own, so those are replaced.
    fn command(self, assembler: &Assembler, folder: &Path) -> Command {
        let clang = llvm::numbered("clang", assembler.version).or(llvm::numbered("clang", None));
        let clang = clang.or(llvm::is_on_path("clang").then(|| "clang".into()));
        let mut command = Command::new(clang.clone().unwrap_or("cc".into()));
        let architecture = Architecture::of_triple(&assembler.triple);
        if clang.is_some() {
            let system = if assembler.triple.contains('-') { "" } else { "-linux-gnu" };
            command.arg(format!("--target={}{system}", assembler.triple));
            // Its options for a CPU differ by target, and it ignores the one that does not fit.
            let option = if architecture.bare_syntax.is_some() { "-march" } else { "-mcpu" };
            command
                .args((!assembler.processor.is_empty()).then(|| format!("{option}={}", assembler.processor)));
        } else if !architecture.triples.contains(&std::env::consts::ARCH) {
            command.args(["-undef", "-D__ELF__", "-D__linux__", "-D__GNUC__=12"]);
            command.args(architecture.macros.iter().map(|name| format!("-D{name}")));
        }
        command.args(["-E", "-w", "-x", "assembler-with-cpp"]);
        command.args(self.defines.iter().map(|define| format!("-D{define}")));
        for folder in std::iter::once(folder).chain(self.include_dirs.iter().map(PathBuf::as_path)) {
            command.arg("-I").arg(Path::new(".").join(folder));
        }
        command.arg("-");
        command
    }

    /// What comes from an included file is tied to the line that includes it.
    pub fn run(
        self,
        assembler: &Assembler,
        file: &SourceFile,
        input: &[Statement],
    ) -> Result<Vec<Statement<'static>>, Box<Diagnostic>> {
        let text: String = input.iter().flat_map(|statement| [&*statement.text, "\n"]).collect();
        let origin =
            |line: usize| input.get(line.saturating_sub(1)).or(input.last()).map_or(0, |it| it.origin);
        let mut command = self.command(assembler, file.path.parent().unwrap_or(Path::new("")));
        let mut output = Vec::new();
        let (mut line, mut is_included) = (1, false);
        let mut read = |printed: &str| {
            let mut mark = printed.strip_prefix("# ").into_iter().flat_map(str::split_whitespace);
            match (mark.next().and_then(|number| number.parse().ok()), mark.next()) {
                (Some(number), Some("\"<stdin>\"")) => (line, is_included) = (number, false),
                (Some(_), Some(name)) if name.starts_with('"') => is_included = true,
                _ => {
                    output.push(Statement::new(printed.trim().to_owned().into(), origin(line)));
                    line += usize::from(!is_included);
                }
            }
        };
        let ending =
            standby::spawn(&mut command).and_then(|child| llvm::converse(child, text.as_bytes(), &mut read));
        let program = Path::new(command.get_program()).display();
        let ending = ending.map_err(|error| {
            let message = format!("cannot run the preprocessor `{program}`: {}", wording::cause(&error));
            Diagnostic::unplaced(Code::Io, message)
                .note("a `.S` file needs clang, or a C compiler called `cc`")
        })?;
        if ending.succeeded {
            return Ok(output);
        }
        let complaint = ending
            .complaints
            .lines()
            .find(|line| line.contains("error: "))
            .unwrap_or(ending.complaints.trim());
        let cause = complaint.split_once("error: ").map_or(complaint, |it| it.1);
        let place = ending
            .complaints
            .split("<stdin>:")
            .nth(1)
            .and_then(|rest| rest.split([':', ',']).next()?.parse().ok());
        let mut error = match place {
            Some(line) => Diagnostic::new(Code::Assembly, line_span(file, origin(line)), cause),
            None => Diagnostic::unplaced(
                Code::Assembly,
                format!("`{program}` cannot preprocess `{}`: {cause}", file.name),
            ),
        };
        if !complaint.starts_with("<stdin>") && place.is_some() {
            error = error.note(complaint);
        }
        Err(Box::new(error.note("`-I` adds a folder of headers, and `--define` a macro")))
    }
}
