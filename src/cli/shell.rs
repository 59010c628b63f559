//! `mdlc completions` and `mdlc man`, both made from the definitions of the arguments.

use super::console::{self, Outcome};
use crate::diagnostic::Code;
use clap::{Arg, Command};
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read them
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Print this command's page, and not the overview
    command: Option<String>,
}

pub fn completions(arguments: &Completions, mut program: Command) -> Outcome {
    // Lints are checked after parsing, for a better message, so only here does clap learn their names.
    let list_lints = |option: Arg| match option.get_value_names() {
        Some([name]) if name == "LINT" => {
            option.value_parser(Code::lints().map(Code::name).collect::<Vec<_>>())
        }
        _ => option,
    };
    program = program.mut_subcommands(|command| command.mut_args(list_lints));
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut program, "mdlc", &mut script);
    console::print(&String::from_utf8_lossy(&script))
}

pub fn man(arguments: &Man, program: Command) -> Outcome {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let command = match &arguments.command {
        None => &program,
        Some(name) => program.find_subcommand(name).ok_or_else(|| {
            let known: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
            console::Stop::unknown(format!("there is no command `{name}`"), name, known.into_iter())
        })?,
    };
    let mut page = Vec::new();
    // Writing to memory cannot fail.
    _ = clap_mangen::Man::new(command.clone())
        .source(concat!("mdlc ", env!("CARGO_PKG_VERSION")))
        .render(&mut page);
    console::print(&String::from_utf8_lossy(&page))
}
