//! Finds and runs LLVM's programs.

use super::architecture::Architecture;
use super::quirks::Quirks;
use super::standby::Standby;
use super::target::Subtarget;
use crate::diagnostic::{Code, Diagnostic};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

/// `NAME-VERSION` if it is on the PATH; with no version, the first from 19 on. Where distributions install
/// numbered versions, the plain name is often an old one.
pub fn numbered(name: &str, version: Option<i64>) -> Option<PathBuf> {
    let versions = version.map_or(19..=39, |version| version..=version);
    versions
        .map(|version| format!("{name}-{version}"))
        .find(|name| is_on_path(name))
        .map(PathBuf::from)
        .or_else(|| crate::host::in_keg(name, version))
}

pub fn is_on_path(name: &str) -> bool {
    std::env::var_os("PATH").iter().flat_map(std::env::split_paths).any(|folder| folder.join(name).is_file())
}

/// An `llvm-mc`, and the machine that it is to read code for.
#[derive(Clone, Default)]
pub struct Assembler {
    pub executable: PathBuf,
    pub triple: String,
    pub processor: String,
    pub features: String,
    /// Where `.include` looks.
    pub include_dirs: Vec<PathBuf>,
    /// The version that the description needs.
    pub version: Option<i64>,
    pub standby: Standby,
}

/// What a program left when it ended.
pub struct Ending {
    pub succeeded: bool,
    pub complaints: String,
}

impl Assembler {
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.arg(format!("--triple={}", self.triple));
        for (option, value) in [("--mcpu", &self.processor), ("--mattr", &self.features)] {
            if !value.is_empty() {
                command.arg(format!("{option}={value}"));
            }
        }
        command
    }

    /// The command that prints the instructions of the assembly in `path`, which it gets as its input.
    pub fn showing(&self, path: &Path, options: &[&str], quirks: Quirks) -> Command {
        let mut command = self.command(&self.executable);
        command.arg("--show-inst").args(options);
        let folder = path.parent().unwrap_or(Path::new(""));
        for folder in std::iter::once(folder).chain(self.include_dirs.iter().map(|it| it.as_path())) {
            command.arg("-I").arg(Path::new(".").join(folder));
        }
        if quirks.reads_masm_integers {
            command.arg("--masm-integers");
        }
        command
    }

    /// Another program of the same installation.
    pub fn sibling(&self, name: &str) -> PathBuf {
        let own = self.executable.file_name().unwrap_or_default().to_string_lossy();
        let sibling =
            if own.contains("llvm-mc") { own.replacen("llvm-mc", name, 1) } else { name.to_owned() };
        self.executable.with_file_name(sibling)
    }

    fn advice(&self) -> String {
        let version = self.version.map_or(String::new(), |version| format!(" {version}"));
        format!("install LLVM{version}, or name its `llvm-mc` with `--llvm-mc PATH`")
    }

    /// `llvm-mc` only warns of an unknown processor or feature, and then reads the code for another machine.
    pub fn check_machine(&self, ending: &Ending) -> Result<(), Box<Diagnostic>> {
        let Some(complaint) = ending.complaints.lines().find(|line| line.contains("is not a recognized"))
        else {
            return Ok(());
        };
        let cause = complaint.split(" (ignoring").next().unwrap_or_default();
        let error =
            Diagnostic::unplaced(Code::Usage, format!("`{}` says that {cause}", self.executable.display()));
        Err(Box::new(error.note(format!("check `--mattr`, and the triple, which is `{}`", self.triple))))
    }

    pub fn how_it_reads(&self) -> String {
        let machine =
            if self.processor.is_empty() { String::new() } else { format!(" on `{}`", self.processor) };
        format!("it was read as `{}`{machine}; `--triple`, `--cpu` and `--mattr` change that", self.triple)
    }

    pub fn plain_options(&self, target: &Subtarget) -> &'static [&'static str] {
        if target.facts.is_imported { &[] } else { Architecture::of_triple(&self.triple).plain_options }
    }

    /// Opcodes and register numbers change from one version to the next.
    pub fn check_version(&self) -> Result<(), Box<Diagnostic>> {
        let Some(wanted) = self.version else { return Ok(()) };
        let mut found = None;
        self.run(Command::new(&self.executable).arg("--version"), b"", &mut |line| {
            let after = line.split_once("LLVM version ").map(|(_, after)| after);
            found = found.or(after.and_then(|after| after.split('.').next()?.parse::<i64>().ok()));
        })?;
        if found == Some(wanted) {
            return Ok(());
        }
        let own = found.map_or("does not give an LLVM version".into(), |it| format!("is from LLVM {it}"));
        let message =
            format!("`{}` {own}, but the description is from LLVM {wanted}", self.executable.display());
        let error = Diagnostic::unplaced(Code::Usage, message);
        Err(Box::new(error.note(format!("{}; or import the target again from that version", self.advice()))))
    }

    /// Hands over each line of the output as it comes, so that reading it overlaps the program's work.
    pub fn run(
        &self,
        command: &mut Command,
        input: &[u8],
        each_line: &mut dyn FnMut(&str),
    ) -> Result<Ending, Box<Diagnostic>> {
        let child = self.standby.take_or_spawn(command);
        child.and_then(|child| converse(child, input, each_line)).map_err(|error| {
            let program = Path::new(command.get_program()).display();
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "there is no such program".to_owned(),
                _ => error.to_string(),
            };
            let error = Diagnostic::unplaced(Code::Io, format!("cannot run `{program}`: {cause}"));
            let advice =
                format!("assembly and object files need LLVM, and listings do not; {}", self.advice());
            Box::new(error.note(advice))
        })
    }
}

pub fn converse(mut child: Child, input: &[u8], each_line: &mut dyn FnMut(&str)) -> io::Result<Ending> {
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let mut complaints = Vec::new();
    std::thread::scope(|scope| {
        // If it stops reading, its status says why.
        scope.spawn(move || stdin.write_all(input));
        scope.spawn(|| stderr.read_to_end(&mut complaints));
        let mut output = BufReader::with_capacity(1 << 16, stdout);
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line)? != 0 {
            each_line(encoding_rs::UTF_8.decode_without_bom_handling(line.trim_ascii_end()).0.as_ref());
            line.clear();
        }
        io::Result::Ok(())
    })?;
    let succeeded = child.wait()?.success();
    Ok(Ending { succeeded, complaints: String::from_utf8_lossy(&complaints).into_owned() })
}
