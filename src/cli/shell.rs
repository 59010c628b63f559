//! `mdlc completions` and `mdlc man`, both made from the definitions of the arguments.

use super::console::{self, Outcome};
use clap::Command;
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
    _ = clap_mangen::Man::new(command.clone()).render(&mut page);
    console::print(&String::from_utf8_lossy(&page))
}
