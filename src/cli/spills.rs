//! `mdlc spills`.

use super::console::{self, Console, Outcome, Stop};
use crate::code::llvm::{self, Assembler};
use crate::code::object;
use crate::diagnostic::{Code, Diagnostic};
use crate::rvv::spills;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// An object file, the output of `llvm-objdump -d` or GNU objdump, or assembly; `-` is standard input
    listing: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if an innermost loop spills or reloads, or if the loops are unknown
    #[arg(long)]
    deny: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let path = &arguments.listing;
    let bytes = console::read(path)?;
    let file = if object::is_object(&bytes) && !console::is_dash(path) {
        let assembler = Assembler {
            executable: llvm::numbered("llvm-mc", None).unwrap_or("llvm-mc".into()),
            ..Assembler::default()
        };
        // An object need not say that it has vector code.
        object::disassemble(&assembler, path, &["--mattr=+v"]).map_err(Stop::Usage)?
    } else {
        console::decode(path, bytes)?
    };
    let reports = match spills::analyze(&file.text) {
        Ok(reports) => reports,
        Err(cause) => {
            return console.judge(
                &[Diagnostic::unplaced(
                    Code::Listing,
                    format!("`{}` is no RISC-V listing: {cause}", file.name),
                )],
                &Default::default(),
            );
        }
    };
    let all_known = reports.iter().all(|report| report.loops_known);
    if arguments.json && !all_known {
        console.say("note: some loops are unknown, since branches are unresolved or instructions undecoded; link the code, or compile it with -mno-relax");
    }
    let printed = console::print(&if arguments.json {
        format!("{}\n", serde_json::json!({"format": 1, "functions": reports}))
    } else {
        spills::text(&reports)
    });
    if arguments.deny && (!all_known || reports.iter().any(|report| report.inner.any())) {
        Err(Stop::Failed)
    } else {
        printed
    }
}
