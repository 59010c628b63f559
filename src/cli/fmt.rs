//! `mdlc fmt`.

use super::console::{self, Console, Outcome, Stop};
use crate::source::Sources;
use crate::{format, load, output};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The files to lay out in place, without their imports; `-` goes from standard input to standard output
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Change nothing; name the files that would change, and exit with status 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut outcome = Ok(());
    for path in &arguments.files {
        match one_file(path, arguments.check, console) {
            Err(Stop::Failed) => outcome = Err(Stop::Failed),
            other => other?,
        }
    }
    outcome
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
            let line = source.line_index(edit.span.end) + 1;
            console.say(&format!("{}:{line}: not formatted", source.name));
            Err(Stop::Failed)
        }
        _ if console::is_dash(path) => std::io::stdout()
            .write_all(&source.rewrite(&edits))
            .map_err(|error| Stop::io("write", Path::new("standard output"), &error)),
        None => Ok(()),
        Some(_) => output::write_if_changed(&load::identity(path), &source.rewrite(&edits))
            .map_err(|error| Stop::io("write", path, &error)),
    }
}
