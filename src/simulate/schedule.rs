//! A list scheduler. Nothing moves across a label or a barrier, and loads keep their order.

use super::barriers::branch_delay;
use super::dependence::{self, Dependence, Kind};
use super::legality::Recognizer;
use super::recent::Recent;
use super::run::Run;
use crate::code::line::Line;
use crate::code::listing::Packet;
use crate::id::Set;
use crate::runtime::{Cpu, Effects, Protection};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Instructions move at most this far, which keeps long listings quick.
const REGION: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// As the dependences allow.
    Free,
    /// As written, an instruction a cycle at most.
    Kept,
}

#[derive(Default)]
struct Node {
    /// Each with the cycles that must pass.
    successors: Vec<(usize, u32)>,
    predecessors_left: usize,
    ready: u64,
    /// The longest path from here to the end.
    height: u64,
}

/// Whether a run leaves the delay slots of its branches empty, and lets every result land before a branch does.
pub fn leaves_time(cpu: Cpu, run: &Run) -> bool {
    let mut last_result = 0;
    let mut slots_end = 0;
    for issued in run.issued.iter().filter(|issued| !issued.line.is_filler()) {
        let lands = issued.cycle + u64::from(branch_delay(cpu, issued.line).max(1));
        let leaves_early = must_drain(cpu, issued.line) && lands < last_result;
        if issued.cycle < slots_end || leaves_early {
            return false;
        }
        last_result = last_result.max(issued.cycle + u64::from(issued.latency));
        slots_end = issued.cycle + u64::from(branch_delay(cpu, issued.line));
    }
    true
}

/// Where nothing stalls, the code at a branch's target may read any earlier result at once.
fn must_drain(cpu: Cpu, line: &Line) -> bool {
    cpu.protection() != Protection::Protected && line.may_branch()
}

fn graph(cpu: Cpu, lines: &[&Line], is_barrier: &[bool], order: Order) -> Vec<Node> {
    let mut nodes: Vec<Node> = lines.iter().map(|_| Node::default()).collect();
    // The last instruction that nothing crosses, and how far behind it the others stay.
    let mut barrier: Option<(usize, u32)> = None;
    let resolved: Vec<_> = lines.iter().filter_map(|line| cpu.resolve(line.instruction())).collect();
    let latency = |at: usize| dependence::latency(&resolved[at], lines[at]).unwrap_or(1);
    let mut recent = Recent::default();
    let mut last_load = None;
    let mut undrained = 0;
    for (at, line) in lines.iter().enumerate() {
        let mut found =
            dependence::dependences(line, recent.candidates(line).into_iter().map(|at| (at, lines[at])));
        found.extend(recent.reserving(&resolved[at]).iter().map(|&on| Dependence { on, kind: Kind::Hold }));
        let edge =
            |Dependence { on, kind }| Some((on, kind.distance(lines[on], &resolved[on], &resolved[at])?.max));
        let mut edges: Vec<_> = found.into_iter().filter_map(edge).collect();
        recent.add(at, line, &resolved[at], &edges);
        edges.extend(barrier);
        edges.extend((order == Order::Kept && at > 0).then(|| (at - 1, 1)));
        let (start, is_labeled) = (barrier.map_or(0, |(at, _)| at), !line.labels.is_empty());
        if line.has(Effects::LOAD) {
            edges.extend(last_load.replace(at).map(|earlier| (earlier, 0)));
        }
        if must_drain(cpu, line) {
            let delay = branch_delay(cpu, line).max(1);
            edges.extend((undrained..at).map(|earlier| (earlier, latency(earlier).saturating_sub(delay))));
            undrained = at;
        }
        if is_barrier[at] || is_labeled || at - start == REGION / 2 {
            edges.extend((start..at).map(|earlier| (earlier, is_labeled.into())));
            barrier = Some((at, branch_delay(cpu, line).max(is_barrier[at].into())));
        }
        nodes[at].predecessors_left = edges.len();
        edges.into_iter().for_each(|(from, cycles)| nodes[from].successors.push((at, cycles)));
    }
    for at in (0..nodes.len()).rev() {
        let own = latency(at).into();
        nodes[at].height = nodes[at]
            .successors
            .iter()
            .map(|&(next, cycles)| nodes[next].height + u64::from(cycles))
            .fold(own, u64::max);
    }
    nodes
}

/// `lines` is a sequential program, each of whose instructions can issue alone. Where the pipeline
/// does not stall, idle cycles are filled with `filler`, or left as empty packets.
pub fn schedule<'m>(
    cpu: Cpu,
    mut hazards: Recognizer,
    lines: &[&Line<'m>],
    is_barrier: &[bool],
    filler: Option<&Line<'m>>,
    order: Order,
) -> Vec<Packet<'m>> {
    let (mut nodes, mut packets) = (graph(cpu, lines, is_barrier, order), Vec::new());
    let exposed = cpu.protection() != Protection::Protected;
    let mut available: BTreeSet<_> = (0..)
        .zip(&nodes)
        .filter(|(_, node)| node.predecessors_left == 0)
        .map(|(at, node)| (Reverse(node.height), at))
        .collect();
    let mut last_branch_lands = 0;
    while !available.is_empty() || hazards.cycle() < last_branch_lands {
        let (now, mut packet) = (hazards.cycle(), Packet::new());
        // What did not fit cannot fit in a fuller packet.
        let mut refused: Set<usize> = Set::default();
        while let Some(&entry) = available.iter().find(|&&(_, at): &&(_, usize)| {
            let fits = |hazards: &mut Recognizer| hazards.issue(lines[at].instruction()).is_ok();
            nodes[at].ready <= now && !refused.contains(&at) && (fits(&mut hazards) || !refused.insert(at))
        }) {
            available.remove(&entry);
            packet.push(lines[entry.1].clone());
            last_branch_lands = now + u64::from(branch_delay(cpu, lines[entry.1]));
            for (next, cycles) in std::mem::take(&mut nodes[entry.1].successors) {
                let node = &mut nodes[next];
                (node.ready, node.predecessors_left) =
                    (node.ready.max(now + u64::from(cycles)), node.predecessors_left - 1);
                available.extend((node.predecessors_left == 0).then_some((Reverse(node.height), next)));
            }
        }
        // Failed tries may have moved the packet to other units; take those that it will get when run.
        hazards.clear();
        packet.iter().for_each(|line| _ = hazards.issue(line.instruction()));
        if packet.is_empty() && exposed {
            packet.extend(filler.filter(|filler| hazards.issue(filler.instruction()).is_ok()).cloned());
        }
        packets.extend((exposed || !packet.is_empty()).then_some(packet));
        hazards.advance();
    }
    packets
}

/// The packets as a listing.
pub fn text(packets: &[Packet]) -> String {
    let indent = if packets.iter().any(|packet| packet.len() > 1) { "   " } else { "" };
    let lines = |packet: &Packet| match &packet[..] {
        [] => format!("{indent}-\n"),
        lines => lines
            .iter()
            .enumerate()
            .map(|(at, line)| format!("{}{}\n", if at == 0 { indent } else { "|| " }, line.text))
            .collect(),
    };
    let labels = |packet: &Packet| packet.iter().map(|line| &line.labels[..]).collect::<String>();
    packets.iter().flat_map(|packet| [labels(packet), lines(packet)]).collect()
}
