//! `mdlc report`.

use super::console::{self, Console, Outcome};
use super::description::Reading;
use crate::report;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// Where to write the page; `-` is standard output [default: FILE's stem, with .html]
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// Only this CPU, by its name, an LLVM processor name or `native`; may be repeated
    #[arg(long = "cpu", value_name = "NAME")]
    cpus: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let compilation = arguments.reading.load_for_queries(&arguments.file, &[], console)?;
    let stem = arguments.file.file_stem().filter(|_| !console::is_dash(&arguments.file));
    let title = stem.map_or("Model".into(), |stem| stem.to_string_lossy());
    let page = report::page(compilation, &compilation.find_cpus(&arguments.cpus, console)?, &title);
    let default = || console::default_output(&arguments.file, "html", None);
    console::write(&arguments.output.clone().map_or_else(default, Ok)?, &page, &compilation.sources)
}
