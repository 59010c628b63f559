//! `renamed-class`: a class that a CPU times and nothing uses, beside one that instructions use and it does not time.

use super::Linter;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::{OrderedMap, Set};
use crate::model::{CpuId, InstructionId};
use crate::source::{Edit, Ident, Name, Span};
use crate::syntax::ast::{self, StatementKind};

/// Returns the places of the classes that it has accounted for.
pub fn check(linter: &Linter, unused: &[(CpuId, Ident)], out: &mut Diagnostics) -> Set<Span> {
    /// In percent. Where one class is unused and one untimed, they need not be alike at all.
    const ALIKE: u32 = 70;
    /// Each is weighed against every untimed class.
    const MOST_WEIGHED: usize = 100;
    let program = linter.program;
    let mut reported = Set::default();
    for own in unused[..unused.len().min(MOST_WEIGHED)].chunk_by(|one, next| one.0 == next.0) {
        let cpu = own[0].0;
        let untimed = untimed(linter, cpu);
        for &(_, class) in own {
            let mut reads = false;
            ast::walk(&program.latencies[program.timed[cpu][&class.name].latency].body, &mut |statement| {
                reads |= matches!(&statement.kind, StatementKind::Rule(rule) if rule.is_for_class() && !rule.verb.writes());
            });
            let candidates: Vec<_> =
                untimed.iter().filter(|(name, _)| program.target_classes[*name].writes != reads).collect();
            let likeness = |name: Name| wording::likeness(program.text(class), &program.names[name]);
            let Some(&(&name, users)) = candidates.iter().max_by_key(|(name, _)| likeness(**name)) else {
                continue;
            };
            if likeness(name) < ALIKE && (candidates.len() > 1 || own.len() > 1) {
                continue;
            }
            let (old, new) = (program.text(class), &program.names[name]);
            let message = format!("no instruction lists the class `{old}`; it seems to be called `{new}`");
            let names = wording::list(users.iter().map(|&id| program.instruction_name(id)), "and");
            let warning = Diagnostic::new(Code::RenamedClass, class.span, message)
                .label(program.instructions[users[0]].syntax.name.span, format!("lists `{new}`"))
                .note(format!("`{}` does not time `{new}`, the class of {names}", program.cpu_name(cpu)));
            out.push(warning.fix(
                format!("write `{new}`"),
                vec![Edit { span: class.span, text: new.to_owned() }],
                false,
            ));
            reported.insert(class.span);
        }
    }
    reported
}

/// The classes that a CPU does not time, each with the instructions that lean on it there.
fn untimed(linter: &Linter, cpu: CpuId) -> OrderedMap<Name, Vec<InstructionId>> {
    let Linter { program, model, .. } = linter;
    let mut untimed: OrderedMap<Name, Vec<InstructionId>> = OrderedMap::default();
    for (id, class) in model.classes.entries() {
        if model.cpus[cpu].behaviors_of(id).all(|behavior| behavior.is_listed) {
            for listed in class.listed.iter().filter(|it| !program.timed[cpu].contains_key(&it.name)) {
                untimed.entry(listed.name).or_default().extend(&class.members);
            }
        }
    }
    untimed
}
