//! What the scheduler must leave alone. An instruction moves only where all that it does is known.

use super::dependence::Kind;
use super::run::Run;
use crate::code::line::Line;
use crate::code::listing::Packet;
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::{Cpu, Effects, Protection, Value};

/// The cycles from a delayed branch's issue until it takes effect; 0 for any other instruction.
pub fn branch_delay(cpu: Cpu, line: &Line) -> u32 {
    let writes = line.writes.iter().filter(|_| line.may_branch());
    let delays = writes.filter_map(|write| cpu.result_latency(line.instruction(), write.timed_by?));
    delays.filter(|delay| delay.protection == Protection::Hard).map(|delay| delay.max).max().unwrap_or(0)
}

/// For each line, whether nothing may cross it.
pub fn find(lines: &[&Line]) -> Vec<bool> {
    let Some(target) = lines.first().map(|line| line.target) else { return Vec::new() };
    // Any instruction could be the target of such a branch.
    let counts_its_way = |line: &&Line| {
        let has_offset = line.values.iter().any(|it| matches!(it, Value::Immediate(offset) if *offset != 0));
        let is_indirect = line.has(Effects::JUMP) && !line.reads.is_empty();
        line.has(Effects::BRANCH) && line.label_operand.is_none() && has_offset && !is_indirect
    };
    if !target.facts.allows_reordering() || lines.iter().any(counts_its_way) {
        return vec![true; lines.len()];
    }
    let mode_of = |line: &&Line| target.facts.mode_setters.get(&line.id).map(|&at| line.values[at as usize]);
    let mut modes = lines.iter().filter_map(mode_of);
    let has_one_mode = modes.next().is_none_or(|first| modes.all(|other| other == first));
    // After a label the mode may come from elsewhere.
    let mut is_mode_sure = true;
    let mut pinned = 0u32;
    let mut barriers = Vec::new();
    for line in lines {
        is_mode_sure = is_mode_sure && (line.labels.is_empty() || has_one_mode) || mode_of(line).is_some();
        let own_pins = line.facts.pins.max(line.facts.has_delay_slot.then_some(1));
        let reads_position = line.label_operand.is_none()
            && line.reads.iter().any(|read| target.is_program_counter(read.register));
        barriers.push(
            line.effects.is_none_or(|effects| !Effects::LOAD.contains(effects))
                || pinned > 0
                || own_pins.is_some()
                || reads_position
                || mode_of(line).is_some()
                || line.depends_on_mode() && (line.is_mode_unknown || !is_mode_sure),
        );
        pinned = pinned.saturating_sub(1).max(own_pins.unwrap_or(0));
    }
    barriers
}

/// The first sign that a listing does not mean what its instructions do one after another. `run` is the listing as it
/// is written, and `stale` the first read or write that came too early in it.
pub fn reliance_on_timing(
    cpu: Cpu,
    packets: &[Packet],
    run: &Run,
    stale: Option<&Diagnostic>,
) -> Option<Diagnostic> {
    let refusal = |line: &Line, message: &str, advice: &str| {
        let error = Diagnostic::new(
            Code::Listing,
            line.span,
            format!("{message}, so the listing cannot be reordered"),
        );
        error.note(format!("`--schedule` takes a sequential program; {advice}"))
    };
    for packet in packets {
        for (at, line) in packet.iter().enumerate() {
            let earlier = super::dependence::dependences(line, packet[..at].iter().enumerate());
            if earlier.iter().any(|it| matches!(it.kind, Kind::ReadAfterWrite(..))) {
                let advice = "give the old value a register of its own, or take the `||` away";
                return Some(refusal(line, "this reads a register before its own packet writes it", advice));
            }
            let is_plain = |line: &Line| line.effects == Some(Effects::default());
            let may_store = |line: &Line| line.effects.is_none_or(|effects| !Effects::LOAD.contains(effects));
            if packet[..at].iter().any(|other| other.may_branch() || may_store(other) && !is_plain(line)) {
                let message = "this runs together with a branch, a store or the like that stands before it";
                return Some(refusal(line, message, "put it first in its packet"));
            }
        }
    }
    // A listing with no packets and no padding, but for delay slots, has not been laid out for the pipeline.
    let mut is_laid_out = packets.iter().any(|packet| packet.len() > 1);
    let mut in_slot = None;
    let mut slots_end = 0;
    for (cycle, packet) in (0..).zip(packets) {
        let work = packet.iter().find(|line| !line.is_filler());
        is_laid_out |= work.is_none() && (cycle >= slots_end || in_slot.is_some());
        in_slot = in_slot.or(work.filter(|_| cycle < slots_end));
        slots_end =
            packet.iter().map(|line| cycle + u64::from(branch_delay(cpu, line))).fold(slots_end, u64::max);
    }
    let has_padding = packets.iter().any(|packet| packet.iter().all(Line::is_filler));
    let runs_as_written = stale.is_none() && slots_end <= run.issue_cycles;
    if let Some(line) = in_slot.filter(|_| is_laid_out || has_padding || runs_as_written) {
        let advice = "move it above the branch, or fill the slots with `-`";
        return Some(refusal(line, "this is in the delay slot of a branch", advice));
    }
    let advice = "`--schedule` takes a sequential program, and so cannot keep that; if it is not meant, take out the `||`, \
        `-` and `NOP`s";
    let mut error = stale.filter(|_| is_laid_out)?.clone().note(advice);
    error.code = Code::Listing;
    Some(error)
}
