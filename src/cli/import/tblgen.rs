//! Runs `llvm-tblgen` on a target's own files, and explains a failure.

use super::tree::{EditedFile, Search, Tree};
use super::version::{self, Version};
use super::{Arguments, BUFFER, Input, Note};
use crate::cli::console::{Outcome, Stop};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::import::records::{self, Records};
use crate::import::stubs;
use indicatif::ProgressBar;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const NAME_IT: &str = "name the tree's own `llvm-tblgen` with `--tblgen PATH`";

struct Tblgen<'a> {
    program: PathBuf,
    folders: Vec<&'a Path>,
    progress: &'a ProgressBar,
}

/// The inner error says what is wrong with the input.
pub fn read(
    arguments: &Arguments,
    progress: &ProgressBar,
    notes: &mut Vec<Note>,
) -> Outcome<Result<Input, String>> {
    let top = &arguments.input;
    let own_folder = top.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folders: Vec<_> = arguments.include_dirs.iter().map(PathBuf::as_path).chain([own_folder]).collect();
    let search =
        Search { folders: &folders, generated: &arguments.generated, output_folder: &arguments.output };
    let tree = Tree::new(top, &search);
    for name in &tree.presumed {
        let message = format!(
            "`{}` does not exist, and is taken for the output of `{}`; `--generated FILE` confirms that",
            name.display(),
            name.with_extension("mdl").display()
        );
        notes.push(Note { code: "own-output", message });
    }

    let found = Version::of_tree(&tree.files);
    let wanted = match (found, arguments.llvm_version) {
        (Some(Version::Stated(major)), _) => Version::Stated(major),
        (_, Some(major)) if major >= 19 && found.is_none_or(|it| it.admits(major)) => Version::Stated(major),
        _ => found.unwrap_or(Version::Unknown),
    };
    let program = arguments.tblgen.clone().unwrap_or_else(|| wanted.tblgen());
    progress.set_message(format!("running {}", program.display()));
    let tblgen = Tblgen { program, folders: folders.clone(), progress };
    let mut records = tblgen.run_without_outputs(top, &tree)?;
    // The target's own records may name ours.
    if records.is_err()
        && !tree.outputs.is_empty()
        && let Ok(whole) = tblgen.run(top, None)?
    {
        let outputs = wording::list(tree.outputs.iter().map(|path| path.display()), "and");
        let message = format!(
            "the target cannot be read without {outputs}, so what mdlc wrote there is imported as the target's own"
        );
        notes.push(Note { code: "own-output", message });
        records = Ok(whole);
    }

    let own = version::of_program(&tblgen.program);
    let is_settled = own.is_some_and(|major| wanted.stated() == Some(major));
    let doubt = own
        .filter(|_| found.is_some() && !is_settled)
        .map(|major| format!("{wanted}, and `{}` is from LLVM {major}", tblgen.program.display()));
    let records = match records {
        Ok(records) => records,
        Err(cause) => return Ok(Err(cause + &advice(&tree, doubt))),
    };
    if let Some(doubt) = doubt.filter(|_| arguments.tblgen.is_none()) {
        let message = format!("{doubt}; to choose, {NAME_IT}");
        notes.push(Note { code: "llvm-version", message });
    }
    Ok(Ok(Input {
        records: Box::leak(Box::new(records)),
        version: wanted.stated().or(own),
        files: tree.files,
        cpus: Vec::new(),
    }))
}

/// `doubt` says why the program may not suit the tree.
fn advice(tree: &Tree, doubt: Option<String>) -> String {
    match (tree.missing.first(), doubt) {
        (Some(name), _) if name.starts_with("llvm") => {
            "\nadd LLVM's `include` folder with `-I DIR`".to_owned()
        }
        (Some(name), _) => format!(
            "\nadd the folder of `{}` with `-I DIR`; if mdlc is to write it, name it with `--generated FILE`",
            name.display()
        ),
        (None, Some(doubt)) => format!("\n{doubt}; {NAME_IT}"),
        (None, None) => String::new(),
    }
}

/// The tree's copies, with text at the end that tries its multiclasses of stubs. `None` if it has none.
fn with_probes(top: &Path, tree: &Tree) -> Option<Vec<EditedFile>> {
    let texts = tree.files.iter().filter_map(|path| std::fs::read_to_string(path).ok());
    let probes: String = texts.map(|text| stubs::probes(&text)).collect();
    if probes.is_empty() {
        return None;
    }
    let mut copies = tree.copies.clone();
    if copies.is_empty() {
        let text = std::fs::read(top).ok()?;
        copies.push(EditedFile { name: "mdlc-probes.td".to_owned(), original: top.to_owned(), text });
    }
    copies.last_mut()?.text.extend(probes.bytes());
    Some(copies)
}

impl Tblgen<'_> {
    fn run_without_outputs(&self, top: &Path, tree: &Tree) -> Outcome<Result<Records, String>> {
        if let Some(copies) = with_probes(top, tree)
            && let Ok(records) = self.run_copies(top, &copies)?
        {
            return Ok(Ok(records));
        }
        self.run_copies(top, &tree.copies)
    }

    fn run_copies(&self, top: &Path, copies: &[EditedFile]) -> Outcome<Result<Records, String>> {
        let Some(top_copy) = copies.last() else { return self.run(top, None) };
        let folder = tempfile::tempdir().map_err(|error| Stop::io("write", &std::env::temp_dir(), &error))?;
        for copy in copies {
            let path = folder.path().join(&copy.name);
            std::fs::write(&path, &copy.text).map_err(|error| Stop::io("write", &path, &error))?;
        }
        let records = self.run(&folder.path().join(&top_copy.name), Some(folder.path()))?;
        Ok(records.map_err(|mut cause| {
            for copy in copies {
                let path = folder.path().join(&copy.name);
                cause = cause.replace(&*path.to_string_lossy(), &copy.original.to_string_lossy());
            }
            cause
        }))
    }

    fn run(&self, top: &Path, copies: Option<&Path>) -> Outcome<Result<Records, String>> {
        let program = self.program.display();
        let mut command = Command::new(&self.program);
        for folder in copies.iter().chain(&self.folders) {
            command.arg("-I").arg(folder);
        }
        // A leading `./` keeps a file name from being read as an option.
        command
            .arg("--print-records")
            .arg(Path::new(".").join(top))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let cannot_run = |error| {
            let error =
                Diagnostic::unplaced(Code::Io, format!("cannot run `{program}`: {}", wording::cause(&error)));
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
            let mut output = BufReader::with_capacity(BUFFER, self.progress.wrap_read(stdout));
            let records = records::read(&mut output);
            _ = std::io::copy(&mut output, &mut std::io::sink());
            records
        });
        let status = child.wait().map_err(cannot_run)?;
        if status.success() {
            return Ok(records.map_err(|cause| format!("the output of `{program}` is not usable: {cause}")));
        }
        let complaints = String::from_utf8_lossy(&complaints).lines().take(20).collect::<Vec<_>>().join("\n");
        Ok(Err(format!("`{program}` failed ({status})\n{complaints}")))
    }
}
