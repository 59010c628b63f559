//! `mdlc lsp`.

use super::console::{Outcome, Stop};
use super::description::Reading;

#[derive(clap::Args)]
pub struct Arguments {
    /// Some editors pass this; the server always talks on standard input and output
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let options = crate::driver::Options { advises: true, ..arguments.reading.options()? };
    if crate::lsp::serve(options) { Ok(()) } else { Err(Stop::Failed) }
}
