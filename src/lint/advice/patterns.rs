//! Advice on the parts of a pattern that match nothing.

use super::{Figure, Finding, Findings, Reviewed};
use crate::diagnostic::{Code, Fix};
use crate::model::{Cpu, InstructionId};
use crate::source::Edit;

pub(super) fn check(subject: Reviewed, cpu: &Cpu, findings: &mut Findings) {
    let Reviewed { program, expansion, model, .. } = subject;
    // LLVM's patterns have many that do no harm. `audit` looks for the others.
    if program.is_from_llvm(cpu.machine.cpu) {
        return;
    }
    let instances = expansion.cpus[cpu.machine.cpu].instances.iter();
    let subunits = instances.filter_map(|instance| instance.site.subunit);
    let mut patterns: Vec<_> = subunits.flat_map(|id| program.subunits[id].selection.patterns()).collect();
    if model.cpus.ids().next() == Some(cpu.machine.cpu) {
        patterns.extend(program.loose_patterns());
    }
    for pattern in patterns {
        let Some(found) = expansion.ties.members.matches.get(&pattern.name) else { continue };
        let parts = found.dead.iter().map(|dead| (Code::DeadPattern, "alternative", dead));
        let letters = found.dead_letters.iter().map(|dead| (Code::DeadLetter, "letter", dead));
        for (code, what, dead) in parts.chain(letters) {
            let text = program.text(pattern);
            let span = program.part_of_pattern(pattern, dead);
            // A loop's other passes may have a use for it.
            if span.pass != 0 {
                continue;
            }
            let complaint =
                format!("the {what} `{}` of \"{text}\" matches no instruction", &text[dead.clone()]);
            let edits = vec![Edit { span, text: String::new() }];
            let fix = Fix { message: "correct it, or remove it".into(), edits, certain: false };
            let finding = Finding {
                follows_name: false,
                fix: (code == Code::DeadLetter && span != pattern.span).then_some(fix),
                ..Finding::new(code, complaint, Figure::new(span, "this is never used"))
            };
            findings.add(dead.start as u32, finding, found.names.iter().map(|&id| InstructionId(id)));
        }
    }
}
