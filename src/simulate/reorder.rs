//! Reorders a listing, and runs both orders to see what that saves.

use super::orders::Running;
use super::packets::{self, Simulator};
use super::pipeline::{self, Core};
use super::run::Run;
use super::schedule::{self, Order};
use super::{barriers, legality};
use crate::code::context;
use crate::code::line::Line;
use crate::code::listing::Packet;
use crate::code::regions::Region;
use crate::diagnostic::{Code, Diagnostics};
use crate::runtime::{Cpu, Protection};
use crate::source::Sources;

pub struct Reordered<'m> {
    /// The quicker of the two orders.
    pub packets: Vec<Packet<'m>>,
    pub cycles: u64,
    pub cycles_before: u64,
    /// As written it does not run as a sequential program, so `cycles_before` are those of a padded form.
    pub is_padded: bool,
}

/// `None` after an error. `sources` are those of the description.
pub fn reorder<'m>(
    cpu: Cpu,
    sources: &Sources,
    written: &[Packet<'m>],
    filler: Option<&Line<'m>>,
    out: &mut Diagnostics,
) -> Option<Reordered<'m>> {
    let all: Vec<&Line> = written.iter().flatten().collect();
    let is_kept = |&(line, is_barrier): &(&Line, bool)| {
        !line.is_filler() || is_barrier && cpu.protection() == Protection::Protected
    };
    let (lines, is_barrier): (Vec<&Line>, Vec<bool>) =
        all.iter().copied().zip(barriers::find(&all)).filter(is_kept).unzip();
    // The program is taken as sequential, so each instruction need only be legal alone.
    let mut faults = Diagnostics::default();
    if Simulator::new(cpu, &lines, &vec![1; lines.len()], Running::default(), &mut faults).is_none() {
        out.extend(faults.into_vec());
        return None;
    }
    let run = packets::simulate(cpu, written, &mut faults);
    let faults = faults.into_vec();
    let stale = faults.iter().find(|fault| fault.code == Code::StaleValue);
    let idle = Run { issued: Vec::new(), issue_cycles: 0 };
    if let Some(error) = barriers::reliance_on_timing(cpu, written, run.as_ref().unwrap_or(&idle), stale) {
        out.push(error);
        return None;
    }
    let depth = lines.iter().copied().chain(filler).filter_map(|line| cpu.depth(line.instruction())).max();
    let hazards = legality::recognizer(cpu, depth.unwrap_or(1))?;
    let arrange = |order| schedule::schedule(cpu, hazards.clone(), &lines, &is_barrier, filler, order);
    let is_padded = !faults.is_empty() || run.is_none_or(|run| !schedule::leaves_time(cpu, &run));
    let original = if is_padded { arrange(Order::Kept) } else { written.to_vec() };
    let scheduled = arrange(Order::Free);
    // Each barrier ends a packet. Where the machine forms its own, as it did of the original, it may do better.
    let is_out_of_order = cpu.reorder_buffer() > 1;
    let forms_packets =
        cpu.protection() == Protection::Protected && original.iter().all(|packet| packet.len() == 1);
    let unpacked = (is_out_of_order || forms_packets)
        .then(|| scheduled.iter().flatten().map(|line| vec![line.clone()]).collect());
    let cycles_before = cycles(cpu, sources, &original, out)?;
    // A list scheduler is a heuristic, and the author may have done better.
    let mut best = (original, cycles_before);
    for packets in [Some(scheduled).filter(|_| !is_out_of_order), unpacked].into_iter().flatten() {
        let own = cycles(cpu, sources, &packets, out)?;
        if own < best.1 {
            best = (packets, own);
        }
    }
    let (packets, cycles) = best;
    Some(Reordered { packets, cycles, cycles_before, is_padded })
}

/// Until the last result, as the machine would run it: out of order, or with as many instructions a cycle as it can.
fn cycles(cpu: Cpu, sources: &Sources, packets: &[Packet], out: &mut Diagnostics) -> Option<u64> {
    let mut lines: Vec<Line> = packets.concat();
    context::rename_registers(&mut lines);
    let packet_sizes = packets.iter().map(Vec::len).collect();
    let region = Region { lines: lines.iter().collect(), packet_sizes, ..Region::default() };
    if let Some(first) = lines.first().filter(|_| cpu.reorder_buffer() > 1) {
        let once = pipeline::Options { iterations: 1, may_alias: false, timeline: 0, skips_repeats: false };
        return Some(Core::new(first.target, cpu, sources, once).analyze(&region, out)?.cycles);
    }
    let mut simulator = Simulator::new(cpu, &region.lines, &region.packet_sizes, Running::default(), out)?;
    if region.runs_as_written(cpu) {
        region.packet_sizes.iter().for_each(|&size| simulator.issue(size, size));
    }
    while simulator.next() < lines.len() {
        simulator.issue_greedily(lines.len() - simulator.next());
    }
    Some(Run { issue_cycles: simulator.cycle(), issued: simulator.issued }.total())
}
