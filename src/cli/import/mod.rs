//! `mdlc import`.

mod includes;
mod source;
mod tblgen;
mod tree;
mod version;

use super::console::{Console, Outcome, Stop};
use super::depfile::Depfile;
use super::progress::Progress;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::host::{self, NATIVE};
use crate::id::OrderedMap;
use crate::import::records::{self, Records};
use crate::import::{self, stamp};
use crate::load::{self, Disk, Files};
use crate::lock;
use crate::source::SourceFile;
use crate::{driver, output};
use indicatif::ProgressBar;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

const BUFFER: usize = 1 << 18;

#[derive(clap::Args, Clone, Default)]
pub struct Arguments {
    /// A tree of LLVM's source, a target's top .td file, or the saved output of `llvm-tblgen --print-records` or `--dump-json`
    input: PathBuf,
    /// The target to take from a tree, such as X86, arm64 or riscv64
    target: Option<String>,
    /// The same as TARGET
    #[arg(long = "target", value_name = "NAME", conflicts_with = "target")]
    target_option: Option<String>,
    /// The folder for STEM_instructions.mdl and STEM.mdl
    #[arg(short, long, aliases = ["output-dir", "output_dir"], value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Write only the instruction file
    #[arg(long)]
    instructions_only: bool,
    /// Write only this CPU, by a processor's or a model's name or `native`; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "instructions_only")]
    cpu: Vec<String>,
    /// Replace files even if they have been edited since they were imported
    #[arg(long)]
    force: bool,
    /// Also look for TableGen includes in DIR; the input's own folder is always searched
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// The llvm-tblgen to run on a .td file [default: the one on the PATH for the tree's version]
    #[arg(long, value_name = "PATH")]
    tblgen: Option<PathBuf>,
    /// The major version of the LLVM that the input belongs to [default: the tree's, else llvm-tblgen's; none for saved output]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..1000))]
    llvm_version: Option<u32>,
    /// An included file that `mdlc compile` writes, and that may not exist yet; may be repeated
    #[arg(long, value_name = "FILE")]
    generated: Vec<PathBuf>,
    /// Also write a rule for Make or Ninja, with the files that were read
    #[arg(long, value_name = "PATH")]
    depfile: Option<PathBuf>,
}

pub struct Input {
    pub records: &'static Records,
    /// The major version of their LLVM.
    version: Option<u32>,
    /// What they were read from.
    pub files: Vec<PathBuf>,
    /// Those of `--cpu`, as the records spell them.
    pub cpus: Vec<String>,
}

/// Held back until the progress line is gone.
struct Note {
    code: &'static str,
    message: String,
}

impl Arguments {
    /// For a command that imports in memory.
    pub fn in_memory(input: &Path, include_dirs: &[PathBuf], tblgen: Option<&Path>, cpus: &[String]) -> Self {
        Arguments {
            input: input.to_owned(),
            include_dirs: include_dirs.to_vec(),
            tblgen: tblgen.map(Path::to_owned),
            cpu: cpus.to_vec(),
            ..Arguments::default()
        }
    }

    /// Turns a tree and a target's name into the top file, the include path and the version.
    fn with_top_file(&self) -> Outcome<Self> {
        let mut arguments = self.clone();
        let name = self.target.as_deref().or(self.target_option.as_deref());
        if name.is_none() && !self.input.is_dir() {
            return Ok(arguments);
        }
        let located = source::locate(&self.input, name, &self.include_dirs)?;
        arguments.input = located.top;
        if let Some(include) = located.include {
            arguments.llvm_version = self.llvm_version.or_else(|| version::of_installed_twin(&include));
            arguments.include_dirs.push(include);
        }
        Ok(arguments)
    }

    /// Of the instruction file and of the model file.
    pub fn file_names(&self) -> [String; 2] {
        let stem =
            self.input.file_stem().unwrap_or_default().to_string_lossy().replace(['"', '\n', '\r'], "_");
        [format!("{stem}_instructions.mdl"), format!("{stem}.mdl")]
    }
}

/// Reads the target and turns it into MDL, and writes nothing.
pub fn translate(arguments: &Arguments, console: &Console) -> Outcome<(Input, import::Imported)> {
    let progress = Progress::new(console, "{spinner} {msg} ({bytes} read, {elapsed})");
    let mut notes = Vec::new();
    let mut input = read(arguments, &progress.0, &mut notes)?;
    if let Ok(input) = &mut input {
        input.cpus = spell_cpus(arguments, input, &mut notes)?;
    }
    let outcome = input.and_then(|input| {
        progress.0.set_message("writing MDL");
        let options = import::Options {
            instruction_file: &arguments.file_names()[0],
            with_model: !arguments.instructions_only,
            cpus: &input.cpus,
            version: arguments.llvm_version.or(input.version),
        };
        import::import(input.records, &options).map(|imported| (input, imported))
    });
    drop(progress);
    for note in notes {
        console.note(note.code, &note.message);
    }
    outcome.map_err(|cause| {
        let (first, rest) = cause.split_once('\n').unwrap_or((&cause, ""));
        let message =
            format!("cannot import `{}`: {}", arguments.input.display(), first.trim_end_matches(':'));
        let error = Diagnostic::unplaced(Code::Records, message);
        console.report(&[if rest.is_empty() { error } else { error.note(rest) }], &Default::default());
        Stop::Failed
    })
}

/// Settles `native` and the letter case. An unknown name is left for the import to refuse.
fn spell_cpus(arguments: &Arguments, input: &Input, notes: &mut Vec<Note>) -> Outcome<Vec<String>> {
    let known = import::cpu_names(input.records);
    let mut names = Vec::new();
    for name in &arguments.cpu {
        let exact = known.iter().find(|own| *own == name);
        if let Some(&own) = exact.or_else(|| known.iter().find(|own| own.eq_ignore_ascii_case(name))) {
            names.push(own.to_owned());
        } else if name.eq_ignore_ascii_case(NATIVE) {
            let version = arguments.llvm_version.or(input.version);
            let native = host::native_among(&known, version.map(i64::from))?;
            notes.extend(native.note.map(|message| Note { code: "native-cpu", message }));
            names.push(native.name);
        } else {
            names.push(name.clone());
        }
    }
    Ok(names)
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let arguments = &arguments.with_top_file()?;
    let names = arguments.file_names();
    let (Input { files: inputs, .. }, imported) = translate(arguments, console)?;
    let files: Vec<(PathBuf, &String)> = names
        .iter()
        .map(|name| arguments.output.join(name))
        .zip([&imported.instructions].into_iter().chain(&imported.model))
        .collect();
    let mut locks = locks_to_save(&files[0].0, &imported.instructions, &arguments.output);
    if let Some((model, _)) = files.get(1) {
        locks.insert(lock::path_for(model), imported.lock);
    }
    for path in files.iter().map(|(path, _)| path).chain(locks.keys()) {
        if inputs.iter().any(|input| load::is_same_file(input, path)) {
            return Err(Stop::usage(format!(
                "`{}` is the input, so it cannot be the output",
                path.display()
            )));
        }
        if arguments.depfile.as_ref().is_some_and(|depfile| load::is_same_file(depfile, path)) {
            return Err(Stop::usage(format!(
                "`{}` is an output, so it cannot be the depfile",
                path.display()
            )));
        }
    }
    for (at, (path, _)) in files.iter().enumerate() {
        if !arguments.force
            && path.exists()
            && !(path.is_file() && std::fs::read(path).is_ok_and(|old| stamp::IMPORTED.is_untouched(&old)))
        {
            let error = Diagnostic::unplaced(
                Code::Io,
                format!(
                    "`{}` has been edited, or was not imported by mdlc; nothing was written",
                    path.display()
                ),
            );
            return Err(error
                .note(
                    [
                        "`--force` replaces it",
                        "`--instructions-only` leaves it alone, and `--force` replaces it",
                    ][at],
                )
                .into());
        }
    }
    let outputs: Vec<_> = files.iter().map(|(path, _)| path.as_path()).collect();
    let inputs: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
    let depfile = arguments.depfile.as_ref().map(|path| Depfile::new(path, &outputs, &inputs)).transpose()?;
    std::fs::create_dir_all(&arguments.output)
        .map_err(|error| Stop::io("create", &arguments.output, &error))?;
    if let Some(depfile) = depfile {
        depfile.write()?;
    }
    let texts = locks.iter().chain(files.iter().map(|(path, text)| (path, *text)));
    let texts: Vec<(&Path, &[u8])> = texts.map(|(path, text)| (path.as_path(), text.as_bytes())).collect();
    output::write_together(&texts).map_err(|(path, error)| Stop::io("write", path, &error))?;
    console.report(&imported.losses, &Default::default());
    let counts = [
        wording::count(imported.instruction_count, "instruction"),
        wording::count(imported.cpu_count, "CPU"),
    ];
    files
        .iter()
        .zip(counts)
        .for_each(|((path, _), count)| console.say(&format!("wrote {}: {count}", path.display())));
    Ok(())
}

/// The old interface, for each description in the folder that imports the instruction file and has no lock.
fn locks_to_save(instructions: &Path, new_text: &str, folder: &Path) -> OrderedMap<PathBuf, String> {
    let mut locks = OrderedMap::default();
    let Some(old_text) = Disk.read(instructions).ok().filter(|old| old != new_text.as_bytes()) else {
        return locks;
    };
    let mut options = driver::Options::default();
    options.resolve.allow_instructions_alone = true;
    let name = instructions.file_name().unwrap_or_default().to_string_lossy();
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|it| it == "mdl") && path.is_file() && !lock::path_for(path).exists()
    });
    paths.sort_unstable();
    for path in paths.into_iter().filter(|path| !load::is_same_file(path, instructions)) {
        let Ok(bytes) = Disk.read(&path) else { continue };
        if !SourceFile::new(path.clone(), bytes.clone()).text.contains(&format!("{name}\"")) {
            continue;
        }
        let mut compilation = driver::bind(&path, bytes, &Disk, &options);
        if compilation.is_incomplete() {
            compilation = driver::bind(instructions, old_text.clone(), &Disk, &options);
        }
        if !compilation.is_incomplete() {
            locks.insert(lock::path_for(&path), lock::write(&compilation.program, &[]));
        }
    }
    locks
}

/// The inner error says what is wrong with the input.
fn read(
    arguments: &Arguments,
    progress: &ProgressBar,
    notes: &mut Vec<Note>,
) -> Outcome<Result<Input, String>> {
    let path = &arguments.input;
    let file = std::fs::File::open(path).map_err(|error| Stop::io("read", path, &error))?;
    let mut input = BufReader::with_capacity(BUFFER, progress.wrap_read(file));
    let (start, ..) =
        encoding_rs::UTF_8.decode(input.fill_buf().map_err(|error| Stop::io("read", path, &error))?);
    let is_dump = ["{", "---"].iter().any(|mark| start.trim_start().starts_with(mark))
        || start.contains("\n------------- Classes");
    if is_dump || path.extension().is_none_or(|extension| extension != "td") && !start.contains("include \"")
    {
        progress.set_message("reading records");
        let records = records::read(input);
        if records.as_ref().is_ok_and(has_own_output) {
            let message = "these records hold mdlc's output, which is imported as the target's own; \
                           import the `.td` file to leave it out";
            notes.push(Note { code: "own-output", message: message.to_owned() });
        }
        return Ok(records.map(|records| Input {
            records: Box::leak(Box::new(records)),
            version: None,
            files: vec![path.clone()],
            cpus: Vec::new(),
        }));
    }
    tblgen::read(arguments, progress, notes)
}

/// Saved records do not say which file each came from, so only the names can tell.
fn has_own_output(records: &Records) -> bool {
    records.of_class("Processor").any(|processor| processor.name().contains("MDL_Processor_"))
}
