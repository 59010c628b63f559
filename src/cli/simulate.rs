//! `mdlc simulate`.

use super::console::{self, Console, Outcome, Stop};
use super::description::Reading;
use crate::code::line::Line;
use crate::code::listing::{self, Listing};
use crate::code::target::Subtarget;
use crate::diagnostic::{Code, Diagnostics, wording};
use crate::runtime::Cpu;
use crate::simulate::schedule::{self, Order};
use crate::simulate::{legality, packets, timeline};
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
    /// The CPU, by its name or an LLVM processor name; needed if there are several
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

const NO_EFFECTS: &str = "the description states no effects, so a store or a branch that has a result may be \
    reordered; add a clause such as `effects(store);` to those instructions";

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let compilation = arguments.reading.load(&arguments.file, console)?;
    let cpu = compilation.one_cpu(arguments.cpu.as_deref())?;
    let sources: Sources = [console::read_text(&arguments.listing)?].into_iter().collect();
    let judge = |out| console.judge(&compilation.judge_code(out, &sources), &sources);
    let mut out = Diagnostics::default();
    let target = Subtarget::new(&compilation.model, cpu, arguments.cpu.as_deref().unwrap_or_default());
    let listing = listing::read(&target, &sources[FileId(0)], &mut out);
    if out.failed() {
        return judge(out);
    }
    let filler = filler(&target);
    let tables = target.tables(listing.packets.iter().flatten().chain(&filler).map(|line| line.timed_as));
    let queries = Cpu { tables: &tables, index: 0 };
    if arguments.schedule {
        if compilation.model.traits.iter().all(|traits| traits.effects.is_none()) {
            console.note("no-effects", NO_EFFECTS);
        }
        let text = reorder(arguments, queries, &listing, filler, &mut out);
        judge(out)?;
        return console::print(&text.ok_or(Stop::Failed)?);
    }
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

fn reorder<'m>(
    arguments: &Arguments,
    cpu: Cpu,
    Listing { packets, last_labels, .. }: &Listing<'m>,
    filler: Option<Line<'m>>,
    out: &mut Diagnostics,
) -> Option<String> {
    let lines: Vec<&Line> = packets.iter().flatten().filter(|line| !line.is_filler()).collect();
    // The program is taken as sequential, so each instruction need only be legal alone.
    let mut alone = Diagnostics::default();
    if !lines.iter().all(|&line| packets::simulate(cpu, &[vec![line.clone()]], &mut alone).is_some()) {
        out.extend(alone.into_vec());
        return None;
    }
    let depth = lines.iter().copied().chain(&filler).filter_map(|line| cpu.depth(line.instruction())).max();
    let hazards = legality::recognizer(cpu, depth.unwrap_or(1))?;
    let arrange = |order| schedule::schedule(cpu, hazards.clone(), &lines, filler.as_ref(), order);
    let run = |packets, out: &mut Diagnostics| packets::simulate(cpu, packets, out);

    let mut faults = Diagnostics::default();
    let is_sequential = run(packets, &mut faults).is_some_and(|run| !schedule::uses_delay_slots(cpu, &run))
        && faults.into_vec().iter().all(|fault| fault.code == Code::DefaultTiming);
    // Otherwise its cycles as written are those of another model, and no measure of a saving.
    let padded = (!is_sequential).then(|| arrange(Order::Kept));
    let (original, scheduled) = (padded.as_ref().unwrap_or(packets), arrange(Order::Free));
    let (before, after) = (run(original, &mut Diagnostics::default())?, run(&scheduled, out)?);
    let cycles_before = before.total();
    // A list scheduler is a heuristic, and the author may have done better.
    let (packets, run) = if cycles_before < after.total() { (original, before) } else { (&scheduled, after) };
    let (text, saved) = (schedule::text(packets) + last_labels, cycles_before - run.total());
    if arguments.json {
        let mut json = timeline::json(cpu, &run);
        (json["listing"], json["padded"]) = (text.into(), padded.is_some().into());
        (json["cycles_before"], json["cycles_saved"]) = (cycles_before.into(), saved.into());
        return Some(format!("{json}\n"));
    }
    let total = wording::count(run.total() as usize, "cycle");
    let baseline = if is_sequential { "" } else { " (the listing padded to run in sequence)" };
    Some(format!("{text}// {total} instead of {cycles_before}{baseline}: {saved} saved\n"))
}
