//! `mdlc import`.

use super::console::{Console, Outcome, Stop};
use super::progress::Progress;
use crate::code::llvm;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::import::records::{self, Records};
use crate::import::{self, stamp};
use crate::{load, output};
use indicatif::ProgressBar;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct Arguments {
    /// A target's top .td file, or the saved output of `llvm-tblgen --print-records` or `--dump-json`
    input: PathBuf,
    /// The folder for STEM_instructions.mdl and STEM.mdl
    #[arg(short, long, aliases = ["output-dir", "output_dir"], value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Write only the instruction file
    #[arg(long)]
    instructions_only: bool,
    /// Replace files even if they have been edited since they were imported
    #[arg(long)]
    force: bool,
    /// Also look for TableGen includes in DIR; the input's own folder is always searched
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// The llvm-tblgen to run on a .td file [default: llvm-tblgen-19 or the next later one on the PATH, else llvm-tblgen]
    #[arg(long, value_name = "PATH")]
    tblgen: Option<PathBuf>,
    /// The major version of the LLVM that the input belongs to [default: that of llvm-tblgen; none for saved output]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..1000))]
    llvm_version: Option<u32>,
}

/// The records, and the major version of the `llvm-tblgen` that has just printed them.
struct Input {
    records: Records,
    version: Option<u32>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let stem =
        arguments.input.file_stem().unwrap_or_default().to_string_lossy().replace(['"', '\n', '\r'], "_");
    let names = [format!("{stem}_instructions.mdl"), format!("{stem}.mdl")];
    let progress = Progress::new(console, "{spinner} {msg} ({bytes} read, {elapsed})");
    let imported = read(arguments, &progress.0)?.and_then(|input| {
        progress.0.set_message("writing MDL");
        let options = import::Options {
            instruction_file: &names[0],
            with_model: !arguments.instructions_only,
            version: arguments.llvm_version.or(input.version),
        };
        import::import(Box::leak(Box::new(input.records)), &options)
    });
    drop(progress);
    let imported = match imported {
        Ok(imported) => imported,
        Err(cause) => {
            let (first, rest) = cause.split_once('\n').unwrap_or((&cause, ""));
            let error = Diagnostic::unplaced(
                Code::Records,
                format!("cannot import `{}`: {}", arguments.input.display(), first.trim_end_matches(':')),
            );
            return console
                .judge(&[if rest.is_empty() { error } else { error.note(rest) }], &Default::default());
        }
    };
    let files: Vec<(PathBuf, &String)> = names
        .iter()
        .map(|name| arguments.output.join(name))
        .zip([&imported.instructions].into_iter().chain(&imported.model))
        .collect();
    for (at, (path, _)) in files.iter().enumerate() {
        if load::identity(path) == load::identity(&arguments.input) {
            return Err(Stop::usage(format!(
                "`{}` is the input, so it cannot be the output",
                path.display()
            )));
        }
        if !arguments.force
            && path.exists()
            && !(path.is_file() && std::fs::read(path).is_ok_and(|old| stamp::is_untouched(&old)))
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
    std::fs::create_dir_all(&arguments.output)
        .map_err(|error| Stop::io("create", &arguments.output, &error))?;
    for (path, text) in &files {
        output::write_if_changed(path, text.as_bytes()).map_err(|error| Stop::io("write", path, &error))?;
    }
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

/// The inner error says what is wrong with the input.
fn read(arguments: &Arguments, progress: &ProgressBar) -> Outcome<Result<Input, String>> {
    const BUFFER: usize = 1 << 18;
    let path = &arguments.input;
    let file = std::fs::File::open(path).map_err(|error| Stop::io("read", path, &error))?;
    let mut input = BufReader::with_capacity(BUFFER, progress.wrap_read(file));
    let (start, ..) =
        encoding_rs::UTF_8.decode(input.fill_buf().map_err(|error| Stop::io("read", path, &error))?);
    let is_dump = ["{", "---"].iter().any(|mark| start.trim_start().starts_with(mark));
    if is_dump || path.extension().is_none_or(|extension| extension != "td") && !start.contains("include \"")
    {
        progress.set_message("reading records");
        return Ok(records::read(input).map(|records| Input { records, version: None }));
    }
    let program = arguments
        .tblgen
        .clone()
        .unwrap_or_else(|| llvm::numbered("llvm-tblgen", None).unwrap_or("llvm-tblgen".into()));
    progress.set_message(format!("running {}", program.display()));
    let own_folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut command = Command::new(&program);
    for folder in arguments.include_dirs.iter().map(PathBuf::as_path).chain([own_folder]) {
        command.arg("-I").arg(folder);
    }
    // A leading `./` keeps a file name from being read as an option.
    command
        .arg("--print-records")
        .arg(Path::new(".").join(path))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let cannot_run = |error| {
        let error = Diagnostic::unplaced(
            Code::Io,
            format!("cannot run `{}`: {}", program.display(), load::cause(&error)),
        );
        Stop::from(error.note(
            "importing a `.td` file needs LLVM's `llvm-tblgen`: install it, or name it with `--tblgen PATH`",
        ))
    };
    let mut child = command.spawn().map_err(cannot_run)?;
    let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(Stop::Failed);
    };
    let mut complaints = Vec::new();
    let records = std::thread::scope(|scope| {
        scope.spawn(|| stderr.read_to_end(&mut complaints));
        let mut output = BufReader::with_capacity(BUFFER, progress.wrap_read(stdout));
        let records = records::read(&mut output);
        _ = std::io::copy(&mut output, &mut std::io::sink());
        records
    });
    let status = child.wait().map_err(cannot_run)?;
    if status.success() {
        return Ok(records
            .map(|records| Input { records, version: version_of(&program) })
            .map_err(|cause| format!("the output of `{}` is not usable: {cause}", program.display())));
    }
    let complaints = String::from_utf8_lossy(&complaints).lines().take(20).collect::<Vec<_>>().join("\n");
    let hint = if complaints.contains("ould not find include file") {
        "\nadd LLVM's `include` folder with `-I DIR`"
    } else {
        ""
    };
    Ok(Err(format!("`{}` failed ({status})\n{complaints}{hint}", program.display())))
}

fn version_of(tblgen: &Path) -> Option<u32> {
    let output = Command::new(tblgen).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
}
