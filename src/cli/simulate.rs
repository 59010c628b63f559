//! `mdlc simulate`.

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use crate::code::context;
use crate::code::line::Line;
use crate::code::listing::{self, Listing};
use crate::code::modes::Modes;
use crate::code::target::Subtarget;
use crate::diagnostic::{Diagnostics, wording};
use crate::runtime::Cpu;
use crate::simulate::reorder::{Reordered, reorder};
use crate::simulate::schedule::{self};
use crate::simulate::{packets, timeline};
use crate::source::{FileId, SourceFile, Sources};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "A listing has one instruction a line: its name, then its explicit operands in declared order, as in `MAC r1, r1, r2, r3`. A leading `||` puts it in the packet of the line before, and a line `-` is an idle cycle."
)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// The listing; `-` is standard input
    listing: PathBuf,
    /// The CPU, by its name, an LLVM processor name or `native`; needed if there are several
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Reorder the listing, and print it with the cycles saved
    #[arg(long)]
    schedule: bool,
    /// Make every `fus` rule block its unit, which is the default
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let compilation = arguments.reading.load(&arguments.file, console)?;
    let name = arguments.cpu.as_deref().map(|name| compilation.cpu_name(name, console)).transpose()?;
    let cpu = compilation.one_cpu(name.as_deref())?;
    let sources: Sources = [console::read_text(&arguments.listing)?].into_iter().collect();
    let judge = |out| console.judge(&compilation.judge_code(out, &sources), &sources);
    let mut out = Diagnostics::default();
    let target = Subtarget::new(&compilation.model, cpu, name.as_deref().unwrap_or_default());
    let mut listing = listing::read(&target, &sources[FileId(0)], &mut out);
    if out.failed() {
        return judge(out);
    }
    context::follow_modes(listing.packets.iter_mut().flatten(), Modes::default());
    let filler = filler(&target);
    let tables = target.tables(listing.packets.iter().flatten().chain(&filler).map(|line| line.timed_as));
    let queries = Cpu { tables: &tables, index: 0 };
    if arguments.schedule {
        let reordered = reorder(queries, &compilation.sources, &listing.packets, filler.as_ref(), &mut out);
        judge(out)?;
        return console::print(&reordered_text(
            arguments,
            queries,
            &reordered.ok_or(Stop::Failed)?,
            &listing,
        )?);
    }
    context::rename_registers(listing.packets.iter_mut().flatten());
    // After a collision the machine's state is undefined, so there is no run to show.
    let run = packets::simulate(queries, &listing.packets, &mut out);
    judge(out)?;
    let run = run.ok_or(Stop::Failed)?;
    console::print(&if arguments.json {
        format!("{}\n", timeline::json(queries, &run))
    } else {
        timeline::text(queries, &run)
    })
}

/// The description's `NOP`.
fn filler<'m>(target: &'m Subtarget) -> Option<Line<'m>> {
    let model = target.model;
    let name = model
        .instructions
        .ids()
        .map(|id| model.instruction_name(id))
        .find(|name| name.eq_ignore_ascii_case("nop"))?;
    let listing =
        listing::read(target, &SourceFile::new(PathBuf::new(), name.into()), &mut Diagnostics::default());
    listing.packets.concat().pop().filter(Line::is_filler)
}

fn reordered_text(
    arguments: &Arguments,
    cpu: Cpu,
    reordered: &Reordered,
    listing: &Listing,
) -> Result<String, Stop> {
    let &Reordered { ref packets, cycles, cycles_before, is_padded } = reordered;
    let (text, saved) = (schedule::text(packets) + &listing.last_labels, cycles_before - cycles);
    if arguments.json {
        let run = packets::simulate(cpu, packets, &mut Diagnostics::default()).ok_or(Stop::Failed)?;
        let mut json = timeline::json(cpu, &run);
        (json["listing"], json["padded"], json["cycles"]) = (text.into(), is_padded.into(), cycles.into());
        (json["cycles_before"], json["cycles_saved"]) = (cycles_before.into(), saved.into());
        return Ok(format!("{json}\n"));
    }
    let total = wording::count(cycles as usize, "cycle");
    let baseline = if is_padded { " (the listing padded to run in sequence)" } else { "" };
    let mut text = format!("{text}// {total} instead of {cycles_before}{baseline}: {saved} saved\n");
    match packets.iter().flatten().find(|line| line.effects.is_none()) {
        _ if packets.iter().flatten().any(|line| !line.target.facts.allows_reordering()) => {
            text += "// Nothing moves: the target has hazards that its description does not state, or its import is old.\n";
        }
        Some(line) => {
            let name = line.target.model.instruction_name(line.id);
            text += &format!("// Nothing crosses an instruction with no `effects` clause, such as {name}.\n");
        }
        None => {}
    }
    Ok(text)
}
