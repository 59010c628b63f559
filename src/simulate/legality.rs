//! Says why a packet can never issue.

use crate::code::line::Line;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::runtime::resolution::Resolved;
use crate::runtime::{Conflict, Cpu, Hazards, Resource};

pub type Recognizer<'t> = Hazards<'t, Vec<u64>>;

pub fn resource_name(cpu: Cpu, resource: Resource) -> String {
    let kind = if cpu.is_slot(resource) { "the slot " } else { "" };
    format!("{kind}`{}`", cpu.resource_name(resource).unwrap_or_default())
}

/// The instruction, if the values that its phases need are known.
pub fn resolve<'a>(cpu: Cpu<'a>, line: &'a Line) -> Result<(Resolved<'a, 'a>, u32), Box<Diagnostic>> {
    const MOST_WORDS: usize = 1 << 22;
    let depth = cpu.depth(line.instruction()).filter(|&depth| cpu.scoreboard_words(depth) <= MOST_WORDS);
    cpu.resolve(line.instruction()).zip(depth).ok_or_else(|| unknown_phase(line, Code::Listing))
}

pub fn unknown_phase(line: &Line, code: Code) -> Box<Diagnostic> {
    let error = Diagnostic::new(code, line.span, "this instruction's timing cannot be worked out");
    Box::new(error.note("an operand that decides a phase must be a number, and must give a phase that is neither negative nor vast"))
}

/// An idle machine that sees `depth` cycles ahead. A busy unit is busy, whether or not it has a buffer.
pub fn recognizer(cpu: Cpu<'_>, depth: u32) -> Option<Recognizer<'_>> {
    Some(cpu.hazards_in(vec![0; cpu.scoreboard_words(depth.max(1))])?.strict())
}

/// `None` if the packet fits on the idle machine of `hazards`.
pub fn fault(cpu: Cpu, hazards: &mut Recognizer, packet: &[&Line]) -> Option<Diagnostic> {
    hazards.clear();
    let (line, conflict) =
        packet.iter().find_map(|line| Some((line, hazards.issue(line.instruction()).err()?)))?;
    let error = |message: String| Diagnostic::new(Code::IllegalPacket, line.span, message);
    let with_others = |error: Diagnostic| {
        packet[..hazards.len()]
            .iter()
            .fold(error, |error, other| error.label(other.span, "in the same packet"))
    };
    let error = match conflict {
        Conflict::Width => with_others(error(format!(
            "this packet needs more than the {} that can issue in a cycle",
            wording::count(cpu.issue_width() as usize, "micro-op")
        ))),
        Conflict::Group => {
            with_others(error("an instruction of this packet must begin or end its group".into()))
        }
        Conflict::Port { operand } => {
            let register = line.reads.iter().chain(line.writes.iter()).find(|own| own.index == operand);
            let name = register.map_or("an operand".into(), |own| format!("`{}`", own.name));
            error("no unit can reach all of this instruction's registers".into())
                .note(format!("on the first that could run it, {name} is outside its port's register class"))
        }
        Conflict::Resource { resource, phase, holder, .. } => {
            let error = error(format!("this packet runs out of {}", resource_name(cpu, resource)))
                .here(format!("needs it in phase {phase}"));
            match holder.filter(|&at| at < hazards.len()) {
                Some(at) => error
                    .label(packet[at].span, "has it")
                    .note("no other choice of units and resources fits either"),
                None => error.note("the instruction needs more of it than there is, even alone"),
            }
        }
        _ => error(
            "this instruction's micro-op count or claims depend on something that the listing cannot say"
                .into(),
        ),
    };
    Some(error)
}
