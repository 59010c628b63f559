//! Says what goes wrong where the pipeline does not stall.

use super::dependence::Kind;
use super::run::Issued;
use crate::code::line::RegisterOperand;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};

/// Reports a dependence that no interlock has kept.
pub fn check(earlier: &Issued, later: &Issued, kind: Kind, out: &mut Diagnostics) {
    let gap = u32::try_from(later.cycle - earlier.cycle).unwrap_or(u32::MAX);
    let needed =
        kind.distance(earlier.line, &earlier.placed, &later.placed).map_or(0, |distance| distance.max);
    if gap >= needed || kind == Kind::Order {
        return;
    }
    let [first, second] = [earlier, later].map(|issued| issued.placed.instruction);
    let collide = |a: &RegisterOperand, b: &RegisterOperand| {
        earlier.placed.cpu.writes_collide(first, a.timed_by?, second, b.timed_by?, gap)
    };
    let (code, message, earlier_does) = match kind {
        Kind::ReadAfterWrite(_, read) => {
            (Code::StaleValue, format!("this reads the old value of `{}`", read.name), "writes the new one")
        }
        Kind::WriteAfterWrite(a, b) if collide(a, b) == Some(true) => {
            (Code::Collision, format!("two writes to `{}` land in the same cycle", b.name), "the other write")
        }
        Kind::WriteAfterWrite(_, write) => (
            Code::StaleValue,
            format!("this write to `{}` may land before an earlier one", write.name),
            "may then overwrite it",
        ),
        Kind::WriteAfterRead(_, write) => (
            Code::StaleValue,
            format!("this overwrites `{}` before an earlier instruction reads it", write.name),
            "reads the new value",
        ),
        Kind::Hold | Kind::Order => (
            Code::Collision,
            "this waits for a resource that is still reserved, but nothing stalls it".to_owned(),
            "reserves it",
        ),
    };
    let note =
        format!("they issue {} apart; {} would be safe", wording::count(gap as usize, "cycle"), needed);
    out.push(
        Diagnostic::new(code, later.line.span, message).label(earlier.line.span, earlier_does).note(note),
    );
}
