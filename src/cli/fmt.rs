//! `mdlc fmt`.

use super::console::{self, Console, Outcome, Stop};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{Sources, Span};
use crate::syntax::format;
use crate::{load, output};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The files to lay out in place, without their imports, or folders of them; `-` goes from standard input to standard output
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Change nothing; name the files that would change, and exit with status 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut outcome = Ok(());
    for path in arguments.files.iter().flat_map(|path| descriptions(path)) {
        match one_file(&path, arguments.check, console) {
            Err(Stop::Failed) => outcome = outcome.and(Err(Stop::Failed)),
            // One file that cannot be read is no reason to skip the others. The last fault ends the run.
            Err(stop @ Stop::Usage(_)) => {
                if let Err(Stop::Usage(earlier)) = std::mem::replace(&mut outcome, Err(stop)) {
                    console.report(&[*earlier], &Sources::default());
                }
            }
            other => other?,
        }
    }
    outcome
}

/// The path itself, or the `.mdl` files below a folder, less hidden entries and links.
fn descriptions(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.to_owned()] };
    let mut inner: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    inner.sort();
    inner.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_mdl = path.is_file() && path.extension().is_some_and(|extension| extension == "mdl");
        !is_hidden && !path.is_symlink() && (is_mdl || path.is_dir())
    });
    inner.iter().flat_map(|path| descriptions(path)).collect()
}

fn one_file(path: &Path, check: bool, console: &Console) -> Outcome {
    let mut sources = Sources::default();
    let file = sources.push(console::read_text(path)?);
    let source = &sources[file];
    let edits = match format::edits(file, &source.text) {
        Ok(edits) => edits,
        Err(errors) => return console.judge(&errors, &sources),
    };
    match edits.first() {
        None if check => Ok(()),
        Some(edit) if check => {
            let (old, new) = (&source.text[edit.span.range()], &edit.text);
            let same: usize =
                old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
            let first = Span { start: edit.span.start + same as u32, ..edit.span }.before();
            let error = Diagnostic::new(Code::Unformatted, first, "this file is not formatted");
            console.judge(&[error.here("the first difference").note("help: run `mdlc fmt` on it")], &sources)
        }
        _ if console::is_dash(path) => console::print_bytes(&source.rewrite(&edits)),
        None => Ok(()),
        Some(_) => output::write_if_changed(&load::identity(path), &source.rewrite(&edits))
            .map_err(|error| Stop::io("write", path, &error)),
    }
}
