//! `mdlc check`.

use super::console::{Console, Outcome};
use super::description::{self, Reading};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut options = arguments.reading.options()?;
    options.resolve.allow_instructions_alone = true;
    description::accept(description::compile(&arguments.file, &options)?, console).map(drop)
}
