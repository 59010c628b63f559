//! The library's public face. It is small, since it may never break.

use crate::diagnostic::{self, Code, Diagnostics, Level, render, wording};
use crate::driver::{self, Compilation};
use crate::emit::rust::RustPart;
use crate::load::{Disk, Files};
use crate::runtime::{Cpu, Family, Opcode};
use crate::source::Sources;
use crate::{emit, output};
use std::fmt;
use std::path::{Path, PathBuf};

/// Compiles descriptions.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    options: driver::Options,
    unknown_lints: Vec<String>,
    parts: emit::rust::Options,
}

impl Compiler {
    /// A compiler with every lint at its default level.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder in which imports are looked for.
    pub fn import_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.import_dirs.push(folder.into());
        self
    }

    /// Sets the level of a lint, named by its code. An unknown name makes the compilation fail.
    pub fn lint(mut self, name: &str, level: Level) -> Self {
        let codes = Code::lints_named(name);
        if codes.is_empty() {
            self.unknown_lints.push(name.to_owned());
        }
        self.options.levels.chosen.extend(codes.into_iter().map(|code| (code, level)));
        self
    }

    /// Makes every warning an error.
    pub fn deny_warnings(mut self, deny: bool) -> Self {
        self.options.levels.deny_warnings = deny;
        self
    }

    /// Leaves a part out of the generated Rust.
    pub fn omit(mut self, part: RustPart) -> Self {
        self.parts.omit(part);
        self
    }

    /// Compiles a file and all that it imports.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Model, Error> {
        Model::new(self.run_on_file(path.as_ref())?, self.parts)
    }

    /// Compiles `text` as if it were the file `path`, which need not exist.
    pub fn compile_str(&self, path: impl AsRef<Path>, text: &str) -> Result<Model, Error> {
        Model::new(self.run(path.as_ref(), text.into())?, self.parts)
    }

    /// For a build script: compiles `path` to `$OUT_DIR/<stem>.rs`, and returns that file's path.
    ///
    /// It tells Cargo to run the script again when the file or any import changes, and passes
    /// warnings on to Cargo.
    pub fn build(&self, path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        let path = path.as_ref();
        let folder = std::env::var_os("OUT_DIR")
            .ok_or_else(|| Error::io("`OUT_DIR` is not set; `build` is for Cargo build scripts".into()))?;
        let compilation = self.run_on_file(path)?;
        // Cargo would run the script every time for a file that does not exist.
        let lock = Some(crate::lock::path_for(path)).filter(|lock| lock.exists());
        for file in compilation.sources.iter().map(|file| &file.path).chain(&lock) {
            println!("cargo::rerun-if-changed={}", file.display().to_string().replace(['\n', '\r'], " "));
        }
        let model = Model::new(compilation, self.parts)?;
        for warning in &model.0.diagnostics {
            println!(
                "cargo::warning={}",
                render::short(warning, &model.0.sources).trim_end().replace(['\n', '\r'], " ")
            );
        }
        let target = Path::new(&folder).join(path.with_extension("rs").file_name().unwrap_or_default());
        let written = output::write_if_changed(&target, model.to_rust().as_bytes());
        written.map_err(|error| {
            Error::io(format!("cannot write `{}`: {}", target.display(), wording::cause(&error)))
        })?;
        Ok(target)
    }

    fn run_on_file(&self, path: &Path) -> Result<Compilation, Error> {
        self.run(
            path,
            Disk.read(path).map_err(|error| {
                Error::io(format!("cannot read `{}`: {}", path.display(), wording::cause(&error)))
            })?,
        )
    }

    fn run(&self, path: &Path, bytes: Vec<u8>) -> Result<Compilation, Error> {
        match self.unknown_lints.first() {
            Some(name) => Err(Error::plain(Code::UnknownLint, format!("there is no lint `{name}`"))),
            None => Ok(driver::compile(path, bytes, &Disk, &self.options)),
        }
    }
}

/// A compiled description.
pub struct Model(pub(crate) Compilation, emit::rust::Options);

impl Model {
    fn new(compilation: Compilation, parts: emit::rust::Options) -> Result<Self, Error> {
        Error::unless_none(&compilation.diagnostics, &compilation.sources)?;
        Ok(Model(compilation, parts))
    }

    /// What the lints found.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        Diagnostic::all(&self.0.diagnostics, &self.0.sources)
    }

    /// The queries: the same ones, run by the same code, as in generated Rust.
    pub fn family(&self) -> Family<'_> {
        self.0.family()
    }

    /// The CPU with this name, or with this LLVM processor name.
    pub fn cpu(&self, name: &str) -> Option<Cpu<'_>> {
        self.family().cpu(name)
    }

    /// The instruction with this name.
    pub fn opcode(&self, name: &str) -> Option<Opcode> {
        self.family().opcode(name)
    }

    /// The tables and their queries as one Rust file.
    pub fn to_rust(&self) -> String {
        self.0.emit(&[], |input| emit::rust::emit(input, self.1))
    }

    /// Streams the model as JSON. It grows with CPUs times instructions, so it stops with the error
    /// `limit` at 512 MiB.
    pub fn write_json(&self, mut out: impl std::io::Write) -> Result<(), Error> {
        self.0.emit(&[], |input| emit::json::write(input, &mut out)).map_err(|error| match error.kind() {
            std::io::ErrorKind::FileTooLarge => Error::plain(Code::Limit, emit::json::too_large().message),
            _ => Error::io(format!("cannot write the JSON: {}", wording::cause(&error))),
        })
    }

    /// The same as a string. Past the limit, it is an object with an `error` and no `cpus`.
    pub fn to_json(&self) -> String {
        let refusal =
            || serde_json::json!({"format": 1, "error": emit::json::too_large().message}).to_string();
        self.0.emit(&[], emit::json::emit).unwrap_or_else(refusal)
    }

    /// Scheduling models for LLVM, and a warning for each thing that LLVM can only approximate. What could
    /// make a schedule unsafe is an error, unless `unsafe-approximation` is allowed.
    pub fn to_tablegen(&self, options: &TableGenOptions) -> Result<(String, Vec<Diagnostic>), Error> {
        let mut out = Diagnostics::default();
        let text = self.0.tablegen(&[], &options.0, &mut out, &mut Vec::new());
        self.judged(text, out)
    }

    /// One header for C99 and C++17, all of whose names start with `prefix`, and a warning for each thing that
    /// it leaves out.
    pub fn to_c(&self, prefix: &str) -> Result<(String, Vec<Diagnostic>), Error> {
        emit::c::check_prefix(prefix).map_err(|error| Error::plain(Code::Usage, error.message))?;
        let mut out = Diagnostics::default();
        let text = self.0.c_header(&[], Some(prefix), &mut out);
        self.judged(text, out)
    }

    fn judged(&self, text: String, out: Diagnostics) -> Result<(String, Vec<Diagnostic>), Error> {
        let diagnostics = self.0.levels.apply(out.into_vec(), &self.0.sources);
        Error::unless_none(&diagnostics, &self.0.sources)?;
        Ok((text, Diagnostic::all(&diagnostics, &self.0.sources)))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.family()).finish()
    }
}

/// How to write TableGen. By default it is to be included after a target's own `.td` file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableGenOptions(emit::tablegen::Options);

impl TableGenOptions {
    /// Adds the registers, the instructions and a `Target`.
    pub fn standalone(mut self, standalone: bool) -> Self {
        self.0.standalone = standalone;
        self
    }

    /// Puts `prefix` before every processor name.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.0.prefix = prefix.into();
        self
    }

    /// Gives the records of CPUs, units and register files the description's names.
    pub fn keep_names(mut self, keep_names: bool) -> Self {
        self.0.keep_names = keep_names;
        self
    }

    /// Writes for one major version of LLVM, where dialects differ.
    pub fn llvm(mut self, major_version: u32) -> Self {
        self.0.llvm = Some(major_version);
        self
    }
}

/// An error or a warning. It displays as `mdlc` prints it, with the source quoted.
#[derive(Clone)]
pub struct Diagnostic {
    code: &'static str,
    is_error: bool,
    message: String,
    position: Option<(PathBuf, usize, usize)>,
    rendered: String,
}

impl Diagnostic {
    fn all(diagnostics: &[diagnostic::Diagnostic], sources: &Sources) -> Vec<Self> {
        let convert = |diagnostic: &diagnostic::Diagnostic| Diagnostic {
            code: diagnostic.code.name(),
            is_error: diagnostic.is_error,
            message: diagnostic.message.clone(),
            position: diagnostic.span().map(|span| {
                let (line, column) = sources[span.file].position(span.start);
                (sources[span.file].path.clone(), line, column)
            }),
            rendered: render::human(diagnostic, sources, false),
        };
        diagnostics.iter().map(convert).collect()
    }

    /// Its stable code, such as `renamed-operand`.
    pub fn code(&self) -> &str {
        self.code
    }

    /// False for a warning.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// One line, whose wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file, line and column that it points at, counting from 1.
    pub fn position(&self) -> Option<(&Path, usize, usize)> {
        self.position.as_ref().map(|(file, line, column)| (file.as_path(), *line, *column))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a description did not compile. `Debug` prints like `Display`, so `?` in `main` reads well.
#[derive(Clone)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    fn plain(code: Code, message: String) -> Self {
        Self::of(diagnostic::Diagnostic::unplaced(code, message))
    }

    pub(crate) fn of(mut error: diagnostic::Diagnostic) -> Self {
        error.is_error = true;
        Error(Diagnostic::all(&[error], &Sources::default()))
    }

    /// Fails with all of them if one is an error.
    pub(crate) fn unless_none(diagnostics: &[diagnostic::Diagnostic], sources: &Sources) -> Result<(), Self> {
        if diagnostics.iter().any(|it| it.is_error) {
            Err(Error(Diagnostic::all(diagnostics, sources)))
        } else {
            Ok(())
        }
    }

    fn io(message: String) -> Self {
        Self::plain(Code::Io, message)
    }

    /// The errors and warnings, in source order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| diagnostic.fmt(f))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the description did not compile\n{self}")
    }
}

impl std::error::Error for Error {}
