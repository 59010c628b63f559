//! `renamed-operand`: a reference that finds no operand, beside an operand that no rule covers.
//!
//! Either alone is ordinary, since one latency may serve instructions with different operands. The
//! two are paired only on evidence (see `search`), and findings with one cause make one message.

mod clauses;
mod evidence;
mod fix;
mod mentions;
mod pairing;
mod search;

use super::Linter;
use super::clients::Holder;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Level, wording};
use crate::id::{OrderedMap, OrderedSet};
use crate::model::{CpuId, InstructionId, SchedClassId};
use crate::source::Span;
use crate::specialize::instances::BoundRule;
use crate::syntax::Name;
use crate::syntax::ast::{Ident, OperandRef, OperandTarget, Verb};
use evidence::Evidence;

/// A reference by name that finds no operand of some instruction.
#[derive(Clone, Copy)]
struct Lost<'a> {
    reference: &'a OperandRef,
    path: Ident,
    /// `None` in a phase expression or a predicate.
    verb: Option<Verb>,
    holder: Holder,
    rule: Option<&'a BoundRule>,
}

impl Lost<'_> {
    fn renamed(&self, name: Name) -> OperandRef {
        OperandRef {
            ty: self.reference.ty,
            target: OperandTarget::Path(Ident { name, ..self.path }, Vec::new()),
            span: self.reference.span,
        }
    }
}

/// A lost reference, and the operand of one class that it probably meant.
struct Finding<'a> {
    lost: Lost<'a>,
    cpu: CpuId,
    class: SchedClassId,
    operand: u32,
    /// How the reference would name that operand.
    new_name: Name,
    evidence: Evidence,
    /// Whether no other pairing is as likely.
    certain: bool,
    /// Other operands that it could as well have meant.
    rivals: Vec<Name>,
}

pub(super) fn check(linter: &mut Linter, has_lock: bool, out: &mut Diagnostics) {
    if !linter.levels.wants(Code::RenamedOperand) {
        return;
    }
    let (program, model) = (linter.program, linter.model);
    let findings = search::find(linter, out);
    if findings.is_empty() {
        return;
    }
    let mut causes: OrderedMap<_, (Vec<&Finding>, OrderedSet<InstructionId>)> = OrderedMap::default();
    for finding in &findings {
        let class = &model.classes[finding.class];
        if !has_lock || is_dead(linter, finding) {
            linter.renamed_references.insert(finding.lost.reference.span);
        }
        linter.renamed_operands.insert((class.shape, finding.operand));
        let level = |&id: &InstructionId| {
            linter.levels.at(
                Code::RenamedOperand,
                [finding.lost.path.span, program.instructions[id].syntax.name.span].into_iter(),
            )
        };
        let mut reported = class.members.iter().filter(|id| level(id) != Level::Allow).peekable();
        if reported.peek().is_some() {
            let cause = causes
                .entry(renamed_part(program.text(finding.lost.path), &program.names[finding.new_name]))
                .or_default();
            cause.0.push(finding);
            cause.1.extend(reported);
        }
    }
    let bad_paths: Vec<Span> = out.places(Code::OperandPath).take(100).collect();
    let planner = fix::Planner::new(linter, &findings);
    // Planning a fix reads every client. `check --fix` reaches the other causes in later rounds.
    const MOST_FIXED: usize = 200;
    for (index, (names, (findings, mut instructions))) in causes.into_iter().enumerate() {
        instructions.sort_unstable();
        // A typed path that is wrong in itself has been reported.
        if findings
            .iter()
            .all(|finding| bad_paths.iter().any(|&step| finding.lost.reference.span.contains(step)))
        {
            continue;
        }
        let mut error = describe(linter, names, &findings, &instructions);
        if index < MOST_FIXED {
            error = planner.add_fix(error, names, &findings);
        }
        if findings.iter().all(|it| !linter.renamed_references.contains(&it.lost.reference.span)) {
            error.code = Code::MissedOperand;
            error.fix.iter_mut().for_each(|fix| fix.certain = false);
        }
        out.push(error);
    }
}

/// Whether none of the instructions that the reference serves has its name.
fn is_dead(linter: &Linter, finding: &Finding) -> bool {
    let mut shapes = linter.clients.shapes(finding.lost.holder);
    shapes.all(|shape| linter.program.shapes[shape].named(finding.lost.path.name).next().is_none())
}

/// The two names without the sub-operands that they share, so that renaming `addr` is one cause.
pub fn renamed_part<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    match (old.rsplit_once('.'), new.rsplit_once('.')) {
        (Some((old, last)), Some((new, same))) if last == same => renamed_part(old, new),
        _ => (old, new),
    }
}

fn describe(
    linter: &Linter,
    (old, new): (&str, &str),
    findings: &[&Finding],
    instructions: &OrderedSet<InstructionId>,
) -> Diagnostic {
    const MOST_LABELS: usize = 5;
    let (program, model) = (linter.program, linter.model);
    let first = program.instruction_name(instructions[0]);
    let message = match instructions.len() - 1 {
        0 => format!("`{first}` has no operand `{old}`; it seems to be called `{new}`"),
        more => format!(
            "`{first}` and {} have no operand `{old}`; it seems to be called `{new}`",
            wording::count(more, "other instruction")
        ),
    };
    let mut error = Diagnostic::unplaced(Code::RenamedOperand, message);
    let references: OrderedMap<Span, &Finding> =
        findings.iter().map(|&finding| (finding.lost.reference.span, finding)).collect();
    for (&span, finding) in references.iter().take(MOST_LABELS) {
        error = error.label(
            span,
            if finding.lost.rule.is_some() {
                "finds no operand, so the rule is dropped"
            } else {
                "finds no operand"
            },
        );
    }
    for &id in instructions.iter().take(MOST_LABELS) {
        let Some(finding) = findings.iter().find(|finding| finding.class == model.class_of(id)) else {
            continue;
        };
        error = error.label(
            program.operand_span(id, finding.operand),
            format!("no rule covers `{}`", &program.names[finding.new_name]),
        );
    }
    if instructions.len() > MOST_LABELS {
        error = error.note(format!(
            "the instructions are {}",
            wording::list(instructions.iter().map(|&id| program.instruction_name(id)), "and")
        ));
    }
    let rivals: OrderedSet<&str> =
        findings.iter().flat_map(|finding| &finding.rivals).map(|&name| &program.names[name]).collect();
    if !rivals.is_empty() {
        error = error.note(format!("it could also be {}", wording::list(rivals, "or")));
    }
    let mut losses: OrderedMap<String, OrderedSet<&str>> = OrderedMap::default();
    for finding in findings {
        losses.entry(loss(linter, finding)).or_default().insert(program.cpu_name(finding.cpu));
    }
    for (loss, cpus) in losses.into_iter().take(MOST_LABELS) {
        error = error.note(format!("on {}, {loss}", wording::list(cpus, "and")));
    }
    error.note("if they are different operands, give each a rule, or write `#[allow(renamed-operand)]` before the rule or the instruction")
}

/// The timing that the dropped rule would have given.
fn loss(linter: &Linter, finding: &Finding) -> String {
    let (name, machine) = (&linter.program.names[finding.new_name], &linter.model.cpus[finding.cpu].machine);
    let (Some(rule), Some(verb)) = (finding.lost.rule, finding.lost.verb) else {
        return match (finding.lost.rule, finding.lost.holder) {
            (Some(rule), _) => format!("the timing of `{}` is lost", linter.sources.text(rule.syntax.span)),
            (None, Holder::Latency(_)) => {
                "the `fus` rule is dropped, with the units that it occupies".to_owned()
            }
            (None, Holder::Predicate(_)) => format!("the test is always false, whatever `{name}` holds"),
        };
    };
    let (phase, (copies, step)) = (linter.sources.text(rule.syntax.phase.span), rule.syntax.repeat);
    let timing = match rule.phase {
        Some((value, _)) if verb.writes() => {
            let latency = machine.latency_of(i64::from(value) + i64::from((copies - 1) * step)).max(0);
            match latency {
                1 => format!("`{name}` loses its write in `{phase}`, and with it any forwarding"),
                _ => format!(
                    "`{name}` gets the default latency of 1 instead of {latency} (written in `{phase}`)"
                ),
            }
        }
        None if verb.writes() => {
            format!("`{name}` gets the default latency of 1 instead of being written in `{phase}`")
        }
        Some((value, _)) if verb.reads() && value == machine.first_execute => {
            format!("`{name}` loses its read in `{phase}`")
        }
        _ if verb.reads() => format!("`{name}` is read in the first execute phase instead of `{phase}`"),
        _ => format!("the `{}` in `{phase}` is lost", verb.name()),
    };
    let extras = [
        (rule.syntax.bypass.is_some() || rule.syntax.tag.is_some(), "bypass"),
        (!rule.syntax.claims.is_empty(), "claims"),
    ];
    match extras.iter().filter(|extra| extra.0).map(|extra| extra.1).collect::<Vec<_>>().join(" and ") {
        extras if extras.is_empty() => timing,
        extras => format!("{timing}, and the rule's {extras} with it"),
    }
}
