//! A list scheduler, built only on the public queries.
//!
//! MDL says nothing of memory or control flow, so an instruction with no explicit result, such as a
//! store or a branch, keeps its place: nothing moves across it.

use super::listing::{Line, Packet};
use super::simulate::{Recognizer, dependences};
use crate::runtime::{Cpu, Protection};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Instructions move at most this far, which keeps long listings quick.
const REGION: usize = 256;

#[derive(Default)]
struct Node {
    /// Each with the cycles that must pass.
    successors: Vec<(usize, u32)>,
    predecessors_left: usize,
    ready: u64,
    /// The longest path from here to the end.
    height: u64,
}

fn graph(cpu: Cpu, lines: &[&Line]) -> Vec<Node> {
    let mut nodes: Vec<Node> = lines.iter().map(|_| Node::default()).collect();
    let mut barrier = 0;
    for (at, line) in lines.iter().enumerate() {
        // Regions are scheduled one after another, so only the nearest instructions can still be in flight.
        let nearest = at.saturating_sub(REGION.max(cpu.issue_width() as usize * 64));
        let found = dependences(cpu, line, lines.iter().copied().enumerate().take(at).skip(nearest));
        let distance = |dependence: &super::simulate::Dependence| {
            dependence.distance(cpu, lines[dependence.on].instruction(), line.instruction())
        };
        let mut edges: Vec<_> = found
            .iter()
            .map(|dependence| (dependence.on, distance(dependence).map_or(1, |distance| distance.max)))
            .collect();
        if at > 0 && (!lines[barrier].has_result || barrier > 0) {
            edges.push((barrier, (!lines[barrier].has_result).into()));
        }
        if !line.has_result || at - barrier == REGION / 2 {
            edges.extend((barrier..at).map(|earlier| (earlier, 0)));
            barrier = at;
        }
        nodes[at].predecessors_left = edges.len();
        edges.into_iter().for_each(|(from, cycles)| nodes[from].successors.push((at, cycles)));
    }
    for at in (0..nodes.len()).rev() {
        let own = cpu.latency(lines[at].instruction()).unwrap_or(1).into();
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
pub fn schedule(cpu: Cpu, mut hazards: Recognizer, lines: &[&Line], filler: Option<&Line>) -> Vec<Packet> {
    let (mut nodes, mut packets) = (graph(cpu, lines), Vec::new());
    let exposed = cpu.protection() != Protection::Protected;
    let mut available: BTreeSet<_> = (0..)
        .zip(&nodes)
        .filter(|(_, node)| node.predecessors_left == 0)
        .map(|(at, node)| (Reverse(node.height), at))
        .collect();
    while !available.is_empty() {
        let (now, mut packet) = (hazards.cycle(), Packet::new());
        while let Some(&entry) = available.iter().find(|&&(_, at): &&(_, usize)| {
            nodes[at].ready <= now && hazards.issue(lines[at].instruction()).is_ok()
        }) {
            available.remove(&entry);
            packet.push(lines[entry.1].clone());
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
    packets.iter().map(lines).collect()
}
