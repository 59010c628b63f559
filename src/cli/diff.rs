//! `mdlc diff`.

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use crate::diff::{self, Detail, Version, render};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The description before the change
    old: PathBuf,
    /// The description after it. Leave it out to compare two CPUs of OLD
    new: Option<PathBuf>,
    /// Compare only this CPU; given twice, compare the first in OLD with the second in NEW
    #[arg(long = "cpu", value_name = "NAME")]
    cpus: Vec<String>,
    /// How to print the changes
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Sum up nothing: show long lists, and all that changed in the target. JSON always does
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let Arguments { cpus, reading, .. } = arguments;
    match &arguments.new {
        _ if cpus.len() > 2 => return Err(Stop::usage("`--cpu` can be given at most twice")),
        None if cpus.len() < 2 => {
            return Err(Stop::usage("name a second file, or two CPUs of this one with `--cpu A --cpu B`"));
        }
        Some(new) if console::is_dash(new) && console::is_dash(&arguments.old) => {
            return Err(Stop::usage("only one of the two files can be standard input"));
        }
        _ => {}
    }
    let old = reading.load_for_tracing(&arguments.old, &[], console)?;
    let new = arguments.new.as_ref().map_or(Ok(old), |path| reading.load_for_tracing(path, &[], console))?;
    let pairs = match &cpus[..] {
        [] => diff::cpus_by_name([&old.model, &new.model]),
        [name] => match (old.find_cpu(name, console), new.find_cpu(name, console)) {
            (Err(_), Err(unknown)) => return Err(unknown),
            (was, is) => vec![[was.ok(), is.ok()]],
        },
        [first, second, ..] => {
            vec![[Some(old.find_cpu(first, console)?), Some(new.find_cpu(second, console)?)]]
        }
    };
    let versions = [&old.model, &new.model].map(Version::new);
    let diff = diff::compare(&versions, &pairs);
    if diff.is_empty() {
        return Ok(());
    }
    let detail = if arguments.full { Detail::Full } else { Detail::Brief };
    let text = match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => render::text(&diff, detail),
        Format::Markdown => render::markdown(&diff, detail),
        Format::Json => render::json(&diff),
    };
    match console::print(&text) {
        // The models differ, however little of the answer was read.
        Ok(()) | Err(Stop::PipeClosed) => Err(Stop::Failed),
        failure => failure,
    }
}
